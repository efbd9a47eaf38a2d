"""Pattern classes, and the two bounds that prune a branch.

Characteristic support can rise as a pattern grows, because its pattern class shrinks. The paper
bounds it by the smallest class, which prunes nothing once one class is tiny. These bounds use how
far the tail can shrink the pattern class, and how the transactions fall among the classes.
"""

import numpy as np

from basketwatch.mining.compiled import Int32s, Words, stage, step, trailing_zeros
from basketwatch.mining.growth.database import Database, copies_of
from basketwatch.mining.growth.goal import Goal, least_count, reaches
from basketwatch.mining.growth.stack import NEVER, Stack


@step
def narrow(database: Database, pattern_class: Words, item: int) -> int:
    """Intersect a pattern class with an item's. Gives how many transactions it loses."""
    lost = 0
    for index in range(len(pattern_class)):
        gone = pattern_class[index] & ~database.item_classes[item, index]
        pattern_class[index] ^= gone
        while gone:
            lost += database.class_sizes[64 * index + trailing_zeros(gone)]
            gone &= gone - np.uint64(1)
    return lost


@step
def copy_class(source: Words, copy: Words) -> None:
    for index in range(len(source)):
        copy[index] = source[index]


@step
def bound_by_tail(database: Database, goal: Goal, stack: Stack, depth: int) -> None:
    """Set what each child of a node needs, and move `next` to the first that has as much.

    No pattern in a child's branch has a smaller class than the one with the child's whole tail.
    """
    node = stack.nodes[depth]
    narrowest, total = stack.pattern_classes[depth + 1], node.total
    copy_class(stack.pattern_classes[depth], narrowest)
    node.next = node.end
    for at in range(node.end - 1, node.tail - 1, -1):
        candidate = stack.candidates[at]
        candidate.need = node.need
        if not reaches(goal, node.need, total):
            total -= narrow(database, narrowest, candidate.item)
            candidate.need = max(node.need, least_count(goal, total))
        if candidate.count >= candidate.need:
            node.next = at
        else:
            candidate.need = NEVER
    stack.progress[0].work += (node.end - node.tail) * database.class_words


@step
def bound_by_class(database: Database, goal: Goal, stack: Stack, need: int, touched: int) -> bool:
    """Whether some of the counted classes hold `need` transactions at the threshold's rate."""
    promising = _best_classes_reach(database, goal, stack, touched, need)
    for class_ in stack.touched[:touched]:
        stack.by_class[class_] = 0
    stack.progress[0].work += 8 * touched
    return promising


@step
def count_classes(database: Database, stack: Stack, transactions: Int32s) -> int:
    """Count stored transactions in `by_class`, and return how many classes they touch."""
    touched = counted = 0
    for transaction in transactions:
        first, end = copies_of(database, transaction)
        for copy in range(first, end):
            touched = count_class(stack, database.classes[np.uint64(copy)], 1, touched)
        counted += end - first
    stack.progress[0].work += 4 * counted
    return touched


@step
def count_class(stack: Stack, class_: int, count: int, touched: int) -> int:
    stack.touched[np.uint64(touched)] = class_
    stack.by_class[np.uint32(class_)] += count
    return touched + int(stack.by_class[np.uint32(class_)] == count)


@stage
def _best_classes_reach(database: Database, goal: Goal, stack: Stack, end: int, need: int) -> bool:
    """Take classes by falling rate until they hold `need`, the last one fractionally.

    This is a quickselect: those before `start` are taken, and those from `end` are not.
    """
    classes, counts, sizes = stack.touched, stack.by_class, database.class_sizes
    start = taken = total = 0
    pivot_count, pivot_size = goal.numerator, goal.denominator
    while True:
        better, at, worse = start, start, end
        better_count = better_size = equal_count = equal_size = 0
        while at < worse:
            class_ = classes[at]
            lead = counts[class_] * pivot_size - pivot_count * sizes[class_]
            if lead > 0:
                classes[at], classes[better] = classes[better], class_
                better_count += counts[class_]
                better_size += sizes[class_]
                better += 1
                at += 1
            elif lead == 0:
                equal_count += counts[class_]
                equal_size += sizes[class_]
                at += 1
            else:
                worse -= 1
                classes[at], classes[worse] = classes[worse], class_
        if taken + better_count >= need:
            if reaches(goal, taken + better_count, total + better_size):
                return True
            end = better
        elif taken + better_count + equal_count >= need:
            fraction = (need - taken - better_count) * pivot_size // pivot_count
            return reaches(goal, need, total + better_size + fraction)
        else:
            taken += better_count + equal_count
            total += better_size + equal_size
            start = worse
            # The rest come at a rate below the pivot's.
            if not reaches(goal, need, total + (need - taken) * pivot_size // pivot_count):
                return False
        pivot = classes[(start + end) // 2]
        pivot_count, pivot_size = counts[pivot], sizes[pivot]
