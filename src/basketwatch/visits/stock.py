"""Tells the stock that hangs within reach of a fitting room from the garments tried in it.

In a real log, ten tags in a box at the antenna were read 285 times each in half a minute, at -30
to -37 dBm at best. Two hundred tags around it were read about 4 times each, at -58 to -79. So
stock is faint, or it comes again and again and looks less like a try than the room's garments do.
"""

from bisect import bisect_right
from math import inf
from statistics import median
from typing import NamedTuple

from msgspec import Struct, structs

from basketwatch.ledger import Section
from basketwatch.settings import DAY, HOUR, MINUTE
from basketwatch.visits.stays import Garment, Stay

MAX_REMEMBERED = 20_000

FAINT = 12.0
"""A tag that is read this many dB more weakly than others is somewhere else."""
_SAMPLES_KEPT, _SAMPLE_EVERY, _RANK = 12, 2 * MINUTE, 3
"""A room's level follows the third best of its last samples, so one customer cannot set it."""
_RETURNING, _RESIDENT, _RETURNING_FOR = 3, 15, HOUR
"""So many stays of a tag in a room, over so long, are suspect, and so many more so."""
_STAY_KEPT, _RETURNING_KEPT = 6 * HOUR, 18 * HOUR
_REVIEW_HOLDS = 7 * DAY
_ALL_ROOMS = "\0"


class History(Struct, array_like=True, frozen=True, gc=False):
    """One tag's stays in one room, for as long as they keep coming."""

    latest: Stay
    first: float
    stays: int = 0
    dwell: float = 0
    strength: float = 0
    """These three sum up the stays before the latest."""

    def has_had(self, stays: int) -> bool:
        return self.stays + 1 >= stays and self.latest.last - self.first >= _RETURNING_FOR


class Sample(NamedTuple):
    """The best of the garments whose stays ended together."""

    time: float
    strength: float
    dwell: float


class Level(Struct, array_like=True, gc=False):
    """How strongly, and for how long, a room reads the garments in it. 0 is not known."""

    strength: float = 0
    dwell: float = 0
    samples: list[Sample] = []
    reviewed: Sample = Sample(-inf, -inf, 0.0)
    """The highest level at which past garments have lately been judged again."""


_UNKNOWN = Level()


