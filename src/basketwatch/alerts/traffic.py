"""How many visits each store had in any period: the denominators of a combination's rate."""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable

from basketwatch.mining.drift.kernels import ALL, MOST_ITEMS
from basketwatch.mining.drift.pairs import Periods
from basketwatch.visits.records import BOUGHT, Add

_BUYS, _TRIES = 1, 2


class Traffic:
    """The times of visits, by group and by whether they bought, tried or both.

    A combination is measured only against visits that could hold it. So a till or an antenna that
    fails changes no rate.
    """

    def __init__(self) -> None:
        self.stores: list[str | None] = [None]
        """By group. `ALL` is no store."""
        self._groups: dict[str, int] = {}
        self._times = [self._empty()]

    def group(self, store: str | None) -> int:
        if store is None:
            return ALL
        if store not in self._groups:
            self._groups[store] = len(self.stores)
            self.stores.append(store)
            self._times.append(self._empty())
        return self._groups[store]

    def enter(self, add: Add, group: int) -> None:
        if kind := _kind(add):
            time = add.time
            for times in self._times[group][kind], self._times[ALL][kind]:
                if times and time < times[-1]:
                    insort(times, time)
                else:
                    times.append(time)

    def retract(self, add: Add) -> None:
        if kind := _kind(add):
            for group in self.group(add.store), ALL:
                times = self._times[group][kind]
                if (at := bisect_right(times, add.time)) and times[at - 1] == add.time:
                    del times[at - 1]

    def forget(self, horizon: float) -> None:
        for by_kind in self._times:
            for times in by_kind:
                del times[: bisect_left(times, horizon)]

    def visits(self, group: int, items: Iterable[object], periods: Periods) -> tuple[int, int]:
        """Those that could hold these mined items: in the recent period, and in the baseline."""
        needed = sum({_BUYS if str(item)[0] == BOUGHT else _TRIES for item in items})
        recent = baseline = 0
        for kind in {needed, _BUYS | _TRIES}:
            times = self._times[group][kind]
            recent += bisect_right(times, periods.until) - bisect_right(times, periods.since)
            baseline += bisect_left(times, periods.cutoff) - bisect_left(times, periods.start)
        return recent, max(baseline, 0)

    @staticmethod
    def _empty() -> "list[array[float]]":
        return [array("d") for _ in range((_BUYS | _TRIES) + 1)]


def _kind(add: Add) -> int:
    if len(add.items) + len(add.tried) > MOST_ITEMS:
        return 0
    return (_BUYS if add.items else 0) | (_TRIES if add.tried else 0)
