"""One dashboard for a group: every scope, from the published topics."""

import threading
import time
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from basketwatch.config import Config
from basketwatch.daemon import logs
from basketwatch.daemon.group.answers import Outgoing, decode
from basketwatch.daemon.group.history import HistoryFeed
from basketwatch.daemon.group.topology import Topology
from basketwatch.daemon.history import FolderInUseError, recording
from basketwatch.daemon.intake import source_of, topic_inputs
from basketwatch.daemon.needs import Needs
from basketwatch.daemon.reloading import Reloader, Setup
from basketwatch.daemon.services import Services, serve
from basketwatch.daemon.watchdog import Watchdog, stop_on_signals
from basketwatch.history.reader import History
from basketwatch.history.recorder import Recorder
from basketwatch.kafka.cluster import LATEST, Cluster, Offsets, explained
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.published import Published
from basketwatch.settings import HOUR
from basketwatch.web.server import Server

_SNAPSHOTS_BACK, _OFFSETS_BACK = 6 * HOUR, 1000
_LAG_EVERY = 5.0
_IN_FLIGHT = 20
"""So many offsets between two stages are heartbeats and commit markers on their way, not lag."""


def run(config: Config, path: Path, server: Server | None) -> None:
    """Serve until SIGTERM or SIGINT. `path` is the config's file."""
    inputs, topology, stopping = list(topic_inputs(config)), Topology(config), stop_on_signals()
    watchdog = Watchdog(config.kafka.patience, stopping)
    answers = Outgoing(topology.answers, watchdog)
    ask = partial(watchdog.ask, config.kafka)
    with ExitStack() as stack:
        reloader = Reloader(path, config, topology.refuse_a_change)
        directory, recorder = _free_history(stack, reloader.latest, path.parent, watchdog)
        feed, history = HistoryFeed(topology.history, directory, recorder), History(directory)
        services = stack.enter_context(
            serve(config, None, threading.Lock(), answers.keep, server, history=history)
        )
        watchdog.on_trouble = lambda: services.report(False, 0)
        stack.enter_context(explained(config.kafka))
        cluster = stack.enter_context(
            watchdog.closing(ask(lambda: Cluster(config.kafka, timeout=4)))
        )
        ask(lambda: Needs(config, "dashboard").prepare(cluster))
        answers.cluster = cluster
        topics = [*config.kafka.outputs.values(), topology.answers, feed.topic]
        feed.position.offsets |= ask(lambda: _recent(cluster))
        source = stack.enter_context(watchdog.closing(InputReader(cluster, topics, feed.position)))
        show = _Shown(config, services)
        reload = reloader.follower(reloader.latest, partial(services.reload, recorder))
        stack.enter_context(reloader.watching())
        logs.info("started", role="dashboard", dashboard=services.url, history=directory)

        lag, measured = 0, 0.0
        while not stopping.is_set():
            messages = watchdog.insist("input from Kafka", source.read).records
            services.show(feed.take(messages))
            for message in (one for one in messages if one.topic != feed.topic):
                show(message)
            for gap in (gap for gap in source.gaps if gap.source.startswith(f"{feed.topic}:")):
                logs.error("the history lacks what Kafka no longer holds", source=gap.source)
            source.gaps.clear()
            reload()
            if time.monotonic() - measured > _LAG_EVERY:
                lag, measured = ask(lambda: _lag(cluster, topology, inputs)), time.monotonic()
            services.report(source.clear > 0, lag)
    logs.info("stopped")


def _free_history(
    stack: ExitStack, setup: Setup, folder: Path, watchdog: Watchdog
) -> tuple[Path, Recorder]:
    """Dashboards with one config each take the first free of "history", "history-2" and so on."""
    first = directory = setup.config.history_directory(folder)
    numbers = count(2)
    while True:
        with suppress(FolderInUseError):
            return directory, stack.enter_context(recording(directory, setup, watchdog))
        directory = first.with_name(f"{first.name}-{next(numbers)}")


class _Shown:
    def __init__(self, config: Config, services: Services) -> None:
        self._outputs = {topic: output for output, topic in config.kafka.outputs.items()}
        self._published, self._services = Published(), services

    def __call__(self, message: Any) -> None:
        try:
            if (output := self._outputs.get(message.topic)) is None:
                answer = decode(message.value)
                self._services.monitor.alerts.note(answer.id, answer.left)
            elif record := self._published.record(output, message.key, message.value):
                self._services.show([record])
        except ValueError as error:
            logs.warning(f"not shown: {error}", source=source_of(message))


def _recent(cluster: Cluster) -> Offsets:
    """Where to start. Alerts and answers are read from their beginning."""
    topics = cluster.settings.outputs
    ends = cluster.offsets([topics["transactions"], topics["rejects"]], LATEST)
    since = max(0, cluster.latest_timestamp([topics["snapshots"]]) - int(_SNAPSHOTS_BACK * 1000))
    starts = {partition: end - _OFFSETS_BACK for partition, end in ends.items()}
    return starts | cluster.offsets([topics["snapshots"]], since)


def _lag(cluster: Cluster, topology: Topology, inputs: list[str]) -> int:
    """The messages that wait for any stage."""
    tasks = [topology.identity(task) for stage in topology.shards for task in topology.tasks(stage)]
    committed = cluster.committed(*tasks)
    ends = cluster.offsets([*inputs, topology.events.topic, topology.records.topic], LATEST)
    waiting = {p: end - (committed[p].offset if p in committed else 0) for p, end in ends.items()}
    return sum(n for (topic, _), n in waiting.items() if n > (0 if topic in inputs else _IN_FLIGHT))
