"""Reads the codes and tags of past days again, after the catalog or the tag list has changed."""

from datetime import date

import polars as pl

from basketwatch.history.folder import Folder
from basketwatch.history.reader import parts, scan
from basketwatch.history.rows import with_skus
from basketwatch.history.tables import DailyTable
from basketwatch.master.catalog import Catalog

_TABLES: tuple[DailyTable, ...] = ("lines", "tries")


def mend(folder: Folder, day: date, catalog: Catalog, settled: pl.Series) -> None:
    """Give each row whose SKU is not among the `settled` the one that the catalog lists for it."""
    is_tag = pl.col("code").eq_missing("")
    read = pl.when(is_tag).then("tag").otherwise(pl.coalesce("code", "sku"))
    in_doubt = ~pl.col("sku").is_in(settled.implode()).fill_null(False)
    for table in _TABLES:
        for path in parts(folder.path, day, table):
            rows = scan([path], table)
            doubts = rows.filter(in_doubt).select(read.alias("read"), is_tag, "sku").unique()
            better = {
                text: listed
                for text, by_tag, sku in doubts.drop_nulls("read").collect().iter_rows()
                if (listed := catalog.sku_of_tag(text) if by_tag else catalog.sku(text))
                and listed != sku
                and catalog.may_stock(listed)
            }
            if better:
                skus = read.replace_strict(better, default=pl.col("sku"))
                folder.put(f"{day}/{path.name}", with_skus(rows.collect(), skus))
