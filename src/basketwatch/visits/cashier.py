"""From a sale to what is kept of it. Names, addresses and unused attributes stop here."""

import secrets
from decimal import Decimal
from functools import lru_cache
from math import inf

from msgspec import structs

from basketwatch.events import types
from basketwatch.events.customers import customer_hash, customer_key
from basketwatch.events.types import MAX_TEXT, MAX_UTILITY, Sale
from basketwatch.master.money import currency_code
from basketwatch.settings import DAY
from basketwatch.visits.context import Context
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.records import Line

MAX_CLASSES = 20_000


class Cashier:
    """Checks each sale against the limits and the assortment, and reads it by the catalog."""

    def __init__(self, context: Context) -> None:
        settings, ledger = context.settings, context.ledger
        self._settings = settings
        self._catalog = context.catalog
        self._classifier = context.classifier
        self._tally, self._barcodes = context.tally, context.barcodes
        self._classes = ledger.table("class", "", float)
        self._product = lru_cache(1 << 17)(self._look_up)
        self._utility = lru_cache(1 << 15)(self._work_out)
        self._by_margin = settings.items.utility == "margin"
        keys = ledger.table("key", "", bytes)
        if settings.visits.customer_key:
            self._key = customer_key(settings.visits.customer_key.value)
        else:
            self._key = keys["customer"] = keys.get("customer") or secrets.token_bytes(32)

    def receipt(self, sale: Sale, time: float, rate: Decimal) -> Receipt:
        """`rate` converts its currency. Raises ValueError with the reason for a reject."""
        attributes = self._attributes(sale) if self._classifier.attributes else {}
        lines = [self._line(line, rate) for line in sale.lines]
        if self._settings.items.strict:
            self._check_assortment(sale.store, lines)
        self._admit(self._classifier.class_of(sale.store, time, False, attributes), time)
        receipt = Receipt(time, {sale.part or "": _without_coupons(lines)}, attributes)
        if sale.customer:
            receipt.customer = customer_hash(sale.customer, self._key)
        if sale.currency:
            receipt.currency = currency_code(sale.currency)
        if sale.revised:
            receipt.revised = sale.revised.timestamp()
        if sale.collected and sale.collected.timestamp() > time + self._settings.visits.link:
            receipt.collected = sale.collected.timestamp()
        if sale.withdrawn and sale.part:
            receipt.parts, receipt.withdrawn = {sale.part: []}, (sale.part,)
        return receipt

    def reread(self, receipt: Receipt, rate: Decimal) -> dict[str, list[Line]]:
        """Give a stored receipt's parts as the present catalog and settings read them."""
        keeps_margins = receipt.migrated and self._by_margin

        def again(line: Line) -> Line:
            try:
                new, _ = self._read(line.code, line.tag, line.quantity, line.amount, rate)
            except ValueError:  # It is now worth more than the limit, and too late to refuse.
                return structs.replace(line, item="", utility=0)
            is_unknown = keeps_margins and line.amount is None
            return structs.replace(new, utility=line.utility) if is_unknown else new

        return {
            part: _without_coupons(list(map(again, lines))) for part, lines in receipt.parts.items()
        }

    def forget(self, horizon: float) -> None:
        for class_ in [name for name, until in self._classes.items() if until < horizon]:
            del self._classes[class_]

    def _line(self, sent: types.Line, rate: Decimal) -> Line:
        if not (sent.item or sent.epc):
            raise ValueError("a line has neither `item` nor `epc`")
        amount = None if sent.amount is None else _number(sent.amount)
        is_negative = amount is not None and amount < 0
        if sent.quantity is None:
            quantity = -1.0 if is_negative else 1.0
        elif not (quantity := _number(sent.quantity)):
            amount = None
        elif quantity > 0 and is_negative:
            quantity = 0.0
        tag = sent.epc and self._catalog.tag(sent.epc)
        line, is_whole = self._read(sent.item or "", tag, quantity, amount, rate)
        if line.item:
            if not is_whole:
                self._barcodes.notice(line.sku)
                if self._catalog.lacks_margin(line.sku):
                    self._tally["lines without a margin"] += 1
        elif line.is_refund:
            self._tally["refund lines"] += 1
        else:
            self._tally["excluded items" if line.sku else "unknown tags"] += 1
        return line

    def _read(
        self, code: str, tag: str | None, quantity: float, amount: float | None, rate: Decimal
    ) -> tuple[Line, bool]:
        """Give a line, and say whether the catalog has all that it should of its product."""
        sku, item, is_whole = self._product(code or self._catalog.code_of_tag(tag or ""))
        if not item or (quantity <= 0 and Line(code, tag, quantity, amount).is_refund):
            return Line(code, tag, quantity, amount, sku), is_whole
        utility = self._utility(sku if self._by_margin else "", quantity, amount, rate)
        return Line(code, tag, quantity, amount, sku, item, utility), is_whole

    def _look_up(self, code: str | None) -> tuple[str, str, bool]:
        catalog = self._catalog
        sku, item = catalog.read(code, "") if code else ("", "")
        return sku, item, not (catalog.lacks_barcode(sku) or catalog.lacks_margin(sku))

    def _work_out(self, sku: str, quantity: float, amount: float | None, rate: Decimal) -> int:
        """A float gives back the decimal that it was made from, if that has up to 15 digits."""
        worth = Decimal(repr(amount or 0)) * rate
        return self._catalog.utility(sku, Decimal(repr(quantity)), worth)

    def _attributes(self, sale: Sale) -> dict[str, str]:
        attributes = {}
        for name in self._classifier.attributes:
            value = (sale.attributes or {}).get(name)
            if value is None or value == "":
                self._tally[f"sales without {name}"] += 1
            elif isinstance(value, dict | list) or len(str(value)) > MAX_TEXT:
                raise ValueError(
                    f"attribute {name!r} must be text of at most {MAX_TEXT} characters"
                )
            else:
                attributes[name] = str(value).lower() if isinstance(value, bool) else str(value)
        return attributes

    def _check_assortment(self, store: str, lines: list[Line]) -> None:
        for line in lines:
            is_bought = line.item and line.quantity
            if is_bought and store not in self._catalog.assortment.get(line.sku, (store,)):
                raise ValueError(f"{line.sku!r} is not in the assortment of {store!r}")

    def _admit(self, class_: str, time: float) -> None:
        """Hold the classes in use to their limit, knowing to a day when each was last seen."""
        classes = self._classes
        if time <= classes.get(class_, -inf):
            return
        if class_ not in classes and len(classes) >= MAX_CLASSES:
            raise ValueError(
                f"a new class would pass the limit of {MAX_CLASSES:,}: use fewer `classes.by`"
            )
        classes[class_] = time + DAY


def _number(value: Decimal) -> float:
    if value.is_finite() and -MAX_UTILITY <= (number := float(value)) <= MAX_UTILITY:
        return number
    raise ValueError(f"a quantity or amount is not a number within ±{MAX_UTILITY:,}")


def _without_coupons(lines: list[Line]) -> list[Line]:
    """A discount on a product that the receipt does not buy is mined as nothing."""
    for line in lines:
        if not line.quantity:
            break
    else:
        return lines
    bought = {line.sku for line in lines if line.item and line.quantity}
    return [
        line if line.sku in bought else structs.replace(line, item="", utility=0) for line in lines
    ]
