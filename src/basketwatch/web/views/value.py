"""The combinations that earn the most: every pair, and every longer one that is closed."""

from decimal import Decimal

import numpy as np

from basketwatch.mining import growth
from basketwatch.mining.baskets import DEFAULT_CLASS, Baskets
from basketwatch.mining.holders import HolderSearch
from basketwatch.web.views.subject import Document, Subject

_MOST = 500


def value(subject: Subject) -> Document:
    least, level = subject.about.mining.min_count, subject.level
    among, catalog = None, subject.holdings.catalog
    if subject.skus is not None:
        items = catalog.items(subject.skus, level).union(subject.skus)
        among = subject.holders({sku for item in items for sku in catalog.members(level, item)})
    bought = subject.visits(level, among=among, tries=False)
    described = {"money": subject.money(), "min_count": least, "min_count_of_longer": least}
    if not len(bought.codes):
        return subject.listing([]) | described
    starts = np.flatnonzero(np.diff(bought.owners, prepend=-1, append=-1))
    codes, classes = bought.codes.astype(np.int32), np.zeros(len(starts) - 1, np.int32)
    baskets = Baskets(starts, codes, classes, bought.items, [DEFAULT_CLASS], bought.worth)
    short = growth.characteristic(baskets, None, least, "all", max_length=2)
    longer = growth.within_budget(baskets, Decimal(0), least, {}, [])
    is_wanted = subject.wanted(level)
    wanted = np.array([is_wanted([str(name)]) for name in baskets.item_names])
    shortest, count, rows = 1 if subject.asked.singles else 2, 0, []
    for found, length in (short, shortest), (longer, 3):
        sets = found.itemsets
        passing = np.diff(sets.starts) >= length
        if len(found):
            passing &= np.logical_or.reduceat(wanted[sets.codes], sets.starts[:-1])
        count += int(passing.sum())
        rows += _best(baskets, found.take(np.flatnonzero(passing)))
    rows.sort(key=lambda row: (-row["utility"], row["items"]))
    described["min_count_of_longer"] = longer.min_count
    return subject.listing(rows[:_MOST], count) | described


def _best(baskets: Baskets, found: growth.Patterns) -> list[Document]:
    """Give the `_MOST` itemsets that earn most, and perhaps some more.

    An item earns in an itemset at most its greatest amount in each of the itemset's visits, and at
    most what it earns in all visits. So most itemsets need not be added up.
    """
    if not len(found):
        return []
    assert baskets.utilities is not None
    sets, amounts = found.itemsets, baskets.utilities.clip(0).astype(np.float64)
    greatest = np.zeros(len(baskets.item_names))
    np.maximum.at(greatest, baskets.items, amounts)
    overall = np.bincount(baskets.items, amounts, len(greatest))
    counts = found.counts.repeat(np.diff(sets.starts))
    of_items = np.minimum(counts * greatest[sets.codes], overall[sets.codes])
    bounds = np.add.reduceat(of_items, sets.starts[:-1])
    likely = np.argsort(-bounds)[: 2 * _MOST]
    bar = np.sort(HolderSearch(baskets, sets.take(likely)).tally()[1])[-_MOST:][0]
    found = found.take(np.flatnonzero(bounds >= bar))
    earned = HolderSearch(baskets, found.itemsets).tally()[1]
    best = np.argsort(-earned, stable=True)[:_MOST]
    return [
        {"items": sorted(pattern.items), "tried": [], "count": pattern.count, "utility": amount}
        for pattern, amount in zip(found.take(best), earned[best].tolist(), strict=True)
    ]
