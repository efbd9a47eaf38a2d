"""What one stage of a group sends to the next, and the order in which it is taken.

Every sender has a partition of its own for every receiver, and writes an envelope to each at every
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

_ENVELOPE_BYTES = 1 << 18
_encode = msgpack.Encoder().encode


class Envelope(Struct, Generic[Item], array_like=True):
    items: list[Item]
    timestamps: list[float]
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

    def add(self, receiver: int, timestamp: float, item: object) -> None:
        encoded, piles = _encode(item), self._piles[receiver]
        if (pile := piles[-1]).size > _ENVELOPE_BYTES:
            piles.append(pile := _Pile())
        pile.items.append(Raw(encoded))
        pile.timestamps.append(timestamp)
        pile.size += len(encoded)
        self.size += len(encoded)

    def add_for_all(self, timestamp: float, item: object) -> None:
        for receiver in range(len(self._piles)):
            self.add(receiver, timestamp, item)

    def pack(self, seen: float, clear: float) -> list[tuple[int, bytes]]:
        """Empty the packer into one or more envelopes for each receiver."""
        envelopes = []
        for receiver, piles in enumerate(self._piles):
            for pile in piles:
                timestamps = list(accumulate(pile.timestamps, max))
                envelope = Envelope(
                    pile.items, timestamps, seen, clear if pile is piles[-1] else 0.0
                )
                envelopes.append((receiver, _encode(envelope)))
            piles[:] = [_Pile()]
        self.size = 0
        return envelopes


class _Pile(Struct):
    items: list[Raw] = []
    timestamps: list[float] = []
    size: int = 0


class Cursor(Struct, array_like=True):
    """How far a receiver has come with one sender. Its checkpoints store this."""

    taken: int | None = None
    """How many items of the next envelope have been taken; None until that envelope is opened."""
    seen: float = 0.0
    """That of the last envelope from which items were taken."""
    clear: float = 0.0
    """That of the envelopes that are used up."""


class Sender(Generic[Item]):
    """The envelopes of one sender that have been fetched, and not yet used up."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.envelopes: deque[Envelope[Item]] = deque()

    def open(self) -> None:
        self._reach(0)

    def take(self, horizon: float) -> tuple[list[Item], list[float]]:
        """The items of the open envelope up to and including this timestamp."""
        envelope, start = self.envelopes[0], self.cursor.taken or 0
        end = bisect_right(envelope.timestamps, horizon, start)
        if end > start:
            self.cursor.seen = envelope.seen
        self._reach(end)
        return envelope.items[start:end], envelope.timestamps[start:end]

    def _reach(self, taken: int) -> None:
        cursor = self.cursor
        if taken < len(self.envelopes[0].items):
            cursor.taken = taken
        else:
            cursor.taken, cursor.clear = None, max(cursor.clear, self.envelopes.popleft().clear)


def next_items(senders: Sequence[Sender[Item]]) -> list[Item]:
    """The next run of items, or none until more envelopes have been fetched.

    Of the open envelopes, the one that was seen first sets the pace. Its rivals are the senders
    that may still have something from before then, and between them items go by timestamp. Every
    choice is made from envelopes that were opened, and never from which have arrived: so the order
    is the same however they arrive, and after any restart.
    """
    while senders:
        opened = [sender for sender in senders if sender.cursor.taken is not None]
        if not all(sender.envelopes for sender in opened):
            break
        first = min(opened, key=lambda sender: sender.envelopes[0].seen, default=None)
        seen = first.envelopes[0].seen if first else inf
        rivals = [sender for sender in senders if sender is first or sender.cursor.clear < seen]
        closed = [sender for sender in rivals if sender.cursor.taken is None]
        if not closed:
            return _merged(rivals)
        slowest = min(closed, key=attrgetter("cursor.clear"))
        if not slowest.envelopes:
            break
        slowest.open()
    return []


def _merged(senders: list[Sender[Item]]) -> list[Item]:
    """As far as the first of their envelopes to run out."""
    horizon = min(sender.envelopes[0].timestamps[-1] for sender in senders)
    items: list[Item] = []
    timestamps: list[float] = []
    for sender in senders:
        more_items, more_timestamps = sender.take(horizon)
        items += more_items
        timestamps += more_timestamps
    return list(map(items.__getitem__, sorted(range(len(items)), key=timestamps.__getitem__)))
