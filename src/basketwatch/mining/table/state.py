"""The arrays of a closed table. Kernels change them in place; only `allocation` replaces them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.compiled import Int32s, Int64s, Records, Words, step

DONE, NEEDS_POSTINGS, NEEDS_ROWS, NEEDS_SCRATCH, OVER_ROWS, OVER_WORK = range(6)
"""Why a kernel returned. After any but the first, it can be called again to go on."""

NONE = -1

Counters = NDArray[np.uint16]

QUEUE = 64
"""How many subsets are looked up at a time, so that they wait for memory together."""


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


SLOT = _record(
    start="i8",  # of its entries in `Transactions.items` and `Transactions.utilities`
    time="f8",
    source="i8",
    twu="i8",  # the sum of its positive utilities
    size="i4",
    class_="i4",
    valued="?",  # whether any utility is not zero
    indexed="?",  # whether it is in the window
)
ITEM = _record(
    start="i8",  # its slots are `postings[start : start + count]`, oldest first
    end="i8",  # of the room that the list has to grow
    utility="i8",  # in the transaction that is being walked
    count="i4",
    bitmap="i4",  # counted from 1; 0 for none
    unpaired="i4",  # how many of its transactions are too large to be in `pairs`
    untripled="i4",  # the same for `triples`
    place="i4",  # in the path, if it is there
    tripled="?",
)
ROW = _record(
    start="i8",  # of its entries in `RowStore.items` and `RowStore.utilities`
    utility="i8",
    twu="i8",
    walk="i8",  # the last one that found it
    count="i4",
    size="i4",  # 0 once it is dropped
    items_key="u4",
    holders_key="u4",
    high="?",  # whether its utility is at or above `alarm`
    risen="?",  # whether it has become so since this was last cleared
)
FRAME = _record(low="i8", high="i8", next="i8", size="i8", key="i8", last="i8")
CANDIDATE = _record(
    key="i8",
    doubts="i8",  # as a root: bit `place % 64` is set for each candidate that is doubted
    item="i4",
    count="i4",
    unpaired="i4",
    untripled="i4",
    tripled="?",
)
SUBSET = _record(key="i8", size="i8", root="i8", last="i8", width="i8", row="i8")
CONTROL = _record(
    floor="i8",
    done="i8",  # steps of the plan
    walk="i8",
    queued="i8",
    found="i8",
    credit="i8",  # the work that may still be done
    max_work="i8",
    max_rows="i8",
    max_entries="i8",
    rows="i8",
    entries="i8",
    rows_used="i8",  # with those that were dropped
    entries_used="i8",
    postings_used="i8",
    pairs="i8",  # the sum of those counters
    triples="i8",
    positions_used="i8",
    alarm="i8",
    risen="i8",
)


class Transactions(NamedTuple):
    """The transactions. Each has a slot, whose number is used again after it leaves."""

    slots: Records
    items: Int32s
    utilities: Int64s
    class_counts: Int64s


class VerticalIndex(NamedTuple):
    """For each item, the slots that hold it: as a list, and for common items as a bitmap too.

    `pairs` and `triples` are explained in `counters`.
    """

    items: Records
    postings: Int32s
    bitmaps: Words
    pairs: Counters
    triples: Counters


class RowStore(NamedTuple):
    """The rows, with two hash tables of them: by their items, and by the slots that hold them."""

    records: Records
    items: Int32s
    utilities: Int64s
    by_items: Int64s
    by_holders: Int64s
    found: Int32s
    """The rows that are subsets of the transaction being walked."""


class Scratch(NamedTuple):
    """The walk's working memory. The first four are as long as the largest transaction."""

    candidates: Records
    frames: Records
    prefix: Int32s
    """The items of the deepest frame."""
    path: Int32s
    """The items of the itemset that is being compared with rows and transactions."""
    columns: Int32s
    words: Words
    positions: Int32s
    """For each slot: where it is in the root's list, counted from `positions_used`."""
    holders: Int32s
    """The slots of a new row."""


class Queue(NamedTuple):
    """Subsets of the transaction that wait to be looked up, with their items and holders."""

    subsets: Records
    items: Int32s
    holders: Words


class State(NamedTuple):
    control: Records
    window: Transactions
    index: VerticalIndex  # type: ignore[assignment]
    rows: RowStore
    scratch: Scratch
    queue: Queue


@step
def key_of(code: int) -> int:
    """32 well-mixed bits for an item or a slot. The key of a set is the sum of its members'."""
    mixed = np.uint64(code + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(32))  # type: ignore[return-value]
