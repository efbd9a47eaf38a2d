"""What each store carries and sells, and so which of its pairs can be compared with its peers'."""

import numpy as np
import polars as pl

from basketwatch.reports import chance
from basketwatch.reports.period import Period
from basketwatch.reports.visits import Flags, Integers, Visits

LEAST_TOGETHER = 10
_COMMON_RATE = 0.1
"""An item is an add-on if this share of the anchor's visits take it, or if the two go together."""
_CELLS_AT_ONCE = 2**20


class Stock:
    """A store's *peers* for a pair are the other stores that carry and sell both of its items.

    The assortment decides where the SKUs that it lists are carried. Any other is carried where it
    is sold. The matrices have a row for each common item, and a column for each store.
    """

    def __init__(self, period: Period, skus: Visits, visits: Visits, level: str) -> None:
        self._stores, stores = visits.store_names, len(visits.store_names)
        common = np.bincount(visits.codes, minlength=len(visits.items)) >= LEAST_TOGETHER
        self._rows = np.where(common, common.cumsum() - 1, -1)
        sales = self._by_store(visits.codes, visits.stores[visits.owners])
        declared = _declared(period, skus, visits, level)
        self._carried = (sales if declared is None else self._by_store(*declared)) > 0
        self._sales = sales * self._carried
        buyers = np.bincount(visits.owners, minlength=len(visits.stores)) > 0
        self._receipts = np.bincount(visits.stores[buyers], minlength=stores)
        self._together = self._pairs(visits)

    def sellers(self, anchor: int, add_on: int) -> Flags:
        flags: Flags = np.logical_and(*self._sales[self._rows[[anchor, add_on]]])
        return flags

    def comparisons(self, period: Period) -> pl.DataFrame:
        """Give a row for each asked `store`, anchor `a` and add-on `b` that can be compared.

        It has the anchor's `visits`, the `hits` among them, the `peer_rate`, and the surprise
        that is `needed` for a row.
        """
        together = self._together
        pairs = together.group_by("a", "b").agg(chain=pl.sum("hits"))
        pairs = pairs.filter(pl.col("chain") >= LEAST_TOGETHER)
        pairs = pl.concat([pairs, pairs.select(a="b", b="a", chain="chain")])
        step = max(_CELLS_AT_ONCE // len(self._stores), 1)
        cells = pl.concat(
            self._cells(pairs[at : at + step], period) for at in range(0, len(pairs) + 1, step)
        )
        peer_hits = pl.col("chain") - pl.col("hits")
        return (
            cells.with_columns(low=pl.min_horizontal("a", "b"), high=pl.max_horizontal("a", "b"))
            .join(together.rename({"a": "low", "b": "high"}), ["store", "low", "high"], "left")
            .with_columns(pl.col("hits").fill_null(0), needed=chance.needed(pl.col("expected")))
            .with_columns(peer_rate=peer_hits / pl.col("peer_visits"))
            .select("store", "a", "b", "visits", "hits", "peer_rate", "needed")
        )

    def is_low_without(self, store: int, anchor: int, add_on: int, hits: Integers) -> bool:
        """Tell whether a store sells little of an add-on in its visits without the anchor, too.

        `hits` are each store's visits with both.
        """
        alone = (
            self._sales[self._rows[add_on]] - hits,
            self._receipts - self._sales[self._rows[anchor]],
        )
        counts, peers = np.array(alone).clip(0), self.sellers(anchor, add_on)
        peers[store] = False
        counts[0] = counts.min(axis=0)
        lower, higher = counts[:, store].tolist(), counts[:, peers].sum(axis=1).tolist()
        return chance.far_lower(lower, higher, 1) >= chance.TELLING

    def _by_store(self, codes: Integers, stores: Integers) -> Integers:
        shape = self._rows.max(initial=-1) + 2, len(self._stores)
        cells = (self._rows[codes] + 1) * shape[1] + stores
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[1:]

    def _pairs(self, visits: Visits) -> pl.DataFrame:
        """Count each pair in each store that carries both."""
        pairs = visits.pairs(visits.stores, LEAST_TOGETHER)
        store, a, b = (pairs[name].to_numpy() for name in ("group", "a", "b"))
        carried = self._carried[self._rows[a], store] & self._carried[self._rows[b], store]
        return pairs.filter(carried).rename({"group": "store", "count": "hits"})

    def _cells(self, pairs: pl.DataFrame, period: Period) -> pl.DataFrame:
        """Find the asked stores where these pairs are add-ons and are `expected` often enough.

        This goes by the rate of all the stores together. By the peers' alone, it would pick the
        comparisons in which they were lucky.
        """
        a, b = (self._rows[pairs[name].to_numpy()] for name in "ab")
        visits, sales = self._sales[a], self._sales[b]
        counted = visits * (sales > 0)
        total = counted.sum(axis=1)
        rate = pairs["chain"].to_numpy() / total
        share = sales.sum(axis=1) / ((sales > 0) @ self._receipts)
        chosen = (rate >= _COMMON_RATE) | (rate >= chance.LIFT * share)
        asked = np.isin(self._stores, period.stores or self._stores)
        if period.question.anonymous_peers:
            chosen &= np.count_nonzero(counted[:, ~asked], axis=1) != 1
        often = visits >= np.where(chosen, chance.LEAST_EXPECTED / rate, np.inf)[:, None]
        pair, store = np.nonzero(often & self._carried[b] & asked)
        return (
            pairs[pair]
            .with_columns(store=store, visits=visits[pair, store])
            .with_columns(expected=pl.col("visits") * rate[pair])
            .with_columns(peer_visits=total[pair] - counted[pair, store])
            .filter(pl.col("peer_visits") > 0)
        )


def _declared(
    period: Period, skus: Visits, visits: Visits, level: str
) -> tuple[Integers, Integers] | None:
    """List each item's code with each store that carries it, or None if there is no assortment."""
    assortment = period.history.table("assortment")
    if assortment.is_empty():
        return None
    sold = skus.singles(skus.stores).select(
        sku=pl.lit(pl.Series(skus.items, dtype=pl.String)).gather("a"),
        store=pl.lit(pl.Series(skus.store_names)).gather("group"),
    )
    carried = pl.concat([assortment, sold.join(assortment, "sku", "anti")])
    codes = carried.select(
        period.at_level(carried["sku"], level).cast(pl.Enum(visits.items), strict=False),
        pl.col("store").cast(pl.Enum(visits.store_names), strict=False),
    )
    items, stores = codes.drop_nulls().select(pl.all().to_physical().cast(pl.Int64)).to_numpy().T
    return items, stores
