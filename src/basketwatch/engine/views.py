"""The live engine, as other threads may see it. The engine's lock is held only to copy."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import inf

from msgspec import Struct

from basketwatch.alerts import questions
from basketwatch.alerts.alert import Standing
from basketwatch.alerts.subjects import BUYS, ROLE, Subjects
from basketwatch.engine.engine import Engine
from basketwatch.engine.scope import Scope
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.master.levels import Levels
from basketwatch.master.settings import ItemSettings, MoneySettings
from basketwatch.mining import suggestions
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import BOUGHT, Occupancy, mined_items


class UnknownError(LookupError):
    """There is no such scope or active alert."""


class WindowFigures(Struct):
    transactions: int
    time: float | None
    floor: int


class Figures(Struct):
    tally: dict[str, int] = {}
    windows: dict[str, WindowFigures] = {}


class Matched(Struct):
    store: str
    fittings: int
    matched: int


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


class Suggestion(Struct):
    """The figures are of the tie to the one product of the customer's that speaks most for it."""

    item: str
    name: str
    count: int
    confidence: float
    lift: float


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

    def stores(self) -> list[Matched]:
        """Count each store's fittings in the window, and those of them that a receipt claimed."""
        stores = []
        with self._turn() as engine:
            for scope in engine.scopes.values():
                if scope.rules.tries.journal.behind:
                    continue
                scope.rules.tries.catch_up()
                counts = zip(scope.stores.names, scope.rules.tries.by_store.tolist(), strict=False)
                stores += [Matched(str(name), n, sold) for name, (sold, n) in counts if n]
        return sorted(stores, key=lambda one: one.store)

    def lookup(self, scope: str, bought: Sequence[str], tried: Sequence[str]) -> Lookup:
        """A code is a SKU, a barcode, a style or a category, whichever level is mined."""
        _load_lookup_kernels()
        with self._turn():
            found = self._scope(scope)
            terms = found.subjects.terms(bought, tried)
            count, twu, utilities = questions.answer(found.subjects, terms)
            size, name = len(found), found.subjects.levels.catalog.name
        each = {
            term.name: own for term, own in zip(terms, utilities, strict=True) if not term.tried
        }
        names = {term.name: name(term.name) for term in terms}
        tried = [term.name for term in terms if term.tried]
        return Lookup(
            list(each), tried, names, size, count, sum(utilities), twu, each if count else {}
        )

    def suggest(
        self, store: str, bought: Sequence[str], tried: Sequence[str], n: int = 5
    ) -> list[Suggestion]:
        """List what to offer a customer who has these products, among what the store has sold."""
        _load_suggestion_kernel()
        with self._turn() as engine:
            catalog, classifier = engine.scopes.setup.catalog, engine.scopes.setup.classifier
            scope = engine.scopes.get(classifier.scope(store))
            if scope is None or store not in scope.stores:
                return []
            bought, tried = (
                sorted({catalog.item(catalog.sku(code)) or code for code in codes})
                for codes in (bought, tried)
            )
            known, table = scope.miner.items, scope.subjects.table()
            codes = [known[name] for name in mined_items(bought, tried) if name in known]
            allowed = table[:, ROLE] == BUYS
            for code in (known.get(BOUGHT + item) for item in tried):
                if code is not None:  # What is in the room already needs no offer.
                    allowed[code] = False
            place = suggestions.Place(group=scope.stores[store])
            found = suggestions.suggest(scope.miner.state, known.names, codes, place, n, allowed)
        return [
            Suggestion(item, catalog.name(item), one.count, one.confidence, one.lift)
            for one in found
            for item in [str(one.item)[1:]]
        ]

    def occupancy(self) -> list[Occupancy]:
        """Describe the stores whose fitting rooms have changed since the last call."""
        with self._turn() as engine:
            return engine.occupancy()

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
def _load_lookup_kernels() -> None:
    """A kernel is compiled on its first call, which must not happen under the engine's lock."""
    miner, catalog = Miner(), Catalog(ItemSettings(), MoneySettings(), MasterData())
    miner.lookup(["item"])
    questions.Answers(Subjects(miner, Levels(catalog, "sku")), []).count(miner.window.held())


@cache
def _load_suggestion_kernel() -> None:
    Miner().suggest([])
