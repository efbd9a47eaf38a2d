"""The subsets under a root that the counters allow, found without reading a transaction.

They include every frequent one. If all are rows already, the root is settled. A guess that is no
row, and a branch too large to guess, leave a *doubt* on their last item. Only the items that may
go with the root and a doubted item then need columns.
"""

import numpy as np

from basketwatch.mining.compiled import step
from basketwatch.mining.table.counters import may_pair, may_triple
from basketwatch.mining.table.queue import doubt, enqueue_guess, is_doubted
from basketwatch.mining.table.state import DONE, State

PAIR_WORK = 2

_BITS_PER_GUESS = 64
"""Filling this many bits of a column takes about as long as a guess."""


@step
def guess(state: State, root: int, size: int, least: int, entering: bool) -> int:
    """Queue the subsets depth first. `columns[next:high]` may extend a frame, one after another."""
    candidates, frames = state.scratch.candidates, state.scratch.frames
    columns, top, frame = state.scratch.columns, candidates[root], frames[0]
    frame.last, frame.key, state.scratch.prefix[0] = root, top.key, top.item
    frame.next, frame.high = 0, _list_partners(state, root, root + 1, size, least, 0)
    allowance = top.tripled * top.count * frame.high // _BITS_PER_GUESS
    status, depth = enqueue_guess(state, 1, top.key, root, root, entering), 0
    while depth >= 0 and status == DONE:
        frame, child = frames[depth], frames[depth + 1]
        if frame.next == frame.high:
            depth -= 1
            continue
        child.last, frame.next = columns[frame.next], frame.next + 1
        most = len(columns) - frame.high - 1 if allowance > 0 else 0
        if _list_extensions(state, depth + 1, least, most):
            depth, allowance, last = depth + 1, allowance - 1, candidates[child.last]
            child.key, state.scratch.prefix[depth] = frame.key + last.key, last.item
            status = enqueue_guess(state, depth + 1, child.key, root, child.last, entering)
        else:
            doubt(top, child.last)
    return status


@step
def choose_columns(state: State, root: int, size: int, least: int) -> int:
    """List the root among those of its partners that its doubts need. Returns how many."""
    candidates, columns = state.scratch.candidates, state.scratch.columns
    own = _list_partners(state, root, 0, root, least, size)
    columns[own] = root
    end = last = _list_partners(state, root, root + 1, size, least, own + 1)
    for at in range(own + 1, end):
        columns[last] = columns[at]
        last += is_doubted(candidates[root], columns[at])
    count = 0
    for at in range(size, end):
        columns[count] = columns[at]
        count += (
            at == own
            or is_doubted(candidates[root], root)
            or is_doubted(candidates[root], columns[at])
            or _goes_with_any(state, root, columns[at], end, last, least)
        )
    return count


@step
def _list_partners(state: State, root: int, low: int, high: int, least: int, at: int) -> int:
    """List from `columns[at]` the candidates of a range that may pair with the root."""
    candidates, columns = state.scratch.candidates, state.scratch.columns
    for other in range(low, high):
        columns[np.uint64(at)] = other
        at += may_pair(state.index, candidates[root], candidates[np.uint64(other)], least)
    return at


@step
def _list_extensions(state: State, depth: int, least: int, most: int) -> bool:
    """Give a frame those of its parent's that may go with its last item. False if over `most`."""
    candidates, frames = state.scratch.candidates, state.scratch.frames
    parent, frame, columns = frames[depth - 1], frames[depth], state.scratch.columns
    frame.next = frame.high = parent.high
    for at in range(parent.next, parent.high):
        last, other = candidates[frame.last], candidates[columns[at]]
        state.control[0].credit -= PAIR_WORK * depth
        fits = may_pair(state.index, last, other, least)
        for above in range(depth if fits else 0):
            fits &= may_triple(state.index, candidates[frames[above].last], last, other, least)
        if fits:
            if frame.high - frame.next >= most:
                return False
            columns[frame.high] = columns[at]
            frame.high += 1
    return True


@step
def _goes_with_any(state: State, root: int, partner: int, low: int, high: int, least: int) -> bool:
    """Whether a partner may be with the root and one of `columns[low:high]`."""
    candidates, columns, index = state.scratch.candidates, state.scratch.columns, state.index
    top, one = candidates[root], candidates[partner]
    for at in range(high - 1, low - 1, -1):
        other = candidates[columns[at]]
        state.control[0].credit -= PAIR_WORK
        if may_pair(index, one, other, least) and may_triple(index, top, one, other, least):
            return True
    return False
