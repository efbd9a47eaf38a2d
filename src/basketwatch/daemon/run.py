"""`run`: the daemon's parts, put together, resumed and stopped."""

import gc
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from functools import partial
from pathlib import Path

from basketwatch.alerts.alert import Alert
from basketwatch.config import Config
from basketwatch.daemon import logs, recovery
from basketwatch.daemon.answers import Journal
from basketwatch.daemon.commit import Committer, DiskBackend
from basketwatch.daemon.group.topology import refuse_a_groups_name
from basketwatch.daemon.history import StateSink, recording
from basketwatch.daemon.intake import Intake, decoders, topic_inputs
from basketwatch.daemon.kernels import load_kernels
from basketwatch.daemon.loop import Loop
from basketwatch.daemon.needs import Needs
from basketwatch.daemon.reloading import Reloader
from basketwatch.daemon.repeats import Repeats
from basketwatch.daemon.services import serve
from basketwatch.daemon.stage import SNAPSHOT_EVERY, EngineStage
from basketwatch.daemon.warm_up import WarmUp
from basketwatch.daemon.watchdog import Watchdog, stop_on_signals
from basketwatch.engine.engine import Engine
from basketwatch.events.formats.decoding import Decoder
from basketwatch.history.reader import History
from basketwatch.kafka.cluster import Cluster, Offsets, explained
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.publisher import Publisher
from basketwatch.kafka.reader import Gap
from basketwatch.master.data import MasterData
from basketwatch.state.store import StateStore
from basketwatch.web.server import Server
from basketwatch.webhooks.delivery import Delivery, Webhooks


def run(
    config: Config, path: Path, server: Server | None, past: Sequence[Path], *, until_end: bool
) -> None:
    """Run until SIGTERM or SIGINT, or the end of the topics.

    `path` is the config's file, and `past` the files with which a new daemon is warmed up.
    """
    inputs, stopping = topic_inputs(config), stop_on_signals()
    watchdog, lock = Watchdog(config.kafka.patience, stopping), threading.Lock()
    ask = partial(watchdog.ask, config.kafka)

    with ExitStack() as stack:
        # The state comes first: a second daemon on it is refused before it can fence the first.
        directory = config.state_directory(path.parent)
        store = stack.enter_context(closing(StateStore(directory)))
        reloader = Reloader(path, config)
        engine = _load_engine(config, (setup := reloader.latest).master, store)
        warm_up, history = WarmUp(engine, lock), config.history_directory(path.parent)
        files = stack.enter_context(warm_up.reading(past, config))
        recorder = stack.enter_context(recording(history, setup, watchdog))
        if files:
            recorder.describe(config, setup.master, files.names)
        outbox, position = (
            recovery.stored_outbox(engine.ledger),
            recovery.stored_position(engine.ledger),
        )
        repeats = Repeats(engine.ledger, partial(_firing, engine, lock))
        decoding = decoders(inputs, reloader.timezone, watchdog)
        answers, webhooks = Journal(store, engine, lock), Webhooks(config.webhooks)
        services = stack.enter_context(
            serve(config, engine, lock, answers.keep, server, history=History(history))
        )
        services.monitor.webhooks = webhooks.tally
        watchdog.on_trouble = lambda: services.report(False, 0)

        stack.enter_context(explained(config.kafka))
        cluster = stack.enter_context(
            watchdog.closing(ask(lambda: Cluster(config.kafka, timeout=4)))
        )
        ask(lambda: refuse_a_groups_name(cluster))
        ask(lambda: Needs(config).prepare(cluster))
        load_kernels()
        publisher = stack.enter_context(
            watchdog.closing(ask(lambda: Publisher(cluster, config.kafka.name)))
        )
        interrupted: list[object] = []
        gaps: list[Gap] = []
        recorded = partial(recovery.last_progress, outbox, publisher, cluster, inputs, gaps)
        progress = ask(
            lambda: recovery.finish_commit(outbox, publisher, recorded(), interrupted.extend)
        )
        services.show(interrupted)
        delivery = stack.enter_context(Delivery(webhooks, engine.ledger))
        delivery.inherit(directory / "webhooks", interrupted)
        current = outbox is not None and progress.knows(outbox)
        if not current:
            ask(lambda: repeats.read_back(cluster))

        source = stack.enter_context(watchdog.closing(InputReader(cluster, inputs, position)))
        source.gaps += gaps
        commit_id = outbox.commit_id if outbox and current else min(progress.commit_ids, default="")
        committer = Committer(
            DiskBackend(store, watchdog), publisher, watchdog, services.show, commit_id
        )
        stage, sink = EngineStage(engine, lock, decoding), StateSink(recorder, engine.ledger)
        stage.screen = warm_up.screened
        stack.enter_context(reloader.watching())
        reload = reloader.follower(setup, stage.reload, partial(services.reload, recorder))
        parts = stage, source, committer, repeats, delivery, sink
        loop = Loop(*parts, services.report, watchdog, stopping, reload)
        places = {"inputs": list(inputs), "state": directory, "dashboard": services.url}
        logs.info("started", **places, window=_window_size(engine))

        published = {p: offset for p, offset in progress.offsets.items() if p[0] in inputs}
        if behind := recovery.ahead(published, position.offsets):
            logs.warning(
                "the state is lost or out of date: rebuilding it from what Kafka still holds. "
                "Acknowledgements and snoozes cannot be recovered"
            )
            position.offsets = dict.fromkeys(published, 0) | position.offsets
        if files:
            # A commit needs offsets to carry its id, and opening the source sets them.
            stop = published if behind else ask(source.ends)
            with watchdog.closing(InputReader(cluster, inputs, deepcopy(position))) as ahead:
                topics = _intakes(ahead, stop, decoding, watchdog)
                steps = warm_up.steps(files, topics, position.offsets)
                loop.warm_up(steps, published if behind else {})
        if behind:
            loop.rebuild(published)
            logs.info("rebuilt", window=_window_size(engine))
        loop.run(ask(source.ends) if until_end else None)
        if not stopping.is_set():
            loop.flush()
        loop.close()
        events, undecided = dict(engine.tally), engine.assembly.undecided
        logs.info("stopped", window=_window_size(engine), events=events, undecided=undecided)


def _load_engine(config: Config, known: MasterData, store: StateStore) -> Engine:
    # A window is millions of objects in no cycle: collecting among them would only stall the loop.
    gc.disable()
    engine = recovery.resume(store, lambda rows: Engine(config, known, rows, SNAPSHOT_EVERY))
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    sys.setswitchinterval(0.001)  # a commit waits for the GIL at each of its many round trips
    for note in engine.notes:
        logs.warning(note)
    return engine


def _intakes(
    reader: InputReader, stop: Offsets, decoding: dict[str, Decoder], watchdog: Watchdog
) -> Iterator[Intake]:
    reader.stop_at(stop)
    while not reader.stopped:
        yield Intake.of(watchdog.insist("input from Kafka", reader.read).records, decoding)


def _firing(engine: Engine, lock: threading.Lock) -> list[Alert]:
    with lock:
        return [standing.alert for standing in reversed(engine.active_alerts())]


def _window_size(engine: Engine) -> int:
    return sum(len(scope) for scope in engine.scopes.values())
