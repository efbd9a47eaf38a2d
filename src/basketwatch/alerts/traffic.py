"""How many visits each store had in any period: the denominators of a combination's rate."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from basketwatch.mining.compiled import Floats, Int32s
from basketwatch.mining.drift.kernels import ALL, LEFT_OUT, MOST_ITEMS
from basketwatch.mining.drift.pairs import Periods
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.reading import between
from basketwatch.mining.window.state import RETRACTED
from basketwatch.mining.window.window import Cursor, Window
from basketwatch.visits.records import BOUGHT, Add

_BUYS, _TRIES, _KINDS = 1, 2, 4
_AT_ONCE = 1 << 20


def kind_of(add: Add) -> int:
    if len(add.items) + len(add.tried) > MOST_ITEMS:
        return LEFT_OUT
    return (_BUYS if add.items else 0) | (_TRIES if add.tried else 0)


class Traffic:
    """The times of a window's visits, in order, by group and by whether they bought, tried or both.

    A combination is measured only against visits that could hold it. So a till or an antenna that
    fails changes no rate.
    """

    def __init__(self, window: Window, stores: Vocabulary) -> None:
        self._window, self.stores, self._journal = window, stores, Cursor(window)
        self._times = defaultdict[int, "array[float]"](lambda: array("d"))
        self._groups: set[int] = set()
        held = between(window.state, -np.inf, np.inf)
        for first in range(0, len(held), _AT_ONCE):
            self._change(held[first : first + _AT_ONCE], entering=True)

    @property
    def has_several_stores(self) -> bool:
        self.catch_up()
        return len(self._groups) > 1

    def group(self, store: str | None) -> int:
        return ALL if store is None else self.stores[store]

    def store(self, group: int) -> str | None:
        return None if group == ALL else str(self.stores.names[group])

    def catch_up(self) -> None:
        """Follow the journal. Expired visits wait for `forget`."""
        if not len(steps := self._journal.take()):
            return
        slots = self._window.state.slots
        stored = slots.take(np.maximum(steps, ~steps))
        entering, retracted = steps >= 0, (steps < 0) & (stored["fate"] == RETRACTED)
        if retracted.any():  # A visit that is derived again mostly keeps its time, store and kind.
            same = retracted[:-1] & entering[1:]
            for field in ("time", "group", "kind"):
                same &= stored[field][:-1] == stored[field][1:]
            retracted[:-1] &= ~same
            entering[1:] &= ~same
        self._change(steps[entering], entering=True)
        self._change(~steps[retracted], entering=False)

    def forget(self, horizon: float) -> None:
        self.catch_up()
        for times in self._times.values():
            del times[: bisect_left(times, horizon)]

    def visits(self, group: int, items: Iterable[object], periods: Periods) -> tuple[int, int]:
        """Count those that could hold these mined items: in the recent period, and the baseline."""
        self.catch_up()
        needed = sum({_BUYS if str(item)[0] == BOUGHT else _TRIES for item in items})
        recent = baseline = 0
        for kind in {needed, _BUYS | _TRIES}:
            times = self._times[_KINDS * group + kind]
            recent += bisect_right(times, periods.until) - bisect_right(times, periods.since)
            baseline += bisect_left(times, periods.cutoff) - bisect_left(times, periods.start)
        return recent, max(baseline, 0)

    def _change(self, slots: Int32s, *, entering: bool) -> None:
        if not len(slots):
            return
        stored = self._window.state.slots
        times, groups, kinds = (stored[field][slots] for field in ("time", "group", "kind"))
        order = np.argsort(times, kind="stable")
        times, groups, kinds = times[order], groups[order], kinds[order]
        for series in (kinds, _KINDS * groups + kinds):
            order = np.argsort(series.astype(np.min_scalar_type(series.max())), kind="stable")
            series, ordered = series[order], times[order]
            bounds = [0, *(np.flatnonzero(series[1:] != series[:-1]) + 1).tolist(), len(series)]
            for one, (low, high) in zip(
                series[bounds[:-1]].tolist(), pairwise(bounds), strict=True
            ):
                _merge(self._times[one], ordered[low:high], entering=entering)
        self._groups.update((series[bounds[:-1]] // _KINDS).tolist())


def _merge(times: "array[float]", run: Floats, *, entering: bool) -> None:
    """Put a sorted run into sorted times, or take it out. Only the stretch it covers is read."""
    if entering and (not times or times[-1] <= run[0]):
        times.frombytes(run.tobytes())
        return
    low, high = bisect_left(times, run[0]), bisect_right(times, run[-1])
    stretch = np.frombuffer(times[low:high])
    if entering:
        stretch = np.sort(np.concatenate([stretch, run]), kind="stable")
    else:
        places = stretch.searchsorted(run) + np.arange(len(run)) - run.searchsorted(run)
        stretch = np.delete(stretch, places[places < stretch.searchsorted(run, "right")])
    times[low:high] = array("d", stretch.tobytes())
