"""The closed table against brute force, after every step."""

import random
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain, combinations, cycle, islice
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch import Miner, mine
from basketwatch.mining.table import allocation, counters, review
from basketwatch.mining.window.window import digest
from tests.mining.table import oracle

lines = st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(-3, 5)), max_size=6)
steps = st.lists(
    st.one_of(
        st.tuples(
            st.just("put"), st.integers(0, 25), st.integers(-4, 2), lines, st.integers(0, 99)
        ),
        st.tuples(st.just("retract"), st.integers(0, 25)),
        st.tuples(st.just("advance"), st.integers(0, 3)),
    ),
    min_size=5,
    max_size=40,
)


@contextmanager
def counting(always):
    """Keep the counters of pairs and triples, which so small a window would not, or do not."""
    with patch.object(review, "_counting_pays", lambda *_: always):
        yield


def follow(miner, extent, script, always=()):
    """Do each step to the miner and to a list, and yield that list."""
    window, now, expired = [], 0, (-99, 0)
    miner.advance(now)
    for action, *details in script:
        if action == "advance":
            miner.advance(now := now + details[0])
        else:
            key = digest(name := f"k{details[0]}")
            was_in = any(one.key == key for one in window)
            window = [one for one in window if one.key != key]
        if action == "retract":
            assert miner.retract(name) == was_in
        if action == "put":
            _, lateness, pairs, class_ = details
            items = [item for item, _ in pairs] + list(always)
            utilities = [utility for _, utility in pairs] + [1] * len(always)
            miner.put(name, items, class_, utilities, now + lateness)
            if (now + lateness, key) > expired:
                window.append(oracle.transaction(now + lateness, key, items, class_, utilities))
        window.sort(key=lambda one: one[:2])
        if isinstance(extent, timedelta):
            window = [one for one in window if one.time > now - extent.total_seconds()]
        elif len(window) > extent:
            expired = window.pop(0)[:2]
        miner._table._check()
        yield window


extents = st.integers(1, 12) | st.integers(1, 9).map(lambda span: timedelta(seconds=span))


@settings(max_examples=200)
@given(extents, st.integers(1, 3), steps, st.sampled_from([(), ("bag",)]), st.booleans())
def test_every_field_is_exact_after_every_step(extent, floor, script, always, counted):
    miner = Miner(extent, floor)
    with counting(counted):
        for window in follow(miner, extent, script, always):
            assert oracle.as_dict(miner.closed()) == oracle.closed(window, floor)
            assert miner.class_counts == Counter(one.class_ for one in window)
            assert (len(miner), miner.floor) == (len(window), floor)


@settings(max_examples=150)
@given(extents, steps, st.integers(1, 8), st.sampled_from([3, 20, 10**6]))
def test_the_table_is_exact_at_a_floor_that_moves(extent, script, max_rows, max_work):
    miner = Miner(extent, 1, max_rows=max_rows, max_work=max_work)
    for window in follow(miner, extent, script):
        rows = miner.closed()
        assert oracle.as_dict(rows) == oracle.closed(window, rows.floor)
        assert len(rows) <= max_rows


@settings(max_examples=100)
@given(extents, steps, st.integers(1, 3), st.sampled_from([2, 6, 1000]), st.integers(1, 30))
def test_rows_made_in_bulk_are_exact_and_stay_so(extent, script, floor, max_rows, bulk):
    miner = Miner(extent, 1, max_rows=max_rows)
    windows = follow(miner, extent, script)
    *_, window = islice(windows, bulk)
    miner.make_table(floor)
    assert miner.floor == floor or len(oracle.closed(window, floor)) > max_rows
    for held in chain([window], windows):
        assert oracle.as_dict(miner.closed()) == oracle.closed(held, miner.floor)


@settings(max_examples=100)
@given(st.integers(1, 3), steps, st.integers(-6, 20))
def test_lookup_and_high_utility_cover_every_itemset(floor, script, least):
    miner = Miner(12, floor)
    *_, window = follow(miner, 12, script)
    frequent = oracle.frequent(window, floor)
    for size in (1, 2, 3, 4):
        for items in map(frozenset, combinations("abcdefz", size)):
            row = miner.lookup(items)
            assert (row and tuple(row[1:])) == frequent.get(items)
    high = miner.high_utility(least)
    assert oracle.as_dict(high) == {i: own for i, own in frequent.items() if own[1] >= least}
    assert [row.utility for row in high] == sorted((row.utility for row in high), reverse=True)


def random_baskets(seed, count, items):
    chance = random.Random(seed)
    weights = [1 / (rank + 1) for rank in range(items)]
    return [chance.choices(range(items), weights, k=chance.randrange(8)) for _ in range(count)]


@pytest.mark.parametrize(("floor", "items"), [(1, 12), (1, 5000), (4, 40), (7, 600)])
@pytest.mark.parametrize("mode", ["reading", "counting", "changing over", "few links"])
def test_long_streams_agree_with_pattern_growth_and_with_sums(floor, items, mode, monkeypatch):
    """Long enough for bitmaps and columns of many words, with every array often out of space."""
    answers = cycle({"counting": [True], "changing over": [True, False]}.get(mode, [False]))
    monkeypatch.setattr(review, "_counting_pays", lambda *_: next(answers))
    monkeypatch.setattr(allocation, "SPARE", 16)
    baskets = random_baskets(floor, 4000, items)
    utilities = [[(item * 7 + at) % 11 - 3 for item in one] for at, one in enumerate(baskets)]
    miner = Miner(700, floor)
    if mode == "few links":
        miner.state.control["max_links"] = 4096
    for end in range(1000, 4001, 1000):
        miner.extend(baskets[end - 1000 : end - 50], utilities=utilities[end - 1000 : end - 50])
        for at in range(end - 50, end):
            miner.add(baskets[at], utilities=utilities[at])
        rows = oracle.as_dict(miner.closed())
        grown = mine(baskets[end - 700 : end], min_support=None, min_count=floor)
        assert {items: own[0] for items, own in rows.items()} == {p.items: p.count for p in grown}
    miner._table._check()
    window = [oracle.transaction(0, "", baskets[at], 0, utilities[at]) for at in range(3300, 4000)]
    for items, own in list(rows.items())[::7]:
        assert own == oracle.figures(window, items)
    for items in map(frozenset, combinations([0, 1, 2, 5, 11, 30], 3)):
        row, expected = miner.lookup(items, min_count=1), oracle.figures(window, items)
        assert (row and tuple(row[1:])) == (expected if expected[0] else None)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans())
