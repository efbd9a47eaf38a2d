"""Count what ranking needs of each pattern: its splits, its sources and its classes."""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import (
    Floats,
    Int64s,
    Words,
    in_place_kernel,
    popcount,
    step,
    trailing_zeros,
)
from basketwatch.mining.growth import Patterns
from basketwatch.mining.ranking.bitmaps import NONE, ClassBitmaps, lay_out

_ONE = np.uint64(1)


class Tally(NamedTuple):
    part: Int64s
    rest: Int64s
    """For each item of each pattern, as in `Itemsets.codes`: the transactions of the pattern's
    classes that hold the item's part, and those that hold all the other parts."""
    sources: Int64s
    """For each pattern: distinct sources. A transaction that names none is one of its own."""
    named: Int64s
    """The transactions that name a source."""
    classes: Int64s
    """The classes in which it occurs,"""
    exposure: Int64s
    """and their summed sizes."""
    by_class: Int64s
    """If asked for: rows of a class and a count, `classes[p]` of them for each pattern in turn."""

    def expected(self, patterns: Patterns) -> Floats:
        """Give the most that chance would give, over the splits of a part from the rest."""
        firsts = patterns.itemsets.starts[:-1]
        counts: Floats = np.maximum.reduceat(self.part * self.rest, firsts) / patterns.totals
        return counts


class _Scratch(NamedTuple):
    within: Words
    """The transactions of the pattern's classes."""
    whole: Words
    """Those of them that hold every part so far,"""
    nearly: Words
    """and those that lack just one."""
    rows: Int64s
    firsts: Int64s
    """Item `i` of the pattern is in the part whose bitmap is `rows[firsts[i]]`."""
    last_met: Int64s
    """By source: a pattern."""


def tally(
    baskets: Baskets, patterns: Patterns, parts: Int64s | None = None, *, by_class: bool = False
) -> Tally:
    """Each item is a part, together with those of its pattern that are equal to it in `parts`."""
    sets = patterns.itemsets
    layout, items = lay_out(baskets, sets)
    pairs = np.minimum(patterns.counts, len(layout.class_sizes)).sum() if by_class else 0
    part, rest = np.empty((2, len(items)), np.int64)
    sources, named, classes, exposure = np.zeros((4, len(patterns)), np.int64)
    found = Tally(part, rest, sources, named, classes, exposure, np.empty((pairs, 2), np.int64))
    within, whole, nearly = np.empty((3, len(layout.class_of)), np.uint64)
    rows, firsts = np.empty((2, np.diff(sets.starts).max(initial=0)), np.int64)
    scratch = _Scratch(within, whole, nearly, rows, firsts, np.full(len(baskets), NONE))
    parts = items if parts is None else parts
    _tally(layout, sets.starts, items, parts, patterns.class_bits(), scratch, found)
    return found


@in_place_kernel
def _tally(
    layout: ClassBitmaps,
    starts: Int64s,
    items: Int64s,
    parts: Int64s,
    classes: Words,
    scratch: _Scratch,
    found: Tally,
) -> None:
    within, whole, nearly, rows, firsts, _ = scratch
    bitmaps, taken, written = layout.bitmaps, 0, 0
    spare = len(bitmaps) - len(rows)  # The rows after these are for parts of several items.
    for pattern in range(len(starts) - 1):
        low, size = starts[pattern], starts[pattern + 1] - starts[pattern]
        if taken + size > spare:
            for item in range(len(layout.row_of)):
                layout.row_of[item] = NONE
            taken = 0
        for index in range(size):
            taken = _draw(layout, items[low + index], taken)
            rows[index] = layout.row_of[items[low + index]]
            first = firsts[index] = _first(parts, low, index)
            if first < index:
                _intersect(bitmaps, rows[first], rows[index], spare + first)
                rows[first] = spare + first

        for word in range(len(within)):
            class_ = layout.class_of[word]
            inside = classes[pattern, class_ >> 6] >> np.uint64(class_ & 63) & _ONE
            within[word] = whole[word] = layout.filled[word] * inside
            nearly[word] = 0
        for index in range(size):
            if firsts[index] == index:
                part = bitmaps[rows[index]]
                for word in range(len(within)):
                    nearly[word] = nearly[word] & part[word] | whole[word] & ~part[word]
                    whole[word] &= part[word]

        count, written = _spread(layout, scratch, pattern, found, written)
        for index in range(size):
            part, held, lacked = bitmaps[rows[firsts[index]]], 0, 0
            for word in range(len(within)):
                held += popcount(within[word] & part[word])
                lacked += popcount(nearly[word] & ~part[word])
            found.part[low + index] = held
            found.rest[low + index] = count + lacked


@step
def _draw(layout: ClassBitmaps, item: int, taken: int) -> int:
    """Give an item the next row if it has none, and say how many are taken then."""
    if layout.row_of[item] != NONE:
        return taken
    layout.row_of[item], bitmap = taken, layout.bitmaps[taken]
    for word in range(len(bitmap)):
        bitmap[word] = 0
    for index in range(layout.starts[item], layout.starts[item + 1]):
        bit = layout.bit_of[layout.transactions[index]]
        bitmap[bit >> 6] |= _ONE << np.uint64(bit & 63)
    return taken + 1


@step
def _first(parts: Int64s, low: int, index: int) -> int:
    first = 0
    while parts[low + first] != parts[low + index]:
        first += 1
    return first


@step
def _intersect(bitmaps: Words, left: int, right: int, both: int) -> None:
    for word in range(bitmaps.shape[1]):
        bitmaps[both, word] = bitmaps[left, word] & bitmaps[right, word]


@step
def _spread(
    layout: ClassBitmaps, scratch: _Scratch, pattern: int, found: Tally, written: int
) -> tuple[int, int]:
    """Go through the pattern's transactions. Gives their count, and the rows of `by_class` used."""
    count, repeats, current = 0, 0, NONE
    for word in range(len(scratch.whole)):
        bits, class_ = scratch.whole[word], layout.class_of[word]
        if not bits:
            continue
        count += popcount(bits)
        if class_ != current:
            current = class_
            found.classes[pattern] += 1
            found.exposure[pattern] += layout.class_sizes[class_]
            if len(found.by_class):
                found.by_class[written, 0], found.by_class[written, 1] = class_, 0
                written += 1
        if len(found.by_class):
            found.by_class[written - 1, 1] += popcount(bits)
        while bits and len(layout.source_of):
            source = layout.source_of[64 * word + trailing_zeros(bits)]
            bits &= bits - _ONE
            if source != NONE:
                found.named[pattern] += 1
                repeats += scratch.last_met[source] == pattern
                scratch.last_met[source] = pattern
    found.sources[pattern] = count - repeats
    return count, written
