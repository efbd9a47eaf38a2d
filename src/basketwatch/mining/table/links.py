"""The rows that each transaction holds, remembered so that it can leave without a walk.

A transaction is linked to the rows that its walk found, and to each row that is made of it later.
A link outlives its row, whose number may be given to another, so links are verified when followed.

They are a cache with a budget. A transaction that finds no space gives up its links and is walked.

Links are kept in chunks of one cache line, whose first cell points to the chunk before. A slot's
`links` is the cell of its newest link, or `UNLINKED`.
"""

import numpy as np

from basketwatch.mining.compiled import Int32s, Record, in_place_kernel, step
from basketwatch.mining.table.state import State

CHUNK = 16
LAST = CHUNK - 1
UNLINKED, NO_LINKS = 0, LAST
"""Chunk 0 is never used. To a transaction with no links yet it looks full."""


@step
def add(state: State, holder: Record, row: int) -> None:
    links, at = state.rows.links, holder.links
    if at & LAST == LAST:
        at = _new_chunk(state, at - LAST)
        if at == UNLINKED:
            release(state, holder)
    if at != UNLINKED:
        links[np.uint64(at + 1)], holder.links = row, at + 1


@step
def _new_chunk(state: State, before: int) -> int:
    links, control = state.rows.links, state.control[0]
    chunk: int = control.free_chunk
    if chunk:
        control.free_chunk = links[chunk]
    elif control.links_used + CHUNK < len(links):
        chunk = control.links_used = control.links_used + CHUNK
    else:
        return UNLINKED
    links[chunk] = before
    return chunk


@step
def release(state: State, holder: Record) -> None:
    links, control = state.rows.links, state.control[0]
    chunk, holder.links = holder.links & ~LAST, UNLINKED
    while chunk:
        before, links[chunk] = links[chunk], control.free_chunk
        control.free_chunk, chunk = chunk, before


@in_place_kernel
def renumber(links: Int32s, numbers: Int32s) -> None:
    for at in range(len(links)):
        if at & LAST:
            links[at] = numbers[np.uint32(links[at])]
