"""Finds the closed subsets of one transaction, whether it is entering or leaving.

The index holds only the other transactions. A subset is closed if no further item of this
transaction is in all of its other holders, and frequent if those are `floor - 1` or more.

Items are taken rarest first. Each in turn is a root, under which are the subsets whose rarest item
it is. In sparse data those are few, and mostly rows already, so they are first guessed from the
counters. Only where that does not settle a root are its transactions read. Closed sets then grow
by LCM's prefix-preserving extension (Uno, Asai, Uchida and Arimura, 2004), over columns of bits.

The walk updates nothing: `queue` lists its rows in `found`, and makes the missing ones from their
other holders. So it can be given up at any point, and begun again with more room or a higher floor.
"""

import numpy as np

from basketwatch.mining.compiled import Words, popcount, step
from basketwatch.mining.table.candidates import PAIR_WORK, choose_columns, guess
from basketwatch.mining.table.columns import fill_columns
from basketwatch.mining.table.queue import enqueue, look_up
from basketwatch.mining.table.state import DONE, NEEDS_SCRATCH, OVER_WORK, State, key_of

# Work is counted in units of about a nanosecond.
_COLUMN_WORK = 4


@step
def walk(state: State, slot: int, entering: bool) -> int:
    control, candidates = state.control[0], state.scratch.candidates
    control.walk, control.queued, control.found = control.walk + 1, 0, 0
    least = max(control.floor - 1, 1)
    size = _choose_candidates(state, slot, least)
    control.credit -= PAIR_WORK * size * size
    if control.credit < 0:
        return OVER_WORK
    _sort_rarest_first(state, size)
    for root in range(size):
        status = guess(state, root, size, least, entering)
        if status != DONE:
            return status
    status = look_up(state, entering)
    if status != DONE:
        return status
    for root in range(size):
        if candidates[root].doubts:
            count = choose_columns(state, root, size, least)
            status = _grow(state, root, count, least, entering)
            if status != DONE:
                return status
    status = _enqueue_whole(state, slot, entering) if control.floor == 1 else DONE
    return look_up(state, entering) if status == DONE and control.queued else status


@step
def _choose_candidates(state: State, slot: int, least: int) -> int:
    """List the items that are frequent, and note the transaction's utilities."""
    window, record, chosen = state.window, state.window.slots[slot], 0
    record.twu, record.valued = 0, False
    for entry in range(record.start, record.start + record.size):
        code, utility = window.items[entry], window.utilities[entry]
        item, candidate = state.index.items[code], state.scratch.candidates[chosen]
        item.utility = utility
        record.twu += max(utility, 0)
        record.valued |= utility != 0
        candidate.item, candidate.count, candidate.key = code, item.count, key_of(code)
        candidate.unpaired, candidate.untripled = item.unpaired, item.untripled
        candidate.tripled, candidate.doubts = item.tripled, 0
        chosen += item.count >= least
    return chosen


@step
def _sort_rarest_first(state: State, size: int) -> None:
    candidates = state.scratch.candidates
    for sorted_size in range(1, size):
        candidates[size], place = candidates[sorted_size], sorted_size
        while place and candidates[place - 1].count > candidates[size].count:
            candidates[place] = candidates[place - 1]
            place -= 1
        candidates[place] = candidates[size]


@step
def _common(words: Words, one: int, other: int, width: int) -> int:
    count = popcount(words[np.uint64(one)] & words[np.uint64(other)])
    for word in range(1, width):
        count += popcount(words[np.uint64(one + word)] & words[np.uint64(other + word)])
    return count


@step
def _grow(state: State, root: int, count: int, least: int, entering: bool) -> int:
    """Visit the closed sets under a root, depth first.

    A frame is a closed set. `columns[low:high]` are the columns that are frequent with it but not
    in it. Each from `next` on extends it, unless one before holds wherever that one does.
    """
    scratch, control = state.scratch, state.control[0]
    columns, words, frames = scratch.columns, scratch.words, scratch.frames
    width = (scratch.candidates[root].count + 63) >> 6
    if (2 * count + 2) * width > len(words):
        return NEEDS_SCRATCH
    fill_columns(state, root, count, width)

    # The first frame is the empty set, which only the root extends.
    frame = frames[0]
    frame.low, frame.high, frame.size, frame.key = count, 2 * count, 0, 0
    for column in range(count):
        columns[count + column] = column
        if columns[column] == root:
            frame.next = count + column
    for word in range(width):
        words[count * width + word] = ~np.uint64(0)

    depth = 0
    while True:
        frame, child = frames[depth], frames[depth + 1]
        if frame.next == frame.high:
            depth -= 1
            if depth <= 0:
                return DONE
            continue
        if 2 * frame.high - frame.low > len(columns):
            return NEEDS_SCRATCH
        control.credit -= (frame.high - frame.low) * (_COLUMN_WORK + (width >> 1))
        holders = (count + depth + 1) * width
        closed = _extend(state, depth, holders, width, least)
        frame.next += 1
        if closed:
            status = enqueue(state, child.size, child.key, root, holders, width, entering)
            if status != DONE:
                return status
            depth += 1
        elif depth == 0:
            return DONE


@step
def _extend(state: State, depth: int, holders: int, width: int, least: int) -> bool:
    """Make the next frame the closure of this one and its next column, if this is its parent."""
    candidates, columns, words = (
        state.scratch.candidates,
        state.scratch.columns,
        state.scratch.words,
    )
    frame, child = state.scratch.frames[depth], state.scratch.frames[depth + 1]
    added, count = columns[frame.next] * width, 0
    for word in range(width):
        both = words[np.uint64(holders - width + word)] & words[np.uint64(added + word)]
        words[np.uint64(holders + word)] = both
        count += popcount(both)
    high, size, key = frame.high, frame.size, frame.key
    for at in range(frame.low, frame.next):
        shared = _common(words, holders, columns[at] * width, width)
        if shared == count:
            return False
        columns[high] = columns[at]
        high += shared >= least
    child.next = high
    for at in range(frame.next, frame.high):
        shared = _common(words, holders, columns[at] * width, width)
        if shared == count:
            candidate = candidates[columns[columns[at]]]
            state.scratch.prefix[size] = candidate.item
            size, key = size + 1, key + candidate.key
        else:
            columns[high] = columns[at]
            high += shared >= least
    child.low, child.high, child.size, child.key = frame.high, high, size, key
    return True


@step
def _enqueue_whole(state: State, slot: int, entering: bool) -> int:
    """At floor 1 the transaction is a row itself, even with no other holder."""
    record, key = state.window.slots[slot], 0
    for place in range(record.size):
        item = state.scratch.prefix[place] = state.window.items[record.start + place]
        key += key_of(item)
    return enqueue(state, record.size, key, 0, 0, 0, entering) if record.size else DONE
