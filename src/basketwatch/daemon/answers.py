"""People's answers to alerts: an acknowledgement or a snooze is on the disk before it is shown."""

import threading
import time

from msgspec import Struct, msgpack

from basketwatch.engine.engine import Engine
from basketwatch.ledger import Change
from basketwatch.settings import DAY
from basketwatch.state.store import StateStore

_KIND = "answer"


class Answer(Struct):
    id: str
    snooze: float | None
    """Seconds; None for an acknowledgement."""
    given: float
    """The wall time."""

    @property
    def left(self) -> float | None:
        """What is left of a snooze."""
        return self.snooze and max(0.0, self.snooze - max(0.0, time.time() - self.given))


class Journal:
    """Stores each answer by itself, since the next checkpoint may be waiting for Kafka.

    The checkpoint that holds an answer's effect deletes its row. After a kill, a row that is left
    is applied again. Its alert may have been lost with it, so it waits a day for that to fire anew.
    """

    def __init__(self, store: StateStore, engine: Engine, lock: threading.Lock) -> None:
        self._store, self._engine, self._engine_lock = store, engine, lock
        self._rows = engine.ledger.table(_KIND, "", Answer)
        self._in_turn, self._started = threading.Lock(), time.time()
        engine.ledger.collectors.append(self._apply)
        self._apply()

    def keep(self, id: str, seconds: float | None) -> None:
        """Snooze an alert or, with None, acknowledge it. Raises OSError if the disk refuses."""
        with self._in_turn:
            key, answer = str(time.time_ns()), Answer(id, seconds, time.time())
            self._store.write([Change(_KIND, "", key, msgpack.encode(answer))])
            with self._engine_lock:
                self._rows[key] = answer
                self._apply()

    def _apply(self) -> None:
        engine = self._engine
        for key, answer in sorted(self._rows.items()):
            id, seconds = answer.id, answer.snooze
            firing = engine.acknowledge(id) if seconds is None else engine.snooze(id, seconds)
            if firing or time.time() > max(answer.given, self._started) + DAY:
                del self._rows[key]
