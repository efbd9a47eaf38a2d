"""Tried against bought, over the window."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from basketwatch.visits.records import Add, SizeChange

Key = TypeVar("Key", bound=Hashable)


class Conversion:
    """Counts that follow each transaction into and out of the window."""

    def __init__(self) -> None:
        self.tried: Counter[str] = Counter()
        self.bought: Counter[str] = Counter()
        """Of the visits in which the item was tried."""
        self.fittings: Counter[str] = Counter()
        self.matched: Counter[str] = Counter()
        """By store: the fittings that a receipt claimed."""
        self.size_changes: Counter[SizeChange] = Counter()

    def count(self, add: Add, change: int) -> None:
        if not add.fittings:
            return
        _change(self.tried, add.tried, change)
        _change(self.bought, set(add.tried).intersection(add.items), change)
        _change(self.size_changes, add.size_changes, change)
        _change(self.fittings, [add.store], change * len(add.fittings))
        if add.items:
            _change(self.matched, [add.store], change * len(add.fittings))


def _change(counts: Counter[Key], keys: Iterable[Key], change: int) -> None:
    for key in keys:
        if count := counts.get(key, 0) + change:
            counts[key] = count
        else:
            del counts[key]
