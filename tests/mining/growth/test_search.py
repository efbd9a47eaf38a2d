"""The search against brute force, and its independence of threads and pauses."""

import random
from fractions import Fraction
from math import ceil
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch import mine
from basketwatch.mining.baskets import encode
from basketwatch.mining.growth import repeats, workers
from basketwatch.mining.growth.database import rank
from basketwatch.mining.growth.goal import Goal
from basketwatch.mining.vocabulary import Vocabulary
from tests.mining import oracle

TARGETS = ["closed", "all", "maximal"]
SUPPORTS = st.one_of(
    st.none(), st.fractions(0, 1, max_denominator=12), st.decimals(0, 1, places=2).map(float)
)


@st.composite
def small_windows(draw):
    items, classes = st.integers(0, draw(st.integers(1, 7))), st.sampled_from("wxyz")
    rows = draw(st.lists(st.tuples(st.lists(items, max_size=7), classes), max_size=25))
    everywhere = draw(st.sampled_from([[], [], ["bag"], ["bag", "tax"]]))
    declared = draw(st.dictionaries(items, st.lists(st.sampled_from("vwxyz"), max_size=3)))
    return [basket + everywhere for basket, _ in rows], [class_ for _, class_ in rows], declared


def assert_brute_force(arguments):
    expected = oracle.characteristic(*arguments)
    assert oracle.as_dict(mine(*arguments)) == expected
    for length in (1, 2, 3):
        short = {items: fields for items, fields in expected.items() if len(items) <= length}
        assert oracle.as_dict(mine(*arguments, max_length=length)) == short


def chain(seed, size, items, stores, longest):
    """Stores of unequal size, each with its own range, and items that go together."""
    chance = random.Random(seed)
    ranges = [chance.sample(range(items), chance.randint(2, items)) for _ in range(stores)]
    classes = chance.choices(range(stores), [1 / (1 + store) for store in range(stores)], k=size)
    baskets = []
    for store in classes:
        weights = [1 / (1 + item) for item in ranges[store]]
        basket = chance.choices(ranges[store], weights, k=chance.randint(0, longest))
        baskets.append(basket + [f"with {item}" for item in basket[:1] if item % 5 == 0])
    return baskets, classes


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=150)
@given(window=small_windows(), min_support=SUPPORTS, min_count=st.integers(1, 4))
def test_small_windows_equal_brute_force(target, window, min_support, min_count):
    baskets, classes, declared = window
    arguments = baskets, classes, min_support, min_count, target, declared
    assert_brute_force(arguments)


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=30)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([63, 64, 65, 300, 700]),
    items=st.sampled_from([8, 30, 200]),
    stores=st.sampled_from([1, 3, 70, 200]),
    min_support=st.sampled_from([None, 0.005, 0.02, 0.1, 0.4]),
    min_count=st.integers(2, 6),
)
def test_chains_equal_brute_force(target, seed, size, items, stores, min_support, min_count):
    arguments = *chain(seed, size, items, stores, 6), min_support, min_count, target
    assert_brute_force(arguments)


def test_the_pairs_of_a_long_repeated_basket_are_found_without_its_other_subsets():
    assert len(mine([range(200)] * 5, target="all", max_length=2)) == 200 * 201 // 2


@pytest.mark.parametrize("target", TARGETS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    items=st.sampled_from([6, 30, 200]),
    stores=st.sampled_from([1, 3, 70]),
    min_support=st.sampled_from([None, 0.02, 0.2]),
    copies=st.sampled_from([(1, 1, 2), (1, 3, 70), (40, 200)]),
)
def test_merging_equal_baskets_changes_nothing(target, seed, items, stores, min_support, copies):
    chance, (distinct, homes) = random.Random(seed), chain(seed, 120, items, stores, 6)
    rows = [
        (chance.sample(basket, len(basket)), chance.choice([home, home, chance.choice(homes)]))
        for basket, home in zip(distinct, homes, strict=True)
        for _ in range(chance.choice(copies))
    ]
    arguments = *zip(*chance.sample(rows, len(rows)), strict=True), min_support, 3, target
    found = []
    for merging in (False, True):
        with patch.object(repeats, "merging_pays", return_value=merging):
            found.append(oracle.as_dict(mine(*arguments)))
    assert found[0] == found[1]


def assert_brute_force_as_trees(baskets, classes, min_support, min_count, target, declared=None):
    """Copy each basket so often that every node grows a tree if it may. Say whether any did."""
    copies, runs, new_run = 256, [], workers._Run
    found = oracle.characteristic(baskets, classes, min_support, min_count, target, declared)
    expected = {items: (copies * n, copies * total, c) for items, (n, total, c) in found.items()}
    baskets = list(map(set, baskets))
    arguments = baskets * copies, classes * copies, min_support, min_count * copies, target
    with (
        patch.object(repeats, "merging_pays", return_value=bool(baskets)),
        patch.object(workers, "_Run", lambda *given: runs.append(new_run(*given)) or runs[-1]),
    ):
        assert oracle.as_dict(mine(*arguments, declared)) == expected
        short = {items: fields for items, fields in expected.items() if len(items) <= 2}
        assert oracle.as_dict(mine(*arguments, declared, max_length=2)) == short
    return runs[0]._stack.levels.any()


