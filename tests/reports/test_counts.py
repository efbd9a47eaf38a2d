"""The counts that reports rest on, and the test of chance, against brute force."""

from collections import Counter
from itertools import combinations
from math import comb, exp
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch.engine.settings import EngineSettings
from basketwatch.master.data import MasterData, Product
from basketwatch.master.settings import ItemSettings
from basketwatch.reports import KINDS, Period, Question, chance, frame, visits
from basketwatch.reports.patterns import entries
from basketwatch.visits.records import Line, Visit
from tests.reports.shops import EARLIER, LATER, PRICE, Shops

STYLE_OF = {"a1": "a", "a2": "a", "b1": "b", "c": "c", "bag": None}
ITEMS = st.lists(st.sampled_from(list(STYLE_OF)), max_size=5).map(" ".join)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("xy"), ITEMS, ITEMS), min_size=1, max_size=12))
def test_singles_and_pairs_equal_brute_force(tmp_path_factory, rows):
    shops = Shops(tmp_path_factory.mktemp("history"))
    shops.master = MasterData({sku: Product(sku, style=sku[0]) for sku in ("a1", "a2", "b1")})
    shops.settings = EngineSettings(items=ItemSettings(exclude=frozenset(["bag"]), bulk=2))
    expected, worth = Counter(), 0
    for store, bought, tried in rows:
        shops.add(store, 1, bought, tried)
        styles = [{STYLE_OF[sku] for sku in words.split()} - {None} for words in (bought, tried)]
        if len(styles[0]) <= 2:
            held = sorted((kind, style) for kind in (0, 1) for style in styles[kind])
            expected.update((store, *some) for size in (1, 2) for some in combinations(held, size))
            worth += PRICE * sum(sku != "bag" for sku in bought.split())
    period = Period(shops.history(), Question())
    read = visits.Visits.read(period, period.first, None).at_level(period, "style")
    names = [(kind, item) for kind in (0, 1) for item in read.items]
    with patch.object(visits, "_PAIRS_AT_ONCE", 2):
        counted = read.singles(read.stores).rows() + read.pairs(read.stores, 1).rows()
    found = {(read.store_names[s], *map(names.__getitem__, codes)): n for s, *codes, n in counted}
    assert (found, read.worth.sum()) == (expected, worth)


def test_a_discount_lowers_the_worth_of_an_item_only_where_it_is_bought(shops):
    lines = [
        Line("", None, 0, -2, "tea"),
        Line("", None, 1, 5, "tea"),
        Line("", None, 0, -1, "jam"),
    ]
    shops.visits.append(Visit("a", "1", 1.8e9, lines))
    found = entries(Period(shops.history(), Question()))
    assert found.select("item", "tried", "utility").rows() == [("tea", False, 300)]


@pytest.mark.parametrize("counts", [(0, 30, 40, 100), (20, 200, 400, 2000), (3, 50, 30, 60)])
def test_a_surprise_is_just_short_of_that_of_fishers_mid_p(counts):
    hits, trials, other_hits, other_trials = counts
    total = hits + other_hits
    ways = [comb(trials, k) * comb(other_trials, total - k) for k in range(hits + 1)]
    exact = (2 * sum(ways) - ways[-1]) / (2 * comb(trials + other_trials, total))
    assert 0.999 * exact < exp(-chance.surprise(*counts)) < 1.1 * exact


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("bought", "tried"), [("", ""), ("tea", ""), ("", "hat")])
def test_a_history_with_next_to_nothing_gives_an_empty_table_and_a_note(shops, kind, bought, tried):
    for day in (EARLIER, LATER):
        shops.add("a", 1, bought, tried, day=day)
    report = shops.report(kind)
    assert report.note
    assert (len(frame(report)), frame(report).columns[-1]) == (0, "sentence")
