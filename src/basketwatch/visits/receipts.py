"""From a sale to what is kept of it. Names, addresses and unused attributes stop here."""

import secrets
from collections.abc import Sequence
from decimal import Decimal
from math import ceil, inf

from msgspec import Struct

from basketwatch.events.customers import customer_hash, customer_key
from basketwatch.events.types import MAX_TEXT, MAX_UTILITY, Line, Sale
from basketwatch.settings import DAY
from basketwatch.visits.context import Context
from basketwatch.visits.stays import Fitting

MAX_CLASSES = 20_000

_ZERO = Decimal(0)
_LARGEST = Decimal(MAX_UTILITY)


class Purchase(Struct, array_like=True, frozen=True, gc=False):
    sku: str
    item: str
    tag: str | None
    utility: int
    pieces: int = 1


class Receipt(Struct, array_like=True, gc=False):
    time: float
    parts: dict[str, list[Purchase]] = {}
    """A sale that came whole is the one part named ""."""
    attributes: dict[str, str] = {}
    customer: int = 0
    revised: float = -inf
    fittings: list[Fitting] = []
    counted: bool = False
    voided: bool = False
    returned: tuple[str, ...] = ()
    """The tags of its refund lines."""
    refunds: tuple[Purchase, ...] = ()
    """Its refund lines that name no tag."""

    withdrawn: tuple[str, ...] = ()
    """The parts that were taken back for good."""
    lines: int = 0
    """How many lines it came with, the refunded ones too, if it has a `revised` time."""
    additions: tuple[str, ...] = ()
    """The keys of what revisions have added to it: see `additions.py`."""
    added_to: str = ""
    """If it is such an addition, the key of its order."""
    collected: float = -inf

    @property
    def changed(self) -> float:
        return max(self.revised, self.collected)

    def codes(self) -> set[str]:
        """The tags, SKUs and items of its lines, and the tags and items of its fittings."""
        codes = set(self.returned)
        for line in (*self.purchases(), *self.refunds):
            codes.update((line.sku, line.item, line.tag or line.sku))
        for fitting in self.fittings:
            for garment in fitting.garments:
                codes.update((garment.tag, garment.item))
        return codes

    def purchases(self) -> Sequence[Purchase]:
        if len(self.parts) == 1 and "" in self.parts:
            return self.parts[""]
        return [purchase for part in sorted(self.parts) for purchase in self.parts[part]]


class Cashier:
    """Checks each sale against the limits and the assortment, and prices it."""

    def __init__(self, context: Context) -> None:
        settings, ledger = context.settings, context.ledger
        if settings.items.strict and not context.catalog.assortment:
            raise ValueError("`items.strict` needs an assortment under `[master]`")
        self._settings = settings
        self._catalog = context.catalog
        self._classifier = context.classifier
        self._tally, self._barcodes = context.tally, context.barcodes
        self._classes = ledger.table("class", "", float)
        keys = ledger.table("key", "", bytes)
        if settings.visits.customer_key:
            self._key = customer_key(settings.visits.customer_key.value)
        else:
            self._key = keys["customer"] = keys.get("customer") or secrets.token_bytes(32)

    def receipt(self, sale: Sale, time: float, rate: Decimal) -> Receipt:
        """`rate` converts its currency. Raises ValueError with the reason for a reject."""
        attributes = self._attributes(sale)
        purchases = self._purchases(sale, rate)
        self._admit(self._classifier.class_of(sale.store, time, False, attributes), time)
        receipt = Receipt(time, {sale.part or "": purchases}, attributes)
        if len(purchases) < len(sale.lines):
            refunds = [line for line in sale.lines if line.is_refund]
            receipt.returned = tuple(self._catalog.tag(line.epc) for line in refunds if line.epc)
            receipt.refunds = tuple(
                Purchase(self._catalog.sku(line.item), "", None, 0, _pieces(line))
                for line in refunds
                if line.item and not line.epc and line.quantity != _ZERO
            )
        if sale.customer:
            receipt.customer = customer_hash(sale.customer, self._key)
        if sale.revised:
            receipt.revised, receipt.lines = sale.revised.timestamp(), len(sale.lines)
        if sale.collected and sale.collected.timestamp() > time + self._settings.visits.link:
            receipt.collected = sale.collected.timestamp()
        if sale.withdrawn and sale.part:
            receipt.parts, receipt.withdrawn = {sale.part: []}, (sale.part,)
        return receipt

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

    def _purchases(self, sale: Sale, rate: Decimal) -> list[Purchase]:
        catalog = self._catalog
        purchases: list[Purchase] = []
        discounts: list[Purchase] = []
        for line in sale.lines:
            tag = line.epc and catalog.tag(line.epc)
            if line.item:
                sku: str | None = catalog.sku(line.item)
            elif tag:
                sku = catalog.sku_of_tag(tag)
            else:
                raise ValueError("a line has neither `item` nor `epc`")
            _check_numbers(line)
            if line.is_refund:
                self._tally["refund lines"] += 1
            elif sku is None:
                self._tally["unknown tags"] += 1
            elif (item := catalog.item(sku)) is None:
                self._tally["excluded items"] += 1
            else:
                if catalog.lacks_margin(sku):
                    self._tally["lines without a margin"] += 1
                self._barcodes.notice(sku)
                utility = catalog.utility(sku, line, rate)
                if line.amount and line.amount < _ZERO:
                    discounts.append(Purchase(sku, item, tag, utility, pieces=0))
                else:
                    purchases.append(Purchase(sku, item, tag, utility, _pieces(line)))
        if self._settings.items.strict:
            for purchase in purchases:
                if sale.store not in catalog.assortment.get(purchase.sku, (sale.store,)):
                    raise ValueError(f"{purchase.sku!r} is not in the assortment of {sale.store!r}")
        if discounts:
            bought = {purchase.sku for purchase in purchases}
            purchases += [discount for discount in discounts if discount.sku in bought]
        return purchases

    def _admit(self, class_: str, time: float) -> None:
        """Hold the classes in use to their limit, knowing to a day when each was last seen."""
        classes = self._classes
        if class_ not in classes and len(classes) >= MAX_CLASSES:
            raise ValueError(
                f"a new class would pass the limit of {MAX_CLASSES:,}: use fewer `classes.by`"
            )
        if time > classes.get(class_, -inf):
            classes[class_] = time + DAY

    def forget(self, horizon: float) -> None:
        for class_ in [name for name, until in self._classes.items() if until < horizon]:
            del self._classes[class_]


def _pieces(line: Line) -> int:
    return ceil(abs(line.quantity)) if line.quantity else 1


def _check_numbers(line: Line) -> None:
    for number in (line.quantity, line.amount):
        if number and not (number.is_finite() and number.copy_abs() <= _LARGEST):
            raise ValueError(f"a quantity or amount is not a number within ±{MAX_UTILITY:,}")
