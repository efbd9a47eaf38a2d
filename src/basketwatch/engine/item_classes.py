"""Where items can occur, beyond where the window shows them.

An item is remembered in a class when a transaction leaves the window, so a receipt that was
voided in time leaves no trace. Shelf reads and the declared assortment add *ranges*: classes in
which some parts stand for any value.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from math import inf
from operator import or_

import numpy as np

from basketwatch.engine.column_log import ColumnLog, Columns, recoded
from basketwatch.ledger import Pages
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import ANY, NOT_FITTED, Classifier
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Floats, Int32s, Int64s
from basketwatch.mining.growth.database import count_codes
from basketwatch.mining.sightings import Sighted, Sightings
from basketwatch.mining.vocabulary import Name, Vocabulary
from basketwatch.visits.records import TRIED

Places = Mapping[str, tuple[str, ...]]

_PAGE = 16_384
"""The pairs in a page of the log."""
_MOST_WAITING = 4096


class Memory:
    """The last time that each item was seen in each place (a class or a range).

    Changed pairs are appended to a log. With each page of them goes a page of the other pairs, in
    turn. Once all have had their turn, the pages from before that round are deleted.
    """

    def __init__(self, pages: Pages | None) -> None:
        self.sightings = Sightings()
        self.until = -inf
        """What was last seen at or before this time is forgotten."""
        self._log = None if pages is None else ColumnLog(pages)
        self._waiting: list[tuple[int, int, float]] = []
        self._changed: list[Int32s] = []
        """The pairs that no full page has yet, by number. The first `_saved` are in the tail."""
        self._saved = self._turn = self._unsealed = 0
        self._round_began = self._log.next_number if self._log else 0
        self._size_to_purge_at = _PAGE
        if self._log:
            self._load(self._log)

    def _load(self, log: ColumnLog) -> None:
        logged = 0
        for columns, in_tail in log.read(self._coded):
            logged += len(columns["times"])
            changed = self.sightings.note(columns["items"], columns["places"], columns["times"])
            if in_tail:
                self._changed.append(changed)
                self._saved, self._unsealed = self._saved + 1, self._unsealed + len(changed)
        if logged > 6 * len(self.sightings) + _PAGE:  # Restarts have cut each round short.
            self._unsealed = len(self.sightings)
            self._seal(log)

    @property
    def _coded(self) -> dict[str, Vocabulary]:
        return {"items": self.sightings.items, "places": self.sightings.places}

    def note_one(self, item: str, place: str, time: float) -> None:
        self._waiting.append((self.sightings.items[item], self.sightings.places[place], time))
        if len(self._waiting) >= _MOST_WAITING:
            self._note_waiting()

    def note(self, baskets: Baskets) -> None:
        """Note each item of some transactions in their class."""
        self._note_waiting()  # What waits is in codes that a purge would change.
        sizes, sightings = np.diff(baskets.starts), self.sightings
        assert baskets.times is not None
        items = recoded(baskets.items, baskets.item_names, sightings.items)
        places = recoded(baskets.classes, baskets.class_names, sightings.places)
        self._note(items, places.repeat(sizes), baskets.times.repeat(sizes))

    def sighted(self) -> Sighted:
        self._note_waiting()
        return self.sightings.since(self.until)

    def save(self) -> None:
        """Append what has changed since the last call to the log's tail."""
        self._note_waiting()
        if self._log and self._saved < len(self._changed):
            self._log.append(
                self._columns(np.concatenate(self._changed[self._saved :])), self._coded
            )
            self._saved = len(self._changed)

    def _note_waiting(self) -> None:
        if self._waiting:
            items, places, times = zip(*self._waiting, strict=True)
            self._waiting = []
            self._note(
                np.array(items, np.int32), np.array(places, np.int32), np.array(times, float)
            )

    def _note(self, items: Int32s, places: Int32s, times: Floats) -> None:
        if len(changed := self.sightings.note(items, places, times)) and self._log:
            self._changed.append(changed)
            self._unsealed += len(changed)
        self._tidy()

    def _tidy(self) -> None:
        """Turn a long tail into pages. If most pairs are forgotten, number the others afresh."""
        purging = len(self.sightings) > self._size_to_purge_at
        if purging:
            self._size_to_purge_at = 2 * len(self.sightings)
            purging = 2 * self.sightings.since(self.until).counted.sum() < len(self.sightings)
        if self._log and (purging or self._unsealed >= _PAGE // 4):
            self._seal(self._log)
        if purging:
            old, self.sightings = self.sightings, Sightings()
            items, places, times = old.read(np.arange(len(old)), self.until)
            items = recoded(items, old.items.names, self.sightings.items)
            self.sightings.note(
                items, recoded(places, old.places.names, self.sightings.places), times
            )
            self._turn, self._size_to_purge_at = 0, 2 * len(self.sightings) + _PAGE

    def _seal(self, log: ColumnLog) -> None:
        end = min(self._turn + self._unsealed, len(self.sightings))
        numbers = np.unique(np.concatenate([*self._changed, np.arange(self._turn, end)]))
        runs = (numbers[first : first + _PAGE] for first in range(0, len(numbers), _PAGE))
        log.seal(((self._columns(run), inf) for run in runs), self._coded)
        self._changed, self._saved, self._unsealed, self._turn = [], 0, 0, end
        if end == len(self.sightings):
            log.delete_before(self._round_began)
            self._turn, self._round_began = 0, log.next_number

    def _columns(self, numbers: Int32s | Int64s) -> Columns:
        return dict(
            zip(("items", "places", "times"), self.sightings.read(numbers, self.until), strict=True)
        )


def declared(catalog: Catalog, classifier: Classifier) -> Places:
    """Give the ranges in which the assortment offers each item."""
    range_of = cache(lambda store: classifier.range_of(store, None))
    ranges: defaultdict[str, set[str]] = defaultdict(set)
    for sku, stores in catalog.assortment.items():
        if item := catalog.item(sku):
            ranges[item].update(map(range_of, stores))
    return {item: tuple(sorted(places)) for item, places in ranges.items()}


@dataclass(frozen=True)
class Ranges:
    """A copy of what is remembered and declared, for a snapshot."""

    classifier: Classifier
    seen: Sighted
    """Classes, by mined item."""
    shelved: Sighted
    declared: Callable[[], Places]
    """Ranges, by item."""
    min_count: int

    def widen(self, baskets: Baskets) -> dict[Name, int]:
        """For each item that has `min_count`, give a bit mask over `baskets.class_names`."""
        used = np.flatnonzero(count_codes(baskets.classes, len(baskets.class_names))).tolist()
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

        frequent = count_codes(baskets.items, len(baskets.item_names)) >= self.min_count
        names = [str(baskets.item_names[code]) for code in np.flatnonzero(frequent).tolist()]
        width, declared = len(baskets.class_names), self.declared()
        seen = self.seen.masks(names, lambda class_: bits.get(class_, 0), width)
        shelved = self.shelved.masks([name[1:] for name in names], within, width)
        masks: dict[Name, int] = {}
        for name, sold, offered in zip(names, seen, shelved, strict=True):
            offered |= within_any(declared.get(name[1:], ()))
            if mask := sold | (offered & fitted if name.startswith(TRIED) else offered):
                masks[name] = mask
        return masks
