"""Long-form frames give what the same baskets give as lists."""

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch import mine
from basketwatch.mining.frames import from_frame
from tests.mining import oracle

COLUMNS = {"basket": "receipt", "item": "sku"}
EAGER = [pl.DataFrame, pd.DataFrame]


@pytest.mark.parametrize("frame", [*EAGER, pl.LazyFrame])
@pytest.mark.parametrize("names", [["007", "a b", "é"], [7, 0, -1]])
@settings(max_examples=25)
@given(data=st.data(), by_store=st.booleans())
def test_a_frame_equals_its_baskets(frame, names, data, by_store):
    row = st.tuples(st.integers(0, 4), st.sampled_from("xy"), st.sampled_from([*names, None]))
    rows = data.draw(st.lists(row, max_size=20))
    baskets = {}
    for receipt, store, item in rows:
        baskets.setdefault((receipt, store if by_store else "all"), set()).update({item} - {None})
    columns = {
        name: [row[at] for row in rows] for at, name in enumerate(["receipt", "store", "sku"])
    }
    patterns = mine(frame(columns), "store" if by_store else None, 0.2, 1, **COLUMNS)
    expected = oracle.characteristic(baskets.values(), [store for _, store in baskets], 0.2)
    assert oracle.as_dict(patterns) == expected


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame(
            {"receipt": [1, 1, None], "sku": pl.Series(["a", "b", None], dtype=pl.Categorical)}
        ),
        pd.DataFrame({"receipt": [1, 1, None], "sku": pd.Categorical(["a", "b", None])}),
    ],
)
def test_categories_are_names_and_an_empty_row_is_skipped(frame):
    (pattern,) = mine(frame, min_count=1, **COLUMNS)
    assert (pattern.items, pattern.total) == ({"a", "b"}, 1)


@pytest.mark.parametrize("kind", [pl.Int64, pl.UInt64, pl.String, pl.Float64, pl.Datetime])
def test_many_scattered_baskets_keep_the_order_of_their_first_rows(kind):
    receipts = [number * 7919 % 20_011 * 2**20 for number in range(20_011)]
    lines = pl.DataFrame({"receipt": receipts * 2, "sku": range(40_022)})
    baskets = from_frame(lines.cast({"receipt": kind}), "receipt", "sku")
    names = [baskets.item_names[code] for code in baskets.items]
    assert baskets.starts.tolist() == list(range(0, 40_023, 2))
    assert (names[::2], names[1::2]) == (list(range(20_011)), list(range(20_011, 40_022)))


@pytest.mark.parametrize("frame", EAGER)
def test_a_repeated_items_utilities_add_up(frame):
    lines = frame({"receipt": [2, 1, 2], "sku": ["a", "a", "a"], "cents": [5, 7, -2]})
    assert from_frame(lines, "receipt", "sku", utility="cents").utilities.tolist() == [3, 7]
    with pytest.raises(ValueError, match="utilities are integers"):
        from_frame(frame({"r": [1], "sku": ["a"], "price": [1.5]}), "r", "sku", utility="price")


@pytest.mark.parametrize("frame", [*EAGER, pl.LazyFrame])
@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({}, {"item": "SKU"}, "no column 'SKU': the columns are 'receipt', 'sku', 'store'"),
        ({}, {"item": None}, "name the frame's columns"),
        ({}, {"classes": ["x", "y"]}, "name the frame's columns"),
        ({"receipt": [1, None]}, {}, "'receipt' is empty in row 1"),
        ({"store": [None, "x"]}, {"classes": "store"}, "'store' is empty in row 0"),
        ({"sku": [["a"], ["b"]]}, {}, "'sku' must hold one value a row"),
        ({"sku": [1.5, 2.0]}, {}, r"\(column 'sku'\) must be strings or integers"),
    ],
)
def test_a_bad_frame_is_explained(frame, changed, options, message):
    columns = {"receipt": [1, 2], "sku": ["a", "b"], "store": ["x", "y"]} | changed
    with pytest.raises(ValueError, match=message):
        mine(frame(columns), **COLUMNS | options)


def test_the_columns_of_a_frame_without_a_header_are_named_by_number():
    frame = pd.DataFrame([["ginza", 1, "a"], ["ginza", 1, "b"]])
    (pattern,) = mine(frame, 0, min_count=1, basket=1, item=2)
    assert (pattern.items, pattern.classes) == ({"a", "b"}, {"ginza"})


ONE_HOT = {"tea": [2, 1, 0, 0], "jam": [0, 1, 1, 0], "bun": [0, 0, 0, 0]}


@pytest.mark.parametrize(
    "cell", [int, float, bool, lambda n: "Yes" if n else "no", lambda n: n or None]
)
def test_one_hot_rows_give_what_was_bought_as_a_frame_or_as_dicts(cell):
    table = {name: list(map(cell, column)) for name, column in ONE_HOT.items()}
    expected = list(mine([["tea"], ["tea", "jam"], ["jam"], []], min_count=1))
    for rows in pl.DataFrame(table), pd.DataFrame(table), pl.DataFrame(table).to_dicts():
        assert list(mine(rows, min_count=1)) == expected
    named = pl.DataFrame(table).with_columns(id=pl.row_index(), store=pl.lit("all"))
    assert list(mine(named, "store", min_count=1, basket="id")) == expected


@pytest.mark.parametrize("cell", [int, float, bool, lambda n: "yes" if n else "no"])
def test_one_hot_rows_without_names_are_refused(cell):
    rows = [list(map(cell, row)) for row in zip(*ONE_HOT.values(), strict=True)] * 2
    for unnamed in rows, pd.DataFrame(rows).to_numpy():
        with pytest.raises(ValueError, match="one-hot"):
            mine(unnamed)


def test_strings_whose_hashes_collide_stay_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda column: column.str.len_bytes().cast(pl.UInt64))
    lines = pl.DataFrame({"receipt": ["b", "a", "b"], "sku": ["hat", "cap", "cap"]})
    patterns = mine(lines, min_count=1, basket="receipt", item="sku")
    assert {(*sorted(one.items), one.count) for one in patterns} == {("cap", 2), ("cap", "hat", 1)}
