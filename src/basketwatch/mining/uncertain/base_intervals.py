"""The three ways to cut an attribute: at its own bounds, at a resolution, or into bins.

Each takes the bounds of the transactions that have the attribute, of which there is at least one.
"""

from decimal import Decimal
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Floats

MAX_BASE_INTERVALS = 2_000


class BaseIntervals(NamedTuple):
    """Closed intervals in ascending order, which at most touch."""

    low: Floats
    high: Floats


def at_bounds(low: Floats, high: Floats) -> BaseIntervals:
    """One between each two consecutive bounds."""
    return _between(np.union1d(low, high))


def at_resolution(low: Floats, high: Floats, resolution: float) -> BaseIntervals:
    """One between each two consecutive multiples of the resolution, read as a decimal."""
    unit = Decimal(str(resolution))
    first = floor(Decimal(str(low.min())) / unit)
    last = ceil(Decimal(str(high.max())) / unit)
    check_count(last - first)
    return _between(np.array([float(multiple * unit) for multiple in range(first, last + 1)]))


def in_bins(low: Floats, high: Floats, bins: int) -> BaseIntervals:
    """At most `bins`, of about equal probability, so that a long tail does not take them all.

    No single value lies on a cut. Where all values are single, such as counts, each bin shrinks
    to those that it holds: [1, 1], [2, 2], [3, 8].
    """
    check_count(bins)
    bounds = np.union1d(low, high)
    singles = np.unique(low[low == high])
    if len(bounds) <= bins + 1 and not len(singles):
        return _between(bounds)
    spread = np.concatenate([low + (high - low) * part for part in (1 / 6, 1 / 2, 5 / 6)])
    quantiles = np.quantile(spread, np.arange(1, bins) / bins, method="inverted_cdf")
    cuts = _off_single_values(_rounded(np.unique(quantiles), bounds), singles, bounds)
    if (low == high).all():
        groups = [group for group in np.split(singles, singles.searchsorted(cuts)) if len(group)]
        return BaseIntervals(*np.array([(group[0], group[-1]) for group in groups]).T)
    return _between(np.union1d(cuts, bounds[[0, -1]]))


def check_count(count: int) -> None:
    """Refuse more base intervals than can be mined."""
    if count > MAX_BASE_INTERVALS:
        raise ValueError(
            f"{count:,} base intervals are more than the limit of {MAX_BASE_INTERVALS:,}: "
            "give fewer bins or a coarser resolution"
        )


def _between(cuts: Floats) -> BaseIntervals:
    return BaseIntervals(cuts, cuts) if len(cuts) == 1 else BaseIntervals(cuts[:-1], cuts[1:])


def _rounded(cuts: Floats, bounds: Floats) -> Floats:
    """Drop the digits that are small beside a cut's distance from its neighbours."""
    gaps = np.diff(cuts, prepend=bounds[0], append=bounds[-1])
    clearances = np.minimum(gaps[:-1], gaps[1:]).tolist()
    pairs = zip(cuts.tolist(), clearances, strict=True)
    return np.array([round(cut, -floor(log10(gap / 4))) if gap else cut for cut, gap in pairs])


def _off_single_values(cuts: Floats, singles: Floats, bounds: Floats) -> Floats:
    """Move a cut that lies on a single value halfway to the next bound, if there is one."""
    cuts = cuts[cuts < bounds[-1]]
    halfway = (cuts + bounds[bounds.searchsorted(cuts, side="right")]) / 2
    return np.unique(np.where(np.isin(cuts, singles), halfway, cuts))
