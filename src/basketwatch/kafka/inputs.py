"""The input topics as one stream, in the order of record time.

A record is released only when nothing written before it can still be unread. So each turn asks
the broker where the partitions end, fetches from those that have more, and releases what was
already held when it asked, as far as every partition with more has been read. An idle partition
has no more, and holds nobody back. Records of one millisecond go in the order of their topics, as
given, and then of their partitions.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from basketwatch.kafka.cluster import Cluster, Offsets, Partition
from basketwatch.kafka.merge import Merge, size_of
from basketwatch.kafka.reader import EAGER, FETCH_BYTES, Batch, Pace, Position, Reader, named

_BATCH_BYTES = 1 << 18
_SETTLE, _GATHER = 0.02, 0.005
"""The pause in which a producer's commit reaches all of its partitions; and that for the rest."""
_UNSURE = 0.2
"""For other readers, which cannot ask again, `clear` leaves out this much more."""
_LONGEST_IDLE = 1.0
"""A longer time between two answers of the broker was an outage or a backlog, not idleness."""


class InputReader(Reader):
    def __init__(
        self,
        cluster: Cluster,
        topics: Iterable[str],
        position: Position,
        wanted: Callable[[int], bool] = lambda number: True,
        pace: Pace = EAGER,
    ) -> None:
        super().__init__(cluster, topics, position, wanted, pace)
        self._merge = Merge()
        self._settled = 0.0
        self._released: deque[Batch] = deque()
        self._mark: tuple[float, Offsets] | None = None
        """The next value of `clear`, and where the partitions ended then."""

    def close(self) -> None:
        super().close()
        self._merge, self._mark = Merge(), None
        self._released.clear()

    def _read(self) -> Batch:
        if not self._released:
            self._turn()
        batch = self._released.popleft() if self._released else Batch([])
        offsets, records = self.position.offsets, batch.records
        offsets.update(_offsets_after(records, len(self._fetched)))
        if not self._released:  # also pass the offsets that transaction markers take
            offsets.update((p, at) for p, at in self._fetched.items() if p not in self._merge)
        if self._mark and all(offsets[p] >= end for p, end in self._mark[1].items()):
            self.clear, self._mark = self._mark[0], None
        return batch

    def _hold(self, partition: Partition, records: list[Any]) -> None:
        every = [p for name in self._names for p in self._topics[name].partitions]
        self._merge.add(partition, records, rank=every.index(partition) / len(every))
        # A commit's marker takes an offset, but is no record.
        marked = self._fetched[partition] - records[0].offset > len(records)
        self._settled = max(self._settled, time.monotonic() + (_SETTLE if marked else _GATHER))

    def _turn(self) -> None:
        self._survey()
        self._open()
        if not self._behind():
            if not self._merge and self._stop is None and not self.hurried:
                self._poll()
            if self._merge:
                time.sleep(max(0.0, self._settled - time.monotonic()))
        held, now, waited = self._merge.latest(), time.time(), self._ask_ends()
        if self._stop is None:
            self._mark = self._mark or (now - _UNSURE, self._ends)
        deadline = time.monotonic() + 10 * self._pace.milliseconds / 1000
        if self._behind():
            self._poll()
        while unread := [p for p in self._behind() if p not in self._merge]:
            if time.monotonic() > deadline:
                raise ConnectionError(f"no records come from {named(unread[0])}")
            self._poll()
        behind = self._behind()
        records, timestamps = self._merge.release(min([held, *map(self._merge.reach, behind)]))
        self._released.extend(_batches(records, timestamps))
        if records:
            self.seen = time.time()
        if not behind and self._stop is None and waited < _LONGEST_IDLE:
            self._released.append(Batch([], waited))

    def _poll(self) -> None:
        self._fetch(self._merge.holding(FETCH_BYTES // max(1, len(self._fetched))))


def _offsets_after(records: list[Any], partitions: int) -> Offsets:
    """Find the offset that follows the last of these records in each of their partitions."""
    offsets: Offsets = {}
    for record in reversed(records):
        if (partition := (record.topic, record.partition)) not in offsets:
            offsets[partition] = record.offset + 1
            if len(offsets) == partitions:
                break
    return offsets


def _batches(records: list[Any], timestamps: list[float]) -> Iterator[Batch]:
    """Of about the same bytes, since a record may hold one event or thousands."""
    count = 1 + _BATCH_BYTES * len(records) // (size_of(records) + 100 * len(records) + 1)
    for start in range(0, len(records), count):
        yield Batch(records[start : start + count], timestamps=timestamps[start : start + count])
