"""The owner of a table's arrays: it stores transactions, runs the kernel, and keeps the budgets."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.baskets import MAX_TOTAL_UTILITY, Baskets
from basketwatch.mining.compiled import Int32s, Int64s, Record, bound_to_types
from basketwatch.mining.table import allocation, invariants, rebuild
from basketwatch.mining.table.review import reviewed
from basketwatch.mining.table.state import (
    NEEDS_LINKS,
    NEEDS_POSTINGS,
    NEEDS_ROWS,
    NEEDS_SCRATCH,
    OVER_ROWS,
    State,
    Transactions,
)
from basketwatch.mining.table.update import SAVED_WORK, carry_out
from basketwatch.mining.vocabulary import Name

RUN = 512
"""The most transactions to store before they are applied."""

NO_ROWS = 2**31
"""A floor that no count reaches."""
_ENTRIES_PER_ROW, _LINKS_PER_ROW = 20, 32
_FEWEST_STEPS_TO_REVIEW = 2**14
"""A review costs as much as some hundreds of steps. Only a young table gets them more often."""
_RETRY_WORK = 10
"""In transactions' worth: what a walk may take after it has raised the floor."""


@cache
def _kernel() -> Callable[[State, Int32s, int], int]:
    return bound_to_types(carry_out, allocation.empty(), np.zeros(0, np.int32), 0)


def baskets_of(
    window: Transactions, item_names: Sequence[Name], class_names: Sequence[Name]
) -> Baskets:
    """Copy the transactions that are in the window."""
    live = np.flatnonzero(window.slots["indexed"])
    stored, sizes, classes, times, sources = (
        window.slots[field][live] for field in ("start", "size", "class_", "time", "source")
    )
    items, utilities = joined(window.items, stored, sizes), joined(window.utilities, stored, sizes)
    starts = starts_for(sizes)
    return Baskets(starts, items, classes, item_names, class_names, utilities, times, sources)


