"""Tries of tags that name no known product, or an excluded one. A new catalog may know them."""

from collections.abc import Iterable

from msgspec import msgpack

from basketwatch.ledger import Section
from basketwatch.visits import archive
from basketwatch.visits.stays import Garment

Try = tuple[str, Garment]
"""A room, and what was tried in it."""

_decode = msgpack.Decoder(Try).decode


class UnknownTries:
    def __init__(self, section: Section) -> None:
        self._recent = section.table("unknown try", bytes)
        self.archive = archive.Archive(section, "unknown try")

    def add(self, room: str, garment: Garment) -> None:
        self._recent[_key(room, garment)] = msgpack.encode((room, garment))

    def read(self, start: float, end: float) -> list[Try]:
        """List those that ended in a period."""
        rows = [*self._rows(), *self.archive.rows(start, end)]
        return [_decode(raw) for time, _, raw in sorted(rows) if start <= time <= end]

    def remove(self, tries: Iterable[Try]) -> None:
        for room, garment in tries:
            for _, key, raw in self.archive.take(self.archive.pages(garment.last, garment.last)):
                self._recent[key] = raw
            if (key := _key(room, garment)) in self._recent:
                del self._recent[key]

    def put_away(self) -> None:
        if len(self._recent) >= archive.FEWEST_ROWS:
            self.archive.add(sorted(self._rows()), lambda _: ())
            for key in list(self._recent):
                del self._recent[key]

    def forget(self, horizon: float) -> None:
        self.archive.forget(horizon)
        for time, key, _ in self._rows():
            if time < horizon:
                del self._recent[key]

    def _rows(self) -> list[archive.Row]:
        return [(_decode(raw)[1].last, key, raw) for key, raw in self._recent.items()]


def _key(room: str, garment: Garment) -> str:
    return f"{room}\x1f{garment.tag}\x1f{garment.first}"
