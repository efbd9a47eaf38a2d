"""The current itemset, and its subsets as masks.

Kernels compare many rows and transactions with one itemset: the transaction that is entering or
leaving, or the itemset of a query. Each of its items knows its place in it, so a comparison is
O(1) for an item. A subset is then a mask: a run of `scratch.words` with a bit for each place.
"""

import numpy as np

from basketwatch.mining.compiled import Words, step
from basketwatch.mining.table.state import NONE, State

EVERY = -1
"""In place of where a mask starts: the subset is the whole of the current itemset."""


@step
def set_current(state: State, place: int, item: int) -> None:
    state.scratch.current[np.uint64(place)] = item
    state.index.items[np.uint64(item)].place = place


@step
def place_of(state: State, length: int, item: int) -> int:
    """Say where an item is among the first `length` of the current itemset, or NONE."""
    place: int = state.index.items[np.uint64(item)].place
    return place if place < length and state.scratch.current[np.uint64(place)] == item else NONE


@step
def span_of(length: int) -> int:
    """Count the words of a mask over this many places."""
    return (length + 63) >> 6


@step
def bit(place: int) -> np.uint64:
    return np.uint64(1) << np.uint64(place & 63)


@step
def bits_below(place: int, word: int) -> np.uint64:
    """Return those bits of one word of a mask that are for places before this one."""
    ahead = place - 64 * word
    return ~np.uint64(0) if ahead >= 64 else bit(max(ahead, 0)) - np.uint64(1)


@step
def include(words: Words, mask: int, place: int) -> None:
    words[np.uint64(mask + (place >> 6))] |= bit(place)


@step
def includes(words: Words, mask: int, place: int) -> bool:
    return bool(words[np.uint64(mask + (place >> 6))] & bit(place))


@step
def copy_words(source: Words, start: int, copy: Words, at: int, count: int) -> None:
    """Copy one word or more. A `while` keeps LLVM from a vector loop, which is slow to enter."""
    copy[np.uint64(at)] = source[np.uint64(start)]
    while count > 1:
        count -= 1
        copy[np.uint64(at + count)] = source[np.uint64(start + count)]


@step
def clear(words: Words, mask: int, span: int) -> None:
    words[np.uint64(mask)] = 0
    for word in range(1, span):
        words[np.uint64(mask + word)] = 0
