"""Line items: which rows make one receipt, and what each is worth."""

import re
from collections.abc import Collection

import polars as pl

from basketwatch.files import cells, checks, columns, lookalikes, numbers, stores, times
from basketwatch.files.choice import ATTRIBUTE
from basketwatch.files.rows import Rows, Tables
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note
from basketwatch.files.tables import SAMPLE

_APART = 6 * times.HOUR
_NOT_SO = rf"{cells.NO}|(?i)^(no[nt]?[ _-]|000[01]-)|par[tc]i[ae]l|partly|teil|request|pending"
_UNSOLD = rf"(?i)(^|[\W_]){cells.UNSOLD}($|\s*[-(:,/]|[ _](by|in|order|item|line|sale))"
_MARKED_NAME = rf"(?i)\S\s*[(\[]{cells.UNSOLD}[)\]]$"
_INSTANT = r"^\d{9}|^\d+[.,]\d+$"
"""A date and time in one number."""
_SOUND = pl.col("problem").is_null()
_OF_RECEIPT = ("store", "till", "date", "time", "class")


def report(what: str, tables: Tables, note: Note) -> None:
    """Say which columns were taken, once for all the files that agree."""
    files: dict[str, list[str]] = {}
    for table, roles in tables:
        taken = (f"{role.split()[0]} = {name}" for role, name in roles.items())
        files.setdefault(", ".join(taken), []).append(table.name)
    for text, (first, *others) in files.items():
        note(f"{first}{f' and {len(others):,} more' if others else ''}: {what}, with {text}")


def read(tables: Tables, settings: FileSettings, note: Note) -> Rows:
    """Rows that all have `basket`, `store`, `item`, `quantity` and `amount`."""
    for table, roles in tables:
        for role in (role.removeprefix(ATTRIBUTE) for role, name in roles.items() if not name):
            raise ValueError(
                f"{table.name}: there is no column {role!r} to take classes from; "
                f"the columns are {columns.listed((table.origin or table).header)}"
            )
    report("line items", tables, note)
    rows = Rows(tables, _compact)
    absent = dict.fromkeys(("store", "item"), pl.lit(None, pl.Categorical))
    rows.put(**{role: empty for role, empty in absent.items() if role not in rows})
    rows.put(**{role: cells.unfilled(pl.col(role)) for role in ("basket", "item")})
    rows.check_codes("basket", "item", "epc", "store", "till", "customer", "currency")
    sparse = any(
        0 < rows.frame[role].count() < 0.8 * len(rows.frame)
        for role in ("basket", "date", "time")
        if role in rows
    )
    _complete(rows, settings.columns)
    if "name" in rows and rows.frame["item"].has_nulls():
        _name_items(rows)
    for role in rows.columns:
        # Receipts are many, so they are compared only if some are not in ASCII.
        unusual = role == "basket" and cells.share(rows.distinct(role), "[^ -~]")
        if role in ("item", "store") or role.startswith(ATTRIBUTE) or unusual:
            lookalikes.report(rows.columns[role], rows.distinct(role), note)
    figures = ("quantity", "amount", "price")
    refunds = [role for role in rows.columns if role.startswith("refunded")]
    numbers.convert(rows, (*figures, *refunds, "total"), settings.decimal)
    rows.put(**{role: pl.lit(None, pl.Float64) for role in figures if role not in rows})
    rows.put(store=pl.col("store").fill_null(settings.store))
    for role in [role for role in rows.columns if role.startswith("cancelled")]:
        _cancel(rows, role, settings.columns, note, sparse=sparse)
    checks.money(rows, settings.columns, note)
    if rows.frame["price"].count():
        rows.put(amount=pl.coalesce("amount", pl.col("price") * pl.col("quantity").fill_null(1)))
    _cancel_by_name(rows, note)
    for role in refunds:
        _refund(rows, role, note)
    rows.frame = rows.frame.drop("price", "total", *refunds, strict=False)
    unpriced = pl.col("item").is_not_null() & (pl.col("amount").is_null() & _SOUND)
    if rows.frame["amount"].count():
        rows.tell(unpriced, "no amount, so no revenue", note)
    return rows


def _compact(part: pl.DataFrame) -> pl.DataFrame:
    """Four bytes a cell. A receipt that several columns name has their values, joined by "/"."""
    if further := [role for role in part.columns if role.startswith("basket ")]:
        parts = pl.col("basket"), pl.col(further).fill_null("")
        escaped = (one.str.replace_many(["/", "\\"], ["\\/", "\\\\"]) for one in parts)
        key = pl.concat_str(escaped, separator="/")
        part = part.with_columns(basket=key).drop(further)
    return times.parted(part).cast({pl.String: pl.Categorical})


