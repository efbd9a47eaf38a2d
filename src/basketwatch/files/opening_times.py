"""Opening times as people write them: "Mon-Fri", "9am - 5:30pm", "10:00-13:00, 14:00-19:00"."""

import re
from datetime import timedelta
from functools import lru_cache
from unicodedata import normalize

from basketwatch.files.columns import WEEKDAYS, plain

_DAY = timedelta(days=1)
_TO = re.compile(r"\s*(?:[-\u2010-\u2015~]|\bto\b|\buntil\b)\s*")
_AND = re.compile(r"\s*(?:(?<!\b0),|[;/&+\n]|\band\b)\s*")
_CLOCK = re.compile(r"(\d{1,2}?)(?:[:.h]?([0-5]\d)(?::\d\d(?:\.\d+)?)?)?\s*(?:h|([ap])\.?m?\.?)?")
_CLOCK_AT_END = re.compile(
    r"(?:^|[\sT]+)(\d{1,2}:\d\d(?::\d\d)?(?:\s*[ap]\.?m\.?)?|\d{1,2}\s*[ap]\.?m\.?)[.\dZ]*$", re.I
)
_WORKBOOK_DAY = re.compile(r"(1899-12-3\d|1900-01-01|1970-01-01)[ t]")
_NAMED = {"daily": "mon-sun", "everyday": "mon-sun", "all": "mon-sun", "weekdays": "mon-fri"}
_NAMED |= {"weekend": "sat-sun", "weekends": "sat-sun"}


def split(text: str) -> tuple[str, str]:
    """Part a date from the time of day that follows it. Either may be empty.

    >>> split("24/12/2026 2:00 PM"), split("9:00"), split("24 Dec 2026")
    (('24/12/2026', '2:00 PM'), ('', '9:00'), ('24 Dec 2026', ''))
    """
    found = _CLOCK_AT_END.search(text := _WORKBOOK_DAY.sub("", text[:100]))
    return (text[: found.start()], found[1]) if found else (text, "")


def clock(text: str) -> timedelta:
    """Read a time of day as the time since midnight."""
    text = {"noon": "12", "midnight": "24"}.get(text := text.strip().lower(), text)
    if re.fullmatch(r"0[.,]\d+", text):  # A spreadsheet's share of a day.
        return timedelta(minutes=round(float(text.replace(",", ".")) * 24 * 60))
    if found := _CLOCK.fullmatch(text):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if (hour, minute) <= ((12, 59) if half else (24, 0)):
            return timedelta(hours=hour % 12 + 12 * (half == "p") if half else hour, minutes=minute)
    raise ValueError(f"{text!r} is not a time of day such as 09:30")


@lru_cache(1024)
def spans(text: str) -> tuple[tuple[timedelta, timedelta], ...]:
    """Read a day's opening hours. There are none if it is closed.

    >>> [(str(opens), str(closes)) for opens, closes in spans("9am - 1pm, 18:00-02:00")]
    [('9:00:00', '13:00:00'), ('18:00:00', '1 day, 2:00:00')]
    """
    if plain(text) in ("closed", "shut", ""):
        return ()
    if re.fullmatch(r"(open)?(24(h|hrs|hours|7)|allday)|open|0{4,6}", plain(text)):
        return ((timedelta(0), _DAY),)
    found = []
    for part in _AND.split(_WORKBOOK_DAY.sub("", normalize("NFKC", text[:200]).lower())):
        if len(ends := _TO.split(part)) != 2:
            raise ValueError(f"the hours are {text!r}; expected two times, such as 09:00-18:00")
        opens, closes = map(clock, ends)
        found.append((opens, closes if closes > opens else closes + _DAY))
    return tuple(found)


@lru_cache(1024)
def weekdays(text: str) -> frozenset[int]:
    """Read days of the week, of which Monday is 0.

    >>> sorted(weekdays("Sat-Mon, Wednesdays"))
    [0, 2, 5, 6]
    """
    days: set[int] = set()
    written = _TO.sub("-", normalize("NFKC", _NAMED.get(plain(text), text[:200])).lower())
    for part in _AND.sub(" ", written).split():
        ends = [_weekday(name, text) for name in part.split("-")]
        days.update((ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1))
    return frozenset(days)


def _weekday(name: str, text: str) -> int:
    for number, whole in enumerate(WEEKDAYS):
        if len(start := plain(name)) > 1 and f"{whole}s".startswith(start):
            return number
    raise ValueError(f'the days are {text!r}; expected names, such as "Mon-Fri" or "Sat, Sun"')
