"""The window and its itemsets, by their definitions."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple


class Transaction(NamedTuple):
    time: float
    key: int
    class_: object
    utilities: dict


def transaction(time, key, items, class_, utilities):
    merged = dict.fromkeys(items, 0)
    for item, utility in zip(items, utilities, strict=True):
        merged[item] += utility
    return Transaction(time, key, class_, merged)


def figures(window, items):
    """Count, utility, TWU and item utilities."""
    holders = [one.utilities for one in window if items <= one.utilities.keys()]
    each = {item: sum(holder[item] for holder in holders) for item in items}
    twu = sum(max(utility, 0) for holder in holders for utility in holder.values())
    return len(holders), sum(each.values()), twu, each


def frequent(window, floor):
    counts = Counter(
        frozenset(subset)
        for one in window
        for size in range(1, len(one.utilities) + 1)
        for subset in combinations(one.utilities, size)
    )
    return {items: figures(window, items) for items, count in counts.items() if count >= floor}


def closed(window, floor):
    found = frequent(window, floor)
    return {
        items: own
        for items, own in found.items()
        if not any(items < other and own[0] == its[0] for other, its in found.items())
    }


def as_dict(rows):
    result = {row.items: (row.count, row.utility, row.twu, row.item_utilities) for row in rows}
    assert len(result) == len(rows)
    return result
