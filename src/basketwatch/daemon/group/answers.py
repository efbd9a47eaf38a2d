"""People's answers to alerts, on their way from a dashboard to the task that raised the alert."""

import time

from msgspec import json

from basketwatch.daemon.answers import Answer
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.engine import Engine
from basketwatch.kafka.cluster import Cluster, explained
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.reader import RELAXED, Position

_TIMEOUT = 2.0

decode = json.Decoder(Answer).decode


class Outgoing:
    """A dashboard's end. An answer is in Kafka when `keep` returns."""

    def __init__(self, topic: str, watchdog: Watchdog) -> None:
        self.cluster: Cluster | None = None
        """None until the dashboard has connected."""
        self._topic, self._watchdog = topic, watchdog

    def keep(self, id: str, seconds: float | None) -> None:
        """Snooze an alert or, with None, acknowledge it. Raises OSError if Kafka is not there."""
        if self.cluster is None or self._watchdog.troubled:
            raise ConnectionError("Kafka is not answering")
        with explained(self.cluster.settings):
            answer = json.encode(Answer(id, seconds, time.time()))
            self.cluster.append(self._topic, None, answer, _TIMEOUT)


class Incoming:
    """A worker's end: one thread reads all the answers that Kafka holds, for all of its tasks."""

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._source = InputReader(cluster, [topic], Position(), pace=RELAXED)
        self._answers: list[tuple[int, Answer]] = []

    def read(self) -> None:
        self._answers += [(r.offset, decode(r.value)) for r in self._source.read().records]

    def apply(self, engine: Engine) -> None:
        """Give an engine the answers that it has not had. It ignores those to others' alerts."""
        done = engine.ledger.table("answered", "", int)
        if not self._answers or self._answers[-1][0] == done.get(""):
            return
        for offset, answer in self._answers:
            if offset > done.get("", -1):
                done[""] = offset
                if answer.snooze is None:
                    engine.acknowledge(answer.id)
                else:
                    # All of it, even after an outage, in which this engine's time stood still.
                    engine.snooze(answer.id, answer.snooze)

    def close(self) -> None:
        self._source.close()
