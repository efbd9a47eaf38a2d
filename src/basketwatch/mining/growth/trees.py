"""A conditional database as an FP-tree (Han, Pei and Yin, 2000), with counts by class.

Transactions that start with the same items, commonest first, share a *prefix*: a node of the tree.
A tree is over a tail of at most 64 items, so a prefix's path is one word with a bit for each item,
and its parent is that word less its highest bit. These are the baskets c, bc, bc, ac and abc:

    level   path   count   common        c 5
    a       111    1       111           +- b 3
            101    1       101           |  +- a 1
    b       011    3       011           +- a 1
    c       001    5       001

The prefixes that end in one item are its *level*, and lie together in place of the paper's links.
They are that item's conditional pattern base, from which the next tree grows. `common` has the
items that all of a prefix's transactions hold, excluded ones too, and so tells whether a pattern
is closed. A visit costs O(the items on its prefixes' paths), however many transactions they stand
for.

A prefix's counts by class are a chain of cells in `Stack.lists`, which runs through those of its
descendants. They are kept only while a bound can use them.
"""

import numpy as np

from basketwatch.mining.compiled import Int32s, Int64s, Record, leading_zeros, step, trailing_zeros
from basketwatch.mining.growth import bounds
from basketwatch.mining.growth.database import Database, copies_of
from basketwatch.mining.growth.goal import ALL, MAXIMAL, Goal, absorbs, reaches
from basketwatch.mining.growth.lists import COUNTED, WORK_PER_TRANSACTION
from basketwatch.mining.growth.stack import Headroom, Stack, extend_perfectly
from basketwatch.mining.keys import key_of

_PATH, _COUNT, _CELLS, _COMMON = range(4)
"""The words of a prefix. `cells` is its first cell << 32 | its last, and `common` may be longer."""
_CLASS, _HELD, _NEXT, _CELL = range(4)

_BITS, _LOW = 64, 2**32 - 1
_WORK_PER_PREFIX, _WORK_PER_CELL = 12, 4
_FEWEST, _COPIES_PER_PATH = 256, 3
"""With fewer transactions, or fewer copies of each, bitmaps were measured to cost less."""


@step
def pays(goal: Goal, stack: Stack, node: Record, headroom: Headroom) -> bool:
    """Say whether a node's list repeats so much that a tree costs least, and has room for one.

    A tree keeps no counts of excluded items, which maximal patterns need.
    """
    if node.count < max(_FEWEST, _COPIES_PER_PATH * node.listed) or goal.target == MAXIMAL:
        return False
    prefixes, cells = 2, _CELL * node.count * _keeps_classes(goal, node)
    for candidate in stack.candidates[node.tail : node.end]:
        prefixes += candidate.listed
    return bool(
        node.end - node.tail <= _BITS
        and prefixes * _stride(node) <= headroom.trees
        and cells + 2 * node.listed <= headroom.lists
        and node.lists_end + _BITS * cells < 2**31  # Each tree below may need as many cells.
    )


@step
def _stride(node: Record) -> int:
    return _COMMON + int(node.end - node.first + _BITS - 1) // _BITS


@step
def _keeps_classes(goal: Goal, node: Record) -> bool:
    return not reaches(goal, node.need, node.total)


@step
def grow(database: Database, goal: Goal, stack: Stack, node: Record) -> None:
    """Make a node's tree, from its list of transactions or from its level of its parent's tree.

    Each of those is put on the level where its path ends. Then, from the rarest level up, equal
    paths merge into one prefix, and a copy of that is put on its parent's level.
    """
    from_list, cursors, wanted = not node.stride, stack.levels, 0
    if from_list:
        node.stride, node.held = _stride(node), 0
        for at in range(node.first, node.end):
            stack.candidates[at].order = node.end - 1 - at
    cursors[_BITS] = node.trees_end  # Empty paths overwrite each other here.
    end = start = node.trees_end + 2 * node.stride
    for candidate in stack.candidates[node.next : node.end]:
        candidate.place = cursors[63 - candidate.order] = end
        end, wanted = end + candidate.listed * node.stride, wanted | 1 << candidate.order
    if from_list:
        _put_transactions(database, goal, stack, node, wanted)
    else:
        _put_prefixes(goal, stack, node, wanted)
    for candidate in stack.candidates[node.next : node.end]:
        end = _merge(stack, node, candidate.place, cursors[63 - candidate.order], start)
        candidate.place, candidate.listed = start, (end - start) // node.stride
        while start < end:
            _put(stack, start, stack.trees[start + _PATH] ^ 1 << candidate.order, node.stride)
            start += node.stride
    node.trees_end = start


