"""The tags that the stores have sold, so that a customer can come back wearing one."""

from zlib import crc32

from basketwatch.ledger import Table
from basketwatch.settings import DAY, HOUR

REMEMBERED = 28 * DAY

_PERIOD = 2 * HOUR


def _digest(tag: str) -> bytes:
    return crc32(tag.encode()).to_bytes(4)


def _find(row: bytearray, digest: bytes, start: int = 0) -> int:
    """Where a digest stands in a row, or -1. Bytes that span two others are no match."""
    at = row.find(digest, start)
    return at if at < 0 or at % 4 == 0 else _find(row, digest, at + 1)


class SoldTags:
    """One store's: four bytes a tag, in a row for each two hours. Most are found in the newest.

    A tag that was not sold is taken for sold about once in 200,000 times for 20,000 tags held.
    """

    def __init__(self, rows: Table[bytearray]) -> None:
        self._rows = rows
        self._keys = sorted(rows, key=float)
        self._until = float(self._keys[-1]) if rows else 0.0

    def __contains__(self, tag: str) -> bool:
        digest, rows = _digest(tag), self._rows
        for key in reversed(self._keys):
            if digest in (row := rows[key]) and _find(row, digest) >= 0:
                return True
        return False

    def add(self, tag: str, time: float) -> None:
        if time >= self._until:
            self._until = (time // _PERIOD + 1) * _PERIOD
            self._keys.append(f"{self._until:.0f}")
            self._rows[self._keys[-1]] = bytearray()
            while float(self._keys[0]) < time - REMEMBERED:
                del self._rows[self._keys.pop(0)]
        if self._keys:
            self._rows[self._keys[-1]].extend(_digest(tag))
            self._rows.touch(self._keys[-1])

    def discard(self, tag: str) -> None:
        digest = _digest(tag)
        for key in self._keys:
            while (at := _find(self._rows[key], digest)) >= 0:
                del self._rows[key][at : at + 4]
                self._rows.touch(key)


class ChainSales(dict[str, SoldTags]):
    """Each store's sold tags. Going through them all is slow, and is seldom needed."""

    def sold(self, tag: str) -> bool:
        return any(tag in tags for tags in self.values())

    def take_back(self, tag: str, store: str) -> None:
        """A store has refunded a tag, which it most likely sold itself."""
        for tags in [self[store]] if tag in self[store] else self.values():
            tags.discard(tag)
