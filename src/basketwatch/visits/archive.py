"""One store's older receipts or fittings, in compressed pages that stay on the disk.

Memory holds only each page's period and a digest of each name by which it may be sought. To change
anything in a page, its owner takes the whole page out, and later adds its rows again.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from math import inf
from zlib import crc32

import numpy as np
import zstandard
from msgspec import Struct, msgpack
from numpy.typing import NDArray

from basketwatch.ledger import Section

FEWEST_ROWS, MOST_ROWS = 100, 400
"""Those of a page. Fewer are not worth archiving, and more would be slow to take out."""

Row = tuple[float, str, bytes]
"""A time, a key and an encoded value."""

_NO_INDEX = np.empty(0, np.uint64).data
_decode = msgpack.Decoder(list[Row]).decode


class _Header(Struct, array_like=True, frozen=True, gc=False):
    start: float
    end: float
    rows: int
    digests: bytes


class Archive:
    """Finding a name is O(log names), and finding a period is O(pages)."""

    def __init__(self, section: Section, kind: str) -> None:
        self._pages = section.pages(kind)
        self._headers = section.table(f"{kind} header", _Header)
        self.end = max((header.end for header in self._headers.values()), default=-inf)
        """Nothing here is later than this."""
        self._next = 1 + max(map(int, self._headers), default=0)
        self._index = self._entries(self._headers).data if self._headers else _NO_INDEX
        """In order, each name's digest joined to its page's number. Some pages may have gone."""
        self._gone = 0

    def __bool__(self) -> bool:
        return bool(self._headers)

    def __len__(self) -> int:
        return sum(header.rows for header in self._headers.values())

    def add(self, rows: Sequence[Row], names_of: Callable[[Sequence[Row]], Iterable[str]]) -> None:
        """Add rows that are in time order. `names_of` gives the names that find a run of them."""
        size = -(-len(rows) // -(-len(rows) // MOST_ROWS))
        for start in range(0, len(rows), size):
            run, page = rows[start : start + size], str(self._next)
            digests = np.array([crc32(name.encode()) for name in names_of(run)], "<u4").tobytes()
            self._pages[page] = zstandard.compress(msgpack.encode(run), 1)
            self._headers[page] = _Header(run[0][0], run[-1][0], len(run), digests)
            self._next, self.end = self._next + 1, max(self.end, run[-1][0])
            if digests:
                index, new = np.frombuffer(self._index, np.uint64), self._entries([page])
                self._index = np.insert(index, index.searchsorted(new), new).data

    def pages(self, start: float, end: float) -> list[str]:
        """List the pages that overlap a period."""
        if start > self.end:
            return []
        return [page for page, h in self._headers.items() if h.end >= start and h.start <= end]

    def pages_with(self, name: str, start: float = -inf, end: float = inf) -> list[str]:
        """List the pages of a period that have a name, and now and then one that has not."""
        if not self._headers:
            return []
        index, digest, found = self._index, crc32(name.encode()), []
        at = bisect_left(index, digest << 32)
        while at < len(index) and index[at] >> 32 == digest:
            header = self._headers.get(page := str(index[at] & 0xFFFFFFFF))
            if header and header.end >= start and header.start <= end and page not in found:
                found.append(page)
            at += 1
        return found

    def end_before(self, time: float) -> float:
        """Give the time of the last row of the latest page that ends by this time."""
        return max((h.end for h in self._headers.values() if h.end <= time), default=-inf)

    def start_after(self, time: float) -> float:
        """Give the time of the first row of the earliest page that starts after this time."""
        return min((h.start for h in self._headers.values() if h.start > time), default=inf)

    def rows(self, start: float, end: float, holding: Collection[bytes] = ()) -> Iterator[Row]:
        """Read a period's rows, without the pages in which none of some bytes are found."""
        for page in self.pages(start, end):
            encoded = zstandard.decompress(self._pages[page])
            if not holding or any(map(encoded.__contains__, holding)):
                yield from (row for row in _decode(encoded) if start <= row[0] <= end)

    def take(self, pages: Iterable[str]) -> list[Row]:
        """Remove pages, and give their rows."""
        rows = []
        for page in pages:
            rows += _decode(zstandard.decompress(self._pages[page]))
            self._remove(page)
        return rows

    def forget(self, horizon: float) -> None:
        for page in [page for page, header in self._headers.items() if header.end < horizon]:
            self._remove(page)

    def _remove(self, page: str) -> None:
        del self._pages[page], self._headers[page]
        self._gone += 1
        if 4 * self._gone > len(self._headers):
            self._index, self._gone = self._entries(self._headers).data, 0

    def _entries(self, pages: Collection[str]) -> NDArray[np.uint64]:
        digests = [self._headers[page].digests for page in pages]
        numbers = np.array(list(map(int, pages)), np.uint64).repeat([len(d) // 4 for d in digests])
        return np.sort(np.frombuffer(b"".join(digests), "<u4").astype(np.uint64) << 32 | numbers)
