"""A sliding window of transactions, with its closed table exact after every one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from math import ceil, inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

from basketwatch.mining import growth
from basketwatch.mining.baskets import DEFAULT_CLASS, Baskets, encode, listed
from basketwatch.mining.growth.goal import Share, Target
from basketwatch.mining.guard import Guarded, exclusive
from basketwatch.mining.table import queries, results
from basketwatch.mining.table.closed_table import NO_ROWS, RUN, ClosedTable, baskets_of
from basketwatch.mining.table.results import Row, Rows
from basketwatch.mining.table.state import State
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary
from basketwatch.mining.window import Window, seconds

_NAMES, _INTEGERS, _LISTS = {str, int}, {int}, (list, tuple)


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
        window: int | timedelta | None = 10_000,
        min_count: int = 5,
        *,
        max_rows: int = 1_000_000,
        max_work: int = 10_000_000,
    ) -> None:
        limits = {"min_count": min_count, "max_rows": max_rows, "max_work": max_work}
        for name, value in limits.items():
            if not isinstance(value, Integral) or not 0 < value <= 10**15:
                raise ValueError(f"{name} must be a whole number above 0, not {value!r}")
        super().__init__()
        self.min_count = int(min_count)
        self.items, self.classes = Vocabulary("items"), Vocabulary("classes")
        self._window = Window(window)
        self._table = ClosedTable(self.min_count, int(max_rows), int(max_work))
        self._names_to_sweep_at = 0

    @exclusive
    def __len__(self) -> int:
        return self._window.size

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
        at = self._time(time)
        slot = self._store(items, class_, utilities, at, 0)
        self._window.advance(at)
        self._window.admit(slot, at, "")
        self._finish_change()

    @exclusive
    def extend(
        self,
        baskets: Iterable[Iterable[Any]],
        classes: Iterable[Name] | None = None,
        utilities: Iterable[Iterable[int]] | None = None,
        times: Iterable[object] | None = None,
    ) -> None:
        """Add each basket in turn. If any argument is bad, none is added."""
        moments = None if times is None else list(map(seconds, listed(times, "times")))
        encoded = encode(baskets, classes, utilities, self.items, self.classes)
        if moments is None:
            moments = [self._time(None)] * len(encoded) if len(encoded) else []
        elif len(moments) != len(encoded):
            raise ValueError(f"{len(encoded):,} baskets but {len(moments):,} times: give one each")
        self._add_all(encoded, moments, None, None)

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
        are ordered by key. `source` stands for whoever made it, such as a customer.
        """
        if not key or not isinstance(key, str):
            raise ValueError(f"a key must be text that is not empty, not {key!r}")
        at, window = self._time(time), self._window
        slot = self._store(items, class_, utilities, at, source or 0)
        window.expired = []
        if key in window.slots:
            window.retract(key)
        admitted = window.admit(slot, at, key, timed=time is not None)
        self._finish_change()
        return admitted

    @exclusive
    def load(
        self,
        keys: Sequence[str],
        baskets: Iterable[Iterable[Any]],
        classes: Iterable[Name],
        utilities: Iterable[Iterable[int]],
        times: Sequence[float],
        sources: Sequence[int | None],
    ) -> None:
        """Put each basket in turn. The keys must be new and distinct."""
        encoded = encode(baskets, classes, utilities, self.items, self.classes)
        self._add_all(encoded, times, keys, np.array([source or 0 for source in sources], np.int64))

    @contextmanager
    def in_bulk(self, floor: int = 1) -> Iterator[None]:
        """Keep no rows within the block, and make them at its end, from this floor up."""
        floor = max(floor, self.min_count)
        try:
            self._remake_rows(NO_ROWS)
            yield
            self._remake_rows(floor)
        except BaseException:
            with self._lock:  # The next call makes the rows, so that Ctrl-C is not kept waiting.
                self._table.floor, self._changing, self._interrupted = floor, True, True
            raise

    @exclusive
    def retract(self, key: str) -> bool:
        """Take out what was `put`, and say whether it was still in the window."""
        if found := key in self._window.slots:
            self._changing = True
            self._window.retract(key)
            self._finish_change()
        return found

    @exclusive
    def slot(self, key: str) -> int | None:
        """Say where in `state` a transaction that was `put` is, or None if it has left."""
        return self._window.slots.get(key)

    @exclusive
    def advance(self, now: object) -> None:
        """Move "now" on, which expires what a window of time no longer covers."""
        at = seconds(now)
        self._changing, self._window.expired = True, []
        self._window.advance(at)
        self._finish_change()

    @exclusive
    def drain_expired(self) -> list[str]:
        """Take the keys that the last `put`, `load` or `advance` expired, oldest first."""
        expired, self._window.expired = self._window.expired, []
        return expired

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
        try:
            names = list(dict.fromkeys(listed(items, "items", keys=True)))
        except TypeError as error:
            raise ValueError(f"items must be strings or integers ({error})") from None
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
    def high_utility(self, min_utility: float) -> Rows:
        """List every itemset, closed or not, at or above both the floor and this utility."""
        return results.high_utility(self._table.state, _bound(min_utility), self.items.names.copy())

    @exclusive
    def watch_utility(self, threshold: float) -> None:
        """From now on, note each row whose utility reaches this. Those above it now are noted."""
        control, records = self._table.state.control, self._table.state.rows.records
        alarm = _bound(threshold)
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
        return baskets_of(
            self._table.state.window, self.items.names.copy(), self.classes.names.copy()
        )

    @exclusive
    def frozen(self) -> Callable[[], Baskets]:
        """Fix `baskets` as of now, and leave most of the work to a later call on any thread."""
        return self._table.frozen(self.items.names.copy(), self.classes.names.copy())

    def _time(self, time: object) -> float:
        if time is not None:
            return time if type(time) is float and isfinite(time) else seconds(time)
        if self._window.span < inf:
            raise ValueError("a window of time needs a time for each transaction")
        return self._window.latest

    def _store(self, items: Any, class_: Any, utilities: Any, time: float, source: int) -> int:
        """Check a transaction, then begin a change by storing it in a free slot."""
        class_ = DEFAULT_CLASS if class_ is None else class_
        if _is_plain(items, class_, utilities):
            codes, class_code = list(map(self.items.__getitem__, items)), self.classes[class_]
        else:
            amounts = None if utilities is None else [listed(utilities, "utilities")]
            basket = listed(items, "items", keys=True)
            one = encode([basket], [class_], amounts, self.items, self.classes)
            codes, class_code = one.items.tolist(), one.classes[0]
            utilities = None if one.utilities is None else one.utilities.tolist()
        if utilities:
            self._table.allow_utility(sum(map(abs, utilities)))
        self._changing = True
        (slot,) = self._window.take_slots(1)
        self._reserve(len(codes), len(codes))
        self._table.store(slot, codes, utilities or 0, class_code, time, source)
        return slot

    def _add_all(
        self, baskets: Baskets, times: Sequence[float], keys: Sequence[str] | None, sources: Any
    ) -> None:
        window, table, sizes = self._window, self._table, np.diff(baskets.starts)
        if baskets.utilities is not None:
            table.allow_utility(np.abs(baskets.utilities, dtype=float).sum())
        self._changing = True
        for first in range(0, len(baskets), RUN):
            run = slice(first, first + RUN)
            slots = window.take_slots(len(sizes[run]))
            self._reserve(int(sizes[run].max()), int(sizes[run].sum()))
            table.store_run(slots, baskets, first, times[run], 0 if keys is None else sources[run])
            if keys is None:
                window.admit_all(slots, times[run])
            else:
                for slot, time, key in zip(slots, times[run], keys[run], strict=True):
                    window.admit(slot, time, key)
            table.apply(window.commit(), window.size)
        self._finish_change()

    def _reserve(self, size: int, entries: int) -> None:
        names = len(self.items.names), len(self.classes.names)
        self._table.reserve(self._window.capacity, *names, size, entries)

    def _finish_change(self) -> None:
        """Bring the table up to the window. If the names have doubled, forget the unused ones."""
        if plan := self._window.commit():
            self._table.apply(plan, self._window.size)
        if len(self.items) + len(self.classes) > self._names_to_sweep_at:
            self._reserve(0, 0)
            self.items.keep(self._table.state.index.items["count"])
            self.classes.keep(self._table.state.window.class_counts)
            self._names_to_sweep_at = 2 * (len(self.items) + len(self.classes)) + 4096
        self._changing = False

    @exclusive
    def _remake_rows(self, floor: int) -> None:
        self._changing = True
        self._table.remake_rows(floor, self._window.size)
        self._changing = False

    def _repair(self) -> None:
        """Go back to the window's last commit, and make the table again from its transactions."""
        self.items.repair()
        self.classes.repair()
        if self._changing:
            live = self._table.live_after(self._window.committed.plan)
            self._table = self._table.rebuilt(self._window.restore(live))
            self._changing = False


def _is_plain(items: Any, class_: Any, utilities: Any) -> bool:
    """Say whether there is nothing to convert, merge or refuse."""
    return (
        type(items) in _LISTS
        and type(class_) in _NAMES
        and _NAMES.issuperset(map(type, items))
        and len(set(items)) == len(items)
        and (
            utilities is None
            or (
                type(utilities) in _LISTS
                and len(utilities) == len(items)
                and _INTEGERS.issuperset(map(type, utilities))
            )
        )
    )


def _bound(utility: float) -> int:
    if not isinstance(utility, Real | Decimal) or utility != utility:
        raise ValueError(f"a utility must be a number, not {utility!r}")
    return ceil(max(-(2**62) - 1, min(utility, 2**62 + 1)))
