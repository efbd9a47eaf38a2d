"""Records from many partitions, put back in the order in which they were written."""

from collections.abc import Hashable, Sequence
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

NEVER = -inf
"""Earlier than every record time."""

_NEIGHBOURS = 15
_timestamp, _value = attrgetter("timestamp"), attrgetter("value")


class _Queue:
    """What has been fetched from one partition and not yet released."""

    def __init__(self, rank: float) -> None:
        self.rank = rank
        self.records: list[Any] = []
        self.timestamps: NDArray[np.float64] = np.empty(0)
        self.bytes_each = 0.0

    def add(self, records: Sequence[Any]) -> None:
        self.records += records
        count = len(self.records)
        times = _rising(np.fromiter(map(_timestamp, self.records), np.int64, count))
        self.timestamps = times.astype(np.float64) + self.rank
        self.bytes_each = size_of(records) / len(records)

    def take(self, horizon: float) -> tuple[list[Any], NDArray[np.float64]]:
        count = int(np.searchsorted(self.timestamps, horizon, side="right"))
        records, self.records = self.records[:count], self.records[count:]
        timestamps, self.timestamps = self.timestamps[:count], self.timestamps[count:]
        return records, timestamps


class Merge:
    """Keeps the order within each partition, and goes by record time between them."""

    def __init__(self) -> None:
        self._queues: dict[Hashable, _Queue] = {}

    def __bool__(self) -> bool:
        return bool(self._queues)

    def __contains__(self, partition: Hashable) -> bool:
        return partition in self._queues

    def add(self, partition: Hashable, records: Sequence[Any], rank: float) -> None:
        """The partition's `rank`, from 0 up to 1, is added to its times. So no two of them tie."""
        self._queues.setdefault(partition, _Queue(rank)).add(records)

    def reach(self, partition: Hashable) -> float:
        """How far a partition with more to come has been read.

        That is its last record but one: only the next fetch shows if the last has a wrong time.
        """
        queue = self._queues.get(partition)
        return float(queue.timestamps[-2:][0]) if queue else NEVER

    def latest(self) -> float:
        return max((float(queue.timestamps[-1]) for queue in self._queues.values()), default=NEVER)

    def holding(self, size: int) -> set[Hashable]:
        """The partitions of which about `size` bytes or more are held."""
        return {p for p, q in self._queues.items() if len(q.records) * (q.bytes_each + 100) >= size}

    def release(self, horizon: float) -> tuple[list[Any], list[float]]:
        """Remove and return, in order, the records up to and including this time, and theirs."""
        taken = [queue.take(horizon) for queue in self._queues.values()]
        self._queues = {p: queue for p, queue in self._queues.items() if queue.records}
        records: list[Any] = []
        for part, _ in taken:
            records += part
        if not records:
            return [], []
        timestamps = np.concatenate([timestamps for _, timestamps in taken])
        order = np.argsort(timestamps, kind="stable")
        return list(map(records.__getitem__, order.tolist())), timestamps[order].tolist()


def size_of(records: Sequence[Any]) -> int:
    """Add up the bytes of their values."""
    return sum(map(len, filter(None, map(_value, records))))


def _rising(timestamps: NDArray[np.int64]) -> NDArray[np.int64]:
    """Times that never fall, and are the given ones if those do not.

    Each record is given the median time of its neighbours. Otherwise one producer whose clock is
    fast would hold back everything behind it in the partition.
    """
    if (timestamps[:-1] <= timestamps[1:]).all():
        return timestamps
    padded = np.pad(timestamps, _NEIGHBOURS, constant_values=(timestamps.min(), timestamps[-1]))
    around = sliding_window_view(padded, 2 * _NEIGHBOURS + 1)
    return np.maximum.accumulate(np.partition(around, _NEIGHBOURS)[:, _NEIGHBOURS])
