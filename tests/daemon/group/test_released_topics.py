"""A group of two shards that version 0.1.0 ran, on a simulated day of three stores.

Its miners were stopped at 12:00, its assemblers at 13:00 and its routers at 13:30, so visits are
open, and messages wait between the stages. The fixture has each state topic as compaction would
leave it, what was unread of the topics between the stages, the output, and the day's input.
"""

import lzma
from collections import Counter
from contextlib import closing
from pathlib import Path

from msgspec import json, msgpack

from basketwatch.config import load
from basketwatch.daemon.needs import Needs
from basketwatch.events.types import Event
from basketwatch.kafka.cluster import Cluster
from tests.daemon.group import crew

FIXTURE = Path(__file__).with_name("topics-0.1.0.msgpack.xz")
NAME = b"test-71738717"
"""What the fixture's topics' names begin with. Every deployment's name is as long."""

decode = json.Decoder(Event).decode


def restore(site, topics):
    """Only names and positions are changed: here the topics have other ids, and begin at 0."""
    config = load(site.config)
    with closing(Cluster(config.kafka)) as cluster, site.producer(linger_ms=50) as producer:
        Needs(config, "assembler").prepare(cluster)
        sent = []
        for name, records in topics.items():
            for partition, key, value in records:
                value = value and value.replace(NAME, site.name.encode())
                if key and key.startswith(b'["position"'):
                    value = msgpack.encode({name: {} for name in msgpack.decode(value)})
                sent.append(producer.send(f"{site.name}-{name}", value, key, partition=partition))
        for future in sent:
            future.get()


def test_a_group_goes_on_with_nothing_lost_or_repeated(deploy):
    released = msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))
    settings, topics = released["settings"], released["topics"]
    site, calm = (deploy(settings, kafka="shards = 2", partitions=1) for _ in range(2))
    assert all(topics[name] for name in ("events", "records", "transactions", "miner-state"))
    restore(site, topics)
    repeated = [message for message in released["morning"] if b'"sale"' in message][-5:]
    for one, messages in (site, repeated), (calm, released["morning"]):
        one.send((decode(message), message) for message in messages + released["afternoon"])

    single = calm.start("run", "--until-end")
    for role in ("assembler", "miner"):
        crew.start(site, role, "--until-end").wait()
    single.wait()

    assert site.transactions() == calm.transactions()
    assert len(site.transactions()) > len(topics["transactions"])
    published = Counter((r.key, r.value) for r in site.records(f"{site.name}-transactions"))
    assert set(published.values()) == {1}
    assert site.published("rejects") == []
    assert crew.alerts(site) == crew.alerts(calm)
    assert crew.final_snapshots(site) == crew.final_snapshots(calm)
