"""Baskets from tables: of line items, or of cases whose attributes are the items."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketwatch.files import checks, columns, line_items, lookalikes, times, wide
from basketwatch.files.basket_lines import Loaded
from basketwatch.files.choice import ATTRIBUTE
from basketwatch.files.rows import Rows
from basketwatch.files.sample import Choice
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note
from basketwatch.master.classes import UNKNOWN, WHOLE_CHAIN
from basketwatch.master.money import quotable
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.frames import from_frame

_CENTS = 2


def of_line_items(
    choices: Sequence[Choice],
    layout: columns.Layout,
    settings: FileSettings,
    classes: Sequence[str],
    note: Note,
) -> Loaded:
    """As in the engine, refund lines are not purchases, and a receipt of them is no basket."""
    spanning = False
    for one in choices:
        key = one.filling("basket")
        unused = {"epc"} if one.filling("customer") == key else {"epc", "customer"}
        # A key that the user put in the place of the receipt, such as the customer, spans receipts.
        usual = layout.candidates("basket", key) or columns.plain(key[0]) == "name"
        instead = len(key) > 1 or layout.candidates("basket", one.free)
        if "basket" in layout.named and instead and not usual:
            unused, spanning = unused | {"store", "till"}, True
            note(f"a basket is all the rows of one {' and '.join(key)}, at any store and time")
        one.roles = {role: name for role, name in one.roles.items() if role not in unused}
    rows = line_items.read([pair for one in choices for pair in one.found], settings, note)
    name, filled, item = rows.tables[0].name, len(rows.frame), pl.col("item")
    _leave_out(rows, pl.col("basket").is_null(), f"{rows.columns['basket']} is empty", note)
    if not rows.tables[0].origin:  # If a row is a basket, it counts even if it is empty.
        _leave_out(rows, item.is_null(), f"{rows.columns['item']} is empty", note)
    rows.refuse_problems()
    checks.item_column(rows, settings.columns)
    names = checks.names(rows, settings.columns)
    rows.frame = rows.frame.drop("problem", "name", strict=False)
    if "time" in rows:
        # If baskets span days, a time only tells a purchase from its copy in another file.
        moments = {"when" if spanning else "time": times.roughly(rows.frame, settings.dates)}
        rows.frame = rows.frame.drop("date", "time").with_columns(**moments)
    line_items.into_receipts(rows, settings.columns, note)
    worth, decimals = _worth(rows, note)
    kept = pl.selectors.starts_with(ATTRIBUTE), "file", "line", "receipt", "item", "amount"
    rows.frame = rows.frame.select(*kept, sold=checks.BOUGHT, utility=worth)
    _leave_out(rows, ~pl.col("sold"), "nothing was bought", note)
    # A negative amount for goods that go out is a discount, on an item that must have been bought.
    if (rows.frame["amount"] < 0).any():
        lone = pl.col("amount").max().over("receipt", "item") < 0
        _leave_out(rows, lone, "a discount is on nothing", note)
    if filled and not rows.frame["item"].count():
        raise ValueError(
            f"{name}: none of its {filled:,} rows is a purchase, for the reasons above. If a "
            "column was mistaken, name the right one, or none, with `--column ROLE=COL`"
        )
    line_items.report_mixed_classes(rows.frame, "each is a basket for each of them", note)
    rows.frame = rows.frame.drop("file", "line", "amount", "sold")
    return Loaded(_baskets(rows, classes), names, decimals)


def _leave_out(rows: Rows, which: pl.Expr, why: str, note: Note) -> None:
    if rows.tell(which, f"left out, since {why}", note):
        rows.frame = rows.frame.remove(which)


def _worth(rows: Rows, note: Note) -> tuple[pl.Expr, int]:
    """Each line's utility, and its decimals: the amount in hundredths, or else the quantity."""
    role, decimals = ("amount", _CENTS) if rows.frame["amount"].count() else ("quantity", 0)
    currencies = rows.distinct("currency").str.to_uppercase().unique() if "currency" in rows else ()
    if mixed := decimals and len(currencies) > 1:
        named = " and ".join(sorted(set(map(quotable, currencies))))
        note(f"there are no utilities, since {named} cannot be added")
    if mixed or not (decimals or ("quantity" in rows.columns and rows.frame["quantity"].count())):
        return pl.lit(None), 0
    return (pl.col(role) * 10**decimals).round(6).round().fill_null(0).cast(pl.Int64), decimals


def _baskets(rows: Rows, classes: Sequence[str]) -> Baskets:
    parts = [pl.col(ATTRIBUTE + name).fill_null(UNKNOWN) for name in classes]
    joined = pl.concat_str(parts, separator="/") if len(parts) > 1 else next(iter(parts), None)
    frame = rows.frame.with_columns(classes=joined)
    utility = "utility" if frame.schema.get("utility") == pl.Int64 else None
    baskets = from_frame(frame, "receipt", "item", "classes" if classes else None, utility)
    return baskets if classes else replace(baskets, class_names=[WHOLE_CHAIN])


def of_attributes(choices: Sequence[Choice], classes: Sequence[str], note: Note) -> Loaded:
    """Each row is a basket of items such as "safety=high". "?" is no value.

    Files without headers are aligned at the right, so one may begin with a column of ids.
    """
    read = [table for one in choices for table in one.tables]
    width, found = min(len(table.header) for table in read), []
    for table in read:
        if surplus := (len(table.header) - width) * (not table.headed):
            table = replace(table, header=[""] * surplus + table.header[:width])
            note(f"{table.name} is wider than the others: it is read from column {surplus + 1}")
        header = [name for name in dict.fromkeys(table.header) if name]
        roles = {}
        for name in classes:
            last = header[-1] if header and name == "last" else ""
            roles[ATTRIBUTE + name] = columns.column(header, name) or last
            if not roles[ATTRIBUTE + name]:
                raise ValueError(
                    f"{table.name}: there is no column {name!r} among {columns.listed(header)}. "
                    'In a file without a header, give a column\'s number, or "last"'
                )
        if not (attributes := [name for name in header if name not in roles.values()]):
            raise ValueError(f"{table.name} has no columns of attributes, besides its classes")
        note(
            f"{table.name}: a case a row, {'below a' if table.headed else 'with no'} header; the "
            f"items are from columns {columns.listed(attributes)}. If these are line items, give "
            "`--basket` and `--item`"
        )
        spread = wide.Spread(
            attributes, pl.when(wide.CELL != "?").then(wide.NAME + "=" + wide.CELL)
        )
        found.append((spread.long(table, [*roles.values()]), roles | spread.roles))
    rows = Rows(found, lambda part: part.cast({pl.String: pl.Categorical}))
    for role in (ATTRIBUTE + name for name in classes):
        rows.flag(pl.col(role).is_null(), f"the class, in column {rows.columns[role]}, is empty")
    rows.refuse_problems()
    rows.put(receipt=pl.struct("file", "line").rle_id())
    baskets = _baskets(rows, classes)
    lookalikes.report("items", baskets.item_names, note)
    lookalikes.report("classes", baskets.class_names, note)
    return Loaded(baskets)
