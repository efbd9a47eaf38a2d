"""Codes, numbers and times as people send them, turned into what the events hold."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any
from uuid import UUID

from msgspec import json

from basketwatch.events.types import MAX_TEXT

parse = json.Decoder(float_hook=Decimal).decode
"""Any JSON, with its fractions exact."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EARLIEST = 10**8
"""Fewer seconds (1973) mean a larger unit, or a date written as digits."""
_LARGEST = Decimal(10**30)
_SPELT = (str, int, float)
_MEASURED = frozenset({Decimal, float, int})


def code(value: object) -> object:
    """An id, item or store as text. Blank is none; what is no code is left to be refused."""
    if type(value) is str:
        return value or None
    if type(value) is int or isinstance(value, UUID):
        return str(value)
    if isinstance(value, Decimal) and value.is_finite() and value.copy_abs() < _LARGEST:
        return str(int(value)) if value == int(value) else value
    return value


def number(value: object, name: str) -> Decimal:
    """A float is read as the shortest decimal that gives it."""
    try:
        exact = Decimal(str(value)) if isinstance(value, _SPELT) else value
    except InvalidOperation:
        exact = None
    if not isinstance(exact, Decimal) or not exact.is_finite():
        raise ValueError(f'{name} is {_shown(value)}; expected a number such as 59 or "59.00"')
    if exact.copy_abs() >= _LARGEST:
        raise ValueError(f"{name} is {_shown(value)}, past the limit of {_LARGEST:.0e}")
    return exact


def measure(value: Any, name: str) -> float:
    """A number that need not be exact, such as a signal's strength."""
    if type(value) in _MEASURED and -1e6 < (inexact := float(value)) < 1e6:
        return inexact
    return float(number(value, name))


def moment(value: object, name: str, unit: str | None, layout: str | None = None) -> datetime:
    """A time in ISO 8601, in a `strptime` layout, or in units since 1970. It may lack an offset."""
    if isinstance(value, datetime):
        return value
    text = str(value).strip()
    try:
        if layout:
            return datetime.strptime(text, layout)  # noqa: DTZ007
        if ":" in text or "T" in text:
            return datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
        if unit and (seconds := number(value, name) / _PER_SECOND[unit]) > _EARLIEST:
            return _EPOCH + timedelta(0, 0, int(seconds * 10**6))
    except (ValueError, OverflowError):
        pass
    expected = layout or "2026-03-01T10:15:00+09:00"
    other = f", or the time since 1970 in {unit}" if unit and not layout else ""
    raise ValueError(f'{name} is {_shown(value)}; expected a time such as "{expected}"{other}')


def _shown(value: object) -> str:
    """An object or array is not quoted, since it may hold what must not be published."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    return "missing" if value is None else repr(str(value)[: MAX_TEXT // 4])
