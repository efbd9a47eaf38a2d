"""Stores each change to one store's visits, and gives it out. Neither is done without the other."""

from zlib import crc32

from msgspec import msgpack, structs

from basketwatch.master.money import currency_code
from basketwatch.visits.context import Context
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.receipts import Published, Receipt
from basketwatch.visits.records import Add, Cancelled, Retract, Visit
from basketwatch.visits.stays import Fitting
from basketwatch.visits.transactions import transaction
from basketwatch.visits.unclaimed import Entry, Unclaimed

_encode = msgpack.Encoder().encode


class Outlet:
    def __init__(
        self, store: str, context: Context, receipts: ReceiptBook, unclaimed: Unclaimed
    ) -> None:
        self._store, self._context, self._output = store, context, context.output
        self._receipts, self._unclaimed = receipts, unclaimed
        self._currency = currency_code(context.classifier.facts(store).currency or "") or None

    def publish(self, key: str, receipt: Receipt, *, same_lines: bool = True) -> None:
        """Store a receipt, and give out its visit. That of an addition is its order's."""
        if receipt.added_to or not any(receipt.parts.values()):
            self._cancel(key, receipt.published)
            receipt.published = None
        else:
            if (before := receipt.published) and before.time != receipt.time:
                self._output.append(Cancelled(self._store, key, before.time))
            self._output.append(visit := self.visit(key, receipt))
            receipt.published = self._derive(visit, receipt.published, receipt.brought_back)
        self._receipts.put(key, receipt, same_lines=same_lines)
        if receipt.added_to and (order := self.counted(receipt.added_to)):
            self.publish(receipt.added_to, order)

    def publish_unsold(self, entry: Entry) -> None:
        self._output.append(visit := self.unsold_visit(entry.fitting))
        self._unclaimed.publish(entry.fitting, self._derive(visit, entry.published))

    def refresh(self, key: str, receipt: Receipt) -> None:
        """Give out a receipt's transaction again, if it has changed though the visit has not."""
        if (before := receipt.published) is None or before.time != receipt.time:
            return  # It is waiting to be assembled.
        receipt.published = self._derive(self.visit(key, receipt), before, receipt.brought_back)
        if receipt.published != before:
            self._receipts.put(key, receipt, same_lines=True)

    def refresh_unsold(self, entry: Entry) -> None:
        fitting = entry.fitting
        if (now := self._derive(self.unsold_visit(fitting), entry.published)) != entry.published:
            self._unclaimed.recall(fitting.ended, fitting.ended)
            self._unclaimed.publish(fitting, now)

    def take(self, id: str) -> None:
        """Take a fitting from the unclaimed ones. If it was a visit of its own, it is no more."""
        self._cancel(id, self._unclaimed.remove(id).published)

    def note_returns(self, refund: Receipt, *, stand: bool) -> None:
        """Tell each sale after a try that this refund takes its tag back, or no longer does."""
        for tag in refund.returned():
            key, sale = self._receipts.sale_after_trying(tag, refund.time - 1) or ("", None)
            if sale and sale.published and (tag in sale.brought_back) != stand:
                sale.brought_back = tuple(sorted({*sale.brought_back} ^ {tag}))
                self._receipts.put(key, sale, same_lines=True)
                self.refresh(key, sale)

    def counted(self, key: str) -> Receipt | None:
        receipt = self._receipts.get(key)
        return receipt if receipt and receipt.counted else None

    def visit(self, key: str, receipt: Receipt) -> Visit:
        """The fittings that a receipt's additions have claimed count as its own."""
        fittings = receipt.fittings
        for added in map(self.counted, receipt.additions if receipt.counted else ()):
            if added:
                fittings = fittings + [structs.replace(f, sold=added.time) for f in added.fittings]
        lines, currency = receipt.lines(), receipt.currency or self._currency
        others = receipt.customer, receipt.attributes, currency
        return Visit(self._store, key, receipt.time, lines, fittings, *others)

    def unsold_visit(self, fitting: Fitting) -> Visit:
        return Visit(self._store, fitting.id, fitting.end, fittings=(fitting,))

    def _derive(
        self, visit: Visit, before: Published | None, brought_back: tuple[str, ...] = ()
    ) -> Published:
        """Give out a visit's transaction, unless it is the one that was given out before."""
        add = transaction(visit, self._context, brought_back)
        now = published(visit.time, add)
        if now == before:
            return now
        if add and before and structs.replace(before, hidden=now.hidden) == now:
            add = structs.replace(add, amends=True)
        elif before and before.scope is not None:
            self._output.append(Retract(before.scope, self._store, visit.id))
        if add:
            self._output.append(add)
        return now

    def _cancel(self, id: str, before: Published | None) -> None:
        if before:
            self._output.append(Cancelled(self._store, id, before.time))
            if before.scope is not None:
                self._output.append(Retract(before.scope, self._store, id))


def published(time: float, add: Add | None) -> Published:
    if add is None:
        return Published(time)
    shown = add.class_, add.items, add.utilities, add.tried
    hidden = add.customer, add.fittings, add.returned, add.skus, add.tried_skus
    return Published(time, add.scope, crc32(_encode(shown)), crc32(_encode(hidden)))
