"""A config, its topics and its state directory, used through the command line as a user would."""

import json
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import RetriableError

from basketwatch.config import load
from basketwatch.engine.engine import Engine
from basketwatch.events.types import Read
from basketwatch.files import master
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.sender import Sender
from basketwatch.kafka.settings import KafkaSettings
from basketwatch.mining.itemsets import Itemsets
from basketwatch.state.store import StateStore
from tests.daemon.broker import settle, wait_until
from tests.daemon.command import Command

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def at(seconds):
    return (NOON + timedelta(seconds=seconds)).isoformat()


def sale(id, seconds, items, store="ginza", **fields):
    lines = [{"item": item, "amount": "10.00"} for item in items]
    return {"type": "sale", "id": id, "store": store, "time": at(seconds), "lines": lines} | fields


def fitting(seconds, item, store="ginza", room="room-1"):
    """The reads of one garment over half a minute."""
    read = {"type": "read", "store": store, "zone": "fitting", "place": room, "item": item}
    return [read | {"epc": f"{seconds:024X}", "time": at(seconds + n)} for n in (0, 15, 30)]


class Deployment:
    def __init__(self, broker, folder, settings="", inputs=None, name=None, partitions=3, kafka=""):
        self.broker, self.folder = broker, folder
        self.name = name or f"test-{uuid4().hex[:8]}"
        self.inputs = self.reads, self.receipts = inputs or (
            f"{self.name}-rfid",
            f"{self.name}-pos",
        )
        self.config, self.state = folder / "config.toml", folder / f"{self.name}-state"
        self._commands, self._numbers, self._producer = [], count(), None
        self._sender = None
        self.admin = broker.admin()
        folder.mkdir()
        self.configure(settings, kafka)
        if partitions and not inputs:
            for topic in self.inputs:
                self.create(topic, partitions)

    def configure(self, settings="", kafka="", address=None, reads=""):
        self.config.write_text(
            f"{settings}\n"
            f'[kafka]\nbrokers = "{address or self.broker.address}"\n'
            f'name = "{self.name}"\n{kafka}\n'
            f'[[inputs]]\ntopic = "{self.reads}"\n{reads}\n[[inputs]]\ntopic = "{self.receipts}"\n'
        )

    def create(self, topic, partitions=1, **configs):
        wanted = {"num_partitions": partitions, "configs": configs}
        self.admin.create_topics({topic: wanted}, wait_for_metadata=True)

    def start(self, *arguments, env=None, **options):
        log = self.folder / f"command-{next(self._numbers)}.log"
        env = {"BASKETWATCH_WEB__PORT": "0"} | (env or {})
        self._commands.append(
            Command([*arguments, "--config", self.config], log, env=env, **options)
        )
        return self._commands[-1]

    def run_to_end(self):
        return self.start("run", "--until-end").wait()

    def replay(self, *files):
        """The transactions, the last snapshot and the peak memory of `replay` on this config."""
        out = self.folder / "replay"
        peak = self.start("replay", *files, "--out", out, fresh=True).peak_memory()
        records = map(json.loads, (out / "transactions.jsonl").read_text().splitlines())
        snapshot = json.loads((out / "patterns.jsonl").read_text().splitlines()[-1])
        return {f"{record['store']}/{record['id']}": record for record in records}, snapshot, peak

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.broker.address, **options)

    def produce(self, events, topic=None, producer=None, **options):
        """Events as dicts, or any bytes, in this order."""
        self._producer = self._producer or self.producer(linger_ms=50, max_request_size=1 << 22)
        producer = producer or self._producer
        sent = []
        for event in events:
            whole = isinstance(event, dict)
            value = json.dumps(event).encode() if whole else event
            target = self.reads if whole and event["type"] == "read" else self.receipts
            key = event["store"].encode() if whole else b"%d" % len(sent)
            sent.append(producer.send(topic or target, value, key, **options))
        producer.flush()
        return [future.get() for future in sent]

    def send(self, messages):
        """Pairs of an event and its bytes, kept in their order as `basketwatch send` keeps it."""
        if self._sender is None:
            with closing(Cluster(KafkaSettings(self.broker.address, self.name))) as cluster:
                self._sender = Sender(cluster, list(self.inputs), 1)
        for event, value in messages:
            topic = self.reads if isinstance(event, Read) else self.receipts
            self._sender.send(topic, event.store, value, event.time.timestamp())
        self._sender.commit()

    def kill_broker(self):
        """Once the input's commit markers are written: Kafka may not write them after a restart."""
        settle(self.broker)
        self.broker.kill()

    def wait_until_committed(self, daemon):
        """Until the daemon has taken in all of the input so far.

        That is not yet all of its output: lateness, and doubt of a first date, end with idle time.
        """

        def committed():
            assert daemon.alive, daemon.output
            try:
                offsets = self.admin.list_group_offsets(self.name)[self.name]
            except RetriableError:  # a broker that has just started is still loading its groups
                return False
            return all(p in offsets and offsets[p].offset >= end for p, end in ends.items() if end)

        ends = self.ends(self.inputs)
        wait_until(committed, "the daemon to commit all of its input", 1200)

    def ends(self, topics):
        """Where what has been committed ends."""
        settle(self.broker)
        with self._consumer() as consumer:
            return consumer.end_offsets(self._partitions(topics))

    def records(self, topic):
        """Everything that a `read_committed` reader sees in a topic."""
        partitions, records = self._partitions([topic]), []
        settle(self.broker)
        with self._consumer() as consumer:
            consumer.assign(partitions)
            ends = consumer.end_offsets(partitions)
            while any(consumer.position(p) < ends[p] for p in partitions):
                for polled in consumer.poll(20, 100_000).values():
                    records += polled
        return records

    def published(self, output):
        return [json.loads(r.value) for r in self.records(f"{self.name}-{output}") if r.value]

    def history(self):
        """Each version of each transaction, in order, with None for a retraction."""
        versions = defaultdict(list)
        for record in self.records(f"{self.name}-transactions"):
            versions[record.key.decode()].append(record.value and json.loads(record.value))
        return dict(versions)

    def transactions(self):
        return {key: versions[-1] for key, versions in self.history().items() if versions[-1]}

    def last_snapshot(self):
        """Its pages, joined."""
        pages = self.published("snapshots")
        return joined(pages[-pages[-1]["pages"] :])

    def window(self):
        """By scope, the transactions that the next start would find in the state."""
        config, found = load(self.config), {}
        with closing(StateStore(self.state)) as store:
            engine = Engine(config, master.load(config.master), store.load())
            for name, scope in engine.scopes.items():
                baskets = scope.miner.baskets()
                items = Itemsets(baskets.starts, baskets.items, baskets.item_names)
                named = map(sorted, items.named(0, len(baskets)))
                found[name] = sorted(named), scope.miner.class_counts
        return found

    def reconnect(self):
        """The test's own clients do not retry, so they are made again after an outage."""
        self._disconnect()
        self.admin, self._producer, self._sender = self.broker.admin(), None, None

    def close(self):
        for command in self._commands:
            command.kill()
        self._disconnect()

    def _disconnect(self):
        if self._producer:
            self._producer.close(1)
        if self._sender:
            self._sender.close()
        self.admin.close()

    def _consumer(self):
        return KafkaConsumer(
            bootstrap_servers=self.broker.address,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=10,
        )

    def _partitions(self, topics):
        return [
            TopicPartition(topic["name"], partition["partition_index"])
            for topic in self.admin.describe_topics(list(topics))
            for partition in topic["partitions"]
        ]


def joined(pages):
    assert [page["page"] for page in pages] == list(range(1, pages[0]["pages"] + 1))
    whole = pages[0] | {"pages": 1}
    for page in pages[1:]:
        for name in ("patterns", "high_utility", "themes"):
            whole[name] = whole[name] + page[name]
        for name in ("class_counts", "names"):
            whole[name] = whole[name] | page[name]
    return whole