@step
def _put(stack: Stack, source: int, path: int, stride: int) -> int:
    """Copy a prefix, with this path, to the end of that path's level. Return where it is."""
    words, level = stack.trees, np.uint64(leading_zeros(np.uint64(path)))
    copy: int = stack.levels[level]
    stack.levels[level], words[np.uint64(copy + _PATH)] = copy + stride * (path != 0), path
    for word in range(_COUNT, _COMMON + 1):
        words[np.uint64(copy + word)] = words[np.uint64(source + word)]
    while stride > _COMMON + 1:
        stride -= 1
        words[np.uint64(copy + stride)] = words[np.uint64(source + stride)]
    return copy


@step
def _put_transactions(
    database: Database, goal: Goal, stack: Stack, node: Record, wanted: int
) -> None:
    """An item that is no candidate sets a bit in the word before `common`, which is cleared."""
    words, places, stride = stack.trees, stack.by_item, node.stride
    own, work = node.trees_end + stride, WORK_PER_TRANSACTION * node.listed
    for candidate in stack.candidates[node.first : node.end]:
        places[candidate.item] = _BITS + candidate.order
    for at in range(node.frame, node.frame + node.listed):
        transaction, word = stack.lists[np.uint64(at)], stride
        while word > _COMMON:
            word -= 1
            words[np.uint64(own + word)] = 0
        start, end = database.starts[transaction], database.starts[transaction + 1]
        for item in database.items[start:end]:
            place = places[np.uint32(item)]
            words[np.uint64(own + _COMMON - 1 + (place >> 6))] |= 1 << (place & 63)
        first, last = copies_of(database, transaction)
        words[np.uint64(own + _COUNT)], words[np.uint64(own + _CELLS)] = last - first, 0
        path, work = words[np.uint64(own + _COMMON)] & wanted, work + end - start
        copy = _put(stack, own, path, stride)
        if _keeps_classes(goal, node) and path:
            touched = bounds.count_classes(database, stack, stack.lists[at : at + 1])
            words[copy + _CELLS] = _write_cells(stack, node, touched)
    for candidate in stack.candidates[node.first : node.end]:
        places[candidate.item] = 0
    stack.progress[0].work += work


@step
def _put_prefixes(goal: Goal, stack: Stack, node: Record, wanted: int) -> None:
    words, stride, classes = stack.trees, node.stride, _keeps_classes(goal, node)
    for source in range(node.frame, node.frame + node.listed * stride, stride):
        path = words[np.uint64(source + _PATH)] & wanted
        copy, cells = _put(stack, source, path, stride), 0
        if classes and path:
            cells = _write_cells(stack, node, _count_cells(stack, source, 0))
        words[np.uint64(copy + _CELLS)] = cells


@step
def _merge(stack: Stack, node: Record, start: int, end: int, merged: int) -> int:
    """Write a level to `merged`, which is not after it, with each path once. Return its end."""
    words, stride, first = stack.trees, node.stride, merged
    size = (end - start) // stride
    table = stack.lists[node.lists_end : node.lists_end + 2 * size]
    for cell in range(len(table)):
        table[cell] = -1
    for source in range(start, end, stride):
        path, word = words[np.uint64(source + _PATH)], stride
        at = np.uint64(key_of(path) * len(table) >> 32)
        while table[at] >= 0 and words[np.uint64(first + table[at] + _PATH)] != path:
            at = at + np.uint64(1) if at + np.uint64(1) < len(table) else np.uint64(0)
        if table[at] < 0:
            while word:
                word -= 1
                words[np.uint64(merged + word)] = words[np.uint64(source + word)]
            table[at], merged = merged - first, merged + stride
            continue
        prefix = first + table[at]
        words[np.uint64(prefix + _COUNT)] += words[np.uint64(source + _COUNT)]
        while word > _COMMON:
            word -= 1
            words[np.uint64(prefix + word)] &= words[np.uint64(source + word)]
        if words[np.uint64(source + _CELLS)]:
            _join_cells(words, stack.lists, prefix, words[source + _CELLS])
    stack.progress[0].work += _WORK_PER_PREFIX * size
    return merged


