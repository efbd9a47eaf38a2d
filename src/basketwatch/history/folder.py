"""Changes to a history's files, made so that a crash leaves all of a change or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from io import BytesIO
from pathlib import Path

import polars as pl

from basketwatch.history.reader import days_in, parts
from basketwatch.history.tables import DAILY

_ROW_GROUP = 16_384
"""Rows are sorted by store, so a query of one store reads only a group or two of each file."""
_WRITING, _WRITTEN = ".writing", ".written"

UNREADABLE = pl.exceptions.PolarsError, pl.exceptions.PanicException


class Folder:
    """With `sync`, a change is on the disk when it ends, and outlasts a power cut too."""

    def __init__(self, path: Path, *, sync: bool) -> None:
        self.path, self._sync = path, sync
        path.mkdir(parents=True, exist_ok=True)
        self._publish()

    @contextmanager
    def change(self) -> Iterator[None]:
        """Gather what is `put`, and then move it into place.

        One rename decides the change: after it, the next start finishes the moves.
        """
        self._publish()
        (writing := self.path / _WRITING).mkdir()
        yield
        self._flush(*writing.iterdir(), writing)
        writing.rename(self.path / _WRITTEN)
        self._flush(self.path)
        self._publish()

    def put(self, name: str, content: pl.DataFrame | bytes) -> None:
        """Replace a file, such as "2026-03-14/lines-0.parquet", when the change ends."""
        staged = self.path / _WRITING / f"{name.replace('/', '+')}.new"
        if isinstance(content, pl.DataFrame):  # Polars would hide a full disk in its own error.
            encoded, grouped = BytesIO(), len(content) > _ROW_GROUP
            content.write_parquet(encoded, row_group_size=_ROW_GROUP, statistics=grouped)
            content = encoded.getvalue()
        staged.write_bytes(content)

    def set_aside_damaged(self) -> Path | None:
        """Find the newest file that cannot be read, if any, and rename it out of its table."""
        for folder in (self.path, *(self.path / str(day) for day in reversed(days_in(self.path)))):
            for path in folder.glob("*.parquet"):
                try:
                    pl.read_parquet(path.read_bytes())
                except UNREADABLE:
                    for table in ("lines", "tries") if path.name.startswith("visits") else ():
                        joined = path.with_name(path.name.replace("visits", table))
                        with suppress(FileNotFoundError):  # Its visits' numbers may be used again.
                            joined.replace(joined.with_suffix(".damaged"))
                    return path.replace(path.with_suffix(".damaged"))
        return None

    def forget(self, before: date) -> None:
        """Delete the tables of earlier days, and nothing else that their folders may hold."""
        for day in (day for day in days_in(self.path) if day < before):
            for path in [path for table in DAILY for path in parts(self.path, day, table)]:
                path.unlink()
            with suppress(OSError):
                (self.path / str(day)).rmdir()

    def _publish(self) -> None:
        shutil.rmtree(self.path / _WRITING, ignore_errors=True)
        if not (written := self.path / _WRITTEN).exists():
            return
        folders = {self.path}
        for staged in sorted(written.iterdir()):  # A visit comes after its lines and its tries.
            target = self.path / staged.stem.replace("+", "/")
            target.parent.mkdir(exist_ok=True)
            folders.add(staged.replace(target).parent)
        self._flush(*folders)
        written.rmdir()

    def _flush(self, *paths: Path) -> None:
        for path in paths if self._sync else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
