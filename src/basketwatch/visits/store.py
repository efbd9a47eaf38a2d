"""One store: its events wait for the allowed lateness, then are assembled in time order."""

from bisect import bisect_left
from heapq import heappop
from math import inf, nextafter

from msgspec import structs

from basketwatch.ledger import Section
from basketwatch.settings import DAY, HOUR, MINUTE
from basketwatch.visits import saved_reads
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.clock import ChainClock
from basketwatch.visits.context import Context
from basketwatch.visits.fittings import Rooms
from basketwatch.visits.inbox import Inbox
from basketwatch.visits.join import Join
from basketwatch.visits.observations import ClockOffset, Fitted, Paid, Reads, Voided
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Shelf
from basketwatch.visits.revisions import key_of_void
from basketwatch.visits.skew import Device, Offsets
from basketwatch.visits.stays import Sighting
from basketwatch.visits.stock import Stock
from basketwatch.visits.store_state import StoreState

MAX_WAITING = 200_000

_STRIDE, _BATCH = 4 * MINUTE, 256
"""Reads gather for this long, or to this many, unless a receipt or a tick comes sooner."""
_GATHER = 1.0
"""A tick, too, lets them gather for this long. Only a receipt is in a hurry."""
_UNTIDY = 2_000
"""Old receipts go to the archive each hour, or sooner if about so many have come."""
_REVIEW = 10 * MINUTE
"""What is learned of stock and of clocks is applied to past visits at most this often."""


