"""Topics are made as their use needs and a managed cluster allows, and are read in one order."""

import time
from contextlib import closing, suppress
from random import Random
from threading import Timer

import pytest
from kafka import errors

from basketwatch.config import load
from basketwatch.daemon.needs import Needs
from basketwatch.kafka import reader
from basketwatch.kafka.changelog import Changelog
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.envelopes import Cursor, Packer
from basketwatch.kafka.exchange import Exchange, Inbox
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.publisher import Outbox, Publisher
from basketwatch.kafka.reader import Position
from basketwatch.ledger import Change
from basketwatch.settings import DAY
from tests.daemon.broker import settle, wait_until
from tests.daemon.deployment import fitting, sale


@pytest.fixture
def site(deploy):
    return deploy("[money]\ncurrency = 'EUR'", kafka="shards = 1", partitions=1)


@pytest.fixture
def cluster(site):
    with closing(Cluster(load(site.config).kafka)) as cluster:
        yield cluster


def next_records(source):
    """A reader gives up on a slow broker, and is then to be called again."""
    with suppress(ConnectionError):
        return source.read().records
    return []


def read(source, count):
    records = []
    wait_until(lambda: records.extend(next_records(source)) or len(records) >= count, "records")
    return records


def test_a_group_starts_within_a_managed_clusters_limits(site, cluster):
    released = {"segment.bytes": str(32 << 20), "max.message.bytes": str(32 << 20)}
    for key, value in released.items():
        with pytest.raises(errors.PolicyViolationError):
            site.create(f"{site.name}-refused", **{key: value})
    cluster.create({f"{site.name}-wishes": released | {"retention.ms": "1234567"}})
    assert cluster.setting(f"{site.name}-wishes", "retention.ms") == "1234567"

    needs = Needs(load(site.config), "miner")
    needs.prepare(cluster)
    for topic, settings in needs.topics.items():
        assert {key: cluster.setting(topic, key) for key in settings} == settings
    assert int(cluster.setting(f"{site.name}-transactions", "retention.ms")) > 28 * DAY * 1000
    assert needs.shortfalls(cluster) == []


def test_check_and_the_start_say_which_topics_keep_too_little(site):
    site.create(f"{site.name}-transactions")
    site.create(f"{site.name}-alerts", **{"cleanup.policy": "compact"})
    for command in (site.start("check").wait(), site.run_to_end()):
        output = " ".join(command.output.split())
        for topic in (f"{site.name}-transactions", *site.inputs):
            assert f"'{topic}' keeps messages for 7d, not 28d" in output
        assert output.count("keeps messages") == 3


def test_rows_and_envelopes_larger_than_their_topics_allow_go_in_pieces(site, cluster):
    state, exchange = f"{site.name}-miner-state", Exchange(f"{site.name}-events", 1, 1)
    site.create(state, **{"max.message.bytes": "100000", "cleanup.policy": "compact"})
    site.create(exchange.topic, **{"max.message.bytes": "100000"})
    Needs(load(site.config), "miner").prepare(cluster)
    random, expected, sent = Random(0), {}, []
    with closing(Publisher(cluster, f"{site.name}-task")) as publisher:
        for sizes in [(400_000, 5, 0), (120_000, 250_000, 9), (None, 7, 1_500_000)]:
            changelog, packer = Changelog(cluster, (state, 0)), Packer(1)
            changelog.load()
            expected = {
                str(n): None if size is None else random.randbytes(size)
                for n, size in enumerate(sizes)
            }
            sent += (items := [value for value in expected.values() if value])
            for item in items:
                packer.add(0, 0.0, item)
            outbox = Outbox([], {}, "", "", exchange.envelopes(0, packer, 1.0, 1.0))
            changelog.save([Change("kind", "", *row) for row in expected.items()], outbox)
            publisher.publish(outbox)
            settle(site.broker)
    loaded = {row.key: row.value for row in Changelog(cluster, (state, 0)).load()}
    assert loaded == {key: value for key, value in expected.items() if value is not None}

    position, places, received = Position(), [Cursor()], []
    while len(received) < len(sent):  # A new reader each time, as after a crash.
        with closing(Inbox(cluster, exchange, 0, bytes, position, places)) as inbox:
            received += read(inbox, 1)
    assert received == sent


def test_records_of_one_millisecond_go_in_the_order_of_the_inputs(site, cluster):
    now = int(time.time() * 1000)
    site.produce([sale("r-1", 60, "a"), *fitting(0, "a")], timestamp_ms=now)
    for topics in (site.inputs, site.inputs[::-1]):
        with closing(InputReader(cluster, topics, Position())) as source:
            order = [record.topic for record in read(source, 4)]
        assert order == sorted(order, key=topics.index)


def test_lag_counts_what_waits_behind_an_open_transaction(site, cluster):
    with (
        closing(InputReader(cluster, site.inputs, Position())) as source,
        site.producer(transactional_id=f"{site.name}-till") as till,
    ):
        till.init_transactions()
        till.begin_transaction()
        site.produce([sale("open", 0, "a")], producer=till)
        site.produce([sale(f"r-{n}", n, "a") for n in range(5)])
        wait_until(lambda: not next_records(source) and source.lag == 6, "the lag")
        till.abort_transaction()
        assert len(read(source, 5)) == 5
        wait_until(lambda: not next_records(source) and source.lag == 0, "no lag")


def test_the_end_of_the_input_takes_in_a_transaction_that_is_just_being_committed(site, cluster):
    with (
        closing(InputReader(cluster, site.inputs, Position())) as source,
        site.producer(transactional_id=f"{site.name}-till") as till,
    ):
        till.init_transactions()
        till.begin_transaction()
        site.produce([sale("r-1", 0, "a")], producer=till)
        (committing := Timer(0.5, till.commit_transaction)).start()
        assert source.ends()[site.receipts, 0] == 2
        committing.join()


def test_that_kafka_has_lost_what_was_read_is_believed_only_after_a_while(
    site, cluster, monkeypatch
):
    position = Position({(site.receipts, 0): 3})
    with closing(InputReader(cluster, site.inputs, position)) as source:
        with pytest.raises(ConnectionError, match="ends before what was read"):
            source.read()
        assert (position.offsets[site.receipts, 0], source.gaps) == (3, [])
        monkeypatch.setattr(reader, "STALLED", 0)
        source.read()
        assert "Kafka lost 3 offsets" in source.gaps[0].reason
