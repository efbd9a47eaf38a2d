"""Finding, making, updating and dropping rows.

A row stops being closed when a transaction leaves and the rest share a further item. Its closure
is then another row with the very same holders, so one probe of `by_holders` decides it.
"""

import numpy as np

from basketwatch.mining.compiled import Int64s, in_place_kernel, prefetch, step
from basketwatch.mining.table.state import NONE, RowStore, State, key_of

# A hash table is probed linearly. A cell holds a 31-bit key above the row's number plus one.
_KEY = 2**31 - 1
_ROW = 2**32 - 1

AHEAD = 8
"""How many turns of a loop before it is needed a record is prefetched."""


@step
def _put(cells: Int64s, key: int, row: int) -> None:
    at = key & (len(cells) - 1)
    while cells[at]:
        at = (at + 1) & (len(cells) - 1)
    cells[at] = (key & _KEY) << 32 | (row + 1)


@step
def _erase(cells: Int64s, key: int, row: int) -> None:
    """Later cells of the run move back into the hole, so that no probe ends early."""
    mask = len(cells) - 1
    hole = key & mask
    while cells[hole] & _ROW != row + 1:
        hole = (hole + 1) & mask
    at = (hole + 1) & mask
    while cells[at]:
        if (at - (cells[at] >> 32)) & mask >= (at - hole) & mask:
            cells[hole], hole = cells[at], at
        at = (at + 1) & mask
    cells[hole] = 0


@step
def put_in_path(state: State, place: int, item: int) -> None:
    state.scratch.path[place] = item
    state.index.items[item].place = place


@step
def place_in_path(state: State, size: int, item: int) -> int:
    """Where this item is among the first `size` of the path, or NONE."""
    place: int = state.index.items[item].place
    return place if place < size and state.scratch.path[place] == item else NONE


@step
def _shared_with_path(state: State, size: int, row: int) -> int:
    record, shared = state.rows.records[row], 0
    for entry in range(record.start, record.start + record.size):
        shared += place_in_path(state, size, state.rows.items[entry]) != NONE
    return shared


@step
def likely(rows: RowStore, key: int) -> int:
    """The first row with this key of items, unverified, or NONE."""
    cells = rows.by_items
    at = key & (len(cells) - 1)
    while cells[at] and cells[at] >> 32 != key & _KEY:
        at = (at + 1) & (len(cells) - 1)
    return int(cells[at] & _ROW) - 1


@step
def find(state: State, size: int, key: int) -> int:
    """The row of the itemset in the path, or NONE."""
    cells = state.rows.by_items
    at = key & (len(cells) - 1)
    while cells[at]:
        if cells[at] >> 32 == key & _KEY:
            row: int = (cells[at] & _ROW) - 1
            if state.rows.records[row].size == size == _shared_with_path(state, size, row):
                return row
        at = (at + 1) & (len(cells) - 1)
    return NONE


@step
def make(state: State, size: int, key: int, count: int) -> int:
    """A row for the itemset in the path, held by the first `count` of `scratch.holders`."""
    window, holders, sieve = state.window, state.scratch.holders, 0
    for place in range(size):
        sieve |= 1 << (state.scratch.path[place] & 63)
    row = _begin(state, size, key)
    for at in range(-2 * AHEAD, count):
        if at + 2 * AHEAD < count:
            prefetch(window.slots, holders[at + 2 * AHEAD])
        if 0 <= at + AHEAD < count:
            record = window.slots[holders[at + AHEAD]]
            for entry in range(record.start, record.start + record.size * record.valued, 8):
                prefetch(window.items, entry)
                prefetch(window.utilities, entry)
        if at >= 0:
            _add_holder(state, row, holders[at], sieve)
    _file(state.rows, row)
    return row


