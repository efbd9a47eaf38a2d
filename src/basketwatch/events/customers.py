"""The keyed hash that stands for a customer, and sales with nothing else that is personal."""

import re
from collections.abc import Iterable
from hashlib import blake2b

from msgspec import structs

from basketwatch.events.types import MAX_TEXT, Sale

_is_hash = re.compile(r"\0[0-9]{1,17}").fullmatch


def customer_key(secret: str) -> bytes:
    return blake2b(secret.encode()).digest()


def customer_hash(customer: str, key: bytes) -> int:
    """Hash a sale's `customer`, unless `pseudonymized` has done so. The result is never 0."""
    if _is_hash(customer):
        return int(customer[1:])
    return int.from_bytes(blake2b(customer.encode(), key=key, digest_size=7).digest()) + 1


def pseudonymized(sale: Sale, key: bytes, attributes: Iterable[str]) -> Sale:
    """Copy a sale for storing or passing on: its customer hashed, and only these attributes kept.

    The copy gives the same receipt as the sale, and still does after a round trip through JSON.
    """
    given = sale.attributes or {}
    kept = {name: _plain(given[name]) for name in attributes if name in given}
    customer = sale.customer and f"\0{customer_hash(sale.customer, key)}"
    return structs.replace(sale, customer=customer, attributes=kept or None)


def _plain(value: object) -> object:
    """Of an attribute that will be refused, only enough is kept to have it refused."""
    if value is None or isinstance(value, bool):
        return value
    return {} if isinstance(value, dict | list) or len(str(value)) > MAX_TEXT else str(value)
