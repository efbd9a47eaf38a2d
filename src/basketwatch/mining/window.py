"""Which transactions are in a sliding window, and which leave next.

Each transaction has a slot, which is a small number. The window moves no data: it writes a plan,
in which `slot` enters and `~slot` leaves, and the closed table carries that out.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from heapq import heappop, heappush
from itertools import count, repeat, starmap, takewhile
from math import inf, isfinite
from numbers import Integral, Real
from operator import itemgetter
from typing import Final, NamedTuple

import numpy as np

_Entry = tuple[float, str, int, int, str]
"""A transaction's time, rank and number of arrival, which give its order; then its slot and key."""

_TIME: Final = 0
_ARRIVAL: Final = 2
_SLOT: Final = 3

_BY_ARRIVAL = "\U0010ffff"
"""The rank of a transaction with no key or no time. That of any other is its key."""

_BEFORE_ALL: _Entry = (-inf, "", 0, 0, "")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def seconds(time: object) -> float:
    """Since 1970. A time with no zone is taken as UTC, whatever this machine's zone is."""
    value = inf
    if isinstance(time, float | int | Real) and not isinstance(time, np.timedelta64):
        with suppress(OverflowError):
            value = float(time)
    elif isinstance(time, datetime) and time == time:
        value = ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH).total_seconds()
    elif isinstance(time, date) and time == time:
        value = (time - _EPOCH.date()).total_seconds()
    elif isinstance(time, np.datetime64):
        value = float((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if not isfinite(value):
        raise ValueError(f"a time must be a datetime or a number of seconds, not {time!r}")
    return value


class Commit(NamedTuple):
    """A plan, and where the window stands after it."""

    plan: list[int]
    now: float
    latest: float
    last_expired: _Entry


class Window:
    """The last `extent` transactions, or those later than `now - extent`; with None, all.

    A transaction costs O(1) if it arrives in order, and O(log n) if it is late.

    >>> window = Window(2)
    >>> [window.admit(slot, 0.0, "") for slot in window.take_slots(3)]
    [True, True, True]
    >>> window.commit() == [0, 1, ~0, 2]
    True
    """

    def __init__(self, extent: int | timedelta | None) -> None:
        if isinstance(extent, np.timedelta64):
            extent = timedelta(seconds=extent / np.timedelta64(1, "s"))
        self.span = extent.total_seconds() if isinstance(extent, timedelta) else inf
        counted = isinstance(extent, Integral) and not isinstance(extent, bool)
        self._most = int(extent) if counted else inf  # type: ignore[arg-type]
        if extent is not None and not 0 < min(self.span, self._most) < inf:
            raise ValueError(
                f"window must be a number of transactions above 0, or a timedelta, not {extent!r}"
            )
        self.committed = Commit([], -inf, 0.0, _BEFORE_ALL)
        self.expired: list[str] = []
        self._entries: list[_Entry] = []
        """By slot. An entry stays here after it has left, so that `restore` can bring it back."""
        self._arrivals = 0
        self.restore([])

    def restore(self, live: list[int]) -> list[int]:
        """Go back to the last commit, which held these slots. Return them, the oldest first."""
        _, self.now, self.latest, self._last_expired = self.committed
        self._in_order = deque(sorted(self._entries[slot] for slot in live))
        self._late: list[_Entry] = []
        self._retracted: set[int] = set()
        """The numbers of arrival of entries that have left, but are still queued."""
        self._free = sorted(set(range(self.capacity)).difference(live))
        self._plan: list[int] = []
        self.size = len(live)
        self.slots = {key: slot for *_, slot, key in self._in_order if key}
        self.expired = [key for key in self.expired if key not in self.slots]
        return [slot for *_, slot, _ in self._in_order]

    def commit(self) -> list[int]:
        """Make the changes so far final, in one assignment, and return their plan."""
        plan, self._plan = self._plan, []
        self.committed = Commit(plan, self.now, self.latest, self._last_expired)
        return plan

    @property
    def capacity(self) -> int:
        return len(self._entries)

    def take_slots(self, wanted: int) -> list[int]:
        """Take free slots, which must then be admitted. No change may be waiting for a commit."""
        slots = self._free[-wanted:]
        del self._free[-wanted:]
        if lacking := wanted - len(slots):
            slots += range(self.capacity, self.capacity + lacking)
            self._entries += [_BEFORE_ALL] * lacking
        return slots

    def admit(self, slot: int, time: float, key: str, *, timed: bool = True) -> bool:
        """Plan a transaction's entry, unless it is older than the window. `key` may be empty."""
        self._arrivals += 1
        entry = (time, key if key and timed else _BY_ARRIVAL, self._arrivals, slot, key)
        if time > self.latest:
            self.latest = time
        if time <= self.now - self.span or entry < self._last_expired:
            self._free.append(slot)
            return False
        if self.size == self._most:
            if entry < self._first():
                self._last_expired = entry
                self._free.append(slot)
                return False
            self._expire_first()
        if self._in_order and entry < self._in_order[-1]:
            heappush(self._late, entry)
        else:
            self._in_order.append(entry)
        self._entries[slot] = entry
        self.size += 1
        if key:
            self.slots[key] = slot
        self._plan.append(slot)
        return True

    def admit_all(self, slots: list[int], times: Sequence[float]) -> None:
        """Advance to each time in turn, and admit a transaction that has no key.

        A run that is in order, in a window of such transactions, is planned on arrays.
        """
        at, queue = np.array([max(self.now, self.latest), *times]), self._in_order
        if (
            self.slots
            or self._late
            or self._retracted
            or len(slots) < 32
            or (at[1:] < at[:-1]).any()
        ):
            for slot, time in zip(slots, times, strict=True):
                self.advance(time)
                self.admit(slot, time, "")
            return
        entries = list(
            zip(times, repeat(_BY_ARRIVAL), count(self._arrivals + 1), slots, repeat(""))
        )
        deque(map(self._entries.__setitem__, slots, entries), maxlen=0)
        queue += entries
        # This many have left by the time that each one enters.
        ahead = self.size + np.arange(len(slots))
        if self.span < inf:
            old = takewhile((times[-1] - self.span).__ge__, map(itemgetter(_TIME), queue))
            gone = np.minimum(
                np.fromiter(old, float).searchsorted(at[1:] - self.span, "right"), ahead
            )
        else:
            gone = np.maximum(ahead + 1 - min(self._most, len(queue)), 0)
        leaving = list(starmap(queue.popleft, repeat((), gone[-1])))
        freed = list(map(itemgetter(_SLOT), leaving))
        self._plan += np.insert(~np.array(freed, np.int64), gone, slots).tolist()
        self._free += freed
        self._last_expired = leaving[-1] if leaving else self._last_expired
        self._arrivals, self.size = self._arrivals + len(slots), len(queue)
        self.now = self.latest = times[-1]

    def advance(self, now: float) -> None:
        if now > self.now:
            self.now = now
            while self.span < inf and self.size and self._first()[_TIME] <= now - self.span:
                self._expire_first()

    def retract(self, key: str) -> None:
        """Plan a transaction's leaving. Its entry stays queued until most entries are like it."""
        slot = self.slots.pop(key)
        self._retracted.add(self._entries[slot][_ARRIVAL])
        self._leave(slot)
        if len(self._retracted) > self.size + 64:
            queued = sorted((*self._in_order, *self._late))
            self._in_order = deque(one for one in queued if one[_ARRIVAL] not in self._retracted)
            self._late, self._retracted = [], set()

    def _first(self) -> _Entry:
        """Bring the earliest entry of the window to the head of `_in_order`, and return it."""
        in_order, late = self._in_order, self._late
        while True:
            if late and (not in_order or late[0] < in_order[0]):
                in_order.appendleft(heappop(late))
            if in_order[0][_ARRIVAL] not in self._retracted:
                return in_order[0]
            self._retracted.remove(in_order.popleft()[_ARRIVAL])

    def _expire_first(self) -> None:
        _, _, _, slot, key = self._last_expired = self._first()
        self._in_order.popleft()
        if key:
            del self.slots[key]
            self.expired.append(key)
        self._leave(slot)

    def _leave(self, slot: int) -> None:
        self._free.append(slot)
        self.size -= 1
        self._plan.append(~slot)
