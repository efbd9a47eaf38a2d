"""Messages out, in a Kafka transaction that also records how far the daemon has come."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition, errors
from msgspec import Struct, field, json

from basketwatch.kafka.bookmark import HEADER, MARKED, Bookmark
from basketwatch.kafka.clients import Producer
from basketwatch.kafka.cluster import Cluster, Offsets, Partition, Topic
from basketwatch.kafka.messages import Message
from basketwatch.settings import MINUTE

_SURVEY_EVERY = 5.0
_FENCED = (errors.ProducerFencedError, errors.InvalidProducerEpochError)
_HOPELESS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.MessageSizeTooLargeError,
)


CONTINUED = b"+"
"""The key of each piece of a keyless message but the last."""


class Addressed(NamedTuple):
    """A message to one of the topics that a group of workers keeps for itself."""

    topic: str
    partition: int
    key: bytes | None
    value: bytes | None


class Outbox(Struct):
    """What one Kafka transaction publishes.

    The input `offsets` are committed to the consumer group, with `commit_id` as their metadata. So
    Kafka shows the commit id if, and only if, the messages are published.
    """

    messages: list[Message]
    offsets: Offsets
    commit_id: str = field(name="stamp")
    previous: str
    """The commit id that this one replaces."""
    internal: list[Addressed] = []


class Progress(NamedTuple):
    """What Kafka has recorded for the daemon's name."""

    offsets: Offsets
    commit_ids: set[str]

    def knows(self, outbox: Outbox) -> bool:
        """Whether nobody has published since the checkpoint with this outbox."""
        return not self.commit_ids or not self.commit_ids.isdisjoint(
            (outbox.commit_id, outbox.previous)
        )


class FencedError(OSError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"fenced: another basketwatch has taken over the name {name!r}. Run only one, or give "
            "each its own `kafka.name`"
        )


class Publisher:
    """Fences every other daemon of this name."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._name = cluster, name
        self._topics = cluster.settings.outputs
        self.limits = {o: cluster.message_limit(name) for o, name in self._topics.items()}
        self._limit_of = cache(cluster.message_limit)
        self._inputs: dict[str, Topic] = {}
        self._surveyed = self._doubt_until = 0.0
        self._sent_ahead: Outbox | None = None
        self._producer: Producer | None = self._connect()

    def progress(self) -> Progress:
        """What Kafka has recorded, once every former producer's transaction is settled.

        A broker that has just thawed may name itself as the group's coordinator, and give offsets
        that are out of date. The broker that settled those transactions knows who took over.
        """
        with self._discarding_on_failure():
            committed = self._cluster.committed(self._name, guide=self._connected().fenced_by)
        return Progress(
            {partition: at.offset for partition, at in committed.items()},
            {at.metadata for at in committed.values()},
        )

    def send_ahead(self, outbox: Outbox) -> None:
        """Try to send the outbox ahead, uncommitted. `publish` then has only to commit it."""
        if self._producer:
            with suppress(ConnectionError), self._discarding_on_failure():
                self._send(self._producer, outbox)
                self._sent_ahead = outbox

    def withdraw(self) -> None:
        """Abort what was sent ahead, if anything. `publish` then sends it again."""
        sent, self._sent_ahead = self._sent_ahead, None
        if self._producer and sent:
            with suppress(ConnectionError), self._discarding_on_failure():
                self._producer.abort_transaction()

    def publish(self, outbox: Outbox) -> None:
        """Publish all of it or none. After a ConnectionError, call again with the same outbox."""
        with self._discarding_on_failure():
            if self._producer is None:
                progress = self.progress()
                if outbox.commit_id in progress.commit_ids:
                    return
                if not progress.knows(outbox):
                    raise FencedError(self._name)
            producer = self._connected()
            if self._sent_ahead is not outbox:
                self._send(producer, outbox)
            self._sent_ahead = None
            producer.commit_transaction()

    def close(self) -> None:
        if self._producer is not None:
            self._producer.discard()
        self._producer = self._sent_ahead = None

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except _HOPELESS:
            raise
        except (errors.KafkaError, ConnectionError) as error:
            self.close()
            fenced = any(kind.__name__ in str(error) for kind in _FENCED)  # it may be only quoted
            if fenced and time.monotonic() > self._doubt_until:
                raise FencedError(self._name) from None
            raise ConnectionError(str(error)) from None

    def _connected(self) -> Producer:
        if self._producer is None:
            self._producer, self._surveyed = self._connect(), 0.0
        return self._producer

    def _connect(self) -> Producer:
        # A transaction outlives the daemon's patience, so a refused one means a second daemon.
        timeout = self._cluster.settings.patience + MINUTE
        batch_size = min(1 << 17, *self.limits.values()) // 2
        try:
            return self._cluster.producer(self._name, timeout, batch_size)
        except errors.KafkaError:
            # A broker that thaws may yet act on this attempt, and fence the next producer. So for
            # a while, only the commit ids show whether there is a second daemon.
            self._doubt_until = time.monotonic() + MINUTE
            raise

    def _send(self, producer: Producer, outbox: Outbox) -> None:
        offsets, headers = self._offsets_to_commit(outbox), self._bookmarks(outbox)
        producer.begin_transaction()
        output = (
            (self._topics[output], None, key, value, headers.get(number, []))
            for number, (output, key, value) in enumerate(outbox.messages)
        )
        sent = producer.send_all(output)
        sent += producer.send_all((*message, []) for message in self._fitted(outbox.internal))
        producer.confirm(sent)
        if offsets:
            producer.send_offsets_to_transaction(offsets, self._name)

    def _bookmarks(self, outbox: Outbox) -> dict[int, list[tuple[str, bytes]]]:
        """The headers of messages, by their places. A group's tasks keep their offsets in Kafka."""
        if self._name != self._cluster.settings.name:
            return {}
        bookmark = json.encode(
            Bookmark.at(self._name, outbox.commit_id, outbox.offsets, self._inputs)
        )
        last = {
            (output, number if output == "alerts" else None): number
            for number, (output, key, value) in enumerate(outbox.messages)
            if output in MARKED
            and len(key) + len(value or b"") + len(bookmark) < self.limits[output] // 2
        }
        return {number: [(HEADER, bookmark)] for number in last.values()}

    def _fitted(self, internal: list[Addressed]) -> Iterator[Addressed]:
        """Cut keyless messages to fit their topics. A `Changelog` cuts its own."""
        for message in internal:
            if message.key is None and message.value:
                *first, last = pieces(message.value, self._limit_of(message.topic))
                yield from (message._replace(key=CONTINUED, value=piece) for piece in first)
                yield message._replace(value=last)
            else:
                yield message

    def _offsets_to_commit(self, outbox: Outbox) -> dict[Partition, Any]:
        """Only partitions that still exist: a commit would wait for the others for ever."""
        names, topics = {topic for topic, _ in outbox.offsets}, self._inputs
        known = {partition for topic in topics.values() for partition in topic.partitions}
        if outbox.offsets.keys() - known or time.monotonic() - self._surveyed > _SURVEY_EVERY:
            topics = self._inputs = self._cluster.topics(names, visible=True)
            self._surveyed = time.monotonic()
        return {
            TopicPartition(*partition): OffsetAndMetadata(offset, outbox.commit_id, -1)
            for partition, offset in outbox.offsets.items()
            if partition[0] in topics and partition in topics[partition[0]].partitions
        }


def pieces(value: bytes, limit: int) -> list[bytes]:
    """One or more, which leave ample room for a key and Kafka's framing within a topic's limit."""
    return [value[start : start + limit // 2] for start in range(0, len(value) or 1, limit // 2)]
