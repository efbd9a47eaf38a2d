"""`high_value`: a closed combination's utility crosses a threshold.

Every item costs 10.00, so the tenth of these receipts reaches the threshold:

>>> from basketwatch.simulator.scenes import play, sales
>>> play(sales("hat map tent", "10h", times=10), high_value={"utility": 300})
high_value, firing: Buying hat, map and tent together has brought 300.00 in sales over 10
  visits, passing the threshold of 300.00.
"""

from decimal import Decimal
from math import ceil, inf

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import Add, bought_and_tried, mined_items

MAX_FIRING = 100

_RESOLVES_BELOW = 0.8


class HighValue:
    """Of the rows that cross together, the most valuable fires, and stands for those like it."""

    def __init__(
        self, utility: Decimal | None, miner: Miner, alerts: Lifecycle, words: wording.Wording
    ) -> None:
        self._miner, self._alerts, self._words = miner, alerts, words
        self._threshold = None if utility is None else ceil(words.utility(utility))
        self._watching = False
        self._rested = inf
        """When a row that crossed while its cause was resting may fire."""

    def judge(self, add: Add) -> None:
        """The first call finds every row that is above the threshold already."""
        if self._threshold is None:
            return
        if not self._watching:
            self._miner.watch_utility(self._threshold)
            self._watching = True
        rows = [
            (row, *parts)
            for row in self._miner.risen()
            if len((parts := bought_and_tried(row.items))[0]) > 1
        ]
        if not rows:
            return
        shown = [set(alert.items) for _, alert in self._alerts.of_kind("high_value")]
        for row, items, tried in sorted(rows, key=lambda r: (-r[0].utility, r[1], r[2])):
            if len(shown) >= MAX_FIRING:
                return
            if any(_are_alike(other, items) for other in shown):
                continue
            shown.append(set(items))
            if not self._alerts.may_fire(cause := cause_of("high_value", *items), add.time):
                self._rested = min(self._rested, self._alerts.rests_until(cause))
                continue
            message = (
                f"{self._words.combination(items, tried)} has brought "
                f"{self._words.amount(row.utility)} in {self._words.measure} over "
                f"{wording.counted(row.count, 'visit')}, passing the threshold of "
                f"{self._words.amount(self._threshold)}"
            )
            figures: Figures = {
                "utility": row.utility,
                "count": row.count,
                "threshold": self._threshold,
                "floor": self._miner.floor,
            }
            finding = Finding(wording.sentence(message), figures, None, items, tried)
            self._alerts.fire(cause, add.time, finding)

    def review(self, now: float) -> None:
        if now >= self._rested:
            self._watching, self._rested = False, inf
        for cause, alert in self._alerts.of_kind("high_value"):
            row = self._miner.lookup(mined_items(alert.items, alert.tried), min_count=1)
            utility, count = (row.utility, row.count) if row else (0, 0)
            if self._threshold is None or utility < _RESOLVES_BELOW * self._threshold:
                message = (
                    f"{self._words.combination(alert.items, alert.tried)} is no longer of high "
                    f"value: {self._words.amount(utility)} in the window"
                )
                figures: Figures = {"utility": utility, "count": count}
                self._alerts.resolve(cause, now, wording.sentence(message), figures)
                self._watching = False  # so that the rows which it stood for are seen again


def _are_alike(shown: set[str], items: list[str]) -> bool:
    """One holds the other, or they share more than half of the smaller."""
    return 2 * len(shown.intersection(items)) > min(len(shown), len(items))
