"""Stays, garments and fittings: the three steps from a room's reads to one customer's tries.

A *stay* is a run of reads of one tag in one fitting room. One that ends with enough reads and
dwell gives a *garment*. A *fitting* is a group of garments whose stays overlap.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from math import inf

from msgspec import Struct, structs

from basketwatch.master.catalog import Catalog

Sighting = tuple[float, str, str, str, float, str]
"""A read as (time, epc, zone, place, rssi, item), with "" or 0 for what it lacks. These sort
into one order however they arrived."""

_PREFIX = len("fitting:")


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
    alone_since: float = inf
    """When the last of the garments that came in with it left, if any has."""
    lingers: bool = False
    departures: int = 0
    """So many of its room's departures came before it began, or are in `alone_since`."""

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

    def reread(self, catalog: Catalog) -> "Garment":
        """Give it the SKU and item that a catalog says, either of which may be empty."""
        sku, item = catalog.read(self.code, self.tag)
        is_same = sku == self.sku and item == self.item
        return self if is_same else structs.replace(self, sku=sku, item=item)

    def overlaps(self, other: "Garment") -> bool:
        """Whether the two are the same stay, or parts of it."""
        return self.tag == other.tag and self.first <= other.last and other.first <= self.last


class Fitting(Struct, array_like=True, frozen=True, gc=False):
    """Its times are on the clock of its room's reader, which is `offset` ahead of the tills'."""

    id: str
    start: float
    end: float
    garments: list[Garment]
    offset: float = 0
    sold: float | None = None
    """When its goods were paid for, if they were added to an older order."""

    @property
    def room(self) -> str:
        return self.id[_PREFIX : self.id.rindex(":")]

    @property
    def place(self) -> str:
        """Names its reader: by its room or, if the reads give none, by their zone."""
        return self.id[_PREFIX : self.id.rindex(":")] or "fitting"

    @property
    def ended(self) -> float:
        """Its end on the tills' clock."""
        return self.end - self.offset

    def shares_a_stay(self, other: "Fitting") -> bool:
        if self.room != other.room:
            return False
        return self.id == other.id or any(
            a.overlaps(b) for a in self.garments for b in other.garments
        )


def grouped(room: str, garments: Iterable[Garment], longest: float) -> list[Fitting]:
    """Group a room's garments into fittings, in time order. None joins one older than `longest`.

    Of the garments that one stay has given (it was cut short, or sent twice) the longest stands.
    """
    groups: list[list[Garment]] = []
    ends: list[float] = []
    last_read: dict[str, float] = {}
    for garment in sorted(garments, key=lambda g: (g.first, -g.last, g.tag)):
        if not (groups and garment.first <= min(ends[-1], groups[-1][0].first + longest)):
            groups.append([])
            ends.append(garment.last)
            last_read.clear()
        ends[-1] = max(ends[-1], garment.last)
        if garment.first > last_read.get(garment.tag, -inf):
            groups[-1].append(garment)
            last_read[garment.tag] = garment.last
    return [
        Fitting(_name(room, group[0].first), group[0].first, end, group)
        for group, end in zip(groups, ends, strict=True)
    ]


def _name(room: str, start: float) -> str:
    """As in "fitting:room-1:20260302T101500.000000". `strftime` would take twice as long."""
    moment = datetime.fromtimestamp(start, UTC).isoformat("T", "microseconds")[:26]
    return f"fitting:{room}:{moment.replace('-', '').replace(':', '')}"
