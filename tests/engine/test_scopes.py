"""The mining stage against a plain list of visits: at every level, through restarts and reloads."""

import threading
from collections import Counter
from random import Random

import pytest
from msgspec import msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.engine import item_classes, scope, window_log
from basketwatch.engine.engine import Engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.engine.views import View
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData, Product
from basketwatch.master.levels import LEVELS
from basketwatch.mining.drift.pairs import Periods
from basketwatch.mining.window import window
from basketwatch.visits.records import Add, Measures, Retract, Watermark
from tests.visits.scenes import Disk, configured

PRODUCTS = {
    f"{style}-{size}": Product(f"{style}-{size}", None, style, f"kind {number // 2}", size)
    for number, style in enumerate("abcdefghij")
    for size in "12345678"
}
FITTING = (Measures((60.0, 70.0), (1, 1), None, None),)


def visit(id, time, bought=(), tried=(), returned=(), store="ginza", level="sku", scope="all"):
    utilities = Counter(getattr(PRODUCTS[sku], level) for sku in bought)
    items, tries = sorted(utilities), sorted({getattr(PRODUCTS[sku], level) for sku in tried})
    skus = (tuple((sku, 1) for sku in bought), tuple(tried)) if level != "sku" else ((), ())
    head = scope, store, str(id), float(time), store, tuple(items), tuple(map(utilities.get, items))
    return Add(*head, tuple(tries), 0, FITTING * bool(tried), (), tuple(returned), *skus)


class Stage:
    def __init__(self, **sections):
        self.settings, self.disk, self.output = configured(**sections), Disk(), []
        self._start()

    def _start(self):
        rows = [row for row in self.disk.rows() if row.kind != "settings"]
        self.engine = Engine(self.settings, MasterData(PRODUCTS), rows)
        self.scopes, self.view = self.engine.scopes, View(self.engine, threading.Lock())

    def apply(self, *records):
        self.output += self.scopes.apply(records)
        assert not [name for name in self.engine.tally if name.startswith("failures")]
        return self

    def restart(self):
        self.disk.store(self.engine.ledger)
        self._start()

    def reconfigure(self, **sections):
        settings, master = configured(**sections), MasterData(PRODUCTS)
        catalog = Catalog(settings.items, settings.money, master)
        self.settings = settings
        self.scopes.reconfigure(settings, catalog, Classifier(settings.classes, master))

    def alerts(self):
        return [one for one in self.output if isinstance(one, Alert)]

    def final(self, time):
        return self.apply(Watermark({"ginza": time}, final=True)).output[-1].mine()


def names_of(skus):
    return {getattr(PRODUCTS[sku], level) for sku in skus for level in LEVELS}


def random_visit(random, time):
    few = [sku for sku in PRODUCTS if sku[0] in "abc" and sku[-1] in "12"]
    bought, tried = (sorted(random.sample(few, random.randint(0, 3))) for _ in range(2))
    returned = [sku for sku in bought if random.random() < 0.2]
    return time, bought or few[:1], tried, returned, random.choice(["ginza", "umeda"])


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(scope, "_LONG_JOURNAL", 24)
    monkeypatch.setattr(scope, "_MOST_CUT", 10)
    monkeypatch.setattr(window_log, "_PAGE_WEIGHT", 60)
    monkeypatch.setattr(item_classes, "_PAGE", 8)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.usefixtures("small_pages")
