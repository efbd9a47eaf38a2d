"""The words of a report: its title, and the names and amounts in its sentences."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

from basketwatch.alerts import wording
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.master.settings import AssemblySettings
from basketwatch.reports.period import Period
from basketwatch.reports.rows import Report


class Words:
    """`items` are all that the sentences will name."""

    def __init__(self, period: Period, items: Iterable[str], *, priced: bool) -> None:
        self._period, self._priced, self._names = period, priced, period.names(set(items))
        settings = AssemblySettings(money=period.about.money)
        catalog = Catalog(settings.items, settings.money, MasterData())
        self._money = wording.Wording(settings, catalog).money

    def names(self, items: Sequence[str]) -> list[str]:
        """Give the items' names, with their codes where two share one, as sizes often do."""
        names = [self._names.get(item, item) for item in items]
        pairs = zip(names, items, strict=True)
        return [name if names.count(name) == 1 else f"{name} ({item})" for name, item in pairs]

    def visits_that(self, items: Sequence[str], tried: Sequence[str]) -> str:
        """As in "tried Slim jeans and bought Leather belt"."""
        parts = ((verb, of) for verb, of in (("tried", tried), ("bought", items)) if of)
        return " and ".join(f"{verb} {wording.listed(self.names(of))}" for verb, of in parts)

    def where(self, store: str | None, stores: int, several: str = "across stores") -> str:
        """Open a sentence with its place, unless the period has only one of `stores`."""
        if stores == 1 and not self._period.stores:
            return ""
        return f"at {places([store])}, " if store else f"{several}, "

    def worth(self, minor_units: int, before: str = ", worth ") -> str:
        """Give a clause with an amount, or nothing if the receipts have no amounts."""
        return f"{before}{self._money(minor_units)}" if self._priced else ""

    def report(self, kind: str, level: str, rows: list[Any], if_empty: str, **more: Any) -> Report:
        period, question = self._period, self._period.question
        where = places(period.stores) if period.stores else "all stores"
        if question.region and not question.stores:
            where = f"the region {question.region}"
        title = f"{kind.capitalize()} at {where}, by {level.replace('sku', 'SKU')}, "
        title += days(period.first, period.last)
        if "first_before" in more:
            title += f", against {days(more['first_before'], more['last_before'])}"
        if question.item:
            if_empty = f"No row names {question.item}."
        return Report(
            kind=kind,
            title=title,
            note="" if rows else if_empty,
            first=period.first,
            last=period.last,
            level=level.split()[0],
            stores=period.stores,
            currency=period.about.money.currency,
            decimals=period.about.money.decimals,
            priced=self._priced,
            names=self._names,
            rows=rows,
            **more,
        )


def places(stores: Sequence[str]) -> str:
    """Name stores so that a bare number is not read as a count."""
    return wording.listed([f"store {store}" if store.isdigit() else store for store in stores])


def days(first: date, last: date) -> str:
    """As in "2 Mar to 29 Mar 2026"."""
    start = f"{first.day} {first:%b}" + (f" {first.year}" if first.year != last.year else "")
    return f"{start} to " * (first != last) + f"{last.day} {last:%b} {last.year}"
