"""Takes a store's receipts and voids as they arrive, and queues them for assembly in time order."""

from collections import Counter
from collections.abc import Callable
from heapq import heappush
from math import inf

from msgspec import structs

from basketwatch.settings import DAY
from basketwatch.visits.additions import addition
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.join import Visits
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import FAR, MAX_DEVICES, MAX_SKEW
from basketwatch.visits.store_state import StoreState
from basketwatch.visits.watch import Watch

_LONGEST_CLOSED = 31 * DAY


class Inbox:
    """`hear` tells the store the time of each event that is queued."""

    def __init__(
        self,
        state: StoreState,
        visits: Visits,
        watch: Watch,
        hear: Callable[[float], None],
        tally: Counter[str],
    ) -> None:
        self._state, self._visits, self._watch = state, visits, watch
        self._hear, self._tally = hear, tally
        self.has_news = False
        """Whether the state has changed, though the store has heard nothing."""

    def arrive(self, arrival: Arrival) -> None:
        """Note the order in which an event came, before its date is judged."""
        order = self._state.arrivals
        if arrival.read:
            if len(order.reads) >= MAX_DEVICES:
                order.reads.clear()
            order.reads[arrival.device] = arrival.time
        elif arrival.receipt and arrival.receipt.changed > arrival.time + MAX_SKEW:
            return  # An order that has changed comes long after its time, whatever the clocks say.
        elif arrival.receipt and (order.reads or order.read > -inf):
            order.compare(arrival.time, self._report_arrivals)
            if abs(arrival.time - order.read) > FAR:
                self._watch.excuse(arrival.id, structs.replace(arrival.receipt, time=order.read))
        self.has_news = True

    def file(self, id: str, receipt: Receipt) -> bool:
        """Keep a receipt, or a part or revision of it. False if nothing is new."""
        book = self._visits.receipts
        key = book.key_of(id, receipt)
        is_revision = "" in receipt.parts and key in book
        added = self._addition(key, receipt) if is_revision else None
        if added:
            receipt.additions = (added_key := f"{key}+{added.time:.3f}",)
        if is_new := book.file(key, receipt):
            if receipt.changed > receipt.time + MAX_SKEW:
                self.excuse_later_exits(key, receipt, is_known=is_revision)
            if added:
                # No store's clock is moved by a `revised` time, whose date nothing has judged.
                book.put(added_key, added)
                heappush(self._state.receipts, (added.time, False, added_key))
            self._tally["revised receipts"] += is_revision
            self._wait(receipt.time, key, void=False)
        return is_new

    def excuse_later_exits(self, id: str, order: Receipt, *, is_known: bool) -> None:
        """Goods leave when they are collected. Of an unknown order, such as one that has left the
        window, any of the goods may be what its revision added."""
        for time in sorted({order.collected, -inf if is_known else order.revised}):
            if order.time + MAX_SKEW < time < max(self._state.clock, order.time) + _LONGEST_CLOSED:
                self._watch.excuse(id, structs.replace(order, time=time))

    def void(self, id: str, time: float) -> bool:
        """False if the receipt is void already."""
        book = self._visits.receipts
        if (known := book.get(book.key_of_void(id, time))) and known.voided:
            return False
        self._wait(time, id, void=True)
        return True

    def erase(self, id: str, receipt: Receipt) -> None:
        """Take a receipt out as if it had never come."""
        book = self._visits.receipts
        if (key := book.key_of(id, receipt)) in book:
            self._visits.void(key, receipt.time)
            book.remove(key)

    def _addition(self, key: str, revision: Receipt) -> Receipt | None:
        old = self._visits.receipts.get(key)
        is_believable = revision.revised < self._state.clock + _LONGEST_CLOSED
        return addition(key, old, revision) if old and is_believable else None

    def _wait(self, time: float, name: str, *, void: bool) -> None:
        heappush(self._state.receipts, (time, void, name))
        self._hear(time)

    def _report_arrivals(self, device: str, offset: float | None) -> None:
        """Until the store has a clock, the tills' time serves, unless that may be what is wrong."""
        if self._state.clock > -inf:
            self._watch.clock(device, "arrival", offset, self._state.clock)
        elif abs(offset or 0) < FAR:
            self._watch.clock(device, "arrival", offset, self._state.arrivals.receipt)
