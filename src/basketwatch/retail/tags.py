"""One identity for a tag in any spelling, and the product that it names.

An SGTIN's identity is its GS1 element string, "(01)GTIN(21)serial": the only form that every
spelling can reach, since a Digital Link does not say how long the company prefix is. Other GS1
tags are known by their pure URN, and the rest by their bits in upper-case hex.
"""

import re
import warnings
from base64 import urlsafe_b64decode
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

from basketwatch.retail import barcodes, sgtin_plus
from basketwatch.retail.barcodes import product_code

__all__ = ["gtin", "identity", "product_code", "trade_item"]

_HEX = re.compile(r"(?:0[xX]|urn:epc:raw:\d+\.x)?([0-9A-Fa-f]+(?:[ :-][0-9A-Fa-f]{2,4}){0,64})")
_PLAIN_SGTIN = re.compile("30[0-9A-Fa-f]{22}").fullmatch
"""The usual spelling, which takes the short way."""
_PYTHON_BYTES = re.compile(r"""b(['"])(.+)\1""")
_PC_WORD = re.compile("3[04]00([0-9A-F]{24})|4[04]00([0-9A-F]{32})")
"""A tag sends its length in words, and a flag for user memory, before its EPC of 96 or 128 bits."""
_SEPARATOR = re.compile("[ :-]")
_BASE64 = re.compile(r"[\w+/-]{16,}={0,2}", re.ASCII)
_SGTIN_URN = re.compile(
    r"urn:epc:(?:id:sgtin:|tag:sgtin-\d+:\d\.)(?=[\d.]{14}\.)(\d{6,12})\.(\d+)\.(.+)",
    re.ASCII | re.IGNORECASE,
)
_TRADE_ITEM = re.compile(
    r"urn:epc:(?:idpat:sgtin|class:lgtin):(?=[\d.]{14}\.)(\d{6,12})\.(\d+)\..+"
    r"|https?://[^?#]*/01/(\d{8}|\d{12,14})(?:[/?#].*)?",
    re.ASCII | re.IGNORECASE,
)

# For each partition value of an SGTIN: the bits of its item reference, and their digits.
_PARTITIONS = ((4, 1), (7, 2), (10, 3), (14, 4), (17, 5), (20, 6), (24, 7))
_SERIAL_BITS = 38
# The first bytes of the other schemes in GS1's Tag Data Standard.
_OTHER_HEADERS = frozenset(f"{header:02X}" for header in range(0x2C, 0x42)) - {"30"}


def identity(epc: str) -> str:
    """The one spelling of a tag. Text that is no known kind of tag is its own identity.

    >>> identity("3034257bf400b7800004cb2f"), identity("urn:epc:id:sgtin:0614141.000734.314159")
    ('(01)00614141007349(21)314159', '(01)00614141007349(21)314159')
    """
    if _PLAIN_SGTIN(epc):
        return _sgtin_96(int(epc, 16)) or epc.upper()
    epc = epc.strip()
    if match := _PYTHON_BYTES.fullmatch(epc):  # As a script prints them.
        epc = match[2]
    if match := _HEX.fullmatch(epc):
        digits = match[1]
        if digits.isalnum():
            return _of_hex(digits.upper())
        if len(digits := _SEPARATOR.sub("", digits)) >= 24:
            return _of_hex(digits.upper())
    if match := _SGTIN_URN.fullmatch(epc):
        return f"(01){_gtin(match[1], match[2])}(21){unquote(match[3])}"
    product, serial = barcodes.gtin_and_serial(barcodes.without_symbology(epc))
    if serial:
        return f"(01){product}(21){serial}"
    if epc.startswith("urn:epc:tag:"):
        return _pure_urn(epc) or epc
    if _BASE64.fullmatch(epc) and len(unpadded := epc.rstrip("=")) % 8 in (0, 3, 6):  # whole words
        return _of_hex(urlsafe_b64decode(unpadded + "==").hex().upper())
    return epc


def gtin(tag: str) -> str | None:
    """The GTIN-14 of a tag's identity, if it is an SGTIN."""
    return tag[4:18] if tag.startswith("(01)") and tag.startswith("(21)", 18) else None


def trade_item(uri: str) -> str | None:
    """The GTIN-14 in a URI that names a product or a lot of it, rather than one piece."""
    if match := _TRADE_ITEM.fullmatch(uri):
        return match[3].zfill(14) if match[3] else _gtin(match[1], match[2])
    return None


def _of_hex(digits: str) -> str:
    # An SGTIN that begins like a PC word and is padded with zeros is not led by one.
    if (led := _PC_WORD.fullmatch(digits)) and (digits[4:6] == "30" or digits[24:] != "0000"):
        digits = led[1] or led[2]
    header = digits[:2]
    if header == "30" and len(digits) >= 24 and not digits[24:].strip("0"):
        return _sgtin_96(int(digits[:24], 16)) or digits
    if header in _OTHER_HEADERS and len(digits) >= 24 and (urn := _pure_urn(digits)):
        return identity(urn)
    return (header >= "F7" and sgtin_plus.element_string(digits)) or digits


def _sgtin_96(bits: int) -> str | None:
    """Header (8 bits), filter (3), partition (3), company and item (44), serial (38)."""
    product = _product(bits >> _SERIAL_BITS)
    return product and f"(01){product}(21){bits & (1 << _SERIAL_BITS) - 1}"


@lru_cache(1 << 17)
def _product(bits: int) -> str | None:
    """The GTIN in the bits before the serial, which all pieces of a product share."""
    partition = bits >> 44 & 7
    if partition == len(_PARTITIONS):
        return None
    item_bits, item_digits = _PARTITIONS[partition]
    company, item = divmod(bits & (1 << 44) - 1, 1 << item_bits)
    prefix, reference = str(company).zfill(13 - item_digits), str(item).zfill(item_digits)
    return _gtin(prefix, reference) if len(prefix) + len(reference) <= 13 else None


def _pure_urn(tag: str) -> str | None:
    """The rarer schemes, from hex or a tag URN, by epcpy: right, but too slow for every tag."""
    epcpy = _epcpy()
    parse = epcpy.tag_uri_to_tag_encodable if ":" in tag else epcpy.hex_to_tag_encodable
    try:
        return str(parse(tag).epc_uri)
    except Exception:  # It raises many kinds of error for bits that fit no scheme.
        return None


@cache
def _epcpy() -> Any:
    with warnings.catch_warnings(action="ignore"):  # Compiling it warns of its escape sequences.
        import epcpy
    return epcpy


def _gtin(prefix: str, reference: str) -> str:
    """The reference's first digit is the indicator, which leads the GTIN."""
    return barcodes.with_check_digit(reference[0] + prefix + reference[1:])
