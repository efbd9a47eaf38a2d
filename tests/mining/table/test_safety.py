"""A miner under interrupts, a lack of memory and threads."""

import pickle
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count

import pytest

from basketwatch import Miner, mine
from basketwatch.mining import miner as miner_module
from basketwatch.mining.table import allocation
from tests.mining.table import oracle


@contextmanager
def failing_at(line, error):
    """Raise an error as the package is about to run its `line`th line."""
    lines = count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            raise error
        return trace if frame.f_globals["__name__"].startswith("basketwatch.") else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def contents(miner):
    rows = miner.closed()
    keys = set(miner.window.state.slots["key"][miner.window.held()].tolist())
    return len(miner), miner.class_counts, keys, rows.floor, oracle.as_dict(rows)


def add_some(miner, first, stop):
    times = range(first, stop)
    baskets = [[at % 3, 3 + at % 2, f"new {at // 2}"] for at in times]
    miner.extend(baskets, [at % 2 for at in times], [[1, 2, at] for at in times], times)


CHANGES = {
    "extend": [lambda miner, stop=stop: add_some(miner, 6, stop) for stop in range(7, 14)],
    "add": [lambda miner: miner.add([*range(70), 0], "new", [1] * 71, 8)],
    "replace": [lambda miner: miner.put("a", [0, "other"], 1, [4, 5], 5.5)],
    "retract": [lambda miner: miner.retract("b")],
    "advance": [lambda miner: miner.advance(9)],
    "table": [lambda miner: miner.make_table(1)],
}
"""For each call: those that make a prefix of its change, and last the call itself."""


@pytest.mark.parametrize("extent", [5, timedelta(seconds=5)], ids=["count", "time"])
@pytest.mark.parametrize("name", CHANGES)
def test_a_call_that_is_cut_short_leaves_a_prefix_that_goes_on(name, extent, monkeypatch):
    monkeypatch.setattr(miner_module, "RUN", 3)
    monkeypatch.setattr(allocation, "SPARE", 2)
    start = Miner(extent, 1)
    add_some(start, 0, 6)
    start.put("a", [0, 4], 0, [7, 8], 4.5)
    start.put("b", [1, 4], 1, [9, 9], 3.5)
    saved = pickle.dumps(start)

    def now_and_later(miner):
        now = contents(miner)
        miner._table._check()
        miner.put("d", [0, 3, "new 3"], 0, [1, 1, 1], 7.5)
        add_some(miner, 10, 12)
        return now, contents(miner)

    prefixes = []
    for change in [len, *CHANGES[name]]:
        change(miner := pickle.loads(saved))
        prefixes.append(now_and_later(miner))

    chance, line = random.Random(0), 0
    while True:
        miner, error = pickle.loads(saved), chance.choice([KeyboardInterrupt, MemoryError])
        with suppress(error), failing_at(line, error):
            CHANGES[name][-1](miner)
            break
        if chance.random() < 0.2:  # The repair is cut short too.
            with suppress(error), failing_at(chance.randrange(400), error):
                len(miner)
        assert now_and_later(miner) in prefixes, f"at line {line}"
        line += chance.randint(1, 1 + line // 40)
    assert line > 20


def test_a_name_that_was_half_added_gets_one_code():
    for line in range(60):
        miner = Miner(2, 1)
        with suppress(KeyboardInterrupt), failing_at(line, KeyboardInterrupt):
            miner.add(["x", "y"])
        miner.add(["y", "x"])
        assert sorted(miner.items.names) == ["x", "y"]


def test_a_call_from_within_a_change_is_refused(monkeypatch):
    """As from a signal handler."""
    miner = Miner(5, 1)
    miner.add(["kept"])
    with monkeypatch.context() as patch:
        patch.setattr(allocation, "for_codes", lambda *_: miner.closed())
        with pytest.raises(RuntimeError, match="middle of a change"):
            miner.add(range(100))
    assert {row.items for row in miner.closed()} == {frozenset(["kept"]), frozenset(range(100))}


def test_threads_take_turns():
    chance, miner = random.Random(0), Miner(None, 2)
    shares = [[chance.sample(range(40), 5) for _ in range(1500)] for _ in range(4)]

    def feed(baskets):
        for start in range(0, len(baskets), 50):
            miner.extend(baskets[start : start + 40])
            for basket in baskets[start + 40 : start + 50]:
                miner.add(basket)
                assert miner.lookup(basket, min_count=1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, shares))
    expected = mine([basket for share in shares for basket in share], None, None, 2)
    assert miner.class_counts == Counter(all=6000)
    assert {(r.items, r.count) for r in miner.closed()} == {(p.items, p.count) for p in expected}
