"""Who comes into a store, what they try and what they buy."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate, count
from random import Random

from basketwatch.master.data import Product
from basketwatch.settings import HOUR
from basketwatch.simulator.assortment import ACCESSORY, SIZES, Assortment, Style
from basketwatch.simulator.planted import (
    LONG_FITTING,
    Combination,
    Fitting,
    Garment,
    Outfit,
    Planted,
    Visit,
)

FOOTFALL = dict(enumerate((4, 6, 8, 10, 10, 9, 9, 10, 11, 10, 8, 5), start=9))
"""The percentage of a day's shoppers who come in each opening hour."""
_WEEKDAYS = (0.9, 0.9, 0.9, 0.95, 1.05, 1.25, 1.05)

# Shares of all shoppers. The rest go straight to the till.
_OUTFIT_SHARE = {"chain": 0.035, "region": 0.06, "local": 0.08}
_BROWSE_AND_TRY, _LONG, _REFUND, _THEFT = 0.28, 0.06, 0.015, 0.002

_SIZE_MIX = (0, 1, 1, 2)
_BUYS_TRIED, _BUYS_POOR_FIT = 0.45, 0.03
_TAKES_TWO_SIZES, _BUYS_NEXT_SIZE = 0.15, 0.06
_NAMED, _VOIDED = 0.4, 0.01
_HABIT_PER_DAY = 1.5


