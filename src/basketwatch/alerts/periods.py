"""The recent period and the baseline that go with a moment."""

from math import inf

from basketwatch.ledger import Table
from basketwatch.mining.drift.pairs import Periods
from basketwatch.settings import MINUTE

_SHORTEST_WHILE_FILLING = 32
"""While the window first fills, the recent period is cut to no less than this part of itself."""


class Epochs:
    """Time is cut into epochs as long as the recent period. The baseline ends an epoch before
    the present one begins, and stays put for an epoch, clear of the window's moving end.

    The recent period is halved until the window holds a baseline at least twice as long.
    """

    def __init__(self, recent: float, window: float, times: Table[float]) -> None:
        while 6 * recent > window:
            recent /= 2
        self.longest = recent
        self._window, self._times = window, times
        self._origin = times.get("origin", inf)
        self._expired = -inf
        self._epoch = (inf, -inf)
        self._plan: tuple[float, float, float] | None = None

    @property
    def is_filling(self) -> bool:
        """False once a window that holds a number of transactions has lost one."""
        return self._expired == -inf

    def hear(self, time: float) -> None:
        if time < self._origin:
            self._origin = self._times["origin"] = time
            self._epoch = (inf, -inf)

    def expire(self, time: float) -> None:
        """A window that holds a number of transactions has lost one of this time."""
        self._expired = time

    def at(self, time: float) -> tuple[Periods, float] | None:
        """The periods, and the length of the recent one. None while there is too little past."""
        if not self._epoch[0] <= time < self._epoch[1]:
            self._plan = self._planned(time)
        if self._plan is None:
            return None
        start, cutoff, recent = self._plan
        start = max(start, self._expired)
        return (Periods(start, cutoff, time - recent), recent) if start < cutoff else None

    def _planned(self, time: float) -> tuple[float, float, float] | None:
        recent, origin = self.longest, max(self._origin, self._expired)
        shortest = recent / _SHORTEST_WHILE_FILLING if self.is_filling else MINUTE
        while (begins := time // recent * recent) - 3 * recent < origin and recent > shortest:
            recent /= 2
        self._epoch = begins, begins + recent
        if begins - 3 * recent < origin:
            return None
        return max(origin, begins + 2 * recent - self._window), begins - recent, recent
