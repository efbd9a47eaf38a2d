"""The class of a transaction: its configured parts, joined by "/" as in "ginza/fitted"."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from basketwatch.master.data import MasterData, StoreFacts
from basketwatch.master.settings import ClassSettings

ANY = "*"
UNKNOWN = "unknown"
WHOLE_CHAIN = "all"
FITTED, NOT_FITTED = "fitted", "not fitted"

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CALENDAR = frozenset(("daypart", "weekday", "month", "season"))
_UNLISTED = StoreFacts()


class Classifier:
    """Each part is built in, a column of the store list, or else an attribute of the sale."""

    def __init__(self, settings: ClassSettings, master: MasterData) -> None:
        self.by = settings.by
        self._settings = settings
        self._stores, self.calendar = master.stores, master.calendar
        self._dayparts = _periods(settings.dayparts, range(24))
        self._seasons = _periods(settings.seasons, range(1, 13))
        self.dated = not _CALENDAR.isdisjoint(self.by)
        """Whether a class depends on the time."""
        self._named = lru_cache(1 << 16)(self._class)
        of_store = {"store"}.union(*(facts.attributes for facts in master.stores.values()))
        self.attributes = tuple(p for p in self.by if p not in {"fitted", *_CALENDAR, *of_store})
        if settings.scope is not None and settings.scope not in of_store:
            raise ValueError(
                f'`classes.scope` must be "store" or a column of the store list, '
                f"not {settings.scope!r}"
            )

    def facts(self, store: str) -> StoreFacts:
        return self._stores.get(store, _UNLISTED)

    def timezone(self, store: str) -> ZoneInfo:
        return self.facts(store).timezone or self._settings.timezone

    def scope(self, store: str) -> str:
        part = self._settings.scope
        return WHOLE_CHAIN if part is None else self._of_store(store).get(part, UNKNOWN)

    def class_of(self, store: str, time: float, fitted: bool, attributes: Mapping[str, str]) -> str:
        if self.dated:
            attributes = {**attributes, **self._of_time(store, time)}
        return self._named(store, fitted, *attributes.items())

    def range_of(self, store: str, time: float | None) -> str:
        """The classes in which a store offers what it stocks: at that time of year, or always."""
        values = self._of_store(store)
        if time is not None:
            values |= self._of_time(store, time) | {"daypart": ANY, "weekday": ANY}
        free = {"fitted", *_CALENDAR, *self.attributes}
        return _join(tuple(values.get(p, ANY if p in free else UNKNOWN) for p in self.by))

    def parts(self, class_: str) -> dict[str, str]:
        """A class taken apart, as in {"store": "ginza", "fitted": "not fitted"}."""
        values = [class_] if len(self.by) == 1 else map(unquote, class_.split("/"))
        return dict(zip(self.by, values, strict=False))

    def _class(self, store: str, fitted: bool, *others: tuple[str, str]) -> str:
        values = {**self._of_store(store), "fitted": FITTED if fitted else NOT_FITTED}
        values.update(others)
        return _join(tuple(values.get(part, UNKNOWN) for part in self.by))

    def _of_store(self, store: str) -> dict[str, str]:
        return {**self.facts(store).attributes, "store": store}

    def _of_time(self, store: str, time: float) -> dict[str, str]:
        local = datetime.fromtimestamp(time, self.timezone(store))
        return {
            "daypart": self._dayparts[local.hour],
            "weekday": _WEEKDAYS[local.weekday()],
            "month": f"{local.month:02}",
            "season": self._seasons[local.month],
        }


def _join(values: tuple[str, ...]) -> str:
    if len(values) == 1:
        return values[0]
    return "/".join(v.replace("%", "%25").replace("/", "%2F") for v in values) or WHOLE_CHAIN


def _periods(starts: Mapping[str, int], steps: Iterable[int]) -> dict[int, str]:
    """The period of each hour or month. The last period runs round into the first."""
    order = sorted(starts, key=starts.__getitem__) or [UNKNOWN]
    return {
        step: next((n for n in reversed(order) if starts.get(n, 0) <= step), order[-1])
        for step in steps
    }
