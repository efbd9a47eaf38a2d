"""Workers agree on a customer key that no topic's metadata gives away."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event

import pytest

from basketwatch.config import load
from basketwatch.daemon.group.key import agreed_key
from basketwatch.daemon.group.topology import Task, Topology
from basketwatch.daemon.needs import Needs
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.events.customers import customer_key
from basketwatch.events.types import Sale
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.publisher import Outbox, Publisher
from tests.daemon.broker import settle


@pytest.mark.parametrize("upgraded", [False, True])
def test_workers_that_start_together_agree_and_an_upgrade_keeps_its_past(broker, deploy, upgraded):
    config = load(deploy('[money]\ncurrency = "EUR"', kafka="shards = 1", partitions=1).config)
    topology, ask = Topology(config), partial(Watchdog(120, Event()).ask, config.kafka)
    with closing(Cluster(config.kafka)) as cluster, ThreadPoolExecutor(3) as workers:
        ask(lambda: Needs(config, "assembler").prepare(cluster))
        if upgraded:
            with closing(Publisher(cluster, topology.identity(Task("assembler", 0)))) as publisher:
                publisher.publish(Outbox([], {(topology.events.topic, 0): 0}, "a commit id", ""))
            settle(broker)
        (key,) = set(workers.map(ask, [lambda: agreed_key(config, cluster, topology)] * 3))
        (topic,) = cluster.topics([topology.state("assembler")]).values()
    now = datetime.now(UTC)
    earlier, later = (Sale("1", "ginza", time, []) for time in (now - timedelta(hours=1), now))
    assert key.of(later) != customer_key(topic.id)
    assert key.of(earlier) == (customer_key(topic.id) if upgraded else key.of(later))
