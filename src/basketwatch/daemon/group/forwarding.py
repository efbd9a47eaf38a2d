"""What a router passes on of a message: its events, with nothing in them that is personal."""

from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from typing import Any

from msgspec import Struct, ValidationError, json

from basketwatch.config import Config
from basketwatch.daemon.group.key import CustomerKey
from basketwatch.daemon.group.topology import shard_of
from basketwatch.daemon.intake import Intake
from basketwatch.engine.configuration import Configuration
from basketwatch.engine.output import without_values
from basketwatch.events.customers import pseudonymized
from basketwatch.events.formats.decoding import Decoder
from basketwatch.events.formats.format import bad
from basketwatch.events.formats.limits import MAX_MESSAGE
from basketwatch.events.types import Bad, Decoded, Ignored, Read, Sale
from basketwatch.master.money import currency_code
from basketwatch.visits.stores import MAX_STORES

_MOST_BYTES = 1 << 20
"""A message's events are passed on in pieces of at most this size, unless one event is larger."""

_STORELESS = Bad, Ignored
_encode, _decode = json.Encoder().encode, json.Decoder(list[Decoded]).decode


class Routed(Struct, tag=2, array_like=True, gc=False):
    """The events of one message that belong to one assembler, and where the message is."""

    topic: str
    partition: int
    offset: int
    events: bytes
    """In JSON, which keeps each time's offset from UTC, as MessagePack would not."""
    value: bytes | None = None
    """The message itself, if rejects are to carry it."""


class Copied(Struct, tag=0, array_like=True, gc=False):
    """A whole message, as the routers of version 0.1.0 passed it on."""

    topic: str
    partition: int
    offset: int
    key: bytes | None
    headers: list[tuple[str, bytes | None]]
    value: bytes | None
    shards: list[int]
    """All that it went to. The first also takes those of its events that name no store."""


class Forwarding:
    """Both ends: a router packs a message's events, and an assembler unpacks its share of them."""

    def __init__(
        self,
        config: Config,
        decoders: dict[str, Decoder],
        attributes: Collection[str],
        key: CustomerKey,
    ) -> None:
        """`attributes` are those of a sale that make its class."""
        self.decoders, self._attributes, self._key = decoders, attributes, key
        self._originals = config.rejects.originals
        self._shard_of = lru_cache(MAX_STORES)(partial(shard_of, shards=config.kafka.shards))

    def reload(self, configuration: Configuration) -> None:
        self._attributes = configuration.classifier.attributes
        self._originals = configuration.settings.rejects.originals

    def pack(self, record: Any, events: list[Decoded], own: int) -> list[tuple[int, Routed]]:
        """Give each assembler its share. A message that names no store goes to the shard `own`."""
        value = record.value and record.value[:MAX_MESSAGE] if self._originals else None
        topic, partition, offset = record.topic, record.partition, record.offset
        if len(events) == 1 and type(read := events[0]) is Read:  # most messages are one read
            routed = Routed(topic, partition, offset, _encode(events), value)
            return [(self._shard_of(read.store), routed)]
        return [
            (shard, Routed(topic, partition, offset, piece, None if number else value))
            for shard, share in self._shares(events, own).items()
            for number, piece in enumerate(_pieces(share))
        ]

    def unpack(self, records: Sequence[Routed | Copied], shard: int) -> Intake:
        events: list[Decoded] = []
        ends = []
        for record in records:
            try:
                if isinstance(record, Routed):
                    events += _decode(record.events)
                else:
                    events += self._share_of_copy(record, shard)
            except ValidationError as error:
                events.append(bad(error))
            ends.append(len(events))
        return Intake(records, events, ends)

    def _shares(self, events: list[Decoded], own: int) -> dict[int, list[Decoded]]:
        """Events that name no store go with those of the lowest shard, so in the same reject."""
        stores = {event.store if type(event) is Read else None for event in events}
        if len(stores) == 1 and (store := stores.pop()) is not None:
            return {self._shard_of(store): events}  # one store's reads, with nothing to strip
        shards = [None if isinstance(e, _STORELESS) else self._shard_of(e.store) for e in events]
        if None in shards:
            own = min((shard for shard in shards if shard is not None), default=own)
        shares: dict[int, list[Decoded]] = {}
        for event, shard in zip(events, shards, strict=True):
            shares.setdefault(own if shard is None else shard, []).append(self._stripped(event))
        return shares

    def _stripped(self, event: Decoded) -> Decoded:
        if type(event) is Sale:
            sale = pseudonymized(event, self._key.of(event), self._attributes)
            sale.currency = sale.currency and currency_code(sale.currency)
            return sale
        if type(event) is Bad and not self._originals:
            return Bad(without_values(event.reason), event.store)
        return event

    def _share_of_copy(self, record: Copied, shard: int) -> list[Decoded]:
        if record.topic not in self.decoders:
            raise ValueError(
                f"messages of topic {record.topic!r} wait to be assembled: list it under [[inputs]]"
            )
        events = Intake.of([record], self.decoders).events
        return self._shares(events, record.shards[0]).get(shard, [])


def _pieces(events: list[Decoded]) -> list[bytes]:
    encoded, half = _encode(events), len(events) // 2
    if len(encoded) <= _MOST_BYTES or not half:
        return [encoded]
    return _pieces(events[:half]) + _pieces(events[half:])
