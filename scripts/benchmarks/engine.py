"""The engine without Kafka: `replay`, receipts and a restart, and the pause for a snapshot.

The peer of `replay` is msgspec decoding the same lines and doing nothing with them, so a ratio of
1 is the most that it could reach.
"""

import gc
import sys
import time
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json, structs

from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.daemon.snapshots import Snapshots
from basketwatch.engine.engine import Engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Event
from basketwatch.files.events import find
from basketwatch.master.data import MasterData
from basketwatch.settings import DAY
from basketwatch.visits.records import Add
from benchmarks import streams
from benchmarks.harness import Case

DAYS, STORES = 27, 12

gc.set_threshold(100_000)  # As the commands do.


def quiet(_):
    pass


def replaying(path, stopwatch):
    with find([path]) as sources:
        run = partial(replay, sources, path.with_suffix(""), Config(), quiet, quiet)
        run()
        summary = stopwatch.best(run)
    events = summary.tally["used"] + summary.tally["duplicate"]
    stopwatch.note = f"{events / stopwatch.seconds:,.0f} events a second; "
    stopwatch.note += f"{summary.transactions:,} transactions"
    return events


def decoding(path, stopwatch):
    def count():
        with path.open("rb") as lines:
            return deque(enumerate(map(json.Decoder(Event).decode, lines), 1), 1)[0][0]

    events = stopwatch.best(count)
    stopwatch.note = f"{events / stopwatch.seconds:,.0f} events a second"
    return events


def restarting(count, stopwatch):
    """Feed receipts, then time an engine's start from the rows that they left."""
    engine, rows, receipts = Engine(Config(), MasterData(), []), {}, streams.receipts(count)
    engine.hold_snapshots, feeding = True, 0.0
    while batch := list(islice(receipts, 10_000)):
        began = time.process_time()
        engine.feed(batch)
        feeding += time.process_time() - began
        engine.take()
        rows.update((change[:3], change) for change in engine.ledger.changes())
    stored = [change for change in rows.values() if change.value is not None]
    gc.disable()  # As the daemon does.
    with stopwatch:
        Engine(Config(), MasterData(), stored)
    stopwatch.note = f"feeding took {1e6 * feeding / count:.0f} µs of CPU a receipt"


def filled(size):
    """An engine whose window holds copies of a day's visits, over the weeks before that day."""
    records = []
    Engine(Config(), MasterData(), forward=records.append).feed(streams.day(STORES))
    adds = [record for record in records if isinstance(record, Add)]
    engine, chains = Engine(Config(), MasterData()), -(-size // (DAYS * len(adds)))
    copies = ((day, add, n) for day in range(-DAYS, 0) for add in adds for n in range(chains))
    for day, add, chain in islice(copies, size):
        store, class_ = f"{chain}{add.store}", f"{chain}{add.class_}"
        id, at = f"{day}{add.id}", add.time + day * DAY
        engine.apply([structs.replace(add, store=store, class_=class_, id=id, time=at)])
    return engine


def pausing(size, stopwatch):
    """The longest that a hundred events wait, from asking for a snapshot until it is mined."""
    engine, events, snapshots = filled(size), list(streams.day(STORES)), Snapshots()
    batches = (events[start : start + 100] for start in range(0, len(events), 100))
    gc.freeze()
    sys.setswitchinterval(0.001)  # As the daemon does.

    def longest(done):
        most = 0.0
        while not done():
            batch, began = next(batches, []), time.perf_counter()
            engine.feed(batch)
            engine.tick(0.0)
            if jobs := [job for job in engine.take() if isinstance(job, SnapshotJob)]:
                snapshots.start(jobs)
            time.sleep(0.01)
            most = max(most, time.perf_counter() - began - 0.01)
        return most

    def during_a_snapshot():
        engine.scopes.snapshot_soon()
        return longest(snapshots.take)

    during_a_snapshot()  # The first one loads the kernels.
    without = longest(partial(next, iter([False] * 200), True))
    stopwatch.seconds = during_a_snapshot()
    stopwatch.note = f"{1000 * without:.0f} ms without one"


def cases(options):
    stores = 4 if options.quick else 24
    with TemporaryDirectory() as folder:
        for name, stream in {"a day": streams.day, "unfiltered reads": streams.unfiltered}.items():
            with (path := Path(folder, f"{name}.jsonl")).open("wb") as file:
                file.writelines(encode(event) + b"\n" for event in stream(stores))
            peers = {"decoding alone": partial(decoding, path)}
            yield Case(f"replay of {name}", partial(replaying, path), peers)
    for size in (150_000,) if options.quick else (150_000, 1_000_000):
        yield Case(f"longest pause for a snapshot of {size:,}", partial(pausing, size))
        yield Case(f"restart with {size:,} receipts", partial(restarting, size))
