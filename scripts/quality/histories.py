"""Sales as frames that are easy to alter, and the history that a replay of them would write."""

import shutil
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from basketwatch.engine.settings import EngineSettings
from basketwatch.history.reader import History, days_in
from basketwatch.history.tables import DAILY, TIME
from basketwatch.history.writer import Writer
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import ItemSettings


@dataclass(frozen=True)
class Sales:
    master: MasterData
    visits: pl.DataFrame
    """visit, store, time, day, customer"""
    lines: pl.DataFrame
    """visit, sku, item, quantity, amount"""
    tries: pl.DataFrame
    """visit, sku, item"""
    level: str
    """That of each `item`."""

    def between(self, first, days):
        kept = pl.col("day").is_between(first, first + timedelta(days=days - 1))
        visits = self.visits.filter(kept)
        lines, tries = (rows.join(visits, "visit", "semi") for rows in (self.lines, self.tries))
        return replace(self, visits=visits, lines=lines, tries=tries)

    def written(self, folder):
        """Write the history. Into one that has this master data, only the days are written."""
        if not days_in(folder):
            settings = EngineSettings(items=ItemSettings(level=self.level))
            Writer(folder).describe(settings, self.master)
        for day in days_in(folder):
            shutil.rmtree(folder / str(day))
        visits = self.visits.with_columns(
            id=pl.col("visit").cast(str),
            sold=pl.col("visit").is_in(self.lines["visit"].implode()),
            fitted=pl.col("visit").is_in(self.tries["visit"].implode()),
        )
        lines = self.lines.join(visits, "visit").with_columns(code="sku", decimals=2)
        tries = self.tries.join(visits, "visit")
        for name, rows in {"visits": visits, "lines": lines, "tries": tries}.items():
            rows = pl.concat([DAILY[name].to_frame(), rows], how="diagonal_relaxed")
            rows = rows.select(DAILY[name].names()).cast(DAILY[name]).sort("store", "visit")
            for (day,), own in rows.partition_by("day", as_dict=True).items():
                (folder / str(day)).mkdir(exist_ok=True)
                path = folder / str(day) / f"{name}-0.parquet"
                own.write_parquet(path, row_group_size=16_384)
        return History(folder)


def journey(folder):
    """Complete Journey's year by category, with its households."""
    products = pl.read_parquet(folder / "products.parquet").select(
        sku=pl.col("product_id").cast(str), style="product_type", item="product_category"
    )
    rows = (
        pl.read_parquet(folder / "transactions.parquet")
        .filter(pl.col("quantity") > 0)
        .select(
            visit="basket_id",
            store=pl.col("store_id").cast(str),
            time=pl.col("transaction_timestamp").dt.replace_time_zone("UTC").cast(TIME),
            customer="household_id",
            sku=pl.col("product_id").cast(str),
            quantity="quantity",
            amount=(100 * pl.col("sales_value")).round().cast(int),
        )
        .join(products.drop_nulls(), "sku")
    )
    visits = rows.select("visit", "store", "time", "customer", day=pl.col("time").dt.date())
    lines = rows.select("visit", "sku", "item", "quantity", "amount")
    catalog = {
        sku: Product(sku, None, style, category)
        for sku, style, category in products.join(lines, "sku", "semi").iter_rows()
    }
    visits = visits.unique("visit").sort("visit")
    return Sales(MasterData(catalog), visits, lines, lines[:0, :3], "category")


def simulated(chain, days):
    """What a simulated chain's shoppers really did, by style."""
    visits, lines, tries, customers = [], [], [], {None: None}
    for visit in chain.visits(days):
        if visit.cause == "refund":
            parts = [((), ())]
            lines += [(len(visits), one.product.sku, -1) for one in visit.taken]
        else:
            parts = visit.transactions()
        for bought, tried in parts:
            lines += [(len(visits), sku, 1) for sku in bought]
            tries += [(len(visits), sku) for sku in tried]
            customer = customers.setdefault(visit.customer if bought else None, len(customers))
            visits.append((len(visits), visit.store, int(1000 * visit.time), customer))
    products = {(p.sku, p.style, int(100 * p.price)) for p in chain.master.products.values()}
    products = pl.DataFrame(list(products), ["sku", "item", "price"], orient="row")
    schema = {"visit": pl.Int64, "store": pl.String, "time": pl.Int64, "customer": pl.Int64}
    visits = pl.DataFrame(visits, schema, orient="row").cast({"time": TIME})
    lines = pl.DataFrame(lines, ["visit", "sku", "quantity"], orient="row").join(products, "sku")
    tries = pl.DataFrame(tries, ["visit", "sku"], orient="row").join(products, "sku")
    return Sales(
        chain.master,
        visits.with_columns(day=pl.col("time").dt.date()),
        lines.with_columns(amount=pl.col("price") * pl.col("quantity")).drop("price"),
        tries.drop("price"),
        "style",
    )
