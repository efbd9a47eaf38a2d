"""kafka-python's clients, with what works round its faults. Only this file uses its private parts.

Each mend has a test in `tests/daemon/faults/test_clients.py` that fails without it. Two parts are
only for speed, `send_all` and the unpacking of batches, and are tested against the library's own.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.consumer.fetcher import Fetcher
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.partitioner import murmur2
from kafka.protocol.metadata import FindCoordinatorRequest
from kafka.record.default_records import DefaultRecordBatch

from basketwatch.kafka.records import RecordBatch, unpack

REFUSED = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)

_FLUSH_SECONDS = 0.25

Outgoing = tuple[str, int | None, bytes | None, bytes | None, list[tuple[str, bytes]]]
"""A topic, a partition (or None, to go by the key), a key, a value and headers."""


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    async def _build_transport(self, node: object, timeout_at: float | None = None) -> Any:
        """A transport drops an answer that it reads together with the end of the connection.

        That is how a broker refuses a password. The end is still there for the next read.
        """

        def answer_first() -> tuple[bytes, Exception | None]:
            data, error = read()
            return data, None if data else error

        transport = await super()._build_transport(node, timeout_at)
        read, transport._sock_recv = transport._sock_recv, answer_first
        return transport


class _Network(KafkaNetClient):  # type: ignore[misc]
    def __init__(self, **settings: object) -> None:
        selector = NetworkSelector(**settings)
        super().__init__(selector, _Connections(selector, **settings))

    def await_ready(self, node_id: object, timeout_ms: int = 30_000) -> bool:
        """If this raised, a producer would drop the request that it has for its coordinator."""
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except errors.KafkaConnectionError:
            return False

    def send(self, node_id: object, request: object, **options: object) -> Any:
        """A producer retries a request to its coordinator only after this one kind of error."""

        def fail(error: Exception) -> None:
            passing = isinstance(error, errors.RetriableError)
            answer.failure(errors.KafkaConnectionError(error) if passing else error)

        answer = Future()
        super().send(node_id, request, **options).add_callback(answer.success).add_errback(fail)
        return answer


class Producer(KafkaProducer):  # type: ignore[misc]
    """Raises KafkaTimeoutError after `max_block_ms` without progress. Then `discard` it."""

    def init_transactions(self) -> None:
        """Also note, as `fenced_by`, the broker that has settled all earlier transactions."""
        super().init_transactions()
        node = self._transaction_manager._transaction_coordinator
        self.fenced_by = int(node.removeprefix("coordinator-"))

    def send_all(self, records: Iterable[Outgoing]) -> list[Any]:
        """Send many records in a transaction, as `send` would. They must fit their topics.

        Most of the time of `send` goes on checks, which only a partition's first record needs.
        """
        sent, counts, opened = [], dict[str, int](), dict[tuple[str, int], TopicPartition]()
        for topic, number, key, value, headers in records:
            if topic not in counts:
                counts[topic] = len(self.partitions_for(topic))
            if number is None:  # This is the choice of Kafka's default partitioner.
                number = (murmur2(key) & 0x7FFF_FFFF) % counts[topic] if counts[topic] > 1 else 0
            if partition := opened.get((topic, number)):
                sent.append(self._accumulator.append(partition, None, key, value, headers)[0])
            else:
                sent.append(self.send(topic, value, key, headers, number))
                opened[topic, number] = TopicPartition(topic, number)
        return sent

    def confirm(self, sent: Sequence[Any]) -> None:
        """Raise unless the broker has every record. A commit would succeed without some of them.

        Once one is refused for its epoch, those behind it are neither sent nor failed.
        """
        since = time.monotonic()
        while sent:
            self.flush(_FLUSH_SECONDS)
            waiting = [future for future in sent if not future.succeeded()]
            for failed in (future for future in waiting if future.failed()):
                raise failed.exception
            if len(waiting) < len(sent):
                sent, since = waiting, time.monotonic()
            elif time.monotonic() - since > self.config["max_block_ms"] / 1000:
                raise errors.KafkaTimeoutError("no broker takes the records")

    def send_offsets_to_transaction(self, offsets: object, group: str) -> None:
        self._wait(self._transaction_manager.send_offsets_to_transaction(offsets, group))

    def commit_transaction(self) -> None:
        self._wait(self._transaction_manager.begin_commit())

    def abort_transaction(self) -> None:
        self._wait(self._transaction_manager.begin_abort())

    def flush(self, timeout: float | None = None) -> None:
        """Returns when the time is up. If it raised, `close` would leave the producer running."""
        with suppress(errors.KafkaTimeoutError):
            super().flush(timeout)

    def discard(self) -> None:
        """Close without waiting for what it still holds."""
        with suppress(errors.KafkaError):
            self.close(timeout=0)

    def _wait(self, result: Any) -> None:
        self._sender.wakeup()
        if not result.wait(self.config["max_block_ms"]):
            raise errors.KafkaTimeoutError("the transaction's coordinator does not answer")


class Consumer(KafkaConsumer):  # type: ignore[misc]
    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self._fetcher.__class__ = _Fetcher


class _Batches(list[RecordBatch]):
    """Stands in for a partition's fetched batches, and collects those that are to be given out.

    The library still checks each batch, passes over aborted ones and moves the position on. But
    when it asks a batch for its records, it gets none, and the batch is added to this list.
    """

    def __init__(self, fetched: Any) -> None:
        self._fetched = fetched

    def next_batch(self) -> Any:
        batch = self._fetched.next_batch()
        is_data = type(batch) is DefaultRecordBatch and not batch.is_control_batch
        return _Collected(batch, self) if is_data else batch


class _Collected(DefaultRecordBatch):  # type: ignore[misc]
    def __init__(self, batch: Any, batches: _Batches) -> None:
        super().__init__(batch._buffer)
        self._batches = batches

    def __iter__(self) -> Iterator[None]:
        self._maybe_uncompress()
        records = memoryview(self._buffer)[self._pos :]
        has_own_times = self.timestamp_type == self.CREATE_TIME
        timestamp = self.first_timestamp if has_own_times else self.max_timestamp
        self._batches.append(
            RecordBatch(records, self.records_count, self.base_offset, timestamp, has_own_times)
        )
        return iter(())


class _Fetcher(Fetcher):  # type: ignore[misc]
    class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
        def _unpack_records(self, partition: Any, fetched: Any, *deserializers: None) -> Any:
            self._batches = _Batches(fetched)
            return super()._unpack_records(partition, self._batches, *deserializers)

        def take(self, most: int | None = None) -> list[Any]:
            """Give all the records. Only those in Kafka's formats of before 2017 are its own."""
            old = super().take()
            self._maybe_raise_next_inline_exception()
            topic, partition = self.topic_partition
            new = unpack(topic, partition, self._batches, self.fetch_offset)
            return sorted(old + new, key=attrgetter("offset")) if old else new

        def _contains_abort_marker(self, batch: Any) -> bool:
            """The log cleaner may have left a control batch without its record."""
            return bool(batch.records_count and super()._contains_abort_marker(batch))

    async def _send_list_offsets_requests(self, wanted: dict[Any, int]) -> Any:
        """Ask again for a partition that has no leader or a new one, once that is known."""
        found, refused = await super()._send_list_offsets_requests(wanted)
        if wanted.keys() - found.keys():
            raise errors.StaleMetadata(refused)
        return found, refused


