"""The second stage: the engine's first half, for the stores of one shard."""

import threading
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

from basketwatch.daemon.group.forwarding import Forwarding
from basketwatch.daemon.group.layout import Layout, shard_of
from basketwatch.daemon.group.routing import Beat
from basketwatch.daemon.intake import Intake
from basketwatch.daemon.work import EngineWork
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.kafka.parcels import Packer
from basketwatch.kafka.publisher import Addressed
from basketwatch.visits.records import Record, Watermark


class Reached(Struct, tag="reached", array_like=True):
    """The watermark of one assembler's stores."""

    shard: int
    watermark: Watermark


class Assembling(EngineWork):
    """`engine` makes the engine, given where it is to forward its records."""

    news = True
    """The next stage waits to hear from this one."""

    def __init__(
        self,
        shard: int,
        layout: Layout,
        engine: Callable[[Callable[[Record], None]], Engine],
        forwarding: Forwarding,
    ) -> None:
        super().__init__(engine(self._forward), threading.Lock(), decoders={})
        self._forwarding = forwarding
        self._shard, self._exchange = shard, layout.records
        self._packer = Packer(self._exchange.receivers)

    @property
    def unsent(self) -> int:
        return self._packer.size

    def parcels(self, seen: float, clear: float) -> list[Addressed]:
        return self._exchange.parcels(self._shard, self._packer, seen, clear)

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        rejects, assembly = super()._use([]), self.engine.assembly  # This tells it the time.
        for kind, run in groupby(records, type):
            if kind is not Beat:
                rejects += super()._use(list(run))
                continue
            with self.lock:
                for beat in (beat for beat in run if self._owner(beat.store) != self._shard):
                    if beat.sold or beat.returned:
                        assembly.left(beat.store, beat.time, beat.sold, beat.returned)
                    else:
                        assembly.hear(beat.store, beat.device, beat.time)
        return rejects

    def _intake(self, records: Sequence[Any]) -> Intake:
        return self._forwarding.unpack(records, self._shard)

    def _owner(self, store: str) -> int:
        return shard_of(store, self._exchange.senders)

    def _forward(self, record: Record) -> None:
        """Stamped with the chain's time, so that miners get the stores side by side."""
        assembly = self.engine.assembly
        if not isinstance(record, Watermark):
            self._packer.add(shard_of(record.scope, self._exchange.receivers), assembly.now, record)
            return
        own = {s: time for s, time in record.stores.items() if self._owner(s) == self._shard}
        self._packer.add_for_all(assembly.now, Reached(self._shard, Watermark(own, record.final)))
        assembly.forget(assembly.now - self.engine.settings.mining.extent)
