"""A dense conditional database: each candidate has a bitmap of its transactions.

A node lays a frame, in which each of its transactions has a bit. Its descendants then count a
candidate by one AND and popcount, until one has so few transactions that a new frame pays.
"""

import numpy as np

from basketwatch.mining.blocks import WORDS_PER_BLOCK, count_blocks, intersect_blocks
from basketwatch.mining.compiled import Record, Words, popcount, step, trailing_zeros
from basketwatch.mining.growth.database import Database
from basketwatch.mining.growth.goal import ALL, MAXIMAL, Goal, absorbs
from basketwatch.mining.growth.lists import WORK_PER_TRANSACTION, keep_marked
from basketwatch.mining.growth.stack import Stack, extend_perfectly, set_candidate

_WORK_PER_BITMAP = 2
_WORK_PER_LIST = 60


@step
def count(goal: Goal, stack: Stack, parent: Record, node: Record, chosen: int) -> bool:
    """Find a node's candidates among its parent's. False if an excluded one is in all of it."""
    words, own, width, whole, need = stack.words, node.bitmap, node.width, node.count, node.need
    excluded = 0 if goal.target == ALL else chosen - parent.first
    first = node.tail = end = parent.end + excluded
    for candidate in stack.candidates[chosen + 1 : parent.end]:
        shared = _count_both(words, own, candidate.place, width)
        if shared == whole and absorbs(goal):
            extend_perfectly(stack, node, candidate.item)
        else:
            set_candidate(stack.candidates[np.uint64(end)], candidate.item, shared, candidate.place)
            end += shared >= need

    # Most nodes are leaves, which only ask whether an excluded item is in all of them.
    least = 0 if end > first or goal.target == MAXIMAL else whole
    stack.progress[0].work += excluded + (parent.end - chosen) * _work(width)
    for at in range(chosen - 1, chosen - 1 - excluded, -1):
        candidate = stack.candidates[np.uint64(at)]
        if candidate.count >= least:
            shared = _count_both(words, own, candidate.place, width)
            if shared == whole:
                return False
            kept = stack.candidates[np.uint64(first - 1)]
            set_candidate(kept, candidate.item, shared, candidate.place)
            first -= shared >= need
    stack.progress[0].work += 0 if least else excluded * _work(width)
    node.first, node.end = first, end
    return True


@step
def _count_both(words: Words, left: int, right: int, width: int) -> int:
    if width == 1:
        return popcount(words[np.uint64(left)] & words[np.uint64(right)])
    return count_blocks(words, left, right, width)


@step
def intersect(words: Words, left: int, right: int, both: int, width: int) -> int:
    """AND two bitmaps into a third, and count its bits."""
    if width == 1:
        words[both] = words[left] & words[right]
        return popcount(words[both])
    return intersect_blocks(words, left, right, width, both)


@step
def list_transactions(stack: Stack, node: Record) -> int:
    """List the transactions of a node's bitmap after the lists in use, and say where.

    The copies of a merged transaction have neighbouring bits, and are listed once.
    """
    at, frame, last = np.uint64(node.lists_end), node.frame, -1
    for word in stack.words[node.bitmap : node.bitmap + node.width]:
        while word:
            transaction = stack.lists[at] = stack.lists[np.uint64(frame + trailing_zeros(word))]
            at, last = at + np.uint64(transaction != last), transaction
            word &= word - np.uint64(1)
        frame += 64
    node.listed = np.int64(at) - node.lists_end
    return int(node.lists_end)


@step
def _width(transactions: int) -> int:
    """One word, or whole blocks."""
    return 1 if transactions <= 64 else -(-transactions // (64 * WORDS_PER_BLOCK)) * WORDS_PER_BLOCK


@step
def _work(width: int) -> int:
    return _WORK_PER_BITMAP + width // WORDS_PER_BLOCK


@step
def frame_pays(database: Database, stack: Stack, node: Record, headroom: int) -> bool:
    """Whether a new frame would cost less than the node's lists, or than its present frame."""
    width, candidates = _width(node.count), node.end - node.first
    if width == node.width or (candidates + 2) * width > headroom:
        return False
    tail = node.end - node.tail
    pairs = tail * (candidates - tail // 2)
    scan = WORK_PER_TRANSACTION + 3 * len(database.items) // (len(database.starts) - 1)
    if node.width:
        return bool(pairs * 2 * (_work(node.width) - _work(width)) > node.count * scan)
    listed = 0
    for candidate in stack.candidates[node.tail : node.end]:
        listed += candidate.listed
    return bool(pairs * _work(width) < listed * scan + tail * _WORK_PER_LIST)


@step
def lay_frame(stack: Stack, node: Record) -> None:
    """Give each candidate a bitmap over the node's list of transactions, from its entries."""
    width, places = _width(node.count), stack.by_item
    frame = stack.words[node.words_end : node.words_end + (node.end - node.first + 1) * width]
    for index in range(len(frame)):
        frame[index] = ~np.uint64(0) if index < width else np.uint64(0)
    for at in range(node.first, node.end):
        candidate = stack.candidates[at]
        places[candidate.item] = (at - node.first + 1) * width
        candidate.place = node.words_end + places[candidate.item]
    kept = keep_marked(stack)
    if node.listed == node.count:
        for index in range(kept):
            place, position = places[np.uint32(stack.entries[index])], stack.owners[index]
            frame[np.uint64(place + (position >> 6))] |= np.uint64(1 << (position & 63))
    else:
        _lay_copies(stack, node, frame, kept)
    for candidate in stack.candidates[node.first : node.end]:
        places[candidate.item] = 0
    node.width, node.bitmap = width, node.words_end
    node.words_end += len(frame)
    stack.progress[0].work += kept + len(frame) // 4


@step
def _lay_copies(stack: Stack, node: Record, frame: Words, kept: int) -> None:
    """Give a merged transaction a bit for each copy, and the node a list that repeats it so."""
    offsets, transactions, ones = stack.offsets, stack.lists[node.frame :], ~np.uint64(0)
    for index in range(kept):
        place, owner = (
            stack.by_item[np.uint32(stack.entries[index])],
            np.uint32(stack.owners[index]),
        )
        first, last = offsets[owner], offsets[owner + 1] - 1
        bits = ones << np.uint64(first & 63)
        for word in range(place + (first >> 6), place + (last >> 6)):
            frame[np.uint64(word)] |= bits
            bits = ones
        frame[np.uint64(place + (last >> 6))] |= bits & ones >> np.uint64(63 - (last & 63))
    node.frame, node.lists_end = node.lists_end, node.lists_end + node.count
    for position in range(node.listed):
        for copy in range(offsets[position], offsets[position + 1]):
            stack.lists[np.uint64(node.frame + copy)] = transactions[position]
