"""An answer is stored by itself, ahead of the checkpoints."""

import threading
from contextlib import closing, contextmanager

from basketwatch.daemon.answers import Journal
from basketwatch.engine.engine import Engine
from basketwatch.state.store import StateStore
from tests.web import trade
from tests.web.shop import Shop


@contextmanager
def started(folder):
    with closing(StateStore(folder / "state")) as store:
        shop = Shop(folder, trade.settings(folder))
        shop.engine = Engine(shop.config, shop.engine.master, store.load())
        yield shop, store, Journal(store, shop.engine, threading.Lock())


def test_an_answer_to_an_alert_that_was_lost_in_a_kill_waits_until_it_fires_again(tmp_path):
    with started(tmp_path) as (shop, _, journal):
        journal.keep(shop.raise_alert().id, None)
    with started(tmp_path) as (shop, store, _):
        store.write(shop.engine.ledger.changes())
        shop.raise_alert()
        store.write(shop.engine.ledger.changes())
        assert "answer" not in {row.kind for row in store.load()}
    with started(tmp_path) as (shop, _, _):
        assert [one.acknowledged for one in shop.engine.active_alerts()] == [True]
