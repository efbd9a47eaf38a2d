"""The kernels of SFC: the loops over the matrix of distances.

A clustering is one array, `medoid_of`, which gives each pattern's medoid.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Floats, Int64s, in_place_kernel, step
from basketwatch.mining.summary.distance import UNRELATED, Distances

NO_MEDOID = -1

ROUNDING = 1e-6
"""Distances are single precision: a smaller difference is a tie."""

_MAX_MOVES = 25
"""Medoids that start in one spot can take hundreds of moves to spread out, for little gain."""


class Silhouettes(NamedTuple):
    """Some patterns' mean distances to their own cluster, and to the nearest other one."""

    patterns: Int64s
    within: Floats
    outside: Floats


class Scratch(NamedTuple):
    """Each has room for every pattern."""

    members: Int64s
    cluster: Int64s
    medoids: Int64s
    ones: Floats
    totals: Floats
    gaps: Floats


def scratch_for(count: int) -> Scratch:
    return Scratch._make([*np.empty((3, count), np.int64), *np.ones((3, count))])


@in_place_kernel
def k_medoids(
    distances: Distances,
    weights: Floats,
    members: Int64s,
    medoids: Int64s,
    medoid_of: Int64s,
    cluster: Int64s,
) -> None:
    """Assign the members and move the medoids in turn, until no move lowers the total distance.

    A medoid never gives way to a member of less weight. A member that is unrelated to every
    medoid gets `NO_MEDOID`.
    """
    moves, moved = 0, True
    while moved:
        for member in members:
            medoid_of[member] = _nearest(distances, member, medoids)
        if moves == _MAX_MOVES:
            break
        moves, moved = moves + 1, False
        for slot in range(len(medoids)):
            medoid = medoids[slot]
            own = cluster[: _gather(members, medoid_of, medoid, cluster)]
            least = _total(distances, weights, medoid, own)
            for member in own:
                total = _total(distances, weights, member, own)
                if total < least * (1 - ROUNDING) and weights[member] >= weights[medoid]:
                    medoids[slot], least, moved = member, total, True


@in_place_kernel
def split(
    distances: Distances,
    everyone: Int64s,
    unsatisfied: Int64s,
    xi: float,
    medoid_of: Int64s,
    scratch: Scratch,
) -> None:
    """Break up the clusters of these medoids, each into at least two."""
    listed, cluster, medoids, ones, totals, gaps = scratch
    for medoid in unsatisfied:
        members = listed[: _gather(everyone, medoid_of, medoid, listed)]
        for member in members:
            totals[member] = _total(distances, ones, member, members)
        wanted = max(2, int(xi * len(members) + 0.5))
        count = _seed(distances, members, totals, wanted, medoids, gaps)
        k_medoids(distances, ones, members, medoids[:count], medoid_of, cluster)
        for member in members:
            if medoid_of[member] == NO_MEDOID:
                medoid_of[member] = member


@in_place_kernel
def measure_against(
    distances: Distances,
    members: Int64s,
    starts: Int64s,
    medoid_of: Int64s,
    silhouettes: Silhouettes,
    totals: Floats,
) -> None:
    """Bring silhouettes up to date with the clusters `members[starts[c]:starts[c + 1]]`."""
    patterns, within, outside = silhouettes
    for cluster in range(len(starts) - 1):
        own = members[starts[cluster] : starts[cluster + 1]]
        for slot in range(len(patterns)):
            totals[slot] = 0.0
        for member in own:
            for slot in range(len(patterns)):
                totals[slot] += distances[member, patterns[slot]]
        for slot in range(len(patterns)):
            if medoid_of[patterns[slot]] == medoid_of[own[0]]:
                within[slot] = totals[slot] / max(len(own) - 1, 1)
            else:
                outside[slot] = min(outside[slot], totals[slot] / len(own))


@in_place_kernel
def gains(
    distances: Distances, weights: Floats, candidates: Int64s, nearest: Distances, gained: Floats
) -> None:
    """How much each candidate would lower the weighted distance to the `nearest` medoids."""
    for slot in range(len(candidates)):
        gain = 0.0
        for pattern in range(len(nearest)):
            nearer = nearest[pattern] - distances[candidates[slot], pattern]
            gain += weights[pattern] * nearer * (nearer > 0)
        gained[slot] = gain


@step
def _seed(
    distances: Distances, members: Int64s, totals: Floats, wanted: int, medoids: Int64s, gap: Floats
) -> int:
    """Take the `wanted` most central members, and then any that are unrelated to all taken.

    The most central patterns all belong to the largest family. Without the second rule, the
    small families would be dealt out among its medoids. Copies of a medoid are passed over.
    """
    for position in range(len(members)):
        gap[position] = UNRELATED
    for count in range(len(members)):
        least_gap = 0.0 if count < 2 else ROUNDING if count < wanted else UNRELATED
        best, least = NO_MEDOID, np.inf
        for position in range(len(members)):
            if gap[position] >= least_gap and totals[members[position]] < least:
                best, least = members[position], totals[members[position]]
        if best == NO_MEDOID:
            return count
        medoids[count], totals[best] = best, np.inf
        for position in range(len(members)):
            gap[position] = min(gap[position], distances[best, members[position]])
    return len(members)


@step
def _nearest(distances: Distances, pattern: int, medoids: Int64s) -> int:
    nearest, least = NO_MEDOID, UNRELATED
    for medoid in medoids:
        if medoid == pattern:
            return pattern
        if distances[pattern, medoid] < least:
            nearest, least = medoid, distances[pattern, medoid]
    return nearest


@step
def _gather(patterns: Int64s, medoid_of: Int64s, medoid: int, listed: Int64s) -> int:
    """Put those of the patterns that belong to a medoid in `listed`, and count them."""
    count = 0
    for pattern in patterns:
        if medoid_of[pattern] == medoid:
            listed[count] = pattern
            count += 1
    return count


@step
def _total(distances: Distances, weights: Floats, pattern: int, others: Int64s) -> float:
    total = 0.0
    for other in others:
        total += weights[other] * distances[pattern, other]
    return total
