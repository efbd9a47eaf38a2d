"""Clocks and networks: they decide what time a message says, and when and how often it arrives.

Readers with no time server drift, are set by hand, step when they find a server, and start from
1970 or 2000 after a power cut. Readers and tills hold their events while offline, and send them
again if they are not sure that they arrived.
"""

from copy import copy
from dataclasses import dataclass

from tests.simulation.devices import Message, barcode
from tests.simulation.world import DAY, HOUR, MINUTE, START

MAX_SKEW = 15 * MINUTE
_YEAR_2000 = 946_684_800


@dataclass
class Clock:
    offset: float = 0
    drift: float = 0
    """Seconds gained in a day."""
    step: tuple[float, float] = (float("inf"), 0)
    """When it is set anew, and to what offset."""

    def error(self, time):
        since, offset = self.step if time >= self.step[0] else (START, self.offset)
        return max(-MAX_SKEW, min(offset + self.drift * (time - since) / DAY, MAX_SKEW))


class Disorder:
    """`feed` is the messages as they come, and `in_files` says that they were sorted by stamp."""

    def __init__(self, random, world, messages):
        self._random, self._world = random, world
        self.in_files = random.random() < 0.3
        self.faults = []
        self.feed = []
        for store in world.stores:
            own = [message for message in messages if message.store == store]
            self._set_clocks(store, own)
            self._deliver(store, own)
        if random.random() < 0.3:
            self._test_receipt()
        self.feed.sort(key=lambda m: m.stamp if self.in_files and not m.misdated else m.arrives)

    def _moment(self):
        opening = self._random.choice(self._world.openings())
        return opening + self._random.uniform(0, self._world.hours * HOUR)

    def _happens(self, daily):
        """A fault has this chance on a full day. Short days get their share of it, too."""
        return sum(self._random.random() < daily for _ in range(self._world.days))

    def _clock(self):
        random = self._random
        clock = Clock(random.uniform(-MAX_SKEW, MAX_SKEW), random.uniform(-120, 120))
        if self._happens(0.15):
            clock.step = self._moment(), random.choice((0, random.uniform(-MAX_SKEW, MAX_SKEW)))
        return clock

    def _set_clocks(self, store, messages):
        random = self._random
        readers = sorted({m.device for m in messages if not m.device.startswith("till")})
        kind = random.choice(("right", "readers", "one reader", "each reader", "tills"))
        clocks, shared = {}, self._clock()
        if kind in ("readers", "one reader"):
            clocks = dict.fromkeys(
                readers if kind == "readers" else [random.choice(readers)], shared
            )
        elif kind == "each reader":
            clocks = {reader: self._clock() for reader in readers}
        elif kind == "tills":
            clocks = {f"till-{number}": shared for number in range(3)}
        self.faults += [(store, device, clock) for device, clock in clocks.items()]
        for message in messages:
            clock = clocks.get(message.device)
            message.stamp = message.time + (clock.error(message.time) if clock else 0)
        for _ in range(self._happens(0.08)):
            reader, start = random.choice(readers), self._moment()
            end, origin = (
                start + random.uniform(5 * MINUTE, 2 * HOUR),
                random.choice((1, _YEAR_2000)),
            )
            self.faults.append((store, reader, "reset", start, end))
            for message in messages:
                if message.device == reader and start <= message.time < end:
                    message.stamp, message.misdated = origin + message.time - start, True
        sales = [m for m in messages if m.body["type"] == "sale" and not m.about.voided_at]
        for sale in random.sample(sales, min(self._happens(0.1), len(sales))):
            sale.stamp += random.choice((-365, 60, 150, 365)) * DAY
            sale.misdated = True
            self.faults.append((store, sale.device, "misdated", sale.time))

    def _deliver(self, store, messages):
        random, devices = self._random, sorted({message.device for message in messages})
        tills = [device for device in devices if device.startswith("till")]
        for message in messages:
            message.arrives = message.time + random.uniform(0, 2)
        for _ in range(self._happens(0.25)):
            offline = random.choice((devices, tills, [random.choice(devices)]))
            start = self._moment()
            end = start + random.uniform(5 * MINUTE, 3 * HOUR)
            self.faults.append((store, offline, "offline", start, end))
            for message in messages:
                if message.device in offline and start <= message.arrives < end:
                    message.arrives = end + (message.time - start) / 1000
        again = [(m, random.uniform(0, 30)) for m in messages if random.random() < 0.01]
        for _ in range(self._happens(0.2)):
            device, start = random.choice(devices), self._moment()
            later = random.choice((20 * MINUTE, 3 * HOUR, DAY, 2 * DAY))
            self.faults.append((store, device, "sent again", start, later))
            period = [m for m in messages if m.device == device and 0 <= start - m.arrives < HOUR]
            again += [(m, start + later - m.arrives + n / 1000) for n, m in enumerate(period)]
        self.feed += messages
        for message, later in again:
            self.feed.append(copy(message))
            self.feed[-1].arrives += later

    def _test_receipt(self):
        store, time = self._world.stores[0], START - 20 * MINUTE
        lines = [{"item": barcode(0), "amount": 1}]
        body = {"type": "sale", "id": "test", "store": store, "lines": lines, "currency": "USD"}
        self.feed.append(Message(time, store, "till-0", body, None, time, time))
