"""The interface between the loop and what it runs, and the stage that is the whole engine."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from basketwatch.daemon import logs
from basketwatch.daemon.intake import Intake
from basketwatch.engine.configuration import Configuration
from basketwatch.engine.engine import Engine, Output
from basketwatch.engine.output import Reject
from basketwatch.events.formats.decoding import Decoder
from basketwatch.events.types import Decoded
from basketwatch.kafka.publisher import Addressed
from basketwatch.kafka.reader import Batch
from basketwatch.ledger import Change
from basketwatch.settings import HOUR, MINUTE

SNAPSHOT_EVERY = 5 * MINUTE

_TICK = 0.015


class Step(NamedTuple):
    """What a stage has made of one batch."""

    output: list[Output]
    """What is to be published, in order."""
    changed: bool = False
    """Whether a commit should come soon, even if the batch and the output were empty."""
    buffered: int = 0
    """The bytes that the next checkpoint will send to the next stage of a group."""
    busy: bool = False
    """Whether it has work to go on with, so that the next batch should not be waited for."""


class Delta(NamedTuple):
    """What a stage adds to a checkpoint: all that has changed in it since the last one."""

    changes: list[Change]
    envelopes: list[Addressed]
    """For the next stage of a group."""


class Stage(Protocol):
    """A step of the pipeline. The single process runs one, and a group runs three kinds in a row.

    The loop makes every call from one thread. It calls `process` for each batch, `checkpoint`
    between any two batches, and `finish` once if the input ends. It commits a checkpoint's changes
    together with the output and the input offsets that led to them, or none of the three.
    """

    def process(self, batch: Batch, *, snapshots: bool) -> Step:
        """Use the records, then the idle time. `snapshots` says whether one could be mined now."""

    def finish(self) -> Step:
        """Give out all that waits for more input, since none will come."""

    def checkpoint(self, seen: float, clear: float) -> Delta:
        """Hand over the changes. The two times are the reader's, for the next stage to merge by."""

    def reload(self, configuration: Configuration) -> None:
        """Go on under another config and master data. Raises ValueError, and then does not."""

    def figures(self) -> dict[str, object]:
        """Describe the work so far, for the log."""


class EngineStage:
    """The engine, under the lock that it shares with the dashboard."""

    def __init__(self, engine: Engine, lock: threading.Lock, decoders: dict[str, Decoder]) -> None:
        self.engine, self.lock, self._decoders = engine, lock, decoders
        self.screen: Callable[[list[Decoded]], list[Decoded]] = lambda events: events
        """It may replace events by others, each in its place, before the engine takes them."""
        self._idle = 0.0
        engine.scopes.snapshot_first = True
        self._answers_kept = 0

    def process(self, batch: Batch, *, snapshots: bool) -> Step:
        self.engine.hold_snapshots = not snapshots
        rejects = self._use(batch.records)
        self._idle += batch.idle
        if self._idle >= _TICK:
            with self.lock:
                self._tick(self._idle)
            self._idle = 0.0
        return self._step(rejects)

    def finish(self) -> Step:
        with self.lock:
            self._finish()
        return self._step([])

    def checkpoint(self, seen: float, clear: float) -> Delta:
        with self.lock:
            changes, self._answers_kept = self.engine.ledger.changes(), self.engine.answers
        return Delta(changes, [])

    def reload(self, configuration: Configuration) -> None:
        with self.lock:
            notes = self.engine.reload(configuration)
        for note in notes:
            logs.warning(note)

    def figures(self) -> dict[str, object]:
        return {"events": dict(self.engine.tally), "undecided": self.engine.assembly.undecided}

    def _step(self, rejects: list[Reject]) -> Step:
        with self.lock:
            output = self.engine.take()
        busy = self.engine.settling
        changed = busy or self.engine.answers > self._answers_kept
        return Step([*rejects, *output], changed, busy=busy)

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        intake = self._intake(records)
        with self.lock:
            events = self.screen(intake.events)
            refusals = self.engine.feed(events, time.time() + HOUR, intake.source)
        return intake.rejects(refusals, originals=self.engine.settings.rejects.originals)

    def _intake(self, records: Sequence[Any]) -> Intake:
        return Intake.of(records, self._decoders)

    def _tick(self, seconds: float) -> None:
        self.engine.tick(seconds)

    def _finish(self) -> None:
        self.engine.finish()
