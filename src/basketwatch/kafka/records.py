"""Fetched record batches, taken apart in one pass of a kernel.

kafka-python builds two objects for each record in Python, which costs more than all that the
daemon then does with a read. The layout is "Record" in Kafka's "Message Format" documentation.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from kafka.record.util import decode_varint
from msgspec import Struct
from numpy.typing import NDArray

from basketwatch.mining.compiled import Int64s, object_kernel, routine

_TIMESTAMP, _OFFSET, _KEY, _VALUE, _HEADERS, _COLUMNS = 0, 1, 2, 4, 6, 8
"""The columns that `_locate` fills. The last three each have a start and an end, or -1 for null."""


class Fetched(Struct, gc=False):
    """A record of a topic."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    packed_headers: bytes | None

    @property
    def headers(self) -> list[tuple[str, bytes | None]]:
        """Unpack the headers, which few formats look at."""
        packed, at = self.packed_headers or b"", 0
        parts: list[bytes | None] = []
        while at < len(packed):
            size, at = decode_varint(packed, at)
            parts.append(packed[at : at + size] if size >= 0 else None)
            at += max(size, 0)
        names = ((name or b"").decode(errors="replace") for name in parts[::2])
        return list(zip(names, parts[1::2], strict=False))


class RecordBatch(NamedTuple):
    """What a batch's header says, and its records, no longer compressed."""

    records: memoryview
    size: int
    base_offset: int
    base_timestamp: int
    has_own_times: bool
    """False if the broker has given them all the time at which it appended them."""


def unpack(topic: str, partition: int, batches: Sequence[RecordBatch], start: int) -> list[Fetched]:
    """List the records from offset `start` on. Raises ValueError if they are malformed."""
    if not batches:
        return []
    parts, sizes, base_offsets, base_timestamps, has_own_times = zip(*batches, strict=True)
    data = b"".join(parts)
    if min(sizes) < 0 or sum(sizes) > len(data):
        raise ValueError("a record batch has fewer records than it says")
    found = np.empty((_COLUMNS, sum(sizes)), np.int64)
    if _locate(np.frombuffer(data, np.uint8), found) != len(data):
        raise ValueError("a record batch is malformed")
    found[_OFFSET] += np.repeat(base_offsets, sizes)
    found[_TIMESTAMP] *= np.repeat(has_own_times, sizes)
    found[_TIMESTAMP] += np.repeat(base_timestamps, sizes)
    found = found[:, found[_OFFSET].searchsorted(start) :]
    keys, values, headers = (_cut(data, *found[at : at + 2]) for at in (_KEY, _VALUE, _HEADERS))
    numbers = found[_OFFSET].tolist(), found[_TIMESTAMP].tolist()
    return list(map(Fetched, repeat(topic), repeat(partition), *numbers, keys, values, headers))


def _cut(data: bytes, starts: Int64s, ends: Int64s) -> list[bytes | None]:
    if ends.max(initial=-1) < 0:
        return [None] * len(ends)
    bounds = zip(starts.tolist(), ends.tolist(), strict=True)
    return [data[start:end] if end >= 0 else None for start, end in bounds]


@object_kernel
def _locate(data: NDArray[np.uint8], found: Int64s) -> int:
    """Fill a column of `found` for each record. Give where the last ends, or -1 for a fault."""
    at = 0
    for record in range(found.shape[1]):
        length, at = _varint(data, at)
        if not 0 < length <= len(data) - at:
            return -1
        end = at + length
        found[_TIMESTAMP, record], at = _varint(data, at + 1)  # The first byte is unused.
        found[_OFFSET, record], at = _varint(data, at)
        for field in range(_KEY, _HEADERS, 2):
            size, at = _varint(data, at)
            if size > end - at:
                return -1
            found[field, record], found[field + 1, record] = at, at + size if size >= 0 else -1
            at += max(size, 0)
        count, at = _varint(data, at)
        if at > end:
            return -1
        found[_HEADERS, record], found[_HEADERS + 1, record] = at, end if count else -1
        at = end
    return at


@routine
def _varint(data: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """Read a zigzag number, and give where it ends. If it does not end, that is past the data."""
    number = shift = 0
    while at < len(data) and shift < 64:
        byte, at = np.int64(data[at]).item(), at + 1
        number |= (byte & 127) << shift
        if byte < 128:
            return ((number >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(number & 1), at
        shift += 7
    return 0, len(data) + 1
