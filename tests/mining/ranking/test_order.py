from dataclasses import replace
from itertools import combinations
from math import log
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.mining.baskets import encode
from basketwatch.mining.growth import characteristic
from basketwatch.mining.ranking import best_first
from basketwatch.mining.vocabulary import Vocabulary

FILLER = [{f"filler-{n % 50}"} for n in range(2000)]


def style(item):
    return str(item).partition("/")[0]


def rank(lists, classes=None, utilities=None, min_support=None, min_count=10, **arrays):
    baskets = encode(lists, classes, utilities, Vocabulary("items"), Vocabulary("classes"))
    baskets = replace(baskets, **{name: np.array(values) for name, values in arrays.items()})
    return best_first(baskets, characteristic(baskets, min_support, min_count), style)


def findings(lists, **options):
    ranked = rank(lists, **options)
    return [set(pattern.items) for pattern in ranked.patterns[: ranked.findings]]


def plain_score(pattern, rows):
    """Rows are (utility by item, class, source), in time order."""
    within = [items.keys() for items, class_, _ in rows if class_ in pattern.classes]
    parts = [{i for i in pattern.items if style(i) == style(item)} for item in pattern.items]
    if parts[0] == pattern.items:
        return 0
    e = 1 + max(
        sum(part <= t for t in within) * sum(pattern.items - part <= t for t in within)
        for part in parts
    ) / len(within)
    held = {at: row for at, row in enumerate(rows) if pattern.items <= row[0].keys()}
    f, sources = len(held), {source or (at,) for at, (*_, source) in held.items()}
    evidence = (f * log(f / e) - (f - e)) * len(sources) / f if f > e else 0
    earned = sum(items[item] for items, *_ in held.values() for item in pattern.items) / f
    usual = sum(sum(items.values()) for items, *_ in rows) / len(rows)
    worth = earned / (earned + usual) if min(earned, usual) > 0 else 0

    def rate(item, some):
        return sum(item in items for items, *_ in some) / len(some)

    pace = min(rate(item, rows[len(rows) * 3 // 4 :]) / rate(item, rows) for item in pattern.items)
    return evidence * (1 + worth) * min(max(pace, 0.25), 1) ** 2


ITEMS = st.sampled_from(["a/S", "a/M", "b", "c", "d", "e"])
ROWS = st.tuples(st.dictionaries(ITEMS, st.integers(-3, 9)), st.integers(0, 2), st.integers(0, 3))


@given(st.lists(st.tuples(ROWS, st.integers(1, 12)), min_size=1), st.integers(0, 99))
def test_scores_equal_the_formula(repeated, seed):
    rows = [row for row, times in repeated for _ in range(times)] + [({"f": 1}, 0, 0)] * 30
    Random(seed).shuffle(rows)
    lists, classes, sources = zip(*rows, strict=True)
    utilities, times = [list(items.values()) for items in lists], np.arange(len(rows), dtype=float)
    ranked = rank(map(list, lists), classes, utilities, min_count=2, sources=sources, times=times)
    assert ranked.scores == pytest.approx([plain_score(one, rows) for one in ranked.patterns])


def test_best_sellers_that_meet_by_chance_are_no_finding():
    staples = [{"milk", "bread"}, {"milk"}, {"bread"}, {"tea"}] * 300
    assert findings(staples + [{"gin", "tonic"}] * 15) == [{"gin", "tonic"}]


def test_two_sizes_of_a_style_are_no_finding():
    lists = FILLER + [{"jeans/S", "jeans/M"}] * 90 + [{"hat", "scarf"}] * 15
    assert findings(lists) == [{"hat", "scarf"}]


def test_one_customers_habit_is_no_finding():
    lists = FILLER + [{"gin", "tonic"}] * 60 + [{"hat", "scarf"}] * 15
    sources = [0] * len(FILLER) + [7] * 60 + list(range(100, 115))
    assert findings(lists, sources=sources) == [{"hat", "scarf"}]
    assert findings(lists)[0] == {"gin", "tonic"}


def test_the_dearer_of_two_equal_findings_is_first():
    lists = FILLER + [{"gin", "tonic"}, {"hat", "scarf"}] * 15
    for dear in ("gin", "hat"):
        utilities = [[100 if item == dear else 1 for item in items] for items in lists]
        assert dear in findings(lists, utilities=utilities)[0]


def test_a_promotion_that_has_ended_is_no_finding_but_a_launch_is():
    lists = [{"old", "offer"}] * 40 + FILLER + [{"new", "launch"}] * 15
    times = np.arange(len(lists), dtype=float)
    assert findings(lists, times=times) == [{"new", "launch"}]
    assert findings(lists) == [{"old", "offer"}, {"new", "launch"}]


def test_near_copies_wait_behind_weaker_findings():
    sizes = [{f"jeans/{size}", f"shirt/{size}"} for size in "SML"] * 60
    outfit = [set(three) for three in combinations(["suit", "tie", "vest", "belt"], 3)] * 40
    first = findings(FILLER + sizes + outfit + [{"hat", "scarf"}] * 15)[:4]
    styles = [style(item) for items in first for item in items]
    assert {"hat", "scarf"} in first
    assert len(styles) == len(set(styles))


def test_a_staple_comes_with_three_partners_and_then_waits():
    partners = [{"bananas", f"fruit-{n}"} for n in range(5) for _ in range(40 + n)]
    found = findings(FILLER * 4 + [{"bananas"}] * 300 + partners + [{"hat", "scarf"}] * 10)
    assert ["bananas" in items for items in found] == [True] * 3 + [False] + [True] * 2


def test_only_real_concentration_is_marked_as_missed_by_plain_support():
    random = Random(0)
    lists = [{f"item-{random.randrange(300)}"} for _ in range(3000)] + [{"hat", "scarf"}] * 20
    stores = [random.randrange(100) for _ in range(3000)] + [0] * 20
    ranked = rank(lists, stores, min_support=0.02, min_count=5)
    assert sum(pattern.count < 0.02 * len(lists) for pattern in ranked.patterns) > 100
    assert [ranked.patterns[at].items for at in np.flatnonzero(ranked.missed)] == [{"hat", "scarf"}]


def test_no_patterns_give_an_empty_ranking():
    assert len(rank([]).patterns) == len(rank([{"hat"}], times=[1.0]).patterns) == 0
