"""A sliding window of transactions, with its closed table exact after every one."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from basketwatch.mining import arguments, growth, suggestions
from basketwatch.mining.arrays import at_least
from basketwatch.mining.baskets import DEFAULT_CLASS, Baskets, encode, listed
from basketwatch.mining.compiled import Int32s, Int64s, Records
from basketwatch.mining.growth.goal import Share, Target
from basketwatch.mining.guard import Guarded, exclusive
from basketwatch.mining.objects import read_plain
from basketwatch.mining.suggestions import Suggestion
from basketwatch.mining.table import queries, results
from basketwatch.mining.table.closed_table import RUN, ClosedTable
from basketwatch.mining.table.results import Row, Rows
from basketwatch.mining.table.state import State
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary, as_name
from basketwatch.mining.window import reading
from basketwatch.mining.window.state import ADD, ADVANCE, HEAD, PUT, RETRACT, Changes
from basketwatch.mining.window.window import Extent, Frozen, Window, digest, seconds

Head = tuple[float, int, int, int, int, int, int, int, int]
"""The fields of `window.state.HEAD`."""

_LONG_JOURNAL = 32


class Miner(Guarded):
    """Class counts and closed itemsets, with utilities, over a sliding window (HUIStream's table).

    `window` is a number of transactions, a timedelta, or None to keep everything. The table has
    the itemsets whose count is at least `floor`. That is `min_count`, unless the table would pass
    `max_rows`, or transactions would take more than `max_work` each (in about nanoseconds).

    Threads that share a miner take turns. A call that is cut short, by Ctrl-C or a MemoryError,
    has added the first few of its transactions, each whole, and none of the others.

    >>> miner = Miner(window=3, min_count=2)
    >>> miner.extend([["jeans", "belt"], ["jeans"]], utilities=[[59, 19], [59]])
    >>> miner.add(["belt", "jeans"], utilities=[19, 49])
    >>> [(sorted(row.items), row.count, row.utility) for row in miner.closed()]
    [(['jeans'], 3, 167), (['belt', 'jeans'], 2, 146)]
    """

    def __init__(
        self,
        window: Extent = 10_000,
        min_count: int = 5,
        *,
        max_rows: int = 1_000_000,
        max_work: int = 10_000_000,
    ) -> None:
        super().__init__()
        self.min_count = arguments.limit("min_count", min_count)
        budgets = arguments.limit("max_rows", max_rows), arguments.limit("max_work", max_work)
        self.items, self.classes = Vocabulary("items"), Vocabulary("classes")
        self.window = Window(window)
        self.keeps_journal = False
        """If set, whoever follows `window`'s journal must clear it. Else the miner does."""
        self._table = ClosedTable(self.min_count, *budgets)
        self._one = Changes(np.zeros(1, HEAD), np.zeros(256, np.int32), np.zeros(256, np.int64))
        """Space for one change, which is used again by each."""
        self._names_to_sweep_at = 4096

    @exclusive
    def __len__(self) -> int:
        return len(self.window)

    @exclusive
    def __repr__(self) -> str:
        rows = self._table.state.control["rows"][0]
        return f"<Miner: {len(self):,} transactions, {rows:,} closed rows at floor {self.floor}>"

    @property
    @exclusive
    def floor(self) -> int:
        return self._table.floor

    @property
    @exclusive
    def state(self) -> State:
        """Give the arrays to kernels that read them. Any change to the miner may replace them."""
        return self._table.state

    @property
    @exclusive
    def class_counts(self) -> dict[Name, int]:
        counts = self._table.state.window.class_counts.tolist()
        return {self.classes.names[code]: count for code, count in enumerate(counts) if count}

    @exclusive
    def add(
        self,
        items: Iterable[Any],
        class_: Name | None = None,
        utilities: Iterable[int] | None = None,
        time: object = None,
    ) -> None:
        """Add a transaction, and expire those that it pushes out. Its time moves "now" on."""
        self._enter(ADD, 0, items, class_, utilities, time, 0)

    @exclusive
    def extend(
        self,
        baskets: Iterable[Iterable[Any]],
        classes: Iterable[Name] | None = None,
        utilities: Iterable[Iterable[int]] | None = None,
        times: Iterable[object] | None = None,
    ) -> None:
        """Add each basket in turn. If any argument is bad, none is added."""
        names = self.items, self.classes
        changes = arguments.additions(baskets, classes, utilities, times, names, self.window)
        if utilities is not None:
            self._table.allow_utility(np.abs(changes.utilities, dtype=float).sum())
        self._change_all(changes)

    @exclusive
    def put(
        self,
        key: str,
        items: Iterable[Any],
        class_: Name | None = None,
        utilities: Iterable[int] | None = None,
        time: object = None,
        source: int | None = 0,
    ) -> bool:
        """Add a transaction that can be retracted, in place of any with the same key.

        It leaves "now" where it is, and returns False if it is older than the window. Equal times
        are ordered by a digest of the key. `source` stands for whoever made it, such as a customer.
        """
        steps = self._enter(PUT, arguments.key(key), items, class_, utilities, time, source or 0)
        return bool(len(steps) and steps[-1] >= 0)

    @exclusive
    def retract(self, key: str) -> bool:
        """Take out what was `put`, and say whether it was still in the window."""
        head = 0.0, digest(key) if isinstance(key, str) else 0, 0, 0, 0, 0, 0, 0, RETRACT
        return bool(len(self._change(head, [], 0)))

    @exclusive
    def advance(self, now: object) -> None:
        """Move "now" on, which expires what a window of time no longer covers."""
        self._change((seconds(now), 0, 0, 0, 0, 0, 0, 0, ADVANCE), [], 0)

    def _change(self, head: Head, codes: Sequence[int], utilities: Sequence[int] | int) -> Int32s:
        """Make one change that is in codes and needs no check. Return its steps of the journal."""
        heads, items, amounts = self._one
        if (length := len(codes)) > len(items):
            self._one = Changes(heads, at_least(items, length), at_least(amounts, length))
            heads, items, amounts = self._one
        if length:
            items[:length], amounts[:length] = codes, utilities
        return self._change_one(head)

    def _change_all(self, changes: Changes) -> None:
        """Make each change in turn, as `change` would."""
        heads, items, utilities = changes
        self.window.expect_more(len(heads), len(items))
        for first in range(0, len(heads), RUN):
            run = heads[first : first + RUN]
            sizes = run["size"].tolist()
            self._apply(run, items, utilities, max(sizes))
            entries = sum(sizes) + sum(run["notes"].tolist())
            items, utilities = items[entries:], utilities[entries:]
        if len(self.items) + len(self.classes) > self._names_to_sweep_at:
            self._sweep_names()

    change, change_all = exclusive(_change), exclusive(_change_all)

    @exclusive
    def make_table(self, floor: int) -> None:
        """Make the table in one batch, from this floor up, after `window` was changed directly."""
        self._changing = True
        self.window.clear_journal()
        self._table = self._table.rebuilt(self.window, *self._codes, floor)
        self._names_to_sweep_at, self._changing = 2 * sum(self._codes) + 4096, False

    @exclusive
    def set_limits(self, min_count: int, max_rows: int, max_work: int) -> None:
        self._changing, self.min_count = True, min_count
        # The window may have moved to longer arrays in a change that gave the table no step.
        self._table.apply(self.window, np.zeros(0, np.int32), *self._codes, 0)
        self._table.set_limits(min_count, max_rows, max_work, len(self.window))
        self._changing = False

    @exclusive
    def closed(self) -> Rows:
        """Copy every row, the most frequent first, in O(rows log rows)."""
        return results.closed(self._table.state, self.items.names.copy())

    @exclusive
    def top(self, most: int) -> list[Row]:
        """List the rows of the highest utility, in O(rows)."""
        return list(results.top(self._table.state, most, self.items.names)) if most > 0 else []

    @exclusive
    def lookup(self, items: Iterable[Any], min_count: int | None = None) -> Row | None:
        """Give any itemset's figures, or None if its count is below `min_count` (the floor).

        It is O(len(items)) for a row. Otherwise it reads which transactions hold the items.
        """
        names = arguments.distinct(items)
        if not names:
            raise ValueError("give at least one item to look up")
        codes = np.array([self.items.get(name, MISSING) for name in names], np.int32)
        amounts = np.zeros(len(codes), np.int64)
        count, twu = queries.measure(self._table.state, codes, amounts)
        if count < max(self.floor if min_count is None else min_count, 1):
            return None
        each = dict(zip(names, amounts.tolist(), strict=True))
        return Row(frozenset(names), count, sum(each.values()), twu, each)

    @exclusive
    def suggest(
        self, items: Iterable[Any], class_: Name | None = None, n: int = 5
    ) -> list[Suggestion]:
        """List the `n` items that are most likely to join these, best first.

        With a class, they are only items that the window shows in it.

        >>> miner = Miner(min_count=2)
        >>> miner.extend([["jeans", "cap"], ["jeans", "belt"], ["jeans", "belt"], ["tee"]])
        >>> [(one.item, one.count, round(one.lift, 2)) for one in miner.suggest(["jeans"], n=2)]
        [('belt', 2, 1.33), ('cap', 1, 1.33)]
        """
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number, 0 or more, not {n!r}")
        codes = [self.items[name] for name in arguments.distinct(items) if name in self.items]
        name = as_name(class_, "classes")
        if name is not None and name not in self.classes:
            return []
        place = suggestions.Place(class_=suggestions.ANY if name is None else self.classes[name])
        return suggestions.suggest(self._table.state, self.items.names, codes, place, int(n))

    @exclusive
    def high_utility(self, min_utility: float) -> Rows:
        """List every itemset, closed or not, at or above both the floor and this utility."""
        least = arguments.least_utility(min_utility)
        return results.high_utility(self._table.state, least, self.items.names.copy())

    @exclusive
    def watch_utility(self, threshold: float) -> None:
        """From now on, note each row whose utility reaches this. Those above it now are noted."""
        control, records = self._table.state.control, self._table.state.rows.records
        alarm = arguments.least_utility(threshold)
        self._changing, control["alarm"], control["risen"] = True, alarm, True
        records["high"] = records["risen"] = records["utility"] >= alarm
        self._changing = False

    @exclusive
    def risen(self) -> list[Row]:
        """List the rows that have reached the watched utility since the last call, and still do."""
        control, records = self._table.state.control[0], self._table.state.rows.records
        if not control["risen"]:
            return []
        rows = np.flatnonzero(records["risen"])
        records["risen"][rows] = control["risen"] = False
        rows = rows[records["high"][rows] & (records["count"][rows] > 0)]
        return list(results.chosen(self._table.state, rows, self.items.names))

    def characteristic(
        self,
        min_support: Share | None = 0.01,
        min_count: int | None = None,
        target: Target = "closed",
        item_classes: Mapping[Any, Iterable[Any]] | None = None,
    ) -> growth.Patterns:
        """Run `mine` on the window. `min_count` is by default the miner's, and may be lower."""
        count = self.min_count if min_count is None else min_count
        return growth.characteristic(self.baskets(), min_support, count, target, item_classes)

    @exclusive
    def baskets(self) -> Baskets:
        """Copy the window, in no particular order."""
        return self.frozen().baskets()

    @exclusive
    def frozen(self) -> Frozen:
        """Fix the window as of now, and leave most of the copying to a later call on any thread."""
        return self.window.frozen(self.items.names.copy(), self.classes.names.copy())

    @property
    def _codes(self) -> tuple[int, int]:
        return len(self.items.names), len(self.classes.names)

    def _enter(
        self, action: int, key: int, items: Any, class_: Any, utilities: Any, time: Any, source: int
    ) -> Int32s:
        """Check a transaction, and then add or put it."""
        at, class_ = arguments.time(time, self.window), DEFAULT_CLASS if class_ is None else class_
        basket = [*listed(items, "items", keys=True)]  # No other thread can change this copy.
        amounts = None if utilities is None else listed(utilities, "utilities")
        total = read_plain(basket, class_, amounts, self.items, *self._one[1:])
        if total is not None:
            self._table.allow_utility(total)
            head = at, key, source, len(basket), 0, self.classes[class_], 0, 0, action
            return self._change_one(head)
        nested = None if amounts is None else [amounts]
        one = encode([basket], [class_], nested, self.items, self.classes)
        values = [] if one.utilities is None else one.utilities.tolist()
        self._table.allow_utility(sum(map(abs, values)))
        head = at, key, source, len(one.items), 0, one.classes[0], 0, 0, action
        return self._change(head, one.items.tolist(), values or 0)

    def _change_one(self, head: Head) -> Int32s:
        """Make a change whose entries have been written to `_one`."""
        heads, items, utilities = self._one
        heads[0] = head
        steps = self._apply(heads, items, utilities, head[3])
        if len(self.items) + len(self.classes) > self._names_to_sweep_at:
            self._sweep_names()
        return steps

    def _apply(self, heads: Records, items: Int32s, utilities: Int64s, largest: int) -> Int32s:
        """Change the window, and bring the table up to it."""
        self._changing, window = True, self.window
        if len(steps := window.apply(heads, items, utilities)):
            self._table.apply(
                window, steps, len(self.items.names), len(self.classes.names), largest
            )
            if window.steps > _LONG_JOURNAL and not self.keeps_journal:
                window.clear_journal()
        self._changing = False
        return steps

    def _sweep_names(self) -> None:
        """Forget the names that no slot has, until they have doubled again."""
        items, classes = (np.zeros(count + 1, np.int32) for count in self._codes)
        stored = self.window.state
        slots = stored.slots[: self.window.control["slots_used"]]
        reading.mark_used(slots, stored.items, items, classes)
        self.items.keep(items)
        self.classes.keep(classes)
        self._names_to_sweep_at = 2 * (len(self.items) + len(self.classes)) + 4096

    def _repair(self) -> None:
        """Make the table again from the window, in which each change is whole."""
        self.items.repair()
        self.classes.repair()
        if self._changing:
            self.window.abandon_call()
            self._table = self._table.rebuilt(self.window, *self._codes, self._table.floor)
            self._changing = False
