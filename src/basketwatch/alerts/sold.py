"""The tags that the stores have sold, so that a customer can come back wearing one."""

from zlib import crc32

from basketwatch.ledger import Table
from basketwatch.settings import DAY, HOUR

REMEMBERED = 28 * DAY

_PERIOD = 2 * HOUR


def _digest(tag: str) -> bytes:
    return crc32(tag.encode()).to_bytes(4)


def _find(digests: bytearray, digest: bytes) -> int:
    """Say where a digest last stands, or -1. Bytes that span two others are no match."""
    at = digests.rfind(digest)
    while at > 0 and at % 4:
        at = digests.rfind(digest, 0, at + 3)
    return at


class SoldTags:
    """One store's: four bytes a tag, stored in a row for each two hours, and searched as one.

    A tag that was not sold is taken for sold about once in 200,000 times for 20,000 tags held.
    """

    def __init__(self, rows: Table[bytearray]) -> None:
        self._rows = rows
        self._keys = sorted(rows, key=float)
        self._until = float(self._keys[-1]) if rows else 0.0
        self._found: tuple[str, ...] = ()
        """The last few that were found: a door reads each tag several times."""
        self._all = bytearray().join(map(rows.__getitem__, self._keys))

    def __contains__(self, tag: str) -> bool:
        return tag in self._found or self._look_up(tag)

    def _look_up(self, tag: str) -> bool:
        if is_sold := _find(self._all, _digest(tag)) >= 0:
            self._found = (tag, *self._found[:7])
        return is_sold

    def add(self, tags: list[str], time: float) -> None:
        rows, keys = self._rows, self._keys
        if time >= self._until:
            self._found, self._until = (), (time // _PERIOD + 1) * _PERIOD
            keys.append(f"{self._until:.0f}")
            rows[keys[-1]] = bytearray()
            while float(keys[0]) < time - REMEMBERED:
                del self._all[: len(rows[keys[0]])], rows[keys.pop(0)]
        if keys:
            self._all += (digests := b"".join(map(_digest, tags)))
            rows[keys[-1]] += digests

    def discard(self, tag: str) -> None:
        digest, self._found = _digest(tag), ()
        while (at := _find(self._all, digest)) >= 0:
            del self._all[at : at + 4]
            for key in self._keys:
                if at < len(row := self._rows[key]):
                    self._rows[key] = row[:at] + row[at + 4 :]
                    break
                at -= len(row)


class ChainSales(dict[str, SoldTags]):
    """Each store's sold tags. Going through them all is slow, and is seldom needed."""

    def sold(self, tag: str) -> bool:
        return any(tag in tags for tags in self.values())

    def take_back(self, tag: str, store: str) -> None:
        """A store has refunded a tag, which it most likely sold itself."""
        for tags in [self[store]] if tag in self[store] else self.values():
            tags.discard(tag)
