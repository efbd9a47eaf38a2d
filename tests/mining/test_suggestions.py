"""Suggestions: their figures against plain counting, and what they prefer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch import Miner

baskets = st.lists(
    st.tuples(st.sets(st.sampled_from("abcdefg")), st.sampled_from("xy")), max_size=25
)


@settings(max_examples=60)
@given(baskets, st.sets(st.sampled_from("abcz")), st.sampled_from([None, "x"]), st.integers(0, 8))
def test_suggestions_occur_in_the_class_and_their_figures_are_exact(stream, basket, class_, n):
    miner, window = Miner(12, 2), stream[-12:]
    miner.extend([sorted(items) for items, _ in stream], [own for _, own in stream])
    found = miner.suggest(sorted(basket), class_, n)
    possible = {item for items, own in window if class_ in (None, own) for item in items} - basket
    assert len({one.item for one in found} & possible) == len(found) == min(n, len(possible))
    for one in found:
        holders = [items for items, _ in window if one.given is None or one.given in items]
        assert one.given is None or one.given in basket
        assert one.count == sum(one.item in items for items in holders) > 0
        assert one.confidence == one.count / len(holders)
        share = sum(one.item in items for items, _ in window) / len(window)
        assert one.lift == pytest.approx(one.confidence / share)
    miner._table._check()


def test_a_strong_tie_comes_before_a_best_seller_which_fills_the_rest():
    miner = Miner()
    miner.extend([["milk"]] * 90 + [["shoes", "polish"]] * 20 + [["shoes", "milk"]] * 5 + [["tea"]])
    found = miner.suggest(["shoes"])
    assert [(one.item, one.given) for one in found] == [
        ("polish", "shoes"),
        ("milk", "shoes"),
        ("tea", None),
    ]
    assert miner.suggest(["shoes"], "no such class") == []
    with pytest.raises(ValueError, match="n must be"):
        miner.suggest(["shoes"], n=-1)
