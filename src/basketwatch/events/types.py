"""The events that every format is turned into. Their JSON form is the native format."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_TEXT = 256
MAX_LINES = 10_000
MAX_UTILITY = 10**12

Text = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT)]
Moment = Annotated[datetime, Meta(tz=True)]
Zone = Literal["fitting", "shelf", "register", "exit", "other"]


class Read(Struct, tag="read", omit_defaults=True, gc=False):
    """One sighting of a tag. `epc` may be in any spelling; `item` defaults to the tag's own."""

    store: Text
    time: Moment
    epc: Text
    zone: Zone
    place: Text | None = None
    item: Text | None = None
    rssi: float | None = None


class Line(Struct, omit_defaults=True, gc=False):
    """One line of a receipt. `amount` is its total; `item` defaults to that of its tag."""

    item: Text | None = None
    quantity: Decimal | None = None
    amount: Decimal | None = None
    epc: Text | None = None

    @property
    def is_refund(self) -> bool:
        """Whether it takes goods back, or none. A negative amount alone says so too."""
        number = self.amount if self.quantity is None else self.quantity
        if number is None or number.is_nan():
            return False
        return number < 0 or (number == 0 and self.quantity is not None)


class Sale(Struct, tag="sale", omit_defaults=True, gc=False):
    """A receipt. Sent again with changes, it replaces the earlier one, unless `revised` is older.

    With `part`, it is only some of the receipt's lines: the parts of one `id` are put together,
    and a part that is sent again replaces only itself. A part that is `withdrawn` is taken back
    for good, even if it comes only afterwards. `collected` is when goods that were paid for
    earlier were picked up or shipped.
    """

    id: Text
    store: Text
    time: Moment
    lines: Annotated[list[Line], Meta(max_length=MAX_LINES)]
    attributes: dict[str, object] | None = None
    customer: Text | None = None
    currency: Text | None = None
    part: Text | None = None
    revised: Moment | None = None
    withdrawn: bool = False
    collected: Moment | None = None


class Void(Struct, tag="void", gc=False):
    """Takes the receipt with this id back out."""

    id: Text
    store: Text
    time: Moment


class Ignored(Struct, tag="ignored", gc=False):
    """A sound message with no retail event in it. A decoder has few distinct reasons."""

    reason: str


class Bad(Struct, tag="bad", omit_defaults=True, gc=False):
    """A message, or one event of it, that cannot be used."""

    reason: str
    store: str | None = None


Event = Read | Sale | Void
Decoded = Event | Ignored | Bad


def store_of(event: Decoded) -> str | None:
    return None if isinstance(event, Ignored) else event.store
