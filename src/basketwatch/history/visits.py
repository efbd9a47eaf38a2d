"""Puts visits into their days, in place of what was there of them.

A visit gets a number when it is first written, and keeps it. The number says which day and which
*part* of the day holds it, so a new visit rewrites only the day's last part, and a late void only
the part that it mends. Writing the same visits again changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from basketwatch.history import rows
from basketwatch.history.folder import Folder
from basketwatch.history.reader import parts, scan
from basketwatch.history.tables import DAILY, DailyTable
from basketwatch.settings import HOUR
from basketwatch.visits.records import Cancelled, Visit

PART = 25_000
"""The visits in a part."""
_DAY = 100_000_000
"""A visit's number is its day's ordinal times this, plus its place in the day."""
_REDATED = 6 * HOUR * 1000
"""A visit whose time or time zone changes by no more than this is the same on another day."""

_AS_SENT = pl.col("id").str.replace("@.{16}Z$", "")
"""An id without what tells a till's reused number apart, as in "1001@2026-03-02T11:00Z". A state
that is rebuilt from less input may give the same receipt its number alone."""
_KEY = pl.struct("store", sent=_AS_SENT).hash()
"""Versions of one visit have the same key, and few others do."""


class _Version(NamedTuple):
    """A visit in the files, which has a number, or in the batch, which has a place."""

    store: str
    sent: str
    id: str
    day: date
    milliseconds: int
    number: int | None
    at: int | None


def upsert(
    folder: Folder,
    records: Sequence[Visit | Cancelled],
    zone: Callable[[str], ZoneInfo],
    decimals: int,
    retired: Mapping[str, str],
) -> None:
    """Apply the records in order. `retired` has the SKUs of barcodes that are no longer listed."""
    keys = rows.keys(records, zone).with_columns(key=_KEY)
    visits = [one if type(one) is Visit else Visit("", "", 0.0) for one in records]
    standing, gone = _settled(keys, _stored(folder, keys), records)
    standing = _numbered(folder, standing)
    lines = rows.lines(visits, decimals)
    tables: dict[DailyTable, pl.DataFrame] = {
        "visits": rows.heads(visits, lines),
        "lines": rows.named(lines, retired),
        "tries": rows.named(rows.tries(visits), retired),
    }
    touched: dict[int, list[int]] = {part: [] for part in standing["part"].unique()}
    for number in gone:
        touched.setdefault(number // PART, []).append(number)
    for table, new in tables.items():
        picked, owners = rows.of_visits(new["at"].to_numpy(), standing["at"].to_numpy())
        shared = standing.select(name for name in DAILY[table] if name not in new)
        ordered = new[picked].hstack(shared[owners]).select(DAILY[table].names())
        of_rows = standing["part"].to_numpy()[owners]
        for part, replaced in touched.items():
            first, end = of_rows.searchsorted([part, part + 1])
            _rewrite(folder, table, part, replaced, ordered[first:end])


def _stored(folder: Folder, keys: pl.DataFrame) -> pl.DataFrame:
    """Find the visits in the files, on or next to the batch's days, that have one of its keys."""
    near = {day + timedelta(step) for day in keys["day"].unique() for step in (-1, 0, 1)}
    paths = [path for day in near for path in parts(folder.path, day, "visits")]
    visits = scan(paths, "visits").select("store", "id", "day", "time", "visit", key=_KEY)
    return visits.filter(pl.col("key").is_in(keys["key"].implode())).collect()


def _settled(
    keys: pl.DataFrame, stored: pl.DataFrame, records: Sequence[Visit | Cancelled]
) -> tuple[pl.DataFrame, list[int]]:
    """Give the keys of the visits that stand, with any number that they inherit, and the numbers
    of those that are replaced. Only the few that share their key are looked at one by one."""
    shared = pl.col("key").is_duplicated() | pl.col("key").is_in(stored["key"].implode())
    contested = pl.concat([stored, keys.filter(shared)], how="diagonal").select(
        "store", _AS_SENT.alias("sent"), "id", "day", pl.col("time").dt.epoch("ms"), "visit", "at"
    )
    versions: defaultdict[tuple[str, str], list[_Version]] = defaultdict(list)
    dropped = [at for at, record in enumerate(records) if type(record) is Cancelled]
    gone: list[int] = []
    for new in map(_Version._make, contested.iter_rows()):
        others = versions[new.store, new.sent]
        cancels = new.at is not None and type(records[new.at]) is Cancelled
        for old in [old for old in others if new.at is not None and _replaces(new, old, cancels)]:
            others.remove(old)
            dropped += [] if old.at is None else [old.at]
            gone += [old.number] if old.number else []
            new = new._replace(number=old.number) if old.day == new.day else new
        others += [] if cancels else [new]
    heirs = {v.at: v.number for some in versions.values() for v in some if v.at is not None}
    number = pl.col("at").replace_strict(heirs, default=None, return_dtype=pl.Int64)
    return keys.filter(~pl.col("at").is_in(dropped)).with_columns(visit=number.cast(pl.Int64)), gone


def _replaces(new: _Version, old: _Version, cancels: bool) -> bool:
    if cancels or new.id != old.id:
        return new.milliseconds == old.milliseconds
    return new.day == old.day or abs(new.milliseconds - old.milliseconds) <= _REDATED


def _numbered(folder: Folder, keys: pl.DataFrame) -> pl.DataFrame:
    """Number the visits that are new, and put all in the order of their files."""
    lasts = [(day, _last_number(folder, day)) for day in keys["day"].unique()]
    of_days = pl.LazyFrame(lasts, {"day": pl.Date, "last": pl.Int64}, orient="row")
    fresh = pl.col("last") + pl.col("visit").is_null().cum_sum().over("day")
    return (
        keys.lazy()
        .join(of_days, on="day")
        .sort("day", "store", "time", "id")
        .with_columns(visit=pl.coalesce("visit", fresh))
        .with_columns(part=pl.col("visit") // PART)
        .sort("part", maintain_order=True)
        .collect()
    )


def _last_number(folder: Folder, day: date) -> int:
    paths = parts(folder.path, day, "visits")
    last = paths and scan(paths, "visits").select(pl.max("visit")).collect().item()
    return last or day.toordinal() * _DAY


def _rewrite(
    folder: Folder, table: DailyTable, part: int, gone: list[int], new: pl.DataFrame
) -> None:
    day, place = divmod(part, _DAY // PART)
    name = f"{date.fromordinal(day)}/{table}-{place}.parquet"
    if (folder.path / name).exists():
        kept = scan([folder.path / name], table).filter(~pl.col("visit").is_in(gone))
        both = pl.concat([kept, new.lazy()]).sort("store", "visit", maintain_order=True)
        folder.put(name, both.collect())
    elif len(new):
        folder.put(name, new)
