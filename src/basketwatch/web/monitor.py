"""The present state of the process, for the page, the probes and the metrics. It is bounded."""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot import Snapshot
from basketwatch.engine.views import Figures, Matched, View, WindowFigures
from basketwatch.visits.records import Occupancy, Retract
from basketwatch.web.alert_log import AlertLog, Control
from basketwatch.web.freshness import Progress
from basketwatch.web.last_snapshot import LastSnapshot

OUTCOMES = ("used", "duplicate", "ignored", "rejected")

_SAMPLES, _LATEST, _MOST_ITEMS = 120, 30, 30
_SHORTEST_SAMPLE = 0.5


class Sample(Struct):
    time: float
    rate: float
    lag: int


class Monitor:
    """Published records come in through `show`; the rest is read from `view`, if there is one.

    Any thread may read it without waiting: what changes is replaced, or copied in one step.
    """

    def __init__(
        self, settings: EngineSettings, view: View | None, control: Control | None = None
    ) -> None:
        self.settings, self.view = settings, view
        self.progress = Progress()
        self.transactions = self.rejected = 0
        self.snapshots: dict[str, LastSnapshot] = {}
        self.alerts = AlertLog(view, control)
        self.webhooks: Callable[[], Mapping[str, int]] = dict
        self.figures = Figures()
        self.counts_events = view is not None
        self.tasks: Counter[str] = Counter()
        """By stage, those that a worker of a group is running."""
        self.stores: list[Matched] = []
        self.active: Counter[str] = Counter()
        self.occupancy: dict[str, tuple[Occupancy, float]] = {}
        """By store: its occupied rooms, and the monotonic time at which they were received."""
        self._latest: deque[Transaction] = deque(maxlen=_LATEST)
        self._samples: deque[Sample] = deque(maxlen=_SAMPLES)
        self._started = time.time()
        self._counted: tuple[float, int] | None = None
        self.sample()

    def show(self, records: Sequence[object]) -> None:
        newest = None
        for record in records:
            match record:
                case Transaction():
                    self.transactions += 1
                    self._latest.appendleft(record)
                    newest = max(newest or record.time, record.time)
                case Retract(store=store, id=id):
                    kept = [one for one in self._latest if one.id != id or one.store != store]
                    self._latest = deque(kept, _LATEST)
                case Alert():
                    self.alerts.add(record)
                case Reject():
                    self.rejected += 1
                case Snapshot():
                    self.snapshots[record.scope] = LastSnapshot(record, self.settings.items)
                case Occupancy():
                    self.occupancy[record.store] = record, time.monotonic()
        if newest:
            self.progress.hear(newest)

    def sample(self) -> None:
        """Read the engine now, so that no probe or scrape has to wait for it later."""
        if self.view:
            self.figures, self.stores = self.view.figures(), self.view.stores()
            self.show(self.view.occupancy())
        else:
            self.figures = Figures(windows=self._published_windows())
        self.active = Counter(standing.alert.kind for standing in self.alerts.active())
        now, events = time.monotonic(), sum(self.figures.tally.get(name, 0) for name in OUTCOMES)
        then, before = self._counted = self._counted or (now, events)
        if events > before:
            self.progress.hear()
        if now - then > _SHORTEST_SAMPLE:
            rate = (events - before) / (now - then)
            self._samples.append(Sample(round(time.time(), 1), round(rate, 1), self.progress.lag))
            self._counted = now, events

    def latest(self) -> list[Transaction]:
        return [_shortened(visit) for visit in list(self._latest)]

    def state(self) -> dict[str, Any]:
        figures = self.figures
        return {
            "ready": self.progress.ready,
            "freshness": self.progress.freshness(),
            "engine": self.view is not None,
            "min_count": self.settings.mining.min_count,
            "started": self._started,
            "lag": self.progress.lag,
            "samples": list(self._samples),
            "events": {name: figures.tally.get(name, 0) for name in OUTCOMES},
            "left_out": {
                name: n for name, n in figures.tally.items() if n and name not in OUTCOMES
            },
            "rejects": self.rejected,
            "alert_changes": self.alerts.changes,
            "scopes": [self._scope(*named) for named in sorted(figures.windows.items())],
        }

    def _scope(self, name: str, window: WindowFigures) -> dict[str, Any]:
        last = self.snapshots.get(name)
        return {
            "name": name,
            **structs.asdict(window),
            "snapshot": last and last.snapshot.id,
        }

    def _published_windows(self) -> dict[str, WindowFigures]:
        snapshots = [last.snapshot for last in list(self.snapshots.values())]
        times = [one.time for one in snapshots] + [one.time for one in list(self._latest)]
        self.alerts.now = max([self.alerts.now, *times])
        return {
            s.scope: WindowFigures(s.transactions, s.time.timestamp(), s.floor) for s in snapshots
        }


def _shortened(visit: Transaction) -> Transaction:
    cut = {name: getattr(visit, name)[:_MOST_ITEMS] for name in ("items", "tried", "utilities")}
    return structs.replace(visit, **cut)
