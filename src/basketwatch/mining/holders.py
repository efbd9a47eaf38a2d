"""Which transactions hold an itemset, and what it earns in them.

Itemsets must be in the codes of the baskets, as those mined from them are, and not be empty.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel, kernel, step
from basketwatch.mining.itemsets import Itemsets

_LEAPS_BETWEEN_PAUSES = 2**21


class _Postings(NamedTuple):
    """Item `i` is in `transactions[starts[i]:starts[i + 1]]`, which ascend."""

    starts: Int64s
    transactions: Int32s
    utilities: Int64s
    """Beside `transactions`, or empty."""


class HolderSearch:
    """The transactions of each item of some itemsets. Any run of those can then be looked up.

    It takes at most the memory of the baskets, and no method holds the GIL.
    """

    def __init__(self, baskets: Baskets, itemsets: Itemsets) -> None:
        self._itemsets = itemsets
        wanted = np.zeros(len(baskets.item_names), np.bool_)
        amounts = np.empty(0, np.int64) if baskets.utilities is None else baskets.utilities
        self._postings = _Postings(
            *_invert(baskets.starts, baskets.items, amounts, itemsets.codes, wanted)
        )

    def tally(self, most: int = 2**62) -> tuple[Int64s, Int64s]:
        """The count and the utility of each itemset, over its first `most` transactions."""
        return self._join(self._itemsets.starts, np.empty(0, np.int32), most)

    def holders(self, start: int, stop: int, counts: Int64s) -> tuple[Int64s, Int32s]:
        """As `holders`, for the itemsets from `start` up to `stop`, which have these counts."""
        starts = np.concatenate([[0], counts.cumsum()])
        transactions = np.empty(starts[-1], np.int32)
        self._join(self._itemsets.starts[start : stop + 1], transactions, 2**62)
        return starts, transactions

    def _join(self, starts: Int64s, found: Int32s, most: int) -> tuple[Int64s, Int64s]:
        counts, amounts = np.zeros((2, len(starts) - 1), np.int64)
        cursors, ends = np.empty((2, np.diff(starts).max(initial=0)), np.int64)
        codes, done = self._itemsets.codes, 0
        while done < len(counts):
            results = counts[done:], amounts[done:], found
            joined = _join(self._postings, starts[done:], codes, most, cursors, ends, *results)
            found, done = found[counts[done : done + joined].sum() :], done + joined
        return counts, amounts


def holders(baskets: Baskets, itemsets: Itemsets) -> tuple[Int64s, Int32s]:
    """Itemset `i` is held by `transactions[starts[i]:starts[i + 1]]`, which ascend.

    That is four bytes for each. Where they may be too many, take runs from a `HolderSearch`.
    """
    search = HolderSearch(baskets, itemsets)
    return search.holders(0, len(itemsets), search.tally()[0])


def utilities(baskets: Baskets, itemsets: Itemsets) -> Int64s:
    """The utilities of each itemset's items, over the transactions that hold it; 0 if unknown."""
    return HolderSearch(baskets, itemsets).tally()[1]


def outermost(itemsets: Itemsets) -> Int64s:
    """The positions of those among distinct itemsets that no other one includes."""
    classes = np.zeros(len(itemsets), np.int32)
    baskets = Baskets(itemsets.starts, itemsets.codes, classes, itemsets.names, ())
    return np.flatnonzero(HolderSearch(baskets, itemsets).tally(most=2)[0] == 1)


@kernel
def _invert(
    starts: Int64s, items: Int32s, amounts: Int64s, asked: Int32s, wanted: NDArray[np.bool_]
) -> tuple[Int64s, Int32s, Int64s]:
    for item in asked:
        wanted[item] = True
    # Each item's cursor runs from its start to the next item's, so the cursors end as the starts.
    cursors = np.empty(len(wanted) + 2, np.int64)
    for index in range(len(cursors)):
        cursors[index] = 0
    for item in items:
        cursors[item + 2] += wanted[item]
    for index in range(1, len(cursors)):
        cursors[index] += cursors[index - 1]
    transactions = np.empty(cursors[-1], np.int32)
    posted = np.empty(cursors[-1] if len(amounts) else 0, np.int64)
    for transaction in range(len(starts) - 1):
        for entry in range(starts[transaction], starts[transaction + 1]):
            item = items[entry]
            if wanted[item]:
                transactions[cursors[item + 1]] = transaction
                if len(amounts):
                    posted[cursors[item + 1]] = amounts[entry]
                cursors[item + 1] += 1
    return cursors, transactions, posted


@in_place_kernel
def _join(
    postings: _Postings,
    starts: Int64s,
    codes: Int32s,
    most: int,
    cursors: Int64s,
    ends: Int64s,
    counts: Int64s,
    amounts: Int64s,
    found: Int32s,
) -> int:
    """Intersect each itemset's lists: a miss in any of them makes the shortest leap ahead.

    It pauses now and then, so that Ctrl-C is heard, and returns how many itemsets are done.
    """
    transactions, written, leaps = postings.transactions, 0, 0
    for itemset in range(len(starts) - 1):
        if leaps > _LEAPS_BETWEEN_PAUSES:
            return itemset
        size = starts[itemset + 1] - starts[itemset]
        for index in range(size):
            item = codes[starts[itemset] + index]
            low, high = postings.starts[item], postings.starts[item + 1]
            while index and ends[index - 1] - cursors[index - 1] > high - low:
                cursors[index], ends[index] = cursors[index - 1], ends[index - 1]
                index -= 1
            cursors[index], ends[index] = low, high
        sought = index = 0
        while size and counts[itemset] < most:
            cursor = cursors[index] = _gallop(transactions, cursors[index], ends[index], sought)
            leaps += 1
            if cursor == ends[index]:
                break
            index = index + 1 if index == 0 or transactions[cursor] == sought else 0
            sought = transactions[cursor]
            if index == size:
                counts[itemset] += 1
                for index in range(size if len(postings.utilities) else 0):
                    amounts[itemset] += postings.utilities[cursors[index]]
                if len(found):
                    found[written] = sought
                    written += 1
                sought, index = sought + 1, 0
    return len(starts) - 1


@step
def _gallop(values: Int32s, low: int, end: int, sought: int) -> int:
    """The first position from `low` whose value is at least `sought`, or `end`."""
    stride = 8
    while low + stride < end and values[low + stride] < sought:
        low += stride
        stride *= 2
    span = min(stride, end - low)
    while span:
        half = (span + 1) >> 1
        low += half * (values[low + half - 1] < sought)
        span -= half
    return low
