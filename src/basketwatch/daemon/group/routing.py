"""The first stage: each event goes to the assembler of its store, whatever its partition."""

import time
from datetime import datetime

from msgspec import Struct

from basketwatch.daemon.group.forwarding import Forwarding
from basketwatch.daemon.intake import Intake
from basketwatch.daemon.work import Work
from basketwatch.edges.kafka.exchange import Exchange
from basketwatch.edges.kafka.parcels import Packer
from basketwatch.edges.kafka.publisher import Addressed
from basketwatch.edges.kafka.reader import Batch
from basketwatch.engine.engine import Output
from basketwatch.engine.output import Reject
from basketwatch.ledger import Change, Ledger
from basketwatch.retail.assembly import MAX_STORES
from basketwatch.retail.events import Event
from basketwatch.settings import HOUR, MINUTE


class Beat(Struct, tag=1, array_like=True, gc=False):
    """A store's time, about once a minute of it. So every assembler keeps the whole chain's."""

    store: str
    time: float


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
            times = {event.store: event.time for event in own if isinstance(event, Event)}
            self._beat(times, stamp, not_after)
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

    def _beat(self, times: dict[str, datetime], stamp: float, not_after: float) -> None:
        beats = self._beats
        for store, moment in times.items():
            due = beats.get(store, 0.0) + MINUTE <= (seconds := moment.timestamp()) <= not_after
            if due and (store in beats or len(beats) < MAX_STORES):
                beats[store] = seconds
                self._packer.add_for_all(stamp, Beat(store, seconds))
