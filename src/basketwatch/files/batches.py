"""Runs of events that remember where each came from, and the merge of files by time."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import accumulate
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.events.formats.settings import InputSettings
from basketwatch.events.types import Bad, Decoded, Ignored
from basketwatch.settings import DAY


class Origin(NamedTuple):
    source: str
    """The file and line, as in "sales.csv:17"."""
    original: bytes
    """The message, or the rows of a table."""
    input: InputSettings | None = None
    """The entry of `[[inputs]]` that gave the message's format, if any did."""


class Batch(NamedTuple):
    events: Sequence[Decoded]
    origin: Callable[[int], Origin]
    """Of the event at a position. The events of one message have equal origins."""
    size: float
    """How many bytes of the files it accounts for."""

    def part(self, first: int, end: int) -> "Batch":
        events, origin, size = self
        share = (end - first) / len(events)
        return Batch(events[first:end], lambda at: origin(first + at), size * share)


Stream = Callable[[], Generator[Batch, None, None]]
"""Reads from the beginning, each time that it is called."""


def merged(streams: Sequence[Stream]) -> Iterator[Batch]:
    """Interleave streams by time, keeping the order within each.

    A stream is open only from its first event's turn on, so a year of daily files is no burden.
    """
    if len(streams) == 1:
        yield from streams[0]()
        return
    waiting = sorted(((_start(stream), at) for at, stream in enumerate(streams)), reverse=True)
    heads: list[Head] = []
    while waiting or heads:
        until = min((head.times[-1] for head in heads), default=inf)
        if waiting and waiting[-1][0] <= until:
            heads.append(Head(streams[waiting.pop()[1]]()))
        else:
            yield interleaved([head.take(until) for head in heads])
        heads = [head for head in heads if head.refill()]


class Head:
    """A stream's current batch, of which the events with `times` are still to be taken."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self.batches = batches
        self.times: NDArray[np.float64] = np.empty(0)
        self._reached = -inf

    def refill(self) -> bool:
        while not len(self.times):
            if (batch := next(self.batches, None)) is None:
                return False
            self._batch, self.times = batch, _turns(batch.events, self._reached)
            self._reached = self.times.max(initial=self._reached)
        return True

    def take(self, until: float) -> tuple[Batch, NDArray[np.float64]]:
        first = len(self._batch.events) - len(self.times)
        count = int(self.times.searchsorted(until, "right"))
        times, self.times = self.times[:count], self.times[count:]
        return self._batch.part(first, first + count), times


def _turns(events: Sequence[Decoded], reached: float) -> NDArray[np.float64]:
    """When each event's turn comes. One with a date far ahead does not hold up the rest."""
    times = np.array([-inf if isinstance(e, Bad | Ignored) else e.time.timestamp() for e in events])
    dated = np.flatnonzero(times > -inf)
    following = np.append(times[dated[1:]], max(reached, times[dated[-2:]].min(initial=inf)))
    times[dated[times[dated] > following[: len(dated)] + DAY]] = -inf
    return np.maximum(np.maximum.accumulate(times), reached)


def _start(stream: Stream) -> float:
    with closing(stream()) as batches:
        for batch in batches:
            times = _turns(batch.events, -inf)
            return float(times[times > -inf].min(initial=inf)) if times.max() > -inf else -inf
    return -inf


def interleaved(parts: list[tuple[Batch, NDArray[np.float64]]]) -> Batch:
    batches = [batch for batch, _ in parts if batch.events]
    if len(batches) == 1:
        return batches[0]
    order = np.concatenate([times for _, times in parts]).argsort(stable=True).tolist()
    events = [event for batch in batches for event in batch.events]
    firsts = list(accumulate((len(batch.events) for batch in batches), initial=0))

    def origin(position: int) -> Origin:
        which = bisect_right(firsts, order[position]) - 1
        return batches[which].origin(order[position] - firsts[which])

    return Batch(list(map(events.__getitem__, order)), origin, sum(b.size for b in batches))
