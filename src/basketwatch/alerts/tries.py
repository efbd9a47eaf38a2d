"""How often each SKU, style and category of a window was tried, and then bought and kept."""

import numpy as np

from basketwatch.alerts.subjects import (
    BUYS,
    BUYS_SKU,
    FITS,
    FITTING,
    NOTHING,
    RETURNS,
    ROLE,
    TRIES,
    TRIES_SKU,
    UNLISTED,
    Subjects,
)
from basketwatch.master.levels import CATEGORY, SKU
from basketwatch.mining.arrays import at_least
from basketwatch.mining.compiled import Int32s, Int64s, Records, in_place_kernel, step
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.window import Cursor

KEPT, TRIED = 0, 1
_MOST_SUSPECTS = 256


class Tries:
    """Follows a window's journal. A visit counts once for each subject that it tried.

    `counts[subject, level]` is (kept, tried). At a subject's own level those are its own counts. At
    a finer level a category has the sums of its members, and `NOTHING` has the sums of all.
    A barcode that the catalog lacks is left out: the tills may well sell it under its SKU.
    """

    def __init__(self, subjects: Subjects, stores: Vocabulary) -> None:
        self._subjects, self._stores, self._window = subjects, stores, subjects.miner.window
        self.journal = Cursor(self._window, whole=True)
        self.counts = np.zeros((1, ROLE, 2), np.int64)
        self.by_store = np.zeros((0, 2), np.int64)
        """The fittings that a receipt claimed, and all the fittings."""
        self._suspects = np.zeros((_MOST_SUSPECTS, 2), np.int32)

    def count_older(self) -> None:
        self._count(self.journal.take_older(), 0, 0.0)

    def catch_up(self, least: int = 0, ratio: float = 0.0) -> list[list[int]]:
        """Count what has entered and left. With `least`, list the last visit's suspects.

        A suspect is an item code and a level. It was tried `least` times, and was kept at most
        `ratio` times as often as the rest of its category, or as all the rest.
        """
        count = self._count(self.journal.take(), least, ratio)
        return self._suspects[:count].tolist() if count and not self.journal.behind else []

    def _count(self, steps: Int32s, least: int, ratio: float) -> int:
        if FITTING not in self._subjects.miner.items:
            return 0
        table, window = self._subjects.table(), self._window.state
        self.counts = at_least(self.counts, len(self._subjects.names))
        self.by_store = at_least(self.by_store, len(self._stores))
        counts = self.counts, self.by_store, least, ratio, self._suspects
        return _count(window.slots, window.items, steps, table, *counts)


@in_place_kernel
def _count(
    slots: Records,
    items: Int32s,
    steps: Int32s,
    table: Int32s,
    counts: Int64s,
    by_store: Int64s,
    least: int,
    ratio: float,
    suspects: Int32s,
) -> int:
    found = 0
    for number, slot in enumerate(steps):
        stored, change, bought = slots[max(slot, ~slot)], 1 if slot >= 0 else -1, False
        codes = items[stored.start : stored.start + stored.size + stored.notes]
        for at in range(len(codes) if stored.notes else 0):
            entry = table[codes[at]]
            bought |= entry[ROLE] == BUYS
            if entry[ROLE] == FITS:
                _add(by_store[stored.group], bought, change)
            if entry[ROLE] not in (TRIES, TRIES_SKU) or entry[UNLISTED]:
                continue
            for level in range(ROLE):
                subject = entry[level]
                if subject == NOTHING or _has(table, codes[:at], TRIES, TRIES_SKU, level, subject):
                    continue
                own, alike = counts[subject, level], counts[entry[CATEGORY], level]
                kept = _is_kept(table, codes, level, subject)
                _add(own, kept, change)
                _add(counts[NOTHING, level], kept, change)
                _add(alike, kept, change * (level < CATEGORY))
                if own[TRIED] >= least > 0 and number == len(steps) - 1 and found < len(suspects):
                    suspects[found, 0], suspects[found, 1] = codes[at], level
                    found += _is_low(own, alike, ratio) or _is_low(
                        own, counts[NOTHING, level], ratio
                    )
    return found


@step
def _add(counts: Int64s, kept: bool, change: int) -> None:
    counts[KEPT] += change * kept
    counts[TRIED] += change


@step
def _has(table: Int32s, codes: Int32s, role: int, other: int, level: int, subject: int) -> bool:
    """Say whether an entry in either of two roles has this subject."""
    for code in codes:
        if table[code, level] == subject and table[code, ROLE] in (role, other):
            return True
    return False


@step
def _is_kept(table: Int32s, codes: Int32s, level: int, subject: int) -> bool:
    """Say whether something of this subject was bought and not returned."""
    if not _has(table, codes, RETURNS, RETURNS, level, subject):
        return _has(table, codes, BUYS, BUYS_SKU, level, subject)
    for code in codes:
        sku, bought = table[code, SKU], table[code, ROLE] in (BUYS, BUYS_SKU)
        relevant = bought and sku != NOTHING and table[code, level] == subject
        if relevant and not _has(table, codes, RETURNS, RETURNS, SKU, sku):
            return True
    return False


@step
def _is_low(own: Int64s, sums: Int64s, ratio: float) -> bool:
    kept, tried = sums[KEPT] - own[KEPT], sums[TRIED] - own[TRIED]
    return bool(tried > 0 and own[KEPT] * tried <= ratio * kept * own[TRIED])
