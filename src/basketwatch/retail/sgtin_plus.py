"""The SGTIN+ and DSGTIN+ tags of GS1's Tag Data Standard 2, and their "++" forms.

Their bits are a header (8), a flag (1), a filter (3), a date in a DSGTIN (20), the GTIN's digits
(56), and the serial: its encoding (3), its length (5) and its characters. A host name or further
data may follow, and is no part of the tag's identity.
"""

from string import ascii_lowercase, ascii_uppercase, digits

from basketwatch.retail.barcodes import with_check_digit

_GTIN_START = {"F7": 3, "FD": 3, "FB": 8, "FC": 8}
"""For each header, the hex digits that come before the GTIN."""
_MAX_SERIAL = 20
_INTEGER, _CODE_40 = 0, 5
_ALPHABETS = {
    1: (4, digits + "ABCDEF"),
    2: (4, digits + "abcdef"),
    3: (6, ascii_uppercase + ascii_lowercase + digits + "-_"),
    4: (7, "".join(map(chr, range(128)))),
}
"""For the other encodings of a serial: the bits of one character, and the characters."""
_CODE_40_ALPHABET = " " + ascii_uppercase + "-.:" + digits


def element_string(tag: str) -> str | None:
    """What a tag in upper-case hex says, if it is a sound one of these schemes.

    >>> element_string("F73795211411234538566CB0AFC4")
    '(01)79521141123453(21)32a/b'
    """
    start = _GTIN_START.get(tag[:2])
    if start is None or len(tag) <= start + 16:
        return None
    gtin, rest = tag[start : start + 14], tag[start + 14 :]
    if not gtin.isdigit() or with_check_digit(gtin[:13]) != gtin:
        return None
    bits = f"{int(rest, 16):0{4 * len(rest)}b}"
    encoding, length = int(bits[:3], 2), int(bits[3:8], 2)
    serial = _serial(encoding, length, bits[8:]) if 0 < length <= _MAX_SERIAL else ""
    sound = serial and len(serial) == length and serial.isprintable() and " " not in serial
    return f"(01){gtin}(21){serial}" if sound else None


def _serial(encoding: int, length: int, bits: str) -> str:
    """Its length is not `length` if the bits are no serial."""
    if encoding == _INTEGER:
        width = (10**length - 1).bit_length()
        return "".join(str(number).zfill(length) for number in _numbers(bits, width, 1))
    if encoding == _CODE_40:  # Three characters are one number in base 40, plus 1, in 16 bits.
        triples = [number - 1 for number in _numbers(bits, 16, -(-length // 3))]
        places = [triple // place % 40 for triple in triples for place in (1600, 40, 1)]
        return "".join(_CODE_40_ALPHABET[place] for place in places[:length])
    if encoding in _ALPHABETS:
        width, alphabet = _ALPHABETS[encoding]
        return "".join(alphabet[number] for number in _numbers(bits, width, length))
    return ""


def _numbers(bits: str, width: int, count: int) -> list[int]:
    """The first `count` numbers of `width` bits, or as many as there are."""
    ends = range(width, min(width * count, len(bits)) + 1, width)
    return [int(bits[end - width : end], 2) for end in ends]
