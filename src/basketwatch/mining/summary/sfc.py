"""Liu's SFC clustering, and the steps that bound its output and its memory.

Y.-H. Liu, NTU Management Review 27(2S): a summary of frequent univariate uncertain patterns.

1. The `xi` * N patterns with the smallest sums of distances, and at least two, are the first
   medoids. Any pattern that is unrelated to all of them becomes one too.
2. k-medoids runs, for at most 25 moves.
3. Each cluster that has a member with a negative silhouette is split in the same way, until there
   is none. Every split adds a cluster, so this ends.
4. The two clusters with the closest medoids merge, as long as the result has no negative silhouette
   and its mean distance to the medoid is at most `delta` times the parts' weighted mean.
5. Up to `max_clusters` medoids are kept, each the one that most lowers the total distance and at
   least 0.6 from the others. k-medoids regroups the patterns around them.

Steps 1 to 4 are SFC, and the clusters of step 5 may have negative silhouettes. While `w` is below
0.5, two patterns with a likeness under 0.25 are unrelated: neither represents the other, however
close their supports. `max_clusters=None` turns off both that rule and step 5.

The matrix of distances between 5,000 patterns takes 100 MB. Of a longer list, the first 2,500 and
2,500 evenly spaced ones are clustered, and each of the others joins its nearest related medoid.
"""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from basketwatch.mining.compiled import Floats, Int64s
from basketwatch.mining.summary.distance import UNRELATED, Distance, Distances
from basketwatch.mining.summary.medoids import (
    NO_MEDOID,
    ROUNDING,
    Silhouettes,
    gains,
    k_medoids,
    measure_against,
    scratch_for,
    split,
)
from basketwatch.mining.summary.shapes import Shapes

MAX_CLUSTERED = 5_000
"""The most patterns whose distances are held at once: 100 MB."""

_LEAST_LIKENESS = 0.25

_DISTINCT = 0.6
"""The least distance between two medoids that are both worth a reader's time."""

_BLOCK = 2_000_000


@dataclass(frozen=True)
class Parameters:
    """`w`, `xi` and `delta` are the paper's. `max_clusters=None` keeps all of its clusters."""

    w: float = 0.1
    xi: float = 0.05
    delta: float = 1.1
    max_clusters: int | None = 20

    def __post_init__(self) -> None:
        if not (isinstance(self.w, Real) and 0 <= self.w <= 1):
            raise ValueError(f"w must be between 0 and 1, not {self.w!r}")
        if not (isinstance(self.xi, Real) and 0 < self.xi <= 1):
            raise ValueError(f"xi must be above 0 and at most 1, not {self.xi!r}")
        if not (isinstance(self.delta, Real) and self.delta >= 0):
            raise ValueError(f"delta must be a number, 0 or more, not {self.delta!r}")
        limit = self.max_clusters
        if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
            raise ValueError(f"max_clusters must be 1 or more, or None, not {limit!r}")

    def distance(self) -> Distance:
        """In a short summary by appearance, similar supports alone do not relate two patterns."""
        by_appearance = self.max_clusters is not None and self.w < 0.5
        return Distance(float(self.w), _LEAST_LIKENESS if by_appearance else 0.0)


def cluster(shapes: Shapes, weights: Floats, parameters: Parameters) -> Int64s:
    """Give each pattern's medoid, or `NO_MEDOID` if it is unrelated to all that were kept.

    `weights` say how much it matters to represent each pattern, where not all can be.
    """
    count = len(weights)
    if not count:
        return np.empty(0, np.int64)
    sample = _sample(count)
    distance = parameters.distance()
    distances = distance.between(shapes, sample, sample)
    clustered = sfc(distances, parameters.xi, parameters.delta)
    if parameters.max_clusters is not None:
        clustered = _keep_best(distances, weights[sample], clustered, parameters.max_clusters)
    medoid_of = np.full(count, NO_MEDOID)
    medoid_of[sample] = np.where(clustered == NO_MEDOID, NO_MEDOID, sample[clustered])
    if len(sample) < count:
        _attach(shapes, medoid_of, distance)
    return medoid_of


def groups(medoid_of: Int64s) -> dict[int, Int64s]:
    """Each medoid's members, ascending, with the medoids in the order of their first members."""
    order = np.argsort(medoid_of, stable=True)
    medoids, starts = np.unique(medoid_of[order], return_index=True)
    members = zip(medoids.tolist(), np.split(order, starts)[1:], strict=True)
    return dict(sorted(members, key=lambda group: group[1][0]))


def sfc(distances: Distances, xi: float, delta: float) -> Int64s:
    """Give each pattern's medoid: split until no silhouette is negative, then merge.

    Every split adds a cluster, and a cluster of one is never split, so this ends. Silhouettes
    need meet only the new clusters: no pattern is nearer to a whole than to its nearest part.
    """
    everyone = np.arange(len(distances))
    silhouettes = _unmeasured(everyone)
    medoid_of = np.zeros(len(distances), np.int64)
    unsatisfied = np.zeros(1, np.int64)
    while len(unsatisfied):
        regrouped = np.flatnonzero(np.isin(medoid_of, unsatisfied))
        split(distances, everyone, unsatisfied, float(xi), medoid_of, scratch_for(len(everyone)))
        unsatisfied = np.unique(medoid_of[_negative(distances, regrouped, medoid_of, silhouettes)])
    return _merge_closest(distances, medoid_of, delta)


