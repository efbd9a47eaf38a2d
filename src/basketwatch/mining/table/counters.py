"""Bounds on how many transactions hold a pair or a triple, at a cost that ignores the window.

Every pair of items is counted, and every triple of *tripled* items, which are the common ones.
Each shares its counter with others. So a counter under the floor proves a set infrequent.
"""

import numpy as np

from basketwatch.mining.compiled import Record, in_place_kernel, prefetch, step
from basketwatch.mining.keys import key_of
from basketwatch.mining.table.state import Counters, State, VerticalIndex

MOST_PAIRED, MOST_TRIPLED = 256, 64
"""A transaction with more such items would crowd the counters. It counts for all their sets."""

_MOST_PREFETCHED = 128
STUCK = 2**16 - 1
"""A counter that gets here stays, which keeps it an upper bound."""


@step
def may_pair(index: VerticalIndex, one: Record, other: Record, least: int) -> bool:
    """Return False only if fewer than `least` transactions hold both of these items."""
    uncounted = min(one.unpaired, other.unpaired)
    return _reaches(index.pairs, one.key ^ other.key, uncounted, least)


@step
def may_triple(index: VerticalIndex, one: Record, other: Record, third: Record, least: int) -> bool:
    """Return False only if fewer than `least` transactions hold all three of these items."""
    if not (one.tripled and other.tripled and third.tripled):
        return True
    uncounted = min(min(one.untripled, other.untripled), third.untripled)
    return _reaches(index.triples, one.key ^ other.key ^ third.key, uncounted, least)


@step
def _reaches(counters: Counters, key: int, uncounted: int, least: int) -> bool:
    return bool(counters[np.uint64(key & (len(counters) - 1))] + uncounted >= min(least, STUCK))


@step
def _change(counters: Counters, key: int, change: int) -> None:
    at = np.uint64(key & (len(counters) - 1))
    counters[at] += change * (counters[at] != STUCK)


@step
def prefetch_pairs(state: State, slot: int) -> None:
    """Start to load an entering transaction's pair counters, which its walk will read."""
    record, pairs, keys = state.window.slots[slot], state.index.pairs, state.scratch.members
    for later in range(record.size if record.size <= _MOST_PREFETCHED else 0):
        key = keys[later].key = key_of(state.window.items[record.start + later])
        for earlier in range(later):
            prefetch(pairs, (key ^ keys[earlier].key) & (len(pairs) - 1))


@step
def count_pairs(state: State, slot: int, change: int) -> None:
    record, listed = state.window.slots[slot], state.scratch.members
    for later in range(record.size):
        item = state.window.items[record.start + later]
        if record.size > MOST_PAIRED:
            state.index.items[item].unpaired += change
            continue
        key = listed[later].key = key_of(item)
        for earlier in range(later):
            _change(state.index.pairs, key ^ listed[earlier].key, change)


@step
def count_triples(state: State, slot: int, change: int) -> None:
    record, listed, size = state.window.slots[slot], state.scratch.members, 0
    for entry in range(record.start, record.start + record.size):
        item = state.window.items[entry]
        state.scratch.places[size], listed[size].key = item, key_of(item)
        size += state.index.items[item].tripled
    for last in range(size):
        if size > MOST_TRIPLED:
            state.index.items[state.scratch.places[last]].untripled += change
            continue
        for middle in range(last):
            key = listed[last].key ^ listed[middle].key
            for first in range(middle):
                _change(state.index.triples, key ^ listed[first].key, change)
            state.control[0].triples += change * middle


@in_place_kernel
def fill(state: State, pairs: bool, triples: bool) -> None:
    """Count the window in those counters that have been emptied."""
    for slot in range(len(state.window.slots)):
        if pairs and state.window.slots[slot].indexed:
            count_pairs(state, slot, +1)
        if triples and state.window.slots[slot].indexed:
            count_triples(state, slot, +1)
