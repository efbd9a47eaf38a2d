"""A checkpoint: state to the disk, then output to Kafka, each exactly once."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol
from uuid import uuid4

from msgspec import msgpack, structs

from basketwatch.daemon.watchdog import Watchdog
from basketwatch.kafka.cluster import Offsets
from basketwatch.kafka.messages import Record, messages
from basketwatch.kafka.publisher import Addressed, Outbox, Publisher
from basketwatch.ledger import Change
from basketwatch.state.store import StateStore

OUTBOX = ("daemon", "", "outbox")
"""The kind, owner and key of the row that holds the last checkpoint's outbox."""

_LONGEST_OPEN = 3.0
"""An open transaction holds up the readers of its topics, so it waits no longer for the disk."""


class Checkpoint(NamedTuple):
    """All that the input before `offsets` has caused since the previous checkpoint."""

    changes: list[Change]
    records: list[Record]
    offsets: Offsets
    envelopes: list[Addressed]
    """For the next stage of a group."""


class StateBackend(Protocol):
    """Where the state is kept: on the disk or, in a group, in a topic."""

    in_outbox: bool
    """Whether `save` adds the changes to the outbox."""

    def save(self, changes: list[Change], outbox: Outbox) -> None:
        """See to it that the changes are kept if, and only if, the outbox gets published."""

    def published(self, outbox: Outbox) -> None:
        """The outbox has been published."""


class DiskBackend:
    """Stores the changes and the outbox in one SQLite transaction."""

    in_outbox = False

    def __init__(self, store: StateStore, watchdog: Watchdog) -> None:
        self._store, self._watchdog = store, watchdog

    def save(self, changes: list[Change], outbox: Outbox) -> None:
        rows = [*changes, Change(*OUTBOX, msgpack.encode(outbox))]
        self._watchdog.insist("the disk", lambda: self._store.write(rows), OSError)

    def published(self, outbox: Outbox) -> None:
        if outbox.messages:
            self.save([], structs.replace(outbox, messages=[]))


class Committer:
    """Commits one checkpoint at a time, on any thread. `commit_id` is the one that Kafka shows."""

    def __init__(
        self,
        backend: StateBackend,
        publisher: Publisher,
        watchdog: Watchdog,
        show: Callable[[Sequence[Record]], None],
        commit_id: str,
    ) -> None:
        self._backend, self._publisher, self._watchdog = backend, publisher, watchdog
        self.show, self._commit_id = show, commit_id
        self._beside = ThreadPoolExecutor(1, "keep")
        self._emptied = self._beside.submit(lambda: None)

    def commit(self, checkpoint: Checkpoint) -> None:
        """A crash before step 2 ends loses only work that the input will cause again.

        After it, the next start finds the outbox, and takes up at step 3 or, if Kafka shows its
        commit id, at step 4. In a group, step 2 is part of step 3, so nothing is left half done.
        """
        # 1. Put the records in an outbox, under a new commit id.
        limits = self._publisher.limits
        encoded = [part for record in checkpoint.records for part in messages(record, limits)]
        outbox = Outbox(
            encoded, checkpoint.offsets, uuid4().hex, self._commit_id, checkpoint.envelopes
        )
        # 2. Keep the changes together with the outbox. While the disk works, send it uncommitted.
        kept = self._beside.submit(self._backend.save, checkpoint.changes, outbox)
        try:
            if not self._backend.in_outbox:
                self._send_ahead(outbox, kept)
        finally:  # If the state were closed under that write, it would be tried again and again.
            kept.result()
        self._emptied.result()
        # 3. Publish the outbox and its commit id, in one Kafka transaction.
        self.publish(outbox)
        # 4. Tell the dashboard.
        self.show(checkpoint.records)
        # 5. Empty the stored outbox, since Kafka forgets commit ids after some days. The next
        # commit can begin meanwhile, and its own write comes after this one.
        self._emptied = self._beside.submit(self._backend.published, outbox)

    def close(self) -> None:
        """Wait for the last write."""
        self._beside.shutdown()
        self._emptied.result()

    def publish(self, outbox: Outbox) -> None:
        self._watchdog.insist("Kafka to take the output", lambda: self._publisher.publish(outbox))
        self._commit_id = outbox.commit_id

    def _send_ahead(self, outbox: Outbox, kept: Future[None]) -> None:
        with self._watchdog.waiting_for("Kafka to take the output"):
            self._publisher.send_ahead(outbox)
            if wait([kept], _LONGEST_OPEN).not_done:
                self._publisher.withdraw()
