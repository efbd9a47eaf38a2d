"""Delimited text, a block at a time, with its quotes put in order for Polars."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, pairwise

import polars as pl

SEPARATORS = ",;\t|"

_MAX_LINES_IN_ROW = 200


def cells_of(line: str, separator: str) -> list[str]:
    """The cells of one line. A quote that does not close at the end of its cell opens nothing."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    mark = _escaped(separator)
    cell = rf'(?:^|{mark}) *(?:"((?:[^"]|"")*+)" *(?={mark}|$)|"?([^{mark}]*))'
    found = re.findall(cell, " " + line)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in found]


def lines(blocks: Iterable[str], skip: int, separator: str, width: int) -> Iterator[pl.DataFrame]:
    """The `line` and `text` of each row that has a cell. `width` is 0 if rows may have any.

    With no `separator`, the lines are not CSV, and are left as they are.
    """
    held, first = pl.Series("text", [], pl.String), skip + 1
    for block, following in pairwise(chain(blocks, [""])):
        texts = pl.concat([held, pl.Series([block[:-1]]).str.split("\n").explode()])[skip:]
        # A row that begins near the end of a block may end in the next.
        until = max(len(texts) - _MAX_LINES_IN_ROW * bool(following), 0)
        if separator and ('"' in block or held.str.contains('"').any()):
            texts, until = _mended(texts, until, separator, width)
        filled = pl.col("text").str.contains(rf'[^-\s"{_escaped(separator)}]')
        rows = texts[:until].to_frame().with_row_index("line", first)
        yield rows.filter(filled & ~pl.col("text").str.contains("^(//|```)"))
        held, first, skip = texts[until:], first + until, 0


def rows(blocks: Iterable[str], skip: int, separator: str, width: int) -> Iterator[pl.DataFrame]:
    """Columns "0", "1"..., `line`, and `extra`, which marks a row of more cells than `width`."""
    names = [str(position) for position in range(width + 2)]
    extra = pl.any_horizontal(pl.col(names[width:]).str.strip_chars() != "").fill_null(False)
    for body in lines(blocks, skip, separator, width):
        text = (separator.join(names) + "\n" + body["text"].str.join("\n").item()).encode()
        cells = pl.read_csv(
            text, separator=separator, infer_schema=False, truncate_ragged_lines=True
        )
        yield cells.select(pl.exclude(names[width:]), line=body["line"], extra=extra)


def _mended(texts: pl.Series, until: int, separator: str, width: int) -> tuple[pl.Series, int]:
    """Put each row that begins before `until` on one line, and say where the last one ends."""
    mark, quoted = _escaped(separator), '"(?:[^"]|"")*"'
    cell = f'(?:{quoted}|[^"{mark}]*)'
    odd = ~texts.str.contains(f"^{cell}(?:{mark}{cell})*$")
    if width > 1:  # A spreadsheet that took a whole row for one cell saves it in quotes.
        odd |= texts.str.contains(f"^{quoted}$")
    if not odd.any():
        return texts, until
    mended, done = texts.to_list(), 0
    for start in odd[:until].arg_true().to_list():
        if start >= done:
            cells, count = _row_at(mended, start, separator, width)
            cells = cells_of(cells[0], separator) if len(cells) == 1 < width else cells
            done = start + count
            row = separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)
            mended[start:done] = [row] + [""] * (count - 1)
    return pl.Series(texts.name, mended), max(done, until)


def _row_at(texts: Sequence[str], start: int, separator: str, width: int) -> tuple[list[str], int]:
    """The cells of a row, and how many lines it takes.

    A quote swallows no line that is a whole row, even if an inch mark further down would close it.
    """
    following = (texts[at] + "\n" for at in range(start, len(texts))[:_MAX_LINES_IN_ROW])
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        cells = next(reader)
        own = filter(None, texts[start : start + reader.line_num])
        swallows = any("\n" in cell and separator in cell for cell in cells)
        if not swallows or any(width and len(cells_of(line, separator)) != width for line in own):
            return cells, reader.line_num
    return cells_of(texts[start], separator), 1


def _escaped(separator: str) -> str:
    return separator and rf"\x{ord(separator):02x}"
