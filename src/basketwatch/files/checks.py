"""The check of a reading against its data. A wrong reading is mended, or refused with its cause."""

from collections.abc import Collection

import numpy as np
import polars as pl

from basketwatch.files import cells, columns
from basketwatch.files.rows import Rows
from basketwatch.files.sources import Note
from basketwatch.files.times import HOUR
from basketwatch.mining.compiled import Int64s

BOUGHT = ~pl.coalesce(pl.col("quantity") <= 0, pl.col("amount") < 0, False)
"""As in the engine, a refund line is no purchase."""

_ENOUGH = 30_000
"""The rows that show how a column behaves."""


def begins_run(*key: str) -> pl.Expr:
    """Whether a row differs from the one above."""
    differs = (pl.col(name).ne_missing(pl.col(name).shift()) for name in key)
    return pl.any_horizontal(*differs, pl.row_index() == 0)


def numbered(key: pl.DataFrame) -> pl.Series:
    """A small number for each distinct row. Only the first row of a run is looked up."""
    begins = key.select(begins_run(*key.columns)).to_series()
    runs = key.filter(begins).with_row_index("").select(pl.col("").min().over(key.columns))
    return runs.to_series().gather(begins.cum_sum() - 1)


def spans(receipts: pl.Series, times: pl.Series) -> Int64s:
    """From the first time to the last, of each `numbered` receipt that has several."""
    count = int(receipts.to_numpy().max(initial=0)) + 1
    first, last, lines = np.full((3, count), [[2**62], [-(2**62)], [0]])
    for part in pl.DataFrame({"receipt": receipts, "time": times}).iter_slices(100_000):
        numbers, moments = (column.to_numpy() for column in part.drop_nulls())
        np.minimum.at(first, numbers, moments)
        np.maximum.at(last, numbers, moments)
        np.add.at(lines, numbers, 1)
    return np.compress(lines > 1, last - first)


def scattered(receipts: pl.Series, times: pl.Series, longest: int) -> bool:
    """Whether the rows of many receipts disagree in time. A few may be tabs that stayed open."""
    late = spans(receipts, times) > longest
    return bool(late.sum() > max(1, len(late) / 3))


def receipts(rows: Rows, named: Collection[str], note: Note) -> None:
    """One receipt is rung up at one time. The user may overrule that by naming the store."""
    basket, time = rows.columns["basket"], pl.col("time")
    if "time" not in rows or basket == rows.columns.get("customer"):
        return
    if scattered(rows.frame["receipt"], rows.frame.select(pl.when(BOUGHT).then(time))[:, 0], HOUR):
        where = rows.first(time - time.min().over("receipt") > HOUR)
        cause = f"{where}: rows with the same {basket} are over an hour apart, as in many receipts"
        if "store" not in named:
            raise ValueError(
                f"{cause}. If stores or tills share numbers, name their column with `--column "
                "store=COL`, or repeat `--basket` for each column that tells receipts apart. If "
                f"these are whole receipts, give `--column store={rows.columns.get('store', '')}`"
            )
        note(cause)
    if "basket" not in named and rows.frame["receipt"].n_unique() == len(rows.frame) > 20:
        moments = rows.frame.filter(time % (24 * HOUR) > 0)["store", "time"]
        if 0.2 < moments.n_unique() / len(rows.frame) < 0.8 and not rows.tables[0].origin:
            raise ValueError(
                f"{rows.tables[0].name}: {basket} seems to number the lines, since each row has "
                "its own and many share a time. Repeat `--basket` for the columns that name a "
                f"receipt, such as its store and time; or if it is right, give `--basket {basket}`"
            )


def money(rows: Rows, named: Collection[str], note: Note) -> None:
    """A unit's price does not grow with the quantity, and a line's amount is not its receipt's."""
    sold = rows.frame.head(_ENOUGH).filter(BOUGHT).drop_nulls("item")
    amount, none = pl.col("amount"), pl.lit(None, pl.Float64)
    counts = sold.group_by("store", "basket").agg(pl.col("item", "amount").drop_nulls().n_unique())
    alike = counts.filter(pl.col("item") > 1)["amount"] == 1
    kinds = sold.n_unique(["item", "quantity"])
    if len(alike) > 2 and alike.all() and sold.n_unique(["item", "quantity", amount]) > 1.2 * kinds:
        role, fault, mended = "amount", "a whole receipt's total", {"amount": none}
    elif "price" in columns.plain(rows.columns.get("amount", "")) and _grows(sold, "amount", 0):
        role, fault, mended = "amount", "one unit's price", {"amount": none, "price": amount}
    elif not sold["amount"].count() and _grows(sold, "price", 1):
        role, mended = "price", {"amount": pl.col("price")}
        fault = "the line's total, since it grows with the quantity"
    else:
        return
    outcome = f"but is used as the {role}, as you said" if role in named else "and is taken so"
    note(f"{rows.columns[role]} looks like {fault}, {outcome}")
    rows.put(**{} if role in named else mended)


def _grows(sold: pl.DataFrame, role: str, power: int) -> bool:
    """Whether, for most items, the column goes with this power of the quantity."""
    usual = sold.group_by("item", "quantity").agg(pl.col(role).median())
    alike = pl.when(pl.col("item") == pl.col("item").shift())
    powers = alike.then(pl.col(role).log().diff() / pl.col("quantity").log().diff())
    near = (powers.fill_nan(None) - power).abs() < 0.15 * (1 + power)
    return bool(usual.sort("item", "quantity").select(near.mean() > 0.6).item())


def item_column(rows: Rows, named: Collection[str]) -> None:
    """A column that the user named is trusted, unless its cells were taken apart."""
    if "item" not in named or rows.tables[0].origin:
        items(rows.tables[0].name, rows.frame["item"], "Name the column of items with `--item COL`")


def items(name: str, codes: pl.Series, advice: str) -> None:
    """Dates, times, flags, lists and records such as "sku:T1|qty:2" are not what a shop sells."""
    codes = codes.head(_ENOUGH).cast(pl.String).drop_nulls()
    dated = codes.filter(codes.str.contains(cells.WHEN))
    nested = codes.filter(codes.str.contains(r"""^[\[{]\s*\{?\s*["']"""))
    records = codes.filter(codes.str.contains(r"(?i)[|;]\s*(quantity|qty|total)\s*[:=]\s*\d"))
    kinds = {"dates or times": dated, "lists or JSON": nested, "whole order lines": records}
    for what, found in kinds.items():
        if len(found) > len(codes) / 50:
            raise ValueError(f"{name}: there are {what} among the items, as {found[0]!r}. {advice}")
    if cells.share(codes, cells.FLAG) == 1 and cells.share(codes, r"(?i)^(true|yes)$|^0"):
        raise ValueError(f"{name}: the items are only flags, such as {codes[0]!r}. {advice}")


def names(rows: Rows, named: Collection[str]) -> dict[str, str]:
    """What most of each item's rows call it. A category has no name among those of its products."""
    if "name" not in rows:
        return {}
    uses = rows.frame.lazy().group_by("item", "name").len().drop_nulls().collect()
    coded = columns.LINE_ITEMS.candidates("item", [rows.columns.get("item", "")])
    words = not cells.share(uses["item"].cast(pl.String), r"^[^a-z]*$|\d")
    if not coded and "name" not in named and (words or uses["item"].is_duplicated().any()):
        return {}
    most = pl.col("len") * 2 >= pl.col("len").sum().over("item")
    return dict(uses.filter(most).sort("len", "name").select("item", "name").rows())
