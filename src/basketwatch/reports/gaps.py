"""Gaps: where an add-on goes with its anchor far less often than in the stores that sell both."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from basketwatch.alerts.wording import counted, percent
from basketwatch.history.reader import History
from basketwatch.reports import chance
from basketwatch.reports.attachment import Anchor, Attachment, Verdict
from basketwatch.reports.period import Period, Question
from basketwatch.reports.rows import Gap, Report
from basketwatch.reports.stock import Stock
from basketwatch.reports.visits import Visits
from basketwatch.reports.wording import Words, places

_PLAINLY_LOWER = 0.85


class _Found(NamedTuple):
    store: str
    anchor: str
    add_on: str
    verdict: Verdict
    price: float
    low_without: bool

    @property
    def shortfall(self) -> float:
        """The add-on's missing sales."""
        verdict = self.verdict
        missing = (verdict.peer_rate - verdict.rate) * verdict.visits
        return chance.shrunk(missing, verdict.expected)


class ChainSales:
    """All stores' purchases. To read them is most of the work of any one store's gaps."""

    def __init__(self, period: Period) -> None:
        levels = filter(period.has_level, ("category", "style", "sku"))
        self.level = period.question.level or next(levels)
        skus = Visits.read(period, period.first, None, tries=False, kept=True)
        self.visits = skus.at_level(period, self.level)
        self.stock = Stock(period, skus, self.visits.ordinary(), self.level)

    def report(self, period: Period) -> Report:
        return _report(period, self.visits, self.stock, self.level)


def gaps(history: History, question: Question) -> Report:
    """Give at most one row for each store and add-on, with the most money missed first."""
    period = Period(history, question)
    return ChainSales(period).report(period)


def _report(period: Period, visits: Visits, stock: Stock, level: str) -> Report:
    compared = stock.comparisons(period)
    found = _distinct(list(_judged(visits, stock, compared)))
    found = [one for one in found if period.is_wanted((one.anchor, one.add_on))]
    found.sort(key=lambda one: (-one.shortfall * one.price, -one.shortfall, one.store, one.add_on))
    items = (item for one in found for item in (one.anchor, one.add_on))
    words = Words(period, items, priced=bool(visits.worth.any()))
    rows = [_row(one, words, period.question) for one in found]
    if len(visits.store_names) == 1:
        if_empty = "Gaps compare a store with others, and this period has only one."
    elif compared.is_empty():
        if_empty = "No two items are bought together often enough to compare: try a longer period."
    else:
        if_empty = f"None of {counted(len(compared), 'comparison')} shows a gap beyond chance."
    return words.report("gaps", level, rows, if_empty)


def _judged(visits: Visits, stock: Stock, compared: pl.DataFrame) -> Iterator[_Found]:
    """Take a close look at the comparisons that stand out, and yield those beyond chance."""
    low = compared.filter(pl.col("hits") < _PLAINLY_LOWER * pl.col("peer_rate") * pl.col("visits"))
    strength = chance.evidence(*(low[name].to_numpy() for name in ("hits", "visits", "peer_rate")))
    low = low.filter(chance.promising(strength, low["needed"].to_numpy()))
    sizes = np.bincount(visits.owners)
    for (a,), of_anchor in low.group_by("a"):
        anchor = Anchor(visits, a, sizes)
        for (b,), of_pair in of_anchor.group_by("b"):
            attachment = Attachment(visits, anchor, b, stock.sellers(a, b))
            for store, needed in of_pair.select("store", "needed").iter_rows():
                verdict = attachment.judge(store)
                if verdict.surprise >= needed and _is_far_below(verdict):
                    names = visits.store_names[store], visits.items[a], visits.items[b]
                    low_without = stock.is_low_without(store, a, b, attachment.hits)
                    yield _Found(*names, verdict, attachment.price, low_without)


def _is_far_below(verdict: Verdict) -> bool:
    """Most peers must do better too: one or two that excel would raise the average for all."""
    better = verdict.peer_visits[verdict.rate < _PLAINLY_LOWER * verdict.peer_rates]
    most = 2 * better.sum() >= verdict.peer_visits.sum()
    return bool(most and verdict.rate <= chance.RATIO * verdict.peer_rate)


def _distinct(found: list[_Found]) -> list[_Found]:
    """Keep one gap for each store and add-on, and one direction of each pair.

    Baskets that lack the belt lower the rate of belts with jeans more than that of jeans with
    belts, so the stronger evidence tells which of the two is missing.
    """
    found.sort(key=lambda one: (-one.verdict.surprise, one.anchor, one.add_on))
    seen: set[tuple[str, str, str]] = set()
    by_add_on: dict[tuple[str, str], _Found] = {}
    for one in found:
        if (one.store, one.add_on, one.anchor) not in seen:
            seen.add((one.store, one.anchor, one.add_on))
            by_add_on.setdefault((one.store, one.add_on), one)
    return list(by_add_on.values())


def _row(found: _Found, words: Words, question: Question) -> Gap:
    verdict, missed = found.verdict, round(found.shortfall * found.price)
    anchor, add_on = words.names([found.anchor, found.add_on])
    text = (
        f"At {places([found.store])}, {verdict.hits:,} of {counted(verdict.visits, 'visit')} that "
        f"bought {anchor} also bought {add_on} ({percent(verdict.rate)}), against "
        f"{percent(verdict.peer_rate)} at {counted(len(verdict.peer_rates), 'comparable store')}: "
        f"about {counted(round(found.shortfall), 'sale')} missed{words.worth(missed)}."
    )
    if found.low_without:
        text += f" The store sells little {add_on} in its other baskets too."
    return Gap(
        store=found.store,
        anchor=found.anchor,
        add_on=found.add_on,
        visits=verdict.visits,
        with_add_on=verdict.hits,
        rate=verdict.rate,
        peer_rate=verdict.peer_rate,
        missed=missed,
        customers=verdict.customers,
        peers=len(verdict.peer_rates),
        peer_rates=[]
        if question.anonymous_peers
        else np.sort(verdict.peer_rates).round(4).tolist(),
        sentence=text,
    )
