"""`basketwatch summarize`."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from basketwatch.cli import reading
from basketwatch.cli.patterns import counted
from basketwatch.cli.terminal import console, progress, say, table

if TYPE_CHECKING:
    from basketwatch.mining.compiled import Floats
    from basketwatch.mining.summary import Cluster
    from basketwatch.mining.uncertain import UncertainPattern
    from basketwatch.mining.vocabulary import Name

    Themes = Sequence[Cluster[UncertainPattern]]

_LEAST_SHARE = 0.05


def summarize(
    files: reading.Files,
    attribute: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column, or NAME=LOW:HIGH for two.  [default: all]"),
    ] = None,
    min_expected: Annotated[
        float | None,
        typer.Option(metavar="ROWS", help="The least expected support.  [default: 5% of rows]"),
    ] = None,
    bins: Annotated[
        int, typer.Option(metavar="N", min=1, help="Base intervals, of about equal probability.")
    ] = 8,
    resolution: Annotated[
        float | None, typer.Option(metavar="STEP", help="Cut at multiples of this instead.")
    ] = None,
    max_width: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Base intervals in a run.  [default: 3 in 8]"),
    ] = None,
    themes: Annotated[int, typer.Option(metavar="N", min=1, help="The most themes.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON theme a line.")] = False,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.DecimalMark = None,
    sheet: reading.Sheet = None,
) -> None:
    """Mine a table of intervals, and summarise its patterns in a few themes."""
    from basketwatch.files import intervals, settings, sources
    from basketwatch.mining import summary, uncertain

    spelling = settings.FileSettings(
        encoding=encoding or "utf-8", separator=separator, decimal=decimal, sheet=sheet
    )
    with sources.find(files) as found, progress("Summarising"):
        measured = intervals.load(found, spelling, attribute or [], reading.note)
        rows = len(measured.low)
        least = max(_LEAST_SHARE * rows, 1) if min_expected is None else min_expected
        patterns = uncertain.mine_intervals(
            *measured, least, max_width or "auto", bins=bins, resolution=resolution
        )
        lifts, weights = summary.association(patterns, rows)
        clusters = summary.summarize(patterns, max_clusters=themes, weights=weights)
    clusters.sort(key=lambda cluster: (cluster.remainder, -weights[cluster.position]))
    title = f"{counted(len(patterns), 'pattern')} in {counted(rows, 'row')}"
    title += f", at expected support {least:,.6g}"
    if not patterns:
        say(f"{title}. Lower `--min-expected` or raise `--max-width` to find some.")
    elif as_json:
        _write(clusters, lifts)
    else:
        _show(title, clusters, lifts, rows)


def _write(clusters: "Themes", lifts: "Floats") -> None:
    from msgspec import json

    themes = [
        {
            "intervals": cluster.medoid.intervals,
            "expected_support": cluster.medoid.expected_support,
            "lift": float(lifts[cluster.position]),
            "members": len(cluster.members),
            "min_support": cluster.min_support,
            "max_support": cluster.max_support,
            "ranges": cluster.ranges,
            "max_attributes": cluster.max_attributes,
            "remainder": cluster.remainder,
        }
        for cluster in clusters
    ]
    sys.stdout.buffer.write(json.Encoder().encode_lines(themes))
    sys.stdout.buffer.flush()


def _show(title: str, clusters: "Themes", lifts: "Floats", rows: int) -> None:
    lines = [
        (
            "(the rest)" if cluster.remainder else _in_words(cluster.medoid.intervals),
            "" if cluster.remainder else f"{cluster.medoid.expected_support / rows:.1%}",
            "" if cluster.remainder else f"{lifts[cluster.position]:.1f}",
            f"{len(cluster.members):,}",
            f"{cluster.min_support / rows:.0%} to {cluster.max_support / rows:.0%}",
        )
        for cluster in clusters
    ]
    columns = ["theme", "rows>", "lift>", "patterns>", "their rows>"]
    console().print(table(title, columns, lines))


def _in_words(intervals: "Mapping[Name, tuple[float, float]]") -> str:
    return ", ".join(
        f"{name} " + " to ".join(dict.fromkeys(f"{bound:.10g}" for bound in bounds))
        for name, bounds in intervals.items()
    )
