"""The receipts of one store, for as long as a repeat, a revision or a void could matter.

Tills reuse their numbers, so a receipt is kept under a *key*: its id for the first of that id, and
one such as "1001@2026-03-02T11:00Z" for a later one. The key is its transaction's id.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice, pairwise
from math import inf, nextafter
from statistics import median

from msgspec import Struct, msgpack
from sortedcontainers import SortedList

from basketwatch.events.types import MAX_LINES
from basketwatch.ledger import Table
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.receipts import Receipt

MAX_PARTS = 2_000

SAME_RECEIPT = 6 * HOUR
"""An id that comes again with a time further off than this is another receipt's."""
_SAME_DAY = 16 * HOUR
_LONGEST_COUNTER = 8
_RECENT = 1.5 * HOUR

_reused_id = re.compile(r"(.*)@\d{4}-\d\d-\d\dT\d\d:\d\dZ", re.DOTALL).fullmatch


class _Dated(Struct, array_like=True, gc=False):
    """The first field of a stored receipt."""

    time: float


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Receipt).decode
_dated = msgpack.Decoder(_Dated).decode


class ReceiptBook:
    """Receipts are kept encoded, and in time order. A void that comes first is kept as one."""

    def __init__(self, receipts: Table[bytes]) -> None:
        self._receipts = receipts
        self._order = SortedList((_dated(raw).time, key) for key, raw in receipts.items())
        self._reused: dict[str, list[str]] = {}
        """The keys of the later receipts of each id."""
        for key in receipts:
            self._note_reuse(key)
        self._by_code: dict[str, set[tuple[float, str]]] = {}
        """The time and key of the receipts that have, or had, each code. It is made on demand."""
        self._tried: set[str] = set()
        """Those of the codes that are in their fittings."""
        self._indexed_since = inf

    def __len__(self) -> int:
        return len(self._receipts)

    def __contains__(self, key: str) -> bool:
        return key in self._receipts

    def get(self, key: str) -> Receipt | None:
        stored = self._receipts.get(key)
        return _decode(stored) if stored else None

    def put(self, key: str, receipt: Receipt) -> None:
        stored = self._receipts.get(key)
        if stored is None:
            self._note_reuse(key)
            self._order.add((receipt.time, key))
        elif (before := _dated(stored).time) != receipt.time:
            self._order.remove((before, key))
            self._order.add((receipt.time, key))
        self._receipts[key] = _encode(receipt)
        if receipt.time > self._indexed_since + 3 * _RECENT:
            self._index_recent()
        elif receipt.time >= self._indexed_since:
            self._index_codes(key, receipt)

    def remove(self, key: str) -> None:
        self._order.remove((_dated(self._receipts[key]).time, key))
        self._delete(key)

    def forget(self, horizon: float) -> None:
        stale = self._order.bisect_left((horizon, ""))
        for _, key in self._order.islice(stop=stale):
            self._delete(key)
        del self._order[:stale]

    def between(self, start: float, end: float) -> Iterator[tuple[str, Receipt]]:
        return ((key, _decode(self._receipts[key])) for _, key in self._places(start, end))

    def naming(
        self, codes: Collection[str], start: float, end: float, around: float, but: str = ""
    ) -> Iterator[tuple[str, Receipt]]:
        """The receipts of a period that have one of these among their `codes`, nearest first.

        Those of the last hours are found by an index. Before that, the period is searched.
        """

        def distance(place: tuple[float, str]) -> float:
            return abs(place[0] - around)

        places: Iterable[tuple[float, str]]
        if self._is_indexed(start):
            found = {place for code in codes for place in self._by_code.get(code, ())}
            places = [place for place in found if start <= place[0] <= end and place[1] != but]
        else:
            places = self._search(codes, self._places(start, end))
        for time, key in sorted(sorted(places), key=distance):
            receipt = None if key == but else self.get(key)
            if receipt and receipt.time == time and not receipt.codes().isdisjoint(codes):
                yield key, receipt

    def may_have_tried(self, codes: Iterable[str], since: float) -> bool:
        """False if no receipt since this time holds a fitting with one of these tags or items."""
        return not (self._is_indexed(since) and self._tried.isdisjoint(codes))

    def usual_pause(self, time: float) -> float | None:
        """The median time between the receipts up to this time, unless there are too few."""
        places = islice(self._order.irange(None, (nextafter(time, inf), ""), reverse=True), 9)
        pauses = [later - earlier for (later, _), (earlier, _) in pairwise(places)]
        return median(pauses) if len(pauses) >= 3 else None

    def pause_at(self, time: float) -> tuple[float, float]:
        """The times of the last receipt up to this time, and of the first one after it."""
        order = self._order
        at = order.bisect_left((nextafter(time, inf), ""))
        return order[at - 1][0] if at else -inf, order[at][0] if at < len(order) else inf

    def key_of(self, id: str, new: Receipt) -> str:
        """The key of the known receipt that this one repeats or revises, or else a new key."""
        if id not in self._receipts and id not in self._reused:
            return id
        time, key = min(self._versions(id), key=lambda version: abs(version[0] - new.time))
        apart = abs(time - new.time)
        if apart <= MINUTE:
            return key
        old = _decode(self._receipts[key])
        if apart <= SAME_RECEIPT:
            is_same = "" not in new.parts or new.revised > -inf or _are_alike(old, new)
        elif old.voided and new.time < time < new.time + self._voids_within:
            is_same = True
        else:
            # A till that counts its receipts may give every one a `revised` time.
            is_edit = new.revised > new.time + MINUTE or len(id) > _LONGEST_COUNTER
            is_dated = max(new.revised, old.revised) > -inf and not self._reused
            is_same = is_edit and is_dated and _are_alike(old, new)
        return key if is_same else _later_key(id, new.time)

    def key_of_void(self, id: str, time: float) -> str:
        """The key of the receipt that a void takes, whether or not that has come yet."""
        versions = self._versions(id)
        start, end = time - self._voids_within, time + SAME_RECEIPT
        if taken := [version for version in versions if start <= version[0] <= end]:
            return max((v for v in taken if v[0] <= time + MINUTE), default=taken[0])[1]
        return _later_key(id, time) if versions else id

    def file(self, key: str, new: Receipt) -> bool:
        """Keep a receipt, or a part or revision of it. False if nothing is new."""
        if old := self.get(key):
            if old.voided or new.revised < old.revised:
                return False
            if old.withdrawn and not new.parts.keys().isdisjoint(old.withdrawn):
                return False
            new.fittings, new.counted = old.fittings, old.counted
            new.withdrawn = old.withdrawn + new.withdrawn
            new.additions = old.additions + new.additions
            if new.revised == old.revised and not old.lines:
                new.lines = 0  # Version 0.1.0 stored no count, and this may be only a repeat.
            if "" not in new.parts:
                new.time, new.customer = min(old.time, new.time), old.customer or new.customer
                new.parts, new.attributes = old.parts | new.parts, new.attributes | old.attributes
                new.returned = tuple(dict.fromkeys(old.returned + new.returned))[:MAX_LINES]
                new.refunds = tuple(dict.fromkeys(old.refunds + new.refunds))[:MAX_LINES]
            if len(new.parts) > MAX_PARTS or sum(map(len, new.parts.values())) > MAX_LINES:
                raise ValueError(
                    f"the receipt is past the limit of {MAX_PARTS:,} parts or {MAX_LINES:,} lines"
                )
            if new == old:
                return False
        self.put(key, new)
        return True

    @property
    def _voids_within(self) -> float:
        """Where numbers are reused, a void cannot mean a receipt of an earlier day."""
        return _SAME_DAY if self._reused else inf

    def _versions(self, id: str) -> list[tuple[float, str]]:
        keys = [key for key in (id, *self._reused.get(id, ())) if key in self._receipts]
        return sorted((_dated(self._receipts[key]).time, key) for key in keys)

    def _places(self, start: float, end: float) -> Iterator[tuple[float, str]]:
        return self._order.irange((start, ""), (nextafter(end, inf), ""))

    def _search(
        self, codes: Collection[str], places: Iterable[tuple[float, str]]
    ) -> Iterator[tuple[float, str]]:
        """Pass over the receipts whose bytes hold none of the codes, without decoding them."""
        wanted, receipts = [code.encode() for code in codes], self._receipts
        return (place for place in places if any(map(receipts[place[1]].__contains__, wanted)))

    def _is_indexed(self, time: float) -> bool:
        if self._indexed_since == inf and self._order:
            self._index_recent()
        return time >= self._indexed_since

    def _index_recent(self) -> None:
        self._by_code, self._tried, self._indexed_since = {}, set(), self._order[-1][0] - _RECENT
        for key, receipt in self.between(self._indexed_since, inf):
            self._index_codes(key, receipt)

    def _index_codes(self, key: str, receipt: Receipt) -> None:
        place, by_code = (receipt.time, key), self._by_code
        for code in receipt.codes():
            by_code.setdefault(code, set()).add(place)
        for fitting in receipt.fittings:
            self._tried.update([code for one in fitting.garments for code in (one.tag, one.item)])

    def _note_reuse(self, key: str) -> None:
        if key[-1:] == "Z" and (match := _reused_id(key)):
            self._reused.setdefault(match[1], []).append(key)

    def _delete(self, key: str) -> None:
        del self._receipts[key]
        if self._reused and (match := _reused_id(key)):
            self._reused[match[1]].remove(key)
            if not self._reused[match[1]]:
                del self._reused[match[1]]


def _later_key(id: str, time: float) -> str:
    return f"{id}@{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%MZ}"


def _are_alike(old: Receipt, new: Receipt) -> bool:
    """Whether one may be a revision of the other: they share a product, or one has none."""
    before, after = ({purchase.sku for purchase in one.purchases()} for one in (old, new))
    return not (before and after and before.isdisjoint(after))
