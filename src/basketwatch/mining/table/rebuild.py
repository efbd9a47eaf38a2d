"""Makes all the rows of a window at once, which is far quicker than entering its transactions.

That is how a stored window is loaded, and how a floor that a budget has raised comes down.
"""

from dataclasses import replace
from math import isqrt

import numpy as np

from basketwatch.mining.arrays import record
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import (
    Int32s,
    Int64s,
    Record,
    Records,
    in_place_kernel,
    prefetch,
    step,
)
from basketwatch.mining.growth import workers
from basketwatch.mining.growth.database import rank
from basketwatch.mining.growth.goal import Goal
from basketwatch.mining.itemsets import Itemsets
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import allocation, rows
from basketwatch.mining.table.index import in_bitmap
from basketwatch.mining.table.queue import ROW_WORK
from basketwatch.mining.table.review import reviewed
from basketwatch.mining.table.state import State
from basketwatch.mining.table.update import SAVED_WORK

_HEADROOM = 8
"""Walks take several times the work of a batch, which also holds up the stream while it runs."""

_LIST = record(root="i4", count="i4", first="i4")
"""The holders of a root that also hold an item, as a chain of (slot, next). Roots count from 1."""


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
        counts, lows = state.index.items["count"].astype(np.int64), best.starts[:-1]
        roots = np.minimum.reduceat((counts[best.codes] << 32) + best.codes, lows) & 0xFFFFFFFF
        order = np.argsort(roots, kind="stable")
        nodes, lists = np.empty((len(window.items), 2), "i4"), np.zeros(len(counts), _LIST)
        _make_rows(state, best.starts, best.codes, order, roots[order], lists, nodes)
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
def _make_rows(
    state: State,
    starts: Int64s,
    codes: Int32s,
    order: Int64s,
    roots: Int64s,
    lists: Records,
    nodes: Int32s,
) -> None:
    """Make the rows in this order, in which those of one root, their rarest item, are together.

    A root's holders are read once, and dealt out to the other items of its rows.
    """
    for number, itemset in enumerate(order):
        root = roots[number]
        if not number or root != roots[number - 1]:
            end = number
            while end < len(order) and roots[end] == root:
                for item in codes[starts[order[end]] : starts[order[end] + 1]]:
                    lists[item].root, lists[item].count = root + 1, 0
                end += 1
            _deal(state, root, lists, nodes)
        items, key = codes[starts[itemset] : starts[itemset + 1]], 0
        for item in items:
            key += key_of(item)
        row = rows.begin(state, key, len(items))
        for place, item in enumerate(items):
            state.rows.items[state.rows.records[row].start + place] = item
        rows.sum_holders(state, row, _list_holders(state, items, root, lists, nodes))
        rows.file_by_holders(state.rows, row)
        rows.note_height(state, state.rows.records[row])


@step
def _deal(state: State, root: int, lists: Records, nodes: Int32s) -> None:
    window, own, used = state.window, state.index.items[root], 0
    holders = state.index.postings[own.start : own.start + own.count]
    for at, slot in enumerate(holders):
        prefetch(window.slots, holders[min(at + 2 * rows.AHEAD, len(holders) - 1)])
        ahead = window.slots[holders[min(at + rows.AHEAD, len(holders) - 1)]].start
        prefetch(window.items, ahead)
        prefetch(window.utilities, ahead)
        holder = window.slots[slot]
        for item in window.items[holder.start : holder.start + holder.size]:
            chain = lists[item]
            if chain.root == root + 1:
                nodes[used, 0], nodes[used, 1] = slot, chain.first
                chain.first, chain.count, used = used, chain.count + 1, used + 1


@step
def _list_holders(state: State, items: Int32s, root: int, lists: Records, nodes: Int32s) -> int:
    """List an itemset's holders in `scratch.holders`: its shortest chain, sifted by the rest."""
    window, holders, shortest = state.window, state.scratch.holders, items[0]
    for item in items:
        shortest = item if lists[item].count < lists[shortest].count else shortest
    count, node = np.int64(lists[shortest].count), lists[shortest].first
    for at in range(count):
        holders[at], node = nodes[node, 0], nodes[node, 1]
    for item in items:
        if item == shortest or lists[item].count == lists[root].count:
            continue
        sifted, bitmap, count = holders[:count], state.index.items[item].bitmap, np.int64(0)
        for slot in sifted:
            holders[count], holder = slot, window.slots[slot]
            if bitmap:
                count += np.int64(in_bitmap(state.index, bitmap, slot))
            else:
                for other in window.items[holder.start : holder.start + holder.size]:
                    count += other == item
    return count  # type: ignore[return-value]
