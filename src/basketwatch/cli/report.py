"""`basketwatch report`."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from basketwatch.cli.patterns import counted
from basketwatch.cli.terminal import console, plain, progress, say, table

if TYPE_CHECKING:
    from basketwatch.reports import Report

_SHOWN = 20


def report(
    kind: Annotated[
        Literal["gaps", "changes", "conversion", "patterns"],
        typer.Argument(metavar="KIND", help="gaps, changes, conversion or patterns."),
    ],
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A replay's results, or a history.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A daemon's config, in place of DIR.")
    ] = None,
    stores: Annotated[
        list[str] | None, typer.Option("--store", metavar="S", help="Repeat it for several.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="R", help="The stores of a region in the store list.")
    ] = None,
    level: Annotated[
        Literal["sku", "style", "category", "size"] | None,
        typer.Option(case_sensitive=False, help="What of the catalog is an item."),
    ] = None,
    first: Annotated[
        str | None,
        typer.Option("--from", metavar="DAY", help="As in 2026-03-02.  [default: 28 days in all]"),
    ] = None,
    last: Annotated[
        str | None, typer.Option("--to", metavar="DAY", help="Included.  [default: the last]")
    ] = None,
    item: Annotated[
        str | None, typer.Option(metavar="I", help="Only rows with this SKU, style or category.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Only the first.  [default: {_SHOWN} in a table]"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON row a line.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .csv, .xlsx, .parquet or .jsonl file."),
    ] = None,
) -> None:
    """Say which store misses what, what changed, what does not sell, or what goes together."""
    from msgspec import json, structs

    from basketwatch import reports
    from basketwatch.files import writing
    from basketwatch.history.reader import History

    history = History(_history_folder(folder, config))
    if out:
        writing.check(out)
        if out.resolve().is_relative_to(history.folder.resolve()):
            raise ValueError(f"{out} is inside the history: give `--out` another place")
    days = _day("--from", first), _day("--to", last)
    question = reports.Question(tuple(stores or ()), region, level, *days, item)
    with progress("Counting"):
        whole = reports.answer(kind, history, question)
    shown = structs.replace(whole, rows=whole.rows[: top or (None if as_json or out else _SHOWN)])
    if out:
        writing.write_table(out, lambda: reports.frame(shown), [shown.rows])
        say(f"{whole.title}: {counted(len(shown.rows), 'row')} in {out}.")
    if as_json:
        sys.stdout.buffer.write(json.Encoder().encode_lines(shown.rows))
        sys.stdout.buffer.flush()
    if not as_json and not out:
        _show(shown, len(whole.rows))
    elif whole.note:
        say(whole.note)


def _history_folder(folder: Path | None, config: Path | None) -> Path:
    if folder and not config:
        return folder
    if folder or not config:
        raise ValueError("give either the folder that `replay --out` wrote, or a daemon's --config")
    from basketwatch.config import load

    return load(config).history_directory(config.parent)


def _day(option: str, text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"`{option}` must be a day such as 2026-03-02, not {text!r}") from None


def _show(shown: "Report", count: int) -> None:
    console().print(plain(shown.title, "bold"), soft_wrap=True)
    if not count:
        console().print(plain(shown.note), soft_wrap=True)
        return
    sentences = table("", [">", ""], enumerate((row.sentence for row in shown.rows), 1))
    sentences.show_header = False
    console().print(sentences)
    if count > len(shown.rows):
        say(f"These are the first {len(shown.rows):,} of {count:,}: `--top` gives more.", "dim")
