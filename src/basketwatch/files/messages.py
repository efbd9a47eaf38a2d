"""JSON files as messages: one a line, or whole documents spread over many lines."""

import re
from collections.abc import Generator, Sequence
from math import inf

from msgspec import Raw, json

from basketwatch.events.formats.decoding import Decoder
from basketwatch.events.formats.format import UNREADABLE
from basketwatch.events.formats.limits import MAX_MESSAGE
from basketwatch.events.formats.settings import InputSettings
from basketwatch.events.types import Bad, Decoded, Ignored
from basketwatch.files.batches import Batch, Origin
from basketwatch.files.sources import Source

_BATCH_BYTES = 1 << 17
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_BETWEEN_DOCUMENTS = re.compile(rb"(?<=[}\]])(?:(?<=\n.)|[ \t\r]*\n)\s*(?=[{\[])")
_OPEN_ENDED = re.compile(rb"\s*(?:[{\[]|[{\[][^\n]*[{\[,]|\[[^\n]*})[ \t\r]*\n")


def batches(
    source: Source, decoder: Decoder, input: InputSettings | None
) -> Generator[Batch, None, None]:
    start = source.content(MAX_MESSAGE // 256)
    if start.count(0, 0, 256) > len(start[:256]) / 3:
        raise ValueError(f"{source.name} is not UTF-8, which JSON must be: save it as UTF-8")
    if (documents := _documents(source, start.removeprefix(_BYTE_ORDER_MARK))) is not None:
        yield from _in_order(source, documents, decoder, input)
        return
    with source.open() as (stream, tell):
        first, read = 1, 0
        while lines := stream.readlines(_BATCH_BYTES):
            events, positions = decoder.decode_all(lines)
            size, read = tell() - read, tell()
            yield _batch(f"{source.name}:", first, lines, input, events, positions, size)
            first += len(lines)


def _documents(source: Source, start: bytes) -> list[bytes] | None:
    """The messages of a file that is not JSON lines. Each element of an array is one."""
    one_array = start.startswith(b"[") and b"\n" not in start.rstrip()
    if not one_array and not _OPEN_ENDED.match(start):
        return None
    messages: list[bytes] = []
    content = source.content().removeprefix(_BYTE_ORDER_MARK).strip()
    for document in _BETWEEN_DOCUMENTS.split(content):
        try:
            if document.startswith(b"["):
                messages += map(bytes, json.decode(document, type=list[Raw]))
            else:
                messages.append(bytes(json.decode(document, type=Raw)))
        except UNREADABLE:
            if not messages and re.search(rb"\n[{\[]", document):
                return None  # They are lines after all, and the first is cut short.
            messages.append(document)
    return messages


def _in_order(
    source: Source, messages: list[bytes], decoder: Decoder, input: InputSettings | None
) -> Generator[Batch, None, None]:
    """A document is an export, not a log: its events are taken by time, whatever their order."""
    events, positions = decoder.decode_all(messages)
    times = [-inf if isinstance(e, Bad | Ignored) else e.time.timestamp() for e in events]
    order = sorted(range(len(events)), key=times.__getitem__)
    for low in range(0, len(order), 1000):
        run = order[low : low + 1000]
        size = source.path.stat().st_size * len(run) / len(order)
        own = [events[at] for at in run], [positions[at] for at in run]
        yield _batch(f"{source.name}#", 1, messages, input, *own, size)


def _batch(
    prefix: str,
    first: int,
    messages: list[bytes],
    input: InputSettings | None,
    events: list[Decoded],
    positions: Sequence[int],
    size: float,
) -> Batch:
    def origin(event: int) -> Origin:
        position = positions[event]
        return Origin(f"{prefix}{first + position}", messages[position].rstrip(b"\r\n"), input)

    return Batch(events, origin, size)
