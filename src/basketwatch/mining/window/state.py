"""The arrays of a window, and the form in which changes are given to it."""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.arrays import record
from basketwatch.mining.compiled import Floats, Int32s, Int64s, Records

ADD, PUT, RETRACT, ADVANCE = range(4)
"""What a change does. `ADD` is `ADVANCE` and then `PUT`."""

HELD, EXPIRED, RETRACTED = range(3)
"""What has become of the transaction in a slot."""

OVERREAD = 32
"""A kernel may read this many cells past a transaction's items."""

BLOCK = 1024
"""`WindowState.latest` has one time for this many neighbouring slots."""

SLOT = record(
    start="i8",  # of its entries in `items` and `utilities`
    time="f8",
    source="i8",  # whoever made it, such as a customer; 0 if unknown
    twu="i8",  # the sum of its positive utilities
    key="i8",  # by which it is retracted; 0 for none
    size="i4",
    notes="i4",  # how many entries follow its items; they are stored, and are not mined
    class_="i4",
    group="i4",  # where it was made, such as a store
    links="i4",  # see `table.links`
    kind="u1",  # what it can hold, such as purchases or tries
    fate="u1",
    valued="?",  # whether any utility is not zero
    indexed="?",  # whether it is in the closed table
)
HEAD = record(  # One change. Its fields are those of `SLOT`. A time of NaN is the latest so far.
    time="f8", key="i8", source="i8", size="i4", notes="i4", class_="i4", group="i4", kind="u1",
    action="u1",
)  # fmt: skip
CONTROL = record(
    span="f8",
    most="i8",
    now="f8",
    latest="f8",
    expired_time="f8",  # Nothing that is ordered at or before these three can enter.
    expired_rank="i8",
    expired_key="i8",
    size="i8",
    arrivals="i8",
    slots_used="i8",
    entries_used="i8",
    buckets="i8",
    first_free="i8",
    last_free="i8",
    freed="i8",  # how many slots have ever left
    released="i8",  # how many of those may be used again
    reused="i8",
    steps="i8",  # in the journal
    done="i8",  # changes of the present call
    entries_done="i8",
)


class Changes(NamedTuple):
    """Changes in their order. Each one's entries follow those of the one before."""

    heads: Records
    items: Int32s
    utilities: Int64s


class WindowState(NamedTuple):
    control: Records
    slots: Records
    items: Int32s
    utilities: Int64s
    ranks: Int64s
    """By slot: its number of arrival, or 0 if it was put with a time. See `order`."""
    heap: Int32s
    places: Int32s
    """By slot: where it is in `heap` or, once it has left, the slot that left next."""
    chains: Int32s
    """The slots by key: see `hashing`."""
    free_entries: Int64s
    """By size class: where a free run of entries starts, plus one. Its utility names the next."""
    latest: Floats
    """By block of slots: no transaction there is later."""
    journal: Int32s


def empty() -> WindowState:
    control, slots, free = np.zeros(1, CONTROL), np.zeros(0, SLOT), np.zeros(512, "i8")
    control["now"] = control["expired_time"] = -np.inf
    small, large, chains = np.zeros(0, "i4"), np.zeros(0, "i8"), np.zeros((0, 2), "i4")
    return WindowState(
        control, slots, small, large, large, small, small, chains, free, np.zeros(0), small
    )
