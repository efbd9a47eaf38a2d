"""Each HTTP route, for a chain of 50 stores and for one of 500. There are no peers.

The note gives the size of the answer, and the longest that the engine's lock was held.
"""

import threading
import time
from contextlib import closing
from datetime import timedelta
from functools import partial
from heapq import merge
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from msgspec import json, structs

from basketwatch.alerts.settings import AlertSettings, PatternSettings
from basketwatch.config import Config
from basketwatch.daemon.services import serve
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.events.types import Read
from basketwatch.simulator.chain import Chain
from basketwatch.visits.records import Add, Measures, SizeChange
from basketwatch.web.history import MOST_POINTS
from basketwatch.web.report import Report
from basketwatch.web.settings import WebSettings
from benchmarks.harness import Case, Stopwatch

DAYS = 4
FITTING = (Measures((60, 90), (1, 1), None, None),)


class TimedLock:
    def __init__(self):
        self.longest, self.most_cpu, self._lock = 0.0, 0.0, threading.Lock()

    def __enter__(self):
        self._lock.acquire()
        self._since, self._cpu = time.perf_counter(), time.thread_time()

    def __exit__(self, *_):
        self.longest = max(self.longest, time.perf_counter() - self._since)
        self.most_cpu = max(self.most_cpu, time.thread_time() - self._cpu)
        self._lock.release()


def filled(stores):
    """An engine and its output: receipts, thefts to alert on, and a long tail of items tried."""
    chain, random = Chain(seed=7, stores=stores, shoppers=300, reads=False), Random(7)
    alerts = AlertSettings(patterns=PatternSettings(enabled=False))  # which only slows the filling
    engine = Engine(Config(alerts=alerts, web=WebSettings(port=0)), chain.master)
    engine.hold_snapshots = True
    thefts = [
        Read(
            store,
            chain.start + timedelta(DAYS - 1, hours=hour),
            f"{store}-{hour}",
            "exit",
            item=sku,
        )
        for hour, sku in zip((11, 14, 17), chain.core, strict=False)
        for store in chain.stores
    ]
    engine.feed(merge(chain.events(DAYS), thefts, key=lambda event: event.time))
    for number in range(200 * stores):
        store, item = random.choice(chain.stores), f"tail-{number}"
        head = "all", store, item, engine.scopes.now, f"{store}/fitted", (), (), (item,)
        change = (SizeChange(item, "M", "L"),)
        engine.apply([Add(*head, fittings=FITTING, size_changes=change)])
    engine.finish()
    *records, job = engine.take()
    snapshot = job.mine()
    earlier = [
        structs.replace(snapshot, time=snapshot.time - timedelta(hours=back))
        for back in range(MOST_POINTS, 0, -1)
    ]
    rejects = [Reject(f"pos-receipts/0/{offset}", "not JSON") for offset in range(1000)]
    return chain, engine, [*records, *rejects, *earlier, snapshot]


def fetch(connection, path, body=None):
    headers = {"accept-encoding": "gzip", "content-type": "application/json"}
    connection.request("POST" if body else "GET", path, body and json.encode(body), headers)
    response = connection.getresponse()
    content = response.read()
    if response.status != 200:
        raise RuntimeError(f"{path}: {response.status} {content}")
    return len(content)


def routes(stores, stopwatch):
    (chain, engine, records), lock = filled(stores), TimedLock()
    alerts = engine.active_alerts()
    requests = [
        *([f"/{path}"] for path in ("", "static/main.js", "healthz", "readyz", "metrics")),
        *([f"/api/{path}"] for path in ("status", "snapshot", "conversion", "stores", "rejects")),
        [f"/api/lookup?item={chain.core[0]}"],
        [f"/api/lookup?item={chain.core[0]}&item={chain.core[9]}&item={chain.core[20]}"],
        ["/api/alerts"],
        ["/api/alerts/acknowledge", {"id": alerts[-1].alert.id}],
        ["/api/alerts/snooze", {"id": alerts[-1].alert.id, "seconds": 60}],
    ]
    lines = [f"{len(engine.scopes['all']):,} transactions, {len(alerts)} alerts"]
    with (
        serve(engine.settings, engine, lock) as services,
        closing(HTTPConnection(urlsplit(services.url).netloc)) as connection,
    ):
        services.show(records)
        services.report(True, 0)
        with stopwatch:
            for request in requests:
                first, again = Stopwatch(1), Stopwatch(20)
                lock.longest = lock.most_cpu = 0.0
                size = first.best(partial(fetch, connection, *request))
                again.best(partial(fetch, connection, *request))
                lines.append(
                    f"{request[0][:24]:25}{1e3 * first.seconds:7.1f} ms at first, then "
                    f"{1e3 * again.seconds:5.1f} ms {size / 1e3:8,.1f} kB   "
                    f"lock {1e3 * lock.longest:4.1f} ms ({1e3 * lock.most_cpu:.1f} CPU)"
                )
    report, writing = Report(engine), Stopwatch(1)
    report.show(records)
    with TemporaryDirectory() as folder:
        writing.best(partial(report.write, path := Path(folder, "dashboard.html")))
        size = path.stat().st_size
    lines.append(f"{'the HTML file':25}{1e3 * writing.seconds:7.1f} ms, {size / 1e3:,.0f} kB")
    stopwatch.note = "\n    ".join(lines)


def cases(options):
    for stores in (50,) if options.quick else (50, 500):
        yield Case(f"every route, {stores} stores", partial(routes, stores))
