"""Tables of line items as sales, and tables of reads as reads, both in the order of time."""

from collections.abc import Callable, Generator, Iterable
from copy import copy
from functools import partial
from itertools import pairwise, repeat
from typing import Any, get_args

import polars as pl

from basketwatch.events.formats.format import TimezoneOf
from basketwatch.events.formats.sites import SiteMap
from basketwatch.events.types import MAX_LINES, Bad, Decoded, Ignored, Line, Read, Sale, Zone
from basketwatch.files import checks, line_items, numbers, times
from basketwatch.files.batches import Batch, Origin, Stream
from basketwatch.files.choice import ATTRIBUTE
from basketwatch.files.rows import Rows, Tables
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Note

_RUN = 1000
_WEAKEST_DBM = -150


def sales(
    tables: Tables, size: int, settings: FileSettings, timezone_of: TimezoneOf, note: Note
) -> tuple[Stream, dict[str, str]]:
    """The sales, and the name that the rows give each item."""
    rows = line_items.read(tables, settings, note)
    rows.require("basket")
    rows.put(epc=pl.col("epc") if "epc" in rows else pl.lit(None, pl.Categorical))
    no_item = f"{rows.columns.get('item') or rows.columns['epc']} is empty"
    rows.flag(pl.col("item").is_null() & pl.col("epc").is_null(), no_item)
    if "currency" in rows:
        currencies = pl.col("currency").cast(pl.String).drop_nulls().str.to_uppercase().n_unique()
        rows.flag(currencies.over("store", "basket") > 1, "the receipt is in two currencies")
    times.convert(rows, settings.dates, timezone_of)
    sound = copy(rows)
    sound.frame = rows.frame.filter(pl.col("problem").is_null())
    checks.item_column(sound, settings.columns)
    line_items.into_receipts(sound, settings.columns, note)
    frame = sound.frame.with_columns(start=pl.col("time").min().over("receipt"))
    order = ["start", "store", "basket", "receipt", "item", "epc", "quantity", "amount"]
    frame = frame.cast({pl.Categorical: pl.String})
    if "till" in rows:
        shared = pl.col("till").n_unique().over("store", "basket") > 1
        frame = _renamed(frame, shared, pl.format("{}/{}", "till", "basket"))
    again = pl.col("start") > pl.col("start").min().over("store", "basket")
    if frame.select(again.any()).item():
        stamp = pl.col("start").cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%MZ")
        frame = _renamed(frame, again, pl.format("{}@{}", "basket", stamp))
    line_items.report_mixed_classes(frame, "each takes the first in the alphabet", note)
    frame = frame.sort(order).with_columns(event=pl.col("receipt").rle_id())
    return partial(_batches, rows, frame, _sales, size), checks.names(rows, settings.columns)


def _renamed(frame: pl.DataFrame, rows: pl.Expr, name: pl.Expr) -> pl.DataFrame:
    return frame.with_columns(basket=pl.coalesce(pl.when(rows).then(name), "basket"))


def reads(
    tables: Tables, size: int, settings: FileSettings, timezone_of: TimezoneOf, note: Note
) -> Stream:
    line_items.report("reads", tables, note)
    rows = Rows(tables, times.parted)
    rows.check_codes("epc", "store", "place", "item", "reader")
    rows.require("epc")
    numbers.convert(rows, ["rssi"], settings.decimal)
    optional = ("store", "zone", "place", "item", "reader", "antenna", "rssi", "ignored")
    rows.put(**{role: pl.lit(None, pl.String) for role in optional if role not in rows})
    if settings.sites:
        _place(rows, SiteMap(settings.sites))
    elif "zone" not in rows.columns:
        note('these reads have no zone, so they count as "other": set `files.sites` to use them')
    zone = pl.col("zone").str.to_lowercase().fill_null("other")
    rssi = pl.col("rssi").cast(pl.Float64)
    tenths, hundredths = (rssi.median().over("file") < _WEAKEST_DBM * scale for scale in (1, 10))
    rows.put(
        store=pl.col("store").fill_null(settings.store),
        zone=zone,
        rssi=(rssi / pl.when(hundredths).then(100).when(tenths).then(10).otherwise(1)).round(6),
    )
    zones = get_args(Zone)
    unknown = pl.format(
        f"the zone is '{{}}'; expected one of {', '.join(zones)}", zone.str.head(60)
    )
    rows.flag(~pl.col("zone").is_in(zones), unknown)
    times.convert(rows, settings.dates, timezone_of)
    frame = rows.frame.filter(pl.col("problem").is_null()).sort("time", maintain_order=True)
    return partial(_batches, rows, frame.with_row_index("event"), _reads, size)


