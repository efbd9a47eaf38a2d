"""`mine` as a user meets it: published results, faults of other miners, results and errors."""

import subprocess
import sys
import tracemalloc
from decimal import Decimal
from fractions import Fraction
from importlib import import_module

import numpy as np
import pandas as pd
import polars as pl
import pytest

from basketwatch import Miner, mine


def counts(*arguments, **options):
    return {one.items: one.count for one in mine(*arguments, **options)}


def uci(folder, name):
    rows = [line.split(",") for line in (folder / f"{name}.data").read_text().split()]
    if name == "hayes-roth":
        test = (folder / "hayes-roth.test").read_text().strip().splitlines()
        rows = [row[1:] for row in rows] + [line.split() for line in test]
    baskets = [[f"{column}={value}" for column, value in enumerate(row[:-1])] for row in rows]
    return baskets, [row[-1] for row in rows]


@pytest.mark.parametrize(
    ("name", "min_count", "frequent", "possible", "characteristic"),
    [
        ("car", 9, 3247, 1222, 72),
        ("hayes-roth", 1, 362, 167, 66),
        ("nursery", 65, 10232, 4134, 241),
    ],
)
def test_sakurais_counts(public_data, name, min_count, frequent, possible, characteristic):
    baskets, classes = uci(public_data / "uci", name)
    sizes = {class_: classes.count(class_) for class_ in set(classes)}
    patterns = mine(baskets, classes, None, min_count, "all")
    assert len(patterns) == frequent
    assert sum(10 * one.count >= min(map(sizes.get, one.classes)) for one in patterns) == possible
    assert len(mine(baskets, classes, 0.1, min_count, "all")) == characteristic


@pytest.mark.parametrize("share", [0.28, Decimal("0.28"), Fraction(7, 25), np.float32(0.28)])
def test_7_of_25_passes_28_percent(share):
    assert frozenset("ab") in counts([["a", "b"]] * 7 + [["c"]] * 18, min_support=share)


@pytest.mark.parametrize(
    ("share", "passes"),
    [
        (1 / 3, True),
        (Fraction(1, 3), True),
        (Decimal("0." + "3" * 40 + "4"), False),
        (1e-300, True),
    ],
)
def test_a_third_is_compared_exactly(share, passes):
    baskets = [["a"], ["b"], ["b"]] * 10_000
    assert (frozenset("a") in counts(baskets, min_support=share)) == passes


@pytest.mark.parametrize("length", [50, 5_000])
def test_two_equal_long_baskets_are_one_pattern_and_too_many_subsets(length):
    baskets = [list(range(length))] * 2
    for target in ("closed", "maximal"):
        assert counts(baskets, min_count=2, target=target) == {frozenset(range(length)): 2}
    with pytest.raises(ValueError, match=r'too many patterns.*raise min_count.*target "closed"'):
        mine(baskets, min_count=2, target="all")


def test_too_many_subsets_are_refused_where_their_classes_differ():
    baskets = [list(range(50))] * 2 + [[item] for item in range(50)]
    with pytest.raises(ValueError, match="too many patterns"):
        mine(baskets, ["x", "x", *range(50)], min_count=2, target="all")


def test_a_search_past_its_limit_of_work_says_what_to_change(monkeypatch):
    monkeypatch.setattr(import_module("basketwatch.mining.growth.characteristic"), "MAX_WORK", 0)
    baskets = [set(range(20)) - {missing} for missing in range(20)]
    with pytest.raises(ValueError, match=r"too many combinations.*raise min_count \(now 1\)"):
        mine(baskets, min_count=1)


def test_distinct_items_take_linear_memory():
    def peak(size):
        baskets = [[item] for item in range(size)]
        tracemalloc.start()
        try:
            assert len(mine(baskets, min_support=None, min_count=1)) == size
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(100_000) < min(11 * peak(10_000), 300e6)


def test_an_item_that_becomes_frequent_late_is_found():
    baskets = [["a", "b"], ["a", "c"]]
    assert counts(baskets, min_count=2) == {frozenset("a"): 2}
    assert counts([*baskets, ["b"]], min_count=2) == {frozenset("a"): 2, frozenset("b"): 2}


def test_a_repeated_item_counts_once():
    assert counts([["a", "a", "b"]], min_count=1) == {frozenset("ab"): 1}


def test_a_missing_value_is_no_item():
    basket = ["a", None, float("nan"), np.float32("nan"), pd.NA]
    assert counts([basket, basket], min_count=1, target="all") == {frozenset("a"): 2}


