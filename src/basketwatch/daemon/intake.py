"""From Kafka records to events, and from the engine's refusals back to rejects."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from basketwatch.config import Config
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.output import Reject, rejects_of
from basketwatch.events.formats.decoding import Decoder, decoder
from basketwatch.events.formats.format import FetchSchema, TimezoneOf
from basketwatch.events.formats.settings import InputSettings
from basketwatch.events.types import Decoded, store_of
from basketwatch.kafka.registry import RegistryUnavailableError, schema_source

_topic, _key, _headers = map(attrgetter, ("topic", "key", "headers"))


def topic_inputs(config: Config) -> dict[str, InputSettings]:
    """The inputs that name a topic, in the order of the config."""
    named = [(settings.topic, settings) for settings in config.inputs if settings.topic]
    inputs = dict(named)
    if not inputs:
        raise ValueError("no input names a Kafka topic: give `topic` under [[inputs]]")
    if len(inputs) < len(named):
        raise ValueError("two [[inputs]] name the same topic: each topic has one format")
    if own := inputs.keys() & config.kafka.outputs.values():
        raise ValueError(f"topic {own.pop()!r} is both an input and an output")
    return inputs


def decoders(
    inputs: Mapping[str, InputSettings], timezone_of: TimezoneOf, watchdog: Watchdog | None = None
) -> dict[str, Decoder]:
    """By topic. Under a watchdog, they wait out an outage of the schema registry."""

    def schemas(settings: InputSettings) -> FetchSchema:
        fetch = schema_source(settings)
        if watchdog is None:
            return fetch
        return lambda id: watchdog.insist(
            "the schema registry", lambda: fetch(id), RegistryUnavailableError
        )

    return {topic: decoder(i, timezone_of, schemas(i)) for topic, i in inputs.items()}


class Intake(NamedTuple):
    """The events of some records. Those of `records[i]` end before `events[ends[i]]`."""

    records: Sequence[Any]
    events: list[Decoded]
    ends: list[int]

    @classmethod
    def of(cls, records: Sequence[Any], decoders: dict[str, Decoder]) -> "Intake":
        events: list[Decoded] = []
        ends: list[int] = []
        for topic, group in groupby(records, _topic):
            run, start = list(group), len(events)
            values = [record.value or b"" for record in run]
            own, positions = decoders[topic].decode_all(values, map(_key, run), map(_headers, run))
            events += own
            if len(own) == len(run):
                ends += range(start + 1, len(events) + 1)
            else:
                ends += [start + bisect_right(positions, at) for at in range(len(run))]
        return cls(records, events, ends)

    def record_of(self, event: int) -> Any:
        return self.records[bisect_right(self.ends, event)]

    def source(self, event: int) -> str:
        return source_of(self.record_of(event))

    def rejects(self, refusals: list[tuple[int, str]], *, originals: bool) -> list[Reject]:
        refused = ((self.record_of(at), reason, self.events[at]) for at, reason in refusals)
        return rejects_of(
            (source_of(record), reason, record.value if originals else None, store_of(event))
            for record, reason, event in refused
        )


def source_of(record: Any) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"
