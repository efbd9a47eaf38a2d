"""The fittings of one store that no receipt has claimed, found by tag or by item."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from math import inf
from operator import attrgetter

from sortedcontainers import SortedList

from basketwatch.ledger import Table
from basketwatch.visits.receipts import Purchase
from basketwatch.visits.stays import Fitting

Clue = tuple[bool, str]
"""What links a purchase to a fitting: (True, its tag), or (False, its item) if it has no tag."""

_ORDER, _ENDED = attrgetter("ended", "id"), attrgetter("ended")


def clue(purchase: Purchase) -> Clue:
    return (True, purchase.tag) if purchase.tag else (False, purchase.item)


def clues(fitting: Fitting) -> set[Clue]:
    return {c for g in fitting.garments for c in ((True, g.tag), (False, g.item))}


class Unclaimed:
    """A fitting waits here for the link time, then counts as unsold, and stays for a late receipt
    until it leaves the window. All times are on the tills' clock."""

    def __init__(self, fittings: Table[Fitting], link: float) -> None:
        self._fittings, self._link = fittings, link
        self._by_clue: dict[Clue, list[Fitting]] = {}
        self._waiting = SortedList(_ORDER(f) for f in fittings.values() if not f.unsold)
        self._unsold = SortedList(_ORDER(f) for f in fittings.values() if f.unsold)
        self.due = self._next_due()
        """When `unsold` next has something to do."""
        for fitting in sorted(fittings.values(), key=_ORDER):
            for key in clues(fitting):
                self._by_clue.setdefault(key, []).append(fitting)

    def __len__(self) -> int:
        return len(self._fittings)

    def get(self, id: str) -> Fitting | None:
        return self._fittings.get(id)

    def add(self, fitting: Fitting) -> None:
        fitting.unsold = False
        self._fittings[fitting.id] = fitting
        self._waiting.add(_ORDER(fitting))
        self.due = self._next_due()
        for key in clues(fitting):
            insort(self._by_clue.setdefault(key, []), fitting, key=_ORDER)

    def remove(self, fitting: Fitting) -> None:
        del self._fittings[fitting.id]
        place = _ORDER(fitting)
        (self._unsold if fitting.unsold else self._waiting).remove(place)
        self.due = self._next_due()
        for key in clues(fitting):
            fittings = self._by_clue[key]
            if len(fittings) == 1:
                del self._by_clue[key]
            else:
                del fittings[bisect_left(fittings, place, key=_ORDER)]

    def known(self, keys: Iterable[Clue]) -> set[Clue]:
        """Those of these clues that any fitting here has."""
        return set(filter(self._by_clue.__contains__, keys))

    def between(self, key: Clue, start: float, end: float) -> list[Fitting]:
        """Those with this clue that ended in a period, in order."""
        if not (fittings := self._by_clue.get(key)):
            return []
        low = bisect_left(fittings, start, key=_ENDED)
        return fittings[low : bisect_right(fittings, end, low, key=_ENDED)]

    def since(self, start: float) -> list[Fitting]:
        places = [*self._unsold.irange((start, "")), *self._waiting.irange((start, ""))]
        return [self._fittings[id] for _, id in places]

    def unsold(self, now: float) -> Iterator[Fitting]:
        """Those whose wait has run out by `now`."""
        while self.due < now:
            self._unsold.add(place := self._waiting.pop(0))
            self.due, fitting = self._next_due(), self._fittings[place[1]]
            fitting.unsold = True
            self._fittings.touch(fitting.id)
            yield fitting

    def forget(self, horizon: float) -> None:
        while self._unsold and self._unsold[0][0] < horizon:
            self.remove(self._fittings[self._unsold[0][1]])

    def _next_due(self) -> float:
        return self._waiting[0][0] + self._link if self._waiting else inf
