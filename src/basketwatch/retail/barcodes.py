"""One code for a product, however a till or a catalog spells its barcode.

That code is the GTIN-14, which is also what a tag holds. Many shops number their own goods with
digits, and one such number in ten has a right check digit by chance. So a spelling that could be a
shop's own number counts as a barcode only where the catalog has that barcode.
"""

import re
from urllib.parse import unquote

_SYMBOLOGY = re.compile(r"\](?:E[034]|C1|e0|d[12]|Q[13]|I[01]|J1)")
"""What a scanner may put in front of a GS1 barcode, to say which kind it read (ISO/IEC 15424)."""
_SEPARATOR = "\x1d"
_BRACKETED = re.compile(r"\((\d{2,4})\)(.+?)(?=\(\d{2,4}\)|$)", re.ASCII)
_FIELD = re.compile(
    r"(0[12]\d{14}|1[1-35-7]\d{6}|20\d\d|3[1-6]\d{8}|41\d{14}"
    r"|(?:10|2[1-5]|3[079]|4[023]|[7-9]\d)[^\x1d]+)\x1d?",
    re.ASCII,
)
"""A field of an element string. Those of a predefined length need no separator after them."""
_DIGITAL_LINK = re.compile(
    r"https?://[^?#]*/01/(\d{8}|\d{12,14})(?:/(?:22|10)/[^/?#]+)*(?:/21/([^/?#]+))?/?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)
_ADD_ON = re.compile(r"\d{12,13}[ +-]?(?:\d\d|\d{5})", re.ASCII)
_WEIGHED = re.compile("002|02[1-9]").match
_DIGITS = re.compile(r"\d{6,18}", re.ASCII).fullmatch


def product_code(code: str) -> str:
    """A barcode as its GTIN-14. Any other code is unchanged, and so is one of eight digits.

    >>> product_code("614141007349"), product_code("]d201006141410073491727010121A7")
    ('00614141007349', '00614141007349')
    """
    scanned = code.strip()
    if symbology := _SYMBOLOGY.match(scanned):
        scanned = scanned[symbology.end() :]
        if symbology[0] == "]E3":  # An EAN-13 with the two or five digits of an add-on after it.
            scanned = scanned[:13]
        if len(scanned) == 8:
            return (_padded(scanned) if symbology[0] == "]E4" else _short_gtin(scanned)) or scanned
    if 12 <= len(scanned) <= 14:
        return _padded(scanned) or code
    return _padded(gtin_and_serial(scanned)[0]) or code


def unlisted_code(code: str) -> str:
    """The code of a product that no catalog lists: `product_code`, with EAN-8 and UPC-E too.

    >>> unlisted_code("96385074"), unlisted_code("04252614"), unlisted_code("10000007")
    ('00000096385074', '00042100005264', '10000007')
    """
    code = product_code(code)
    return _short_gtin(code) or code


def gtin_and_serial(text: str) -> tuple[str, str]:
    """Those in a GS1 element string or Digital Link, each "" if the text lacks it."""
    if link := _DIGITAL_LINK.fullmatch(text):
        return link[1].zfill(14), unquote(link[2] or "")
    if text.startswith("("):
        fields = dict(_BRACKETED.findall(text))
    elif (text := text.lstrip(_SEPARATOR)).startswith("01") and not _FIELD.sub("", text):
        fields = {field[:2]: field[2:] for field in _FIELD.findall(text)}
    else:
        return "", ""
    gtin = fields.get("01", "")
    return (gtin, fields.get("21", "")) if len(gtin) == 14 and _DIGITS(gtin) else ("", "")


def without_symbology(text: str) -> str:
    return _SYMBOLOGY.sub("", text, 1) if text.startswith("]") else text


def possible_gtins(code: str) -> list[str]:
    """Each GTIN-14 that a code may stand for, likeliest first, to be looked up in a catalog.

    Tills drop leading zeros and check digits, and append the add-on of a book or magazine. A scale
    prints a price or weight in the last five digits but one, where a catalog has zeros.
    """
    possible: list[str | None] = []
    if _DIGITS(code := code.strip()):
        size = len(code)
        if size == 8:
            possible.append(_from_upc_e(code))
        if 8 <= size <= 14:
            possible.append(_padded(code))
        if size == 7:
            possible.append(_from_upc_e("0" + code))
        if size == 6 or (size == 7 and code[0] == "0"):
            possible.append(with_check_digit(_expanded(code[-6:])))
        if size in (7, 11, 12):
            possible.append(with_check_digit(code.zfill(13)))
        if _WEIGHED(gtin := _padded(code) or ""):
            possible.append(with_check_digit(gtin[:8] + "00000"))
    if _ADD_ON.fullmatch(code):
        possible += [_padded(code[:13]), _padded(code[:12])]
    return [gtin for gtin in possible if gtin]


def with_check_digit(digits: str) -> str:
    """13 digits are weighted 3, 1, 3... This sums their ASCII codes, each 48 too large."""
    codes = digits.encode()
    return digits + str((48 * 27 - 3 * sum(codes[::2]) - sum(codes[1::2])) % 10)


def _padded(digits: str) -> str | None:
    """The GTIN-14 of a shorter GTIN, if its check digit is right."""
    gtin = digits.zfill(14)
    return gtin if _DIGITS(digits) and with_check_digit(gtin[:13]) == gtin else None


def _short_gtin(code: str) -> str | None:
    """A UPC-E, or an EAN-8 of the prefixes 300 to 976. Shops' own numbers mostly begin lower."""
    if len(code) != 8 or not _DIGITS(code):
        return None
    return _padded(code) if "300" <= code[:3] <= "976" else _from_upc_e(code)


def _from_upc_e(code: str) -> str | None:
    return _padded(_expanded(code[1:7]) + code[7]) if code[0] == "0" else None


def _expanded(six: str) -> str:
    """The 13 digits before a UPC-E's check digit. Its last digit says where zeros were left out."""
    if six[5] in "012":
        return f"000{six[:2]}{six[5]}0000{six[2:5]}"
    if six[5] in "34":
        return f"000{six[: int(six[5])]}00000{six[int(six[5]) : 5]}"
    return f"000{six[:5]}0000{six[5]}"
