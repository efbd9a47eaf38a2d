"""Baskets from a table: long-form, with a row for each item of each basket, or one-hot."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import polars as pl

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.baskets import DEFAULT_CLASS, Baskets, from_entries, is_bought
from basketwatch.mining.compiled import Int32s, Int64s
from basketwatch.mining.keys import numbered
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary

NAME_THE_COLUMNS = 'name the frame\'s columns: mine(frame, basket="receipt", item="sku")'

_INTEGERS = pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32


def from_frame(
    frame: Any, basket: Any, item: str, classes: str | None = None, utility: str | None = None
) -> Baskets:
    """A polars or pandas frame as baskets, in the order of their first rows.

    A basket is the rows that agree in `basket` and in `classes`, so stores may number their
    receipts alike. A row without an item still counts its basket. `utility` holds integers.
    """
    columns = _columns(
        frame, [name for name in (basket, item, classes, utility) if name is not None]
    )
    items, item_names = _coded(columns[item], "items")
    amounts = None if utility is None else _amounts(columns[utility], items).copy()
    starts, owners, class_codes, class_names = _runs(columns, basket, classes, items)
    if (owners == MISSING).any() or (owners[1:] <= owners[:-1]).any():
        runs, first_runs = _runs_by_basket(owners)
        lows, sizes = starts[runs], np.diff(starts)[runs]
        items = joined(items, lows, sizes)
        amounts = None if amounts is None else joined(amounts, lows, sizes)
        starts, class_codes = starts_for(sizes)[first_runs], class_codes[runs[first_runs[:-1]]]
    return from_entries(starts, items, amounts, class_codes, item_names, class_names)


def from_runs(
    parts: Sequence[pl.DataFrame], basket: str, item: str, utility: str | None
) -> Baskets:
    """Frames in which each basket's rows come together, so that nothing need be sorted."""
    sizes = [part[basket].rle().struct.field("len").to_numpy() for part in parts]
    starts = np.concatenate([[0], *sizes]).cumsum()
    frame = pl.concat(parts) if parts else pl.DataFrame({item: []})
    items, names = _coded(frame[item], "items")
    amounts = None if utility is None else _amounts(frame[utility], items).copy()
    classes, class_names = _classes({}, None, len(starts) - 1)
    return from_entries(starts, items, amounts, classes, names, class_names)


def from_one_hot(frame: Any, basket: str | None, classes: str | None) -> Baskets:
    """A frame with a row for each basket, and a column of flags or quantities for each product."""
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    columns = _columns(frame, [*frame.columns, *{basket, classes} - {None}])
    products = [name for name in columns if name not in (basket, classes)]
    holders = []
    for name in products:
        numbers, distinct = _numbered(columns[name])
        try:
            bought = [is_bought(cell, f"column {name!r}") for cell in distinct.to_list()]
            if all(bought) and len(bought) > 2 and MISSING not in numbers:
                raise ValueError(f"column {name!r} has no zeros, so it is no product's")
        except ValueError as error:
            raise ValueError(f"{error}. For line items, {NAME_THE_COLUMNS}") from None
        holders.append(np.flatnonzero(np.array([*bought, False])[numbers]))
    rows = np.concatenate([np.empty(0, np.int64), *holders])
    items = Vocabulary("items")
    codes = np.array([items[name] for name in products], np.int32).repeat([*map(len, holders)])
    starts = np.concatenate([[0], np.bincount(rows, minlength=len(frame)).cumsum()])
    class_codes, names = _classes(columns, classes, len(frame))
    _require(class_codes != MISSING, str(classes), "a class")
    entries = codes[rows.argsort(kind="stable")]
    return from_entries(starts, entries, None, class_codes, items.names, names)


def _classes(columns: dict[str, Any], name: str | None, rows: int) -> tuple[Int32s, list[Name]]:
    if name is None:
        return np.zeros(rows, np.int32), [DEFAULT_CLASS]
    return _coded(columns[name], "classes")


def _columns(frame: Any, names: list[Any]) -> dict[str, Any]:
    lazy = isinstance(frame, pl.LazyFrame)
    present = frame.collect_schema().names() if lazy else list(frame.columns)
    for name in names:
        if not isinstance(name, str | int) or name not in present:
            listing = ", ".join(map(repr, present))
            raise ValueError(f"there is no column {name!r:.60}: the columns are {listing}")
        if present.count(name) > 1:
            raise ValueError(f"several columns are called {name!r}: rename all but one")
    if lazy:
        frame = frame.select(pl.selectors.by_name(set(names))).collect()
    return {name: frame[name] for name in names}


def _runs(
    columns: dict[str, Any], basket: Any, classes: str | None, items: Int32s
) -> tuple[Int64s, Int32s, Int32s, list[Name]]:
    """Cut the rows where their basket changes. Give the runs' starts, baskets and classes.

    A basket's rows mostly come together, so only the first row of each run is read.
    """
    keys = [_comparable(columns[name]) for name in (basket, classes) if name is not None]
    firsts = _run_starts(keys)
    starts, receipts = np.append(firsts, len(items)), _owners(keys[0].gather(firsts))
    first_cells = {} if classes is None else {classes: _taken(columns[classes], firsts)}
    class_codes, class_names = _classes(first_cells, classes, len(firsts))
    blank = receipts == MISSING
    if blank.any() or (class_codes == MISSING).any():
        sizes = np.diff(starts)
        _require(~blank.repeat(sizes) | (items == MISSING), basket, "a basket")
        _require((blank | (class_codes != MISSING)).repeat(sizes), str(classes), "a class")
    if classes is None:
        return starts, receipts, class_codes, class_names
    pairs = pl.Series(receipts.astype(np.int64) * len(class_names) + class_codes)
    return starts, _owners(pairs.set(pl.Series(blank), None)), class_codes, class_names


