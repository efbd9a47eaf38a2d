"""States that version 0.1.0 wrote. The main one is from 12:30 on a simulated day."""

import gzip
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Transaction
from basketwatch.events.types import Sale
from basketwatch.master.data import MasterData, Product
from basketwatch.mining.itemsets import Itemsets
from basketwatch.simulator.chain import Chain
from basketwatch.state.store import FILE, StateStore
from basketwatch.visits import archive
from basketwatch.visits.records import Visit
from tests.visits.scenes import configured, sale

STATES = Path(__file__).with_name("states-0.1.0")
CHAIN, CONFIG = Chain(5, stores=2, shoppers=300), Config()


def outcome(engine, events):
    engine.hold_snapshots = True
    assert engine.feed(events) == []
    engine.finish()
    output, scope = engine.take(), engine.scopes["all"]
    window, baskets = scope.miner.window, scope.miner.baskets()
    keys = window.state.slots["key"][sorted(window.held())].tolist()
    items = Itemsets(baskets.starts, baskets.items, baskets.item_names).named(0, len(baskets))
    alerts = [record for record in output if isinstance(record, Alert)]
    return sorted(zip(keys, items, strict=True)), alerts


def unpacked(name, folder):
    (folder / FILE).write_bytes(gzip.decompress((STATES / f"{name}.sqlite.gz").read_bytes()))
    return folder


@pytest.fixture
def released(tmp_path):
    return unpacked("day", tmp_path)


def started(folder, config=CONFIG, *, commits):
    """Start, feed nothing, and either commit or be killed. Give the output."""
    with closing(StateStore(folder)) as store:
        engine = Engine(config, CHAIN.master, store.load())
        while engine.settling:
            engine.feed([])
        if commits:
            store.write(engine.ledger.changes())
        return engine.take()


def version(folder):
    with closing(sqlite3.connect(folder / FILE)) as db:
        kinds = {kind for (kind,) in db.execute("SELECT kind FROM rows")}
        return db.execute("PRAGMA user_version").fetchone()[0], "receipt" in kinds


@pytest.mark.parametrize("before", ["nothing", "a killed start", "a whole start"])
def test_the_day_goes_on_with_nothing_lost_or_repeated(released, before, monkeypatch):
    monkeypatch.setattr(archive, "FEWEST_ROWS", 5)
    events, cut = list(CHAIN.events(1)), CHAIN.start + timedelta(hours=12, minutes=30)
    if before != "nothing":
        started(released, commits=before == "a whole start")
    assert version(released) == ((2, False) if before == "a whole start" else (1, True))
    with closing(StateStore(released)) as store:
        engine = Engine(CONFIG, CHAIN.master, store.load())
        assert any(len(store.rooms) for store in engine.assembly.stores.values())
        window, alerts = outcome(engine, [event for event in events if event.time >= cut])
    whole_window, all_alerts = outcome(Engine(CONFIG, CHAIN.master), events)
    assert window == whole_window
    assert alerts == [alert for alert in all_alerts if alert.time >= cut]
    assert engine.tally["used"] + engine.tally["duplicate"] == len(events)
    assert not [name for name in engine.tally if name.startswith("failures")]


def test_a_migration_gives_out_each_visit_once_and_no_transaction_again(released):
    output = started(released, commits=True)
    assert {type(record) for record in output} == {Visit}
    assert len({(visit.store, visit.id) for visit in output}) == len(output) > 100
    assert started(released, commits=True) == []


def test_a_receipt_that_is_sent_again_after_a_migration_is_a_duplicate(released):
    sales = [event for event in CHAIN.events(0.5) if isinstance(event, Sale)]
    with closing(StateStore(released)) as store:
        engine = Engine(CONFIG, CHAIN.master, store.load())
        duplicates = engine.tally["duplicate"]
        engine.feed(sales)
    assert engine.tally["duplicate"] - duplicates == len(sales) > 50


def test_the_level_can_change_only_once_the_state_is_migrated(released):
    by_style = structs.replace(CONFIG, items=structs.replace(CONFIG.items, level="style"))
    with pytest.raises(ValueError, match="Change it back for the first start"):
        started(released, by_style, commits=True)
    started(released, commits=True)
    output = started(released, by_style, commits=True)
    again = {(one.store, one.id): one for one in output if type(one) is Transaction}.values()
    styles = {product.style for product in CHAIN.master.products.values()}
    assert {item for one in again for item in one.items + one.tried} <= styles
    assert len(again) > 100


def test_receipts_that_have_become_bulk_orders_leave_the_window(released):
    singles = structs.replace(CONFIG, items=structs.replace(CONFIG.items, bulk=1))
    with closing(StateStore(released)) as store:
        window, _ = outcome(Engine(singles, CHAIN.master, store.load()), [])
    assert max(sum(item[0] == "+" for item in items) for _, items in window) == 1


def resumed(name, folder, events, **sections):
    """Go on from one of the small states. Give the engine and the transactions it publishes."""
    products = {
        sku: Product(sku, style=sku.split("-")[0], price=Decimal(10), cost=Decimal(4))
        for sku in ("jeans-S", "jeans-M", "tee-S", "ham")
    }
    with closing(StateStore(unpacked(name, folder))) as store:
        engine = Engine(configured(**sections), MasterData(products), store.load())
        engine.feed(events)
        engine.finish()
    return engine, [record for record in engine.take() if type(record) is Transaction]


def test_a_window_of_styles_learns_its_skus(tmp_path):
    """The state has 30 sales of jeans-S, on which a watch is firing."""
    watch = {"watch": [{"name": "w", "items": ["jeans-S"], "count": 20}]}
    later = [sale("r", 18_600, "ham", store="g")]
    engine, published = resumed("style", tmp_path, later, items={"level": "style"}, alerts=watch)
    assert [one.id for one in published] == ["r"]
    assert [standing.alert.kind for standing in engine.active_alerts()] == ["watch"]


def test_a_weight_that_rounded_to_nothing_still_does(tmp_path):
    """The state has five sales of 0.3 kg of ham."""
    engine, published = resumed("weighed", tmp_path, [], items={"utility": "quantity"})
    ham = engine.scopes["all"].miner.lookup(["+ham"], 1)
    assert (published, ham.count, ham.utility) == ([], 5, 0)


def test_a_further_part_leaves_a_margin_as_it_was(tmp_path):
    """The state has the first part of the receipt."""
    part = [sale("p", 2500, "tee-S", store="g", part="2")]
    _, published = resumed("margin", tmp_path, part, items={"utility": "margin"})
    assert published[-1].utilities == (600, 600)
