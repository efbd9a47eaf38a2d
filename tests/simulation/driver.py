"""Plays a feed to the product, as JSON in and JSON out. No other file here knows the engine."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from basketwatch.alerts.alert import Alert
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject, Transaction
from basketwatch.events.formats.decoding import decoder
from basketwatch.events.formats.settings import InputSettings
from basketwatch.master.data import MasterData, Product
from basketwatch.visits.records import Retract
from tests.visits.scenes import Disk

_SETTINGS = Config()
_WINDOW = timedelta(days=28)
_OUTCOMES = "used", "duplicate", "ignored", "rejected"


@dataclass
class Output:
    transactions: dict = field(default_factory=dict)
    """Those that stand, by store and id."""
    alerts: list = field(default_factory=list)
    rejected: dict = field(default_factory=dict)
    """The reason for each, by its position in the feed."""
    counts: Counter = field(default_factory=Counter)
    window: int = 0

    def add(self, records):
        for record in records:
            if isinstance(record, Transaction):
                if known := self.transactions.get((record.store, record.id)):
                    assert record.time - datetime.fromisoformat(known["time"]) > _WINDOW, record
                self.transactions[record.store, record.id] = msgspec.to_builtins(record)
            elif isinstance(record, Retract):
                del self.transactions[record.store, record.id]
            elif isinstance(record, Alert):
                self.alerts.append(msgspec.to_builtins(record))
            elif isinstance(record, Reject):
                self.reject(int(record.source), record.reason)

    def reject(self, position, reason):
        assert position not in self.rejected
        self.rejected[position] = reason


def master(catalog):
    products = {}
    for sku, barcode in catalog:
        products[sku] = products[barcode.zfill(14)] = Product(sku)
    return MasterData(products)


def lines_of(feed):
    return [
        msgspec.json.encode(m.body | {"time": datetime.fromtimestamp(round(m.stamp, 3), UTC)})
        for m in feed
    ]


def decoded(feed):
    decode = decoder(InputSettings(), lambda store: UTC).decode
    return [event for line in lines_of(feed) for event in decode(line)]


def play(master, events, steps, crashes=None):
    """A step is (the end of its batch, the wall time, the idle seconds after it).

    `crashes` says, for some steps, how many steps back the last checkpoint then is.
    """
    output, disk, crashes = Output(), Disk(), dict(crashes or {})
    checkpoints = {step - back for step, back in crashes.items()}
    engine = _engine(master, disk.rows() if crashes else None)
    unpublished, step, durable = [], 0, 0

    def publish():
        for refusals, records in unpublished:
            for position, reason in refusals:
                output.reject(position, reason)
            output.add(records)
        unpublished.clear()

    while step < len(steps):
        if step in checkpoints:
            disk.store(engine.ledger)
            publish()
            durable = step
        if crashes.pop(step, None) is not None:
            engine, step = _engine(master, disk.rows()), durable
            unpublished.clear()
            continue
        start, (end, wall, idle) = steps[step - 1][0] if step else 0, steps[step]
        refusals = engine.feed(events[start:end], wall + 3600, lambda at, s=start: str(s + at))
        if idle:
            engine.tick(idle)
        unpublished.append(([(start + at, reason) for at, reason in refusals], engine.take()))
        step += 1
    engine.finish()
    unpublished.append(([], engine.take()))
    publish()
    failures = [name for name in engine.tally if name.startswith("failures")]
    output.counts = Counter({name: engine.tally[name] for name in (*_OUTCOMES, *failures)})
    output.window = sum(len(scope) for scope in engine.scopes.values())
    return output


def _engine(master, stored):
    engine = Engine(_SETTINGS, master, stored)
    engine.hold_snapshots = True
    return engine