class ClosedTable:
    """The table is exact at `floor`, which is `min_count` unless a budget has raised it."""

    def __init__(self, min_count: int, max_rows: int, max_work: int) -> None:
        self.state: State = allocation.empty()
        self.floor = self._min_count = min_count
        control = self._control
        control["floor"], control["alarm"] = min_count, np.iinfo(np.int64).max
        control["max_rows"], control["max_entries"] = max_rows, _ENTRIES_PER_ROW * max_rows + 2**20
        control["max_work"], control["credit"] = max_work, SAVED_WORK * max_work
        control["max_links"] = min(_LINKS_PER_ROW * max_rows + 2**20, 2**30)
        self._plan = np.zeros(4 * RUN, np.int32)
        self._entries_used = 0
        self._spare = deque[bytearray](maxlen=1)
        self._utility_bound = 0.0
        self._steps_to_review = 0
        self._steps_to_lower = 0
        self._rows_when_raised = 0
        self._patience = 1

    @property
    def _control(self) -> Record:
        return self.state.control[0]

    def allow_utility(self, total: float) -> None:
        """Raise ValueError if, with this much more, a sum over the window could overflow."""
        if self._utility_bound + total > MAX_TOTAL_UTILITY:
            held: Any = baskets_of(self.state.window, (), ()).utilities
            self._utility_bound = np.abs(held, dtype=float).sum()
            if self._utility_bound + total > MAX_TOTAL_UTILITY:
                raise ValueError("utilities add up to more than 2**62: give them in a larger unit")
        self._utility_bound += total

    def reserve(self, slots: int, items: int, classes: int, size: int, entries: int) -> None:
        """Make space for codes below these, and for `entries` in transactions of up to `size`."""
        _, window, index, _, scratch, _ = self.state
        if (
            slots > len(window.slots)
            or items > len(index.items)
            or classes > len(window.class_counts)
            or size + 2 > len(scratch.current)
        ):
            self.state = allocation.for_codes(self.state, slots, items, classes, size)
        if self._entries_used + entries + allocation.OVERREAD > len(window.items):
            self.state, self._entries_used = allocation.for_entries(self.state, entries)

    def store(
        self,
        slot: int,
        items: list[int],
        utilities: Sequence[int] | int,
        class_: int,
        time: float,
        source: int,
    ) -> None:
        """Write one transaction to a free slot, from which a plan can enter it."""
        window, start = self.state.window, self._entries_used
        end = self._entries_used = start + len(items)
        window.slots[slot] = start, time, source, 0, len(items), class_, 0, False, False
        window.items[start:end] = items
        window.utilities[start:end] = utilities

    def store_run(
        self,
        slots: list[int],
        baskets: Baskets,
        first: int,
        times: Sequence[float],
        sources: Int64s | int,
    ) -> None:
        """Write the transactions of `baskets`, from `first` on, to these free slots."""
        window, start = self.state.window, self._entries_used
        bounds = baskets.starts[first : first + len(slots) + 1]
        end = self._entries_used = start + int(bounds[-1] - bounds[0])
        entries, chosen = slice(bounds[0], bounds[-1]), np.array(slots)
        window.items[start:end] = baskets.items[entries]
        window.utilities[start:end] = 0 if baskets.utilities is None else baskets.utilities[entries]
        window.slots["start"][chosen] = bounds[:-1] - bounds[0] + start
        window.slots["size"][chosen] = np.diff(bounds)
        window.slots["class_"][chosen] = baskets.classes[first : first + len(slots)]
        window.slots["time"][chosen], window.slots["source"][chosen] = times, sources

    def apply(self, plan: list[int], size: int) -> None:
        """Enter each `slot` and take out each `~slot`, in order. `size` is the window's, after."""
        self._run(plan, size)
        if self.floor > self._min_count:
            self._steps_to_lower -= sum(step < 0 for step in plan)
            if self._steps_to_lower <= 0 or 8 * self._control["rows"] < self._rows_when_raised:
                self._patience = min(2 * self._patience, 8)
                self._lower_floor(self._min_count, size)

    def remake_rows(self, floor: int, size: int) -> None:
        """Make all rows again in one batch, at this floor if the budgets allow."""
        self.floor = floor
        self._control["floor"] = NO_ROWS
        self.state, self._steps_to_lower = allocation.without_rows(self.state, 0, 0), NO_ROWS
        self._rows_when_raised = 0
        if floor < NO_ROWS:
            self._lower_floor(floor, size, proven=True)

    def live_after(self, plan: list[int]) -> list[int]:
        """List the slots that are in the window once this plan is done, however far it has got."""
        indexed = self.state.window.slots["indexed"].copy()
        for step in plan:
            indexed[max(step, ~step)] = step >= 0
        live: list[int] = np.flatnonzero(indexed).tolist()
        return live

    def rebuilt(self, live: list[int]) -> "ClosedTable":
        """Make a new table of these slots, from nothing but their stored transactions."""
        control, window = self._control, self.state.window
        table = ClosedTable(self._min_count, int(control["max_rows"]), int(control["max_work"]))
        largest = int(window.slots["size"].max(initial=0))
        codes = len(window.slots), len(self.state.index.items), len(window.class_counts)
        table.reserve(*codes, largest, 0)
        table.state.window.slots[: len(window.slots)] = window.slots
        table.state.window.slots["indexed"] = False
        stored = table.state.window._replace(items=window.items, utilities=window.utilities)
        table.state = table.state._replace(window=stored)
        table._entries_used, table._utility_bound = len(window.items), self._utility_bound
        table._control["alarm"] = control["alarm"]
        table.remake_rows(NO_ROWS, 0)
        table.apply(live, len(live))
        table.remake_rows(self.floor, len(live))
        return table

    def frozen(self, items: Sequence[Name], classes: Sequence[Name]) -> Callable[[], Baskets]:
        """Put off `baskets_of`. Only the slots are copied now: no entry is ever written twice.

        The copy's memory is used again: fresh pages would cost many times what the copying does.
        """
        window = self.state.window
        raw, spare = window.slots.view(np.uint8), self._spare.pop() if self._spare else bytearray()
        memory = spare if len(spare) == len(raw) else bytearray(len(raw))
        memoryview(memory)[:] = raw.data
        copy = window._replace(slots=np.frombuffer(memory, window.slots.dtype))

        @cache
        def baskets() -> Baskets:
            gathered = baskets_of(copy, items, classes)
            self._spare.append(memory)
            return gathered

        return baskets

    def _check(self) -> None:
        """Assert the invariants of the table. Only tests call this."""
        assert self._min_count <= self.floor == self._control["floor"]
        assert self._control["rows"] <= self._control["max_rows"]
        invariants.check(self.state)

    def _run(self, plan: list[int], size: int) -> None:
        for start in range(0, len(plan), 2 * RUN):
            steps = plan[start : start + 2 * RUN]
            self._plan[: len(steps)] = steps
            while status := _kernel()(self.state, self._plan, len(steps)):
                self._make_way(status, size)
            self._steps_to_review -= len(steps)
            if self._steps_to_review < 0:
                self.state = reviewed(self.state)
                age = int(self._control["walk"]) + RUN // 2
                self._steps_to_review = max(size // 2, min(age, _FEWEST_STEPS_TO_REVIEW))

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

    def _lower_floor(self, least: int, size: int, *, proven: bool = False) -> None:
        self._control["floor"] = max(min(self._control["floor"], size + 1), least)
        window = baskets_of(self.state.window, (), ())
        self.state = rebuild.lowered(self.state, window, least, proven=proven)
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
