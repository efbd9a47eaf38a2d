"""A history that is no longer written to, and so can keep what it has read."""

from datetime import date
from functools import cache, lru_cache
from pathlib import Path

import polars as pl

from basketwatch.history.reader import History, Stores
from basketwatch.history.tables import DailyTable, MasterTable

_MOST_KEPT = 16


class FinishedHistory(History):
    """The views of a store ask for its rows dozens of times, and each scan opens a file a day.

    Only the last few scans of single stores are kept, which bounds the memory.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tables, self._listed = cache(super().table), cache(super()._parts)
        self._read = lru_cache(_MOST_KEPT)(self._collect)

    def table(self, name: MasterTable) -> pl.DataFrame:
        return self._tables(name)

    def _parts(self, day: date, table: DailyTable) -> list[Path]:
        return self._listed(day, table)

    def _rows(self, table: DailyTable, first: date, last: date, stores: Stores) -> pl.LazyFrame:
        if stores is None or len(stores) != 1:
            return super()._rows(table, first, last, stores)
        return self._read(table, first, last, stores).lazy()

    def _collect(self, table: DailyTable, first: date, last: date, stores: Stores) -> pl.DataFrame:
        return super()._rows(table, first, last, stores).collect()
