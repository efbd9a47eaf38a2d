"""From what the disk and Kafka each remember, to the point at which the daemon takes up."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec import json, msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.daemon import logs
from basketwatch.daemon.commit import OUTBOX
from basketwatch.kafka.bookmark import guessed_offsets, last_bookmark
from basketwatch.kafka.cluster import Cluster, Offsets
from basketwatch.kafka.messages import Record
from basketwatch.kafka.publisher import Outbox, Progress, Publisher
from basketwatch.kafka.reader import Gap, Position, named
from basketwatch.ledger import Change, Ledger
from basketwatch.state.store import DamagedStateError, StateStore

Built = TypeVar("Built")


def resume(store: StateStore, build: Callable[[Iterable[Change]], Built]) -> Built:
    """Build on the stored rows. A damaged state is moved aside, and is as good as a lost one."""
    try:
        return build(store.load())
    except DamagedStateError as error:
        logs.error(str(error), moved_to=store.set_aside())
        return build(store.load())


def stored_outbox(ledger: Ledger) -> Outbox | None:
    kind, owner, key = OUTBOX
    stored = ledger.table(kind, owner, bytes).get(key)
    return msgpack.decode(stored, type=Outbox) if stored else None


def stored_position(ledger: Ledger) -> Position:
    """The source moves this in place, and every checkpoint stores it."""
    return ledger.mutable("position", "", Position).setdefault("", Position())


def last_progress(
    outbox: Outbox | None,
    publisher: Publisher,
    cluster: Cluster,
    inputs: Iterable[str],
    gaps: list[Gap],
) -> Progress:
    """How far Kafka says we have come: by the group's offsets or, once they expire, by the output.

    If that has to be guessed, the guess is added to `gaps`.
    """
    if (progress := publisher.progress()).commit_ids:
        return progress
    if bookmark := last_bookmark(cluster, inputs):
        commit_id, offsets = bookmark
        if outbox is None or outbox.commit_id == commit_id or ahead(offsets, outbox.offsets):
            return Progress(offsets, {commit_id})
    elif outbox is None and any((offsets := guessed_offsets(cluster, inputs)).values()):
        reason = (
            "the state and the group's offsets are lost. These offsets are older than the last "
            "transaction that was published, so they go into the window, but publish nothing"
        )
        gaps += [Gap(f"{named(p)}:0-{at - 1}", reason) for p, at in offsets.items() if at]
        return Progress(offsets, set())
    return progress


def finish_commit(
    outbox: Outbox | None,
    publisher: Publisher,
    progress: Progress,
    show: Callable[[Sequence[Record]], None],
) -> Progress:
    """Do what is left of the last checkpoint, and return how far Kafka then says we have come."""
    if outbox is None or not (progress.knows(outbox) or ahead(outbox.offsets, progress.offsets)):
        return progress  # whoever published since has published this too
    if outbox.commit_id not in progress.commit_ids:
        offsets = furthest(outbox.offsets, {} if progress.knows(outbox) else progress.offsets)
        publisher.publish(Outbox(outbox.messages, offsets, outbox.commit_id, outbox.previous))
    alerts = [value for output, _, value in outbox.messages if output == "alerts" and value]
    show([json.decode(alert, type=Alert) for alert in alerts])
    return publisher.progress()


def ahead(these: Offsets, those: Offsets) -> bool:
    return any(offset > those.get(partition, 0) for partition, offset in these.items())


def furthest(these: Offsets, those: Offsets) -> Offsets:
    return those | {p: max(offset, those.get(p, 0)) for p, offset in these.items()}
