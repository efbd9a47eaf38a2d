"""A sparse conditional database: each candidate has the list of its transactions.

A node gathers its transactions' items into one run of entries. Counting them and handing them on
are then flat loops, with no branch to mispredict at the end of each transaction.

Counted work is in units of about a nanosecond, and never depends on the transactions' order.
"""

import numpy as np

from basketwatch.mining.blocks import ITEMS_PER_BLOCK, copy_block, fill_block
from basketwatch.mining.compiled import Record, step, wide
from basketwatch.mining.growth.database import Database, copies_of
from basketwatch.mining.growth.goal import ALL, Goal, absorbs
from basketwatch.mining.growth.stack import (
    NEVER,
    Stack,
    extend_perfectly,
    sort_candidates,
)

WORK_PER_TRANSACTION = 6
COUNTED = 1 << 32
"""One sum holds an item's count in units of this, and below it the length of its list."""


@step
def gather(database: Database, stack: Stack, node: Record) -> None:
    """Fill `entries` from a node's list, and `owners` with their transactions' places in it."""
    end, transactions = 0, stack.lists[node.frame : node.frame + node.listed]
    if len(database.copies):
        for position, transaction in enumerate(transactions):
            first, last = copies_of(database, transaction)
            stack.offsets[position + 1] = stack.offsets[position] + last - first
    for position, transaction in enumerate(transactions):
        start = database.starts[np.uint32(transaction)]
        at, end = end, end + database.starts[np.uint32(transaction) + 1] - start
        while True:
            copy_block(database.items, start, stack.entries, at)
            fill_block(stack.owners, at, position)
            start, at = start + ITEMS_PER_BLOCK, at + ITEMS_PER_BLOCK
            if at >= end:
                break
    stack.progress[0].gathered = end
    stack.progress[0].work += 2 * end + WORK_PER_TRANSACTION * node.listed


@step
def count(goal: Goal, stack: Stack, node: Record, added: int) -> bool:
    """Find a node's candidates from its entries. False if an excluded item is in all of it.

    Among lists the tail is the items that rank above `added`, the node's last.
    """
    counts, entries = stack.by_item, stack.entries[: stack.progress[0].gathered]
    if node.listed == node.count:
        for item in entries:
            counts[np.uint32(item)] += COUNTED | 1
    else:
        for index, item in enumerate(entries):
            owner = np.uint32(stack.owners[index])
            counts[np.uint32(item)] += (
                stack.offsets[owner + 1] - stack.offsets[owner]
            ) * COUNTED | 1
    for item in stack.path[: node.length]:
        counts[max(item, ~item)] = 0

    # Going through all items gives the frequent ones in order, but only pays for a long run.
    every, need, frequent = len(counts) < 2 * len(entries), node.need * COUNTED, node.first
    for index in range(len(counts) if every else len(entries)):
        item = np.uint32(index if every else entries[index])
        if counts[item] >= need and (item > added or goal.target != ALL):
            candidate = stack.candidates[frequent]
            candidate.item, candidate.order = item, item
            candidate.count, candidate.listed = counts[item] >> 32, counts[item] & COUNTED - 1
            frequent += 1
        counts[item] = 0
    sort_candidates(stack, node.first, frequent)
    for candidate in stack.candidates[node.first : frequent]:
        if candidate.count < node.count or not absorbs(goal):
            node.tail += candidate.item < added
            stack.candidates[node.end] = candidate
            node.end += 1
        elif candidate.item < added:
            return False
        else:
            extend_perfectly(stack, node, candidate.item)
    return True


@step
def keep_marked(stack: Stack) -> int:
    """Drop the entries of items whose `by_item` is 0. Gives how many are left."""
    kept = np.uint64(0)
    for index in range(stack.progress[0].gathered):
        item = stack.entries[index]
        stack.entries[kept], stack.owners[kept] = item, stack.owners[index]
        kept += np.uint64(stack.by_item[np.uint32(item)] != 0)
    return wide(kept)


@step
def deliver(stack: Stack, node: Record) -> None:
    """Give each candidate that will be visited the list of its transactions."""
    cursors, transactions = stack.by_item, stack.lists[node.frame :]
    for candidate in stack.candidates[node.next : node.end]:
        if candidate.need != NEVER:
            candidate.place = cursors[candidate.item] = node.lists_end
            node.lists_end += candidate.listed
    kept = keep_marked(stack)
    for index in range(kept):
        item = np.uint32(stack.entries[index])
        stack.lists[np.uint64(cursors[item])] = transactions[np.uint32(stack.owners[index])]
        cursors[item] += 1
    for candidate in stack.candidates[node.next : node.end]:
        cursors[candidate.item] = 0
    stack.progress[0].work += 2 * kept
