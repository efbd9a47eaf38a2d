"""The stage that gives each store's observations, and the passing of time, to its rules."""

from collections.abc import Callable
from contextlib import suppress
from math import inf

from basketwatch.alerts.alert import Alert
from basketwatch.alerts.chain_silence import ChainSilence
from basketwatch.alerts.opening_hours import OpeningHours
from basketwatch.alerts.sold import ChainSales
from basketwatch.alerts.store_rules import Shared, StoreRules
from basketwatch.engine.alerting import Alerting
from basketwatch.visits.observations import Observation
from basketwatch.visits.stores import Stores

_FEWEST_JUDGED = 30
"""Each watermark judges up to this many stores, plus a tenth of all."""


class StoreAlerts:
    """It reads the `stores`, and changes nothing in them."""

    def __init__(self, stores: Stores, alerting: Alerting, emit: Callable[[Alert], None]) -> None:
        self._stores, self._alerting, self._emit = stores, alerting, emit
        ledger, settings = stores.context.ledger, alerting.settings.alerts
        self.lulls = ChainSilence(settings.silence, ledger, alerting.chain(emit))
        self._sales = ChainSales()
        self._rules: dict[str, StoreRules] = {}
        self._timed: set[str] = set()
        """The stores whose rules may have something to do even if nothing is observed."""
        self._run: set[str] = set()
        """Those whose rules have run since the last checkpoint."""
        self._renewing: list[str] = []
        self._backlog = ledger.table("stores overdue", "", int)
        """How many stores the last watermark left unjudged."""
        for name in stores:
            self._of(name)
        ledger.collectors.append(self._save)

    def __contains__(self, name: object) -> bool:
        """Say whether anything would be lost if a store's rules were forgotten."""
        return isinstance(name, str) and name in self._rules and not self._rules[name].is_idle

    def observe(self, observation: Observation) -> None:
        self._of(observation.store).observe(observation)

    def advance(self) -> None:
        """Let each store's rules judge what has fallen due by that store's time."""
        for name in self._renewing[-20:]:
            self._of(name)
        del self._renewing[-20:]
        self._judge_due(most=_FEWEST_JUDGED + len(self._rules) // 10)

    def finish(self) -> None:
        if self._backlog.get(""):
            self._judge_due(most=len(self._rules))
        for name in list(self._rules):
            self._of(name).finish()

    def follow_tills(self, store: str, time: float) -> None:
        if store in self._stores:
            self._of(store)
        self.lulls.hear_elsewhere(OpeningHours.of(store, self._stores.context.classifier), time)

    def follow_tags(self, store: str, time: float, left: list[str], returned: list[str]) -> None:
        with suppress(ValueError):
            tag = self._stores.open(store).context.catalog.tag
            self._of(store).follow_tags([*map(tag, left)], [*map(tag, returned)], time)

    def reconfigure(self) -> None:
        """Have each store's rules made again, a few at a time, under the present settings."""
        self.lulls.settings = self._alerting.settings.alerts.silence
        self._renewing = list(self._rules)

    def drop_forgotten(self) -> None:
        for name in self._rules.keys() - self._stores.keys():
            self._rules.pop(name).close()
            self._timed.discard(name)
            self._run.discard(name)
        self._renewing = [name for name in self._renewing if name in self._rules]

    def _judge_due(self, most: int) -> None:
        """A day begins for all stores at once. So judge only some, the longest overdue first."""
        due = []
        for name in list(self._timed):
            if (time := self._rules[name].due) == inf:
                self._timed.remove(name)
            elif time <= (store := self._stores[name]).time and time <= store.assembled_until:
                due.append((time, name))
        if (left := max(len(due) - most, 0)) != self._backlog.get("", 0):
            self._backlog[""] = left
        for name in sorted(name for _, name in sorted(due)[:most]):
            self._of(name).advance(self._stores[name].assembled_until)

    def _of(self, name: str) -> StoreRules:
        """Give the rules of a store, which are about to run. It is the only way to reach them."""
        self._run.add(name)
        self._timed.add(name)
        rules, store, context = self._rules.get(name), self._stores[name], self._stores.context
        if rules is None or rules.store is not store or rules.context is not context:
            alerting = self._alerting
            alerts = alerting.store(name, context.classifier.scope(name), self._emit)
            shared = Shared(alerting.settings.alerts, self._sales, self.lulls, alerting.guard)
            rules = self._rules[name] = StoreRules(store, context, shared, alerts)
        return rules

    def _save(self) -> None:
        for name in self._run:
            self._rules[name].section.compare()
        self._run.clear()
