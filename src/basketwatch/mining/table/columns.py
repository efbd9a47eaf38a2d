"""Reads what a root's holders share with the current transaction: as masks, then as columns.

A holder's *mask* has a bit for each place of the current itemset whose item it has. Most items
write their bit once, into the `marks` of all their slots, and every root then reads it there. A
very common item is not worth that, and each root probes its bitmap instead.

A *column* is the same bits the other way round: for one item, a bit for each of the holders.
"""

import numpy as np

from basketwatch.mining.blocks import transpose_byte
from basketwatch.mining.compiled import leading_zeros, popcount, step, trailing_zeros, wide
from basketwatch.mining.table.index import in_bitmap
from basketwatch.mining.table.state import MARKED, SEEN, SHARED, WANTED, State
from basketwatch.mining.table.subsets import bit, bits_below, span_of

_SLOTS_PER_MARK = 8
"""Clearing this many neighbouring marks takes about as long as clearing one that is apart."""


@step
def mark(state: State, length: int, most: int) -> None:
    """Mark each wanted item that has no bitmap, or has no more than `most` holders."""
    scratch, slots = state.scratch, len(state.window.slots)
    for word in range(span_of(length)):
        marks = scratch.marks[word * slots :]
        unmarked = scratch.masks[WANTED, word] & ~scratch.masks[MARKED, word]
        while unmarked:
            place, unmarked = 64 * word + trailing_zeros(unmarked), unmarked & unmarked - bit(0)
            member = scratch.members[np.uint64(place)]
            if not member.bitmap or member.count <= most:
                for slot in state.index.postings[member.start : member.start + member.count]:
                    marks[np.uint32(slot)] |= bit(place)
                scratch.masks[MARKED, word] |= bit(place)
                state.control[0].credit -= member.count


@step
def unmark(state: State, length: int) -> None:
    scratch, slots = state.scratch, len(state.window.slots)
    for word in range(span_of(length)):
        marks, marked = (
            scratch.marks[word * slots : (word + 1) * slots],
            scratch.masks[MARKED, word],
        )
        scratch.masks[MARKED, word] = 0
        while marked:
            place = 64 * word + 63 - leading_zeros(marked)
            member, marked = scratch.members[np.uint64(place)], marked ^ bit(place)
            if _SLOTS_PER_MARK * member.count > slots:
                for slot in range(slots):
                    marks[np.uint64(slot)] = 0
                break
            for slot in state.index.postings[member.start : member.start + member.count]:
                marks[np.uint32(slot)] = 0


@step
def gather(state: State, root: int, length: int, plane: int) -> int:
    """Write the masks of a root's holders to `words`, and their slots to `queue.slots`.

    Word `w` of the masks starts at `w * plane`. A holder that has no item after the root counts
    for the root alone, and is left out if that is safe. It returns how many are kept, and sets
    the masks `SHARED` (by all the holders) and `SEEN` (in any that is kept).
    """
    scratch, index, top = state.scratch, state.index, state.scratch.members[np.uint64(root)]
    holders, slots = index.postings[top.start : top.start + top.count], len(state.window.slots)
    kept_slots = state.queue.slots[state.control[0].queued_slots :]
    # An earlier item can be in all of the root's holders only if it is just as common.
    keep_all = length > 64 or (root > 0 and scratch.members[root - 1].count == top.count)
    kept = np.uint64(0)
    for word in range(span_of(length)):
        marks, masks = scratch.marks[word * slots :], scratch.words[word * plane :]
        wanted, kept = scratch.masks[WANTED, word], np.uint64(0)
        later, probed = wanted & ~bits_below(root, word), wanted & ~scratch.masks[MARKED, word]
        state.control[0].credit -= top.count * (1 + popcount(probed))
        for slot in holders:
            mask, bits = marks[np.uint32(slot)] if probed != wanted else np.uint64(0), probed
            while bits:
                place, bits = trailing_zeros(bits), bits & bits - bit(0)
                bitmap = scratch.members[np.uint64(64 * word + place)].bitmap
                mask |= in_bitmap(index, bitmap, slot) << np.uint64(place)
            masks[kept], kept_slots[kept] = mask, slot
            kept += np.uint64((mask & later != 0) | keep_all)
        shared, seen = wanted if kept == top.count else np.uint64(0), np.uint64(0)
        for at in range(kept):
            shared, seen = shared & masks[at], seen | masks[at]
        scratch.masks[SHARED, word], scratch.masks[SEEN, word] = shared, seen & wanted
    return wide(kept)


@step
def transpose(state: State, length: int, kept: int, plane: int, start: int, width: int) -> None:
    """Write the column of each place that was seen at `words[start + place * width]`.

    Its bits after the first `kept` may be anything.
    """
    words = state.scratch.words
    for first in range(0, length, 8):
        if state.scratch.masks[SEEN, first >> 6] >> np.uint64(first & 63) & np.uint64(0xFF):
            masks, column = (first >> 6) * plane, start + first * width
            for word in range(span_of(kept)):
                transpose_byte(words, masks + 64 * word, first & 63, column + word, width)
            state.control[0].credit -= kept >> 2
