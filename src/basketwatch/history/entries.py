"""What the history takes of the engine's output. It needs no Polars, and encodes compactly."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot import Snapshot
from basketwatch.visits.records import Cancelled, Visit

MOST_PATTERNS = 1000
"""How many of a snapshot's patterns are kept, from the best."""

PatternRow = tuple[tuple[str, ...], tuple[str, ...], int, int, float, float, int, float]
"""The columns of the patterns table from `items` on."""


class Alerted(Struct, tag="alerted", array_like=True):
    alert: Alert


class Rejected(Struct, tag="rejected", array_like=True):
    store: str | None
    time: datetime
    source: str
    reason: str


class Mined(Struct, tag="mined", array_like=True):
    scope: str
    time: datetime
    transactions: int
    patterns: list[PatternRow]


Entry = Visit | Cancelled | Alerted | Rejected | Mined

decode = msgpack.Decoder(list[Entry]).decode


def entries_of(records: Iterable[object], now: datetime | None = None) -> list[Entry]:
    """Pick what the history keeps. A reject has no time but `now`, and is left out without it."""
    entries: list[Entry] = []
    for record in records:
        if type(record) is Visit or type(record) is Cancelled:
            entries.append(record)
        elif type(record) is Alert:
            entries.append(Alerted(record))
        elif type(record) is Reject and now:
            entries.append(Rejected(record.store, now, record.source, record.reason))
        elif type(record) is Snapshot and record.page == 1:
            rows = [
                (p.items, p.tried, p.count, p.total, p.support, p.lift, p.utility, p.score)
                for p in record.patterns[:MOST_PATTERNS]
            ]
            entries.append(Mined(record.scope, record.time, record.transactions, rows))
    return entries
