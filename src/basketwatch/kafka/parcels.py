"""What one stage of a group sends to the next, and the order in which it is taken.

Every sender has a partition of its own for every receiver, and writes a parcel to each at every
commit, even an empty one. So a receiver can wait for a sender that is behind or dead, leaving
what the others have sent in Kafka meanwhile.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from math import inf
from operator import attrgetter
from typing import Generic, TypeVar

from msgspec import Raw, Struct, msgpack

Item = TypeVar("Item")

_PARCEL_BYTES = 1 << 18
_encode = msgpack.Encoder().encode


class Parcel(Struct, Generic[Item], array_like=True):
    items: list[Item]
    stamps: list[float]
    """One for each item, never falling. They give the order between senders."""
    seen: float
    """The input that caused these items was in Kafka by this wall time."""
    clear: float
    """The input that was in Kafka by this wall time will cause no item after these."""


class Packer:
    """A sender's items since its last commit."""

    def __init__(self, receivers: int) -> None:
        self.size = 0
        self._piles = [[_Pile()] for _ in range(receivers)]

    def add(self, receiver: int, stamp: float, item: object) -> None:
        encoded, piles = _encode(item), self._piles[receiver]
        if (pile := piles[-1]).size > _PARCEL_BYTES:
            piles.append(pile := _Pile())
        pile.items.append(Raw(encoded))
        pile.stamps.append(stamp)
        pile.size += len(encoded)
        self.size += len(encoded)

    def add_for_all(self, stamp: float, item: object) -> None:
        for receiver in range(len(self._piles)):
            self.add(receiver, stamp, item)

    def pack(self, seen: float, clear: float) -> list[tuple[int, bytes]]:
        """Empty the packer into one or more parcels for each receiver."""
        parcels = []
        for receiver, piles in enumerate(self._piles):
            for pile in piles:
                stamps = list(accumulate(pile.stamps, max))
                parcel = Parcel(pile.items, stamps, seen, clear if pile is piles[-1] else 0.0)
                parcels.append((receiver, _encode(parcel)))
            piles[:] = [_Pile()]
        self.size = 0
        return parcels


class _Pile(Struct):
    items: list[Raw] = []
    stamps: list[float] = []
    size: int = 0


class Place(Struct, array_like=True):
    """How far a receiver has come with one sender. Its checkpoints store this."""

    taken: int | None = None
    """How many items of the next parcel have been taken; None until that parcel is opened."""
    seen: float = 0.0
    """That of the last parcel from which items were taken."""
    clear: float = 0.0
    """That of the parcels that are used up."""


class Sender(Generic[Item]):
    """The parcels of one sender that have been fetched, and not yet used up."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.parcels: deque[Parcel[Item]] = deque()

    def open(self) -> None:
        self._reach(0)

    def take(self, horizon: float) -> tuple[list[Item], list[float]]:
        """The items of the open parcel up to and including this stamp."""
        parcel, start = self.parcels[0], self.place.taken or 0
        end = bisect_right(parcel.stamps, horizon, start)
        if end > start:
            self.place.seen = parcel.seen
        self._reach(end)
        return parcel.items[start:end], parcel.stamps[start:end]

    def _reach(self, taken: int) -> None:
        place = self.place
        if taken < len(self.parcels[0].items):
            place.taken = taken
        else:
            place.taken, place.clear = None, max(place.clear, self.parcels.popleft().clear)


def next_items(senders: Sequence[Sender[Item]]) -> list[Item]:
    """The next run of items, or none until more parcels have been fetched.

    Of the open parcels, the one that was seen first sets the pace. Its rivals are the senders that
    may still have something from before then, and between them items go by stamp. Every choice
    is made from parcels that were opened, and never from which have arrived: so the order is the
    same however they arrive, and after any restart.
    """
    while senders:
        opened = [sender for sender in senders if sender.place.taken is not None]
        if not all(sender.parcels for sender in opened):
            break
        first = min(opened, key=lambda sender: sender.parcels[0].seen, default=None)
        seen = first.parcels[0].seen if first else inf
        rivals = [sender for sender in senders if sender is first or sender.place.clear < seen]
        closed = [sender for sender in rivals if sender.place.taken is None]
        if not closed:
            return _merged(rivals)
        slowest = min(closed, key=attrgetter("place.clear"))
        if not slowest.parcels:
            break
        slowest.open()
    return []


def _merged(senders: list[Sender[Item]]) -> list[Item]:
    """As far as the first of their parcels to run out."""
    horizon = min(sender.parcels[0].stamps[-1] for sender in senders)
    items: list[Item] = []
    stamps: list[float] = []
    for sender in senders:
        more_items, more_stamps = sender.take(horizon)
        items += more_items
        stamps += more_stamps
    return list(map(items.__getitem__, sorted(range(len(items)), key=stamps.__getitem__)))
