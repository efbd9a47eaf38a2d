"""Follows the unsold tags at one store's exits, and tells those that left from those that stand."""

from collections.abc import Iterable
from math import inf
from typing import Literal, TypeVar

from msgspec import Struct
from sortedcontainers import SortedList

from basketwatch.ledger import Section
from basketwatch.settings import DAY, MINUTE
from basketwatch.visits.skew import PRECISION, Offsets
from basketwatch.visits.stock import FAINT

Key = TypeVar("Key")

MAX_PASSAGES = 5_000

TOGETHER = 10.0
"""Tags that reach the exit within this many seconds of the first are one departure."""
REPEATS_WITHIN = 7 * DAY
"""For this long, exit reads that are sent again are known as such. Older ones are ignored."""
_STANDING, _DELIVERY = MINUTE, 5
"""So many unsold tags that stand at the door together, for longer than this, are a delivery."""
_DISPLAY, _DISPLAY_KEPT = 10 * MINUTE, 4 * DAY
"""A tag that is read at the door for longer than this is on display there."""


class Passage(Struct, array_like=True, gc=False):
    """An unsold tag at the exit. Its times are the door's, but for `heard` and `due`."""

    sku: str
    first: float
    last: float
    departure: float
    """When the first tag of its group reached the exit."""
    heard: float
    due: float
    rssi: float
    reads: int = 1
    state: Literal["waiting", "display", "gone", "doubted"] = "waiting"
    """A tag that is "gone" has raised its alert. One that is "doubted" was put down to a fault."""
    cause: str = ""
    place: str = "exit"
    inside: tuple[str, float] | None = None
    """The place and time of its latest read elsewhere in the store."""
    likely: bool = False
    """Whether, for now, a line without a tag explains it."""
    checked: bool = False
    """Whether such lines have been looked for since the last one of its product came."""
    moments: int = 1
    moment: float = -inf
    """How many of its reads were ten seconds or more apart, and the last of them."""

    @property
    def stood(self) -> bool:
        return self.last - self.first > _STANDING and self.moments > 3


class Door(Struct, array_like=True, gc=False):
    paid: float = -inf
    """When, on the store's clock, a tag last left that had been paid for."""
    departure: float = -inf
    rssi: float = 0
    """A moving average over the reads of sold tags."""
    repaid: list[float] = []
    """The doubted departures whose receipts have since come."""
    outage: float = inf
    """The last receipt before the tills were last found to be down."""
    excused: float = -inf
    """Departures until then are put down to a fault."""
    deliveries: list[tuple[float, float]] = []
    spread: float = 0
    """How far those reads usually are from `rssi`, so that the best of a tag's is this above it."""
    sampled: tuple[float, float] = (-inf, -inf)
    """The times of the last paid departure whose walk was measured, and of its sale."""
    place: str = "exit"
    """That of the last departure."""
    recheck: float = inf
    """When to see whether late receipts have made a fault good."""