class Store:
    """It is given each event by `take`, and the passing of time by `sweep`.

    An event that is later than allowed is not lost: it is assembled as soon as it is noticed.
    """

    def __init__(self, name: str, context: Context, chain: ChainClock) -> None:
        self.name, self.context, self._chain = name, context, chain
        self._lateness = float(context.settings.visits.lateness)
        self._output = context.output
        section = self.section = Section(context.ledger, name)
        self._saved = section.table("store state", StoreState)
        self._saved_reads = section.table("reads", list[Sighting])
        self.state = structs.replace(self._saved.get("") or StoreState())
        self.state.reads = saved_reads.restore(self._saved_reads, self.state.reads)
        self._stock = Stock(section)
        self.offsets = Offsets(section.table("device", Device), self._report_walks)
        self.rooms = Rooms(name, self.state.rooms, self._stock, section, context)
        self.join = Join(name, section, context, self.offsets, self._stock)
        self.inbox = Inbox(name, self.state, self.join, context)
        self._shelved: set[str] = set()
        self._shelf_day = -inf

    @property
    def watermark(self) -> float:
        return self.state.clock - self._lateness

    @property
    def time(self) -> float:
        """Its clock, moved on by the time for which it has been idle."""
        state = self.state
        return max(state.clock, self._chain.time_after(state.activity) if state.activity else -inf)

    @property
    def assembled_until(self) -> float:
        """Every event before this time has been assembled, unless it comes late."""
        next_read = min(self.state.reads, default=(inf,))[0]
        return min(self.time - self._lateness, self._next_receipt, next_read)

    @property
    def is_empty(self) -> bool:
        return not (self.state.reads or self.state.receipts or len(self.rooms) or len(self.join))

    @property
    def has_rooms(self) -> bool:
        return bool(self.offsets or self.join.unclaimed or len(self.rooms))

    def take(self, arrival: Arrival) -> bool:
        """Use an event whose date is believed, and say whether it is new.

        Raises ValueError with the reason for a reject.
        """
        state = self.state
        self._catch_up()
        if arrival.read:
            state.reads.append(arrival.read)
        elif arrival.id and not self.inbox.take(arrival):
            return False
        else:
            self._move_to(arrival.receipt.time if arrival.receipt else arrival.time)
            if state.receipts:
                due = state.receipts[0][0] + self._lateness
                state.buffer_until = min(state.buffer_until, due)
                state.deadline = min(state.deadline, due)
        is_due = max(arrival.time, state.clock) > state.buffer_until
        if is_due or len(state.reads) > state.buffer_size:
            self._release()
        elif arrival.read:
            return True
        state.activity = self._chain.note(state.activity, state.clock)
        return True

    def sweep(self, *, idle: bool) -> bool:
        """Assemble what is due now that the chain has moved on. Say whether there was anything."""
        state = self.state
        if len(state.reads) > state.sorted_reads:
            self._sort_reads()
        if was_busy := state.is_busy:
            state.is_busy, state.activity = False, self._chain.note(state.activity, state.clock)
        else:
            self._catch_up()
        # Unless the input is idle, a busy store's own events will soon release it.
        if is_due := state.clock > state.deadline and (idle or not was_busy):
            self._release()
        return was_busy or is_due

    def flush(self) -> None:
        """Assemble everything, as if no event will come again."""
        self._sort_reads()
        self._assemble(inf)

    def put_away(self) -> None:
        """Archive the visits that only a late event can still change."""
        self.join.unclaimed.put_away(self._settled(self.state.clock))
        self._put_away_receipts(self.state.clock)

    def tidy(self) -> None:
        """Archive the receipts that were old when the hour began, however much later this is."""
        self.state.is_untidy = False
        self._put_away_receipts(self.state.tidied)

    def forget(self, horizon: float) -> None:
        self.join.forget(min(horizon, self._next_receipt))
        self.rooms.unknown.forget(horizon)

    def save(self) -> None:
        """Give the ledger the state for a checkpoint."""
        state = self.state
        rest = saved_reads.save(self._saved_reads, state.reads, state.sorted_reads)
        self._saved[""] = structs.replace(state, reads=rest)
        self.section.compare()

    @property
    def _next_receipt(self) -> float:
        """The time of the first receipt or void that has not been assembled."""
        return self.state.receipts[0][0] if self.state.receipts else inf

    def _settled(self, now: float) -> float:
        return min(now, self._next_receipt) - self.join.reach

    def _put_away_receipts(self, now: float) -> None:
        self.join.receipts.put_away(self._settled(now))
        self.state.tidy_size = self.join.receipts.in_memory * 5 // 4 + _UNTIDY

    def _catch_up(self) -> None:
        state = self.state
        if state.activity and (time := self._chain.time_after(state.activity)) > state.clock:
            state.clock = time

    def _move_to(self, time: float) -> None:
        state = self.state
        if time > state.latest:
            state.latest = time
            if time > state.clock:
                state.clock = time
        state.is_busy = True

    def _sort_reads(self) -> None:
        """Take account of the reads that were appended."""
        state = self.state
        reads = state.reads
        if len(reads) > (known := state.sorted_reads):
            if not known:
                reads.sort()
            else:
                reads[known:] = sorted(reads[known:])
                if reads[known] < reads[known - 1]:
                    reads.sort()
            state.sorted_reads = len(reads)
            self._move_to(reads[-1][0])
            state.deadline = min(state.deadline, reads[0][0] + _GATHER + self._lateness)

    def _release(self) -> None:
        """Assemble everything that is earlier than the watermark."""
        state, lateness, rooms = self.state, self._lateness, self.rooms
        if state.reads:
            self._sort_reads()
        clock, reads = state.clock, state.reads
        crowded = len(reads) + len(state.receipts) >= MAX_WAITING
        self._assemble(nextafter(clock, inf) if crowded else clock - lateness)
        next_receipt = self._next_receipt
        next_read = reads[0][0] + _GATHER if reads else inf
        review = state.review if state.unreviewed < inf else inf
        waiting = min(next_receipt, next_read, rooms.due, self.join.unclaimed.due, review)
        state.deadline = waiting + lateness
        state.buffer_until = min(clock + _STRIDE, next_receipt + lateness)
        state.buffer_size = 0 if rooms.full else len(reads) * 5 // 4 + _BATCH
        if state.latest >= state.tidied + HOUR:
            if state.is_untidy:
                self.tidy()
            state.tidied, state.is_untidy = state.latest // HOUR * HOUR, True
            self._stock.forget(state.latest - HOUR)
            rooms.unknown.put_away()
            self.join.unclaimed.put_away(self._settled(clock))
        if self.join.receipts.in_memory > state.tidy_size:
            self._put_away_receipts(clock)

    def _report_walks(self, device: str, offset: float | None) -> None:
        self._output.append(ClockOffset(self.name, device, "walks", offset, self.state.rooms.now))

    def _assemble(self, until: float) -> None:
        state, join = self.state, self.join
        receipts = state.receipts
        while receipts and receipts[0][0] < until:
            time, void, name = due = heappop(receipts)
            if receipts and receipts[0] == due:
                continue  # a further part of the same receipt
            self._advance(nextafter(time, inf), time)
            if void:
                receipt = join.receipts.get(key := key_of_void(join.receipts, name, time))
                join.void(key, time)
                if receipt:
                    self._output.append(Voided(self.name, receipt, state.rooms.now))
            elif (receipt := join.receipts.get(name)) and not receipt.voided:
                self._sell(name, receipt)
        self._advance(until, until)
        if (
            state.unreviewed < inf
            or self._stock.changed_since < inf
            or self.offsets.changed_since < inf
        ):
            self._review(until)

    def _advance(self, reads_until: float, now: float) -> None:
        """Assemble the reads before one time, and end what has run out by another."""
        state, rooms = self.state, self.rooms
        if state.reads and state.reads[0][0] < reads_until:
            self._read(reads_until)
        if state.rooms.now < now < inf:
            state.rooms.now = now
        if rooms.due < now:
            rooms.expire(now)
        if rooms.closed:
            self._offer_fittings()
        if self.join.unclaimed.due < now:
            self._review(now)
            self.join.expire(now)

    def _sell(self, key: str, receipt: Receipt) -> None:
        join, rooms = self.join, self.rooms
        if has_rooms := self.has_rooms:
            for purchase in receipt.lines():
                if purchase.tag and purchase.item:
                    rooms.sell(purchase.tag, receipt.time)
            if rooms.closed:
                self._offer_fittings()
                receipt = join.receipts.get(key) or receipt
        self._output.append(Paid(self.name, receipt, self.state.rooms.now))
        join.sell(key, receipt, has_rooms=has_rooms)

    def _review(self, now: float) -> None:
        state, stock, offsets = self.state, self._stock, self.offsets
        since = min(state.unreviewed, stock.changed_since, offsets.changed_since)
        if since == inf:
            return
        state.unreviewed, stock.changed_since, offsets.changed_since = since, inf, inf
        if now >= state.review:
            state.unreviewed, state.review = inf, state.clock + _REVIEW
            self.join.review(since)

    def _read(self, until: float) -> None:
        state = self.state
        waiting = state.reads
        count = bisect_left(waiting, (until,))
        reads = waiting[:count]
        del waiting[:count]
        state.sorted_reads -= count
        now = state.rooms.now
        notable = self.rooms.read(reads)
        self._output.append(Reads(self.name, reads, notable, now))
        for time, epc, zone, _, _, item in notable:
            if zone == "shelf":
                self._shelve(time, epc, item)

    def _shelve(self, time: float, epc: str, code: str) -> None:
        """Say once a day that an item is on this store's shelves."""
        if not self._shelf_day <= time < self._shelf_day + DAY:
            self._shelf_day, self._shelved = time // DAY * DAY, set()
        catalog, classifier = self.context.catalog, self.context.classifier
        sku = catalog.sku(code) if code else catalog.sku_of_tag(catalog.tag(epc))
        if sku is None:
            self.context.tally["unknown tags"] += 1
        elif sku not in self._shelved:
            self._shelved.add(sku)
            if item := catalog.item(sku):
                where = classifier.range_of(self.name, time)
                self._output.append(
                    Shelf(classifier.scope(self.name), item, where, self._shelf_day)
                )

    def _offer_fittings(self) -> None:
        for fitting in self.rooms.closed:
            self._output.append(Fitted(self.name, fitting.end - fitting.start))
            self.join.offer(fitting)
        self.rooms.closed.clear()
