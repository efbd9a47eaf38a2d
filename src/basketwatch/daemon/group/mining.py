"""The third stage: the engine's second half, for the scopes of one shard."""

import threading
from collections.abc import Sequence
from typing import Any

from basketwatch.daemon.group.assembling import Reached
from basketwatch.daemon.stage import EngineStage
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.visits.records import Record, Watermark


class Mining(EngineStage):
    """The engine is given the chain's watermark: those of all the assemblers, put together."""

    def __init__(self, engine: Engine, assemblers: int) -> None:
        super().__init__(engine, threading.Lock(), decoders={})
        self._assemblers = assemblers
        self._watermarks = engine.ledger.table("watermark", "", dict[str, float])
        self._settling = engine.ledger.table("settling", "", bool)

    def figures(self) -> dict[str, object]:
        return {"window": sum(len(scope) for scope in self.engine.scopes.values())}

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        with self.lock:
            self.engine.apply(filter(None, map(self._merged, records)))
        return []

    def _merged(self, record: Record | Reached) -> Record | None:
        if not isinstance(record, Reached):
            return record
        shard, watermark = str(record.shard), record.watermark
        self._watermarks[shard], self._settling[shard] = watermark.stores, watermark.settling
        is_whole = len(self._watermarks) == self._assemblers and not watermark.final
        return self._watermark(final=False) if is_whole else None

    def _tick(self, seconds: float) -> None:
        """Idle time has come in the assemblers' watermarks."""

    def _finish(self) -> None:
        self.engine.apply([self._watermark(final=True)])

    def _watermark(self, *, final: bool) -> Watermark:
        chain: dict[str, float] = {}
        for stores in self._watermarks.values():
            chain |= stores
        return Watermark(chain, final, any(self._settling.values()))
