"""Connecting to Kafka, and what it says about its topics."""

import logging
import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource

from basketwatch.edges.kafka.settings import KafkaSettings

LARGEST_MESSAGE = 8 << 20
LARGEST_INTERNAL = 32 << 20
"""In the topics that a group keeps for itself: room for any input, and for a crowded store."""
LATEST: int = OffsetSpec.LATEST

Partition = tuple[str, int]
Offsets = dict[Partition, int]

_REFUSED = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)


class Topic(NamedTuple):
    id: str
    """A topic that is deleted and made again has a new one."""
    partitions: list[Partition]


class Cluster:
    """Makes clients, and answers questions about topics."""

    def __init__(self, settings: KafkaSettings, timeout: float = 10) -> None:
        self.settings = settings
        self._options = {
            "bootstrap_servers": settings.servers,
            "client_id": settings.name,
            "reconnect_backoff_max_ms": 1000,
            **_security(settings),
        }
        # All the tasks of a worker share this, and a request past its limit fails, not waits.
        limit = {"max_in_flight_requests_per_connection": 1000}
        self._admin = self._connect(KafkaAdminClient, timeout, **limit)

    def consumer(self, **options: object) -> Any:
        """Reads only what is committed, and never moves its offsets by itself."""
        return self._connect(
            KafkaConsumer,
            self.settings.patience,
            isolation_level="read_committed",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **{"auto_offset_reset": "none"} | options,
        )

    def producer(self, transactional_id: str, transaction_timeout: float, batch_size: int) -> Any:
        """Any other producer with this id is fenced, and its open transaction is settled."""
        producer = self._connect(
            _Producer,
            self.settings.patience,
            transactional_id=transactional_id,
            transaction_timeout_ms=int(transaction_timeout * 1000),
            delivery_timeout_ms=int(transaction_timeout * 1000) + 60_000,
            compression_type="lz4",
            max_request_size=LARGEST_INTERNAL,
            batch_size=batch_size,
            linger_ms=1000,  # `flush` does not wait for this
            retry_backoff_ms=10,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        try:
            producer.init_transactions()
        except errors.KafkaError:
            discard(producer)
            raise
        return producer

    def append(self, topic: str, key: bytes | None, value: bytes, timeout: float) -> None:
        """Write one message to a topic's first partition, and wait until the replicas have it.

        It is in no transaction, so a writer that is killed holds up no reader.
        """
        options = {"enable_idempotence": False, "allow_auto_create_topics": False}
        producer = self._connect(_Producer, timeout, max_block_ms=int(timeout * 1000), **options)
        try:
            producer.send(topic, value, key, partition=0).get(timeout)
        finally:
            discard(producer)

    def topics(self, names: Iterable[str]) -> dict[str, Topic]:
        """Those of the named topics that exist."""
        found = {}
        for topic in self._admin.describe_topics(list(names)):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                numbers = sorted(partition["partition_index"] for partition in topic["partitions"])
                found[name] = Topic(str(topic["topic_id"]), [(name, n) for n in numbers])
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error(name)
        return found

    def require(self, names: Iterable[str]) -> None:
        """Raise ValueError unless all of these input topics exist."""
        if missing := sorted(set(names) - self.topics(names).keys()):
            raise ValueError(
                f"Kafka has no topic {' or '.join(map(repr, missing))}: correct `topic` under "
                "[[inputs]], or create it (`basketwatch send` does)"
            )

    def create(self, topics: Mapping[str, Mapping[str, str]], partitions: int = -1) -> None:
        """Create those of the topics that are missing, each with its Kafka settings."""
        for name in topics.keys() - self.topics(topics).keys():
            with suppress(errors.TopicAlreadyExistsError):
                wanted = {"num_partitions": partitions, "configs": topics[name]}
                self._admin.create_topics({name: wanted}, wait_for_metadata=True)
        if unknown := topics.keys() - self.topics(topics).keys():
            raise ConnectionError(f"topic {min(unknown)!r} is still being created")

    def message_limit(self, topic: str) -> int:
        """The most bytes that one message to this topic may have."""
        return min(int(self.setting(topic, "max.message.bytes")), LARGEST_MESSAGE)

    def setting(self, topic: str, key: str) -> str:
        found = self._admin.describe_configs([ConfigResource("topic", topic, [key])], False, "all")
        if key not in found["topic"][topic]:
            raise errors.TopicAuthorizationFailedError(f"DescribeConfigs on {topic}")
        return str(found["topic"][topic][key]["value"])

    def committed(self, *groups: str) -> dict[Partition, Any]:
        """The offsets of consumer groups, each with its metadata."""
        # A new client, since one keeps asking the coordinator that it first found.
        with self._connect(KafkaAdminClient, self.settings.patience) as admin:
            found = admin.list_group_offsets(list(groups))
        return {partition: at for group in groups for partition, at in found[group].items()}

    def offsets(self, topics: Iterable[str], time: int) -> Offsets:
        """In each partition the first from a record time on, in milliseconds, or the `LATEST`."""
        return {partition: at.offset for partition, at in self._list(topics, time).items()}

    def latest_stamp(self, topics: Iterable[str]) -> int:
        """The greatest record time in these topics, in milliseconds; -1 if they are empty."""
        return int(
            max(at.timestamp for at in self._list(topics, OffsetSpec.MAX_TIMESTAMP).values())
        )

    def tail(self, topic: str, count: int) -> list[Any]:
        """The records among the last `count` offsets of each partition."""
        return list(self.records(self.topics([topic])[topic].partitions, count))

    def records(self, where: Iterable[Partition], count: int = 1 << 62) -> Iterator[Any]:
        """Those that these partitions hold now, or among their last `count` offsets."""
        partitions = [TopicPartition(*partition) for partition in where]
        with self.consumer(fetch_max_wait_ms=10) as consumer:
            consumer.assign(partitions)
            firsts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
            for partition in partitions:
                consumer.seek(partition, max(firsts[partition], ends[partition] - count))
            while any(consumer.position(partition) < ends[partition] for partition in partitions):
                for polled in consumer.poll(100, 1 << 30).values():
                    yield from polled

    def close(self) -> None:
        self._admin.close()

    def _list(self, topics: Iterable[str], time: int) -> dict[Partition, Any]:
        wanted = {
            TopicPartition(*partition): time
            for topic in self.topics(topics).values()
            for partition in topic.partitions
        }
        return dict(self._admin.list_partition_offsets(wanted))

    def _connect(self, client: Callable[..., Any], timeout: float, **options: object) -> Any:
        listener, logger = _LastFailure(logging.WARNING), logging.getLogger("kafka.net.manager")
        logger.addHandler(listener)
        try:
            return client(**self._options, **options, bootstrap_timeout_ms=int(timeout * 1000))
        except errors.KafkaTimeoutError:
            if isinstance(listener.error, _REFUSED):
                raise listener.error from None
            cause = str(listener.error or "no answer").rpartition("Error: ")[2]
            problem = f"cannot reach Kafka at {', '.join(self.settings.servers)} ({cause})"
            if "CERTIFICATE" in cause:
                raise ValueError(f"{problem}: check `kafka.ca_file` and `cert_file`") from None
            raise ConnectionError(
                f"{problem}: check that it is running, and `kafka.brokers`, `tls` and `username`"
            ) from None
        finally:
            logger.removeHandler(listener)


class _Producer(KafkaProducer):  # type: ignore[misc]
    def flush(self, timeout: float | None = None) -> None:
        """Returns when the time is up. If it raised, `close` would leave the producer running."""
        with suppress(errors.KafkaTimeoutError):
            super().flush(timeout)


def discard(producer: Any) -> None:
    """Close a producer without waiting for what it still holds."""
    with suppress(errors.KafkaError):
        producer.close(timeout=0)


@contextmanager
def explained(settings: KafkaSettings) -> Iterator[None]:
    """Turn the errors of kafka-python into messages. A ConnectionError may pass with time."""
    try:
        yield
    except _REFUSED:
        raise PermissionError(
            f"Kafka refused user {settings.username!r} with {settings.mechanism}: check "
            "`kafka.username`, `password` and `mechanism`"
        ) from None
    except errors.AuthorizationError as error:
        raise PermissionError(f"Kafka denied access; grant this user more: {error}") from None
    except errors.MessageSizeTooLargeError:
        raise ValueError("a message is too large: raise its topic's `max.message.bytes`") from None
    except errors.RetriableError as error:
        raise ConnectionError(f"Kafka is not available: {error}") from None
    except errors.KafkaError as error:
        raise OSError(f"Kafka failed: {error}") from None


class _LastFailure(logging.Handler):
    """kafka-python tells only its log why it could not connect."""

    error: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(self.error, _REFUSED):
            return
        for value in record.args or ():
            if isinstance(value, Exception) and not isinstance(value, errors.KafkaTimeoutError):
                self.error = value


def _security(settings: KafkaSettings) -> dict[str, object]:
    implied = bool(settings.ca_file or settings.cert_file or settings.password)
    tls = implied if settings.tls is None else settings.tls
    protocol = "SSL" if tls else "PLAINTEXT"
    options: dict[str, object] = {"ssl_context": _tls_context(settings) if tls else None}
    if settings.password is None:
        return options | {"security_protocol": protocol}
    return options | {
        "security_protocol": f"SASL_{protocol}",
        "sasl_mechanism": settings.mechanism,
        "sasl_plain_username": settings.username,
        "sasl_plain_password": settings.password.value,
    }


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    keys = "`kafka.ca_file`"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            keys = "`kafka.cert_file`, `key_file` and `key_password`"
            password = settings.key_password.value if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise ValueError(f"cannot load a PEM file ({error.strerror}): check {keys}") from None
    return context