def _complete(rows: Rows, named: Collection[str]) -> None:
    """Some exports give what belongs to the whole receipt, even its number, on its first line."""
    basket = pl.col("basket")
    if rows.frame["basket"].has_nulls():
        # A blank continues a receipt if none has its number twice, and the row has no other time.
        texts = pl.concat([rows.distinct("item").alias(""), rows.distinct("basket").alias("")])
        totals = texts.filter(texts.str.contains(cells.TOTAL)).to_list()
        total = pl.any_horizontal(pl.col("item", "basket").is_in(totals)).fill_null(False)
        own, numbered = [pl.col(role) for role in _OF_RECEIPT if role in rows], basket.is_not_null()
        twice = (pl.struct("file", basket, *own).is_duplicated() & numbered & ~total).any()
        others = [part != pl.when(numbered).then(part).forward_fill() for part in own]
        apart = pl.any_horizontal(twice.over("file"), total, *others).fill_null(False)
        rows.put(basket=pl.when(apart).then(basket).otherwise(basket.forward_fill().over("file")))
        lost = rows.frame.filter(pl.col("item").is_not_null() & ~total)["basket"].is_null()
        if "basket" not in named and lost.sum() > max(len(lost) / 3, 5):
            raise ValueError(
                f"{rows.first(~numbered)}: {rows.columns['basket']} is empty in {lost.sum():,} "
                "rows, which do not clearly continue the receipt above: fill it in, or name "
                "another column with `--basket COL`"
            )
    for role in rows.frame.columns:
        if role.split()[0] in _OF_RECEIPT and 0 < rows.frame[role].count() < len(rows.frame):
            value = pl.col(role)
            above = pl.when(value.is_not_null()).then(basket).forward_fill() == basket
            rows.put(**{role: pl.when(above).then(value.forward_fill()).otherwise(value)})
            if rows.frame[role].has_nulls():
                receipt = dict.fromkeys(["basket", "basket" if role == "store" else "store"])
                rows.put(**{role: value.fill_null(value.drop_nulls().first().over(*receipt))})


def _name_items(rows: Rows) -> None:
    """A line with no code or tag is the item of its name: that of other lines, if they have one."""
    known = rows.frame.select("name", "item").unique().drop_nulls().unique("name", keep="none")
    names = rows.distinct("name")
    names = names.filter(~names.str.contains(cells.TOTAL))
    codes = names.replace(known["name"].cast(pl.String), known["item"].cast(pl.String))
    untagged = pl.col("epc").is_null() if "epc" in rows else pl.lit(True)
    named = pl.when(untagged).then(
        cells.each(rows.frame["name"], names, codes.cast(pl.Categorical))
    )
    rows.put(item=pl.coalesce("item", named))


def _cancel(rows: Rows, role: str, named: Collection[str], note: Note, *, sparse: bool) -> None:
    """Nothing was bought, as on a refund line. A status on one line only is the receipt's.

    A `sparse` table gives a receipt's number or time on its first line only.
    """
    name, texts, receipt = rows.columns[role], rows.distinct(role), _receipt(rows)
    says = ~texts.str.contains(_NOT_SO)
    # Any value sets a flag, if the column also shows how it is left unset.
    if "status" in role or (says.all() and not rows.frame[role].has_nulls()):
        unsold = _UNSOLD + "|^(full|fully|whole|total)$" * ("refund" in name.lower())
        says &= texts.str.contains(unsold if "status" in role else f"{unsold}|{cells.YES}")
    if marks := texts.filter(says).sort().to_list():
        marked = pl.col(role).is_in(marks).fill_null(False)
        filled = rows.frame.select(role, *receipt).with_columns(first=checks.begins_run(*receipt))
        filled = filled.drop_nulls(role) if filled[role].has_nulls() else filled.clear()
        once = len(filled) and filled[receipt].is_unique().all()
        whole = role == "cancelled_receipt" or columns.place(name, "(order)?cancell?ed(at|on|date)")
        whole = whole or (once and not says.all())
        if not whole and once and filled["first"].all() and not re.search("(?i)line|item", name):
            whole = sparse or bool(re.search("(?i)cancel|order|receipt|trans|check|ticket", name))
            whole = whole or ("cancelled" not in named and _leads(rows, marked, name))
        marked = marked.any().over(receipt) if whole else marked
        _unsell(rows, marked, f"{name} is {columns.listed(marks, 2)}", note)
    rows.frame = rows.frame.drop(role)


def _cancel_by_name(rows: Rows, note: Note) -> None:
    """Some tills, such as Square's, mark a voided line only in its name: "Tea (Voided)".

    Any other word must come with an amount of 0, since "Ferry (Return)" is a product.
    """
    for role in (role for role in ("item", "name") if role in rows.columns):
        texts = rows.distinct(role)
        if len(marks := texts.filter(texts.str.contains(_MARKED_NAME))):
            voids = marks.filter(marks.str.contains(r"(?i)void(ed)?.$"))
            free = pl.col(role).is_in(marks.to_list()) & (pl.col("amount") == 0)
            marked = (pl.col(role).is_in(voids.to_list()) | free).fill_null(False)
            _unsell(rows, marked, f"the name in {rows.columns[role]} says so", note)


