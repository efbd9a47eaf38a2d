"""Each way round a fault of kafka-python. A test here fails with the library's own behaviour."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from random import Random
from types import SimpleNamespace
from uuid import uuid4

import pytest
from kafka import OffsetAndMetadata, TopicPartition, errors
from kafka.net.manager import KafkaConnectionManager
from kafka.net.transport import KafkaSSLTransport
from kafka.protocol.consumer import FetchRequest, OffsetFetchRequest
from kafka.protocol.metadata import FindCoordinatorRequest
from kafka.record import MemoryRecords

from basketwatch.kafka.clients import Admin, Producer, connect
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.messages import Message
from basketwatch.kafka.publisher import Outbox, Publisher
from basketwatch.kafka.settings import KafkaSettings
from tests.daemon.broker import wait_until


@pytest.fixture
def cluster(broker):
    with closing(Cluster(KafkaSettings(broker.address))) as cluster:
        yield cluster


@pytest.fixture
def topic(cluster):
    cluster.create({(name := f"clients-{uuid4().hex[:8]}"): {}}, 2)
    return name


@pytest.fixture
def refusing_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@contextmanager
def in_a_transaction(cluster, topic, **options):
    """A producer, once the broker has one record of its transaction."""
    address = cluster.settings.servers
    producer = connect(Producer, bootstrap_servers=address, transactional_id=topic, **options)
    try:
        producer.init_transactions()
        producer.begin_transaction()
        producer.confirm([producer.send(topic, b"first", b"key", partition=0)])
        yield producer
    finally:
        producer.discard()


@contextmanager
def frozen(broker):
    broker.freeze()
    try:
        yield
    finally:
        broker.thaw()


def values(cluster, topic):
    return [record.value for record in cluster.records([(topic, 0)])]


def test_a_commit_outlives_a_coordinator_that_refuses_connections(cluster, topic, refusing_port):
    with in_a_transaction(cluster, topic, max_block_ms=60_000) as producer:
        gone = SimpleNamespace(error_code=0, node_id=99, host="127.0.0.1", port=refusing_port)
        node = producer._metadata.add_coordinator(gone, "transaction", topic)
        producer._transaction_manager._transaction_coordinator = node
        producer.commit_transaction()
    wait_until(lambda: values(cluster, topic) == [b"first"], "the commit")


def test_records_sent_together_go_where_and_as_each_would_by_itself(cluster, topic):
    keys, headers = [Random(n).randbytes(n) for n in range(1, 60)], [("name", b"value")]
    with in_a_transaction(cluster, topic, batch_size=500) as producer:
        each = [producer.send(topic, key * 2, key, headers) for key in keys]
        together = producer.send_all((topic, None, key, key * 2, headers) for key in keys)
        producer.confirm(each + together)
        producer.commit_transaction()
    for number in (0, 1):
        found = wait_until(lambda n=number: list(cluster.records([(topic, n)])), "the commit")
        records = [(r.key, r.value, r.headers) for r in found if r.value != b"first"]
        assert records[: len(records) // 2] * 2 == records
        assert records[0][1:] == (records[0][0] * 2, headers)


def test_a_commit_outlives_a_request_that_times_out(broker, cluster, topic):
    with (
        in_a_transaction(cluster, topic, request_timeout_ms=1000) as producer,
        ThreadPoolExecutor(1) as other,
    ):
        with frozen(broker):
            committing = other.submit(producer.commit_transaction)
            time.sleep(1.3)
        committing.result()
    wait_until(lambda: values(cluster, topic) == [b"first"], "the commit")


@pytest.mark.parametrize("step", ["confirm", "offsets", "commit", "abort"])
def test_no_step_waits_for_ever_and_a_discarded_producer_stops(broker, cluster, topic, step):
    offsets = {TopicPartition(topic, 0): OffsetAndMetadata(0, "", -1)}
    with (
        ThreadPoolExecutor(1) as other,
        in_a_transaction(cluster, topic) as producer,
        frozen(broker),
    ):
        producer.config["max_block_ms"] = 100
        steps = {
            "confirm": lambda: producer.confirm([producer.send(topic, b"second", partition=0)]),
            "offsets": lambda: producer.send_offsets_to_transaction(offsets, topic),
            "commit": producer.commit_transaction,
            "abort": producer.abort_transaction,
        }
        assert isinstance(other.submit(steps[step]).exception(120), errors.KafkaTimeoutError)
        producer.discard()
        wait_until(lambda: not producer._sender.is_alive(), "the producer to stop")


def test_a_commit_in_doubt_is_not_judged_by_a_former_coordinator(cluster, topic, monkeypatch):
    """Whoever asks no broker in particular gets one that was frozen before the second commit."""
    send, misled, answers = KafkaConnectionManager.send, set(), []

    def sending(manager, request, node_id=None, **options):
        if isinstance(request, FindCoordinatorRequest) and node_id is None:
            misled.add(manager)
        if not isinstance(request, OffsetFetchRequest):
            return send(manager, request, node_id, **options)
        answers.append(send(manager, request, node_id, **options))
        return answers[0 if manager in misled else -1]

    first, second = (
        Outbox(
            [Message("rejects", b"key", commit_id.encode())], {(topic, 0): 0}, commit_id, previous
        )
        for commit_id, previous in [("first", ""), ("second", "first")]
    )
    with closing(Cluster(KafkaSettings(cluster.settings.brokers, topic))) as own:
        own.create({name: {} for name in own.settings.outputs.values()}, 1)
        with closing(Publisher(own, topic)) as publisher:
            publisher.publish(first)
            wait_until(lambda: publisher.progress().commit_ids, "the first commit id")
            monkeypatch.setattr(KafkaConnectionManager, "send", sending)
            assert publisher.progress().commit_ids == {"first"}
            publisher.publish(second)
            publisher.close()  # As if the answer to that commit had been lost.
            publisher.publish(second)
        own.producer(topic, 60, 1000).discard()  # This waits until the last commit can be read.
    assert values(cluster, f"{topic}-rejects") == [b"first", b"second"]


def test_records_behind_one_that_is_refused_keep_nobody_waiting(broker, cluster, topic):
    with in_a_transaction(
        cluster, topic, batch_size=1 << 10, transaction_timeout_ms=4000
    ) as producer:
        with cluster.consumer() as reader:
            wait_until(
                lambda: any(reader.end_offsets([TopicPartition(topic, 0)]).values()), "the abort"
            )
        with frozen(broker):  # So that the refusal comes when all of these are waiting.
            sent = [producer.send(topic, Random(n).randbytes(900), partition=0) for n in range(50)]
        with pytest.raises(errors.InvalidProducerEpochError):
            producer.confirm(sent)
    wait_until(lambda: all(future.is_done for future in sent), "the producer to close")


def test_a_control_batch_that_the_log_cleaner_has_emptied_is_passed_over(cluster):
    eager = {"segment.ms": "50", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    topic = f"cleaned-{uuid4().hex[:8]}"
    cluster.create({topic: {"cleanup.policy": "compact"} | eager}, 1)
    with in_a_transaction(cluster, topic):
        cluster.producer(topic, 60, 1000).discard()  # The abort is all that its new epoch writes.

    def emptied():
        cluster.append(topic, b"key", b"last", 10)
        wanted = FetchRequest.FetchTopic.FetchPartition(partition=0, partition_max_bytes=1 << 20)
        request = FetchRequest(topics=[(topic, [wanted])], max_version=12)
        with cluster.admin() as admin:
            batch = MemoryRecords(
                admin.ask(request).responses[0].partitions[0].records
            ).next_batch()
        return batch.is_control_batch and not batch.records_count

    wait_until(emptied, "the cleaner to empty the marker", every=0.3)
    assert set(values(cluster, topic)) == {b"last"}


def test_offsets_come_for_a_partition_that_had_no_leader_when_last_heard_of(cluster, topic):
    partitions = [TopicPartition(topic, number) for number in (0, 1)]
    with cluster.consumer() as consumer:
        consumer.assign(partitions)
        consumer.end_offsets(partitions)
        time.sleep(0.3)  # Any refresh of its metadata is over by then.
        consumer._cluster._partitions[topic][1].leader_id = -1
        assert consumer.end_offsets(partitions) == dict.fromkeys(partitions, 0)


def test_the_settings_of_a_topic_that_a_broker_does_not_know_are_worth_asking_again(cluster):
    with pytest.raises(errors.UnknownTopicOrPartitionError):
        cluster.message_limit("not-yet-heard-of")


def test_a_refused_password_is_heard_though_the_broker_has_already_hung_up(broker, monkeypatch):
    def read_late(transport):
        time.sleep(0.2)
        return read(transport)

    read = KafkaSSLTransport._sock_recv
    monkeypatch.setattr(KafkaSSLTransport, "_sock_recv", read_late)
    with pytest.raises(errors.SaslAuthenticationFailedError):
        connect(
            Admin,
            bootstrap_servers=f"localhost:{broker.secure_port}",
            bootstrap_timeout_ms=4000,
            security_protocol="SASL_SSL",
            ssl_cafile=str(broker.data / "ca.pem"),
            sasl_mechanism="SCRAM-SHA-512",
            sasl_plain_username="basketwatch",
            sasl_plain_password="not-this",
        )


def test_a_client_that_cannot_connect_says_why_and_leaves_no_thread(refusing_port):
    before = set(threading.enumerate())
    with pytest.raises(errors.KafkaTimeoutError, match="ECONNREFUSED"):
        connect(Admin, bootstrap_servers=f"127.0.0.1:{refusing_port}", bootstrap_timeout_ms=2000)
    assert set(threading.enumerate()) <= before
