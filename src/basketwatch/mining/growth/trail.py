"""The search's compact record of what it finds, and the patterns that it stands for.

An entry is a header and the items in which its path differs from the entry before. For the target
"all" it stands for a family: the pattern with any choice of its perfect extensions that leaves it
characteristic. So a result is measured before it is made, and written once, in its final place.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Int32s, Int64s, Record, Words, in_place_kernel, stage, step
from basketwatch.mining.growth.bounds import copy_class, narrow
from basketwatch.mining.growth.database import Database
from basketwatch.mining.growth.goal import ALL, Goal, reaches
from basketwatch.mining.growth.stack import Stack

_BRANCH, _COUNT, _TOTAL, _SHARED, _LENGTH, _HEADER = range(6)

_STEPS_BETWEEN_PAUSES = 2**23
"""A step is one item of one pattern."""
_COUNTLESS = 30
"""Two to this power is more patterns than any limit allows."""


class Output(NamedTuple):
    """Where patterns go. With empty arrays they are only measured: the cursors move."""

    pattern_cursors: Int64s
    """For each branch."""
    code_cursors: Int64s
    starts: Int64s
    codes: Int32s
    counts: Int64s
    totals: Int64s


class Family(NamedTuple):
    """Scratch for one entry."""

    path: Int32s
    items: Int32s
    """The required items, then the optional ones."""
    omitted: Int32s
    """A flag for each of `items`; zeros between entries."""
    every_class: Words
    pattern_class: Words

    @classmethod
    def like(cls, stack: Stack) -> "Family":
        path, items, omitted = np.zeros((3, len(stack.path)), np.int32)
        return cls(path, items, omitted, stack.pattern_classes[0], stack.pattern_classes[0].copy())


@step
def append(stack: Stack, node: Record) -> None:
    progress = stack.progress[0]
    entry = stack.trail[progress.written :]
    entry[_BRANCH], entry[_COUNT], entry[_TOTAL] = progress.branch, node.count, node.total
    entry[_SHARED], entry[_LENGTH] = progress.shared, node.length
    for index, item in enumerate(stack.path[progress.shared : node.length]):
        entry[_HEADER + index] = item
    progress.written += _HEADER + node.length - progress.shared
    progress.shared = node.length


@in_place_kernel
def unfold(
    database: Database, goal: Goal, trail: Int32s, codes: Int32s, family: Family, output: Output
) -> int:
    """Write or measure the patterns at the start of a trail, and say how much of it is done.

    It pauses after a bounded number of steps, perhaps within an entry. `family` keeps its place.
    """
    at, steps = 0, _STEPS_BETWEEN_PAUSES
    while at < len(trail):
        entry = trail[at:]
        shared, length = entry[_SHARED], entry[_LENGTH]
        for index in range(length - shared):
            family.path[shared + index] = entry[_HEADER + index]
        required = _split(goal, family, length)
        steps = _members(database, goal, entry, required, codes, family, output, steps)
        if steps < 0:
            break
        at += _HEADER + length - shared
    return at


@step
def _split(goal: Goal, family: Family, length: int) -> int:
    """Fill `family.items` from the path. Gives how many are required."""
    required, optional = 0, length
    for item in family.path[:length]:
        if item < 0 and goal.target == ALL:
            optional -= 1
            family.items[optional] = ~item
        else:
            family.items[required] = max(item, ~item)
            required += 1
    return required


@stage
def _members(
    database: Database,
    goal: Goal,
    entry: Int32s,
    required: int,
    codes: Int32s,
    family: Family,
    output: Output,
    steps: int,
) -> int:
    """Go through the choices of items to omit, as a binary counter does. Return the steps left.

    Omitting more can only lower the support, so a failure skips all that omit those items too.
    """
    length, total, omitted = entry[_LENGTH], int(entry[_TOTAL]), family.omitted
    one_total = (
        required == length
        or total == len(database.classes)
        or total == _total(database, family, required)
    )
    if one_total and not len(output.counts):
        optional = min(length - required, _COUNTLESS)
        members = (1 << optional) - (required == 0)
        output.pattern_cursors[entry[_BRANCH]] += members
        output.code_cursors[entry[_BRANCH]] += (2 * required + optional << optional) // 2
        return steps

    size, digit = int(length), required
    for index in range(length - 1, required - 1, -1):
        if omitted[index]:  # The counter goes on after a pause.
            size, digit = size - 1, index
    while steps >= 0:
        if not one_total:
            total = _total(database, family, length)
        if size and reaches(goal, entry[_COUNT], total):
            _write(entry, total, size, codes, family, output)
            digit = required
        while digit < length and omitted[digit]:
            omitted[digit] = 0
            size += 1
            digit += 1
        if digit == length:
            break
        omitted[digit] = 1
        size -= 1
        steps -= length if one_total else length * len(family.pattern_class)
    return steps


@step
def _total(database: Database, family: Family, length: int) -> int:
    """The size of the pattern class of the first `length` items, but for those omitted."""
    copy_class(family.every_class, family.pattern_class)
    total = len(database.classes)
    for index in range(length):
        if not family.omitted[index]:
            total -= narrow(database, family.pattern_class, family.items[index])
    return total


@step
def _write(
    entry: Int32s, total: int, size: int, codes: Int32s, family: Family, output: Output
) -> None:
    branch = entry[_BRANCH]
    pattern, start = output.pattern_cursors[branch], output.code_cursors[branch]
    output.pattern_cursors[branch], output.code_cursors[branch] = pattern + 1, start + size
    if len(output.counts):
        output.starts[pattern + 1] = start + size
        output.counts[pattern], output.totals[pattern] = entry[_COUNT], total
        for index in range(entry[_LENGTH]):
            if not family.omitted[index]:
                output.codes[np.uint64(start)] = codes[np.uint32(family.items[index])]
                start += 1
