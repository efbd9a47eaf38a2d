"""A table from CSV, Parquet or a workbook: where it begins, and its rows, a part at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import BytesIO
from itertools import pairwise
from statistics import mode
from urllib.parse import unquote

import polars as pl
from msgspec import json

from basketwatch.files import cells, delimited
from basketwatch.files.columns import WHOLE
from basketwatch.files.settings import Spelling
from basketwatch.files.sources import Source

MAX_COLUMNS = 10_000
MAX_TITLE_ROWS = 50
SAMPLE = 10_000
NUMBERED = re.compile(r"([^\W\d][^\d]*?|)[ _#.-]*\d{1,4}")
"""The name of one of a run of columns, such as "Item 2"."""

Fit = Callable[[Sequence[str]], int]
"""How much a row looks like the header: 0 for not at all, `WHOLE` or more if it lacks nothing."""

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_COMMENT = re.compile(r"^(//+|#(?= *[^\W\d]))")
_PART = 100_000


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    parts: Callable[[], Iterable[pl.DataFrame]]
    """Columns "0", "1"... as the file has them; `line`; and `extra`, for too many cells."""
    headed: bool = True
    """If not, the columns are named by their numbers, from 1."""
    separator: str = ","
    """If it is a comma, 1.234 is sure to be a little more than one."""
    blocks: Callable[[], Iterable[str]] | None = None
    origin: "Table | None" = None
    """The table with a basket a row, if this one was made from it."""

    def select(self, columns: Mapping[str, str], *, breaks: bool = False) -> Iterator[pl.DataFrame]:
        """`line`, `extra`, and the text of the named columns, each under its key.

        A line break in a cell becomes a space, unless `breaks` are wanted.
        """
        positions = {key: str(self.header.index(name)) for key, name in columns.items()}
        # Files that were joined end to end have a header each.
        heading = [pl.col(k).eq_missing(n) & self.headed for k, n in columns.items()]
        for part in self.parts():
            texts = (text(part[at]).alias(key) for key, at in positions.items())
            kept = texts if breaks else map(cells.unbroken, texts)
            part = cells.values(pl.DataFrame([part["line"], part["extra"], *kept]))
            empty = pl.all_horizontal(pl.lit(True), pl.col(pl.String).is_null())
            yield part.filter(~pl.all_horizontal(pl.lit(True), *heading) & ~empty)

    @cached_property
    def start(self) -> pl.DataFrame:
        """The first rows: fewer, if the table is very wide."""
        parts = []
        for part in self.parts():
            parts.append(part)
            if sum(map(len, parts)) >= min(SAMPLE, max(100, 2 * 10**6 // part.width)):
                break
        return pl.concat(parts).head(SAMPLE)

    def sample(self, lines: pl.Series | None = None) -> pl.DataFrame:
        """The first rows, or those on these lines, under the columns' own names."""
        parts = [self.start]
        if lines is not None:
            parts = [part.filter(pl.col("line").is_in(lines.implode())) for part in self.parts()]
        keys = {str(at): name for at, name in enumerate(dict.fromkeys(self.header)) if name}
        some = replace(self, parts=[pl.concat(parts)].copy)
        return next(some.select(keys, breaks=True)).drop("line", "extra").rename(keys)

    def original(self, line: int) -> bytes:
        """The line as it was written, or a row of another kind of file as JSON."""
        if self.origin:
            return self.origin.original(line)
        if self.blocks:
            return str(self._originals[line - 1, 0]).encode()
        row = self._originals.row(self._originals["line"].search_sorted(line))
        return json.encode(dict(zip(self.header, row, strict=False)))

    @cached_property
    def _originals(self) -> pl.DataFrame:
        if not self.blocks:
            return pl.concat(self.parts())
        return (
            pl.Series([block[:-1] for block in self.blocks()]).str.split("\n").explode().to_frame()
        )


def read(source: Source, spelling: Spelling, fit: Fit, sheet: str | None = None) -> Table:
    """The header is the row that `fit` likes best. Of a workbook, so is the sheet."""
    if source.kind == "parquet":
        return _parquet(source)
    if source.kind == "workbook":
        return _workbook(source, fit, sheet)
    blocks = partial(source.blocks, spelling.encoding)
    top = next(blocks()).split("\n", 2 * MAX_TITLE_ROWS)[:-1]
    marks = spelling.delimiter or [m for m in delimited.SEPARATORS if any(m in t for t in top)]
    if any(line.count(mark) > MAX_COLUMNS for line in top[:1] for mark in marks):
        raise ValueError(f"{source.name} has more than the limit of {MAX_COLUMNS:,} columns")
    found, spaces = [], {line.strip().count(" ") for line in top if line}
    for mark in marks or (" " if len(top) > 2 and len(spaces) == 1 and any(spaces) else ","):
        rows = [_cells(line, mark, fit) for line in top]
        score, skip, header, headed = _beginning(rows, fit)
        agreeing = sum(len(row) == len(header) > 1 for row in rows[skip:])
        found.append(((score[0], agreeing, headed, score[1]), skip, header, headed, mark))
    _, skip, header, headed, mark = max(found, key=lambda one: one[0])
    parts = lambda: delimited.rows(blocks(), skip, mark, len(header))  # noqa: E731
    return Table(source.name, header, parts, headed, mark, blocks)


def _cells(line: str, separator: str, fit: Fit) -> list[str]:
    """A header may be all in quotes, or a comment, which has a separator of its own."""
    if _COMMENT.match(line):
        rows = [delimited.cells_of(_COMMENT.sub("", line), m) for m in separator + ",;\t"]
        return max(rows, key=fit)
    row = delimited.cells_of(line, separator)
    return delimited.cells_of(row[0], separator) if len(row) == 1 else row


