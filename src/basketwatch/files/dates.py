"""Calendar dates as people write them, and the order of day and month that a file keeps."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date
from unicodedata import normalize

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\(.\)|(?<=\d)(?:st|nd|rd|th)\b")
_PART = re.compile(r"[0-9]+|[a-z]+")
_ORDERS = ("dmy", "mdy", "ymd")
_FIRST_SHORT_YEAR = 69


def read(
    texts: Collection[str], order: str | None, where: Callable[[str], str]
) -> dict[str, date | None]:
    """The date of each text. Raises ValueError if the texts leave the order open, or mix two."""
    readings = {text: _readings(text) for text in sorted(texts)}
    if order is None:
        # Text that is no date in any order says nothing about the others.
        telling = {text: found for text, found in readings.items() if found}
        orders = [one for one in _ORDERS if all(one in found for found in telling.values())]
        if "dmy" in orders and all("." in t for t, r in telling.items() if len({*r.values()}) > 1):
            orders = ["dmy"]
        for text, found in telling.items():
            meanings = sorted({str(found[one]) for one in orders or found})
            if len(meanings) > 1 or (not orders and len(found) < len(_ORDERS)):
                doubt = f"could be {' or '.join(meanings)}" if orders else "is among other orders"
                raise ValueError(
                    f"{where(text)}: the date {text!r} {doubt}: give the order of day, month and "
                    'year (`--dates`, `files.dates` or `master.dates`) as "dmy", "mdy" or "ymd"'
                )
        order = orders[0]
    return {text: found.get(order) for text, found in readings.items()}


def _readings(text: str) -> dict[str, date]:
    """The date under each order that gives one. If the spelling shows its order, all give it."""
    parts = _PART.findall(_WEEKDAY.sub("", normalize("NFKC", text[:64]).lower()))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3:
        return {}
    shown = "ymd" if len(parts[0]) == 4 and parts[0].isdigit() else None
    for position, part in enumerate(parts[:2]):
        if part[:3] in _MONTHS:
            parts[position] = str(_MONTHS.index(part[:3]) + 1)
            shown = shown or ("mdy", "dmy")[position]
    readings = {}
    for order in _ORDERS:
        named = dict(zip(shown or order, parts, strict=True))
        with suppress(ValueError, OverflowError):
            year = int(named["y"])
            if len(named["y"]) == 2:
                year += 1900 if year >= _FIRST_SHORT_YEAR else 2000
            if year > 1900:
                readings[order] = date(year, int(named["m"]), int(named["d"]))
    return readings
