"""The master data as tables.

Products, codes and stores stay when their files cease to list them, and so do the calendar's dates
from before a new file's first: the days of the past still need them.
"""

from collections.abc import Mapping
from decimal import Decimal

import polars as pl
from msgspec import json

from basketwatch.history import calendar
from basketwatch.history.tables import MASTER, About, MasterTable
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData

Tables = dict[MasterTable, pl.DataFrame]

_LOCAL = MASTER["calendar"]["start"]


def current(about: About, master: MasterData, catalog: Catalog, names: Mapping[str, str]) -> Tables:
    """Give the rows of what is listed now. `names` are those of products that no catalog has."""

    def minor(amount: Decimal | None) -> int | None:
        return None if amount is None else round(amount.scaleb(about.money.decimals))

    products: list[tuple[object, ...]] = [
        (
            *(p.sku, p.name, p.style, p.category, p.size, minor(p.price), minor(p.cost)),
            *(None if p.margin is None else float(p.margin), True, False),
        )
        for code, p in master.products.items()
        if code == p.sku
    ]
    products += [
        (sku, name, *[None] * 6, False, False)
        for code, name in names.items()
        if (sku := catalog.sku(code)) not in master.products
    ]
    codes = [(code, p.sku) for code, p in master.products.items() if code != p.sku]
    codes += [(tag, catalog.sku(code)) for tag, code in master.tags.items()]
    stores = [
        (store, one.timezone and one.timezone.key, one.currency, _text(one.attributes))
        for store, one in master.stores.items()
    ]
    return {
        "products": pl.DataFrame(products, MASTER["products"], orient="row"),
        "codes": pl.DataFrame(codes, MASTER["codes"], orient="row"),
        "stores": pl.DataFrame(stores, MASTER["stores"], orient="row"),
        "assortment": _assortment(catalog.assortment),
        "calendar": calendar.as_table(master.calendar),
    }


def merged(old: Tables, new: Tables, about: About, catalog: Catalog, rescale: int) -> Tables:
    """Add to the new rows the old ones that they lack. `rescale` is the change in decimals."""

    def with_old(name: MasterTable, key: str, earlier: pl.DataFrame) -> pl.DataFrame:
        return pl.concat([new[name], earlier]).unique(key, keep="first").sort(key)

    former = old["products"].with_columns(
        (pl.col("price", "cost") * 10.0**rescale).round().cast(pl.Int64), listed=False
    )
    products = with_old("products", "sku", former)
    excluded = sorted({*about.items.exclude, *map(catalog.sku, about.items.exclude)})
    names = {*products["sku"], *products["style"], *products["category"]} if excluded else ()
    unlisted = [(sku, *[None] * 7, False, True) for sku in excluded if sku not in names]
    products = pl.concat([products, pl.DataFrame(unlisted, MASTER["products"], orient="row")])
    is_excluded = pl.any_horizontal(pl.col("sku", "style", "category").is_in(excluded))
    past = old["calendar"].filter(pl.col("end") <= pl.lit(new["calendar"]["start"].min(), _LOCAL))
    return new | {
        "calendar": pl.concat([past, new["calendar"]]),
        "products": products.with_columns(excluded=is_excluded.fill_null(False)).sort("sku"),
        "codes": with_old("codes", "code", old["codes"]),
        "stores": with_old("stores", "store", old["stores"]),
    }


def _assortment(carriers: Mapping[str, frozenset[str]]) -> pl.DataFrame:
    """Millions of rows come from few different sets of stores, so each set is listed only once."""
    numbers = {stores: n for n, stores in enumerate(dict.fromkeys(carriers.values()))}
    sets = pl.Series("store", list(map(sorted, numbers)), pl.List(pl.String))
    of_skus = sets.gather(
        pl.Series([numbers[stores] for stores in carriers.values()], dtype=pl.Int64)
    )
    rows = pl.DataFrame([pl.Series("sku", list(carriers), pl.String), of_skus])
    return rows.explode("store").drop_nulls()


def _text(attributes: dict[str, str]) -> str:
    return json.encode(attributes).decode()
