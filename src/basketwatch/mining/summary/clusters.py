"""`summarize`, and what it reports of each cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from basketwatch.mining.baskets import listed
from basketwatch.mining.compiled import Int64s
from basketwatch.mining.summary import shapes as shape
from basketwatch.mining.summary.medoids import NO_MEDOID
from basketwatch.mining.summary.sfc import Parameters, cluster, groups
from basketwatch.mining.summary.shapes import Shapes
from basketwatch.mining.uncertain.patterns import Interval
from basketwatch.mining.vocabulary import Name

Pattern = TypeVar("Pattern")


@dataclass(frozen=True, eq=False, repr=False)
class Members(Sequence[Pattern]):
    """Some of the patterns, in their given order, made into objects only when read."""

    patterns: Sequence[Pattern]
    positions: Int64s

    def __len__(self) -> int:
        return len(self.positions)

    @overload
    def __getitem__(self, index: int) -> Pattern: ...
    @overload
    def __getitem__(self, index: slice) -> list[Pattern]: ...
    def __getitem__(self, index: int | slice) -> Pattern | list[Pattern]:
        if isinstance(index, slice):
            return [self.patterns[position] for position in self.positions[index].tolist()]
        return self.patterns[int(self.positions[index])]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Members: {len(self):,}>"


@dataclass(frozen=True)
class Cluster(Generic[Pattern]):
    """Similar patterns, and the one that stands for them."""

    medoid: Pattern
    position: int
    """The medoid's, among the patterns."""
    members: Members[Pattern]
    """The medoid is one of them."""
    min_support: float
    max_support: float
    ranges: dict[Name, Interval]
    """Each attribute's lowest and highest bound. Empty for item sets."""
    attributes: list[Name]
    """The members' attributes or items, those of the most members first."""
    max_attributes: int
    remainder: bool
    """Whether these are the patterns that fit no other cluster. Its `medoid` is just the first."""


def summarize(
    patterns: Iterable[Pattern],
    *,
    w: float = Parameters.w,
    xi: float = Parameters.xi,
    delta: float = Parameters.delta,
    max_clusters: int | None = Parameters.max_clusters,
    weights: ArrayLike | None = None,
) -> list[Cluster[Pattern]]:
    """Cluster the patterns of `mine_uncertain` or of `mine`. Each is in exactly one cluster.

    `w` is the part of the distance that comes from support and not from appearance. `xi` is the
    share of a cluster's patterns that become medoids when it is split. `delta` is the factor by
    which a merge may raise the mean distance to the medoid.

    The largest cluster is first, and the remainder, if any, is last. `max_clusters=None` gives
    SFC's own clusters, which are many. `weights` say how much it matters to represent each
    pattern, where `max_clusters` does not allow all to be.

    >>> from basketwatch import mine
    >>> baskets = [["jeans", "belt"], ["jeans", "belt", "hat"], ["dress", "bag"]] * 2
    >>> clusters = summarize(mine(baskets, min_count=2), max_clusters=2)
    >>> [sorted(cluster.attributes) for cluster in clusters]
    [['belt', 'hat', 'jeans'], ['bag', 'dress']]
    """
    parameters = Parameters(w, xi, delta, max_clusters)
    given = patterns if isinstance(patterns, Sequence) else listed(patterns, "patterns")
    shapes = shape.of_patterns(given)
    weights = np.ones(len(given)) if weights is None else np.array(weights, np.float64)
    if weights.shape != (len(given),) or not ((weights > 0) & np.isfinite(weights)).all():
        raise ValueError("weights must hold a number above 0 for each pattern")
    found = groups(cluster(shapes, weights, parameters))
    remainder = found.pop(NO_MEDOID, None)
    ranked = sorted(found.items(), key=lambda group: -len(group[1]))
    if remainder is not None:
        if len(ranked) == max_clusters:
            least = np.argmin([weights[medoid] * weights[own].sum() for medoid, own in ranked])
            remainder = np.union1d(remainder, ranked.pop(least)[1])
        ranked.append((NO_MEDOID, remainder))
    return [_report(given, shapes, medoid, members) for medoid, members in ranked]


def _report(
    patterns: Sequence[Pattern], shapes: Shapes, medoid: int, members: Int64s
) -> Cluster[Pattern]:
    runs, holders = np.unique(shapes.parts(members)[1], return_counts=True)
    codes, slots = np.unique(shapes.runs.attribute[runs], return_inverse=True)
    names = [shapes.attributes[code] for code in codes.tolist()]
    low, high = np.full(len(names), np.inf), np.full(len(names), -np.inf)
    np.minimum.at(low, slots, shapes.runs.low[runs])
    np.maximum.at(high, slots, shapes.runs.high[runs])
    ranges = dict(zip(names, zip(low.tolist(), high.tolist(), strict=True), strict=True))
    remainder = medoid == NO_MEDOID
    position = int(members[0]) if remainder else medoid
    return Cluster(
        medoid=patterns[position],
        position=position,
        members=Members(patterns, members),
        min_support=float(shapes.support[members].min()),
        max_support=float(shapes.support[members].max()),
        ranges={} if shapes.are_items else ranges,
        attributes=[names[slot] for slot in np.argsort(-np.bincount(slots, holders), stable=True)],
        max_attributes=int((shapes.starts[members + 1] - shapes.starts[members]).max()),
        remainder=remainder,
    )
