"""`run --history`: files of the past, merged by time with the topics for as long as the files last.

Where the two overlap, a receipt then comes beside its copy, and the engine takes the second for a
duplicate. What only the topics have, such as the reads of an export of sales, joins the files'
events as it would in a replay of both.
"""

import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import chain, islice, repeat
from math import inf
from pathlib import Path

from msgspec import Struct, structs

from basketwatch.config import Config
from basketwatch.daemon import logs
from basketwatch.daemon.intake import Intake, source_of
from basketwatch.daemon.stage import Step
from basketwatch.engine.engine import Engine
from basketwatch.events.types import Bad, Decoded, Ignored, Read
from basketwatch.files.batches import Batch, Head, Origin, interleaved
from basketwatch.files.events import EventFiles
from basketwatch.files.feeding import fed
from basketwatch.files.sources import find
from basketwatch.kafka.cluster import Offsets
from basketwatch.settings import DAY, HOUR

_COPY = Ignored("in the files of --history too")
_REMEMBERED = 200_000
"""So many reads, and at most as many again, are remembered in case their copy comes."""
_LOG_EVERY = 5.0


class _Progress(Struct, frozen=True):
    files: list[int]
    """Their sizes."""
    events: int = 0
    """How many of their events have been fed."""
    first: float = inf
    last: float = -inf
    """The times that those span."""
    ended: float | None = None
    """The wall time at which they had all been fed."""


class WarmUp:
    """Its progress is in the engine's ledger, so a start after a kill takes up where it was."""

    def __init__(self, engine: Engine, lock: threading.Lock) -> None:
        self._engine, self._lock = engine, lock
        self._table = engine.ledger.table("warm-up", "", _Progress)
        self._surplus: dict[object, int] = {}
        """How many more times each read has come from the files than from the topics."""

    @contextmanager
    def reading(self, paths: Sequence[Path], config: Config) -> Iterator[EventFiles | None]:
        """Open the files, unless they have been read. So the option may stay in a unit file."""
        progress = self._table.get("")
        if (progress and progress.ended) or not (progress or paths):
            yield None
            return
        if not progress and any(self._engine.tally.values()):
            raise ValueError(
                "`--history` is for a new daemon, and this one has taken events: leave it out, "
                "or start afresh with a new `kafka.name` and an empty state directory"
            )
        with find(paths) as sources:
            sizes = [source.path.stat().st_size for source in sources]
            if progress and progress.events and progress.files != sizes:
                raise ValueError("`--history` has not finished: start again with the same files")
            self._table[""] = progress if progress and progress.events else _Progress(sizes)
            classifier = self._engine.classifier
            yield EventFiles(sources, config.files, config.inputs, classifier, logs.info)

    def steps(
        self, files: EventFiles, topics: Iterator[Intake], offsets: Offsets
    ) -> Iterator[Step]:
        """Feed the rest of the files, and move `offsets` past what is fed of the topics."""
        past, messages = Head(_skipped(files, self._table[""].events)), _Messages(topics, offsets)
        recent, logged, midnight = Head(messages.batches()), -inf, inf
        while past.refill() or messages.begun:
            heads = [head for head in (past, recent) if head.refill()]
            if (start := min(head.times[0] for head in heads)) > midnight:
                yield self._snapshot()
            midnight = self._midnight_after(start)
            until = min(midnight, *(head.times[-1] for head in heads))
            if past not in heads:  # A message's events must not be parted from each other.
                until = recent.times[messages.begun - 1]
            yield self._feed(past, recent, until, messages)
            if time.monotonic() - logged > _LOG_EVERY and start > -inf:
                logged, day = time.monotonic(), datetime.fromtimestamp(start, UTC).date()
                logs.info("warming up", done=f"{files.share:.0%}", day=day)
        with self._lock:
            self._table[""] = structs.replace(self._table[""], ended=time.time())
        logs.info("warmed up", events=self._table[""].events)

    def screened(self, events: list[Decoded], turns: Iterable[float] = ()) -> list[Decoded]:
        """Ignore those of the topics' events that are of the files' time, and come so late that
        the engine would refuse them. `turns` are the times at which they will be fed.

        The topics may go on overlapping for a while, so this is done for a day after the files end.
        """
        progress = self._table.get("")
        if not progress or time.time() > (progress.ended or inf) + DAY:
            return events
        now, extent = self._engine.assembly.now, self._engine.settings.mining.extent
        horizon = min((scope.horizon for scope in self._engine.scopes.values()), default=-inf)
        reach = (now - horizon if isinstance(extent, int) else extent) + DAY / 2
        first, last = progress.first, progress.last
        return [
            _COPY
            if not isinstance(event, Bad | Ignored)
            and first <= event.time.timestamp() <= min(last, max(now, turn) - reach)
            else event
            for event, turn in zip(events, chain(turns, repeat(now)), strict=False)
        ]

    def _feed(self, past: Head, recent: Head, until: float, messages: "_Messages") -> Step:
        parts, progress = [], self._table[""]
        if len(past.times):
            batch, times = past.take(until)
            overlapping = len(recent.times) and recent.times[0] < until + HOUR
            events = self._unpaired(batch.events, 1) if overlapping else batch.events
            parts.append((batch._replace(events=events), times))
            first = min(progress.first, float(times[times > -inf].min(initial=inf)))
            last = max(progress.last, float(times.max(initial=-inf)))
            progress = _Progress(progress.files, progress.events + len(times), first, last)
        with self._lock:
            self._table[""] = progress
            if len(recent.times):
                batch, times = recent.take(until)
                events = self.screened(self._unpaired(batch.events, -1), times.tolist())
                parts.append((batch._replace(events=events), times))
                messages.fed(len(times))
            self._engine.hold_snapshots = True
            return Step(fed(self._engine, interleaved(parts)), changed=True)

    def _snapshot(self) -> Step:
        """Let the one that is due be made, so that the history has the patterns of each day."""
        with self._lock:
            self._engine.hold_snapshots = False
            self._engine.tick(0.0)
            return Step(self._engine.take())

    def _midnight_after(self, seconds: float) -> float:
        if not DAY < seconds < time.time():
            return inf
        local = datetime.fromtimestamp(seconds, self._engine.settings.classes.timezone)
        return (local.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(1)).timestamp()

    def _unpaired(self, events: Sequence[Decoded], side: int) -> list[Decoded]:
        """Ignore each read whose copy has come from the other side: the files 1, the topics -1."""
        if len(self._surplus) > 2 * _REMEMBERED:
            self._surplus = dict(islice(self._surplus.items(), _REMEMBERED, None))
        surplus, kept = self._surplus, list(events)
        for at, event in enumerate(events):
            if type(event) is Read:
                key = event.store, event.time, event.epc, event.zone, event.place
                if (before := surplus.pop(key, 0)) * side < 0:
                    kept[at] = _COPY
                if before + side:
                    surplus[key] = before + side
        return kept


