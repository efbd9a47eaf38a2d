"""Puts alerts, rejects and patterns into their days. Writing them again changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
from msgspec import json

from basketwatch.history.entries import Alerted, Mined, Rejected
from basketwatch.history.folder import Folder
from basketwatch.history.reader import scan
from basketwatch.history.tables import DAILY, DailyTable

MOST_REJECTS = 100_000
"""Of a day's rejects, the last this many are kept."""

_INSTANT = timedelta(microseconds=1)

Row = tuple[object, ...]
Zones = Callable[[str | None], ZoneInfo]


def put_alerts(folder: Folder, entries: Sequence[Alerted], zone: Zones) -> None:
    rows = [
        (
            *(_day(a.time, zone(a.store)), a.store, a.id, a.state, a.time, a.kind, a.scope),
            *(a.items, a.tried, a.message, json.encode(a.figures).decode()),
        )
        for a in (entry.alert for entry in entries)
    ]
    _merge(folder, "alerts", rows, lambda both: _once(both, "id", "state"))


def put_rejects(folder: Folder, entries: Sequence[Rejected], zone: Zones) -> None:
    rows = [(_day(r.time, zone(r.store)), r.store, r.time, r.source, r.reason) for r in entries]
    _merge(folder, "rejects", rows, lambda both: _once(both, "source", "reason").tail(MOST_REJECTS))


def put_patterns(folder: Folder, entries: Sequence[Mined], zone: Zones) -> None:
    """Keep each scope's last snapshot of a day. One that is made at midnight ends its day."""
    last = {
        (_day(mined.time - _INSTANT, zone(None)), mined.scope): mined
        for mined in sorted(entries, key=lambda mined: mined.time)
    }
    rows = [
        (day, scope, mined.time, mined.transactions, rank, *pattern)
        for (day, scope), mined in last.items()
        for rank, pattern in enumerate(mined.patterns, 1)
    ]
    newest = pl.col("time") == pl.max("time").over("scope")
    _merge(folder, "patterns", rows, lambda both: _once(both.filter(newest), "scope", "rank"))


def _day(time: datetime, zone: ZoneInfo) -> date:
    return time.astimezone(zone).date()


def _once(rows: pl.LazyFrame, *key: str) -> pl.LazyFrame:
    return rows.unique(key, keep="last", maintain_order=True)


def _merge(
    folder: Folder,
    table: DailyTable,
    rows: Iterable[Row],
    settle: Callable[[pl.LazyFrame], pl.LazyFrame],
) -> None:
    """Add the rows to their days' files. `settle` picks what stays of the old and the new."""
    by_day: defaultdict[object, list[Row]] = defaultdict(list)
    for row in rows:
        by_day[row[0]].append(row)
    for day, new in by_day.items():
        name = f"{day}/{table}-0.parquet"
        old = scan([folder.path / name] if (folder.path / name).exists() else [], table)
        both = pl.concat([old, pl.LazyFrame(new, DAILY[table], orient="row")])
        folder.put(name, settle(both).collect())
