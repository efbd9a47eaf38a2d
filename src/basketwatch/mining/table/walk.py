"""Finds the closed subsets of one transaction, whether it is entering or leaving.

The index holds only the other transactions. A subset is closed if no further item of this
transaction is in all of its other holders, and frequent if those are `floor - 1` or more.

Items are taken rarest first. Each in turn is a *root*, under which are the subsets whose rarest
item it is. Say that {hat, belt, jeans} enters at floor 2, and the window holds four others:

                     hat   belt   jeans
    hat belt jeans    1     1      1       root hat     its holder has it all: {hat, belt, jeans}
    belt jeans sock         1      1       root belt    both have jeans too:   {belt, jeans}
    jeans                          1       root jeans   nothing comes after:   {jeans}
    jeans sock                     1

{belt, jeans} may be a row already. {hat, belt, jeans} was held only once, so its row is made now.

A root is settled in one of two ways. Where its subsets are few, `candidates` lists them all, and if
each is a row then no transaction is read. Otherwise `columns` reads the root's holders, in O(their
number), and `closure` searches them, in O(items * holders / 64) for each closed subset.

The walk updates nothing: `queue` lists its rows in `found`, and makes the missing ones from their
other holders. So it can stop at any point, and begin again with more space or a higher floor.
"""

import numpy as np

from basketwatch.mining.compiled import Record, prefetch, stage, step, wide
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import columns
from basketwatch.mining.table.candidates import PAIR_WORK, choose_columns, propose
from basketwatch.mining.table.closure import search
from basketwatch.mining.table.queue import enqueue, flush
from basketwatch.mining.table.state import DONE, NEEDS_SCRATCH, OVER_WORK, State
from basketwatch.mining.table.subsets import bits_below, set_current, span_of


@stage
def walk(state: State, holder: Record, entering: bool) -> int:
    control, scratch = state.control[0], state.scratch
    least = max(control.floor - 1, 1)
    control.queued = control.queued_words = control.queued_slots = 0
    length = control.length = _list_frequent(state, holder, least)
    control.credit -= PAIR_WORK * length * length
    if control.credit < 0:
        return OVER_WORK
    if (length + 2) * span_of(length) > len(scratch.words):
        return NEEDS_SCRATCH
    _place_rarest_first(state, length, least)
    status = DONE
    for root in range(length):
        if status == DONE:
            status = propose(state, root, length, least, entering)
    if status == DONE:
        status = flush(state, entering)
    if status == DONE:
        status = _settle_doubts(state, length, least, entering)
    if status == DONE and control.floor == 1 and holder.size:
        status = _enqueue_whole(state, holder, entering)
    return flush(state, entering) if status == DONE else status


@step
def _list_frequent(state: State, holder: Record, least: int) -> int:
    """Write each frequent item to `scratch.words`, below its count, and return how many."""
    length = 0
    for item in state.window.items[holder.start : holder.start + holder.size]:
        count = state.index.items[np.uint32(item)].count
        state.scratch.words[np.uint64(length)] = count << 32 | item
        length += count >= least
    return length


@step
def _place_rarest_first(state: State, length: int, least: int) -> None:
    """Make the frequent items the current itemset. Counting the rarer ones takes no branch."""
    listed, uncounted = state.scratch.words[:length], 0 if state.control[0].counting else least
    for one in listed:
        place, code = 0, int(np.int64(one) & 0xFFFFFFFF)
        for other in listed:
            place += bool(np.int64(other) < np.int64(one))
        set_current(state, place, code)
        item, member = state.index.items[np.uint64(code)], state.scratch.members[np.uint64(place)]
        member.key, member.count, member.bitmap = key_of(code), item.count, item.bitmap
        member.start, member.doubts, member.tripled = item.start, 0, item.tripled
        member.unpaired, member.untripled = max(item.unpaired, uncounted), item.untripled
        for offset in (0, 16, 32, np.int64(item.count)):
            prefetch(state.index.postings, item.start + offset)


@stage
def _settle_doubts(state: State, length: int, least: int, entering: bool) -> int:
    members, to_read, status = state.scratch.members[:length], 0, DONE
    counting = state.control[0].counting
    for member in members:
        to_read += member.count if member.doubts else 0
    if to_read:
        if span_of(length) * len(state.window.slots) > len(state.scratch.marks):
            return NEEDS_SCRATCH
        for root, member in enumerate(members):
            if member.doubts and status == DONE:
                choose_columns(state, root, length, least)
                # With the counters, few roots want any one item, and `marks` is too large to cache.
                columns.mark(state, length, member.count // 4 if counting else to_read)
                status = search(state, root, length, least, entering)
                to_read -= member.count
        columns.unmark(state, length)
    return status


@step
def _enqueue_whole(state: State, holder: Record, entering: bool) -> int:
    """At floor 1 the transaction is a row itself, even with no other holder."""
    control, key, size = state.control[0], 0, wide(holder.size)
    for item in state.window.items[holder.start : holder.start + size]:
        key += key_of(item)
        if state.index.items[np.uint32(item)].count == 0:
            set_current(state, control.length, item)
            control.length += 1
    for word in range(span_of(size)):
        state.scratch.words[word] = bits_below(size, word)
    return enqueue(state, key, size, 0, 0, 0, entering)
