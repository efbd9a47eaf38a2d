"""A worker: the tasks that its consumer group gives it, each on a thread."""

import gc
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from basketwatch.config import Config
from basketwatch.daemon import logs
from basketwatch.daemon.group.answers import Incoming
from basketwatch.daemon.group.health import WorkerMonitor
from basketwatch.daemon.group.key import agreed_key
from basketwatch.daemon.group.tasks import Tasks
from basketwatch.daemon.group.topology import STAGES, Role, Task, Topology
from basketwatch.daemon.kernels import load_kernels
from basketwatch.daemon.needs import Needs
from basketwatch.daemon.reloading import Reloader
from basketwatch.daemon.watchdog import Watchdog, stop_on_signals
from basketwatch.kafka.cluster import Cluster, explained
from basketwatch.kafka.membership import Membership
from basketwatch.kafka.publisher import FencedError
from basketwatch.web.routes import probes_and_metrics
from basketwatch.web.server import Server
from basketwatch.webhooks.delivery import Webhooks

_REST = 3.0
"""After being fenced: long enough to hear from the group whether the task is still ours."""


def run(config: Config, path: Path, role: Role, server: Server | None, *, until_end: bool) -> None:
    """Run until SIGTERM or SIGINT or, alone and with every shard, until the end of the topics."""
    needs, topology, stopping = Needs(config, role), Topology(config), stop_on_signals()
    reloader = Reloader(path, config, topology.refuse_a_change)
    watchdog = Watchdog(config.kafka.patience, stopping)
    ask = partial(watchdog.ask, config.kafka)
    gc.set_threshold(50_000)
    sys.setswitchinterval(0.001)  # a commit waits for the GIL at each of its many round trips

    with ExitStack() as stack:
        webhooks = Webhooks(config.webhooks)
        monitor = WorkerMonitor(config, lambda: watchdog.troubled)
        monitor.webhooks = webhooks.tally
        if server:
            stack.enter_context(server.serving(probes_and_metrics(monitor), monitor.sample))

        stack.enter_context(explained(config.kafka))
        cluster = stack.enter_context(
            watchdog.closing(ask(lambda: Cluster(config.kafka, timeout=4)))
        )
        ask(lambda: needs.prepare(cluster))
        if role == "miner":
            load_kernels()
        key = ask(lambda: agreed_key(config, cluster, topology))
        answers = stack.enter_context(watchdog.closing(Incoming(cluster, topology.answers)))
        tasks = Tasks(
            config, topology, reloader, cluster, watchdog, answers, key, webhooks, monitor
        )
        stack.enter_context(reloader.watching())
        worker = stack.enter_context(closing(_Worker(tasks)))
        logs.info("started", role=role, shards=topology.shards[role], probes=server and server.url)
        if until_end:
            for stage in STAGES[role]:
                worker.run_to_end(topology.tasks(stage), stopping)
        else:
            membership = ask(
                lambda: Membership(cluster, topology.group(role), topology.state(role))
            )
            with watchdog.closing(membership), closing(worker):
                while not stopping.is_set():
                    ask(answers.read)
                    shards = ask(membership.shards)
                    if shards is not None:
                        worker.keep({Task(s, shard) for s in STAGES[role] for shard in shards})
    logs.info("stopped")


class _Running(NamedTuple):
    stopping: threading.Event
    outcome: Future[None]


class _Worker:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._running: dict[Task, _Running] = {}
        self._threads = ThreadPoolExecutor(sum(tasks.topology.shards.values()))

    def keep(self, wanted: set[Task]) -> None:
        """Start and stop tasks until just these run, without waiting. Raises what one raised."""
        self._tasks.monitor.wanted = wanted
        for task, (stopping, outcome) in list(self._running.items()):
            if outcome.done():
                self._running.pop(task).outcome.result()
                gc.collect()
            elif task not in wanted:
                stopping.set()
        for task in sorted(wanted - self._running.keys()):
            stopping = threading.Event()
            self._running[task] = _Running(
                stopping, self._threads.submit(self._run, task, stopping)
            )

    def run_to_end(self, tasks: list[Task], stopping: threading.Event) -> None:
        def run(task: Task) -> None:
            with logs.about(task=str(task)):
                try:
                    self._tasks.run(task, stopping, until_end=True)
                except FencedError:
                    raise OSError("fenced: stop the other workers before --until-end") from None

        self._tasks.monitor.wanted = set(tasks)
        if not stopping.is_set():
            list(self._threads.map(run, tasks))

    def close(self) -> None:
        """Each task commits what it has done."""
        for running in self._running.values():
            running.stopping.set()
        self._threads.shutdown()
        while self._running:
            self._running.popitem()[1].outcome.result()

    def _run(self, task: Task, stopping: threading.Event) -> None:
        with logs.about(task=str(task)):
            try:
                self._tasks.run(task, stopping)
            except FencedError:
                logs.warning("fenced: another worker has taken this task over")
                stopping.wait(_REST)
