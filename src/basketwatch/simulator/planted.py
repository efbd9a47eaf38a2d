"""The truth behind the events: what was planted, and what each shopper really did."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from msgspec import Struct

from basketwatch.master.data import Product

LONG_FITTING = (600.0, 900.0)
"""The least and most seconds of the long fittings, which never sell."""


class Outfit(Struct, frozen=True):
    """Styles that shoppers try together, each in their own size. Only `stores` carry them."""

    styles: tuple[str, ...]
    stores: frozenset[str]
    reach: Literal["chain", "region", "local"]


class Habit(Struct, frozen=True):
    """One customer who buys the same items again and again."""

    store: str
    customer: str
    items: tuple[str, ...]


class Incident(Struct, frozen=True, kw_only=True):
    """Something that holds in one store from `start` until `end`. Either may be left open."""

    store: str
    start: datetime | None = None
    end: datetime | None = None

    def holds(self, time: datetime) -> bool:
        return (self.start is None or self.start <= time) and (self.end is None or time < self.end)


class Combination(Incident, frozen=True, kw_only=True):
    """SKUs bought together, untried. With a `start` it emerges, and with an `end` it fades."""

    items: tuple[str, ...]
    per_day: float = 40


class TillOutage(Incident, frozen=True, kw_only=True):
    """Shoppers pay and leave as usual, but their receipts never arrive."""


class DeadAntenna(Incident, frozen=True, kw_only=True):
    """Nothing is read at one place, such as "room-1" or "door"."""

    place: str


@dataclass(frozen=True)
class Planted:
    outfits: list[Outfit]
    poor_fits: list[str]
    """Styles that are tried often and hardly ever bought."""
    habits: list[Habit]
    incidents: list[Incident] = field(default_factory=list)

    def outfit_of(self, styles: set[str]) -> Outfit | None:
        """The outfit that has all of these styles, if they are at least two."""
        found = (outfit for outfit in self.outfits if styles.issubset(outfit.styles))
        return next(found, None) if len(styles) > 1 else None


class Garment(Struct, frozen=True, gc=False):
    """One piece, with its tag."""

    product: Product
    epc: str


class Fitting(Struct, frozen=True, gc=False):
    room: int
    start: float
    end: float
    garments: list[Garment]


class Visit(Struct, gc=False):
    """What one shopper did. Times are seconds since 1970."""

    store: str
    id: str
    """The id of the receipt, if there is one."""
    cause: Literal["browse", "outfit", "long", "habit", "combination", "refund", "theft"]
    time: float
    """When the shopper reached the till, or would have."""
    fitting: Fitting | None
    taken: list[Garment]
    """Bought; or brought back in a refund, or carried out unpaid in a theft."""
    customer: str | None = None
    voided: bool = False

    @property
    def begins(self) -> float:
        return self.fitting.start if self.fitting else self.time

    @property
    def tried(self) -> tuple[str, ...]:
        return _skus(self.fitting.garments if self.fitting else [])

    @property
    def bought(self) -> tuple[str, ...]:
        return () if self.voided or self.cause in ("refund", "theft") else _skus(self.taken)

    def transactions(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """(bought, tried) as assembly should give them: apart, unless something tried is bought."""
        bought, tried = self.bought, self.tried
        if set(bought) & set(tried):
            return [(bought, tried)]
        return [parts for parts in ((bought, ()), ((), tried)) if any(parts)]


def _skus(garments: list[Garment]) -> tuple[str, ...]:
    return tuple(sorted({garment.product.sku for garment in garments}))
