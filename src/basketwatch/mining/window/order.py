"""The order in which transactions leave: by time, then by rank, then by key.

A transaction that was put with a time has rank 0, so its place does not depend on its arrival.
The slots form a heap with four children to a node. One that arrives in order enters in O(1), and
any one leaves in O(log n).
"""

from basketwatch.mining.compiled import routine, step
from basketwatch.mining.window.state import WindowState

_CHILDREN = 4


@step
def position(window: WindowState, slot: int) -> tuple[float, int, int]:
    return window.slots[slot].time, window.ranks[slot], window.slots[slot].key


@step
def _is_before(window: WindowState, one: int, other: int) -> bool:
    time, others = window.slots[one].time, window.slots[other].time
    return bool(
        time < others if time != others else position(window, one) < position(window, other)
    )


@routine
def settle(window: WindowState, slot: int, place: int) -> None:
    """Fill an empty place of the heap with a slot, which then moves up or down as it must."""
    heap, size = window.heap, window.control[0].size
    while place and _is_before(window, slot, heap[(place - 1) // _CHILDREN]):
        heap[place] = heap[(place - 1) // _CHILDREN]
        window.places[heap[place]], place = place, (place - 1) // _CHILDREN
    while _CHILDREN * place + 1 < size:
        first = _CHILDREN * place + 1
        for child in range(first + 1, min(first + _CHILDREN, size)):
            first = child if _is_before(window, heap[child], heap[first]) else first
        if _is_before(window, slot, heap[first]):
            break
        heap[place] = heap[first]
        window.places[heap[place]], place = place, first
    heap[place], window.places[slot] = slot, place
