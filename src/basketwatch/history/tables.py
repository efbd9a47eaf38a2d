"""The stored format: which files a history has, and their columns.

    history/
        about.json                the format's number, and the settings that give the rows meaning
        products.parquet ...      the master data as it is now
        2026-03-14/
            visits-0.parquet      a busy day has further parts: visits-1.parquet and so on
            lines-0.parquet ...

A row's `day` is the date in its store's time zone or, with no store, in `classes.timezone`.
"""

from typing import Literal

import polars as pl
from msgspec import Struct

from basketwatch.engine.settings import MiningSettings
from basketwatch.master.settings import ClassSettings, ItemSettings, MoneySettings

FORMAT = 1

TIME = pl.Datetime("ms", "UTC")
_ITEMS = pl.List(pl.String)


def _columns(**types: pl.DataType | type[pl.DataType]) -> pl.Schema:
    return pl.Schema(types)


VISITS = _columns(
    day=pl.Date,
    store=pl.String,
    visit=pl.Int64,  # Unique in the history: it joins a visit to its lines and tries.
    id=pl.String,
    time=TIME,
    customer=pl.Int64,  # A keyed hash, or null.
    sold=pl.Boolean,  # Whether any line is a purchase.
    fitted=pl.Boolean,
    attributes=pl.String,  # A JSON object of those that `classes.by` names, or null.
)
LINES = _columns(
    day=pl.Date,
    store=pl.String,
    visit=pl.Int64,
    code=pl.String,  # As it was sent: "" if only a tag was, and null if it is the `sku`.
    tag=pl.String,
    sku=pl.String,  # As today's catalog reads the code or the tag, or null.
    quantity=pl.Float64,  # Negative for a return, and 0 for a discount.
    amount=pl.Int64,  # The line's total in minor units, or null if it had none.
    decimals=pl.Int8,
    currency=pl.String,
)
TRIES = _columns(
    day=pl.Date,
    store=pl.String,
    visit=pl.Int64,
    fitting=pl.Int16,  # Which of the visit's fittings, from 0.
    room=pl.String,
    code=pl.String,
    tag=pl.String,
    sku=pl.String,
    start=TIME,  # The garment's first read, on the tills' clock.
    seconds=pl.Int32,
)
PATTERNS = _columns(
    day=pl.Date,
    scope=pl.String,
    time=TIME,  # Of the day's last snapshot.
    transactions=pl.Int64,  # In that snapshot's window.
    rank=pl.Int32,  # From 1, the best.
    items=_ITEMS,
    tried=_ITEMS,
    count=pl.Int64,
    total=pl.Int64,
    support=pl.Float32,
    lift=pl.Float32,
    utility=pl.Int64,
    score=pl.Float32,
)
ALERTS = _columns(
    day=pl.Date,
    store=pl.String,
    id=pl.String,
    state=pl.String,  # An alert has one row for "firing" and one for "resolved".
    time=TIME,
    kind=pl.String,
    scope=pl.String,
    items=_ITEMS,
    tried=_ITEMS,
    message=pl.String,
    figures=pl.String,  # A JSON object.
)
REJECTS = _columns(
    day=pl.Date,
    store=pl.String,  # Null where the message names none that could be read.
    time=TIME,
    source=pl.String,
    reason=pl.String,
)

PRODUCTS = _columns(
    sku=pl.String,
    name=pl.String,
    style=pl.String,
    category=pl.String,
    size=pl.String,
    price=pl.Int64,  # In minor units, as is `cost`.
    cost=pl.Int64,
    margin=pl.Float64,
    listed=pl.Boolean,  # A product that leaves the catalog stays here, and is not listed.
    excluded=pl.Boolean,  # By `items.exclude`.
)
CODES = _columns(code=pl.String, sku=pl.String)
"""Each barcode that a catalog has had, and each tag that a tag list has had."""
STORES = _columns(
    store=pl.String,
    timezone=pl.String,
    currency=pl.String,
    attributes=pl.String,  # A JSON object of the store list's other columns.
)
ASSORTMENT = _columns(sku=pl.String, store=pl.String)
CALENDAR = _columns(
    kind=pl.String,  # "open", "closed" or "promotion".
    name=pl.String,
    stores=_ITEMS,  # An empty list means all, as it does for `items`.
    items=_ITEMS,
    start=pl.Datetime("ms"),  # In the store's time, or null for no bound. `end` is not included.
    end=pl.Datetime("ms"),
    weekdays=pl.List(pl.Int8),  # Monday is 0.
    opens=pl.Int32,  # In seconds after midnight, as is `closes`. Null means all day.
    closes=pl.Int32,
)

DailyTable = Literal["visits", "lines", "tries", "patterns", "alerts", "rejects"]
DAILY: dict[DailyTable, pl.Schema] = {
    "visits": VISITS,
    "lines": LINES,
    "tries": TRIES,
    "patterns": PATTERNS,
    "alerts": ALERTS,
    "rejects": REJECTS,
}
MasterTable = Literal["products", "codes", "stores", "assortment", "calendar"]
MASTER: dict[MasterTable, pl.Schema] = {
    "products": PRODUCTS,
    "codes": CODES,
    "stores": STORES,
    "assortment": ASSORTMENT,
    "calendar": CALENDAR,
}


class About(Struct, frozen=True):
    """The contents of about.json: the sections of the config that the history was last run with."""

    format: int
    classes: ClassSettings
    items: ItemSettings
    money: MoneySettings
    mining: MiningSettings
