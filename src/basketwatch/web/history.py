"""The support of patterns in earlier snapshots."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.engine.snapshot import Pattern

MOST_POINTS = 90
_SPAN = timedelta(days=180)


class Point(NamedTuple):
    """One snapshot: its patterns' hashes in order, and their supports."""

    time: datetime
    keys: NDArray[np.int64]
    supports: NDArray[np.float32]


def extended(
    history: Sequence[Point], time: datetime, patterns: Sequence[Pattern], most: int
) -> list[Point]:
    """Add a snapshot. Past `most` points the most crowded one goes, so the rest stay spread out."""
    keys = _keys(patterns)
    order = keys.argsort()
    supports = np.array([pattern.support for pattern in patterns], np.float32)
    points = [point for point in history if time - _SPAN <= point.time < time]
    points.append(Point(time, keys[order], supports[order]))
    while len(points) > max(most, 2):
        inner = range(1, len(points) - 1)
        del points[min(inner, key=lambda at: points[at + 1].time - points[at - 1].time)]
    return points


def supports(history: Sequence[Point], patterns: Sequence[Pattern]) -> NDArray[np.float64]:
    """A row for each pattern and a column for each point; NaN where it was not published."""
    keys = _keys(patterns)
    table = np.full((len(keys), len(history)), np.nan)
    for column, point in enumerate(history):
        if len(point.keys):
            places = point.keys.searchsorted(keys).clip(max=len(point.keys) - 1)
            known = point.keys[places] == keys
            table[known, column] = point.supports[places[known]]
    return table.round(7)


def _keys(patterns: Sequence[Pattern]) -> NDArray[np.int64]:
    return np.array([hash((pattern.items, pattern.tried)) for pattern in patterns], np.int64)
