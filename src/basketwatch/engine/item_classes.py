"""Where items can occur, beyond where the window shows them.

An item is remembered in a class when a transaction leaves the window, so a receipt that was
voided in time leaves no trace. Shelf reads and the declared assortment add *ranges*: classes in
which some parts stand for any value.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from heapq import heapify, heappop, heappush
from operator import or_

import numpy as np

from basketwatch.ledger import Table
from basketwatch.master.classes import ANY, NOT_FITTED, Classifier
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.vocabulary import Name
from basketwatch.visits.records import TRIED

Places = Mapping[str, tuple[str, ...]]


class Memory:
    """The last time that each item was seen in each place (a class or a range)."""

    def __init__(self, times: Table[dict[str, float]]) -> None:
        self._times = times
        self.places = {item: tuple(seen) for item, seen in times.items()}
        """Its values are replaced, never changed, so a shallow copy is safe on another thread."""
        self._oldest = [(min(seen.values()), item) for item, seen in times.items()]
        heapify(self._oldest)

    def note(self, items: Iterable[str], place: str, time: float) -> None:
        times = self._times
        for item in items:
            seen = times.get(item)
            if seen is None:
                seen = times[item] = {}
                heappush(self._oldest, (time, item))
            last = seen.get(place)
            if last is None:
                self.places[item] = (*seen, place)
                if seen and time < min(seen.values()):
                    heappush(self._oldest, (time, item))
            elif time <= last:
                continue
            seen[place] = time
            times.touch(item)

    def forget(self, until: float) -> None:
        while self._oldest and self._oldest[0][0] <= until:
            _, item = heappop(self._oldest)
            before = self._times.get(item, {})
            seen = {place: time for place, time in before.items() if time > until}
            if seen:
                self._times[item], self.places[item] = seen, tuple(seen)
                heappush(self._oldest, (min(seen.values()), item))
            elif before:
                del self._times[item], self.places[item]


@dataclass(frozen=True)
class Ranges:
    """A copy of what is remembered and declared, for a snapshot."""

    classifier: Classifier
    seen: Places
    """Classes, by mined item."""
    shelved: Places
    declared: Places
    """Ranges, by item."""

    def widen(self, baskets: Baskets) -> dict[Name, int]:
        """For each item of the window, a bit mask over `baskets.class_names`."""
        used = np.flatnonzero(np.bincount(baskets.classes)).tolist()
        bits = {str(baskets.class_names[code]): 1 << code for code in used}
        by_part: dict[tuple[str, str], int] = {}
        for class_, bit in bits.items():
            for part in self.classifier.parts(class_).items():
                by_part[part] = by_part.get(part, 0) | bit
        every = sum(bits.values())
        fitted = every & ~by_part.get(("fitted", NOT_FITTED), 0)

        @cache
        def within(range_: str) -> int:
            mask = every
            for part in self.classifier.parts(range_).items():
                if part[1] != ANY:
                    mask &= by_part.get(part, 0)
            return mask

        @cache
        def within_any(ranges: Sequence[str]) -> int:
            return reduce(or_, map(within, ranges), 0)

        masks: dict[Name, int] = {}
        for name in map(str, baskets.item_names):
            item = name[1:]
            mask = within_any(self.shelved.get(item, ())) | within_any(self.declared.get(item, ()))
            if name.startswith(TRIED):
                mask &= fitted
            if mask := mask | sum(filter(None, map(bits.get, self.seen.get(name, ())))):
                masks[name] = mask
        return masks
