"""A task's state survives the compaction of its topic."""

import time
from contextlib import closing
from random import Random

from basketwatch.config import load
from basketwatch.daemon.needs import Needs
from basketwatch.kafka.changelog import Changelog
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.publisher import Outbox, Publisher
from basketwatch.ledger import Change
from tests.daemon.broker import wait_until
from tests.daemon.faults.scenario import only_in_full

EAGER_CLEANING = {
    "cleanup.policy": "compact",
    "segment.ms": "200",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "1000",
}


@only_in_full
def test_a_group_loads_its_state_from_a_topic_that_has_been_compacted(deploy):
    site, random, expected, written = deploy(), Random(0), {}, 0
    site.create(topic := f"{site.name}-state", **EAGER_CLEANING)
    with closing(Cluster(load(site.config).kafka)) as cluster:
        Needs(load(site.config)).prepare(cluster)
        changelog = Changelog(cluster, (topic, 0))
        for _ in range(30):
            with closing(Publisher(cluster, site.name)) as publisher:
                for _ in range(3):
                    values = {f"k{random.randrange(40)}": random.randbytes(8) for _ in range(10)}
                    values[f"k{random.randrange(40)}"] = None
                    outbox = Outbox([], {}, "", "")
                    changelog.save([Change("kind", "é", *row) for row in values.items()], outbox)
                    publisher.publish(outbox)
                    expected, written = expected | values, written + len(values)
            dying = cluster.producer(site.name, 60, 1000)
            dying.begin_transaction()
            key = '["kind","é","k1"]'.encode()
            dying.confirm([dying.send(topic, b"never committed", key, partition=0)])
            dying.close()
            time.sleep(1)
        Publisher(cluster, site.name).close()

        wait_until(lambda: len(site.records(topic)) < written // 3, "the topic to be compacted")
        loaded = {row.key: row.value for row in changelog.load()}
    assert loaded == {key: value for key, value in expected.items() if value is not None}