def _place(rows: Rows, sites: SiteMap) -> None:
    """Take each read's store, zone and place from its reader and antenna."""
    rows.put(antenna=pl.col("antenna").cast(pl.Int64, strict=False))
    places = []
    for key in rows.frame.select("reader", "antenna").unique(maintain_order=True).rows():
        site = sites[key[0] and key[0][:256], key[1]]
        if isinstance(site, Ignored):
            places.append((*key, None, None, None, site.reason))
        else:
            places.append((*key, site.store, site.zone, site.place, None))
    found = dict.fromkeys(("store", "zone", "place", "ignored"), pl.String)
    schema = {"reader": pl.String, "antenna": pl.Int64, **found}
    rows.frame = rows.frame.drop(list(found)).join(
        pl.DataFrame(places, schema, orient="row"),
        ["reader", "antenna"],
        "left",
        nulls_equal=True,
        maintain_order="left",
    )


def _batches(
    rows: Rows, frame: pl.DataFrame, make: Callable[[pl.DataFrame], list[Decoded]], size: int
) -> Generator[Batch, None, None]:
    """The rows that cannot be read, then the events. `frame` is sorted by its `event` numbers."""
    problems = rows.frame.filter(pl.col("problem").is_not_null()).with_row_index("event")
    for whole, events_of in (problems, _bad), (frame, make):
        numbers = whole["event"]
        count = numbers[-1] + 1 if len(numbers) else 0
        bounds = numbers.search_sorted(pl.Series(range(0, count + _RUN, _RUN)), "left").to_list()
        for low, high in pairwise(bounds):
            part = whole[low:high]
            share = size * len(part) / len(rows.frame)
            yield Batch(events_of(part), partial(_origin, rows, part), share)


def _origin(rows: Rows, part: pl.DataFrame, position: int) -> Origin:
    numbers = part["event"]
    low, high = (numbers.search_sorted(numbers[0] + at, "left") for at in (position, position + 1))
    places = sorted(zip(part["file"][low:high], part["line"][low:high], strict=True))
    original = b"\n".join(rows.tables[file].original(line) for file, line in places)
    return Origin(rows.where(*places[0]), original)


def _bad(part: pl.DataFrame) -> list[Decoded]:
    return list(map(Bad, part["problem"].to_list()))


def _sales(part: pl.DataFrame) -> list[Decoded]:
    def column(name: str) -> Iterable[Any]:
        return heads[name].to_list() if name in heads.columns else repeat(None)

    quantities, amounts = (map(numbers.decimal, part[n].to_list()) for n in ("quantity", "amount"))
    lines = list(map(Line, part["item"].to_list(), quantities, amounts, part["epc"].to_list()))
    classes = pl.selectors.starts_with(ATTRIBUTE)
    of_receipt = pl.selectors.by_name("customer", "currency", require_all=False) | classes
    heads = part.group_by("event", maintain_order=True).agg(
        pl.col("basket", "store", "start").first(), of_receipt.min(), pl.len()
    )
    named = heads.select(classes.name.map(lambda role: role.removeprefix(ATTRIBUTE)))
    bounds = pairwise([0, *heads["len"].cum_sum().to_list()])
    made = map(
        Sale,
        column("basket"),
        column("store"),
        times.datetimes(heads["start"]),
        (lines[low:high] for low, high in bounds),
        named.to_dicts() if named.width else repeat(None),
        column("customer"),
        column("currency"),
    )
    too_long = Bad(f"the receipt has more than the limit of {MAX_LINES:,} lines")
    return [sale if len(sale.lines) <= MAX_LINES else too_long for sale in made]


def _reads(part: pl.DataFrame) -> list[Decoded]:
    others = (part[role].to_list() for role in ("epc", "zone", "place", "item", "rssi"))
    made = map(Read, part["store"].to_list(), times.datetimes(part["time"]), *others)
    reasons = part["ignored"].to_list()
    return [Ignored(why) if why else read for read, why in zip(made, reasons, strict=True)]
