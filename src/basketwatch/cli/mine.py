"""`basketwatch mine`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from basketwatch.cli import reading
from basketwatch.cli.patterns import counted, in_units, in_words, pattern_table, some_of
from basketwatch.cli.terminal import console, progress, say

if TYPE_CHECKING:
    from basketwatch.files.basket_lines import Loaded
    from basketwatch.files.exports import Findings

_SHOWN = 20
_OF_CATALOG = ("sku", "barcode", "style", "category")


def mine(
    files: reading.Files,
    basket: reading.Basket = None,
    item: reading.Item = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class",
            metavar="COL",
            help='The column of classes: its name, its number or "last". Repeat it to combine.',
        ),
    ] = None,
    min_support: Annotated[
        str | None,
        typer.Option(
            metavar="S",
            help="A share, as in 0.01 or 1%; 0 for none.  [default: 0.01, or less if that hides "
            "every combination]",
        ),
    ] = None,
    min_count: Annotated[int, typer.Option(metavar="N", min=1, help="Baskets.")] = 5,
    min_utility: Annotated[
        int | None, typer.Option(metavar="U", help="Only patterns worth this; money in hundredths.")
    ] = None,
    target: Annotated[
        Literal["closed", "all", "maximal"], typer.Option(help="Which patterns.")
    ] = "closed",
    max_length: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only patterns of at most N items.")
    ] = None,
    rank: Annotated[
        Literal["interest", "support", "count", "lift", "utility"],
        typer.Option(help="What comes first."),
    ] = "interest",
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Only the first.  [default: {_SHOWN} in a table]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON pattern a line.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .csv, .xlsx, .parquet or .jsonl file."),
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="An item to leave out, such as bags.")
    ] = None,
    bulk: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Leave out baskets of more items.")
    ] = None,
    catalog: reading.Catalog = None,
    level: Annotated[
        Literal["sku", "style", "category"], typer.Option(help="What of the catalog is an item.")
    ] = "sku",
    format: Annotated[
        Literal["items", "attributes", "baskets", "spmf"] | None,
        typer.Option(help="Line items, a case a row, a basket a line, or SPMF's utilities."),
    ] = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.DecimalMark = None,
    dates: reading.Dates = None,
    sheet: reading.Sheet = None,
) -> None:
    """Find the characteristic patterns of line items, baskets or an attribute table."""
    from basketwatch.commands import mine as mining
    from basketwatch.files import baskets, master, settings, sources, writing

    share = None if min_support is None else reading.share(min_support)
    if level != "sku" and not catalog:
        raise ValueError(f"`--level {level}` needs a `--catalog`; or give a column as `--item`")
    if out:
        writing.check(out)
    named = reading.named(basket, item, columns)
    of_catalog = {role: str(named.pop(role)) for role in _OF_CATALOG if catalog and role in named}
    spelling = settings.FileSettings(
        columns=named,
        encoding=encoding or "utf-8",
        separator=separator,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
    )
    with sources.find(files) as found, progress("Mining"):
        listing = settings.MasterSettings(
            encoding=spelling.encoding, catalog=catalog, columns=of_catalog
        )
        inputs = [source.path for source in found] + listing.paths
        sources.refuse_to_overwrite([out] if out else [], inputs)
        known = master.load(listing, reading.note)
        loaded = baskets.load(found, spelling, format, classes or [], reading.note)
        if not len(loaded.baskets):
            raise ValueError(f"there is no basket in {', '.join(files)}: did its export fail?")
        if len(loaded.baskets.items) == len(loaded.baskets) > 1:
            say("Each basket has one item: check `--basket`, `--item` and `--separator`.", "yellow")
        if catalog:
            loaded = mining.at_level(loaded, known, level, reading.note)
        kept = mining.without(loaded, set(exclude or ()), bulk, reading.note)
        top = top or (None if as_json or out else _SHOWN)
        patterns = mining.search(kept, share, min_count, target, max_length)
        findings, count = mining.find(kept, patterns, rank, min_utility, top)
    if share is None and patterns.min_support != mining.DEFAULT_SUPPORT:
        say(
            f"No combination reaches the default `--min-support` of {mining.DEFAULT_SUPPORT}, so "
            f"it was lowered to {patterns.min_support:f}."
        )
    if count and max_length != 1 and not mining.combines(patterns) and len(kept.items) > len(kept):
        lower = "`--min-count`" + (" or `--min-support`" if share else "")
        say(f"These are single items: lower {lower} to find combinations.")
    title = f"{counted(count, 'pattern')} ({target}) in {counted(len(kept), 'basket')}"
    if classes:
        title += f" of {counted(len(set(kept.classes.tolist())), 'class')}"
    title += f", at count {min_count:,} and support {patterns.min_support:f}"
    if out:
        findings.write(out, loaded.names)
        say(f"{title}. {len(findings.patterns):,} are in {out}.")
    if as_json:
        findings.write_json(sys.stdout.buffer)
        sys.stdout.buffer.flush()
    elif not out and not count:
        console().print(f"{title}. {_what_to_change(len(kept), min_utility)}", soft_wrap=True)
    elif not out:
        _show(title, findings, count, loaded, with_classes=bool(classes))


def _what_to_change(baskets: int, min_utility: int | None) -> str:
    if not baskets:
        return "There is nothing to mine."
    utility = "" if min_utility is None else "`--min-utility`, "
    return f"Lower {utility}`--min-count` or `--min-support` to find some."


def _show(
    title: str, findings: "Findings", count: int, loaded: "Loaded", *, with_classes: bool
) -> None:
    rows = [
        (
            in_words(one.items, loaded.names),
            one.count,
            one.total,
            one.lift,
            "" if loaded.baskets.utilities is None else in_units(one.utility, loaded.decimals),
            some_of(one.classes) if with_classes else "",
        )
        for run in findings.runs()
        for one in run
    ]
    console().print(pattern_table(title, rows))
    if count > len(rows):
        say(f"These are the first {len(rows):,}: `--top`, `--json` and `--out` give more.", "dim")
