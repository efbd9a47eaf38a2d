"""The calendar file: each row gives opening hours, a closure or a promotion."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from msgspec import structs

from basketwatch.files import opening_times, times
from basketwatch.files.columns import WEEKDAYS, listed, plain
from basketwatch.files.rows import Rows
from basketwatch.files.sources import Note
from basketwatch.master.calendar import ALWAYS, EARLIEST, LATEST, Calendar, Hours, Promotion
from basketwatch.master.data import MasterData
from basketwatch.retail.tags import product_code

_DAY = timedelta(days=1)
_ALL = re.compile(r"(all|every|any)?(stores?|shops?|items?|products?)?|chain(wide)?|storewide")
_PROMOTION = re.compile(r"\b(promo\w*|sales?|campaign|offer|discount|markdown)\b", re.IGNORECASE)
_KINDS = {
    "hours": re.compile(r"(opening|special|regular|store|trading|holiday)?hours|open(ing|s)?"),
    "closure": re.compile(r"(store)?(clos(ed?|ure|ing)|shut)|refit"),
    "": re.compile(r"((public|bank)?holiday)?"),  # The other cells say whether it opens.
}
_YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), "closure"),
    **dict.fromkeys(("no", "n", "false", "0"), "hours"),
}


class CalendarTable:
    """`known` is the other master data, which says what a promotion's codes stand for."""

    def __init__(self, rows: Rows, order: str | None, known: MasterData, note: Note) -> None:
        self._rows, self._known, self._note = rows, known, note
        cells = (rows.distinct(role) for role in ("start", "end", "weekday") if role in rows)
        first_cells = {opening_times.split(text)[0]: text for column in cells for text in column}
        texts = [text for text in first_cells if re.search(r"\d", text)]

        def where(text: str) -> str:
            return rows.first(pl.any_horizontal(pl.col(pl.String) == first_cells[text]))

        moments = times.read_days(pl.Series(texts, dtype=pl.String), order, where)["moment"]
        self._dates = dict(zip(texts, moments.cast(pl.Datetime("us")), strict=True))
        self._touched = defaultdict[str, set[str]](set)
        """By code, style or category in lower case: every item that may be mined for it."""
        for code, product in known.products.items() if "sku" in rows else ():
            levels = {name for name in (product.sku, product.style, product.category) if name}
            for name in code, *levels:
                self._touched[name.casefold()] |= levels
        self._unknown: dict[str, None] = {}

    def calendar(self) -> Calendar:
        """Read every row. Raises ValueError with the line of one that cannot be read."""
        hours: list[Hours] = []
        promotions = defaultdict[tuple[Promotion, bool], set[str]](set)
        for row in self._rows.frame.iter_rows(named=True):
            try:
                for entry in self._entries(row):
                    if isinstance(entry, Hours):
                        hours.append(entry)
                    else:  # A promotion may have a row for each of its products.
                        key = structs.replace(entry, items=frozenset()), bool(entry.items)
                        promotions[key] |= entry.items
            except ValueError as error:
                raise ValueError(f"{self._rows.where(0, row['line'])}: {error}") from None
        if self._unknown:
            name = self._rows.tables[0].name
            self._note(f"{name}: the other master files lack {listed(list(self._unknown))}")
        whole = (
            structs.replace(one, items=frozenset(items)) for (one, _), items in promotions.items()
        )
        return Calendar(hours, whole)

    def _entries(self, row: dict[str, Any]) -> Iterator[Hours | Promotion]:
        days, daily = self._when(row)
        by_weekday = {number: row[name] for number, name in enumerate(WEEKDAYS) if row.get(name)}
        for number, text in by_weekday.items():
            yield from _hours(structs.replace(days, weekdays=frozenset([number])), text)
        kind = self._kind(row)
        if kind == "promotion":
            if days.start == EARLIEST:
                raise ValueError("a promotion needs its first day")
            items = frozenset().union(*map(self._items, _codes(row.get("sku"), self._touched)))
            name, last = row.get("name") or "", (days.end - timedelta.resolution).date()
            first = days.start.date()
            yield Promotion(name=name, stores=days.stores, items=items, first=first, last=last)
        elif daily:
            yield from _hours(structs.replace(days, closed=kind == "closure"), daily)
        elif not by_weekday:
            if days.generality[0] == ALWAYS and not row.get("weekday"):
                raise ValueError("the row gives no date, weekday or hours")
            yield structs.replace(days, closed=kind != "hours")

    def _kind(self, row: dict[str, Any]) -> str:
        """Give "promotion", "hours" or "closure", or "" if that goes by whether it has hours."""
        text = row.get("kind") or ""
        if plain(self._rows.columns.get("kind", "")).endswith("closed") and text:
            text = _YES_OR_NO.get(plain(text), text)
        if _PROMOTION.search(text) or (not text and row.get("sku")):
            return "promotion"
        name = f"{self._rows.columns.get('name', '')} {row['name']}" if row.get("name") else ""
        if not text and _PROMOTION.search(name):
            raise ValueError('is this a promotion? Say "promotion" or "closed" in a column "kind"')
        for kind, pattern in _KINDS.items():
            if pattern.fullmatch(plain(text)):
                return kind
        raise ValueError(f'the kind is {text!r}; expected "hours", "closed" or "promotion"')

    def _when(self, row: dict[str, Any]) -> tuple[Hours, str]:
        """Read the stores and days that a row is about, and give the text of its daily hours."""
        start, end, weekdays = row.get("start"), row.get("end"), row.get("weekday")
        opens, closes = row.get("opens"), row.get("closes")
        if start and not opens and not opening_times.split(start)[0]:  # "From" is a time of day.
            start, opens = None, start
        if end and not closes and not opening_times.split(end)[0]:
            end, closes = None, end
        if weekdays and not start and self._dates.get(opening_times.split(weekdays)[0]):
            start, weekdays = weekdays, None
        stores = _codes(row.get("store"), self._known.stores)
        if listed_stores := self._known.stores:
            self._unknown |= dict.fromkeys(name for name in stores if name not in listed_stores)
        days = Hours(stores=frozenset(stores), weekdays=opening_times.weekdays(weekdays or "daily"))
        if start or end:
            first, last = self._moment(start) if start else days.start, self._moment(end or start)
            midnight = datetime.combine(last, days.start.time())
            last = last if end and last > midnight else midnight + _DAY
            if last <= first:
                raise ValueError(f"it ends on {end!r}, before it begins on {start!r}")
            days = structs.replace(days, start=first, end=last)
        if plain(opens or "") in ("closed", ""):
            opens, closes = opens or closes, None
        return days, row.get("hours") or " to ".join(filter(None, (opens, closes)))

    def _moment(self, text: Any) -> datetime:
        day, clock = opening_times.split(text)
        moment: datetime | None = self._dates.get(day)
        if moment is None:
            raise ValueError(f"{text!r} is not a date such as 2026-12-25")
        # An export writes "until further notice" as the last day there is.
        return min(moment, LATEST) + opening_times.clock(clock or "0")

    def _items(self, code: str) -> set[str]:
        sku = product_code(code)
        items = self._touched.get(code.casefold()) or self._touched.get(sku.casefold())
        if not items and self._touched:
            self._unknown[code] = None
        return items or {sku}


def _hours(days: Hours, text: str) -> Iterator[Hours]:
    spans = opening_times.spans(text)
    yield from (structs.replace(days, daily=span) for span in spans)
    if not spans:
        yield structs.replace(days, closed=True)


def _codes(cell: str | None, known: Mapping[str, object]) -> list[str]:
    """Split a cell that lists several. Give none for "all"."""
    if cell and (cell in known or cell.casefold() in known):
        return [cell]
    if not cell or _ALL.fullmatch(plain(cell)):
        return []
    parts = [part for part in map(str.strip, re.split("[,;|\n]", cell)) if part]
    return parts if known else list(dict.fromkeys([cell, *parts]))
