"""Joins the receipts of one store to its fittings, so that each visit is one record.

Whenever a receipt or a fitting comes, goes or changes, the receipts that it concerns give up
their fittings and claim afresh. So it does not matter which of the two came first.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from math import inf
from operator import attrgetter

from msgspec import structs

from basketwatch.ledger import Section
from basketwatch.settings import HOUR
from basketwatch.visits import walks
from basketwatch.visits.claims import EARLY, claims
from basketwatch.visits.context import Context
from basketwatch.visits.outlet import Outlet
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import FAR, TO_TILL, Offsets
from basketwatch.visits.stays import Fitting, Garment, grouped
from basketwatch.visits.stock import Stock
from basketwatch.visits.unclaimed import Clue, Entry, Unclaimed, clue, clues

_LOST = 6
"""After so many fittings with no sale where it is expected, a room's sales are sought widely."""
_RIVALS = 12
"""An item that is on more receipts than this is shared out among the nearest."""

Receipts = dict[str, Receipt]


class Join:
    def __init__(
        self, store: str, section: Section, context: Context, offsets: Offsets, stock: Stock
    ) -> None:
        self._offsets, self._stock, self._tally = offsets, stock, context.tally
        self._link = float(context.settings.visits.link)
        self._longest = float(context.settings.visits.max_dwell)
        self._bulk = context.settings.items.bulk
        self.receipts = ReceiptBook(section, "visit")
        self.unclaimed = Unclaimed(section, self._link)
        self.outlet = Outlet(store, context, self.receipts, self.unclaimed)

    def __len__(self) -> int:
        return len(self.receipts) + len(self.unclaimed)

    def sell(self, key: str, receipt: Receipt, *, has_rooms: bool) -> None:
        """Make a visit of a receipt that has been filed, with the fittings that it claims."""
        purchases = receipt.purchases()
        if has_rooms and len(purchases) < len(receipt.lines()):
            self.outlet.note_returns(receipt, stand=True)
        is_plain = purchases and not (self._bulk or receipt.added_to)
        if not (is_plain or self.may_claim(receipt)):
            self._tally["bulk orders"] += bool(
                purchases and not (receipt.added_to or receipt.published)
            )
            self._withdraw(key, receipt)
            return
        waiting, rivals = None, {}
        if has_rooms:
            self.unclaimed.recall(receipt.time - self._link, receipt.time + EARLY)
            waiting = self.unclaimed.known(wanted := set(map(clue, purchases)))
            if waiting and not receipt.counted:
                for place, gap in walks.to_receipt(receipt.time, waiting, self.unclaimed):
                    self._offsets.observe(place, TO_TILL, gap)
            rivals = self._rivals(key, receipt, wanted)
        receipt.counted = True
        if waiting or rivals or receipt.fittings:
            self._rejoin(rivals | {key: receipt}, changed=key)
        else:
            self.outlet.publish(key, receipt)

    def may_claim(self, receipt: Receipt) -> bool:
        """A refund and a bulk order claim no fittings, nor does an addition to either."""
        items = {line.item for line in receipt.lines() if line.item}
        if not items or (self._bulk and len(items) > self._bulk):
            return False
        return not receipt.added_to or self.outlet.counted(receipt.added_to) is not None

    def void(self, key: str, time: float) -> None:
        """Take a receipt back out and free its fittings, or remember the void until it comes."""
        receipt = self.receipts.get(key) or Receipt(time)
        for added in filter(self.receipts.get, receipt.additions):
            self.void(added, time)
        self.outlet.note_returns(receipt, stand=False)
        old = self.receipts.get(key) or receipt
        voided = Receipt(old.time, revised=old.revised, voided=True, added_to=old.added_to)
        voided.fittings, voided.published = old.fittings, old.published
        self._withdraw(key, voided)

    def offer(self, fitting: Fitting) -> None:
        """Take a fitting that has closed, in place of any that its stays have given before."""
        fitting = self._timed(fitting)
        own = clues(fitting)
        near = self._near(fitting, own)
        known = [f for g in fitting.garments for f in self._with_tag(g.tag, fitting.start - FAR)]
        known += [other for receipt in near.values() for other in receipt.fittings]
        if old := {other.id: other for other in known if other.shares_a_stay(fitting)}:
            garments = [garment for one in (*old.values(), fitting) for garment in one.garments]
            self._replace(list(old.values()), self._regrouped(fitting.room, garments), near)
        else:
            self._learn_from(fitting, own, near)
            self._replace([], [fitting], near)

    def regroup(self, room: str, start: float, end: float, garments: Iterable[Garment]) -> None:
        """Put garments in the place of the same stays, among a room's fittings of a period.

        One with no item only takes its stay away.
        """
        offset, new = self._offsets.of(room or "fitting", end), list(garments)
        low, high = start - offset - self._longest, end - offset + self._longest
        self.unclaimed.recall(low, high)
        near = dict(self.receipts.read(low - EARLY, high + self._link))
        fittings = [entry.fitting for entry in self.unclaimed.read(low, high)]
        fittings += [fitting for receipt in near.values() for fitting in receipt.fittings]
        old = [f for f in fittings if f.room == room and f.start <= end and start <= f.end]
        kept = [g for one in old for g in one.garments if not any(map(g.overlaps, new))]
        regrouped = self._regrouped(room, [garment for garment in (*kept, *new) if garment.item])
        concerned = set[Clue]().union(*map(clues, (*old, *regrouped)))
        codes = {code for _, code in concerned}
        self._replace(old, regrouped, {key: one for key, one in near.items() if one.has(codes)})

    def review(self, since: float) -> None:
        """Apply what has been learned of stock and of offsets to the fittings from this time on."""
        start = since - self._offsets.largest - EARLY
        fittings = [entry.fitting for entry in self.unclaimed.read(start, inf)]
        fittings += self.receipts.fittings(start, inf)
        old = [fitting for fitting in fittings if fitting.end >= since and self._is_stale(fitting)]
        if old:
            new = [again for one in old for again in self._regrouped(one.room, one.garments)]
            earliest = min(fitting.ended for fitting in old + new) - EARLY
            self.unclaimed.recall(earliest, inf)
            self._replace(old, new, dict(self.receipts.read(max(start, earliest), inf)))

    def tries(self, tag: str, since: float) -> Iterator[tuple[str, float]]:
        """Give the room and first read of each unclaimed try of a tag, in fittings since a time."""
        for fitting in self._with_tag(tag, since):
            yield from ((fitting.place, g.first) for g in fitting.garments if g.tag == tag)

    def expire(self, now: float) -> None:
        for fitting in self.unclaimed.overdue(now):
            self.outlet.publish_unsold(Entry(fitting))

    @property
    def reach(self) -> float:
        """Only a late event can change a visit that is older than this."""
        return max(3 * HOUR, self._link + self._longest + HOUR)

    def forget(self, horizon: float) -> None:
        self.unclaimed.forget(horizon)
        self.receipts.forget(horizon)

    def _withdraw(self, key: str, receipt: Receipt) -> None:
        freed, receipt.fittings, receipt.counted = receipt.fittings, [], False
        self.outlet.publish(key, receipt, same_lines=not receipt.voided)
        for added in receipt.additions:
            if counted := self.outlet.counted(added):
                self._withdraw(added, counted)
        for fitting in freed:
            self._replace([], [fitting], self._near(fitting, clues(fitting)))

    def _near(self, fitting: Fitting, own: set[Clue]) -> Receipts:
        """Find the receipts that could claim a fitting, or hold an earlier form of it."""
        start, end = fitting.start - fitting.offset - EARLY, fitting.ended + self._link
        self.unclaimed.recall(start, fitting.ended + self._longest)
        return self._naming(own, fitting.ended, start, end)

    def _naming(
        self, wanted: set[Clue], time: float, start: float, end: float, but: str = ""
    ) -> Receipts:
        """Find all the receipts of a period with these tags, and the nearest with these items."""
        found: Receipts = {}
        for by_tag, most in ((True, None), (False, _RIVALS)):
            if codes := [code for is_tag, code in wanted if is_tag is by_tag]:
                found.update(islice(self.receipts.naming(codes, start, end, time, but), most))
        return found

    def _with_tag(self, tag: str, since: float) -> list[Fitting]:
        return self.unclaimed.between((True, tag), since, inf)

    def _rivals(self, key: str, receipt: Receipt, wanted: set[Clue]) -> Receipts:
        """Find the receipts that hold a fitting to which this one may have a better claim."""
        start, end = receipt.time - self._link - EARLY, receipt.time + self._link
        if not self.receipts.may_have_tried([code for _, code in wanted], start):
            return {}
        near = self._naming(wanted, receipt.time, start, end, but=key).items()
        return {k: r for k, r in near if any(wanted & clues(f) for f in r.fittings)}

    def _is_stock(self, room: str, garment: Garment) -> bool:
        return self._stock.is_stock(
            room, garment.tag, garment.first, garment.last, garment.strength
        )

    def _is_stale(self, fitting: Fitting) -> bool:
        room = fitting.room
        if any(self._is_stock(room, garment) for garment in fitting.garments):
            return True
        return self._timed(fitting) is not fitting

    def _timed(self, fitting: Fitting) -> Fitting:
        offset = self._offsets.of(fitting.place, fitting.end)
        return fitting if offset == fitting.offset else structs.replace(fitting, offset=offset)

    def _regrouped(self, room: str, garments: Iterable[Garment]) -> list[Fitting]:
        tried = [garment for garment in garments if not self._is_stock(room, garment)]
        return list(map(self._timed, grouped(room, tried, self._longest)))

    def _replace(self, old: list[Fitting], new: list[Fitting], near: Receipts) -> None:
        """Put some fittings in the place of others, which only these receipts can hold."""
        if old == new:
            return
        for fitting in (*old, *new):
            if fitting.id in self.unclaimed:
                self.outlet.take(fitting.id)
        for fitting in new:
            self.unclaimed.add(Entry(fitting))
        if near := {key: one for key, one in near.items() if one.counted}:
            self._rejoin(near, gone={fitting.id for fitting in old})

    def _rejoin(self, receipts: Receipts, changed: str = "", gone: Collection[str] = ()) -> None:
        """Let receipts claim afresh, and publish those whose fittings are then different."""
        if len(receipts) > 1:
            receipts = dict(sorted(receipts.items(), key=lambda pair: (pair[1].time, pair[0])))
        before, unclaimed = {key: one.fittings for key, one in receipts.items()}, self.unclaimed
        for receipt in receipts.values():
            unclaimed.recall(receipt.time - self._link, receipt.time + EARLY)
            for fitting in receipt.fittings:
                if fitting.id not in gone and fitting.id not in unclaimed:
                    unclaimed.add(Entry(fitting))
            receipt.fittings = []
        for receipt, fitting in claims(receipts, unclaimed, self._link):
            self.outlet.take(fitting.id)
            receipt.fittings.append(fitting)
        for key, receipt in receipts.items():
            receipt.fittings.sort(key=attrgetter("id"))
            if key == changed or receipt.fittings != before[key]:
                self.outlet.publish(key, receipt)

    def _learn_from(self, fitting: Fitting, own: set[Clue], near: Receipts) -> None:
        """Show the offsets the receipts that came before their fitting had closed."""
        end, place = fitting.end, fitting.place
        if self._offsets.miss(place) >= _LOST:
            near = {}
            for by_tag, reach in walks.WIDE.items():
                wanted = {one for one in own if one[0] is by_tag}
                near |= self._naming(wanted, end, end - reach, end + reach)
        for gap in walks.from_fitting(fitting, own, near.values()) if near else ():
            self._offsets.observe(place, TO_TILL, gap)