def _unmeasured(patterns: Int64s) -> Silhouettes:
    return Silhouettes(patterns, np.zeros(len(patterns)), np.full(len(patterns), np.inf))


def _negative(
    distances: Distances, members: Int64s, medoid_of: Int64s, silhouettes: Silhouettes
) -> Int64s:
    """The patterns whose silhouettes are negative, once they have met the members' clusters."""
    members = members[np.argsort(medoid_of[members], stable=True)]
    starts = np.flatnonzero(np.diff(medoid_of[members], prepend=NO_MEDOID, append=NO_MEDOID))
    totals = np.empty_like(silhouettes.within)
    measure_against(distances, members, starts, medoid_of, silhouettes, totals)
    return silhouettes.patterns[silhouettes.outside < silhouettes.within - ROUNDING]


def _merge_closest(distances: Distances, medoid_of: Int64s, delta: float) -> Int64s:
    """Merge the clusters of the two closest medoids, until that would spoil them."""
    medoids = stale = np.unique(medoid_of)
    neighbour = np.empty_like(medoid_of)
    while len(medoids) > 1:
        for medoid in stale:
            others = medoids[medoids != medoid]
            neighbour[medoid] = others[distances[medoid, others].argmin()]
        closest = medoids[distances[medoids, neighbour[medoids]].argmin()]
        pair = np.array([closest, neighbour[closest]])
        merged = _merged(distances, medoid_of, pair, delta)
        if merged is None:
            break
        medoid_of, medoids = merged, np.unique(merged)
        stale = medoids[np.isin(neighbour[medoids], pair) | (medoids == merged[closest])]
    return medoid_of


def _merged(distances: Distances, medoid_of: Int64s, pair: Int64s, delta: float) -> Int64s | None:
    """The clustering with two medoids' clusters made one, or None if that one is no good."""
    parts = [np.flatnonzero(medoid_of == medoid) for medoid in pair]
    members = np.union1d(*parts)
    medoid = members[distances[np.ix_(members, members)].sum(axis=1, dtype=np.float64).argmin()]
    spreads = [_spread(distances, *part) for part in zip(pair, parts, strict=True)]
    allowed = delta * np.average(spreads, weights=[len(part) for part in parts])
    merged = medoid_of.copy()
    merged[members] = medoid
    spoiled = (
        _spread(distances, medoid, members) > allowed + ROUNDING
        or distances[medoid, members].max() >= UNRELATED
        or len(_negative(distances, np.arange(len(merged)), merged, _unmeasured(members)))
    )
    return None if spoiled else merged


def _spread(distances: Distances, medoid: int, members: Int64s) -> float:
    """The mean distance from a medoid to the other members."""
    return float(distances[medoid, members].sum(dtype=np.float64)) / max(len(members) - 1, 1)


def _keep_best(distances: Distances, weights: Floats, medoid_of: Int64s, limit: int) -> Int64s:
    """Keep the distinct medoids that represent the most, and regroup the patterns around them.

    SFC alone leaves a cluster for every few patterns. Each medoid kept is the one that most
    lowers the weighted distance from the patterns to their nearest kept medoid. Its own weight
    counts too, and a heavier member may take its place: otherwise a weak pattern that happens to
    join two families would stand for both.
    """
    candidates = np.union1d(medoid_of, np.flatnonzero(weights > weights[medoid_of]))
    nearest = np.full(len(distances), UNRELATED, np.float32)
    kept: list[int] = []
    while len(candidates) and len(kept) < limit:
        gained = np.empty(len(candidates))
        gains(distances, weights, candidates, nearest, gained)
        kept.append(candidates[(weights[candidates] * gained).argmax()])
        nearest = np.minimum(nearest, distances[kept[-1]])
        candidates = candidates[nearest[candidates] >= _DISTINCT]
    regrouped, scratch = np.empty_like(medoid_of), np.empty_like(medoid_of)
    k_medoids(distances, weights, np.arange(len(distances)), np.array(kept), regrouped, scratch)
    return regrouped


def _sample(count: int) -> Int64s:
    """All patterns if they fit. If not, half are the first ones and half are evenly spaced."""
    if count <= MAX_CLUSTERED:
        return np.arange(count)
    half = MAX_CLUSTERED // 2
    return np.concatenate([np.arange(half), half + np.arange(half) * (count - half) // half])


def _attach(shapes: Shapes, medoid_of: Int64s, distance: Distance) -> None:
    """Give each pattern without a medoid the nearest related one, a block at a time."""
    medoids = np.unique(medoid_of[medoid_of != NO_MEDOID])
    waiting = np.flatnonzero(medoid_of == NO_MEDOID)
    for block in np.array_split(waiting, 1 + len(waiting) * len(medoids) // _BLOCK):
        distances = distance.between(shapes, block, medoids)
        related = distances.min(axis=1) < UNRELATED
        medoid_of[block[related]] = medoids[distances.argmin(axis=1)[related]]
