"""A table of measurements: two columns for an interval, a cell such as "15 to 30", or a number."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from basketwatch.files import columns, numbers, tables
from basketwatch.files.cells import TOTAL
from basketwatch.files.rows import Rows
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note, Source
from basketwatch.files.tables import Table
from basketwatch.mining.uncertain.measurements import Measurements

MAX_ATTRIBUTES = 100

_LOW = {"min", "minimum", "low", "lower", "lowest", "lo", "from", "start"}
_HIGH = {"max", "maximum", "high", "higher", "upper", "highest", "hi", "to", "end"}
_LABELS = {"id", "index", "unnamed", "date", "timestamp"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")

_NUMBER = r"^[-+(−$€£¥ ]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\D{0,8}$"  # noqa: RUF001
"""With any unit: such a cell is then refused, where its column would be left out."""
_DATE = r"^\d{1,4}[-./]\d{1,2}[-./](\d{1,2}|\d{4})$"
_RANGES = (
    r"^[\[(](.+);(.+)[\])]$",
    r"^[\[(](.+), (.+)[\])]$",
    r"^\[([^,]+),([^,]+)\]$",
    r"^(.*?\d)\s*(?:\.\.|to|[-–~])(.*\d)$",  # noqa: RUF001
)
_SAMPLE = 1_000


class Attribute(NamedTuple):
    """`low` and `high` are columns. They are the same one if its cells give both bounds."""

    name: str
    low: str
    high: str


def load(
    sources: Sequence[Source], settings: FileSettings, named: Sequence[str], note: Note
) -> Measurements:
    """The attributes that are `named`, as "COL" or "NAME=LOW:HIGH", or else all that there are."""
    read = [tables.read(source, settings, _fit, settings.sheet) for source in sources]
    read = [_tidied(table, note) for table in read]
    attributes = [_named(text, read[0]) for text in named] or _found(read[0], note)
    if len(attributes) > MAX_ATTRIBUTES:
        raise ValueError(
            f"{len(attributes):,} attributes are more than the limit of {MAX_ATTRIBUTES}: "
            "choose some with `--attribute`"
        )
    lows, highs = ([f"{side} {n}" for n in range(len(attributes))] for side in ("low", "high"))
    wanted = [one.low for one in attributes] + [one.high for one in attributes]
    roles = [dict(zip(lows + highs, _columns(table, wanted), strict=True)) for table in read]
    rows = Rows(list(zip(read, roles, strict=True)))
    for one, low, high in zip(attributes, lows, highs, strict=True):
        if one.low == one.high:
            rows.put(**{low: _bound(rows.frame[low], 1), high: _bound(rows.frame[high], 2)})
    _convert(rows, lows + highs, settings.decimal)
    for one, low, high in zip(attributes, lows, highs, strict=True):
        rows.flag(pl.col(low) > pl.col(high), f"{one.name} has its low bound above its high one")
        if halves := (rows.frame[low].is_null() != rows.frame[high].is_null()).sum():
            note(f"{one.name} counts as missing where it has only one bound (rows: {halves:,}).")
    rows.refuse_problems("" if named else ". To use only some columns, give `--attribute`")
    least, most = (rows.frame.select(side).cast(pl.Float64).to_numpy() for side in (lows, highs))
    # NaN is a missing bound, and adding it takes the other one away too.
    return Measurements([one.name for one in attributes], least + 0 * most, most + 0 * least)


def _fit(row: Sequence[str]) -> int:
    """The header is the row with the most cells that begin with a letter."""
    return min(sum(cell[:1].isalpha() for cell in row), columns.WHOLE - 1)


def _tidied(table: Table, note: Note) -> Table:
    """With durations in seconds, and without a row of totals."""
    seconds = pl.selectors.duration().dt.total_microseconds() / 10**6
    frame = pl.concat(table.parts()).with_columns(seconds)
    labelled = pl.any_horizontal(pl.lit(False), pl.col(pl.String).str.contains(TOTAL))
    if len(lines := frame.filter(labelled)["line"]) == 1:
        note(f"Left out {table.name}:{lines[0]}, a row of totals.")
        frame = frame.filter(pl.col("line") != lines[0])
    return replace(table, parts=[frame].copy)


def _columns(table: Table, names: Sequence[str]) -> list[str]:
    found = []
    for name in names:
        if (column := columns.column(table.header, name)) is None:
            known = columns.listed(table.header)
            raise ValueError(f"{table.name} has no column {name!r}; the columns are {known}")
        if table.header.count(column) > 1:
            raise ValueError(f"{table.name} has two columns called {column!r}: rename one")
        found.append(column)
    return found


def _named(text: str, table: Table) -> Attribute:
    if text not in table.header and (pair := re.fullmatch(r"(.+?)=(.+?):(.+)", text)):
        return Attribute(*pair.groups())
    paired = [one for one in _paired(table.header) if one.name.lower() == text.lower()]
    return paired[0] if paired else Attribute(text, text, text)


def _found(table: Table, note: Note) -> list[Attribute]:
    names = [name for name in dict.fromkeys(table.header) if name]
    measured = [name for name in names if _is_measured(table, name)]
    if not measured:
        raise ValueError(
            f"{table.name} has no column of numbers or intervals; "
            f"the columns are {columns.listed(table.header)}"
        )
    if not _fit(measured):
        raise ValueError(f"{table.name} needs a header row that names its columns")
    attributes = _paired(measured)
    described = [
        a.name if a.low == a.high else f"{a.name} ({a.low} to {a.high})" for a in attributes
    ]
    note(f"Attributes: {', '.join(described)}.")
    if others := [name for name in names if name not in measured]:
        note(f"Left out, as they are not measurements: {columns.listed(others)}.")
    return attributes


def _is_measured(table: Table, name: str) -> bool:
    """Whether most cells are numbers. The others are then errors, and not a reason to skip it."""
    if not _LABELS.isdisjoint(word.lower() for word in _WORD.findall(name)[-1:]):
        return False
    cells = next(table.select({"cell": name}))["cell"]
    cells = cells.filter(cells.str.contains(r"\d|\w{5}")).head(_SAMPLE)
    numeric = _bound(cells, 2).str.contains(_NUMBER) & _bound(cells, 1).str.contains(_NUMBER)
    return 2 * (numeric & ~cells.str.contains(_DATE)).sum() > len(cells)


def _paired(names: Sequence[str]) -> list[Attribute]:
    """Two columns whose names differ only in words such as "min" and "max" are one attribute."""
    sides: dict[tuple[str, bool], str] = {}
    for name in names:
        for word in _WORD.finditer(name):
            if (side := word[0].lower()) in _LOW | _HIGH:
                stem = name[: word.start()].rstrip(" _-.") + name[word.end() :]
                sides.setdefault((stem.replace("()", "").strip(" _-.:"), side in _HIGH), name)
    attributes = {name: Attribute(name, name, name) for name in names}
    for (stem, is_high), low in sides.items():
        high = sides.get((stem, True))
        if not is_high and low != high and low in attributes and high in attributes:
            name = stem if stem and stem not in names else f"{low} to {high}"
            attributes[low] = Attribute(name, low, high)
            del attributes[high]
    return list(attributes.values())


def _bound(cells: pl.Series, side: int) -> pl.Series:
    """The first or second number of the cells that give a range. Others stay as they are."""
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    bounds = [cells.str.extract(form, side).str.strip_chars() for form in _RANGES]
    return pl.select(pl.coalesce(*bounds, cells)).to_series()


def _convert(rows: Rows, roles: list[str], decimal: str | None) -> None:
    """Plain floats keep all their digits. Any other spelling is read as amounts are."""
    floats = rows.frame.select(roles).cast(pl.Float64, strict=False)
    point = decimal == "." or (not decimal and all(one.separator == "," for one in rows.tables))
    if point and all(floats[role].is_finite().sum() == rows.frame[role].count() for role in roles):
        rows.put(**floats.to_dict())
    else:
        numbers.convert(rows, roles, decimal)
