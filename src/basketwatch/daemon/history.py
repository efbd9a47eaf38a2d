"""How a checkpoint's visits, alerts, rejects and patterns get into the history exactly once.

They are committed with the checkpoint, and let go only after they have been written. A crash in
between has them written again, which changes nothing.
"""

import fcntl
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec import msgpack

from basketwatch.daemon import logs
from basketwatch.daemon.reloading import Setup
from basketwatch.daemon.stage import Delta
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.history.entries import Entry, decode
from basketwatch.history.recorder import Action, Recorder
from basketwatch.history.settings import LOCK
from basketwatch.history.writer import DamagedFileError, Writer
from basketwatch.kafka.publisher import Addressed
from basketwatch.ledger import Change, Ledger

_KIND = "history"


class HistorySink(Protocol):
    """The loop calls `checkpoint`, commits what it returns, and then calls `committed`."""

    def checkpoint(self, entries: list[Entry]) -> Delta: ...

    def committed(self) -> None: ...


class StateSink:
    """For the single process: the entries wait in the state until the recorder has written them."""

    def __init__(self, recorder: Recorder, ledger: Ledger) -> None:
        self._recorder = recorder
        self._written: deque[int] = deque()
        self._entries: list[Entry] = []
        waiting = {int(key): row for key, row in ledger.table(_KIND, "", bytes).items()}
        self._number = max(waiting, default=0)
        for number in sorted(waiting):
            recorder.add(decode(waiting[number]), partial(self._written.append, number))

    def checkpoint(self, entries: list[Entry]) -> Delta:
        written = [self._written.popleft() for _ in range(len(self._written))]
        changes = [Change(_KIND, "", str(number), None) for number in written]
        self._entries = entries
        if entries:
            self._number += 1
            changes.append(Change(_KIND, "", str(self._number), msgpack.encode(entries)))
        return Delta(changes, [])

    def committed(self) -> None:
        self._recorder.add(self._entries, partial(self._written.append, self._number))


class TopicSink:
    """For a task of a group: the entries go to its partition of a topic that dashboards read."""

    def __init__(self, topic: str, partition: int) -> None:
        self._address = topic, partition

    def checkpoint(self, entries: list[Entry]) -> Delta:
        sent = [Addressed(*self._address, None, msgpack.encode(entries))] if entries else []
        return Delta([], sent)

    def committed(self) -> None:
        """The commit has published them."""


class FolderInUseError(OSError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"another basketwatch writes the history in {folder}: give this one its own "
            "`history.directory`"
        )


@contextmanager
def recording(folder: Path, setup: Setup, watchdog: Watchdog) -> Iterator[Recorder]:
    """Hold the folder against other processes, and write to it through any outage of its disk."""

    def attempt(change: Action) -> None:
        try:
            change()
        except DamagedFileError as error:
            logs.error(str(error))
            attempt(change)
        except OSError:
            watchdog.insist("the history's disk", change, OSError)

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / LOCK).open("w")
    except OSError as error:
        raise OSError(f"cannot write the history: {error}. Set `history.directory`") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FolderInUseError(folder) from None
        writer = Writer(folder, sync=True)
        attempt(partial(writer.describe, setup.config, setup.master))
        keep = setup.config.history.keep
        with Recorder(writer, live=True, keep=keep, attempt=attempt) as recorder:
            yield recorder
