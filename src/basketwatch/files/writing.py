"""A table as CSV, xlsx, Parquet or JSON lines. In a spreadsheet, users' text stays text."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from msgspec import json

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = (".csv", ".xlsx", ".parquet", ".jsonl")

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_CONVERTED = r"^[\d\s.,:/%Ee-]+$"
_PLAIN_NUMBER = r"^[1-9]\d{0,10}$"
_SHEET_ROWS = 1_048_575


def check(path: Path) -> None:
    """Refuse a path that cannot be written, before the work of filling it is done."""
    if path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"`--out` must end in one of {', '.join(SUFFIXES)}")
    if path.is_dir():
        raise ValueError(f"{path} is a folder, and `--out` names a file")


def write_table(
    path: Path, frame: Callable[[], "pl.DataFrame"], runs: Iterable[Sequence[object]]
) -> None:
    """Write the frame or, as JSON, the runs of rows. The file appears only when it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder:
        with (unfinished := Path(folder, path.name)).open("wb") as stream:
            if path.suffix.lower() == ".jsonl":
                stream.writelines(map(json.Encoder().encode_lines, runs))
            else:
                write_frame(frame(), path.suffix.lower(), stream)
        unfinished.replace(path)


def write_frame(frame: "pl.DataFrame", suffix: str, stream: BinaryIO) -> None:
    """Write a frame as ".parquet", ".xlsx" or ".csv"."""
    import polars as pl

    if suffix == ".parquet":
        frame.write_parquet(stream)
        return
    frame = frame.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(" + "))
    if suffix == ".xlsx":
        _write_sheet(frame, stream)
    else:
        texts = map(_guarded, frame.select(pl.selectors.string()).columns)
        frame.with_columns(texts).write_csv(stream, include_bom=True)


def _guarded(column: str) -> "pl.Expr":
    """Put an apostrophe before what a spreadsheet would run, or read as a number or a date."""
    import polars as pl

    text = pl.col(column)
    converted = text.str.contains(_CONVERTED) & ~text.str.contains(_PLAIN_NUMBER)
    risky = text.str.contains(_FORMULA) | converted
    return pl.when(risky).then("'" + text).otherwise(text).alias(column)


def _write_sheet(frame: "pl.DataFrame", stream: BinaryIO) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

    if len(frame) > _SHEET_ROWS:
        raise ValueError(f"a sheet holds {_SHEET_ROWS:,} rows, not {len(frame):,}: give `--top`")
    with Workbook(stream, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, Worksheet.write_string)  # Never as a formula or a link.
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for number, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(number, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