class Shoppers:
    """The visits of one store, an hour at a time."""

    def __init__(
        self,
        random: Random,
        store: str,
        per_day: float,
        assortment: Assortment,
        planted: Planted,
        serials: Iterator[int],
    ) -> None:
        self.store = store
        self._random = random
        self._per_day = per_day * random.uniform(0.8, 1.2)
        self._assortment = assortment
        self._planted = planted
        self._serials = serials
        self._numbers = count(1)
        self._outfits = [outfit for outfit in planted.outfits if store in outfit.stores]
        self._habits = [habit for habit in planted.habits if habit.store == store]
        self._room_free_at = [0.0] * rooms(per_day)
        self._month = 0

    def visits(self, hour: datetime) -> list[Visit]:
        """Those who come in during the hour that begins then."""
        if hour.hour not in FOOTFALL:
            return []
        if hour.month != self._month:
            self._restock(hour.month)
        per_day = self._per_day * _WEEKDAYS[hour.weekday()]
        visits = [self._shopper(time) for time in self._arrivals(hour, per_day)]
        for habit in self._habits:
            for time in self._arrivals(hour, _HABIT_PER_DAY):
                visits.append(Visit(*self._head(), "habit", time, None, self._pick(habit.items)))
                visits[-1].customer = habit.customer
        for incident in self._planted.incidents:
            if isinstance(incident, Combination) and incident.store == self.store:
                visits += [
                    Visit(*self._head(), "combination", time, None, self._pick(incident.items))
                    for time in self._arrivals(hour, incident.per_day)
                    if incident.holds(datetime.fromtimestamp(time, UTC))
                ]
        return visits

    def _restock(self, month: int) -> None:
        self._month = month
        offer = self._assortment.on_offer(self.store, month)
        self._offer = _Rail(offer, self._planted.poor_fits)
        self._clothes = _Rail([s for s in offer if s.category != ACCESSORY], [])

    def _arrivals(self, hour: datetime, per_day: float) -> Iterator[float]:
        rate = per_day * FOOTFALL[hour.hour] / 100 / HOUR
        start, offset = hour.timestamp(), 0.0
        while (offset := offset + self._random.expovariate(rate)) < HOUR:
            yield start + offset

    def _shopper(self, time: float) -> Visit:
        random = self._random
        size, draw = random.choice(_SIZE_MIX), random.random()
        for outfit in self._outfits:
            if (draw := draw - _OUTFIT_SHARE[outfit.reach]) < 0:
                return self._try_outfit(time, size, outfit)
        if (draw := draw - _BROWSE_AND_TRY) < 0:
            styles = self._clothes.pick(random, random.choice((1, 2, 2, 3)))
            fitting, taken = self._try_on(time, size, styles)
            return self._pay(Visit(*self._head(), "browse", self._till(fitting), fitting, taken))
        if (draw := draw - _LONG) < 0:
            garments = self._sized(self._clothes.pick(random, random.randint(5, 6)), size)
            fitting = self._room(time, random.uniform(*LONG_FITTING), garments)
            return Visit(*self._head(), "long", fitting.end, fitting, [])
        if draw < _REFUND + _THEFT:
            taken = self._sized(self._offer.pick(random, 1), size)
            return Visit(*self._head(), "theft" if draw < _THEFT else "refund", time, None, taken)
        taken = self._sized(self._offer.pick(random, random.choice((1, 1, 2, 2, 3, 4))), size)
        return self._pay(Visit(*self._head(), "browse", time, None, taken))

    def _try_outfit(self, time: float, size: int, outfit: Outfit) -> Visit:
        """Most of the outfit is tried, and its accessory is often added at the till."""
        random = self._random
        *clothes, accessory = (self._assortment.styles[name] for name in outfit.styles)
        if random.random() < 0.3:
            clothes.pop(random.randrange(len(clothes)))
        fitting, taken = self._try_on(time, size, clothes)
        if taken and random.random() < 0.6:
            taken.append(self._garment(accessory.sizes[size]))
        return self._pay(Visit(*self._head(), "outfit", self._till(fitting), fitting, taken))

    def _try_on(self, time: float, size: int, styles: list[Style]) -> tuple[Fitting, list[Garment]]:
        random = self._random
        garments, taken = [], []
        other = size + 1 if size + 1 < len(SIZES) else size - 1
        for style in styles:
            choices = [self._garment(style.sizes[size])]
            if random.random() < _TAKES_TWO_SIZES:
                choices.append(self._garment(style.sizes[other]))
            garments += choices
            fits_poorly = style.name in self._planted.poor_fits
            if random.random() < (_BUYS_POOR_FIT if fits_poorly else _BUYS_TRIED):
                swaps = len(choices) == 1 and random.random() < _BUYS_NEXT_SIZE
                taken.append(self._garment(style.sizes[other]) if swaps else random.choice(choices))
        seconds = 40 + len(garments) * random.uniform(35, 75)
        return self._room(time, seconds, garments), taken

    def _room(self, time: float, seconds: float, garments: list[Garment]) -> Fitting:
        """Take the room that has been free the longest, or wait for one."""
        free_at = min(self._room_free_at)
        room, start = self._room_free_at.index(free_at), max(time, free_at)
        self._room_free_at[room] = start + seconds + 20
        return Fitting(room + 1, start, start + seconds, garments)

    def _till(self, fitting: Fitting) -> float:
        return fitting.end + self._random.uniform(45, 420)

    def _pay(self, visit: Visit) -> Visit:
        if visit.taken:
            visit.voided = self._random.random() < _VOIDED
            if self._random.random() < _NAMED:
                visit.customer = f"{self.store}-member-{self._random.randrange(20_000)}"
        return visit

    def _head(self) -> tuple[str, str]:
        return self.store, f"r-{next(self._numbers)}"

    def _pick(self, skus: tuple[str, ...]) -> list[Garment]:
        return [self._garment(self._assortment.products[sku]) for sku in skus]

    def _sized(self, styles: list[Style], size: int) -> list[Garment]:
        return [self._garment(style.sizes[size]) for style in styles]

    def _garment(self, product: Product) -> Garment:
        return Garment(product, self._assortment.tag(product, next(self._serials)))


class _Rail:
    """Styles to pick from by their appeal, some of them seldom."""

    def __init__(self, styles: list[Style], seldom: list[str]) -> None:
        self._styles = styles
        self._weights = list(accumulate(s.appeal / (20 if s.name in seldom else 1) for s in styles))

    def pick(self, random: Random, most: int) -> list[Style]:
        return list(dict.fromkeys(random.choices(self._styles, cum_weights=self._weights, k=most)))


def rooms(per_day: float) -> int:
    """Enough fitting rooms for the busiest hour."""
    return 2 + int(per_day // 120)
