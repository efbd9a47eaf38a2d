"""`low_conversion`: an item is tried often, and bought clearly less than its peers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from math import sqrt

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.evidence import Comparison
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.settings import ConversionSettings
from basketwatch.master.catalog import Catalog
from basketwatch.visits.records import Add

_CHANCE = 1e-6
_ENOUGH_PEERS = 3
"""A category is the peer group once its other items have this many times `min_tried` tries."""


class LowConversion:
    """`tried` and `bought` are the window's counts by item. One alert covers a style's sizes.

    A barcode that the catalog lacks is left out: the tills may well sell it under its SKU.
    """

    def __init__(
        self,
        settings: ConversionSettings,
        tried: Mapping[str, int],
        bought: Mapping[str, int],
        alerts: Lifecycle,
        catalog: Catalog,
        words: wording.Wording,
    ) -> None:
        self._settings, self._tried, self._bought = settings, tried, bought
        self._alerts, self._catalog, self._words = alerts, catalog, words
        self._category_tried: Counter[str | None] = Counter()
        self._category_bought: Counter[str | None] = Counter()
        self._all_tried = self._all_bought = 0

    def count(self, add: Add, change: int) -> None:
        for item in filterfalse(self._catalog.lacks_barcode, add.tried):
            self._all_tried += change
            category = self._catalog.category(item)
            self._category_tried[category] += change
            if item in add.items:
                self._category_bought[category] += change
                self._all_bought += change

    def judge(self, add: Add) -> None:
        settings = self._settings
        for item in add.tried:
            tried = self._tried.get(item, 0)
            if tried < settings.min_tried or self._catalog.lacks_barcode(item):
                continue
            bought = self._bought.get(item, 0)
            sold, others, _ = self._peers(item, bought, tried)
            if bought * others > settings.ratio * sold * tried:
                continue
            cause = cause_of("low_conversion", self._catalog.style(item))
            if self._alerts.may_fire(cause, add.time) and self._is_low([item], _CHANCE):
                self._fire(cause, item, add.time)

    def review(self, now: float) -> None:
        for cause, alert in self._alerts.of_kind("low_conversion"):
            rates, peers = self._compare(alert.tried)
            if 2 * rates.trials < self._settings.min_tried:
                outcome = f"is now seldom tried: {wording.counted(rates.trials, 'time')}"
            elif rates.hits >= sqrt(self._settings.ratio) * rates.expected:
                outcome = f"now sells much as its peers do: {_described(rates, peers)}"
            else:
                continue
            message = f"{self._words.names(alert.tried)} {outcome}."
            self._alerts.resolve(cause, now, message, _figures(rates))

    def _compare(self, items: Sequence[str]) -> tuple[Comparison, str]:
        tried = sum(self._tried.get(item, 0) for item in items)
        bought = sum(self._bought.get(item, 0) for item in items)
        sold, others, peers = self._peers(items[0], bought, tried)
        return Comparison(bought, tried, max(sold, 0), others), f"other {peers}"

    def _peers(self, item: str, bought: int, tried: int) -> tuple[int, int, str]:
        """How often an item's peers were bought and tried, less these counts, and their name."""
        category = self._catalog.category(item)
        others = self._category_tried[category] - tried
        if category and others >= _ENOUGH_PEERS * self._settings.min_tried:
            return self._category_bought[category] - bought, others, category
        return self._all_bought - bought, self._all_tried - tried, "items"

    def _is_low(self, items: Sequence[str], chance: float) -> bool:
        return self._compare(items)[0].is_below(1 / self._settings.ratio, chance)

    def _fire(self, cause: str, item: str, time: float) -> None:
        style = self._catalog.style(item)
        sizes = (size for size in self._tried if self._catalog.style(size) == style)
        items = sorted(size for size in sizes if size == item or self._is_low([size], 0.5))
        rates, peers = self._compare(items)
        verb = "is" if len(items) == 1 else "are"
        message = (
            f"{self._words.names(items)} {verb} often tried and seldom bought: "
            f"{_described(rates, peers)}."
        )
        self._alerts.fire(cause, time, Finding(message, _figures(rates), tried=items))


def _described(rates: Comparison, peers: str) -> str:
    return (
        f"{rates.hits:,} of {rates.trials:,} tries led to a sale ({wording.percent(rates.share)}), "
        f"against {wording.percent(rates.other_share)} for {peers}"
    )


def _figures(rates: Comparison) -> Figures:
    return {
        "tried": rates.trials,
        "bought": rates.hits,
        "conversion": round(rates.share, 4),
        "peer_conversion": round(rates.other_share, 4),
    }
