"""Unpacking fetched batches, against kafka-python's own reading of them."""

import contextlib

from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.record import MemoryRecords, MemoryRecordsBuilder

from basketwatch.kafka.clients import Fetcher, _Fetcher
from basketwatch.kafka.records import RecordBatch, unpack

FIELDS = ("topic", "partition", "offset", "timestamp", "key", "value", "headers")
nullable = st.none() | st.binary(max_size=300)
headers = st.lists(st.tuples(st.text(max_size=5), nullable), max_size=2)
records = st.lists(st.tuples(st.integers(0, 2**42), nullable, nullable, headers), min_size=1)
batches = st.lists(st.tuples(st.sampled_from([1, 2, 2, 2]), st.integers(0, 4), records), max_size=4)


def fetched(batches):
    """Bytes as a broker sends them. Each batch has a version of the format, and a codec."""
    data, offset = b"", 0
    for magic, codec, records in batches:
        builder = MemoryRecordsBuilder(magic, codec * (magic == 2), 1 << 20, offset * (magic < 2))
        for timestamp, key, value, headers in records:
            builder.append(timestamp, key, value, headers if magic == 2 else [])
        builder.close()
        data += offset.to_bytes(8) + builder.buffer()[8:]
        offset += len(records) + 3
    return data


def taken(fetcher, data, start):
    part = fetcher.PartitionRecords(start, TopicPartition("reads", 2), MemoryRecords(data))
    found = [[getattr(record, name) for name in FIELDS] for record in part.take()]
    return found, part.next_fetch_offset


@given(batches, st.integers(0, 8))
def test_records_and_the_next_offset_are_as_the_library_reads_them(batches, start):
    assert taken(_Fetcher, fetched(batches), start) == taken(Fetcher, fetched(batches), start)


@given(records, st.data())
def test_damaged_bytes_are_refused_or_read_within_their_bounds(records, data):
    damaged = bytearray(fetched([(2, 0, records)])[61:])
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    end = data.draw(st.just(len(damaged)) | st.integers(0, len(damaged)))
    with contextlib.suppress(ValueError):  # A read out of bounds would be an IndexError.
        batch = RecordBatch(memoryview(damaged)[:end], len(records), 0, 0, True)
        unpack("reads", 0, [batch], 0)
        assert end == len(damaged) or damaged != fetched([(2, 0, records)])[61:]
