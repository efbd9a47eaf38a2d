"""Themes: the families in a ranked list of item sets.

First, an item is merged with an earlier one if the two occur together and have 60% of their company
(the items that either occurs with) in common. So shirt with jeans and blazer with belt are one
theme when all four make an outfit. A staple, which is in 4% of transactions and has three unlike
partners, ties nothing.

Then `sfc` runs. In its step 5 the set at position `p` weighs 1 / (20 + `p`), so a small family at
the top beats a large one at the bottom.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.summary import shapes
from basketwatch.mining.summary.medoids import NO_MEDOID
from basketwatch.mining.summary.sfc import Parameters, cluster, groups
from basketwatch.mining.vocabulary import Name

_HALF_WEIGHT_RANK = 20
_SAME_COMPANY = 0.6
_STAPLE_SHARE, _STAPLE_PARTNERS = 0.04, 3
"""A staple is in this share of the transactions, and goes with this many unlike items."""


class Theme(NamedTuple):
    """Positions in the list of item sets. The members ascend, and include the representative."""

    representative: int
    members: list[int]


def find_themes(
    itemsets: Sequence[Collection[Name]],
    supports: Sequence[float],
    max_themes: int = 20,
    shares: Mapping[Name, float] | None = None,
) -> list[Theme]:
    """Group item sets that are listed best first, into themes in the order of their best members.

    Items that keep the same company, such as the parts of an outfit, count as one. Every member
    shares one with its representative, and a set that fits no theme is left out. Early sets count
    for more, so a small family at the top beats a large one at the bottom. Given the `shares` of
    transactions that hold each item, staples such as milk tie no sets together.

    >>> find_themes([{"jeans", "belt"}, {"hat"}, {"jeans", "belt", "shirt"}], [0.2, 0.2, 0.1])
    [Theme(representative=0, members=[0, 2]), Theme(representative=1, members=[1])]
    """
    parameters = Parameters(max_clusters=max_themes)
    weights = 1 / (_HALF_WEIGHT_RANK + np.arange(len(itemsets)))
    leader = leaders(itemsets)
    merged = [{leader[item] for item in items} for items in itemsets]
    if shares:
        merged = _without_staples(merged, shares)
    found = groups(cluster(shapes.of_sets(merged, supports), weights, parameters))
    found.pop(NO_MEDOID, None)
    return [Theme(medoid, members.tolist()) for medoid, members in found.items()]


def _without_staples(itemsets: list[set[Name]], shares: Mapping[Name, float]) -> list[set[Name]]:
    """Leave the staples out of each set. A set of nothing else keeps its rarest."""
    staples = {
        item
        for item, company in _company(itemsets).items()
        if shares.get(item, 0) >= _STAPLE_SHARE and len(company - {item}) >= _STAPLE_PARTNERS
    }
    return [
        items - staples or set(sorted(items, key=lambda item: (shares[item], repr(item)))[:1])
        for items in itemsets
    ]


def _company(itemsets: Sequence[Collection[Name]]) -> dict[Name, set[Name]]:
    """For each item, all the items of the sets that hold it."""
    company: defaultdict[Name, set[Name]] = defaultdict(set)
    for items in itemsets:
        for item in sorted(items, key=repr):
            company[item].update(items)
    return company


def leaders(itemsets: Sequence[Collection[Name]]) -> dict[Name, Name]:
    """For each item, the first leader that it occurs with and whose company is mostly its own.

    An item that finds no leader is one.
    """
    company = _company(itemsets)
    leader: dict[Name, Name] = {}
    places: dict[Name, int] = {}
    for item, own in company.items():
        for other in sorted(places.keys() & own, key=places.__getitem__):
            shared = len(own & company[other])
            if shared >= _SAME_COMPANY * (len(own) + len(company[other]) - shared):
                leader[item] = other
                break
        else:
            leader[item], places[item] = item, len(places)
    return leader
