"""The memory of one depth-first search. It is all here, so a search can pause and be copied.

A node is a pattern. Its candidates are the items that enough of its transactions hold. Those of
its tail may be added to it. The others are excluded: their patterns belong to other branches, and
they are kept only to tell whether a pattern is closed. Excluded candidates come first, so the
child that adds one candidate excludes all before it, and has all after it as its tail.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import aligned
from basketwatch.mining.compiled import Int32s, Int64s, Record, Records, Words, step
from basketwatch.mining.growth.database import Database

ROOT = 1
"""The depth of the empty pattern."""
NO_ITEM = -1
NEVER = 2**31 - 1
"""The `need` of a candidate that is not to be visited."""

NODE = np.dtype(
    [
        (field, np.int64)
        for field in (
            "count",
            "listed",  # The length of its list or level: less, if equal transactions are merged.
            "total",  # The size of its pattern class.
            "need",  # The least count of a characteristic pattern in its branch.
            "length",  # Its items are `path[:length]`.
            "first",  # Its candidates are `candidates[first:end]`,
            "tail",  # of which those from here are its tail,
            "next",  # and this is the next to visit.
            "end",
            "frame",  # Where a list that includes its transactions starts, or its level of a tree.
            "width",  # Words in a bitmap over that list; 0 if it has none.
            "bitmap",  # Where its own bitmap starts, in `words`.
            "stride",  # Words in a prefix of the tree that it is in; 0 if it is in none.
            "held",  # The bits that its items have in that tree.
            "lists_end",  # What it and its ancestors take of `lists`,
            "words_end",  # of `words`
            "trees_end",  # and of `trees`.
        )
    ],
    align=True,
)

CANDIDATE = np.dtype(
    [
        ("item", np.int32),
        ("count", np.int32),
        ("listed", np.int32),  # The length of its list or level, if it has one.
        ("need", np.int32),
        ("order", np.int32),  # Sorts the tail. In a tree, it is its bit.
        ("place", np.int64),  # Where its list, level or bitmap starts.
    ],
    align=True,
)

PROGRESS = np.dtype(
    [
        (field, np.int64)
        for field in (
            "depth",  # The node whose children are being visited; -1 at the end.
            "branch",  # The child of the root that is being searched.
            "gathered",  # How many of `entries` are in use.
            "work",  # Done since the last pause,
            "written",  # as is this much of the trail,
            "shared",  # whose last entry has this much of `path`.
        )
    ],
    align=True,
)


class Stack(NamedTuple):
    progress: Records
    nodes: Records
    """Node 0 holds all transactions, and its one child is the root: the empty pattern."""
    pattern_classes: Words
    """A row of bits for each node."""
    path: Int32s
    """The items of the current pattern. A perfect extension is stored as `~item`."""
    candidates: Records
    lists: Int32s
    words: Words
    trees: Int64s
    trail: Int32s
    entries: Int32s
    """Scratch: the items of one node's transactions."""
    owners: Int32s
    offsets: Int32s
    """Scratch, if transactions are merged: how many come before each place of that node's list."""
    levels: Int64s
    """Scratch: where each level of a growing tree ends."""
    by_item: Int64s
    """Scratch: zeros between steps."""
    by_class: Int64s
    """Scratch: zeros between steps."""
    touched: Int32s
    """Scratch: classes."""


class Headroom(NamedTuple):
    """The most that one visit can take of each array."""

    candidates: int
    lists: int
    words: int
    trees: int
    trail: int


@step
def extend_perfectly(stack: Stack, node: Record, item: int) -> None:
    stack.path[node.length] = ~item
    node.length += 1


@step
def set_candidate(candidate: Record, item: int, count: int, place: int) -> None:
    candidate.item, candidate.count, candidate.place = item, count, place


