"""After a change of catalog or config, the window is that of a fresh start under the new one."""

from decimal import Decimal
from random import Random

import pytest

from basketwatch.engine.configuration import Configuration
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Transaction
from basketwatch.events.types import Line, Read
from basketwatch.master.data import MasterData, Product, StoreFacts
from basketwatch.visits import archive, rederive
from basketwatch.visits.records import Cancelled, Retract, Visit
from tests.visits.scenes import Disk, at, configured, in_order, sale, stay, void

SIZES = ["jeans-S", "jeans-M", "tee-S", "tee-M", "belt"]
REGIONS = {store: StoreFacts(attributes={"region": store[0]}) for store in ("ginza", "umeda")}


@pytest.fixture(autouse=True)
def _small_pages_and_slices(monkeypatch):
    monkeypatch.setattr(archive, "FEWEST_ROWS", 3)
    monkeypatch.setattr(archive, "MOST_ROWS", 7)
    monkeypatch.setattr(rederive, "_SLICE", 60)


def master(*, without=(), tags=True, cost=4, price=10):
    """Reads name a product by its barcode, and tills by its SKU. Only the list knows tag 0."""
    products = {}
    for sku in SIZES:
        product = Product(sku, style=sku.split("-")[0], price=Decimal(price), cost=Decimal(cost))
        products |= {sku: product} | ({} if sku in without else {f"code of {sku}": product})
    return MasterData(products, {"0": "belt"} if tags else {}, REGIONS)


def trade(visits=90):
    random, events = Random(1), []
    for n in range(visits):
        start, store = n * 2400, random.choice(list(REGIONS))
        tried = random.sample(SIZES, random.randrange(3))
        for sku in tried:
            reads = [at(start + t) for t in range(0, 100, 20)]
            tag, code = ("0", None) if sku == "belt" else (f"{sku}#{n}", f"code of {sku}")
            events += [Read(store, time, tag, "fitting", "room", code) for time in reads]
        bought = {*tried[: random.randrange(3)], *random.sample(SIZES, random.randrange(2))}
        lines = [
            Line(sku, Decimal(2), Decimal("19.99"), f"{sku}#{n}" if n % 3 == 0 else None)
            for sku in sorted(bought)
        ]
        events += [sale(str(n), start + 300, *lines, store=store, currency="EUR")] * bool(lines)
        events += [void(str(n), start + 400, store)] * (n % 17 == 0)
    return in_order(events)


def observed(visit):
    lines = [(line.code, line.tag, line.quantity, line.amount, line.sku) for line in visit.lines]
    return lines, [(f.id, f.end, [(g.tag, g.sku) for g in f.garments]) for f in visit.fittings]


class Reader:
    """Follows an engine's output as a user of its topics and its history would."""

    def __init__(self, known, **sections):
        self.disk, self.transactions, self.visits = Disk(), {}, {}
        self.start(known, **sections)

    def start(self, known, **sections):
        self.engine = Engine(configured(**sections), known, self.disk.rows())
        self.engine.hold_snapshots = True

    def feed(self, events):
        assert self.engine.feed(events) == []
        return self.commit()

    def commit(self):
        for record in self.engine.take():
            key = getattr(record, "store", None), getattr(record, "id", None)
            if isinstance(record, Transaction):
                assert self.transactions.setdefault(key, record) is record
            elif isinstance(record, Retract):
                del self.transactions[key]
            elif isinstance(record, Visit):
                self.visits[key] = record.time, *observed(record)
            elif isinstance(record, Cancelled):
                assert self.visits.pop(key)[0] == record.time
        self.disk.store(self.engine.ledger)
        return self

    def outcome(self):
        self.engine.finish()
        self.commit()
        assert not [name for name in self.engine.tally if name.startswith("failures")]
        tables = {
            name: sorted(
                (sorted(row.items), row.count, row.utility) for row in scope.miner.closed()
            )
            for name, scope in self.engine.scopes.items()
        }
        return self.transactions, self.visits, tables


