"""Lifts and rules against counts taken straight from the baskets."""

import pickle
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch import mine
from basketwatch.mining import associations

ROWS = st.lists(
    st.tuples(st.sets(st.integers(0, 5), max_size=5), st.sampled_from("xyz")), max_size=25
)
TEA = [["tea", "scone"]] * 4 + [["tea", "scone", "jam"]] * 3 + [["tea"]] * 3 + [["jam"]] * 2


def rules_of(pattern, rows):
    """{(given, item): (confidence, lift)}."""
    within = [basket for basket, class_ in rows if class_ in pattern.classes]

    def count(items):
        return sum(items <= basket for basket in within)

    confidences = {item: pattern.count / count(pattern.items - {item}) for item in pattern.items}
    return {
        (pattern.items - {item}, item): (confidence, confidence * len(within) / count({item}))
        for item, confidence in confidences.items()
    }


@settings(max_examples=60)
@given(rows=ROWS, target=st.sampled_from(["closed", "all"]), least=st.sampled_from([0, 0.5, 1]))
def test_lifts_and_rules_equal_brute_force(rows, target, least):
    patterns = mine([basket for basket, _ in rows], [class_ for _, class_ in rows], None, 1, target)
    expected = {}
    with patch.object(associations, "_BLOCK", 7):
        for pattern in patterns:
            own = rules_of(pattern, rows)
            assert pattern.lift == pytest.approx(min(lift for _, lift in own.values()))
            expected |= {sides: of for sides, of in own.items() if sides[0] and of[0] >= least}
        assert patterns.to_polars(lift=True)["lift"].to_list() == [one.lift for one in patterns]
    rules = patterns.rules(least)
    assert len(rules) == len(rules.to_polars()) == len(expected)
    for rule in rules:
        assert (rule.confidence, rule.lift) == pytest.approx(expected[rule.given, rule.item])
    assert [rule.confidence for rule in rules] == sorted(
        (r.confidence for r in rules), reverse=True
    )


def test_rules_are_filtered_by_either_side():
    patterns = mine(TEA, min_count=1, target="all")
    every = list(patterns.rules())
    assert list(patterns.rules(item="jam")) == [rule for rule in every if rule.item == "jam"] != []
    assert list(patterns.rules(given="jam")) == [rule for rule in every if "jam" in rule.given]
    both = patterns.rules(0.4, item="jam", given="scone").to_polars()
    assert sorted(map(sorted, both["given"].to_list())) == [["scone"], ["scone", "tea"]]
    assert both.select("item", "count", "confidence").rows() == [("jam", 3, 3 / 7)] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"min_confidence": 60}, "a share from 0 to 1"), ({"item": "Jam"}, "no basket holds")],
)
def test_a_bad_filter_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mine(TEA).rules(**arguments)


def test_a_pickled_pattern_keeps_its_lift_and_not_the_baskets():
    pattern = next(one for one in mine(TEA * 1000) if one.items == {"tea", "scone"})
    copy = pickle.loads(data := pickle.dumps(pattern))
    assert (copy, hash(copy), copy.lift) == (pattern, hash(pattern), pytest.approx(1.2))
    assert len(data) < 500
