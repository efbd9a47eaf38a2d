"""The one spelling of a currency, in which it is compared and stored."""

import re
from decimal import Decimal
from zlib import crc32

from basketwatch.master.settings import MoneySettings

_is_digest = re.compile(r"\?[0-9A-F]{8}").fullmatch


def currency_code(name: str) -> str:
    """Give a short name in upper case, and a digest of any other.

    A long name may be "Euro", or it may be a customer's, from a field that has shifted.

    >>> currency_code("eur"), currency_code("Euro"), currency_code(currency_code("EURO"))
    ('EUR', '?8917F89F', '?8917F89F')
    """
    name = name.upper()
    return name if len(name) <= 3 or _is_digest(name) else f"?{crc32(name.encode()):08X}"


def quotable(code: str) -> str:
    """Give what a message may call a currency."""
    return code if len(code) <= 3 else "OTHER"


def rates_by_code(money: MoneySettings) -> dict[str, Decimal]:
    return {currency_code(name): rate for name, rate in money.rates.items()}
