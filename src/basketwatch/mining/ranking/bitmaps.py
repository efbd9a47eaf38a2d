"""The window as bitmaps of items, in which each word holds transactions of one class only.

Bitmaps are made when they are first needed, and all are dropped when their room is full, so
memory does not grow with items times transactions.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Int32s, Int64s, Words
from basketwatch.mining.holders import holders
from basketwatch.mining.itemsets import Itemsets

MAX_BYTES = 2**26

NONE = -1


class ClassBitmaps(NamedTuple):
    starts: Int64s
    transactions: Int32s
    """Item `i` is in `transactions[starts[i]:starts[i + 1]]`."""
    bit_of: Int64s
    """By transaction."""
    class_of: Int64s
    """By word. It ascends."""
    filled: Words
    """By word: the bits that stand for a transaction."""
    class_sizes: Int64s
    source_of: Int64s
    """By bit: a small number, or `NONE`. Empty if no transaction names a source."""
    bitmaps: Words
    row_of: Int64s
    """By item: its row of `bitmaps`, or `NONE`."""


def lay_out(baskets: Baskets, itemsets: Itemsets) -> tuple[ClassBitmaps, Int64s]:
    """The layout for the items of these sets, and the number that it gives each of their codes."""
    used = np.flatnonzero(np.bincount(itemsets.codes)).astype(np.int32)
    lists = holders(baskets, Itemsets(np.arange(len(used) + 1), used, itemsets.names))
    sizes = np.bincount(baskets.classes)
    widths = (sizes + 63) // 64
    padding = 64 * widths - sizes
    bit_of = (padding.cumsum() - padding)[baskets.classes]
    bit_of[np.argsort(baskets.classes)] += np.arange(len(baskets))
    class_of = np.arange(len(sizes)).repeat(widths)
    filled = np.full(len(class_of), ~np.uint64(0))
    filled[widths.cumsum()[sizes > 0] - 1] >>= padding[sizes > 0].astype(np.uint64)

    source_of = np.empty(0, np.int64)
    if baskets.sources is not None and len(named := np.flatnonzero(baskets.sources)):
        source_of = np.full(64 * len(class_of), NONE)
        source_of[bit_of[named]] = np.unique(baskets.sources[named], return_inverse=True)[1]

    # A pattern needs a row for each item, and one for each part of several items.
    longest = np.diff(itemsets.starts).max(initial=0)
    rows = 2 * longest + min(len(used), MAX_BYTES // (8 * len(class_of) + 1))
    bitmaps, row_of = np.empty((rows, len(class_of)), np.uint64), np.full(len(used), NONE)
    layout = ClassBitmaps(*lists, bit_of, class_of, filled, sizes, source_of, bitmaps, row_of)
    return layout, used.searchsorted(itemsets.codes)
