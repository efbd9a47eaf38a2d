"""Makes all the rows of a window at once, which is far quicker than entering its transactions.

That is how a stored window is loaded, and how a floor that a budget has raised comes down.
"""

from dataclasses import replace
from math import isqrt

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Int32s, Int64s, Record, in_place_kernel
from basketwatch.mining.growth import workers
from basketwatch.mining.growth.database import rank
from basketwatch.mining.growth.goal import Goal
from basketwatch.mining.itemsets import Itemsets
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import allocation, rows
from basketwatch.mining.table.queries import list_holders
from basketwatch.mining.table.queue import ROW_WORK
from basketwatch.mining.table.review import reviewed
from basketwatch.mining.table.state import State
from basketwatch.mining.table.update import SAVED_WORK

_HEADROOM = 8
"""Walks take several times the work of a batch, which also holds up the stream while it runs."""


def lowered(state: State, window: Baskets, least: int, *, proven: bool) -> State:
    """The table at `least` or, to within an eighth, at the lowest floor that its budgets allow.

    `proven` says that the stream has been seen to hold `least`, which then needs no headroom.
    """
    control = state.control[0]
    work = int(control["max_work"]) * (len(window) + SAVED_WORK)
    names = range(len(state.index.items))
    window = replace(window, classes=window.classes * 0, item_names=names, class_names=[0])
    floor, best = least, None
    while floor < control["floor"]:
        closed = _closed(window, floor, control, work if proven else work // _HEADROOM)
        if closed is None:
            least, proven = floor + 1 + floor // 8, False
        else:
            best, control["floor"] = closed, floor
        floor = max(least, isqrt(least * int(control["floor"])))
    if best is not None:
        state = allocation.without_rows(reviewed(state), len(best), len(best.codes))
        _make_rows(state, best.starts, best.codes)
    return state


def _closed(window: Baskets, floor: int, control: Record, work: int) -> Itemsets | None:
    """None if they would pass a budget."""
    most_rows, most_entries = int(control["max_rows"]), int(control["max_entries"])
    limits = workers.Limits(work, workers.bytes_of(most_rows, most_entries), most_rows)
    goal = Goal.of(None, floor, "closed", len(window))
    try:
        found = workers.find(rank(window, floor, {}, []), goal, limits, workers.available_threads())
    except (workers.TooLargeError, workers.TooLongError):
        return None
    fits = len(found.itemsets.codes) <= most_entries and ROW_WORK * found.counts.sum() <= work
    return found.itemsets if fits else None


@in_place_kernel
def _make_rows(state: State, starts: Int64s, codes: Int32s) -> None:
    for itemset in range(len(starts) - 1):
        size, key = starts[itemset + 1] - starts[itemset], 0
        items = codes[starts[itemset] : starts[itemset + 1]]
        for place, item in enumerate(items):
            state.scratch.current[place], key = item, key + key_of(item)
        row = rows.begin(state, key, size)
        for place, item in enumerate(items):
            state.rows.items[state.rows.records[row].start + place] = item
        rows.sum_holders(state, row, list_holders(state, size))
        rows.file_by_holders(state.rows, row)
        rows.note_height(state, state.rows.records[row])
