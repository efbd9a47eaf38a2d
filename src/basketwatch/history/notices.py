"""Puts alerts, rejects and patterns into their days. Writing them again changes nothing."""

from collections.abc import Callable, Sequence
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
        for a in {(e.alert.id, e.alert.state): e.alert for e in entries}.values()
    ]
    _merge(folder, "alerts", rows, lambda both: _once(both, "id", "state"))


def put_rejects(folder: Folder, entries: Sequence[Rejected], zone: Zones) -> None:
    last = list({(one.source, one.reason): one for one in entries}.values())[-MOST_REJECTS:]
    rows = [(_day(r.time, zone(r.store)), r.store, r.time, r.source, r.reason) for r in last]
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
    rows: Sequence[Row],
    settle: Callable[[pl.LazyFrame], pl.LazyFrame],
) -> None:
    """Add distinct rows to their days' files. `settle` picks what stays of the old and the new."""
    if not rows:
        return
    columns = map(_column, DAILY[table].items(), zip(*rows, strict=True))
    for (day,), new in pl.DataFrame(list(columns)).partition_by("day", as_dict=True).items():
        name = f"{day}/{table}-0.parquet"
        if (folder.path / name).exists():
            new = settle(pl.concat([scan([folder.path / name], table), new.lazy()])).collect()
        folder.put(name, new)


def _column(field: tuple[str, pl.DataType], values: Sequence[object]) -> pl.Series:
    """Polars reads lists from JSON many times as fast as from Python."""
    name, kind = field
    if isinstance(kind, pl.List):
        return pl.Series(name, [json.encode(one).decode() for one in values]).str.json_decode(kind)
    return pl.Series(name, values, kind)
