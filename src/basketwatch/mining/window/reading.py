"""Copies of a window's transactions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Floats, Int32s, Int64s, Records, in_place_kernel
from basketwatch.mining.vocabulary import Name
from basketwatch.mining.window.state import BLOCK, HEAD, HELD, PUT, Changes, WindowState


def baskets_of(
    window: Any, chosen: NDArray[Any], item_names: Sequence[Name], class_names: Sequence[Name]
) -> Baskets:
    """Copy these slots without their notes. `window` has `slots`, `items` and `utilities`."""
    stored, sizes, classes, times, sources = (
        window.slots[field][chosen] for field in ("start", "size", "class_", "time", "source")
    )
    items, utilities = joined(window.items, stored, sizes), joined(window.utilities, stored, sizes)
    starts = starts_for(sizes)
    return Baskets(starts, items, classes, item_names, class_names, utilities, times, sources)


def changes_of(window: WindowState, chosen: NDArray[Any], actions: NDArray[Any] | int) -> Changes:
    """Copy these slots as changes. One that is not `PUT` loses its entries."""
    stored, heads = window.slots.take(chosen), np.zeros(len(chosen), HEAD)
    for field in ("time", "key", "source", "size", "notes", "class_", "group", "kind"):
        heads[field] = stored[field]
    heads["action"] = actions
    heads["size"] *= heads["action"] == PUT
    heads["notes"] *= heads["action"] == PUT
    runs = stored["start"].copy(), heads["size"] + heads["notes"]
    return Changes(heads, joined(window.items, *runs), joined(window.utilities, *runs))


def between(window: WindowState, start: float, end: float) -> Int32s:
    """List the slots in the window whose time is in [start, end). It skips older blocks."""
    found = np.empty(window.control[0]["size"], np.int32)
    slots = window.slots[: window.control[0]["slots_used"]]
    return found[: _between(slots, window.latest, float(start), float(end), found)]


@in_place_kernel
def _between(slots: Records, latest: Floats, start: float, end: float, found: Int32s) -> int:
    count = 0
    for first in range(0, len(slots), BLOCK):
        if latest[first // BLOCK] >= start:
            for slot in range(first, min(first + BLOCK, len(slots))):
                if slots[slot].fate == HELD and start <= slots[slot].time < end:
                    found[count], count = slot, count + 1
    return count


@in_place_kernel
def noted(
    slots: Records,
    items: Int32s,
    utilities: Int64s,
    chosen: Int32s,
    code: int,
    one_in: int,
    found: Int64s,
) -> int:
    """Count these slots' notes of one code, and write as many of their values as `found` holds."""
    count = 0
    for slot in chosen:
        first = slots[slot].start + slots[slot].size
        for entry in range(first, first + slots[slot].notes):
            if items[entry] == code and slots[slot].key % one_in == 0:
                if count < len(found):
                    found[count] = utilities[entry]
                count += 1
    return count


@in_place_kernel
def mark_used(slots: Records, items: Int32s, used_items: Int32s, used_classes: Int32s) -> None:
    for stored in slots:
        used_classes[stored.class_] = 1
        for item in items[stored.start : stored.start + stored.size + stored.notes]:
            used_items[item] = 1
