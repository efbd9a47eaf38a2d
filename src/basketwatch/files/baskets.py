"""Files for `mine`: which format each is in, and the baskets that they hold together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from basketwatch.files import (
    basket_lines,
    basket_tables,
    cells,
    choice,
    columns,
    tables,
    wide,
)
from basketwatch.files.basket_lines import Loaded
from basketwatch.files.sample import Choice, grouped
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note, Source

Format = Literal["items", "attributes", "baskets", "spmf"]

_PROSE = re.compile(r"(?:readme|licen[cs]e)(?:\.txt)?|.*\.(?:md|names|html?|pdf)", re.IGNORECASE)
_ROW_ID = "(t|basket|transaction|order|invoice|receipt|customer)?(id|no|number) transaction index"


def load(
    sources: Sequence[Source],
    settings: FileSettings,
    format: Format | None,
    classes: Sequence[str],
    note: Note,
) -> Loaded:
    """`classes` are the columns that together give a basket's class."""
    columns.check_roles(settings.columns, columns.LINE_ITEMS)
    layout = replace(columns.LINE_ITEMS, required=("basket", "item")).naming(settings.columns)
    named = [name for name in classes if not name.isdigit() and name != "last"]

    def fit(row: Sequence[str]) -> int:
        return layout.fit(row) + 2 * any(columns.column(row, name) for name in named)

    files: dict[Format, list[Source]] = {}
    read: dict[str, tuple[tables.Table, Source]] = {}
    for source in sources:
        if problem := not format and _not_baskets(source):
            if not source.in_folder:
                raise ValueError(problem)
            note(f"passed over: {problem}")
        elif not source.content(1 << 16).strip():
            note(f"{source.name} is empty")
        elif source.kind == "text" and (kind := basket_lines.format_of(source, settings, format)):
            files.setdefault(kind, []).append(source)
        else:
            table = tables.read(source, settings, fit, settings.sheet)
            read[table.name] = table, source
    found: dict[Format, list[Choice]] = {}
    for group in grouped([table for table, _ in read.values()]):
        plain = not (format or classes or layout.named) and _is_ragged(group)
        chosen = group if plain else choice.of_line_items(group, layout, classes)
        own = "baskets" if plain else _format(chosen, layout, format, classes)
        found.setdefault(own, []).append(chosen if own == "items" else group)
        files.setdefault(own, []).extend(read[table.name][1] for table in group.tables)
    if len(files) > 1:
        both = " and ".join(f"{own[0].name} ({format})" for format, own in files.items())
        raise ValueError(f"{both} are in different formats: mine them apart, or give `--format`")
    if "items" in files:
        return basket_tables.of_line_items(found["items"], layout, settings, classes, note)
    if "attributes" in files:
        return basket_tables.of_attributes(found["attributes"], classes, note)
    if classes and files:
        raise ValueError(f"{sources[0].name} has no columns, so `--class` cannot name one")
    if "spmf" in files:
        return basket_lines.of_spmf(files["spmf"], settings, note)
    return basket_lines.of_lines(files.get("baskets", []), settings, note, trusted=bool(format))


def _not_baskets(source: Source) -> str | None:
    if source.kind == "json":
        return f"{source.name} is JSON, and events are for `basketwatch replay`"
    if _PROSE.fullmatch(source.path.name):
        return f"{source.name} is by its name a document, not data; if it is data, give `--format`"
    return None


def _format(
    chosen: Choice, layout: columns.Layout, given: Format | None, classes: Sequence[str]
) -> Format:
    """A table that is not understood is an error: read as baskets, it would give nonsense."""
    table, roles, sample = chosen.tables[0], chosen.roles, chosen.sample
    text = bool(table.blocks)
    keyed = (
        not given and columns.place("".join(table.header[:1]) or "id", _ROW_ID) and sample.width > 1
    )
    if table.headed and sample.is_empty() and (keyed or wide.numbered(table.header, strictly=True)):
        raise ValueError(f"there is no basket in {table.name}: did its export fail?")
    if table.origin and not layout.lacks(roles) and not (given == "attributes" and classes):
        # One column of text may be a basket a line, in which items need no quotes.
        lone = text and table.origin.header == [roles["item"]]
        lone = lone and not cells.share(sample[:, 0], "\n")
        return "baskets" if lone and not layout.named else "items"
    if text and sample.width == 2 and not layout.named and sample[:, 0].is_unique().all():
        # A list that is not in quotes runs past the header "Transaction,Items".
        given = given or ("baskets" if table.start["extra"].any() else None)
    if given == "attributes" or (given == "baskets" and text):
        return given
    by_number = any(name.isdigit() or name == "last" for name in classes)
    usual = layout.fit(table.header) > 1 and bool({"basket", "item", "epc"} & roles.keys())
    if not layout.lacks(roles) and (usual or layout.named or not by_number):
        return "items"
    if given or usual or layout.named or not (text or classes):
        raise ValueError(f"{table.name}: {layout.complaint(table.header, roles, '`--{role} COL`')}")
    if classes:
        return "attributes"
    if _is_table(table, sample):
        raise ValueError(
            f"{table.name} looks like a table, with the columns {columns.listed(table.header)}. "
            "If it holds line items, give their names or numbers as `--basket` and `--item`; if "
            "each row is a case, give `--class`; if each row is a basket, give `--format baskets`"
        )
    return "baskets"


def _is_ragged(group: Choice) -> bool:
    """Text with no header, whose rows are filled from the left to many different lengths."""
    if group.tables[0].headed or not group.tables[0].blocks:
        return False
    filled = group.tables[0].start.drop("line", "extra").select(pl.all().fill_null("") != "")
    flags = filled.to_numpy()
    return len(set(flags.sum(1).tolist())) > 3 and not (flags[:, 1:] > flags[:, :-1]).any()


def _is_table(table: tables.Table, sample: pl.DataFrame) -> bool:
    """Rows of one width that are too many for chance, repeat their values, or have a header."""
    numbered = table.headed and all(map(tables.NUMBERED.fullmatch, table.header))
    if min(sample.width, len(sample) - 1) < 2 or numbered or table.separator == " ":
        return False
    ragged = sample[:, -1].count() < 0.9 * len(sample) or table.start["extra"].any()
    distinct = sample.select(pl.concat_list(pl.all()).list.n_unique().mean()).item()
    return not ragged and (table.headed or len(sample) >= 30 or distinct < sample.width - 0.5)
