"""What a store's tills and antennas report, with the faults that real ones have."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

from basketwatch.events.types import Line, Read, Sale, Void, Zone
from basketwatch.settings import HOUR, MINUTE
from basketwatch.simulator.assortment import Assortment
from basketwatch.simulator.planted import Fitting, Garment, Visit
from basketwatch.simulator.shoppers import FOOTFALL

_ONE = Decimal(1)
_BARCODE_ONLY, _SENT_TWICE = 0.1, 0.01

_ROUND_SECONDS = (8.0, 16.0)
_MISSED, _REPEATED, _THROUGH_THE_WALL = 0.15, 0.05, 0.04
_RAIL_IN_REACH = 0.15
_NEAR, _FAR = -48.0, -68.0
"""The strongest RSSI of a tag at an antenna, and of a stray. Reads are up to 8 dB weaker."""


def receipts(random: Random, visit: Visit) -> list[Sale | Void]:
    """Some receipts name no tags, some are sent twice, and some are voided."""
    if not visit.taken or visit.cause == "theft":
        return []
    quantity = -_ONE if visit.cause == "refund" else _ONE
    tagged = random.random() > _BARCODE_ONLY
    lines = [
        Line(g.product.sku, quantity, quantity * (g.product.price or 0), g.epc if tagged else None)
        for g in visit.taken
    ]
    sale = Sale(visit.id, visit.store, _moment(visit.time), lines, customer=visit.customer)
    events: list[Sale | Void] = [sale, sale] if random.random() < _SENT_TWICE else [sale]
    if visit.voided:
        events.append(Void(visit.id, visit.store, _moment(visit.time + random.uniform(20, 120))))
    return events


class Antennas:
    """One in each fitting room, one on the rail beside them, one at the door, and a stock count."""

    def __init__(
        self, random: Random, store: str, rooms: int, assortment: Assortment, serials: Iterator[int]
    ) -> None:
        self._random = random
        self._store = store
        self._rooms = rooms
        self._assortment = assortment
        self._serial = next(serials)
        pieces = [
            Garment(style.sizes[1], assortment.tag(style.sizes[1], next(serials)))
            for style in random.sample(assortment.core, 8)
        ]
        self._display, self._rail = pieces[:2], pieces[2:]

    def routine(self, hour: datetime) -> Iterator[Read]:
        """The stock count before opening, and all day the display that stands near the door."""
        start, random = hour.timestamp(), self._random
        if hour.hour == min(FOOTFALL) - 1:
            offer = self._assortment.on_offer(self._store, hour.month)
            for product in dict.fromkeys(size for style in offer for size in style.sizes):
                piece = Garment(product, self._assortment.tag(product, self._serial))
                time = _moment(start + random.uniform(HOUR / 2, HOUR - MINUTE))
                yield self._read(time, piece, "shelf", "floor", _NEAR)
        elif hour.hour in FOOTFALL:
            for piece in self._display * 15:
                time = _moment(start + random.random() * HOUR)
                yield self._read(time, piece, "exit", "door", _FAR)

    def follow(self, visit: Visit) -> Iterator[Read]:
        """A shopper's garments, in the fitting room and on the way out."""
        if visit.fitting:
            yield from self._fitting(visit.fitting)
        if visit.cause == "theft" or visit.bought:
            leaves = visit.time + self._random.uniform(20, 120)
            for piece in visit.taken * 2:
                time = _moment(leaves + self._random.random() * 2)
                yield self._read(time, piece, "exit", "door", _NEAR)

    def _fitting(self, fitting: Fitting) -> Iterator[Read]:
        random, read = self._random, self._read
        room = f"room-{fitting.room}"
        next_door = f"room-{fitting.room + 1 if fitting.room < self._rooms else fitting.room - 1}"
        on_rail = random.choice(self._rail) if random.random() < _RAIL_IN_REACH else None
        seconds = fitting.start + random.random() * _ROUND_SECONDS[0]
        while seconds < fitting.end:
            time = _moment(seconds)
            for piece in fitting.garments:
                draw = random.random()
                if draw > _MISSED:
                    yield read(time, piece, "fitting", room, _NEAR)
                if draw > 1 - _REPEATED:
                    yield read(time, piece, "fitting", room, _NEAR)
                if random.random() < _THROUGH_THE_WALL:
                    yield read(time, piece, "fitting", next_door, _FAR)
            if on_rail:
                yield read(time, on_rail, "shelf", "rail", _NEAR)
                if random.random() < 0.5:
                    yield read(time, on_rail, "fitting", room, _FAR)
            seconds += random.uniform(*_ROUND_SECONDS)

    def _read(self, time: datetime, piece: Garment, zone: Zone, place: str, rssi: float) -> Read:
        rssi -= int(self._random.random() * 17) / 2
        return Read(self._store, time, piece.epc, zone, place, piece.product.sku, rssi)


def _moment(seconds: float) -> datetime:
    """To the millisecond, which every format can carry."""
    return datetime.fromtimestamp(int(seconds * 1000) / 1000, UTC)
