"""A basket a line: names or numbers between separators (as in FIMI), or SPMF's utility format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Literal

import polars as pl

from basketwatch.files import cells, checks, columns, delimited, lookalikes, tables
from basketwatch.files.columns import listed
from basketwatch.files.settings import FileSettings, Spelling
from basketwatch.files.sources import Note, Source
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.frames import from_runs

_SPMF_LINE = r"[\d\s]+:\s*-?\d+\s*:[-\d\s]+$"
_SPMF_REMARK = r"^\s*([#%@]|$)"
_SPMF_NAME = re.compile(r"^@ITEM=(\d+)=(.*\S)", re.MULTILINE)
_REMARK = r'^\s*"?(# |sep=)'
_NUMBERS = r"^[\d\s]+$"
_LABEL = r"^(\pL+[ #_-]?\d+ ?:|\d+ ?:(\s|$))"
_TITLE = re.compile(r"(?i)\b(sales|baskets|transactions|orders|receipts|report|export(ed)?)\b")
_TEXT, _ITEM = pl.col("text"), pl.col("item")
_ADVICE = (
    "If these are line items, give their columns' names or numbers as `--basket` and `--item`; if "
    "each line is a basket all the same, give `--format baskets`"
)


@dataclass(frozen=True)
class Loaded:
    baskets: Baskets
    names: Mapping[str, str] = field(default_factory=dict)
    """What to call items in front of people."""
    decimals: int = 0
    """Those of the unit in which utilities are counted."""


def format_of(
    source: Source, settings: FileSettings, given: str | None
) -> Literal["spmf", "baskets"] | None:
    """SPMF's format or FIMI's, if the text is in one. Any other may be a table."""
    top = _top(source, settings, _SPMF_REMARK)
    if cells.share(top, r"\d\s+#(SUP|UTIL):"):
        raise ValueError(f"{source.name} holds patterns that SPMF has found, not baskets")
    if given == "spmf" or (not given and len(top) and re.match(_SPMF_LINE, top[0])):
        return "spmf"
    numbers = cells.share(top, r"^[\d ]+$") > 0.5 or not len(top)
    return "baskets" if numbers and given in (None, "baskets") and not settings.columns else None


def _top(source: Source, spelling: Spelling, remark: str) -> pl.Series:
    for block in islice(source.blocks(spelling.encoding), 5):
        lines = pl.Series("text", [block]).str.split("\n").explode()
        if len(lines := lines.filter(~lines.str.contains(rf"{remark}|^\s*$"))):
            break
    return lines.head(1000)


def of_lines(sources: Sequence[Source], spelling: Spelling, note: Note, *, trusted: bool) -> Loaded:
    """If the format is `trusted`, dates may be items."""
    parts = []
    for source in sources:
        lines, mark, numbers = _entries(source, spelling)
        lines, above = _below_title(lines, numbers)
        first = lines.filter(pl.col("line") == pl.col("line").first())["item"].cast(pl.String)
        between = f"with {mark!r} between items. The first is {listed([*first.drop_nulls()], 5)}"
        note(f"{source.name}: a basket a line, {between}{above}")
        parts.append(_without_ids(lines, note))
        if not trusted or cells.share(first, cells.FLAG) == 1:
            checks.items(source.name, parts[-1]["item"], _ADVICE)
    baskets = from_runs(parts, "line", "item", None)
    lookalikes.report("items", baskets.item_names, note)
    return Loaded(baskets, _names(sources, spelling))


def _entries(source: Source, spelling: Spelling) -> tuple[pl.DataFrame, str, bool]:
    """Each `item` of each `line`; what is between them; and whether they are numbers."""
    numbers = cells.share(_top(source, spelling, _SPMF_REMARK), _NUMBERS) > 0.5
    remark = _SPMF_REMARK if numbers else rf"{_REMARK}|^@(ITEM|CONVERTED)"
    top = _top(source, spelling, r"[^\d\s]" if numbers else remark)
    # Names may hold commas, so a comma comes last of equals.
    uses = {mark: top.str.contains(mark, literal=True).sum() for mark in delimited.SEPARATORS[::-1]}
    mark = spelling.delimiter or (max(uses, key=uses.__getitem__) if any(uses.values()) else " ")
    text = _TEXT.str.strip_chars()
    labels = top.str.extract(_LABEL).drop_nulls()
    if labels.n_unique() == len(labels) > max(len(top) * 0.7, 1):
        text = text.str.replace(_LABEL, "").str.strip_chars()  # As in "T1: tea, jam".
    if mark != " " and top.to_frame().select(cells.split(text, mark).list.len().max()).item() == 1:
        # A spreadsheet with a basket in each cell saves each in quotes.
        text = text.str.replace('^"(.*)"$', "$1").str.replace_all('""', '"')
    bracketed = cells.share(top.to_frame().select(text).to_series(), cells.LIST) > 0.7
    parts, between = [], "" if bracketed else mark
    blocks = (
        block.replace("\N{NO-BREAK SPACE}", " ") for block in source.blocks(spelling.encoding)
    )
    for block in delimited.lines(blocks, 0, between, 0):
        block = block.filter(~_TEXT.str.contains(remark))
        block = block.with_columns(cells.unbroken(block["text"]))
        lists = block.select("line", item=cells.split(text, mark, bracketed=bracketed))
        lines = lists.explode("item", empty_as_null=True)
        parts.append(lines.with_columns(cells.unquoted(lines["item"]).cast(pl.Categorical)))
    return pl.concat(parts), mark, numbers


def _below_title(lines: pl.DataFrame, numbers: bool) -> tuple[pl.DataFrame, str]:
    """Without a title or a header: first rows whose words no basket has, and that stand out.

    They name or number the columns, end in the only gap, or are unlike nearly all the rest.
    """
    entries = lines.head(20_000).drop_nulls().cast({"item": pl.String})
    odd = _ITEM.str.contains(r"\D") if numbers else pl.col("line").n_unique().over("item") == 1
    by_line = entries.with_columns(odd=odd).group_by("line", maintain_order=True)
    grouped = by_line.agg("item", pl.col("odd").any() if numbers else pl.col("odd").all())
    at, apart, top = grouped["line"].to_list(), grouped["odd"].to_list(), 0
    rows, sizes = grouped["item"][: tables.MAX_TITLE_ROWS + 1].to_list(), grouped["item"].list.len()
    words = [not all(map(str.isdecimal, row)) for row in rows]
    for end, row in enumerate(rows[: min(tables.MAX_TITLE_ROWS, len(at) // 2)], 1):
        if not apart[end - 1]:
            break
        counted = [re.sub(r"^\D*", "", cell) for cell in row]
        header = any(counted == [str(n + first) for n in range(len(row))] for first in (0, 1))
        header = header and len(row) > 1 and (words[end - 1] or words[end] or row[0] == "0")
        header |= all(
            columns.place(cell, f"{columns.GOODS} baskets? (transactions?|t)(id)?") for cell in row
        )
        gap = at[end] > at[end - 1] + 1 and at[-1] - at[end] < len(at) - end
        shaped = len(row) == sizes.max() or any(re.search(r"\d{4}|\w \w+ \w", c) for c in row)
        if len(row) == 1:  # It may well be a basket of one rare item.
            shaped = bool(_TITLE.search(row[0])) or any(" " in one[0] for one in rows[: end - 1])
        alone = shaped and (len(at) > 8 or end > 1) and sum(apart[end:]) < len(at) / 30
        top = end if header or (words[end - 1] and (numbers or gap or alone)) else top
    if top:
        title = listed([item for row in rows[:top] for item in row])
        return lines.filter(pl.col("line") >= at[top]), f", below the title or header {title}"
    doubt = ', which shares no item with another: if it is a title, begin it with "# "'
    return lines, doubt * (len(rows) > 1 and apart[0])


def _without_ids(lines: pl.DataFrame, note: Note) -> pl.DataFrame:
    """Without each line's first cell, if that is a number that no other line begins with."""
    is_first = pl.col("line") != pl.col("line").shift(fill_value=0)
    top = lines.head(20_000).with_columns(pl.col("item").cast(pl.String), is_first=is_first)
    ids, rest = top.filter("is_first")["item"], top.filter(~pl.col("is_first"))["item"]
    stems, others = (items.str.replace(r"\d+$", "#") for items in (ids, rest))
    numbered = ids.n_unique() == len(ids) > 4 and stems.n_unique() == 1
    if not numbered or not len(rest) or (others == stems[0]).sum() > len(rest) / 2:
        return lines
    note(f"each line begins with its number, such as {ids[0]!r}, which is no item")
    return lines.with_columns(pl.when(~is_first).then("item"))


