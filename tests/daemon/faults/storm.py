"""Seeded faults in three brokers, in one daemon and in a group of workers, while events flow."""

import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import groupby
from random import Random
from typing import NamedTuple

from kafka import errors
from kafka.protocol.metadata import FindCoordinatorRequest

from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.sender import Timestamps
from basketwatch.kafka.settings import KafkaSettings
from tests.daemon.broker import wait_until
from tests.daemon.faults.scenario import FULL
from tests.daemon.group import crew

BROKER_FAULTS = Counter(
    restart_in_turn=3, kill_leader=9, kill_coordinator=9, freeze_broker=14, lose_quorum=5
)
PROCESS_FAULTS = ["kill", "kill", "crash", "crash", "freeze"]
IN_A_COMMIT = ["after send", "after offsets", "before publish", "after publish"]
WORKERS = ["assembler 1", "assembler 2", "miner 1", "miner 2"] if FULL else ["assembler", "miner"]


class Round(NamedTuple):
    """One fault in the brokers and, meanwhile, some in our own processes."""

    seed: float
    broker_fault: str
    process_faults: list[tuple[float, str, str]]
    """(seconds into the round, process, fault)"""


def rounds(seed, count):
    """In full, `count` rounds of five faults, of the brokers' kinds in their proportions."""
    random = Random(seed)
    if not FULL:
        return [Round(seed, "kill_coordinator", [(1, "daemon", "crash"), (2, "assembler", "kill")])]
    kinds = list(BROKER_FAULTS.elements())
    faults = [kinds[number * len(kinds) // count] for number in range(count)]
    return [
        Round(
            random.random(),
            fault,
            sorted(
                (random.uniform(0, 8), name, random.choice(PROCESS_FAULTS))
                for name in random.sample(["daemon", *WORKERS], 4)
            ),
        )
        for fault in random.sample(faults, count)
    ]


class Processes:
    """Starts each again after a kill, as a supervisor does. Any other exit fails the test."""

    def __init__(self, single, group):
        self._single, self._group, self._crashing, self._thaw_at = single, group, set(), {}
        self.running = {name: self._start(name) for name in ["daemon", *WORKERS]}

    def kill(self, name, random):
        self.running[name].kill()

    def crash(self, name, random):
        """It is replaced by one that kills itself in the middle of a commit."""
        self.running[name].kill()
        steps = IN_A_COMMIT + ["after store", "before empty"] * (name == "daemon")
        self.running[name] = self._start(name, f"{random.choice(steps)} {random.randint(1, 4)}")
        self._crashing.add(name)

    def freeze(self, name, random):
        self.running[name].process.send_signal(signal.SIGSTOP)
        self._thaw_at[name] = time.monotonic() + random.uniform(1, 9)

    def tend(self):
        """Returns whether every fault is over."""
        for name, command in self.running.items():
            if self._thaw_at.get(name, float("inf")) < time.monotonic():
                del self._thaw_at[name]
                command.process.send_signal(signal.SIGCONT)
            if not command.alive:
                command.wait(-signal.SIGKILL)
                self._crashing.discard(name)
                self.running[name] = self._start(name)
        return not (self._crashing or self._thaw_at)

    def _start(self, name, crash=None):
        options = {"module": "tests.daemon.crashing", "env": {"CRASH": crash}} if crash else {}
        if name == "daemon":
            return self._single.start("run", **options)
        return self._group.start("run", "--role", name.split()[0], **options)


class BrokerFaults:
    """Each returns once the cluster is whole again."""

    def __init__(self, brokers, single, group):
        self._brokers, self._single, self._group = brokers, single, group

    def restart_in_turn(self, random):
        self._brokers.restart_in_turn()

    def kill_leader(self, random):
        outputs = [f"{site.name}-transactions" for site in (self._single, self._group)]
        topic = random.choice([*self._single.inputs, *outputs, f"{self._group.name}-miner-state"])
        with self._brokers.admin() as admin:
            partition = random.choice(admin.describe_topics([topic])[0]["partitions"])
        self._kill([partition["leader_id"]], random)

    def kill_coordinator(self, random):
        """That of a consumer group (0) or of a transactional id (1)."""
        key, kind = random.choice(
            [(self._single.name, kind) for kind in (0, 1)]
            + [(f"{self._group.name}-{name}", 0) for name in ("assemblers", "router-0")]
            + [(f"{self._group.name}-miner-0", 1)]
        )
        request = FindCoordinatorRequest(key_type=kind, coordinator_keys=[key])
        with (
            closing(Cluster(KafkaSettings(self._brokers.address))) as cluster,
            cluster.admin() as a,
        ):
            (coordinator,) = a.ask(request).coordinators
        self._kill([coordinator.node_id], random)

    def freeze_broker(self, random):
        self._freeze([random.randint(1, 3)], random)

    def lose_quorum(self, random):
        random.choice([self._kill, self._freeze])(random.sample([1, 2, 3], 2), random)

    def _kill(self, numbers, random):
        for number in numbers:
            self._brokers.nodes[number].kill()
        time.sleep(random.uniform(0, 3))
        for number in numbers:
            self._brokers.nodes[number].launch()
        self._brokers.wait_until_whole()

    def _freeze(self, numbers, random):
        for number in numbers:
            self._brokers.nodes[number].freeze()
        time.sleep(random.uniform(2, 14))
        for number in numbers:
            self._brokers.nodes[number].thaw()
        self._brokers.wait_until_whole()


class Feeder:
    """Sends the stream on a thread, in transactions that each span less than the lateness.

    It sends one again when in doubt. That repeats input, which the calm run reads too.
    """

    def __init__(self, site):
        self._site, self._timestamps, self._producer = site, Timestamps(0), None
        span = 600 if FULL else 1500
        self._parts = [list(part) for _, part in groupby(crew.messages(), lambda m: m[3] // span)]
        self._cluster = Cluster(KafkaSettings(site.broker.address))
        self._thread, self._closed = ThreadPoolExecutor(1), threading.Event()

    def send(self, first, last, seconds):
        """A future for the parts between two shares of the stream, spread over these seconds."""
        parts = self._parts[round(first * len(self._parts)) : round(last * len(self._parts))]

        def send_all():
            began = time.monotonic()
            for number, part in enumerate(parts):
                self._closed.wait(began + seconds * number / len(parts) - time.monotonic())
                wait_until(lambda p=part: self._closed.is_set() or self._sent(p), "input", 300)

        return self._thread.submit(send_all)

    def close(self):
        self._closed.set()
        self._thread.shutdown()
        self._disconnect()
        self._cluster.close()

    def _sent(self, part):
        with suppress(errors.KafkaError, ConnectionError):
            self._producer = self._producer or self._cluster.producer("feeder", 300, 1 << 16)
            self._producer.begin_transaction()
            sent = []
            for read, key, value, event_time in part:
                topic = self._site.reads if read else self._site.receipts
                timestamp = self._timestamps.next(event_time, int(time.time() * 1000))
                sent.append(
                    self._producer.send(topic, value.encode(), key.encode(), timestamp_ms=timestamp)
                )
            self._producer.confirm(sent)
            self._producer.commit_transaction()
            return True
        self._disconnect()
        return False

    def _disconnect(self):
        if self._producer:
            self._producer.discard()
        self._producer = None
