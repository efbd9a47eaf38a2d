"""`low_conversion`: something is tried often, and bought and kept clearly less than its peers.

A category that is not the mined level is judged only beside three others.

Half of those who try the jeans buy them, and nobody buys the cords:

>>> from basketwatch.simulator.scenes import play, reads, sales
>>> jeans = reads("jeans", "fitting", "0h", lasting="2m", times=100)
>>> cords = reads("cords", "fitting", "17h", lasting="2m", times=30)
>>> play(jeans, sales("jeans", "4m", times=50), cords)
low_conversion, firing: cords is often tried and seldom bought: 0 of 30 tries led to a sale
  (0%), against 50% for other items.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.evidence import Comparison
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.settings import ConversionSettings
from basketwatch.alerts.subjects import NOTHING, Subjects
from basketwatch.alerts.tries import TRIED, Tries
from basketwatch.master.levels import CATEGORY, LEVELS, SKU, STYLE

_CHANCE = 1e-6
_ENOUGH_PEERS = 3
"""A category is the peer group once its other items have this many times `min_tried` tries.
A category that is not mined is itself judged once this many others have `min_tried` each."""


class LowConversion:
    """Judges SKUs, styles and categories, each against its like. One alert covers a style."""

    def __init__(
        self,
        settings: ConversionSettings,
        tries: Tries,
        subjects: Subjects,
        alerts: Lifecycle,
        words: wording.Wording,
    ) -> None:
        self._settings, self._tries, self._subjects = settings, tries, subjects
        self._alerts, self._words, self._levels = alerts, words, subjects.levels

    def judge(self, time: float) -> None:
        """Judge what the newest visit tried."""
        for code, level in self._tries.catch_up(self._settings.min_tried, self._settings.ratio):
            row = self._subjects.table()[code].tolist()
            name = self._subjects.names[row[level]]
            cause = cause_of("low_conversion", self._subjects.names[row[max(level, STYLE)]])
            if not self._alerts.may_fire(cause, time) or not self._is_low(level, name, _CHANCE):
                continue
            if not self._is_news(level, name, self._subjects.names[row[CATEGORY]]):
                continue
            names = [name]
            if level == SKU or (level == STYLE and self._levels.mined == SKU):
                sizes = self._sizes(row[STYLE])
                poor = [size for size in sizes if size == name or self._is_low(SKU, size, 0.5)]
                level, names = SKU, (poor if level == SKU else sizes)
            self._fire(cause, level, names, time)

    def review(self, now: float) -> None:
        for cause, alert in self._alerts.of_kind("low_conversion"):
            if self._tries.journal.behind:
                return
            self._tries.catch_up()
            level = LEVELS.index(str(alert.figures.get("level", LEVELS[self._levels.mined])))
            rates, peers = self._compare(level, alert.tried)
            if 2 * rates.trials < self._settings.min_tried:
                outcome = f"is now seldom tried: {wording.counted(rates.trials, 'time')}"
            elif rates.hits >= sqrt(self._settings.ratio) * rates.expected:
                outcome = f"now sells much as its peers do: {_described(rates, peers)}"
            else:
                continue
            message = f"{self._words.names(alert.tried)} {outcome}."
            self._alerts.resolve(cause, now, message, _figures(rates))

    def _compare(self, level: int, names: Sequence[str]) -> tuple[Comparison, str]:
        """Set some subjects of one category against their peers, and name those."""
        counts, find = self._tries.counts[:, level], self._subjects.find
        numbers = [number for name in names if 0 < (number := find(level, name)) < len(counts)]
        own, category = counts[numbers].sum(axis=0), self._levels.lineage(level, names[0])[CATEGORY]
        peers, others = "items", counts[NOTHING] - own
        if numbers and category in self._levels.categories:
            alike = counts[find(CATEGORY, category)] - own
            if alike[TRIED] >= _ENOUGH_PEERS * self._settings.min_tried:
                peers, others = category, alike
        return Comparison(*own.tolist(), *others.tolist()), f"other {peers}"

    def _is_low(self, level: int, name: str, chance: float) -> bool:
        return self._compare(level, [name])[0].is_below(1 / self._settings.ratio, chance)

    def _is_news(self, level: int, name: str, category: str) -> bool:
        """Say whether this adds to the alerts that are firing for a category and its styles."""
        if level < CATEGORY:
            covered = cause_of("low_conversion", category) in self._alerts.firing
            return not covered or self._compare(level, [name])[1] == f"other {category}"
        firing = (alert.tried[0] for _, alert in self._alerts.of_kind("low_conversion"))
        if any(self._levels.lineage(STYLE, one)[CATEGORY] == category for one in firing):
            return False
        rows = np.flatnonzero(self._tries.counts[:, CATEGORY, TRIED] >= self._settings.min_tried)
        judged = self._levels.categories.intersection(self._subjects.names[row] for row in rows)
        return self._levels.mined == CATEGORY or (
            category in judged and len(judged) > _ENOUGH_PEERS
        )

    def _sizes(self, style: int) -> list[str]:
        """List the SKUs of a style that have been tried."""
        table = self._subjects.table()
        skus = np.unique(table[table[:, STYLE] == style, SKU])
        tried = skus[(skus != NOTHING) & (self._tries.counts[skus, SKU, TRIED] > 0)]
        return sorted(self._subjects.names[sku] for sku in tried)

    def _fire(self, cause: str, level: int, names: list[str], time: float) -> None:
        rates, peers = self._compare(level, names)
        verb = "is" if len(names) == 1 else "are"
        message = (
            f"{self._words.names(names)} {verb} often tried and seldom bought: "
            f"{_described(rates, peers)}."
        )
        figures = _figures(rates) | {"level": LEVELS[level]}
        self._alerts.fire(cause, time, Finding(message, figures, tried=names))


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
