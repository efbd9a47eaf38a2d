"""A history's tables, as Polars frames."""

import fnmatch
import os
from collections.abc import Collection, Hashable
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from msgspec import DecodeError, Struct, json

from basketwatch.history import calendar
from basketwatch.history.settings import ABOUT, FOLDER
from basketwatch.history.tables import (
    DAILY,
    FORMAT,
    MASTER,
    About,
    DailyTable,
    MasterTable,
)
from basketwatch.master.data import MasterData, Product, StoreFacts
from basketwatch.master.money import rates_by_code
from basketwatch.settings import Duration, convert_value

RETURN_PERIOD = timedelta(days=90)
"""How long before a return its sale is looked for."""

Stores = tuple[str, ...] | None
"""None is the whole chain."""


class _Versioned(Struct):
    format: int


class History:
    """Reads a history, or the folder that holds one: a replay's results or a state directory.

    It keeps nothing, so each call sees what a running daemon has written by then.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder if (folder / ABOUT).exists() else folder / FOLDER
        if not (self.folder / ABOUT).is_file():
            raise ValueError(
                f"{folder} holds no history: give the folder that `replay --out` wrote, "
                "or the config of a daemon that has run"
            )
        try:
            found = json.decode((self.folder / ABOUT).read_bytes(), type=_Versioned).format
        except DecodeError as error:
            raise ValueError(f"{self.folder / ABOUT} is not a history's: {error}") from None
        if found != FORMAT:
            raise ValueError(
                f"{self.folder} has history format {found}, and this basketwatch reads format "
                f"{FORMAT}: run the version that wrote it"
            )

    @property
    def about(self) -> About:
        return json.decode((self.folder / ABOUT).read_bytes(), type=About, dec_hook=_setting)

    def days(self, table: DailyTable = "visits") -> list[date]:
        """List the days that have rows in a table, in order."""
        return [day for day in days_in(self.folder) if self._parts(day, table)]

    def scan(
        self,
        table: DailyTable,
        first: date = date.min,
        last: date = date.max,
        stores: Collection[str] | None = None,
    ) -> pl.LazyFrame:
        """Scan the days from `first` to `last`, both included, of these stores or of all.

        Lines get the further column `revenue`: their amount in minor units of `money.currency`.
        """
        rows = self._rows(table, first, last, None if stores is None else tuple(stores))
        return rows.with_columns(revenue=self._revenue()) if table == "lines" else rows

    def version(self, day: date) -> Hashable:
        """Give a value that changes whenever the day's visits, lines or tries do."""
        tables: tuple[DailyTable, ...] = ("visits", "lines", "tries")
        files = (path.stat() for table in tables for path in self._parts(day, table))
        return tuple((file.st_ino, file.st_mtime_ns) for file in files)

    def returns(
        self, first: date = date.min, last: date = date.max, reach: timedelta = RETURN_PERIOD
    ) -> pl.LazyFrame:
        """Scan the lines that are returns, each with the `sale`, `sale_day` and `sale_store`.

        The sale is the visit itself if its receipt sold that product and the return names no tag.
        With a tag, it is the tag's last sale in any store. Otherwise the three are null.
        Sales are looked for from `reach` before the first day.
        """
        since = max(first, date.min + reach) - reach
        returned = self.scan("lines", first, last).filter(pl.col("quantity") < 0)
        returns = returned.with_row_index("row").collect()
        sold = self.scan("lines", since, last).filter(pl.col("quantity") > 0)
        sale = {"sale": "visit", "sale_day": "day", "sale_store": "store"}
        tagged = sold.filter(pl.col("tag").is_in(returns["tag"].drop_nulls().implode()))
        alongside = sold.filter(pl.col("visit").is_in(returns["visit"].implode()))
        by_tag = returns.lazy().join(tagged.select("tag", **sale), on="tag")
        by_receipt = (
            returns.lazy()
            .filter(pl.col("tag").is_null())
            .join(alongside.select("visit", "sku", **sale), on=["visit", "sku"])
        )
        candidates = pl.concat([by_tag, by_receipt]).collect()
        involved = pl.concat([candidates["visit"], candidates["sale"]]).implode()
        times = self.scan("visits", since, last).filter(pl.col("visit").is_in(involved))
        sales = (
            candidates.lazy()
            .join(times.select("visit", "time"), on="visit")
            .join(times.select(sale="visit", sale_time="time"), on="sale")
            .filter(pl.col("sale_time") <= pl.col("time"))
            .sort("sale_time")
            .unique("row", keep="last")
            .select("row", *sale)
        )
        return returns.lazy().join(sales, on="row", how="left", maintain_order="left").drop("row")

    def table(self, name: MasterTable) -> pl.DataFrame:
        """Read a table of the master data. It is empty where the config names no such file."""
        return master_table(self.folder, name)

    def master(self) -> MasterData:
        """Give the master data back, by SKU alone, for a `Catalog` or a `Classifier`."""
        decimals = self.about.money.decimals

        def number(value: float | None, places: int = 0) -> Decimal | None:
            return None if value is None else Decimal(str(value)).scaleb(-places)

        products = {
            row["sku"]: Product(
                **{name: row[name] for name in ("sku", "name", "style", "category", "size")},
                price=number(row["price"], decimals),
                cost=number(row["cost"], decimals),
                margin=number(row["margin"]),
            )
            for row in self.table("products").iter_rows(named=True)
        }
        stores = {
            store: StoreFacts(zone and ZoneInfo(zone), currency, json.decode(attributes))
            for store, zone, currency, attributes in self.table("stores").iter_rows()
        }
        carriers = self.table("assortment").group_by("sku").agg("store").iter_rows()
        assortment = {sku: frozenset(stores) for sku, stores in carriers}
        dates = calendar.from_table(self.table("calendar"))
        return MasterData(products=products, stores=stores, assortment=assortment, calendar=dates)

    def _parts(self, day: date, table: DailyTable) -> list[Path]:
        return parts(self.folder, day, table)

    def _rows(self, table: DailyTable, first: date, last: date, stores: Stores) -> pl.LazyFrame:
        days = (day for day in days_in(self.folder) if first <= day <= last)
        rows = scan([path for day in days for path in self._parts(day, table)], table)
        return rows if stores is None else rows.filter(pl.col("store").is_in(list(stores)))

    def _revenue(self) -> pl.Expr:
        money = self.about.money
        scales = {places: 10.0 ** (money.decimals - places) for places in range(7)}
        worth = pl.col("amount") * pl.col("decimals").replace_strict(scales)
        if money.rates:
            rates = {currency: float(rate) for currency, rate in rates_by_code(money).items()}
            worth *= pl.col("currency").replace_strict(rates, default=1.0)
        return worth.round().cast(pl.Int64)


