"""Both kinds of pattern in one form: an item is an attribute that has one possible value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from basketwatch.mining.associations import MinedPatterns
from basketwatch.mining.compiled import Floats, Int32s, Int64s
from basketwatch.mining.growth.patterns import Patterns
from basketwatch.mining.itemsets import Itemsets
from basketwatch.mining.uncertain.patterns import UncertainPatterns
from basketwatch.mining.vocabulary import Name


class WeightedRuns(NamedTuple):
    """The distinct intervals that patterns are made of, and how much each counts."""

    attribute: Int64s
    low: Floats
    high: Floats
    weight: Floats


@dataclass(frozen=True)
class Shapes:
    """Pattern `p` is made of the runs `codes[starts[p]:starts[p + 1]]`."""

    starts: Int64s
    codes: Int32s
    support: Floats
    runs: WeightedRuns
    attributes: Sequence[Name]
    are_items: bool

    def __post_init__(self) -> None:
        sizes = np.diff(self.starts)
        if self.support.shape != sizes.shape:
            raise ValueError(f"there are {len(sizes)} patterns but {self.support.size} supports")
        wrong = np.flatnonzero(~((sizes > 0) & (self.support > 0) & np.isfinite(self.support)))
        if len(wrong):
            raise ValueError(f"pattern {wrong[0]} must not be empty, and needs a support above 0")

    def parts(self, patterns: Int64s) -> tuple[Int64s, Int32s]:
        """For each run of these patterns: its pattern's position among them, and its code."""
        sizes = self.starts[patterns + 1] - self.starts[patterns]
        owners = np.repeat(np.arange(len(patterns)), sizes)
        shifts = self.starts[patterns] - (np.cumsum(sizes) - sizes)
        return owners, self.codes[np.arange(len(owners)) + shifts[owners]]


def of_patterns(patterns: Sequence[Any]) -> Shapes:
    """A mining result, or any of its entries in a list."""
    if isinstance(patterns, UncertainPatterns):
        runs = (patterns.run_attribute, patterns.run_low, patterns.run_high)
        return _of_runs(patterns.itemsets, patterns.expected_supports, patterns.attributes, *runs)
    if isinstance(patterns, Patterns | MinedPatterns):
        return _of_items(patterns.itemsets, patterns.supports)
    if all(hasattr(pattern, "intervals") for pattern in patterns):
        return _of_intervals(patterns)
    if all(hasattr(pattern, "items") and hasattr(pattern, "support") for pattern in patterns):
        return of_sets([one.items for one in patterns], [one.support for one in patterns])
    raise ValueError("give the patterns of one of mine_uncertain, mine and Miner.characteristic")


def of_sets(itemsets: Sequence[Collection[Name]], supports: ArrayLike) -> Shapes:
    """Item sets. They are sorted, so that no sum depends on the order of a set."""
    names: dict[Name, int] = {}
    coded = [
        [names.setdefault(item, len(names)) for item in sorted(set(items), key=repr)]
        for items in itemsets
    ]
    return _of_items(_flattened(coded, list(names)), supports)


def _of_items(itemsets: Itemsets, supports: ArrayLike) -> Shapes:
    """An item weighs less the more sets hold it, or milk would be the only theme."""
    holders = np.bincount(itemsets.codes, minlength=len(itemsets.names))
    weight = np.log1p(len(itemsets) / np.maximum(holders, 1))
    value = np.zeros(len(holders))
    runs = WeightedRuns(np.arange(len(holders)), value, value, weight)
    support = np.array(supports, np.float64)
    return Shapes(itemsets.starts, itemsets.codes, support, runs, itemsets.names, are_items=True)


def _of_intervals(patterns: Sequence[Any]) -> Shapes:
    names: dict[Name, int] = {}
    runs: dict[tuple[int, float, float], int] = {}
    coded = [
        [
            runs.setdefault((names.setdefault(name, len(names)), low, high), len(runs))
            for name, (low, high) in pattern.intervals.items()
        ]
        for pattern in patterns
    ]
    attribute, low, high = np.array(list(runs), np.float64).reshape(-1, 3).T.copy()
    supports = np.array([pattern.expected_support for pattern in patterns], np.float64)
    itemsets = _flattened(coded, range(len(runs)))
    return _of_runs(itemsets, supports, list(names), attribute.astype(np.int64), low, high)


def _of_runs(
    itemsets: Itemsets,
    supports: Floats,
    names: Sequence[Name],
    attribute: Int64s,
    low: Floats,
    high: Floats,
) -> Shapes:
    runs = WeightedRuns(attribute, low, high, np.ones(len(low)))
    return Shapes(itemsets.starts, itemsets.codes, supports, runs, names, are_items=False)


def _flattened(coded: Sequence[Sequence[int]], names: Sequence[Name]) -> Itemsets:
    starts = np.cumsum([0, *map(len, coded)])
    return Itemsets(starts, np.array([code for codes in coded for code in codes], np.int32), names)