@step
def sort_candidates(stack: Stack, start: int, end: int) -> None:
    """Shell's sort by `order`: it needs no memory, and most runs are short and nearly sorted."""
    candidates, gap = stack.candidates, 1
    while 9 * gap < end - start:
        gap = 3 * gap + 1
    while gap:
        for at in range(start + gap, end):
            if candidates[at - gap].order > candidates[at].order:
                candidates[end] = candidates[at]
                while at - gap >= start and candidates[at - gap].order > candidates[end].order:
                    candidates[at] = candidates[at - gap]
                    at -= gap
                candidates[at] = candidates[end]
        gap //= 3


def headroom_for(database: Database) -> Headroom:
    items, entries = len(database.item_classes), database.entries
    cells = entries + len(database.classes) + 2**16
    trees = 2 * cells if len(database.copies) else 0  # Only merged transactions grow trees.
    return Headroom(items + 1, max(cells, trees), cells, trees, items + 8)


def new_stack(database: Database, min_count: int, trail_size: int) -> Stack:
    items, class_words = database.item_classes.shape
    transactions, headroom = len(database.classes), headroom_for(database)
    stored, depth = len(database.starts) - 1, int(np.diff(database.starts).max(initial=0)) + 4
    stack = Stack(
        progress=np.zeros(1, PROGRESS),
        nodes=np.zeros(depth, NODE),
        pattern_classes=np.empty((depth, class_words), np.uint64),
        path=np.empty(depth, np.int32),
        candidates=np.empty(4 * headroom.candidates, CANDIDATE),
        lists=np.empty(3 * headroom.lists, np.int32),
        words=aligned((2 * headroom.words,), np.uint64),
        trees=np.empty(2 * headroom.trees, np.int64),
        trail=np.empty(trail_size + headroom.trail, np.int32),
        entries=np.empty_like(database.items),
        owners=np.empty_like(database.items),
        offsets=np.zeros(len(database.copies), np.int32),
        levels=np.zeros(65, np.int64),
        by_item=np.zeros(items, np.int64),
        by_class=np.zeros(len(database.class_sizes), np.int64),
        touched=np.empty(len(database.class_sizes) + 1, np.int32),
    )
    everything = stack.nodes[0]
    everything["end"] = 1
    everything["total"], everything["lists_end"] = transactions, stored
    occupied = np.zeros(64 * class_words, np.bool_)
    occupied[: len(database.class_sizes)] = database.class_sizes > 0
    stack.pattern_classes[0] = np.packbits(occupied, bitorder="little").view("<u8")
    stack.lists[:stored] = np.arange(stored, dtype=np.int32)
    stack.candidates[0] = (NO_ITEM, transactions, stored, min_count, 0, 0)
    return stack


def with_headroom(stack: Stack, headroom: Headroom) -> Stack:
    """The stack, with a longer array wherever the next visit might not fit."""
    for name, used in _used(stack).items():
        array, needed = getattr(stack, name), used + getattr(headroom, name)
        if needed > len(array):
            stack = stack._replace(**{name: _resized(array, used, 2 * needed)})
    return stack


def at_root(stack: Stack) -> Stack:
    """A copy for another thread, ready to claim a branch."""
    used = _used(stack) | {"trail": 0, "entries": 0, "owners": 0}
    arrays = stack._asdict().items()
    copy = Stack(*(_resized(array, used.get(name), len(array)) for name, array in arrays))
    copy.progress["depth"] = ROOT
    return copy


def _used(stack: Stack) -> dict[str, int]:
    node = stack.nodes[stack.progress["depth"][0]]
    ends = {name: node[f"{name}_end"] for name in ("lists", "words", "trees")}
    return ends | {"candidates": node["end"]}


def _resized(array: NDArray[Any], used: int | None, size: int) -> NDArray[Any]:
    """Pages that are never written cost no memory, so only the used part is copied."""
    resized = aligned((size, *array.shape[1:]), array.dtype)
    resized[:used] = array[:used]
    return resized
