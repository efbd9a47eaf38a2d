"""Takes a store's receipts and voids as they arrive, and queues them for assembly in time order."""

from heapq import heappush
from math import inf

from msgspec import structs

from basketwatch.settings import DAY
from basketwatch.visits import revisions
from basketwatch.visits.additions import addition
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.context import Context
from basketwatch.visits.join import Join
from basketwatch.visits.observations import ClockOffset, Excuse
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import FAR, MAX_DEVICES, MAX_SKEW
from basketwatch.visits.store_state import StoreState

_LONGEST_CLOSED = 31 * DAY


class Inbox:
    def __init__(self, store: str, state: StoreState, join: Join, context: Context) -> None:
        self._store, self._state, self._join, self._book = store, state, join, join.receipts
        self._output, self._tally = context.output, context.tally

    def note_order(self, arrival: Arrival) -> None:
        """Note the order in which an event came, before its date is judged."""
        order, receipt = self._state.arrivals, arrival.receipt
        if arrival.read:
            if len(order.reads) >= MAX_DEVICES:
                order.reads.clear()
            order.reads[arrival.device] = arrival.time
        elif not (receipt and (order.reads or order.read > -inf)):
            return
        # An order that has changed comes long after its time, whatever the clocks say.
        elif receipt.changed <= arrival.time + MAX_SKEW:
            for device, offset in order.compare(arrival.time):
                self._report(device, offset)
            if abs(arrival.time - order.read) > FAR:
                self._excuse(arrival.id, receipt, order.read)

    def take(self, arrival: Arrival) -> bool:
        """Keep a void, a receipt, or a part or revision of one. False if nothing is new."""
        if arrival.receipt:
            return self._file(arrival.id, arrival.receipt)
        known = self._book.get(revisions.key_of_void(self._book, arrival.id, arrival.time))
        if known and known.voided:
            return False
        heappush(self._state.receipts, (arrival.time, True, arrival.id))
        return True

    def excuse_later_exits(self, id: str, order: Receipt, *, is_known: bool) -> None:
        """Goods leave when they are collected. Of an unknown order, such as one that has left the
        window, any of the goods may be what its revision added."""
        for time in sorted({order.collected, -inf if is_known else order.revised}):
            if order.time + MAX_SKEW < time < max(self._state.clock, order.time) + _LONGEST_CLOSED:
                self._excuse(id, order, time)

    def erase(self, id: str, receipt: Receipt) -> None:
        """Take a receipt out as if it had never come."""
        key, known = revisions.identify(self._book, id, receipt)
        if known:
            self._join.void(key, receipt.time)
            self._book.remove(key)

    def _file(self, id: str, receipt: Receipt) -> bool:
        key, old = revisions.identify(self._book, id, receipt)
        is_revision, added = bool(old) and "" in receipt.parts, None
        if old:
            if is_revision and receipt.revised < self._state.clock + _LONGEST_CLOSED:
                added = addition(key, old, receipt)
            if added:
                receipt.additions = (f"{key}+{added.time:.3f}",)
            if not revisions.merge(old, receipt):
                return False
            self._tally["revised receipts"] += is_revision
        self._book.put(key, receipt)
        if receipt.changed > receipt.time + MAX_SKEW:
            self.excuse_later_exits(key, receipt, is_known=is_revision)
        if added:  # No store's clock is moved by a `revised` time, whose date nothing has judged.
            self._book.put(receipt.additions[-1], added)
            heappush(self._state.receipts, (added.time, False, receipt.additions[-1]))
        heappush(self._state.receipts, (receipt.time, False, key))
        return True

    def _excuse(self, id: str, receipt: Receipt, time: float) -> None:
        self._output.append(Excuse(self._store, id, structs.replace(receipt, time=time)))

    def _report(self, device: str, offset: float | None) -> None:
        """Until the store has a clock, the tills' time serves, unless that may be what is wrong."""
        state = self._state
        if state.clock > -inf or abs(offset or 0) < FAR:
            now = state.clock if state.clock > -inf else state.arrivals.receipt
            self._output.append(ClockOffset(self._store, device, "arrival", offset, now))
