"""The native format: the events' own JSON, one or an array of them to a message."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

from msgspec import Meta, ValidationError, convert, json, structs

from basketwatch.events.formats import limits, values
from basketwatch.events.formats.format import UNREADABLE, Decoder, Headers, TimezoneOf, bad, each
from basketwatch.events.types import MAX_TEXT, Bad, Decoded, Event, Read, Sale, Void

encode = json.Encoder().encode

_event: Callable[[bytes], Event] = json.Decoder(Event).decode
_events: Callable[[bytes], list[Event]]
_events = json.Decoder(Annotated[list[Event], Meta(max_length=limits.MAX_EVENTS)]).decode

_TYPES: dict[str, type[Event]] = {"read": Read, "sale": Sale, "void": Void}
_CODES = frozenset({"id", "store", "item", "epc", "place", "customer", "part"})
_WORDS = frozenset({"type", "zone"})
_BRACKET = ord("[")


class Native(Decoder):
    """One typed decode reads the usual message. One that fails it is mended and tried again."""

    def __init__(self, timezone_of: TimezoneOf) -> None:
        self._timezone_of = timezone_of

    def decode_all(
        self, values: Sequence[bytes], *envelopes: Iterable[Any]
    ) -> tuple[list[Decoded], Sequence[int]]:
        try:
            for value in values:
                if len(value) > limits.SMALL:
                    if value[0] == _BRACKET:
                        return super().decode_all(values)
                    limits.check_json(value)
            return list(map(_event, values)), range(len(values))
        except UNREADABLE:
            return super().decode_all(values)

    def _read(self, value: bytes, key: bytes | None, headers: Headers) -> Sequence[Decoded]:
        try:
            return _events(value) if value[0] == _BRACKET else (_event(value),)
        except ValidationError:
            message = values.parse(value)
        if type(message) is list:
            return list(map(_with_store, each(message, self._mended), message))
        try:
            return self._mended(message)
        except UNREADABLE as error:
            return (_with_store(bad(error), message),)

    def _mended(self, message: Any) -> tuple[Event]:
        if type(message) is not dict:
            raise ValueError("an event must be a JSON object")
        fields = _tidy(message)
        kind = _TYPES.get(str(fields.get("type")))
        if kind is None:
            raise ValueError(
                '`type` must be "sale", "void" or "read"; for other messages, set the input\'s '
                "`format`"
            )
        if kind is Sale and type(lines := fields.get("lines")) is list:
            limits.check_lines(lines)
            fields["lines"] = [_tidy(line) if type(line) is dict else line for line in lines]
        for name in ("time", "revised", "collected") if kind is Sale else ("time",):
            if name in fields:
                time = values.moment(fields[name], f"`{name}`", "s")
                zone = time.tzinfo or self._timezone_of(str(fields.get("store")))
                fields[name] = time.replace(tzinfo=zone)
        if kind is Read and "rssi" in fields:
            fields["rssi"] = values.measure(fields["rssi"], "`rssi`")
        return (convert(fields, kind),)


def _with_store(event: Decoded, message: Any) -> Decoded:
    """Have a bad event say which store it is from, if that much of it can be read."""
    store = message.get("store") if type(event) is Bad and type(message) is dict else None
    is_name = type(store) is str and 0 < len(store) <= MAX_TEXT
    return structs.replace(event, store=store) if is_name else event


def _tidy(fields: dict[str, Any]) -> dict[str, Any]:
    """Codes that are numbers become text, fixed words lose their case, and blanks go."""
    tidy = {}
    for name, value in fields.items():
        if type(value) is not str:
            if value is not None:
                tidy[name] = values.code(value) if name in _CODES else value
        elif value:
            tidy[name] = value.strip().lower() if name in _WORDS else value
    return tidy
