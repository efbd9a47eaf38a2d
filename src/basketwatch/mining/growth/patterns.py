"""Characteristic patterns, as a result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from basketwatch.mining.compiled import Floats, Int32s, Int64s, Words
from basketwatch.mining.growth.database import Ranking
from basketwatch.mining.growth.goal import Share
from basketwatch.mining.itemsets import Itemsets, Result
from basketwatch.mining.keys import numbered
from basketwatch.mining.vocabulary import Name

if TYPE_CHECKING:
    import polars as pl

_CHUNK = 4096


class Pattern(Struct, frozen=True, gc=False):
    items: frozenset[Name]
    count: int
    """The transactions that hold all of `items`."""
    total: int
    """The transactions of `classes`."""
    support: float
    """`count / total`: the characteristic support."""
    classes: frozenset[Name]
    """The pattern class: where all of `items` can occur."""


@dataclass(frozen=True)
class ItemClasses:
    """Bit `c` of `bits[rows[code]]` is set if that item can occur in the class `names[c]`."""

    rows: Int32s
    bits: Words
    names: Sequence[Name]

    @classmethod
    def of(cls, ranking: Ranking) -> "ItemClasses":
        return cls(ranking.ranks, ranking.database.item_classes, ranking.class_names)


@dataclass(frozen=True, repr=False, eq=False)
class Patterns(Result[Pattern]):
    """Every pattern of a target at `min_support` and `min_count`.

    >>> from basketwatch import mine
    >>> patterns = mine([["belt"], ["belt"], [], []], ["ginza", "ginza", "ginza", "umeda"], 0.6, 2)
    >>> [(set(one.items), one.count, one.total, set(one.classes)) for one in patterns]
    [({'belt'}, 2, 3, {'ginza'})]
    """

    itemsets: Itemsets
    counts: Int64s
    totals: Int64s
    item_classes: ItemClasses
    min_support: Share | None
    min_count: int
    raised: bool = False
    """Whether a budget took a threshold above the one that was asked for."""

    @cached_property
    def supports(self) -> Floats:
        return self.counts / self.totals

    @property
    def class_names(self) -> Sequence[Name]:
        """Those of the baskets, under the same codes, then any that no basket has."""
        return self.item_classes.names

    def class_bits(self, start: int = 0, stop: int | None = None) -> Words:
        """A row for each pattern: class `c` is bit `c % 64` of word `c // 64`."""
        starts = self.itemsets.starts[start : None if stop is None else stop + 1]
        known = self.item_classes
        bits = np.empty((len(starts) - 1, known.bits.shape[1]), np.uint64)
        for low in range(0, len(bits), _CHUNK):
            bounds = starts[low : low + _CHUNK + 1]
            rows = known.bits[known.rows[self.itemsets.codes[bounds[0] : bounds[-1]]]]
            bits[low : low + _CHUNK] = np.bitwise_and.reduceat(rows, bounds[:-1] - bounds[0])
        return bits

    def take(self, indices: NDArray[Any]) -> "Patterns":
        """The patterns at these positions, in that order."""
        itemsets = self.itemsets.take(indices)
        return replace(
            self, itemsets=itemsets, counts=self.counts[indices], totals=self.totals[indices]
        )

    def _pattern_classes(self, start: int, stop: int) -> tuple[Itemsets, Int64s]:
        """The distinct pattern classes, and which of them each pattern has."""
        names = self.class_names
        if len(names) <= 1:
            flags, which = np.ones((1, len(names)), np.uint8), np.zeros(stop - start, np.int64)
        else:
            bits = self.class_bits(start, stop).astype("<u8", copy=False)
            distinct, which = np.unique(bits.view(f"V{8 * bits.shape[1]}"), return_inverse=True)
            octets = distinct.view(np.uint8).reshape(len(distinct), 8 * bits.shape[1])
            flags = np.unpackbits(octets, 1, len(names), "little")
        starts = np.concatenate([[0], flags.sum(axis=1, dtype=np.int64).cumsum()])
        return Itemsets(starts, flags.nonzero()[1].astype(np.int32), names), which.ravel()

    def fields(self, start: int, stop: int) -> tuple[Iterable[Any], ...]:
        """Give the patterns from `start` up to `stop` as a column for each field of `Pattern`.

        Patterns that have the same count and pattern class share the objects of their figures.
        """
        distinct, which = self._pattern_classes(start, stop)
        kinds, firsts = numbered(self.counts[start:stop] * len(distinct) + which)
        counts, totals = self.counts[start + firsts], self.totals[start + firsts]
        classes = np.fromiter(distinct.frozen(0, len(distinct)), object)[which[firsts]]
        figures = counts, totals, counts / totals, classes
        shared = (column.astype(object)[kinds].tolist() for column in figures)
        return self.itemsets.frozen(start, stop), *shared

    def _entries(self, start: int, stop: int) -> list[Pattern]:
        return list(map(Pattern, *self.fields(start, stop)))

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        classes, which = self._pattern_classes(0, len(self))
        return pl.DataFrame(
            {
                "items": self.itemsets.to_polars("items"),
                "count": self.counts,
                "total": self.totals,
                "support": self.supports,
                "classes": classes.to_polars("classes").gather(which),
            }
        )