@pytest.mark.parametrize("target", ["closed", "all"])
@settings(max_examples=80)
@given(window=small_windows(), min_support=SUPPORTS, min_count=st.integers(1, 3))
def test_trees_of_small_windows_equal_brute_force(target, window, min_support, min_count):
    baskets, classes, declared = window
    assert_brute_force_as_trees(baskets, classes, min_support, min_count, target, declared)


@pytest.mark.parametrize("target", ["closed", "all"])
@pytest.mark.parametrize(("stores", "min_support"), [(1, None), (3, 0.02), (70, 0.1)])
@pytest.mark.parametrize("items", [30, 63, 64, 65, 400])
def test_trees_equal_brute_force_around_a_word_of_items(
    target, stores, min_support, items, monkeypatch
):
    """With 400 items the commonest have a short tail, and several words of excluded items."""
    monkeypatch.setattr(workers, "available_threads", lambda: 1)
    chance = random.Random(items)
    baskets = [[item, *chance.sample(range(6), 2), item // 2] for item in range(items)]
    baskets += [chance.sample(range(items), 4) for _ in range(40)]
    classes = [min(basket) * len(basket) % stores + chance.randrange(stores) for basket in baskets]
    assert assert_brute_force_as_trees(baskets, classes, min_support, 1, target)


@pytest.mark.parametrize(("items", "merged"), [(8, True), (5_000, False)])
def test_baskets_are_merged_if_they_repeat(items, merged):
    chance = random.Random(0)
    baskets = [chance.sample(range(items), 3) for _ in range(20_000)]
    encoded = encode(baskets, None, None, Vocabulary("items"), Vocabulary("classes"))
    stored = len(rank(encoded, 1, {}, []).database.starts) - 1
    assert stored == (len(set(map(frozenset, baskets))) if merged else 20_000)


@pytest.mark.parametrize("stores", [1, 150])
@pytest.mark.parametrize(("items", "min_count"), [(25, 6), (1_000, 2)], ids=["dense", "sparse"])
def test_a_long_window_equals_brute_force(stores, items, min_count):
    arguments = *chain(1, 6_000, items, stores, 6), 0.002, min_count, "closed"
    expected = oracle.characteristic(*arguments)
    assert len(expected) > 50
    assert oracle.as_dict(mine(*arguments)) == expected


@pytest.mark.parametrize("target", TARGETS)
def test_ever_narrower_bitmaps_equal_brute_force(target):
    """So many items stay frequent that each level lays a new frame."""
    chance = random.Random(0)
    baskets = [chance.sample(range(60), 7) for _ in range(1_100)]
    classes = [min(basket) for basket in baskets]
    arguments = baskets, classes, 0.002, 2, target
    assert oracle.as_dict(mine(*arguments)) == oracle.characteristic(*arguments)


def test_a_maximal_pattern_has_no_characteristic_superset_of_any_size():
    baskets = [["a", "b", "c"]] * 2 + [["a", "b"], ["a", "c"]] + [["a"]] * 8
    classes = ["x", "x", "y", "z"] + ["y", "z"] * 4
    everything = mine(baskets, classes, 0.9, 2, "all")
    assert {"".join(sorted(one.items)) for one in everything} == {"a", "bc", "abc"}
    assert [one.items for one in mine(baskets, classes, 0.9, 2, "maximal")] == [{"a", "b", "c"}]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("copies", [1, 4], ids=["bitmaps", "trees"])
def test_threads_and_pauses_change_neither_patterns_nor_order(target, copies, monkeypatch):
    baskets, classes = chain(2, 3_000, 50, 5, 12)
    arguments = baskets * copies, classes * copies, 0.004, 4 * copies, target
    monkeypatch.setattr(workers, "available_threads", lambda: 1)
    alone = list(mine(*arguments))
    monkeypatch.setattr(workers, "available_threads", lambda: 3)
    monkeypatch.setattr(workers, "_WORK_ALONE", 100_000)
    monkeypatch.setattr(workers, "_WORK_BETWEEN_PAUSES", 20_000)
    monkeypatch.setattr(workers, "_TRAIL_BETWEEN_PAUSES", 300)
    assert len(alone) > 1_000
    assert list(mine(*arguments)) == alone


@pytest.mark.parametrize("classes", [None, "xxyz"])
def test_a_family_that_is_written_across_pauses_is_whole(classes):
    """Item 0 is in every class, so with classes each member has its total worked out."""
    found = mine([range(20), range(20), [0], [0, 1]], classes and list(classes), None, 2, "all")
    bits = np.add.reduceat(1 << found.itemsets.codes, found.itemsets.starts[:-1])
    assert np.array_equal(np.sort(bits), np.arange(1, 2**20))
    assert np.bincount(found.counts).tolist() == [0, 0, 2**20 - 4, 2, 1]


@given(share=st.fractions(0, 1), size=st.integers(1, 60))
def test_the_threshold_in_small_integers_passes_the_same_counts(share, size):
    goal = Goal.of(share, 1, "closed", size)
    assert goal.denominator <= size
    for total in range(1, size + 1):
        if share > 1e-30:
            assert ceil(Fraction(goal.numerator, goal.denominator) * total) == ceil(share * total)
