"""A task's state, in its own partition of a compacted topic."""

from collections import Counter
from itertools import zip_longest
from typing import Any

from msgspec import json

from basketwatch.kafka.cluster import Cluster, Partition
from basketwatch.kafka.publisher import Addressed, Outbox, pieces
from basketwatch.ledger import Change

_key = json.Decoder(tuple[str | int, ...]).decode


class Changelog:
    """A row's key is [kind, owner, key]. One too large for a message goes on under [..., 1]."""

    in_outbox = True

    def __init__(self, cluster: Cluster, partition: Partition) -> None:
        self._cluster, self._partition = cluster, partition
        self._limit = cluster.message_limit(partition[0])
        self._further: Counter[tuple[str, ...]] = Counter()
        """How many more pieces than one each row has."""

    def load(self) -> list[Change]:
        """Every stored row. Fence the former owner first, which settles its last transaction."""
        stored: dict[bytes, bytes] = {}
        for record in self._cluster.records([self._partition]):
            if record.value is None:
                stored.pop(record.key, None)
            else:
                stored[record.key] = record.value
        rows: dict[Any, bytes] = {_key(key): value for key, value in stored.items()}
        self._further = Counter(key[:3] for key in rows if len(key) > 3)
        for row, count in self._further.items():
            rows[row] += b"".join(rows.pop((*row, number)) for number in range(1, count + 1))
        return [Change(kind, owner, key, value) for (kind, owner, key), value in rows.items()]

    def save(self, changes: list[Change], outbox: Outbox) -> None:
        """The changes go out in the outbox's own transaction."""
        for change in changes:
            row, values = (
                change[:3],
                [] if change.value is None else pieces(change.value, self._limit),
            )
            numbers = range(max(len(values), 1 + self._further.pop(row, 0)))
            if len(values) > 1:
                self._further[row] = len(values) - 1
            for number, value in zip_longest(numbers, values):
                key = json.encode((*row, number) if number else row)
                outbox.internal.append(Addressed(*self._partition, key, value))

    def published(self, outbox: Outbox) -> None:
        """An outbox is never stored here."""
