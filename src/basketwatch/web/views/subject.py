"""The visits that a selection stands for, and what every view says about them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from basketwatch import reports
from basketwatch.history.reader import History
from basketwatch.history.tables import DailyTable
from basketwatch.reports.patterns import entries
from basketwatch.reports.visits import Visits
from basketwatch.web.holdings import Holdings
from basketwatch.web.last_snapshot import LastSnapshot
from basketwatch.web.monitor import Monitor
from basketwatch.web.selection import Selection
from basketwatch.web.survey import Survey

Document = dict[str, Any]

MOST_ROWS = 2000
"""Of any list. The page says when there are more."""

_ENTRIES = {
    "visit": pl.Int64,
    "store": pl.String,
    "day": pl.Date,
    "item": pl.String,
    "tried": pl.Boolean,
    "utility": pl.Int64,
}


class Subject:
    def __init__(self, selection: Selection, holdings: Holdings, monitor: Monitor) -> None:
        self.selection, self.holdings, self.monitor = selection, holdings, monitor
        self.asked, self.about = selection.asked, holdings.about
        self.level: str = self.asked.level or self.about.items.level
        self.survey: Survey | None = None
        """If it is set, a report is made from it, and reads no visit itself."""

    def only_store(self) -> str:
        stores = self.selection.stores or list(self.holdings.stores)
        if len(stores) != 1:
            raise ValueError("this view is of a single store: choose one")
        return stores[0]

    def scan(self, table: DailyTable, *days: date) -> pl.LazyFrame:
        """Scan the selected stores' rows, of the selected period or between two other days."""
        first, last = days or (self.selection.first, self.selection.last)
        return self.holdings.history.scan(table, first, last, self.selection.stores)

    def notices(self, table: DailyTable) -> pl.LazyFrame:
        """Scan all stores' alerts or rejects. Those since the last visit belong to the present."""
        return self.holdings.history.scan(table, self.selection.first, self.asked.last or date.max)

    def entries(self, level: str, *days: date, among: pl.Series | None = None) -> pl.DataFrame:
        """Give a row for each `item` that a `visit` bought or `tried`, as the reports count them.

        With `among`, only those visits are read.
        """
        if (period := self._period(level, days, among)) is None:
            return pl.DataFrame(schema=_ENTRIES)
        return entries(period).select(*_ENTRIES)

    def visits(
        self, level: str, *days: date, among: pl.Series | None = None, tries: bool = True
    ) -> Visits:
        """Give the same entries as arrays of codes, which are far quicker to count."""
        if (period := self._period(level, days, among)) is None:
            table = self.scan("visits").clear().collect().cast({"store": pl.Enum([])})
            return Visits(table, [], *np.empty((3, 0), np.int64))
        stores, utility = period.stores or None, self.about.items.utility
        skus = Visits.read(period, period.first, stores, tries=tries, utility=utility)
        return skus.at_level(period, level)

    def holders(self, skus: Collection[str], *days: date, tried: bool | None = None) -> pl.Series:
        """List the visits with a line or a try of any of these SKUs, reading only two columns."""
        lines, tries = self.scan("lines", *days), self.scan("tries", *days)
        tables = {None: [lines, tries], False: [lines], True: [tries]}[tried]
        own = pl.col("sku").is_in(list(skus))
        visits = pl.concat(table.filter(own).select("visit") for table in tables)
        return visits.unique().collect().to_series()

    def by_day(self, name: object, count: Callable[[date, date], pl.DataFrame]) -> pl.DataFrame:
        """Count the period's days, or recall them. `name` says what else the count depends on."""
        holdings, selection = self.holdings, self.selection
        versions = holdings.versions(selection.first, selection.last)
        at_once = holdings.days_at_once(selection.stores)
        return holdings.daily.get((name, selection.stores), versions, count, at_once)

    def report(self, kind: str) -> reports.Report:
        """Make a report. Its period is left to it if none was chosen: changes need room before."""
        is_open = kind == "changes" and not self.selection.has_period
        days = (None, None) if is_open else (self.selection.first, self.selection.last)
        days = self.survey.days if self.survey else days

        def answer(history: History, question: reports.Question) -> reports.Report:
            if self.survey and self.survey.chain is not None:
                return self.survey.chain.report(reports.Period(history, question))
            return reports.answer(kind, history, question)

        report: reports.Report = self._asking(
            answer, self.holdings.history, self.asked.level, *days
        )
        return report

    @cached_property
    def live(self) -> LastSnapshot | None:
        """The engine's own snapshot, if the selection is just what its window holds."""
        selection = self.selection
        if selection.scope is None or selection.has_period or self.level != self.about.items.level:
            return None
        last = self.monitor.snapshots.get(selection.scope)
        return last if last and last.items == self.about.items else None

    @cached_property
    def skus(self) -> list[str] | None:
        """Those that the filter by product names, or None if there is no such filter."""
        if not self.asked.product:
            return None
        return self.holdings.products(self.selection.stores).matching(self.asked.product)

    def wanted(self, *levels: str) -> Callable[[Iterable[str]], bool]:
        """Give the test of whether some items, of these levels, pass the filter by product."""
        if (skus := self.skus) is None:
            return lambda items: True
        passing = set(skus).union(*(self.holdings.catalog.items(skus, one) for one in levels))
        return lambda items: not passing.isdisjoint(items)

    def names(self, rows: Iterable[Mapping[str, Any]]) -> dict[str, str]:
        """Name the `items` and `tried` of some rows."""
        codes = (code for row in rows for code in (*row["items"], *row["tried"]))
        return self.holdings.catalog.names(codes)

    def listing(self, rows: Sequence[Document], count: int | None = None) -> Document:
        """Give the first rows of a list with their names, and say how long the list is."""
        shown = rows[:MOST_ROWS]
        return {"rows": shown, "count": count or len(rows), "names": self.names(shown)}

    def money(self, kind: str | None = None) -> Document:
        """Say how to show amounts, or why they are `missing`. The default kind is the utility."""
        kind, money = kind or self.about.items.utility, self.about.money
        if kind == "quantity":
            return {"kind": kind, "decimals": 0, "currency": None, "missing": None}

        def count(first: date, last: date) -> pl.DataFrame:
            lines = self.scan("lines", first, last).group_by("day", "currency")
            return lines.agg(priced=(pl.col("amount") != 0).any()).collect()

        seen = self.by_day("currencies", count)
        currencies = {money.currency} if money.currency else set(seen["currency"].drop_nulls())
        missing = "several currencies" if len(currencies) > 1 else None
        if len(seen) and not seen["priced"].any():
            missing = "no prices"
        currency = min(currencies, default=None)
        return {"kind": kind, "decimals": money.decimals, "currency": currency, "missing": missing}

    def _period(
        self, level: str, days: Sequence[date], among: pl.Series | None
    ) -> reports.Period | None:
        """Give None if there is no visit to read."""
        history = self.holdings.history
        if among is not None:
            if among.is_empty():
                return None
            history = _Narrowed(history, among)
        first, last = days or (self.selection.first, self.selection.last)
        try:
            period: reports.Period = self._asking(reports.Period, history, level, first, last)
        except reports.NoVisitsError:
            return None
        return period

    def _asking(
        self,
        ask: Callable[[History, reports.Question], Any],
        history: History,
        level: str | None,
        first: date | None,
        last: date | None,
    ) -> Any:
        selection, is_narrow = self.selection, not self.selection.is_whole_chain_token
        stores = selection.stores or ()
        question = reports.Question(stores, None, level, first, last, anonymous_peers=is_narrow)
        if is_narrow and not any(store in self.holdings.stores for store in stores):
            # A token's store is no misspelling, although the history may not know it yet.
            raise reports.NoVisitsError(f"there is no recent visit at {selection.place}")
        return ask(history, question)


class _Narrowed(History):
    """A history that seems to hold only some visits."""

    def __init__(self, history: History, visits: pl.Series) -> None:
        super().__init__(history.folder)
        self._visits = visits.implode()

    def scan(self, *arguments: Any, **options: Any) -> pl.LazyFrame:
        return super().scan(*arguments, **options).filter(pl.col("visit").is_in(self._visits))
