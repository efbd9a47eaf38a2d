"""Makes the arrays of a table, and makes them again with more room or less waste.

Each leaves about as much room as is in use, so the cost of copying is constant for each entry.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.compiled import Int32s, Int64s, in_place_kernel
from basketwatch.mining.table import rows
from basketwatch.mining.table.review import FEWEST_COUNTERS, power_of_two, reviewed
from basketwatch.mining.table.state import (
    CANDIDATE,
    CONTROL,
    FRAME,
    ITEM,
    QUEUE,
    ROW,
    SLOT,
    SUBSET,
    Queue,
    RowStore,
    Scratch,
    State,
    Transactions,
    VerticalIndex,
)

Array = TypeVar("Array", bound=NDArray[Any])

SPARE = 4096
"""Room beyond what is needed, so that a small table is seldom copied."""


def empty() -> State:
    window = Transactions(
        np.zeros(0, SLOT), np.zeros(0, "i4"), np.zeros(0, "i8"), np.zeros(0, "i8")
    )
    words, numbers = np.zeros(SPARE, "u8"), np.zeros(0, "i4")
    candidates, frames = np.zeros(0, CANDIDATE), np.zeros(0, FRAME)
    scratch = Scratch(candidates, frames, numbers, numbers, numbers, words, numbers, numbers)
    return State(np.zeros(1, CONTROL), window, _index(), _rows(0, 0), scratch, _queue(scratch))


def without_rows(state: State, count: int, entries: int) -> State:
    """Room for this many rows and entries, in place of the present ones."""
    state.control[["rows", "entries", "rows_used", "entries_used"]] = 0
    return state._replace(rows=_rows(count, entries))


def for_codes(state: State, slots: int, items: int, classes: int, size: int) -> State:
    """Room for this many slots, items and classes, and for a transaction of this size."""
    window, scratch = state.window, state.scratch
    grown = state._replace(
        window=window._replace(
            slots=_at_least(window.slots, slots),
            class_counts=_at_least(window.class_counts, classes),
        ),
        index=state.index._replace(items=_at_least(state.index.items, items)),
        scratch=scratch._replace(
            candidates=_at_least(scratch.candidates, size + 2),
            frames=_at_least(scratch.frames, size + 2),
            prefix=_at_least(scratch.prefix, size + 2),
            path=_at_least(scratch.path, size + 2),
            columns=_at_least(scratch.columns, 4 * (size + 2)),
            holders=_at_least(scratch.holders, slots),
            positions=_at_least(scratch.positions, slots),
        ),
    )
    if grown.scratch.path is not scratch.path or grown.window.slots is not window.slots:
        grown = grown._replace(queue=_queue(grown.scratch))
    return grown if grown.window.slots is window.slots else reviewed(grown)


def for_entries(state: State, more: int) -> tuple[State, int]:
    """Pack the transactions' entries, leave room for more, and say where that room starts.

    The old arrays stay as they were: a repair may need them, and nothing could make them again.
    """
    slots = state.window.slots.view("u1").copy().view(SLOT)
    live = np.flatnonzero(slots["indexed"])
    starts, sizes = slots["start"][live], slots["size"][live]
    used = int(sizes.sum())
    capacity = used + used // 2 + more + 4 * SPARE
    slots["start"][live] = packed = sizes.cumsum() - sizes
    items = gathered(state.window.items, starts, sizes, packed, capacity)
    utilities = gathered(state.window.utilities, starts, sizes, packed, capacity)
    return state._replace(
        window=state.window._replace(slots=slots, items=items, utilities=utilities)
    ), used


def for_postings(state: State) -> State:
    """Every list with room to grow, and the spare room for any transaction's lists to move."""
    items = state.index.items
    counts = items["count"].copy()
    spans = np.where(counts, counts + counts // 2 + 1, 0)
    ends = spans.cumsum()
    used = state.control["postings_used"] = int(ends[-1])
    capacity = 2 * used + 2 * len(state.scratch.path) + 16 * SPARE
    postings = gathered(state.index.postings, items["start"].copy(), counts, ends - spans, capacity)
    items["start"], items["end"] = ends - spans, ends
    return state._replace(index=state.index._replace(postings=postings))


def for_rows(state: State) -> State:
    """Only the rows at or above the floor, and room for more."""
    control = state.control[0]
    count, entries = int(control["rows"]), int(control["entries"])
    room = min(count, control["max_rows"] // 4), min(entries, control["max_entries"] // 4)
    packed = _rows(count + room[0], entries + room[1] + len(state.scratch.path))
    used = rows.repack(state.rows, packed, control["floor"])
    control["rows"], control["entries"] = control["rows_used"], control["entries_used"] = used
    return state._replace(rows=packed)


def for_walk(state: State) -> State:
    scratch = state.scratch
    columns, words = (
        np.zeros(2 * len(scratch.columns), "i4"),
        np.zeros(2 * len(scratch.words), "u8"),
    )
    return state._replace(scratch=scratch._replace(columns=columns, words=words))


def gathered(values: Array, starts: Int64s, sizes: Int32s, targets: Int64s, capacity: int) -> Array:
    """A new array, with each run `values[start:][:size]` at its target."""
    result: Any = np.empty(capacity, values.dtype)
    _copy_runs(values.view("i4"), starts, sizes, targets, values.itemsize // 4, result.view("i4"))
    return result  # type: ignore[no-any-return]


@in_place_kernel
def _copy_runs(
    values: Int32s, starts: Int64s, sizes: Int32s, targets: Int64s, scale: int, result: Int32s
) -> None:
    for run in range(len(starts)):
        start, target = scale * starts[run], scale * targets[run]
        for offset in range(scale * sizes[run]):
            result[np.uint64(target + offset)] = values[np.uint64(start + offset)]


def _index() -> VerticalIndex:
    bitmaps, (pairs, triples) = np.zeros((0, 0), "u8"), np.zeros((2, FEWEST_COUNTERS), "u2")
    return VerticalIndex(np.zeros(0, ITEM), np.zeros(0, "i4"), bitmaps, pairs, triples)


def _queue(scratch: Scratch) -> Queue:
    holders = np.zeros((QUEUE, len(scratch.positions) // 64 + 1), "u8")
    return Queue(np.zeros(QUEUE, SUBSET), np.zeros((QUEUE, len(scratch.path)), "i4"), holders)


def _rows(count: int, entries: int) -> RowStore:
    count, entries = count + SPARE, entries + 8 * SPARE
    by_items, by_holders = np.zeros((2, power_of_two(2 * count)), "i8")
    records, found = np.zeros(count, ROW), np.zeros(count, "i4")
    items, utilities = np.zeros(entries, "i4"), np.zeros(entries, "i8")
    return RowStore(records, items, utilities, by_items, by_holders, found)


def _at_least(array: Array, size: int) -> Array:
    if size <= len(array):
        return array
    grown: Any = np.zeros(max(size + size // 2, 64), array.dtype)
    grown.view("u1")[: array.nbytes] = array.view("u1")
    return grown  # type: ignore[no-any-return]
