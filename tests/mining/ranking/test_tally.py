from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basketwatch.mining.baskets import encode
from basketwatch.mining.growth import characteristic
from basketwatch.mining.ranking import bitmaps, tally
from basketwatch.mining.vocabulary import Vocabulary


def check(rows, min_count=1):
    """Rows are (items, class, source). Items 0 and 1 are one part, as are 2 and 3, and so on."""
    lists, classes, sources = zip(*rows, strict=True)
    baskets = encode(lists, classes, None, Vocabulary("items"), Vocabulary("classes"))
    baskets = replace(baskets, sources=np.array(sources))
    patterns = characteristic(baskets, None, min_count, "all")
    names = [baskets.item_names[code] for code in patterns.itemsets.codes]
    found = tally(baskets, patterns, np.array(names, np.int64) // 2, by_class=True)

    sides, by_class = iter(zip(names, found.part, found.rest, strict=True)), iter(found.by_class)
    for at, pattern in enumerate(patterns):
        within = [items for items, class_, _ in rows if class_ in pattern.classes]
        for _ in pattern.items:
            item, part, rest = next(sides)
            own = {other for other in pattern.items if other // 2 == item // 2}
            assert part == sum(own <= items for items in within)
            assert rest == sum(pattern.items - own <= items for items in within)
        held = [(class_, source) for items, class_, source in rows if pattern.items <= items]
        named = [source for _, source in held if source]
        assert found.named[at] == len(named)
        assert found.sources[at] == len(set(named)) + len(held) - len(named)
        counts = Counter(class_ for class_, _ in held)
        assert found.exposure[at] == sum(class_ in counts for class_ in classes)
        listed = [next(by_class) for _ in range(found.classes[at])]
        assert {baskets.class_names[code]: count for code, count in listed} == counts


@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 6)), st.integers(0, 3), st.integers(-2, 2)), min_size=1
    )
)
def test_counts_equal_brute_force(rows):
    check(rows)


@pytest.mark.parametrize("most_bytes", [0, bitmaps.MAX_BYTES])
@pytest.mark.parametrize(("classes", "size"), [(1, 128), (3, 500), (150, 500)])
def test_counts_equal_brute_force_past_a_word_and_with_little_room(
    monkeypatch, most_bytes, classes, size
):
    monkeypatch.setattr(bitmaps, "MAX_BYTES", most_bytes)
    random = Random(classes)
    rows = [
        (set(random.choices(range(14), k=4)), random.randrange(classes), random.randrange(30))
        for _ in range(size)
    ]
    check(rows, min_count=4)