class _Messages:
    """The topics as batches, and the offsets of those messages whose events have all been fed."""

    def __init__(self, topics: Iterator[Intake], offsets: Offsets) -> None:
        self._topics, self._offsets = topics, offsets
        self._intake, self._events, self._records = Intake([], [], []), 0, 0

    @property
    def begun(self) -> int:
        """How many events are left of a message that has been fed in part."""
        ends, done = self._intake.ends, self._records
        return ends[done] - self._events if self._events > (done and ends[done - 1]) else 0

    def batches(self) -> Iterator[Batch]:
        for intake in self._topics:
            self._intake, self._events, self._records = intake, 0, 0
            if intake.events:
                yield Batch(intake.events, self._origins(intake), 0)

    def fed(self, events: int) -> None:
        self._events += events
        before, self._records = self._records, bisect_right(self._intake.ends, self._events)
        for record in self._intake.records[before : self._records]:
            self._offsets[record.topic, record.partition] = record.offset + 1

    @staticmethod
    def _origins(intake: Intake) -> Callable[[int], Origin]:
        return lambda at: Origin(source_of(record := intake.record_of(at)), record.value or b"")


def _skipped(files: EventFiles, count: int) -> Iterator[Batch]:
    """Give the files' batches without their first `count` events."""
    for batch in files:
        if count < len(batch.events):
            yield batch.part(count, len(batch.events)) if count else batch
        count = max(0, count - len(batch.events))
