"""The receipts of one store, for as long as a repeat, a revision or a void could matter.

They are kept encoded: those of the last hours in memory, in time order, and the rest in the
archive. What is read is a copy, so a change counts only once it is `put`.
"""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import inf, nextafter
from statistics import median

from msgspec import Struct, msgpack

from basketwatch.ledger import Section
from basketwatch.settings import DAY, HOUR
from basketwatch.visits import archive
from basketwatch.visits.receipt_ids import id_of
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.stays import Fitting

_RECENT, _FEW = 1.5 * HOUR, 100
_REUSE = "\0reuse"
"""Finds the pages in which an id is used for the second time."""
_TRIED = b"fitting:"
"""Only an encoded receipt with these bytes can hold a fitting."""

Place = tuple[float, str]
"""The time and key of a receipt."""


class _Dated(Struct, array_like=True, gc=False):
    """The first field of a stored receipt."""

    time: float


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Receipt).decode
_dated = msgpack.Decoder(_Dated).decode


class ReceiptBook:
    """A void that comes before its receipt is kept as a receipt that is void."""

    def __init__(self, section: Section, kind: str) -> None:
        self._receipts = section.table(kind, bytes)
        self.archive = archive.Archive(section, kind)
        self._order = sorted((_dated(raw).time, key) for key, raw in self._receipts.items())
        self._reused: dict[str, list[str]] = {}
        """The keys of the later receipts of each id."""
        for key in self._receipts:
            self._note_reuse(key)
        self._by_code: dict[str, dict[str, float]] = {}
        """The keys and times of the recent receipts that have, or had, each code. It is made on
        demand, and of plain dicts, which the garbage collector does not have to walk."""
        self._tried: set[str] = set()
        """Those of the codes that are in their fittings."""
        self._indexed_since = inf

    def __len__(self) -> int:
        return len(self._receipts) + len(self.archive)

    @property
    def in_memory(self) -> int:
        return len(self._receipts)

    @property
    def reuses_ids(self) -> bool:
        return bool(self._reused or self.archive.pages_with(_REUSE))

    def get(self, key: str) -> Receipt | None:
        if key not in self._receipts:
            self._recall(self.archive.pages_with(key))
        stored = self._receipts.get(key)
        return _decode(stored) if stored else None

    def put(self, key: str, receipt: Receipt, *, same_lines: bool = False) -> None:
        time = receipt.time
        if time <= self.archive.end and key not in self._receipts:
            self._recall(self.archive.pages_with(key, time, time))
        stored = self._receipts.get(key)
        if stored is None:
            self._note_reuse(key)
            insort(self._order, (time, key))
        elif not same_lines and (before := _dated(stored).time) != time:
            del self._order[bisect_left(self._order, (before, key))]
            insort(self._order, (time, key))
        self._receipts[key] = _encode(receipt)
        if time > self._indexed_since + 3 * _RECENT:
            self._indexed_since = inf
        elif time >= self._indexed_since:
            self._index(key, receipt, lines=not same_lines)

    def remove(self, key: str) -> None:
        del self._order[bisect_left(self._order, (_dated(self._receipts[key]).time, key))]
        self._delete(key)

    def versions(self, id: str, start: float, end: float) -> tuple[list[Place], bool]:
        """List the receipts of an id, in order, and say whether it has any.

        Where ids are reused, the list may lack those outside this period, which stay on the disk.
        """
        if pages := self.archive.pages_with(id):
            self._recall(self.archive.pages_with(id, start, end) if self.reuses_ids else pages)
        elif id not in self._receipts and id not in self._reused:
            return [], False
        keys = [key for key in (id, *self._reused.get(id, ())) if key in self._receipts]
        places = sorted((_dated(self._receipts[key]).time, key) for key in keys)
        return places, bool(places or self.archive.pages_with(id))

    def read(self, start: float, end: float) -> list[tuple[str, Receipt]]:
        """List the receipts of a period, in order."""
        return [(key, _decode(raw)) for _, key, raw in sorted(self._rows(start, end))]

    def fittings(self, start: float, end: float) -> list[Fitting]:
        """List the fittings that the receipts of a period hold. Only those are decoded."""
        rows = sorted(self._rows(start, end, [_TRIED]))
        return [fitting for _, _, raw in rows for fitting in _decode(raw).fittings]

    def naming(
        self, codes: Collection[str], start: float, end: float, around: float, but: str = ""
    ) -> Iterator[tuple[str, Receipt]]:
        """Give the receipts of a period that have one of these among their `codes`, nearest first.

        Those of the last hours are found by an index, if there is one or they are many.
        Otherwise their bytes are searched.
        """
        receipts = self._receipts
        wants_index = self._indexed_since < inf or len(self._places(start, end)) > _FEW
        if wants_index and self._is_indexed(start):
            found = {place for code in codes for place in self._by_code.get(code, {}).items()}
            rows = [(time, k, receipts.get(k, b"")) for k, time in found if start <= time <= end]
        else:
            rows = self._rows(start, end, [code.encode() for code in codes])
        if len(rows) > 1:
            rows.sort(key=lambda row: (abs(row[0] - around), row))
        for time, key, raw in rows:
            if raw and key != but and (receipt := _decode(raw)).time == time and receipt.has(codes):
                yield key, receipt

    def sale_after_trying(self, tag: str, before: float) -> tuple[str, Receipt] | None:
        """Find the last receipt before a time that sold a tag which was tried on."""
        self._recall(self.archive.pages_with(tag, end=before))
        wanted = tag.encode()
        for _, key in reversed(self._places(-inf, before)):
            if wanted in (raw := self._receipts[key]) and tag in _tried_and_sold(raw):
                return key, _decode(raw)
        return None

    def may_have_tried(self, codes: Collection[str], since: float) -> bool:
        """False if no receipt since this time holds a fitting with one of these tags or items."""
        return not (self._is_indexed(since) and self._tried.isdisjoint(codes))

    def usual_pause(self, time: float) -> float | None:
        """Give the median time between the receipts up to this time, unless there are too few."""
        times, _ = self._times_around(time, 9)
        pauses = [later - earlier for earlier, later in pairwise(times)]
        return median(pauses) if len(pauses) >= 3 else None

    def pause_at(self, time: float) -> tuple[float, float]:
        """Give the times of the last receipt up to this time, and of the first one after it."""
        times, following = self._times_around(time, 1)
        return times[0] if times else -inf, following

    def put_away(self, before: float) -> None:
        count = bisect_left(self._order, (before, ""))
        if count >= archive.FEWEST_ROWS:
            rows = [(time, key, self._receipts[key]) for time, key in self._order[:count]]
            self._drop_first(count)
            self.archive.add(rows, _names)
            if self.archive.end >= self._indexed_since:
                self._indexed_since = inf

    def forget(self, horizon: float) -> None:
        self.archive.forget(horizon)
        self._drop_first(bisect_left(self._order, (horizon, "")))

    def _drop_first(self, count: int) -> None:
        for _, key in self._order[:count]:
            self._delete(key)
        del self._order[:count]

    def _recall(self, pages: list[str]) -> None:
        if pages:
            for time, key, raw in self.archive.take(pages):
                self._receipts[key] = raw
                self._order.append((time, key))
                self._note_reuse(key)
            self._order.sort()

    def _rows(self, start: float, end: float, holding: Sequence[bytes] = ()) -> list[archive.Row]:
        """List the rows of a period, or only those in which any of some bytes are found."""
        rows = [(time, key, self._receipts[key]) for time, key in self._places(start, end)]
        rows += self.archive.rows(start, end, holding)
        if len(holding) == 1:
            return [row for row in rows if holding[0] in row[2]]
        return [row for row in rows if not holding or any(map(row[2].__contains__, holding))]

    def _places(self, start: float, end: float) -> list[Place]:
        order = self._order
        return order[bisect_left(order, (start,)) : bisect_left(order, (nextafter(end, inf),))]

    def _times_around(self, time: float, most: int) -> tuple[list[float], float]:
        """Give the times of the last few receipts up to a time, and of the first one after it."""
        order, old = self._order, self.archive
        at = bisect_left(order, (nextafter(time, inf),))
        times = [time for time, _ in order[max(at - most, 0) : at + 1]]
        if old and (at < most or times[0] <= old.end):
            start = min(old.end_before(time), time) - (DAY if most > 1 else 0)
            rows = old.rows(start if start > -inf else time - DAY, old.start_after(time))
            times = sorted([*times, *(row[0] for row in rows)])
        at = bisect_left(times, nextafter(time, inf))
        return times[max(at - most, 0) : at], times[at] if at < len(times) else inf

    def _is_indexed(self, time: float) -> bool:
        if self._indexed_since == inf and self._order:
            since = max(self._order[-1][0] - _RECENT, nextafter(self.archive.end, inf))
            self._by_code, self._tried, self._indexed_since = {}, set(), since
            for key, receipt in self.read(since, inf):
                self._index(key, receipt, lines=True)
        return time >= self._indexed_since

    def _index(self, key: str, receipt: Receipt, *, lines: bool) -> None:
        codes = [c for one in receipt.fittings for g in one.garments for c in (g.tag, g.item)]
        self._tried.update(codes)
        for line in receipt.lines() if lines else ():
            codes += (line.sku, line.item, line.tag or "")
        time, by_code = receipt.time, self._by_code
        for code in filter(None, codes):
            if code in by_code:
                by_code[code][key] = time
            else:
                by_code[code] = {key: time}

    def _note_reuse(self, key: str) -> None:
        if (id := id_of(key)) != key:
            self._reused.setdefault(id, []).append(key)

    def _delete(self, key: str) -> None:
        del self._receipts[key]
        if self._reused and (id := id_of(key)) != key:
            self._reused[id].remove(key)
            if not self._reused[id]:
                del self._reused[id]


def _tried_and_sold(raw: bytes) -> set[str]:
    if _TRIED not in raw:
        return set()
    receipt = _decode(raw)
    tried = {garment.tag for fitting in receipt.fittings for garment in fitting.garments}
    return tried.intersection([line.tag for line in receipt.purchases()])


def _names(rows: Sequence[archive.Row]) -> set[str]:
    """Give all by which an archived receipt is sought: its key, its id and the tags of a return."""
    keys = {key for _, key, _ in rows}
    if ids := set(map(id_of, keys)) - keys:
        ids.add(_REUSE)
    return keys.union(ids, *[_tried_and_sold(raw) for _, _, raw in rows if _TRIED in raw])
