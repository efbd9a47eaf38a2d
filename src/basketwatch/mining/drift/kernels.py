"""Counts pairs from the vertical index, and spares nearly all of them that count.

A pair *surges* in a group when its recent count is on a rung of a ladder, and is far above what
its baseline gives for that length of time. Two filters stand before the count, and neither can
hide a surge. A sketch bounds each pair's recent count from above. A pair that passes it is counted
once, and then given a countdown: the occurrences it needs before it could surge.
"""

from math import log

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.compiled import (
    Floats,
    Int32s,
    Int64s,
    Records,
    in_place_kernel,
    step,
)
from basketwatch.mining.table.queries import list_holders
from basketwatch.mining.table.state import State

ALL = 0
"""The group that every transaction is in, besides its own."""
LEFT_OUT = 0
"""The kind of a transaction that is in no group."""
MOST_ITEMS = 100
"""A larger transaction is left out: it is a bulk order, and would have too many pairs."""

GROUP, ONE, OTHER, RECENT, BASELINE, KEY = range(6)
"""The columns of a table of pairs."""

Bytes = NDArray[np.uint8]

_FULL = 255
_MOST_WORK = 4_000_000


@step
def _key(group: int, one: int, other: int) -> np.uint64:
    mixed = np.uint64((min(one, other) << 40) ^ (max(one, other) << 16) ^ group)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(32))


@step
def _bump(sketch: Bytes, key: np.uint64) -> int:
    """Count an occurrence in two cells of one cache line. The lower bounds the true count."""
    cell = key & np.uint64(len(sketch) - 1)
    twin = cell ^ (key >> np.uint64(58) | np.uint64(1))
    sketch[cell] += sketch[cell] < _FULL
    sketch[twin] += sketch[twin] < _FULL
    return min(sketch[cell], sketch[twin])  # type: ignore[no-any-return]


@in_place_kernel
def note(
    items: Int32s, group: int, least: int, salt: int, sketch: Bytes, waits: Int64s, due: Int64s
) -> int:
    """Count a transaction's pairs. Write those that must be counted exactly to `due`.

    `waits` holds (key, countdown), each in the one row that its key allows. `salt` sets the keys
    of one baseline apart from those of another.
    """
    count, least = 0, min(least, _FULL)
    for side in range(2):
        within = ALL if side else group
        for later in range(len(items)):
            for earlier in range(later):
                key = _key(within, items[later], items[earlier])
                bound, salted = _bump(sketch, key), np.int64(key >> np.uint64(1)) ^ salt
                if bound < least:
                    continue
                row = salted & (len(waits) - 1)
                if waits[row, 0] == salted and waits[row, 1] > 1:
                    waits[row, 1] -= 1
                    continue
                due[count, GROUP], due[count, KEY] = within, salted
                due[count, ONE], due[count, OTHER] = items[earlier], items[later]
                count += 1
    return count


@in_place_kernel
def fill(slots: Records, items: Int32s, chosen: Int32s, sketch: Bytes) -> None:
    """Count the pairs of these slots in an empty sketch."""
    for slot in chosen:
        start = slots[slot].start
        for side in range(2):
            within = ALL if side else slots[slot].group
            for later in range(start, start + slots[slot].size):
                for earlier in range(start, later):
                    _bump(sketch, _key(within, items[later], items[earlier]))


@in_place_kernel
def count(state: State, pairs: Int64s, edges: Floats) -> int:
    """Count each pair in the baseline [edges[0], edges[1]) and in the recent (edges[2], edges[3]].

    Stops once the work is great, and returns how many pairs it has counted.
    """
    work, holders, items, current = 0, 0, state.index.items, state.scratch.current
    for row in range(len(pairs)):
        if not row or current[0] != pairs[row, ONE] or current[1] != pairs[row, OTHER]:
            current[0], current[1] = pairs[row, ONE], pairs[row, OTHER]
            holders = list_holders(state, 2)
            work += min(items[current[0]].count, items[current[1]].count)
        group, recent, baseline = pairs[row, GROUP], 0, 0
        for slot in state.scratch.holders[:holders]:
            holder = state.window.slots[slot]
            if group in (ALL, np.int64(holder.group)) and holder.kind != LEFT_OUT:
                baseline += edges[0] <= holder.time < edges[1]
                recent += edges[2] < holder.time <= edges[3]
        pairs[row, RECENT], pairs[row, BASELINE] = recent, baseline
        work += 4 * holders
        if work > _MOST_WORK:
            return row + 1
    return len(pairs)


@in_place_kernel
def count_together(rows: Int64s, columns: Int64s, both: Int64s) -> None:
    """Count, above the diagonal of `both`, each two columns that are listed with one row."""
    first = 0
    for later in range(len(rows)):
        first = first if rows[first] == rows[later] else later
        for earlier in columns[first:later]:
            both[min(earlier, columns[later]), max(earlier, columns[later])] += 1


@step
def _rung(count: int) -> int:
    """The first rung at or above a count: each number up to 16, then eight to a doubling."""
    stride = 1
    while count > 16 * stride:
        stride *= 2
    return (count + stride - 1) // stride * stride


@step
def _surge_at(least: int, baseline: int, share: float, ratio: float, evidence: float) -> int:
    """The first count from `least` on that is a surge. `share` is recent time over all time."""
    recent = _rung(max(least, int(ratio * baseline * share / (1 - share))))
    while True:
        total = recent + baseline
        nats = recent * log(recent / (total * share))
        nats += baseline * log(max(baseline, 1) / (total * (1 - share)))
        if nats >= evidence and recent * (1 - share) >= ratio * baseline * share:
            return recent
        recent = _rung(recent + 1)


@in_place_kernel
def settle(
    pairs: Int64s, waits: Int64s, least: int, share: float, ratio: float, evidence: float
) -> int:
    """Give each counted pair its countdown, move those that surge to the front, and count them."""
    surges = 0
    for row in range(len(pairs)):
        recent, key = pairs[row, RECENT], pairs[row, KEY]
        needed = _surge_at(max(least, recent), pairs[row, BASELINE], share, ratio, evidence)
        waits[key & (len(waits) - 1), 0] = key
        waits[key & (len(waits) - 1), 1] = needed - recent
        if needed == recent:
            for column in range(KEY):
                pairs[surges, column] = pairs[row, column]
            surges += 1
    return surges
