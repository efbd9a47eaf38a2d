"""The engine's output as Kafka messages, each small enough for its topic."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Raw, json, structs

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.snapshot import Snapshot
from basketwatch.kafka.settings import Output
from basketwatch.visits.records import Retract

Record = Transaction | Retract | Alert | Snapshot | Reject

_FRAMING = 512
"""Room for Kafka's batch and record headers, and for a page's numbers."""
_PAGE = 1 << 20
PAGED = ("class_counts", "patterns", "high_utility", "themes", "names")


class Message(NamedTuple):
    output: Output
    key: bytes
    value: bytes | None


def message(record: Record) -> Message:
    """A record in one message, whatever its size."""
    match record:
        case Transaction():
            return Message("transactions", _transaction_key(record), json.encode(record))
        case Retract():
            return Message("transactions", _transaction_key(record), None)
        case Alert():
            return Message("alerts", record.id.encode(), json.encode(record))
        case Reject():
            return Message("rejects", record.source.encode(), json.encode(record))
        case Snapshot():
            return Message("snapshots", record.scope.encode(), json.encode(record))


def messages(record: Record, limits: Mapping[Output, int]) -> Iterator[Message]:
    """A snapshot is paged and a reject is cut. Anything else that is too large is rejected."""
    if isinstance(record, Snapshot):
        key = record.scope.encode()
        room = min(limits["snapshots"], _PAGE) - _FRAMING - len(key)
        parts = [Message("snapshots", key, page) for page in _pages(record, room)]
    else:
        parts = [message(record)]
    for part in parts:
        size, limit = len(part.key) + len(part.value or b""), limits[part.output]
        if size <= limit - _FRAMING // 2:
            yield part
        elif isinstance(record, Reject):
            yield message(_cut(record, limit - _FRAMING))
        else:
            reason = f"not published: {size} bytes is over its topic's limit of {limit}"
            yield message(Reject(f"{part.output}:{part.key.decode()}", reason))


def _transaction_key(record: Transaction | Retract) -> bytes:
    store = record.store.replace("%", "%25").replace("/", "%2F")
    return f"{store}/{record.id}".encode()


def _cut(reject: Reject, room: int) -> Reject:
    field = "original" if reject.original is not None else "original_base64"
    text = getattr(reject, field) or ""
    cut = structs.replace(reject, reason=f"{reject.reason} (only the start of it is shown here)")
    while text and len(cut.source) + len(json.encode(cut)) > room:
        text = text[: len(text) // 8 * 4]  # base64 is cut at a multiple of four
        cut = structs.replace(cut, **{field: text})
    return cut


def _pages(snapshot: Snapshot, room: int) -> list[bytes]:
    """Joining the lists and merging the maps of all pages, in order, gives the snapshot."""
    head = structs.asdict(snapshot)
    small = len(json.encode(snapshot.class_counts)) < room // 4
    whole = {name: head[name] for name in (PAGED[1:] if small else PAGED)}

    def blank() -> dict[str, Any]:
        return head | {name: type(entries)() for name, entries in whole.items()}

    room -= len(json.encode(blank()))
    pages, left = [blank()], room
    for name, entries in whole.items():
        for entry in entries:
            encoded = json.encode({entry: entries[entry]} if isinstance(entries, dict) else entry)
            if len(encoded) >= left and left < room:
                pages.append(blank())
                left = room
            left -= len(encoded) + 1
            if isinstance(entries, dict):
                pages[-1][name][entry] = entries[entry]
            else:
                pages[-1][name].append(Raw(encoded))
    return [json.encode(page | {"page": n, "pages": len(pages)}) for n, page in enumerate(pages, 1)]