class Stock:
    """What one store's rooms have learned. It may show, later, that a try was none."""

    def __init__(self, section: Section) -> None:
        self._histories = section.table("room tag", History)
        self._levels = section.mutable("room level", Level)
        self._standards: dict[str, tuple[float, float]] = {}
        self.changed_since = inf
        """The earliest garment that may have turned out to be stock. The caller resets this."""

    def latest(self, room: str, tag: str) -> Stay | None:
        history = self._histories.get(_key(room, tag))
        return history.latest if history else None

    def remember(self, stay: Stay) -> bool:
        """Take a stay that has ended, in place of any part of it. True if it is its tag's first."""
        key, stay = _key(stay.room, stay.tag), structs.replace(stay)
        history = self._histories.get(key)
        if history is None or stay.first > _kept_until(history):
            if history or len(self._histories) < MAX_REMEMBERED:
                self._histories[key] = History(stay, stay.first)
            return True
        before, was = history.latest, (history.has_had(_RETURNING), history.has_had(_RESIDENT))
        if stay.last < before.last:
            return False
        stays, dwell, strength = history.stays, history.dwell, history.strength
        if stay.first > before.last:
            stays, dwell = stays + 1, dwell + before.last - before.first
            strength += before.strength or stay.strength
        history = self._histories[key] = History(stay, history.first, stays, dwell, strength)
        if was != (history.has_had(_RETURNING), history.has_had(_RESIDENT)):
            self.changed_since = min(self.changed_since, history.first)
        return not history.stays

    def sell(self, tag: str) -> None:
        """A tag that is sold does not live near any room."""
        for room in self._levels:
            if (history := self._histories.get(key := _key(room, tag))) and history.stays:
                self._histories[key] = History(history.latest, history.latest.first)

    def learn(self, room: str, garment: Garment) -> None:
        """Take the first stay that a tag has had in a room as a sample of what is tried there."""
        new = Sample(garment.last, garment.strength or -inf, garment.last - garment.first)
        for name in (room, _ALL_ROOMS):
            level = self._levels.get(name) or self._levels.setdefault(name, Level())
            samples = level.samples
            if samples and abs(new.time - samples[-1].time) < _SAMPLE_EVERY:
                time, strength, dwell = samples[-1]
                if new.strength > strength or new.dwell > dwell:
                    samples[-1] = Sample(time, max(strength, new.strength), max(dwell, new.dwell))
                continue
            samples.append(new)
            self._standards.clear()
            del samples[:-_SAMPLES_KEPT]
            if len(samples) >= _RANK and _has_risen(level, new.time):
                self.changed_since = min(self.changed_since, garment.first - DAY / 2)

    def is_inside(self, room: str, rssi: float) -> bool:
        """Whether a read is about as strong as those of the room's garments."""
        usual = self._levels.get(room, _UNKNOWN).strength
        return bool(usual) and rssi > usual - FAINT / 2

    def is_stock(self, room: str, tag: str, first: float, last: float, strength: float) -> bool:
        """Whether a stay was too faint for a try, or just another of a tag that keeps returning."""
        usual, dwell = self._standards.get(room) or self._standard(room)
        is_short = last - first < dwell / 2
        if strength and strength < usual - (FAINT if is_short else 1.5 * FAINT):
            return True
        history = self._histories.get(_key(room, tag))
        if history is None or first < history.first or not history.has_had(_RETURNING):
            return False
        its_strength, its_dwell = history.strength / history.stays, history.dwell / history.stays
        is_resident = history.has_had(_RESIDENT)
        if strength and its_strength:
            if strength > its_strength + FAINT:
                return False
            if its_strength < usual - 2 * FAINT / 3:
                return True
        elif last - first > (8 if is_resident else 4) * its_dwell and not is_short:
            return False
        is_always_there = history.dwell > (history.latest.last - history.first) / 2
        is_brief = its_dwell < (max(dwell / 2, MINUTE) if is_resident else dwell / 4)
        return is_always_there or is_brief

    def _standard(self, room: str) -> tuple[float, float]:
        """Give the strength and dwell that a room's stays are held to: its own, or all rooms'."""
        own, rooms = self._levels.get(room, _UNKNOWN), self._levels.get(_ALL_ROOMS, _UNKNOWN)
        usual = max(own.strength or -inf, (rooms.strength or -inf) - FAINT / 2)
        self._standards[room] = usual, max(own.dwell, rooms.dwell)
        return self._standards[room]

    def forget(self, before: float) -> None:
        self._standards.clear()
        for key in [key for key, old in self._histories.items() if _kept_until(old) < before]:
            del self._histories[key]


def _has_risen(level: Level, now: float) -> bool:
    """Work a level out from its samples, and say whether more may now fall short of it."""
    _, strengths, dwells = map(sorted, zip(*level.samples, strict=True))
    strong = strengths[-_RANK]
    level.strength, level.dwell = 0.0, dwells[-_RANK]
    if strong > -inf:
        level.strength = median(strengths[bisect_right(strengths, strong - FAINT) :])
    time, strength, dwell = level.reviewed
    present = Sample(now, level.strength or -inf, level.dwell)
    if now > time + _REVIEW_HOLDS and time > -inf:
        level.reviewed = present
    elif present.strength > strength + FAINT / 3 or present.dwell > 1.5 * dwell:
        level.reviewed = Sample(now, max(strength, present.strength), max(dwell, present.dwell))
        return True
    return False


def _key(room: str, tag: str) -> str:
    return f"{room}\x1f{tag}"


def _kept_until(history: History) -> float:
    return history.latest.last + (_RETURNING_KEPT if history.stays else _STAY_KEPT)
