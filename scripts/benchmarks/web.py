"""Each view over HTTP, on 28 days of 50 stores and of 500. There are no peers.

The history is one simulated day of ten stores, repeated. The note gives each view's time when it is
first asked for and then again, and how long a thread like the engine's was kept waiting meanwhile.
The chain comes first, so its first times are those that the first page after a start meets.
"""

import gc
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import polars as pl

from basketwatch.config import Config
from basketwatch.daemon.services import serve
from basketwatch.engine.engine import Engine
from basketwatch.history.entries import entries_of
from basketwatch.history.reader import History
from basketwatch.history.writer import Writer
from basketwatch.simulator.chain import Chain
from basketwatch.web.settings import WebSettings
from basketwatch.web.views import VIEWS
from benchmarks.harness import Case, Stopwatch

DAYS, SIMULATED = 28, 10
OF_ONE_STORE = ("today", "rooms")


def simulated(folder):
    """Write one day's history, and give the chain, its engine and the engine's last snapshot."""
    chain = Chain(seed=7, stores=SIMULATED, shoppers=300)
    engine = Engine(Config(web=WebSettings(port=0)), chain.master)
    engine.hold_snapshots = True
    engine.feed(chain.events(1))
    engine.finish()
    *records, job = engine.take()
    writer = Writer(folder)
    writer.describe(engine.settings, chain.master)
    writer.write(entries_of(records))
    return chain, engine, job.mine()


def repeat(folder, stores):
    """Give each store namesakes, and each day the visits of the first."""
    history, copies = History(folder), pl.DataFrame({"copy": range(stores // SIMULATED)})
    first = history.days()[0]
    renamed = pl.when(pl.col("copy") > 0).then(pl.format("{}-{}", "store", "copy"))
    for table in ("visits", "lines", "tries"):
        rows = history.scan(table, first, first).drop("revenue", strict=False).collect()
        rows = rows.join(copies, how="cross").with_columns(store=renamed.otherwise("store"))
        for after in range(DAYS):
            number = pl.col("visit") + 10**5 * pl.col("copy") + 10**8 * after
            times = pl.selectors.temporal() + timedelta(after)
            own = rows.with_columns(times, visit=number).drop("copy").sort("store", "visit")
            (day := folder / str(first + timedelta(after))).mkdir(exist_ok=True)
            own.write_parquet(day / f"{table}-0.parquet", row_group_size=16_384)
    return history


@contextmanager
def waits(lock):
    """Give the list of how late a thread was that takes the engine's lock each millisecond."""
    delays, stopping = [0.0], threading.Event()

    def tick():
        while not stopping.is_set():
            due = time.perf_counter() + 0.001
            time.sleep(0.001)
            with lock:
                delays.append(time.perf_counter() - due)

    (thread := threading.Thread(target=tick)).start()
    try:
        yield delays
    finally:
        stopping.set()
        thread.join()


def fetch(connection, path):
    connection.request("GET", path, headers={"accept-encoding": "gzip"})
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise RuntimeError(f"{path}: {response.status} {content}")


def timed(connection, lock, path):
    first, again = Stopwatch(1), Stopwatch(5)
    with waits(lock) as delays:
        first.best(partial(fetch, connection, path))
    again.best(partial(fetch, connection, path))
    return (
        f"{first.seconds:6.2f} s at first ({first.cpu_seconds:5.2f} s of CPU), then "
        f"{1e3 * again.seconds:5.1f} ms; 99% of waits under {1e3 * np.quantile(delays, 0.99):2.0f} "
        f"ms, the longest {1e3 * max(delays):3.0f} ms"
    )


def views(stores, stopwatch):
    with TemporaryDirectory() as folder:
        chain, engine, snapshot = simulated(Path(folder))
        history, lock = repeat(Path(folder), stores), threading.Lock()
        lines = [f"{history.scan('visits').select(pl.len()).collect().item():,} visits"]
        terms = f"item=sku:{chain.core[0]}&item=sku:{chain.core[9]}"
        with (
            serve(engine.settings, engine, lock, history=history) as services,
            closing(HTTPConnection(urlsplit(services.url).netloc)) as connection,
            stopwatch,
        ):
            services.show([snapshot])
            gc.freeze()  # This and the next are as in the daemon.
            sys.setswitchinterval(0.001)
            # The first store also pays for loading the kernels.
            for query in ("", *(f"store={store}" for store in chain.stores[:2]), "days=7"):
                for name in (one for one in VIEWS if "store" in query or one not in OF_ONE_STORE):
                    path = f"/api/views/{name}?{query}&{terms * (name == 'lookup')}"
                    lines.append(f"{query or 'chain':16}{name:16}{timed(connection, lock, path)}")
    stopwatch.note = "\n    ".join(lines)


def cases(options):
    for stores in (50,) if options.quick else (50, 500):
        yield Case(f"every view, {stores} stores", partial(views, stores))
