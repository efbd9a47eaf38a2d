"""The mining half of the engine: assembly's records in, alerts and snapshot jobs out."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from math import inf

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.guard import Guard
from basketwatch.engine.alerting import Alerting
from basketwatch.engine.item_classes import Places
from basketwatch.engine.scope import Scope
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import WHOLE_CHAIN, Classifier
from basketwatch.visits.clock import chain_time
from basketwatch.visits.records import Add, Record, Retract, Shelf, Watermark


class Scopes(dict[str, Scope]):
    """Each scope by name. They share one "now", which never goes back."""

    def __init__(
        self,
        settings: EngineSettings,
        catalog: Catalog,
        classifier: Classifier,
        ledger: Ledger,
        every: float,
        alerting: Alerting,
        guard: Guard,
    ) -> None:
        declared = _declared(catalog, classifier)
        self._output: list[Alert | SnapshotJob] = []
        self._emit, self._guard = self._output.append, guard
        shared = declared, ledger, alerting, self._emit
        self._open = partial(Scope, settings, catalog, classifier, *shared)
        self._every = settings.mining.every or every
        self.hold_snapshots = False
        for name in ledger.owners("scope"):
            self[name] = self._open(name)
        self.now = max((scope.now for scope in self.values()), default=-inf)
        self._snapshot_due = -inf if self.now > -inf else None
        if settings.classes.scope is None:
            self._scope(WHOLE_CHAIN)

    def apply(self, records: Iterable[Record]) -> list[Alert | SnapshotJob]:
        """Mine each record in turn, and return the alerts and snapshot jobs that they cause."""
        for record in records:
            self._apply(record)
        output = self._output.copy()
        self._output.clear()
        return output

    def _apply(self, record: Record) -> None:
        match record:
            case Add():
                self._scope(record.scope).add(record)
            case Retract():
                self._scope(record.scope).retract(record)
            case Shelf():
                self._scope(record.scope).shelve(record)
            case Watermark(stores, final=True):
                self._advance(max(stores.values(), default=-inf))
                self._snapshot(final=True)
            case Watermark(stores) if stores:
                self._pass(chain_time(stores.values()))

    def snapshot_soon(self) -> None:
        """Make a snapshot due at the next watermark, without waiting for a round time."""
        self._snapshot_due = -inf

    def _scope(self, name: str) -> Scope:
        if name not in self:
            self[name] = self._open(name)
            if self.now > -inf:
                self[name].advance(self.now)
        return self[name]

    def _pass(self, now: float) -> None:
        """Move on to `now`, stopping for a snapshot at the last round time on the way."""
        round_time = now // self._every * self._every
        if self._snapshot_due is None:
            self._snapshot_due = round_time + self._every
        if now >= self._snapshot_due and not self.hold_snapshots:
            self._advance(round_time)
            self._snapshot(final=False)
            self._snapshot_due = round_time + self._every
        self._advance(now)

    def _advance(self, now: float) -> None:
        if now > self.now:
            self.now = now
            for scope in self.values():
                scope.advance(now)

    def _snapshot(self, *, final: bool) -> None:
        if self.now > -inf:
            for name in sorted(self):
                self._guard.run("snapshots", self._emit_snapshot, self[name], final)

    def _emit_snapshot(self, scope: Scope, final: bool) -> None:
        self._emit(replace(scope.snapshot(final=final), guard=self._guard))


def _declared(catalog: Catalog, classifier: Classifier) -> Places:
    """The ranges in which the assortment offers each item."""
    range_of = cache(lambda store: classifier.range_of(store, None))
    ranges: defaultdict[str, set[str]] = defaultdict(set)
    for sku, stores in catalog.assortment.items():
        if item := catalog.item(sku):
            ranges[item].update(map(range_of, stores))
    return {item: tuple(sorted(places)) for item, places in ranges.items()}
