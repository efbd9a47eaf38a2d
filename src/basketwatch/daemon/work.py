"""What the loop does with its input: by default, all of the engine's work."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from basketwatch.daemon.intake import Intake
from basketwatch.engine.engine import Engine, Output
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.formats.decoding import Decoder
from basketwatch.kafka.publisher import Addressed
from basketwatch.kafka.reader import Batch
from basketwatch.ledger import Change
from basketwatch.settings import HOUR, MINUTE

SNAPSHOT_EVERY = 5 * MINUTE

_TICK = 0.015


class Work(ABC):
    @property
    @abstractmethod
    def news(self) -> bool:
        """Whether a commit should come soon, even if there has been no input."""

    @property
    def unsent(self) -> int:
        """The bytes that wait for the next call of `parcels`."""
        return 0

    def parcels(self, seen: float, clear: float) -> list[Addressed]:
        """What has been left for the next stage since the last call."""
        return []

    @abstractmethod
    def feed(self, batch: Batch, *, snapshots: bool) -> list[Reject]:
        """Use the records, then the idle time. `snapshots` says whether one could be mined now."""

    @abstractmethod
    def finish(self) -> None:
        """The input has ended."""

    @abstractmethod
    def take(self) -> list[Output]:
        """The output since the last call."""

    @abstractmethod
    def changes(self) -> list[Change]:
        """The changes to the state since the last call."""

    @abstractmethod
    def figures(self) -> dict[str, object]:
        """For the log."""


class EngineWork(Work):
    def __init__(self, engine: Engine, lock: threading.Lock, decoders: dict[str, Decoder]) -> None:
        self.engine, self.lock, self._decoders = engine, lock, decoders
        self._idle = 0.0
        self._first_snapshot_asked = False
        self._answers_kept = 0

    @property
    def news(self) -> bool:
        return self.engine.answers > self._answers_kept

    def feed(self, batch: Batch, *, snapshots: bool) -> list[Reject]:
        self.engine.hold_snapshots = not snapshots
        rejects = self._use(batch.records)
        self._idle += batch.idle
        if self._idle >= _TICK:
            with self.lock:
                self._ask_for_first_snapshot()
                self._tick(self._idle)
            self._idle = 0.0
        return rejects

    def finish(self) -> None:
        with self.lock:
            self.engine.finish()

    def take(self) -> list[Output]:
        with self.lock:
            output = self.engine.take()
            if not self._first_snapshot_asked and SnapshotJob in map(type, output):
                self._first_snapshot_asked = self._has_transactions()  # This one will do.
        return output

    def changes(self) -> list[Change]:
        with self.lock:
            changes, self._answers_kept = self.engine.ledger.changes(), self.engine.answers
        return changes

    def figures(self) -> dict[str, object]:
        return {"events": dict(self.engine.tally), "undecided": self.engine.assembly.undecided}

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        intake = self._intake(records)
        with self.lock:
            refusals = self.engine.feed(intake.events, time.time() + HOUR, intake.source)
        return intake.rejects(refusals, originals=self.engine.settings.rejects.originals)

    def _intake(self, records: Sequence[Any]) -> Intake:
        return Intake.of(records, self._decoders)

    def _tick(self, seconds: float) -> None:
        self.engine.tick(seconds)

    def _has_transactions(self) -> bool:
        return any(scope.transactions for scope in self.engine.scopes.values())

    def _ask_for_first_snapshot(self) -> None:
        if not self._first_snapshot_asked:
            self._first_snapshot_asked = self._has_transactions()
            if self._first_snapshot_asked:
                self.engine.scopes.snapshot_soon()
