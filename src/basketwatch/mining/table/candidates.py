"""The subsets under a root that the counters allow, listed without reading a transaction.

These candidates include every frequent subset. If all are rows already, the root is settled. A
candidate that is no row, and a branch too large to list, leave a *doubt* on their last item. Only
the items that may go with the root and a doubted item then need columns.

A small window keeps no counters, and so allows every subset. Those are few enough to list only
under a transaction's last roots, which are its commonest items and the slowest to read.
"""

import numpy as np

from basketwatch.mining.compiled import stage, step
from basketwatch.mining.table.counters import may_pair, may_triple
from basketwatch.mining.table.queue import doubt, enqueue_candidate, is_doubted
from basketwatch.mining.table.state import DONE, WANTED, State
from basketwatch.mining.table.subsets import bit, bits_below, clear, copy_words, include, span_of

PAIR_WORK = 2

_HOLDERS_PER_CANDIDATE, _BITS_PER_CANDIDATE = 16, 64
"""To look up a candidate takes about as long as to read this many holders, or bits of a column."""
_EVERYTHING = -1


@stage
def propose(state: State, root: int, length: int, least: int, entering: bool) -> int:
    """Queue the candidates depth first. `places[next:high]` may extend a frame."""
    scratch, span = state.scratch, span_of(length)
    places, top, frame = scratch.places, scratch.members[root], scratch.frames[0]
    allowance, counting = top.count // _HOLDERS_PER_CANDIDATE, state.control[0].counting
    if not counting and root + 1 < length and allowance >> min(length - root - 1, 32) == 0:
        top.doubts = _EVERYTHING
        return DONE
    frame.last, frame.key = root, top.key
    frame.next, frame.high = 0, _list_partners(state, root, root + 1, length, least, 0)
    if counting:  # Each partner would need a column.
        allowance = top.tripled * top.count * frame.high // _BITS_PER_CANDIDATE
    clear(scratch.words, 0, span)
    include(scratch.words, 0, root)
    status, depth = enqueue_candidate(state, top.key, 1, 0, root, root, entering), 0
    while depth >= 0 and status == DONE:
        frame, child = scratch.frames[np.uint64(depth)], scratch.frames[np.uint64(depth + 1)]
        if frame.next == frame.high:
            depth -= 1
            continue
        child.last, frame.next = places[np.uint64(frame.next)], frame.next + 1
        most = len(places) - frame.high - 1 if allowance > 0 else 0
        if _list_extensions(state, depth + 1, least, most):
            depth, allowance, last = depth + 1, allowance - 1, child.last
            child.key, mask = frame.key + scratch.members[np.uint64(last)].key, depth * span
            copy_words(scratch.words, mask - span, scratch.words, mask, span)
            include(scratch.words, mask, last)
            status = enqueue_candidate(state, child.key, depth + 1, mask, root, last, entering)
        else:
            doubt(top, child.last)
    return status


@step
def choose_columns(state: State, root: int, length: int, least: int) -> None:
    """Set the mask `WANTED` to those of a root's partners that its doubts need."""
    top, places, wanted = (
        state.scratch.members[root],
        state.scratch.places,
        state.scratch.masks[WANTED],
    )
    if not state.control[0].counting:
        for word in range(span_of(length)):
            wanted[word] = bits_below(length, word)
        wanted[root >> 6] ^= bit(root)
        return
    clear(wanted, 0, span_of(length))
    later = _list_partners(state, root, 0, root, least, 0)
    end = last = _list_partners(state, root, root + 1, length, least, later)
    for place in places[later:end]:
        places[last] = place
        last += is_doubted(top, place)
    for place in places[:end]:
        doubted = is_doubted(top, root) or is_doubted(top, place)
        if doubted or _goes_with_any(state, root, place, end, last, least):
            include(wanted, 0, place)


@step
def _list_partners(state: State, root: int, low: int, high: int, least: int, at: int) -> int:
    """List from `places[at]` the places of a range whose items may pair with the root."""
    members, places = state.scratch.members, state.scratch.places
    for other in range(low, high):
        places[np.uint64(at)] = other
        at += may_pair(state.index, members[root], members[np.uint64(other)], least)
    return at


@step
def _list_extensions(state: State, depth: int, least: int, most: int) -> bool:
    """Give a frame those of its parent's that may go with its last item. False if over `most`."""
    members, frames = state.scratch.members, state.scratch.frames
    parent, frame, places = frames[depth - 1], frames[depth], state.scratch.places
    frame.next = frame.high = parent.high
    for at in range(parent.next, parent.high):
        last, other = members[frame.last], members[places[at]]
        state.control[0].credit -= PAIR_WORK * depth
        fits = may_pair(state.index, last, other, least)
        for above in range(depth if fits else 0):
            fits &= may_triple(state.index, members[frames[above].last], last, other, least)
        if fits:
            if frame.high - frame.next >= most:
                return False
            places[frame.high] = places[at]
            frame.high += 1
    return True


@step
def _goes_with_any(state: State, root: int, partner: int, low: int, high: int, least: int) -> bool:
    """Say whether a partner may be with the root and one of `places[low:high]`."""
    members, places, index = state.scratch.members, state.scratch.places, state.index
    top, one = members[root], members[partner]
    for at in range(high - 1, low - 1, -1):
        other = members[places[at]]
        state.control[0].credit -= PAIR_WORK
        if may_pair(index, one, other, least) and may_triple(index, top, one, other, least):
            return True
    return False
