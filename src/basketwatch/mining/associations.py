"""What `mine` returns: patterns with their lifts, and the rules that follow from them.

Both need the count of each pattern less one item, which the search does not visit. Those counts
are taken from the baskets when they are first asked for, so a caller who never asks pays nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs

from basketwatch.mining import growth
from basketwatch.mining.arrays import starts_for
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Floats, Int32s, Int64s
from basketwatch.mining.itemsets import Itemsets, Result
from basketwatch.mining.ranking import tally
from basketwatch.mining.vocabulary import Name

if TYPE_CHECKING:
    import polars as pl

_BLOCK = 2**16
"""How many patterns are counted at once. Ctrl-C is heard between blocks."""


class _Lifts:
    """The lift of each pattern, counted a block at a time."""

    def __init__(self, baskets: Baskets, patterns: growth.Patterns) -> None:
        self._baskets, self._patterns = baskets, patterns
        self._blocks: dict[int, Floats] = {}

    def __getitem__(self, position: int) -> float:
        return float(self._block(position // _BLOCK)[position % _BLOCK])

    def all(self) -> Floats:
        blocks = range(-(-len(self._patterns) // _BLOCK))
        return np.concatenate([np.empty(0), *map(self._block, blocks)])

    def _block(self, number: int) -> Floats:
        if number not in self._blocks:
            end = min((number + 1) * _BLOCK, len(self._patterns))
            block = self._patterns.take(np.arange(number * _BLOCK, end))
            self._blocks[number] = block.counts / tally(self._baskets, block).expected(block)
        return self._blocks[number]


class Pattern(growth.Pattern, frozen=True, gc=False, eq=False):
    """A pattern that can look up its lift."""

    _lifts: _Lifts | Sequence[float]
    _position: int

    @property
    def lift(self) -> float:
        """`count` over the most that chance would give within `classes`; 1 for a single item."""
        return self._lifts[self._position]

    def _plain(self) -> growth.Pattern:
        return growth.Pattern(self.items, self.count, self.total, self.support, self.classes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pattern) and self._plain() == other._plain()

    def __hash__(self) -> int:
        return hash(self._plain())

    def __repr__(self) -> str:
        return repr(self._plain())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the lift, and not the baskets that it is counted from."""
        return Pattern, (*structs.astuple(self._plain()), (self.lift,), 0)


class Rule(Struct, frozen=True, gc=False):
    """Baskets that hold `given` tend to hold `item`. All figures are within the pattern class."""

    given: frozenset[Name]
    item: Name
    count: int
    """The transactions that hold both `given` and `item`."""
    support: float
    confidence: float
    """`count` over the transactions that hold `given`."""
    lift: float
    """`confidence` over the share of transactions that hold `item`."""


@dataclass(frozen=True, repr=False, eq=False)
class Rules(Result[Rule]):
    """Rules by falling confidence. `itemsets` holds what each is given.

    >>> from basketwatch import mine
    >>> rules = mine([["tea", "scone"]] * 6 + [["tea"]] * 2).rules(min_confidence=0.8)
    >>> [(set(rule.given), rule.item, rule.count) for rule in rules]
    [({'scone'}, 'tea', 6)]
    """

    itemsets: Itemsets
    items: Int32s
    counts: Int64s
    supports: Floats
    confidences: Floats
    lifts: Floats

    def _figures(self) -> dict[str, Any]:
        return {
            "count": self.counts,
            "support": self.supports,
            "confidence": self.confidences,
            "lift": self.lifts,
        }

    def _entries(self, start: int, stop: int) -> list[Rule]:
        items = map(self.itemsets.names.__getitem__, self.items[start:stop].tolist())
        figures = (column[start:stop].tolist() for column in self._figures().values())
        return list(map(Rule, self.itemsets.frozen(start, stop), items, *figures))

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        items = Itemsets(np.arange(len(self) + 1), self.items, self.itemsets.names)
        sides = self.itemsets.to_polars("given"), items.to_polars("item").list.first()
        return pl.DataFrame(sides).hstack(pl.DataFrame(self._figures()))


class MinedPatterns(Result[Pattern]):
    """Patterns, together with the baskets that they were found in.

    >>> from basketwatch import mine
    >>> patterns = mine([["tea", "scone"]] * 6 + [["tea"]] * 2 + [["jam"]] * 8)
    >>> [(set(rule.given), rule.item, rule.confidence, rule.lift) for rule in patterns.rules()]
    [({'scone'}, 'tea', 1.0, 2.0), ({'tea'}, 'scone', 0.75, 2.0)]
    """

    def __init__(self, baskets: Baskets, patterns: growth.Patterns) -> None:
        self._baskets, self._patterns, self._lifts = baskets, patterns, _Lifts(baskets, patterns)
        self.itemsets, self.counts = patterns.itemsets, patterns.counts
        self.totals = patterns.totals

    @property
    def supports(self) -> Floats:
        return self._patterns.supports

    def _entries(self, start: int, stop: int) -> list[Pattern]:
        fields = self._patterns.fields(start, stop)
        return list(map(Pattern, *fields, repeat(self._lifts), range(start, stop)))

    def to_polars(self, *, lift: bool = False) -> "pl.DataFrame":
        """Give a row for each pattern. Counting its `lift` can take longer than the mining did."""
        frame = self._patterns.to_polars()
        return frame.with_columns(lift=self._lifts.all()) if lift else frame

    def rules(
        self, min_confidence: float = 0.0, *, item: Name | None = None, given: Name | None = None
    ) -> Rules:
        """Give a rule from the rest of each pattern to each of its items, the most confident first.

        Args:
            min_confidence: A share from 0 to 1.
            item: Only the rules that lead to this item.
            given: Only the rules that start from this item, alone or with others.
        """
        if not isinstance(min_confidence, Number) or not 0 <= float(min_confidence) <= 1:
            raise ValueError(f"min_confidence must be a share from 0 to 1, not {min_confidence!r}")
        outcome, condition = self._code("item", item), self._code("given", given)
        wanted = np.diff(self.itemsets.starts) > 1
        for code in {outcome, condition} - {None}:
            holds = np.append(0, (self.itemsets.codes == code).cumsum())
            wanted &= np.diff(holds[self.itemsets.starts]) > 0
        patterns = self._patterns.take(np.flatnonzero(wanted))
        sets, counted = patterns.itemsets, tally(self._baskets, patterns)
        owners = np.arange(len(patterns)).repeat(np.diff(sets.starts))
        counts, supports = patterns.counts[owners], patterns.supports[owners]
        confidences = counts / counted.rest
        lifts = confidences * patterns.totals[owners] / counted.part
        kept = (confidences >= float(min_confidence)) & (sets.codes != condition)
        if outcome is not None:
            kept &= sets.codes == outcome
        rules = np.flatnonzero(kept)
        rules = rules[np.lexsort((-counts[rules], -lifts[rules], -confidences[rules]))]
        items, figures = sets.codes[rules], (supports[rules], confidences[rules], lifts[rules])
        return Rules(_without(sets.take(owners[rules]), items), items, counts[rules], *figures)

    def _code(self, argument: str, name: Name | None) -> int | None:
        try:
            return None if name is None else self.itemsets.names.index(name)
        except ValueError:
            raise ValueError(f"`{argument}` is {name!r:.60}, which no basket holds") from None


def _without(itemsets: Itemsets, codes: Int32s) -> Itemsets:
    """Take one item out of each itemset."""
    sizes = np.diff(itemsets.starts)
    others = itemsets.codes[itemsets.codes != codes.repeat(sizes)]
    return Itemsets(starts_for(sizes - 1), others, itemsets.names)
