"""One task, from taking it over to leaving it. It runs the same loop as the single process."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from basketwatch.config import Config
from basketwatch.daemon import logs, recovery
from basketwatch.daemon.commit import Committer
from basketwatch.daemon.group.answers import Incoming
from basketwatch.daemon.group.assembling import Assembling, Reached
from basketwatch.daemon.group.forwarding import Copied, Forwarding, Routed
from basketwatch.daemon.group.health import WorkerMonitor
from basketwatch.daemon.group.key import CustomerKey
from basketwatch.daemon.group.mining import Mining
from basketwatch.daemon.group.routing import Broadcast, Routing
from basketwatch.daemon.group.topology import STATE_IS_GONE, Task, Topology
from basketwatch.daemon.history import TopicSink
from basketwatch.daemon.intake import decoders, topic_inputs
from basketwatch.daemon.loop import Loop
from basketwatch.daemon.reloading import Reloader, Setup
from basketwatch.daemon.repeats import Repeats
from basketwatch.daemon.stage import SNAPSHOT_EVERY, Stage
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.engine import Engine
from basketwatch.kafka.changelog import Changelog
from basketwatch.kafka.cluster import Cluster, explained
from basketwatch.kafka.envelopes import Cursor
from basketwatch.kafka.exchange import Exchange, Inbox
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.publisher import Publisher
from basketwatch.kafka.reader import RELAXED, Reader
from basketwatch.ledger import Change, Ledger
from basketwatch.settings import HOUR
from basketwatch.visits.records import Add, Retract, Shelf
from basketwatch.webhooks.delivery import Delivery, Webhooks

_RENEW_SNAPSHOTS = 5 * HOUR
"""A dashboard that starts reads six hours of snapshots, and must find each scope among them."""


@dataclass
class Tasks:
    """What the tasks of one worker share."""

    config: Config
    topology: Topology
    reloader: Reloader
    cluster: Cluster
    watchdog: Watchdog
    answers: Incoming
    key: CustomerKey
    webhooks: Webhooks
    monitor: WorkerMonitor

    def run(self, task: Task, stopping: threading.Event, *, until_end: bool = False) -> None:
        """Raises FencedError if another worker takes the task over."""
        ask = partial(self.watchdog.ask, self.config.kafka)
        partition = self.topology.state(task.stage), task.shard
        changelog = ask(lambda: Changelog(self.cluster, partition))
        with explained(self.config.kafka), ExitStack() as stack:
            # Fence, then note the commit id, then load: a commit by anyone since then refuses ours.
            publisher = ask(lambda: Publisher(self.cluster, self.topology.identity(task)))
            stack.enter_context(self.watchdog.closing(publisher))
            commit_id = min(ask(publisher.progress).commit_ids, default="")
            rows = ask(changelog.load)
            if commit_id and not rows:
                raise ValueError(STATE_IS_GONE.format(self.topology.name))
            stage, ledger, source = self._resume(task, rows, setup := self.reloader.latest)
            logs.info("took over", rows=len(rows))
            del rows

            stack.enter_context(self.watchdog.closing(source))
            committer = Committer(changelog, publisher, self.watchdog, self.monitor.show, commit_id)
            delivery = stack.enter_context(Delivery(self.webhooks, ledger))
            report = stack.enter_context(self.monitor.watching(task, stage))
            repeats = Repeats(ledger, renew=_RENEW_SNAPSHOTS)
            history = TopicSink(self.topology.history, self.topology.number(task))
            parts = stage, source, committer, repeats, delivery, history
            reload = self.reloader.follower(setup, stage.reload)
            loop = Loop(*parts, report, self.watchdog, stopping, reload)
            loop.run(ask(source.ends) if until_end else None)
            if not stopping.is_set():
                loop.flush()
            loop.close()
            logs.info("left", **stage.figures())

    def _resume(self, task: Task, rows: list[Change], setup: Setup) -> tuple[Stage, Ledger, Reader]:
        (name, shard), topology = task, self.topology
        if name == "router":
            ledger, shards = Ledger(rows), topology.shards[name]
            position, topics = recovery.stored_position(ledger), topic_inputs(self.config)
            source = InputReader(
                self.cluster, topics, position, lambda n: n % shards == shard, RELAXED
            )
            return Routing(shard, topology.events, ledger, self._forwarding(setup)), ledger, source
        engine = partial(Engine, setup.config, setup.master, rows, SNAPSHOT_EVERY)
        stage: Assembling | Mining
        items: object
        if name == "assembler":
            stage = Assembling(shard, topology, engine, self._forwarding(setup))
            exchange, items = topology.events, Routed | Copied | Broadcast
        else:
            stage = Mining(engine(), topology.shards["assembler"])
            exchange, items = topology.records, Add | Retract | Shelf | Reached
        stage.engine.ledger.collectors.append(partial(self.answers.apply, stage.engine))
        for note in stage.engine.notes:
            logs.warning(note)
        return stage, stage.engine.ledger, self._inbox(exchange, shard, items, stage.engine.ledger)

    def _inbox(self, exchange: Exchange, shard: int, items: object, ledger: Ledger) -> Inbox:
        table = ledger.mutable("places", "", list[Cursor])
        cursors = table.setdefault("", [Cursor() for _ in range(exchange.senders)])
        return Inbox(
            self.cluster, exchange, shard, items, recovery.stored_position(ledger), cursors
        )

    def _forwarding(self, setup: Setup) -> Forwarding:
        decoding = decoders(topic_inputs(self.config), self.reloader.timezone, self.watchdog)
        return Forwarding(setup.config, decoding, setup.classifier.attributes, self.key)
