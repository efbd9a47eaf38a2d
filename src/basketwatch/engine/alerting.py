"""Gives each store and each scope the life cycle of its alerts, and lets people answer them."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Literal
from weakref import WeakValueDictionary

from msgspec import structs

from basketwatch.alerts.alert import Alert, Standing
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.promotions import explained
from basketwatch.engine.settings import EngineSettings
from basketwatch.ledger import Ledger
from basketwatch.master.classes import WHOLE_CHAIN, Classifier
from basketwatch.settings import DAY

MAX_SNOOZE = 90 * DAY


class Alerting:
    """The alerts of one process, which may hold only stores or only scopes."""

    def __init__(self, settings: EngineSettings, ledger: Ledger, guard: Guard) -> None:
        self.settings, self.guard, self._ledger = settings, guard, ledger
        self._owners = WeakValueDictionary[tuple[str, str], Lifecycle]()
        """An owner goes when its store or scope is forgotten."""

    def store(self, name: str, scope: str, emit: Callable[[Alert], None]) -> Lifecycle:
        return self._lifecycle("store", name, scope, emit)

    def chain(self, emit: Callable[[Alert], None]) -> Lifecycle:
        """Give the alerts that are about all the stores."""
        alerts = self._owners["store", ""] = Lifecycle(
            self._ledger, "store", "", WHOLE_CHAIN, 0, emit
        )
        return alerts

    def scope(self, name: str, emit: Callable[[Alert], None], classifier: Classifier) -> Lifecycle:
        alerts = self._lifecycle("scope", name, name, emit)
        alerts.explain = partial(explained, classifier)
        return alerts

    def _lifecycle(
        self, side: Literal["store", "scope"], owner: str, scope: str, emit: Callable[[Alert], None]
    ) -> Lifecycle:
        settings = self.settings
        store = scope if settings.classes.scope == "store" else None
        alerts = Lifecycle(self._ledger, side, owner, scope, settings.alerts.rest, emit, store)
        self._owners[side, owner] = alerts
        return alerts

    def active(self, now: float) -> list[Standing]:
        standings = [
            structs.replace(standing, snoozed_until=None)
            if standing.snoozed_until and standing.snoozed_until.timestamp() <= now
            else standing
            for alerts in self._owners.values()
            for standing in alerts.firing.values()
        ]
        return sorted(standings, key=lambda s: (s.alert.time, s.alert.id), reverse=True)

    def acknowledge(self, id: str) -> bool:
        return any(alerts.amend(id, acknowledged=True) for alerts in self._owners.values())

    def snooze(self, id: str, seconds: float, now: float) -> bool:
        if not 0 <= seconds <= MAX_SNOOZE:
            raise ValueError("a snooze lasts from 0 seconds to 90 days")
        for standing in self.active(now):
            if standing.alert.id == id:
                start = max(now, standing.alert.time.timestamp())
                until = datetime.fromtimestamp(start + seconds, UTC) if seconds else None
                return any(one.amend(id, snoozed_until=until) for one in self._owners.values())
        return False
