"""What came of each item in each store: how often it was tried, bought and returned."""

from datetime import date

import numpy as np
import polars as pl

from basketwatch.history.reader import RETURN_PERIOD
from basketwatch.reports.period import Period
from basketwatch.reports.visits import Visits, places_in

COUNTS = ("tried", "bought", "brought_back", "sold", "returned", "repeats", "revenue", "refunded")
"""`bought` and `brought_back` are of the visits that tried the item, and `sold` and `returned` of
all. `repeats` is the sum over customers of their returns, squared."""

_CHARGE = (
    r"(?i)^(manual|carriage|delivery|discount|samples|tip"
    r"|(.* )?(postage|shipping|freight|charges|surcharge|fees?|commission|adjustment))$"
)
"""The whole name of a line that is no product. Its refunds say nothing of how anything fits."""


class Outcomes:
    """Reads a period once, for any number of levels. Every count is of visits, not of pieces."""

    def __init__(self, period: Period) -> None:
        self._period, self._skus = period, Visits.read(period, period.first, None)
        self.priced, self.stores = bool(self._skus.worth.any()), len(self._skus.store_names)
        # A return that is tied to its sale belongs to the sale's day and store, whenever it came.
        until = min(period.last, date.max - RETURN_PERIOD) + RETURN_PERIOD
        self._returns = (
            period.history.returns(period.first, until)
            .select(
                "sku", refunded=-pl.col("revenue").fill_null(0), visit=pl.coalesce("sale", "visit")
            )
            .join(self._skus.table.lazy().with_row_index("row"), "visit")
            .select("sku", "row", "store", "refunded", who=pl.coalesce("customer", "visit"))
            .collect()
        )

    def at_level(self, level: str) -> pl.DataFrame:
        """Give a row for each `store` and `item`, with the `COUNTS` and facts of the item."""
        return _described(self._counted(level), self._period, level)

    def _counted(self, level: str) -> pl.DataFrame:
        visits = self._skus.at_level(self._period, level)
        width, items = len(visits.items), pl.Enum(visits.items)
        labels = self._period.at_level(self._returns["sku"], level).cast(items, strict=False)
        returns = (
            self._returns.with_columns(code=labels.to_physical().cast(pl.Int64))
            .drop_nulls("code")
            .group_by("row", "code", "store", "who")
            .agg(pl.sum("refunded").clip(0))
            .with_columns(repeats=pl.len().over("store", "code", "who"))
        )
        rows, codes = returns["row"].cast(pl.Int64).to_numpy(), returns["code"].to_numpy()
        keys, sale = visits.owners * width + visits.codes % width, visits.is_bought
        sales, tries, back = keys[sale], keys[~sale], rows * width + codes
        bought = tries[places_in(sales, tries)[1]]
        brought_back = back[places_in(bought, back)[1]]
        counted = (tries, bought, brought_back, sales, back, back, sales, back)
        repeats, refunded = (returns[name].to_numpy() for name in ("repeats", "refunded"))
        weights = (*[None] * 5, repeats, visits.worth[sale], refunded)
        cells = len(visits.store_names) * width
        counts = {
            name: np.bincount(visits.stores[of // width] * width + of % width, weight, cells)
            for name, of, weight in zip(COUNTS, counted, weights, strict=True)
        }
        used = np.flatnonzero(counts["tried"] + counts["sold"])
        return pl.DataFrame(
            {
                "store": pl.Series(visits.store_names).gather(used // max(width, 1)),
                "item": pl.Series(visits.items, dtype=pl.String).gather(used % max(width, 1)),
                **{name: count[used].astype(np.int64) for name, count in counts.items()},
            }
        )


def _described(counts: pl.DataFrame, period: Period, level: str) -> pl.DataFrame:
    """Add each item's `style`, `category` and usual `price`, and whether it is `doubtful`."""
    products = period.products.group_by(item=pl.col(level)).agg(
        style=pl.min("style") if level in ("sku", "style") else pl.lit(None, pl.String),
        category=pl.min("category") if level in ("sku", "style") else pl.lit(None, pl.String),
        name=pl.min("name") if level == "sku" else pl.lit(None, pl.String),
        price=pl.mean("price"),
        listed=pl.any("listed"),
    )
    paid = (pl.sum("revenue") / pl.sum("sold")).over("item").fill_nan(None)
    # The tills may well sell under its SKU what the readers see under an unlisted barcode.
    unlisted = pl.col("item").str.contains(r"^\d{14}$") & pl.col("listed").ne_missing(True)
    unlisted &= (pl.sum("sold").over("item") == 0) & products["listed"].any()
    charge = pl.coalesce("name", "item").str.contains(_CHARGE) & (pl.col("tried") == 0)
    return (
        counts.join(products, "item", "left")
        .with_columns(
            style=pl.coalesce("style", "item"),
            price=pl.coalesce(paid, "price", 0),
            doubtful=unlisted | charge,
        )
        .drop("name", "listed")
    )
