"""From the subsets that a walk finds to their rows.

Finding a row is three reads, each of which waits for memory and needs the one before. So subsets
are queued, and each kind of read is started for all of them before any is needed.
"""

import numpy as np

from basketwatch.mining.compiled import Record, prefetch, routine, stage, step, trailing_zeros
from basketwatch.mining.table import buckets, rows
from basketwatch.mining.table.state import (
    DONE,
    NEEDS_ROWS,
    NONE,
    OVER_ROWS,
    OVER_WORK,
    QUEUE,
    State,
)
from basketwatch.mining.table.subsets import bit, copy_words, span_of

ALL_HOLDERS = -1
"""In place of a width: the subset is held wherever its root is."""
_CANDIDATE = -2
"""In place of a width: the subset may not be closed or frequent, and its holders are unknown."""

ROW_WORK, _HOLDER_WORK = 100, 40


@step
def enqueue(
    state: State, key: int, size: int, mask: int, width: int, origin: int, entering: bool
) -> int:
    """Queue a mask of `scratch.words`, and the `width` words of its holders that follow it.

    Those are bits for `queue.slots[origin:]`. If there is no width, `origin` is the root.
    """
    control, queue = state.control[0], state.queue
    subset, start = queue.subsets[np.uint64(control.queued)], control.queued_words
    prefetch(state.rows.by_items, buckets.home(state.rows.by_items, key))
    subset.key, subset.size, subset.width, subset.origin = key, size, width, origin
    subset.mask, subset.length = start, control.length
    words = span_of(control.length) + (max(width, 0) if entering else 0)
    copy_words(state.scratch.words, mask, queue.words, start, words)
    control.queued, control.queued_words = control.queued + 1, start + words
    control.credit -= ROW_WORK + 2 * size
    return _look_up(state, entering) if control.queued == QUEUE else DONE


@step
def enqueue_candidate(
    state: State, key: int, size: int, mask: int, root: int, last: int, entering: bool
) -> int:
    state.queue.subsets[np.uint64(state.control[0].queued)].last = last
    return enqueue(state, key, size, mask, _CANDIDATE, root, entering)


@step
def doubt(root: Record, place: int) -> None:
    root.doubts |= 1 << (place & 63)


@step
def is_doubted(root: Record, place: int) -> bool:
    return bool(root.doubts >> (place & 63) & 1)


@step
def flush(state: State, entering: bool) -> int:
    """Look up whatever is queued. If a kernel called `_look_up` too, it would be compiled twice."""
    return _look_up(state, entering) if state.control[0].queued else DONE


@routine
def _look_up(state: State, entering: bool) -> int:
    """List the row of each queued subset as found. One that enters may need a new row."""
    control, records, words = state.control[0], state.rows.records, state.queue.words
    subsets, control.queued, control.queued_words = state.queue.subsets[: control.queued], 0, 0
    for subset in subsets:
        subset.row = buckets.likely(state.rows.by_items, subset.key)
        prefetch(records, subset.row)
    for subset in subsets:
        rows.prefetch_items(state.rows, max(subset.row, 0))
    for subset in subsets:
        row = rows.find_subset(state, subset.key, subset.size, subset.length, words, subset.mask)
        if row == NONE and entering and subset.width == _CANDIDATE:
            doubt(state.scratch.members[subset.origin], subset.last)
        elif row == NONE and entering:
            status = _space_for(state, subset.size)
            if status != DONE:
                return status
            row = _make_row(state, subset)
        if row != NONE:
            rows.note_found(state, row)
    return OVER_WORK if control.credit < 0 else DONE


@step
def _space_for(state: State, size: int) -> int:
    control = state.control[0]
    if control.rows == control.max_rows or control.entries + size > control.max_entries:
        return OVER_ROWS
    full = control.rows_used == len(state.rows.records)
    full |= control.entries_used + size > len(state.rows.utilities)
    return NEEDS_ROWS if full and not state.rows.free[size] else DONE


@stage
def _make_row(state: State, subset: Record) -> int:
    """Make a subset's row, counted over its other holders."""
    scratch, queue, span = state.scratch, state.queue, span_of(subset.length)
    row, count = rows.begin(state, subset.key, subset.size), 0
    entry = state.rows.records[row].start
    for word in range(span):
        bits = queue.words[np.uint64(subset.mask + word)]
        while bits:
            item = scratch.current[np.uint64(64 * word + trailing_zeros(bits))]
            state.rows.items[np.uint64(entry)], entry, bits = item, entry + 1, bits & bits - bit(0)
    if subset.width == ALL_HOLDERS:
        root = scratch.members[subset.origin]
        for slot in state.index.postings[root.start : root.start + root.count]:
            scratch.holders[np.uint64(count)], count = slot, count + 1
    for word in range(subset.width):
        bits = queue.words[np.uint64(subset.mask + span + word)]
        while bits:
            slot = queue.slots[np.uint64(subset.origin + 64 * word + trailing_zeros(bits))]
            scratch.holders[np.uint64(count)], count, bits = slot, count + 1, bits & bits - bit(0)
    state.control[0].credit -= _HOLDER_WORK * count
    rows.sum_holders(state, row, count)
    return row