def _receipt(rows: Rows) -> list[str]:
    """What tells receipts apart before their times are read. Numbers may begin again each day."""
    days = "date" in rows and not cells.share(rows.distinct("date"), _INSTANT)
    return [role for role in ("store", "till", "basket") if role in rows] + ["date"] * days


def _leads(rows: Rows, marked: pl.Expr, name: str) -> bool:
    """Whether marks that all stand on first lines are too many for chance. A few are an error."""
    lines = pl.len().over(_receipt(rows))
    odds = rows.frame.select(lines.filter(marked).log().sum().exp()).item()
    if 1 < odds < 100:
        raise ValueError(
            f"{rows.first(marked & (lines > 1))}: {name} is set only on first lines of receipts. "
            f"If it voids the whole receipt, give `--column 'cancelled_receipt={name}'`; if only "
            f"that line, `--column 'cancelled={name}'`"
        )
    return bool(odds > 1)


def _refund(rows: Rows, role: str, note: Note) -> None:
    """What went back is the whole of its line, or of its receipt."""
    back, amount, receipt = pl.col(role).abs(), pl.col("amount"), _receipt(rows)
    if not rows.frame.select((back > 0).any()).item():
        return

    def is_of_lines(figure: pl.Expr) -> bool:
        differs = figure.is_not_null() & figure.ne_missing(figure.first().over(receipt))
        return bool(rows.frame.select(differs.any()).item())

    def in_all(figure: pl.Expr) -> pl.Expr:
        return (figure.sum() if is_of_lines(figure) else figure.max()).over(receipt).round(2)

    if "quantity" in role:
        is_net = "refund" in rows.columns.get("quantity", "").lower()
        whole = (back >= pl.col("quantity").fill_null(1)) & (back > 0) & (not is_net)
    else:
        own = (back >= amount.round(2)) & (back > 0)
        is_amount = rows.columns.get("total") == rows.columns.get("amount")
        apart = "total" in rows and not (is_amount and rows.frame["amount"].count())
        total = in_all(pl.col("total")) if apart else amount.sum().over(receipt).round(2)
        whole = own if is_of_lines(back) else (back == amount).fill_null(False).all().over(receipt)
        whole = (whole & own) | total.is_between(0.01, in_all(back))
    _unsell(rows, whole.fill_null(False), f"{rows.columns[role]} is the whole", note)


def _unsell(rows: Rows, marked: pl.Expr, why: str, note: Note) -> None:
    rows.tell(marked, f"not sold, since {why}", note)
    rows.put(quantity=pl.when(marked & checks.BOUGHT).then(0).otherwise("quantity"))


def into_receipts(rows: Rows, named: Collection[str], note: Note) -> None:
    """Give the rows of each receipt one `receipt` number, and keep one copy of each receipt.

    A number that comes again at another store or till, or hours later, is another receipt.
    """
    receipt, key = pl.col("receipt"), [role for role in ("store", "till", "basket") if role in rows]
    rows.put(receipt=checks.numbered(rows.frame[key]))
    if "time" in rows and (checks.spans(*rows.frame["receipt", "time"]) > _APART).any():
        # The rows of one run have one time, so only the runs are sorted.
        run = checks.begins_run("receipt", "time")
        runs = rows.frame["receipt", "time"].filter(run).with_row_index().sort("receipt", "time")
        begins = checks.begins_run("receipt") | (pl.col("time").diff() > _APART)
        parted = runs.select(begins.fill_null(False).cum_sum().sort_by("index")).to_series()
        if again := parted.n_unique() - runs["receipt"].n_unique():
            name = rows.columns["basket"]
            note(f"{again:,} receipts have the {name} of one from hours before, and are kept apart")
        rows.put(receipt=parted.gather(rows.frame.select(run.cum_sum() - 1).to_series()))
    checks.receipts(rows, named, note)
    if len(rows.frame) > SAMPLE and not rows.tables[0].origin and "store" not in named:
        stores.below_sample(rows, named)
    if len(rows.tables) > 1:
        # Exports that overlap hold the same receipt twice. One that is cut in two is put together.
        line = pl.selectors.by_name("item", "epc", "quantity", "amount", "when", require_all=False)
        copies = rows.frame.group_by(receipt, "file").agg(content=pl.struct(line).hash().sum())
        twins = copies.sort("file").filter(~pl.struct(receipt, "content").is_first_distinct())
        if len(twins):
            note(f"{len(twins):,} receipts are also in another file, and count once")
            rows.frame = rows.frame.join(twins, ["receipt", "file"], "anti", maintain_order="left")


def report_mixed_classes(frame: pl.DataFrame, outcome: str, note: Note) -> None:
    """A column such as the category belongs to a line, and so makes a poor class."""
    for role in frame.select(pl.selectors.starts_with(ATTRIBUTE)).columns:
        if frame.n_unique(["receipt", role]) > frame["receipt"].n_unique():
            note(f"some receipts have several values of {role.removeprefix(ATTRIBUTE)}: {outcome}")
