"""Runs the search on threads, within limits, and gathers its patterns in a fixed order.

The root's children are the branches. Each is searched whole by whichever thread claims it, and
its patterns have their own place in the result. Work and size are sums over the branches, so
neither the result nor the verdict on a limit depends on the threads.

Python cannot interrupt a kernel, so each one pauses several times a second. That is when a thread
learns that Ctrl-C, or a limit, has stopped the run.
"""

import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Int32s, Int64s
from basketwatch.mining.growth.database import Ranking
from basketwatch.mining.growth.goal import Goal
from basketwatch.mining.growth.search import search
from basketwatch.mining.growth.stack import (
    ROOT,
    Stack,
    at_root,
    headroom_for,
    new_stack,
    with_headroom,
)
from basketwatch.mining.growth.trail import Family, Output, unfold
from basketwatch.mining.itemsets import Itemsets

_MAX_THREADS = 8
_WORK_ALONE = 1_000_000
"""A search that ends within this is not worth a thread."""
_WORK_BETWEEN_PAUSES = 50_000_000
_TRAIL_BETWEEN_PAUSES = 2**18
_BYTES_PER_PATTERN = 24
_BYTES_PER_ITEM = 4


class Limits(NamedTuple):
    work: int
    bytes: int
    patterns: int


class Found(NamedTuple):
    itemsets: Itemsets
    counts: Int64s
    totals: Int64s


class TooLargeError(Exception):
    """The result would pass a limit of size."""


class TooLongError(Exception):
    """The search would pass the limit of work."""


def bytes_of(patterns: int, items: int) -> int:
    """The size of a result with this many patterns, and this many items among them."""
    return _BYTES_PER_PATTERN * patterns + _BYTES_PER_ITEM * items


def available_threads() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(_MAX_THREADS, len(affinity(0)) if affinity else os.cpu_count() or 1)


def find(ranking: Ranking, goal: Goal, limits: Limits, threads: int) -> Found:
    return _Run(ranking, goal, limits).find(threads)


class _Run:
    def __init__(self, ranking: Ranking, goal: Goal, limits: Limits) -> None:
        self._ranking, self._goal, self._limits = ranking, goal, limits
        self._headroom = headroom_for(ranking.database)
        self._stack = new_stack(ranking.database, goal.min_count, _TRAIL_BETWEEN_PAUSES)
        self._claimed = np.zeros(1, np.int64)
        self._sizes = np.zeros((2, len(ranking.codes) + 1), np.int64)
        """The patterns of each branch, and their items."""
        self._work = 0
        self._lock = threading.Lock()
        self._stopped = False

    def find(self, threads: int) -> Found:
        trails: list[list[Int32s]] = [[]]
        if len(self._ranking.codes):
            trails[0].append(self._advance(self._stack, _WORK_ALONE))
        with ThreadPoolExecutor(threads, "growth") as pool:
            try:
                if self._stack.progress["depth"][0] >= ROOT:
                    stacks = [self._stack, *(at_root(self._stack) for _ in range(threads - 1))]
                    first, *others = pool.map(self._search, stacks)
                    trails = [trails[0] + first, *others]
                patterns, items = self._sizes.sum(axis=1)
                pattern_cursors, code_cursors = self._sizes.cumsum(axis=1) - self._sizes
                output = _output(pattern_cursors, code_cursors, patterns, items)
                each = pool.map if len(trails) > 1 else map
                list(each(lambda own: self._write(own, output), trails))
            finally:
                self._stopped = True
        itemsets = Itemsets(output.starts, output.codes, self._ranking.item_names)
        return Found(itemsets, output.counts, output.totals)

    def _search(self, stack: Stack) -> list[Int32s]:
        trails = []
        while stack.progress["depth"][0] >= ROOT and not self._stopped:
            stack = with_headroom(stack, self._headroom)
            trails.append(self._advance(stack, _WORK_BETWEEN_PAUSES))
        return trails

    def _advance(self, stack: Stack, allowance: int) -> Int32s:
        """Search up to the next pause, and hold what that adds against the limits."""
        database, limits = self._ranking.database, self._limits
        search(database, self._goal, stack, self._headroom, self._claimed, allowance)
        trail = stack.trail[: stack.progress["written"][0]].copy()
        sizes = np.zeros_like(self._sizes)
        for _ in self._unfolding(trail, _output(sizes[0], sizes[1], 0, 0)):
            with self._lock:
                self._sizes += sizes
                patterns, items = self._sizes.sum(axis=1)
            if patterns > limits.patterns or bytes_of(patterns, items) > limits.bytes:
                raise TooLargeError
            sizes.fill(0)
        with self._lock:
            self._work += stack.progress["work"][0]
            if self._work > limits.work:
                raise TooLongError
        return trail

    def _write(self, trails: list[Int32s], output: Output) -> None:
        for trail in trails:
            deque(self._unfolding(trail, output), maxlen=0)

    def _unfolding(self, trail: Int32s, output: Output) -> Iterator[None]:
        """Unfold a trail, and yield at each pause."""
        database, codes = self._ranking.database, self._ranking.codes
        family = Family.like(self._stack)
        while len(trail) and not self._stopped:
            trail = trail[unfold(database, self._goal, trail, codes, family, output) :]
            yield


def _output(pattern_cursors: Int64s, code_cursors: Int64s, patterns: int, items: int) -> Output:
    starts = np.empty(patterns + 1, np.int64)
    starts[0] = 0
    counts, totals = np.empty((2, patterns), np.int64)
    return Output(pattern_cursors, code_cursors, starts, np.empty(items, np.int32), counts, totals)
