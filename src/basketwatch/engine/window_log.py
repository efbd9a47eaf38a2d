"""A scope's window in the ledger: the log of the transactions that were put and retracted.

Expiry is not logged. The scope stores how far the window has come, and nothing before that can
enter again. A page is deleted once all that it is about has expired.
"""

from collections.abc import Iterator

import numpy as np

from basketwatch.engine.column_log import ColumnLog, Columns
from basketwatch.ledger import Pages
from basketwatch.mining.arrays import starts_for
from basketwatch.mining.compiled import Int32s
from basketwatch.mining.miner import Miner
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.reading import changes_of
from basketwatch.mining.window.state import HEAD, PUT, RETRACT, RETRACTED, Changes
from basketwatch.mining.window.window import Cursor

_PAGE_WEIGHT, _HEAD_WEIGHT = 28_000, 4
"""In entries of 12 bytes. A page is under 340 KB before it is compressed, not counting names."""
_AT_ONCE = 1 << 18
_FIELDS = HEAD.names or ()


class WindowLog:
    def __init__(self, pages: Pages, miner: Miner, stores: Vocabulary) -> None:
        self._log, self._window = ColumnLog(pages), miner.window
        self._coded = {"items": miner.items, "class_": miner.classes, "group": stores}
        self._unsaved = Cursor(self._window)

    def load(self) -> None:
        """Replay the log into the window. Write it afresh if most of it is out of date."""
        tail, logged = [], 0
        for columns, in_tail in self._log.read(self._coded):
            heads = np.zeros(len(columns["time"]), HEAD)
            for field in _FIELDS:
                heads[field] = columns[field]
            changes = Changes(heads, columns["items"], columns["utilities"])
            self._window.apply(*changes)
            self._window.clear_journal()
            tail += [changes] * in_tail
            logged += len(heads)
        if logged > 2 * len(self._window) + _AT_ONCE:
            self.rewrite()
        elif tail:
            self._seal(Changes(*map(np.concatenate, zip(*tail, strict=True))))
        self._unsaved = Cursor(self._window)

    def rewrite(self) -> None:
        """Replace the whole log by the window as it is. The journal must be clear."""
        self._log.seal((), self._coded)
        self._log.delete_before(self._log.next_number)
        held, self._unsaved = self._window.held(), Cursor(self._window)
        for first in range(0, len(held), _AT_ONCE):
            self._seal(self._changes(held[first : first + _AT_ONCE]))

    def save(self) -> None:
        """Append what is new in the journal to the tail."""
        if len(steps := self._unsaved.take()):
            for columns, _ in _pages(self._changes(steps)):
                self._log.append(columns, self._coded)

    def seal(self) -> None:
        """Write the whole journal, which is about to be cleared, in place of the tail."""
        self._unsaved.take()
        self._seal(self._changes(self._window.state.journal[: self._window.steps]))

    def forget(self) -> None:
        self._log.delete_older(self._window.control["expired_time"])

    def _seal(self, changes: Changes) -> None:
        self._log.seal(_pages(changes), self._coded)

    def _changes(self, steps: Int32s) -> Changes:
        window, slots = self._window.state, np.maximum(steps, ~steps)
        kept = (steps >= 0) | (window.slots["fate"][slots] == RETRACTED)
        return changes_of(window, slots[kept], np.where(steps[kept] >= 0, PUT, RETRACT))


def _pages(changes: Changes) -> Iterator[tuple[Columns, float]]:
    heads, items, utilities = changes
    starts = starts_for(heads["size"] + heads["notes"])
    weights, first = starts + _HEAD_WEIGHT * np.arange(len(starts)), 0
    while first < len(heads):
        end = max(int(weights.searchsorted(weights[first] + _PAGE_WEIGHT, "right")) - 1, first + 1)
        columns = {field: heads[field][first:end] for field in _FIELDS}
        entries, first = slice(starts[first], starts[end]), end
        columns |= {"items": items[entries], "utilities": utilities[entries]}
        yield columns, float(columns["time"].max())
