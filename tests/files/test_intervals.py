from datetime import timedelta
from math import nan

import polars as pl
import pytest
from numpy.testing import assert_array_equal

from basketwatch.files import intervals
from basketwatch.files.settings import FileSettings
from basketwatch.files.sources import Source


@pytest.fixture
def load(tmp_path):
    def load(*texts, named=(), notes=None):
        sources = [Source(f"{n}.csv", tmp_path / f"{n}.csv") for n in range(len(texts))]
        for source, text in zip(sources, texts, strict=True):
            source.path.write_text(text)
        return intervals.load(
            sources, FileSettings(), named, ([] if notes is None else notes).append
        )

    return load


@pytest.mark.parametrize(
    "text",
    [
        "temp_min,temp_max,wind\n-2.5,4,3\n1,1,\n",
        "id,day,at,max temp,min temp,wind\n1,2026-01-01,Ulm,4,-2.5,3\n2,2026-01-02,Rom,1,1,NA\n",
        "Weather, daily\n\ntempLow;tempHigh;wind\n-2,5;4;3\n;;\n1;1;-\n",
        ",Datum,temp (from),temp (to),wind\n0,01.02.2026,-2.5,4,3\n1,02.02.2026,1,1,\n",
        "place,temp_lo,temp_hi,wind\nOslo,-2.5,4,3\nBern,1,1,\nTotal,-1.5,5,3\n",
        'temp,wind\n"[-2.5, 4]",3\n1,\n',
        "temp\twind\n-2.5 to 4\t3..3\n1-1\t\n",
    ],
)
def test_each_spelling_gives_the_same_measurements(load, text):
    attributes, low, high = load(text)
    assert attributes == ["temp", "wind"]
    assert_array_equal(low, [[-2.5, 3], [1, nan]])
    assert_array_equal(high, [[4, 3], [1, nan]])


def test_a_duration_is_seconds_and_a_column_of_lists_is_left_out(tmp_path):
    path, dwell = tmp_path / "fittings.parquet", timedelta(minutes=3, milliseconds=500)
    pl.DataFrame({"dwell": [dwell], "tags": [["a"]]}).write_parquet(path)
    attributes, low, _ = intervals.load([Source("fittings", path)], FileSettings(), (), print)
    assert (attributes, low.tolist()) == (["dwell"], [[180.5]])


def test_attributes_can_be_named_and_files_joined_by_column_name(load):
    attributes, low, high = load(
        "a,b,t_min,t_max,c\n1,2,3,4,5\n", "T_max,T_min,B,A\n9,8,7,6\n", named=["span=a:b", "t"]
    )
    assert attributes == ["span", "t"]
    assert (low.tolist(), high.tolist()) == ([[1, 3], [6, 8]], [[2, 4], [7, 9]])


def test_what_is_left_out_is_said(load):
    _, low, high = load("place,t_min,t_max\nOslo,1,\nBern,1,2\n", notes=(notes := []))
    assert_array_equal([low, high], [[[nan], [1]], [[nan], [2]]])
    assert "'place'" in notes[1]
    assert "only one bound" in notes[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t_min,t_max\n1,2\n5,3\n", "0.csv:3: t has its low bound above"),
        ("wind\n1\n2\ncalm\n", "0.csv:4: wind is 'calm'"),
        ("wind\n1\n2\ninf\n", "0.csv:4: wind is 'inf'"),
        ("t_min,t_max\n1 °C,2\n", "0.csv:2: t_min is '1 °C'"),
        ("a;b\n1.234;1\n", "give the decimal mark"),
        ("1,2\n3,4\n", "needs a header"),
        ("wind,wind\n1,2\n", "two columns called 'wind'"),
        ("place\nOslo\n", "no column of numbers"),
        ("", "no column of numbers"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)
