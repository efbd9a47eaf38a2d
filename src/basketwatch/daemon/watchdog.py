"""Waiting for what may never answer.

Several calls of kafka-python can block for ever, and a thread cannot be interrupted. The last
checkpoint is always safe to resume from, so the way out is to end the process.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from basketwatch.daemon import logs
from basketwatch.kafka.cluster import explained
from basketwatch.kafka.settings import KafkaSettings
from basketwatch.settings import Duration


class _Closable(Protocol):
    def close(self) -> None: ...


Client = TypeVar("Client", bound=_Closable)
Result = TypeVar("Result")

_BEAT = 0.5
_REMARK_AFTER = 5.0
_REMARK_EVERY = 30.0


@dataclass(eq=False)
class _Wait:
    what: str
    cause: str = "no answer"
    seconds: float = 0.0
    """Counted in beats, so time for which the process was suspended is not held against it."""


class Watchdog:
    def __init__(self, patience: float, stopping: threading.Event) -> None:
        self.on_trouble: Callable[[], None] = lambda: None
        """Called on each beat while something has kept the daemon waiting for long."""
        self._patience, self._stopping = patience, stopping
        self._waits: set[_Wait] = set()
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    @property
    def troubled(self) -> bool:
        return any(wait.seconds >= _REMARK_AFTER for wait in self._waits.copy())

    @contextmanager
    def waiting_for(self, what: str) -> Iterator[_Wait]:
        wait = _Wait(what)
        self._waits.add(wait)
        try:
            yield wait
        finally:
            self._waits.discard(wait)
        if wait.seconds >= _REMARK_AFTER:
            logs.info(f"no longer waiting for {what}", seconds=wait.seconds)

    def insist(
        self, what: str, attempt: Callable[[], Result], passing: type[Exception] = ConnectionError
    ) -> Result:
        """Call `attempt` until it no longer raises `passing`."""
        with self.waiting_for(what) as wait:
            while True:
                try:
                    return attempt()
                except passing as error:
                    wait.cause = str(error)
                    time.sleep(_BEAT)

    def ask(self, kafka: KafkaSettings, question: Callable[[], Result]) -> Result:
        """Insist on Kafka's answer."""
        return self.insist("Kafka", explained(kafka)(question))

    @contextmanager
    def closing(self, client: Client) -> Iterator[Client]:
        """Like `contextlib.closing`, for a client that may wait for a broker as it closes."""
        try:
            yield client
        finally:
            with self.waiting_for("connections to close"):
                client.close()

    def _watch(self) -> None:
        while True:
            time.sleep(_BEAT)
            for wait in self._waits.copy():
                wait.seconds += _BEAT
                self._judge(wait)
            if self.troubled:
                self.on_trouble()

    def _judge(self, wait: _Wait) -> None:
        safe = "The next start resumes from the last checkpoint"
        if wait.seconds >= self._patience:
            waited = Duration(self._patience)
            logs.error(f"gave up on {wait.what} after {waited}: {wait.cause}. {safe}")
            os._exit(1)
        if wait.seconds >= _REMARK_AFTER and self._stopping.is_set():
            logs.warning(f"stopped without waiting for {wait.what}. {safe}")
            os._exit(0)
        if wait.seconds % _REMARK_EVERY == _REMARK_AFTER:
            logs.warning(f"waiting for {wait.what}", cause=wait.cause, seconds=wait.seconds)


def stop_on_signals() -> threading.Event:
    """A second Ctrl-C ends the process at once, which is as safe as any crash."""
    stopping = threading.Event()

    def stop(*_: object) -> None:
        stopping.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return stopping
