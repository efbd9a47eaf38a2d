"""Searches a root's holders for closed subsets, depth first.

This is LCM's prefix-preserving extension (Uno, Asai, Uchida and Arimura, 2004). A closed set grows
by one later item, and then takes in every item that all the remaining holders have. If one of those
comes before the added item, the same set is reached by another path, and this one is given up.

`scratch.words` holds the holders' masks, then the columns, then a mask and a bitmap of holders for
each frame.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.blocks import count_short_blocks
from basketwatch.mining.compiled import Words, leading_zeros, popcount, stage, step, trailing_zeros
from basketwatch.mining.table import columns
from basketwatch.mining.table.queue import ALL_HOLDERS, enqueue, flush
from basketwatch.mining.table.state import DONE, NEEDS_SCRATCH, SEEN, SHARED, State
from basketwatch.mining.table.subsets import bit, bits_below, copy_words, include, span_of

# Work is counted in units of about a nanosecond.
_COLUMN_WORK = 4


class _Shape(NamedTuple):
    span: int
    """The words of a mask."""
    plane: int
    """Word `w` of the mask of holder `h` is `words[w * plane + h]`."""
    width: int
    """The words of a column: one, or whole blocks."""
    columns: int
    """Where the columns start."""


@stage
def search(state: State, root: int, length: int, least: int, entering: bool) -> int:
    """Queue the closed subsets under a root. `places[next:high]` may extend a frame."""
    scratch, control, count = state.scratch, state.control[0], state.scratch.members[root].count
    span, plane = span_of(length), 64 * span_of(count + 1)
    if span * plane + (2 * length + 10) * (span + span_of(count) + 3) > len(scratch.words):
        return NEEDS_SCRATCH
    if control.queued_slots + count >= len(state.queue.slots):
        status, control.queued_slots = flush(state, entering), 0
        if status != DONE:
            return status
    kept = columns.gather(state, root, length, plane)
    shape = _Shape(span, plane, 1 if kept <= 64 else (kept + 255 >> 8) << 2, span * plane)
    first, stride = shape.columns + (length + 7) * shape.width, span + shape.width
    if not _close_root(state, root, shape, first):
        return DONE
    frame, slots = scratch.frames[0], control.queued_slots
    if frame.high and kept >= least:
        columns.transpose(state, length, kept, plane, shape.columns, shape.width)
        _keep_frequent(state, shape, first + span, kept, least)
        control.queued_slots += kept
    else:
        frame.high = 0

    status, depth = enqueue(state, frame.key, frame.size, first, ALL_HOLDERS, root, entering), 0
    while depth >= 0 and status == DONE:
        frame, child = scratch.frames[np.uint64(depth)], scratch.frames[np.uint64(depth + 1)]
        if frame.next == frame.high:
            depth -= 1
        elif 2 * frame.high - frame.next > len(scratch.places):
            return NEEDS_SCRATCH
        elif _extend(state, depth, first + depth * stride, shape, least):
            mask = first + (depth + 1) * stride
            status = enqueue(state, child.key, child.size, mask, shape.width, slots, entering)
            depth += child.next < child.high
    return status


@step
def _close_root(state: State, root: int, shape: _Shape, mask: int) -> bool:
    """Make the first frame the root's closure, unless that has an earlier item."""
    scratch, frame = state.scratch, state.scratch.frames[0]
    key, size, high = scratch.members[root].key, 1, 0
    for word in range(shape.span):
        shared, earlier = scratch.masks[SHARED, word], bits_below(root, word)
        if shared & earlier:
            return False
        scratch.words[mask + word], others = shared, scratch.masks[SEEN, word] & ~(shared | earlier)
        while shared:
            key += scratch.members[np.uint64(64 * word + trailing_zeros(shared))].key
            size, shared = size + 1, shared & shared - bit(0)
        while others:
            scratch.places[np.uint64(high)] = 64 * word + trailing_zeros(others)
            high, others = high + 1, others & others - bit(0)
    include(scratch.words, mask, root)
    frame.key, frame.size, frame.next, frame.high = key, size, 0, high
    return True


@step
def _keep_frequent(state: State, shape: _Shape, holders: int, kept: int, least: int) -> None:
    """Give the first frame all the holders, and only the extensions that enough of them have."""
    words, places, frame, high = (
        state.scratch.words,
        state.scratch.places,
        state.scratch.frames[0],
        0,
    )
    for word in range(shape.width):
        words[np.uint64(holders + word)] = bits_below(kept, word)
    if least > 1:
        for place in places[: frame.high]:
            places[np.uint64(high)] = place
            high += _count_both(words, holders, shape, place) >= least
        frame.high = high


@step
def _count_both(words: Words, holders: int, shape: _Shape, place: int) -> int:
    column = shape.columns + place * shape.width
    if shape.width == 1:
        return popcount(words[np.uint64(holders)] & words[np.uint64(column)])
    return count_short_blocks(words, holders, column, shape.width)


@step
def _extend(state: State, depth: int, mask: int, shape: _Shape, least: int) -> bool:
    """Make the next frame the closure of this one and its next item, if this is its parent."""
    scratch, words, places = state.scratch, state.scratch.words, state.scratch.places
    frame, child = scratch.frames[np.uint64(depth)], scratch.frames[np.uint64(depth + 1)]
    added, first, end = places[np.uint64(frame.next)], frame.next + 1, frame.high
    frame.next, own = first, mask + shape.span + shape.width
    holders, column, count = own + shape.span, shape.columns + added * shape.width, 0
    for word in range(shape.width):
        both = words[np.uint64(own - shape.width + word)] & words[np.uint64(column + word)]
        words[np.uint64(holders + word)] = both
        count += popcount(both)
    state.control[0].credit -= (end - first + 4) * (_COLUMN_WORK + (shape.width >> 2))
    if _has_earlier_item(state, mask, holders, shape, added):
        return False
    copy_words(words, mask, words, own, shape.span)
    include(words, own, added)
    high, size, key = end, frame.size + 1, frame.key + scratch.members[np.uint32(added)].key
    for at in range(first, end):
        place = places[np.uint64(at)]
        shared = _count_both(words, holders, shape, place)
        if shared == count:
            include(words, own, place)
            size, key = size + 1, key + scratch.members[np.uint32(place)].key
        else:
            places[np.uint64(high)] = place
            high += shared >= least
    child.next, child.high, child.size, child.key = end, high, size, key
    return True


@step
def _has_earlier_item(state: State, mask: int, holders: int, shape: _Shape, added: int) -> bool:
    """Say whether these holders all have an item that is before `added` and not in the mask.

    Only an item that both the first and the last of them have is worth testing.
    """
    words, low, high = state.scratch.words, 0, shape.width - 1
    while not words[np.uint64(holders + low)]:
        low += 1
    while not words[np.uint64(holders + high)]:
        high -= 1
    first = 64 * low + trailing_zeros(words[np.uint64(holders + low)])
    last = 64 * high + 63 - leading_zeros(words[np.uint64(holders + high)])
    for word in range((added >> 6) + 1):
        masks = word * shape.plane
        suspects = words[np.uint64(masks + first)] & words[np.uint64(masks + last)]
        suspects &= state.scratch.masks[SEEN, word] & ~words[np.uint64(mask + word)]
        suspects &= bits_below(added, word)
        while suspects:
            column, at = shape.columns + (64 * word + trailing_zeros(suspects)) * shape.width, low
            while not words[np.uint64(holders + at)] & ~words[np.uint64(column + at)]:
                if at == high:
                    return True
                at += 1
            suspects &= suspects - bit(0)
    return False
