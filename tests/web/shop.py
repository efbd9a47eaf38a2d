"""Two small stores behind a real server. Some product names are markup or formulas."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from urllib.parse import urlsplit

import msgspec

from basketwatch.config import Config
from basketwatch.daemon.services import serve
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Reject
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Bad
from basketwatch.master.data import MasterData, Product
from basketwatch.settings import HOUR, convert_value
from tests.visits.scenes import in_order, sale, stay

TOKEN = "a-token-that-is-long-enough"
MARKUP = '</script><img src=x onerror="window.ran=1"><!--'
FORMULA = '=HYPERLINK("x");+1,"é"'
MASTER = MasterData(
    {
        product.sku: product
        for product in [
            Product("jeans-m", "Jeans (M)", style="jeans", size="M"),
            Product("jeans-l", "Jeans (L)", style="jeans", size="L"),
            Product("shirt", "Shirt"),
            Product("belt", "Belt"),
            Product("markup", MARKUP),
            Product("-formula", FORMULA),
        ]
    }
)


def configured(**sections):
    defaults = {
        "web": {"port": 0},
        "mining": {"min_count": 3},
        "money": {"currency": "EUR"},
        "alerts": {"watch": [{"name": MARKUP, "items": ["umbrella"], "count": 1}]},
    }
    return msgspec.convert(defaults | sections, Config, dec_hook=convert_value)


class Shop:
    def __init__(self, config):
        self.config, self.lock = config, threading.Lock()
        self.engine = Engine(config, MASTER)
        self.published, self.listeners = [], []
        self._visits = count()

    def visit(self, store, tried=(), bought=()):
        """A garment that is both tried and bought is the same piece."""
        number = next(self._visits)
        start = number * 400
        reads = [stay(f"{item}#{number}", start, start + 120, store=store) for item in tried]
        lines = [f"{item}#{number}" for item in bought]
        receipts = [sale(f"r-{number}", start + 300, *lines, store=store)] if bought else []
        self.feed(in_order(*reads, *receipts))

    def trade(self):
        """36 visits, and a snapshot."""
        for _ in range(4):
            self.visit("ginza", ["jeans-m", "shirt"], ["belt", "jeans-l", "shirt"])
            self.visit("ginza", ["jeans-m", "shirt"], ["belt", "shirt"])
            self.visit("ginza", ["coat"])
            self.visit("osaka", ["coat"])
            for store in ("ginza", "osaka", "osaka"):
                self.visit(store, bought=["socks"])
            for _ in range(2):
                self.visit("osaka", bought=["markup", "-formula", "constructor"])
        self.feed([Bad(f"not JSON: {MARKUP}")])
        self.settle()

    def raise_alert(self):
        self.visit("ginza", bought=["umbrella"])
        self.settle()
        return self.engine.active_alerts()[0].alert

    def settle(self):
        with self.lock:
            self.engine.tick(1)
            self.engine.tick(HOUR)
            self.engine.scopes.snapshot_soon()
            self.engine.tick(1)
        self._visits = count(next(self._visits) + 10)
        self.feed([])

    def feed(self, events):
        with self.lock:
            refusals, output = self.engine.feed(events), self.engine.take()
        records = [one.mine() if isinstance(one, SnapshotJob) else one for one in output]
        records += [Reject.of("till:7", reason, b"customer Ann") for _, reason in refusals]
        self.published += records
        for show in self.listeners:
            show(records)


class Server:
    def __init__(self, shop, services):
        self.shop, self.services, self.url = shop, services, services.url

    def ask(self, path, body=None, **headers):
        """The status, and the body: decoded if it is JSON. A `body` that is bytes goes as it is."""
        self.services.monitor.sample()
        return self.ask_at_once(path, body, **headers)

    def ask_at_once(self, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"content-type": "application/json"} | headers
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=60)
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            content, self.headers = response.read(), response.headers
        connection.close()
        is_json = self.headers["content-type"] == "application/json"
        plain = "content-encoding" not in self.headers
        return response.status, json.loads(content) if is_json and plain else content


@contextmanager
def served(*, engine=True, control=None, **sections):
    shop = Shop(configured(**sections))
    with serve(shop.config, shop.engine if engine else None, shop.lock, control) as services:
        shop.listeners.append(services.show)
        yield Server(shop, services)
