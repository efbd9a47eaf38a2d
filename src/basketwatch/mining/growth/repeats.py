"""Stores equal transactions once, where there are enough of them for that to pay.

Short baskets, and baskets of styles or categories, repeat so often that a search then reads a small
part of the entries. How often they repeat also tells a node whether to grow an FP-tree.
"""

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import starts_for
from basketwatch.mining.blocks import ITEMS_PER_BLOCK
from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel, prefetch

Keys = NDArray[np.uint32]

FEWEST = 4096
"""Fewer transactions are searched in less time than it takes to decide."""
_CACHED = 2**18
"""Fewer entries stay in the cache, where reading a copy costs little."""
_SAMPLE = 64
_AHEAD = 8


def merging_pays(starts: Int64s, keys: Keys) -> bool:
    """Estimate whether the distinct transactions have under half of the entries, or an eighth.

    The sample is chosen by key, so neither it nor the answer depends on the transactions' order.
    """
    if len(keys) < FEWEST:
        return False
    chosen = np.flatnonzero((keys & _SAMPLE - 1) == 0)
    sample = np.sort(keys[chosen].astype(np.int64) << 32 | starts[chosen + 1] - starts[chosen])
    distinct = sample[np.diff(sample, prepend=-1) != 0]
    copies = 8 if starts[-1] < _CACHED else 2
    return bool(copies * _SAMPLE * (distinct & 0xFFFFFFFF).sum() < starts[-1])


def merged(
    starts: Int64s, items: Int32s, classes: Int32s, keys: Keys, ranks: int
) -> tuple[Int64s, Int32s, Int32s, Int64s]:
    """Return the `starts`, `items`, `classes` and `copies` of a `Database`, in O(entries).

    `starts`, `items` and `keys` are overwritten.
    """
    cells = np.zeros(1 << (3 * len(keys) // 2).bit_length(), np.int32)
    numbers, counts = np.empty(len(keys), np.int32), np.zeros(len(keys), np.int64)
    distinct = _number(starts, items, keys, cells, np.full(ranks, -1, np.int32), numbers, counts)
    copies, grouped = starts_for(counts[:distinct]), classes.copy()
    if classes.min() < classes.max():
        _group(classes, numbers, copies.copy(), grouped)
    return starts[: distinct + 1], items[: starts[distinct] + ITEMS_PER_BLOCK], grouped, copies


@in_place_kernel
def _number(
    starts: Int64s,
    items: Int32s,
    keys: Keys,
    cells: Int32s,
    seen_in: Int32s,
    numbers: Int32s,
    counts: Int64s,
) -> int:
    """Move each first copy to the front, and give each transaction the number of its first copy."""
    distinct, low, mask = 0, 0, len(cells) - 1
    for transaction in range(len(keys)):
        prefetch(cells, keys[min(transaction + _AHEAD, len(keys) - 1)] & mask)
        key, own = keys[transaction], items[low : starts[transaction + 1]]
        low, at = low + len(own), key & mask
        for item in own:
            seen_in[np.uint32(item)] = transaction
        while cells[np.uint64(at)]:
            other = np.uint32(cells[np.uint64(at)] - 1)
            if keys[other] == key and starts[other + 1] - starts[other] == len(own):
                shared = 0
                for item in items[starts[other] : starts[other + 1]]:
                    shared += seen_in[np.uint32(item)] == transaction
                if shared == len(own):
                    break
            at = (at + 1) & mask
        if not cells[np.uint64(at)]:
            for offset, item in enumerate(own):
                items[starts[distinct] + offset] = item
            keys[distinct], starts[distinct + 1] = key, starts[distinct] + len(own)
            distinct = cells[at] = distinct + 1
        numbers[transaction] = cells[np.uint64(at)] - 1
        counts[np.uint32(numbers[transaction])] += 1
    return distinct


@in_place_kernel
def _group(classes: Int32s, numbers: Int32s, cursors: Int64s, grouped: Int32s) -> None:
    for transaction, number in enumerate(numbers):
        grouped[cursors[number]] = classes[transaction]
        cursors[number] += 1
