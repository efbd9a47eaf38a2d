"""Goods that a revision adds to an order, as in an exchange, were sold when it was revised.

    1 March 10:15   order 1001: jeans-30
    3 March 14:10   jeans-32 is tried on
    3 March 14:15   order 1001 is revised: jeans-32 in place of jeans-30
    3 March 14:16   jeans-32 leaves

The order stays one transaction, of 1 March. What was added is also filed as a receipt of 3 March,
an *addition*. That claims fittings and excuses exits like any other, but is no transaction: its
fittings count as its order's.
"""

from collections import Counter
from math import inf

from msgspec import structs

from basketwatch.settings import MINUTE
from basketwatch.visits.receipts import Receipt

MAX_ADDITIONS = 100


def addition(key: str, old: Receipt, new: Receipt) -> Receipt | None:
    """What a whole receipt, `new`, adds to the one that is filed under this key.

    That is more pieces of a product, or a line after those that there were: in an exchange for the
    same product, the old line stays with a quantity of 0.
    """
    is_later = new.revised > max(old.revised, old.time + MINUTE)
    if not is_later or old.voided or len(old.additions) >= MAX_ADDITIONS:
        return None
    had = Counter[tuple[str, str | None]]()
    for purchase in old.purchases():
        had[purchase.sku, purchase.tag] += purchase.pieces
    purchases, added = new.purchases(), []
    is_counted = old.revised > -inf and not old.migrated
    first_appended = len(purchases) - (len(new.lines()) - len(old.lines()) if is_counted else 0)
    for position, purchase in enumerate(purchases):
        goods = purchase.sku, purchase.tag
        kept = min(had[goods], purchase.pieces) if position < first_appended else 0
        had[goods] -= kept
        if kept < purchase.pieces:
            added.append(structs.replace(purchase, quantity=float(purchase.pieces - kept)))
    return Receipt(new.revised, {"": added}, added_to=key) if added else None
