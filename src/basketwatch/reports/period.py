"""A question, and the days, stores and level that it comes to in one history."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from difflib import get_close_matches
from functools import cached_property

import polars as pl
from msgspec import json

from basketwatch.alerts.wording import listed
from basketwatch.history.reader import History

LEVELS = ("sku", "style", "category", "size")
DAYS = 28
"""The length of a period whose first day is not given."""
_FEW = 12
"""An error names the stores or products that there are, unless they are more than this."""


@dataclass(frozen=True)
class Question:
    """What to report on. The default is the whole chain over the history's last 28 days."""

    stores: tuple[str, ...] = ()
    region: str | None = None
    """A value of the store list's column `region`."""
    level: str | None = None
    first: date | None = None
    last: date | None = None
    """Both days are included. They are dates in each store's own time zone."""
    item: str | None = None
    """Only the rows that name this SKU, style or category, by its code or its name."""
    anonymous_peers: bool = False
    """Give no name or figure of a store outside the question, nor an average of just one."""


class NoVisitsError(ValueError):
    """The history has no visit in the days and stores of a question."""


class Period:
    """Check a question against a history, and fill in what it leaves open."""

    def __init__(self, history: History, question: Question) -> None:
        self.history, self.question, self.about = history, question, history.about
        self.days = history.days()
        if not self.days:
            raise NoVisitsError("the history has no visit yet")
        self.last: date = question.last or max(self.days[-1], question.first or date.min)
        self.first: date = question.first or days_before(self.last, DAYS - 1)
        if self.first > self.last:
            raise ValueError(f"the period would end on {self.last}, before its start, {self.first}")
        self.products = history.table("products")
        self.level = question.level or self.about.items.level
        if self.level not in LEVELS:
            raise ValueError(f"there is no level {self.level!r}: give {', '.join(LEVELS)}")
        if not self.has_level(self.level):
            raise ValueError(
                f"no product has a {self.level}: that needs a catalog with a {self.level} column, "
                "given as `master.catalog` or to `replay --catalog`"
            )
        self.stores = self._asked_stores()
        """In order. It is empty for the whole chain."""
        self.require_visits(self.first, self.last)
        self._require_item()
        self.first, self.last = max(self.first, self.days[0]), min(self.last, self.days[-1])

    def has_level(self, level: str) -> bool:
        return level == "sku" or bool(self.products[level].count())

    def at_level(self, skus: pl.Series, level: str) -> pl.Series:
        """Give each SKU's item: itself if the catalog has no better, and null if it is excluded."""
        known = skus.to_frame("sku").join(self.products, "sku", "left", maintain_order="left")
        item = pl.col(level) if level == "size" else pl.coalesce(level, "sku")
        kept = pl.col("excluded").ne_missing(True)
        return known.select(pl.when(kept).then(item)).to_series()

    def names(self, items: Iterable[str]) -> dict[str, str]:
        """Give the product name of each of these items that has one."""
        named = self.products.filter(pl.col("sku").is_in(list(items))).drop_nulls("name")
        return dict(named.select("sku", "name").iter_rows())

    def is_wanted(self, items: Collection[str]) -> bool:
        """Tell whether a row with these items passes the question's filter by item."""
        return self.question.item is None or not self._wanted.isdisjoint(items)

    def relatives(self, item: str) -> set[str]:
        """Give the SKUs, styles and categories of the products that have this code or name."""
        matches = pl.any_horizontal(pl.col("sku", "style", "category", "name") == item)
        found = self.products.filter(matches)
        return {item, *found["sku"], *found["style"], *found["category"]} - {None}

    def require_visits(self, first: date, last: date) -> None:
        visits = self.history.scan("visits", first, last, self.stores or None)
        if visits.select("visit").head(1).collect().is_empty():
            where = f" at {listed(list(self.stores))}" if self.stores else ""
            raise NoVisitsError(
                f"there is no visit{where} from {first} to {last}: "
                f"the history runs from {self.days[0]} to {self.days[-1]}"
            )

    @cached_property
    def _wanted(self) -> set[str]:
        return self.relatives(self.question.item or "")

    def _require_item(self) -> None:
        """Refuse an item that the history has never had: an empty report would say all is well."""
        listed = pl.concat(self.products.select(*LEVELS, "name").iter_columns()).drop_nulls()
        if (item := self.question.item) is None or item in listed:
            return
        seen = pl.concat(self.history.scan(t).select("sku") for t in ("lines", "tries")).unique()
        if item not in (skus := seen.drop_nulls().collect().to_series()):
            raise self._unknown("product", item, {*listed, *skus})

    def _asked_stores(self) -> tuple[str, ...]:
        stores, region = set(self.question.stores), self.question.region
        listing = self.history.table("stores")
        if unseen := stores.difference(listing["store"]):
            # The period's files are fewer than the history's, and mostly suffice.
            recent = self.history.scan("visits", self.first, self.last, unseen)
            unseen.difference_update(_stores_of(recent))
        if unseen:
            known = {*listing["store"], *_stores_of(self.history.scan("visits"))}
            for store in sorted(unseen - known):
                raise self._unknown("store", store, known)
        if region is None:
            return tuple(sorted(stores))
        facts = listing.select("store", "attributes").iter_rows()
        regions = {store: json.decode(attributes).get("region") for store, attributes in facts}
        if not (within := {store for store, own in regions.items() if own == region}):
            if not any(regions.values()):
                raise ValueError("no store has a region: that needs a store list with that column")
            raise self._unknown("region", region, filter(None, regions.values()))
        if stores and stores.isdisjoint(within):
            raise ValueError(f"the region {region!r} does not include {listed(sorted(stores))}")
        return tuple(sorted(stores & within or within))

    def _unknown(self, what: str, name: str, known: Iterable[str]) -> ValueError:
        spellings = {} if self.question.anonymous_peers else {one.casefold(): one for one in known}
        among = f" among {listed(sorted(spellings.values()))}" * (0 < len(spellings) <= _FEW)
        holding = sorted((one for one in spellings if name.casefold() in one), key=len)
        near = get_close_matches(name.casefold(), spellings, n=1) or holding
        advice = f". Did you mean {spellings[near[0]]!r}?" if near else ""
        return ValueError(f"there is no {what} {name!r}{among}{advice}")


def days_before(day: date, days: int) -> date:
    return day - min(timedelta(days=days), day - date.min)


def _stores_of(visits: pl.LazyFrame) -> pl.Series:
    return visits.select(pl.col("store").unique()).collect().to_series()
