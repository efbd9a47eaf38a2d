"""Moves the clocks of idle stores on, and says which stores are active.

The engine reads no clock, so idle time has two measures. Ticks give it when the input is caught
up. In a backlog or a replay, the *pulse* does: time that has provably passed, because some
store's own events moved on by that much. It is made of differences, each capped, so neither a
clock that is set wrong nor one that jumps can move another store.
"""

from collections.abc import Collection
from math import inf
from statistics import median_high, median_low

from msgspec import Struct

from basketwatch.ledger import Ledger
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.store import Store

_CAP = 10 * MINUTE
"""The most that one event can add to the pulse, and so the most by which the pulse can be off."""
_ACTIVE = 3 * _CAP
_SWEEP = MINUTE
_LAGGING = HOUR


def chain_time(watermarks: Collection[float]) -> float:
    """The window's "now": the lower median, leaving out the stores that lag far behind the rest.

    >>> chain_time([9000.0, 9600.0]), chain_time([0.0, 9600.0]), chain_time([0.0, 0.0, 9600.0])
    (9000.0, 9600.0, 0.0)
    """
    if not watermarks:
        return -inf
    middle = median_high(watermarks)
    return median_low(time for time in watermarks if time >= middle - _LAGGING)


class _Heard(Struct, array_like=True, gc=False):
    """A store when it was last heard from, the ticks since, and where they have taken its clock."""

    clock: float
    pulse: float
    ticks: float = 0
    reached: float = -inf


class _State(Struct, array_like=True):
    pulse: float = 0
    swept: float = 0
    heard: dict[str, _Heard] = {}


class Clock:
    def __init__(self, ledger: Ledger) -> None:
        table = ledger.mutable("pulse", "", _State)
        self._state = table.setdefault("", _State())
        self._heard: dict[Store, _Heard] = {}

    def add(self, store: Store) -> None:
        state = self._state
        heard = state.heard.setdefault(store.name, _Heard(store.state.clock, state.pulse))
        store.state.clock = max(store.state.clock, heard.reached)
        self._heard[store] = heard

    def remove(self, store: Store) -> None:
        del self._heard[store], self._state.heard[store.name]

    def hear(self, store: Store) -> bool:
        """Note that a store has had events. True when it is time for a `sweep`."""
        state, heard, clock = self._state, self._heard[store], store.state.clock
        if heard.clock > -inf and (moved := clock - heard.clock - heard.ticks) > 0:
            state.pulse = max(state.pulse, heard.pulse + min(moved, _CAP))
        heard.clock, heard.pulse, heard.ticks = clock, state.pulse, 0.0
        return state.pulse >= state.swept + _SWEEP

    def sweep(self, ticked: float, now: float, *, idle: bool) -> dict[str, float]:
        """Release what is due in every store, and return the active stores' watermarks."""
        active = {}
        pulse = self._state.swept = self._state.pulse
        for store, heard in self._heard.items():
            state = store.state
            if is_heard := store.heard():
                self.hear(store)
            else:
                heard.ticks += ticked
                by_pulse = min(heard.clock + pulse - heard.pulse - _CAP, now)
                heard.reached = state.clock = max(state.clock, heard.clock + heard.ticks, by_pulse)
            # Unless the input is idle, a busy store's own events will soon release it.
            if state.clock > state.wake and (idle or not is_heard):
                store.release()
            if pulse - heard.pulse < _ACTIVE and state.clock > -inf:
                active[store.name] = store.watermark
        return active

    @property
    def names(self) -> list[str]:
        """The stores, in the order in which they were added and are swept."""
        return list(self._state.heard)
