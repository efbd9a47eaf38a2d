"""Tables with a basket a row, made into line items: one-hot, numbered columns, a list in a cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from basketwatch.files import cells, columns
from basketwatch.files.cells import share
from basketwatch.files.tables import NUMBERED, Table, text

ROW, QUANTITY = "(each row)", "(their cells)"

_COUNT = rf"{cells.NO}|^[\d.,]{{1,6}}(E\+\d+)?$"
_NO_LIST = r"""["']\s*:|^[\[(][^"']*[\])] """
"""A JSON object, or a name such as "[A1] Chair [red]"."""
_TIMES = r"(^|[,;|+\n] ?)\d+ ?[x\u00d7] "
"""The quantity in "2 x tea"."""
_NAME_IN_RECORD = r"(?i)(?:^|\|)name:\s*([^|]*[^|\s])"
"""The product in WooCommerce's "name:Tea|sku:T1|quantity:2"."""
_NO_PRODUCT = ".*(items|products|count|size|total|sum|id|day|hour|week|month|quarter|rating|score)"
_NO_PRODUCT += " (n|no|num|qty|quantity|age|gender|sex|class|label|cluster|segment|group|region)"

NAME, CELL = pl.col("variable"), pl.col("value")


class Spread(NamedTuple):
    """The columns that hold a row's items, and the item or list that a `NAME` and `CELL` give."""

    columns: list[str]
    item: pl.Expr
    quantity: pl.Expr | None = None
    echoes: bool = False
    """Whether cells repeat their column's name, so that a basket may look like the header."""

    @property
    def roles(self) -> dict[str, str]:
        title = (
            self.columns[0] if len(self.columns) == 1 else f"({columns.listed(self.columns, 6)})"
        )
        return {"item": title} | ({} if self.quantity is None else {"quantity": QUANTITY})

    def long(self, table: Table, kept: Sequence[str]) -> Table:
        """The `kept` columns, then `ROW`, the item and `QUANTITY`. An empty basket has a row."""
        positions = {name: str(table.header.index(name)) for name in (*kept, *self.columns)}
        spread = {positions[name]: name for name in self.columns}
        index, item = [*(positions[name] for name in kept), "line", "extra"], pl.col("item")
        row = pl.lit(f"{table.name}:") + pl.col("line").cast(pl.String)
        wanted = enumerate([*map(pl.col, index[:-2]), pl.col("row"), item, CELL])
        own = ["line", "extra", *(part.alias(str(at)) for at, part in wanted)]
        empty = (item.count() == 0).over("line") & pl.col("line").is_first_distinct()
        headed = table.headed and not self.echoes
        heading = [(pl.col(at) == name) & headed for at, name in [*spread.items()][:2]]

        def parts() -> Iterator[pl.DataFrame]:
            for part in table.parts():
                part = part.with_columns(map(text, part.select(pl.exclude(pl.String))[:, :-2]))
                part = part.filter(pl.any_horizontal(pl.col(pl.String).is_not_null()))
                part = part.remove(pl.col("0").str.contains(cells.TOTAL)).remove(*heading)
                lines = part.with_columns(row=row).unpivot([*spread], index=[*index, "row"])
                lines = lines.with_columns(*cells.values(lines.select(CELL)), NAME.replace(spread))
                lines = lines.with_columns(item=self.item, value=self.quantity)
                if lines.schema["item"] == pl.List:
                    lines = lines.explode("item", empty_as_null=True)
                    lines = lines.with_columns(cells.unquoted(lines["item"]))
                lines = (
                    lines.filter(item.is_not_null() | empty) if lines["item"].has_nulls() else lines
                )
                yield lines.select(own).sort("line", maintain_order=True)

        header = [*kept, ROW, self.roles["item"], QUANTITY]
        return replace(table, header=header, parts=parts, origin=table)


def is_product(column: pl.Series) -> bool:
    """Whether it holds flags, or quantities of which several are zero."""
    zeros = column.str.contains(cells.NO).sum()
    return share(column, cells.FLAG) == 1 or (zeros > 1 and share(column, _COUNT) > 0.9)


def one_hot(sample: pl.DataFrame, *, strictly: bool) -> Spread | None:
    """A column for each product, with a flag or a quantity. `strictly` allows only flags."""
    names = [name for name in sample.columns if not columns.place(name, "(grand)?total")]
    echoing = [name for name in names if (sample[name] == name).all()]
    if sum(sample[name].count() > 0 for name in echoing) > 1:
        return Spread(echoing, cells.unfilled(CELL), echoes=True)
    flags = {name for name in names if share(sample[name], cells.FLAG) == 1}
    flags |= {name for name in names if not sample[name].count()}
    some = (name for name in names[: None if len(sample) > 9 else 1] if name not in flags)
    ids = {name for name in some if sample[name].n_unique() == len(sample)}
    names = [name for name in names if name not in ids]
    # Blanks that are all at the right are the end of a list of codes, and not zeros.
    filled = sample[names].fill_null("0") if _has_holes(sample[names]) else sample[names]
    zeros = {name: share(filled[name], cells.NO) for name in names}
    counts = {name for name in names if zeros[name] and share(filled[name], _COUNT) > 0.9}
    found = flags | (set() if strictly else counts | _staples(sample[names], counts - flags))
    products = [name for name in names if name in found]
    enough = len(products) >= len(names) * (1 if strictly else 0.75)
    enough = enough and sum(zeros[name] < 1 and filled[name].count() > 0 for name in products) > 1
    if not enough or sum(zeros.values()) <= len(counts - flags) / 6:
        return None
    quantity = pl.when(CELL.str.contains(cells.YES)).then(pl.lit("1")).otherwise(CELL)
    bought = pl.when(~CELL.str.contains(cells.NO))
    return Spread(products, bought.then(NAME), bought.then(quantity))


def _staples(sample: pl.DataFrame, counts: set[str]) -> set[str]:
    """Products in every basket: columns that are never 0, with quantities like the others'."""
    if not counts:
        return set()
    figures = sample.select(pl.all().str.replace(",", ".").cast(pl.Float64, strict=False))
    most = figures.select(pl.max_horizontal(pl.col(name).max() for name in counts)).item() or 0
    alike = (
        one.name for one in figures if not one.has_nulls() and (one <= most).sum() > len(one) / 2
    )
    whole = (name for name in alike if share(sample[name], r"^[1-9]\d*([.,]0+)?$") == 1)
    staples = {name for name in whole if not columns.place(name, _NO_PRODUCT)}
    return staples if len(staples) < len(counts) else set()


def _has_holes(sample: pl.DataFrame) -> bool:
    pairs = zip(sample.get_columns(), sample.get_columns()[1:], strict=False)
    return any((left.is_null() & right.is_not_null()).any() for left, right in pairs)


def numbered(header: Sequence[str], *, strictly: bool) -> Spread | None:
    """Columns such as "Item 1" and "Item 2". Unless `strictly`, any that fill the table will do."""
    runs: dict[str, list[str]] = {}
    for match in filter(None, map(NUMBERED.fullmatch, header)):
        runs.setdefault(match[1], []).append(match[0])
    for stem, run in runs.items():
        fills = not strictly and len(run) >= max(len(header) - 2, 3)
        if len(run) > 1 and (fills or columns.place(stem, columns.LINE_ITEMS.usual["item"])):
            return Spread(run, CELL.str.extract(_NAME_IN_RECORD).fill_null(cells.unfilled(CELL)))
    return None


def listing(column: pl.Series, *, joined: bool) -> Spread | None:
    """Cells in brackets are lists. If they may be `joined`, so are those whose pieces move about.

    "Jeans, slim" is no list, since nothing that follows a comma there ever comes first.
    """
    flat = cells.unbroken(column)
    bracketed = share(flat, cells.LIST) > 0.6 and not share(flat, _NO_LIST)
    plural = columns.place(column.name, ".*(item|product|article|sku|code)(s|list|ids|names)")
    counted = share(column, _TIMES) == 1
    cell = CELL.str.replace_all(_TIMES, "$1") if counted else CELL
    line = cell if flat is column else cell.str.replace_all(r"\r?\n", " ")
    marks = ",;|+" + "/&" * bool(share(column, " [/&] ")) + " " * (share(column, r"^[\W\d]+$") == 1)
    ranked = sorted(marks, key=lambda mark: -column.str.contains(mark, literal=True).sum())
    for mark in ["\n"] * (not bracketed and share(column, "\n") > 0.1) + ranked:
        if not bracketed and not (joined and column.str.contains(mark, literal=True).any()):
            break
        item = cells.split(cell if mark == "\n" else line, mark, bracketed=bracketed)
        lists = pl.select(value=column).select(item.list.eval(pl.element().str.strip_chars()))[:, 0]
        later = lists.list.slice(1).explode().drop_nulls()
        moving = len(later) and later.is_in(lists.list.first().implode()).sum() > len(later) / 5
        if bracketed or moving or (plural and mark not in "/&" and len(later) > later.n_unique()):
            return Spread([column.name], item)
    return None
