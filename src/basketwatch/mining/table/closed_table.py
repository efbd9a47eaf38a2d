"""The owner of a table's arrays: it follows a window's journal, and keeps the budgets."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from basketwatch.mining.baskets import MAX_TOTAL_UTILITY, Baskets
from basketwatch.mining.compiled import Int32s, Record, bound_to_types
from basketwatch.mining.table import allocation, invariants, rebuild
from basketwatch.mining.table.links import UNLINKED
from basketwatch.mining.table.review import reviewed
from basketwatch.mining.table.state import (
    NEEDS_LINKS,
    NEEDS_POSTINGS,
    NEEDS_ROWS,
    NEEDS_SCRATCH,
    OVER_ROWS,
    State,
)
from basketwatch.mining.table.update import SAVED_WORK, carry_out
from basketwatch.mining.window.reading import baskets_of
from basketwatch.mining.window.window import Window

RUN = 512
"""The most transactions to store before they are applied."""

NO_ROWS = 2**31
"""A floor that no count reaches."""
_ENTRIES_PER_ROW, _LINKS_PER_ROW = 20, 32
_FEWEST_STEPS_TO_REVIEW = 2**14
"""A review costs as much as some hundreds of steps. Only a young table gets them more often."""
_SLOW_TO_MINE = 200_000
_RETRY_WORK = 10
"""In transactions' worth: what a walk may take after it has raised the floor."""


@cache
def _kernel() -> Callable[[State, Int32s, int], int]:
    return bound_to_types(carry_out, allocation.empty(), np.zeros(0, np.int32), 0)


