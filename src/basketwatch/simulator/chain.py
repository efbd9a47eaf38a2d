"""The simulated chain: its master data, its true visits, and the events that report them."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from operator import attrgetter
from random import Random

from basketwatch.events.types import Event, Read
from basketwatch.master.data import MasterData, StoreFacts
from basketwatch.retail import tags
from basketwatch.settings import DAY
from basketwatch.simulator.assortment import ACCESSORY, Assortment
from basketwatch.simulator.devices import Antennas, receipts
from basketwatch.simulator.planted import (
    Combination,
    DeadAntenna,
    Habit,
    Incident,
    Planted,
    TillOutage,
    Visit,
)
from basketwatch.simulator.shoppers import Shoppers, rooms

START = datetime(2026, 3, 2, tzinfo=UTC)

_HOUR = timedelta(hours=1)
_FIXTURE_SERIALS = 1 << 37
_time = attrgetter("time")


class Chain:
    """Apparel stores that open from 09:00 to 21:00 UTC, each with about `shoppers` a day.

    The same arguments give the same events, on every call. With `reads=False` there are only the
    receipts, and they are the same receipts.
    """

    def __init__(
        self,
        seed: int = 0,
        stores: int = 12,
        start: datetime = START,
        shoppers: float = 600,
        reads: bool = True,
    ) -> None:
        if stores < 1 or shoppers <= 0:
            raise ValueError("a simulated chain needs at least one store, and some shoppers")
        if start.tzinfo is None:
            raise ValueError("`start` needs a time zone")
        self.start = start.astimezone(UTC)
        self._seed, self._shoppers, self._reads = seed, shoppers, reads
        self._assortment = Assortment(self._random("assortment"), stores)
        self.stores = list(self._assortment.regions)
        self.core = list(dict.fromkeys(p.sku for s in self._assortment.core for p in s.sizes))
        """The SKUs that every store sells all year, and that are in no outfit."""
        self.master = self._master()
        self.planted = self._planted()

    def plant(self, *incidents: Incident) -> None:
        """Add incidents to the events that are still to come, and to those of later calls."""
        for incident in incidents:
            items = incident.items if isinstance(incident, Combination) else ()
            if incident.store not in self.stores:
                raise ValueError(f"the chain has no store {incident.store!r}: see `stores`")
            if unknown := [sku for sku in items if sku not in self._assortment.products]:
                raise ValueError(f"the chain has no product {unknown[0]!r}: see `core`")
        self.planted.incidents.extend(incidents)

    def on_offer(self, store: str, month: int) -> list[str]:
        """The SKUs that a store's stock counts find in that month."""
        styles = self._assortment.on_offer(store, month)
        return list(dict.fromkeys(product.sku for style in styles for product in style.sizes))

    def visits(self, days: float) -> Iterator[Visit]:
        """What really happened behind `events(days)`, hour by hour."""
        for _, visits in self._hours(days):
            yield from visits

    def events(self, days: float) -> Iterator[Event]:
        """The events of the first `days`, which may be infinite, in time order.

        Shoppers who are in a store at the end finish their visits.
        """
        tills, serials = self._random("tills"), count(_FIXTURE_SERIALS)
        antennas = {
            store: Antennas(
                self._random(f"antennas {store}"),
                store,
                rooms(self._shoppers),
                self._assortment,
                serials,
            )
            for store in (self.stores if self._reads else ())
        }
        pending: list[Event] = []
        for hour, visits in self._hours(days):
            for store in antennas.values():
                pending += [read for read in store.routine(hour) if self._within(read.time, days)]
            for visit in visits:
                pending += receipts(tills, visit)
                if antennas:
                    pending += antennas[visit.store].follow(visit)
            pending.sort(key=_time)
            due = bisect_left(pending, hour + _HOUR, key=_time)
            yield from self._delivered(pending[:due])
            del pending[:due]
        yield from self._delivered(pending)

    def _hours(self, days: float) -> Iterator[tuple[datetime, list[Visit]]]:
        serials = count(1)
        stores = [
            Shoppers(
                self._random(f"shoppers {store}"),
                store,
                self._shoppers,
                self._assortment,
                self.planted,
                serials,
            )
            for store in self.stores
        ]
        first = self.start.timestamp()
        end = first + days * DAY
        hour = self.start.replace(minute=0, second=0, microsecond=0)
        while hour.timestamp() < end:
            yield hour, [v for s in stores for v in s.visits(hour) if first <= v.begins < end]
            hour += _HOUR

    def _within(self, time: datetime, days: float) -> bool:
        return 0 <= (time - self.start).total_seconds() < days * DAY

    def _delivered(self, events: list[Event]) -> list[Event]:
        for fault in self.planted.incidents:
            if isinstance(fault, TillOutage | DeadAntenna):
                events = [e for e in events if e.store != fault.store or not _loses(fault, e)]
        return events

    def _master(self) -> MasterData:
        assortment = self._assortment
        products = dict(assortment.products)
        for product in assortment.products.values():
            products[tags.gtin(tags.identity(assortment.tag(product, 0))) or product.sku] = product
        stores = {s: StoreFacts(attributes={"region": r}) for s, r in assortment.regions.items()}
        return MasterData(products, stores=stores)

    def _planted(self) -> Planted:
        random = self._random("planted")
        clothes = [style for style in self._assortment.core if style.category != ACCESSORY]
        popular = sorted(clothes, key=attrgetter("appeal"))[-8:]
        habits = [
            Habit(store, f"{store}-regular", tuple(sorted(random.sample(self.core, 3))))
            for store in self.stores
        ]
        poor_fits = [style.name for style in random.sample(popular, 2)]
        return Planted(self._assortment.outfits, poor_fits, habits)

    def _random(self, purpose: str) -> Random:
        return Random(f"{self._seed} {purpose}")


def _loses(fault: TillOutage | DeadAntenna, event: Event) -> bool:
    if isinstance(fault, DeadAntenna):
        return isinstance(event, Read) and event.place == fault.place and fault.holds(event.time)
    return not isinstance(event, Read) and fault.holds(event.time)
