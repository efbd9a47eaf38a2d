"""`check`: what the daemon would find in Kafka, and make of it. It changes nothing."""

import time
from collections import Counter
from contextlib import closing
from operator import attrgetter
from typing import NamedTuple

from basketwatch.config import Config
from basketwatch.daemon.intake import Intake, decoders, source_of, topic_inputs
from basketwatch.daemon.needs import Needs, Role
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import without_values
from basketwatch.events.types import Ignored, Line, Read, Sale, Void
from basketwatch.files import master
from basketwatch.kafka.access import Right, granted
from basketwatch.kafka.cluster import Cluster, explained
from basketwatch.master.catalog import Catalog
from basketwatch.settings import HOUR
from basketwatch.visits.records import Refusal

_SAMPLED = 200
"""Offsets at the end of each partition."""
_LINES_SHOWN = 5


class Sample(NamedTuple):
    source: str
    kind: str
    store: str
    time: str
    meaning: str


class InputCheck(NamedTuple):
    topic: str
    format: str
    partitions: int
    """0 if the topic does not exist."""
    messages: int
    samples: list[Sample]
    """The events that could be used, oldest first."""
    unused: Counter[tuple[str, str]]
    """How many events were "ignored" or "rejected" for each reason."""

    @property
    def problem(self) -> str | None:
        if not self.partitions:
            return f"Kafka has no topic {self.topic!r}: correct `topic`, or create it"
        if not self.samples and any(outcome == "rejected" for outcome, _ in self.unused):
            return f"no sampled message of {self.topic!r} could be used: check its `format`"
        return None


class Diagnosis(NamedTuple):
    inputs: list[InputCheck]
    outputs: dict[str, str]
    """What there is to say of each topic that `run` writes."""
    shortfalls: list[str]
    missing: list[Right]


def check(config: Config, role: Role | None = None) -> Diagnosis:
    """For one process, or for a member of a group that has this `role`."""
    inputs, needs = topic_inputs(config), Needs(config, role)
    known = master.load(config.master)
    engine = Engine(config, known)
    decoding = decoders(inputs, engine.classifier.timezone)
    checks = []
    with explained(config.kafka), closing(Cluster(config.kafka)) as cluster:
        missing = [right for right in needs.rights() if not granted(cluster, right)]
        topics = cluster.topics([*inputs, *needs.topics], visible=True)
        for topic, settings in inputs.items():
            if not granted(cluster, Right("Read", "topic", topic)):
                continue
            partitions = len(topics[topic].partitions) if topic in topics else 0
            records = cluster.tail(topic, _SAMPLED) if partitions else []
            intake = Intake.of(sorted(records, key=attrgetter("timestamp")), decoding)
            understood = _understood(intake, Engine(config, known))
            checks.append(InputCheck(topic, settings.format, partitions, len(records), *understood))
        outputs = dict.fromkeys(needs.topics, "exists")
        for topic in needs.topics.keys() - topics.keys():
            denied = any(right[1:] == ("topic", topic) for right in missing)
            outputs[topic] = "rights are missing" if denied else _plan(cluster, needs, topic)
        return Diagnosis(checks, outputs, engine.notes + needs.shortfalls(cluster), missing)


def _plan(cluster: Cluster, needs: Needs, topic: str) -> str:
    refused = needs.topics[topic].keys() - cluster.allowed(topic, needs.topics[topic], -1).keys()
    without = f", without the {' and '.join(sorted(refused))} that Kafka refuses"
    return f"`run` will create it{without if refused else ''}"


def _understood(intake: Intake, engine: Engine) -> tuple[list[Sample], Counter[tuple[str, str]]]:
    refused = dict(engine.feed(intake.events, time.time() + HOUR))
    later = (record for piece in engine.assembly.finish() for record in piece)
    refused |= {int(one.source): one.reason for one in later if isinstance(one, Refusal)}
    samples, unused = [], Counter[tuple[str, str]]()
    for index, event in enumerate(intake.events):
        if index in refused:
            unused["rejected", without_values(refused[index])] += 1
        elif isinstance(event, Ignored):
            unused["ignored", event.reason] += 1
        elif isinstance(event, Read | Sale | Void):
            kind, meaning = type(event).__name__.lower(), _meaning(event, engine.catalog)
            source = source_of(intake.record_of(index))
            samples.append(Sample(source, kind, event.store, event.time.isoformat(), meaning))
    return samples, unused


def _meaning(event: Read | Sale | Void, catalog: Catalog) -> str:
    match event:
        case Read():
            place = " ".join(filter(None, (event.zone, event.place)))
            return f"{_product(event, catalog)} in {place}, tag {catalog.tag(event.epc)}"
        case Sale():
            lines = [_line(line, catalog) for line in event.lines[:_LINES_SHOWN]]
            if more := len(event.lines[_LINES_SHOWN:]):
                lines.append(f"{more} more")
            return f"receipt {event.id}: {'; '.join(lines) or 'no lines'}"
        case Void():
            return f"takes back receipt {event.id}"


def _line(line: Line, catalog: Catalog) -> str:
    quantity = "" if line.quantity is None else f"{line.quantity} of "
    amount = "" if line.amount is None else f" for {line.amount}"
    return f"{quantity}{_product(line, catalog)}{amount}"


def _product(named: Read | Line, catalog: Catalog) -> str:
    sku = (
        catalog.sku(named.item) if named.item else catalog.sku_of_tag(catalog.tag(named.epc or ""))
    )
    if sku is None:
        return "an unknown product"
    return sku if catalog.name(sku) == sku else f"{sku} ({catalog.name(sku)})"
