"""Transactions as flat arrays: what the batch miners read."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from basketwatch.mining.compiled import Floats, Int32s, Int64s, Words, in_place_kernel
from basketwatch.mining.objects import codes_of, integers_of, starts_of
from basketwatch.mining.vocabulary import MISSING, Name, Vocabulary, is_gap

DEFAULT_CLASS = "all"
"""The class of transactions that were given none."""

MAX_TOTAL_UTILITY = 2**62

_CELLS_TO_SAMPLE = 600
_NO = ("0", "0.0", "false", "no", "n", "")
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "y"), True) | dict.fromkeys(_NO, False)


@dataclass(frozen=True)
class Baskets:
    """Transaction `t` holds the distinct item codes `items[starts[t]:starts[t + 1]]`.

    Codes index `item_names` and `class_names`, which may also hold names that are not used.
    """

    starts: Int64s
    items: Int32s
    classes: Int32s
    item_names: Sequence[Name]
    class_names: Sequence[Name]
    utilities: Int64s | None = None
    """One for each entry of `items`."""
    times: Floats | None = None
    """Seconds since 1970, one for each transaction."""
    sources: Int64s | None = None
    """Equal for transactions that come from one source, such as a customer; 0 if unknown."""

    def __len__(self) -> int:
        return len(self.classes)


def encode(
    baskets: Iterable[Iterable[Any]],
    classes: Iterable[Any] | None,
    utilities: Iterable[Iterable[Any]] | None,
    items: Vocabulary,
    class_vocabulary: Vocabulary,
) -> Baskets:
    """Python lists as arrays. A ValueError leaves both vocabularies without a new name.

    A repeated item counts once and its utilities add up. A missing value is no item.
    """
    rows, starts = _rows(baskets, "baskets")
    _refuse_one_hot(rows, starts)
    known = len(items), len(class_vocabulary)
    try:
        class_codes = _class_codes(classes, len(rows), class_vocabulary)
        codes = _codes(rows, starts, items, "items")
        amounts = None if utilities is None else _amounts(utilities, starts, codes)
        return from_entries(
            starts, codes, amounts, class_codes, items.names, class_vocabulary.names
        )
    except BaseException:
        items.forget_after(known[0])
        class_vocabulary.forget_after(known[1])
        raise


def from_entries(
    starts: Int64s,
    items: Int32s,
    utilities: Int64s | None,
    classes: Int32s,
    item_names: Sequence[Name],
    class_names: Sequence[Name],
) -> Baskets:
    """Baskets from entries that may be repeated or `MISSING`. The arrays are overwritten."""
    amounts = np.empty(0, np.int64) if utilities is None else utilities
    if len(amounts) and np.abs(amounts, dtype=np.float64).sum() > MAX_TOTAL_UTILITY:
        raise ValueError("utilities add up to more than 2**62: give them in a larger unit")
    kept_until = np.empty(len(item_names) + 1, np.uint64)  # The last cell is that of `MISSING`.
    if 8 * len(items) < len(item_names):  # A few baskets stay cheap, however many names are known.
        kept_until[items] = 0
    else:
        kept_until.fill(0)
    kept = _merge_repeats(starts, items, amounts, kept_until)
    merged = None if utilities is None else amounts[:kept]
    return Baskets(starts, items[:kept], classes, item_names, class_names, merged)


@in_place_kernel
def _merge_repeats(starts: Int64s, items: Int32s, utilities: Int64s, kept_until: Words) -> int:
    """Compact the entries in place. An item's latest kept entry is `kept_until[item] - 1`."""
    kept = low = np.uint64(0)
    for transaction in range(len(starts) - 1):
        first, high = kept, np.uint64(starts[transaction + 1])
        for entry in range(low, high):
            item = items[entry]
            if item == MISSING:
                continue
            if kept_until[np.uint32(item)] <= first:
                items[kept] = item
                if len(utilities):
                    utilities[kept] = utilities[entry]
                kept += np.uint64(1)
                kept_until[np.uint32(item)] = kept
            elif len(utilities):
                utilities[kept_until[item] - np.uint64(1)] += utilities[entry]
        starts[transaction + 1], low = kept, high
    return int(kept)


def listed(values: Any, what: str, *, keys: bool = False) -> list[Any]:
    """Text, a frame and a mapping are refused, as they would give letters, columns and keys.

    With `keys`, a mapping such as a Counter or a one-hot row gives the keys that were bought.
    """
    if type(values) is list:
        return values
    if hasattr(values, "columns"):
        raise ValueError(f"{what} must be a list, not a frame")
    if keys and isinstance(values, Mapping):
        return [key for key, value in values.items() if is_bought(value, f"{what}[{key!r}]")]
    if isinstance(values, Mapping | str | bytes) or not isinstance(values, Iterable):
        raise ValueError(f"{what} must be a list, not {values!r:.60}")
    return list(values)