def days_in(folder: Path) -> list[date]:
    """List the days that have a folder, in order."""
    days = []
    for name in _names(folder, "????-??-??"):
        with suppress(ValueError):
            days.append(date.fromisoformat(name))
    return days


def parts(folder: Path, day: date, table: DailyTable) -> list[Path]:
    within = f"{folder}/{day}"
    return [Path(f"{within}/{name}") for name in _names(within, f"{table}-*.parquet")]


def _names(folder: Path | str, pattern: str) -> list[str]:
    """A report lists each day's folder many times, and `Path.glob` is much slower."""
    try:
        return sorted(fnmatch.filter(os.listdir(folder), pattern))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def scan(paths: list[Path], table: DailyTable) -> pl.LazyFrame:
    """Given the schema, Polars opens each file only once, so it may be replaced at any moment."""
    if not paths:
        return DAILY[table].to_frame(eager=False)
    return pl.scan_parquet(paths, schema=DAILY[table], glob=False, hive_partitioning=False)


def master_table(folder: Path, name: MasterTable) -> pl.DataFrame:
    path = folder / f"{name}.parquet"
    return pl.read_parquet(path.read_bytes()) if path.exists() else MASTER[name].to_frame()


def _setting(kind: type, value: Any) -> Any:
    return Duration(value) if kind is Duration else convert_value(kind, value)
