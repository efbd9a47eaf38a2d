"""Events into the input topics, so that a reader can put them back in order."""

import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

from kafka import errors

from basketwatch.kafka.cluster import Cluster

_CHUNK, _CHUNK_MS = 5000, 1000
"""A transaction ends at this many records or this age: readers wait for it, and Kafka does not."""
_TIMEOUT = 60
_FURTHEST_AHEAD = 50 * 60_000
"""Kafka refuses a record time that is more than an hour ahead of its clock."""


class Timestamps:
    """Record times near the present that keep the order of event time to within a second.

    Kafka counts whole milliseconds, and hours of events may be sent in one. So each new second of
    event time takes a new millisecond, even if that runs ahead of the clock.
    """

    def __init__(self, after: int) -> None:
        self._timestamp, self._second = after, float("-inf")

    def next(self, event_time: float, now: int) -> int:
        if not self._second <= event_time < self._second + 1:
            self._timestamp, self._second = self._timestamp + 1, event_time
        self._timestamp = max(self._timestamp, now)
        return self._timestamp


class Sender:
    """Writes in transactions, so a running daemon never sees a receipt before its reads."""

    def __init__(
        self, cluster: Cluster, topics: list[str], partitions: int, **settings: str
    ) -> None:
        """Missing topics are created, with these Kafka settings."""
        cluster.create(dict.fromkeys(topics, settings), partitions)
        self._timestamps = Timestamps(cluster.latest_timestamp(topics))
        batch_size = min(1 << 18, *map(cluster.message_limit, topics)) // 2
        name = f"{cluster.settings.name}-send-{uuid4()}"
        self._producer = cluster.producer(name, _TIMEOUT, batch_size, patience=_TIMEOUT)
        self._sent: list[Any] = []
        self._begun = 0

    def send(self, topic: str, store: str, value: bytes, event_time: float) -> None:
        now = int(time.time() * 1000)
        timestamp = self._timestamps.next(event_time, now)
        if timestamp - now > _FURTHEST_AHEAD:
            self.commit()
            time.sleep(1)
        if not self._sent:
            self._producer.begin_transaction()
            self._begun = now
        self._sent.append(self._producer.send(topic, value, store.encode(), timestamp_ms=timestamp))
        if len(self._sent) >= _CHUNK or now - self._begun > _CHUNK_MS:
            self.commit()

    def commit(self) -> None:
        if self._sent:
            self._producer.confirm(self._sent)
            self._producer.commit_transaction()
            self._sent = []

    def close(self) -> None:
        """Take back what is not committed: left open, it would hold up the topics' readers."""
        if self._sent:
            with suppress(errors.KafkaError):
                self._producer.abort_transaction()
        self._producer.discard()
