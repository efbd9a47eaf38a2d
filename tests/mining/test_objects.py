"""The kernels that handle Python objects: their results, their errors and their references."""

import gc
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from basketwatch import Miner
from basketwatch.mining import cpython
from basketwatch.mining.objects import codes_of, frozensets, integers_of, read_plain, starts_of
from basketwatch.mining.table.closed_table import ClosedTable
from basketwatch.mining.vocabulary import Vocabulary

COLLIDING = st.sampled_from(
    [-2, -1, 0, 2**18, 2**30 - 1, 2**30, 2**32, 2**63 - 1, 2**63, -(2**63), 2**64]
)
NAMES = st.one_of(COLLIDING, st.integers(), st.text(max_size=2), st.sampled_from([None, 2.0, True]))
ROWS = st.one_of(st.lists(NAMES), st.lists(NAMES).map(tuple), st.frozensets(NAMES))


@given(rows=st.lists(ROWS, max_size=6))
@example(rows=[[], [1, "a"], [2] * 20, (3,), [4]] * 8)
def test_codes_are_those_of_the_vocabulary(rows):
    plain, vocabulary = Vocabulary("items"), Vocabulary("items")
    assert np.diff(starts_of(rows)).tolist() == list(map(len, rows))
    expected = [plain[name] for row in rows for name in row]
    assert codes_of(rows, starts_of(rows), vocabulary).tolist() == expected
    assert vocabulary.names == plain.names


@given(rows=st.lists(st.lists(NAMES, max_size=3), max_size=3))
def test_integers_are_read_only_if_all_are_plain_and_fit(rows):
    values, read = [value for row in rows for value in row], integers_of(rows, starts_of(rows))
    plain = all(type(value) is int and -(2**63) <= value < 2**63 for value in values)
    assert read.tolist() == values if plain else read is None


@given(st.lists(NAMES, max_size=3), NAMES, st.none() | st.lists(NAMES, max_size=3))
@example(["a", 7], "ginza", [-3, 2**40])
def test_one_basket_is_read_only_if_it_is_plain(items, class_, utilities):
    vocabulary, codes, values = Vocabulary("items"), np.full(3, 9, "i4"), np.full(3, 9, "i8")
    total = read_plain(items, class_, utilities, vocabulary, codes, values)
    amounts = [0] * len(items) if utilities is None else utilities
    good = {type(name) for name in [*items, class_]} <= {str, int} and len(amounts) == len(items)
    if not (good and all(type(one) is int and -(2**63) <= one < 2**63 for one in amounts)):
        assert (total, vocabulary) == (None, {})
    elif len(set(items)) < len(items):
        assert total is None
    else:
        assert [vocabulary.names[code] for code in codes[: len(items)]] == items
        assert values[: len(items)].tolist() == amounts
        assert total == pytest.approx(sum(map(abs, amounts)))


def test_no_reference_is_gained_or_lost_even_on_an_error():
    name, number, wrong = "".join(["je", "ans"]), int("1234567"), float("1.5")
    rows, bad = [[name, number], (name,), {number}], [[name, wrong], (name, wrong)]
    watched = [name, number, wrong, rows, *rows, *bad]

    def use():
        vocabulary = Vocabulary("items")
        codes = codes_of(rows, starts_of(rows), vocabulary)
        sets = frozensets(starts_of(rows), codes, vocabulary.names)
        assert sets == list(map(frozenset, rows))
        assert sys.getrefcount(sets.pop()) == sys.getrefcount(frozenset(rows[0]))
        assert read_plain(rows[0], name, [number] * 2, vocabulary, codes, np.zeros(4, "i8")) > 0
        for row in bad:
            with pytest.raises(ValueError, match="strings or integers"):
                codes_of([row], starts_of([row]), vocabulary)

    use()
    gc.collect()
    before = list(map(sys.getrefcount, watched))
    use()
    gc.collect()
    assert list(map(sys.getrefcount, watched)) == before


def test_a_row_that_has_shrunk_or_a_code_without_a_name_is_an_error():
    with pytest.raises(IndexError):
        codes_of([["a"]], np.array([0, 2]), Vocabulary("items"))
    with pytest.raises(IndexError):
        frozensets(np.array([0, 1]), np.array([1], np.int32), ["a"])


def test_a_name_outlives_the_row_that_it_takes_itself_out_of():
    events = []

    class Sku(str):
        __slots__ = ()

        def __hash__(self):
            row.clear()
            events.append("hashed")
            return str.__hash__(self)

        def __del__(self):
            events.append("freed")

    row, vocabulary = [Sku("jeans")], Vocabulary("items")
    assert codes_of([row], starts_of([row]), vocabulary).tolist() == [0]
    assert (vocabulary.names, events) == (["jeans"], ["hashed", "hashed", "freed"])


def test_an_interrupt_while_a_name_is_hashed_is_passed_on():
    interrupts = [KeyboardInterrupt]

    class Sku(str):
        __slots__ = ()

        def __hash__(self):
            if interrupts:
                raise interrupts.pop()
            return str.__hash__(self)

    with pytest.raises(KeyboardInterrupt):
        codes_of([[Sku("jeans")]], np.array([0, 1]), Vocabulary("items"))


def test_a_basket_that_grows_during_an_add_gains_nothing_of_the_one_before(monkeypatch):
    miner, cart = Miner(None, 1), ["jeans"]
    miner.add(["tee", "belt"])
    monkeypatch.setattr(ClosedTable, "allow_utility", lambda *_: cart.append("socks"))
    miner.add(cart)
    assert sorted(sorted(row.items) for row in miner.closed()) == [["belt", "tee"], ["jeans"]]


def test_a_python_that_lays_integers_out_differently_is_refused(monkeypatch):
    monkeypatch.setattr(cpython, "_SAMPLE", 2**30 + 1)  # It has two digits, as if each had 15 bits.
    with pytest.raises(ImportError, match="standard build of CPython"):
        cpython.check_layout()
