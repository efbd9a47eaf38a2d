"""The rules that follow one scope's window."""

from math import inf

from basketwatch.alerts.conversion import LowConversion
from basketwatch.alerts.drift import Drift
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.settings import AlertSettings
from basketwatch.alerts.subjects import Subjects
from basketwatch.alerts.traffic import Traffic
from basketwatch.alerts.tries import Tries
from basketwatch.alerts.value import HighValue
from basketwatch.alerts.watch import Watches
from basketwatch.alerts.wording import Wording
from basketwatch.ledger import Section
from basketwatch.settings import MINUTE
from basketwatch.visits.records import Add

_REVIEW = 5 * MINUTE


class ScopeRules:
    """The rules follow the window's journal. What it held before, they count a slice a watermark.

    Only `judge` and `advance` raise or resolve alerts, so a transaction that is retracted to be
    added again moves none.
    """

    def __init__(
        self,
        settings: AlertSettings,
        extent: float,
        subjects: Subjects,
        traffic: Traffic,
        words: Wording,
        section: Section,
        alerts: Lifecycle,
        guard: Guard,
    ) -> None:
        self._settings, self._alerts, self._run = settings, alerts, guard.run
        miner, catalog = subjects.miner, subjects.levels.catalog
        times, armed = section.table("drift", float), section.table("armed", bool)
        window = inf if isinstance(extent, int) else extent
        self.drift = Drift(settings.patterns, window, miner, traffic, times, alerts, catalog, words)
        self.tries = Tries(subjects, traffic.stores)
        self._conversion = LowConversion(
            settings.low_conversion, self.tries, subjects, alerts, words
        )
        self._value = HighValue(settings.high_value.utility, miner, alerts, words)
        self._watches = Watches(settings.watch, subjects, traffic.stores, armed, alerts, words)
        self._review_due, self._behind = -inf, True
        self.count_older()

    def count_older(self) -> None:
        """Count a slice of what the window held when the rules were made."""
        if self._behind:
            self._run("low_conversion", self.tries.count_older)
            self._run("watch", self._watches.count_older)
            self._behind = self.tries.journal.behind or self._watches.journal.behind

    def catch_up(self) -> None:
        """Read the rest of the journal, which is about to be cleared."""
        self._run("patterns", self.drift.traffic.catch_up)
        self._run("low_conversion", self.tries.catch_up)
        self._run("watch", self._watches.catch_up)

    def judge(self, add: Add, slot: int) -> None:
        """Raise what a new transaction causes, once the window has made way for it."""
        settings = self._settings
        if settings.patterns.enabled:
            self._run("patterns", self.drift.judge, add, slot)
        if add.tried and settings.low_conversion.enabled:
            self._run("low_conversion", self._conversion.judge, add.time)
        if settings.high_value.utility:
            self._run("high_value", self._value.judge, add)
        if settings.watch:
            self._run("watch", self._watches.judge, add.time)

    def advance(self, now: float, horizon: float) -> None:
        if self._settings.watch:
            self._run("watch", self._watches.judge, now)
        self._run("patterns", self.drift.advance, now, horizon)
        if now >= self._review_due:
            time = now // _REVIEW * _REVIEW
            self._review_due = time + _REVIEW
            if self._alerts.firing or self._settings.high_value.utility:
                self._run("high_value", self._value.review, time)
                self._run("low_conversion", self._conversion.review, time)
                self._resolve_orphans(time)

    def finish(self) -> None:
        """Do the work that is left over for later watermarks."""
        while self._behind:
            self.count_older()
        self._run("patterns", self.drift.finish)

    def _resolve_orphans(self, time: float) -> None:
        kept = {watched.cause for watched in self._watches.all}
        for cause, standing in list(self._alerts.firing.items()):
            kind = standing.alert.kind
            switched_off = kind.startswith("pattern") and not self._settings.patterns.enabled
            if switched_off or (kind == "watch" and cause not in kept):
                self._alerts.resolve(cause, time, "This alert's rule is no longer in the config.")
