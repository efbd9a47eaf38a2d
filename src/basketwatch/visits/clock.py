"""Moves the clocks of idle stores on, and says which stores are active.

The engine reads no clock, so idle time has two measures. Ticks give it when the input is caught
up. In a backlog or a replay it is the time that has provably *elapsed*, because some store's own
events moved on by that much. That is a sum of differences, each capped, so neither a clock that is
set wrong nor one that jumps can move another store.
"""

from collections.abc import Collection
from math import inf

from msgspec import Struct

from basketwatch.settings import HOUR, MINUTE

_CAP = 10 * MINUTE
"""The most that one event can add to the elapsed time, and so the most by which that can be off."""
_ACTIVE = 3 * _CAP
_SWEEP = MINUTE
_LAGGING = HOUR


def chain_time(watermarks: Collection[float]) -> float:
    """The window's "now": the lower median, leaving out the stores that lag far behind the rest.

    >>> chain_time([9000.0, 9600.0]), chain_time([0.0, 9600.0]), chain_time([0.0, 0.0, 9600.0])
    (9000.0, 9600.0, 0.0)
    """
    if not watermarks:
        return -inf
    times = sorted(watermarks)
    if times[0] < (least := times[len(times) // 2] - _LAGGING):
        times = [time for time in times if time >= least]
    return times[(len(times) - 1) // 2]


class Activity(Struct, array_like=True, frozen=True, gc=False):
    """A store's clock, and the chain's elapsed and idle times, when the store last had events."""

    clock: float
    elapsed: float
    idle: float


class ChainClock(Struct, array_like=True, gc=False):
    """Each method is O(1): an idle store's time is worked out only when it is asked for."""

    elapsed: float = 0
    idle: float = 0
    """The sum of the ticks."""
    swept: float = 0
    now: float = -inf
    """The elapsed time at the last sweep, and the chain's time before it."""

    @property
    def is_sweep_due(self) -> bool:
        return self.elapsed >= self.swept + _SWEEP

    def note(self, before: Activity | None, clock: float) -> Activity:
        """Take account of a store whose events have brought it to this time."""
        if before and before.clock > -inf:
            moved = clock - before.clock - (self.idle - before.idle)
            if moved > 0:
                self.elapsed = max(self.elapsed, before.elapsed + min(moved, _CAP))
        return Activity(clock, self.elapsed, self.idle)

    def sweep(self, ticked: float, now: float) -> None:
        self.idle, self.swept, self.now = self.idle + ticked, self.elapsed, now

    def time_after(self, last: Activity) -> float:
        """Give the time of a store that has had no events since these."""
        time, passed = last.clock + (self.idle - last.idle), self.swept - last.elapsed - _CAP
        return max(time, min(last.clock + passed, self.now)) if passed > 0 else time

    def is_active(self, last: Activity) -> bool:
        return self.swept - last.elapsed < _ACTIVE and last.clock > -inf
