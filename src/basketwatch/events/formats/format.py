"""What every format is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

from basketwatch.events.formats import limits
from basketwatch.events.types import MAX_TEXT, Bad, Decoded, Ignored

Element = TypeVar("Element")
Headers = Sequence[tuple[str, bytes]]
TimezoneOf = Callable[[str], ZoneInfo]
SchemaId = int | UUID
FetchSchema = Callable[[SchemaId], Sequence[str]]
"""Gives the Avro schema with an id, after those that it refers to. It raises ValueError if there is
none, and OSError if it cannot tell for now."""

UNREADABLE = (ValueError, ArithmeticError, RecursionError)
"""What reading a bad message may raise."""

_EMPTY = Ignored("empty message")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Decoder(ABC):
    """Turns messages of one format into events. A bad message gives `Bad`, and never raises."""

    def decode(
        self, value: bytes | None, key: bytes | None = None, headers: Headers = ()
    ) -> Sequence[Decoded]:
        """At least one result for each message, so that every message is accounted for."""
        if not value:
            return (_EMPTY,)
        try:
            if len(value) > limits.SMALL:
                self._check(value)
            return self._read(value, key, headers) or (_EMPTY,)
        except UNREADABLE as error:
            if value.startswith(_BYTE_ORDER_MARK):
                return self.decode(value.lstrip(_BYTE_ORDER_MARK), key, headers)
            return (_EMPTY if value.isspace() else bad(error),)

    def decode_all(
        self, values: Sequence[bytes], *envelopes: Iterable[Any]
    ) -> tuple[list[Decoded], Sequence[int]]:
        """The events of many messages, and for each the position of its message.

        `envelopes` are their keys and their headers, if they have them.
        """
        results = list(map(self.decode, values, *envelopes))
        events = [event for result in results for event in result]
        if len(events) == len(values):
            return events, range(len(values))
        return events, [position for position, result in enumerate(results) for _ in result]

    def _check(self, value: bytes) -> None:
        limits.check_json(value)

    @abstractmethod
    def _read(self, value: bytes, key: bytes | None, headers: Headers) -> Sequence[Decoded]:
        """May raise one of UNREADABLE, which refuses the whole message."""


def each(
    elements: Sequence[Element], read: Callable[[Element], Sequence[Decoded]], where: str = ""
) -> list[Decoded]:
    """Read the elements of the array at `where`. One that is bad does not lose the others."""
    limits.check_events(elements)
    events: list[Decoded] = []
    for position, element in enumerate(elements):
        try:
            events += read(element)
        except UNREADABLE as error:
            events.append(bad(error, f"{where}[{position}]"))
        limits.check_events(events)
    return events


def bad(error: Exception, where: str = "") -> Bad:
    """The reason for a reject. `where` is the part of the message that was being read."""
    problem, _, path = str(error).partition(" - at `$")
    if isinstance(error, RecursionError):
        problem = limits.TOO_DEEP
    elif isinstance(error, UnicodeError):
        problem = "the text is not UTF-8"
    elif isinstance(error, ArithmeticError):
        problem = "a number or time is out of range"
    elif problem == "Input data was truncated":
        problem = "JSON is malformed: it ends too soon"
    path = where + path.removesuffix("`")
    return Bad(problem[:MAX_TEXT] + (path and f" - at `${path[:MAX_TEXT]}`"))


def from_envelope(source: str, key: bytes | None, headers: Headers) -> str | None:
    """The text of "@key" or "@header:NAME". Of headers with one name, the last counts."""
    value = key
    if source != "@key":
        wanted = source.removeprefix("@header:").lower()
        value = {name.lower(): text for name, text in headers}.get(wanted)
    return value.decode(errors="replace") if value else None
