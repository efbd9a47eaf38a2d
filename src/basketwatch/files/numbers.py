"""Numbers as people write them: 1,234.50, 1.234,50 €, (12.00), 35%. They keep 15 digits."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from unicodedata import normalize

import polars as pl

from basketwatch.events.types import MAX_UTILITY
from basketwatch.files import cells
from basketwatch.files.rows import Rows

_SYMBOL = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|[A-Z]{3}|kr\.?|zł|Kč|円|元"
_WRITTEN = re.compile(
    rf"([-+(]?) ?({_SYMBOL})? ?([-+(]?) ?([.,]?\d[\d.,' ]*?)([eE][-+]?\d\d?)? ?(%)?"
    rf" ?({_SYMBOL})? ?([-)]?)"
)
_FORMS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d\d)*(?:[{group}' ]\d{{3}})+)(?:\{mark}(\d*))?"
    )
    for mark, group in (".,", ",.")
}
_PLAIN = r"^-?[0-9]{1,12}(?:[.,][0-9]{1,2})?$"
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def convert(rows: Rows, roles: Iterable[str], given: str | None) -> None:
    """Turn these roles' text into floats.

    Whether 1.234 is more than a thousand is settled by the `given` mark, or by the other numbers.
    """
    if not (roles := [role for role in roles if role in rows]):
        return
    rows.put(**{role: cells.unfilled(pl.col(role)) for role in roles})
    texts = pl.concat(rows.distinct(role).alias("") for role in roles).unique()
    plain = texts.filter(is_plain := texts.str.contains(_PLAIN))
    readings = {text: _readings(text) for text in texts.filter(~is_plain).to_list()}
    marks = {next(iter(r)) for r in readings.values() if len(r) == 1}
    marks = {given} if given else marks | {m for m in ".," if cells.share(plain, f"[{m}]")}
    if not marks and all(table.separator == "," for table in rows.tables):
        marks = set() if any("," in text for text in readings) else {"."}
    values = {}
    for text, by_mark in readings.items():
        possible = {value for mark, value in by_mark.items() if mark in (marks or ".,")}
        if len(possible) > 1:
            raise ValueError(
                f"{rows.first(pl.any_horizontal(pl.col(roles) == text))}: {text!r} could be "
                f"{by_mark['.']} or {by_mark[',']}: give the decimal mark "
                "(`--decimal`, or `decimal` in the config)"
            )
        values[text] = possible.pop() if possible else None
    symbols = sorted({m[2] or m[7] for m in map(_WRITTEN.fullmatch, readings) if m} - {None})
    if len(symbols) > 1 and "currency" not in rows:
        raise ValueError(
            f"{rows.tables[0].name}: amounts are in {' and '.join(symbols)}, "
            "which cannot be added: give the file a currency column"
        )
    old = pl.concat([plain, pl.Series([*values], dtype=pl.String)])
    pointed = plain if given == "." else plain.str.replace(",", ".")
    pointed = pointed.set(plain.str.contains("[.]"), None) if given == "," else pointed
    new = pl.concat([pointed, pl.Series(values.values(), dtype=pl.String)])
    for role in roles:
        numbers = cells.each(rows.frame[role], old, new.cast(pl.Float64, strict=False))
        rows.convert(role, numbers, f"a number within ±{MAX_UTILITY:,}")


@lru_cache(1 << 16)
def decimal(number: float | None) -> Decimal | None:
    """The number that was written, or that a product of two such numbers is."""
    return None if number is None else Decimal(f"{round(number, 8):.15g}")


def _readings(text: str) -> dict[str, str]:
    """The number that the text is under each decimal mark that gives one."""
    written = len(text) < 64 and _WRITTEN.fullmatch(normalize("NFKC", text).translate(_SIGNS))
    if not written:
        return {}
    before, _, within, digits, exponent, percent, _, after = written.groups("")
    signs = (before + within + after).replace("+", "")
    if signs not in ("", "-", "()"):
        return {}
    readings = {}
    for mark, form in _FORMS.items():
        if parts := form.fullmatch(digits):
            whole = "".join(filter(str.isdigit, parts[1]))
            number = Decimal(f"{signs and '-'}0{whole}.{parts[2] or ''}{exponent}")
            if abs(number) <= MAX_UTILITY:
                readings[mark] = f"{number / 100 if percent else number:f}"
    return readings
