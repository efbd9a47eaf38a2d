"""One store: its events wait for the allowed lateness, then are assembled in time order."""

from bisect import bisect_left
from heapq import heappop
from math import inf, nextafter

from msgspec import structs

from basketwatch.settings import DAY, HOUR, MINUTE
from basketwatch.visits import saved_reads
from basketwatch.visits.context import Context
from basketwatch.visits.fittings import Rooms
from basketwatch.visits.inbox import Inbox
from basketwatch.visits.join import Visits
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Shelf
from basketwatch.visits.skew import Device, Offsets
from basketwatch.visits.stays import Sighting
from basketwatch.visits.stock import Stock
from basketwatch.visits.store_state import StoreState
from basketwatch.visits.watch import Watcher

MAX_WAITING = 200_000

_STRIDE, _BATCH = 2 * MINUTE, 128
"""Reads gather for this long, or to this many, unless a receipt or a tick comes sooner."""
_GATHER = 1.0
"""A tick, too, lets them gather for this long. Only a receipt is in a hurry."""
_REVIEW = 10 * MINUTE
"""What is learned of stock and of clocks is applied to past visits at most this often."""
_TABLES = ("store", "reads", "receipt", "fitting", "room tag", "room level", "device")


class Store:
    """An event that is later than allowed is not lost: it is assembled as soon as it is noticed."""

    def __init__(self, name: str, context: Context, watcher: Watcher) -> None:
        self.name = name
        self._context = context
        self._lateness = float(context.settings.visits.lateness)
        self._table = context.ledger.table("store", name, StoreState)
        self._saved_reads = context.ledger.table("reads", name, list[Sighting])
        self.state = self._table.get("") or StoreState()
        self.state.reads = saved_reads.restore(self._saved_reads, self.state.reads)
        self._changed = False
        self._stock = Stock(name, context.ledger)
        self._offsets = Offsets(context.ledger.table("device", name, Device), self._report_walks)
        self.rooms = Rooms(self.state.rooms, self._stock, context)
        self.visits = Visits(name, context, self._offsets, self._stock)
        self.watch = watcher(name, context, self.visits)
        self.inbox = Inbox(self.state, self.visits, self.watch, self.hear, context.tally)
        self._shelved: set[str] = set()
        self._shelf_day = -inf

    @property
    def watermark(self) -> float:
        return self.state.clock - self._lateness

    @property
    def empty(self) -> bool:
        held = self.state.reads or self.state.receipts or len(self.rooms) or len(self.visits)
        return not held and self.watch.idle

    @property
    def waiting_since(self) -> float:
        """The time of the first receipt or void that has not been assembled."""
        return self.state.receipts[0][0] if self.state.receipts else inf

    def heard(self) -> bool:
        """Whether any event has come since the last call."""
        self._notice()
        heard, self.state.heard = self.state.heard, False
        if heard:
            self._changed = True
        return heard

    def collect(self) -> None:
        """Give the ledger the state for a checkpoint, if it has changed."""
        state = self.state
        if self._changed or self.inbox.has_news or len(state.reads) > state.noticed:
            self._changed = self.inbox.has_news = False
            rest = saved_reads.save(self._saved_reads, state.reads, state.noticed)
            self._table[""] = structs.replace(state, reads=rest)

    def release(self) -> None:
        """Assemble everything that is earlier than the watermark."""
        self._notice()
        state = self.state
        crowded = len(state.reads) + len(state.receipts) >= MAX_WAITING
        self._assemble(nextafter(state.clock, inf) if crowded else self.watermark)
        next_receipt = self.waiting_since
        next_read = state.reads[0][0] + _GATHER if state.reads else inf
        review = state.review if state.unreviewed < inf else inf
        waiting = min(next_receipt, next_read, self.rooms.due, self.visits.unclaimed.due, review)
        state.wake = min(waiting, self.watch.due) + self._lateness
        state.due = min(state.clock + _STRIDE, next_receipt + self._lateness)
        state.capacity = 0 if self.rooms.full else len(state.reads) * 5 // 4 + _BATCH

    def flush(self) -> None:
        """Assemble everything, as if no event will come again."""
        self._notice()
        self._assemble(inf)
        self.watch.finish()

    def forget(self, horizon: float) -> None:
        self.visits.forget(min(horizon, self.waiting_since))

    def close(self) -> None:
        self.watch.close()
        for kind in _TABLES:
            self._context.ledger.drop(kind, self.name)

    def hear(self, time: float) -> None:
        state = self.state
        if time > state.latest:
            if time // HOUR > state.latest // HOUR:
                self._stock.forget(time - HOUR)
            state.latest = time
        if time > state.clock:
            state.clock = time
        state.heard, state.wake = True, -inf
        self._changed = True

    def _notice(self) -> None:
        """Take account of the reads that were appended."""
        state = self.state
        reads, known, wake = state.reads, state.noticed, state.wake
        if len(reads) > known:
            reads[known:] = sorted(reads[known:])
            if known and reads[known] < reads[known - 1]:
                reads.sort()
            state.noticed = len(reads)
            self.hear(reads[-1][0])
            state.wake = min(wake, reads[0][0] + _GATHER + self._lateness)

    def _report_walks(self, device: str, offset: float | None) -> None:
        self.watch.clock(device, "walks", offset, self.state.rooms.now)

    def _assemble(self, until: float) -> None:
        receipts, visits, rooms = self.state.receipts, self.visits, self.state.rooms
        while receipts and receipts[0][0] < until:
            time, void, name = due = heappop(receipts)
            if receipts and receipts[0] == due:
                continue  # a further part of the same receipt
            self._read(nextafter(time, inf))
            self._close_fittings(time)
            if void:
                receipt = visits.receipts.get(key := visits.receipts.key_of_void(name, time))
                visits.void(key, time)
                if receipt:
                    self.watch.void(receipt, rooms.now)
            elif (receipt := visits.receipts.get(name)) and not receipt.voided:
                self._sell(name, receipt)
        self._read(until)
        self._close_fittings(until)
        if self.watch.due <= until < inf:
            self.watch.advance(until)
        self._review(until)
        self._changed = True

    def _sell(self, key: str, receipt: Receipt) -> None:
        visits = self.visits
        if has_rooms := len(self.rooms) or len(visits.unclaimed) or self._offsets:
            for purchase in receipt.purchases():
                if purchase.tag:
                    self.rooms.sell(purchase.tag, receipt.time)
            if self.rooms.closed:
                self._close_fittings(receipt.time)
                receipt = visits.receipts.get(key) or receipt
        self.watch.sell(receipt, self.state.rooms.now)
        visits.count(key, receipt, has_rooms=bool(has_rooms))

    def _review(self, now: float) -> None:
        state, stock, offsets = self.state, self._stock, self._offsets
        since = min(state.unreviewed, stock.changed_since, offsets.changed_since)
        if since == inf:
            return
        state.unreviewed, stock.changed_since, offsets.changed_since = since, inf, inf
        if now >= state.review:
            state.unreviewed, state.review = inf, state.clock + _REVIEW
            self.visits.review(since)

    def _read(self, until: float) -> None:
        waiting = self.state.reads
        if not waiting or waiting[0][0] >= until:
            return
        count = bisect_left(waiting, (until,))
        reads = waiting[:count]
        del waiting[:count]
        self.state.noticed -= count
        now = self.state.rooms.now
        notable = self.rooms.read(reads)
        self.watch.read(reads, notable, now)
        for time, epc, zone, _, _, item in notable:
            if zone != "shelf":
                continue
            if time < self._shelf_day or time >= self._shelf_day + DAY:
                self._shelf_day, self._shelved = time // DAY * DAY, set()
            self._shelve(time, epc, item)

    def _shelve(self, time: float, epc: str, code: str) -> None:
        """Say once a day that an item is on this store's shelves."""
        catalog, classifier = self._context.catalog, self._context.classifier
        sku = catalog.sku(code) if code else catalog.sku_of_tag(catalog.tag(epc))
        if sku is None:
            self._context.tally["unknown tags"] += 1
        elif sku not in self._shelved:
            self._shelved.add(sku)
            if item := catalog.item(sku):
                where = classifier.range_of(self.name, time)
                self._context.emit(Shelf(classifier.scope(self.name), item, where, self._shelf_day))

    def _close_fittings(self, now: float) -> None:
        rooms, visits = self.rooms, self.visits
        rooms.expire(now)
        for fitting in rooms.closed:
            visits.offer(fitting)
        rooms.closed.clear()
        if visits.unclaimed.due < now:
            self._review(now)
            visits.expire(now)
