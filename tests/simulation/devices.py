"""What the readers and tills make of the world, before any clock or network goes wrong.

The reads take their shape from Nedap's public logs. There, tags at the antenna differ by a few dB
between them and by 7 from read to read. Those around it are some 20 dB weaker, and are read
seldom: half of them under 5 times while the near ones are read 285 times.
"""

from dataclasses import dataclass, field
from functools import cache

from tests.simulation.world import DAY, HOUR, MINUTE, START

_INSIDE, _OUTSIDE = -50, -71


@dataclass(slots=True)
class Message:
    """`body` is a native event without its time. `about` is the truth that it tells of."""

    time: float
    store: str
    device: str
    body: dict
    about: object = None
    stamp: float = 0
    arrives: float = 0
    misdated: bool = False


@dataclass
class Habits:
    """How one store's equipment is set up."""

    tagged: float
    """The share of receipts that name their tags."""
    daily_numbers: bool
    has_rssi: bool
    shelf_reader: bool
    round: float
    missed: float
    rail: int
    displays: int
    tills: int
    numbers: dict = field(default_factory=dict)


@cache
def barcode(product):
    digits = f"0614141{product:05}"
    weighted = sum(int(digit) * (3 if at % 2 else 1) for at, digit in enumerate(digits))
    return digits + str(-weighted % 10)


def sku(product):
    return f"SKU-{product}"


def is_listed(product):
    """The catalog is always a few new products behind."""
    return product % 60 != 59


def item(product):
    return sku(product) if is_listed(product) else barcode(product).zfill(14)


def catalog(products):
    return [(sku(p), barcode(p)) for p in sorted(products) if is_listed(p)]


def epc(piece):
    return f"urn:epc:id:sgtin:0614141.0{piece.product:05}.{piece.serial}"


class Devices:
    def __init__(self, random, world):
        self._random, self._world = random, world
        self.habits = {store: self._habits() for store in world.stores}
        self.messages = []
        for fitting in world.fittings:
            self._fitting(fitting)
        for crossing in world.crossings:
            self._crossing(crossing)
        for shelving in world.shelvings:
            for piece in shelving.pieces * self.habits[shelving.store].shelf_reader:
                time = shelving.time + random.uniform(0, 30)
                self._read(shelving.store, "shelf", "floor", piece, time, _INSIDE)
        for purchase in sorted(world.purchases, key=lambda purchase: purchase.time):
            self._receipt(purchase)
        for store in world.stores:
            self._fixtures(store)

    def _habits(self):
        random = self._random
        return Habits(
            tagged=random.choice((1, 0.9, 0.5, 0)),
            daily_numbers=random.random() < 0.5,
            has_rssi=random.random() < 0.85,
            shelf_reader=random.random() < 0.6,
            round=random.uniform(8, 15),
            missed=random.uniform(0.05, 0.25),
            rail=random.choice((0, 10, 40)),
            displays=random.randint(0, 4),
            tills=random.randint(1, 3),
        )

    def _read(self, store, zone, place, piece, time, level, about=None):
        body = {"type": "read", "store": store, "epc": epc(piece), "zone": zone, "place": place}
        if self.habits[store].has_rssi:
            body["rssi"] = round(self._random.gauss(level, 5 if level > -62 else 2.5), 1)
        self.messages.append(Message(time, store, place, body, about and (about, piece)))

    def _level(self, usual):
        return self._random.gauss(usual, 3)

    def _fitting(self, fitting):
        random, store = self._random, fitting.store
        habits, room = self.habits[store], f"room-{fitting.room}"
        next_door = f"room-{(fitting.room + 1) % self._world.rooms[store]}"
        levels = [self._level(_INSIDE) for _ in fitting.pieces]
        time = fitting.start + random.uniform(0, habits.round)
        while time < fitting.end:
            for piece, level in zip(fitting.pieces, levels, strict=True):
                if random.random() > habits.missed:
                    self._read(store, "fitting", room, piece, time, level, fitting)
                if random.random() < 0.015:
                    self._read(store, "fitting", next_door, piece, time, _OUTSIDE)
            time += habits.round * random.uniform(0.8, 1.2)

    def _crossing(self, crossing):
        random, manner = self._random, crossing.manner
        if manner == "near" and not self.habits[crossing.store].has_rssi:
            return  # Such a door is turned down until it reads only what passes it.
        moments = {"lingers": range(0, 90, 9), "delivery": range(0, 100, 10), "turns back": (0, 90)}
        for piece in crossing.pieces:
            if random.random() < 0.03:
                continue
            level = self._level(_OUTSIDE if manner == "near" else _INSIDE)
            for seconds in moments.get(manner, (0, 0.7, 1.5)):
                if random.random() > 0.1:
                    time = crossing.time + seconds + random.random()
                    self._read(crossing.store, "exit", "door", piece, time, level, crossing)

    def _receipt(self, purchase):
        random, store = self._random, purchase.store
        habits = self.habits[store]
        day = (purchase.time - START) // DAY if habits.daily_numbers else 0
        habits.numbers[day] = habits.numbers.get(day, 0) + 1
        head = {"id": str(habits.numbers[day]), "store": store}
        tagged, lines = random.random() < habits.tagged, {}
        for sign, pieces in ((1, purchase.bought), (-1, purchase.returned)):
            for piece in pieces:
                code = {"epc": epc(piece)} if tagged else {"item": barcode(piece.product)}
                line = lines.setdefault((sign, *code.values()), code | {"quantity": 0, "amount": 0})
                line["quantity"] += sign
                line["amount"] += sign * 20
        till = f"till-{random.randrange(habits.tills)}"
        body = {"type": "sale", **head, "lines": list(lines.values()), "currency": "EUR"}
        self.messages.append(Message(purchase.time, store, till, body, purchase))
        if purchase.voided_at:
            self.messages.append(Message(purchase.voided_at, store, till, {"type": "void", **head}))

    def _fixtures(self, store):
        """A rail beside the first room, and displays by the door. Both are read now and then."""
        world, habits = self._world, self.habits[store]
        for number in range(habits.rail + habits.displays):
            piece, level = world.new_piece(), self._level(_OUTSIDE)
            on_rail = number < habits.rail
            where = ("fitting", "room-0") if on_rail else ("exit", "door")
            pause = self._random.uniform(8, 30) if on_rail else self._random.uniform(1, 6)
            for opening in world.openings():
                time = opening + self._random.expovariate(1 / (pause * MINUTE))
                while time < opening + world.hours * HOUR:
                    for _ in range(self._random.choice((1, 1, 2, 3, 5)) if on_rail else 1):
                        self._read(store, *where, piece, time, level)
                        time += habits.round
                    time += self._random.expovariate(1 / (pause * MINUTE))
