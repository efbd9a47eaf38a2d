"""The second stage: the engine's first half, for the stores of one shard."""

import threading
from collections.abc import Callable, Sequence
from itertools import groupby
from math import inf
from typing import Any

from msgspec import Struct, structs

from basketwatch.daemon.group.forwarding import Forwarding
from basketwatch.daemon.group.rooms import RoomNews
from basketwatch.daemon.group.routing import Broadcast
from basketwatch.daemon.group.topology import Task, Topology, shard_of
from basketwatch.daemon.intake import Intake
from basketwatch.daemon.stage import Delta, EngineStage, Step
from basketwatch.engine.engine import Engine, Forward
from basketwatch.engine.output import Reject
from basketwatch.kafka.envelopes import Packer
from basketwatch.kafka.reader import Batch
from basketwatch.visits.records import Record, Watermark

_TURN = threading.Lock()
"""A worker's shards take a batch each in turn. Threads that vie for the GIL cost far more CPU."""


class Reached(Struct, tag="reached", array_like=True):
    """The watermark of one assembler's stores."""

    shard: int
    watermark: Watermark


class Assembling(EngineStage):
    """`engine` makes the engine, given where it is to forward its records."""

    def __init__(
        self,
        shard: int,
        topology: Topology,
        engine: Callable[[Forward], Engine],
        forwarding: Forwarding,
    ) -> None:
        self._forwarding = forwarding
        self._shard, self._exchange = shard, topology.records
        self._packer = Packer(self._exchange.receivers)
        super().__init__(engine(self._forward), threading.Lock(), decoders={})
        self.engine.store_alerts.lulls.reports = shard == 0
        self._rooms = RoomNews(topology.history, topology.number(Task("assembler", shard)))

    def process(self, batch: Batch, *, snapshots: bool) -> Step:
        with _TURN:
            return super().process(batch, snapshots=snapshots)

    def checkpoint(self, seen: float, clear: float) -> Delta:
        changes = super().checkpoint(seen, clear).changes
        with self.lock:
            rooms = self._rooms.envelopes(self.engine.occupancy(), self.engine.assembly.now)
        records = self._exchange.envelopes(self._shard, self._packer, seen, clear)
        return Delta(changes, records + rooms)

    def _step(self, rejects: list[Reject]) -> Step:
        """The next stage waits to hear from this one, so there is always reason to commit."""
        return super()._step(rejects)._replace(changed=True, buffered=self._packer.size)

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        rejects, engine = super()._use([]), self.engine  # This tells it the time.
        for kind, run in groupby(records, type):
            if kind is not Broadcast:
                rejects += super()._use(list(run))
                continue
            with self.lock:
                for news in (news for news in run if self._owner(news.store) != self._shard):
                    if news.sold or news.returned:
                        engine.follow_tags(news.store, news.time, news.sold, news.returned)
                    else:
                        engine.follow(news.store, news.device, news.time)
        return rejects

    def _intake(self, records: Sequence[Any]) -> Intake:
        return self._forwarding.unpack(records, self._shard)

    def _owner(self, store: str) -> int:
        return shard_of(store, self._exchange.senders)

    def _forward(self, engine: Engine, record: Record) -> None:
        """Send a record under the chain's time, so that miners get the stores side by side."""
        assembly = engine.assembly
        if not isinstance(record, Watermark):
            self._packer.add(shard_of(record.scope, self._exchange.receivers), assembly.now, record)
            return
        own = {s: time for s, time in record.stores.items() if self._owner(s) == self._shard}
        self._packer.add_for_all(
            assembly.now, Reached(self._shard, structs.replace(record, stores=own))
        )
        if self._shard == 0 and assembly.now > -inf and not record.final:
            engine.guard.run("silence", engine.store_alerts.lulls.review, assembly.now)
