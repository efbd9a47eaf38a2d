"""On three brokers, one daemon and a group ride out faults, and publish what a calm run does."""

import json
import os
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import groupby, pairwise
from operator import itemgetter
from random import Random

import pytest
from kafka import errors

from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.inputs import InputReader
from basketwatch.kafka.reader import Position
from basketwatch.kafka.sender import Sender
from basketwatch.kafka.settings import KafkaSettings
from tests.daemon.broker import wait_until
from tests.daemon.deployment import sale
from tests.daemon.faults import storm
from tests.daemon.faults.scenario import only_in_full
from tests.daemon.group import crew

LONGEST_PAUSE = 15


@pytest.fixture
def broker(three_brokers):
    return three_brokers


def published(site):
    """Each version of each transaction, each reject and alert, and the final snapshots."""
    rejects = groupby(crew.rejects(site), itemgetter("source"))
    outputs = {
        "transaction": site.history(),
        "reject": {source: list(same) for source, same in rejects},
        "snapshot": crew.final_snapshots(site),
        "alert": crew.alerts(site),
    }
    return {(output, key): value for output in outputs for key, value in outputs[output].items()}


@only_in_full
def test_a_rolling_restart_ends_no_process_and_pauses_no_output_for_long(broker, deploy):
    settings = "[visits]\nlateness = '1s'\n[money]\ncurrency = 'EUR'"
    single = deploy(settings)
    group = deploy(settings, inputs=single.inputs, kafka="shards = 3")
    commands = [single.start("run")]
    commands += [crew.start(group, role) for role in ("assembler", "miner", "dashboard")]
    topics = [f"{site.name}-transactions" for site in (single, group)]
    sold, arrivals, stopping = [], defaultdict(list), []

    def sell(cluster):
        """Ten sales a second, through the producer of `basketwatch send`."""
        with closing(Sender(cluster, list(single.inputs), 1)) as sender:
            while not stopping:
                number = len(sold)
                event = sale(f"r-{number}", 0, "ab") | {"time": datetime.now(UTC).isoformat()}
                sender.send(single.receipts, f"{number}", json.dumps(event).encode(), time.time())
                sold.append(f"ginza/r-{number}")
                time.sleep(0.1)
            sender.commit()

    def listen(cluster):
        with closing(InputReader(cluster, topics, Position())) as source:
            while "listening" not in stopping:
                with suppress(ConnectionError):
                    for record in source.read().records:
                        arrivals[record.topic].append((time.monotonic(), record.key.decode()))

    def arrived(at_least):
        assert all(command.alive for command in commands), [c.output for c in commands]
        return all(len(arrivals[topic]) >= at_least for topic in topics)

    with closing(Cluster(KafkaSettings(broker.address))) as cluster, ThreadPoolExecutor() as beside:
        try:
            selling, listening = beside.submit(sell, cluster), beside.submit(listen, cluster)
            wait_until(lambda: arrived(10), "the first transactions", 300)
            began = time.monotonic()
            for _ in range(2):
                broker.restart_in_turn()
            stopping.append("selling")
            selling.result()
            wait_until(lambda: arrived(len(sold)), "every transaction")
        finally:
            stopping.append("listening")
        listening.result()

    for command in commands:
        command.stop()
    single.reconnect()
    for topic in topics:
        assert sorted(record.key.decode() for record in single.records(topic)) == sorted(sold)
        times = [began, *(when for when, _ in arrivals[topic] if when > began)]
        pause = max(after - before for before, after in pairwise(times))
        print(f"{len(sold)} sales; the longest pause of {topic} was {pause:.1f} s")
        assert pause < LONGEST_PAUSE


def test_seeded_faults_in_brokers_and_processes_lose_and_repeat_nothing(broker, deploy, tmp_path):
    settings = crew.settings(tmp_path)
    rounds = storm.rounds(int(os.environ.get("SEED", "1")), int(os.environ.get("ROUNDS", "40")))
    single = deploy(settings, partitions=0)
    single.create(single.reads, 4)
    single.create(single.receipts, 2)
    group = deploy(settings, inputs=single.inputs, kafka=crew.KAFKA)
    processes, faults = storm.Processes(single, group), storm.BrokerFaults(broker, single, group)
    for command in processes.running.values():
        command.wait_for("started")

    def caught_up(site, wait):
        with suppress(errors.KafkaError):
            site.reconnect()
            wait()
            return True

    def wait_for_daemon():
        daemon = processes.running["daemon"]
        wait_until(lambda: caught_up(single, lambda: single.wait_until_committed(daemon)), "Kafka")

    def wait_for_group():
        wait_until(lambda: caught_up(group, lambda: crew.wait_until_settled(group)), "Kafka")

    with closing(storm.Feeder(single)) as feeder, ThreadPoolExecutor(1) as beside:
        for number, (seed, broker_fault, process_faults) in enumerate(rounds):
            began, random = time.monotonic(), Random(seed)
            sending = feeder.send(number / len(rounds), (number + 1) / len(rounds), seconds=12)
            striking = beside.submit(getattr(faults, broker_fault), Random(seed))
            for seconds, name, fault in process_faults:
                wait_until(
                    lambda s=began + seconds: (processes.tend(), time.monotonic() > s)[1], ""
                )
                getattr(processes, fault)(name, random)
            ending = [sending, striking]
            wait_until(lambda e=ending: processes.tend() and all(f.done() for f in e), "calm", 400)
            sending.result(), striking.result()
            wait_for_daemon()
            if number % 5 == 4 or number == len(rounds) - 1:
                wait_for_group()
            struck = ", ".join(f"{fault} {name}" for _, name, fault in process_faults)
            print(f"{number + 1}: {broker_fault}, {struck}: {time.monotonic() - began:.0f} s")

    for command in processes.running.values():
        command.terminate()
    for command in processes.running.values():
        command.wait()
    calm = deploy(settings, inputs=single.inputs)
    last = [site.start("run", "--until-end") for site in (single, calm)]
    for role in ("assembler", "miner"):
        crew.start(group, role, "--until-end").wait()
    for command in last:
        command.wait()

    expected, wrong = published(calm), []
    for name, site in {"one process": single, "the group": group}.items():
        found = published(site)
        for key in sorted(found.keys() | expected.keys(), key=str):
            if found.get(key) != expected.get(key):
                wrong.append(f"{name}, {key}:\n{found.get(key)}\nnot\n{expected.get(key)}"[:2000])
    assert not wrong, "\n".join([f"{len(wrong)} differences", *wrong[:30]])
    assert {output for output, _ in expected} == {"transaction", "reject", "snapshot", "alert"}
    assert set(crew.alerts(calm).values()) == {1}
    assert single.window() == calm.window()
    total = sum(1 + len(one.process_faults) for one in rounds)
    figures = len(crew.messages()), len(calm.history()), len(crew.alerts(calm))
    print("{} faults; {:,} messages, {:,} transactions, {} alerts".format(total, *figures))