@step
def _join_cells(words: Int64s, cells: Int32s, prefix: int, further: int) -> None:
    cells[(words[prefix + _CELLS] & _LOW) + _NEXT] = further >> 32
    words[prefix + _CELLS] = words[prefix + _CELLS] & ~_LOW | further & _LOW


@step
def _write_cells(stack: Stack, node: Record, touched: int) -> int:
    """Move the counts in `by_class` to a new chain of cells."""
    cells, first = stack.lists, int(node.lists_end)
    for class_ in stack.touched[:touched]:
        cell, node.lists_end = node.lists_end, node.lists_end + _CELL
        cells[cell + _CLASS], cells[cell + _HELD] = class_, stack.by_class[class_]
        cells[cell + _NEXT], stack.by_class[class_] = node.lists_end, 0
    stack.progress[0].work += _WORK_PER_CELL * touched
    return first << 32 | int(node.lists_end) - _CELL


@step
def _count_cells(stack: Stack, prefix: int, touched: int) -> int:
    cells, chain = stack.lists, stack.trees[prefix + _CELLS]
    cell = chain >> 32
    while True:
        touched = bounds.count_class(stack, cells[cell + _CLASS], cells[cell + _HELD], touched)
        stack.progress[0].work += _WORK_PER_CELL
        if cell == chain & _LOW:
            return touched
        cell = cells[cell + _NEXT]


@step
def count_classes(stack: Stack, node: Record) -> int:
    """Count a node's transactions in `by_class`, and return how many classes they touch."""
    touched = 0
    for prefix in range(node.frame, node.frame + node.listed * node.stride, node.stride):
        touched = _count_cells(stack, prefix, touched)
    return touched


@step
def count(goal: Goal, stack: Stack, parent: Record, node: Record, chosen: int) -> bool:
    """Find a node's candidates on its level's paths. False if an excluded item is in all of it."""
    words, counts, added = stack.trees, stack.by_item, stack.candidates[chosen].order
    stack.progress[0].work += WORK_PER_TRANSACTION * node.listed + parent.end - chosen
    if goal.target != ALL and _shares_excluded(words, node, added):
        return False
    for prefix in range(node.frame, node.frame + node.listed * node.stride, node.stride):
        bits = words[np.uint64(prefix + _PATH)] ^ 1 << added
        weight = words[np.uint64(prefix + _COUNT)] * COUNTED | 1
        while bits:
            counts[np.uint64(trailing_zeros(np.uint64(bits)))] += weight
            bits &= bits - 1
    node.held |= 1 << added
    for candidate in stack.candidates[chosen + 1 : parent.end]:
        counted, counts[candidate.order] = counts[candidate.order], 0
        stack.progress[0].work += counted & COUNTED - 1
        if counted >> 32 == node.count and absorbs(goal):
            extend_perfectly(stack, node, candidate.item)
            node.held |= 1 << candidate.order
        elif counted >> 32 >= node.need:
            stack.candidates[node.end] = candidate
            kept, node.end = stack.candidates[node.end], node.end + 1
            kept.count, kept.listed = counted >> 32, counted & COUNTED - 1
    return True


@step
def _shares_excluded(words: Int64s, node: Record, added: int) -> bool:
    """Say whether a node's prefixes share an item above bit `added` that its pattern lacks."""
    for word in range(_COMMON, node.stride):
        suspects = -2 << added & ~node.held if word == _COMMON else -1
        prefix, end = node.frame, node.frame + node.listed * node.stride
        while suspects and prefix < end:
            suspects, prefix = suspects & words[np.uint64(prefix + word)], prefix + node.stride
        if suspects:
            return True
    return False
