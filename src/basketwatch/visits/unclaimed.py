"""The fittings of one store that no receipt has claimed, found by tag or by item."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from math import inf
from operator import attrgetter

from msgspec import Struct, msgpack

from basketwatch.ledger import Section
from basketwatch.visits import archive
from basketwatch.visits.receipts import Published
from basketwatch.visits.records import Line
from basketwatch.visits.stays import Fitting

Clue = tuple[bool, str]
"""What links a purchase to a fitting: (True, its tag), or (False, its item) if it has no tag."""

_ORDER, _ENDED = attrgetter("ended", "id"), attrgetter("ended")


class Entry(Struct, array_like=True, frozen=True, gc=False):
    fitting: Fitting
    published: Published | None = None
    """It is None until the fitting counts as unsold, which makes it a visit of its own."""


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Entry).decode


def clue(purchase: Line) -> Clue:
    return (True, purchase.tag) if purchase.tag else (False, purchase.item)


def clues(fitting: Fitting) -> set[Clue]:
    return {c for g in fitting.garments for c in ((True, g.tag), (False, g.item))}


class Unclaimed:
    """A fitting waits here for the link time, then counts as unsold, and stays for a late receipt
    until it leaves the window. All times are on the tills' clock.

    Those that have gone to the archive are not found until their period is recalled.
    """

    def __init__(self, section: Section, link: float) -> None:
        self._entries, self._link = section.table("unclaimed", Entry), link
        self.archive = archive.Archive(section, "unclaimed")
        self._by_clue: dict[Clue, list[Fitting]] = {}
        self._waiting: list[tuple[float, str]] = []
        """In order. It is short, so a plain list is quicker than a `SortedList`."""
        self.due = inf
        """When `overdue` next has something to give."""
        for entry in sorted(self._entries.values(), key=lambda entry: _ORDER(entry.fitting)):
            self._index(entry)

    def __bool__(self) -> bool:
        return bool(self._entries or self.archive)

    def __len__(self) -> int:
        return len(self._entries) + len(self.archive)

    def __contains__(self, id: str) -> bool:
        return id in self._entries

    def add(self, entry: Entry) -> None:
        self._entries[entry.fitting.id] = entry
        self._index(entry)

    def remove(self, id: str) -> Entry:
        entry = self._entries[id]
        del self._entries[id]
        place = _ORDER(entry.fitting)
        if entry.published is None:
            del self._waiting[bisect_left(self._waiting, place)]
            self._plan()
        for key in clues(entry.fitting):
            fittings = self._by_clue[key]
            if len(fittings) == 1:
                del self._by_clue[key]
            else:
                del fittings[bisect_left(fittings, place, key=_ORDER)]
        return entry

    def known(self, keys: Iterable[Clue]) -> set[Clue]:
        """Give those of these clues that any fitting here has."""
        return self._by_clue.keys() & keys

    def between(self, key: Clue, start: float, end: float) -> list[Fitting]:
        """List those with this clue that ended in a period, in order."""
        if not (fittings := self._by_clue.get(key)):
            return []
        low = bisect_left(fittings, start, key=_ENDED)
        return fittings[low : bisect_right(fittings, end, low, key=_ENDED)]

    def read(self, start: float, end: float) -> list[Entry]:
        """List all that ended in a period, in order, without recalling any."""
        entries = [one for one in self._entries.values() if start <= one.fitting.ended <= end]
        entries += [_decode(raw) for _, _, raw in self.archive.rows(start, end)]
        return sorted(entries, key=lambda entry: _ORDER(entry.fitting))

    def overdue(self, now: float) -> Iterator[Fitting]:
        """Give each whose wait has run out by `now`. The caller must `publish` it."""
        while self.due < now:
            _, id = self._waiting.pop(0)
            self._plan()
            yield self._entries[id].fitting

    def publish(self, fitting: Fitting, published: Published) -> None:
        self._entries[fitting.id] = Entry(fitting, published)

    def recall(self, start: float, end: float) -> None:
        for _, _, raw in self.archive.take(self.archive.pages(start, end)):
            self.add(_decode(raw))

    def put_away(self, before: float) -> None:
        if len(self._entries) >= archive.FEWEST_ROWS <= len(old := self._unsold(before)):
            rows = [(time, id, _encode(self.remove(id))) for time, id in sorted(old)]
            self.archive.add(rows, lambda _: ())

    def forget(self, horizon: float) -> None:
        self.archive.forget(horizon)
        for _, id in self._unsold(horizon):
            self.remove(id)

    def _unsold(self, before: float) -> list[tuple[float, str]]:
        places = [_ORDER(entry.fitting) for entry in self._entries.values() if entry.published]
        return [place for place in places if place[0] < before]

    def _index(self, entry: Entry) -> None:
        fitting, by_clue = entry.fitting, self._by_clue
        if entry.published is None:
            insort(self._waiting, _ORDER(fitting))
            self._plan()
        for key in clues(fitting):
            if key in by_clue:
                insort(by_clue[key], fitting, key=_ORDER)
            else:
                by_clue[key] = [fitting]

    def _plan(self) -> None:
        self.due = self._waiting[0][0] + self._link if self._waiting else inf
