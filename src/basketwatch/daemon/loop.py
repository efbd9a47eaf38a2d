"""The daemon's loop: read a batch, give it to the stage, and commit beside it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime

from basketwatch.alerts.alert import Alert
from basketwatch.daemon import logs
from basketwatch.daemon.commit import Checkpoint, Committer
from basketwatch.daemon.history import HistorySink
from basketwatch.daemon.present import Present
from basketwatch.daemon.recovery import furthest
from basketwatch.daemon.repeats import Repeats
from basketwatch.daemon.snapshots import Snapshots
from basketwatch.daemon.stage import Stage, Step
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot import Snapshot
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.history.entries import Entry, entries_of
from basketwatch.kafka.cluster import Offsets
from basketwatch.kafka.messages import Record
from basketwatch.kafka.reader import Reader
from basketwatch.webhooks.delivery import Delivery

_COMMIT_EVERY = 1.0
_COMMIT_IDLE = 10.0
"""Even with no news there is a commit this often: it is how a daemon learns that it is fenced."""
_MOST_SECONDS, _MOST_RECORDS, _MOST_BYTES = 5.0, 10_000, 16 << 20
"""With this much waiting for the next commit, input stops until the one in progress ends."""
_LOG_EVERY = 60.0


@dataclass
class _Pending:
    """What has happened since the last checkpoint."""

    records: list[Record] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    """For the history."""
    reject_bytes: int = 0
    envelope_bytes: int = 0
    news: bool = False
    alert: bool = False
    since: float = field(default_factory=time.monotonic)

    @property
    def age(self) -> float:
        return time.monotonic() - self.since

    @property
    def large(self) -> bool:
        size = self.reject_bytes + self.envelope_bytes
        return max(len(self.records), len(self.entries)) > _MOST_RECORDS or size > _MOST_BYTES

    @property
    def due(self) -> bool:
        wait = _COMMIT_EVERY if self.news or self.records or self.entries else _COMMIT_IDLE
        return self.alert or self.large or self.age > wait


@dataclass
class Loop:
    stage: Stage
    source: Reader
    committer: Committer
    repeats: Repeats
    delivery: Delivery
    history: HistorySink
    report: Callable[[bool, int], None]
    """Told whether the loop is ready, and its lag."""
    watchdog: Watchdog
    stopping: threading.Event
    reload: Callable[[], None]
    """Called between batches, to apply any change of the config or the master data."""

    def __post_init__(self) -> None:
        self._pending = _Pending()
        self._snapshots, self._present = Snapshots(), Present()
        self._commits = ThreadPoolExecutor(1, "commit")
        self._committing: Future[None] = self._commits.submit(lambda: None)
        self._published_until: Offsets = {}
        self._gaps = 0
        self._logged = time.monotonic()

    def warm_up(self, steps: Iterable[Step], published_until: Offsets) -> None:
        """Take steps that are not the source's: silently, if Kafka shows that they were taken."""
        self._published_until = published_until
        for step in steps:
            self._collect(step, wait=True)
            self._commit_if_due()
            self.report(False, 0)
            if self.stopping.is_set():
                return

    def rebuild(self, published_until: Offsets) -> None:
        """Read up to these offsets, and publish only that of what they cause which Kafka lacks."""
        self._published_until = published_until
        self.run(published_until)
        if self.source.stopped:
            self._published_until = {}
            for record in self.repeats.missed(whole=not self._gaps):
                self._add(record)

    def run(self, until: Offsets | None) -> None:
        """Go on until these offsets are reached, if there are any, or the daemon is stopped."""
        self.source.stop_at(until)
        while not self.stopping.is_set() and not self.source.stopped:
            batch = self.watchdog.insist("input from Kafka", self.source.read)
            self.reload()
            self._present.note(batch, self.source.clear)
            wanted = self._snapshots.wanted(behind=not batch.idle) and not self._published_until
            self._collect(self.stage.process(batch, snapshots=wanted))
            self._pending.news |= bool(batch.records)
            if not self.source.stopped:  # What the caller does at the end goes in the same commit.
                self._commit_if_due()
            self._report()

    def flush(self) -> None:
        """The input has ended: close every visit, and mine the final window."""
        self._collect(self.stage.finish(), wait=True)
        self._present.reached = True

    def close(self) -> None:
        """Commit all that has been done, and then which of its posts the webhooks have taken."""
        self._collect(Step([]))
        self._commit(last=True)
        self._committing.result()
        self.delivery.drain()
        if self.delivery.news:
            self._commit()
            self._committing.result()
        self._commits.shutdown()
        self.committer.close()

    def _collect(self, step: Step, *, wait: bool = False) -> None:
        """Move what the source, the stage and the miner have produced to the pending records."""
        for gap in self.source.gaps:
            logs.error(gap.reason, source=gap.source)
            self._take([Reject(gap.source, gap.reason)])
        self._gaps += len(self.source.gaps)
        self.source.gaps.clear()
        self._pending.news |= step.changed
        self._pending.envelope_bytes, self.source.hurried = step.buffered, step.busy
        output = step.output
        if self._published_until:  # The history has its rejects under the time of their first run.
            self._pending.entries += entries_of(output)
            self.repeats.withhold(output)
            return
        if jobs := [job for job in output if isinstance(job, SnapshotJob)]:
            self._snapshots.start(jobs)
        self._take([*output, *self._snapshots.take(wait=wait)])
        self._take(self.repeats.abandoned(output))

    def _take(self, records: Sequence[object]) -> None:
        if records:
            self._pending.entries += entries_of(records, datetime.now(UTC))
        for record in records:
            if isinstance(record, Record):
                self._add(record)

    def _add(self, record: Record) -> None:
        if self.repeats.is_new(record):
            self._pending.records.append(record)
            self._pending.alert |= isinstance(record, Alert)
            if isinstance(record, Reject):
                self._pending.reject_bytes += len(record.original or record.original_base64 or "")
        elif isinstance(record, Snapshot):
            self.committer.show([record])

    def _commit_if_due(self) -> None:
        pending = self._pending
        if self._committing.done():
            self._committing.result()
            overdue = self._present.reached and self.delivery.withholding
            if pending.due or self.delivery.news or overdue:
                self._commit()
        elif pending.large or pending.age > _MOST_SECONDS:
            self._commit()

    def _commit(self, *, last: bool = False) -> None:
        self._committing.result()
        offsets = furthest(self.source.position.offsets, self._published_until)
        changes, envelopes = self.stage.checkpoint(self.source.seen, self.source.clear)
        records, recorded = self._pending.records, self.history.checkpoint(self._pending.entries)
        changes += self.delivery.checkpoint(records, last=last, behind=not self._present.reached)
        checkpoint = Checkpoint(
            changes + recorded.changes, records, offsets, envelopes + recorded.envelopes
        )
        self._committing = self._commits.submit(self._commit_and_post, checkpoint)
        self._pending = _Pending()
        for record in checkpoint.records:
            if isinstance(record, Snapshot):
                _log_snapshot(record)

    def _commit_and_post(self, checkpoint: Checkpoint) -> None:
        self.committer.commit(checkpoint)
        self.delivery.committed()
        self.history.committed()

    def _report(self) -> None:
        ready = not self._published_until and not self.watchdog.troubled
        self.report(ready, self.source.lag)
        if time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            logs.info("running", lag=self.source.lag, **self.stage.figures())


def _log_snapshot(snapshot: Snapshot) -> None:
    logs.info(
        "snapshot",
        scope=snapshot.scope,
        transactions=snapshot.transactions,
        patterns=len(snapshot.patterns),
        min_count=snapshot.min_count,
        floor=snapshot.floor,
        raised=snapshot.raised,
    )
