"""Fifteen days of four stores in three time zones, and a plain count of them to compare with.

Osaka hardly sells belts with its jeans, and red caps take off in the last week. Some product
names are markup or formulas.
"""

import csv
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

MARKUP = '</script><img src=x onerror="window.ran=1"><!--'
FORMULA = '=HYPERLINK("x");+1,"é"'
FIRST, LAST = date(2026, 3, 2), date(2026, 3, 16)

STORES = {
    "ginza": ("east", "Asia/Tokyo"),
    "osaka": ("east", "Asia/Tokyo"),
    "harbour": ("west", "Europe/London"),
    "soho": ("west", "America/New_York"),
}
SET = tuple(f"spoon-{letter}" for letter in "abcdefghijk")
RARE = tuple(f"rare-{number}" for number in range(1200))


class Item(NamedTuple):
    name: str
    cents: int
    category: str
    style: str = ""
    size: str = ""
    barcode: str = ""


CATALOG = {
    "jeans-m": Item("Jeans (M)", 5900, "trousers", "jeans", "M"),
    "jeans-l": Item("Jeans (L)", 5900, "trousers", "jeans", "L"),
    "belt": Item("Black belt", 2545, "belts", barcode="4006381333931"),
    "coat": Item("Coat", 1_234_567, "coats"),
    "white-cap": Item("White cap", 1845, "hats"),
    "red-cap": Item("Red cap", 1545, "hats"),
    "tee": Item("White tee", 945, "tops"),
    "creme": Item("Crème brûlée", 35, "food"),
    "scarf-1": Item("Scarf", 2000, "scarves"),
    "scarf-2": Item("Scarf", 3000, "scarves"),
    "umbrella": Item("Umbrella", 1200, "umbrellas"),
    "markup": Item(MARKUP, 1000, "odd"),
    "-formula": Item(FORMULA, 1000, "odd"),
    **{sku: Item(f"Spoon {sku[-1].upper()}", 100, "cutlery") for sku in SET},
    **{sku: Item(f"Rarity {sku[5:]}", 500, "rarities") for sku in RARE},
}


class Trip(NamedTuple):
    store: str
    time: datetime
    """When it begins, in the store's zone."""
    bought: tuple[str, ...] = ()
    tried: tuple[str, ...] = ()

    def cents(self, skus=CATALOG):
        return sum(CATALOG[sku].cents for sku in self.bought if sku in skus)


def local(store, day, hour, minute=0):
    return datetime.combine(day, time(hour, minute), ZoneInfo(STORES[store][1]))


def _day(store, day, random):
    for number in range(6):
        belt = random.random() < (0.05 if store == "osaka" else 0.8)
        size = "jeans-l" if number % 3 == 0 else "jeans-m"
        tee = ("tee",) * (number == 0)  # It ties the receipt for one size to the try of another.
        yield (size, *tee, *["belt"] * belt), ("jeans-m", *tee) * (number < 2)
    yield (), ("coat",)
    yield ("white-cap", "creme"), ()
    yield ("tee", "red-cap"), ()
    yield random.choice([("markup", "-formula"), ("scarf-1", "tee"), ("scarf-2", "creme")]), ()
    yield SET if store == "ginza" else ("coat",) if day.day == 9 else ("tee",), ()
    for _ in range(3):
        yield ("red-cap",) if (LAST - day).days < 7 else ("tee",), ()


def _trips():
    random = Random(0)
    for day in (FIRST + timedelta(after) for after in range((LAST - FIRST).days + 1)):
        for store in STORES:
            for slot, (bought, tried) in enumerate(_day(store, day, random)):
                # They are too far apart for a receipt to claim another's fitting.
                yield Trip(
                    store, local(store, day, 8) + timedelta(minutes=45 * slot), bought, tried
                )


TRIPS = sorted(_trips(), key=lambda trip: trip.time)
END = TRIPS[-1].time


def read(store, moment, sku, zone="fitting", place="room-1", tag=None):
    tag = tag or f"{sku}@{moment:%m%d%H%M}{store}"
    where = {"store": store, "zone": zone, "place": place}
    return {"type": "read", "time": moment.isoformat(), "epc": tag, "item": sku} | where


def receipt(store, moment, skus, priced=True):
    amounts = ({"amount": str(Decimal(CATALOG[sku].cents).scaleb(-2))} for sku in skus)
    lines = [
        {"item": sku} | (own if priced else {}) for sku, own in zip(skus, amounts, strict=True)
    ]
    id = f"r-{moment:%m%d%H%M%S}"
    return {"type": "sale", "id": id, "store": store, "time": moment.isoformat(), "lines": lines}


def events(trips, priced=True):
    """Native messages, in order of time."""
    made = []
    for store, start, bought, tried in trips:
        moments = [start + timedelta(seconds=after) for after in (0, 20, 40)]
        made += [read(store, moment, sku) for moment in moments for sku in tried]
        made += [receipt(store, start + timedelta(minutes=5), bought, priced)] * bool(bought)
    return in_order(made)


def in_order(messages):
    return sorted(messages, key=lambda message: datetime.fromisoformat(message["time"]))


def theft(day):
    """A coat leaves Soho on an evening that is the next day in UTC, and is paid for later."""
    left, tag = local("soho", day, 21, 30), f"coat-of-{day}"
    paid = receipt("soho", left + timedelta(hours=1), ["coat"])
    paid["lines"][0]["epc"] = tag
    return [read("soho", left, "coat", "exit", "door", tag), paid]


THEFT_DAYS = date(2026, 3, 10), date(2026, 3, 12)
PAID_LATE = [Trip("soho", local("soho", day, 22, 25), ("coat",)) for day in THEFT_DAYS]
EVENTS = in_order([*events(TRIPS), *(event for day in THEFT_DAYS for event in theft(day))])
VISITS = TRIPS + PAID_LATE


def counted(stores=STORES, first=FIRST, last=LAST, bought=(), tried=(), among=VISITS):
    """The visits of these stores and days that bought all of `bought`, and tried all of `tried`."""
    return [
        trip
        for trip in among
        if trip.store in stores
        and first <= trip.time.date() <= last
        and set(bought) <= set(trip.bought)
        and set(tried) <= set(trip.tried)
    ]


def euros(cents):
    return f"€{Decimal(cents).scaleb(-2):,}"


def settings(folder, web="", classes="", currency="EUR"):
    """A config's text, with its catalog and store list written to a folder."""
    with (folder / "catalog.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("sku", "name", "price", "category", "style", "size", "barcode")]
            + [(sku, i.name, i.cents / 100, *i[2:]) for sku, i in CATALOG.items()]
        )
    stores = [f"{store},{region},{zone}" for store, (region, zone) in STORES.items()]
    (folder / "stores.csv").write_text("\n".join(["store,region,timezone", *stores]))
    return f"""
        [master]
        catalog = "{folder / "catalog.csv"}"
        stores = "{folder / "stores.csv"}"
        [money]
        {currency and f"currency = {currency!r}"}
        [mining]
        min_count = 5
        [alerts]
        silence.enabled = false
        patterns.enabled = false
        low_conversion.enabled = false
        [[alerts.watch]]
        name = '{MARKUP}'
        items = ["umbrella"]
        store = "ginza"
        count = 1
        [classes]
        {classes}
        [web]
        port = 0
        {web}
    """


TOKENS = {name: f"the-token-of-{name}-alone" for name in ("chain", "osaka", "west")}
WITH_TOKENS = f"""
    token = "{TOKENS["chain"]}"
    store_tokens.osaka = "{TOKENS["osaka"]}"
    region_tokens.west = "{TOKENS["west"]}"
"""
