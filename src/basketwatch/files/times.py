"""A table's times: a date with a time of day, in one column or two, or a count since an epoch."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import repeat

import polars as pl

from basketwatch.events.formats.format import TimezoneOf
from basketwatch.files import dates
from basketwatch.files.cells import distinct, each
from basketwatch.files.rows import Rows

SECOND = 10**6
HOUR = 3600 * SECOND
_DAY = 24 * HOUR

_CLOCK = (
    r"^T?(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<part>[0-9]+))?)?"
    r"\s*(?:(?<half>[AP])\.? ?M\.?)?\s*(?:(?<zone>Z|UTC|GMT)|[A-Z]{2,3}T)?"
    r"\s*(?:(?<sign>[-+])(?<east>[0-9]{1,2}):?(?<east_minutes>[0-9]{2})?)?$"
)
_COMPACT = r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)(Z|[-+]\d{4})?$"
_EXCEL_1970, _EXCEL_LAST = 25_569, 80_000


def parted(part: pl.DataFrame) -> pl.DataFrame:
    """With the day in `date` and the time of day in `time`, so that each has few values."""
    if not (roles := [role for role in ("time", "date") if role in part.columns]):
        return part
    halves = []
    for role in roles:
        pieces = part.select(pl.col(role).str.replace(_COMPACT, "$1 $2:$3:$4$5").str.splitn(":", 2))
        before, after = pl.col("field_0"), pl.col("field_1")
        date = (
            pl.when(after.is_null()).then(before).otherwise(before.str.head(-2)).replace("", None)
        )
        both = pieces.unnest(role).select(date, clock=before.str.tail(2) + ":" + after)
        halves.append(both.get_columns())
    day, clock = halves[0]
    if len(halves) > 1:
        # A workbook gives a time of day a date at the turn of 1900.
        digits = day.str.contains(r"^[0-9]{1,6}$")
        own = pl.when(~digits & ~day.str.starts_with("1899-12-3")).then(day)
        rest = pl.when(digits).then(day).when(part["time"].is_null()).then(halves[1][1])
        return part.with_columns(date=pl.coalesce(own, halves[1][0]), time=pl.coalesce(clock, rest))
    return part.with_columns(date=day, time=clock)


def roughly(frame: pl.DataFrame, order: str | None) -> pl.Series:
    """Times that are good for telling receipts apart. A day that cannot be read is its own day."""
    days, clocks = distinct(frame["date"]), distinct(frame["time"])
    try:
        read = read_days(days, order, str)["moment"]
    except ValueError:  # Any order of day and month keeps different days apart.
        read = read_days(days, "dmy", str)["moment"]
    own = pl.when(days.str.contains(r"\d.*\d\d.+\d")).then(pl.int_range(len(days)) * -2 * _DAY)
    day = each(frame["date"], days, pl.select(pl.coalesce(read, own)).to_series())
    clock = each(frame["time"], clocks, _clocks(clocks)["moment"])
    return pl.select(pl.coalesce(day + clock, day, clock)).to_series()


def convert(rows: Rows, order: str | None, timezone_of: TimezoneOf) -> None:
    """Make `time` microseconds since 1970. A time without an offset is on its store's clock."""
    date, time = rows.frame["date"], rows.frame["time"]
    days, clocks = distinct(date), distinct(time)
    day_read = read_days(days, order, lambda text: rows.first(date == text))
    day, counted = (each(date, days, column) for column in day_read)
    clock, offset = (each(time, clocks, column) for column in _clocks(clocks))
    found, exact = day + clock.set(time.is_null(), 0), (counted | offset).fill_null(False)
    stores = defaultdict(list)
    for store in rows.frame["store"].filter(~exact).unique().to_list():
        stores[timezone_of(store).key].append(store)
    for zone in stores.keys() - {"UTC"}:
        local = (~exact & rows.frame["store"].is_in(stores[zone])).arg_true()
        found = found.scatter(local, _from_local(found.gather(local), zone))
    rows.columns.setdefault("time", rows.columns.get("date", ""))
    halves = pl.col("date", "time").cast(pl.String).str.strip_chars()
    written = pl.concat_str(halves, separator=" ", ignore_nulls=True).replace("", None)
    rows.put(time=written if found.has_nulls() else found)
    rows.require("time")
    rows.convert("time", found, "a time such as 2026-03-01 10:15:00")


def datetimes(microseconds: pl.Series) -> Iterator[datetime]:
    return map(datetime.fromtimestamp, (microseconds / SECOND).to_list(), repeat(UTC))


def read_days(texts: pl.Series, order: str | None, where: Callable[[str], str]) -> pl.DataFrame:
    """The `moment` of each date, serial number, or count since 1970. Only a count is `exact`."""
    tidy = texts.str.normalize("NFKC").str.to_uppercase().str.replace(r"(T|,?\s+(AT)?|,)\s*$", "")
    count = tidy.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    counted = count.is_not_null() & ~count.is_between(19e6, 21e6)
    written = tidy.set(counted, None)
    spelled = dict(zip(written.drop_nulls(), texts.filter(~counted), strict=True))
    days = dates.read(spelled, order, lambda date: where(spelled[date]))
    day = written.replace_strict(days, default=None, return_dtype=pl.Date).cast(pl.Int64)
    serial = count.is_between(_EXCEL_1970, _EXCEL_LAST)
    elapsed = [pl.when(serial).then(((count - _EXCEL_1970) * 86_400).round() * SECOND)]
    for unit in (1, 10**3, 10**6, 10**9):
        within = count.is_between(1e8 * unit, 1e10 * unit)
        elapsed.append(pl.when(within).then((count * (SECOND / unit)).round()))
    moment = pl.coalesce(pl.coalesce(elapsed).cast(pl.Int64), day * _DAY)
    return pl.select(moment=moment, exact=counted & ~serial)


def _clocks(texts: pl.Series) -> pl.DataFrame:
    """The `moment` of each time of day. It is `exact` if it has an offset."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    # As numbers, HHMMSS and HHMM have lost their leading zeros.
    text = texts.str.normalize("NFKC").str.to_uppercase().str.strip_chars()
    digits = text.str.extract(r"^([0-9]{1,6})$")
    if digits.str.len_bytes().gt(2).any():
        whole = digits if digits.str.len_bytes().gt(4).any() else digits + "00"
        text = whole.str.zfill(6).str.replace(r"(..)(..)(..)", "$1:$2:$3").fill_null(text)
    hour, minute, second = number("hour"), number("minute"), number("second")
    latest = pl.when(pl.col("half").is_null()).then(24 * 60).otherwise(12 * 60 + 59)
    sound = (hour * 60 + minute <= latest) & (minute < 60) & (second <= 60)
    hour = pl.coalesce(hour % 12 + 12 * (pl.col("half") == "P").cast(pl.Int64), hour)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    east = (60 * number("east") + number("east_minutes")) * sign
    fraction = pl.col("part").str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    moment = ((hour * 60 + minute - east) * 60 + second) * SECOND + fraction
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(
        moment=pl.when(sound & pl.col("hour").is_not_null()).then(moment),
        exact=pl.coalesce("zone", "sign").is_not_null(),
    )


def _from_local(moments: pl.Series, zone: str) -> pl.Series:
    """An hour that the clocks repeat is its first time; one that they skip, the hour after."""

    def placed(clock: pl.Series) -> pl.Series:
        local = clock.cast(pl.Datetime("us"))
        return local.dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        ).dt.epoch()

    return placed(moments).fill_null(placed(moments - HOUR) + HOUR)
