"""From a copy of the window to a snapshot, on any thread.

The same window gives the same snapshot, whatever the order in which it was filled. No step holds
the GIL for long: long lists are made and encoded a run at a time.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

from msgspec import json, structs

from basketwatch.alerts.guard import Guard
from basketwatch.engine.fitting_summary import summarize_fittings
from basketwatch.engine.item_classes import Ranges
from basketwatch.engine.settings import MiningSettings
from basketwatch.engine.snapshot import Row, Snapshot
from basketwatch.engine.snapshot_patterns import RUN, snapshot_of
from basketwatch.master.catalog import Catalog
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.window.window import Frozen


@dataclass(frozen=True)
class SnapshotJob:
    """Shares nothing with the engine that the engine changes."""

    scope: str
    time: float
    final: bool
    settings: MiningSettings
    catalog: Catalog
    window: Frozen
    ranges: Ranges
    floor: int
    high_utility: list[Row]
    decimals: int = 2
    """Those of the currency in which the fittings' prices are minor units."""
    guard: Guard = field(default_factory=lambda: Guard(Counter()))

    @cached_property
    def baskets(self) -> Baskets:
        return self.window.baskets()

    def attempt(self) -> list[Snapshot]:
        """Mine the snapshot. If that fails there is none, and the failure is logged and counted."""
        mined: list[Snapshot] = []
        self.guard.run("snapshots", lambda: mined.append(self.mine()))
        return mined

    def mine(self) -> Snapshot:
        baskets, min_count = self.baskets, self.settings.min_count
        mining = self.ranges.widen(baskets), self.settings, self.catalog, self.high_utility
        snapshot = snapshot_of(self.scope, self.time, baskets, *mining)
        snapshot.final, snapshot.floor = self.final, self.floor
        snapshot.fittings = summarize_fittings(self.window, min_count, self.decimals)
        snapshot.id = f"{self.scope}/{snapshot.time:%Y-%m-%dT%H:%M:%SZ}/{_digest(snapshot)}"
        return snapshot


def _digest(snapshot: Snapshot) -> str:
    """Of all but the time, so that it stays the same for as long as the window does."""
    digest = blake2b(json.encode(structs.replace(snapshot, time=None, patterns=[])), digest_size=8)
    for start in range(0, len(snapshot.patterns), RUN):
        digest.update(json.encode(snapshot.patterns[start : start + RUN]))
    return digest.hexdigest()
