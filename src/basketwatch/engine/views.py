"""The live engine, as other threads may see it. The engine's lock is held only to copy."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from heapq import nlargest
from math import inf
from operator import itemgetter
from typing import Any

from msgspec import Struct

from basketwatch.alerts.alert import Standing
from basketwatch.engine.engine import Engine
from basketwatch.engine.scope import Scope
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import BOUGHT, mined_items

MOST_ROWS = 1000
"""Of the items most tried, and of the size changes most made."""


class UnknownError(LookupError):
    """There is no such scope or active alert."""


class WindowFigures(Struct):
    transactions: int
    time: float | None
    floor: int


class Figures(Struct):
    tally: dict[str, int] = {}
    windows: dict[str, WindowFigures] = {}


class Tried(Struct):
    item: str
    name: str
    tried: int
    bought: int
    """In the visits where it was tried."""


class Resized(Struct):
    style: str
    tried: str
    bought: str
    count: int


class Matched(Struct):
    store: str
    fittings: int
    matched: int


class Conversion(Struct):
    tried: int
    bought: int
    """Both are sums over all items, listed or not."""
    items: list[Tried]
    sizes: list[Resized]


class Lookup(Struct):
    items: list[str]
    tried: list[str]
    names: dict[str, str]
    transactions: int
    """The size of the window."""
    count: int = 0
    utility: int = 0
    twu: int = 0
    item_utilities: dict[str, int] = {}


class View:
    def __init__(self, engine: Engine, lock: threading.Lock) -> None:
        self._engine, self._lock = engine, lock
        self._queue = threading.Lock()

    def figures(self) -> Figures:
        with self._turn() as engine:
            windows = {
                name: WindowFigures(len(s), s.now if s.now > -inf else None, s.miner.floor)
                for name, s in engine.scopes.items()
            }
            return Figures(dict(engine.tally), windows)

    def conversion(self, scope: str) -> Conversion:
        with self._turn():
            counts = self._scope(scope).conversion
            tried, bought, sizes = (
                dict(counts.tried),
                dict(counts.bought),
                dict(counts.size_changes),
            )
        name = self._engine.catalog.name
        return Conversion(
            tried=sum(tried.values()),
            bought=sum(bought.values()),
            items=[Tried(item, name(item), n, bought.get(item, 0)) for item, n in _most(tried)],
            sizes=[Resized(one.style, one.tried, one.bought, n) for one, n in _most(sizes)],
        )

    def stores(self) -> list[Matched]:
        with self._turn() as engine:
            conversions = [scope.conversion for scope in engine.scopes.values()]
            copies = [(dict(one.fittings), dict(one.matched)) for one in conversions]
        stores = [
            Matched(store, count, matched.get(store, 0))
            for fittings, matched in copies
            for store, count in fittings.items()
        ]
        return sorted(stores, key=lambda one: one.store)

    def lookup(self, scope: str, bought: Sequence[str], tried: Sequence[str]) -> Lookup:
        """A code may be in any form that a till could send, such as a barcode."""
        catalog = self._engine.catalog
        bought, tried = (
            sorted({catalog.item(catalog.sku(code)) or code for code in codes})
            for codes in (bought, tried)
        )
        names = {item: catalog.name(item) for item in (*bought, *tried)}
        _load_lookup_kernel()
        with self._turn():
            found = self._scope(scope)
            row = found.miner.lookup(mined_items(bought, tried), min_count=1)
            answer = Lookup(bought, tried, names, len(found))
        if row is not None:
            answer.count, answer.utility, answer.twu = row.count, row.utility, row.twu
            answer.item_utilities = {item: row.item_utilities[BOUGHT + item] for item in bought}
        return answer

    def active_alerts(self) -> list[Standing]:
        with self._turn() as engine:
            return engine.active_alerts()

    def acknowledge(self, id: str) -> bool:
        with self._turn() as engine:
            return engine.acknowledge(id)

    def snooze(self, id: str, seconds: float) -> bool:
        with self._turn() as engine:
            return engine.snooze(id, seconds)

    @contextmanager
    def _turn(self) -> Iterator[Engine]:
        """Readers queue among themselves, so that ingestion waits for one of them at most."""
        with self._queue, self._lock:
            yield self._engine

    def _scope(self, name: str) -> Scope:
        if name not in self._engine.scopes:
            raise UnknownError(f"there is no scope {name!r}: /api/status lists them")
        return self._engine.scopes[name]


@cache
def _load_lookup_kernel() -> None:
    """A kernel is compiled on its first call, which must not happen under the engine's lock."""
    miner = Miner(window=1, min_count=1)
    miner.add(["item"])
    miner.lookup(["item"])


def _most(counts: Mapping[Any, int]) -> list[tuple[Any, int]]:
    return nlargest(MOST_ROWS, counts.items(), key=itemgetter(1))
