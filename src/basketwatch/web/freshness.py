"""The one judgement of whether the figures are current. The page's badge and banner show it."""

import time
from datetime import datetime
from math import inf
from typing import Literal

from msgspec import Struct

from basketwatch.settings import HOUR, MINUTE

State = Literal["live", "starting", "stalled", "behind", "quiet"]

_BACKLOG = 100
"""So many unread messages are a backlog at once. Fewer are one if they stay for `_A_WHILE`."""
_A_WHILE = 10.0
_CURRENT, _OLD = 2 * MINUTE, HOUR


class Freshness(Struct):
    state: State
    newest: datetime | None
    """The time of the newest visit,"""
    age: float | None
    """and the seconds since, by this machine's clock."""


class Progress:
    """Follows how the input is going.

    >>> from datetime import UTC, timedelta
    >>> progress = Progress()
    >>> progress.hear(datetime.now(UTC) - timedelta(minutes=30))
    >>> for ready, lag in [(False, 0), (True, 90_000), (True, 0), (False, 0)]:
    ...     progress.report(ready, lag)
    ...     print(progress.freshness().state)
    starting
    behind
    live
    stalled
    """

    def __init__(self) -> None:
        self.newest: datetime | None = None
        self.ready = self._was_ready = False
        self.lag = 0
        self._lagging_since, self._heard = inf, -inf

    def report(self, ready: bool, lag: int) -> None:
        self.ready, self.lag = ready, lag
        self._was_ready |= ready
        self._lagging_since = min(self._lagging_since, time.monotonic()) if lag else inf

    def hear(self, visit: datetime | None = None) -> None:
        """Note that events have just arrived, and perhaps made a visit of this time."""
        self._heard = time.monotonic()
        self.recall(visit)

    def recall(self, visit: datetime | None) -> None:
        """Note the time of a visit that may have arrived long ago."""
        if visit and (self.newest is None or visit > self.newest):
            self.newest = visit

    def freshness(self) -> Freshness:
        newest = self.newest
        age = None if newest is None else max(time.time() - newest.timestamp(), 0)
        return Freshness(self._state(age), newest, age)

    def _state(self, age: float | None) -> State:
        if not self.ready:
            return "stalled" if self._was_ready else "starting"
        now = time.monotonic()
        backlog = self.lag >= _BACKLOG or now - self._lagging_since > _A_WHILE
        if backlog and (age is None or age > _CURRENT):
            return "behind"
        if age is not None and age > _OLD and now - self._heard > _A_WHILE:
            return "quiet"
        return "live"
