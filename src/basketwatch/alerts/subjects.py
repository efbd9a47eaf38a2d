"""What each entry of a window is about: its role in the visit, and its SKU, style and category.

The miner's items are at one level. Where that is not the SKU, a transaction also has its SKUs as
notes. So rules and lookups can count at any level, whichever is mined.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basketwatch.master.levels import SKU, Levels
from basketwatch.mining.arrays import at_least
from basketwatch.mining.compiled import Int32s
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import BOUGHT, TRIED

BOUGHT_SKU, TRIED_SKU, RETURNED_SKU, MEASURE = "b", "t", "r", "="
"""The first characters of the names of notes."""
FITTING = MEASURE + "seconds"
"""Each fitting has one note of this name."""

BUYS, TRIES, BUYS_SKU, TRIES_SKU, RETURNS, FITS, OTHER = range(7)
_ROLES = {
    BOUGHT: BUYS,
    TRIED: TRIES,
    BOUGHT_SKU: BUYS_SKU,
    TRIED_SKU: TRIES_SKU,
    RETURNED_SKU: RETURNS,
}
ROLE, UNLISTED = 3, 4
"""The columns of `Subjects.table` that follow the three levels."""
NOTHING = 0
"""The subject of an entry at a level below its own."""


class Term(NamedTuple):
    """A SKU, a style or a category, as bought or as tried."""

    level: int
    name: str
    tried: bool


class Subjects:
    """Gives a number to each SKU, style and category, and keeps a table of them by item code."""

    def __init__(self, miner: Miner, levels: Levels) -> None:
        self.miner, self.levels = miner, levels
        self.names = [""]
        self._numbers: dict[tuple[int, str | None], int] = {}
        self._table, self._described = np.zeros((0, UNLISTED + 1), np.int32), 0

    def number(self, level: int, name: str | None) -> int:
        if name is not None and (level, name) not in self._numbers:
            self._numbers[level, name] = len(self.names)
            self.names.append(name)
        return self._numbers.get((level, name), NOTHING)

    def find(self, level: int, name: str) -> int:
        return self._numbers.get((level, name), NOTHING)

    def table(self) -> Int32s:
        """Give a row for each item code: its subject at each level, `ROLE` and `UNLISTED`."""
        items = self.miner.items
        if self._described < len(items.names) or items.reused:
            self._table = at_least(self._table, len(items.names))
            codes = [*items.reused, *range(self._described, len(items.names))]
            self._table[codes] = [self._describe(str(items.names[code])) for code in codes]
            self._described = len(items.names)
            items.reused.clear()
        return self._table[: self._described]

    def terms(self, bought: Iterable[str], tried: Iterable[str]) -> list[Term]:
        """Read codes as a person gives them. The terms are distinct, and in order of name."""
        terms = {Term(*self.levels.resolve(code), tried=False) for code in bought}
        terms |= {Term(*self.levels.resolve(code), tried=True) for code in tried}
        return sorted(terms, key=lambda term: (term.tried, term.name, term.level))

    def role(self, term: Term) -> int:
        """Say which entries count for a term: the notes if it is finer than what is mined."""
        return (TRIES if term.tried else BUYS) + (BUYS_SKU if term.level < self.levels.mined else 0)

    def _describe(self, name: str) -> tuple[int, ...]:
        role = FITS if name == FITTING else _ROLES.get(name[0], OTHER)
        if role > RETURNS:
            return NOTHING, NOTHING, NOTHING, role, False
        lineage = self.levels.lineage(self.levels.mined if role <= TRIES else SKU, name[1:])
        unlisted = self.levels.catalog.lacks_barcode(name[1:])
        return *map(self.number, range(ROLE), lineage), role, unlisted
