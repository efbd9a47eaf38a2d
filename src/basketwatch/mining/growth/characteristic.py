"""Every characteristic pattern at given thresholds, or an error that says what to change."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.growth import workers
from basketwatch.mining.growth.database import rank
from basketwatch.mining.growth.goal import ANY_LENGTH, MAXIMAL, Goal, Share, Target
from basketwatch.mining.growth.patterns import ItemClasses, Patterns
from basketwatch.mining.holders import outermost
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary

MAX_BYTES = 2**30
MAX_PATTERNS = 30_000_000
MAX_WORK = 20_000_000_000
MAX_WORK_PER_ENTRY = 2_000
"""On top of `MAX_WORK`, so that input is never refused for its size alone."""


def characteristic(
    baskets: Baskets,
    min_support: Share | None,
    min_count: int,
    target: Target = "closed",
    item_classes: Mapping[Any, Iterable[Any]] | None = None,
    max_length: int | None = None,
) -> Patterns:
    """An item can occur in the classes where it is seen, and in those of `item_classes[item]`."""
    goal = Goal.of(min_support, min_count, target, len(baskets), max_length)
    ranking = rank(baskets, goal.min_count, *_as_masks(item_classes))
    # With classes, a superset can be characteristic although none with one more item is.
    sifted = goal.target == MAXIMAL and np.count_nonzero(ranking.database.class_sizes) > 1
    searched = goal._replace(max_length=ANY_LENGTH) if sifted else goal
    work = MAX_WORK + MAX_WORK_PER_ENTRY * len(baskets.items)
    limits = workers.Limits(work, MAX_BYTES, MAX_PATTERNS)
    advice = f"raise min_count (now {min_count}) or min_support (now {min_support})"
    try:
        found = workers.find(ranking, searched, limits, workers.available_threads())
    except workers.TooLargeError:
        if fewer := {"all": "closed", "closed": "maximal"}.get(target):
            advice += f', or use the target "{fewer}"'
        raise ValueError(f"too many patterns to hold (over 1 GB): {advice}") from None
    except workers.TooLongError:
        raise ValueError(
            f"too many combinations to search: {advice}, or leave out the largest baskets"
        ) from None
    patterns = Patterns(*found, ItemClasses.of(ranking), min_support, min_count)
    if sifted:
        maximal = outermost(patterns.itemsets)
        return patterns.take(maximal[np.diff(patterns.itemsets.starts)[maximal] <= goal.max_length])
    return patterns


def _as_masks(declared: Mapping[Any, Iterable[Any]] | None) -> tuple[dict[Name, int], list[Name]]:
    if declared is None:
        return {}, []
    if not isinstance(declared, Mapping):
        raise ValueError("item_classes must map each item to a list of its classes")
    vocabulary, masks = Vocabulary("classes"), {}
    for item, classes in declared.items():
        try:
            codes = {vocabulary[name] for name in classes} - {MISSING}
        except TypeError:
            codes = None
        if codes is None or isinstance(classes, str | bytes):
            raise ValueError(f"item_classes[{item!r}] must be a list of classes, not {classes!r}")
        masks[item] = sum(1 << code for code in codes)
    return masks, vocabulary.names
