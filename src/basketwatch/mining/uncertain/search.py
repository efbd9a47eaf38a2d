"""The depth-first search for frequent U2 patterns.

A pattern is extended only with later attributes, and only while it is frequent: a further
attribute multiplies each transaction's probability by at most 1.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Floats, Int32s, Int64s, in_place_kernel, step
from basketwatch.mining.uncertain.cells import Cells, Runs, Weighted, share_within

MAX_PATTERNS = 5_000_000
MAX_STEPS = 2_000_000_000

_ROUNDING = 1e-10
"""A sum that falls short of the threshold by this share of it has reached it."""


class Found(NamedTuple):
    """Pattern `p` is pattern `parent[p]` and one more run. Pattern 0 is the empty one."""

    parent: Int32s
    run: Int32s
    size: Int32s
    support: Floats


class _Path(NamedTuple):
    """For each size, the rows that may hold the pattern in hand, and the weight that does."""

    length: Int64s
    rows: Int32s
    weight: Floats


def search(cells: Cells, rows: Weighted, runs: Runs, min_expected: float) -> Found:
    """Find every pattern whose expected support reaches `min_expected`."""
    capacity = MAX_PATTERNS + 1
    parent, run, size, pending = np.zeros((4, capacity), np.int32)
    found = Found(parent, run, size, np.zeros(capacity))
    shape = rows.low.shape
    path = _Path(np.zeros(shape[0], np.int64), np.empty(shape, np.int32), np.empty(shape))
    path.length[0], path.rows[0], path.weight[0] = shape[1], np.arange(shape[1]), rows.weight
    below = np.zeros(len(cells.low) + 1)
    threshold = min_expected * (1 - _ROUNDING)
    count = _search(cells, rows, runs, threshold, MAX_STEPS, found, path, pending, below)
    if count < 0:
        raise too_large()
    return Found(parent[:count], run[:count], size[:count], found.support[:count])


def too_large() -> ValueError:
    """The refusal of a search that passes either limit."""
    return ValueError(
        f"the result is too large (the limits are {MAX_PATTERNS:,} patterns and "
        f"{MAX_STEPS:,} steps): raise min_expected, or lower max_width or bins"
    )


@in_place_kernel
def _search(
    cells: Cells,
    rows: Weighted,
    runs: Runs,
    threshold: float,
    steps: int,
    found: Found,
    path: _Path,
    pending: Int32s,
    below: Floats,
) -> int:
    """Fill `found`, and give its length, or -1 on running out of room or steps."""
    attributes = len(rows.low)
    count = waiting = 1
    while waiting:
        waiting -= 1
        pattern = pending[waiting]
        size = found.size[pattern]
        later = 0
        if size:
            steps -= _narrow(rows, runs, found.run[pattern], path, size)
            later = runs.attribute[found.run[pattern]] + 1
        for attribute in range(later, attributes):
            steps -= _accumulate(cells, rows, attribute, path, size, below)
            steps -= runs.starts[attribute + 1] - runs.starts[attribute]
            for run in range(runs.starts[attribute], runs.starts[attribute + 1]):
                support = below[runs.stop[run]] - below[runs.first[run]]
                if support < threshold:
                    continue
                if count == len(found.run):
                    return -1
                found.parent[count], found.run[count] = pattern, run
                found.size[count], found.support[count] = size + 1, support
                if attribute + 1 < attributes:
                    pending[waiting] = count
                    waiting += 1
                count += 1
        if steps < 0:
            return -1
    return count


@step
def _narrow(rows: Weighted, runs: Runs, run: int, path: _Path, size: int) -> int:
    """Keep those of the parent's rows that reach into a run. Gives the steps taken."""
    attribute, first, stop = runs.attribute[run], runs.first[run], runs.stop[run]
    kept = 0
    for position in range(path.length[size - 1]):
        row = path.rows[size - 1, position]
        if max(first, rows.first[attribute, row]) < min(stop, rows.stop[attribute, row]):
            low, high = rows.low[attribute, row], rows.high[attribute, row]
            share = share_within(low, high, runs.low[run], runs.high[run])
            path.rows[size, kept] = row
            path.weight[size, kept] = path.weight[size - 1, position] * share
            kept += 1
    path.length[size] = kept
    return int(path.length[size - 1])


@step
def _accumulate(
    cells: Cells, rows: Weighted, attribute: int, path: _Path, size: int, below: Floats
) -> int:
    """Set `below[c]` to the pattern's weight in the attribute's cells before `c`."""
    start, end = cells.starts[attribute], cells.starts[attribute + 1]
    for cell in range(start, end + 1):
        below[cell] = 0.0
    steps = path.length[size]
    for position in range(path.length[size]):
        row = path.rows[size, position]
        low, high = rows.low[attribute, row], rows.high[attribute, row]
        for cell in range(rows.first[attribute, row], rows.stop[attribute, row]):
            share = share_within(low, high, cells.low[cell], cells.high[cell])
            below[cell + 1] += path.weight[size, position] * share
            steps += 1
    for cell in range(start, end):
        below[cell + 1] += below[cell]
    return int(steps)
