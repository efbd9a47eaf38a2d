"""What truly happens in a small chain: who tries, buys, returns and steals which piece, and when.

Nothing here knows of readers, tills or the engine. Times are seconds since 1970.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from heapq import heappop, heappush
from itertools import accumulate, count
from math import log

MINUTE, HOUR, DAY = 60, 3600, 86400
START = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()
PRODUCTS = 2_000
"""400 styles in five sizes. The best-seller is 40 times as popular as the worst."""
_POPULARITY = list(accumulate(1 / (rank + 50) for rank in range(PRODUCTS)))


@dataclass(frozen=True)
class Piece:
    product: int
    serial: int


@dataclass
class Fitting:
    store: str
    room: int
    start: float
    end: float
    pieces: list[Piece]


@dataclass
class Purchase:
    store: str
    time: float
    bought: list[Piece]
    returned: list[Piece] = field(default_factory=list)
    fitting: Fitting | None = None
    voided_at: float | None = None


@dataclass
class Crossing:
    """Pieces at a door. `manner` is "walks", "lingers", "turns back", "near" or "delivery"."""

    store: str
    time: float
    pieces: list[Piece]
    manner: str = "walks"
    stolen: bool = False
    paid: bool = False


@dataclass
class Shelving:
    store: str
    time: float
    pieces: list[Piece]


class World:
    def __init__(self, random, stores, days, hours):
        self.random, self.days, self.hours = random, days, hours
        self.stores = [f"store-{number}" for number in range(stores)]
        self.rooms = {store: random.randint(3, 5) for store in self.stores}
        self.fittings, self.purchases, self.crossings, self.shelvings = [], [], [], []
        self._serials, self.products = count(1), {0}
        self._stock = {store: defaultdict(list) for store in self.stores}
        self._free_at = {store: [0.0] * rooms for store, rooms in self.rooms.items()}
        self._coming_back, self._owned = [], []
        hourly = {store: random.uniform(25, 55) for store in self.stores}
        for opening in self.openings():
            arrivals = [
                (opening + random.uniform(0, hours * HOUR), store, self._shopper)
                for store in self.stores
                for _ in range(round(hourly[store] * hours))
            ]
            arrivals += [
                (opening + random.uniform(0, hours * HOUR), store, self._delivery)
                for store in self.stores
                if random.random() < 0.5
            ]
            for time, store, act in sorted(arrivals, key=lambda arrival: arrival[0]):
                while self._coming_back and self._coming_back[0][0] < time:
                    _, _, piece, to = heappop(self._coming_back)
                    (self._stock[to][piece.product] if to else self._owned).append(piece)
                act(store, time)

    def openings(self):
        return [START + day * DAY for day in range(self.days)]

    def new_piece(self):
        (product,) = self.random.choices(range(PRODUCTS), cum_weights=_POPULARITY)
        self.products.add(product)
        return Piece(product, next(self._serials))

    def _pick(self, store, number):
        """Take pieces off the floor. One that was put back is picked as readily as a fresh one."""
        pieces = {piece.product: piece for piece in (self.new_piece() for _ in range(number))}
        shelves = self._stock[store]
        return [
            shelves[product].pop() if shelves[product] and self.random.random() < 0.5 else piece
            for product, piece in pieces.items()
        ]

    def _release(self, pieces, time, store):
        """From then on they are back on the store's floor or, with no store, in a wardrobe."""
        for piece in pieces:
            heappush(self._coming_back, (time, piece.serial, piece, store))

    def _walk(self, usual, longest):
        return min(max(self.random.lognormvariate(log(usual), 0.6), usual / 6), longest)

    def _shopper(self, store, time):
        random, fitting, returned = self.random, None, []
        draw = random.random()
        if draw < 0.04 and self._owned:
            piece = self._owned.pop(random.randrange(len(self._owned)))
            self.crossings.append(Crossing(store, time, [piece]))
            time += self._walk(2 * MINUTE, 8 * MINUTE)
            if draw < 0.01:  # They wear it, look round and go.
                self.crossings.append(Crossing(store, time, [piece]))
                return
            returned = [piece]
            self._release(returned, time + HOUR, store)
        if returned:
            taken = self._pick(store, random.randint(0, 1))
        elif draw < 0.5:
            fitting = self._try_on(store, time)
            time = fitting.end + self._walk(3 * MINUTE, 25 * MINUTE)
            taken = [piece for piece in fitting.pieces if random.random() < 0.4]
            left = [piece for piece in fitting.pieces if piece not in taken]
            self._release(left, fitting.end + 20 * MINUTE, store)
            taken += self._pick(store, bool(taken) and random.random() < 0.3)
        else:
            taken = self._pick(store, random.choice((1, 1, 2, 3)))
            if random.random() < 0.1:
                taken += [Piece(taken[0].product, next(self._serials))]
        if taken and not returned and random.random() < 0.012:
            manner = random.choice(("walks", "walks", "lingers", "turns back"))
            self.crossings.append(Crossing(store, time, taken, manner, stolen=True))
        elif taken and not returned and not fitting and random.random() < 0.03:
            self.crossings.append(Crossing(store, time, taken, "near"))
            self._release(taken, time + 20 * MINUTE, store)
        elif taken or returned:
            self._pay(Purchase(store, time, taken, returned, fitting))

    def _try_on(self, store, time):
        pieces, free_at = self._pick(store, self.random.randint(1, 4)), self._free_at[store]
        room = min(range(len(free_at)), key=free_at.__getitem__)
        start = max(time, free_at[room])
        end = start + 40 + len(pieces) * self.random.uniform(35, 90)
        free_at[room] = end + self.random.uniform(10, 60)
        self.fittings.append(Fitting(store, room, start, end, pieces))
        return self.fittings[-1]

    def _pay(self, purchase):
        random, store, time = self.random, purchase.store, purchase.time
        self.purchases.append(purchase)
        if not purchase.returned and random.random() < 0.03:
            purchase.voided_at = time + random.uniform(10, 120)
            if random.random() < 0.5:
                self._release(purchase.bought, time + HOUR, store)
                return
            time += random.uniform(20, 150)  # It is rung up again, before or after the void.
            self.purchases.append(Purchase(store, time, purchase.bought, [], purchase.fitting))
        if purchase.bought:
            time = max(time, purchase.voided_at or 0) + self._walk(MINUTE, 10 * MINUTE)
            manner = "lingers" if random.random() < 0.05 else "walks"
            self.crossings.append(Crossing(store, time, purchase.bought, manner, paid=True))
            self._release(purchase.bought, time + 12 * HOUR, "")

    def _delivery(self, store, time):
        pieces = [self.new_piece() for _ in range(self.random.randint(8, 40))]
        self.crossings.append(Crossing(store, time, pieces, "delivery"))
        shelved = time + self.random.uniform(4 * MINUTE, HOUR)
        self.shelvings.append(Shelving(store, shelved, pieces))
        self._release(pieces, shelved + 20 * MINUTE, store)
