"""A worker's readiness and metrics: those of the tasks that it has now, put together."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from basketwatch.config import Config
from basketwatch.daemon.group.topology import Task
from basketwatch.daemon.stage import EngineStage, Stage
from basketwatch.engine.views import Figures, View, WindowFigures
from basketwatch.web.monitor import Monitor


@dataclass
class _Running:
    view: View | None
    counted: Counter[str]
    """The events in the task's state when it was last looked at."""
    ready: bool = False
    lag: int = 0


class WorkerMonitor(Monitor):
    """Ready once the group has given it its share, which may be none, and all of that is running.

    It counts only the events that this worker has read, so no counter jumps when a task moves.
    """

    def __init__(self, config: Config, troubled: Callable[[], bool]) -> None:
        self.wanted: set[Task] | None = None
        """The tasks that the worker should be running, once it knows."""
        self._troubled, self._lock = troubled, threading.Lock()
        self._running: dict[Task, _Running] = {}
        self._events: Counter[str] = Counter()
        super().__init__(config, None)

    @contextmanager
    def watching(self, task: Task, stage: Stage) -> Iterator[Callable[[bool, int], None]]:
        """Include a task. Its loop tells the function that is given its readiness and its lag."""
        view = View(stage.engine, stage.lock) if isinstance(stage, EngineStage) else None
        running = _Running(view, Counter(view.figures().tally if view else {}))

        def report(ready: bool, lag: int) -> None:
            running.ready, running.lag = ready, lag

        self._running[task] = running
        try:
            yield report
        finally:
            del self._running[task]

    def show(self, records: Sequence[object]) -> None:
        with self._lock:  # each task commits on a thread of its own
            super().show(records)

    def sample(self) -> None:
        running, wanted = self._running.copy(), self.wanted
        self.tasks = Counter(task.stage for task in running)
        lag = sum(one.lag for one in running.values())
        ready = {task for task, one in running.items() if one.ready}
        self.progress.report(wanted is not None and wanted <= ready and not self._troubled(), lag)
        windows: dict[str, WindowFigures] = {}
        stores, active = [], Counter[str]()
        for task, one in running.items():
            if one.view:
                figures = one.view.figures()
                before, one.counted = one.counted, Counter(figures.tally)
                self._events += one.counted - before
                windows |= figures.windows if task.stage == "miner" else {}
                stores += one.view.stores()
                active.update(standing.alert.kind for standing in one.view.active_alerts())
        self.figures = Figures(dict(self._events), windows)
        self.stores, self.active, self.counts_events = stores, active, "assembler" in self.tasks
        for scope in self.snapshots.copy().keys() - windows.keys():
            del self.snapshots[scope]