def test_every_count_is_exact_at_every_level_through_voids_and_restarts(level):
    random, visits, left, sizes = Random(level), {}, {}, []
    mining = {"window": "60s", "min_count": 2, "remember": "70s"}
    stage = Stage(items={"level": level}, mining=mining)
    for now in range(1000, 1600):
        stage.scopes.hold_snapshots = True
        stage.apply(Watermark({"ginza": now}))
        for id in [id for id, (time, *_) in visits.items() if time <= now - 60]:
            time, bought, _, _, store = visits.pop(id)
            for item in {getattr(PRODUCTS[sku], level) for sku in bought}:
                left[item, store] = max(left.get((item, store), 0), time)
        id, new = now - random.choice([0, 0, 0, 5, 30]), random_visit(random, now - now % 7)
        if id in visits:
            stage.apply(Retract("all", visits.pop(id)[-1], str(id)))
        if random.random() < 0.9:
            stage.apply(visit(id, *new, level=level))
            visits[id] = new
        if random.random() < 0.3:
            stage.disk.store(stage.engine.ledger)
            sizes.append(len(stage.disk))
        if random.random() < 0.03:
            stage.restart()
        if now % 10:
            continue
        mined, (buy, tries) = stage.scopes["all"], random.sample(["a-1", "b", "kind 0", "c-2"], 2)
        found = stage.view.lookup("all", [buy], [tries])
        holders = [v for v in visits.values() if buy in names_of(v[1]) and tries in names_of(v[2])]
        assert (found.transactions, found.count) == (len(visits), len(holders))
        assert found.utility == sum(buy in names_of([sku]) for v in holders for sku in v[1])
        fitted = Counter(v[-1] for v in visits.values() if v[2])
        assert {one.store: one.fittings for one in stage.view.stores()} == fitted
        for at, name in enumerate(["a-1", "b", "kind 0"]):
            tried = [v for v in visits.values() if name in names_of(v[2])]
            kept = sum(name in names_of(set(v[1]) - set(v[3])) for v in tried)
            counts = mined.rules.tries.counts[mined.subjects.find(at, name), at]
            assert not tried or counts.tolist() == [kept, len(tried)]
        periods, traffic = Periods(now - 50, now - 20, now - 20), mined.rules.drift.traffic
        times = [v[0] for v in visits.values() if v[2] and v[-1] == "umeda"]
        assert traffic.visits(traffic.group("umeda"), ["?a"], periods) == (
            sum(time > now - 20 for time in times),
            sum(now - 50 <= time < now - 20 for time in times),
        )
        items = sorted({item for item, _ in left})
        seen = mined.snapshot(final=False).ranges.seen
        assert seen.masks([f"+{item}" for item in items], "umeda".__eq__, 1) == [
            left.get((item, "umeda"), 0) > now - 70 for item in items
        ]
    assert max(sizes[len(sizes) // 2 :]) < 1.5 * max(sizes[: len(sizes) // 2])


@pytest.mark.usefixtures("small_pages")
def test_a_window_that_is_derived_again_equals_a_fresh_one_and_says_nothing_meanwhile():
    random = Random(0)
    visits = [(id, *random_visit(random, 1000 + id)) for id in range(200)]
    watch = {"watch": [{"name": "w", "items": ["a"], "count": 1}]}
    new = {"items": {"level": "style"}, "alerts": watch, "mining": {"min_count": 3}}
    stage = Stage(classes={"scope": "store"})
    stage.apply(*(visit(*one, scope=one[-1]) for one in visits))
    stage.reconfigure(**new)
    for id, *one in visits:
        now = Watermark({"ginza": 90_000 + id}, settling=True)
        stage.apply(now, Retract(one[-1], one[-1], str(id)), visit(id, *one, level="style"))
    assert stage.output == []
    stage.apply(Watermark({"ginza": 100_000}))
    assert (list(stage.scopes), len(stage.alerts())) == (["all"], 1)
    fresh = Stage(**new).apply(*(visit(*one, level="style") for one in visits)).final(100_001)
    assert stage.final(100_001) == fresh
    stage.restart()
    assert stage.final(100_001) == fresh
    assert {owner for _, owner, _ in stage.disk}.isdisjoint({"ginza", "umeda"})


@pytest.mark.parametrize(("extent", "size"), [(20, 20), ("30s", 30)])
@pytest.mark.usefixtures("small_pages")
def test_a_window_is_made_shorter_in_slices_with_no_snapshot_between(extent, size):
    stage = Stage(mining={"min_count": 2}).apply(*(visit(n, n + 0.5, ["a-1"]) for n in range(100)))
    stage.apply(Watermark({"ginza": 100})).reconfigure(mining={"window": extent, "min_count": 25})
    lengths = [
        len(stage.apply(Watermark({"ginza": 100 + n / 99})).scopes["all"]) for n in range(15)
    ]
    assert (lengths[1] > 70, lengths[-1], stage.scopes["all"].miner.floor) == (True, size, 25)
    assert [len(one.baskets) for one in stage.output if isinstance(one, SnapshotJob)] == [size]


def trials(is_kept, level="sku"):
    """Each SKU is tried twelve times, and half of the tries buy it."""
    skus = [sku for _ in range(12) for sku in PRODUCTS]
    for n, sku in enumerate(skus):
        bought = [sku] * (n // len(PRODUCTS) % 2)
        yield visit(n, n, bought, [sku], [] if is_kept(sku) else bought, level=level)


@pytest.mark.parametrize(
    ("level", "poor", "named"),
    [
        ("sku", "c", [f"c-{size}" for size in "12345678"]),
        ("category", "c", ["c"]),
        ("sku", "cd", ["kind 1"]),
    ],
)
def test_what_is_always_returned_is_found_though_no_size_has_thirty_tries(level, poor, named):
    stage = Stage(items={"level": level}, alerts={"patterns": {"enabled": False}})
    stage.apply(*trials(lambda sku: sku[0] not in poor, level))
    assert [(one.kind, one.tried, one.figures["bought"]) for one in stage.alerts()] == [
        ("low_conversion", named, 0)
    ]


def test_a_new_watch_counts_a_large_window_in_slices_while_it_moves(monkeypatch):
    monkeypatch.setattr(window, "_SLICE", 10)
    monkeypatch.setattr(scope, "_LONG_JOURNAL", 4)
    stage = Stage(mining={"window": 100}).apply(*(visit(n, n, ["a-1"]) for n in range(100)))
    watch = {"name": "w", "items": ["a"], "count": 1}
    stage.reconfigure(mining={"window": 100}, alerts={"watch": [watch]})
    for n in range(100, 120):
        stage.apply(visit(n, n, ["b-1"]), Watermark({"ginza": n}))
    assert [(one.time.timestamp(), one.figures["count"]) for one in stage.alerts()] == [(108, 91)]


@pytest.mark.parametrize("level", LEVELS)
def test_a_watch_names_any_level(level):
    watch = {"name": "w", "items": ["a"], "tried": ["kind 1", "b-1"], "count": 3}
    stage = Stage(items={"level": level}, alerts={"watch": [watch]})
    stage.apply(
        *(visit(n, n, ["a-1", "a-2"], ["c-1", f"b-{1 + n % 2}"], level=level) for n in range(9))
    )
    assert [(one.time.timestamp(), one.figures["utility"]) for one in stage.alerts()] == [(4, 6)]


def test_a_suggestion_is_something_to_buy_that_the_store_has_sold():
    stage = Stage().apply(*(visit(n, n, ["a-1", "b-1"], ["a-1", "c-1"]) for n in range(9)))
    stage.apply(*(visit(n, n, ["d-1"], ["a-1"], store="umeda") for n in range(20)))
    assert [(one.item, one.count) for one in stage.view.suggest("ginza", [], ["a-1"])] == [
        ("b-1", 9)
    ]
    assert stage.view.suggest("nowhere", [], ["a-1"]) == []


def test_format_1_keeps_its_transactions_and_where_items_were_seen():
    stage, adds = Stage(mining={"min_count": 1}), [visit(n, 50, ["a-1"]) for n in range(3)]
    rows = {("transaction", f"ginza\x1f{add.id}"): add for add in adds} | {
        ("scope", ""): (60.0, 1, (50.0, "a store\x1fgone")),
        ("seen", "+a-1"): {"umeda": 10.0},
    }
    stage.disk.update(
        {(kind, "all", key): msgpack.encode(row) for (kind, key), row in rows.items()}
    )
    stage._start()
    stage.restart()
    assert {kind for kind, *_ in stage.disk}.isdisjoint({"transaction", "seen"})
    stage.apply(Retract("all", "ginza", "0"), visit(9, 55, ["b-1"], store="umeda"))
    patterns = stage.final(70).patterns
    assert [(one.items, one.count, one.total) for one in patterns] == [
        (("a-1",), 2, 3),
        (("b-1",), 1, 1),
    ]


def test_slots_are_used_again_once_a_snapshot_is_done_with_them():
    stage = Stage(mining={"window": 10}).apply(visit("first", 0, ["a-1"]))
    stage.final(1)
    stage.output.clear()
    stage.apply(*(visit(n, 2 + n, ["a-1"]) for n in range(12_000)))
    assert stage.scopes["all"].miner.window.control["slots_used"] < 5_000
