"""The mining stage alone, on a full window of 500 stores: its restart, memory, cost and pauses.

The visits are drawn at random: 3,000 products of falling popularity, one to four to a visit, and a
fitting in a third of the visits. Pauses are in the CPU time of the loop's thread.
"""

import gc
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from basketwatch.config import Config
from basketwatch.engine.encoding import Encoder
from basketwatch.engine.engine import Engine
from basketwatch.master.data import MasterData
from basketwatch.settings import DAY
from basketwatch.state.store import StateStore
from basketwatch.visits.records import Add, Measures, Retract, Watermark
from benchmarks.harness import Case

DAYS, STORES, PRODUCTS, START = 28, 500, 3000, 1.8e9
SKUS = [f"sku-{number}" for number in range(PRODUCTS)]
BAND = 30
"""Each day of the stored window is the first one, with so many neighbouring products shuffled."""


def visits(first, count, size):
    """Visits by number, of which `size` fill the window."""
    random, weights = np.random.default_rng(first), 1 / (np.arange(PRODUCTS) + BAND)
    drawn = random.choice(PRODUCTS, (count, 5), p=weights / weights.sum()).tolist()
    for number, (*codes, other), (share, place, kind) in zip(
        range(first, first + count), drawn, random.random((count, 3)).tolist(), strict=True
    ):
        items = tuple(sorted({SKUS[code] for code in codes[: 1 + int(4 * share)]}))
        store, at = f"store-{int(place * STORES)}", START + number * DAYS * DAY / size
        tried = tuple(sorted({SKUS[codes[0]], SKUS[other]})) if kind < 1 / 3 else ()
        fitting = Measures((900 * kind, 900 * kind + 24), (2, 2), (2500, 4900), (share, 12 + share))
        head = "all", store, str(number), at, f"{store}/{'' if tried else 'not '}fitted"
        customer = int(place * 2**62) * (share < 0.4)
        yield Add(*head, items, (2500,) * len(items), tried, customer, (fitting,) * bool(tried))


def store_window(size, folder):
    """Write the state of a full window, without the cost of mining it as it fills."""
    with closing(StateStore(folder)) as state:
        engine, random = Engine(Config(), MasterData(), state.load()), np.random.default_rng(0)
        scope = engine.scopes["all"]
        heads, items, utilities = Encoder(scope.miner, scope.stores).many(
            visits(0, size // DAYS, size)
        )
        codes = np.array([[scope.miner.items[sign + sku] for sku in SKUS] for sign in "+?"])
        for _ in range(DAYS):
            order = random.permuted(np.arange(PRODUCTS).reshape(-1, BAND), axis=1).ravel()
            recode = np.arange(len(scope.miner.items), dtype=np.int32)
            recode[codes] = codes[:, order]
            scope.miner.window.apply(heads, recode[items], utilities)
            heads["time"], heads["key"] = heads["time"] + DAY, random.integers(1, 2**62, len(heads))
        scope.miner.window.clear_journal()
        scope.now = START + DAYS * DAY - 1
        scope._log.rewrite()
        scope._departures.take()
        state.write(engine.ledger.changes())


def memory(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def timed(step, *arguments):
    began = time.thread_time()
    result = step(*arguments)
    return time.thread_time() - began, result


def running(size, folder, stopwatch):
    """Time a restart. Go on for a day and a half, derive visits again, and mine a snapshot."""
    gc.disable()
    small = Engine(Config(), MasterData(), []).scopes  # It loads the kernels.
    small.apply([*visits(0, 3000, 1000), Watermark({"": START + 84 * DAY}, final=True)])[-1].mine()
    small["all"].miner.make_table(1)
    before, state = memory("VmRSS"), StateStore(folder)
    with stopwatch:
        engine = Engine(Config(), MasterData(), state.load())
    scopes, loaded = engine.scopes, memory("VmHWM")
    scopes.hold_snapshots, steps, saves, count = True, [], [], size * 3 // (2 * DAYS * 1000) * 1000
    for first in range(size, size + count, 1000):
        run = list(visits(first, 1000, size))
        for at in range(0, 1000, 50):
            batch = [*run[at : at + 50], Watermark({"": run[at + 49].time})]
            steps.append(timed(scopes.apply, batch)[0])
        saves.append(timed(engine.ledger.changes)[0])
    steady = memory("VmRSS")
    reload = timed(scopes.reconfigure, engine.settings, engine.catalog, engine.classifier)[0]
    again = [
        one for add in visits(size, 1000, size) for one in (Retract("all", add.store, add.id), add)
    ]
    derived = timed(scopes.apply, [Watermark({}, settling=True), *again, Watermark({})])[0]
    pause, job = timed(partial(scopes["all"].snapshot, final=False))
    copied = len(job.baskets) and memory("VmRSS")
    job.mine()
    stopwatch.note = (
        f"{scopes['all'].miner}; restart {stopwatch.cpu_seconds:.1f} s of CPU; bytes a visit: "
        f"{(steady - before) / size:.0f}, {(copied - before) / size:.0f} with a snapshot's copy; "
        f"peak {loaded / 1e9:.2f} GB at the restart, {memory('VmHWM') / 1e9:.2f} GB with mining; "
        f"{1e6 * sum(steps) / count:.0f} µs a visit, {1e3 * derived:.0f} µs to derive one again; "
        f"longest pauses in ms: {np.round(1e3 * np.sort(steps)[-5:])} for 50 visits, "
        f"{1e3 * max(saves):.0f} checkpoint, {1e3 * pause:.0f} snapshot, {1e3 * reload:.0f} reload"
    )


def cases(options):
    for size in (280_000,) if options.quick else (1_120_000, 8_400_000):
        with TemporaryDirectory() as folder:
            store_window(size, Path(folder))
            yield Case(f"restart with {size:,} visits", partial(running, size, Path(folder)))