def _beginning(rows: list[list[str]], fit: Fit) -> tuple[tuple[int, int], int, list[str], bool]:
    """The best row's fit and width; the rows to skip; the columns' names; whether it gave them."""
    score, at = (-1, 0), 0
    for position, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if (own := (fit(row), sum(map(bool, row)))) > score:
            score, at = own, position
        if own[0] >= WHOLE and own[1] > 1:
            break
    # Failing that, the table begins at the first row that is mostly filled. It may lack a name.
    most = max(score[1], 2)
    first = next((at for at, row in enumerate(rows) if 2 * sum(map(bool, row)) > most), at)
    for start in (at, first) if rows and len(rows[first]) == len(rows[at]) else (at,):
        header = rows[start] if rows else []
        if score[0] > 1 or _heads(header, [r for r in rows[start + 1 :] if r != header], score[0]):
            return score, start + 1, header, True
    width = mode(max(n for n, cell in enumerate(row, 1) if cell) for row in rows if any(row))
    return score, first, [str(number + 1) for number in range(max(width, len(rows[at])))], False


def _heads(first: Sequence[str], others: list[list[str]], fit: int) -> bool:
    """Whether a row is a header: names that no later row has, or the numbers of the columns."""
    names, below = [cell for cell in first if cell], {cell for row in others for cell in row}
    below -= {"Total", "total", "TOTAL"}
    words = all(any(map(str.isalpha, name)) and not re.match(cells.WHEN, name) for name in names)
    flags = (
        len(below) < 5 and cells.share(pl.Series([*below - {""}], dtype=pl.String), cells.FLAG) == 1
    )
    counting = names == [str(number) for number in range(len(names))] and len(names) > 2
    ids = [row[0] for row in (first, *others) if any(row)]
    if len({*ids}) == len(ids) > 4 and len({re.sub(r"\d+$", "#", one) for one in ids}) == 1:
        return False  # It is numbered as the other rows are.
    # In some one-hot tables, a cell repeats its column's name. The first may hold an id.
    pairs = [pair for row in others for pair in zip(first[1:], row[1:], strict=False)]
    holes = any(right and not left for row in others for left, right in pairwise(row))
    if holes and len(names) > 2 and all(cell in ("", name) for name, cell in pairs):
        return True
    return counting or (below.isdisjoint(names) and (words or flags or fit > 0))


def _parquet(source: Source) -> Table:
    """Spark and Hive keep a partition's column in the name of a folder: "store=12"."""
    folders = dict(unquote(folder).partition("=")[::2] for folder in source.path.parts[:-1])

    def parts() -> Iterator[pl.DataFrame]:
        file = BytesIO(source.content()) if source.zipped else source.path
        try:
            scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
            scan = scan.with_columns(
                pl.lit(None if value == _NO_PARTITION else value, pl.String).alias(name)
                for name, value in folders.items()
                if name and value and name not in scan.collect_schema()
            )
            header[:] = [name.strip() for name in scan.collect_schema()]
            for first in range(0, scan.select(pl.len()).collect().item() or 1, 5 * _PART):
                yield _numbered(scan.slice(first, 5 * _PART).collect(), first)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise ValueError(f"{source.name}: the Parquet file is damaged ({error})") from None

    header: list[str] = []
    next(parts())
    return Table(source.name, header, parts)


def _workbook(source: Source, fit: Fit, wanted: str | None) -> Table:
    import fastexcel

    found = []
    try:
        book = fastexcel.read_excel(source.content())
        if wanted is not None and wanted not in book.sheet_names:
            raise ValueError(f"{source.name} has no sheet {wanted!r}, only {book.sheet_names}")
        for name in [wanted] if wanted else book.sheet_names:
            frame = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            top = frame.head(2 * MAX_TITLE_ROWS).rows()
            score, skip, header, headed = _beginning(
                [[(c or "").strip() for c in r] for r in top], fit
            )
            parts = [_numbered(frame, 0)[skip:]]
            found.append(
                (score[0], len(frame), Table(f"{source.name}[{name}]", header, parts.copy, headed))
            )
    except fastexcel.FastExcelError as error:
        raise ValueError(
            f"{source.name} cannot be read as a workbook ({str(error).splitlines()[0]}). If it is "
            "a zip archive, unpack it first"
        ) from None
    if len(whole := [table.name for score, _, table in found if score >= WHOLE]) > 1:
        raise ValueError(
            f"several sheets would do ({', '.join(whole)}): choose one with `--sheet` or "
            "`files.sheet`, or save each as a file of its own"
        )
    return max(found, key=lambda one: one[:2])[2]


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    frame = frame.rename({name: str(position) for position, name in enumerate(frame.columns)})
    return frame.with_columns(line=pl.row_index() + first + 1, extra=pl.repeat(False, pl.len()))


def text(column: pl.Series) -> pl.Series:
    """A column of any type as it would be written. A list is written as JSON."""
    if (dtype := column.dtype) == pl.String:
        return column
    if dtype.is_nested():
        whole = column.to_frame("v").to_struct(column.name).struct.json_encode()
        return whole.str.strip_prefix('{"v":').str.strip_suffix("}")
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0+$", "")
    if dtype == pl.Duration:
        return column.dt.total_nanoseconds().cast(pl.Time, strict=False).dt.to_string()
    if dtype.is_temporal():
        return column.dt.to_string()
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:  # Bytes that are not text, such as UUIDs.
        return column.bin.encode("hex")
