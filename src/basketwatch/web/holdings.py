"""What a history holds at one moment: its days, stores and products."""

import threading
import time
from collections.abc import Hashable
from datetime import date, datetime
from functools import cached_property, lru_cache
from math import inf
from zoneinfo import ZoneInfo

import polars as pl
from msgspec import Struct, json

from basketwatch.history.reader import History, Stores, days_in, parts
from basketwatch.history.tables import DailyTable
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData, StoreFacts
from basketwatch.reports.period import days_before
from basketwatch.web.daily import DailyCounts
from basketwatch.web.products import Products

_LOOK_EVERY = 0.5
_RECENT_DAYS = 91
"""A store or product that the master data lacks is offered if it has a visit in so many days."""
_STORE_DAYS_AT_ONCE = 1500
_WITH_SKUS: tuple[DailyTable, ...] = ("lines", "tries")


class Store(Struct, frozen=True):
    store: str
    region: str | None
    scope: str
    timezone: str


class Holdings:
    """All the requests of a moment share one, which looks at each file once."""

    def __init__(self, history: History, daily: DailyCounts) -> None:
        self.history, self.daily, self.about = history, daily, history.about
        self._days = days_in(history.folder)
        self.first = next(filter(self._has_visits, self._days), None)
        self.last = next(filter(self._has_visits, reversed(self._days)), None)
        files = sorted([*history.folder.glob("*.parquet"), *history.folder.glob("*.json")])
        self.master_version = tuple((file.name, file.stat().st_mtime_ns) for file in files)
        self._versions: dict[date, Hashable] = {}

    def versions(self, first: date, last: date) -> dict[date, Hashable]:
        """Give each of the period's days with a value that changes when its figures may have."""
        days = [day for day in self._days if first <= day <= last]
        for day in days:
            if day not in self._versions:
                self._versions[day] = self.master_version, self.history.version(day)
        return {day: self._versions[day] for day in days}

    def days_at_once(self, stores: Stores) -> int:
        """Say how many days of these stores to read together, which bounds the memory."""
        return max(_STORE_DAYS_AT_ONCE // max(len(stores or self.stores), 1), 1)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.about.classes, MasterData(stores=self._listed))

    @cached_property
    def stores(self) -> dict[str, Store]:
        return {name: self.store(name) for name in sorted({*self._listed, *self._seen["store"]})}

    def store(self, name: str) -> Store:
        known = self.classifier
        region = known.facts(name).attributes.get("region")
        return Store(name, region, known.scope(name), known.timezone(name).key)

    @cached_property
    def newest(self) -> datetime | None:
        """The time of the last visit."""
        newest: datetime | None = self._seen.select(pl.max("time")).item()
        return newest

    def latest_day(self, stores: Stores) -> date | None:
        """Give the history's last day, unless it has not yet begun where these stores are."""
        if stores is None or self.last is None or self.newest is None:
            return self.last
        zones = set(map(self.classifier.timezone, stores))
        return min(self.last, max(self.newest.astimezone(zone).date() for zone in zones))

    def trading_days(self, store: str) -> list[date]:
        """List the days on which a store had a visit, as far back as is recent."""
        return self._seen.filter(store=store)["day"].sort().to_list()

    def products(self, stores: Stores) -> Products:
        """Give the catalog's products, and the others that these stores' visits have held."""

        def count(first: date, last: date) -> pl.DataFrame:
            tables = (self.history.scan(name, first, last, stores) for name in _WITH_SKUS)
            return pl.concat(table.select("day", "sku").unique() for table in tables).collect()

        seen = self.daily.get(("skus", stores), self._recent, count, _RECENT_DAYS)
        skus = frozenset(seen["sku"].drop_nulls().unique())
        return _products(self.history, self.master_version, skus)

    @cached_property
    def catalog(self) -> Products:
        """The products of the master data alone, which are all that have names or levels."""
        return _products(self.history, self.master_version, frozenset())

    @cached_property
    def _listed(self) -> dict[str, StoreFacts]:
        return {
            store: StoreFacts(zone and ZoneInfo(zone), currency, json.decode(attributes))
            for store, zone, currency, attributes in self.history.table("stores").iter_rows()
        }

    @cached_property
    def _seen(self) -> pl.DataFrame:
        def count(first: date, last: date) -> pl.DataFrame:
            visits = self.history.scan("visits", first, last)
            return visits.group_by("day", "store").agg(pl.max("time")).collect()

        return self.daily.get("stores", self._recent, count, _RECENT_DAYS)

    @cached_property
    def _recent(self) -> dict[date, Hashable]:
        if self.last is None:
            return {}
        return self.versions(days_before(self.last, _RECENT_DAYS - 1), self.last)

    def _has_visits(self, day: date) -> bool:
        return bool(parts(self.history.folder, day, "visits"))


class Archive:
    """Gives a history's holdings, as they were at most half a second ago."""

    def __init__(self, history: History) -> None:
        self.history, self._daily = history, DailyCounts()
        self._lock, self._looked = threading.Lock(), -inf

    def holdings(self) -> Holdings:
        with self._lock:
            if time.monotonic() - self._looked > _LOOK_EVERY:
                self._holdings = Holdings(self.history, self._daily)
                self._looked = time.monotonic()
            return self._holdings


@lru_cache(4)
def _products(history: History, version: Hashable, seen: frozenset[str]) -> Products:
    skus = pl.Series(sorted(seen), dtype=pl.String)
    return Products(history.table("products"), history.table("codes"), skus)
