"""The stores of one assembly, and the time that they share."""

from collections.abc import Container
from math import inf

from basketwatch.visits.clock import ChainClock, chain_time
from basketwatch.visits.context import Context
from basketwatch.visits.records import Occupancy, Room
from basketwatch.visits.store import Store

MAX_STORES = 10_000

_FEWEST_TURNS = 8


class Stores(dict[str, Store]):
    """A store is *awake* while it is active or has anything waiting. Sweeps pass the others by."""

    def __init__(self, context: Context) -> None:
        self.context = context
        """That of the stores that are opened or renewed from now on."""
        ledger = context.ledger
        self.clock = ledger.mutable("chain clock", "", ChainClock).setdefault("", ChainClock())
        self._times = ledger.table("time", "", float)
        for name in ledger.owners("store state"):
            self[name] = Store(name, context, self.clock)
        self._awake = sorted(self)
        self._asleep: set[str] = set()
        self._changed: set[str] = set()
        self._occupied: dict[str, tuple[Room, ...]] = {}
        ledger.collectors.append(self._save)

    @property
    def now(self) -> float:
        return self._times.get("now", -inf)

    def open(self, name: str) -> Store:
        """Give a store that is about to change. Raises ValueError if there can be no such store."""
        if name not in self:
            if len(self) >= MAX_STORES:
                raise ValueError(f"a new store would pass the limit of {MAX_STORES:,}")
            if min(name, default="") < " ":
                raise ValueError("a store's name cannot be empty or hold control characters")
            self[name] = Store(name, self.context, self.clock)
            self._asleep.add(name)
        if name in self._asleep:
            self._asleep.remove(name)
            self._awake.append(name)
            self._awake.sort()
        self._changed.add(name)
        return self[name]

    def renewed(self, name: str) -> Store:
        """Give a store that is about to change, under the present context."""
        if (store := self.open(name)).context is not self.context:
            store.save()
            self[name] = Store(name, self.context, self.clock)
        self[name].state.deadline = -inf
        return self[name]

    def sweep(self, ticked: float, *, idle: bool) -> dict[str, float]:
        """Release what is due in every store, and return the active stores' watermarks.

        An hour begins for all stores at once, so they take turns to archive their old receipts.
        """
        clock, active, awake, turns = self.clock, {}, [], _FEWEST_TURNS + len(self._awake) // 30
        clock.sweep(ticked, self.now)
        for name in self._awake:
            state = (store := self[name]).state
            if store.sweep(idle=idle):
                self._changed.add(name)
            if state.is_untidy and turns:
                store.tidy()
                self._changed.add(name)
                turns -= 1
            if state.activity and clock.is_active(state.activity):
                active[name] = store.watermark
            elif state.deadline == inf or state.clock == -inf:
                state.buffer_size = 0  # Its next read must wake it.
                self._asleep.add(name)
                continue
            awake.append(name)
        self._awake = awake
        if (now := chain_time(active.values())) > self.now:
            self._times["now"] = now
        return active

    def occupancy(self) -> list[Occupancy]:
        """Describe each store's fitting rooms, if they have changed since the last call."""
        changed = []
        for name in sorted({*self._awake, *self._occupied} & self.keys()):
            if (rooms := self[name].rooms.occupied()) != self._occupied.pop(name, ()):
                changed.append(Occupancy(name, self[name].time, rooms))
            if rooms:
                self._occupied[name] = rooms
        return changed

    def forget(self, horizon: float, keep: Container[str]) -> None:
        """Drop the visits before a time, and the stores that then hold nothing, but for some."""
        for name, store in list(self.items()):
            store.forget(horizon)
            if store.state.latest < horizon and name not in keep and store.is_empty:
                self.pop(name).section.drop()
                self._asleep.discard(name)
                self._changed.discard(name)
        self._awake = [name for name in self._awake if name in self]

    def _save(self) -> None:
        for name in self._awake:
            if len((state := self[name].state).reads) > state.sorted_reads:
                self._changed.add(name)
        for name in self._changed:
            self[name].save()
        self._changed.clear()
