"""The mining half of the engine: assembly's records in, alerts and snapshot jobs out."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.guard import Guard
from basketwatch.engine.alerting import Alerting
from basketwatch.engine.scope import Scope, Setup
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import WHOLE_CHAIN, Classifier
from basketwatch.visits.clock import chain_time
from basketwatch.visits.records import Add, Record, Retract, Shelf, Watermark


class Scopes(dict[str, Scope]):
    """Each scope by name. They share one "now", which never goes back.

    From a watermark that is `settling` until one that is not, the windows are partly derived by an
    old config. Records are then taken in bulk, and no rule is judged and no snapshot is made.
    """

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
        self.setup = Setup(settings, catalog, classifier)
        self._ledger, self._alerting, self._guard = ledger, alerting, guard
        self._default_every = every
        self._output: list[Alert | SnapshotJob] = []
        self._settling = False
        self._unsettled = defaultdict[str, list[Add | Retract]](list)
        self.hold_snapshots = False
        """While True, a snapshot that is due waits, and gives way to any later one."""
        self.snapshot_first = False
        """If set, a snapshot is due as soon as there is a transaction. That clears it."""
        self.now = -inf
        for name in ledger.owners("scope"):
            self._open(name)
        self.now = max((scope.now for scope in self.values()), default=-inf)
        self._snapshot_due = -inf if self.now > -inf else None
        if settings.classes.scope is None and WHOLE_CHAIN not in self:
            self._open(WHOLE_CHAIN)

    def apply(self, records: Iterable[Record]) -> list[Alert | SnapshotJob]:
        """Mine each record in turn, and return the alerts and snapshot jobs that they cause."""
        for record in records:
            if isinstance(record, Watermark):
                self._reach(record)
                continue
            if (scope := self.get(record.scope)) is None:
                if isinstance(record, Retract):
                    continue
                scope = self._open(record.scope)
            if isinstance(record, Shelf):
                scope.shelve(record)
            elif self._settling:
                self._put_off(record)
            elif isinstance(record, Add):
                scope.add(record)
            else:
                scope.retract(record)
        if self._unsettled:
            self._settle()
        output = self._output.copy()
        self._output.clear()
        return output

    def reconfigure(
        self, settings: EngineSettings, catalog: Catalog, classifier: Classifier
    ) -> None:
        """Take a new config and master data. Transactions change only as assembly sends them."""
        self.setup = Setup(settings, catalog, classifier)
        for name, scope in self.items():
            scope.reconfigure(
                self.setup, self._alerting.scope(name, self._output.append, self.setup.classifier)
            )
        if self._snapshot_due is not None:
            self.snapshot_soon()

    def snapshot_soon(self) -> None:
        """Make a snapshot due at the next watermark, without waiting for a round time."""
        self._snapshot_due = -inf

    def _open(self, name: str) -> Scope:
        alerts = self._alerting.scope(name, self._output.append, self.setup.classifier)
        scope = self[name] = Scope(name, self.setup, self._ledger, alerts, self._guard)
        if self.now > -inf:
            scope.advance(self.now, judging=not self._settling)
        return scope

    def _put_off(self, record: Add | Retract) -> None:
        """Keep a record for `_settle`. It replaces one of the same visit just before it."""
        waiting = self._unsettled[record.scope]
        if waiting and waiting[-1].id == record.id and waiting[-1].store == record.store:
            waiting[-1] = record
        else:
            waiting.append(record)

    def _settle(self) -> None:
        for name, records in self._unsettled.items():
            self[name].change_all(records)
        self._unsettled.clear()

    def _reach(self, watermark: Watermark) -> None:
        if self._settling:
            self._settle()
            if not watermark.settling:
                self._drop_empty()
                self.snapshot_soon()
        self._settling = watermark.settling
        for scope in self.values():
            scope.rules.count_older()
        if watermark.final:
            self._advance(max(watermark.stores.values(), default=-inf))
            for scope in self.values():
                while scope.shrinking:
                    scope.advance(self.now)
                scope.rules.finish()
            self._snapshot(final=True)
        elif watermark.stores:
            self._pass(chain_time(watermark.stores.values()))

    def _drop_empty(self) -> None:
        kept = WHOLE_CHAIN if self.setup.settings.classes.scope is None else None
        for name in [name for name, scope in self.items() if not len(scope) and name != kept]:
            self.pop(name).close()

    def _pass(self, now: float) -> None:
        """Move on to `now`, stopping for a snapshot at the last round time on the way."""
        every = self.setup.settings.mining.every or self._default_every
        round_time = now // every * every
        if self._snapshot_due is None:
            self._snapshot_due = round_time + every
        if not (self.hold_snapshots or self._settling):
            first = self.snapshot_first and any(map(len, self.values()))
            due = first or now >= self._snapshot_due
            if due and not any(scope.shrinking for scope in self.values()):
                self._advance(round_time)
                self._snapshot(final=False)
                self._snapshot_due = round_time + every
                self.snapshot_first &= not first
        self._advance(now)

    def _advance(self, now: float) -> None:
        if now > self.now:
            self.now = now
            for scope in self.values():
                scope.advance(now, judging=not self._settling)

    def _snapshot(self, *, final: bool) -> None:
        for name in sorted(self) if self.now > -inf and not self._settling else ():
            self._guard.run("snapshots", self._emit_snapshot, self[name], final)

    def _emit_snapshot(self, scope: Scope, final: bool) -> None:
        self._output.append(scope.snapshot(final=final))
