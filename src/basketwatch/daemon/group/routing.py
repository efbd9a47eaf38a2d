"""The first stage: each event goes to the assembler of its store, whatever its partition."""

import time
from collections.abc import Iterator

from msgspec import Struct

from basketwatch.daemon.group.forwarding import Forwarding
from basketwatch.daemon.intake import Intake
from basketwatch.daemon.work import Work
from basketwatch.engine.engine import Output
from basketwatch.engine.output import Reject
from basketwatch.events.types import Decoded, Read, Sale
from basketwatch.kafka.exchange import Exchange
from basketwatch.kafka.parcels import Packer
from basketwatch.kafka.publisher import Addressed
from basketwatch.kafka.reader import Batch
from basketwatch.ledger import Change, Ledger
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.assembly import MAX_STORES

_EXITS_KEPT = 10_000


class Beat(Struct, tag=1, array_like=True, gc=False):
    """What every assembler must know of a store, though only one of them assembles it.

    That is its time, about once a minute of it, and the tags that it has sold or taken back. A tag
    at its exit counts as sold: only its own assembler can match that to a line without a tag.
    """

    store: str
    time: float
    device: str = ""
    sold: list[str] = []
    returned: list[str] = []


class Routing(Work):
    news = True
    """The next stage waits to hear from this one."""

    def __init__(
        self, shard: int, exchange: Exchange, ledger: Ledger, forwarding: Forwarding
    ) -> None:
        self._shard, self._exchange, self._ledger = shard, exchange, ledger
        self._forwarding = forwarding
        self._packer = Packer(exchange.receivers)
        self._beats = ledger.table("beat", "", float)
        self._at_exits: set[str] = set()
        self._routed = 0

    @property
    def unsent(self) -> int:
        return self._packer.size

    def parcels(self, seen: float, clear: float) -> list[Addressed]:
        return self._exchange.parcels(self._shard, self._packer, seen, clear)

    def feed(self, batch: Batch, *, snapshots: bool) -> list[Reject]:
        """Nothing is refused here: a message that names no store goes to this shard's assembler."""
        records, events, ends = Intake.of(batch.records, self._forwarding.decoders)
        start, not_after = 0, time.time() + HOUR
        for record, stamp, end in zip(records, batch.stamps, ends, strict=True):
            own = events[start:end]
            for shard, routed in self._forwarding.pack(record, own, self._shard):
                self._packer.add(shard, stamp, routed)
            for beat in self._beats_of(own, not_after):
                self._packer.add_for_all(stamp, beat)
            start = end
        self._routed += len(records)
        return []

    def finish(self) -> None:
        """Nothing waits here."""

    def take(self) -> list[Output]:
        return []

    def changes(self) -> list[Change]:
        return self._ledger.changes()

    def figures(self) -> dict[str, object]:
        return {"messages": self._routed}

    def _beats_of(self, events: list[Decoded], not_after: float) -> Iterator[Beat]:
        last_reads: dict[str, Read] = {}
        for event in events:
            if type(event) is Read:
                last_reads[event.store] = event
                if event.zone == "exit" and event.epc not in self._at_exits:
                    if len(self._at_exits) >= _EXITS_KEPT:
                        self._at_exits.clear()
                    self._at_exits.add(event.epc)
                    yield Beat(event.store, event.time.timestamp(), sold=[event.epc])
            elif type(event) is Sale:
                yield from self._time_of(event.store, "", event.time.timestamp(), not_after)
                tagged = [(line.epc, line.is_refund) for line in event.lines if line.epc]
                if tagged:
                    sold, returned = ([t for t, r in tagged if r is way] for way in (False, True))
                    yield Beat(event.store, event.time.timestamp(), sold=sold, returned=returned)
        for read in last_reads.values():
            yield from self._time_of(read.store, read.zone, read.time.timestamp(), not_after)

    def _time_of(self, store: str, device: str, time: float, not_after: float) -> Iterator[Beat]:
        """A time that goes far back is passed on too: the one before it may have been wrong."""
        beats, key = self._beats, f"{store}\x1f{device}" if device else store
        last = beats.get(key, 0.0)
        is_news = time <= not_after and not last - HOUR < time < last + MINUTE
        if is_news and (key in beats or len(beats) < 6 * MAX_STORES):
            beats[key] = time
            yield Beat(store, time, device)
