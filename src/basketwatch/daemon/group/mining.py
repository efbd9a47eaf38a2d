"""The third stage: the engine's second half, for the scopes of one shard."""

import threading
from collections.abc import Sequence
from typing import Any

from basketwatch.daemon.group.assembling import Reached
from basketwatch.daemon.stage import EngineStage
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.visits.records import Watermark


class Mining(EngineStage):
    """The engine is given the chain's watermark: those of all the assemblers, put together."""

    def __init__(self, engine: Engine, assemblers: int) -> None:
        super().__init__(engine, threading.Lock(), decoders={})
        self._assemblers = assemblers
        self._watermarks = engine.ledger.table("watermark", "", dict[str, float])

    def figures(self) -> dict[str, object]:
        return {"window": sum(len(scope.transactions) for scope in self.engine.scopes.values())}

    def _use(self, records: Sequence[Any]) -> list[Reject]:
        with self.lock:
            for record in records:
                if not isinstance(record, Reached):
                    self.engine.apply(record)
                    continue
                self._watermarks[str(record.shard)] = record.watermark.stores
                if len(self._watermarks) == self._assemblers and not record.watermark.final:
                    self._advance(final=False)
        return []

    def _tick(self, seconds: float) -> None:
        """Idle time has come in the assemblers' watermarks."""

    def _finish(self) -> None:
        self._advance(final=True)

    def _advance(self, *, final: bool) -> None:
        chain: dict[str, float] = {}
        for stores in self._watermarks.values():
            chain |= stores
        self.engine.apply(Watermark(chain, final))
