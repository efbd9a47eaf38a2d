"""The first stage: each event goes to the assembler of its store, whatever its partition."""

import time
from collections.abc import Iterator

from msgspec import Struct

from basketwatch.daemon.group.forwarding import Forwarding
from basketwatch.daemon.intake import Intake
from basketwatch.daemon.stage import Delta, Step
from basketwatch.engine.configuration import Configuration
from basketwatch.events.types import Decoded, Read, Sale
from basketwatch.kafka.envelopes import Packer
from basketwatch.kafka.exchange import Exchange
from basketwatch.kafka.reader import Batch
from basketwatch.ledger import Ledger
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.stores import MAX_STORES

_EXITS_KEPT = 10_000


class Broadcast(Struct, tag=1, array_like=True, gc=False):
    """What every assembler must know of a store, though only one of them assembles it.

    That is its time, about once a minute of it, and the tags that it has sold or taken back. A tag
    at its exit counts as sold: only its own assembler can match that to a line without a tag.
    """

    store: str
    time: float
    device: str = ""
    sold: list[str] = []
    returned: list[str] = []


class Routing:
    """A `Stage` that publishes nothing. It always asks for a commit: assemblers wait for those."""

    def __init__(
        self, shard: int, exchange: Exchange, ledger: Ledger, forwarding: Forwarding
    ) -> None:
        self._shard, self._exchange, self._ledger = shard, exchange, ledger
        self._forwarding = forwarding
        self._packer = Packer(exchange.receivers)
        self._announced = ledger.table("beat", "", float)
        """By store and device, the last time that was broadcast."""
        self._at_exits: set[str] = set()
        self._routed = 0

    def process(self, batch: Batch, *, snapshots: bool) -> Step:
        """Nothing is refused here: a message that names no store goes to this shard's assembler."""
        records, events, ends = Intake.of(batch.records, self._forwarding.decoders)
        start, not_after = 0, time.time() + HOUR
        for record, timestamp, end in zip(records, batch.timestamps, ends, strict=True):
            own = events[start:end]
            for shard, routed in self._forwarding.pack(record, own, self._shard):
                self._packer.add(shard, timestamp, routed)
            for broadcast in self._broadcasts_of(own, not_after):
                self._packer.add_for_all(timestamp, broadcast)
            start = end
        self._routed += len(records)
        return Step([], changed=True, buffered=self._packer.size)

    def finish(self) -> Step:
        return Step([])

    def checkpoint(self, seen: float, clear: float) -> Delta:
        envelopes = self._exchange.envelopes(self._shard, self._packer, seen, clear)
        return Delta(self._ledger.changes(), envelopes)

    def reload(self, configuration: Configuration) -> None:
        self._forwarding.reload(configuration)

    def figures(self) -> dict[str, object]:
        return {"messages": self._routed}

    def _broadcasts_of(self, events: list[Decoded], not_after: float) -> Iterator[Broadcast]:
        last_reads: dict[str, Read] = {}
        for event in events:
            if type(event) is Read:
                last_reads[event.store] = event
                if event.zone == "exit" and event.epc not in self._at_exits:
                    if len(self._at_exits) >= _EXITS_KEPT:
                        self._at_exits.clear()
                    self._at_exits.add(event.epc)
                    yield Broadcast(event.store, event.time.timestamp(), sold=[event.epc])
            elif type(event) is Sale:
                yield from self._time_of(event.store, "", event.time.timestamp(), not_after)
                tagged = [(line.epc, line.is_refund) for line in event.lines if line.epc]
                if tagged:
                    sold, returned = ([t for t, r in tagged if r is way] for way in (False, True))
                    yield Broadcast(
                        event.store, event.time.timestamp(), sold=sold, returned=returned
                    )
        for read in last_reads.values():
            yield from self._time_of(read.store, read.zone, read.time.timestamp(), not_after)

    def _time_of(
        self, store: str, device: str, time: float, not_after: float
    ) -> Iterator[Broadcast]:
        """A time that goes far back is passed on too: the one before it may have been wrong."""
        announced, key = self._announced, f"{store}\x1f{device}" if device else store
        last = announced.get(key, 0.0)
        is_news = time <= not_after and not last - HOUR < time < (last // MINUTE + 1) * MINUTE
        if is_news and (key in announced or len(announced) < 6 * MAX_STORES):
            announced[key] = time
            yield Broadcast(store, time, device)
