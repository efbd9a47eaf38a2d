"""Stays, garments and fittings: the three steps from a room's reads to one customer's tries.

A *stay* is a run of reads of one tag in one fitting room. One that ends with enough reads and
dwell gives a *garment*. A *fitting* is a group of garments whose stays overlap.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from math import inf

from msgspec import Struct

Sighting = tuple[float, str, str, str, float, str]
"""A read as (time, epc, zone, place, rssi, item), with "" or 0 for what it lacks. These sort
into one order however they arrived."""


class Stay(Struct, array_like=True, gc=False):
    """`first` and `last` are times of reads; the other times are on the store's clock, which is
    ahead of a read that comes late."""

    tag: str
    room: str
    due: float
    item: str = ""
    first: float = 0
    last: float = 0
    reads: int = 0
    rssi: float = 0
    heard: float = 0
    counted: float = 0
    """When a read last counted: one that another place outreads is only heard."""
    rival_rssi: float = 0
    rival_until: float = -inf
    abandoned: bool = False
    """Left in the room after its fitting. Its reads count for nothing until they stop."""
    rssi_sum: float = 0
    rssi_reads: int = 0
    sold: bool = False

    @property
    def strength(self) -> float:
        """The mean RSSI, or 0 where the reads have none."""
        return self.rssi_reads and self.rssi_sum / self.rssi_reads


class Garment(Struct, array_like=True, frozen=True, order=True, gc=False):
    first: float
    last: float
    tag: str
    sku: str
    item: str
    read_interval: float
    strength: float = 0
    code: str = ""
    """The product's code, if the reads gave one beside the tag."""

    def overlaps(self, other: "Garment") -> bool:
        """Whether the two are the same stay, or parts of it."""
        return self.tag == other.tag and self.first <= other.last and other.first <= self.last


class Fitting(Struct, array_like=True, gc=False):
    """Its times are on the clock of its room's reader, which is `offset` ahead of the tills'."""

    id: str
    start: float
    end: float
    garments: list[Garment]
    unsold: bool = False
    """Whether it counts as a transaction of its own."""
    offset: float = 0

    @property
    def room(self) -> str:
        return self.id.partition(":")[2].rpartition(":")[0]

    @property
    def ended(self) -> float:
        """Its end on the tills' clock."""
        return self.end - self.offset


def grouped(room: str, garments: Iterable[Garment], longest: float) -> list[Fitting]:
    """Group a room's garments into fittings, in time order. None joins one older than `longest`.

    Of the garments that one stay has given (it was cut short, or sent twice) the longest stands.
    """
    fittings: list[Fitting] = []
    for garment in sorted(garments, key=lambda g: (g.first, -g.last, g.tag)):
        if fittings and garment.first <= joinable_until(fittings[-1], longest):
            fitting = fittings[-1]
            fitting.end = max(fitting.end, garment.last)
            if not any(map(garment.overlaps, fitting.garments)):
                fitting.garments.append(garment)
        else:
            name = f"fitting:{room}:{datetime.fromtimestamp(garment.first, UTC):%Y%m%dT%H%M%S.%f}"
            fittings.append(Fitting(name, garment.first, garment.last, [garment]))
    return fittings


def joinable_until(fitting: Fitting, longest: float) -> float:
    return min(fitting.end, fitting.start + longest)
