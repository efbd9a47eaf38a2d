"""When each item was last seen in each place, in 24 bytes a pair."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining import hashing
from basketwatch.mining.arrays import at_least, record
from basketwatch.mining.compiled import Floats, Int32s, Int64s, Records, Words, in_place_kernel
from basketwatch.mining.vocabulary import Name, Vocabulary

_PAIR = record(key="i8", time="f8")
"""The key has the item's code in its upper half, and the place's in its lower."""


class Sightings:
    """The pairs are numbered as they first come, and keep their numbers."""

    def __init__(self) -> None:
        self.items, self.places = Vocabulary("items"), Vocabulary("places")
        self._pairs, self._chains = np.zeros(0, _PAIR), np.zeros((0, 2), np.int32)
        self._used = 0

    def __len__(self) -> int:
        return self._used

    def note(self, items: Int32s, places: Int32s, times: Floats) -> Int32s:
        """Note some sightings, and return the numbers of the pairs that they changed."""
        self._pairs = at_least(self._pairs, self._used + len(items))
        self._chains = at_least(self._chains, self._used + len(items))
        keys, changed = items.astype(np.int64) << 32 | places, np.empty(len(items), np.int32)
        self._used, count = _note(self._pairs, self._chains, self._used, keys, times, changed)
        return changed[:count]

    def read(self, numbers: Int32s | Int64s, after: float) -> tuple[Int32s, Int32s, Floats]:
        """Give those of these pairs that were seen after a time, in the form that `note` takes."""
        pairs = self._pairs.take(numbers)
        keys, times = (pairs[field][pairs["time"] > after] for field in ("key", "time"))
        return (keys >> 32).astype(np.int32), keys.astype(np.int32), times

    def since(self, after: float) -> "Sighted":
        pairs = self._pairs[: self._used]
        return Sighted(self.items, self.places.names.copy(), pairs, pairs["time"] > after)


class Sighted(NamedTuple):
    """The pairs that counted at one moment. Any thread may read them while more are noted."""

    items: Vocabulary
    places: list[Name]
    pairs: Records
    counted: NDArray[np.bool_]

    def masks(self, items: Sequence[str], mask_of: Callable[[str], int], bits: int) -> list[int]:
        """For each of these items, join the bit masks of the places where it was seen."""
        if not len(self.pairs):
            return [0] * len(items)
        width = bits // 64 + 1
        raw = b"".join(mask_of(str(place)).to_bytes(8 * width, "little") for place in self.places)
        codes = [self.items.get(item, -1) for item in items]
        rows, joined = (
            np.zeros(len(self.items) + 1, np.int32),
            np.zeros((len(items) + 1, width), "u8"),
        )
        rows[codes] = np.arange(1, len(items) + 1)
        rows[-1] = 0
        _join(self.pairs, self.counted, rows, np.frombuffer(raw, "u8").reshape(-1, width), joined)
        return [int.from_bytes(row, "little") for row in joined[rows[codes]]]


@in_place_kernel
def _note(
    pairs: Records, chains: Int32s, used: int, keys: Int64s, times: Floats, changed: Int32s
) -> tuple[int, int]:
    count = 0
    for at, key in enumerate(keys):
        hashing.prefetch_bucket(chains, used, keys[min(at + 8, len(keys) - 1)])
        number = hashing.find(chains, pairs, used, key)
        if number == hashing.ABSENT:
            number, pairs[used].key, pairs[used].time = used, key, -np.inf
            used = hashing.insert(chains, pairs, used, number)
        if times[at] > pairs[number].time:
            pairs[number].time, changed[count], count = times[at], number, count + 1
    return used, count


@in_place_kernel
def _join(
    pairs: Records, counted: NDArray[np.bool_], rows: Int32s, masks: Words, joined: Words
) -> None:
    for number in range(len(pairs)):
        row, place = rows[pairs[number].key >> 32], pairs[number].key & 0xFFFFFFFF
        for word in range(masks.shape[1] if row and counted[number] else 0):
            joined[row, word] |= masks[place, word]
