"""`watch`: a named combination's count, support or utility crosses a threshold.

The third receipt with both items fires this watch:

>>> from basketwatch.simulator.scenes import play, sales
>>> camping = {"name": "Camping", "items": ["hat", "map"], "count": 3}
>>> play(sales("hat map", "10h", times=3), watch=[camping])
watch, firing: Camping: buying hat and map together has reached 3 visits (3 visits in the
  window).
"""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.questions import Answers, Question
from basketwatch.alerts.settings import WatchSettings
from basketwatch.alerts.subjects import Subjects
from basketwatch.ledger import Table
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.mining.drift.kernels import ALL
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.window import Cursor

_MARGIN = Fraction(1, 10)
"""How far back past its threshold a measure must go to resolve."""


def hopeless(
    rules: Sequence[WatchSettings], catalog: Catalog, master: MasterData, stores: Collection[str]
) -> Iterator[str]:
    """Say why each watch that can never fire cannot. `stores` is empty if they are unknown."""
    products = master.products.values()
    names = {
        name for one in products if rules for name in (one.sku, one.style, one.category) if name
    }
    for rule in rules:
        start = f"the watch {rule.name!r} cannot fire"
        if rule.store and stores and rule.store not in stores:
            yield f"{start}: there is no store {rule.store!r}{_guess(rule.store, stores)}"
        for code in dict.fromkeys(rule.items + rule.tried):
            if catalog.item(sku := catalog.sku(code)) is None:
                yield f"{start}: {code!r} is in `items.exclude`"
            elif products and names.isdisjoint((code, sku)):
                yield f"{start}: the catalog has no product {code!r}{_guess(code, names)}"


def _guess(name: str, known: Collection[str]) -> str:
    by_case = {other.casefold(): other for other in sorted(known)}
    close = get_close_matches(name.casefold(), by_case, n=1)
    return f"; did you mean {by_case[close[0]]!r}?" if close else ""


class Watched:
    """One watch, which is judged by the figures that `Watches` keeps for it."""

    def __init__(
        self,
        rule: WatchSettings,
        subjects: Subjects,
        armed: Table[bool],
        alerts: Lifecycle,
        words: wording.Wording,
    ) -> None:
        self.cause = cause_of("watch", rule.name)
        self._rule, self._min_count, self._armed = rule, subjects.miner.min_count, armed
        self._alerts, self._words = alerts, words
        self.terms = subjects.terms(rule.items, rule.tried)
        self._items = [term.name for term in self.terms if not term.tried]
        self._tried = [term.name for term in self.terms if term.tried]
        limit = rule.count or rule.support or words.utility(rule.utility or Decimal())
        self._threshold = Fraction(limit)
        self._count = self._utility = self._total = 0
        self._judged: tuple[int, int, int] | None = None

    @property
    def resting(self) -> bool:
        """Whether it would fire now, were its cause not resting."""
        return self._judged is None

    def judge(self, time: float, count: int, utility: int, total: int) -> None:
        if self._judged == (state := (count, utility, total)):
            return
        self._count, self._utility, self._total = state
        rule, value, alerts = self._rule, self._value(), self._alerts
        self._judged, reached = state, value >= self._threshold
        if rule.support and self._count < self._min_count and not rule.below:
            reached = False
        if rule.below and reached and rule.name not in self._armed:
            self._armed[rule.name] = True
        if self.cause in alerts.firing:
            past = value - self._threshold if rule.below else self._threshold - value
            if past > _MARGIN * abs(self._threshold):
                way = "is back above" if rule.below else "is back below"
                alerts.resolve(self.cause, time, self._message(way), self._figures())
        elif (not reached and rule.name in self._armed) if rule.below else reached:
            message = self._message("has fallen below" if rule.below else "has reached")
            finding = Finding(message, self._figures(), rule.store, self._items, self._tried)
            alerts.fire(self.cause, time, finding)
            if self.cause not in alerts.firing:
                self._judged = None

    def _value(self) -> Fraction | int:
        if self._rule.support:
            return Fraction(self._count, max(self._total, 1))
        return self._count if self._rule.count else self._utility

    def _message(self, way: str) -> str:
        rule, words, visits = self._rule, self._words, wording.counted(self._count, "visit")
        if rule.support:
            limit = f"{(rule.support * 100).normalize():f}% of visits"
            visits = f"{self._count:,} of {wording.counted(self._total, 'visit')}"
        elif rule.count:
            limit = wording.counted(rule.count, "visit")
        else:
            limit = f"{words.amount(round(self._threshold))} in {words.measure}"
            visits = f"{words.amount(self._utility)} over {visits}"
        what = words.combination(self._items, self._tried)
        where = f" at {rule.store}" if rule.store else ""
        return f"{rule.name}: {what}{where} {way} {limit} ({visits} in the window)."

    def _figures(self) -> Figures:
        figures: Figures = {"name": self._rule.name, "count": self._count, "utility": self._utility}
        if self._rule.support:
            figures |= {"total": self._total, "support": float(self._value())}
        return figures | {"threshold": float(self._threshold)}


class Watches:
    """A scope's watches. They are counted from the journal, so are exact below the floor too."""

    def __init__(
        self,
        rules: Sequence[WatchSettings],
        subjects: Subjects,
        stores: Vocabulary,
        armed: Table[bool],
        alerts: Lifecycle,
        words: wording.Wording,
    ) -> None:
        self.all = [Watched(rule, subjects, armed, alerts, words) for rule in rules]
        questions = [
            Question(watched.terms, stores[rule.store] if rule.store else ALL, bool(rule.support))
            for rule, watched in zip(rules, self.all, strict=True)
        ]
        self._answers, window = Answers(subjects, questions), subjects.miner.window
        self.journal = Cursor(window, whole=bool(rules))
        self._answers.questions["changed"] = self._changed = True

    def count_older(self) -> None:
        if len(slots := self.journal.take_older()):
            self._answers.count(slots)

    def catch_up(self) -> None:
        if self.all and len(steps := self.journal.take()):
            self._changed |= self._answers.count(steps)

    def judge(self, time: float) -> None:
        self.catch_up()
        if not self._changed or self.journal.behind:
            return
        questions, self._changed = self._answers.questions, False
        for at in questions["changed"].nonzero()[0].tolist():
            figures, watched = questions[at], self.all[at]
            utility = sum(self._answers.utilities(at))
            watched.judge(time, int(figures["count"]), utility, int(figures["total"]))
            figures["changed"] = watched.resting
            self._changed |= watched.resting
