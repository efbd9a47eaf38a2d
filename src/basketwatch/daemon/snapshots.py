"""Snapshots, mined beside the loop so that it never waits for them."""

import threading
import time
from concurrent.futures import Future

from basketwatch.engine.snapshot import Snapshot
from basketwatch.engine.snapshot_job import SnapshotJob

_BEHIND_REST = 30.0
"""The wall time between snapshots while there is a backlog, when each is soon out of date."""


class Snapshots:
    def __init__(self) -> None:
        self._mining: list[Future[list[Snapshot]]] = []
        self._finished = time.monotonic()

    def wanted(self, *, behind: bool) -> bool:
        """Whether a job would be taken up now."""
        return not self._mining and (not behind or time.monotonic() - self._finished > _BEHIND_REST)

    def start(self, jobs: list[SnapshotJob]) -> None:
        """The thread does not hold up a stop: the next start mines its own snapshot."""
        mined: Future[list[Snapshot]] = Future()

        def mine() -> None:
            mined.set_result([snapshot for job in jobs for snapshot in job.attempt()])

        self._mining.append(mined)
        threading.Thread(target=mine, name="snapshots", daemon=True).start()

    def take(self, *, wait: bool = False) -> list[Snapshot]:
        """Those that are ready, in the order of their jobs."""
        ready = []
        while self._mining and (wait or self._mining[0].done()):
            ready += self._mining.pop(0).result()
            self._finished = time.monotonic()
        return ready