def is_bought(cell: Any, what: str) -> bool:
    """What a flag or a quantity says. No value says no."""
    if isinstance(cell, Real | Decimal | np.bool_):
        return float(cell) > 0
    if (flag := False if is_gap(cell) else _FLAGS.get(str(cell).strip().lower())) is None:
        raise ValueError(f"{what} must be a flag or a quantity, as in a one-hot row, not {cell!r}")
    return flag


def _rows(nested: Iterable[Iterable[Any]], what: str) -> tuple[list[Collection[Any]], Int64s]:
    """The inner lists, and where each would start if they were joined."""
    rows = listed(nested, what)
    while (starts := starts_of(rows)) is None:
        keys = what == "baskets"  # Such as a Counter of items.
        rows = [listed(row, f"{what}[{index}]", keys=keys) for index, row in enumerate(rows)]
    return rows, starts


def _refuse_one_hot(rows: list[Collection[Any]], starts: Int64s) -> None:
    """Rows of flags or quantities would give the items 0 and 1, and none of the products.

    They are all of one width and hold zeros, and unlike baskets they repeat their values.
    """
    if len(rows) < 3 or starts[-1] != len(rows) * starts[1] or np.ptp(np.diff(starts)):
        return
    with suppress(TypeError):
        # The wider a row of flags is, the surer it is to repeat one.
        sample = rows[: 3 + _CELLS_TO_SAMPLE // max(starts[1], 1)]
        if all(len(set(row)) == len(row) for row in sample):
            return
    texts = [[str(cell).lower() for cell in row] for row in rows[:200]]
    values = set(chain.from_iterable(texts))
    repeats = sum(len(set(row)) < len(row) for row in texts)
    flags = values <= _FLAGS.keys() and repeats
    counts = all(v.replace(".", "").isdigit() for v in values) and repeats > max(len(texts) / 3, 3)
    if (flags or counts) and not values.isdisjoint(_NO):
        raise ValueError(
            "the baskets look like one-hot rows, which do not name their items: give them as a "
            "frame or as dicts, with a name for each product. If these are items, give them as sets"
        )


def _codes(
    rows: list[Collection[Any]], starts: Int64s, vocabulary: Vocabulary, what: str
) -> Int32s:
    try:
        return codes_of(rows, starts, vocabulary)
    except TypeError as error:
        raise ValueError(f"{what} must be strings or integers ({error})") from None


def _class_codes(classes: Iterable[Any] | None, count: int, vocabulary: Vocabulary) -> Int32s:
    if classes is None:
        return np.full(count, vocabulary[DEFAULT_CLASS] if count else MISSING, np.int32)
    names = listed(classes, "classes")
    if len(names) != count:
        raise ValueError(f"{count:,} baskets but {len(names):,} classes: give one for each basket")
    codes = _codes([names], np.array([0, count]), vocabulary, "classes")
    if count and codes[codes.argmin()] == MISSING:
        raise ValueError(f"classes[{codes.argmin()}] is missing: give every basket a class")
    return codes


def _amounts(utilities: Iterable[Iterable[Any]], starts: Int64s, items: Int32s) -> Int64s:
    rows, own_starts = _rows(utilities, "utilities")
    if len(own_starts) != len(starts):
        raise ValueError(
            f"{len(starts) - 1:,} baskets but {len(rows):,} lists of utilities: "
            "give one for each basket"
        )
    if np.count_nonzero(own_starts != starts):
        index = np.argmax(own_starts != starts) - 1
        raise ValueError(
            f"baskets[{index}] has {starts[index + 1] - starts[index]} items but "
            f"{len(rows[index])} utilities: give one for each item"
        )
    if (plain := integers_of(rows, starts)) is not None:
        plain[items == MISSING] = 0
        return plain
    amounts = list(chain.from_iterable(rows))
    for entry in np.flatnonzero(items == MISSING).tolist():
        amounts[entry] = 0
    if not all(issubclass(kind, Integral) for kind in set(map(type, amounts))):
        entry = next(at for at, amount in enumerate(amounts) if not isinstance(amount, Integral))
        raise ValueError(
            f"utilities[{np.searchsorted(starts, entry, 'right') - 1}] holds {amounts[entry]!r}: "
            "utilities are integers, so give money in cents or the like"
        )
    try:
        return np.fromiter(amounts, np.int64, len(amounts))
    except OverflowError:
        raise ValueError("a utility does not fit in 64 bits: give them in a larger unit") from None
