"""Score the patterns, and put the best first. Single items come after every combination.

    evidence = (f * ln(f / e) - (f - e)) * sources / f * pace ** 2
    score    = evidence * (1 + worth)

`f` is the count. `e` is the largest count that chance would give over the splits of one family of
items from the rest, plus 1, so that two rare items do not win on a handful of transactions.
Scaling by distinct sources keeps one customer's habit from counting as many findings. `worth` is
u / (u + a), for the pattern's utility in one transaction and that of an average transaction.
`pace` is below 1 if an item has slowed in the window's last quarter, as after a promotion.

Nothing here depends on item codes or on the order of the transactions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from hashlib import blake2b
from math import ceil

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Floats, Int32s, Int64s, Words, in_place_kernel
from basketwatch.mining.growth import Patterns, utilities
from basketwatch.mining.itemsets import Itemsets
from basketwatch.mining.ranking.copies import rounds_of
from basketwatch.mining.ranking.tally import Tally, tally
from basketwatch.mining.vocabulary import Name

Flags = NDArray[np.bool_]

STRONG = 10.0
"""The evidence that makes a finding. Chance gives it to under 1 combination in 20,000."""

_FALSE_MARKS = 0.001
"""A bound on the chance that a pattern which is not concentrated is marked."""

_LATEST = 0.25
_LEAST_PACE = 0.25


@dataclass(frozen=True)
class Ranked:
    """Patterns, best first, with one entry of each array for each."""

    patterns: Patterns
    findings: int
    """How many of the first have strong evidence."""
    scores: Floats
    lifts: Floats
    utilities: Int64s
    sources: Int64s
    """Distinct sources, or 0 if no transaction of the pattern names one."""
    missed: Flags
    """Whether plain support would miss it, though it is concentrated by more than chance."""


def best_first(
    baskets: Baskets,
    patterns: Patterns,
    family: Callable[[Name], Name],
    confined: Callable[[Name], bool] = lambda _: False,
) -> Ranked:
    """Items of one `family`, such as the sizes of a style, are no finding together.

    `confined` items are of a kind that only some classes record, as only fittings record what is
    tried. A pattern that has one is not concentrated just by being in those classes.
    """
    sets, counts = patterns.itemsets, patterns.counts
    firsts, sizes = sets.starts[:-1], np.diff(sets.starts)
    families, fingerprints = _by_name(sets, family)
    mixed = np.minimum.reduceat(families, firsts) < np.maximum.reduceat(families, firsts)
    counted = tally(baskets, patterns, np.where(mixed.repeat(sizes), families, sets.codes))
    expected = counted.expected(patterns)
    earned = np.zeros_like(counts) if baskets.utilities is None else utilities(baskets, sets)
    ratio = np.maximum(counts / (expected + 1), 1)
    pace = np.minimum.reduceat(_paces(baskets)[sets.codes], firsts)
    evidence = mixed * (np.log(ratio) - 1 + 1 / ratio) * counted.sources * pace**2
    scores = evidence * (1 + _worth(baskets, earned / counts))

    weak = evidence < STRONG
    order = np.lexsort((np.add.reduceat(fingerprints, firsts), -counts, -scores, sizes == 1, weak))
    findings = order[: np.count_nonzero(~weak)]
    rounds = rounds_of(sets.starts, families, counts.repeat(sizes) / counted.part, findings)
    findings[:] = findings[np.argsort(rounds, stable=True)]
    plainly = ceil(Fraction(str(patterns.min_support or 0)) * len(baskets))
    concentrated = _concentrated(counted, *_open_classes(baskets, sets, confined))
    return Ranked(
        patterns.take(order),
        len(findings),
        scores[order],
        (counts / expected)[order],
        earned[order],
        np.where(counted.named, counted.sources, 0)[order],
        ((counts < plainly) & concentrated)[order],
    )


def _by_name(sets: Itemsets, family: Callable[[Name], Name]) -> tuple[Int64s, Words]:
    """For each item of each set: a number for its family, and a hash of its name to break ties."""
    numbers: dict[Name, int] = {}
    families, hashes = np.zeros(len(sets.names), np.int64), np.zeros(len(sets.names), np.uint64)
    for code in np.flatnonzero(np.bincount(sets.codes)).tolist():
        name = sets.names[code]
        families[code] = numbers.setdefault(family(name), len(numbers))
        hashes[code] = int.from_bytes(blake2b(repr(name).encode(), digest_size=8).digest())
    return families[sets.codes], hashes[sets.codes]


def _worth(baskets: Baskets, earned_each: Floats) -> Floats:
    total = 0 if baskets.utilities is None else int(baskets.utilities.sum())
    ratio: Floats = np.maximum(earned_each * (len(baskets) / total if total > 0 else 0), 0)
    return ratio / (1 + ratio)


def _open_classes(
    baskets: Baskets, sets: Itemsets, confined: Callable[[Name], bool]
) -> tuple[Int64s, Int64s]:
    """For each set: how many classes record its kinds of item, and their summed sizes."""
    marked = np.fromiter(map(confined, baskets.item_names), bool)
    holders = baskets.starts.searchsorted(np.flatnonzero(marked[baskets.items]), "right") - 1
    sizes = np.bincount(baskets.classes)
    some = sizes[np.flatnonzero(np.bincount(baskets.classes[holders]))]
    has_one = np.logical_or.reduceat(marked[sets.codes], sets.starts[:-1])
    classes = np.where(has_one, len(some), np.count_nonzero(sizes))
    return classes, np.where(has_one, some.sum(), len(baskets))


def _concentrated(spread: Tally, classes: Int64s, exposure: Int64s) -> Flags:
    """Whether so many sources would hardly fall into so small a share of `exposure` by chance.

    The classes were picked after seeing the data, so every other way to pick them is charged for.
    """
    factorials = np.concatenate([[0], np.log(np.arange(classes.max(initial=0)) + 1).cumsum()])
    ways = factorials[classes] - factorials[spread.classes] - factorials[classes - spread.classes]
    surprise = spread.sources * np.log(exposure / spread.exposure)
    marked: Flags = surprise - ways > np.log(classes / _FALSE_MARKS)
    return marked


def _paces(baskets: Baskets) -> Floats:
    """Each item's rate in the latest transactions against that in all, up to 1."""
    if baskets.times is None or not len(baskets):
        return np.ones(len(baskets.item_names))
    latest = baskets.times >= np.sort(baskets.times)[int((1 - _LATEST) * len(baskets))]
    overall, lately = np.zeros((2, len(baskets.item_names)), np.int64)
    _count_items(baskets.starts, baskets.items, latest, overall, lately)
    paces: Floats = lately / latest.mean() / np.maximum(overall, 1)
    return paces.clip(_LEAST_PACE, 1)


@in_place_kernel
def _count_items(
    starts: Int64s, items: Int32s, latest: Flags, overall: Int64s, lately: Int64s
) -> None:
    for transaction in range(len(latest)):
        for entry in range(starts[transaction], starts[transaction + 1]):
            overall[items[entry]] += 1
            lately[items[entry]] += latest[transaction]
