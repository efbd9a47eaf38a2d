"""How far each reader's clock is from that of its store's tills.

It is learned from what shoppers do, so it does not matter how the events are ordered or delayed.
An *offset* is in seconds, and is positive for a reader that runs fast.
"""

from collections.abc import Callable, Sequence
from math import inf, sqrt
from typing import NamedTuple

from msgspec import Struct

from basketwatch.ledger import Table
from basketwatch.settings import DAY, HOUR, MINUTE

MAX_SKEW = 15 * MINUTE
"""A reader may be this far from the tills without a word being said."""
FAR = DAY + 2 * HOUR
"""More than any two time zones differ by."""
PRECISION = 2 * MINUTE
"""An offset that shoppers' walks give is about this close to the truth."""
MAX_DEVICES = 500

BY_TAG, BY_ITEM = 3, 1
"""The weight of a gap as evidence. One between two pieces of an item may be chance."""

_ALL_ROOMS = ""
_GAPS_KEPT, _GAPS_KEPT_FOR, _CHANGES_KEPT = 128, 14 * DAY, 8
_SIGNIFICANT = 3.0
"""Standard deviations by which a new offset must explain more gaps than the old one does."""
_SURE = 9
"""The weight that this takes if no gap speaks against it. A third will do for a first offset."""


class Walk(NamedTuple):
    """The usual times between a read and its sale. `sign` is 1 if the read comes first."""

    sign: int
    shortest: float
    longest: float


TO_TILL, TO_DOOR = Walk(1, 45.0, 8 * MINUTE), Walk(-1, 20.0, 3 * MINUTE)


class Gap(NamedTuple):
    """A walk as the two clocks show it. `time` is that of the read."""

    time: float
    seconds: float
    weight: int


class Device(Struct, array_like=True, gc=False):
    is_room: bool
    gaps: list[Gap] = []
    offsets: list[tuple[float, float]] = []
    """Each offset, after the time on the device's own clock from which it holds."""
    misses: int = 0
    """Fittings since a gap last agreed with the offset."""

    @property
    def offset(self) -> float:
        return self.offsets[-1][1] if self.offsets else 0.0


class Offsets:
    """Learns each place's offset from the gaps between its reads and the sales of the same goods.

    A customer walks from the fitting room to the till, and from there to the door, in a few
    minutes. If the gaps gather elsewhere, a clock is off by the difference:

        gaps of a room, in minutes:   -9  -8  -8  -6  -4   the shortest walk is under 1, so
        with the offset of +10:        1   2   2   4   6   the room runs 10 minutes fast

    Rooms also share their gaps, since they usually share a reader.
    """

    def __init__(
        self,
        devices: Table[Device],
        report: Callable[[str, float | None], None],
        rooms: "Offsets | None" = None,
    ) -> None:
        """A store's doors have offsets of their own, which fall back on those of its `rooms`."""
        self._devices, self._report, self._rooms = devices, report, rooms
        self.changed_since = inf
        """The earliest read whose offset has changed. The caller resets this."""

    def __len__(self) -> int:
        return len(self._devices)

    def of(self, place: str, time: float = inf) -> float:
        """The offset of a place at a time on its own clock. With no gaps, it is the rooms'."""
        device = self._devices.get(place) or self._devices.get(_ALL_ROOMS)
        if device is None and self._rooms:
            return self._rooms.of(place, time)
        for since, offset in reversed(device.offsets if device else ()):
            if since <= time:
                return offset
        return 0.0

    @property
    def largest(self) -> float:
        """No place has been further than this from the tills."""
        changes = (change for device in self._devices.values() for change in device.offsets)
        return max((abs(offset) for _, offset in changes), default=0.0)

    def of_doors(self) -> float:
        """The present offset of the fastest exit."""
        doors = (device.offset for device in self._devices.values())
        return max(doors, default=self.of(_ALL_ROOMS))

    def miss(self, room: str) -> int:
        """Count a fitting, and return how many there have been since the offset was borne out."""
        if (device := self._device(room, TO_TILL)) is None:
            return 0
        device.misses += 1
        return device.misses

    def observe(self, place: str, walk: Walk, gap: Gap) -> None:
        if (device := self._device(place, walk)) is None:
            return
        if _fits(gap, device.offset, walk):
            device.misses = 0
        if _estimate(device, walk, gap):
            self._change(place, device.offsets[-1][0])
        rooms = self._device(_ALL_ROOMS, walk) if device.is_room else None
        if rooms and _estimate(rooms, walk, gap):
            self._share(*rooms.offsets[-1])
        if device.offsets:
            if not _is_beyond(device.offset, walk):
                self._report(place, None)
            elif sum(g.weight for g in device.gaps[-12:] if _fits(g, device.offset, walk)) >= _SURE:
                self._report(place, device.offset)

    def _device(self, place: str, walk: Walk) -> Device | None:
        devices = self._devices
        if place not in devices and len(devices) < MAX_DEVICES:
            rooms = devices.get(_ALL_ROOMS) if walk is TO_TILL else None
            devices[place] = Device(walk is TO_TILL, offsets=rooms.offsets.copy() if rooms else [])
        if device := devices.get(place):
            devices[place] = device  # Every change begins here, so the ledger notes it.
        return device

    def _share(self, since: float, offset: float) -> None:
        """Give the rooms' common offset to each room whose own gaps do not speak against it."""
        for place, device in self._devices.items():
            if device.is_room and place != _ALL_ROOMS and device.offset != offset:
                gaps = [gap for gap in device.gaps if gap.time >= since]
                if sum(_gain(gap, offset, device.offset, TO_TILL) for gap in gaps) >= 0:
                    _adopt(device, since, offset)
                    self._change(place, since)

    def _change(self, place: str, since: float) -> None:
        self._devices[place] = self._devices[place]
        self.changed_since = min(self.changed_since, since)


