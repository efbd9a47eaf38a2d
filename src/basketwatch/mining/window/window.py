"""The owner of a window's arrays."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from hashlib import blake2b
from math import inf, isfinite
from numbers import Integral, Real
from weakref import finalize

import numpy as np

from basketwatch.mining.arrays import at_least
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.compiled import Int32s, Int64s, Record, Records, bound_to_types
from basketwatch.mining.vocabulary import Name
from basketwatch.mining.window import reading, slide, state
from basketwatch.mining.window.state import BLOCK, HEAD, OVERREAD, WindowState

Extent = int | timedelta | None

_SLICE = 50_000
_SPARE_SLOTS = 1024
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def seconds(time: object) -> float:
    """Since 1970. A time with no zone is taken as UTC, whatever this machine's zone is."""
    value = inf
    if isinstance(time, float | int | Real) and not isinstance(time, np.timedelta64):
        with suppress(OverflowError):
            value = float(time)
    elif isinstance(time, datetime) and time == time:
        value = ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH).total_seconds()
    elif isinstance(time, date) and time == time:
        value = (time - _EPOCH.date()).total_seconds()
    elif isinstance(time, np.datetime64):
        value = float((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if not isfinite(value):
        raise ValueError(f"a time must be a datetime or a number of seconds, not {time!r}")
    return value


def digest(key: str) -> int:
    """Give the 64 bits, never all zero, that stand for a key."""
    hashed = blake2b(key.encode("utf-8", "surrogatepass"), digest_size=8)
    return int.from_bytes(hashed.digest(), "little", signed=True) or 1


@cache
def _kernel() -> Callable[[WindowState, Records, Int32s, Int64s], int]:
    empty = state.empty()
    return bound_to_types(slide.carry_out, empty, np.zeros(0, HEAD), empty.items, empty.utilities)


class Window:
    """The last `extent` transactions, or those later than `now - extent`; with None, all.

    >>> window, heads = Window(2), np.zeros(3, HEAD)
    >>> window.apply(heads, np.zeros(0, "i4"), np.zeros(0, "i8")).tolist() == [0, 1, ~0, 2]
    True
    """

    def __init__(self, extent: Extent) -> None:
        self.state = state.empty()
        self.steps = 0
        """The length of the journal."""
        self.cleared = 0
        """How many steps came before the journal's first."""
        self._pins: list[int] = []
        """For each `Frozen` copy, how many slots had left when it was made."""
        self.resize(extent)

    @property
    def control(self) -> Record:
        return self.state.control[0]

    def __len__(self) -> int:
        return int(self.control["size"])

    def resize(self, extent: Extent) -> None:
        """Take another extent. What that leaves out expires at the next advance."""
        if isinstance(extent, np.timedelta64):
            extent = timedelta(seconds=extent / np.timedelta64(1, "s"))
        span = extent.total_seconds() if isinstance(extent, timedelta) else inf
        counted = isinstance(extent, Integral) and not isinstance(extent, bool)
        most = int(extent) if counted else inf  # type: ignore[arg-type]
        if extent is not None and not 0 < min(span, most) < inf:
            raise ValueError(
                f"window must be a number of transactions above 0, or a timedelta, not {extent!r}"
            )
        self.span = self.control["span"] = span
        self.control["most"] = min(most, 2**62)

    def expect(self, size: int) -> None:
        """Make space at once in an empty window for about so many transactions with keys."""
        self._make_space(0, size + size // 8)
        self.control["buckets"] = size

    def expect_more(self, count: int, entries: int) -> None:
        """Make space at once for many transactions, which is quicker than to grow step by step."""
        if count > _SPARE_SLOTS and self.span == inf:
            held = min(len(self) + count, int(self.control["most"])) + _SPARE_SLOTS
            if held > 2 * len(self.state.slots):
                self._make_space(entries * held // count, held)

    def apply(self, heads: Records, items: Int32s, utilities: Int64s) -> Int32s:
        """Make these changes, and return the steps that they add to the journal."""
        while (steps := _kernel()(self.state, heads, items, utilities)) == slide.NEEDS_SPACE:
            head = heads[self.control["done"]]
            self._make_space(2 * int(head["size"] + head["notes"]))
        first, self.steps = self.steps, steps
        return self.state.journal[first:steps]

    def clear_journal(self) -> None:
        """Let the slots that have left be used again, except those that a copy still needs."""
        control = self.state.control[0]
        self.cleared += self.steps
        control["steps"] = self.steps = 0
        control["released"] = min([control["freed"], *self._pins])

    def abandon_call(self) -> None:
        """Forget the rest of the changes of a call that was cut short."""
        self.control["done"] = self.control["entries_done"] = 0
        self.steps = int(self.control["steps"])

    def held(self) -> Int32s:
        """List the slots that are in the window, the oldest first."""
        slots = reading.between(self.state, -inf, inf)
        return slots[np.argsort(self.state.slots["time"][slots], kind="stable")]

    def frozen(self, item_names: Sequence[Name], class_names: Sequence[Name]) -> "Frozen":
        """Fix the window as it is now, by copying four bytes for each transaction."""
        copy = Frozen(self.state, self.state.heap[: len(self)].copy(), item_names, class_names)
        self._pins.append(pin := int(self.control["freed"]))
        finalize(copy, self._pins.remove, pin)
        return copy

    def _make_space(self, entries: int, least: int = 0) -> None:
        old, control = self.state, self.control
        slots = at_least(at_least(old.slots, least, exactly=True), control["slots_used"] + 1)
        items = at_least(old.items, control["entries_used"] + entries + OVERREAD)
        self.state = old._replace(
            slots=slots,
            items=items,
            utilities=at_least(old.utilities, len(items), exactly=True),
            ranks=at_least(old.ranks, len(slots), exactly=True),
            heap=at_least(old.heap, len(slots), exactly=True),
            places=at_least(old.places, len(slots), exactly=True),
            chains=at_least(old.chains, len(slots), exactly=True),
            latest=at_least(old.latest, len(slots) // BLOCK + 1),
            journal=at_least(old.journal, control["steps"] + control["size"] + 2),
        )


class Cursor:
    """One reader's place in a window's journal. It must `take` before the journal is cleared."""

    def __init__(self, window: Window, *, whole: bool = False) -> None:
        """With `whole`, the reader also takes what the window holds already, in slices."""
        self._window, self._taken = window, window.cleared + window.steps
        self._backlog = window.frozen((), ()) if whole else None
        self._backlog_taken = 0

    @property
    def behind(self) -> bool:
        """Whether some of the transactions that were there at the start are yet to be taken."""
        return self._backlog is not None

    def take_older(self) -> Int32s:
        """Give the next slice of those. They may have left since, and so been taken out already."""
        if self._backlog is None:
            return np.zeros(0, np.int32)
        slots, first = self._backlog.slots, self._backlog_taken
        self._backlog_taken += _SLICE
        if self._backlog_taken >= len(slots):
            self._backlog = None
        return slots[first : self._backlog_taken]

    def take(self) -> Int32s:
        """Give the steps since the last call."""
        window = self._window
        first, self._taken = self._taken - window.cleared, window.cleared + window.steps
        return window.state.journal[first : window.steps]


class Frozen:
    """A window as it once was, to be read on any thread. While it lives, its slots stay put."""

    def __init__(
        self,
        window: WindowState,
        slots: Int32s,
        item_names: Sequence[Name],
        class_names: Sequence[Name],
    ) -> None:
        self._window, self.slots, self._names = window, slots, (item_names, class_names)

    def baskets(self) -> Baskets:
        self.slots.sort()
        return reading.baskets_of(self._window, self.slots, *self._names)

    def notes(self, name: Name, one_in: int = 1) -> Int64s:
        """Give the values of the notes of this name, in a sample that the slots' keys decide."""
        self.slots.sort()
        window, code = self._window, self._names[0].index(name) if name in self._names[0] else -1
        where = window.slots, window.items, window.utilities, self.slots, code, one_in
        found = np.empty(reading.noted(*where, np.empty(0, np.int64)), np.int64)
        reading.noted(*where, found)
        return found
