"""Reads the stored visits again after a change of catalog or config, a few at a time.

A visit whose products have changed is joined afresh: a receipt and a fitting that only a missing
barcode kept apart become one visit. Of the others, only the transaction may change. How far each
store has come is stored, so a restart goes on from there.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from math import inf, nextafter
from typing import Literal, get_args

from msgspec import Struct, structs

from basketwatch.visits.cashier import Cashier
from basketwatch.visits.claims import EARLY
from basketwatch.visits.context import Assembled, Context
from basketwatch.visits.currencies import Currencies
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Line, Visit
from basketwatch.visits.stays import Fitting
from basketwatch.visits.store import Store

_SLICE = 1_000
"""About so many visits are read at a time. One that changes counts as several."""
_RENEWAL = 30
"""To give a store new settings takes as long as so many visits."""


Depth = Literal["settings", "products", "transactions", "history"]
"""How much is to be done. Each includes those before it: to give a store the new settings; to read
its products again; to derive all its transactions; to give out every visit as well."""
_DEPTHS = get_args(Depth)


class _Cursor(Struct, array_like=True, frozen=True, gc=False):
    time: float
    depth: Depth


class Rederivation:
    def __init__(self, context: Context, cashier: Cashier, currencies: Currencies) -> None:
        self._context, self._cashier, self._currencies = context, cashier, currencies
        self._cursors = context.ledger.table("rederiving", "", _Cursor)

    def __bool__(self) -> bool:
        """Say whether any visits are still to be read."""
        return bool(self._cursors)

    def begin(self, stores: Iterable[str], depth: Depth) -> None:
        for name in stores:
            if (unfinished := self._cursors.get(name)) is None:
                self._cursors[name] = _Cursor(-inf, depth)
            elif depth != "settings":
                self._cursors[name] = _Cursor(-inf, max(depth, unfinished.depth, key=_DEPTHS.index))

    def step(self, store_named: Callable[[str], Store]) -> None:
        """Bring the next slice of visits up to date."""
        work, output = 0, self._context.output
        while self._cursors and work + len(output) < _SLICE:
            name = next(iter(self._cursors))
            cursor, store = self._cursors[name], store_named(name)
            archives = store.join.receipts, store.join.unclaimed, store.rooms.unknown
            work, end = work + _RENEWAL, inf
            if cursor.depth != "settings":
                end = min(one.archive.start_after(cursor.time) for one in archives)
                work += self._period(store, cursor, nextafter(end, -inf))
            if end < inf:
                self._cursors[name] = structs.replace(cursor, time=end)
            else:
                del self._cursors[name]

    def parts(self, store: str, receipt: Receipt) -> dict[str, list[Line]]:
        """Read a receipt's lines again."""
        rate = Decimal(0)
        with suppress(ValueError):  # Only one that is still to be refused can lack a rate.
            rate, _ = self._currencies.rate(store, receipt.currency)
        return self._cashier.reread(receipt, rate)

    def _period(self, store: Store, cursor: _Cursor, end: float) -> int:
        """Bring a period up to date, and return how many visits it has."""
        join, start, catalog = store.join, cursor.time, self._context.catalog
        known = [
            (room, old, new)
            for room, old in store.rooms.unknown.read(start, end)
            if (new := old.reread(catalog)).item
        ]
        store.rooms.unknown.remove((room, old) for room, old, _ in known)
        for room, _, new in known:
            join.regroup(room, new.first, new.last, [new])
        entries, receipts = join.unclaimed.read(start, end), join.receipts.read(start, end)
        fittings = [entry.fitting for entry in entries]
        fittings += [fitting for _, receipt in receipts for fitting in receipt.fittings]
        given = len(self._context.output)
        if self._regroup(store, fittings) | self._reread_lines(store, receipts):
            self._drop_unchanged_visits(store, given, receipts)
            # Joining afresh may have brought fittings here from receipts that are not yet read.
            since = start - self._context.settings.visits.link - EARLY
            fittings = [entry.fitting for entry in join.unclaimed.read(since, end)]
            self._regroup(store, fittings + join.receipts.fittings(since, end))
            entries, receipts = join.unclaimed.read(start, end), join.receipts.read(start, end)
        join.expire(store.assembled_until)
        for entry in entries:
            if entry.published:
                join.outlet.refresh_unsold(entry)
        for key, receipt in receipts:
            if receipt.published and (receipt.fittings or cursor.depth != "products"):
                join.outlet.refresh(key, receipt)
        if cursor.depth == "history":
            output = self._context.output
            output += [join.outlet.unsold_visit(one.fitting) for one in entries if one.published]
            output += [join.outlet.visit(key, one) for key, one in receipts if one.published]
        store.put_away()
        return len(entries) + len(receipts)

    def _drop_unchanged_visits(
        self, store: Store, given: int, before: list[tuple[str, Receipt]]
    ) -> None:
        """A visit need not be given out again if only the way in which it is mined has changed."""
        output, visit = self._context.output, store.join.outlet.visit
        ids = {record.id for record in output[given:] if isinstance(record, Visit)}
        known = {k: _observed(visit(k, one)) for k, one in before if k in ids and one.published}
        kept: list[Assembled] = []
        for record in output[given:]:
            if not isinstance(record, Visit):
                kept.append(record)
            elif known.get(record.id) != (observed := _observed(record)):
                known[record.id] = observed
                kept.append(record)
        output[given:] = kept

    def _regroup(self, store: Store, fittings: list[Fitting]) -> bool:
        """Give fittings the products that their tags now name. Say whether any has changed."""
        catalog, changed = self._context.catalog, False
        for fitting in fittings:
            garments = [garment.reread(catalog) for garment in fitting.garments]
            if garments != fitting.garments:
                changed = True
                for garment in garments:
                    if not garment.item:
                        store.rooms.unknown.add(fitting.room, garment)
                store.join.regroup(fitting.room, fitting.start, fitting.end, garments)
        return changed

    def _reread_lines(self, store: Store, receipts: list[tuple[str, Receipt]]) -> bool:
        """Give receipts the products and utilities that they now have. Say whether any changed."""
        join, changed = store.join, False
        for key, old in receipts:
            parts = self.parts(store.name, old)
            is_stale = parts != old.parts or (old.published and join.may_claim(old) != old.counted)
            if is_stale and (receipt := join.receipts.get(key)):
                changed, receipt.parts = True, parts
                join.receipts.put(key, receipt)
                if receipt.counted or receipt.published:
                    join.sell(key, receipt, has_rooms=store.has_rooms)
        return changed


def _observed(visit: Visit) -> object:
    tries = [(fitting.id, [(g.tag, g.sku) for g in fitting.garments]) for fitting in visit.fittings]
    return [line.sku for line in visit.lines], tries
