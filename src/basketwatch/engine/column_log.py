"""Columns of numbers in the ledger: a log of compressed pages, to which a checkpoint only appends.

Each checkpoint adds a small page to the *tail*. Once the tail is long, its owner *seals* it: full
pages with the same content take its place. A page's key is its number, a space, and then "tail" or
the latest time that the page is about.

A page is Zstandard over MessagePack: a map from each column's name to its NumPy type, its bytes and
its names. The bytes are shuffled (all the first bytes, then all the second), which compresses well.
A column that has names holds positions in them, so each page can be read by itself.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import zstandard
from msgspec import msgpack
from numpy.typing import NDArray

from basketwatch.ledger import Pages
from basketwatch.mining.compiled import Int32s
from basketwatch.mining.vocabulary import Name, Vocabulary

Columns = dict[str, NDArray[Any]]
Coded = Mapping[str, Vocabulary]
"""The vocabulary of each column that holds codes."""

_TAIL = "tail"
_decode = msgpack.Decoder(dict[str, tuple[str, bytes, list[str]]]).decode


def recoded(codes: NDArray[Any], names: Sequence[Name], vocabulary: Vocabulary) -> Int32s:
    """Turn positions in `names` into the codes of another vocabulary."""
    used, positions = np.unique(codes, return_inverse=True)
    return _codes(map(names.__getitem__, used.tolist()), vocabulary)[positions]


class ColumnLog:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        keys = sorted(pages)
        self._tail = [key for key in keys if key.endswith(_TAIL)]
        self._latest = {key: float(key.split()[1]) for key in keys if not key.endswith(_TAIL)}
        self.next_number = int(keys[-1].split()[0]) + 1 if keys else 0

    def read(self, coded: Coded) -> Iterator[tuple[Columns, bool]]:
        """Give each page in order, and say whether it is in the tail."""
        for key in [*self._latest, *self._tail]:
            columns: Columns = {}
            for name, (kind, raw, names) in _decode(zstandard.decompress(self._pages[key])).items():
                planes = np.frombuffer(raw, np.uint8).reshape(np.dtype(kind).itemsize, -1)
                column = planes.T.copy().view(kind).ravel()
                columns[name] = _codes(names, coded[name])[column] if name in coded else column
            yield columns, key.endswith(_TAIL)

    def append(self, columns: Columns, coded: Coded) -> None:
        self._tail.append(self._write(columns, coded, _TAIL))

    def seal(self, pages: Iterable[tuple[Columns, float]], coded: Coded) -> None:
        """Replace the tail by these pages, each of which comes with its latest time."""
        while self._tail:
            del self._pages[self._tail.pop()]
        for columns, latest in pages:
            self._latest[self._write(columns, coded, repr(latest))] = latest

    def delete_before(self, number: int) -> None:
        self._delete([key for key in self._latest if key < f"{number:012}"])

    def delete_older(self, time: float) -> None:
        self._delete([key for key, latest in self._latest.items() if latest < time])

    def _delete(self, keys: list[str]) -> None:
        for key in keys:
            del self._pages[key], self._latest[key]

    def _write(self, columns: Columns, coded: Coded, label: str) -> str:
        page = {}
        for name, column in columns.items():
            names = []
            if name in coded:
                used, positions = np.unique(column, return_inverse=True)
                names = list(map(coded[name].names.__getitem__, used.tolist()))
                column = positions.astype(np.int32)
            planes = np.ascontiguousarray(column).view(np.uint8).reshape(-1, column.itemsize).T
            page[name] = column.dtype.str, planes.tobytes(), names
        key, self.next_number = f"{self.next_number:012} {label}", self.next_number + 1
        self._pages[key] = zstandard.compress(msgpack.encode(page), 1)
        return key


def _codes(names: Iterable[Name], vocabulary: Vocabulary) -> Int32s:
    return np.fromiter(map(vocabulary.__getitem__, names), np.int32)
