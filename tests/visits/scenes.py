"""Short ways to write events, and an assembly whose output is kept."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import inf

import msgspec

from basketwatch.engine.settings import EngineSettings
from basketwatch.events.types import Line, Read, Sale, Void
from basketwatch.ledger import Change, Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData
from basketwatch.settings import convert_value
from basketwatch.visits.assembly import Assembly
from basketwatch.visits.context import Context
from basketwatch.visits.records import Add, Refusal, Retract

START = datetime(2026, 3, 2, 10, tzinfo=UTC)
NO_MASTER = MasterData()


def at(seconds):
    return START + timedelta(seconds=seconds)


def configured(**sections):
    return msgspec.convert(sections, EngineSettings, dec_hook=convert_value)


def stay(tag, first, last, place="room", store="ginza", zone="fitting", rssi=None, every=5):
    """Reads of a tag. Tag "jeans#1" is on the item "jeans"."""
    times = range(first, last + 1, every)
    return [Read(store, at(t), tag, zone, place, tag.split("#")[0], rssi) for t in times]


def sale(id, seconds, *lines, store="ginza", **fields):
    """A line is an item, a tag or a `Line`. The first two cost 10.00."""
    made = [
        Line(line.split("#")[0], amount=Decimal(10), epc=line if "#" in line else None)
        if isinstance(line, str)
        else line
        for line in lines
    ]
    return Sale(id, store, at(seconds), made, **fields)


def void(id, seconds, store="ginza"):
    return Void(id, store, at(seconds))


def in_order(*groups):
    events = [e for group in groups for e in (group if isinstance(group, list) else [group])]
    return sorted(events, key=lambda event: event.time)


class Disk(dict):
    """Stands for a state directory."""

    def store(self, ledger):
        for kind, owner, key, value in ledger.changes():
            self[kind, owner, key] = value
            if value is None:
                del self[kind, owner, key]

    def rows(self):
        return [Change(*key, value) for key, value in self.items()]


class Bench:
    """Assembly alone. All that it gives out is in `records`."""

    def __init__(self, settings, master, ledger, tally, records):
        catalog = Catalog(settings.items, settings.money, master)
        classifier = Classifier(settings.classes, master)
        self.assembly = Assembly(Context(settings, catalog, classifier, ledger, tally))
        self.records = records

    def run(self, pieces):
        """Return the position and reason of each event of the batch that is refused."""
        new = [record for piece in pieces for record in piece]
        self.records += new
        refusals = [one for one in new if isinstance(one, Refusal) and one.position is not None]
        return sorted((one.position, one.reason) for one in refusals)

    def feed(self, events, not_after):
        return self.run(self.assembly.feed(events, not_after))

    def finish(self):
        self.run(self.assembly.finish())


class Shop:
    def __init__(self, master=NO_MASTER, **sections):
        self.settings, self.master = configured(**sections), master
        self.records, self.tally, self.disk = [], Counter(), Disk()
        self._start()

    def _start(self):
        self.ledger = Ledger(self.disk.rows())
        self._bench = Bench(self.settings, self.master, self.ledger, self.tally, self.records)
        self.assembly = self._bench.assembly

    def restart(self):
        self.disk.store(self.ledger)
        self._start()

    def feed(self, events, not_after=inf):
        return [reason for _, reason in self._bench.feed(events, not_after)]

    def idle(self, seconds):
        self._bench.run(self.assembly.tick(0))
        self._bench.run(self.assembly.tick(seconds))

    def finish(self):
        self._bench.finish()

    def open(self):
        """Give the chain a present, so that the events after this are judged as they come."""
        self._bench.run(self.assembly.follow("ginza", "", at(0).timestamp()))
        self._bench.run(self.assembly.tick(1))
        return self

    def net(self):
        """The transactions that stand. None may be added twice, or retracted without standing."""
        standing = {}
        for record in self.records:
            if isinstance(record, Add):
                assert ((record.store, record.id) in standing) == record.amends
                standing[record.store, record.id] = msgspec.structs.replace(record, amends=False)
            elif isinstance(record, Retract):
                del standing[record.store, record.id]
        return sorted(standing.values(), key=lambda add: (add.time, add.store, add.id))

    def visits(self):
        """Each as (bought, tried), with names joined by spaces."""
        return [(" ".join(add.items), " ".join(add.tried)) for add in self.net()]

    def run(self, events):
        assert self.feed(events) == []
        self.finish()
        return self.visits()
