"""When a source of events (a store's tills, or an antenna) is normally busy.

Time is cut into slots of five minutes, and a source keeps one bit for each: whether it was heard.
"""

from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from basketwatch.settings import DAY, MINUTE

SLOT = 5 * MINUTE
SLOTS_A_DAY = int(DAY / SLOT)
HISTORY = 28
"""Days."""
ENOUGH = 16.0
"""The surprise at which a silence fires: a chance of about one in nine million."""
GIVE_UP = 7 * SLOTS_A_DAY
"""After this many silent slots, nothing more is expected."""

_LEARN = 2
"""Days of history without which nothing is normal yet."""
_BUSY = 12
"""Slots a day in which a source must be heard, on average, for its silence to be judged."""
_POOL = np.ones(7)
"""A slot is judged together with three on each side."""
_OPEN = 12
"""A source is at work in a slot if it is heard within this many slots both before and after."""


class Day(NamedTuple):
    """A local day, in slots. It begins 12 hours before noon, so that a slot's place in the day
    is the same time on the clock whether or not summer time has just begun."""

    start: int
    end: int
    earlier: NDArray[np.int64]
    """The start of yesterday, of the day before, and so on."""


def day_of(slot: int, zone: tzinfo) -> Day:
    today = datetime.fromtimestamp(slot * SLOT, zone).date()
    day = _day(today, zone)
    if day.start <= slot < day.end:
        return day
    return _day(today + timedelta(1 if slot >= day.end else -1), zone)


@lru_cache(256)
def _day(today: date, zone: tzinfo) -> Day:
    noons = (datetime.combine(today - timedelta(n), time(12), zone) for n in range(-1, HISTORY + 1))
    end, start, *earlier = (int(noon.timestamp() // SLOT) - SLOTS_A_DAY // 2 for noon in noons)
    return Day(start, end, np.array(earlier))


class Activity(Struct, array_like=True, gc=False):
    """The slots in which a source was heard: bit 0 is slot `first`."""

    first: int
    last: int
    bits: bytearray = field(default_factory=bytearray)

    def mark(self, slot: int) -> None:
        self.last, index = slot, slot - self.first
        if (missing := (index >> 3) + 1 - len(self.bits)) > 0:
            self.bits += bytes(missing)
        self.bits[index >> 3] |= 1 << (index & 7)

    def trim(self, day: Day) -> None:
        if (stale := (day.start - (HISTORY + 1) * SLOTS_A_DAY - self.first) >> 3) > 0:
            del self.bits[:stale]
            self.first += stale << 3

    def heard(self, start: int, end: int) -> NDArray[np.uint8]:
        """1 or 0 for each slot of a range."""
        bits = np.unpackbits(np.frombuffer(bytes(self.bits), np.uint8), bitorder="little")
        part = bits[max(start - self.first, 0) : max(end - self.first, 0)]
        heard, before = np.zeros(end - start, np.uint8), max(self.first - start, 0)
        heard[before : before + len(part)] = part
        return heard

    def last_before(self, slot: int) -> int:
        """Find the last slot before this one in which it was heard, or one long ago."""
        if self.last < slot:
            return self.last
        earlier = int.from_bytes(self.bits, "little") & (1 << max(slot - self.first, 0)) - 1
        return self.first + earlier.bit_length() - 1 if earlier else 0

    def may_be_closed(self, day: Day) -> bool:
        """Tell whether it has not been heard on a day of the week that it has never had before."""
        return self.last < day.start and self.days(day) < 7

    def days(self, day: Day) -> int:
        """How many earlier days the source has been known for, counting the first."""
        return min(-((self.first - day.start) // SLOTS_A_DAY), HISTORY)

    def shortfall(self, day: Day) -> int:
        """In how many more slots, at the least, it must be heard to be busy on a later day."""
        return _BUSY * self.days(day) - int.from_bytes(self.bits).bit_count()

    def is_busy(self, day: Day) -> bool:
        days, whole_bytes = self.days(day), (day.start - self.first) >> 3
        if days < _LEARN:
            return False
        return int.from_bytes(self.bits[:whole_bytes]).bit_count() >= _BUSY * days

    def surprise(self, day: Day) -> NDArray[np.float64]:
        """For each slot of the day, -ln of the chance that a silence lasts through it.

        That chance comes from the same time on earlier days. Reads come in bursts, so it is also
        held to how often a silent slot was followed by a heard one. There is no surprise at a
        time when, on this day of the week, the source is mostly not at work.
        """
        starts, length = day.earlier[: self.days(day)], day.end - day.start
        origin = int(starts[-1]) - _OPEN
        history = self.heard(origin, day.start + length + _OPEN)
        history[day.start - origin :] = 0
        rows = sliding_window_view(history, length + 2 * _OPEN)[starts - _OPEN - origin]

        def pooled(flags: NDArray[np.uint8]) -> NDArray[np.float64]:
            # A byte can count all of `HISTORY`, and a wider sum takes several times as long.
            days = flags.sum(0, np.uint8)
            return np.correlate(days, _POOL, "same")[_OPEN : _OPEN + length]

        samples, heard = len(rows) * len(_POOL), pooled(rows)
        woken = pooled((rows[:, 1:] > rows[:, :-1]).view(np.uint8))
        share = heard / (samples + 1)
        surprise = -np.log1p(-np.minimum(share, (woken + share) / (samples - heard + 1)))
        if len(weekdays := rows[6::7]):
            total = weekdays.cumsum(1, np.uint16)
            before, now, after = (total[:, n * _OPEN : n * _OPEN + length] for n in range(3))
            surprise *= ((before < now) & (now < after)).sum(0, np.uint8) > len(weekdays) // 2
        return np.asarray(surprise)
