"""Tells the stock that hangs within reach of a fitting room from the garments tried in it.

In a real log, ten tags in a box at the antenna were read 285 times each in half a minute, at -30
to -37 dBm at best. Two hundred tags around it were read about 4 times each, at -58 to -79.
"""

from math import inf
from statistics import median

from msgspec import Struct, structs

from basketwatch.ledger import Ledger
from basketwatch.retail.stays import Garment, Stay
from basketwatch.settings import DAY, HOUR

MAX_REMEMBERED = 20_000

FAINT = 12.0
"""A tag that is read this many dB more weakly than others is somewhere else."""
_LEVELS_KEPT, _LEVEL_KEPT_FOR = 32, 2 * DAY
_RESIDENT, _RESIDENT_FOR = 6, HOUR
"""A tag lives near a room once it has had so many stays there, over so long."""
_STAY_KEPT, _RESIDENT_KEPT = 3 * HOUR, 18 * HOUR


class History(Struct, array_like=True, gc=False):
    """One tag's stays in one room, for as long as they keep coming."""

    latest: Stay
    first: float
    opening_reads: int = 0
    """Those of the first stay, which may have been a real try before the tag was hung up."""
    stays: int = 0
    reads: int = 0
    rssi_sum: float = 0
    """These three are of the stays before the latest."""

    @property
    def resident(self) -> bool:
        return self.stays + 1 >= _RESIDENT and self.latest.last - self.first >= _RESIDENT_FOR


class Level(Struct, array_like=True, gc=False):
    """How strongly a room reads the garments that are in it."""

    usual: float = 0
    recent: list[float] = []
    since: float = inf
    until: float = -inf


class Stock:
    """What one store's rooms have learned. It may show, later, that a try was none."""

    def __init__(self, store: str, ledger: Ledger) -> None:
        self._histories = ledger.table("room tag", store, History)
        self._levels = ledger.table("room level", store, Level)
        self.changed_since = inf
        """The earliest garment that may have turned out to be stock. The caller resets this."""

    def latest(self, room: str, tag: str) -> Stay | None:
        history = self._histories.get(_key(room, tag))
        return history.latest if history else None

    def remember(self, stay: Stay) -> None:
        """Take a stay that has ended. It replaces the part of itself that was taken before."""
        key, stay = _key(stay.room, stay.tag), structs.replace(stay)
        history = self._histories.get(key)
        if history is None or stay.first > _kept_until(history):
            if history or len(self._histories) < MAX_REMEMBERED:
                self._histories[key] = History(stay, stay.first)
            return
        before, was_resident = history.latest, history.resident
        if stay.last < before.last:
            return
        if stay.first > before.last:
            history.opening_reads = history.opening_reads or before.reads
            history.stays += 1
            history.reads += before.reads
            history.rssi_sum += before.strength
        history.latest = stay
        self._histories.touch(key)
        if history.resident and not was_resident:
            self.changed_since = min(self.changed_since, history.first)

    def learn(self, room: str, garment: Garment) -> None:
        """Follow the room's level: the median of the garments that are close to the strongest."""
        if not garment.strength:
            return
        level = self._levels.get(room)
        if level is None or garment.last > level.until:
            level = Level(since=garment.first)
        elif garment.strength < level.usual - FAINT:
            return
        level.recent = [*level.recent[1 - _LEVELS_KEPT :], garment.strength]
        level.until = max(level.until, garment.last + _LEVEL_KEPT_FOR)
        self._levels[room] = level
        if len(level.recent) == _LEVELS_KEPT and abs(garment.strength - level.usual) < FAINT / 4:
            return
        ranked = sorted(level.recent, reverse=True)
        strong = ranked[min(2, len(ranked) // 2)]
        before, level.usual = level.usual, median(s for s in ranked if s > strong - FAINT)
        if before and level.usual > before + FAINT / 4:
            self.changed_since = min(self.changed_since, max(level.since, garment.first - DAY))

    def is_inside(self, room: str, rssi: float) -> bool:
        """Whether a read is about as strong as those of the room's garments."""
        level = self._levels.get(room)
        return level is not None and len(level.recent) > 2 and rssi > level.usual - FAINT / 2

    def is_stock(self, room: str, tag: str, first: float, strength: float) -> bool:
        """Whether the stay that began then was too faint for a try, or the usual one of its tag."""
        level = self._levels.get(room)
        if level and strength and strength < level.usual - FAINT and first < level.until:
            return True
        history = self._histories.get(_key(room, tag))
        if history is None or not history.resident or first < history.first:
            return False
        if strength:
            return strength < history.rssi_sum / history.stays + FAINT
        later_reads = (history.reads - history.opening_reads) / (history.stays - 1)
        return first > history.first or history.opening_reads < 3 * later_reads

    def forget(self, before: float) -> None:
        for key in [key for key, old in self._histories.items() if _kept_until(old) < before]:
            del self._histories[key]


def _key(room: str, tag: str) -> str:
    return f"{room}\x1f{tag}"


def _kept_until(history: History) -> float:
    return history.latest.last + (_RESIDENT_KEPT if history.resident else _STAY_KEPT)
