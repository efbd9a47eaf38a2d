"""The arrays of a closed table. Kernels change them in place; only `allocation` replaces them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import record
from basketwatch.mining.compiled import Int32s, Int64s, Records, Words

DONE, NEEDS_POSTINGS, NEEDS_ROWS, NEEDS_LINKS, NEEDS_SCRATCH, OVER_ROWS, OVER_WORK = range(7)
"""Why a kernel returned. After any but the first, it can be called again to go on."""

NONE = -1

Counters = NDArray[np.uint16]

QUEUE = 192
"""How many subsets are looked up at a time, so that they wait for memory together."""

WANTED, MARKED, SHARED, SEEN = range(4)
"""The rows of `Scratch.masks`, which `columns` explains."""


ITEM = record(
    start="i8",  # its slots are `postings[start : start + count]`, mostly oldest first
    end="i8",  # of the space that the list has to grow
    utility="i8",  # in the transaction that is entering or leaving
    count="i4",
    bitmap="i4",  # counted from 1; 0 for none
    unpaired="i4",  # how many of its transactions are too large to be in `pairs`
    untripled="i4",  # the same for `triples`
    place="i4",  # in the current itemset, if it is there
    dropped="i4",  # how many slots have left the list, modulo 2**32
    tripled="?",
)
ROW = record(
    start="i8",  # of its entries in `RowStore.items` and `RowStore.utilities`
    utility="i8",
    twu="i8",
    walk="i8",  # the last one that found it
    cell="i8",  # in `by_holders`, or NONE while the row is new
    count="i4",
    size="i4",  # 0 once it is dropped
    items_key="u4",
    holders_key="u4",
    high="?",  # whether its utility is at or above `alarm`
    risen="?",  # whether it has become so since this was last cleared
)
FRAME = record(high="i8", next="i8", size="i8", key="i8", last="i8")
MEMBER = record(  # An item of the transaction, with copies of what a walk needs from its `ITEM`.
    key="i8",
    doubts="i8",  # as a root: bit `place % 64` is set for each place that is doubted
    start="i8",
    count="i4",
    bitmap="i4",
    unpaired="i4",
    untripled="i4",
    tripled="?",
)
SUBSET = record(  # See `queue.enqueue`.
    key="i8", size="i8", mask="i8", length="i8", width="i8", origin="i8", last="i8", row="i8"
)
CONTROL = record(
    floor="i8",
    done="i8",  # steps of the plan
    walk="i8",
    length="i8",  # of the current itemset
    queued="i8",
    queued_words="i8",
    queued_slots="i8",
    found="i8",
    credit="i8",  # the work that may still be done
    max_work="i8",
    max_rows="i8",
    max_entries="i8",
    max_links="i8",
    rows="i8",
    entries="i8",
    rows_used="i8",  # with those that were dropped
    entries_used="i8",
    postings_used="i8",
    triples="i8",  # the sum of those counters
    counting="i8",  # whether pairs and triples are counted at all
    links_used="i8",  # where the last chunk that was ever taken starts
    free_chunk="i8",
    alarm="i8",
    risen="i8",
)


class Transactions(NamedTuple):
    """The first three arrays are the window's own: see `window.state`."""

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
    spots: Int32s
    """Beside `Transactions.items`: the slot's place in that item's list, plus its `dropped`."""
    bitmaps: Words
    pairs: Counters
    triples: Counters


class RowStore(NamedTuple):
    """The rows, with two hash tables of them: by their items, and by the slots that hold them."""

    records: Records
    items: Int32s
    utilities: Int64s
    by_items: Int32s
    by_holders: Int32s
    found: Int32s
    """The rows that are subsets of the transaction that is entering or leaving."""
    free: Int32s
    """By size: the row that was dropped last, plus one."""
    links: Int32s


class Scratch(NamedTuple):
    """Working memory. The first three are as long as the largest transaction."""

    members: Records
    frames: Records
    current: Int32s
    """The current itemset: see `subsets`."""
    masks: Words
    places: Int32s
    words: Words
    marks: Words
    """A word or more for each slot; all zeros between uses."""
    holders: Int32s
    """The slots that hold one itemset."""


class Queue(NamedTuple):
    """Subsets of the transaction that wait to be looked up, with their masks and holders."""

    subsets: Records
    words: Words
    slots: Int32s


class State(NamedTuple):
    control: Records
    window: Transactions
    index: VerticalIndex  # type: ignore[assignment]
    rows: RowStore
    scratch: Scratch
    queue: Queue
