"""`replay` of simulated streams and real receipts, and a read's cost in a crowded store.

The peer of `replay` is msgspec decoding the same lines and doing nothing with them, so a ratio of
1 is the most that it could reach.
"""

import gc
from collections import deque
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json

from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Event
from basketwatch.files.events import find
from basketwatch.master.data import MasterData
from benchmarks import streams
from benchmarks.harness import Case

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


def crowding(tags, zone, stopwatch):
    events = list(streams.crowd(tags, zone))

    def feed():
        engine = Engine(Config(), MasterData())
        engine.hold_snapshots = True
        for start in range(0, len(events), 1000):
            engine.feed(events[start : start + 1000])
            engine.tick(0 if start else 1)  # A first idle second settles the date.
            engine.take()

    stopwatch.best(feed)
    stopwatch.note = f"{1e6 * stopwatch.seconds / len(events):.1f} µs a read"


def cases(options):
    stores = 4 if options.quick else 24
    with TemporaryDirectory() as folder:
        for name, stream in streams.BY_TITLE.items():
            with (path := Path(folder, f"{name}.jsonl")).open("wb") as file:
                file.writelines(encode(event) + b"\n" for event in stream(stores))
            peers = {"decoding alone": partial(decoding, path)}
            yield Case(f"replay of {name}", partial(replaying, path), peers)
        receipts = Path(folder, "receipts.parquet")
        receipts.symlink_to(options.data / "complete-journey" / "2017-h1.parquet")
        if not options.quick:
            yield Case("replay of Complete Journey", partial(replaying, receipts))
    for zone, tags in product(("fitting", "exit"), (100, 5_000)):
        yield Case(f"{tags:,} tags in the {zone} zone", partial(crowding, tags, zone))
