"""`basketwatch replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from basketwatch.cli import reading
from basketwatch.cli.patterns import counted, snapshot_table
from basketwatch.cli.terminal import console, plain, progress, say, table

if TYPE_CHECKING:
    from basketwatch.commands.replay import Summary

_TOP = 10


def replay(
    files: reading.Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The config, in TOML.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="7d|N", help="A time, or transactions.  [default: 28d]")
    ] = None,
    min_support: Annotated[
        str | None, typer.Option(metavar="S", help="A share, as in 0.01 or 1%.  [default: auto]")
    ] = None,
    min_count: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Transactions.  [default: 10]")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="1d", help="Event time between snapshots.  [default: 1d]")
    ] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class",
            metavar="PART",
            help="A part of the class: a column, store, fitted, daypart, weekday, month or "
            "season. Repeat it for more.  [default: store and fitted]",
        ),
    ] = None,
    catalog: reading.Catalog = None,
    basket: reading.Basket = None,
    item: reading.Item = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.DecimalMark = None,
    dates: reading.Dates = None,
    sheet: reading.Sheet = None,
) -> None:
    """Run the engine on files of events or line items, and write what it would publish."""
    from basketwatch.config import load
    from basketwatch.files.sources import find

    options = reading.overrides(
        reading.named(basket, item, columns),
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        dates=dates,
        sheet=sheet,
    )
    if min_support and min_support != "auto":
        min_support = str(reading.share(min_support))
    mining = {"window": window, "min_support": min_support, "min_count": min_count, "every": every}
    options |= {f"mining.{key}": value for key, value in mining.items()}
    options |= {"classes.by": classes or None, "master.catalog": catalog and str(catalog.resolve())}
    settings = load(config, options)
    with find(files) as sources, progress("Replaying") as advance:
        from basketwatch.commands import replay as replaying

        summary = replaying.replay(sources, out, settings, reading.note, advance)
    decimals = 0 if settings.items.utility == "quantity" else settings.money.decimals
    for snapshot in summary.final:
        console().print(snapshot_table(snapshot, _TOP, decimals, summary.names))
    if summary.transactions and not any(snapshot.patterns for snapshot in summary.final):
        say("To find patterns, lower `--min-count` or `--min-support`, or widen `--window`.")
    _show(summary, out)


def _show(summary: "Summary", out: Path) -> None:
    if not any(summary.tally.values()):
        raise ValueError("there is no event in the files: did their export fail?")
    used = summary.tally["used"]
    others = [
        (f"{count:,}", what)
        for what, count in summary.tally.most_common()
        if count and what not in ("used", "ignored", "rejected")
    ]
    if others:
        console().print(table("", ["count>", "not taken as they came"], others))
    counts = (summary.transactions, "transaction"), (summary.snapshots, "snapshot")
    parts = [counted(*one) for one in (*counts, (summary.alerts, "alert"))]
    line = f"{counted(used, 'event')} gave {', '.join(parts)} and "
    line += f"{counted(summary.rejects, 'reject')}. Open {out / 'dashboard.html'} to explore them."
    console().print(plain(line), soft_wrap=True)
    if reject := summary.first_reject:
        first = f"{reject.source}: {reject.reason}. See {out / 'rejects.jsonl'}."
        if not used:
            raise ValueError(f"no event could be used. The first reject is {first}")
        say(f"The first reject is {first}", "yellow")
