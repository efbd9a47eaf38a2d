"""A chain of 500 stores with a full window that is expiring: memory, restart, pauses and reloads.

The engine runs on a real state directory, without Kafka. Baskets are drawn from 5,000 products by
Zipf's law. Half of the stores send tags, and there one visit in five has a fitting.
"""

import gc
import resource
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import structs

from basketwatch.config import Config
from basketwatch.daemon.snapshots import Snapshots
from basketwatch.engine.configuration import Configuration
from basketwatch.engine.engine import Engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Line, Read, Sale
from basketwatch.master.data import MasterData, Product
from basketwatch.retail import tags
from basketwatch.state.store import StateStore
from benchmarks.harness import Case

STORES, PRODUCTS, WINDOW, HOURS = 500, 5_000, 28, 12
START = datetime(2026, 3, 2, 9, tzinfo=UTC)

_FIRST_TAG = 0x3034257BF400000000000000
_NAMES = [f"store-{number}" for number in range(STORES)]
_PRICES = [Decimal(995 + 500 * (number % 20)) / 100 for number in range(PRODUCTS)]
_WEIGHTS = 1 / np.arange(20, 20 + PRODUCTS)


def _tag(product, serial):
    return f"{_FIRST_TAG + (product << 38) + serial:024X}"


_CODES = [tags.gtin(tags.identity(_tag(product, 0))) for product in range(PRODUCTS)]


def catalog(renamed=0):
    """The first so many of the middling products have another SKU."""
    products = {}
    for number, code in enumerate(_CODES):
        sku = f"{'new' if 0 <= number - 500 < renamed else 'sku'}-{number}"
        products[sku] = products[code] = Product(sku, style=f"style-{number // 5}")
    return MasterData(products)


def events(size, first_hour, last_hour):
    """The events of some opening hours, at the rate that fills a window with `size` visits."""
    count = size // (WINDOW * HOURS)
    for hour in range(first_hour, last_hour):
        random, batch = np.random.default_rng(hour), []
        start = START + timedelta(days=hour // HOURS, hours=hour % HOURS)
        sizes = 1 + random.poisson(1.2, count)
        drawn = random.choice(PRODUCTS, sizes.sum(), p=_WEIGHTS / _WEIGHTS.sum()).tolist()
        goods = zip(drawn, random.integers(0, 2**37, len(drawn)).tolist(), strict=True)
        times = np.sort(random.integers(300, 3600, count)).tolist()
        stores = random.integers(0, STORES, count).tolist()
        for number, (seconds, store, lines) in enumerate(zip(times, stores, sizes, strict=True)):
            moment, name = start + timedelta(seconds=seconds), _NAMES[store]
            basket = [
                Line(None, None, _PRICES[item], _tag(item, serial))
                if store % 2
                else Line(_CODES[item], None, _PRICES[item])
                for item, serial in islice(goods, lines)
            ]
            batch.append(
                Sale(f"{hour}-{number}", name, moment, basket, customer=f"{number % 9973}")
            )
            if store % 2 and number % 5 == 0:
                batch += [
                    Read(
                        name,
                        moment - timedelta(seconds=before),
                        line.epc,
                        "fitting",
                        f"{number % 7}",
                    )
                    for before in (280, 240, 200, 160)
                    for line in basket[:2]
                ]
        yield from sorted(batch, key=attrgetter("time"))


def _resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def _start(store):
    """As the daemon does."""
    gc.disable()
    engine = Engine(Config(), catalog(), store.load())
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    sys.setswitchinterval(0.001)
    engine.hold_snapshots = True
    return engine


def _step(engine, store, batch):
    """Feed a batch and store a checkpoint. Give the output, and how long the engine was held."""
    began = time.perf_counter()
    engine.feed(batch)
    output, changes = engine.take(), engine.ledger.changes()
    held = time.perf_counter() - began
    store.write(changes)
    return output, held


def filling(folder, size, stopwatch):
    """Feed a day more than the window holds. Memory is counted from that of a nearly empty one."""
    stream, empty = events(size, 0, (WINDOW + 1) * HOURS), 0
    with closing(StateStore(folder)) as store, stopwatch:
        engine = _start(store)
        while batch := list(islice(stream, 50_000 if empty else 1_000)):
            _step(engine, store, batch)
            empty = empty or _resident()
    visits, stored = len(engine.scopes["all"]), sum(f.stat().st_size for f in folder.iterdir())
    stopwatch.note = (
        f"{visits:,} visits in {_resident() / 1e6:,.0f} MB: {_resident() / visits:.0f} bytes each, "
        f"or {(_resident() - empty) / visits:.0f} beyond an empty engine; {stored / visits:.0f} on "
        f"the disk; {engine.scopes['all'].miner!r}"
    )


def restarting(folder, size, stopwatch):
    """Time a start until the first events are in, then feed half a day beside a snapshot."""
    first = (WINDOW + 1) * HOURS
    stream, snapshots, pauses = events(size, first, first + HOURS // 2), Snapshots(), []
    batch = list(islice(stream, 200))
    with closing(StateStore(folder)) as store:
        with stopwatch:
            engine = _start(store)
            _step(engine, store, batch)
        engine.hold_snapshots, mined = False, []
        while (batch := list(islice(stream, 200))) or not mined:
            output, held = _step(engine, store, batch)
            pauses.append(held)
            if jobs := [job for job in output if isinstance(job, SnapshotJob)]:
                engine.hold_snapshots = True
                snapshots.start(jobs)
            mined += snapshots.take(wait=not batch)
    stopwatch.peak_bytes, pauses = 0, np.array(pauses) * 1000
    stopwatch.note = (
        f"200 events and a checkpoint: median {np.median(pauses):.0f} ms, p99 "
        f"{np.quantile(pauses, 0.99):.0f} ms, longest {pauses.max():.0f} ms; "
        f"{len(mined[0].patterns):,} patterns"
    )


def reloading(folder, change, stopwatch):
    """Derive the window again. Nothing is stored, so the next case finds the state as it was."""
    with closing(StateStore(folder)) as store:
        engine, settings, longest = _start(store), Config(), 0.0
        if change == "level":
            settings = structs.replace(
                settings, items=structs.replace(settings.items, level="style")
            )
        configuration = Configuration(settings, catalog(renamed=10 * (change == "catalog")))
        step, changed = partial(engine.reload, configuration), 0
        with stopwatch:
            while step != engine.settle or engine.settling:
                began = time.perf_counter()
                step()
                longest, step = max(longest, time.perf_counter() - began), engine.settle
                changed += len(engine.take())
    stopwatch.note = f"longest pause {1000 * longest:.0f} ms; {changed:,} records given out"


def cases(options):
    for size in (100_000,) if options.quick else (1_000_000, 8_000_000):
        with TemporaryDirectory() as name:
            folder = Path(name)
            yield Case(f"{size:,} visits: filling the window", partial(filling, folder, size))
            for change in ("catalog", "level") if size < 2_000_000 else ():
                yield Case(f"{size:,} visits: a new {change}", partial(reloading, folder, change))
            yield Case(f"{size:,} visits: a restart", partial(restarting, folder, size))
