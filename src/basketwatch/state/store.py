"""The ledger's rows in SQLite. Each write is atomic, and on the disk when it returns."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from zlib import crc32

from basketwatch.ledger import PAGE, Change, OnDisk

FORMAT = 2
"""Format 1 has the same schema. Its rows are migrated by the stages that read them."""
FILE = "state.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE rows (
    kind TEXT, owner TEXT, key TEXT, value BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (kind, owner, key)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_GET = "SELECT value FROM rows WHERE (kind, owner, key) = (?, ?, ?)"
_PUT = "INSERT OR REPLACE INTO rows VALUES {}"
_DELETE = "DELETE FROM rows WHERE (kind, owner, key) IN (SELECT * FROM (VALUES {}))"
_ROWS_AT_ONCE = 2048

_change = partial(tuple.__new__, Change)


class DamagedStateError(OSError):
    """The file no longer holds what was written to it."""


class StateStore:
    """Holds the directory against other processes from `load` until `close`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = directory / FILE
        self._writing, self._outdated = threading.Lock(), False
        self._connect()

    def load(self) -> OnDisk:
        """Give every stored row, one at a time. A page is checked, but is left on the disk."""
        return OnDisk(self._rows(), self._page)

    def _page(self, kind: str, owner: str, key: str) -> bytes:
        with self._writing, self._explained():
            (value,) = self._db.execute(_GET, (kind, owner, key)).fetchone()
        return bytes(value)

    def _rows(self) -> Iterator[Change]:
        with self._explained():
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;"
                "BEGIN EXCLUSIVE; COMMIT;"
            )
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(_SCHEMA)
            elif version not in (1, FORMAT):
                raise ValueError(
                    f"{self.path} has state format {version}, and this basketwatch reads format "
                    f"{FORMAT}: run the version that wrote it, or remove it to rebuild from Kafka"
                )
            self._outdated = 0 < version < FORMAT
            yield from self._verified_rows()

    def write(self, changes: Sequence[Change]) -> None:
        """Store all of the changes or none, from any thread. Raises OSError if the disk refuses."""
        kept = [(*change, _checksum(*change)) for change in changes if change.value is not None]
        gone = [change[:3] for change in changes if change.value is None]
        with self._writing, self._explained(), self._db:
            self._execute(_DELETE, gone)
            self._execute(_PUT, kept)
            if self._outdated and self._db.in_transaction:  # With the migrated rows, or not at all.
                self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def set_aside(self) -> Path:
        """Start afresh, and keep the damaged file under the name that is returned."""
        self.close()
        aside = self.path.replace(self.path.with_suffix(".damaged"))
        self.path.with_name(f"{FILE}-wal").unlink(missing_ok=True)
        self._connect()
        return aside

    def close(self) -> None:
        with self._writing:
            self._db.close()

    def _connect(self) -> None:
        with self._explained():
            self._db = sqlite3.connect(self.path, 1, check_same_thread=False, cached_statements=32)

    def _verified_rows(self) -> Iterator[Change]:
        for kind, owner, key, value, checksum in self._db.execute("SELECT * FROM rows"):
            if type(value) is not bytes or checksum != _checksum(kind, owner, key, value):
                raise DamagedStateError(f"{self.path} is damaged: a row fails its checksum")
            yield _change((kind, owner, key, b"" if kind.endswith(PAGE) else value))

    def _execute(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Many rows to a statement: `executemany` would queue for the GIL after every row.

        Their number is a power of two, so that a few prepared statements serve every write.
        """
        done = 0
        while done < len(rows):
            count = min(_ROWS_AT_ONCE, 1 << (len(rows) - done).bit_length() - 1)
            places = ",".join([f"({','.join('?' * len(rows[0]))})"] * count)
            values = list(chain.from_iterable(rows[done : done + count]))
            self._db.execute(statement.format(places), values)
            done += count

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            # Python's own error, for text that is not UTF-8, has no code.
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise OSError(
                    f"another basketwatch is using {self.path.parent}: stop it, or give this one "
                    "its own `state.directory` and `kafka.name`"
                ) from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamagedStateError(f"{self.path} is damaged: {error}") from None
            raise OSError(f"cannot use {self.path}: {error}") from None


def _checksum(kind: str, owner: str, key: str, value: bytes | None) -> int:
    return crc32(value or b"", crc32(f"{kind}{owner}{key}".encode()))
