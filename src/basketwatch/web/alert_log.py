"""The alerts that are firing, and people's answers to them."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from basketwatch.alerts.alert import Alert, Standing
from basketwatch.engine.views import UnknownError, View

_MOST_FIRING = 20_000


Control = Callable[[str, float | None], None]
"""Keeps an answer for good: an alert's id, and the seconds of a snooze or None to acknowledge it.
It raises OSError if it cannot."""

Reach = Callable[[str | None, str | None], bool]
"""Tells whether the one who answers may see an alert of this store and scope."""


class NotKeptError(Exception):
    """An answer could not be stored."""


class AlertLog:
    """With an engine in this process, it says what is firing. Otherwise the records do."""

    def __init__(self, view: View | None, control: Control | None) -> None:
        self.fired: Counter[str] = Counter()
        self.changes = 0
        self.now = datetime.fromtimestamp(0, UTC)
        """Event time, by which snoozes end."""
        self._view, self._control = view, control
        self._firing: dict[str, Standing] = {}
        self._recent: tuple[object, list[Standing]] = None, []
        self._lock = threading.Lock()

    def add(self, alert: Alert) -> None:
        with self._lock:
            if alert.state == "resolved":
                self._firing.pop(alert.id, None)
            elif alert.id not in self._firing:
                self._firing[alert.id] = Standing(alert)
                self.fired[alert.kind] += 1
                if len(self._firing) > _MOST_FIRING:
                    del self._firing[next(iter(self._firing))]
            self.changes += 1

    def active(self) -> list[Standing]:
        """Newest first."""
        if self._view:
            return self._view.active_alerts()
        standings = list(self._firing.values())
        for standing in standings:
            if standing.snoozed_until and standing.snoozed_until <= self.now:
                standing.snoozed_until = None
        return sorted(standings, key=lambda standing: standing.alert.time, reverse=True)

    def recent(self) -> list[Standing]:
        """As `active`, but however many pages ask, the engine is asked about once a second."""
        if (moment := (self.changes, int(time.monotonic()))) != self._recent[0]:
            self._recent = moment, self.active()
        return self._recent[1]

    def answer(self, id: str, seconds: float | None, reaches: Reach) -> None:
        """Snooze an alert for this long or, with None, acknowledge it."""
        if self._control is None and self._view is None:
            raise NotImplementedError("this server has no engine to take the answer")
        alerts = (standing.alert for standing in self.active())
        if not any(one.id == id and reaches(one.store, one.scope) for one in alerts):
            raise UnknownError(f"no alert {id!r} is firing")
        if self._control:
            try:
                self._control(id, seconds)
            except OSError as error:
                raise NotKeptError(f"the answer was not saved, so try again: {error}") from None
        elif self._view and seconds is None:
            self._view.acknowledge(id)
        elif self._view and seconds is not None:
            self._view.snooze(id, seconds)
        self.note(id, seconds)

    def note(self, id: str, seconds: float | None) -> None:
        """Show an answer that the engine has been given, by this server or another."""
        with self._lock:
            if (standing := self._firing.get(id)) and seconds is None:
                standing.acknowledged = True
            elif standing:
                start = max(self.now, standing.alert.time)
                standing.snoozed_until = start + timedelta(seconds=seconds) if seconds else None
            self.changes += 1
