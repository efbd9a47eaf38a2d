"""One scope (the chain, a region or a banner): its window, closed table, rules and snapshots.

A change goes to the miner, and the rules judge it at once. All else reads the window's journal in
bulk: the ledger at each checkpoint, and everybody when the journal is long and is to be cleared.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import cache, partial
from math import inf

import numpy as np
from msgspec import Struct

from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.scope_rules import ScopeRules
from basketwatch.alerts.subjects import Subjects
from basketwatch.alerts.traffic import Traffic
from basketwatch.alerts.wording import Wording
from basketwatch.engine import migration
from basketwatch.engine.encoding import Encoder
from basketwatch.engine.item_classes import Memory, Ranges, declared
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot import Row
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.engine.window_log import WindowLog
from basketwatch.ledger import Ledger, Section
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.levels import Levels
from basketwatch.mining.miner import Miner
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.reading import baskets_of
from basketwatch.mining.window.state import ADVANCE, EXPIRED, HEAD
from basketwatch.mining.window.window import Cursor, Extent
from basketwatch.visits.records import Add, Retract, Shelf, bought_and_tried

TOP_ROWS = 100
_LONG_JOURNAL = 8192
_MOST_CUT = 5_000
"""About so many transactions leave at each watermark, while a window is being made shorter."""
_EXPIRED = ["expired_time", "expired_rank", "expired_key"]


class Setup:
    """The config and the master data, as all the scopes share them."""

    def __init__(self, settings: EngineSettings, catalog: Catalog, classifier: Classifier) -> None:
        self.settings, self.catalog, self.classifier = settings, catalog, classifier
        self.levels, self.words = Levels(catalog, settings.items.level), Wording(settings, catalog)
        self.declared = cache(partial(declared, catalog, classifier))
        self.extent = settings.mining.extent


class _Position(Struct, array_like=True):
    now: float = -inf
    floor: int = 1
    expired: tuple[float, int | str] = (-inf, 0)
    """The time and key of the last transaction to leave. Format 1 has the key as text."""
    rank: int = 0
    size: int = 0


class Scope:
    def __init__(
        self, name: str, setup: Setup, ledger: Ledger, alerts: Lifecycle, guard: Guard
    ) -> None:
        self.name, self._setup, self._ledger, self._guard = name, setup, ledger, guard
        self._section, mining = Section(ledger, name), setup.settings.mining
        self.miner = Miner(
            None, mining.min_count, max_rows=mining.max_rows, max_work=mining.max_work
        )
        self.miner.keeps_journal, self._window = True, self.miner.window
        self.stores = Vocabulary("stores")
        """Each store's group. The empty name takes the code of `ALL`."""
        self.stores.__missing__("")
        self._encoder, self._departures = Encoder(self.miner, self.stores), Cursor(self._window)
        seen, shelved, window = (
            self._section.pages(kind) if ledger.durable else None
            for kind in ("seen", "shelved", "window")
        )
        self._seen, self._shelved = Memory(seen), Memory(shelved)
        self._log = None if window is None else WindowLog(window, self.miner, self.stores)
        self._positions = self._section.table("scope", _Position)
        self.now = -inf
        self.shrinking = False
        """Whether the window is still longer than a new config has it."""
        self._load(self._positions.get("", _Position()))
        self._traffic = Traffic(self._window, self.stores)
        self._open_rules(alerts)
        ledger.collectors.append(self._save)

    def __len__(self) -> int:
        return len(self._window)

    @property
    def horizon(self) -> float:
        """Nothing earlier can enter the window."""
        return float(self._window.control["expired_time"])

    def add(self, add: Add) -> None:
        steps = self.miner.change(*self._encoder.one(add))
        if len(steps) and (slot := steps.item(-1)) >= 0:
            if isinstance(self._setup.extent, int):
                self.rules.drift.epochs.expire(self.horizon)
            self.rules.judge(add, slot)
        else:
            for item in add.mined()[0]:
                self._seen.note_one(item, add.class_, add.time)
        if self._window.steps >= _LONG_JOURNAL:
            self._clear_journal()

    def retract(self, record: Retract) -> None:
        self.miner.change(*self._encoder.one(record))

    def change_all(self, records: Sequence[Add | Retract]) -> None:
        """Add and retract in bulk, with no judgement."""
        self.miner.change_all(self._encoder.many(records))
        self.rules.drift.skip(self._oldest, self.now)
        if self._window.steps >= _LONG_JOURNAL // 2:
            self._clear_journal()

    def shelve(self, shelf: Shelf) -> None:
        self._shelved.note_one(shelf.item, shelf.range, shelf.time)

    def advance(self, now: float, *, judging: bool = True) -> None:
        self.now = now
        if self.shrinking:
            self._resize()
        self.miner.change((now, 0, 0, 0, 0, 0, 0, 0, ADVANCE), [], 0)
        if judging:
            self.rules.advance(now, self.horizon)
        if self._window.steps >= _LONG_JOURNAL:
            self._clear_journal()

    def reconfigure(self, setup: Setup, alerts: Lifecycle) -> None:
        """Take a new config and master data. The rules count the window again."""
        self._clear_journal()
        self._setup, mining = setup, setup.settings.mining
        self.miner.set_limits(mining.min_count, mining.max_rows, mining.max_work)
        self._resize()
        self._open_rules(alerts)

    def snapshot(self, *, final: bool) -> SnapshotJob:
        top = [
            Row(items=items, tried=tried, count=row.count, utility=row.utility, twu=row.twu)
            for row in self.miner.top(TOP_ROWS)
            for items, tried in [bought_and_tried(row.items)]
        ]
        self._remember()
        setup, mining = self._setup, self._setup.settings.mining
        sighted = self._seen.sighted(), self._shelved.sighted()
        return SnapshotJob(
            scope=self.name,
            time=self.now,
            final=final,
            settings=mining,
            catalog=setup.catalog,
            window=self.miner.frozen(),
            ranges=Ranges(setup.classifier, *sighted, setup.declared, mining.min_count),
            decimals=setup.settings.money.decimals,
            floor=self.miner.floor,
            high_utility=top,
            guard=self._guard,
        )

    def close(self) -> None:
        """Resolve this scope's alerts, and delete all that it has stored."""
        for cause in sorted(self._alerts.firing):
            self._alerts.resolve(cause, self.now, f"{self.name} is no longer mined on its own.")
        self._ledger.collectors.remove(self._save)
        self._section.drop()
        for kind in ("scope alert", "scope rest"):
            self._ledger.drop(kind, self.name)

    def _open_rules(self, alerts: Lifecycle) -> None:
        setup, self._alerts = self._setup, alerts
        self.subjects = Subjects(self.miner, setup.levels)
        shared = self.subjects, self._traffic, setup.words, self._section, alerts, self._guard
        self.rules = ScopeRules(setup.settings.alerts, setup.extent, *shared)
        if len(self):
            self.rules.drift.skip(self._oldest, self.now)
        if isinstance(setup.extent, int):
            self.rules.drift.epochs.expire(self.horizon)

    @property
    def _oldest(self) -> float:
        state = self._window.state
        return float(state.slots["time"][state.heap[0]]) if len(self) else inf

    def _resize(self) -> None:
        """Move towards the configured extent, by no more than a watermark may take."""
        wanted, kept = self._setup.extent, max(len(self) - _MOST_CUT, 0)
        if isinstance(wanted, int):
            extent: float = max(wanted, kept)
        else:
            extent = max(wanted, (self.now - self._oldest) * kept / len(self) if kept else 0.0)
        self.shrinking = extent > wanted
        self._window.resize(_extent(extent))

    def _load(self, position: _Position) -> None:
        """Fill the window from the ledger, and only then make its table, in one batch."""
        window, (time, key), self.now = self._window, position.expired, position.now
        window.state.control[_EXPIRED] = (
            time,
            position.rank,
            -(2**63) if isinstance(key, str) else key,
        )
        if self._log:
            window.expect(position.size)
            self._log.load()
        if self._log and isinstance(key, str):
            for adds in migration.take_transactions(self._ledger, self.name):
                window.apply(*self._encoder.many(adds))
                window.clear_journal()
            self._log.rewrite()
            migration.move_sightings(self._ledger, "seen", self.name, self._seen)
            migration.move_sightings(self._ledger, "shelved", self.name, self._shelved)
        self._departures = Cursor(window)
        window.resize(_extent(self._setup.extent))
        advance = np.array([(self.now, 0, 0, 0, 0, 0, 0, 0, ADVANCE)], HEAD)
        window.apply(advance, np.zeros(0, np.int32), np.zeros(0, np.int64))
        self._remember()
        if self._log:
            self._log.seal()
        if window.control["slots_used"]:
            self.miner.make_table(position.floor)

    def _remember(self) -> None:
        """Note where the items of the expired transactions were seen."""
        self._seen.until = self._shelved.until = self.now - self._setup.settings.mining.remember
        state, steps = self._window.state, self._departures.take()
        left = ~steps[steps < 0]
        if len(expired := left[state.slots["fate"][left] == EXPIRED]):
            self._seen.note(
                baskets_of(state, expired, self.miner.items.names, self.miner.classes.names)
            )

    def _clear_journal(self) -> None:
        self._remember()
        self.rules.catch_up()
        if self._log:
            self._log.seal()
        self._window.clear_journal()
        if len(self.subjects.names) > 8 * len(self.miner.items.names) + _LONG_JOURNAL:
            self._open_rules(self._alerts)  # Most of the subjects have left the window.

    def _save(self) -> None:
        if not self._log:
            return
        if self._window.steps:
            self._remember()
        for part in (self._log, self._seen, self._shelved):
            part.save()
        self._log.forget()
        time, rank, key = self._window.state.control[_EXPIRED].item(0)
        floor = self.miner.floor if self.miner.floor > self.miner.min_count else 1
        if (
            position := _Position(self.now, floor, (time, key), rank, len(self))
        ) != self._positions.get(""):
            self._positions[""] = position


def _extent(extent: float) -> Extent:
    return extent if isinstance(extent, int) else timedelta(seconds=extent)
