"""Whether a receipt is new, or repeats, revises or completes one that has come before."""

from math import inf

from basketwatch.events.types import MAX_LINES
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.receipt_ids import later_key
from basketwatch.visits.receipts import Receipt

MAX_PARTS = 2_000

SAME_RECEIPT = 6 * HOUR
"""An id that comes again with a time further off than this is another receipt's."""
_SAME_DAY = 16 * HOUR
_LONGEST_COUNTER = 8


def identify(book: ReceiptBook, id: str, new: Receipt) -> tuple[str, Receipt | None]:
    """Find the known receipt that this one repeats or revises, with its key, or else a new key."""
    versions, is_taken = book.versions(id, new.time - SAME_RECEIPT, new.time + _SAME_DAY)
    if versions:
        _, key = min(versions, key=lambda version: abs(version[0] - new.time))
        if (old := book.get(key)) and _is_same(book, id, old, new):
            return key, old
    if not is_taken:
        return id, None
    key = later_key(id, new.time)
    return key, book.get(key)


def key_of_void(book: ReceiptBook, id: str, time: float) -> str:
    """Give the key of the receipt that a void takes, whether or not that has come yet."""
    start, end = time - _voids_within(book), time + SAME_RECEIPT
    versions, is_taken = book.versions(id, start, end)
    if taken := [version for version in versions if start <= version[0] <= end]:
        return max((v for v in taken if v[0] <= time + MINUTE), default=taken[0])[1]
    return later_key(id, time) if is_taken else id


def merge(old: Receipt, new: Receipt) -> bool:
    """Give a receipt what it takes over from its earlier form. False if nothing is new."""
    if old.voided or new.revised < old.revised:
        return False
    if old.withdrawn and not new.parts.keys().isdisjoint(old.withdrawn):
        return False
    new.fittings, new.counted, new.published = old.fittings, old.counted, old.published
    new.brought_back = old.brought_back
    new.withdrawn, new.additions = old.withdrawn + new.withdrawn, old.additions + new.additions
    if "" not in new.parts:
        new.time, new.customer = min(old.time, new.time), old.customer or new.customer
        new.parts, new.attributes = old.parts | new.parts, new.attributes | old.attributes
        new.currency, new.migrated = old.currency or new.currency, old.migrated
    if len(new.parts) > MAX_PARTS or sum(map(len, new.parts.values())) > MAX_LINES:
        raise ValueError(
            f"the receipt is past the limit of {MAX_PARTS:,} parts or {MAX_LINES:,} lines"
        )
    return _as_in_format_1(new) != _as_in_format_1(old) if old.migrated else new != old


def _is_same(book: ReceiptBook, id: str, old: Receipt, new: Receipt) -> bool:
    apart = abs(old.time - new.time)
    if apart <= MINUTE:
        return True
    if apart <= SAME_RECEIPT:
        return "" not in new.parts or new.revised > -inf or _are_alike(old, new)
    if old.voided and new.time < old.time < new.time + _voids_within(book):
        return True
    # A till that counts its receipts may give every one a `revised` time.
    is_edit = new.revised > new.time + MINUTE or len(id) > _LONGEST_COUNTER
    is_dated = max(new.revised, old.revised) > -inf and not book.reuses_ids
    return is_edit and is_dated and _are_alike(old, new)


def _voids_within(book: ReceiptBook) -> float:
    """Where numbers are reused, a void cannot mean a receipt of an earlier day."""
    return _SAME_DAY if book.reuses_ids else inf


def _are_alike(old: Receipt, new: Receipt) -> bool:
    """Say whether one may be a revision of the other: they share a product, or one has none."""
    before, after = ({purchase.sku for purchase in one.purchases()} for one in (old, new))
    return not (before and after and before.isdisjoint(after))


def _as_in_format_1(receipt: Receipt) -> object:
    purchases = sorted((line.sku, line.tag or "", line.utility) for line in receipt.purchases())
    others = receipt.attributes, receipt.customer, receipt.revised, receipt.withdrawn
    return receipt.time, purchases, set(receipt.returned()), others
