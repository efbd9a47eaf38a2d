"""Writes the history on a thread of its own, so that no event waits for it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import NamedTuple, Self

from msgspec import msgpack

from basketwatch.engine.settings import EngineSettings
from basketwatch.history.entries import Entry, decode
from basketwatch.history.writer import Writer
from basketwatch.master.data import MasterData

_BULK = 25_000
"""So many entries are written without further delay."""
_MOST_AT_ONCE, _MOST_WAITING = 200_000, 2_000_000
"""A reload can send a whole window again. It waits encoded, and is written in few large steps,
since each rewrites every day of the window."""
_REST, _LONGEST_REST, _BUSY_SHARE = 1.0, 4.0, 0.05
"""Each write replaces files. The rest after it keeps that to a small share of one core."""
_MENDING_AT_CLOSE = 3.0

Action = Callable[[], None]


class _Job(NamedTuple):
    entries: list[Entry] | bytes
    size: int
    then: Action | None

    def decoded(self) -> list[Entry]:
        return decode(self.entries) if isinstance(self.entries, bytes) else self.entries


class Recorder:
    """A context manager, which writes all that it was given unless its block fails.

    If it is `live`, entries are in the files within a few seconds, and otherwise in bulk. `keep`
    is the retention in seconds. `attempt` makes each change to the files, and may retry it.
    """

    def __init__(
        self,
        writer: Writer,
        *,
        live: bool,
        keep: float | None = None,
        attempt: Callable[[Action], None] = lambda change: change(),
    ) -> None:
        self._writer, self._live, self._keep, self._attempt = writer, live, keep, attempt
        self._jobs: deque[_Job] = deque()
        self._size = 0
        self._due = 0.0 if live else inf
        self._closed = inf
        self._failure: BaseException | None = None
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="history", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._changed:
            if failure:
                self._jobs.clear()
            self._closed = -inf if failure else time.monotonic()
            self._changed.notify_all()
        self._thread.join()
        if self._failure and not failure:
            raise self._failure

    def add(self, entries: list[Entry], then: Action | None = None) -> None:
        """Queue entries, and call `then` once they are written. Raises what a write has raised.

        It blocks while too many are waiting.
        """
        most = _MOST_WAITING if self._live else 2 * _BULK
        waiting = msgpack.encode(entries) if self._size > 2 * _BULK and self._live else entries
        with self._changed:
            self._changed.wait_for(lambda: self._failure or self._size < most)
            if self._failure:
                raise self._failure
            if entries:
                self._queue(_Job(waiting, len(entries), then))

    def describe(
        self, settings: EngineSettings, master: MasterData, names: Mapping[str, str] = {}
    ) -> None:
        """Have what comes after this written under other settings and master data."""
        with self._changed:
            self._queue(_Job([], 0, partial(self._writer.describe, settings, master, names)))

    def flush(self) -> None:
        """Wait until all that has been queued is written."""
        written = threading.Event()
        with self._changed:
            self._queue(_Job([], 0, written.set))
            self._changed.wait_for(lambda: self._failure or written.is_set())

    def _queue(self, job: _Job) -> None:
        self._jobs.append(job)
        self._size += job.size
        if not job.entries or self._size >= _BULK or (self._live and len(self._jobs) == 1):
            self._changed.notify_all()

    def _work(self) -> None:
        try:
            while (jobs := self._next()) is not None:
                if jobs:
                    self._write(jobs)
                else:
                    self._attempt(self._writer.mend)
        except BaseException as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _next(self) -> list[_Job] | None:
        """Wait for the jobs of one write. Give none when it is time to mend, and None to end."""
        with self._changed:
            while True:
                now, closed = time.monotonic(), self._closed < inf
                if self._jobs and (closed or self._is_due(now)):
                    jobs, size = [self._jobs.popleft()], 0
                    while (size := size + jobs[-1].size) < _MOST_AT_ONCE:
                        if not (self._jobs and jobs[-1].size):
                            break
                        jobs.append(self._jobs.popleft())
                    self._size -= size
                    self._changed.notify_all()
                    return jobs
                if self._writer.unmended and now < self._closed + _MENDING_AT_CLOSE:
                    return []
                if closed:
                    return None
                self._changed.wait(self._due - now if self._jobs and self._live else None)

    def _is_due(self, now: float) -> bool:
        """A job with no entries is a `flush` or a `describe`, and neither waits."""
        urgent = any(not job.entries for job in self._jobs)
        return urgent or now >= self._due or self._size >= _BULK

    def _write(self, jobs: list[_Job]) -> None:
        began = time.monotonic()
        if entries := [entry for job in jobs for entry in job.decoded()]:
            self._attempt(partial(self._writer.write, entries))
            if self._keep is not None:
                self._attempt(partial(self._writer.forget, self._keep))
            rest = min(max((time.monotonic() - began) / _BUSY_SHARE, _REST), _LONGEST_REST)
            self._due = time.monotonic() + rest if self._live else inf
        for job in jobs:
            if job.then:
                self._attempt(job.then)
        with self._changed:
            self._changed.notify_all()
