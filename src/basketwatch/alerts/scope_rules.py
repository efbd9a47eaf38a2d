"""The rules that follow one scope's window."""

from collections.abc import Mapping
from math import inf

from basketwatch.alerts.conversion import LowConversion
from basketwatch.alerts.drift import Drift
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.settings import AlertSettings
from basketwatch.alerts.value import HighValue
from basketwatch.alerts.watch import Watched, Watches
from basketwatch.alerts.wording import Wording
from basketwatch.ledger import Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.mining.miner import Miner
from basketwatch.settings import MINUTE
from basketwatch.visits.records import Add

_REVIEW = 5 * MINUTE


class ScopeRules:
    """Is told of each change to the window. Only `add` and `advance` raise or resolve alerts, so
    a transaction that is retracted to be added again moves none."""

    def __init__(
        self,
        settings: AlertSettings,
        scope: str,
        extent: float,
        miner: Miner,
        conversion: tuple[Mapping[str, int], Mapping[str, int]],
        catalog: Catalog,
        words: Wording,
        ledger: Ledger,
        alerts: Lifecycle,
        guard: Guard,
    ) -> None:
        self._settings, self._alerts, self._run = settings, alerts, guard.run
        shared, window = (alerts, catalog, words), inf if isinstance(extent, int) else extent
        times, armed = ledger.table("drift", scope, float), ledger.table("armed", scope, bool)
        self._drift = Drift(settings.patterns, window, miner, times, *shared)
        tried, bought = conversion
        self._conversion = LowConversion(settings.low_conversion, tried, bought, *shared)
        self._value = HighValue(settings.high_value.utility, miner, alerts, words)
        watched = [Watched(rule, miner.min_count, armed, *shared) for rule in settings.watch]
        self._watches = Watches(watched)
        self._review_due = -inf

    def enter(self, key: str, add: Add) -> None:
        """A transaction is in the window: a new one, or one that was stored."""
        if self._settings.patterns.enabled:
            self._run("patterns", self._drift.enter, key, add)
        self._count(add, +1)

    def leave(self, add: Add, *, expired: bool) -> None:
        if not expired:
            self._run("patterns", self._drift.traffic.retract, add)
        self._count(add, -1)

    def cut(self, horizon: float) -> None:
        """The window's number of transactions now reaches back only to this time."""
        self._drift.epochs.expire(horizon)

    def judge(self, add: Add) -> None:
        """Raise what a new transaction causes, once the window has made way for it."""
        if self._settings.patterns.enabled:
            self._run("patterns", self._drift.judge, add)
        if add.tried and self._settings.low_conversion.enabled:
            self._run("low_conversion", self._conversion.judge, add)
        if self._settings.high_value.utility:
            self._run("high_value", self._value.judge, add)
        if self._watches.changed:
            self._run("watch", self._watches.judge, add.time)

    def advance(self, now: float, horizon: float) -> None:
        if self._watches.changed:
            self._run("watch", self._watches.judge, now)
        if self._settings.patterns.enabled:
            self._run("patterns", self._drift.advance, now, horizon)
        if now >= self._review_due:
            time = now // _REVIEW * _REVIEW
            self._review_due = time + _REVIEW
            self._run("high_value", self._value.review, time)
            if self._alerts.firing:
                self._run("low_conversion", self._conversion.review, time)
                self._resolve_orphans(time)

    def _count(self, add: Add, change: int) -> None:
        if add.tried:
            self._run("low_conversion", self._conversion.count, add, change)
        if self._watches.all:
            self._run("watch", self._watches.count, add, change)

    def _resolve_orphans(self, time: float) -> None:
        kept = {watched.cause for watched in self._watches.all}
        for cause, standing in list(self._alerts.firing.items()):
            kind = standing.alert.kind
            switched_off = kind.startswith("pattern") and not self._settings.patterns.enabled
            if switched_off or (kind == "watch" and cause not in kept):
                self._alerts.resolve(cause, time, "This alert's rule is no longer in the config.")