def of_spmf(sources: Sequence[Source], spelling: Spelling, note: Note) -> Loaded:
    """Each line is `items:total:utilities`. The total is implied, so it is not read."""
    parts = []
    fields = _TEXT.str.extract_groups(r"^([^:]*):[^:]*:([^:]*)$").struct
    item = fields[0].str.extract_all(r"\S+")
    utility = fields[1].str.extract_all(r"\S+").cast(pl.List(pl.Int64), strict=False)
    sound = _ITEM.list.len() == pl.col("utility").list.drop_nulls().list.len()
    for source in sources:
        note(f"{source.name}: SPMF's utility format")
        for block in delimited.lines(source.blocks(spelling.encoding), 0, "", 0):
            block = block.filter(~_TEXT.str.contains(_SPMF_REMARK))
            block = block.with_columns(item=item, utility=utility)
            for number, line, *_ in block.remove(sound).head(1).rows():
                raise ValueError(
                    f"{source.name}:{number}: expected items, their total and a whole utility for "
                    f'each, as in "3 5:9:4 5", not {line[:60]!r}'
                )
            entries = block.drop("text").explode("item", "utility")
            parts.append(entries.cast({"item": pl.Categorical}))
    return Loaded(from_runs(parts, "line", "item", "utility"), _names(sources, spelling))


def _names(sources: Sequence[Source], spelling: Spelling) -> dict[str, str]:
    """Those of the `@ITEM` lines at the top of SPMF's files."""
    tops = (takewhile(_SPMF_NAME.search, source.blocks(spelling.encoding)) for source in sources)
    return dict(pair for top in tops for block in top for pair in _SPMF_NAME.findall(block))
