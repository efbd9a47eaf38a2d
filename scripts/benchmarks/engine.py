"""`replay` of simulated streams.

The peer of `replay` is msgspec decoding the same lines and doing nothing with them, so a ratio of
1 is the most that it could reach.
"""

import gc
from collections import deque
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import json

from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Event
from basketwatch.files.events import find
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


def cases(options):
    stores = 4 if options.quick else 24
    with TemporaryDirectory() as folder:
        for name, stream in {"a day": streams.day, "unfiltered reads": streams.unfiltered}.items():
            with (path := Path(folder, f"{name}.jsonl")).open("wb") as file:
                file.writelines(encode(event) + b"\n" for event in stream(stores))
            peers = {"decoding alone": partial(decoding, path)}
            yield Case(f"replay of {name}", partial(replaying, path), peers)
