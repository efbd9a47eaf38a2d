"""Connecting to Kafka, and what it says about its topics."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from kafka import OffsetSpec, TopicPartition, errors

from basketwatch.kafka.clients import REFUSED, Admin, Consumer, Producer, connect
from basketwatch.kafka.security import Security
from basketwatch.kafka.settings import KafkaSettings

LARGEST_MESSAGE = 8 << 20
STALLED = 10.0
"""A client that has had no answer for this many seconds is replaced."""
LATEST: int = OffsetSpec.LATEST

Partition = tuple[str, int]
Offsets = dict[Partition, int]

PASSING = (errors.RetriableError, errors.UnknownBrokerIdError)
"""Errors that time may cure. A broker is unknown to a client that last asked while it was down."""

_LARGEST_REQUEST = 32 << 20
_ATTEMPT = 4.0
"""To reach a first broker. A client would spend all the time that it has on a frozen one."""
_ESSENTIAL = ("cleanup.policy", "message.timestamp.type")
_NOT_ALLOWED = (errors.PolicyViolationError, errors.InvalidConfigurationError)


class Topic(NamedTuple):
    id: str
    """A topic that is deleted and made again has a new one."""
    partitions: list[Partition]


class Cluster:
    """Makes clients, and answers questions about topics, on any thread.

    `timeout` is how long a new client tries to reach a broker.
    """

    def __init__(self, settings: KafkaSettings, timeout: float = 12) -> None:
        self.settings, self._timeout = settings, timeout
        self._security, self._lock = Security(settings), threading.Lock()
        self._admin: Admin | None = self._connect(Admin)

    @contextmanager
    def admin(self) -> Iterator[Admin]:
        """It is replaced after an outage, since it goes on asking brokers that have gone."""
        with self._lock:
            admin = self._admin = self._admin or self._connect(Admin)
            try:
                yield admin
            except PASSING:
                self._admin = None
                admin.close()
                raise

    def consumer(self, **options: object) -> Any:
        """Reads only what is committed, and never moves its offsets by itself."""
        return self._connect(
            Consumer,
            isolation_level="read_committed",
            enable_auto_commit=False,
            allow_auto_create_topics=False,
            metrics_enabled=False,
            **{"auto_offset_reset": "none"} | options,
        )

    def producer(
        self,
        transactional_id: str,
        transaction_timeout: float,
        batch_size: int,
        patience: float = STALLED,
    ) -> Producer:
        """Any other producer with this id is fenced, and its open transaction is settled."""
        producer: Producer = self._connect(
            Producer,
            max_block_ms=int(patience * 1000),
            transactional_id=transactional_id,
            transaction_timeout_ms=int(transaction_timeout * 1000),
            delivery_timeout_ms=int(transaction_timeout * 1000) + 60_000,
            compression_type="lz4",
            max_request_size=_LARGEST_REQUEST,
            batch_size=batch_size,
            linger_ms=1000,  # `flush` does not wait for this
            retry_backoff_ms=10,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        try:
            producer.init_transactions()
        except errors.KafkaError:
            producer.discard()
            raise
        return producer

    def append(self, topic: str, key: bytes | None, value: bytes, timeout: float) -> None:
        """Write one message to a topic's first partition, and wait until the replicas have it.

        It is in no transaction, so a writer that is killed holds up no reader.
        """
        options = {"enable_idempotence": False, "allow_auto_create_topics": False}
        producer = self._connect(Producer, max_block_ms=int(timeout * 1000), **options)
        try:
            producer.send(topic, value, key, partition=0).get(timeout)
        finally:
            producer.discard()

    def topics(self, names: Iterable[str], *, visible: bool = False) -> dict[str, Topic]:
        """Those of the named topics that exist. If only `visible` ones, a denial is no error."""
        found = {}
        with self.admin() as admin:
            described = admin.describe_topics(list(names))
        for topic in described:
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                numbers = sorted(partition["partition_index"] for partition in topic["partitions"])
                found[name] = Topic(str(topic["topic_id"]), [(name, n) for n in numbers])
            elif error is not errors.UnknownTopicOrPartitionError and not (
                visible and error is errors.TopicAuthorizationFailedError
            ):
                raise error(f"topic {name}")
        return found

    def existing(self, names: Iterable[str]) -> dict[str, Topic]:
        """Topics that must exist, though a broker may not have heard of them yet."""
        topics = self.topics(names := list(names))
        if unknown := [name for name in names if name not in topics]:
            raise ConnectionError(f"Kafka has no topic {unknown[0]!r}")
        return topics

    def partitions(self, names: Iterable[str]) -> list[Partition]:
        return [partition for one in self.existing(names).values() for partition in one.partitions]

    def require(self, names: Iterable[str]) -> None:
        """Raise ValueError unless all of these input topics exist."""
        if missing := sorted(set(names) - self.topics(names).keys()):
            raise ValueError(
                f"Kafka has no topic {' or '.join(map(repr, missing))}: correct `topic` under "
                "[[inputs]], or create it (`basketwatch send` does)"
            )

    def create(self, topics: Mapping[str, Mapping[str, str]], partitions: int = -1) -> None:
        """Create those of the topics that are missing, each with its Kafka settings."""
        for name in sorted(topics.keys() - self.topics(topics).keys()):
            try:
                allowed = self.allowed(name, topics[name], partitions)
                with self.admin() as admin:
                    wanted = {"num_partitions": partitions, "configs": allowed}
                    admin.create_topics({name: wanted}, wait_for_metadata=True)
            except errors.TopicAlreadyExistsError:
                with self.admin() as admin:
                    admin.wait_for_topics([name])

    def allowed(self, topic: str, settings: Mapping[str, str], partitions: int) -> dict[str, str]:
        """The settings with which a topic could be created: all but those that a policy refuses."""

        def validate(configs: Mapping[str, str]) -> tuple[Any, str]:
            wanted = {topic: {"num_partitions": partitions, "configs": configs}}
            with self.admin() as admin:
                (result,) = admin.create_topics(wanted, validate_only=True, raise_errors=False)[
                    "topics"
                ]
            return errors.for_code(result["error_code"]), result["error_message"]

        allowed = {key: value for key, value in settings.items() if key in _ESSENTIAL}
        error, reason = validate(allowed)
        if error is errors.InvalidReplicationFactorError:  # too few brokers are up
            raise ConnectionError(f"cannot create topic {topic!r}: {reason}")
        if error in _NOT_ALLOWED:
            raise ValueError(
                f"Kafka will not create topic {topic!r} ({reason}): create it yourself"
            )
        if error is not errors.NoError:
            raise error(f"Create on topic {topic}")
        for key, value in settings.items():
            if key not in allowed and validate(allowed | {key: value})[0] not in _NOT_ALLOWED:
                allowed[key] = value
        return allowed

    def message_limit(self, topic: str) -> int:
        """The most bytes that one message to this topic may have."""
        return min(int(self.setting(topic, "max.message.bytes")), LARGEST_MESSAGE)

    def setting(self, topic: str, key: str) -> str:
        with self.admin() as admin:
            return admin.topic_settings(topic)[key]

    def committed(self, *groups: str, guide: int | None = None) -> dict[Partition, Any]:
        """The offsets of consumer groups, each with its metadata.

        `guide` is the broker to ask for their coordinators, if not just any will do.
        """
        # A new client, since one keeps asking the coordinator that it first found.
        with self._connect(Admin) as admin:
            if guide is not None:
                for group in groups:
                    admin.find_coordinator(group, guide)
            found = admin.list_group_offsets(list(groups))
        return {partition: at for group in groups for partition, at in found[group].items()}

    def offsets(self, topics: Iterable[str], time: int) -> Offsets:
        """In each partition the first from a record time on, in milliseconds, or the `LATEST`."""
        return {partition: at.offset for partition, at in self._list(topics, time).items()}

    def latest_timestamp(self, topics: Iterable[str]) -> int:
        """The greatest record time in these topics, in milliseconds; -1 if they are empty."""
        return int(
            max(at.timestamp for at in self._list(topics, OffsetSpec.MAX_TIMESTAMP).values())
        )

    def tail(self, topic: str, count: int) -> list[Any]:
        """The records among the last `count` offsets of each partition."""
        return list(self.records(self.partitions([topic]), count))

    def records(self, where: Iterable[Partition], count: int = 1 << 62) -> Iterator[Any]:
        """Those that these partitions hold now, or among their last `count` offsets."""
        partitions = [TopicPartition(*partition) for partition in where]
        with self.consumer(fetch_max_wait_ms=10) as consumer:
            consumer.assign(partitions)
            firsts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
            for partition in partitions:
                consumer.seek(partition, max(firsts[partition], ends[partition] - count))
            before, since = None, time.monotonic()
            while unread := {
                p: at for p in partitions if (at := consumer.position(p, 0)) < ends[p]
            }:
                if unread != before:
                    before, since = unread, time.monotonic()
                elif time.monotonic() - since > STALLED:
                    raise ConnectionError(f"no records come from topic {min(unread).topic!r}")
                for polled in consumer.poll(100, 1 << 30).values():
                    yield from polled

    def close(self) -> None:
        if self._admin:
            self._admin.close()

    def _list(self, topics: Iterable[str], time: int) -> dict[Partition, Any]:
        wanted = {TopicPartition(*partition): time for partition in self.partitions(topics)}
        with self.admin() as admin:
            return dict(admin.list_partition_offsets(wanted))

    def _connect(self, client: Callable[..., Any], **options: object) -> Any:
        self._security.prepare()
        options |= self._security.options | {
            "bootstrap_servers": self.settings.servers,
            "bootstrap_timeout_ms": int(_ATTEMPT * 1000),
            "client_id": self.settings.name,
            "reconnect_backoff_max_ms": 1000,
            "request_timeout_ms": int(STALLED * 1000),
        }
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return connect(client, **options)
            except errors.KafkaTimeoutError as error:
                cause = str(error).rpartition("Error: ")[2]
            problem = f"cannot reach Kafka at {', '.join(self.settings.servers)} ({cause})"
            if "CERTIFICATE" in cause:
                raise ValueError(f"{problem}: check `kafka.ca_file` and `cert_file`")
            if time.monotonic() >= deadline:
                raise ConnectionError(
                    f"{problem}: check that it is running, and `kafka.brokers`, `tls` and "
                    "`username`"
                )


@contextmanager
def explained(settings: KafkaSettings) -> Iterator[None]:
    """Turn the errors of kafka-python into messages. A ConnectionError may pass with time."""
    try:
        yield
    except REFUSED:
        if settings.username is None:
            raise PermissionError("Kafka refused the AWS credentials: check their policy") from None
        raise PermissionError(
            f"Kafka refused user {settings.username!r} with {settings.mechanism}: check "
            "`kafka.username`, `password` and `mechanism`"
        ) from None
    except errors.AuthorizationError as error:
        raise PermissionError(
            f"Kafka denied access ({error}): `basketwatch check` names each right that is missing"
        ) from None
    except errors.MessageSizeTooLargeError:
        raise ValueError("a message is too large: raise its topic's `max.message.bytes`") from None
    except PASSING as error:
        raise ConnectionError(f"Kafka is not available: {error}") from None
    except errors.KafkaError as error:
        raise OSError(f"Kafka failed: {error}") from None
