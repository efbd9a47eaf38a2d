"""Visits as rows, made a column at a time. Each row has `at`, the place of its visit in a batch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from msgspec import json
from numpy.typing import NDArray

from basketwatch.history.tables import TIME
from basketwatch.visits.records import Cancelled, Visit


def keys(records: Sequence[Visit | Cancelled], zone: Callable[[str], ZoneInfo]) -> pl.DataFrame:
    """Give each record's store, id, time and local day."""
    rows = _frame(
        store=(pl.String, [record.store for record in records]),
        id=(pl.String, [record.id for record in records]),
        time=(pl.Float64, [record.time for record in records]),
    ).with_columns((pl.col("time") * 1000).round().cast(pl.Int64).cast(TIME))
    stores: defaultdict[str, list[str]] = defaultdict(list)
    for store in rows["store"].unique():
        stores[zone(store).key].append(store)
    days = [
        pl.when(pl.col("store").is_in(some)).then(pl.col("time").dt.convert_time_zone(z).dt.date())
        for z, some in stores.items()
    ]
    return rows.with_row_index("at").with_columns(day=pl.coalesce(days))


def heads(visits: Sequence[Visit], lines: pl.DataFrame) -> pl.DataFrame:
    sold = np.zeros(len(visits), np.bool_)
    sold[lines["at"].filter(lines["quantity"] > 0).to_numpy()] = True
    attributes = [json.encode(v.attributes).decode() if v.attributes else None for v in visits]
    return _frame(
        customer=(pl.Int64, [visit.customer or None for visit in visits]),
        sold=(pl.Boolean, sold),
        fitted=(pl.Boolean, [bool(visit.fittings) for visit in visits]),
        attributes=(pl.String, attributes),
    ).with_row_index("at")


def lines(visits: Sequence[Visit], decimals: int) -> pl.DataFrame:
    every = [line for visit in visits for line in visit.lines]
    owners = _owners([len(visit.lines) for visit in visits])
    currencies = pl.Series([visit.currency for visit in visits], dtype=pl.String)
    return _frame(
        at=(pl.UInt32, owners),
        code=(pl.String, [line.code for line in every]),
        tag=(pl.String, [line.tag for line in every]),
        sku=(pl.String, [line.sku for line in every]),
        quantity=(pl.Float64, [line.quantity for line in every]),
        amount=(pl.Float64, [line.amount for line in every]),
    ).with_columns(
        (pl.col("amount") * 10**decimals).round().cast(pl.Int64),
        decimals=pl.lit(decimals, pl.Int8),
        currency=currencies.gather(owners),
    )


def tries(visits: Sequence[Visit]) -> pl.DataFrame:
    fittings = [fitting for visit in visits for fitting in visit.fittings]
    groups = [tuple(fitting.garments) for fitting in fittings]
    garments = [garment for group in groups for garment in group]
    owners = _owners([len(visit.fittings) for visit in visits])
    of_fittings = _frame(
        at=(pl.UInt32, owners),
        fitting=(pl.Int16, np.arange(len(owners)) - owners.searchsorted(owners)),
        room=(pl.String, [fitting.room for fitting in fittings]),
        offset=(pl.Float64, [fitting.offset for fitting in fittings]),
    )
    of_garments = _frame(
        code=(pl.String, [garment.code for garment in garments]),
        tag=(pl.String, [garment.tag for garment in garments]),
        sku=(pl.String, [garment.sku for garment in garments]),
        first=(pl.Float64, [garment.first for garment in garments]),
        last=(pl.Float64, [garment.last for garment in garments]),
    )
    return of_garments.hstack(of_fittings[_owners(list(map(len, groups)))]).with_columns(
        start=((pl.col("first") - pl.col("offset")).round() * 1000).cast(pl.Int64).cast(TIME),
        seconds=(pl.col("last") - pl.col("first")).round().cast(pl.Int32),
    )


def of_visits(
    places: NDArray[np.uint32], wanted: NDArray[np.uint32]
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """Find the rows of some visits, in their order, and which of those visits each belongs to.

    >>> [found.tolist() for found in of_visits(np.array([0, 0, 1, 3]), np.array([3, 2, 0]))]
    [[3, 0, 1], [0, 2, 2]]
    """
    firsts = places.searchsorted(wanted)
    sizes = places.searchsorted(wanted, "right") - firsts
    owners = _owners(sizes)
    return np.arange(len(owners)) + (firsts + sizes - sizes.cumsum())[owners], owners


def with_skus(rows: pl.DataFrame, sku: pl.Expr) -> pl.DataFrame:
    """Set the rows' SKUs. Their `code` is stored only where it is not the same."""
    code = pl.coalesce("code", "sku")
    return rows.with_columns(sku=sku, code=pl.when(code.ne_missing(sku)).then(code))


def named(rows: pl.DataFrame, retired: Mapping[str, str]) -> pl.DataFrame:
    """Give no SKU as null, and a barcode that the catalog has ceased to list as its old SKU."""
    found = [code for code in rows["sku"].unique() if code in retired] if retired else []
    return with_skus(rows, pl.col("sku").replace({"": None} | {c: retired[c] for c in found}))


def _frame(**columns: tuple[type[pl.DataType], Any]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, values, kind) for name, (kind, values) in columns.items()])


def _owners(sizes: list[int] | NDArray[np.int64]) -> NDArray[np.uint32]:
    """For groups of these sizes, give the group of each member: [2, 0, 1] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(sizes), dtype=np.uint32), np.array(sizes, np.int64))
