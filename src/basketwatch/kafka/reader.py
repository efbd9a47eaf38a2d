"""Reading from a position that a checkpoint stores, through outages and deleted records."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from kafka import TopicPartition, errors
from msgspec import Struct

from basketwatch.kafka.cluster import (
    LATEST,
    PASSING,
    STALLED,
    Cluster,
    Offsets,
    Partition,
    Topic,
)

FETCH_BYTES = 4 << 20
_SURVEY_EVERY = 3.0


class Pace(NamedTuple):
    """A fetch waits this long for this much."""

    milliseconds: int
    bytes: int


EAGER = Pace(100, 1)
RELAXED = Pace(250, 1 << 16)
"""For the many readers of a worker: each request costs more than its few records would."""


class Position(Struct):
    """How far the input has been given out: the next offset of each partition."""

    offsets: Offsets = {}
    topic_ids: dict[str, str] = {}


class Gap(NamedTuple):
    """Input that cannot be read any more."""

    source: str
    reason: str


class Batch(NamedTuple):
    records: list[Any]
    idle: float = 0.0
    """The wall time that has passed with the input caught up, once these records are used."""
    timestamps: Sequence[float] = ()
    """The record times by which an `InputReader` put them in order."""


class Reader(ABC):
    """Reads those partitions of the topics whose numbers are `wanted`."""

    def __init__(
        self,
        cluster: Cluster,
        topics: Iterable[str],
        position: Position,
        wanted: Callable[[int], bool],
        pace: Pace,
    ) -> None:
        self.position = position
        self.gaps: list[Gap] = []
        """For the caller to report and clear."""
        self.hurried = False
        """While True, `read` does not wait for records that are yet to be written."""
        self.seen = self.clear = 0.0
        """Wall times. All that has been given out was in Kafka by `seen`, and all that was in
        Kafka by `clear` has been given out."""
        self._cluster, self._names, self._wanted = cluster, list(topics), wanted
        self._pace = pace
        self._consumer: Any = None
        self._topics: dict[str, Topic] = {}
        self._stop: Offsets | None = None
        self._ends: Offsets = {}
        self._fetched: Offsets = {}
        self._surveyed = self._asked = 0.0
        self._failing: float | None = None
        """Since when `read` has failed with this consumer."""
        self._short: float | None = None
        """Since when Kafka has shown fewer offsets than were read."""

    def ends(self) -> Offsets:
        """Find where the committed input ends, once the transactions that are open have ended.

        Kafka confirms a commit a moment before its records can be read. A transaction that stays
        open for long is left out.
        """
        self._open()
        written, deadline = self._cluster.offsets(self._names, LATEST), time.monotonic() + STALLED
        while True:
            ends = dict(self._consumer.end_offsets(list(self._fetched)))
            if (
                all(at >= written.get(p, 0) for p, at in ends.items())
                or time.monotonic() > deadline
            ):
                return ends
            time.sleep(0.05)

    def stop_at(self, stop: Offsets | None) -> None:
        """Give out only records before these offsets or, with None, all of them."""
        self._stop = stop
        self.close()

    @property
    def lag(self) -> int:
        """The offsets still to be given out, with those that wait behind an open transaction."""
        return sum(
            max(0, max(end, self._consumer.highwater(p) or 0) - self.position.offsets[p])
            for p, end in self._ends.items()
        )

    @property
    def stopped(self) -> bool:
        """Whether all that comes before the stop has been given out."""
        reached = all(self.position.offsets[p] >= end for p, end in self._ends.items())
        return self._stop is not None and bool(self._asked) and reached

    def read(self) -> Batch:
        """The next records, if any come soon. Raises ConnectionError if it is worth retrying."""
        try:
            batch = self._read()
        except (ConnectionError, *PASSING) as error:
            self._surveyed, self._failing = 0.0, self._failing or time.monotonic()
            if time.monotonic() - self._failing > STALLED:
                self.close()  # A consumer asks only the brokers that it last heard of.
            raise ConnectionError(str(error)) from None
        self._failing = None
        return batch

    def close(self) -> None:
        """Drop the consumer and what it has fetched. The next `read` resumes at `position`."""
        if self._consumer is not None:
            self._consumer.close(timeout_ms=0)
        self._consumer, self._ends, self._fetched, self._asked = None, {}, {}, 0.0
        self._failing = None

    @abstractmethod
    def _read(self) -> Batch: ...

    @abstractmethod
    def _hold(self, partition: Partition, records: list[Any]) -> None:
        """Keep what has been fetched, until it is given out."""

    def _behind(self) -> list[Partition]:
        return [
            partition for partition, end in self._ends.items() if self._fetched[partition] < end
        ]

    def _ask_ends(self) -> float:
        """Returns the time since the broker last answered this."""
        ends = self._consumer.end_offsets(list(self._fetched), timeout_ms=2000)
        if self._stop is not None:
            ends = {p: min(end, self._stop.get(p, 0)) for p, end in ends.items()}
        before, self._asked, self._ends = self._asked, time.monotonic(), ends
        return self._asked - before

    def _fetch(self, paused: set[Any]) -> None:
        consumer, stop = self._consumer, self._stop
        if stop is not None:
            paused.update(p for p, at in self._fetched.items() if at >= stop.get(p, 0))
        consumer.resume(*consumer.paused() - paused)
        consumer.pause(*paused)
        wait = 0 if self.hurried and not self._behind() else self._pace.milliseconds
        try:
            polled = consumer.poll(timeout_ms=wait, max_records=1 << 30)
        except errors.AuthorizationError:
            raise
        except Exception as error:  # a consumer that has failed to unpack a batch would spin
            unread = ", ".join(f"{named(p)}:{self._fetched[p]}" for p in self._behind())
            self.close()
            raise ConnectionError(f"cannot read at {unread}: {error!r}") from None
        for partition in polled.keys() | set(self._behind()) - paused:
            at, records = consumer.position(partition, timeout_ms=0), polled.get(partition)
            if stop is not None and at > stop[partition]:
                at = stop[partition]
                records = [record for record in records or () if record.offset < at]
            self._fetched[partition] = at
            if records:
                self._hold(partition, records)

    def _survey(self) -> None:
        """Start over from `position` if partitions were added, or a topic was made again."""
        if time.monotonic() - self._surveyed > _SURVEY_EVERY:
            topics = self._cluster.topics(self._names)
            if topics != self._topics:
                self.close()
            if missing := [name for name in self._names if name not in topics]:
                raise ConnectionError(f"topic {missing[0]!r} has been deleted")
            self._topics, self._surveyed = topics, time.monotonic()

    def _open(self) -> None:
        if self._consumer is not None:
            return
        self._surveyed = 0.0
        self._survey()
        every = (partition for topic in self._topics.values() for partition in topic.partitions)
        partitions = [TopicPartition(*p) for p in every if self._wanted(p[1])]
        consumer = self._cluster.consumer(
            fetch_max_wait_ms=self._pace.milliseconds,
            fetch_min_bytes=self._pace.bytes,
            fetch_max_bytes=FETCH_BYTES,
            max_partition_fetch_bytes=FETCH_BYTES // max(8, len(partitions)),
        )
        try:
            consumer.assign(partitions)
            self._reconcile(consumer.beginning_offsets(partitions), self._written(consumer))
        except Exception:
            consumer.close(timeout_ms=0)
            raise
        self._consumer, self._fetched = consumer, {p: self.position.offsets[p] for p in partitions}
        for partition, offset in self._fetched.items():
            consumer.seek(partition, offset)

    def _written(self, consumer: Any) -> Offsets:
        """Where the partitions end. That Kafka has lost offsets is believed only if it stays so.

        A broker that was frozen answers for a moment as the leader that it no longer is.
        """
        ends = dict(consumer.end_offsets(list(consumer.assignment())))
        ids, offsets = self.position.topic_ids, self.position.offsets
        same = {name for name, topic in self._topics.items() if ids.get(name, topic.id) == topic.id}
        read = {p: offsets.get(p, 0) for p in ends if p[0] in same}
        if any(at > ends[p] for p, at in read.items()):
            written = self._cluster.offsets(self._names, LATEST)  # with open transactions
            ends = {p: max(end, written[p]) for p, end in ends.items()}
        if short := [p for p, at in read.items() if at > ends[p]]:
            self._short = self._short or time.monotonic()
            if time.monotonic() - self._short < STALLED:
                raise ConnectionError(f"{named(short[0])} ends before what was read of it")
        self._short = None
        return ends

    def _reconcile(self, firsts: Offsets, ends: Offsets) -> None:
        """Move `position` to where Kafka has records, and note what that passes over."""
        offsets, ids = self.position.offsets, self.position.topic_ids
        for name, topic in self._topics.items():
            if ids.setdefault(name, topic.id) != topic.id:
                ids[name] = topic.id
                for partition in [p for p in offsets if p[0] == name]:
                    del offsets[partition]
                reason = "the topic was deleted and made again: what was unread in it is lost"
                self.gaps.append(Gap(f"{name}:{topic.id}", reason))
        for partition, first in firsts.items():
            at, end = offsets.get(partition, first), ends[partition]
            offsets[partition] = min(max(at, first), max(end, first))
            if at < first:
                reason = f"Kafka deleted {first - at} offsets before they were read into the window"
                self._pass_over(partition, Gap(f"{named(partition)}:{at}-{first - 1}", reason))
            elif at > offsets[partition]:
                reason = f"Kafka lost {at - end} offsets that were read: reading on from its end"
                self._pass_over(partition, Gap(f"{named(partition)}:{end}-{at - 1}", reason))

    def _pass_over(self, partition: Partition, gap: Gap) -> None:
        self.gaps.append(gap)


def named(partition: Partition) -> str:
    return f"{partition[0]}:{partition[1]}"
