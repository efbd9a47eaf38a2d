"""The broker or the disk fails for a while, or Kafka's topics change under the daemon."""

import resource
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka import TopicPartition, errors

from basketwatch.config import load
from basketwatch.daemon import commit
from basketwatch.daemon.needs import Needs
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.output import Reject
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.messages import Message
from basketwatch.kafka.publisher import FencedError, Outbox, Publisher
from tests.daemon.broker import wait_until
from tests.daemon.deployment import sale
from tests.daemon.faults.scenario import (
    SETTINGS,
    assert_same_as_undisturbed,
    instalments,
    only_in_full,
)


@only_in_full
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to fill a disk")
def test_a_broker_that_is_absent_killed_or_frozen_and_a_full_disk(broker, deploy):
    site, parts = deploy(SETTINGS), iter(instalments(5))
    site.send(next(parts))

    site.kill_broker()
    daemon = site.start("run", module="tests.daemon.crashing")
    try:
        daemon.wait_for("waiting for Kafka")
    finally:
        broker.start()
    site.reconnect()
    site.wait_until_committed(daemon)

    site.send(next(parts))
    site.kill_broker()
    broker.start()
    site.reconnect()
    site.wait_until_committed(daemon)

    site.send(next(parts))
    broker.freeze()
    time.sleep(60)
    broker.thaw()
    site.reconnect()
    site.wait_until_committed(daemon)

    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (32_000, unlimited[1]))
    site.send(next(parts))
    daemon.wait_for("waiting for the disk")
    published = site.history()
    site.send(next(parts))
    assert site.history() == published
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    site.wait_until_committed(daemon)

    daemon.stop()
    assert_same_as_undisturbed(site, deploy)


@pytest.fixture
def slow_disk(deploy, monkeypatch):
    """A commit of one reject, to a disk that writes only once `freed` is set."""
    monkeypatch.setattr(commit, "_LONGEST_OPEN", 0.1)
    config, freed = load((site := deploy(partitions=1)).config), threading.Event()
    watchdog = Watchdog(600, threading.Event())
    disk = commit.DiskBackend(SimpleNamespace(write=lambda rows: freed.wait()), watchdog)
    checkpoint = commit.Checkpoint([], [Reject("here", "why")], {(site.reads, 0): 0}, [])
    with closing(Cluster(config.kafka)) as cluster, ThreadPoolExecutor(1) as other:
        Needs(config).prepare(cluster)
        with closing(Publisher(cluster, site.name)) as publisher:
            committer = commit.Committer(disk, publisher, watchdog, lambda records: None, "")
            yield site, cluster, freed, lambda: other.submit(committer.commit, checkpoint)
            freed.set()


def test_output_that_waits_for_the_disk_holds_up_no_reader_of_its_topic(slow_disk):
    site, cluster, freed, start = slow_disk
    committing, rejects = start(), TopicPartition(f"{site.name}-rejects", 0)
    with cluster.consumer() as reader:
        wait_until(lambda: reader.end_offsets([rejects])[rejects], "the abort")
    assert site.published("rejects") == []
    freed.set()
    committing.result()
    wait_until(lambda: site.published("rejects"), "the commit")
    assert [one["source"] for one in site.published("rejects")] == ["here"]


def test_a_commit_that_is_fenced_leaves_no_write_running(slow_disk):
    site, cluster, freed, start = slow_disk
    Publisher(cluster, site.name).close()
    committing = start()
    with pytest.raises(TimeoutError):
        committing.result(1.5)
    freed.set()
    assert isinstance(committing.exception(), FencedError)


def test_a_stuck_client_ends_the_process_with_a_message(broker, deploy):
    site = deploy(kafka='patience = "8s"')
    with closing(Cluster((config := load(site.config)).kafka)) as cluster:
        Needs(config).prepare(cluster)  # The start must not use up that patience.
    daemon = site.start("run").wait_for("started")
    broker.freeze()
    try:
        daemon.wait(1)
    finally:
        broker.thaw()
    assert daemon.entries("gave up on")


def test_a_publisher_is_not_fenced_by_its_own_late_attempt_to_connect(deploy, monkeypatch):
    config = load((site := deploy(partitions=1)).config)
    first, second = (
        Outbox([Message("rejects", b"key", b"1")], {(site.reads, 0): 0}, commit_id, previous)
        for commit_id, previous in [("first", ""), ("second", "first")]
    )

    def times_out(*arguments):
        raise errors.KafkaTimeoutError

    with closing(Cluster(config.kafka)) as cluster:
        Needs(config).prepare(cluster)
        with closing(Publisher(cluster, site.name)) as publisher:
            publisher.close()
            monkeypatch.setattr(cluster, "producer", times_out)
            with pytest.raises(ConnectionError):
                publisher.publish(first)
            monkeypatch.undo()
            publisher.publish(first)
            cluster.producer(site.name, 60, 1000).discard()  # The broker acts on that attempt now.
            with pytest.raises(ConnectionError):
                publisher.publish(second)
            publisher.publish(second)

            with closing(Publisher(cluster, site.name)) as rival:
                rival.publish(Outbox([], second.offsets, "a rival's", "second"))
            third = Outbox(second.messages, second.offsets, "third", "second")
            with pytest.raises(ConnectionError):
                publisher.publish(third)
            with pytest.raises(FencedError):
                publisher.publish(third)
    assert len(site.published("rejects")) == 2


def test_new_partitions_deleted_offsets_and_a_topic_made_again(deploy):
    site = deploy(partitions=1)
    site.produce([sale("first", 0, "a")])
    site.run_to_end()

    site.produce([sale("deleted", 10, "a"), sale("kept", 20, "a")])
    site.admin.delete_records({TopicPartition(site.receipts, 0): 2})
    daemon = site.start("run").wait_for("Kafka deleted 1 offsets")

    site.admin.create_partitions({site.reads: 2})
    wait_until(lambda: len(site._partitions([site.reads])) == 2, "the new partition")
    with site.producer() as producer:
        producer.send(site.reads, b"on the new partition", partition=1).get()
    site.wait_until_committed(daemon)

    site.admin.delete_topics([site.receipts])
    wait_until(lambda: site.receipts not in site.admin.list_topics(), "the topic to go")
    site.create(site.receipts)
    with site.producer() as producer:
        site.produce([sale("anew", 30, "a")], producer=producer)
    daemon.wait_for("deleted and made again")
    site.wait_until_committed(daemon)
    daemon.stop()

    site.run_to_end()
    assert site.transactions().keys() == {"ginza/first", "ginza/kept", "ginza/anew"}
    sources = [reject["source"] for reject in site.published("rejects")]
    assert sources[:2] == [f"{site.receipts}:0:1-1", f"{site.reads}:1:0"]
    assert len(sources) == 3


def test_a_rebuild_says_what_kafka_no_longer_holds(deploy):
    site = deploy(partitions=1)
    site.produce([sale(f"r-{n}", n, "ab") for n in range(5)])
    site.run_to_end()
    site.admin.delete_records({TopicPartition(site.receipts, 0): 2})
    shutil.rmtree(site.state)

    assert site.run_to_end().entries("Kafka deleted 2 offsets")
    assert site.last_snapshot()["transactions"] == 3
    assert [len(versions) for versions in site.history().values()] == [1] * 5
