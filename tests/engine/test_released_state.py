"""A state that version 0.1.0 wrote at 12:30 of a simulated day, with visits open."""

import gzip
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from basketwatch.alerts.alert import Alert
from basketwatch.config import Config
from basketwatch.engine.engine import Engine
from basketwatch.mining.itemsets import Itemsets
from basketwatch.simulator.chain import Chain
from basketwatch.state.store import FILE, StateStore

STATE = Path(__file__).with_name("state-0.1.0.sqlite.gz")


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


def test_the_day_goes_on_with_nothing_lost_or_repeated(tmp_path):
    chain = Chain(5, stores=2, shoppers=300)
    events, cut = list(chain.events(1)), chain.start + timedelta(hours=12, minutes=30)
    (tmp_path / FILE).write_bytes(gzip.decompress(STATE.read_bytes()))
    with closing(StateStore(tmp_path)) as store:
        engine = Engine(Config(), chain.master, store.load())
    assert any(len(store.rooms) for store in engine.assembly.stores.values())
    window, alerts = outcome(engine, [event for event in events if event.time >= cut])
    whole_window, all_alerts = outcome(Engine(Config(), chain.master), events)
    assert window == whole_window
    assert alerts == [alert for alert in all_alerts if alert.time >= cut]
    assert engine.tally["used"] + engine.tally["duplicate"] == len(events)
    assert not [name for name in engine.tally if name.startswith("failures")]
