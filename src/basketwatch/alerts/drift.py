"""`pattern_emerged` and `pattern_faded`: a combination's recent rate against its baseline.

A pair of a new transaction must be `ratio` times as frequent both by the hour and by the visit. The
chance of that (hypergeometric) must be under `chance` divided by the transaction's pairs. It is
grown by the items that three quarters of its visits share, and the whole must pass too. Fading is
looked for four times in each recent period, over the last one and the last two, among pairs that
lately went together about `min_count` times a day. In a short window the recent period is halved
until the baseline is twice as long; while the window fills, to 45 minutes at the least.
`Combination` says when a rise is only that of one item, or of one beside a staple.

On the seventh day, a pair that was never bought begins to sell:

>>> from basketwatch.simulator.scenes import play, sales
>>> tea = sales("tea", "0h", times=1300)
>>> play(tea, sales("hat map", "6d", times=12))
pattern_emerged, firing: Buying hat and map together has become common at ginza: 9 of 152 visits
  in the last 24 hours (5.9%), against none of 720 in an earlier 5 days.
pattern_emerged, resolved: Buying hat and map together no longer stands out at ginza: 0 of 144
  visits in the last 24 hours (0%), against none of 864 in an earlier 6 days.

On the seventh day, a pair that sold every half hour stops:

>>> play(tea, sales("hat map", "0h", times=300, every="30m"))
pattern_faded, firing: Buying hat and map together has dropped off at ginza: 11 of 155 visits in
  the last 24 hours (7.1%), against 288 of 1,152 in an earlier 6 days (25%).
"""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from math import comb, inf, sqrt

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Alert, Figures, Kind
from basketwatch.alerts.combinations import Combination
from basketwatch.alerts.evidence import Comparison
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.periods import Epochs
from basketwatch.alerts.settings import PatternSettings
from basketwatch.alerts.traffic import Traffic
from basketwatch.ledger import Table
from basketwatch.master.catalog import Catalog
from basketwatch.mining.drift.kernels import ALL
from basketwatch.mining.drift.pairs import Pair, Pairs, Periods, Slices
from basketwatch.mining.miner import Miner
from basketwatch.visits.records import Add, bought_and_tried, mined_items

_REVIEWS = 4
"""In each recent period. A review waits a sixth of the time between two, for late visits."""
_THIN = 3
"""A baseline with fewer than this many times the recent visits can prove little."""
_MOST_TRIED = 3
"""Of one transaction's surging pairs, how many are looked into: for its store, and for all."""