@step
def _begin(state: State, size: int, key: int) -> int:
    rows, control = state.rows, state.control[0]
    row: int = control.rows_used
    record = rows.records[row]
    record.start, record.size, record.items_key = control.entries_used, size, key
    for place in range(size):
        rows.items[record.start + place] = state.scratch.path[place]
    control.rows, control.rows_used = control.rows + 1, row + 1
    control.entries, control.entries_used = control.entries + size, record.start + size
    return row


@step
def _add_holder(state: State, row: int, slot: int, sieve: int) -> None:
    """Count a transaction of the window in the row that was just begun.

    `sieve` has bit `item % 64` set for each of the row's items, which rules out most others.
    """
    window, record, holder = state.window, state.rows.records[row], state.window.slots[slot]
    record.count += 1
    record.twu += holder.twu
    record.holders_key += key_of(slot)
    for entry in range(holder.start, holder.start + (holder.size if holder.valued else 0)):
        item = window.items[np.uint64(entry)]
        place = place_in_path(state, record.size, item) if sieve >> (item & 63) & 1 else NONE
        if place != NONE:
            state.rows.utilities[record.start + place] += window.utilities[entry]
            record.utility += window.utilities[entry]


@step
def _file(rows: RowStore, row: int) -> None:
    _put(rows.by_items, rows.records[row].items_key, row)
    _put(rows.by_holders, rows.records[row].holders_key, row)


@step
def prefetch_update(rows: RowStore, row: int, slot: int, change: int) -> None:
    record, mask = rows.records[row], len(rows.by_holders) - 1
    prefetch(rows.utilities, record.start)
    prefetch(rows.by_holders, record.holders_key & mask)
    prefetch(rows.by_holders, (record.holders_key + change * key_of(slot)) & mask)


@step
def update(state: State, row: int, slot: int, change: int) -> None:
    """Add the transaction being walked to one of its rows (+1), or take it away (-1)."""
    rows, control = state.rows, state.control[0]
    record, holder = rows.records[row], state.window.slots[slot]
    _erase(rows.by_holders, record.holders_key, row)
    record.count += change
    record.holders_key += change * key_of(slot)
    if change < 0 and (record.count < control.floor or _has_superset_alike(state, row)):
        _erase(rows.by_items, record.items_key, row)
        control.rows, control.entries = control.rows - 1, control.entries - record.size
        record.size = record.count = 0
        return
    _put(rows.by_holders, record.holders_key, row)
    if holder.valued:
        record.twu += change * holder.twu
        for entry in range(record.start, record.start + record.size):
            utility = change * state.index.items[rows.items[entry]].utility
            rows.utilities[entry] += utility
            record.utility += utility
    note_height(state, row)


@step
def note_height(state: State, row: int) -> None:
    record, control = state.rows.records[row], state.control[0]
    high = record.utility >= control.alarm
    if high and not record.high:
        record.risen = control.risen = True
    record.high = high


@step
def _has_superset_alike(state: State, row: int) -> bool:
    """Whether a larger row has the same holders."""
    rows, cells = state.rows, state.rows.by_holders
    record = rows.records[row]
    at = record.holders_key & (len(cells) - 1)
    while cells[at]:
        other = (cells[at] & _ROW) - 1
        if cells[at] >> 32 == record.holders_key & _KEY:
            for place in range(record.size):
                put_in_path(state, place, rows.items[record.start + place])
            same_count = rows.records[other].count == record.count
            if same_count and _shared_with_path(state, record.size, other) == record.size:
                return True
        at = (at + 1) & (len(cells) - 1)
    return False


@in_place_kernel
def repack(old: RowStore, new: RowStore, floor: int) -> tuple[int, int]:
    """Copy the rows at or above the floor to empty arrays. Returns the rows and entries used."""
    used = entries = 0
    for row in range(len(old.records)):
        record = old.records[row]
        if record.count >= floor:
            new.records[used] = record
            new.records[used].start = entries
            for entry in range(record.start, record.start + record.size):
                new.items[entries], new.utilities[entries] = old.items[entry], old.utilities[entry]
                entries += 1
            _file(new, used)
            used += 1
    return used, entries
