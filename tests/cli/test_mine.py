import csv
import subprocess
import sys
from collections import Counter
from itertools import combinations

import polars as pl
import pytest

from tests.cli.commands import basketwatch, records

LINES = """receipt,store,sku,description,qty,price
1,ginza,007,Slim jeans,1,59.00
1,ginza,belt,[red]Belt,2,9.50
2,ginza,belt,[red]Belt,1,9.50
2,ginza,007,Slim jeans,1,59.00
2,ginza,007,Slim jeans,1,59.00
3,ginza,007,Slim jeans,-1,59.00
1,umeda,007,Slim jeans,1,49.00
1,umeda,bag,Bag,1,0.05
,,,Total,,lots
"""


@pytest.fixture
def run(tmp_path):
    def run(content, *options):
        path = tmp_path / "input.csv"
        path.write_text(content, encoding="utf-8")
        return basketwatch("mine", path, "--min-count", 1, *options)

    return run


def figures(outcome, *names):
    assert outcome.status == 0, outcome.err
    return {" ".join(p["items"]): tuple(map(p.get, names)) for p in records(outcome.out)}


def test_line_items_are_mined_without_a_flag_and_what_is_left_out_is_told(run):
    outcome = run(LINES, "--json", "--class", "store")
    assert figures(outcome, "count", "total", "utility", "classes") == {
        "007": (3, 3, 22600, ["ginza", "umeda"]),
        "007 belt": (2, 2, 20550, ["ginza"]),
        "007 bag": (1, 1, 4905, ["umeda"]),
    }
    assert "basket = receipt, item = sku" in outcome.err
    assert "input.csv:7: left out, since nothing was bought" in outcome.err
    assert "input.csv:10: left out, since receipt is empty" in outcome.err


def test_the_order_of_rows_changes_nothing(run):
    header, *rows = LINES.splitlines(keepends=True)
    assert run(header + "".join(reversed(rows)), "--json").out == run(LINES, "--json").out != ""


def test_the_table_shows_names_as_they_are_and_money_in_its_units(run):
    shown = run(LINES, "--rank", "utility", "--top", 2).out
    assert "3 patterns (closed) in 3 baskets" in shown
    assert shown.index("226.00") < shown.index("Slim jeans + [red]Belt") < shown.index("205.50")
    assert "Bag" not in shown


def test_items_and_bulk_orders_can_be_left_out(run):
    assert figures(run(LINES, "--json", "--exclude", "bag"), "count", "utility") == {
        "007": (3, 22600),
        "007 belt": (2, 20550),
    }
    assert figures(run("a b c\na b\nc\n", "--json", "--bulk", 2, "--exclude", "x"), "total") == {
        "a b": (2,),
        "c": (2,),
    }


def test_receipts_of_one_number_are_parted_by_day_and_a_customers_basket_is_not(run):
    lines = "receipt,customer,item,date\n1,ann,a,01/02/2026\n1,ann,b,02/03/2026\n"
    assert list(figures(run(lines, "--json", "--basket", "receipt"))) in (["a", "b"], ["b", "a"])
    assert list(figures(run(lines, "--json", "--basket", "customer"))) == ["a b"]


def test_the_default_support_falls_until_a_combination_shows_and_a_given_one_does_not(run):
    lines = "a b\n" * 3 + "".join(f"c{n % 50}\n" for n in range(1000))
    outcome = run(lines)
    assert "a + b" in outcome.out.splitlines()[4]
    assert "support 0.001" in outcome.out
    assert "lowered to 0.001" in outcome.err
    outcome = run(lines, "--min-support", "1%")
    assert "a + b" not in outcome.out
    assert "or `--min-support` to find combinations" in outcome.err


def test_a_catalog_gives_names_and_levels(run, tmp_path):
    catalog = tmp_path / "catalog.csv"
    catalog.write_text(
        "sku,ean,name,Gruppe\nJ,4006381333931,Jeans,denim\nK,00000096385074,Skirt,denim\nB,,Belt,\n"
    )
    lines = "receipt,item,amount\n1,04006381333931,5\n1,96385074,7\n1,B,1\n2,J,5\n2,B,1\n3,new,2\n"
    assert "Belt + Jeans " in run(lines, "--catalog", catalog).out
    options = "--catalog", catalog, "--level", "category"
    outcome = run(lines, *options, "--column", "category=Gruppe", "--json")
    assert figures(outcome, "count", "utility") == {"B denim": (2, 1900), "new": (1, 200)}
    assert "not in the catalog, so as they are: 'new'" in outcome.err
    assert "the catalog has no category" in run(lines, *options).err
    assert "none of the items" in run("x y\n", "--catalog", catalog).err
    assert "needs a `--catalog`" in run(lines, "--level", "style").err


