"""A few lines of made-up trade in one store, and the alerts that they raise.

The example in each alert rule is written with these. A time is a duration from the midnight that
begins Monday 2 March 2026, so "10h" is ten that morning. A scene that is repeated takes a new
piece of each item every time, so the third coat that is read is the third that is sold.
"""

from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from textwrap import fill
from typing import Any

import msgspec

from basketwatch.alerts.alert import Alert
from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings
from basketwatch.events.types import Event, Line, Read, Sale, Zone
from basketwatch.master.data import MasterData
from basketwatch.settings import Duration, convert_value
from basketwatch.simulator.chain import START

STORE, PRICE = "ginza", Decimal(10)
_READ_EVERY = 10


def sales(items: str, at: str, times: int = 1, every: str = "10m") -> list[Event]:
    """Make receipts with a line for each word of `items`."""
    return [
        Sale(f"{items} {time}", STORE, time, [_line(item, n) for item in items.split()])
        for n, time in enumerate(_times(at, times, every))
    ]


def reads(
    items: str, zone: Zone, at: str, lasting: str = "0s", times: int = 1, every: str = "10m"
) -> list[Event]:
    """Make the reads of a tag on each of the `items`, every ten seconds while they last."""
    return [
        Read(STORE, start + timedelta(seconds=after), f"{item}#{n}", zone, item=item)
        for n, start in enumerate(_times(at, times, every))
        for after in range(0, int(Duration.parse(lasting)) + 1, _READ_EVERY)
        for item in items.split()
    ]


def play(*scenes: list[Event], **alerts: Any) -> None:
    """Print the alerts that these events raise. The keywords are the config's `[alerts]`."""
    settings = msgspec.convert({"alerts": alerts}, EngineSettings, dec_hook=convert_value)
    engine = Engine(settings, MasterData())
    engine.hold_snapshots = True
    engine.feed(sorted(chain(*scenes), key=attrgetter("time")))
    engine.finish()
    for alert in engine.take():
        if isinstance(alert, Alert):
            print(fill(f"{alert.kind}, {alert.state}: {alert.message}", 96, subsequent_indent="  "))


def _line(item: str, number: int) -> Line:
    return Line(item, amount=PRICE, epc=f"{item}#{number}")


def _times(first: str, count: int, every: str) -> list[datetime]:
    return [
        START + timedelta(seconds=Duration.parse(first) + n * Duration.parse(every))
        for n in range(count)
    ]
