"""An engine and its history behind a real server, with no Kafka."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode, urlsplit

import msgspec

from basketwatch.config import load
from basketwatch.daemon.services import serve
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Event
from basketwatch.files import master
from basketwatch.history.entries import entries_of
from basketwatch.history.reader import History
from basketwatch.history.writer import Writer
from basketwatch.settings import HOUR
from tests.web import trade


class Shop:
    def __init__(self, folder, settings):
        (folder / "config.toml").write_text(settings, encoding="utf-8")
        self.config, self.lock = load(folder / "config.toml"), threading.Lock()
        known = master.load(self.config.master)
        self.engine, self._writer = Engine(self.config, known), Writer(folder / "history")
        self._writer.describe(self.config, known)
        self.history = History(folder)
        self.published, self.listeners = [], []
        self.now = trade.END + timedelta(hours=2)

    def feed(self, events, settle=True):
        """Take native messages. To `settle` closes their visits, and mines a snapshot."""
        with self.lock:
            self.engine.hold_snapshots = True
            assert self.engine.feed(msgspec.convert(events, list[Event])) == []
            self.engine.hold_snapshots = False
            self.engine.tick(1)
            self.engine.tick(HOUR if settle else 10)
            if settle:
                self.engine.scopes.snapshot_soon()
                self.engine.tick(1)
            output = self.engine.take()
        self.publish([one.mine() if isinstance(one, SnapshotJob) else one for one in output])

    def publish(self, records):
        self._writer.write(entries_of(records, datetime.now(UTC)))
        self.published += records
        for show in self.listeners:
            show(records)

    def visit(self, store, bought=(), tried=(), times=1):
        """Add visits after all that there has been, and give them."""
        moments = [self.now + timedelta(seconds=n) for n in range(times)]
        trips = [trade.Trip(store, moment, tuple(bought), tuple(tried)) for moment in moments]
        self.now += timedelta(hours=1, minutes=30)
        self.feed(trade.events(trips))
        return trips

    def raise_alert(self):
        self.visit("ginza", ["umbrella"])
        return self.engine.active_alerts()[0].alert


class Server:
    def __init__(self, url, shop=None, services=None):
        self.url, self.shop, self.services = url, shop, services

    def ask(self, path, body=None, token=None, **headers):
        """The status, and the body: decoded if it is JSON. A `body` that is bytes goes as it is."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["authorization"] = f"Bearer {trade.TOKENS[token]}"
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"content-type": "application/json"} | headers
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            content, self.headers = response.read(), response.headers
        connection.close()
        is_json = self.headers["content-type"] == "application/json"
        plain = "content-encoding" not in self.headers
        return response.status, json.loads(content) if is_json and plain else content

    def view(self, name, token=None, **query):
        query = {key.removesuffix("_"): value for key, value in query.items()}
        status, answer = self.ask(f"/api/views/{name}?{urlencode(query, True)}", token=token)
        assert status == 200, answer
        return answer


@contextmanager
def served(events=(), *, engine=True, control=None, more="", **sections):
    """A server that has had these events, and a reject if there were any."""
    with TemporaryDirectory() as folder:
        shop = Shop(Path(folder), trade.settings(Path(folder), **sections) + more)
        if events:
            shop.feed(events)
            reason = f"Object contains unknown field `{trade.MARKUP}`"
            shop.publish([Reject("till:7", reason, "customer Ann", store="osaka")])
        own = shop.engine if engine else None
        with serve(shop.config, own, shop.lock, control, history=shop.history) as services:
            services.show(shop.published)
            services.monitor.sample()
            shop.listeners += [services.show, lambda records: services.monitor.sample()]
            services.report(True, 0)
            yield Server(services.url, shop, services)
