"""What the dashboard keeps of a scope's last snapshot: its best patterns."""

import time
from itertools import chain

from msgspec import structs

from basketwatch.engine.snapshot import DETAILED, Pattern, Row, Snapshot
from basketwatch.master.settings import ItemSettings


class LastSnapshot:
    def __init__(self, snapshot: Snapshot, items: ItemSettings) -> None:
        best = snapshot.patterns[:DETAILED]
        shown: list[Pattern | Row] = [*best, *snapshot.high_utility]
        mentioned = chain.from_iterable(chain(part.items, part.tried) for part in shown)
        names = {item: snapshot.names[item] for item in mentioned if item in snapshot.names}
        self.snapshot = structs.replace(snapshot, patterns=best, names=names)
        self.pattern_count = len(snapshot.patterns)
        self.items = items
        """The level and utility that it was mined with, which a reload may change."""
        self.received = time.monotonic()
