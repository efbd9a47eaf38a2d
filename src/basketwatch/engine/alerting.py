"""Gives each store and each scope its alert rules, and lets people answer the alerts."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Literal
from weakref import WeakValueDictionary

from msgspec import structs

from basketwatch.alerts.alert import Alert, Standing
from basketwatch.alerts.chain_silence import ChainSilence
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.promotions import explained
from basketwatch.alerts.sold import ChainSales
from basketwatch.alerts.store_rules import StoreRules
from basketwatch.engine.settings import EngineSettings
from basketwatch.ledger import Ledger
from basketwatch.master.classes import WHOLE_CHAIN, Classifier
from basketwatch.settings import DAY
from basketwatch.visits.context import Context
from basketwatch.visits.join import Visits

MAX_SNOOZE = 90 * DAY


class Alerting:
    """The boards of one process, which may hold only stores or only scopes."""

    def __init__(
        self, settings: EngineSettings, ledger: Ledger, guard: Guard, emit: Callable[[Alert], None]
    ) -> None:
        self._settings, self._ledger, self._emit = settings, ledger, emit
        self.guard, self._sales = guard, ChainSales()
        self._boards = WeakValueDictionary[tuple[str, str], Lifecycle]()
        """A board goes when its store is forgotten."""
        chain = Lifecycle(ledger, "store", "", WHOLE_CHAIN, 0.0, emit)
        self._boards["store", ""] = chain
        self.lulls = ChainSilence(settings.alerts.silence, ledger, chain)

    def store(self, name: str, context: Context, visits: Visits) -> StoreRules:
        board = self._board("store", name, context.classifier.scope(name), self._emit)
        alerts = self._settings.alerts
        return StoreRules(name, alerts, context, visits, self._sales, board, self.guard, self.lulls)

    def scope(self, name: str, emit: Callable[[Alert], None], classifier: Classifier) -> Lifecycle:
        board = self._board("scope", name, name, emit)
        board.explain = partial(explained, classifier)
        return board

    def _board(
        self, side: Literal["store", "scope"], owner: str, scope: str, emit: Callable[[Alert], None]
    ) -> Lifecycle:
        settings = self._settings
        store = scope if settings.classes.scope == "store" else None
        board = Lifecycle(self._ledger, side, owner, scope, settings.alerts.rest, emit, store)
        self._boards[side, owner] = board
        return board

    def active(self, now: float) -> list[Standing]:
        standings = [
            structs.replace(standing, snoozed_until=None)
            if standing.snoozed_until and standing.snoozed_until.timestamp() <= now
            else standing
            for board in self._boards.values()
            for standing in board.firing.values()
        ]
        return sorted(standings, key=lambda s: (s.alert.time, s.alert.id), reverse=True)

    def acknowledge(self, id: str) -> bool:
        return any(board.amend(id, acknowledged=True) for board in self._boards.values())

    def snooze(self, id: str, seconds: float, now: float) -> bool:
        if not 0 <= seconds <= MAX_SNOOZE:
            raise ValueError("a snooze lasts from 0 seconds to 90 days")
        for standing in self.active(now):
            if standing.alert.id == id:
                start = max(now, standing.alert.time.timestamp())
                until = datetime.fromtimestamp(start + seconds, UTC) if seconds else None
                return any(b.amend(id, snoozed_until=until) for b in self._boards.values())
        return False
