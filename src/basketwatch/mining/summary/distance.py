"""The distance between two patterns, of intervals or of items.

    distance = w * |s1 - s2| / max(s1, s2) + (1 - w) * (1 - likeness)
    likeness = 2 * shared / (size1 + size2) * overlap

The first line is Liu's, and the second is this project's own. A pattern's size is the summed
weight of its attributes, and `shared` is that of the attributes of both. `overlap` multiplies,
over those, the part of the shorter interval that lies in the longer. So two patterns that
contradict each other in one attribute are not alike at all.

An attribute weighs 1. An item weighs ln(1 + patterns / patterns that hold it).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.compiled import Floats, Int64s, in_place_kernel, step
from basketwatch.mining.summary.shapes import Shapes, WeightedRuns

Distances = NDArray[np.float32]

UNRELATED = 1.0
"""Two patterns at this distance never stand for each other."""


class Distance(NamedTuple):
    """Patterns that are less alike than `least_likeness` are `UNRELATED`, whatever `w` is."""

    w: float
    least_likeness: float = 0.0

    def between(self, shapes: Shapes, rows: Int64s, columns: Int64s) -> Distances:
        """The matrix of distances from some patterns to some others."""
        distances = np.empty((len(rows), len(columns)), np.float32)
        by_pattern = _select(shapes, rows, by_attribute=False)
        by_attribute = _select(shapes, columns, by_attribute=True)
        shared, overlap = np.zeros(len(columns)), np.ones(len(columns))
        _fill(by_pattern, by_attribute, self.w, self.least_likeness, shared, overlap, distances)
        return distances


class _Selection(NamedTuple):
    """Some patterns, and their runs in groups: group `g` is `starts[g]:starts[g + 1]`."""

    size: Floats
    support: Floats
    starts: Int64s
    pattern: Int64s
    attribute: Int64s
    low: Floats
    high: Floats
    weight: Floats


def _select(shapes: Shapes, patterns: Int64s, *, by_attribute: bool) -> _Selection:
    owners, codes = shapes.parts(patterns)
    size = np.bincount(owners, shapes.runs.weight[codes], len(patterns)).astype(np.float64)
    group = shapes.runs.attribute[codes] if by_attribute else owners
    groups = len(shapes.attributes) if by_attribute else len(patterns)
    order = np.argsort(group, stable=True)
    starts = group[order].searchsorted(np.arange(groups + 1))
    runs = WeightedRuns._make(field[codes[order]] for field in shapes.runs)
    return _Selection(size, shapes.support[patterns], starts, owners[order], *runs)


@in_place_kernel
def _fill(
    rows: _Selection,
    columns: _Selection,
    w: float,
    least_likeness: float,
    shared: Floats,
    overlap: Floats,
    distances: Distances,
) -> None:
    for row in range(len(rows.size)):
        for run in range(rows.starts[row], rows.starts[row + 1]):
            attribute, low, high = rows.attribute[run], rows.low[run], rows.high[run]
            for other in range(columns.starts[attribute], columns.starts[attribute + 1]):
                column = columns.pattern[other]
                shared[column] += rows.weight[run]
                overlap[column] *= _overlap(low, high, columns.low[other], columns.high[other])
        size, support = rows.size[row], rows.support[row]
        for column in range(len(columns.size)):
            likeness = min(1, 2 * shared[column] / (size + columns.size[column])) * overlap[column]
            gap = abs(support - columns.support[column]) / max(support, columns.support[column])
            distance = w * gap + (1 - w) * (1 - likeness)
            distances[row, column] = UNRELATED if likeness < least_likeness else distance
            shared[column], overlap[column] = 0.0, 1.0


@step
def _overlap(low: float, high: float, other_low: float, other_high: float) -> float:
    """The part of the shorter interval that lies in the longer."""
    common = min(high, other_high) - max(low, other_low)
    shorter = min(high - low, other_high - other_low)
    return 1.0 if common >= shorter else max(common / shorter, 0.0)
