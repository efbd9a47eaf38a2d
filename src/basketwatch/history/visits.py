"""Puts visits into their days, in place of what was there of them.

A visit gets a number when it is first written, and keeps it. The number says which day and which
*part* of the day holds it, so a new visit rewrites only the day's last part, and a late void only
the part that it mends. Writing the same visits again changes nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from msgspec import Struct, json

from basketwatch.history.folder import Folder
from basketwatch.history.reader import parts, scan
from basketwatch.history.tables import DAILY, TIME, DailyTable
from basketwatch.settings import HOUR
from basketwatch.visits.records import Cancelled, Visit

PART = 25_000
"""The visits in a part."""
_DAY = 100_000_000
"""A visit's number is its day's ordinal times this, plus its place in the day."""
_EPOCH = date(1970, 1, 1).toordinal()
_REDATED = 6 * HOUR * 1000
"""A visit whose time or time zone changes by no more than this is the same on another day."""


class _Slot(Struct, gc=False):
    """A visit that is in the files, or is to be. Its number is 0 until it has one."""

    id: str
    day: int
    milliseconds: int
    number: int = 0
    visit: Visit | None = None


def upsert(
    folder: Folder,
    records: Sequence[Visit | Cancelled],
    zone: Callable[[str], ZoneInfo],
    decimals: int,
    skus: dict[str, str],
) -> None:
    """Apply the records in order. `skus` names products that the catalog has ceased to list."""
    zones = {store: zone(store) for store in {record.store for record in records}}
    days = [datetime.fromtimestamp(one.time, zones[one.store]).toordinal() for one in records]
    slots = _stored(folder, records, set(days))
    gone: list[int] = []
    for record, day in zip(records, days, strict=True):
        new = _Slot(record.id, day, round(record.time * 1000))
        same_id = slots[record.store, _as_sent(record.id)]
        for old in [old for old in same_id if _replaces(record, new, old)] if same_id else ():
            same_id.remove(old)
            gone += [old.number] if old.number else []
            new.number = old.number if old.day == day else new.number
        if type(record) is Visit:
            new.visit = record
            same_id.append(new)
    numbers, visits = _numbered(folder, (slot for some in slots.values() for slot in some))
    tables = _tables(numbers, visits, decimals)
    touched = {number // PART for number in (*numbers, *gone)}
    for table, rows in tables.items():
        if skus and table != "visits":
            retired = {code: skus[code] for code in rows["sku"].unique() if code in skus}
            rows = rows.with_columns(pl.col("sku").replace(retired))
        by_part = rows.with_columns(part=pl.col("visit") // PART).partition_by(
            "part", include_key=False, as_dict=True
        )
        for part in touched:
            _rewrite(folder, table, part, gone, by_part.get((part,)))


def _as_sent(id: str) -> str:
    """Take off what tells a till's reused number apart, as in "1001@2026-03-02T11:00Z".

    A state that is rebuilt from less input may give the same receipt its number alone.
    """
    return id[:-18] if id[-18:-17] == "@" and id[-1] == "Z" else id


def _replaces(record: Visit | Cancelled, new: _Slot, old: _Slot) -> bool:
    if type(record) is Cancelled or new.id != old.id:
        return new.milliseconds == old.milliseconds
    return new.day == old.day or abs(new.milliseconds - old.milliseconds) <= _REDATED


def _stored(
    folder: Folder, records: Sequence[Visit | Cancelled], days: set[int]
) -> defaultdict[tuple[str, str], list[_Slot]]:
    """Find the visits in the files, on or next to these days, that have the id of a record."""
    slots: defaultdict[tuple[str, str], list[_Slot]] = defaultdict(list)
    near = {date.fromordinal(day + step) for day in days for step in (-1, 0, 1)}
    if paths := [path for day in near for path in parts(folder.path, day, "visits")]:
        keys = {
            "store": [one.store for one in records],
            "sent": [_as_sent(one.id) for one in records],
        }
        found = (
            scan(paths, "visits")
            .with_columns(sent=pl.col("id").str.replace("@.{16}Z$", ""))
            .join(pl.LazyFrame(keys), on=["store", "sent"], how="semi")
            .select("store", "sent", "id", pl.col("time").dt.epoch("ms"), "visit")
        )
        for store, sent, id, milliseconds, number in found.collect().iter_rows():
            slots[store, sent].append(_Slot(id, number // _DAY, milliseconds, number))
    return slots


def _numbered(folder: Folder, slots: Iterable[_Slot]) -> tuple[list[int], list[Visit]]:
    """Number the visits that are new, and give all that are to be written, by day and store."""
    order = sorted((s.day, s.visit.store, s.visit.time, s.visit.id, s) for s in slots if s.visit)
    numbers, visits, last = [], [], 0
    for day, _, _, _, slot in order:
        if not slot.number:
            last = slot.number = (last if last // _DAY == day else _last_number(folder, day)) + 1
        assert slot.visit
        numbers.append(slot.number)
        visits.append(slot.visit)
    return numbers, visits


def _last_number(folder: Folder, day: int) -> int:
    paths = parts(folder.path, date.fromordinal(day), "visits")
    last = paths and scan(paths, "visits").select(pl.max("visit")).collect().item()
    return last or day * _DAY


def _tables(
    numbers: list[int], visits: list[Visit], decimals: int
) -> dict[DailyTable, pl.DataFrame]:
    """Turn the visits into rows, a column at a time."""
    lines = [line for visit in visits for line in visit.lines]
    line_of = _owners([len(visit.lines) for visit in visits])
    quantities = np.array([line.quantity for line in lines], np.float64)
    heads = _frame(
        store=(pl.String, [visit.store for visit in visits]),
        visit=(pl.Int64, numbers),
        id=(pl.String, [visit.id for visit in visits]),
        time=(pl.Int64, [round(visit.time * 1000) for visit in visits]),
        customer=(pl.Int64, [visit.customer or None for visit in visits]),
        sold=(pl.Boolean, np.bincount(line_of[quantities > 0], minlength=len(visits)) > 0),
        fitted=(pl.Boolean, [bool(visit.fittings) for visit in visits]),
        attributes=(
            pl.String,
            [json.encode(v.attributes).decode() if v.attributes else None for v in visits],
        ),
        currency=(pl.String, [visit.currency for visit in visits]),
    ).with_columns(pl.col("time").cast(TIME), day=(pl.col("visit") // _DAY - _EPOCH).cast(pl.Date))
    keys = heads.select("day", "store", "visit", "currency")
    sold = _frame(
        code=(pl.String, [line.code or None for line in lines]),
        tag=(pl.String, [line.tag for line in lines]),
        sku=(pl.String, [line.sku or None for line in lines]),
        quantity=(pl.Float64, quantities),
        amount=(pl.Float64, [line.amount for line in lines]),
    ).with_columns(
        (pl.col("amount") * 10**decimals).round().cast(pl.Int64),
        decimals=pl.lit(decimals, pl.Int8),
    )
    fittings = [(at, *one) for at, visit in enumerate(visits) for one in enumerate(visit.fittings)]
    groups = [tuple(fitting.garments) for _, _, fitting in fittings]
    garments = [garment for group in groups for garment in group]
    of_fitting = _frame(
        at=(pl.Int64, [at for at, _, _ in fittings]),
        fitting=(pl.Int16, [index for _, index, _ in fittings]),
        room=(pl.String, [fitting.room for _, _, fitting in fittings]),
        offset=(pl.Float64, [float(fitting.offset) for _, _, fitting in fittings]),
    )[_owners(list(map(len, groups)))]
    tried = _frame(
        code=(pl.String, [garment.code or None for garment in garments]),
        tag=(pl.String, [garment.tag for garment in garments]),
        sku=(pl.String, [garment.sku or None for garment in garments]),
        first=(pl.Float64, [garment.first for garment in garments]),
        seconds=(pl.Int32, [round(garment.last - garment.first) for garment in garments]),
    )
    start = ((pl.col("first") - pl.col("offset")).round() * 1000).cast(pl.Int64).cast(TIME)
    tables: dict[DailyTable, pl.DataFrame] = {
        "visits": heads,
        "lines": keys[line_of].hstack(sold),
        "tries": keys[of_fitting["at"]].hstack(of_fitting).hstack(tried).with_columns(start=start),
    }
    return {table: rows.select(DAILY[table].names()) for table, rows in tables.items()}


def _frame(**columns: tuple[type[pl.DataType], Any]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, values, kind) for name, (kind, values) in columns.items()])


def _owners(sizes: list[int]) -> np.ndarray:
    """For groups of these sizes, give the group of each member: [2, 0, 1] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(sizes)), np.array(sizes, np.int64))


def _rewrite(
    folder: Folder, table: DailyTable, part: int, gone: list[int], rows: pl.DataFrame | None
) -> None:
    day, place = divmod(part, _DAY // PART)
    name = f"{date.fromordinal(day)}/{table}-{place}.parquet"
    if (folder.path / name).exists():
        kept = scan([folder.path / name], table).filter(~pl.col("visit").is_in(gone))
        both = kept if rows is None else pl.concat([kept, rows.lazy()])
        rows = both.sort("store", "visit", maintain_order=True).collect()
    if rows is not None:
        folder.put(name, rows)
