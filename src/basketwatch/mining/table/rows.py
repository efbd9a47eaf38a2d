"""Finding, making, updating and dropping rows.

A row stops being closed when a transaction leaves and the rest share a further item. Its closure
is then another row with the very same holders, so one probe of `by_holders` decides it.
"""

import numpy as np

from basketwatch.mining.blocks import equal_among_32
from basketwatch.mining.compiled import (
    Int32s,
    Record,
    Words,
    in_place_kernel,
    prefetch,
    step,
    trailing_zeros,
    wide,
)
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import buckets, links
from basketwatch.mining.table.state import NONE, RowStore, State
from basketwatch.mining.table.subsets import EVERY, includes, place_of
from basketwatch.mining.window.state import OVERREAD

AHEAD = 8
"""A loop prefetches a record this many turns before it needs it."""


@step
def count_within(state: State, record: Record, length: int, words: Words, mask: int) -> int:
    """Count a row's items that are in a subset of the current itemset."""
    shared = 0
    for entry in range(record.start, record.start + record.size):
        place = place_of(state, length, state.rows.items[np.uint64(entry)])
        shared += place != NONE and (mask == EVERY or includes(words, mask, place))
    return shared


@step
def _is_closure(state: State, record: Record, part: Record) -> bool:
    """Say whether a row that the leaving transaction lacks has the count and the items of `part`.

    It may be a whole basket, so it is searched a block at a time.
    """
    items, end = state.rows.items, record.start + record.size
    if record.count != part.count or record.walk == state.control[0].walk:
        return False
    for entry in range(part.start, part.start + part.size):
        at, item = record.start, items[np.uint64(entry)]
        while at + OVERREAD < end and not equal_among_32(items, at, item):
            at += OVERREAD
        if at + trailing_zeros(equal_among_32(items, at, item)) >= end:
            return False
    return True


@step
def _search(
    state: State, key: int, size: int, length: int, words: Words, mask: int, part: int
) -> int:
    """Find a subset's row or, given the row `part`, a larger one that has the same holders."""
    cells = state.rows.by_items if part == NONE else state.rows.by_holders
    bucket = buckets.home(cells, key)
    while True:
        places = buckets.matches(cells, bucket, key)
        while places:
            row = buckets.row_at(cells, bucket, places)
            record = state.rows.records[np.uint64(row)]
            if part != NONE:
                if _is_closure(state, record, state.rows.records[np.uint64(part)]):
                    return row
            elif record.size == size and count_within(state, record, length, words, mask) == size:
                return row
            places &= places - 1
        if not cells[bucket + buckets.OVERFLOW]:
            return NONE
        bucket = buckets.following(cells, bucket)


@step
def find_subset(state: State, key: int, size: int, length: int, words: Words, mask: int) -> int:
    """Return the row of a subset of the current itemset, or NONE."""
    return _search(state, key, size, length, words, mask, NONE)


@step
def find_current(state: State, key: int, size: int) -> int:
    return _search(state, key, size, size, state.scratch.words, EVERY, NONE)


@step
def note_found(state: State, row: int) -> None:
    """List a row among those that the transaction changes, unless it is listed already."""
    control, record = state.control[0], state.rows.records[np.uint64(row)]
    if record.walk != control.walk:
        record.walk, state.rows.found[np.uint64(control.found)] = control.walk, row
        control.found += 1


@step
def begin(state: State, key: int, size: int) -> int:
    """Take an empty row, whose items the caller then writes. One of that size may be free."""
    rows, control = state.rows, state.control[0]
    row: int = rows.free[size] - 1
    if row == NONE:
        row, control.rows_used = control.rows_used, control.rows_used + 1
        rows.records[row].start = control.entries_used
        control.entries_used += size
    else:
        rows.free[size] = rows.records[row].items_key
    record = rows.records[row]
    record.size, record.items_key, record.high, record.risen = size, key, False, False
    record.walk, record.utility, record.cell = 0, 0, NONE
    buckets.put(rows.by_items, key, row)
    control.rows, control.entries = control.rows + 1, control.entries + size
    return row


@step
def sum_holders(state: State, row: int, count: int) -> None:
    """Sum a new row over the first `count` of `scratch.holders`, and link them to it."""
    window, holders, record = state.window, state.scratch.holders, state.rows.records[row]
    twu = holders_key = 0
    for entry in range(record.start, record.start + record.size):
        state.rows.utilities[np.uint64(entry)] = 0
    for first in range(0, count, 2 * AHEAD):
        run, valued = holders[first : min(first + 2 * AHEAD, count)], False
        for slot in run:
            holder = window.slots[np.uint32(slot)]
            twu, holders_key = twu + holder.twu, holders_key + key_of(slot)
            prefetch(state.rows.links, holder.links)
            if holder.valued:
                valued = True
                for offset in (0, 16, 32):
                    prefetch(window.items, holder.start + offset)
                for offset in (0, 8, 16, 24, 32):
                    prefetch(window.utilities, holder.start + min(offset, holder.size - 1))
        if valued:
            _add_utilities(state, record, run)
        for slot in run:
            links.add(state, window.slots[np.uint32(slot)], row)
    record.count, record.twu, record.holders_key = count, twu, holders_key


