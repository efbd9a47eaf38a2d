"""A period's visits as flat arrays of item codes, and the counts that reports take from them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketwatch.reports.period import Period

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_PAIRS_AT_ONCE = 24_000_000
_MOST_ITEMS = 150
"""A visit with more is a wholesale order or a day's total, in which everything meets everything."""


@dataclass(frozen=True)
class Visits:
    """An *entry* is one item that a visit bought or tried. Entries are sorted by visit and code.

    The code of `items[i]` is `i` when it is bought, and `len(items) + i` when it is tried.
    """

    table: pl.DataFrame
    """A row for each visit: its `visit`, `day`, `store` (an Enum) and `customer`."""
    items: list[str]
    owners: Integers
    """For each entry: its visit's row."""
    codes: Integers
    worth: Integers

    @classmethod
    def read(
        cls,
        period: Period,
        first: date,
        stores: Collection[str] | None,
        *,
        tries: bool = True,
        kept: bool = False,
        utility: str = "revenue",
        more: Collection[str] = (),
    ) -> "Visits":
        """Read the SKUs of the visits from `first` to the period's end, with `more` columns.

        With `kept`, a purchase that was returned does not count.
        """
        span = first, period.last, stores
        visits = period.history.scan("visits", *span)
        lines = period.history.scan("lines", *span).filter(pl.col("quantity") >= 0)
        garments = period.history.scan("tries", *span)
        table, sold, tried = pl.collect_all(
            [
                visits.select("visit", "day", "store", "customer", *more),
                lines.select("visit", "sku", "quantity", "revenue").drop_nulls("sku"),
                (garments if tries else garments.clear()).select("visit", "sku").drop_nulls(),
            ]
        )
        if kept:
            sold = _less_returns(sold, period, first)
        table = table.cast({"store": pl.Enum(table["store"].unique().sort())}).sort("visit")
        skus = pl.concat([sold["sku"].unique(), tried["sku"].unique()]).unique().sort()
        parts = [sold, tried]
        # A running daemon may have written a visit's lines since its table of visits was read.
        owners, listed = places_in(
            table["visit"].to_numpy(), pl.concat([rows["visit"] for rows in parts]).to_numpy()
        )
        bought, tried_codes = (_codes(rows["sku"], skus) for rows in parts)
        worth = np.pad(_worth(sold, bought, skus, period, utility), (0, len(tried)))
        read = cls(table, skus.to_list(), owners, np.append(bought, tried_codes + len(skus)), worth)
        discounts = np.pad(sold["quantity"].to_numpy() == 0, (0, len(tried)))
        return read._only(listed & ~discounts)._merged()._less(read._only(listed & discounts))

    def at_level(self, period: Period, level: str) -> "Visits":
        """Turn SKUs into the level's items, and leave out excluded products and bulk orders."""
        labels = period.at_level(pl.Series(self.items, dtype=pl.String), level)
        items = labels.drop_nulls().unique().sort()
        visits = self
        if labels.to_list() != self.items:
            codes = _codes(labels, items)
            codes = np.append(codes, np.where(codes < 0, -1, codes + len(items)))[self.codes]
            visits = replace(self, items=items.to_list(), codes=codes)._only(codes >= 0)._merged()
        if bulk := period.about.items.bulk:
            sizes = np.bincount(visits.owners[visits.is_bought], minlength=len(self.table))
            visits = visits._only(sizes[visits.owners] <= bulk)
        return visits

    def ordinary(self) -> "Visits":
        """Leave out the entries of the largest visits, which should not decide what is compared."""
        return self._only((np.bincount(self.owners) <= _MOST_ITEMS)[self.owners])

    @property
    def is_bought(self) -> Flags:
        return self.codes < len(self.items)

    @cached_property
    def store_names(self) -> list[str]:
        return list(self.table["store"].dtype.categories)  # type: ignore[attr-defined]

    @cached_property
    def stores(self) -> Integers:
        """For each visit: its store's place in `store_names`."""
        return self.table["store"].to_physical().to_numpy().astype(np.int64)

    def customers(self, visits: Integers) -> Integers:
        """Number the customers of some visits from 0. A visit that names nobody has its own."""
        hashes = self._hashes[visits]
        named = np.flatnonzero(hashes)
        distinct, numbers = np.unique(hashes[named], return_inverse=True)
        customers: Integers = len(distinct) + (hashes == 0).cumsum() - 1
        customers[named] = numbers
        return customers

    def entries_of(self, code: int) -> Integers:
        """Give an item's entries, in order."""
        entries, starts = self._by_code
        return entries[starts[code] : starts[code + 1]]

    def singles(self, groups: Integers) -> pl.DataFrame:
        """Count the visits of each `group` that hold each item, `a`. Each visit has one group."""
        size = int(groups.max(initial=0)) + 1
        counts = _counted([self.codes * size + groups[self.owners]], 2 * len(self.items) * size)
        return counts.select(group=pl.col("key") % size, a=pl.col("key") // size, count="count")

    def pairs(self, groups: Integers, least: int) -> pl.DataFrame:
        """As `singles`, for the codes `a` < `b` of items that are in `least` visits or more.

        The rows are sorted by `a`, `b` and `group`. It takes O(pairs in the visits) time, and
        memory only for the distinct ones.
        """
        width, size = 2 * len(self.items), int(groups.max(initial=0)) + 1
        common = self._only(np.bincount(self.codes)[self.codes] >= least)
        firsts, seconds = common.codes * width * size + groups[common.owners], common.codes * size
        keys = (firsts[a] + seconds[b] for a, b in _neighbours(common.owners))
        key = pl.col("key")
        return _counted(keys, width * width * size).select(
            group=key % size, a=key // (width * size), b=key // size % width, count="count"
        )

    @cached_property
    def _hashes(self) -> Integers:
        return self.table["customer"].fill_null(0).to_numpy()

    @cached_property
    def _by_code(self) -> tuple[Integers, Integers]:
        keys = np.sort(self.codes << 32 | np.arange(len(self.codes)))
        return keys & 0xFFFFFFFF, keys.searchsorted(np.arange(2 * len(self.items) + 1) << 32)

    @property
    def _keys(self) -> Integers:
        return self.owners * (2 * len(self.items)) + self.codes

    def _only(self, kept: Flags) -> "Visits":
        return self if kept.all() else self._taken(np.flatnonzero(kept))

    def _taken(self, entries: Integers) -> "Visits":
        owners, codes, worth = self.owners[entries], self.codes[entries], self.worth[entries]
        return replace(self, owners=owners, codes=codes, worth=worth)

    def _merged(self) -> "Visits":
        """Sort the entries, and add up those of one item in one visit."""
        keys = self._keys
        order = keys.argsort(stable=True)
        is_first = np.diff(keys[order], prepend=-1) > 0
        merged, repeats = self._taken(order[is_first]), np.flatnonzero(~is_first)
        np.add.at(merged.worth, repeats - np.arange(len(repeats)) - 1, self.worth[order[repeats]])
        return merged

    def _less(self, discounts: "Visits") -> "Visits":
        """Take each discount off the item that it names, if its visit bought that."""
        if len(discounts.codes):
            entries, bought = places_in(self._keys, discounts._keys)
            np.add.at(self.worth, entries[bought], discounts.worth[bought])
        return self


def places_in(ordered: Integers, values: Integers) -> tuple[Integers, Flags]:
    """Give the place of each value among ordered ones, none below 0, and whether it is there."""
    places = ordered.searchsorted(values)
    return places, np.append(ordered, -1)[places] == values


def _codes(values: pl.Series, names: pl.Series) -> Integers:
    return values.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def _less_returns(sold: pl.DataFrame, period: Period, first: date) -> pl.DataFrame:
    """Take the returns that are tied to a sale off its lines.

    The days before the period get only their own returns. With the period's too, they would have
    had longer for things to come back, and all that is often returned would seem to have risen.
    """
    same_period = (pl.col("day") < period.first) == (pl.col("sale_day") < period.first)
    returns = period.history.returns(first, period.last, reach=timedelta()).filter(same_period)
    back = returns.with_columns(visit="sale").select(sold.columns).collect()
    affected = pl.col("visit").is_in(back["visit"].implode())
    net = pl.concat([sold.filter(affected), back]).group_by("visit", "sku").sum()
    return pl.concat([sold.filter(~affected), net.filter(pl.col("quantity") > 0)])


def _worth(
    lines: pl.DataFrame, codes: Integers, skus: pl.Series, period: Period, utility: str
) -> Integers:
    """Give each line's revenue, margin or quantity, as `Catalog.utility` does for the engine."""
    revenue, quantity = pl.col("revenue").fill_null(0), pl.col("quantity")
    worth = quantity if utility == "quantity" else revenue
    if utility == "margin":
        products = skus.to_frame().join(period.products, "sku", "left", maintain_order="left")
        lines = lines.hstack(products.select("cost", "margin")[codes])
        by_share = revenue * pl.col("margin").fill_null(0)
        worth = (revenue - pl.col("cost") * quantity).fill_null(by_share)
    return lines.select(worth.round().cast(pl.Int64)).to_series().to_numpy()


def _neighbours(owners: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yield the pairs of entries that share a visit: those 1 apart, those 2 apart, and so on."""
    padded = np.append(owners, -1)
    firsts, seconds = np.arange(len(owners)), np.arange(1, len(owners) + 1)
    while len(firsts):
        shared = owners[firsts] == padded[seconds]
        firsts, seconds = firsts[shared], seconds[shared]
        yield firsts, seconds
        seconds = seconds + 1


def _counted(runs: Iterable[Integers], limit: int) -> pl.DataFrame:
    """Count each `key`, in order. All are below `limit`."""
    kind = np.uint32 if limit < 2**32 else np.uint64  # The narrower sort twice as fast.
    counts = pl.DataFrame(schema={"key": pl.Int64, "count": pl.Int64})
    waiting: list[NDArray[Any]] = [np.empty(0, kind)]

    def added() -> pl.DataFrame:
        keys, numbers = np.unique(np.concatenate(waiting), return_counts=True)
        new = pl.DataFrame({"key": keys.astype(np.int64), "count": numbers}).set_sorted("key")
        if counts.is_empty():
            return new
        return counts.merge_sorted(new, "key").group_by("key", maintain_order=True).sum()

    for keys in runs:
        waiting.append(keys.astype(kind))
        if sum(map(len, waiting)) > max(_PAIRS_AT_ONCE, len(counts)):
            counts, waiting = added(), waiting[:1]
    return added()