CHANGES = {
    "a barcode is added": (master(without=["jeans-S"]), {}, master(), {}),
    "a barcode is taken out": (master(), {}, master(without=["tee-M"]), {}),
    "a tag is listed": (master(tags=False), {}, master(), {}),
    "a cost": (master(), {"items": {"utility": "margin"}}, master(cost=7), None),
    "the level": (master(), {}, master(), {"items": {"level": "style"}}),
    "the level back": (master(), {"items": {"level": "style"}}, master(), {}),
    "the utility": (master(), {"items": {"utility": "quantity"}}, master(), {}),
    "the classes": (master(), {}, master(), {"classes": {"by": ["region", "weekday"]}}),
    "the scope": (master(), {}, master(), {"classes": {"scope": "region"}}),
    "the currency": (master(), {}, master(), {"money": {"currency": "USD", "rates": {"EUR": 2}}}),
    "an exclusion": (master(), {}, master(), {"items": {"exclude": ["tee"]}}),
    "no exclusion": (master(), {"items": {"exclude": ["tee"]}}, master(), {}),
    "the bulk size": (master(), {}, master(), {"items": {"bulk": 1}}),
}


@pytest.mark.parametrize("how", ["running", "with restarts"])
@pytest.mark.parametrize("change", CHANGES)
def test_the_window_equals_a_fresh_start_s(change, how):
    old_master, old, new_master, new = CHANGES[change]
    new, events = old if new is None else new, trade()
    cut = len(events) * 3 // 4
    reader = Reader(old_master, **old).feed(events[:cut])
    reader.engine.tick(1)
    before = reader.commit().transactions.copy()
    if how == "running":
        reader.engine.reload(Configuration(configured(**new), new_master))
    else:
        reader.start(new_master, **new)
    slices = 0
    for start in range(cut, len(events), 5):
        slices += reader.engine.settling
        reader.feed(events[start : start + 5])
        if how != "running" and reader.engine.settling:
            reader.start(new_master, **new)
    assert slices > 1
    assert reader.outcome() == Reader(new_master, **new).feed(events).outcome()
    assert change == "the scope" or not before.items() <= reader.transactions.items()


def test_60_tried_and_none_bought_for_want_of_a_barcode_becomes_60_and_60():
    events = []
    for n in range(60):
        events += stay(f"code of tee-S#{n}", n * 3600, n * 3600 + 60)
        events.append(sale(str(n), n * 3600 + 200, "tee-S"))
    reader = Reader(master(without=["tee-S"])).feed(events)
    reader.engine.tick(7200)
    miner = reader.engine.scopes["all"].miner
    assert (miner.lookup(["?code of tee-S"]).count, len(miner)) == (60, 120)
    reader.engine.reload(Configuration(configured(), master()))
    reader.engine.finish()
    miner = reader.engine.scopes["all"].miner
    assert (miner.lookup(["?tee-S", "+tee-S"]).count, len(miner)) == (60, 60)


def test_a_new_price_reaches_the_window_and_publishes_no_transaction_again():
    reader, dearer = Reader(master()).feed(trade()), master(price=12)
    reader.outcome()
    reader.engine.reload(Configuration(configured(), dearer))
    reader.engine.finish()
    *others, job = reader.engine.take()
    assert not [record for record in others if isinstance(record, Transaction | Retract)]
    fresh = Reader(dearer).feed(trade()).engine
    fresh.finish()
    assert job.mine().fittings == fresh.take()[-1].mine().fittings
    assert "12" in str(job.mine().fittings)


def test_a_currency_that_is_named_in_full_outlives_reloads():
    reader = Reader(master()).feed([sale(str(n), n, "belt", currency="Euro") for n in range(40)])
    reader.engine.tick(10)
    reader.engine.reload(Configuration(configured(items={"bulk": 50}), master(cost=7)))
    transactions, _, _ = reader.feed([sale("new", 50, "belt", currency="Euro")]).outcome()
    assert [one.utilities for one in transactions.values()] == [(1000,)] * 41


def test_a_new_attribute_of_the_sale_is_said_to_apply_only_from_now_on():
    engine = Reader(master()).feed(trade(20)).engine
    (note,) = engine.reload(Configuration(configured(classes={"by": ["channel"]}), master()))
    assert "['channel']: the visits in the window did not keep a new one" in note


def test_a_restart_under_the_same_config_derives_nothing_again():
    reader = Reader(master()).feed(trade(20))
    reader.start(master())
    assert not reader.engine.settling


def test_a_change_that_would_add_two_currencies_together_is_refused():
    sales = [sale("r", 0, "a", currency="JPY"), sale("s", 1, "a", store="umeda", currency="USD")]
    reader = Reader(master(), classes={"scope": "store"}).feed(sales)
    reader.engine.tick(10)
    with pytest.raises(ValueError, match="a sale in the window is in USD and the others in JPY"):
        reader.engine.reload(Configuration(configured(), master()))
    assert reader.engine.settings.classes.scope == "store"
    assert not reader.engine.settling
