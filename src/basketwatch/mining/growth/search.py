"""The depth-first search for characteristic patterns. It serves every target.

A pattern grows by one item at a time, rarest first, and its pattern class is intersected on the
way down, as in the paper. An item that all of a node's transactions hold is a perfect extension:
it joins the pattern at once, with no branch of its own. If an excluded item does so, no pattern
in the branch is closed.

With the baskets abc, abc, bc, c and a least count of 2, the closed patterns are found so:

    node    baskets   perfect   tail   excluded
    {}      4         c         a b               reports c
    + a     2         b                           reports abc
    + b     3                          a          reports bc, since a is not in all three

A node costs O(the entries of its transactions) as `lists`, O(the items on its distinct paths) as
`trees`, or O(candidates * transactions / 64) as `bitmaps`. The root has a list. A node with a list
gives its children the form that costs least, and a branch then keeps to a tree or to bitmaps.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import intrinsic

from basketwatch.mining.compiled import Int64s, Record, in_place_kernel, stage, step
from basketwatch.mining.growth import bitmaps, bounds, lists, trail, trees
from basketwatch.mining.growth.database import Database
from basketwatch.mining.growth.goal import ALL, MAXIMAL, Goal, reaches
from basketwatch.mining.growth.stack import (
    NEVER,
    NO_ITEM,
    ROOT,
    Headroom,
    Stack,
    sort_candidates,
)

_WORK_PER_VISIT = 40


@intrinsic  # type: ignore[untyped-decorator]
def _fetch_and_add(_typing: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(numba.int64, 1), "monotonic")

    return numba.int64(counter), generate


_claim = cast(Callable[[Int64s], int], _fetch_and_add)


@in_place_kernel
def search(
    database: Database,
    goal: Goal,
    stack: Stack,
    headroom: Headroom,
    claimed: Int64s,
    allowance: int,
) -> None:
    """Go on until the end, or until the allowance of work or an array runs out.

    Threads share out the root's children through the counter `claimed`.
    """
    progress = stack.progress[0]
    progress.work = progress.written = progress.shared = 0
    while progress.work <= allowance and _has_headroom(stack, headroom):
        depth = progress.depth
        parent = stack.nodes[depth]
        chosen = parent.next
        if depth == ROOT:
            chosen += _claim(claimed)
            progress.branch = parent.end - chosen
        else:
            parent.next += 1
        if chosen >= parent.end:
            progress.depth = depth - 1 if depth > ROOT else -1
            if depth <= ROOT:
                return
        elif stack.candidates[chosen].need != NEVER:
            progress.work += _WORK_PER_VISIT
            if _visit(database, goal, stack, depth + 1, chosen):
                progress.depth += _branch(database, goal, stack, depth + 1, headroom)


@step
def _has_headroom(stack: Stack, headroom: Headroom) -> bool:
    node = stack.nodes[stack.progress[0].depth]
    return bool(
        node.end + headroom.candidates <= len(stack.candidates)
        and node.lists_end + headroom.lists <= len(stack.lists)
        and node.words_end + headroom.words <= len(stack.words)
        and node.trees_end + headroom.trees <= len(stack.trees)
        and stack.progress[0].written + headroom.trail <= len(stack.trail)
    )


@stage
def _visit(database: Database, goal: Goal, stack: Stack, depth: int, chosen: int) -> bool:
    """Make the child that adds a candidate, and report it. False if its branch is empty."""
    parent, node, candidate = stack.nodes[depth - 1], stack.nodes[depth], stack.candidates[chosen]
    pattern_class = stack.pattern_classes[depth]
    _descend(stack, parent, node, candidate)
    if not reaches(goal, node.count, node.total):
        touched = _count_classes(database, stack, node)
        if not bounds.bound_by_class(database, goal, stack, node.need, touched):
            return False
    if goal.target == ALL and node.length == goal.max_length:
        closed = True  # It cannot grow, and so needs no candidates.
    elif node.width:
        closed = bitmaps.count(goal, stack, parent, node, chosen)
    elif node.stride:
        closed = trees.count(goal, stack, parent, node, chosen)
    else:
        lists.gather(database, stack, node)
        closed = lists.count(goal, stack, node, candidate.item)
    if not closed or node.length > goal.max_length:
        return False

    bounds.copy_class(stack.pattern_classes[depth - 1], pattern_class)
    for item in stack.path[parent.length : node.length]:
        node.total -= bounds.narrow(database, pattern_class, max(item, ~item))
    if node.length and reaches(goal, node.count, node.total) and not _outgrown(goal, stack, node):
        trail.append(stack, node)
    return bool(node.tail < node.end and node.length < goal.max_length)


@step
def _descend(stack: Stack, parent: Record, node: Record, candidate: Record) -> None:
    node.count, node.listed, node.need = candidate.count, candidate.listed, candidate.need
    node.total, node.length = parent.total, parent.length
    node.first = node.tail = node.end = parent.end
    node.width, node.lists_end = parent.width, parent.lists_end
    node.stride, node.held, node.trees_end = parent.stride, parent.held, parent.trees_end
    node.bitmap, node.words_end = parent.words_end, parent.words_end + parent.width
    node.frame = parent.frame if parent.width else candidate.place
    if parent.width:
        bitmaps.intersect(stack.words, parent.bitmap, candidate.place, node.bitmap, node.width)
    if candidate.item != NO_ITEM:
        stack.path[node.length] = candidate.item
        node.length += 1
    stack.progress[0].shared = min(stack.progress[0].shared, parent.length)


@stage
def _count_classes(database: Database, stack: Stack, node: Record) -> int:
    if node.stride:
        return trees.count_classes(stack, node)
    start = bitmaps.list_transactions(stack, node) if node.width else node.frame
    return bounds.count_classes(database, stack, stack.lists[start : start + node.listed])


@step
def _outgrown(goal: Goal, stack: Stack, node: Record) -> bool:
    """Whether maximal patterns are wanted, and one more item plainly gives a characteristic one."""
    if goal.target == MAXIMAL:
        for candidate in stack.candidates[node.first : node.end]:
            if reaches(goal, candidate.count, node.total):
                return True
    return False


@stage
def _branch(database: Database, goal: Goal, stack: Stack, depth: int, headroom: Headroom) -> bool:
    """Prepare a node's children. False if none is worth a visit."""
    node = stack.nodes[depth]
    growing = node.stride > 0 or (not node.width and trees.pays(goal, stack, node, headroom))
    room = headroom.words - node.width
    framing = not growing and bitmaps.frame_pays(database, stack, node, room)
    if (growing or framing or node.width) and not node.stride:
        for candidate in stack.candidates[node.tail : node.end]:
            candidate.order = candidate.count
        sort_candidates(stack, node.tail, node.end)
    bounds.bound_by_tail(database, goal, stack, depth)
    if node.next == node.end:
        return False
    if growing:
        trees.grow(database, goal, stack, node)
    elif framing:
        if node.width:
            node.frame = bitmaps.list_transactions(stack, node)
            node.lists_end += node.listed
            lists.gather(database, stack, node)
        bitmaps.lay_frame(stack, node)
    elif not node.width:
        lists.deliver(stack, node)
    if goal.target == MAXIMAL and node.width:
        _look_ahead(goal, stack, node)
    return True


@step
def _look_ahead(goal: Goal, stack: Stack, node: Record) -> None:
    """If the pattern with its whole tail is characteristic, only the first child leads to it."""
    shared = node.bitmap
    for candidate in stack.candidates[node.tail : node.end]:
        count = bitmaps.intersect(stack.words, shared, candidate.place, node.words_end, node.width)
        shared = node.words_end
        if count < goal.min_count or not reaches(goal, count, node.total):
            return
    for candidate in stack.candidates[node.tail + 1 : node.end]:
        candidate.need = NEVER
