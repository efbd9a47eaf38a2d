"""The vertical index: which slots hold an item."""

import numpy as np

from basketwatch.mining.compiled import Int32s, Record, Records, in_place_kernel, prefetch, step
from basketwatch.mining.table import counters
from basketwatch.mining.table.state import State, VerticalIndex


@step
def in_bitmap(index: VerticalIndex, bitmap: int, slot: int) -> np.uint64:
    """Return 1 if the slot is in this bitmap, else 0."""
    word: np.uint64 = index.bitmaps[np.uint64(bitmap), np.uint64(slot) >> np.uint64(6)]
    return (word >> np.uint64(slot & 63)) & np.uint64(1)


@step
def has_space_for(state: State, slot: int) -> bool:
    """Say whether each list that this transaction would overflow can move to twice the space."""
    window, index = state.window, state.index
    start, needed = window.slots[slot].start, state.control[0].postings_used
    for entry in range(start, start + window.slots[slot].size):
        item = index.items[np.uint32(window.items[np.uint64(entry)])]
        if item.start + item.count == item.end:
            needed += 2 * item.count + 2
    return bool(needed <= len(index.postings))


@step
def prefetch_items(state: State, planned: int) -> None:
    """Start to load the items of a transaction that will soon enter or leave."""
    record = state.window.slots[np.uint64(max(planned, ~planned))]
    for entry in range(record.start, record.start + record.size):
        prefetch(state.index.items, state.window.items[np.uint64(entry)])


@step
def count_in(state: State, slot: int, change: int) -> None:
    """Put a stored transaction in the index (+1), or take it out (-1)."""
    window, index = state.window, state.index
    record = window.slots[slot]
    for entry in range(record.start, record.start + record.size):
        item = index.items[np.uint32(window.items[np.uint64(entry)])]
        if change > 0:
            index.spots[np.uint64(entry)] = item.dropped + item.count
            _append(index.postings, item, slot, state.control)
        else:
            _remove(state, item, slot, entry)
        # Bitmap 0 is never read, so an item that has none needs no branch.
        word = np.uint32(item.bitmap), np.uint64(slot >> 6)
        index.bitmaps[word] ^= np.uint64(1) << np.uint64(slot & 63)
    if state.control[0].counting:
        counters.count_pairs(state, slot, change)
        counters.count_triples(state, slot, change)
    window.class_counts[record.class_] += change
    record.indexed = change > 0


@step
def _append(postings: Int32s, item: Record, slot: int, control: Records) -> None:
    if item.start + item.count == item.end:
        start = control[0].postings_used
        for offset in range(item.count):
            postings[np.uint64(start + offset)] = postings[np.uint64(item.start + offset)]
        item.start, item.end = start, start + 2 * item.count + 2
        control[0].postings_used = item.end
    postings[item.start + item.count] = slot
    item.count += 1


@step
def _remove(state: State, item: Record, slot: int, entry: int) -> None:
    """Drop the first of an item's list, in O(1). Another slot there moves to this one's place."""
    window, index = state.window, state.index
    first = index.postings[item.start]
    if first != slot:
        index.postings[item.start + np.uint32(index.spots[entry] - item.dropped)] = first
        own = window.slots[first].start
        while window.items[own] != window.items[entry]:
            own += 1
        index.spots[own] = index.spots[entry]
    item.start, item.count, item.dropped = item.start + 1, item.count - 1, item.dropped + 1


@in_place_kernel
def fill_bitmaps(index: VerticalIndex) -> None:
    for code in range(len(index.items)):
        item = index.items[code]
        for at in range(item.start, item.start + (item.count if item.bitmap else 0)):
            slot = index.postings[at]
            index.bitmaps[item.bitmap, slot >> 6] |= np.uint64(1) << np.uint64(slot & 63)