def test_baskets_of_more_items_than_a_word_has_bits_are_exact(seed, floor, counted):
    chance, miner = random.Random(seed), Miner(7, floor)
    sizes = chance.choices([3, 63, 64, 65, 100, 140], k=25)
    baskets = [chance.sample(range(150), size) for size in sizes]
    with counting(counted):
        for end, basket in enumerate(baskets, 1):
            miner.add(basket, utilities=[item + end for item in basket])
            window = list(map(frozenset, baskets[:end][-7:]))
            groups = (group for size in range(floor, 8) for group in combinations(window, size))
            closed = {frozenset.intersection(*group) for group in groups} - {frozenset()}
            assert {row.items for row in miner.closed()} == closed
    miner._table._check()


@counting(True)
def test_baskets_too_large_for_the_pair_counters_still_pair():
    large = list(range(counters.MOST_PAIRED + 10))
    miner = Miner(3, 3)
    miner.extend([large, large, [4, 9, -1]])
    assert [(row.items, row.count) for row in miner.closed()] == [({4, 9}, 3)]
    miner.extend([large] * 3)
    assert [(row.items, row.count) for row in miner.closed()] == [(set(large), 3)]


@counting(True)
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 3, 12, 40]), st.floats(0.2, 0.8))
def test_sets_of_common_items_are_exact_whether_listed_or_read(seed, floor, density):
    chance = random.Random(seed)
    miner, window = Miner(300, floor), []
    for at in range(700):
        items = [item for item in range(7) if chance.random() < density * 0.9**item]
        items += [7] * (1 in items and 2 in items) + [8] * (chance.random() < 0.03)
        miner.add(items, utilities=items)
        window = [*window[-299:], oracle.transaction(0, "", items, 0, items)]
        if at % 140 == 139:
            assert oracle.as_dict(miner.closed()) == oracle.closed(window, floor)
    assert density < 0.6 or miner.state.control["triples"] > 0


@counting(True)
def test_baskets_too_large_for_the_triple_counters_still_make_triples(monkeypatch):
    monkeypatch.setattr(review, "_LEAST_TRIPLED", 1)
    large = list(range(counters.MOST_TRIPLED + 10))
    baskets = [[item] for item in large] * 8 + [[1, 2], [2, 3], [1, 3]] * 9
    miner = Miner(None, 4)
    miner.extend(baskets)
    miner._table.state = review.reviewed(miner.state)
    miner.extend([large, large, large, [1, 2, 3]])
    assert miner.state.index.items["untripled"].max() == 3
    assert [row.count for row in miner.closed() if len(row.items) == 3] == [4]


@counting(True)
def test_a_pair_counter_that_overflows_hides_no_pair():
    miner = Miner(66_000, 66_000)
    miner.extend([["a", "b"]] * 66_000)
    assert [(row.items, row.count) for row in miner.closed()] == [({"a", "b"}, 66_000)]


def test_the_floor_rises_under_an_explosion_and_comes_down_after_it():
    lacking = [[item for item in range(40) if item != gap] for gap in range(40)]
    miner = Miner(80, 2, max_rows=2000, max_work=100_000)
    miner.extend(lacking * 2)
    assert miner.floor > 70
    expected = mine(lacking * 2, min_support=None, min_count=miner.floor)
    assert {(r.items, r.count) for r in miner.closed()} == {(p.items, p.count) for p in expected}
    miner.extend([["a", "b"], ["a"]] * 120)
    assert miner.floor == 2
    assert [(row.items, row.count) for row in miner.closed()] == [({"a"}, 80), ({"a", "b"}, 40)]


def test_top_rows_do_not_depend_on_the_order_of_arrival():
    baskets = random_baskets(5, 300, 30)
    tops = []
    for order in (baskets, baskets[::-1]):
        miner = Miner(None, 2)
        miner.extend(order, utilities=[[int(item < 2) for item in one] for one in order])
        tops.append(miner.top(150))
    assert tops[0] == tops[1]
    best = sorted(((row.utility, row.count) for row in miner.closed()), reverse=True)
    assert [(row.utility, row.count) for row in tops[0]] == best[:150]


def test_a_row_is_noted_once_when_it_reaches_the_watched_utility():
    miner = Miner(10, 1)
    miner.watch_utility(100)
    noted = []
    for _ in range(4):
        miner.add(["a", "b"], utilities=[30, 10])
        noted.append([row.utility for row in miner.risen()])
    assert noted == [[], [], [120], []]


@pytest.mark.parametrize("size", [3, 31, 32, 33, 64, 65, 100])
def test_a_row_gives_way_to_its_closure_wherever_its_items_lie_in_that(size):
    for part in ([0], [size - 1], [0, size - 1], [size // 2, size - 2]):
        miner = Miner(2, 1)
        miner.extend([part, range(size), [-1]])
        assert {row.items for row in miner.closed()} == {frozenset(range(size)), frozenset([-1])}
