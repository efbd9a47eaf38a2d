"""Assembly's records in the miner's codes."""

from collections.abc import Iterable

import numpy as np

from basketwatch.alerts.subjects import BOUGHT_SKU, RETURNED_SKU, TRIED_SKU
from basketwatch.alerts.traffic import kind_of
from basketwatch.engine.fitting_summary import NOTES, note_values
from basketwatch.mining.miner import Head, Miner
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.state import HEAD, PUT, RETRACT, Changes
from basketwatch.mining.window.window import digest
from basketwatch.visits.records import BOUGHT, TRIED, Add, Retract


def key_of(store: str, id: str) -> int:
    """Give a visit's key in the window. No store's name holds a control character."""
    return digest(f"{store}\x1f{id}")


class Encoder:
    """A transaction's entries are its mined items, and then the notes of `alerts.subjects`."""

    def __init__(self, miner: Miner, stores: Vocabulary) -> None:
        self._items, self._classes, self._stores = miner.items, miner.classes, stores

    def one(self, add: Add | Retract) -> tuple[Head, list[int], tuple[int, ...]]:
        key, code = key_of(add.store, add.id), self._items
        if isinstance(add, Retract):
            return (0.0, key, 0, 0, 0, 0, 0, 0, RETRACT), [], ()
        codes, values = [code[BOUGHT + item] for item in add.items], add.utilities
        if add.tried:
            codes += [code[TRIED + item] for item in add.tried]
            values += (0,) * len(add.tried)
        size = len(codes)
        for fitting in add.fittings:
            codes += map(code.__getitem__, NOTES)
            values += note_values(fitting)
        if add.skus or add.tried_skus or add.returned:
            codes += [code[BOUGHT_SKU + sku] for sku, _ in add.skus]
            codes += [code[TRIED_SKU + sku] for sku in add.tried_skus]
            codes += [code[RETURNED_SKU + sku] for sku in add.returned]
            values += tuple(utility for _, utility in add.skus)
            values += (0,) * (len(codes) - len(values))
        class_, group, notes = self._classes[add.class_], self._stores[add.store], len(codes) - size
        head = add.time, key, add.customer, size, notes, class_, group, kind_of(add), PUT
        return head, codes, values

    def many(self, records: Iterable[Add | Retract]) -> Changes:
        heads, items, utilities = list[Head](), list[int](), list[int]()
        for head, codes, values in map(self.one, records):
            heads.append(head)
            items += codes
            utilities += values
        return Changes(np.array(heads, HEAD), np.array(items, "i4"), np.array(utilities, "i8"))
