"""The topic between two stages of a group, which has a partition for each sender and receiver."""

import time
from collections import deque
from itertools import chain
from typing import Any, NamedTuple

from msgspec import msgpack

from basketwatch.kafka.cluster import Cluster, Partition
from basketwatch.kafka.envelopes import Cursor, Envelope, Packer, Sender, next_items
from basketwatch.kafka.publisher import CONTINUED, Addressed
from basketwatch.kafka.reader import RELAXED, Batch, Gap, Position, Reader

_FETCH_AHEAD = 4
"""A sender's partition is paused while this many of its envelopes are held."""
_ASK_EVERY = 1.0
_LONGEST_IDLE = 3.0
"""When `clear` moves by more at once, a sender was behind or dead, which is not idleness."""
_CAUGHT_UP = 10.0
"""A receiver whose `clear` is older than this has a backlog."""


class Exchange(NamedTuple):
    topic: str
    senders: int
    receivers: int

    def partition(self, sender: int, receiver: int) -> int:
        return receiver * self.senders + sender

    def envelopes(self, sender: int, packer: Packer, seen: float, clear: float) -> list[Addressed]:
        return [
            Addressed(self.topic, self.partition(sender, receiver), None, envelope)
            for receiver, envelope in packer.pack(seen, clear)
        ]


class Inbox(Reader):
    """The items of type `of` that all senders have sent to one receiver, as one stream.

    It moves `position` and `cursors` (one for each sender) in place, for checkpoints to store.
    """

    def __init__(
        self,
        cluster: Cluster,
        exchange: Exchange,
        receiver: int,
        of: Any,
        position: Position,
        cursors: list[Cursor],
    ) -> None:
        self._senders = {
            (exchange.topic, exchange.partition(sender, receiver)): Sender[Any](cursor)
            for sender, cursor in enumerate(cursors)
        }
        numbers = {number for _, number in self._senders}
        super().__init__(cluster, [exchange.topic], position, numbers.__contains__, RELAXED)
        self._decode = msgpack.Decoder(Envelope[of]).decode
        self._offsets: dict[Partition, deque[int]] = {p: deque() for p in self._senders}
        """Those of each sender's `envelopes`."""
        self._pieces: dict[Partition, list[Any]] = {p: [] for p in self._senders}
        """The records of an envelope that has been fetched in part."""

    def close(self) -> None:
        super().close()
        for partition, sender in self._senders.items():
            sender.envelopes.clear()
            self._offsets[partition].clear()
            self._pieces[partition].clear()

    def _read(self) -> Batch:
        self._survey()
        self._open()
        if time.monotonic() - self._asked > _ASK_EVERY:
            self._ask_ends()
        items = next_items(self._heard())
        if not items:
            self._fetch(
                {p for p in self._fetched if len(self._senders[p].envelopes) >= _FETCH_AHEAD}
            )
            items = next_items(self._heard())
        for partition, offsets in self._offsets.items():
            while len(offsets) > len(self._senders[partition].envelopes):
                offsets.popleft()
            begun = (record.offset for record in self._pieces[partition])
            self.position.offsets[partition] = next(chain(offsets, begun), self._fetched[partition])
        return Batch(items, self._pass_time())

    def _heard(self) -> list[Sender[Any]]:
        """All senders but those that have been read up to the stop."""
        return [
            sender
            for partition, sender in self._senders.items()
            if sender.envelopes or self._stop is None or partition in self._behind()
        ]

    def _pass_time(self) -> float:
        """Move `seen` and `clear` on, and return the idle time that this shows."""
        cursors = [sender.cursor for sender in self._senders.values()]
        before, self.clear = self.clear, min(cursor.clear for cursor in cursors)
        self.seen = max(self.clear, *(cursor.seen for cursor in cursors))
        steady = self.clear - before < _LONGEST_IDLE and time.time() - self.clear < _CAUGHT_UP
        return self.clear - before if steady and self._stop is None else 0.0

    def _hold(self, partition: Partition, records: list[Any]) -> None:
        pieces = self._pieces[partition]
        for record in records:
            pieces.append(record)
            if record.key == CONTINUED:
                continue
            envelope = self._decode(b"".join(piece.value for piece in pieces))
            # The broker's own time keeps a sender with a fast clock from promising the future.
            written = record.timestamp / 1000
            envelope.seen, envelope.clear = (
                min(envelope.seen, written),
                min(envelope.clear, written),
            )
            self._senders[partition].envelopes.append(envelope)
            self._offsets[partition].append(pieces[0].offset)
            pieces.clear()

    def _pass_over(self, partition: Partition, gap: Gap) -> None:
        super()._pass_over(partition, gap)
        self._senders[partition].cursor.taken = None
