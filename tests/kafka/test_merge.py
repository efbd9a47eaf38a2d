from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from basketwatch.kafka.merge import Merge
from basketwatch.kafka.sender import Timestamps


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    value: bytes = b"."


def merged(partitions, fetch):
    """Fetch a few records at a time, and release as far as every unfinished partition has come."""
    left = {
        p: [Record(p, *r) for r in enumerate(timestamps)] for p, timestamps in enumerate(partitions)
    }
    merge, released = Merge(), []
    while merge or any(left.values()):
        for partition, records in left.items():
            if records:
                merge.add(partition, records[:fetch], partition / len(left))
                del records[:fetch]
        horizon = min((merge.reach(p) for p in left if left[p]), default=merge.latest())
        released += merge.release(horizon)[0]
    return released


partitions = st.lists(st.lists(st.integers(-1, 50), max_size=40), max_size=4)


@given(partitions, st.integers(1, 10))
def test_ordered_partitions_merge_by_time_and_then_by_rank(partitions, fetch):
    order = [(one.timestamp, one.partition) for one in merged(map(sorted, partitions), fetch)]
    assert order == sorted(
        (timestamp, p) for p, timestamps in enumerate(partitions) for timestamp in timestamps
    )


@given(partitions, st.integers(1, 10))
def test_each_partition_keeps_its_order_whatever_the_times(partitions, fetch):
    released = merged(partitions, fetch)
    for number, timestamps in enumerate(partitions):
        assert [r.offset for r in released if r.partition == number] == list(range(len(timestamps)))


def test_a_producer_with_a_fast_clock_does_not_hold_back_its_partition():
    reads = [n + 3000 if n % 10 == 5 else n for n in range(1000)]
    released = merged([reads, range(1000)], fetch=200)
    assert max(abs(place / 2 - record.offset) for place, record in enumerate(released)) < 10


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(0, 2)), max_size=60))
def test_stamps_order_events_to_within_a_second(steps):
    timestamps, event_time, now, stamped = Timestamps(after=20), 0.0, 0, []
    for later, slower in steps:
        event_time, now = event_time + later, now + slower
        stamped.append((timestamps.next(event_time, now), event_time))
        assert stamped[-1][0] >= max(now, 21)
    for timestamp, time in stamped:
        assert all(
            other < time + 1 for other_timestamp, other in stamped if other_timestamp <= timestamp
        )


def test_a_wrong_time_at_the_end_of_a_fetch_is_not_passed_on():
    merge, timestamps = Merge(), []
    for start in (0, 100):
        times = [9999 if n == 99 else n for n in range(start, start + 100)]
        merge.add(0, [Record(0, start + n, time) for n, time in enumerate(times)], 0)
        timestamps += merge.release(merge.reach(0))[1]
    assert len(timestamps) == 199
    assert max(timestamps) < 200