def test_two_currencies_are_never_added(run):
    lines = "receipt,item,amount,currency\n1,a,5,EUR\n2,a,500,JPY\n"
    outcome = run(lines, "--json")
    assert figures(outcome, "utility") == {"a": (0,)}
    assert "EUR and JPY cannot be added" in outcome.err
    assert run(lines, "--rank", "utility").status == 1


@pytest.mark.parametrize(
    "content",
    [
        "007,a b,é\n007,a b\n007\n",
        '\ufeff007, "a b" ,é,\r\n\r\n,,,\r\n007,a b,a b,\r\n007,,,',
        "007\ta b\té\n007\ta b\n007\n",
        "# Exported today\nItem 1,Item 2,Item 3\n007,a b,é\n007,a b,\n007,,\n",
        "sep=;\n007;a b;é\n007;a b\n007\n",
        "Baskets of March,,\n,,\n007,a b,é\n007,a b,\n007,,\n",
        "Baskets of March\nItem 1,Item 2,Item 3\n007,a b,é\n007,a b,NaN\n007,NaN,NaN\n",
        '007,"a\nb",é\n007,"a\r\nb"\n007\n',
        '"007,a b,é"\n"007,a b"\n007\n',
    ],
)
def test_a_basket_a_line_keeps_its_items_unchanged(run, content):
    expected = {"007": (3, 3), "007 a b": (2, 3), "007 a b é": (1, 3)}
    assert figures(run(content, "--json"), "count", "total") == expected


def test_a_title_above_numbers_neither_counts_nor_sets_the_separator(run):
    outcome = run("Sales, March\n1 2\n1 2\n1\n", "--json")
    assert figures(outcome, "count", "total") == {"1": (3, 3), "1 2": (2, 3)}
    assert "below the title or header 'Sales,', 'March'" in outcome.err


def test_a_first_line_that_may_be_a_basket_counts_and_is_pointed_out(run):
    outcome = run("Baskets of March\na,b\na\n", "--json")
    assert figures(outcome, "total")["a"] == (3,)
    assert "if it is a title" in outcome.err
    assert figures(run("a,b\n\na\nb\n", "--json"), "count", "total")["a"] == (2, 3)


def test_a_column_that_numbers_the_rows_and_not_the_receipts_is_pointed_out(run):
    assert "Each basket has one item" in run("transaction_id,item\n1,a\n2,b\n").err


def test_a_threshold_is_the_decimal_that_was_typed(run):
    for share in ("0.28", "28%"):
        assert "a b" in figures(run("a b\n" * 7 + "c\n" * 18, "--json", "--min-support", share))


def test_an_attribute_table_names_its_items_by_its_header(run):
    table = "Cars\ndoors,safety,verdict\n2,low,bad\n2,?,bad\n4,high,good\n"
    expected = {"doors=2": (2, 2), "doors=2 safety=low": (1, 2), "doors=4 safety=high": (1, 1)}
    for name in ("Verdict", "last", 3):
        assert figures(run(table, "--json", "--class", name), "count", "total") == expected


def test_csv_and_parquet_hold_the_same_patterns_and_a_spreadsheet_runs_nothing(run, tmp_path):
    content = "=1+1,x\n=1+1,x\n@cmd\n007\n3-4\n12\n"
    expected = records(run(content, "--json").out)
    for name in ("out.csv", "out.parquet", "new/out.jsonl"):
        assert run(content, "--out", tmp_path / name)[:2] == (0, "")
    assert records((tmp_path / "new" / "out.jsonl").read_text()) == expected
    for pattern in expected:
        del pattern["tried"]
    assert pl.read_parquet(tmp_path / "out.parquet").to_dicts() == expected
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert {row["items"] for row in rows} == {"'=1+1 + x", "'@cmd", "'007", "'3-4", "12"}
    assert [int(row["count"]) for row in rows] == [pattern["count"] for pattern in expected]


@pytest.mark.parametrize("content", ["", "\n\n", "receipt,item,date\n"])
def test_a_file_without_rows_is_an_error(run, tmp_path, content):
    outcome = run(content)
    assert (outcome.status, outcome.out) == (1, "")
    assert "there is no basket in" in outcome.err
    outcome = basketwatch("replay", tmp_path / "input.csv", "--out", tmp_path / "out")
    assert outcome.status == 1
    assert "there is no event" in outcome.err