def test_names_come_back_unchanged():
    names = ["007", 7, "7", "a b", "é", "", -1, 2**70]
    (pattern,) = mine([names], ["007"], min_count=1)
    assert (pattern.items, pattern.classes) == (set(names), {"007"})


@pytest.mark.parametrize("names", [[1, "a"], [1, 2**200]])
def test_a_frame_has_strings_for_names_that_share_no_type(names):
    (items,) = mine([names], min_count=1).to_polars()["items"]
    assert set(items) == set(map(str, names))


def test_no_pattern_is_dropped_for_its_length():
    assert len(mine([range(14)], min_count=1, target="all")) == 2**14 - 1
    nested = [range(length) for length in range(1, 301)]
    assert {len(items) for items in counts(nested, None, None, 1)} == set(range(1, 301))


@pytest.mark.parametrize("baskets", [[], [[]], [[None]], [["a"]]])
def test_nothing_frequent_gives_an_empty_result(baskets):
    patterns = mine(baskets)
    assert list(patterns) == []
    assert patterns.to_polars().shape == (0, 5)


def test_generators_and_arrays_are_read_as_lists_are():
    rows = [[1, 2], [1, 3], [1, 2]]
    expected = list(mine(rows, [5, 5, 6], min_count=1))
    assert list(mine(map(iter, rows), iter([5, 5, 6]), min_count=1)) == expected
    assert list(mine(np.array(rows), np.array([5, 5, 6]), min_count=np.int64(1))) == expected
    assert list(mine(pd.Series(rows), pd.Series([5, 5, 6]), min_count=1)) == expected
    assert list(mine(pl.Series(rows), pl.Series([5, 5, 6]), min_count=1)) == expected


def test_a_result_is_a_sequence_and_a_frame():
    patterns = mine([["a", "b"], ["a"], ["a", "c"]], ["x", "x", "y"], min_count=1)
    listed = list(patterns)
    assert [patterns[0], patterns[-1], patterns[1:]] == [listed[0], listed[-1], listed[1:]]
    assert [
        (set(items), count, total, support, set(classes))
        for items, count, total, support, classes in patterns.to_polars().rows()
    ] == [(one.items, one.count, one.total, one.count / one.total, one.classes) for one in listed]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"baskets": None}, "baskets must be a list"),
        ({"baskets": "sales.csv"}, "baskets must be a list"),
        ({"baskets": ["jeans", "belt"]}, r"baskets\[0\] must be a list"),
        ({"baskets": [[1.5]]}, "items must be strings or integers"),
        ({"baskets": [[["a"]]]}, "items must be strings or integers"),
        ({"classes": ["x", "y"]}, "1 baskets but 2 classes"),
        ({"classes": "x"}, "classes must be a list"),
        ({"classes": {0: "x"}}, "classes must be a list"),
        ({"classes": [None]}, r"classes\[0\] is missing"),
        ({"min_support": 5}, "min_support must be a share"),
        ({"min_support": -0.1}, "min_support must be a share"),
        ({"min_support": float("nan")}, "min_support must be a share"),
        ({"min_support": "auto"}, "min_support must be a share"),
        ({"min_count": 0}, "min_count must be an integer"),
        ({"min_count": 0.5}, "min_count must be an integer"),
        ({"max_length": 0}, "max_length must be an integer"),
        ({"target": "frequent"}, "target must be"),
        ({"item_classes": ["x"]}, "item_classes must map"),
        ({"item_classes": {"a": "x"}}, r"item_classes\['a'\] must be a list"),
        ({"item": "sku"}, "not a frame"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mine(**{"baskets": [["a"]]} | arguments)


def test_keys_and_columns_are_not_taken_for_utilities_and_baskets():
    miner = Miner()
    with pytest.raises(ValueError, match="must be a list"):
        miner.add([1, 2], utilities={1: 50, 2: 60})
    with pytest.raises(ValueError, match="not a frame"):
        miner.extend(pl.DataFrame({"receipt": [1, 1], "item": ["a", "b"]}))
    miner.add({"a": 2, "b": 1})
    assert len(miner) == 1


def test_a_second_start_compiles_nothing():
    arguments = [[1, 2], [1]], ["x", "y"], None, 1, "maximal", {2: ["y"]}
    program = f"""if True:
        from numba.core.event import install_recorder
        from basketwatch import mine
        with install_recorder("numba:compile") as compilations:
            print(len(list(mine{arguments})), len(compilations.buffer))"""
    assert len(list(mine(*arguments))) == 1
    run = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert run.stdout.split() == [b"1", b"0"], run.stderr