class ClosedTable:
    """The table is exact at `floor`, which is `min_count` unless a budget has raised it."""

    def __init__(self, min_count: int, max_rows: int, max_work: int) -> None:
        self.state: State = allocation.empty()
        self.floor = self._min_count = min_count
        control = self._control
        control["floor"], control["alarm"] = min_count, np.iinfo(np.int64).max
        control["credit"] = SAVED_WORK * max_work
        self._utility_bound = 0.0
        self._steps_to_review = 0
        self._steps_to_lower = 0
        self._rows_when_raised = 0
        self._patience = 1
        self.set_limits(min_count, max_rows, max_work, 0)

    @property
    def _control(self) -> Record:
        return self.state.control[0]

    def allow_utility(self, total: float) -> None:
        """Raise ValueError if, with this much more, a sum over the window could overflow."""
        if self._utility_bound + total > MAX_TOTAL_UTILITY:
            held: Any = self._baskets().utilities
            self._utility_bound = np.abs(held, dtype=float).sum()
            if self._utility_bound + total > MAX_TOTAL_UTILITY:
                raise ValueError("utilities add up to more than 2**62: give them in a larger unit")
        self._utility_bound += total

    def apply(self, window: Window, steps: Int32s, items: int, classes: int, largest: int) -> None:
        """Enter each `slot` and take out each `~slot`, in order.

        Codes are below `items` and `classes`, and no transaction is larger than `largest`.
        """
        _, held, index, _, scratch, _ = self.state
        if (
            held.slots is not window.state.slots
            or held.items is not window.state.items
            or items > len(index.items)
            or classes > len(held.class_counts)
            or largest + 2 > len(scratch.current)
        ):
            self.state = allocation.for_codes(self.state, window.state, items, classes, largest)
        while status := _kernel()(self.state, steps, len(steps)):
            self._make_way(status, len(window))
        self._steps_to_review -= len(steps)
        if self._steps_to_review < 0:
            self.state = reviewed(self.state)
            age = int(self._control["walk"]) + RUN // 2
            self._steps_to_review = max(len(window) // 2, min(age, _FEWEST_STEPS_TO_REVIEW))
        if self.floor > self._min_count:
            self._steps_to_lower -= int(np.count_nonzero(steps < 0))
            if self._steps_to_lower <= 0 or 8 * self._control["rows"] < self._rows_when_raised:
                self._try_lower_floor(len(window))

    def set_limits(self, min_count: int, max_rows: int, max_work: int, size: int) -> None:
        """Take new limits. The rows are made again only if some are missing, or too many."""
        control, lower = self._control, min_count < self._min_count == self.floor
        self._min_count, control["max_work"] = min_count, max_work
        control["max_rows"], control["max_entries"] = max_rows, _ENTRIES_PER_ROW * max_rows + 2**20
        links = min(_LINKS_PER_ROW * max_rows + 2**20, 2**30)
        control["max_links"] = max(links, len(self.state.rows.links))
        if lower or control["rows"] > max_rows or control["entries"] > control["max_entries"]:
            self._remake_rows(min_count, size)
        elif min_count > self.floor:
            self._raise_floor(min_count, size)

    def rebuilt(self, window: Window, items: int, classes: int, floor: int) -> "ClosedTable":
        """Make a new table from nothing but the window, at this floor if the budgets allow."""
        control, slots = self._control, window.state.slots[: window.control["slots_used"]]
        table = ClosedTable(NO_ROWS, int(control["max_rows"]), int(control["max_work"]))
        table._control["alarm"], table._utility_bound = control["alarm"], self._utility_bound
        slots["indexed"], slots["links"] = False, UNLINKED
        table._steps_to_review = NO_ROWS
        table.apply(window, window.held(), items, classes, int(slots["size"].max(initial=0)))
        table._min_count, table._steps_to_review = self._min_count, len(window) // 2
        table._remake_rows(max(floor, self._min_count), len(window))
        return table

    def _check(self) -> None:
        """Assert the invariants of the table. Only tests call this."""
        assert self._min_count <= self.floor == self._control["floor"]
        assert self._control["rows"] <= self._control["max_rows"]
        invariants.check(self.state)

    def _baskets(self) -> Baskets:
        window = self.state.window
        return baskets_of(window, np.flatnonzero(window.slots["indexed"]), (), ())

    def _make_way(self, status: int, size: int) -> None:
        if status == NEEDS_POSTINGS:
            self.state = allocation.for_postings(self.state)
        elif status == NEEDS_ROWS:
            self.state = allocation.for_rows(self.state)
        elif status == NEEDS_LINKS:
            self.state = allocation.for_links(self.state)
        elif status == NEEDS_SCRATCH:
            self.state = allocation.for_walk(self.state)
        elif status == OVER_ROWS:
            self._raise_floor(max(self.floor + 1, self._floor_for_three_quarters()), size)
        else:
            self._raise_floor(self.floor + 1 + self.floor // 8, size)
            self._control["credit"] = _RETRY_WORK * self._control["max_work"]

    def _raise_floor(self, floor: int, size: int) -> None:
        self.floor = self._control["floor"] = floor
        self.state = allocation.for_rows(self.state)
        self._wait_to_lower(size)

    def _remake_rows(self, floor: int, size: int) -> None:
        self._control["floor"] = NO_ROWS
        self.state = allocation.without_rows(self.state, 0, 0)
        self._lower_floor(floor, size, proven=True)

    def _try_lower_floor(self, size: int) -> None:
        """Mine the window for a lower floor, unless it is large and the table could gain little."""
        self._patience = min(2 * self._patience, 8)
        if size >= _SLOW_TO_MINE and 2 * self._control["rows"] > self._control["max_rows"]:
            self._wait_to_lower(size)
        else:
            self._lower_floor(self._min_count, size)

    def _lower_floor(self, least: int, size: int, *, proven: bool = False) -> None:
        self._control["floor"] = max(min(self._control["floor"], size + 1), least)
        self.state = rebuild.lowered(self.state, self._baskets(), least, proven=proven)
        self.floor = int(self._control["floor"])
        if self.floor == self._min_count:
            self._patience = 1
        self._wait_to_lower(size)

    def _floor_for_three_quarters(self) -> int:
        counts = self.state.rows.records["count"]
        return int(np.quantile(counts[counts > 0], 0.25, method="lower")) + 1 if counts.any() else 0

    def _wait_to_lower(self, size: int) -> None:
        self._steps_to_lower = self._patience * max(size, 1)
        self._rows_when_raised = self._control["rows"]
