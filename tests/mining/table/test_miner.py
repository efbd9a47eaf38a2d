"""The miner as a library's user meets it."""

import copy
import random
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate

import numpy as np
import pytest

from basketwatch import Miner, mine
from tests.mining.table import oracle


def counts(miner):
    return {row.items: row.count for row in miner.closed()}


def test_an_itemset_that_reaches_the_floor_late_is_not_missed():
    miner = Miner(10, 2)
    miner.extend([["a", "b"], ["a", "c"]])
    miner.add(["b"])
    assert counts(miner) == {frozenset("a"): 2, frozenset("b"): 2}


def test_a_repeated_item_counts_once_and_its_utilities_add_up():
    miner = Miner(10, 1)
    miner.add(["a", "a", "b"], utilities=[1, 2, 4])
    assert miner.lookup(["a"])[1:] == (1, 3, 7, {"a": 3})


def test_a_missing_value_is_never_an_item():
    miner = Miner(10, 1)
    miner.add(["a", None, float("nan")])
    miner.extend([[None, "a"], []])
    assert (counts(miner), len(miner)) == ({frozenset("a"): 2}, 3)
    assert miner.lookup([None]) is None


def test_names_come_back_unchanged():
    miner = Miner(10, 1)
    miner.add(["007", 7, "a b", "é"], class_=3)
    assert counts(miner) == {frozenset(["007", 7, "a b", "é"]): 1}
    assert miner.class_counts == {3: 1}


def test_two_equal_long_baskets_are_one_row_and_too_many_subsets_are_refused():
    miner = Miner(10, 2)
    miner.extend([range(50)] * 2, utilities=[[1] * 50] * 2)
    assert counts(miner) == {frozenset(range(50)): 2}
    assert len(miner.high_utility(98)) == 51
    with pytest.raises(ValueError, match="raise min_utility"):
        miner.high_utility(10)


def test_memory_follows_the_window_and_not_the_stream():
    def size(miner):
        state = miner.state
        return sum(array.nbytes for part in state[1:] for array in part) + len(miner.items.names)

    miner, sizes = Miner(1000, 1), []
    for start in range(0, 100_000, 2000):
        miner.extend([[item] for item in range(start, start + 2000)], range(start, start + 2000))
        sizes.append(size(miner))
    assert max(sizes[25:]) <= 1.05 * max(sizes[:25]) < 3_000_000
    assert counts(miner) == {frozenset([item]): 1 for item in range(99_000, 100_000)}
    assert miner.class_counts == dict.fromkeys(range(99_000, 100_000), 1)


def test_a_window_of_time_drops_what_is_exactly_its_span_old():
    miner = Miner(timedelta(days=7), 1)
    miner.add(["old"], time=date(2026, 3, 1))
    miner.add(["kept"], time=np.datetime64("2026-03-01T00:00:01"))
    miner.add(["new"], time=datetime(2026, 3, 8, tzinfo=UTC))
    miner.add(["too late"], time=datetime(2026, 2, 1, tzinfo=UTC))
    assert counts(miner) == {frozenset(["kept"]): 1, frozenset(["new"]): 1}


@pytest.mark.parametrize("window", [40, timedelta(seconds=40)])
def test_extend_is_add_for_each_whatever_the_order_of_times(window):
    chance = random.Random(1)
    baskets = [chance.sample("abcdefgh", 3) for _ in range(1500)]
    times = [at + chance.randrange(-60, 20) for at in range(1500)]
    one_by_one, at_once = Miner(window, 2), Miner(window, 2)
    for basket, time in zip(baskets, times, strict=True):
        one_by_one.add(basket, time % 70, [1, -1, 2], time)
    at_once.extend(baskets, [time % 70 for time in times], [[1, -1, 2]] * 1500, times)
    assert oracle.as_dict(at_once.closed()) == oracle.as_dict(one_by_one.closed()) != {}
    assert at_once.class_counts == one_by_one.class_counts


@pytest.mark.parametrize("window", [1, 40, 700, None, timedelta(seconds=1), timedelta(seconds=90)])
def test_extend_is_add_for_each_when_times_are_in_order(window):
    chance = random.Random(2)
    baskets = [chance.sample("abcdefgh", 3) for _ in range(1500)]
    times = list(accumulate(chance.choices([0, 1, 200], [50, 50, 1], k=1500)))
    one_by_one, at_once = Miner(window, 1), Miner(window, 1)
    for end in (600, 700, 1500):
        run = slice(end - {600: 600, 700: 100, 1500: 800}[end], end)
        at_once.extend(baskets[run], times[run], times=times[run])
        for basket, time in zip(baskets[run], times[run], strict=True):
            one_by_one.add(basket, time, time=time)
        for miner in (one_by_one, at_once):
            miner.add(["late"], time=times[end - 41] - 0.5)
        assert (counts(at_once), len(at_once)) == (counts(one_by_one), len(one_by_one))
        assert at_once.class_counts == one_by_one.class_counts


