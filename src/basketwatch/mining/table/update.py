"""The kernel that takes transactions into and out of the table, one at a time."""

import numpy as np

from basketwatch.mining.compiled import Int32s, Record, in_place_kernel, prefetch, stage, step
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import counters, index, links, rows
from basketwatch.mining.table.links import LAST, NO_LINKS, UNLINKED
from basketwatch.mining.table.state import DONE, NEEDS_LINKS, NEEDS_POSTINGS, State
from basketwatch.mining.table.subsets import EVERY, set_current
from basketwatch.mining.table.walk import walk

SAVED_WORK = 100
"""Unused work is saved, up to this many transactions' worth, for the odd large one."""

_STEPS_AHEAD = 2
_BATCH = 64
"""So many rows are prefetched in one loop, so that they wait for memory together."""
_FEWEST_LINKS = 8
"""With the counters, a walk that finds fewer rows is so quick that links are not worth memory."""


@in_place_kernel
def carry_out(state: State, plan: Int32s, size: int) -> int:
    """Go on from step `done` of a plan, in which `slot` enters and `~slot` leaves."""
    control = state.control[0]
    while control.done < size:
        entering = plan[control.done] >= 0
        slot = plan[control.done] if entering else ~plan[control.done]
        holder, change = state.window.slots[slot], 1 if entering else -1
        if 2 * control.links_used > len(state.rows.links) < control.max_links:
            return NEEDS_LINKS
        if entering and not index.has_space_for(state, slot):
            return NEEDS_POSTINGS
        if control.done + _STEPS_AHEAD < size:
            index.prefetch_items(state, plan[control.done + _STEPS_AHEAD])
        if entering and control.counting:
            counters.prefetch_pairs(state, slot)
        if holder.indexed:
            index.count_in(state, slot, change)
        control.walk, control.found = control.walk + 1, 0
        _note_utilities(state, holder)
        if holder.links != UNLINKED:
            _follow_links(state, holder)
        else:
            credit = control.credit
            status = walk(state, holder, entering)
            if status != DONE:
                control.credit = credit
                return status
        _update_found(state, holder, change, change * key_of(slot))
        if entering:
            index.count_in(state, slot, change)
            if control.found >= _FEWEST_LINKS * control.counting:
                holder.links = NO_LINKS
                for row in state.rows.found[: control.found]:
                    links.add(state, holder, row)
        control.credit = min(control.credit + control.max_work, SAVED_WORK * control.max_work)
        control.done += 1
    control.done = 0
    return DONE


@step
def _note_utilities(state: State, holder: Record) -> None:
    """Give each item its utility in this transaction, and the transaction its TWU."""
    window, twu, valued = state.window, 0, False
    for entry in range(holder.start, holder.start + holder.size):
        utility = window.utilities[np.uint64(entry)]
        state.index.items[np.uint32(window.items[np.uint64(entry)])].utility = utility
        twu, valued = twu + max(utility, 0), valued | (utility != 0)
    holder.twu, holder.valued = twu, valued


@stage
def _follow_links(state: State, holder: Record) -> None:
    """Find a leaving transaction's rows among its links. The next chunk's rows load meanwhile."""
    cells, records, words = state.rows.links, state.rows.records, state.scratch.words
    length = state.control[0].length = holder.size
    chunk, last = holder.links & ~LAST, holder.links
    for row in cells[chunk + 1 : last + 1]:
        prefetch(records, row)
    for place in range(length):
        set_current(state, place, state.window.items[np.uint64(holder.start + place)])
    while chunk:
        linked, chunk = cells[chunk + 1 : last + 1], cells[chunk]
        last = chunk + LAST
        for row in linked:
            rows.prefetch_items(state.rows, row)
        if chunk:
            prefetch(cells, cells[chunk])
            for row in cells[chunk + 1 : last + 1]:
                prefetch(records, row)
        for row in linked:
            record = records[np.uint32(row)]
            if rows.count_within(state, record, length, words, EVERY) == record.size > 0:
                rows.note_found(state, row)
    links.release(state, holder)


@stage
def _update_found(state: State, holder: Record, change: int, key_change: int) -> None:
    found = state.rows.found[: state.control[0].found]
    for first in range(0, len(found), _BATCH):
        for row in found[first + _BATCH : first + 2 * _BATCH]:
            prefetch(state.rows.records, row)
        batch = found[first : first + _BATCH]
        for row in batch:
            rows.prefetch_update(state.rows, row, holder, key_change)
        for row in batch:
            rows.update(state, row, holder, change, key_change)
