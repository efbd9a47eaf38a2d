"""Itemsets that are not rows: one that is asked for, and all those of high utility."""

import numpy as np

from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel, step, wide
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import rows
from basketwatch.mining.table.index import in_bitmap
from basketwatch.mining.table.state import NONE, State
from basketwatch.mining.table.subsets import place_of, set_current

FULL, TOO_MANY = -1, -2

_TRY_WORK, _MOST_WORK = 50, 10**9
_MOST_LEFT_OUT = 24
"""With this many items left out at no gain, the 2**24 sets on the way are of high utility too."""


@step
def list_holders(state: State, size: int) -> int:
    """List in `scratch.holders` the slots that hold the current itemset, and return how many.

    The rarest item's slots are sifted by each other item: by its bitmap, or else by its marks.
    """
    index, (_, _, current, _, _, _, marks, holders) = state.index, state.scratch
    rarest = index.items[current[0]]
    for code in current[1:size]:
        if index.items[code].count < rarest.count:
            rarest = index.items[code]
    count = np.uint64(0)
    for slot in index.postings[rarest.start : rarest.start + rarest.count]:
        holders[count], count = slot, count + np.uint64(1)
    for code in current[:size]:
        item = index.items[code]
        if item.start == rarest.start and item.count == rarest.count:
            continue
        marked = index.postings[item.start : item.start + (0 if item.bitmap else item.count)]
        for slot in marked:
            marks[np.uint32(slot)] = 1
        sifted, count = holders[:count], np.uint64(0)
        for slot in sifted:
            holders[count] = slot
            count += in_bitmap(index, item.bitmap, slot) if item.bitmap else marks[np.uint32(slot)]
        for slot in marked:
            marks[np.uint32(slot)] = 0
    return wide(count)


@step
def _current_row(state: State, size: int) -> int:
    key = 0
    for item in state.scratch.current[:size]:
        key += key_of(item)
    return rows.find_current(state, key, size)


@step
def count_current(state: State, size: int) -> int:
    """Count the holders of the current itemset: in O(size) if it is a row."""
    row = _current_row(state, size)
    return list_holders(state, size) if row == NONE else state.rows.records[row].count


@step
def _sum_holders(state: State, size: int, utilities: Int64s) -> tuple[int, int]:
    window, count, twu = state.window, list_holders(state, size), 0
    for at in range(count):
        holder = window.slots[state.scratch.holders[at]]
        twu += holder.twu
        for entry in range(holder.start, holder.start + holder.size):
            place = place_of(state, size, window.items[entry])
            if place != NONE:
                utilities[place] += window.utilities[entry]
    return count, twu


@step
def _make_current(state: State, items: Int32s) -> bool:
    """Make distinct items the current itemset. False if no transaction can hold them."""
    for place, item in enumerate(items):
        if place == len(state.scratch.current) or not 0 <= item < len(state.index.items):
            return False
        set_current(state, place, item)
    return True


@in_place_kernel
def find_holders(state: State, items: Int32s) -> int:
    """List in `scratch.holders` the slots that hold these items, and return how many."""
    return list_holders(state, len(items)) if _make_current(state, items) else 0


@in_place_kernel
def measure(state: State, items: Int32s, utilities: Int64s) -> tuple[int, int]:
    """Return the count and TWU of items, whatever the floor. `utilities` starts as zeros."""
    if not _make_current(state, items):
        return 0, 0
    row = _current_row(state, len(items))
    if row == NONE:
        return _sum_holders(state, len(items), utilities)
    record = state.rows.records[row]
    for entry in range(record.start, record.start + record.size):
        utilities[state.index.items[state.rows.items[entry]].place] = state.rows.utilities[entry]
    return record.count, record.twu


@step
def _has_closure(state: State, row: int, left_out: Int32s, depth: int) -> bool:
    """Whether a row, less the places in `left_out[:depth]`, has that row as its closure."""
    record = state.rows.records[row]
    size = key = skipped = 0
    for place in range(record.size):
        if skipped < depth and left_out[skipped] == place:
            skipped += 1
        else:
            item = state.rows.items[record.start + place]
            set_current(state, size, item)
            size, key = size + 1, key + key_of(item)
    if size == 0 or rows.find_current(state, key, size) != NONE:
        return False
    return bool(list_holders(state, size) == record.count)


@step
def _note_gains(state: State, row: int) -> None:
    """`members[place].key` is the most that leaving out items after that place could add."""
    record, left_out, gain = state.rows.records[row], state.scratch.places, 0
    for place in range(record.size - 1, -1, -1):
        state.scratch.members[place].key, left_out[0] = gain, place
        utility = state.rows.utilities[record.start + place]
        if utility < 0 and _has_closure(state, row, left_out, 1):
            gain -= utility


@step
def _list_subset(state: State, row: int, depth: int, entries: Int64s, end: int) -> int:
    """Write the entries that are not left out. Returns how many of the others were no gain."""
    record, left_out = state.rows.records[row], state.scratch.places
    skipped = at_no_gain = 0
    for entry in range(record.start, record.start + record.size):
        if skipped < depth and left_out[skipped] == entry - record.start:
            skipped, at_no_gain = skipped + 1, at_no_gain + (state.rows.utilities[entry] >= 0)
        else:
            entries[end + entry - record.start - skipped] = entry
    return at_no_gain


@in_place_kernel
def high_subsets(state: State, least: int, owners: Int32s, ends: Int64s, entries: Int64s) -> int:
    """List each itemset of at least this utility, under its closure. Returns how many.

    Itemset `i` is `entries[ends[i]:ends[i + 1]]` of row `owners[i]`. Items are left out of a row
    one by one, for as long as it stays their closure and the negative ones could make up the loss.
    """
    utilities, left_out = state.rows.utilities, state.scratch.places
    found = work = 0
    for row in range(state.control[0].rows_used):
        record, at_best = state.rows.records[row], 0
        for entry in range(record.start, record.start + record.size):
            at_best += max(utilities[entry], 0)
        if record.size == 0 or at_best < least:
            continue
        _note_gains(state, row)
        utility, depth, place, arrived = record.utility, 0, 0, True
        while depth or place < record.size:
            if arrived and utility >= least:
                if found == len(owners) or ends[found] + record.size > len(entries):
                    return FULL
                if _list_subset(state, row, depth, entries, ends[found]) >= _MOST_LEFT_OUT:
                    return TOO_MANY
                owners[found], ends[found + 1] = row, ends[found] + record.size - depth
                found += 1
            arrived = False
            if place == record.size:
                depth -= 1
                place = left_out[depth]
                utility += utilities[record.start + place]
            else:
                without = utility - utilities[record.start + place]
                if without + state.scratch.members[place].key >= least:
                    left_out[depth], work = place, work + _TRY_WORK + record.size
                    if work > _MOST_WORK:
                        return TOO_MANY
                    if _has_closure(state, row, left_out, depth + 1):
                        utility, depth, arrived = without, depth + 1, True
            place += 1
    return found
