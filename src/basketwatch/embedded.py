"""`basketwatch.Engine`: what `run` does between its consumer and its producer."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import json

from basketwatch.alerts.alert import Alert
from basketwatch.config import load
from basketwatch.daemon import logs, recovery
from basketwatch.daemon.intake import decoders, topic_inputs
from basketwatch.daemon.stage import EngineStage, Step
from basketwatch.engine import engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.files import master
from basketwatch.kafka.messages import Record
from basketwatch.kafka.reader import Batch
from basketwatch.state.store import StateStore


class _Message(NamedTuple):
    topic: str
    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    partition: int = 0
    offset: int = 0


class Engine:
    """Takes messages, and gives the records that `run` would publish. Use it from one thread.

    `config` is a config file, and `state` a directory in which `save` keeps all that is needed to
    go on later. Both may be left out.
    """

    def __init__(
        self, config: str | PathLike[str] | None = None, state: str | PathLike[str] | None = None
    ) -> None:
        settings = load(None if config is None else Path(config))
        known = master.load(settings.master, logs.info)
        with ExitStack() as stack:
            self._store = None
            if state is None:
                self._engine = engine.Engine(settings, known)
            else:
                self._store = stack.enter_context(closing(StateStore(Path(state))))
                self._engine = recovery.resume(
                    self._store, lambda rows: engine.Engine(settings, known, rows)
                )
            self._decoders = decoders(topic_inputs(settings), self._engine.classifier.timezone)
            self._open = stack.pop_all()
        for note in self._engine.notes:
            logs.warning(note)
        self._stage = EngineStage(self._engine, threading.Lock(), self._decoders)
        self._positions = self._engine.ledger.table("caller", "", bytes)
        self._unsaved: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def position(self) -> Any:
        """What was last given to `save`, or None."""
        return json.decode(self._positions.get("position", b"null"))

    def feed(self, messages: Iterable[Any] = (), *, idle: float = 0.0) -> list[Record]:
        """Take messages, and then `idle` seconds that have passed with no more of them to read.

        A message is a record of kafka-python, or the tuple (topic, value, key, headers, partition,
        offset) cut off anywhere after the value.
        """
        records = [one if hasattr(one, "topic") else _Message(*one) for one in messages]
        for record in records:
            if record.topic not in self._decoders:
                topics = ", ".join(self._decoders)
                raise ValueError(f"topic {record.topic!r} is not among the [[inputs]]: {topics}")
            if not isinstance(record.value, bytes | None):
                raise TypeError(f"a message's value must be bytes, not {type(record.value)}")
        return _published(self._stage.process(Batch(records, idle), snapshots=True))

    def finish(self) -> list[Record]:
        """Close every visit and mine the final window, since the input has ended."""
        return _published(self._stage.finish())

    def firing(self) -> list[Alert]:
        """List the alerts that are firing, newest first."""
        return [standing.alert for standing in self._engine.active_alerts()]

    def save(self, position: Any = None) -> None:
        """Store what has changed, in one step with `position`: any JSON, such as your offsets."""
        if self._store is None:
            raise ValueError("there is nowhere to save to: give the engine a `state` directory")
        if self._unsaved:  # The last call failed, and its changes come first.
            self._store.write(self._unsaved)
        self._positions["position"] = json.encode(position)
        self._unsaved = self._stage.checkpoint(0.0, 0.0).changes
        self._store.write(self._unsaved)
        self._unsaved = []

    def close(self) -> None:
        """Let go of the state directory, without saving."""
        self._open.close()


def _published(step: Step) -> list[Record]:
    records: list[Record] = []
    for record in step.output:
        if isinstance(record, SnapshotJob):
            records += record.attempt()
        elif isinstance(record, Record):
            records.append(record)
    return records
