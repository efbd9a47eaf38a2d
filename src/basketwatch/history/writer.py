"""Writes a history. Only one writer may have a folder at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import json

from basketwatch.engine.settings import EngineSettings
from basketwatch.history import master_tables, mending, notices, visits
from basketwatch.history.entries import Alerted, Entry, Mined, Rejected
from basketwatch.history.folder import UNREADABLE, Folder
from basketwatch.history.reader import History, days_in, master_table, parts
from basketwatch.history.settings import ABOUT
from basketwatch.history.tables import FORMAT, MASTER, About
from basketwatch.master.catalog import Catalog
from basketwatch.master.data import MasterData
from basketwatch.settings import Duration
from basketwatch.visits.records import Cancelled, Visit

_MENDING = ".mending"
"""While this file exists the past days are being mended. It lists the SKUs that lost a code."""


class DamagedFileError(OSError):
    """A file could not be read, and has been set aside. The change can be made again."""


class Writer:
    """Call `describe` before the first `write`. With `sync`, each call ends on the disk.

    >>> from tempfile import TemporaryDirectory
    >>> from basketwatch.visits.records import Line
    >>> with TemporaryDirectory() as folder:
    ...     writer = Writer(Path(folder))
    ...     writer.describe(EngineSettings(), MasterData())
    ...     writer.write([Visit("ginza", "17", 1.7e9, [Line("tea", None, 2, 7.5, sku="tea")])])
    ...     History(Path(folder)).scan("lines").select("day", "sku", "revenue").collect().rows()
    [(datetime.date(2023, 11, 14), 'tea', 750)]
    """

    def __init__(self, path: Path, *, sync: bool = False) -> None:
        self._about = History(path).about if (path / ABOUT).exists() else None
        self._folder = Folder(path, sync=sync)
        self.unmended: list[date] = []
        """The days whose SKUs may not yet be as the catalog has them."""

    def describe(
        self, settings: EngineSettings, master: MasterData, names: Mapping[str, str] = {}
    ) -> None:
        """Keep the settings and the master data. `names` are of products that no catalog has."""
        about = About(FORMAT, settings.classes, settings.items, settings.money, settings.mining)
        folder, catalog = self._folder, Catalog(settings.items, settings.money, master)
        with self._past_damage():
            old = {name: master_table(folder.path, name) for name in MASTER}
        listed = master_tables.current(about, master, catalog, names)
        rescale = about.money.decimals - (self._about or about).money.decimals
        new = master_tables.merged(old, listed, about, catalog, rescale)
        moved = set(old["codes"].join(new["codes"], on=["code", "sku"], how="anti")["sku"])
        marker = folder.path / _MENDING
        if marker.exists():
            moved.update(json.decode(marker.read_bytes()))
        skus = listed["products"].filter("listed")["sku"]
        added = not skus.is_in(old["products"].filter("listed")["sku"].implode()).all()
        with folder.change():
            folder.put(ABOUT, json.format(json.encode(about, enc_hook=_plain, order="sorted")))
            for name, rows in new.items():
                if not (rows.equals(old[name]) and self._about):
                    folder.put(f"{name}.parquet", rows)
            if days_in(folder.path) and (added or not new["codes"].equals(old["codes"])):
                folder.put(_MENDING, json.encode(sorted(moved)))
        self._about, self._catalog, self._stores = about, catalog, master.stores
        self._settled = skus.filter(~skus.is_in(list(moved)))
        self.unmended = days_in(folder.path) if marker.exists() else []
        self._retired = dict(new["codes"].join(listed["codes"], on="code", how="anti").iter_rows())

    def write(self, entries: Sequence[Entry]) -> None:
        """Write all of the entries or, after a crash, none. To write them again is harmless."""
        assert self._about, "the history has not been described"
        folder, decimals = self._folder, self._about.money.decimals
        with self._past_damage(), folder.change():
            if some := [e for e in entries if type(e) is Visit or type(e) is Cancelled]:
                visits.upsert(folder, some, self._zone, decimals, self._retired)
            others = [e for e in entries if type(e) is not Visit]
            notices.put_alerts(folder, [e for e in others if type(e) is Alerted], self._zone)
            notices.put_rejects(folder, [e for e in others if type(e) is Rejected], self._zone)
            notices.put_patterns(folder, [e for e in others if type(e) is Mined], self._zone)

    def mend(self) -> None:
        """Bring the newest of the `unmended` days up to date with the catalog."""
        with self._past_damage(), self._folder.change():
            mending.mend(self._folder, self.unmended[-1], self._catalog, self._settled)
        self.unmended.pop()
        if not self.unmended:
            (self._folder.path / _MENDING).unlink()

    def forget(self, keep: float) -> None:
        """Delete the days that are more than `keep` seconds before the newest with visits."""
        path = self._folder.path
        newest = next((day for day in reversed(days_in(path)) if parts(path, day, "visits")), None)
        if newest:
            self._folder.forget(newest - min(timedelta(seconds=keep), newest - date.min))

    @contextmanager
    def _past_damage(self) -> Iterator[None]:
        try:
            yield
        except UNREADABLE:
            if aside := self._folder.set_aside_damaged():
                raise DamagedFileError(
                    f"a file of the history is damaged, and its rows are lost: it is now {aside}"
                ) from None
            raise

    def _zone(self, store: str | None) -> ZoneInfo:
        assert self._about
        facts = self._stores.get(store or "")
        return (facts and facts.timezone) or self._about.classes.timezone


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Duration) else str(value)
