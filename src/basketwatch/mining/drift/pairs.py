"""The pairs of a miner's window, by group: those that surge, and those that are regular."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import inf, log
from typing import NamedTuple

import numpy as np

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.compiled import Int32s, Int64s, Records, bound_to_types
from basketwatch.mining.drift import kernels
from basketwatch.mining.drift.kernels import ALL, KEY, LEFT_OUT, MOST_ITEMS, Bytes
from basketwatch.mining.miner import Miner
from basketwatch.mining.table import allocation, queries
from basketwatch.mining.vocabulary import MISSING, Name
from basketwatch.mining.window.reading import between

_CELLS_PER_COUNT, _FEWEST_CELLS, _MOST_CELLS = 4, 1 << 16, 1 << 26
_REGULAR_ITEMS, _REGULAR_SAMPLE = 256, 20_000
_LIFT = 3
_SLICE, _GROUP_WORK, _SKETCHED_AT_ONCE = 4096, 100, 250

Slices = Iterator["list[Pair] | None"]
"""Pairs as they are found. None comes after a slice of work, where the caller may break off."""


class Periods(NamedTuple):
    """The baseline is [start, cutoff), and the recent period (since, until]."""

    start: float
    cutoff: float
    since: float
    until: float = inf


class Pair(NamedTuple):
    group: int
    items: tuple[Name, Name]
    recent: int = 0
    baseline: int = 0


@cache
def _count_kernel() -> Callable[..., int]:
    return bound_to_types(kernels.count, allocation.empty(), np.zeros((1, 1), "i8"), np.zeros(1))


class Pairs:
    """Follows a miner, whose transactions are in groups that are numbered from 1.

    All that it keeps is derived from the window, and none of it changes an answer.
    """

    def __init__(self, miner: Miner, min_count: int, ratio: float, chance: float) -> None:
        self._miner, self._least = miner, min_count
        self._ratio, self._evidence = float(ratio), -log(chance)
        self._due = np.zeros((MOST_ITEMS * MOST_ITEMS, KEY + 1), np.int64)
        self._sketch, self._waits = np.zeros(0, np.uint8), np.zeros((0, 2), np.int64)
        self._counts_left = 0
        """How many more counts the sketch can take before it must be made again."""
        self._since = -inf
        self._next: tuple[Bytes, Int32s] | None = None
        """The sketch that is to take over, and the slots that it lacks."""
        self._skipped = True

    def skip(self) -> None:
        """Do not search the newest transaction. Each one is either searched or skipped."""
        self._skipped, self._counts_left, self._next = True, 0, None

    def forget(self, since: float) -> None:
        """No recent period will begin before this time."""
        if since > self._since:
            self._since, self._counts_left = since, 0

    def surges(self, slot: int, periods: Periods, span: float) -> list[Pair]:
        """List the pairs of the newest transaction that surge, in its group or in `ALL`.

        `span` is the length of the recent period. O(size²), and rarely a count from the index.
        """
        window, least = self._miner.window.state, self._least
        start, _, _, _, _, size, _, _, group, _, kind, *_ = window.slots.item(slot)
        if size < 2 or kind == LEFT_OUT:
            return []
        self._counts_left -= size * (size - 1)
        if self._counts_left < 0 or self._next:
            self._renew_sketch(slot)
        items, salt = window.items[start : start + size], int(periods.cutoff + span)
        due = kernels.note(items, group, least, salt, self._sketch, self._waits, self._due)
        if not due:
            return []
        due = self._count(self._due[:due], periods)
        share = span / (span + periods.cutoff - periods.start)
        limits = least, share, self._ratio, self._evidence
        surges = kernels.settle(self._due[:due], self._waits, *limits)
        return self._pairs(self._due[:surges]) if surges else []

    def counted(self, pairs: Sequence[Pair], periods: Periods) -> Slices:
        """Count these pairs, a slice of work at a time. One with a forgotten item is left out."""
        codes, waiting = self._miner.items, list(pairs)
        while waiting:
            known = [pair for pair in waiting[-_SLICE:] if all(map(codes.__contains__, pair.items))]
            rows = [(pair.group, *map(codes.__getitem__, pair.items), 0, 0, 0) for pair in known]
            table = np.array(rows, np.int64).reshape(-1, KEY + 1)
            done = self._count(table, periods)
            waiting[-_SLICE:] = known[done:]
            yield self._pairs(table[:done])
            if waiting:
                yield None

    def holders(self, items: Sequence[Name], group: int) -> Int32s:
        """The slots of a group that hold all of these items."""
        codes = np.array([self._miner.items.get(item, MISSING) for item in items], np.int32)
        state = self._miner.state
        slots = state.scratch.holders[: queries.find_holders(state, codes)]
        chosen: Int32s = slots[self.slots()["kind"][slots] != LEFT_OUT]
        if group != ALL:
            chosen = chosen[self.groups(chosen) == group]
        return chosen

    def slots(self) -> Records:
        return self._miner.state.window.slots

    def groups(self, slots: Int32s) -> Int32s:
        groups: Int32s = self.slots()["group"][slots]
        return groups

    def shared(self, slots: Int32s, least: float) -> list[tuple[Name, int]]:
        """The items that at least so many of these slots hold, with their counts."""
        codes, counts = np.unique(self._entries(slots)[1], return_counts=True)
        names, kept = self._miner.items.names, counts >= least
        return [(names[c], n) for c, n in zip(codes[kept], counts[kept].tolist(), strict=True)]

    def regulars(self, start: float, end: float, least: int) -> Slices:
        """Find the pairs that went together so often in a period, a slice of work at a time.

        Each has a lift of 3, or is in half of the transactions of both its items.
        """
        slots = self._live(start, end)
        pause = [None] * (len(slots) > _REGULAR_SAMPLE)
        yield from pause
        groups = self.groups(slots)
        order = np.argsort(groups.astype(np.min_scalar_type(groups.max(initial=0))), kind="stable")
        by_group, bounds, work = slots[order], starts_for(np.bincount(groups)), len(slots)
        yield from pause
        yield list(self._regulars(ALL, slots, least))
        for group in np.flatnonzero(np.diff(bounds) >= least).tolist():
            if work > _REGULAR_SAMPLE:
                yield None
                work = 0
            yield list(self._regulars(group, by_group[bounds[group] : bounds[group + 1]], least))
            work += bounds[group + 1] - bounds[group] + _GROUP_WORK

    def _regulars(self, group: int, slots: Int32s, least: int) -> Iterator[Pair]:
        if len(slots) > _REGULAR_SAMPLE:
            times = self.slots()["time"][slots]
            since = np.partition(times, -_REGULAR_SAMPLE)[-_REGULAR_SAMPLE]
            latest = np.flatnonzero(times >= since)
            slots = slots[latest[times[latest].argsort(stable=True)[-_REGULAR_SAMPLE:]]]
        rows, items = self._entries(slots)
        codes, columns, counts = np.unique(items, return_inverse=True, return_counts=True)
        if len(counts) > _REGULAR_ITEMS:
            least = max(least, np.sort(counts)[-_REGULAR_ITEMS - 1] + 1)
        common = counts >= least
        if common.sum() < 2:
            return
        kept, both = common[columns], np.zeros((common.sum(), common.sum()), np.int64)
        kernels.count_together(rows[kept], (common.cumsum() - 1)[columns[kept]], both)
        each, names = counts[common], self._miner.items.names
        one, other = np.nonzero(both >= least)
        both = both[one, other]
        lifted = both * len(slots) >= _LIFT * each[one] * each[other]
        tied = 2 * both >= np.maximum(each[one], each[other])
        for first, second in codes[common][np.stack([one, other], 1)[lifted | tied]].tolist():
            yield Pair(group, (names[first], names[second]))

    def _entries(self, slots: Int32s) -> tuple[Int64s, Int32s]:
        """For every item of these slots: its slot's position among them, and its code."""
        window = self._miner.state.window
        starts, sizes = window.slots["start"][slots], window.slots["size"][slots]
        return np.repeat(np.arange(len(slots)), sizes), joined(window.items, starts, sizes)

    def _live(self, start: float, end: float) -> Int32s:
        slots = between(self._miner.window.state, start, end)
        return slots.compress(self.slots()["kind"][slots] != LEFT_OUT)

    def _renew_sketch(self, newest: int) -> None:
        """Fill a new sketch with all but the newest transaction, a slice at each call.

        The old one still bounds each count, and serves meanwhile, unless transactions were skipped.
        """
        window = self._miner.window.state
        if self._next is None:
            chosen = self._live(self._since, inf)
            sizes = window.slots["size"][chosen].astype(np.int64)
            counts = int(sizes @ (sizes - 1))
            cells = max(1 << (2 * _CELLS_PER_COUNT * counts).bit_length(), _FEWEST_CELLS)
            self._counts_left = cells // _CELLS_PER_COUNT - counts
            self._next = np.zeros(min(cells, _MOST_CELLS), np.uint8), chosen[chosen != newest]
        sketch, lacking = self._next
        if self._skipped or len(lacking) <= _SKETCHED_AT_ONCE:
            self._sketch, self._waits = sketch, np.zeros((len(sketch) // 64, 2), np.int64)
            self._skipped, self._next = False, None
        else:
            self._next = sketch, lacking[_SKETCHED_AT_ONCE:]
            lacking = np.append(lacking[:_SKETCHED_AT_ONCE], np.int32(newest))
        kernels.fill(window.slots, window.items, lacking, sketch)

    def _count(self, pairs: Int64s, periods: Periods) -> int:
        return _count_kernel()(self._miner.state, pairs, np.array(periods))

    def _pairs(self, table: Int64s) -> list[Pair]:
        names = self._miner.items.names
        return [
            Pair(group, (names[one], names[other]), recent, baseline)
            for group, one, other, recent, baseline, _ in table.tolist()
        ]
