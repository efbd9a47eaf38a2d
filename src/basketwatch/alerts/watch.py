"""`watch`: a named combination's count, support or utility crosses a threshold."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.settings import WatchSettings
from basketwatch.ledger import Table
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.visits.records import Add, mined_items

_MARGIN = Fraction(1, 10)
"""How far back past its threshold a measure must go to resolve."""


def hopeless(
    rules: Sequence[WatchSettings], catalog: Catalog, master: MasterData, stores: Collection[str]
) -> Iterator[str]:
    """Say why each watch that can never fire cannot. `stores` is empty if they are unknown."""
    products = master.products.values()
    items = set(filter(None, (catalog.item(product.sku) for product in products if rules)))
    for rule in rules:
        start = f"the watch {rule.name!r} cannot fire"
        if rule.store and stores and rule.store not in stores:
            yield f"{start}: there is no store {rule.store!r}{_guess(rule.store, stores)}"
        for code in dict.fromkeys(rule.items + rule.tried):
            if (item := catalog.item(catalog.sku(code))) is None:
                yield f"{start}: {code!r} is in `items.exclude`"
            elif products and item not in items:
                if any(code in (product.style, product.category) for product in products):
                    yield f"{start}: {code!r} is a group of the products that `items.level` mines"
                else:
                    yield f"{start}: the catalog has no product {code!r}{_guess(code, items)}"


def _guess(name: str, known: Collection[str]) -> str:
    by_case = {other.casefold(): other for other in sorted(known)}
    close = get_close_matches(name.casefold(), by_case, n=1)
    return f"; did you mean {by_case[close[0]]!r}?" if close else ""


class Watched:
    """Keeps its own counts, so it is exact below the closed table's floor too. O(1) a visit."""

    def __init__(
        self,
        rule: WatchSettings,
        min_count: int,
        armed: Table[bool],
        alerts: Lifecycle,
        catalog: Catalog,
        words: wording.Wording,
    ) -> None:
        self.cause = cause_of("watch", rule.name)
        self._rule, self._min_count, self._armed = rule, min_count, armed
        self._alerts, self._words = alerts, words
        self._items, self._tried = (
            sorted({catalog.item(catalog.sku(code)) or code for code in codes})
            for codes in (rule.items, rule.tried)
        )
        self.mined = frozenset(mined_items(self._items, self._tried))
        limit = rule.count or rule.support or words.utility(rule.utility or Decimal())
        self._threshold = Fraction(limit)
        self._count = self._utility = self._total = 0
        self._sizes: Counter[str] = Counter()
        self._seen: Counter[tuple[str, str]] = Counter()
        self._classes: set[str] = set()
        """Those in which each item is seen. `_total` is the sum of their sizes."""
        self._judged: tuple[int, int, int] | None = None

    def count(self, add: Add, items: list[str], utilities: Sequence[int], change: int) -> None:
        if self._rule.store not in (None, add.store):
            return
        class_, held = add.class_, self.mined.intersection(items)
        if len(held) == len(self.mined):
            self._count += change
            self._utility += change * sum(utilities[items.index(item)] for item in held)
        if self._rule.support is None:
            return
        if class_ in self._classes:
            self._total -= self._sizes[class_]
        self._sizes[class_] += change
        if held:
            self._seen.update(dict.fromkeys(((class_, item) for item in held), change))
            self._classes.discard(class_)
            if all(self._seen[class_, item] for item in self.mined):
                self._classes.add(class_)
        if class_ in self._classes:
            self._total += self._sizes[class_]

    @property
    def follows_all(self) -> bool:
        """Whether visits without its items matter to it too, as they do to a support."""
        return self._rule.support is not None

    @property
    def resting(self) -> bool:
        """Whether it would fire now, were its cause not resting."""
        return self._judged is None

    def judge(self, time: float) -> None:
        if self._judged == (state := (self._count, self._utility, self._total)):
            return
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
    """A scope's watches. A visit costs time only for those that it can move."""

    def __init__(self, watched: list[Watched]) -> None:
        self.all = watched
        self.changed = set(range(len(watched)))
        """The positions of those that are to be judged."""
        self._of_all = {at for at, one in enumerate(watched) if one.follows_all}
        self._of_item: dict[str, list[int]] = {}
        for at, one in enumerate(watched):
            self._of_item.setdefault(min(one.mined), []).append(at)

    def count(self, add: Add, change: int) -> None:
        items, utilities = add.mined()
        for at in self._of_all.union(*(self._of_item.get(item, ()) for item in items)):
            self.all[at].count(add, items, utilities, change)
            self.changed.add(at)

    def judge(self, time: float) -> None:
        for at in sorted(self.changed):
            self.changed.remove(at)
            self.all[at].judge(time)
            if self.all[at].resting:
                self.changed.add(at)
