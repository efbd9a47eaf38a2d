"""The kernel that stores, retracts and expires transactions.

Slots are used again in the order in which they left, and runs of entries by their size. So nothing
is ever moved, and a window that is full allocates nothing.
"""

import numpy as np

from basketwatch.mining import hashing
from basketwatch.mining.compiled import (
    Int32s,
    Int64s,
    Record,
    Records,
    in_place_kernel,
    leading_zeros,
    routine,
    stage,
    step,
    wide,
)
from basketwatch.mining.window import order
from basketwatch.mining.window.state import (
    ADD,
    ADVANCE,
    BLOCK,
    EXPIRED,
    HELD,
    OVERREAD,
    PUT,
    RETRACT,
    RETRACTED,
    WindowState,
)

NEEDS_SPACE = -1
_AHEAD = 8
LAST_RANK = 2**63 - 1


@in_place_kernel
def carry_out(window: WindowState, heads: Records, items: Int32s, utilities: Int64s) -> int:
    """Go on from change `done`, and return the length of the journal, or `NEEDS_SPACE`.

    Each change is made whole or not at all.
    """
    control = window.control[0]
    while control.done < len(heads):
        head, first = heads[control.done], control.entries_done
        length = head.size + head.notes
        if (
            (control.reused == control.released and control.slots_used == len(window.slots))
            or control.entries_used + 2 * length + OVERREAD > len(window.items)
            or control.steps + control.size + 2 > len(window.journal)
        ):
            return NEEDS_SPACE
        if head.action in (ADD, ADVANCE) and not np.isnan(head.time):
            _advance(window, head.time)
        if head.key:
            ahead = heads[min(control.done + _AHEAD, len(heads) - 1)].key
            hashing.prefetch_bucket(window.chains, control.buckets, ahead)
            held = hashing.find(window.chains, window.slots, control.buckets, head.key)
            if held != hashing.ABSENT:
                _leave(window, held, RETRACTED)
        if head.action not in (RETRACT, ADVANCE):
            _admit(window, head, items[first : first + length], utilities[first : first + length])
        control.done, control.entries_done = control.done + 1, first + length
    control.done = control.entries_done = 0
    steps: int = control.steps
    return steps


@stage
def _advance(window: WindowState, now: float) -> None:
    control = window.control[0]
    control.now = max(control.now, now)
    horizon = control.now - control.span
    while control.size > control.most or (
        control.size and window.slots[window.heap[0]].time <= horizon
    ):
        _leave(window, wide(window.heap[0]), EXPIRED)
    if horizon >= control.expired_time and horizon > -np.inf:
        control.expired_time, control.expired_rank = horizon, LAST_RANK


@stage
def _admit(window: WindowState, head: Record, items: Int32s, utilities: Int64s) -> None:
    """Store a transaction, unless it is older than the window."""
    control, timed = window.control[0], not np.isnan(head.time)
    time = head.time if timed else control.latest
    control.arrivals, control.latest = control.arrivals + 1, max(control.latest, time)
    rank = 0 if timed and head.action == PUT else control.arrivals
    position = time, rank, head.key
    if position <= (control.expired_time, control.expired_rank, control.expired_key):
        return
    if control.size >= control.most:
        if position < order.position(window, window.heap[0]):
            control.expired_time, control.expired_rank, control.expired_key = position
            return
        _leave(window, wide(window.heap[0]), EXPIRED)
    slot = _take_slot(window)
    stored, start = window.slots[slot], _take_entries(window, len(items))
    for entry in range(len(items)):
        window.items[start + entry], window.utilities[start + entry] = (
            items[entry],
            utilities[entry],
        )
    stored.start, stored.time, stored.source, stored.key = start, time, head.source, head.key
    stored.size, stored.notes, stored.class_ = head.size, head.notes, head.class_
    stored.group, stored.kind, stored.fate = head.group, head.kind, HELD
    if window.ranks[slot] != rank:  # Pages that are never written take no memory.
        window.ranks[slot] = rank
    window.latest[slot // BLOCK] = max(window.latest[slot // BLOCK], time)
    if head.key:
        control.buckets = hashing.insert(window.chains, window.slots, control.buckets, slot)
    control.size += 1
    order.settle(window, slot, control.size - 1)
    window.journal[control.steps], control.steps = slot, control.steps + 1


@routine
def _leave(window: WindowState, slot: int, fate: int) -> None:
    control, stored = window.control[0], window.slots[slot]
    stored.fate, control.size = fate, control.size - 1
    if fate == EXPIRED:
        position = order.position(window, slot)
        control.expired_time, control.expired_rank, control.expired_key = position
    if stored.key:
        hashing.remove(window.chains, window.slots, control.buckets, slot)
    if window.places[slot] < control.size:
        order.settle(window, wide(window.heap[control.size]), wide(window.places[slot]))
    if control.freed == control.reused:
        control.first_free = slot
    else:
        window.places[control.last_free] = slot
    control.last_free, control.freed = slot, control.freed + 1
    window.journal[control.steps], control.steps = ~slot, control.steps + 1


@step
def _take_slot(window: WindowState) -> int:
    """Take the slot that left first, and free its entries. If none is released, take a new one."""
    control = window.control[0]
    slot: int = control.slots_used
    if control.reused == control.released:
        control.slots_used += 1
        return slot
    slot, control.reused = int(control.first_free), control.reused + 1
    control.first_free, stored = window.places[slot], window.slots[slot]
    if stored.size + stored.notes:
        size_class, _ = _size_class(stored.size + stored.notes)
        window.utilities[stored.start] = window.free_entries[size_class]
        window.free_entries[size_class] = stored.start + 1
    return slot


@step
def _take_entries(window: WindowState, length: int) -> int:
    control, (size_class, space) = window.control[0], _size_class(length)
    start: int = window.free_entries[size_class] - 1
    if start < 0:
        start, control.entries_used = control.entries_used, control.entries_used + space
    else:
        window.free_entries[size_class] = window.utilities[start]
    return start


@step
def _size_class(length: int) -> tuple[int, int]:
    """Number the size of run that holds so many entries, and give it: at most an eighth more."""
    shift = max(60 - leading_zeros(np.uint64(max(length - 1, 0))), 0)
    units = (length - 1 >> shift) + 1
    return 8 * shift + units, units << shift