def test_no_patterns_is_no_error(run, tmp_path):
    content = "a b\n"
    assert "0 patterns" in run(content, "--min-count", 2).out
    assert run(content, "--min-count", 2, "--out", tmp_path / "none.csv").status == 0
    assert (tmp_path / "none.csv").read_text("utf-8-sig").startswith("items,count,")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LINES, ["--item", "ware"], "there is no column 'ware'; the columns are 'receipt', "),
        (LINES, ["--class", "region"], "no column 'region' to take classes from"),
        (LINES, ["--column", "colour=x"], "'colour' is not the role of a column"),
        (LINES, ["--min-support", "5"], "`--min-support` is a share"),
        (LINES, ["--min-support", "nan"], "`--min-support` is a share"),
        (LINES, ["--out", "patterns.pdf"], "must end in one of .csv"),
        (LINES, ["--encoding", "klingon"], "is not an encoding"),
        (LINES, ["absent.csv"], "absent.csv: no such file"),
        (LINES.replace("2,9.50", "two,9.50"), [], "input.csv:3: qty is 'two'"),
        ("Wer,Was\nx,a\ny,b\nz,a\n", [], "looks like a table"),
        (";", ["--class", "last"], "there is no column 'last'"),
        ("a b\n", ["--rank", "utility"], "have no utilities"),
        ("a b\n", ["--class", "last"], "no columns of attributes"),
        ("1 2:3:1 2\n1 2:3:3\n", [], "input.csv:2: expected items, their total and a whole"),
        ('{"type": "void"}\n', [], "events are for `basketwatch replay`"),
    ],
)
def test_a_mistake_ends_in_one_message(run, content, options, message):
    outcome = run(content, *options)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err.splitlines()[-1]


def test_the_input_is_never_overwritten(run, tmp_path):
    assert "is an input" in run(LINES, "--out", tmp_path / "input.csv").err
    assert (tmp_path / "input.csv").read_text() == LINES


def test_help_loads_no_heavy_library():
    script = "import sys, basketwatch.cli; print({'numpy', 'numba', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("files", "min_count", "patterns"),
    [("car.data", 9, 72), ("hayes-roth.[dt]*", 1, 66), ("nursery.data", 65, 241)],
)
def test_each_of_sakurais_experiments_is_one_command(public_data, files, min_count, patterns):
    options = "--class", "last", "--min-support", 0.1, "--min-count", min_count, "--target", "all"
    outcome = basketwatch("mine", public_data / "uci" / files, *options, "--json")
    assert len(records(outcome.out)) == patterns


def test_spmfs_own_answer_is_reproduced_and_is_not_taken_for_baskets(public_data):
    answer = public_data / "utility" / "DB_Utility_minutil30.txt"
    options = "--min-count", 1, "--min-utility", 30, "--target", "all", "--json"
    outcome = basketwatch("mine", public_data / "utility" / "DB_Utility.txt", *options)
    assert figures(outcome, "utility") == {
        line.partition("#")[0].strip(): (int(line.split()[-1]),)
        for line in answer.read_text().splitlines()
    }
    assert "patterns that SPMF has found" in basketwatch("mine", answer).err


@pytest.mark.parametrize(
    ("name", "separator", "min_count"),
    [
        ("groceries.csv", ",", 300),
        ("fimi/chess.dat", None, 3150),
        ("fimi/mushroom.dat", None, 7000),
        ("fimi/retail.dat", None, 5000),
        ("fimi/T10I4D100K.dat", None, 5000),
        ("utility/DB_ECommerce.txt", None, 500),
        ("utility/DB_NegativeUtility.txt", None, 2),
        ("utility/foodmart.txt", None, 22),
    ],
)
def test_public_baskets_give_the_counts_of_a_plain_reading(public_data, name, separator, min_count):
    lines = (public_data / name).read_text(encoding="utf-8").splitlines()
    items = [line.split(":")[0].split(separator) for line in lines if line and line[0] != "@"]
    baskets = [set(map(str.strip, basket)) for basket in items]
    singles = Counter(item for basket in baskets for item in basket)
    common = {item for item, count in singles.items() if count >= min_count}
    counts = Counter(
        " ".join(some)
        for b in baskets
        for n in (1, 2)
        for some in combinations(sorted(b & common), n)
    )
    options = "--min-count", min_count, "--min-support", 0, "--target", "all", "--json"
    found = records(basketwatch("mine", public_data / name, *options).out)
    assert {p["total"] for p in found} == {len(baskets)}
    assert {" ".join(p["items"]): p["count"] for p in found if len(p["items"]) <= 2} == {
        words: count for words, count in counts.items() if count >= min_count
    }


@pytest.mark.parametrize(
    "name", ["weather.csv", "rfid/sgtin96.csv", "uci/hayes-roth.test", "uci/car.names"]
)
def test_other_public_files_are_refused_with_a_reason(public_data, tmp_path, name):
    assert "--format" in basketwatch("mine", public_data / name).err
    assert "not line items" in basketwatch("replay", public_data / name, "--out", tmp_path).err