class Admin(KafkaAdminClient):  # type: ignore[misc]
    def ask(self, request: object, broker: int | None = None) -> Any:
        """The answer of that broker, or of any, to a request."""
        return self._manager.run(self._manager.send, request, broker)

    def find_coordinator(self, group: str, broker: int) -> None:
        """Take this broker's word for a group's coordinator. The library would take any one's."""
        found = self.ask(FindCoordinatorRequest(key=group, key_type=0, max_version=3), broker)
        self._manager.cluster.add_coordinator(found, "group", group, synthesize_node_id=False)

    def topic_settings(self, topic: str) -> dict[str, str]:
        """`describe_configs` hides errors: a denial looks like a broker that lags behind."""
        (result,) = self.ask(
            self._describe_configs_request([ConfigResource("topic", topic)])
        ).results
        if result.error_code:
            raise errors.for_code(result.error_code)(f"DescribeConfigs on topic {topic}")
        return {entry.name: entry.value for entry in result.configs}


def connect(client: Callable[..., Any], **options: object) -> Any:
    """Make a client. If that fails, stop its thread, and raise the cause that it only logs."""

    def network(**settings: object) -> _Network:
        networks.append(_Network(**settings))
        return networks[0]

    networks: list[_Network] = []
    listener, logger = _LastFailure(logging.WARNING), logging.getLogger("kafka.net.manager")
    logger.addHandler(listener)
    try:
        return client(kafka_client=network, **options)
    except errors.KafkaError as error:
        for made in networks:
            made.close()
        if isinstance(listener.error, REFUSED):
            raise listener.error from None
        if isinstance(error, errors.KafkaTimeoutError):
            raise errors.KafkaTimeoutError(listener.error or "no answer") from None
        raise
    finally:
        logger.removeHandler(listener)


class _LastFailure(logging.Handler):
    error: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for value in record.args or ():
            telling = isinstance(value, Exception) and type(value) is not errors.KafkaTimeoutError
            if telling and not isinstance(self.error, REFUSED):
                self.error = value  # type: ignore[assignment]
