"""`run` on a real broker: CPU for each event, and the time from a receipt to its alert.

One peer is a bare kafka-python loop that does nothing with the records, and the other is Quix
Streams, doing the same join of fittings and receipts. Needs Java 17 and Maven.
"""

import json
import resource
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from kafka import KafkaConsumer, KafkaProducer

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Line, Read, Sale
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.sender import Sender
from basketwatch.kafka.settings import KafkaSettings
from benchmarks import quix, streams
from benchmarks.harness import Case

LATENESS = 1.0
STEP, STORES = 0.01, 200
"""Each step sends 20 messages of 10 reads, and two receipts: 20,200 events a second."""


@contextmanager
def broker(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = Path(__file__).parent.parent / "broker"
    command = [sys.executable, script, "--port", str(port), "--data", folder / "broker"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            Cluster(KafkaSettings(f"127.0.0.1:{port}"), timeout=300).close()
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


def prepare(folder, address, name, events, array, settings=""):
    """Fill two topics, with up to `array` reads a message. Gives the command that reads them."""
    topics, waiting = [f"{name}-rfid", f"{name}-pos"], defaultdict(list)
    with (
        closing(Cluster(KafkaSettings(address))) as cluster,
        closing(Sender(cluster, topics, 3)) as sender,
    ):
        for event in events:
            if isinstance(event, Read) and array > 1:
                waiting[event.store].append(event)
                if len(waiting[event.store]) < array:
                    continue
            value = encode(waiting.pop(event.store, event) if isinstance(event, Read) else event)
            topic = topics[not isinstance(event, Read)]
            sender.send(topic, event.store, value, event.time.timestamp())
        sender.commit()
    config = folder / f"{name}.toml"
    config.write_text(
        f"{settings}\n[kafka]\nbrokers = '{address}'\nname = '{name}'\n[web]\nport = 0\n"
        + "".join(f"[[inputs]]\ntopic = '{topic}'\n" for topic in topics)
    )
    return [sys.executable, "-m", "basketwatch", "run", "--config", config]


def to_the_end(command):
    """The CPU seconds of a run, and the events that it used."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    log = subprocess.run([*command, "--until-end"], capture_output=True, check=True).stderr
    used = json.loads(log.splitlines()[-1])["events"]["used"]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, used


def running(folder, address, name, events, array, stopwatch):
    """A run on a few events is taken off, which leaves out the start."""
    for small in ("warm", "start"):
        few = islice(streams.day(1), 5_000)
        start, some = to_the_end(prepare(folder, address, f"{name}-{small}", few, 100))
    seconds, used = to_the_end(prepare(folder, address, name, events(), array))
    stopwatch.seconds = stopwatch.cpu_seconds = (seconds - start) * used / (used - some)
    stopwatch.note = f"{used / stopwatch.seconds:,.0f} events a CPU second"


def polling(address, name, stopwatch):
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    with KafkaConsumer(f"{name}-rfid", f"{name}-pos", bootstrap_servers=address, **options) as bare:
        began, count = time.process_time(), 0
        while polled := bare.poll(2000, 10_000):
            count += sum(map(len, polled.values()))
        stopwatch.seconds = stopwatch.cpu_seconds = time.process_time() - began
    stopwatch.note = f"{count / stopwatch.seconds:,.0f} messages a CPU second"


def live_messages(step, random):
    now = datetime.now(UTC)
    for number in range(step % 10, STORES, 10):
        store, customer = f"store-{number}", (step + 17 * number) // 3000
        tags = [(f"{number:08X}{customer:08X}{n:08X}", n) for n in range(10)]
        reads = [Read(store, now, tag, "fitting", f"room-{n // 2}", f"sku-{n}") for tag, n in tags]
        yield "live-rfid", store, reads
    for number in range(2):
        store, lines = f"store-{random.randrange(STORES)}", basket(random)
        yield "live-pos", store, Sale(f"r-{step}-{number}", store, now, lines)


def basket(random):
    return [Line(f"sku-{int(2000 ** random.random())}") for _ in range(random.randint(1, 6))]


def alerting(folder, address, probes, stopwatch):
    """Ten times a second, a receipt sets off a watch. A snapshot is mined every two seconds."""
    random, earlier = Random(0), datetime.now(UTC) - timedelta(minutes=10)
    window = (
        Sale(f"old-{n}", f"store-{n % STORES}", earlier, basket(random)) for n in range(50_000)
    )
    settings = f"[visits]\nlateness = '{LATENESS}s'\n[mining]\nevery = '2s'\n" + "".join(
        f"[[alerts.watch]]\nname = '{n}'\nitems = ['probe-{n}']\ncount = 1\n" for n in range(probes)
    )
    command, sent, seen = prepare(folder, address, "live", window, 1, settings), {}, {}
    to_the_end(command)

    def listen():
        options = {"isolation_level": "read_committed", "consumer_timeout_ms": 30_000}
        for record in KafkaConsumer("live-alerts", bootstrap_servers=address, **options):
            if (alert := json.loads(record.value))["kind"] == "watch":
                seen[alert["items"][0]] = time.monotonic()
                if len(seen) == probes:
                    break

    with (
        subprocess.Popen(command, stderr=subprocess.PIPE) as daemon,
        KafkaProducer(bootstrap_servers=address, linger_ms=2) as producer,
    ):
        while b"snapshot" not in daemon.stderr.readline() and daemon.poll() is None:
            pass
        (listener := threading.Thread(target=listen)).start()
        began = time.monotonic()
        for step in range(-500, 10 * probes + 300):
            time.sleep(max(0, began + (step + 500) * STEP - time.monotonic()))
            for topic, store, events in live_messages(step + 500, random):
                producer.send(topic, encode(events), store.encode())
            if step % 10 == 0 and 0 <= step < 10 * probes:
                item, store = f"probe-{step // 10}", f"store-{random.randrange(STORES)}"
                probe, sent[item] = (
                    Sale(item, store, datetime.now(UTC), [Line(item)]),
                    time.monotonic(),
                )
                producer.send("live-pos", encode(probe), store.encode())
        rate = (10 * probes + 800) * 202 / (time.monotonic() - began)
        listener.join()
        daemon.terminate()
        snapshots = daemon.stderr.read().count(b'"snapshot"')
    median, p99 = np.percentile([seen[item] - sent[item] - LATENESS for item in sent], [50, 99])
    stopwatch.seconds = p99
    stopwatch.note = (
        f"p99; median {median:.3f} s; {rate:,.0f} events a second, {snapshots} snapshots"
    )


def cases(options):
    stores = 4 if options.quick else 12
    with TemporaryDirectory() as name, broker(folder := Path(name)) as address:
        for title, stream in streams.BY_TITLE.items():
            name, events = stream.__name__, partial(stream, stores)
            peers = {
                "bare poll loop": partial(polling, address, name),
                "Quix Streams": partial(quix.joining, folder, address, name),
            }
            ours = partial(running, folder, address, name, events, 1)
            yield Case(f"run, {title}, one read a message", ours, peers)
            name, events = f"{name}-arrays", partial(stream, 3 * stores)
            ours = partial(running, folder, address, name, events, 100)
            yield Case(f"run, {title}, arrays of 100", ours)
        probes = 200 if options.quick else 600
        yield Case("receipt to alert, beyond lateness", partial(alerting, folder, address, probes))
