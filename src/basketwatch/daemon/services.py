"""The dashboard, as it runs beside the engine."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from basketwatch.config import Config
from basketwatch.daemon import probes
from basketwatch.daemon.reloading import Setup
from basketwatch.engine.engine import Engine
from basketwatch.engine.views import View
from basketwatch.history.reader import History
from basketwatch.history.recorder import Recorder
from basketwatch.web.alert_log import Control
from basketwatch.web.monitor import Monitor
from basketwatch.web.routes import application
from basketwatch.web.server import Server


@dataclass(frozen=True)
class Services:
    monitor: Monitor
    url: str | None
    """Of the dashboard, unless it is turned off."""

    def show(self, records: Sequence[object]) -> None:
        """Take records that have been committed."""
        self.monitor.show(records)

    def reload(self, recorder: Recorder, setup: Setup) -> None:
        """The pages take the names of products and stores from the history."""
        recorder.describe(setup.config, setup.master)
        self.monitor.settings = setup.config

    def report(self, ready: bool, lag: int) -> None:
        self.monitor.progress.report(ready, lag)


@contextmanager
def serve(
    config: Config,
    engine: Engine | None,
    lock: threading.Lock,
    control: Control | None = None,
    server: Server | None = None,
    *,
    history: History,
) -> Iterator[Services]:
    """Serve the dashboard on `server`, or else on a new one.

    With no engine, it shows only published records. `control` takes the answers to alerts.
    """
    monitor = Monitor(config, View(engine, lock) if engine else None, control)
    with (
        nullcontext(server) if server else probes.opened(config.web) as opened,
        opened.serving(application(monitor, history), monitor.sample) if opened else nullcontext(),
    ):
        yield Services(monitor, opened.url if opened else None)
