"""Makes the arrays of a table, and makes them again with more space or less waste.

Each leaves at least as much space as is in use, so the cost of copying is constant for each entry.
The rows keep their memory until they are mined anew.
"""

import numpy as np

from basketwatch.mining.arrays import aligned, at_least, gathered
from basketwatch.mining.table import buckets, links, rows
from basketwatch.mining.table.review import NO_COUNTERS, reviewed
from basketwatch.mining.table.state import (
    CONTROL,
    FRAME,
    ITEM,
    MEMBER,
    QUEUE,
    ROW,
    SUBSET,
    Queue,
    RowStore,
    Scratch,
    State,
    Transactions,
    VerticalIndex,
)
from basketwatch.mining.window.state import OVERREAD, SLOT, WindowState

SPARE = 4096
"""Space beyond what is needed, so that a small table is seldom copied."""


def empty() -> State:
    numbers, amounts, words = np.zeros(0, "i4"), np.zeros(0, "i8"), np.zeros(0, "u8")
    window = Transactions(np.zeros(0, SLOT), numbers, amounts, amounts)
    pairs, triples = np.zeros((2, NO_COUNTERS), "u2")
    index = VerticalIndex(
        np.zeros(0, ITEM), numbers, numbers, np.zeros((0, 0), "u8"), pairs, triples
    )
    members, frames, masks = np.zeros(0, MEMBER), np.zeros(0, FRAME), np.zeros((4, 0), "u8")
    scratch = Scratch(members, frames, numbers, masks, numbers, words, words, numbers)
    store = _resized(_no_rows(), 0, 0, 0)
    return State(np.zeros(1, CONTROL), window, index, store, scratch, _queue(scratch))


def without_rows(state: State, count: int, entries: int) -> State:
    """Make space for this many rows and entries, in place of the present ones and their links."""
    state.control[["rows", "entries", "rows_used", "entries_used", "links_used", "free_chunk"]] = 0
    state.window.slots["links"] = links.UNLINKED
    return state._replace(rows=_resized(_no_rows(), count, entries, len(state.scratch.current)))


def for_codes(state: State, stored: WindowState, items: int, classes: int, size: int) -> State:
    """Take a window's arrays. Make space for so many codes, and a transaction of this size."""
    window, scratch = state.window, state.scratch
    current, all_slots = at_least(scratch.current, size + 2), stored.slots
    grown = state._replace(
        window=Transactions(
            all_slots, stored.items, stored.utilities, at_least(window.class_counts, classes)
        ),
        index=state.index._replace(
            items=at_least(state.index.items, items),
            spots=at_least(state.index.spots, len(stored.items), exactly=True),
        ),
        rows=state.rows._replace(free=at_least(state.rows.free, len(current))),
    )
    if current is not scratch.current or all_slots is not window.slots:
        scratch = Scratch(
            members=np.zeros(len(current), MEMBER),
            frames=np.zeros(len(current), FRAME),
            current=current,
            masks=np.zeros((4, len(current) // 64 + 1), "u8"),
            places=at_least(scratch.places, 4 * len(current)),
            words=at_least(scratch.words, len(current) + SPARE),
            marks=np.zeros(len(all_slots), "u8"),
            holders=np.zeros(len(all_slots), "i4"),
        )
        grown = grown._replace(scratch=scratch, queue=_queue(scratch))
    return grown if all_slots is window.slots else reviewed(grown)


def for_postings(state: State) -> State:
    """Give every list space to grow, and leave enough for any transaction's lists to move."""
    items = state.index.items
    counts = items["count"].copy()
    spans = np.where(counts, counts + counts // 2 + 1, 0)
    ends = spans.cumsum()
    used = state.control["postings_used"] = int(ends[-1])
    capacity = 2 * used + 2 * len(state.scratch.current) + 16 * SPARE
    postings = gathered(state.index.postings, items["start"].copy(), counts, ends - spans, capacity)
    items["start"], items["end"] = ends - spans, ends
    return state._replace(index=state.index._replace(postings=postings))


def for_rows(state: State) -> State:
    """Keep only the rows at or above the floor, and make space for more."""
    control, old, largest = state.control[0], state.rows, len(state.scratch.current)
    count, entries = int(control["rows"]), int(control["entries"])
    more = min(count, control["max_rows"] // 4), min(entries, control["max_entries"] // 4)
    packed = _resized(old, count + more[0], entries + more[1] + largest, largest)
    numbers = np.zeros(len(old.records), np.int32)
    used = rows.repack(packed, control["floor"], numbers)
    packed.records[used[0] : control["rows_used"]].view(np.uint8).fill(0)
    control["rows"], control["entries"] = control["rows_used"], control["entries_used"] = used
    links.renumber(packed.links[: control["links_used"] + links.CHUNK], numbers)
    return state._replace(rows=packed)


def for_links(state: State) -> State:
    old = state.rows.links
    grown = at_least(old, min(2 * len(old), state.control["max_links"][0]), exactly=True)
    return state._replace(rows=state.rows._replace(links=grown))


def for_walk(state: State) -> State:
    scratch = state.scratch
    marks = (state.control["length"][0] + 63) // 64 * len(state.window.slots)
    if marks > len(scratch.marks):
        return state._replace(scratch=scratch._replace(marks=np.zeros(marks, "u8")))
    places, words = np.zeros(2 * len(scratch.places), "i4"), np.zeros(2 * len(scratch.words), "u8")
    return state._replace(scratch=scratch._replace(places=places, words=words))


def _queue(scratch: Scratch) -> Queue:
    words = np.zeros(QUEUE * ((len(scratch.holders) + len(scratch.current)) // 64 + 6), "u8")
    return Queue(np.zeros(QUEUE, SUBSET), words, np.zeros(len(scratch.holders) + SPARE, "i4"))


def _no_rows() -> RowStore:
    numbers, chunks = np.zeros(0, "i4"), aligned((links.CHUNK * SPARE,), "i4", np.zeros)
    records, amounts = np.zeros(0, ROW), np.zeros(0, "i8")
    return RowStore(records, numbers, amounts, numbers, numbers, numbers, numbers, chunks)


def _resized(old: RowStore, count: int, entries: int, largest: int) -> RowStore:
    """Make space for so many rows and entries, and empty the hash tables and the free lists.

    Memory is used again where it can be, since a new page is far slower to write than an old one.
    """
    records = at_least(old.records, count + SPARE, exactly=True)
    utilities = at_least(old.utilities, entries + 8 * SPARE, exactly=True)
    return old._replace(
        records=records,
        items=at_least(old.items, len(utilities) + OVERREAD, exactly=True),
        utilities=utilities,
        by_items=buckets.emptied(old.by_items, len(records)),
        by_holders=buckets.emptied(old.by_holders, len(records)),
        found=np.zeros(len(records), "i4"),
        free=np.zeros(largest, "i4"),
    )
