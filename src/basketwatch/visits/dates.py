"""Decides which dates to believe, before any of them can move a clock.

An event that is far ahead of the chain's *present* is either the first after a pause or wrongly
dated. Only what follows can tell, so it is held:

    arrivals   10:00  10:01  [October]  10:02  10:03 ...     the present goes on: a wrong date
    arrivals   10:00  10:01  [October]  [October] ...        it does not: a pause

Evidence is counted in *marks*: see `Arrival.mark`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from math import inf, nextafter
from statistics import median_high

from msgspec import Struct
from sortedcontainers import SortedList

from basketwatch.ledger import Ledger
from basketwatch.settings import DAY, HOUR, MINUTE
from basketwatch.visits.arrival import Arrival, Mark
from basketwatch.visits.first_present import FEW, first_present
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Line
from basketwatch.visits.refusals import UNSET
from basketwatch.visits.skew import FAR, MAX_SKEW

MAX_HELD = 50_000

_LONG_WEEKEND, _HOLIDAY = 4 * DAY, 15 * DAY
_AT_START, _FOR_HOURS, _FOR_DAYS = 500, 12, 200
"""The marks to wait for: before the first event is used, and before a pause is believed."""
_READS_WEIGH = 5
"""One broken reader sends reads all night, so a short pause needs this many times as many."""
_STEADY, _STEADY_FOR, _STEADY_WITHIN = 10, 2 * HOUR, 3 * HOUR
"""A clock is wrong once so many of its marks, over so long, have been ahead by about as much."""
_QUIET = 1.0
"""After this many idle seconds, no further evidence is waited for."""

Verdict = tuple[Arrival, bool]
"""An arrival, and whether its date is believed."""


class _Progress(Struct, array_like=True):
    present: float = -inf
    idle: float = 0
    """The idle time since the present last moved."""
    quiet: float = 0
    """The idle time for which events have been held: since the last one, or the very first."""
    arrivals: int = 0
    movers: list[tuple[int, float]] = []
    """The number and time of the last few arrivals that took the present into a new minute."""
    moves: int = 0
    pauses: list[float] = []
    """The last few pauses that were believed."""


class _Lead(Struct, array_like=True, gc=False):
    """How far ahead of the present one device has been since it last agreed with it."""

    seconds: float
    since: float
    score: int = 0
    wrong: bool = False


class Dates:
    """Gives a verdict on each arrival, at once or when it can tell.

    `reach` is how far before the present an event may be. All the work is O(log held) an arrival.
    """

    def __init__(self, ledger: Ledger, present: float, reach: float) -> None:
        self.reach, self._times = reach, ledger.table("time", "", float)
        self._horizon = self._times.get("horizon", UNSET)
        table = ledger.mutable("dates", "", _Progress)
        self._progress = table.setdefault("", _Progress(present))
        self._leads = ledger.mutable("lead", "", _Lead)
        self.held = ledger.table("held", "", Arrival)
        """By arrival number."""
        self.wall = inf
        """The time on this machine, where it is known."""
        self._by_time = SortedList((held.time, held.number) for held in self.held.values())
        self._fresh: dict[int, Arrival] = {}
        """In order of arrival: what is held, and has not been overtaken by the present."""
        self._marks = Counter[Mark](), Counter[Mark]()
        """Those of the fresh receipts, and those of the fresh reads."""
        for held in sorted(self.held.values(), key=lambda held: held.number):
            if held.fresh:
                self._count(held)

    @property
    def present(self) -> float:
        """The latest time that is believed or, until there is one, the earliest that is held."""
        if self._progress.present == -inf and self._by_time:
            return float(self._by_time[0][0])
        return self._progress.present

    @property
    def believed_until(self) -> float:
        return self._progress.present + self._progress.idle + MAX_SKEW

    @property
    def oldest(self) -> float:
        oldest, horizon = self._progress.present - self.reach, self._horizon
        return oldest if oldest > horizon else horizon

    @property
    def horizon(self) -> float:
        """What came before this time has been forgotten, so an event that old is refused."""
        return self._horizon

    @horizon.setter
    def horizon(self, time: float) -> None:
        self._horizon = self._times["horizon"] = time

    @property
    def arrivals(self) -> int:
        """How many events have come, and so the number of the next."""
        return self._progress.arrivals

    def name_sources(self, first: int, source: Callable[[int], str]) -> None:
        """Say where the held arrivals of a batch came from, if they may yet be refused."""
        for held in list(
            takewhile(lambda held: held.number >= first, reversed(self.held.values()))
        ):
            if held.id or held.time > self._progress.present + FAR:
                held.source = source(held.number - first)
                self.held[str(held.number)] = held

    def revise_held(self, parts: Callable[[str, Receipt], dict[str, list[Line]]]) -> None:
        """Give each held receipt the lines that a function of its store and itself gives."""
        for key, held in list(self.held.items()):
            if held.receipt:
                held.receipt.parts = parts(held.store, held.receipt)
                self.held[key] = held

    def count_arrivals(self, count: int) -> None:
        progress = self._progress
        progress.arrivals += count
        if count and progress.present > -inf:
            progress.quiet = 0.0

    def take(self, arrival: Arrival) -> Iterable[Verdict]:
        if arrival.time > self.believed_until or self._by_time:
            return self._weigh(arrival)
        self._move(arrival)
        return [self._verdict(arrival)]

    def tick(self, seconds: float) -> Iterator[Verdict]:
        progress = self._progress
        progress.idle += seconds * (progress.present > -inf)
        progress.quiet += seconds * bool(self.held)
        if not self.held:
            return
        yield from self._release()
        while any(abs(held.time - self.wall) <= MAX_SKEW for held in self._fresh.values()):
            yield from self._step()
        if progress.quiet >= _QUIET and self.held:
            yield from self._decide(last_chance=True)
            far = self._after(progress.present + _LONG_WEEKEND)
            yield from self._refuse_held(held for held in far if not held.fresh)

    def finish(self) -> Iterator[Verdict]:
        """Wait for no more evidence. What is only a little ahead is used, and moves no clock."""
        yield from self._decide(last_chance=True)
        reached = accepted = self._progress.present
        for time, number in self._by_time:
            if time <= reached + (_HOLIDAY if number in self._fresh else _LONG_WEEKEND):
                reached = time if number in self._fresh else reached
                accepted = time
        yield from self._refuse_held(self._after(accepted))
        while self._by_time:
            yield self._verdict(self._drop(self._by_time[0][1]))

    def _weigh(self, arrival: Arrival) -> Iterator[Verdict]:
        if arrival.time <= self.believed_until:
            yield from self._move(arrival)
            yield from self._release()
            yield self._verdict(arrival)
        elif self._is_wrong(arrival, arrival.time - self._progress.present):
            yield arrival, False
        else:
            arrival.fresh = True
            self.held[str(arrival.number)] = arrival
            self._by_time.add((arrival.time, arrival.number))
            self._count(arrival)
            yield from self._decide(last_chance=False)
            if len(self.held) >= MAX_HELD:
                yield from self.finish()

    def _decide(self, *, last_chance: bool) -> Iterator[Verdict]:
        while self._by_time and self._believes(self._by_time[0][0], last_chance):
            yield from self._step()

    def _believes(self, time: float, last_chance: bool) -> bool:
        """Whether the present has come to this time, which is the earliest that is held."""
        progress, (receipts, reads) = self._progress, map(len, self._marks)
        pause = time - progress.present
        if time > self.wall + MAX_SKEW:
            return False
        if progress.present == -inf:
            return last_chance or receipts + reads >= _AT_START
        if not last_chance:
            if pause <= FAR:
                return receipts >= _FOR_HOURS or reads >= _FOR_HOURS * _READS_WEIGH
            return receipts >= _FOR_DAYS
        if pause <= FAR:
            return True
        if pause <= max(_LONG_WEEKEND, 3 * median_high(progress.pauses or [0.0])):
            return bool(self._fresh) or len({held.mark for held in self.held.values()}) > FEW
        if progress.moves > 2 * FEW:  # Wrong dates that are far apart do not bear each other out.
            soon = {held.mark for held in self._fresh.values() if held.time < time + _HOLIDAY}
            reads = sum(bool(device) for _, device, _, _ in soon)
            receipts = len(soon) - reads
        return 2 * (receipts + reads // FEW) >= min(2 * (FEW + 1), max(progress.moves, 1))

    def _step(self) -> Iterator[Verdict]:
        """Take the present to the earliest time that is held."""
        progress = self._progress
        if progress.present == -inf:
            progress.present = first_present(self._fresh.values())
        else:
            time = self._by_time[0][0]
            progress.pauses = [*progress.pauses[-3:], time - progress.present]
            yield from self._move(self.held[str(self._by_time[0][1])])
        progress.idle = 0.0
        yield from self._release()

    def _release(self) -> Iterator[Verdict]:
        """Pass on what the present has reached. What it has overtaken cannot draw it on."""
        progress = self._progress
        while self._by_time:
            time, number = self._by_time[0]
            if time > progress.present + progress.idle + MAX_SKEW * (number in self._fresh):
                return
            if (arrival := self._drop(number)).fresh:
                yield from self._move(arrival)
            yield self._verdict(arrival)

    def _verdict(self, arrival: Arrival) -> Verdict:
        return arrival, arrival.time >= self.oldest

    def _move(self, arrival: Arrival) -> list[Verdict]:
        """Take the present on to an arrival, and refuse the held ones that this disproves."""
        progress, time = self._progress, arrival.time
        if self._leads and time >= self.oldest and (device := arrival.clock) in self._leads:
            del self._leads[device]
        if time <= progress.present:
            return []
        new_minute = time // MINUTE != progress.present // MINUTE
        progress.present, progress.idle = time, 0.0
        if new_minute:
            progress.moves += 1
            progress.movers.append((arrival.number, time))
            del progress.movers[:-FEW]
            if self._fresh and len(progress.movers) == FEW:
                return list(self._overtake(*min(progress.movers)))
        return []

    def _overtake(self, number: int, time: float) -> Iterator[Verdict]:
        """The present has gone on since this arrival, so what came before it is just ahead."""
        while self._fresh and (first := next(iter(self._fresh))) < number:
            held = self._fresh[first]
            is_whole_mark = self._discount(held)
            held.fresh = False
            self.held[str(first)] = held
            if is_whole_mark:
                yield from self._note_lead(held.clock, held.time - time)

    def _note_lead(self, device: str, seconds: float) -> Iterator[Verdict]:
        """A clock that is set wrong keeps its lead. A feed that is only loaded faster gains it."""
        present = self._progress.present
        lead = self._leads.setdefault(device, _Lead(seconds, present))
        lead.score += 1 if abs(seconds - lead.seconds) < _STEADY_WITHIN else -1
        if lead.seconds > FAR and lead.score >= _STEADY and present - lead.since >= _STEADY_FOR:
            lead.wrong = True
            far = self._after(present + FAR)
            yield from self._refuse_held(held for held in far if held.clock == device)

    def _is_wrong(self, arrival: Arrival, seconds: float) -> bool:
        lead = self._leads.get(arrival.clock)
        if lead is None or not lead.wrong:
            return False
        return max(lead.seconds - _STEADY_WITHIN, FAR) < seconds < lead.seconds + _LONG_WEEKEND

    def _after(self, time: float) -> list[Arrival]:
        start = nextafter(time, inf), 0
        return [self.held[str(number)] for _, number in self._by_time.irange(start)]

    def _refuse_held(self, arrivals: Iterable[Arrival]) -> Iterator[Verdict]:
        for number in sorted(held.number for held in arrivals):
            yield self._drop(number), False

    def _drop(self, number: int) -> Arrival:
        arrival = self.held[str(number)]
        del self.held[str(number)]
        self._by_time.remove((arrival.time, number))
        if arrival.fresh:
            self._discount(arrival)
        return arrival

    def _count(self, arrival: Arrival) -> None:
        self._fresh[arrival.number] = arrival
        self._marks[bool(arrival.device)][arrival.mark] += 1

    def _discount(self, arrival: Arrival) -> bool:
        """True if it was the last of its mark."""
        del self._fresh[arrival.number]
        marks, mark = self._marks[bool(arrival.device)], arrival.mark
        marks[mark] -= 1
        if is_last := not marks[mark]:
            del marks[mark]
        return is_last
