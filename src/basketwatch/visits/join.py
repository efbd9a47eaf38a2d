"""Joins the receipts of one store to its fittings, so that each visit is one transaction.

Whenever a receipt or a fitting comes, goes or changes, the receipts that it concerns give up
their fittings and claim afresh. So it does not matter which of the two came first.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

from msgspec import structs

from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits import transactions
from basketwatch.visits.context import Context
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Retract
from basketwatch.visits.skew import BY_ITEM, BY_TAG, FAR, MAX_SKEW, PRECISION, TO_TILL, Gap, Offsets
from basketwatch.visits.stays import Fitting, Garment, grouped
from basketwatch.visits.stock import Stock
from basketwatch.visits.unclaimed import Clue, Unclaimed, clue, clues

_EARLY = MAX_SKEW + PRECISION
"""How long before a fitting's end its sale may seem to be."""
_NEAR = MAX_SKEW + 10 * MINUTE
_WIDE = {True: FAR, False: HOUR + 10 * MINUTE}
"""How far a sale may be from a fitting, by tag and by item, and still be evidence of an offset."""
_LOST = 6
"""After so many fittings with no sale where it is expected, a room's sales are sought widely."""
_RIVALS = 12
"""An item that is on more receipts than this is shared out among the nearest."""
_AMBIGUOUS = 3
"""An item with so many fittings or receipts in reach is no evidence of an offset."""

Receipts = dict[str, Receipt]


class _Claim(NamedTuple):
    """A line's claim on a fitting that ended, as far as is known, so long before its receipt."""

    by_tag: bool
    shortest: float
    longest: float


_CLAIMS = (
    _Claim(True, 0, inf),
    _Claim(True, -_EARLY, 0),  # A tag is proof, whatever the clocks say.
    _Claim(False, TO_TILL.shortest, TO_TILL.longest),
    _Claim(False, -PRECISION, TO_TILL.shortest),
    _Claim(False, TO_TILL.longest, inf),
    _Claim(False, -_EARLY, -PRECISION),  # A room that seems slow may only be far from the tills.
)
"""The best first."""