@step
def _add_utilities(state: State, record: Record, slots: Int32s) -> None:
    window, rows = state.window, state.rows
    for entry in range(record.start, record.start + record.size):
        item, utility = rows.items[np.uint64(entry)], 0
        for slot in slots:
            at = window.slots[np.uint32(slot)].start
            while not equal_among_32(window.items, at, item):
                at += 32
            at += trailing_zeros(equal_among_32(window.items, at, item))
            utility += window.utilities[np.uint64(at)]
        rows.utilities[np.uint64(entry)] += utility
        record.utility += utility


@step
def file_by_holders(rows: RowStore, row: int) -> None:
    record = rows.records[np.uint64(row)]
    record.cell = buckets.put(rows.by_holders, record.holders_key, row)


@step
def prefetch_items(rows: RowStore, row: int) -> None:
    record = rows.records[np.uint64(row)]
    prefetch(rows.items, record.start)
    prefetch(rows.items, record.start + record.size - 1)


@step
def prefetch_update(rows: RowStore, row: int, holder: Record, key_change: int) -> None:
    record, cells = rows.records[np.uint64(row)], rows.by_holders
    if holder.valued:
        prefetch_items(rows, row)
        prefetch(rows.utilities, record.start)
        prefetch(rows.utilities, record.start + record.size - 1)
    if key_change < 0:
        prefetch(rows.by_items, buckets.home(rows.by_items, record.items_key))
    prefetch(cells, record.cell)
    prefetch(cells, buckets.home(cells, record.holders_key + key_change))


@step
def update(state: State, row: int, holder: Record, change: int, key_change: int) -> None:
    """Add the current transaction to one of its rows (+1), or take it away (-1)."""
    rows, control = state.rows, state.control[0]
    record = rows.records[np.uint64(row)]
    if record.cell != NONE:
        buckets.erase(rows.by_holders, record.holders_key, record.cell)
    record.count += change
    record.holders_key += key_change
    if change < 0 and (record.count < control.floor or _has_superset_alike(state, row)):
        _drop(state, row)
        return
    file_by_holders(rows, row)
    if holder.valued:
        total = 0
        for entry in range(record.start, record.start + record.size):
            utility = change * state.index.items[np.uint32(rows.items[np.uint64(entry)])].utility
            rows.utilities[np.uint64(entry)] += utility
            total += utility
        record.utility, record.twu = record.utility + total, record.twu + change * holder.twu
    note_height(state, record)


@step
def _drop(state: State, row: int) -> None:
    """Put a row on the list of free rows of its size, which is chained through `items_key`."""
    rows, control, record = state.rows, state.control[0], state.rows.records[row]
    cell = buckets.cell_of(rows.by_items, record.items_key, row)
    buckets.erase(rows.by_items, record.items_key, cell)
    control.rows, control.entries = control.rows - 1, control.entries - record.size
    record.items_key, rows.free[record.size] = rows.free[record.size], row + 1
    record.size = record.count = 0


@step
def note_height(state: State, record: Record) -> None:
    control = state.control[0]
    high = record.utility >= control.alarm
    if high and not record.high:
        record.risen = control.risen = True
    record.high = high


@step
def _has_superset_alike(state: State, row: int) -> bool:
    key = wide(state.rows.records[np.uint64(row)].holders_key)
    return _search(state, key, 0, 0, state.scratch.words, EVERY, wide(row)) != NONE


@in_place_kernel
def repack(rows: RowStore, floor: int, numbers: Int32s) -> tuple[int, int]:
    """Move the rows at or above the floor to the front, and note their new numbers.

    The hash tables must be empty, and are filled. It returns how many rows and entries are kept.
    Entries are in the order of their rows, so none is overwritten before it has moved.
    """
    used = entries = 0
    for row in range(len(numbers)):
        record = rows.records[row]
        if record.count >= floor:
            for entry in range(record.start, record.start + record.size):
                rows.items[entries] = rows.items[entry]
                rows.utilities[entries], entries = rows.utilities[entry], entries + 1
            record.start = entries - record.size
            numbers[row], rows.records[used], used = used, record, used + 1
    for row in range(used):
        ahead = rows.records[min(row + 2 * AHEAD, used - 1)]
        prefetch(rows.by_items, buckets.home(rows.by_items, ahead.items_key))
        prefetch(rows.by_holders, buckets.home(rows.by_holders, ahead.holders_key))
        buckets.put(rows.by_items, rows.records[row].items_key, row)
        file_by_holders(rows, row)
    return used, entries
