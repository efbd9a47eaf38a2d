"""The retailer's calendar as a table, and back."""

from datetime import datetime, time, timedelta

import polars as pl

from basketwatch.history.tables import CALENDAR
from basketwatch.master.calendar import EARLIEST, LATEST, Calendar, Hours, Promotion

_DAY = timedelta(days=1)


def as_table(calendar: Calendar) -> pl.DataFrame:
    return pl.DataFrame(list(map(_row, calendar.entries)), CALENDAR, orient="row")


def from_table(table: pl.DataFrame) -> Calendar:
    hours, promotions = [], []
    for kind, name, stores, items, start, end, weekdays, opens, closes in table.iter_rows():
        stores, start, end = frozenset(stores), start or EARLIEST, end or LATEST
        if kind == "promotion":
            days = {"first": start.date(), "last": (end - _DAY).date()}
            promotions.append(Promotion(name=name, stores=stores, items=frozenset(items), **days))
            continue
        daily = None if opens is None else (timedelta(seconds=opens), timedelta(seconds=closes))
        span = {"start": start, "end": end}
        closed, weekdays = kind == "closed", frozenset(weekdays)
        hours.append(Hours(closed=closed, stores=stores, weekdays=weekdays, daily=daily, **span))
    return Calendar(hours, promotions)


def _row(entry: Hours | Promotion) -> tuple[object, ...]:
    stores = sorted(entry.stores)
    if isinstance(entry, Promotion):
        days = entry.first, min(entry.last, LATEST.date() - _DAY) + _DAY
        span = _bounds(*(datetime.combine(day, time()) for day in days))
        return "promotion", entry.name, stores, sorted(entry.items), *span, None, None, None
    daily = [round(one.total_seconds()) for one in entry.daily] if entry.daily else [None, None]
    kind, span = "closed" if entry.closed else "open", _bounds(entry.start, entry.end)
    return kind, None, stores, None, *span, sorted(entry.weekdays), *daily


def _bounds(start: datetime, end: datetime) -> tuple[datetime | None, datetime | None]:
    return None if start == EARLIEST else start, None if end == LATEST else end
