"""A hash table that finds numbered records by their `key`, and never has to be made again.

This is linear hashing (Litwin, 1980): the table grows by one bucket at a time, which takes over
half of one older bucket. `chains[n]` holds the first record of bucket `n`, and the record that
follows record `n` in its own bucket. Both are counted from 1, so that 0 is none.
"""

import numpy as np

from basketwatch.mining.compiled import Int32s, Records, leading_zeros, prefetch, step
from basketwatch.mining.keys import key_of

ABSENT = -1
_FIRST, _NEXT = 0, 1


@step
def _bucket(buckets: int, key: int) -> int:
    mask, mixed = (1 << 64 - leading_zeros(np.uint64(buckets))) - 1, key_of(key)
    return mixed & mask if mixed & mask < buckets else mixed & mask >> 1


@step
def prefetch_bucket(chains: Int32s, buckets: int, key: int) -> None:
    prefetch(chains, 2 * _bucket(max(buckets, 1), key))


@step
def find(chains: Int32s, records: Records, buckets: int, key: int) -> int:
    """Return the record that has this key, or `ABSENT`."""
    number: int = chains[_bucket(buckets, key), _FIRST] - 1 if buckets else ABSENT
    while number != ABSENT and records[number].key != key:
        number = chains[number, _NEXT] - 1
    return number


@step
def _link(chains: Int32s, bucket: int, number: int) -> None:
    chains[number, _NEXT], chains[bucket, _FIRST] = chains[bucket, _FIRST], number + 1


@step
def insert(chains: Int32s, records: Records, buckets: int, number: int) -> int:
    """File a record under its key. Return how many buckets there now are: more than `number`."""
    while buckets <= number:
        halved = buckets - (1 << 63 - leading_zeros(np.uint64(buckets))) if buckets else 0
        moved, chains[halved, _FIRST], buckets = chains[halved, _FIRST] - 1, 0, buckets + 1
        while moved != ABSENT:
            following = chains[moved, _NEXT] - 1
            _link(chains, _bucket(buckets, records[moved].key), moved)
            moved = following
    _link(chains, _bucket(buckets, records[number].key), number)
    return buckets


@step
def remove(chains: Int32s, records: Records, buckets: int, number: int) -> None:
    row, column = _bucket(buckets, records[number].key), _FIRST
    while chains[row, column] != number + 1:
        row, column = chains[row, column] - 1, _NEXT
    chains[row, column] = chains[number, _NEXT]
