"""A hash table from 32-bit keys to row numbers. Several rows may have one key.

A bucket is one cache line, and all its keys are compared at once:

    cells  0 to 6   keys, with the lowest bit set; 0 if free
    cell   7        how many rows found this bucket full, and went on to the next
    cells  8 to 14  the rows of those keys, each plus one

So a change or a search is O(1), and nearly always takes no branch that could be mispredicted.
"""

import numpy as np

from basketwatch.mining.arrays import at_least
from basketwatch.mining.blocks import equal_among_8
from basketwatch.mining.compiled import Int32s, step, trailing_zeros

SIZE, OVERFLOW, ROWS = 16, 7, 8
_PLACES = 0b1111111


def emptied(cells: Int32s, rows: int) -> Int32s:
    """Clear a table, and give it space for so many rows."""
    cells.fill(0)
    return at_least(cells, SIZE * (rows // 4 + 64), exactly=True)


@step
def home(cells: Int32s, key: int) -> int:
    """Say where the first bucket for a key starts."""
    return ((key & 0xFFFFFFFF) * (len(cells) >> 4) >> 32) * SIZE


@step
def following(cells: Int32s, bucket: int) -> int:
    return bucket + SIZE if bucket + SIZE < len(cells) else 0


@step
def matches(cells: Int32s, bucket: int, key: int) -> int:
    """Return a bit for each place of a bucket that has this key."""
    return equal_among_8(cells, bucket, key | 1) & _PLACES


@step
def row_at(cells: Int32s, bucket: int, places: int) -> int:
    """Return the row in the first of these places, or NONE if there are no places."""
    return int(cells[np.uint64(bucket + ROWS + trailing_zeros(places | _PLACES + 1))]) - 1


@step
def likely(cells: Int32s, key: int) -> int:
    """Return the first row that has this key, or NONE."""
    bucket = home(cells, key)
    while cells[np.uint64(bucket + OVERFLOW)] and not matches(cells, bucket, key):
        bucket = following(cells, bucket)
    return row_at(cells, bucket, matches(cells, bucket, key))


@step
def put(cells: Int32s, key: int, row: int) -> int:
    """File a row, and return its cell."""
    bucket = home(cells, key)
    while not equal_among_8(cells, bucket, 0) & _PLACES:
        cells[bucket + OVERFLOW] += 1
        bucket = following(cells, bucket)
    cell = bucket + trailing_zeros(equal_among_8(cells, bucket, 0))
    cells[np.uint64(cell)], cells[np.uint64(cell + ROWS)] = key | 1, row + 1
    return cell


@step
def cell_of(cells: Int32s, key: int, row: int) -> int:
    bucket = home(cells, key)
    while not equal_among_8(cells, bucket + ROWS, row + 1):
        bucket = following(cells, bucket)
    return bucket + trailing_zeros(equal_among_8(cells, bucket + ROWS, row + 1))


@step
def erase(cells: Int32s, key: int, cell: int) -> None:
    cells[np.uint64(cell)] = cells[np.uint64(cell + ROWS)] = 0
    bucket = home(cells, key)
    while bucket != cell & -SIZE:
        cells[bucket + OVERFLOW] -= 1
        bucket = following(cells, bucket)