class Drift:
    """A transaction is searched for pairs that surge, and a review for regular pairs that fall.

    A pair that passes is grown into the whole combination, which must then pass by itself.
    In a large window a review is spread over several watermarks, so that it holds up no event.
    """

    def __init__(
        self,
        settings: PatternSettings,
        window: float,
        miner: Miner,
        traffic: Traffic,
        times: Table[float],
        alerts: Lifecycle,
        catalog: Catalog,
        words: wording.Wording,
    ) -> None:
        self._settings, self._times, self._alerts = settings, times, alerts
        self._catalog, self._words = catalog, words
        self._pairs = Pairs(miner, settings.min_count, settings.ratio, settings.chance)
        self.traffic = traffic
        self.epochs = Epochs(settings.recent, window, times)
        self._regulars: tuple[float, list[Pair]] = (-inf, [])
        self._reviews: Iterator[None] = iter(())
        self._now = self._due = -inf

    def judge(self, add: Add, slot: int) -> None:
        """Look into the transaction that entered last."""
        self.epochs.hear(add.time)
        size = len(add.items) + len(add.tried)
        if size < 2 or add.time < self._now - self.epochs.longest:
            return
        if (plan := self.epochs.at(add.time)) is None:
            self._pairs.skip()
        elif surges := self._pairs.surges(slot, *plan):
            self._judge_surges(surges, size, add.time, plan[0])

    def skip(self, earliest: float, now: float) -> None:
        """Take note that transactions from this time on have entered with no judgement."""
        self.epochs.hear(earliest)
        self._forget(now)
        self._pairs.skip()
        self._regulars, self._reviews, self._due = (-inf, []), iter(()), -inf

    def advance(self, now: float, horizon: float) -> None:
        """Begin the reviews that are due, and do one slice of their work."""
        self._now = now
        if now >= self._due:
            self._forget(now)
            self.finish()
            longest, plan = self.epochs.longest, self.epochs.at(now)
            step = (plan[1] if plan else longest / 32) / _REVIEWS
            last = (now - step / 6) // step * step
            self._reviews = self._review_each(last - n * step for n in reversed(range(_REVIEWS)))
            self.traffic.forget(horizon)
            self._due = last + step * 7 / 6
        next(self._reviews, None)

    def finish(self) -> None:
        deque(self._reviews, maxlen=0)

    def _forget(self, now: float) -> None:
        if now > -inf:
            self._now = now
            self._pairs.forget((now // self.epochs.longest - 1.25) * self.epochs.longest)

    def _review_each(self, times: Iterable[float]) -> Iterator[None]:
        for time in times if self._settings.enabled else ():
            if time > self._times.get("reviewed", -inf):
                yield from self._review(time)
                self._times["reviewed"] = time

    def _judge_surges(self, surges: list[Pair], size: int, time: float, periods: Periods) -> None:
        settings, tried = self._settings, Counter[int]()
        for rates, pair in self._ranked(surges, periods):
            chance = settings.chance / comb(size, 2)
            if tried[pair.group] == _MOST_TRIED or not rates.is_above(settings.ratio, chance):
                continue
            if not self._is_news("pattern_emerged", pair.items, pair.group):
                continue
            seed = self._combination(pair.items, pair.group, periods)
            tried[pair.group] += 1
            group = seed.home(seed.recent)
            if group != seed.group and not self._is_newcomer(group, seed, time):
                continue
            if not (seed.rides_on_one_item() or seed.leans_on_a_staple(group)):
                found = seed.whole(seed.recent)
                if self._has_emerged(found, size, time):
                    self._fire("pattern_emerged", found.seen_from(group), time)

    def _is_newcomer(self, group: int, seed: Combination, time: float) -> bool:
        """A store with too little past to be judged by is judged by the whole chain's."""
        visits, before = self.traffic.visits(group, seed.items, seed.periods)
        settled = time - seed.periods.since > 0.75 * self.epochs.longest
        return (
            before < _THIN * visits
            and (settled or not self.epochs.is_filling)
            and self._is_news("pattern_emerged", seed.items, group)
        )

    def _has_emerged(self, found: Combination, size: int, time: float) -> bool:
        """One customer's repeats count once, and what happens every week is no news."""
        settings, routine = self._settings, found.last_time(time)
        rates = found.rates._replace(hits=found.customers(found.recent))
        chance = settings.chance / comb(size, min(len(found.items), size // 2, 4))
        return (
            rates.hits >= settings.min_count
            and rates.is_above(settings.ratio, chance)
            and not (routine and routine.hits < sqrt(settings.ratio) * routine.expected)
        )

    def _review(self, time: float) -> Iterator[None]:
        if (plan := self.epochs.at(time)) is None:
            return
        periods, recent = plan[0]._replace(until=time), plan[1]
        for kind in "pattern_emerged", "pattern_faded":
            for cause, alert in self._alerts.of_kind(kind):
                self._resolve_if_usual(cause, alert, periods, recent)
        if recent < self.epochs.longest and self.epochs.is_filling:
            return
        if self._regulars[0] != periods.cutoff:
            least = 2 * self._settings.min_count
            slices = self._pairs.regulars(periods.cutoff - 2 * recent, periods.cutoff, least)
            pairs = yield from _gathered(slices, lambda pair: self._is_mixed(pair.items))
            self._regulars = periods.cutoff, sorted(pairs, key=lambda pair: pair.items)
        longer = Periods(periods.start, periods.cutoff - recent, periods.since - recent, time)
        for compared in periods, longer:
            yield from self._judge_falls(compared, time)

    def _judge_falls(self, periods: Periods, time: float) -> Iterator[None]:
        settings, regulars = self._settings, self._regulars[1]
        chance = settings.chance / sqrt(len(regulars) or 1)
        # Cheap and loose: by time, not by visits.
        scale = (time - periods.since) / max(periods.cutoff - periods.start, 1.0)
        falls = yield from _gathered(
            self._pairs.counted(regulars, periods),
            lambda pair: pair.recent * sqrt(settings.ratio) < pair.baseline * scale,
        )
        for rates, pair in self._ranked(falls, periods):
            if not rates.is_below(settings.ratio, chance):
                continue
            if not self._is_news("pattern_faded", pair.items, pair.group):
                continue
            seed = self._combination(pair.items, pair.group, periods)
            routine = seed.last_time(time)
            if routine and routine.hits * 2 >= routine.expected - 2:
                continue
            if seed.home(seed.baseline) == seed.group:
                whole = seed.whole(seed.baseline)
                found = whole if whole.rates.is_below(settings.ratio, chance) else seed
                self._fire("pattern_faded", found, time)

    def _ranked(self, pairs: list[Pair], periods: Periods) -> list[tuple[Comparison, Pair]]:
        """The strongest evidence first."""
        compared = [
            (Comparison(pair.recent, visits, pair.baseline, before), pair)
            for pair in pairs
            if pair.group != ALL or self.traffic.has_several_stores
            for visits, before in [self.traffic.visits(pair.group, pair.items, periods)]
            if visits and before
        ]
        return sorted(compared, key=lambda c: (-c[0].surprise, sorted(c[1].items), c[1].group))

    def _is_mixed(self, items: Iterable[object]) -> bool:
        """Two sizes of one style, or one style tried and bought, are no combination."""
        return len(self._styles(items)) > 1

    def _is_news(self, kind: Kind, items: Iterable[object], group: int) -> bool:
        """False if an alert that is firing, here or for the whole chain, is about much the same."""
        styles, store = self._styles(items), self.traffic.store(group)
        for standing in self._alerts.firing.values() if len(styles) > 1 else ():
            alert = standing.alert
            if alert.kind == kind and alert.store in (store, None):
                shared = len(styles & self._styles(mined_items(alert.items, alert.tried)))
                if shared >= 2 or (alert.store == store and 2 * shared >= len(styles)):
                    return False
        return len(styles) > 1

    def _styles(self, items: Iterable[object]) -> set[str]:
        return {self._catalog.style(str(item)[1:]) for item in items}

    def _combination(self, items: Iterable[object], group: int, periods: Periods) -> Combination:
        return Combination(list(map(str, items)), group, periods, self._pairs, self.traffic)

    def _fire(self, kind: Kind, found: Combination, time: float) -> None:
        store, (items, tried) = self.traffic.store(found.group), bought_and_tried(found.items)
        stores = found.stores(found.recent if kind == "pattern_emerged" else found.baseline)
        rates, periods = found.rates, found.periods
        change = "has become common" if kind == "pattern_emerged" else "has dropped off"
        message = (
            f"{self._words.combination(items, tried)} {change} "
            f"{f'at {store}' if store else f'across {stores:,} stores'}: "
            f"{self._compared(found, time)}"
        )
        figures: Figures = {
            **_figures(rates),
            "stores": stores,
            "recent_seconds": time - periods.since,
            "surprise": round(rates.surprise, 1),
        }
        cause = cause_of(kind, store or "", *sorted(self._styles(found.items)))
        self._alerts.fire(
            cause, time, Finding(wording.sentence(message), figures, store, items, tried)
        )

    def _compared(self, found: Combination, time: float) -> str:
        rates, periods = found.rates, found.periods
        usual = f"{rates.other_hits:,}" if rates.other_hits else "none"
        return (
            f"{rates.hits:,} of {wording.counted(rates.trials, 'visit')} in the last "
            f"{wording.span(time - periods.since)} ({wording.percent(rates.share)}), against "
            f"{usual} of {rates.other_trials:,}{' in all stores' * found.borrowed} in an earlier "
            f"{wording.span(periods.cutoff - periods.start)}"
            + (f" ({wording.percent(rates.other_share)})" if rates.other_hits else "")
        )

    def _resolve_if_usual(self, cause: str, alert: Alert, periods: Periods, recent: float) -> None:
        """Well inside the ratio that fired it, on enough visits to tell: so it cannot flap."""
        time, group = periods.until, self.traffic.group(alert.store)
        if time < alert.time.timestamp() + recent / 2:
            return
        found = self._combination(mined_items(alert.items, alert.tried), group, periods)
        rates, slack, few = found.rates, sqrt(self._settings.ratio), self._settings.min_count / 2
        if alert.kind == "pattern_emerged":
            then = float(alert.figures["count"]) / float(alert.figures["visits"])
            usual = rates.hits <= slack * rates.expected + 1 and rates.trials * then >= few
            usual |= not rates.other_trials and not rates.trials
        else:
            usual = rates.hits >= few and rates.hits * slack >= rates.expected
            usual |= rates.other_hits * recent < periods.cutoff - periods.start
        if usual:
            where = f"at {alert.store}" if alert.store else "across the stores"
            message = (
                f"{self._words.combination(alert.items, alert.tried)} no longer stands out "
                f"{where}: {self._compared(found, time)}"
            )
            self._alerts.resolve(cause, time, wording.sentence(message), _figures(rates))


def _gathered(slices: Slices, keep: Callable[[Pair], bool]) -> Generator[None, None, list[Pair]]:
    """Gather the pairs to keep, and wait for a watermark after each slice of work."""
    kept: list[Pair] = []
    for pairs in slices:
        if pairs is None:
            yield
        else:
            kept += filter(keep, pairs)
    return kept


def _figures(rates: Comparison) -> Figures:
    return dict(zip(("count", "visits", "baseline_count", "baseline_visits"), rates, strict=True))
