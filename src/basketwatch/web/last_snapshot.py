"""What the dashboard keeps of a scope's snapshots: the best of the last, and their history."""

import gzip
import time
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from msgspec import Raw, json, structs

from basketwatch.engine.snapshot import DETAILED, Pattern, Row, Snapshot
from basketwatch.master.classes import Classifier
from basketwatch.web import history


class LastSnapshot:
    def __init__(
        self,
        snapshot: Snapshot,
        earlier: Sequence[history.Point],
        most_points: int,
        classifier: Classifier,
    ) -> None:
        best = snapshot.patterns[:DETAILED]
        shown: list[Pattern | Row] = [*best, *snapshot.high_utility]
        mentioned = chain.from_iterable(chain(part.items, part.tried) for part in shown)
        names = {item: snapshot.names[item] for item in mentioned if item in snapshot.names}
        self.snapshot = structs.replace(snapshot, patterns=best, names=names)
        self.pattern_count = len(snapshot.patterns)
        self.history = history.extended(earlier, snapshot.time, best, most_points)
        self.received = time.monotonic()
        self._classifier = classifier

    @cached_property
    def compressed(self) -> bytes:
        return gzip.compress(self.document(), compresslevel=1)

    def document(self) -> bytes:
        """Encoded a pattern at a time, since one long call would keep the GIL from ingestion."""
        snapshot = self.snapshot
        supports = history.supports(self.history, snapshot.patterns)
        additions = {
            "patterns": [Raw(json.encode(pattern)) for pattern in snapshot.patterns],
            "pattern_count": self.pattern_count,
            "classes": {name: self._classifier.parts(name) for name in snapshot.class_counts},
            "history": {
                "times": [point.time for point in self.history],
                "supports": [Raw(json.encode(row.tolist())) for row in supports],
            },
        }
        return json.encode(structs.asdict(snapshot) | additions)