class Visits:
    def __init__(self, store: str, context: Context, offsets: Offsets, stock: Stock) -> None:
        self._store, self._context = store, context
        self.offsets, self._stock = offsets, stock
        self._link = float(context.settings.visits.link)
        self._longest = float(context.settings.visits.max_dwell)
        self._scope = context.classifier.scope(store)
        self.receipts = ReceiptBook(context.ledger.table("receipt", store, bytes))
        self.unclaimed = Unclaimed(context.ledger.table("fitting", store, Fitting), self._link)

    def __len__(self) -> int:
        return len(self.receipts) + len(self.unclaimed)

    def count(self, key: str, receipt: Receipt, *, has_rooms: bool) -> None:
        """Make a filed receipt a transaction."""
        purchases, bulk = receipt.purchases(), self._context.settings.items.bulk
        if bulk and len({purchase.item for purchase in purchases}) > bulk:
            self._context.tally["bulk orders"] += 1
            purchases = []
        if not purchases or (receipt.added_to and not self._counted(receipt.added_to)):
            self._withdraw(key, receipt)
            return
        wanted = set(map(clue, purchases)) if has_rooms else set()
        waiting = self.unclaimed.known(wanted)
        if waiting and not receipt.counted:
            self._observe_receipt(receipt.time, waiting)
        rivals = self._rivals(key, receipt, wanted) if wanted else {}
        if waiting or rivals or receipt.fittings:
            self._rejoin(rivals | {key: receipt}, changed=key)
        else:
            self._publish(key, receipt)

    def void(self, key: str, time: float) -> None:
        """Take a receipt back out and free its fittings, or remember the void until it comes."""
        receipt = self.receipts.get(key) or Receipt(time)
        for added in filter(self.receipts.__contains__, receipt.additions):
            self.void(added, time)
        receipt = self.receipts.get(key) or receipt
        voided = Receipt(
            receipt.time,
            fittings=receipt.fittings,
            revised=receipt.revised,
            added_to=receipt.added_to,
        )
        self._withdraw(key, structs.replace(voided, counted=receipt.counted, voided=True))

    def offer(self, fitting: Fitting) -> None:
        """Take a fitting that has closed, in place of any that its stays have given before."""
        fitting.offset = self.offsets.of(_place(fitting), fitting.end)
        own = clues(fitting)
        near = self._near(fitting, own)
        held = (other for receipt in near.values() for other in receipt.fittings)
        known = {other.id: other for other in (*self._with_tags_of(fitting), *held)}.values()
        if old := [other for other in known if _share_a_stay(other, fitting)]:
            garments = [garment for one in (*old, fitting) for garment in one.garments]
            self._replace(old, self._regrouped(fitting.room, garments), near)
        else:
            self._observe_fitting(fitting, own, near)
            self._replace([], [fitting], near)

    def review(self, since: float) -> None:
        """Apply what has been learned of stock and of offsets to the fittings from this time on."""
        receipts = dict(self.receipts.between(since - FAR, inf))
        held = [fitting for receipt in receipts.values() for fitting in receipt.fittings]
        old, new = [], []
        for fitting in (*self.unclaimed.since(since - FAR), *held):
            if fitting.end >= since:
                again = self._regrouped(fitting.room, fitting.garments)
                if not _are_same([fitting], again):
                    old.append(fitting)
                    new += again
        if old:
            start = min(fitting.ended for fitting in old + new) - _EARLY
            self._replace(old, new, {k: r for k, r in receipts.items() if r.time >= start})

    def tries(self, tag: str, since: float) -> Iterator[tuple[str, float]]:
        """The room and first read of each unclaimed try of a tag, in fittings since this time."""
        for fitting in self.unclaimed.between((True, tag), since, inf):
            yield from ((_place(fitting), g.first) for g in fitting.garments if g.tag == tag)

    def expire(self, now: float) -> None:
        for fitting in self.unclaimed.unsold(now):
            self._context.emit(transactions.of_unsold(self._store, fitting, self._context))

    def forget(self, horizon: float) -> None:
        self.unclaimed.forget(horizon)
        self.receipts.forget(horizon)

    def _withdraw(self, key: str, receipt: Receipt) -> None:
        if receipt.counted and not receipt.added_to:
            self._context.emit(Retract(self._scope, self._store, key))
        freed, receipt.fittings, receipt.counted = receipt.fittings, [], False
        self.receipts.put(key, receipt)
        for added in receipt.additions:
            if counted := self._counted(added):
                self._withdraw(added, counted)
        if freed:
            self._publish_order_of(receipt)
        for fitting in freed:
            self._replace([], [fitting], self._near(fitting, clues(fitting)))

    def _near(self, fitting: Fitting, own: set[Clue]) -> Receipts:
        """The receipts that could claim a fitting, or hold an earlier form of it."""
        start, end = fitting.start - fitting.offset - _EARLY, fitting.ended + self._link
        return self._naming(own, fitting.ended, start, end)

    def _naming(
        self, wanted: set[Clue], time: float, start: float, end: float, but: str = ""
    ) -> Receipts:
        """All the receipts of a period with these tags, and the nearest with these items."""
        found: Receipts = {}
        for by_tag, most in ((True, None), (False, _RIVALS)):
            if codes := [code for is_tag, code in wanted if is_tag is by_tag]:
                found.update(islice(self.receipts.naming(codes, start, end, time, but), most))
        return found

    def _with_tags_of(self, fitting: Fitting) -> Iterator[Fitting]:
        for garment in fitting.garments:
            yield from self.unclaimed.between((True, garment.tag), fitting.start - FAR, inf)

    def _rivals(self, key: str, receipt: Receipt, wanted: set[Clue]) -> Receipts:
        """The receipts that hold a fitting to which this one may have a better claim."""
        start, end = receipt.time - self._link - _EARLY, receipt.time + self._link
        if not self.receipts.may_have_tried([code for _, code in wanted], start):
            return {}
        near = self._naming(wanted, receipt.time, start, end, but=key).items()
        return {k: r for k, r in near if any(wanted & clues(f) for f in r.fittings)}

    def _regrouped(self, room: str, garments: Iterable[Garment]) -> list[Fitting]:
        is_stock = self._stock.is_stock
        tried = [g for g in garments if not is_stock(room, g.tag, g.first, g.last, g.strength)]
        fittings = grouped(room, tried, self._longest)
        for fitting in fittings:
            fitting.offset = self.offsets.of(_place(fitting), fitting.end)
        return fittings

    def _replace(self, old: list[Fitting], new: list[Fitting], near: Receipts) -> None:
        """Put some fittings in the place of others, which only these receipts can hold."""
        if _are_same(old, new):
            return
        gone = {fitting.id for fitting in old}
        for id in gone:
            if waiting := self.unclaimed.get(id):
                self._take(waiting)
        for fitting in new:
            if same_start := self.unclaimed.get(fitting.id):
                self._take(same_start)
            self.unclaimed.add(fitting)
        if near:
            self._rejoin({k: r for k, r in near.items() if r.counted and r.purchases()}, gone=gone)

    def _rejoin(self, receipts: Receipts, changed: str = "", gone: Iterable[str] = ()) -> None:
        """Let receipts claim afresh: first all by their best claims, then by the next best."""
        before = {key: receipt.fittings for key, receipt in receipts.items()}
        for receipt in receipts.values():
            for fitting in receipt.fittings:
                if fitting.id not in gone and not self.unclaimed.get(fitting.id):
                    self.unclaimed.add(fitting)
            receipt.fittings = []
        order = sorted(receipts, key=lambda key: (receipts[key].time, key))
        unmet = {key: self.unclaimed.known(map(clue, receipts[key].purchases())) for key in order}
        for claim in _CLAIMS:
            for key in order:
                if unmet[key]:
                    self._claim(receipts[key], unmet[key], claim)
        for key in order:
            receipt = receipts[key]
            receipt.fittings.sort(key=lambda fitting: fitting.id)
            if key == changed or receipt.fittings != before[key]:
                self._publish(key, receipt)

    def _claim(self, receipt: Receipt, unmet: set[Clue], claim: _Claim) -> None:
        """Claim a fitting for each purchase of one kind that no fitting explains so far."""
        time = receipt.time
        start, end = time - min(claim.longest, self._link), time - claim.shortest
        for wanted in sorted([c for c in unmet if c[0] is claim.by_tag], reverse=True):
            fittings = self.unclaimed.between(wanted, start, end) if wanted in unmet else []
            if claim is _CLAIMS[-1]:
                fittings = [fitting for fitting in fittings if fitting.end <= time]
            if fittings:
                self._take(fitting := fittings[0 if claim.shortest < 0 else -1])
                receipt.fittings.append(fitting)
                unmet -= clues(fitting)

    def _take(self, fitting: Fitting) -> None:
        self.unclaimed.remove(fitting)
        if fitting.unsold:
            fitting.unsold = False
            self._context.emit(Retract(self._scope, self._store, fitting.id))

    def _publish(self, key: str, receipt: Receipt) -> None:
        was_counted, receipt.counted = receipt.counted, True
        self.receipts.put(key, receipt)
        if receipt.added_to:
            self._publish_order_of(receipt)
            return
        if was_counted:
            self._context.emit(Retract(self._scope, self._store, key))
        added = filter(None, map(self._counted, receipt.additions)) if receipt.additions else ()
        self._context.emit(transactions.of_receipt(self._store, key, receipt, self._context, added))

    def _publish_order_of(self, added: Receipt) -> None:
        if order := self._counted(added.added_to):
            self._publish(added.added_to, order)

    def _counted(self, key: str) -> Receipt | None:
        receipt = self.receipts.get(key)
        return receipt if receipt and receipt.counted else None

    def _observe_receipt(self, time: float, wanted: set[Clue]) -> None:
        """Show the offsets how long after the fittings of its goods a receipt came."""
        gaps: dict[str, tuple[Fitting, bool]] = {}
        for by_tag, code in sorted(wanted):
            fittings = self.unclaimed.between((by_tag, code), time - FAR, time + FAR)
            fittings = [f for f in fittings if abs(time - f.end) <= _WIDE[by_tag]]
            if by_tag:
                fittings = fittings[-1:]
            elif len(fittings) >= _AMBIGUOUS:
                fittings = [f for f in fittings if abs(time - f.end) <= _NEAR]
            if len(fittings) < _AMBIGUOUS:
                gaps |= {fitting.id: (fitting, by_tag) for fitting in fittings}
        for fitting, by_tag in gaps.values():
            self._observe(fitting, time, by_tag)

    def _observe_fitting(self, fitting: Fitting, own: set[Clue], near: Receipts) -> None:
        """The same, for the receipts that came before their fitting had closed."""
        end = fitting.end
        if self.offsets.miss(_place(fitting)) >= _LOST:
            near = {}
            for by_tag, reach in _WIDE.items():
                near |= self._naming(
                    {c for c in own if c[0] is by_tag}, end, end - reach, end + reach
                )
        sales = [
            (receipt.time, max(shared)[0])
            for receipt in near.values()
            if receipt.counted and (shared := own.intersection(map(clue, receipt.purchases())))
        ]
        for time, by_tag in sales:
            if abs(time - end) <= _WIDE[by_tag] and (by_tag or len(sales) < _AMBIGUOUS):
                self._observe(fitting, time, by_tag)

    def _observe(self, fitting: Fitting, sold: float, by_tag: bool) -> None:
        gap = Gap(fitting.end, sold - fitting.end, BY_TAG if by_tag else BY_ITEM)
        self.offsets.observe(_place(fitting), TO_TILL, gap)


def _place(fitting: Fitting) -> str:
    return fitting.room or "fitting"


def _share_a_stay(one: Fitting, other: Fitting) -> bool:
    if one.room != other.room:
        return False
    return one.id == other.id or any(a.overlaps(b) for a in one.garments for b in other.garments)


def _are_same(these: list[Fitting], those: list[Fitting]) -> bool:
    return [(f.garments, f.offset) for f in these] == [(f.garments, f.offset) for f in those]
