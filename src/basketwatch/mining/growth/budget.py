"""Closed patterns for a snapshot: thresholds that give a useful number, at a bounded cost.

Every choice here follows from counted work and from numbers of patterns, which depend on the
transactions alone. So a live run, a restart and a replay choose the same thresholds.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from functools import cache
from typing import Literal

import numpy as np

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.growth import workers
from basketwatch.mining.growth.database import Ranking, rank
from basketwatch.mining.growth.goal import Goal
from basketwatch.mining.growth.patterns import ItemClasses, Patterns
from basketwatch.mining.vocabulary import Name

WANTED = 1_000
"""How many patterns "auto" aims at."""
WANTED_COMBINATIONS = 500
"""It goes on until this many have several items and a pattern class that is not tiny,"""
MOST_WANTED = 2_500
"""but no further than this."""
TINY = 100
"""A pattern class is tiny below this many transactions, if that is also below 1 in this many."""
_SLACK = 1.2
"""A shorter threshold may give this many times the patterns that are wanted."""

MAX_AUTO_PATTERNS = 20_000
MAX_PATTERNS = 250_000
MAX_BYTES = 2**26
MAX_WORK = 1_000_000_000
MAX_WORK_PER_ENTRY = 300
"""On top of `MAX_WORK`, so that no threshold is raised for the window's size alone."""


def within_budget(
    baskets: Baskets,
    min_support: Decimal | Literal["auto"],
    min_count: int,
    widened: Mapping[Name, int],
    widened_classes: Sequence[Name],
) -> Patterns:
    """The closed patterns, exact for the thresholds that the result states.

    Bit `c` of `widened[item]` says that the item can also occur in `widened_classes[c]`.
    """
    ranking = rank(baskets, min_count, widened, widened_classes)
    if min_support == "auto":
        return _least_raised(lambda count: _auto(ranking, count), min_count, len(baskets))
    return _least_raised(
        lambda count: _attempt(ranking, min_support, count, MAX_PATTERNS), min_count, len(baskets)
    )


def _attempt(ranking: Ranking, support: Decimal, count: int, most: int) -> Patterns | None:
    """None if the search passes the budget."""
    database = ranking.database
    goal = Goal.of(support, count, "closed", len(database.classes))
    limits = workers.Limits(MAX_WORK + MAX_WORK_PER_ENTRY * database.entries, MAX_BYTES, most)
    try:
        found = workers.find(ranking, goal, limits, workers.available_threads())
    except (workers.TooLargeError, workers.TooLongError):
        return None
    return Patterns(*found, ItemClasses.of(ranking), support, count)


def _least_raised(attempt: Callable[[int], Patterns | None], min_count: int, size: int) -> Patterns:
    """The attempt at `min_count`, or else at about the least count that succeeds."""
    if (patterns := attempt(min_count)) is not None:
        return patterns
    attempt = cache(attempt)
    counts = list(_rising(min_count, size))
    least = bisect_left(counts, True, key=lambda count: attempt(count) is not None)
    patterns = attempt(counts[least])
    assert patterns is not None, "no pattern has a count above the number of transactions"
    return replace(patterns, raised=True)


def _rising(count: int, size: int) -> Iterator[int]:
    while count <= size:
        count += max(1, count // 8)
        yield count


def _auto(ranking: Ranking, min_count: int) -> Patterns | None:
    """Lower the support until there are enough patterns. None if `min_count` is too low."""
    size = max(len(ranking.database.classes), min_count)
    lowest = _shortened(min_count / size, 2)  # Every pattern with `min_count` has this support.
    support, failed, patterns = Decimal(1), None, None
    while True:
        attempt = _attempt(ranking, support, min_count, MAX_AUTO_PATTERNS)
        if attempt is None:
            failed = support
        else:
            patterns = attempt
        if patterns is None:
            return None
        reached = Decimal(str(patterns.min_support))
        if len(patterns) >= _wanted(patterns, size) or reached == lowest:
            return _trimmed(patterns, size)
        if failed is None:
            support = max(lowest, _shortened(float(reached) / (4 if len(patterns) < 100 else 2), 2))
        else:
            support = _shortened(float(reached * failed) ** 0.5, 2)
            if support <= failed or reached < failed * Decimal("1.1"):
                return replace(patterns, raised=len(patterns) < WANTED // 2)


def _wanted(patterns: Patterns, size: int) -> int:
    """How many patterns to keep, from the highest support."""
    several = np.diff(patterns.itemsets.starts) > 1
    telling = several & (patterns.totals >= min(TINY, size / TINY))
    supports = np.sort(patterns.supports[telling])
    if len(supports) < WANTED_COMBINATIONS:
        return MOST_WANTED
    enough = np.count_nonzero(patterns.supports >= supports[-WANTED_COMBINATIONS])
    return int(np.clip(enough, WANTED, MOST_WANTED))


def _trimmed(patterns: Patterns, size: int) -> Patterns:
    """The patterns at the shortest threshold that keeps about as many as are wanted."""
    wanted = _wanted(patterns, size)
    if len(patterns) <= wanted:
        return patterns
    supports = np.sort(patterns.supports)
    last = supports[-wanted]
    above, through = np.count_nonzero(supports > last), np.count_nonzero(supports >= last)
    if through > _SLACK * wanted and above * through > wanted**2:
        # So many tie with the last that leaving them all out comes nearer.
        last, wanted = supports[-above], int(above)
    for digits in range(2, 7):
        support = max(_shortened(last, digits), Decimal(str(patterns.min_support)))
        goal = Goal.of(support, patterns.min_count, "closed", size)
        kept = np.flatnonzero(
            patterns.counts * goal.denominator >= patterns.totals * goal.numerator
        )
        if len(kept) <= max(_SLACK * wanted, int(np.count_nonzero(supports >= last))):
            break
    return replace(patterns.take(kept), min_support=support)


def _shortened(share: float, digits: int) -> Decimal:
    return Context(digits, ROUND_FLOOR).create_decimal(str(share)).normalize()
