"""What assembly tells the rules of a store, in the order in which it has assembled the events.

`now` is how far the store had been assembled then, which is ahead of an event that came late.
"""

from typing import Literal

from msgspec import Struct

from basketwatch.visits.receipts import Receipt
from basketwatch.visits.stays import Sighting

Witness = Literal["dates", "arrival", "walks"]
"""What shows a clock to be wrong: refused dates, the order of arrival, or shoppers' walks."""


class Observation(Struct, gc=False):
    store: str


class Reads(Observation):
    """Reads in time order. `notable` are those of them that are no repeat in a fitting room."""

    reads: list[Sighting]
    notable: list[Sighting]
    now: float


class Paid(Observation):
    receipt: Receipt
    now: float


class Voided(Observation):
    receipt: Receipt
    now: float


class Excuse(Observation):
    """A receipt's goods may leave at about the time that it has here, which is not its own.

    Either its date is far from the reads that came with it, or the goods are collected later.
    """

    id: str
    receipt: Receipt


class ClockOffset(Observation):
    """A device's clock is so far ahead or, with None, is right. The device "" is the tills."""

    device: str
    witness: Witness
    offset: float | None
    now: float


class Lingering(Observation):
    """A garment has been in a fitting room for some minutes. This is said about once a minute."""

    room: str
    tag: str
    sku: str
    since: float
    alone_since: float
    """When the last of the garments that came in with it left. It is infinite if none has."""
    abandoned: bool
    """Whether one of those has been sold, or it has outlasted the longest fitting."""
    now: float


class Removed(Observation):
    """A garment that lingered is no longer read in its room."""

    room: str
    tag: str
    now: float


class Fitted(Observation):
    """A fitting has ended that lasted so long."""

    seconds: float