def _estimate(device: Device, walk: Walk, newest: Gap) -> bool:
    """Add a gap. Adopt an offset that it fits, from when that clearly beats the present one."""
    device.gaps.append(newest)
    del device.gaps[:-_GAPS_KEPT]
    while device.gaps[0].time < newest.time - _GAPS_KEPT_FOR:
        del device.gaps[0]
    old = device.offset
    if _fits(newest, old, walk):
        return False
    is_first = not device.offsets and not any(_fits(gap, old, walk) for gap in device.gaps)
    near = [gap for gap in device.gaps if abs(gap.seconds - newest.seconds) < walk.longest]
    strays = [gap.weight for gap in near if not _fits(gap, old, walk)]
    if sum(strays) < _SURE and not (is_first and len(strays) >= _SURE // 3):
        return False
    new = _likeliest(near[-_GAPS_KEPT // 8 :], walk)
    best = lead = disputed = explained = total = 0
    since = earliest = inf
    for gap in reversed(device.gaps):
        total, explained = total + gap.weight, explained + gap.weight * _fits(gap, new, walk)
        if gain := _gain(gap, new, old, walk):
            lead, disputed, earliest = lead + gain, disputed + abs(gain), min(earliest, gap.time)
            enough = _SURE // 3 if is_first else _SIGNIFICANT * sqrt(disputed)
            # Chance gaps are spread out, so a true offset explains most of those since it began.
            if lead > best and lead >= enough and 3 * explained >= 2 * total:
                best, since = lead, earliest
    if best:
        _adopt(device, since, new)
    return best > 0


def _likeliest(gaps: Sequence[Gap], walk: Walk) -> float:
    """The offset that makes one of these gaps the shortest walk, and most others short ones."""

    def support(shortest: float) -> float:
        longer = ((gap.seconds - shortest, gap.weight) for gap in gaps)
        return sum(weight * (2 - by / walk.longest) for by, weight in longer if 0 <= by < span)

    span = walk.longest - walk.shortest
    offset = walk.sign * (walk.shortest - max((gap.seconds for gap in gaps), key=support))
    return offset if abs(offset) > walk.shortest else 0.0


def _adopt(device: Device, since: float, offset: float) -> None:
    earlier = [change for change in device.offsets if change[0] < since]
    device.offsets = [*earlier[1 - _CHANGES_KEPT :], (since, offset)]


def _fits(gap: Gap, offset: float, walk: Walk) -> bool:
    return 0 <= gap.seconds + walk.sign * offset <= walk.longest


def _gain(gap: Gap, new: float, old: float, walk: Walk) -> int:
    return gap.weight * (_fits(gap, new, walk) - _fits(gap, old, walk))


def _is_beyond(offset: float, walk: Walk) -> bool:
    """No walk is shorter than nothing. But long walks may make a clock look further off."""
    return walk.sign * offset > MAX_SKEW + MINUTE or walk.sign * offset < -MAX_SKEW - 5 * MINUTE
