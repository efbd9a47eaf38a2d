"""The retailer's calendar: opening hours, closures and promotions, in each store's local time."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta

from msgspec import Struct

EVERY_DAY = frozenset(range(7))
EARLIEST, LATEST = (datetime.combine(day, time()) for day in (date.min, date(9999, 1, 1)))
ALWAYS = LATEST - EARLIEST
"""The length of an entry that has no dates."""
_DAY = timedelta(days=1)

Span = tuple[datetime, datetime]


class Hours(Struct, frozen=True, kw_only=True):
    """Times at which stores are open, or else `closed`. No `stores` means all of them."""

    closed: bool = False
    stores: frozenset[str] = frozenset()
    start: datetime = EARLIEST
    end: datetime = LATEST
    weekdays: frozenset[int] = EVERY_DAY
    """Monday is 0."""
    daily: tuple[timedelta, timedelta] | None = None
    """From when to when on each of those days, or None for all day. It may pass midnight."""

    @property
    def generality(self) -> tuple[timedelta, bool]:
        """A shorter run of days is an exception to a longer one, and a store to the chain."""
        return self.end - self.start, not self.stores

    def on(self, midnight: datetime) -> Span | None:
        """Find the times that this covers on the day which begins at `midnight`."""
        covered = self.start < midnight + _DAY and midnight < self.end
        if not covered or midnight.weekday() not in self.weekdays:
            return None
        # A day's closure also takes that part of its evening which falls after midnight.
        first, last = self.daily or (timedelta(0), _DAY * (1 + self.closed))
        end = self.end if self.end < midnight + _DAY else midnight + last
        return max(self.start, midnight + first), min(end, midnight + last)


class Promotion(Struct, frozen=True, kw_only=True):
    """No `stores` means all of them, and no `items` means all goods."""

    name: str
    stores: frozenset[str] = frozenset()
    items: frozenset[str] = frozenset()
    """The SKUs, styles and categories that it touches."""
    first: date
    last: date


class Calendar:
    """A store of which the calendar says nothing is always open.

    >>> shop = Hours(weekdays=frozenset(range(6)), daily=(timedelta(hours=9), timedelta(hours=18)))
    >>> christmas = Hours(closed=True, start=datetime(2026, 12, 25), end=datetime(2026, 12, 26))
    >>> calendar = Calendar([shop, christmas])
    >>> [len(calendar.opening_hours("ginza", date(2026, 12, day))) for day in (24, 25, 26, 27)]
    [1, 0, 1, 0]
    """

    def __init__(self, hours: Iterable[Hours] = (), promotions: Iterable[Promotion] = ()) -> None:
        hours, self._promotions = list(hours), list(promotions)
        self.entries: list[Hours | Promotion] = [*hours, *self._promotions]
        self._hours: defaultdict[str, list[Hours]] = defaultdict(list)
        """By store. Those of the whole chain are under ""."""
        for entry in hours:
            for store in entry.stores or [""]:
                self._hours[store].append(entry)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Calendar) and vars(self) == vars(other)

    def has_hours(self, store: str) -> bool:
        return store in self._hours or "" in self._hours

    def opening_hours(self, store: str, day: date) -> list[Span]:
        """List the times for which a store opens on this day. The last may pass midnight."""
        midnight = datetime.combine(day, time())
        entries = [*self._hours.get(store, ()), *self._hours.get("", ())]
        today = [(entry, span) for entry in entries if (span := entry.on(midnight))]
        ruling = min((entry.generality for entry, _ in today if not entry.closed), default=None)
        spans = [span for entry, span in today if not entry.closed and entry.generality == ruling]
        if not spans and not any(e.generality[0] == ALWAYS and not e.closed for e in entries):
            spans = [(midnight, midnight + _DAY)]
        for entry, (closes, reopens) in today:
            if entry.closed and not (ruling and _is_exception(ruling, entry.generality)):
                before = [(start, min(end, closes)) for start, end in spans]
                after = [(max(start, reopens), end) for start, end in spans]
                spans = [(start, end) for start, end in before + after if start < end]
        return sorted(spans)

    def promotions(
        self, store: str | None, items: Collection[str], first: date, last: date
    ) -> list[Promotion]:
        """List those of any of these items, on any of these days, in this store or (None) any."""
        return [
            one
            for one in self._promotions
            if one.first <= last
            and first <= one.last
            and (store is None or not one.stores or store in one.stores)
            and not (one.items and one.items.isdisjoint(items))
        ]


def _is_exception(this: tuple[timedelta, bool], rule: tuple[timedelta, bool]) -> bool:
    """A store that is being refitted does not open for the chain's late night."""
    return this != rule and this[0] <= rule[0] and this[1] <= rule[1]
