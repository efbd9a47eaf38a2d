"""What the engine publishes besides snapshots and alerts. The JSON form is `msgspec.json`'s."""

import re
from base64 import b64encode
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Self

from msgspec import Struct, field, structs

from basketwatch.visits.records import Add

_QUOTED_VALUE = re.compile(r"""\b(is|value) (['"])(.*(?=\2)|.*)""", re.DOTALL)


class Transaction(Struct, frozen=True, gc=False):
    id: str
    store: str
    time: datetime
    class_: str = field(name="class")
    items: tuple[str, ...]
    tried: tuple[str, ...]
    utilities: tuple[int, ...]

    @classmethod
    def of(cls, add: Add) -> Self:
        time = datetime.fromtimestamp(add.time, UTC)
        return cls(add.id, add.store, time, add.class_, add.items, add.tried, add.utilities)


class Reject(Struct, frozen=True, omit_defaults=True):
    """A message that could not be used, or not all of it. Its `source` is its id.

    With `rejects.originals`, the message is in `original` if it is UTF-8, else `original_base64`.
    """

    source: str
    reason: str
    original: str | None = None
    original_base64: str | None = None
    store: str | None = None

    @classmethod
    def of(cls, source: str, reason: str, message: bytes | None = None) -> Self:
        """Build a reject. Unless it is given the message, it quotes none of it in its reason."""
        if message is None:
            return cls(source, without_values(reason))
        try:
            return cls(source, reason, original=message.decode())
        except UnicodeDecodeError:
            return cls(source, reason, original_base64=b64encode(message).decode())


def rejects_of(refusals: Iterable[tuple[str, str, bytes | None, str | None]]) -> list[Reject]:
    """Make one reject for each message, however many of its events were refused.

    A refusal is an event's source, its reason, its message if that is to be published, and its
    store if that is known. A reject names a store only if all its events do.
    """
    messages: dict[str, tuple[bytes | None, list[str], set[str | None]]] = {}
    for source, reason, message, store in refusals:
        _, reasons, stores = messages.setdefault(source, (message, [], set()))
        reasons.append(reason)
        stores.add(store)
    rejects = []
    for source, (message, (reason, *others), stores) in messages.items():
        reject = Reject.of(source, reason, message)
        if len(stores) == 1:
            reject = structs.replace(reject, store=stores.pop())
        if others:
            more = f" (and {len(others)} more of this message's events)"
            reject = structs.replace(reject, reason=reject.reason + more)
        rejects.append(reject)
    return rejects


def without_values(reason: str) -> str:
    """Keep only the form of a value that could not be read: a shifted field may hold anything.

    A reason quotes such a value after "is" or, in msgspec's words, after "value".

    >>> without_values("`time` is 'jo@example.com'; expected a time")
    "`time` is of the form 'xx@xxxxxxx.xxx'; expected a time"
    >>> without_values("Date is '31/02/2026'")
    "Date is of the form '99/99/9999'"
    """

    def masked(match: re.Match[str]) -> str:
        word, quote, value = match.groups()
        form = ("9" if c.isdigit() else "x" if c.isalpha() or c > "~" else c for c in value)
        return f"{word} of the form {quote}{''.join(form)}"

    return _QUOTED_VALUE.sub(masked, reason)
