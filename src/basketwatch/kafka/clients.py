"""kafka-python's clients, with what works round its faults. Only this file uses its private parts.

Each part has a test in `tests/daemon/faults/test_clients.py` that fails without it.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.admin import ConfigResource
from kafka.consumer.fetcher import Fetcher
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.protocol.metadata import FindCoordinatorRequest

REFUSED = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)

_FLUSH_SECONDS = 0.25


class _Network(KafkaNetClient):  # type: ignore[misc]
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

    def confirm(self, sent: Sequence[Any]) -> None:
        """Raise unless the broker has every record. A commit would succeed without some of them.

        Once one is refused for its epoch, those behind it are neither sent nor failed.
        """
        since = time.monotonic()
        while sent:
            self.flush(_FLUSH_SECONDS)
            waiting = [future for future in sent if not (future.is_done and future.get())]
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


class _Fetcher(Fetcher):  # type: ignore[misc]
    class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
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
