"""One scope (the chain, a region or a banner): its window, closed table and snapshots."""

from collections.abc import Callable
from datetime import timedelta
from math import inf

import numpy as np
from msgspec import Raw, Struct, msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.scope_rules import ScopeRules
from basketwatch.alerts.wording import Wording
from basketwatch.engine.alerting import Alerting
from basketwatch.engine.conversion import Conversion
from basketwatch.engine.fitting_summary import packed
from basketwatch.engine.item_classes import Memory, Places, Ranges
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot import Row
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import Add, Retract, Shelf, bought_and_tried

TOP_ROWS = 100
_RUN = 4096
"""Stored transactions are loaded in runs that fit the processor's cache."""


class _Dated(Struct, tag="add", array_like=True, gc=False):
    """An `Add`, as far as its time."""

    scope: Raw
    store: Raw
    id: Raw
    time: float


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Add).decode
_dated = msgpack.Decoder(_Dated).decode


def _key(record: Add | Retract) -> str:
    """Sorts by store, then id: no store's name holds a control character."""
    return f"{record.store}\x1f{record.id}"


class _Position(Struct, array_like=True):
    now: float = -inf
    floor: int = 1
    expired: tuple[float, str] = (-inf, "")
    """The time and key of the last transaction to leave the window."""


class Scope:
    def __init__(
        self,
        settings: EngineSettings,
        catalog: Catalog,
        classifier: Classifier,
        declared: Places,
        ledger: Ledger,
        alerting: Alerting,
        emit: Callable[[Alert], None],
        name: str,
    ) -> None:
        self.name = name
        self._settings = settings.mining
        self._decimals = settings.money.decimals
        self._catalog = catalog
        self._classifier = classifier
        self._declared = declared
        extent = self._extent = self._settings.extent
        self.miner = Miner(
            window=extent if isinstance(extent, int) else timedelta(seconds=extent),
            min_count=self._settings.min_count,
            max_rows=self._settings.max_rows,
            max_work=self._settings.max_work,
        )
        self.conversion = Conversion()
        self._rules = ScopeRules(
            settings.alerts,
            name,
            extent,
            self.miner,
            (self.conversion.tried, self.conversion.bought),
            catalog,
            Wording(settings, catalog),
            ledger,
            alerting.scope(name, emit, classifier),
            alerting.guard,
        )
        self.transactions = ledger.table("transaction", name, bytes)
        self._fitted: dict[str, bytes] = {}
        self._seen = Memory(ledger.table("seen", name, dict[str, float]))
        self._shelved = Memory(ledger.table("shelved", name, dict[str, float]))
        self._positions = ledger.table("scope", name, _Position)
        self._position = self._positions[""] = self._positions.get("", _Position())
        self._load()

    def __len__(self) -> int:
        return len(self.transactions)

    @property
    def now(self) -> float:
        return self._position.now

    @property
    def horizon(self) -> float:
        """Nothing earlier can enter the window."""
        extent = self._extent
        return self._position.expired[0] if isinstance(extent, int) else self.now - extent

    def add(self, add: Add) -> None:
        key, (items, utilities) = _key(add), add.mined()
        if key in self.transactions:
            self.retract(add)
        if (add.time, key) <= self._position.expired or not self.miner.put(
            key, items, add.class_, utilities, add.time, add.customer
        ):
            self._seen.note(items, add.class_, add.time)
            return
        self.transactions[key] = _encode(add)
        self._enter(key, add)
        self._expire(self.miner.drain_expired())
        self._rules.judge(add)

    def retract(self, record: Add | Retract) -> None:
        if self.miner.retract(key := _key(record)):
            self._leave(key, expired=False)

    def shelve(self, shelf: Shelf) -> None:
        self._shelved.note([shelf.item], shelf.range, shelf.time)

    def advance(self, now: float) -> None:
        self._position.now = now
        self.miner.advance(now)
        self._expire(self.miner.drain_expired())
        self._rules.advance(now, self.horizon)
        self._seen.forget(now - self._settings.remember)
        self._shelved.forget(now - self._settings.remember)

    def snapshot(self, *, final: bool) -> SnapshotJob:
        top = [
            Row(items=items, tried=tried, count=row.count, utility=row.utility, twu=row.twu)
            for row in self.miner.top(TOP_ROWS)
            for items, tried in [bought_and_tried(row.items)]
        ]
        seen, shelved = self._seen.places.copy(), self._shelved.places.copy()
        return SnapshotJob(
            scope=self.name,
            time=self.now,
            final=final,
            settings=self._settings,
            catalog=self._catalog,
            window=self.miner.frozen(),
            ranges=Ranges(self._classifier, seen, shelved, self._declared),
            decimals=self._decimals,
            floor=self.miner.floor,
            high_utility=top,
            fitted=list(self._fitted.values()),
        )

    def _load(self) -> None:
        """Rebuild what is derived from the stored window: the closed table and the counts."""
        if self.now > -inf:
            self.miner.advance(self.now)
        if not self.transactions:
            return
        keys = list(self.transactions)
        times = [_dated(raw).time for raw in self.transactions.values()]
        order = np.argsort(times, kind="stable").tolist()
        with self.miner.in_bulk(self._position.floor):
            for first in range(0, len(order), _RUN):
                self._load_run([keys[at] for at in order[first : first + _RUN]])
        if len(self.miner) < len(keys):  # The window has been made shorter.
            self._expire([key for key in keys if self.miner.slot(key) is None])

    def _load_run(self, keys: list[str]) -> None:
        adds = [_decode(self.transactions[key]) for key in keys]
        baskets, utilities = zip(*map(Add.mined, adds), strict=True)
        classes, times = [add.class_ for add in adds], [add.time for add in adds]
        self.miner.load(keys, baskets, classes, utilities, times, [add.customer for add in adds])
        for key, add in zip(keys, adds, strict=True):
            self._enter(key, add)

    def _enter(self, key: str, add: Add) -> None:
        self.conversion.count(add, +1)
        self._rules.enter(key, add)
        if add.fittings:
            self._fitted[key] = packed(add)

    def _leave(self, key: str, *, expired: bool) -> Add:
        add = _decode(self.transactions[key])
        del self.transactions[key]
        self._fitted.pop(key, None)
        self.conversion.count(add, -1)
        self._rules.leave(add, expired=expired)
        return add

    def _expire(self, keys: list[str]) -> None:
        for key in keys:
            add = self._leave(key, expired=True)
            self._seen.note(add.mined()[0], add.class_, add.time)
            self._position.expired = max(self._position.expired, (add.time, key))
        if isinstance(self._extent, int):
            self._rules.cut(self.horizon)
        floor = self.miner.floor
        self._position.floor = floor if floor > self._settings.min_count else 1
        self._positions.touch("")
