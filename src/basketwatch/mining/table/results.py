"""Rows as a reader gets them: copies, which stay as they are when the table moves on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.compiled import Int64s
from basketwatch.mining.itemsets import Itemsets, Result
from basketwatch.mining.table import queries
from basketwatch.mining.table.state import State
from basketwatch.mining.vocabulary import Name

if TYPE_CHECKING:
    import polars as pl

MOST_ITEMSETS = 2**23


class Row(NamedTuple):
    items: frozenset[Name]
    count: int  # type: ignore[assignment]
    utility: int
    twu: int
    item_utilities: dict[Name, int]


@dataclass(frozen=True, repr=False, eq=False)
class Rows(Result[Row]):
    """Itemsets with their figures. Nothing is missing whose count is `floor` or more.

    >>> from basketwatch import Miner
    >>> miner = Miner(min_count=2)
    >>> miner.extend([["jeans", "belt"], ["jeans"]], utilities=[[59, 19], [49]])
    >>> rows = miner.closed()
    >>> rows[0]
    Row(items=frozenset({'jeans'}), count=2, utility=108, twu=127, item_utilities={'jeans': 108})
    """

    itemsets: Itemsets
    counts: NDArray[Any]
    utilities: Int64s
    twus: Int64s
    item_utilities: Int64s
    """Beside `itemsets.codes`."""
    floor: int

    def _entries(self, start: int, stop: int) -> list[Row]:
        starts = self.itemsets.starts
        amounts = iter(self.item_utilities[starts[start] : starts[stop]].tolist())
        columns = (part[start:stop].tolist() for part in (self.counts, self.utilities, self.twus))
        return [
            Row(frozenset(names), count, utility, twu, dict(zip(names, amounts, strict=False)))
            for names, count, utility, twu in zip(
                self.itemsets.named(start, stop), *columns, strict=True
            )
        ]

    def to_polars(self) -> "pl.DataFrame":
        """`item_utilities` is a list beside `items`."""
        import polars as pl

        places = np.arange(len(self.item_utilities), dtype=np.int32)
        amounts: Any = self.item_utilities
        return pl.DataFrame(
            [
                self.itemsets.to_polars("items"),
                pl.Series("count", self.counts, pl.Int64),
                pl.Series("utility", self.utilities),
                pl.Series("twu", self.twus),
                Itemsets(self.itemsets.starts, places, amounts).to_polars("item_utilities"),
            ]
        )


def chosen(state: State, rows: NDArray[Any], names: Sequence[Name]) -> Rows:
    """These rows of the table, in this order."""
    stored, sizes, counts, utilities, twus = (
        state.rows.records[field][rows] for field in ("start", "size", "count", "utility", "twu")
    )
    starts = starts_for(sizes)
    codes = joined(state.rows.items, stored, sizes)
    amounts = joined(state.rows.utilities, stored, sizes)
    floor = int(state.control["floor"][0])
    return Rows(Itemsets(starts, codes, names), counts, utilities, twus, amounts, floor)


def closed(state: State, names: Sequence[Name]) -> Rows:
    counts = state.rows.records["count"]
    live = np.flatnonzero(counts)
    return chosen(state, live[np.argsort(-counts[live], kind="stable")], names)


def top(state: State, most: int, names: Sequence[Name]) -> Rows:
    """By utility, then count, then a hash of the names: so not by the table's history."""
    records = state.rows.records[: state.control["rows_used"][0]]
    ahead, tied = np.empty(0, np.int64), np.flatnonzero(records["count"])
    for field in ("utility", "count"):
        if len(tied) > (wanted := most - len(ahead)):
            values = records[field][tied]
            last = np.partition(values, -wanted)[-wanted]
            ahead, tied = np.concatenate([ahead, tied[values > last]]), tied[values == last]
    rows = np.concatenate([ahead, tied])
    found = chosen(state, rows, names)
    codes, places = np.unique(found.itemsets.codes, return_inverse=True)
    hashes = np.array([crc32(repr(names[code]).encode()) for code in codes.tolist()], np.int64)
    sums = np.diff(starts_for(hashes[places])[found.itemsets.starts])
    return chosen(state, rows[np.lexsort((sums, -found.counts, -found.utilities))[:most]], names)


def high_utility(state: State, least: int, names: Sequence[Name]) -> Rows:
    """The highest first."""
    capacity, found = MOST_ITEMSETS // 8**2, queries.FULL
    while found == queries.FULL and capacity <= MOST_ITEMSETS:
        owners, ends = np.empty(capacity, np.int32), np.zeros(capacity + 1, np.int64)
        entries = np.empty(6 * capacity + len(state.scratch.current), np.int64)
        found, capacity = queries.high_subsets(state, least, owners, ends, entries), 8 * capacity
    if found < 0:
        raise ValueError(
            f"too many itemsets are near or above a utility of {least:,}: raise min_utility "
            "or min_count, or read closed(), whose rows stand for their subsets"
        )
    ends, entries = ends[: found + 1], entries[: ends[found]]
    sizes, amounts = np.diff(ends).astype(np.int32), state.rows.utilities[entries]
    utilities = np.diff(starts_for(amounts)[ends])
    order = np.argsort(-utilities, kind="stable")
    starts = starts_for(sizes[order])
    runs = ends[order], sizes[order]
    codes, amounts = (
        joined(state.rows.items[entries], *runs),
        joined(amounts, *runs),
    )
    counts, twus = (state.rows.records[field][owners[order]] for field in ("count", "twu"))
    floor = int(state.control["floor"][0])
    return Rows(Itemsets(starts, codes, names), counts, utilities[order], twus, amounts, floor)
