"""The master data as tables. Products, codes and stores stay when their files cease to list them:
the days of the past still need their names."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

import polars as pl
from msgspec import json

from basketwatch.history.tables import MASTER, About, MasterTable
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData

Tables = dict[MasterTable, pl.DataFrame]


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
    assortment = [
        (sku, store) for sku, some in catalog.assortment.items() for store in sorted(some)
    ]
    rows: dict[MasterTable, Sequence[tuple[object, ...]]] = {
        "products": products,
        "codes": codes,
        "stores": stores,
        "assortment": assortment,
    }
    return {name: pl.DataFrame(rows[name], MASTER[name], orient="row") for name in MASTER}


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
    return new | {
        "products": products.with_columns(excluded=is_excluded.fill_null(False)).sort("sku"),
        "codes": with_old("codes", "code", old["codes"]),
        "stores": with_old("stores", "store", old["stores"]),
    }


def _text(attributes: dict[str, str]) -> str:
    return json.encode(attributes).decode()
