"""Ways to make and copy flat arrays, which all the miners share."""

from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel

Array = TypeVar("Array", bound=NDArray[Any])

_SLOW_TO_COPY, _MOST_RESERVED = 2**24, 2**30


def record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def aligned(shape: tuple[int, ...], dtype: DTypeLike, make: Any = np.empty) -> NDArray[Any]:
    """Make an array that starts a cache line, so that no block of it straddles two."""
    memory = make(prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def at_least(array: Array, size: int, *, exactly: bool = False) -> Array:
    """Lengthen an array with zeros if it is shorter than `size`: to that, or to half as much again.

    A large array is made at the start of up to eight times the memory that it needs, so that it
    can grow with no copy. The system gives a process only the pages that it writes to.
    """
    if size <= len(array):
        return array
    shape = (int(size if exactly else max(size + size // 2, 64)), *array.shape[1:])
    needed, memory = prod(shape) * array.itemsize, array.base
    if not isinstance(memory, np.ndarray) or memory.dtype != np.uint8 or len(memory) < needed + 64:
        reserved = 64 if needed < _SLOW_TO_COPY else min(7 * needed, _MOST_RESERVED)
        memory = np.zeros(needed + reserved, np.uint8)
        memory[-memory.ctypes.data % 64 :][: array.nbytes] = array.reshape(-1).view(np.uint8)
    return np.ndarray(shape, array.dtype, memory, -memory.ctypes.data % 64)  # type: ignore[return-value]


def starts_for(sizes: NDArray[Any]) -> Int64s:
    """Say where each run of these sizes starts if they are joined, and last where they end."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def joined(values: Array, starts: Int64s, sizes: NDArray[Any]) -> Array:
    """Join the runs `values[start:][:size]` in a new array."""
    targets = starts_for(sizes)
    return gathered(values, starts, sizes, targets, targets[-1])


def gathered(
    values: Array, starts: Int64s, sizes: NDArray[Any], targets: Int64s, capacity: int
) -> Array:
    """Make a new array, with each run `values[start:][:size]` at its target."""
    result: Any = np.empty(capacity, values.dtype)
    sizes, scale = np.ascontiguousarray(sizes, np.int32), values.itemsize // 4
    _copy_runs(values.view("i4"), starts, sizes, targets, scale, result.view("i4"))
    return result  # type: ignore[no-any-return]


@in_place_kernel
def _copy_runs(
    values: Int32s, starts: Int64s, sizes: Int32s, targets: Int64s, scale: int, result: Int32s
) -> None:
    for run in range(len(starts)):
        start, target = scale * starts[run], scale * targets[run]
        for offset in range(scale * sizes[run]):
            result[np.uint64(target + offset)] = values[np.uint64(start + offset)]
