"""What the window's fittings were like: those that sold, and those that did not."""

from collections.abc import Callable, Mapping
from math import log, nan, sqrt
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from basketwatch.alerts.subjects import MEASURE
from basketwatch.engine.snapshot import FittingGroup, Fittings, FittingTheme, Interval
from basketwatch.mining.compiled import Floats
from basketwatch.mining.summary import Cluster, summarize
from basketwatch.mining.uncertain import UncertainPattern, mine_intervals
from basketwatch.mining.vocabulary import Name
from basketwatch.mining.window.window import Frozen
from basketwatch.visits.records import Measures

ATTRIBUTES = ("seconds", "garments", "price", "to_till")

_BINS, _WIDEST_RUN = 24, 3
_LEAST_SHARE = 0.05
_MOST_THEMES = 7
_MISSING = (nan, nan)
_LOW, _HIGH = 0, 1

_SAMPLE = 4_000
_RARE = 0.002
_ORDINARY = 0.1
"""The weight of a pattern that is no more common in its group than in the other."""

_MOST_MINED = 250_000
"""Of more fittings than this, a sample is summarised."""

NOTES = [MEASURE + attribute for attribute in ATTRIBUTES]
"""A fitting is stored as these notes. The value of each is its two bounds, in 32 bits each."""
_pack, _unpack = Struct(f"{2 * len(NOTES)}f").pack, Struct(f"{len(NOTES)}q").unpack


def note_values(fitting: Measures) -> tuple[int, ...]:
    prices, to_till = fitting.prices or _MISSING, fitting.to_till or _MISSING
    return _unpack(_pack(*fitting.seconds, *fitting.garments, *prices, *to_till))


def summarize_fittings(window: Frozen, min_count: int, decimals: int) -> Fittings:
    walks = window.notes(MEASURE + "to_till").view(np.float32)[::2]
    unsold = int(np.isnan(walks).sum())
    return summarize_sample(
        lambda one_in: _bounds(window, one_in, 10**decimals), len(walks) - unsold, unsold, min_count
    )


def summarize_sample(
    sample: Callable[[int], Floats], sold: int, unsold: int, min_count: int
) -> Fittings:
    """Mine each group's interval patterns over the same bins, and cluster them.

    `sample(n)` gives the bounds of one in n of the fittings, by fitting, attribute and side.
    """
    bounds = sample(1 + (sold + unsold) // _MOST_MINED)
    among = ~np.isnan(bounds[:, ATTRIBUTES.index("to_till"), _LOW])
    found = Fittings(
        sold=_group(bounds, among, min_count), unsold=_group(bounds, ~among, min_count)
    )
    found.sold.fittings, found.unsold.fittings = sold, unsold
    return found


def _bounds(window: Frozen, one_in: int, minor_units: int) -> Floats:
    """Give them by fitting, attribute and side. They are sorted, so arrival changes no sum."""
    values = np.stack([window.notes(name, one_in) for name in NOTES], axis=1)
    rows = values.take(np.lexsort(values.T), axis=0).view(np.float32)
    bounds = rows.astype(float).round(3).reshape(-1, len(ATTRIBUTES), 2)
    bounds[:, ATTRIBUTES.index("price")] /= minor_units
    return bounds


def _group(bounds: Floats, among: NDArray[np.bool], min_count: int) -> FittingGroup:
    size = int(among.sum())
    if size < min_count:
        return FittingGroup(fittings=size)
    least = max(min_count, _LEAST_SHARE * size)
    low, high = bounds[..., _LOW], bounds[..., _HIGH]
    patterns = mine_intervals(ATTRIBUTES, low, high, least, _WIDEST_RUN, bins=_BINS, among=among)
    others = bounds.compress(~among, axis=0)
    sample = others[:: 1 + len(others) // _SAMPLE].copy()
    weights = [_weight(pattern, size, sample) for pattern in patterns]
    clusters = summarize(patterns, max_clusters=_MOST_THEMES, weights=weights)
    themes = [_theme(cluster, size, others) for cluster in clusters if not cluster.remainder]
    # That only sold fittings reach the till does not set them apart in any useful way.
    themes.sort(key=lambda theme: ("to_till" in theme.intervals, theme.other_share - theme.share))
    return FittingGroup(fittings=size, patterns=len(patterns), themes=themes)


def _weight(pattern: UncertainPattern, size: int, others: Floats) -> float:
    """More for a pattern that sets its group apart, so that it becomes a representative."""
    if "to_till" in pattern.intervals:
        return _ORDINARY
    share, other = pattern.expected_support / size, _share(others, _named(pattern.intervals))
    return _ORDINARY + max(log((share + _RARE) / (other + _RARE)), 0) * sqrt(sqrt(share))


def _theme(cluster: Cluster[UncertainPattern], size: int, others: Floats) -> FittingTheme:
    intervals = _named(cluster.medoid.intervals)
    return FittingTheme(
        intervals=intervals,
        share=cluster.medoid.expected_support / size,
        other_share=_share(others, intervals),
        members=len(cluster.members),
        shares=(cluster.min_support / size, cluster.max_support / size),
        ranges=_named(cluster.ranges),
        sentence=", ".join(_phrase(name, *interval) for name, interval in intervals.items()),
    )


def _named(intervals: Mapping[Name, Interval]) -> dict[str, Interval]:
    return {name: intervals[name] for name in ATTRIBUTES if name in intervals}


def _share(bounds: Floats, intervals: Mapping[str, Interval]) -> float:
    """The expected share of these fittings that lies in all the intervals."""
    chance = np.ones(len(bounds))
    for name, (start, end) in intervals.items():
        low, high = bounds[:, ATTRIBUTES.index(name)].T
        inside = np.minimum(high, end) - np.maximum(low, start)
        chance *= np.divide(inside, high - low, out=1.0 * (inside == 0), where=high > low).clip(0)
    return float(chance.sum()) / max(len(bounds), 1)


def _phrase(attribute: str, low: float, high: float) -> str:
    if attribute == "garments":
        return f"{_span(low, high, 0)} garment{'s' * (high > 1)}"
    if attribute == "price":
        return f"priced {_span(low, high, 0)}"
    where = "in the room" if attribute == "seconds" else "to the till"
    return f"{_span(low / 60, high / 60, 1)} min {where}"


def _span(low: float, high: float, decimals: int) -> str:
    return " to ".join(dict.fromkeys(f"{bound:,.{decimals}f}" for bound in (low, high)))
