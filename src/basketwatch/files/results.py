"""The folder that a replay writes. It holds whole results or none."""

import shutil
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import compress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

import numpy as np
from msgspec import json

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.snapshot import Snapshot
from basketwatch.files.sources import Note
from basketwatch.history.settings import ABOUT, FOLDER, LOCK
from basketwatch.visits.records import Retract

TRANSACTIONS, REPORT = "transactions.jsonl", "dashboard.html"
_FILES = {
    Transaction: TRANSACTIONS,
    Alert: "alerts.jsonl",
    Reject: "rejects.jsonl",
    Snapshot: "patterns.jsonl",
}
NAMES = (REPORT, *_FILES.values())
"""In the order in which they appear: if patterns.jsonl is there, so is the rest."""

_encode = json.Encoder().encode


class Results:
    def __init__(self, folder: Path, files: dict[type, BinaryIO]) -> None:
        self.folder = folder
        """Where the files are until they are whole."""
        self.transactions = 0
        """How many stand: those written, less those retracted."""
        self._files = files
        self._keys = array("q")
        self._retracts = bytearray()

    def write(self, records: Iterable[object]) -> None:
        for record in records:
            if isinstance(record, Transaction | Retract):
                retracts = type(record) is Retract
                self._keys.append(hash((record.store, record.id)))
                self._retracts.append(retracts)
                self.transactions += -1 if retracts else 1
            if file := self._files.get(type(record)):
                file.write(_encode(record) + b"\n")

    def _drop_retracted(self) -> None:
        """A transaction is retracted if the next record with its store and id says so."""
        retracts = np.frombuffer(self._retracts, np.bool_)
        if not retracts.any():
            return
        keys = np.frombuffer(self._keys, np.int64)
        order = keys.argsort(stable=True)
        stands = np.ones(len(keys), np.bool_)
        stands[order[:-1]] = ~(retracts[order[1:]] & (np.diff(keys[order]) == 0))
        gross = (self.folder / TRANSACTIONS).rename(self.folder / "gross")
        with gross.open("rb") as lines, (self.folder / TRANSACTIONS).open("wb") as net:
            net.writelines(compress(lines, stands[~retracts].tobytes()))


@contextmanager
def writing(out: Path, note: Note) -> Iterator[Results]:
    """Earlier results stay as they are unless the block ends well."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file, and `--out` names a folder")
    earlier = out / FOLDER
    is_foreign = (earlier / LOCK).exists() or (earlier.exists() and not (earlier / ABOUT).exists())
    if is_foreign:
        note(f"{earlier} is not a replay's, so it stays. For reports, give another `--out`")
    out.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix=".unfinished-", dir=out))
    try:
        with ExitStack() as stack:
            files: dict[type, BinaryIO] = {
                k: stack.enter_context((folder / n).open("wb")) for k, n in _FILES.items()
            }
            results = Results(folder, files)
            yield results
        results._drop_retracted()
        for name in reversed(NAMES):
            (out / name).unlink(missing_ok=True)
        if not is_foreign:
            with suppress(FileNotFoundError):
                (out / FOLDER).rename(folder / "earlier")
            (folder / FOLDER).rename(out / FOLDER)
        for name in NAMES:
            (folder / name).rename(out / name)
    finally:
        shutil.rmtree(folder)
