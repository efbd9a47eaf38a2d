"""Transactions laid over the base intervals, as the search reads them.

A cell is a base interval, or a single value that lies where two of them touch and so belongs to
both. A run is then a range of cells, and no probability is counted twice.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Floats, Int64s, in_place_kernel, step
from basketwatch.mining.uncertain.base_intervals import BaseIntervals

_MAX_GRID = 300_000
_MAX_BLOCK = 100


class Cells(NamedTuple):
    """Those of attribute `a` are `starts[a]` up to `starts[a + 1]`, in ascending order."""

    starts: Int64s
    low: Floats
    high: Floats


class Weighted(NamedTuple):
    """Weighted transactions. Attribute `a` of row `r` covers cells `first[a, r]:stop[a, r]`."""

    weight: Floats
    low: Floats
    high: Floats
    first: Int64s
    stop: Int64s


class Runs(NamedTuple):
    """Those of attribute `a` are `starts[a]` up to `starts[a + 1]`; each is cells `first:stop`."""

    starts: Int64s
    attribute: Int64s
    first: Int64s
    stop: Int64s
    low: Floats
    high: Floats


class _Spread(NamedTuple):
    """Where one row may lie in a grid of some of the attributes, and with what probability."""

    shape: Int64s
    places: Int64s
    weights: Floats


def lay_out(
    low: Floats, high: Floats, bases: Sequence[BaseIntervals], widths: Sequence[int]
) -> tuple[Cells, Weighted, Runs]:
    """Arrange matrices that have a row for each attribute, with runs of up to these widths."""
    cells, covered, runs = [], [], []
    offset = 0
    for attribute, (base, width) in enumerate(zip(bases, widths, strict=True)):
        own = _cells_of(base, low[attribute][low[attribute] == high[attribute]])
        cells.append(own)
        covered.append(offset + _covered(own, low[attribute], high[attribute]))
        runs.append(_runs_of(base, width, own, offset))
        offset += len(own.low)
    first, stop = np.stack(covered, axis=1)
    run_counts = [len(columns[0]) for columns in runs]
    return (
        Cells(_starts([len(own.low) for own in cells]), *np.concatenate(cells, axis=1)),
        Weighted(np.ones(low.shape[1]), low, high, first, stop),
        Runs(
            _starts(run_counts),
            np.repeat(np.arange(len(runs)), run_counts),
            *(np.concatenate(column) for column in zip(*runs, strict=True)),
        ),
    )


def condensed(cells: Cells, rows: Weighted) -> Weighted:
    """Rows with the same expected supports, one for each combination of cells, if that pays.

    Expected support is linear in each attribute's probabilities, so a combination can stand for
    all transactions, weighted by their probability of lying in it. The search then takes the
    same time however many transactions there are, and however wide their intervals. Either way
    the rows come sorted, so that those of one pattern lie together in memory.
    """
    missing = (rows.first == rows.stop).any(axis=1)
    shape = (np.diff(cells.starts) + missing).tolist()
    if prod(shape) > min(_MAX_GRID, 32 * len(rows.weight)):
        order = np.lexsort(rows.first[::-1])
        return Weighted._make(column.take(order, axis=-1) for column in rows)
    outer = next(a for a in range(len(shape) + 1) if prod(shape[a:]) <= _MAX_BLOCK)
    grid = np.zeros((prod(shape[:outer]), prod(shape[outer:])))
    spread = _Spread(np.array(shape), np.zeros(grid.size, np.int64), np.zeros(grid.size))
    _pour(cells, rows, outer, spread, np.zeros(grid.shape[1]), grid)
    occupied = np.flatnonzero(grid)
    first = np.array(np.unravel_index(occupied, shape)) + cells.starts[:-1, None]
    stop = np.minimum(first + 1, cells.starts[1:, None])
    low, high = cells.low[stop - 1], cells.high[stop - 1]
    return Weighted(grid.ravel()[occupied], low, high, first, stop)


@step
def share_within(low: float, high: float, start: float, end: float) -> float:
    """The probability that a measurement falls between `start` and `end`, which it reaches."""
    if start <= low and high <= end:
        return 1.0
    return (min(high, end) - max(low, start)) / (high - low)


@in_place_kernel
def _pour(
    cells: Cells, rows: Weighted, outer: int, spread: _Spread, block: Floats, grid: Floats
) -> None:
    """Add each row to the grid: a block of the later attributes at each place of the others."""
    for row in range(len(rows.weight)):
        for place in range(len(block)):
            block[place] = 0.0
        for index in range(_spread(cells, rows, row, outer, len(spread.shape), spread)):
            block[spread.places[index]] = spread.weights[index]
        for index in range(_spread(cells, rows, row, 0, outer, spread)):
            line, weight = spread.places[index], spread.weights[index]
            for place in range(len(block)):
                grid[line, place] += weight * block[place]


@step
def _spread(cells: Cells, rows: Weighted, row: int, start: int, end: int, spread: _Spread) -> int:
    """Multiply a row's places by each attribute from `start` up to `end`, and count them."""
    shape, places, weights = spread
    count, places[0], weights[0] = 1, 0, 1.0
    for attribute in range(start, end):
        low, high = rows.low[attribute, row], rows.high[attribute, row]
        first = rows.first[attribute, row]
        width = rows.stop[attribute, row] - first
        for extra in range(max(width, 1) - 1, -1, -1):
            own, share = shape[attribute] - 1, 1.0  # The last place is for being missing.
            if width:
                own = first + extra - cells.starts[attribute]
                share = share_within(low, high, cells.low[first + extra], cells.high[first + extra])
            for index in range(count):
                places[count * extra + index] = places[index] * shape[attribute] + own
                weights[count * extra + index] = weights[index] * share
        count *= max(width, 1)
    return count


def _starts(counts: Sequence[int]) -> Int64s:
    return np.cumsum([0, *counts])


def _cells_of(base: BaseIntervals, singles: Floats) -> BaseIntervals:
    shared = np.intersect1d(base.high[:-1][base.high[:-1] == base.low[1:]], singles)
    return BaseIntervals(*(np.sort(np.concatenate([side, shared])) for side in base))


def _covered(cells: BaseIntervals, low: Floats, high: Floats) -> Int64s:
    """The first cell that each measurement covers, and the one after its last; none if missing."""
    first = cells.high.searchsorted(low, side="right")
    stop = cells.low.searchsorted(high, side="left")
    # A single value takes the first cell that reaches it, unless it has a cell to itself.
    reaching = np.minimum(cells.high.searchsorted(low, side="left"), len(cells.low) - 1)
    following = np.minimum(reaching + 1, len(cells.low) - 1)
    own = np.where(cells.high[following] == low, following, reaching)
    return np.where(np.isnan(low), 0, np.where(low == high, [own, own + 1], [first, stop]))


def _runs_of(
    base: BaseIntervals, width: int, cells: BaseIntervals, offset: int
) -> tuple[Int64s, Int64s, Floats, Floats]:
    count = len(base.low)
    first, extra = np.nonzero(np.add.outer(np.arange(count), np.arange(width)) < count)
    low, high = base.low[first], base.high[first + extra]
    first_cell = cells.low.searchsorted(low, side="left")
    stop_cell = cells.high.searchsorted(high, side="right")
    return offset + first_cell, offset + stop_cell, low, high
