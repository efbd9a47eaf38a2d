"""Baskets from a table: long-form, with a row for each item of each basket, or one-hot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from basketwatch.mining.baskets import DEFAULT_CLASS, Baskets, from_entries, is_bought
from basketwatch.mining.compiled import Int32s
from basketwatch.mining.keys import numbered
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary

NAME_THE_COLUMNS = 'name the frame\'s columns: mine(frame, basket="receipt", item="sku")'

_PLAIN = pl.String, pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32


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
    owners = _owners(columns[basket])
    blank = (owners == MISSING) & (items == MISSING)
    _require(blank | (owners != MISSING), basket, "a basket")
    class_codes, class_names = _classes(columns, classes, len(items))
    if classes is not None:
        _require(blank | (class_codes != MISSING), classes, "a class")
        keys = pl.Series(owners.astype(np.int64) * len(class_names) + class_codes)
        owners = _owners(keys.set(pl.Series(blank), None))
    rows: Any = slice(None)  # Rows that are in order already are not copied.
    if blank.any() or (owners[1:] < owners[:-1]).any():
        ordered = np.sort(owners[~blank].astype(np.int64) << 32 | np.flatnonzero(~blank))
        owners, rows = ordered >> 32, ordered & 0xFFFFFFFF
    first_rows = np.ones(len(owners) + 1, np.bool_)
    first_rows[1:-1] = owners[1:] != owners[:-1]
    starts = np.flatnonzero(first_rows)
    amounts = None if utility is None else _amounts(columns[utility], items)[rows].copy()
    class_codes = class_codes[rows][starts[:-1]]
    return from_entries(starts, items[rows], amounts, class_codes, item_names, class_names)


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


def _owners(column: Any) -> Int32s:
    """Number the baskets by first appearance. A basket's rows mostly come together."""
    column = _as_polars_if_plain(column)
    if isinstance(column, pl.Series) and column.dtype in _PLAIN and not column.has_nulls():
        runs = column.rle_id().cast(pl.Int32).to_numpy()
        if column.is_sorted():
            return runs
        heads = column.filter(np.diff(runs, prepend=-1) > 0)
        return runs if heads.n_unique() == len(heads) else _numbered(heads)[0][runs]
    return _numbered(column)[0]


def _as_polars_if_plain(column: Any) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu":
        return pl.Series(str(column.name), column.to_numpy())
    return column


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
    if present.dtype == pl.String:
        keys = present.cast(pl.Categorical(pl.Categories.random())).to_physical()
    elif present.dtype in _PLAIN or present.dtype in (pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        keys = present.to_physical()
    else:
        keys = present.rank("dense")
    keys = keys if keys.dtype == pl.UInt32 else keys.cast(pl.Int64)
    found, firsts = numbered(keys.to_numpy(writable=True))
    if len(found) == len(column):
        return found, present.gather(firsts)
    numbers = np.full(len(column), MISSING, np.int32)
    numbers[column.is_not_null().to_numpy()] = found
    return numbers, present.gather(firsts)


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
