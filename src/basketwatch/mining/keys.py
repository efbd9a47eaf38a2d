"""Hash keys for integers and for sets of them."""

import numpy as np

from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel, step, wide


def numbered(values: Int64s) -> tuple[Int32s, Int64s]:
    """Number values by first appearance, in O(n). Also say where each number first appears.

    >>> numbered(np.array([70, -5, 70, 2**40]))
    (array([0, 1, 0, 2], dtype=int32), array([0, 1, 3]))
    """
    values = values.view()
    values.flags.writeable = False  # One compiled kernel then serves a frame's own memory too.
    numbers, size, distinct = np.empty(len(values), np.int32), 1 << 12, -1
    while distinct < 0:
        size = min(16 * size, 4 << len(values).bit_length())
        cells, firsts = np.zeros((size, 2), np.int64), np.empty(size // 4, np.int64)
        distinct = _number(values, cells, numbers, firsts)
    return numbers, firsts[:distinct]


@in_place_kernel
def _number(values: Int64s, cells: Int64s, numbers: Int32s, firsts: Int64s) -> int:
    """A cell holds a value and its number plus one. Return -1 if `firsts` is too short."""
    distinct, mask = 0, np.uint64(len(cells) - 1)
    for index, value in enumerate(values):
        at = np.uint64(key_of(value)) & mask
        while cells[at, 1] and cells[at, 0] != value:
            at = (at + np.uint64(1)) & mask
        if not cells[at, 1]:
            if distinct == len(firsts):
                return -1
            firsts[distinct], cells[at, 0], cells[at, 1] = index, value, distinct + 1
            distinct += 1
        numbers[index] = cells[at, 1] - 1
    return distinct


@step
def key_of(code: int) -> int:
    """Return 32 well-mixed bits for an item or a slot. A set's key is the sum of its members'."""
    mixed = np.uint64(code + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return wide(mixed >> np.uint64(32))
