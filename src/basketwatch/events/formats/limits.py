"""The limits on a whole message. Those on its text and amounts are beside the event types."""

import re
from array import array
from collections.abc import Sized
from itertools import accumulate

from basketwatch.events.types import MAX_LINES

MAX_MESSAGE = 16 * 2**20
MAX_EVENTS = 100_000
MAX_DEPTH = 200
SMALL = 2 * MAX_DEPTH
"""Sound JSON of this many bytes is within every limit here."""
TOO_DEEP = f"the message is nested deeper than the limit of {MAX_DEPTH} levels"

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ESCAPE = re.compile(rb"\\.")
_STRING = re.compile(rb'"[^"]*"')


def check_size(message: bytes) -> None:
    if len(message) > MAX_MESSAGE:
        raise ValueError(f"the message is larger than the limit of {MAX_MESSAGE:,} bytes")


def check_events(events: Sized) -> None:
    if len(events) > MAX_EVENTS:
        raise ValueError(f"the message has more than the limit of {MAX_EVENTS:,} events")


def check_lines(lines: Sized) -> None:
    if len(lines) > MAX_LINES:
        raise ValueError(f"the receipt has more than the limit of {MAX_LINES:,} lines")


def check_json(message: bytes) -> None:
    """Raise ValueError for JSON that is too large or too deeply nested, without parsing it."""
    check_size(message)
    if b"\\" in message:
        message = _ESCAPE.sub(b"", message)
    steps = message.translate(_STEPS, _NOT_STRUCTURE)
    if steps.count(1) > MAX_DEPTH:
        outside_strings = _STRING.sub(b"", steps.replace(b'""', b"")).replace(b'"', b"")
        if max(accumulate(array("b", outside_strings), initial=0)) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
