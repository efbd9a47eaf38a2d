"""What is true of a table's arrays between transactions. The tests assert it after each step."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from basketwatch.mining.compiled import Int32s
from basketwatch.mining.keys import key_of
from basketwatch.mining.table import buckets, counters, links
from basketwatch.mining.table.state import MARKED, State

_Window = dict[int, dict[int, int]]
"""By slot, the utility of each item."""


def check(state: State) -> None:
    """Assert every invariant, in plain Python: this is slow."""
    window, held = {}, defaultdict(set)
    for slot in np.flatnonzero(state.window.slots["indexed"]).tolist():
        start, size = state.window.slots[["start", "size"]][slot].item()
        items, utilities = (part[start : start + size].tolist() for part in state.window[1:3])
        window[slot] = dict(zip(items, utilities, strict=True))
        assert len(window[slot]) == size, "a transaction has an item once"
        for item in items:
            held[item].add(slot)
    assert not state.scratch.marks.any()
    assert not state.scratch.masks[MARKED].any()
    with np.errstate(over="ignore"):
        _check_index(state, held)
        _check_counters(state, window)
        _check_links(state, _check_rows(state, window, held))


def _check_index(state: State, held: dict[int, set[int]]) -> None:
    index, slots = state.index, state.window.slots
    classes = np.bincount(slots["class_"][slots["indexed"]], None, len(state.window.class_counts))
    assert (classes == state.window.class_counts).all()
    assert set(np.flatnonzero(index.items["count"]).tolist()) == held.keys()
    for item, holders in held.items():
        start, end, count, bitmap = index.items[["start", "end", "count", "bitmap"]][item].item()
        assert start + count <= end
        assert sorted(index.postings[start : start + count].tolist()) == sorted(holders)
        for place, slot in enumerate(index.postings[start : start + count].tolist()):
            first = slots["start"][slot]
            entry = first + state.window.items[first : first + slots["size"][slot]].tolist().index(
                item
            )
            assert index.spots[entry] - index.items["dropped"][item] == place
        bits = np.unpackbits(index.bitmaps[bitmap].view(np.uint8), bitorder="little")
        assert not bitmap or set(np.flatnonzero(bits).tolist()) == holders


def _check_counters(state: State, window: _Window) -> None:
    """No counter is below the count of a set that it stands for."""
    items, index = state.index.items, state.index
    for basket in window.values() if state.control["counting"][0] else ():
        assert len(basket) <= counters.MOST_PAIRED or items["unpaired"][list(basket)].all()
    kinds = (2, index.pairs, counters.MOST_PAIRED), (3, index.triples, counters.MOST_TRIPLED)
    for size, cells, most in kinds if state.control["counting"][0] else ():
        expected = Counter[int]()
        for basket in window.values():
            keys = [key_of(item) for item in basket if size == 2 or items["tripled"][item]]
            for chosen in combinations(keys if len(keys) <= most else (), size):
                expected[np.bitwise_xor.reduce(chosen) % len(cells)] += 1
        assert all(cells[at] >= min(count, counters.STUCK) for at, count in expected.items())


def _check_rows(state: State, window: _Window, held: dict[int, set[int]]) -> dict[int, set[int]]:
    """Each row is frequent, closed, summed rightly and filed. Return the holders of each."""
    rows, control, holders_of = state.rows, state.control[0], {}
    for row in np.flatnonzero(rows.records["size"]).tolist():
        record = rows.records[row]
        entries = slice(record["start"], record["start"] + record["size"])
        items = rows.items[entries].tolist()
        holders = holders_of[row] = set.intersection(*(held[item] for item in items))
        assert record["count"] == len(holders) >= control["floor"]
        assert set.intersection(*(set(window[slot]) for slot in holders)) == set(items)
        utilities = [sum(window[slot][item] for slot in holders) for item in items]
        assert (rows.utilities[entries].tolist(), record["utility"]) == (utilities, sum(utilities))
        assert record["twu"] == sum(max(u, 0) for slot in holders for u in window[slot].values())
        assert record["items_key"] == sum(map(key_of, items)) % 2**32
        assert record["holders_key"] == sum(map(key_of, holders)) % 2**32
    assert control["rows"] == len(holders_of) == len(set(map(frozenset, holders_of.values())))
    assert control["entries"] == rows.records["size"].sum()
    for row in holders_of:
        assert rows.by_holders[rows.records["cell"][row] + buckets.ROWS] == row + 1
    _check_buckets(rows.by_items, rows.records["items_key"], list(holders_of))
    _check_buckets(rows.by_holders, rows.records["holders_key"], list(holders_of))
    return holders_of


def _check_buckets(cells: Int32s, keys: Int32s, rows: list[int]) -> None:
    """Each row is there once, and each bucket counts the rows that have passed it."""
    table, passed = cells.reshape(-1, buckets.SIZE), np.zeros(len(cells) // buckets.SIZE, int)
    filed = np.argwhere(table[:, buckets.ROWS :]).tolist()
    assert sorted(table[at, buckets.ROWS + place] - 1 for at, place in filed) == rows
    assert np.count_nonzero(table[:, : buckets.OVERFLOW]) == len(rows)
    for at, place in filed:
        key = int(keys[table[at, buckets.ROWS + place] - 1])
        assert int(table[at, place]) % 2**32 == key | 1
        home = buckets.home(cells, key) // buckets.SIZE
        passed[(home + np.arange((at - home) % len(table))) % len(table)] += 1
    assert (passed == table[:, buckets.OVERFLOW]).all()


def _check_links(state: State, holders_of: dict[int, set[int]]) -> None:
    """A transaction that keeps links has one to each of its rows, and no chunk is lost."""
    cells, slots, linked, chunks = state.rows.links, state.window.slots, defaultdict(set), []
    for slot in np.flatnonzero(slots["links"]).tolist():
        assert slots["indexed"][slot]
        last = int(slots["links"][slot])
        while chunk := last & ~links.LAST:
            linked[slot].update(cells[chunk + 1 : last + 1].tolist())
            last = int(cells[chunk]) + links.LAST
            chunks.append(chunk)
    for row, holders in holders_of.items():
        assert all(row in linked[slot] for slot in holders if slots["links"][slot])
    chunk = int(state.control["free_chunk"][0])
    while chunk:
        chunks.append(chunk)
        chunk = int(cells[chunk])
    assert sorted(chunks) == [*range(links.CHUNK, state.control["links_used"][0] + 1, links.CHUNK)]
