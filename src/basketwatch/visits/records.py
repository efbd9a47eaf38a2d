"""What assembly gives out. Mining sees only each `Record`. Times are seconds since 1970."""

from collections.abc import Iterable, Sequence
from math import ceil

from msgspec import Struct

from basketwatch.visits.stays import Fitting


class Line(Struct, array_like=True, frozen=True, gc=False):
    """A line of a receipt: first as the till sent it, then as the catalog reads it."""

    code: str
    """The product's code, or "" if the line names only a tag."""
    tag: str | None
    quantity: float
    """It is negative for a return, and 0 for a discount or for goods that were taken off."""
    amount: float | None
    """The line's total, in whole units of the sale's currency."""
    sku: str = ""
    """It is "" for a tag that names no known product."""
    item: str = ""
    """What is mined of it. It is "" unless it is a purchase of a product that is not excluded."""
    utility: int = 0

    @property
    def is_refund(self) -> bool:
        """Whether it takes goods back, or says that they were taken off the order."""
        return self.quantity < 0 or (not self.quantity and self.amount is None)

    @property
    def pieces(self) -> int:
        return ceil(abs(self.quantity))


class Visit(Struct, tag="visit", array_like=True, frozen=True, gc=False):
    """A receipt, its fittings, or both, as they were observed. It replaces any of the same id.

    A fitting that no receipt claimed has no lines, and a refund has only lines that are returns.
    """

    store: str
    id: str
    time: float
    lines: Sequence[Line] = ()
    fittings: Sequence[Fitting] = ()
    customer: int = 0
    """A keyed hash, or 0 where the sale names nobody."""
    attributes: dict[str, str] = {}
    """Those of the sale's attributes that `classes.by` names."""
    currency: str | None = None
    """That of the lines' amounts, if the sale or the store list names one."""


class Cancelled(Struct, tag="cancelled", array_like=True, frozen=True, gc=False):
    """The visit of this id and time is no more: it was voided, or joined to another, or redated."""

    store: str
    id: str
    time: float


class Measures(Struct, array_like=True, frozen=True, gc=False):
    """What is known of one fitting, each as the bounds that the reads allow."""

    seconds: tuple[float, float]
    garments: tuple[int, int]
    prices: tuple[int, int] | None
    to_till: tuple[float, float] | None
    """None if no receipt claimed the fitting."""


class Add(Struct, tag="add", array_like=True, frozen=True, gc=False):
    """A transaction. `items` were bought, with one utility each. Both lists are sorted."""

    scope: str
    store: str
    id: str
    time: float
    class_: str
    items: tuple[str, ...]
    utilities: tuple[int, ...]
    tried: tuple[str, ...] = ()
    customer: int = 0
    """A keyed hash, or 0 where the sale names nobody."""
    fittings: tuple[Measures, ...] = ()
    size_changes: tuple[tuple[str, ...], ...] = ()
    """Unused. It keeps the place that it has in the records and state of format 1."""
    returned: tuple[str, ...] = ()
    """The SKUs that were bought on this visit, and have since been returned in full."""
    skus: tuple[tuple[str, int], ...] = ()
    """Each SKU that was bought, with its utility. Both lists are empty where SKUs are mined."""
    tried_skus: tuple[str, ...] = ()
    amends: bool = False
    """Whether it replaces one that differs only in what is not published, such as a price."""

    def mined(self) -> tuple[list[str], tuple[int, ...]]:
        """The items as the miner knows them, and their utilities."""
        return mined_items(self.items, self.tried), self.utilities + (0,) * len(self.tried)


class Retract(Struct, tag="retract", array_like=True, frozen=True, gc=False):
    """Takes a transaction back out."""

    scope: str
    store: str
    id: str


class Shelf(Struct, tag="shelf", array_like=True, frozen=True, gc=False):
    """An item was on offer in `range`: a class in which some parts may stand for any value."""

    scope: str
    item: str
    range: str
    time: float


class Watermark(Struct, tag="watermark", array_like=True, frozen=True, gc=False):
    """How far each active store has come. `final` marks the end of input."""

    stores: dict[str, float]
    final: bool = False
    settling: bool = False
    """Whether the window is being derived again, and so is partly old and partly new."""


class Refusal(Struct, frozen=True, gc=False):
    """An event is rejected. It has a `position` in the batch that is being fed, or a `source`."""

    position: int | None
    source: str
    reason: str
    store: str | None = None


class Room(Struct, array_like=True, frozen=True, gc=False):
    name: str
    since: float
    skus: tuple[str, ...]


class Occupancy(Struct, tag="occupancy", array_like=True, frozen=True, gc=False):
    """Which of a store's fitting rooms are in use at a time, and what is in them."""

    store: str
    time: float
    rooms: tuple[Room, ...]


Record = Add | Retract | Shelf | Watermark

BOUGHT, TRIED = "+", "?"


def mined_items(bought: Iterable[str], tried: Iterable[str]) -> list[str]:
    """Tried and bought are different items to the miner: a first character tells them apart."""
    names = [BOUGHT + item for item in bought]
    return names + [TRIED + item for item in tried] if tried else names


def bought_and_tried(mined: Iterable[str | int]) -> tuple[list[str], list[str]]:
    """The inverse of `mined_items`, each list sorted."""
    names = sorted(map(str, mined))
    return [n[1:] for n in names if n[0] == BOUGHT], [n[1:] for n in names if n[0] == TRIED]
