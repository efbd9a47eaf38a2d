"""`send`: events from files or the simulator, into the input topics."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from basketwatch.config import Config
from basketwatch.daemon.intake import topic_inputs
from basketwatch.daemon.needs import input_retention
from basketwatch.engine.output import without_values
from basketwatch.events.formats import native
from basketwatch.events.types import Bad, Event, Ignored, Read
from basketwatch.files.events import EventFiles
from basketwatch.kafka.cluster import Cluster, explained
from basketwatch.kafka.sender import Sender
from basketwatch.settings import DAY
from basketwatch.simulator.chain import Chain

_LONGEST_PAUSE = 5.0
_SHORTEST_PAUSE = 0.1
"""Each pause ends a Kafka transaction, so shorter ones are saved up."""


class Outgoing(NamedTuple):
    topic: str
    store: str
    value: bytes
    time: float


@dataclass
class Shipment:
    """Turns events into messages for the config's inputs, and counts what became of them."""

    config: Config
    progress: Callable[[float], None]
    sent: Counter[str] = field(default_factory=Counter)
    """Messages, by topic."""
    unreadable: int = 0
    first_unreadable: str = ""

    def __post_init__(self) -> None:
        self._inputs = topic_inputs(self.config)
        self._native = [topic for topic, one in self._inputs.items() if one.format == "native"]

    def of_simulator(self, chain: Chain, days: float) -> Iterator[Outgoing]:
        for number, event in enumerate(chain.events(days)):
            if number % 1000 == 0:
                self.progress((event.time - chain.start).total_seconds() / (days * DAY))
            yield self._as_native(event)

    def of_files(self, files: EventFiles) -> Iterator[Outgoing]:
        """A file that belongs to an input with a topic goes there as it is."""
        verbatim = any(one.files for one in self._inputs.values())
        for batch in files:
            passed_on = set()
            for position, event in enumerate(batch.events):
                if isinstance(event, Bad):
                    self.unreadable += 1
                    if not self.first_unreadable:
                        reason = without_values(event.reason)
                        self.first_unreadable = f"{batch.origin(position).source}: {reason}"
                elif isinstance(event, Ignored):
                    continue
                elif not (
                    verbatim and (origin := batch.origin(position)).input and origin.input.topic
                ):
                    yield self._as_native(event)
                elif origin.source not in passed_on:
                    passed_on.add(origin.source)
                    when = event.time.timestamp()
                    yield Outgoing(origin.input.topic, event.store, origin.original, when)
            self.progress(files.share)

    def send(self, messages: Iterable[Outgoing], partitions: int, speed: float | None) -> None:
        """Missing topics are created. With a `speed`, event time passes that many times faster."""
        kafka, pace = self.config.kafka, _Pace(speed or inf)
        settings = input_retention(self.config).settings
        with (
            explained(kafka),
            closing(Cluster(kafka)) as cluster,
            closing(Sender(cluster, list(self._inputs), partitions, **settings)) as sender,
        ):
            for message in messages:
                if speed and pace.wait(message.time) > _SHORTEST_PAUSE:
                    sender.commit()
                    time.sleep(pace.wait(message.time))
                sender.send(*message)
                self.sent[message.topic] += 1
            sender.commit()

    def _as_native(self, event: Event) -> Outgoing:
        """Reads go to the first native input, and receipts to the last."""
        if not self._native:
            raise ValueError(
                'no topic under [[inputs]] has `format = "native"`: add one, or give these '
                "files' names as `files` beside the `topic` that they belong in"
            )
        topic = self._native[0 if type(event) is Read else -1]
        return Outgoing(topic, event.store, native.encode(event), event.time.timestamp())


class _Pace:
    def __init__(self, speed: float) -> None:
        self._speed, self._event_time, self._due = speed, inf, 0.0

    def wait(self, event_time: float) -> float:
        """The seconds until an event is due. A night, or a wrong date, is cut short."""
        pause = (event_time - self._event_time) / self._speed
        if self._event_time == inf:
            self._due = time.monotonic()
        elif -_LONGEST_PAUSE < pause <= 0:
            event_time = self._event_time
        self._due += min(max(pause, 0.0), _LONGEST_PAUSE)
        self._event_time = event_time
        return max(self._due - time.monotonic(), 0.0)