def test_characteristic_patterns_may_go_below_the_floor():
    miner = Miner(100, 10)
    miner.extend([["a", "b"]] * 7 + [["c"]] * 18, ["x"] * 7 + ["y"] * 18)
    found = miner.characteristic(min_support=0.9, min_count=5)
    assert {(p.items, p.total) for p in found} == {(frozenset("ab"), 7), (frozenset("c"), 18)}


def test_results_are_copies_and_convert_to_frames():
    miner = Miner(1, 1)
    assert miner.closed().to_polars().height == len(miner.high_utility(0)) == 0
    miner.add(["a", "b"], utilities=[1, 2])
    rows = miner.closed()
    miner.add(["c"])
    assert rows.to_polars().rows() == [(["a", "b"], 1, 3, 3, [1, 2])]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda miner: Miner(0), "window must be"),
        (lambda miner: Miner("7d"), "window must be"),
        (lambda miner: Miner(5, 0.5), "min_count must be"),
        (lambda miner: Miner(timedelta(days=1)).add(["a"]), "needs a time"),
        (lambda miner: miner.add("jeans"), "must be a list"),
        (lambda miner: miner.add([["a"]]), "strings or integers"),
        (lambda miner: miner.add(["a"], utilities=[1, 2]), "one for each item"),
        (lambda miner: miner.add(["a"], utilities=[0.5]), "integers"),
        (lambda miner: miner.add(["a"], utilities=[2**62 - 2**20]), "larger unit"),
        (lambda miner: miner.add(["a"], time=float("nan")), "a time must be"),
        (lambda miner: miner.extend([["a"], ["b"]], times=[1]), "give one each"),
        (lambda miner: miner.extend([["a"], [1.5]]), "strings or integers"),
        (lambda miner: miner.lookup("jeans"), "must be a list"),
        (lambda miner: miner.high_utility("a lot"), "must be a number"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(call, message):
    miner = Miner(1, 1)
    miner.add(["kept"], utilities=[2**30])
    with pytest.raises(ValueError, match=message):
        call(miner)
    assert (counts(miner), len(miner)) == ({frozenset(["kept"]): 1}, 1)


def test_without_times_the_order_is_that_of_arrival_whatever_the_keys():
    miner = Miner(2, 1)
    assert all(miner.put(f"r{number}", [number]) for number in range(5, 14))
    miner.put("timed", ["timed"], time=100)
    miner.add(["last"])
    assert counts(miner) == {frozenset(["timed"]): 1, frozenset(["last"]): 1}


def test_a_numpy_span_is_a_window_of_time():
    miner = Miner(np.timedelta64(2 * 10**9, "ns"), 1)
    miner.extend([["a"]] * 5, times=range(5))
    assert len(miner) == 2


def test_a_copy_goes_on_by_itself():
    original = Miner(10, 1, max_rows=3)
    other = copy.deepcopy(original)
    other.extend([[item, item + 1] for item in range(9)])
    assert (original.floor, len(original), len(other)) == (1, 0, 9)
    assert other.floor > 1


def test_a_loss_that_cannot_be_left_out_starts_no_search():
    miner = Miner(9, 1)
    miner.add([*range(60), "x"], utilities=[1] * 60 + [-1000])
    miner.add(range(60), utilities=[-1] * 60)
    assert len(miner.high_utility(1)) == 0


def test_spmf_s_answer_is_reproduced(public_data):
    miner = Miner(None, 1)
    for line in (public_data / "utility" / "DB_Utility.txt").read_text().splitlines():
        items, _, utilities = line.split(":")
        miner.add(items.split(), utilities=list(map(int, utilities.split())))
    answer = (public_data / "utility" / "DB_Utility_minutil30.txt").read_text().splitlines()
    pairs = (line.split("#UTIL:") for line in answer if line)
    expected = {frozenset(items.split("#")[0].split()): int(utility) for items, utility in pairs}
    assert {row.items: row.utility for row in miner.high_utility(30)} == expected


def test_new_limits_hold_after_a_change_that_only_grew_the_window():
    """A retraction of nothing makes space in a window that is full, and changes no row."""
    miner, baskets = Miner(None, 2), [[at % 3, 3 + at % 5, 10 + at] for at in range(64)]
    miner.set_limits(3, 1000, 10**6)
    for key, basket in enumerate(baskets):
        miner.put(str(key), basket)
    miner.retract("unknown")
    miner.set_limits(1, 1000, 10**6)
    miner.retract("0")
    miner._table._check()
    assert len(miner.closed()) == len(mine(baskets[1:], None, None, 1))