class Passages:
    """The passages by tag, and in the order in which they fall due."""

    def __init__(self, section: Section, offsets: Offsets) -> None:
        self._offsets = offsets
        self.door = section.mutable("door", Door).setdefault("", Door())
        self.all = section.mutable("passage", Passage)
        self._closed = section.table("closed passage", float)
        self._deadlines = SortedList((passage.due, tag) for tag, passage in self.all.items())
        self.open: dict[str, Passage] = {}
        """Those that wait or are gone."""
        self._by_sku: dict[str, set[str]] = {}
        self._by_departure: dict[float, set[str]] = {}
        for tag, passage in self.all.items():
            if passage.state != "display":
                self._index(tag, passage)
        self.due = self._deadlines[0][0] if self.all else inf

    def next(self) -> tuple[str, Passage]:
        tag = self._deadlines[0][1]
        return tag, self.all[tag]

    def of_skus(self, skus: Iterable[str]) -> list[str]:
        """The unpaid tags of these products."""
        return [tag for sku in skus for tag in self._by_sku.get(sku, ())]

    def with_departure(self, passage: Passage) -> dict[str, Passage]:
        """The tags that left together with this one, and are in the same state."""
        tags = sorted(self._by_departure[passage.departure])
        return {tag: self.all[tag] for tag in tags if self.all[tag].state == passage.state}

    def judge(self, tags: list[str], state: Literal["gone", "doubted"], until: float) -> None:
        for tag in tags:
            self.all[tag].state = state
            self.open.pop(tag, None)
            self._index(tag, self.all[tag])
        self.wait(tags, until)

    def is_repeat(self, tag: str, time: float, now: float) -> bool:
        return time <= self._closed.get(tag, now - REPEATS_WITHIN)

    def seen(self, tag: str) -> tuple[str, float] | None:
        """Where and when a tag was at an exit while it was unsold, unless it stood there."""
        if passage := self.all.get(tag):
            return (
                None
                if passage.stood or passage.state == "display"
                else (passage.place, passage.first)
            )
        return (self.door.place, self._closed[tag]) if tag in self._closed else None

    def begin(self, tag: str, passage: Passage) -> None:
        door = self.door
        if abs(passage.first - door.departure) > TOGETHER:
            door.departure, door.place = passage.first, passage.place
        passage.departure = door.departure
        self.all[tag] = passage
        self._index(tag, passage)
        self._deadlines.add((passage.due, tag))
        self.due = self._deadlines[0][0]

    def left_at(self, passage: Passage) -> float:
        """The time of its departure on the tills' clock."""
        return passage.departure - self._offsets.of(passage.place, passage.first)

    def is_after(self, passage: Passage, place: str, time: float) -> bool:
        """Whether a read elsewhere was made after a passage, going by each place's own clock."""
        there, door = self._offsets.of(place, time), self._offsets.of(passage.place, passage.last)
        margin = PRECISION / 2 if there or door else TOGETHER
        return time - there > passage.last - door + margin

    def is_back(self, passage: Passage) -> bool:
        return passage.inside is not None and self.is_after(passage, *passage.inside)

    def read_inside(self, tag: str, place: str, time: float) -> None:
        passage = self.all[tag]
        if not self.is_back(passage):
            passage.inside = place, time

    def is_new_trip(self, passage: Passage, time: float, rssi: float) -> bool:
        """Whether a read begins another passage: the tag was back inside, or off its display."""
        if passage.state != "display":
            return time > passage.last + _STANDING and self.is_back(passage)
        if passage.rssi and rssi > passage.rssi + FAINT / 2 and not self.is_faint(rssi):
            return True
        usual_pause = (passage.last - passage.first) / passage.reads
        return self.is_back(passage) and time - passage.last > max(_DISPLAY, 4 * usual_pause)

    def read(self, tag: str, time: float, rssi: float) -> bool:
        """Note a further read of a passage. True if it now proves to be a display."""
        passage = self.all[tag]
        stood = passage.stood
        if time >= max(passage.moment, passage.first) + TOGETHER:
            passage.moments, passage.moment = passage.moments + 1, time
        passage.last, passage.reads = max(passage.last, time), passage.reads + 1
        passage.rssi = max(passage.rssi, rssi)
        if passage.state == "waiting" and passage.stood and not stood:
            self._look_for_delivery(passage)
        return (
            passage.state != "display" and time > passage.first + _DISPLAY and passage.moments > 2
        )

    def display(self, tag: str, passage: Passage, now: float) -> None:
        passage.state, passage.cause, passage.due = "display", "", now + _DISPLAY_KEPT
        self.all[tag] = passage
        self._deadlines.add((passage.due, tag))
        self.due = self._deadlines[0][0]

    def keep_display(self, tag: str, now: float) -> bool:
        """A display is due. Keep it if the door still reads it."""
        if is_read := (until := self.all[tag].last + _DISPLAY_KEPT) > now:
            self.wait([tag], until)
        return is_read

    def wait(self, tags: Iterable[str], until: float) -> None:
        for tag in tags:
            self._deadlines.remove((self.all[tag].due, tag))
            self.all[tag].due = until
            self._deadlines.add((until, tag))
        self.due = self._deadlines[0][0] if self._deadlines else inf

    def end(self, tag: str) -> Passage:
        passage = self.all[tag]
        del self.all[tag]
        self.open.pop(tag, None)
        if passage.state != "display":
            _discard(self._by_sku, passage.sku, tag)
            _discard(self._by_departure, passage.departure, tag)
        self._deadlines.remove((passage.due, tag))
        self.due = self._deadlines[0][0] if self._deadlines else inf
        return passage

    def close(self, tag: str, time: float) -> None:
        """From now on, ignore the tag's exit reads up to this time."""
        self._closed[tag] = max(time, self._closed.get(tag, time))

    def forget(self, now: float) -> None:
        for tag in [tag for tag, time in self._closed.items() if time < now - REPEATS_WITHIN]:
            del self._closed[tag]

    def hear_paid(self, rssi: float, now: float) -> None:
        door = self.door
        door.paid = max(door.paid, now)
        if rssi:
            door.rssi += (rssi - door.rssi) * (0.05 if door.rssi else 1)
            door.spread += (abs(rssi - door.rssi) - door.spread) * 0.05

    def is_faint(self, rssi: float) -> bool:
        """Whether a tag whose best read is this strong was only near the door."""
        door = self.door
        return bool(door.rssi and rssi and rssi < door.rssi + door.spread - FAINT)

    def may_have_left(self, passage: Passage) -> bool:
        stayed = self.is_faint(passage.rssi) or self.is_back(passage)
        return not (stayed or self.is_delivered(passage))

    def is_delivered(self, passage: Passage) -> bool:
        return any(start <= passage.first <= end for start, end in self.door.deliveries)

    def _index(self, tag: str, passage: Passage) -> None:
        self._by_sku.setdefault(passage.sku, set()).add(tag)
        self._by_departure.setdefault(passage.departure, set()).add(tag)
        if passage.state != "doubted":
            self.open[tag] = passage

    def _look_for_delivery(self, passage: Passage) -> None:
        if self.is_delivered(passage):
            return
        waiting = (p for p in self.open.values() if p.state == "waiting")
        standing = [p.first for p in waiting if p.stood and p.last >= passage.first]
        if len(standing) >= _DELIVERY:
            span = min(standing) - TOGETHER, passage.last + _STANDING / 2
            self.door.deliveries = [*self.door.deliveries[-7:], span]


def _discard(index: dict[Key, set[str]], key: Key, tag: str) -> None:
    index[key].discard(tag)
    if not index[key]:
        del index[key]
