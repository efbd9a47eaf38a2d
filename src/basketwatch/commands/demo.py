"""`demo`: a simulated chain through the whole engine, first at full speed and then at a pace."""

import gc
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from itertools import groupby
from math import inf
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.config import Config
from basketwatch.daemon.services import Services, serve
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import rejects_of
from basketwatch.engine.settings import MiningSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Event, Sale
from basketwatch.history.entries import entries_of
from basketwatch.history.reader import History
from basketwatch.history.recorder import Recorder
from basketwatch.history.writer import Writer
from basketwatch.master.settings import MoneySettings
from basketwatch.settings import DAY, HOUR, MINUTE
from basketwatch.simulator.chain import Chain
from basketwatch.simulator.planted import Combination, DeadAntenna, TillOutage
from basketwatch.web.server import CannotListenError
from basketwatch.web.settings import WebSettings

STORES = 6
PAST = timedelta(days=3, hours=13)
"""How much is played at full speed."""
SPEED = 300

_SHOPPERS = 320
_STRIDE = MINUTE
_KEEP = 60 * DAY
_PAST_SNAPSHOT_HOURS = (14, 20)
_WRONG_CLOCK = 0.0005
"""The share of receipts that come from a till whose clock is a year ahead."""


class Demo:
    def __init__(
        self,
        chain: Chain,
        engine: Engine,
        lock: threading.Lock,
        services: Services,
        recorder: Recorder,
    ):
        self.services, self._recorder = services, recorder
        self._chain, self._engine, self._lock = chain, engine, lock
        self._random = Random(0)
        self._strides = groupby(chain.events(inf), lambda event: event.time.timestamp() // _STRIDE)
        self._now = self._planned = chain.start

    def catch_up(self, progress: Callable[[float], None]) -> None:
        """Play the past, so that there are patterns to show and baselines to alert against."""
        while self._now < self._chain.start + PAST:
            self._engine.hold_snapshots = self._now.hour not in _PAST_SNAPSHOT_HOURS
            self._step()
            progress((self._now - self._chain.start) / PAST)
        self._engine.hold_snapshots = False
        while not any(isinstance(record, SnapshotJob) for record in self._step()):
            pass
        self._recorder.flush()
        self.services.monitor.sample()
        self.services.report(ready=True, lag=0)

    def play(self, seconds: float) -> Iterator[Alert]:
        """Go on at `SPEED` times real time. The nights hold no events, and so are skipped."""
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            yield from (record for record in self._step() if isinstance(record, Alert))
            time.sleep(max(began + _STRIDE / SPEED - time.monotonic(), 0))

    def _step(self) -> list[object]:
        """Feed one stride of events, and show what comes of it."""
        stride = list(next(self._strides)[1])
        self._now, events = stride[-1].time, list(map(self._as_sent, stride))
        if self._now >= self._planned:
            self._plan_next_day()

        def source(position: int) -> str:
            return f"simulator:{events[position].store}"

        with self._lock:
            refusals = self._engine.feed(events, self._now.timestamp() + HOUR, source)
            output: list[object] = [*self._engine.take()]
        output += rejects_of(
            (source(at), reason, None, events[at].store) for at, reason in refusals
        )
        self._show(output)
        jobs = [record for record in output if isinstance(record, SnapshotJob)]
        self._show([snapshot for job in jobs for snapshot in job.attempt()])
        return output

    def _show(self, records: Sequence[object]) -> None:
        self.services.show(records)
        self._recorder.add(entries_of(records, self._now))

    def _as_sent(self, event: Event) -> Event:
        if isinstance(event, Sale) and self._random.random() < _WRONG_CLOCK:
            return structs.replace(event, time=event.time + timedelta(days=365))
        return event

    def _plan_next_day(self) -> None:
        """Each day after the past's last whole one has a new combination, and two faults."""
        self._planned = day = self._planned + timedelta(days=1)
        chain, random = self._chain, self._random
        if day < chain.start + timedelta(PAST.days):
            return

        def hours(start: float, end: float) -> dict[str, datetime]:
            return {"start": day + timedelta(hours=start), "end": day + timedelta(hours=end)}

        incidents = chain.planted.incidents
        incidents[:] = [one for one in incidents if one.end and one.end > self._now]
        first, second, third = random.sample(chain.stores, 3)
        items = tuple(sorted(random.sample(chain.core, 2)))
        chain.plant(
            Combination(store=first, items=items, per_day=60, **hours(9, 45)),
            DeadAntenna(store=second, place="room-1", **hours(12, 17)),
            TillOutage(store=third, **hours(12, 14)),
        )


@contextmanager
def started(port: int) -> Iterator[Demo]:
    """The demo with its dashboard, on any free port if this one is taken."""
    config = Config(
        mining=MiningSettings(window="7d"),
        money=MoneySettings(currency="EUR"),
        web=WebSettings(port=port),
    )
    chain, lock = Chain(stores=STORES, shoppers=_SHOPPERS), threading.Lock()
    engine = Engine(config, chain.master, every=HOUR)
    gc.freeze()  # or each full collection walks all that numba has imported
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="basketwatch-demo-")))
        writer = Writer(folder)
        writer.describe(config, chain.master)
        recorder = stack.enter_context(Recorder(writer, live=True, keep=_KEEP))
        history = History(folder)
        try:
            services = stack.enter_context(serve(config, engine, lock, history=history))
        except CannotListenError:
            anywhere = structs.replace(config, web=WebSettings(port=0))
            services = stack.enter_context(serve(anywhere, engine, lock, history=history))
        yield Demo(chain, engine, lock, services, recorder)
