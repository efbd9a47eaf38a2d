"""Counts by day, of which only the days that have changed are counted again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from datetime import date

import polars as pl

_MOST_BYTES = 128 << 20

Count = Callable[[date, date], pl.DataFrame]
"""Counts the days from one to another. Each row has its `day`."""


class DailyCounts:
    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, tuple[Hashable, pl.DataFrame, int]] = OrderedDict()
        """By name and day: the day's version, its rows, and their bytes."""
        self._bytes, self._lock = 0, threading.Lock()

    def get(
        self, name: Hashable, versions: Mapping[date, Hashable], count: Count, at_once: int
    ) -> pl.DataFrame:
        """Give the rows of the days in `versions`, counting at most `at_once` days in one go."""
        found: dict[date, pl.DataFrame] = {}
        with self._lock:
            for day, version in versions.items():
                if (kept := self._kept.get((name, day))) and kept[0] == version:
                    self._kept.move_to_end((name, day))
                    found[day] = kept[1]
        for run in _runs([day for day in versions if day not in found], at_once):
            rows = count(run[0], run[-1])
            by_day = rows.partition_by("day", as_dict=True)
            for day in run:
                found[day] = by_day.get((day,), rows.clear())
                self._keep((name, day), versions[day], found[day])
        return pl.concat(found[day] for day in versions) if found else count(date.max, date.max)

    def _keep(self, key: Hashable, version: Hashable, rows: pl.DataFrame) -> None:
        size = int(rows.estimated_size()) + 2000
        with self._lock:
            self._bytes += size - self._kept.pop(key, (None, None, 0))[2]
            self._kept[key] = version, rows, size
            while self._bytes > _MOST_BYTES:
                self._bytes -= self._kept.popitem(last=False)[1][2]


def _runs(days: list[date], longest: int) -> Iterator[list[date]]:
    run: list[date] = []
    for day in days:
        if run and (day - run[0]).days >= longest:
            yield run
            run = []
        run.append(day)
    if run:
        yield run
