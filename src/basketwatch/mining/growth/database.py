"""The transactions as the search reads them: frequent items only, as ranks, with item classes."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketwatch.mining.baskets import Baskets
from basketwatch.mining.blocks import ITEMS_PER_BLOCK
from basketwatch.mining.compiled import Int32s, Int64s, Words, in_place_kernel, step, trailing_zeros
from basketwatch.mining.growth import repeats
from basketwatch.mining.keys import key_of
from basketwatch.mining.vocabulary import Name

_SORTED_AT_ONCE = 16_384
"""One sort of names holds the GIL throughout, so longer lists are sorted in runs and merged."""


class Database(NamedTuple):
    """An item is its rank: 0 is the rarest. Names break ties, so codes have no say."""

    starts: Int64s
    items: Int32s
    """Followed by a spare block."""
    classes: Int32s
    """One for each transaction that was given."""
    copies: Int64s
    """Empty, unless equal transactions are stored once. Stored transaction `t` then stands for
    those whose classes are `classes[copies[t]:copies[t + 1]]`."""
    entries: int
    """How many items the transactions had as they were given."""
    class_sizes: Int64s
    item_classes: Words
    """A row of bits for each item."""
    class_words: int
    """How long a row would be without the empty classes. Counted work must not depend on those."""


@dataclass(frozen=True)
class Ranking:
    """A database, and the way back from it to names."""

    database: Database
    codes: Int32s
    """The code of each rank."""
    ranks: Int32s
    """The rank of each code; -1 for an item that is too rare."""
    item_names: Sequence[Name]
    class_names: Sequence[Name]
    """Those of the baskets, followed by any that only `widened_classes` has."""


def rank(
    baskets: Baskets, min_count: int, widened: Mapping[Name, int], widened_classes: Sequence[Name]
) -> Ranking:
    """An item's class is where it is seen, and the bits of `widened[item]`."""
    counts = count_codes(baskets.items, len(baskets.item_names))
    codes = _by_name(np.flatnonzero(counts >= min_count).tolist(), baskets.item_names)
    codes = codes[np.argsort(counts[codes], kind="stable")]
    ranks = np.full(len(counts), -1, np.int32)
    ranks[codes] = np.arange(len(codes))

    class_names, class_codes = _join_classes(baskets, widened_classes)
    class_sizes = count_codes(baskets.classes, len(class_names))
    entries, keys = int(counts[codes].sum()), np.zeros(len(baskets), np.uint32)
    seen_in = 1 if len(class_names) == 1 else 0  # With one class, every item has its bit.
    database = Database(
        starts=np.zeros(len(baskets) + 1, np.int64),
        items=np.empty(entries + ITEMS_PER_BLOCK, np.int32),
        classes=np.array(baskets.classes, np.int32),
        copies=np.zeros(0, np.int64),
        entries=entries,
        class_sizes=class_sizes,
        item_classes=np.full((len(codes), _words(len(class_names))), seen_in, "u8"),
        class_words=_words(int(np.count_nonzero(class_sizes))),
    )
    if entries:
        _keep_ranked(baskets.starts, baskets.items, ranks, database, keys)
    if repeats.merging_pays(database.starts, keys):
        starts, items, classes, copies = repeats.merged(*database[:3], keys, len(codes))
        database = database._replace(starts=starts, items=items, classes=classes, copies=copies)
    if widened:
        width, masks = _words(len(widened_classes)), bytearray()
        for code in codes.tolist():
            masks += widened.get(baskets.item_names[code], 0).to_bytes(8 * width, "little")
        rows = np.frombuffer(masks, "<u8").reshape(len(codes), width)
        _widen(database.item_classes, rows, class_codes)
    return Ranking(database, codes, ranks, baskets.item_names, class_names)


@step
def copies_of(database: Database, transaction: int) -> tuple[int, int]:
    """Say where a stored transaction's copies start and end in `classes`."""
    if len(database.copies):
        return database.copies[np.uint64(transaction)], database.copies[np.uint64(transaction + 1)]
    return int(transaction), transaction + 1


def count_codes(codes: Int32s, size: int) -> Int64s:
    """As `np.bincount`, which would copy the codes and hold the GIL."""
    counts = np.zeros(size, np.int64)
    _count(codes, counts)
    return counts


def _words(bits: int) -> int:
    return (bits + 63) // 64


def _by_name(codes: list[int], names: Sequence[Name]) -> Int32s:
    spelling = dict(zip(codes, map(repr, map(names.__getitem__, codes)), strict=True)).__getitem__
    runs = [
        sorted(codes[start : start + _SORTED_AT_ONCE], key=spelling)
        for start in range(0, len(codes), _SORTED_AT_ONCE)
    ]
    return np.fromiter(runs[0] if len(runs) == 1 else heapq.merge(*runs, key=spelling), np.int32)


def _join_classes(baskets: Baskets, further: Sequence[Name]) -> tuple[list[Name], Int64s]:
    """All the class names, and the code of each of `further`."""
    names = list(baskets.class_names)
    codes = {name: code for code, name in enumerate(names)}
    for name in further:
        if codes.setdefault(name, len(names)) == len(names):
            names.append(name)
    return names, np.array([codes[name] for name in further], np.int64)


@in_place_kernel
def _count(codes: Int32s, counts: Int64s) -> None:
    for code in codes:
        counts[np.uint32(code)] += 1


@in_place_kernel
def _keep_ranked(
    starts: Int64s, codes: Int32s, ranks: Int32s, database: Database, keys: repeats.Keys
) -> None:
    """A short transaction costs mostly the end of a loop, so there is one, with no branch."""
    kept, several = 0, len(database.class_sizes) > 1
    for transaction, class_ in enumerate(database.classes):
        key, word = 1, np.uint32(class_ >> 6)
        for code in codes[starts[transaction] : starts[transaction + 1]]:
            item = database.items[np.uint64(kept)] = ranks[np.uint32(code)]
            frequent = int(item >= 0)
            kept, key = kept + frequent, key + key_of(item) * frequent
            if several:
                bit = np.uint64(frequent << (class_ & 63))
                database.item_classes[np.uint32(item * frequent), word] |= bit
        database.starts[transaction + 1], keys[transaction] = kept, key


@in_place_kernel
def _widen(item_classes: Words, masks: Words, class_codes: Int64s) -> None:
    for item in range(len(masks)):
        for index, word in enumerate(masks[item]):
            while word:
                class_ = class_codes[64 * index + trailing_zeros(word)]
                item_classes[item, class_ >> 6] |= np.uint64(1 << (class_ & 63))
                word &= word - np.uint64(1)