def _comparable(column: Any) -> pl.Series:
    """Give strings or integers that are equal, and null, where this column's cells are."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return pl.Series(column.to_numpy())
    if isinstance(column, pl.Series) and column.dtype in (pl.String, *_INTEGERS):
        return column
    return pl.Series(_numbered(column)[0]).replace(MISSING, None)


def _run_starts(keys: list[pl.Series]) -> Int64s:
    """List the rows that differ from the row before in any of these columns."""
    differs = np.ones(len(keys[0]), np.bool_)
    differs[1:] = reduce(or_, (key[1:].ne_missing(key[:-1]) for key in keys)).to_numpy()
    return np.flatnonzero(differs)


def _runs_by_basket(owners: Int32s) -> tuple[Int64s, Int64s]:
    """Sort the runs that have a basket by it. Also say where each basket starts, and all end."""
    kept = np.flatnonzero(owners != MISSING)
    ordered = np.sort(owners[kept].astype(np.int64) << 32 | kept)
    return ordered & 0xFFFFFFFF, np.flatnonzero(np.diff(ordered >> 32, prepend=-1, append=-2))


def _taken(column: Any, rows: Int64s) -> Any:
    return column.gather(rows) if isinstance(column, pl.Series) else column.iloc[rows]


def _owners(keys: pl.Series) -> Int32s:
    """Number the baskets by first appearance. Keys that are sorted or distinct take less work."""
    if not keys.has_nulls() and keys.is_sorted():
        return keys.rle_id().cast(pl.Int32).to_numpy()
    if not keys.has_nulls() and keys.n_unique() == len(keys):
        return np.arange(len(keys), dtype=np.int32)
    return _numbered(keys)[0]


def _numbered(column: Any) -> tuple[Int32s, Any]:
    """A number for each row, by first appearance, or `MISSING`; and the distinct values."""
    if not isinstance(column, pl.Series):
        try:
            numbers, distinct = column.factorize()
        except TypeError as error:
            raise ValueError(f"column {column.name!r} must hold one value a row") from error
        return numbers.astype(np.int32), distinct
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise ValueError(f"column {column.name!r} must hold one value a row, not {column.dtype}")
    if column.dtype.is_float():
        column = column.fill_nan(None)
    present = column.drop_nulls()
    found, firsts = _numbered_without_gaps(present)
    if len(found) == len(column):
        return found, present.gather(firsts)
    numbers = np.full(len(column), MISSING, np.int32)
    numbers[column.is_not_null().to_numpy()] = found
    return numbers, present.gather(firsts)


def _numbered_without_gaps(column: pl.Series) -> tuple[Int32s, Int64s]:
    """Strings are numbered by their hashes, if each then equals the first that has its number."""
    if column.dtype == pl.String:
        numbers, firsts = numbered(column.hash().to_numpy().view(np.int64))
        same = pl.lit(column.gather(firsts)).gather(pl.col("number")) == pl.col("value")
        rows = pl.LazyFrame({"value": column, "number": numbers.view(np.uint32)})
        if rows.select(same.all()).collect(engine="streaming").item():
            return numbers, firsts
    whole = column.dtype in (*_INTEGERS, pl.Categorical, pl.Enum, pl.Boolean, pl.Null)
    keys = column.to_physical() if whole else column.rank("dense")
    return numbered((keys if keys.dtype == pl.UInt32 else keys.cast(pl.Int64)).to_numpy())


def _coded(column: Any, what: str) -> tuple[Int32s, list[Name]]:
    numbers, distinct = _numbered(column)
    vocabulary = Vocabulary(f"{what} (column {column.name!r})")
    codes = np.array([*map(vocabulary.__getitem__, distinct.to_list()), MISSING], np.int32)
    unchanged = (codes[:-1] == np.arange(len(distinct))).all()
    return numbers if unchanged else codes[numbers], vocabulary.names


def _require(present: Any, column: str, what: str) -> None:
    if not present.all():
        raise ValueError(
            f"column {column!r} is empty in row {present.argmin():,} (counting from 0): "
            f"give every row {what}, or drop the rows without one"
        )


def _amounts(column: Any, items: Int32s) -> Any:
    if not isinstance(column, pl.Series):
        column = pl.Series(
            column.name, column.to_numpy(object, na_value=None).tolist(), strict=False
        )
    if len(column) and not column.dtype.is_integer():
        raise ValueError(
            f"column {column.name!r} holds {column.dtype}: "
            "utilities are integers, so give money in cents or the like"
        )
    amounts = column.cast(pl.Int64, strict=False)
    _require(amounts.is_not_null().to_numpy() | (items == MISSING), column.name, "a 64-bit utility")
    return amounts.fill_null(0).to_numpy()
