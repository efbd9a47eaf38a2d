"""A table gives the same sales however it was saved, or an error that names the cause."""

import csv
import gzip
import io
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch.events.types import Line, Sale
from basketwatch.files import delimited, sources
from tests.files.reading import Reading

HEADER = "Receipt No,Store,SKU,Qty,Unit Price,Date\n"
ROWS = [
    "01,ginza,007,1,59.50,2026-03-01 10:15:00\n",
    "01,ginza,café,2,1219.25,2026-03-01 10:15:00\n",
    "02,umeda,007,3,0.10,2026-03-14 14:05:00\n",
]
CLEAN = HEADER + "".join(ROWS)
FIRST, SECOND = datetime(2026, 3, 1, 10, 15, tzinfo=UTC), datetime(2026, 3, 14, 14, 5, tzinfo=UTC)
SALES = [
    Sale(
        "01", "ginza", FIRST, [Line("007", 1, Decimal("59.5")), Line("café", 2, Decimal("2438.5"))]
    ),
    Sale("02", "umeda", SECOND, [Line("007", 3, Decimal("0.3"))]),
]
SAVED = {
    "clean": CLEAN,
    "rows reversed": HEADER + "".join(reversed(ROWS)),
    "tabs": CLEAN.replace(",", "\t"),
    "bars and padding": CLEAN.replace(",", " | "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title rows": "Sales by store, item\nMarch 2026,,,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "all in quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "other names": "INVOICE_ID,shop,Stock-Code,quantity,price (EUR),timestamp\n" + "".join(ROWS),
    "joined end to end": HEADER + ROWS[0] + ROWS[1] + "\ufeff" + HEADER + ROWS[2],
    "zeros kept for Excel": CLEAN.replace("007", '="007"'),
    "money": CLEAN.replace("1219.25", '"$1,219.25"').replace("59.50", "$59.50"),
    "unknown names": CLEAN.replace("SKU", "Ware").replace("Date", "Wann"),
    "a header in quotes": '"'
    + HEADER.replace("Store", '""Store""').replace("\n", '"\n', 1)
    + "".join(ROWS),
    "each row in quotes": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "a comment for a header": "// March\n// " + HEADER + "".join(ROWS).replace(",", ";"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_gives_the_same_sales_however_it_was_saved(saved, how):
    assert Reading(saved(SAVED[how])).events == SALES


def test_the_columns_that_were_taken_are_reported_once_for_files_that_agree(saved):
    [note] = Reading(saved(HEADER + ROWS[0]), saved(HEADER + ROWS[2])).notes
    assert "and 1 more: line items, with basket = Receipt No, item = SKU, store = Store" in note


def test_named_columns_are_taken_in_any_case_and_a_role_can_be_left_unfilled(saved):
    path = saved("Bon,Artikel,Wann,Price\n1,a,2026-03-01,5\n")
    named = {"basket": "bon", "item": "ARTIKEL", "time": "Wann", "price": ""}
    [sale] = Reading(path, columns=named).events
    assert (sale.id, sale.store, sale.lines) == ("1", "main", [Line("a")])


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"Receipt No": pl.String})
    local = pl.col("Date").str.to_datetime(time_zone="UTC").dt.convert_time_zone("Asia/Tokyo")
    frame.with_columns(local, pl.col("SKU").cast(pl.Categorical)).write_parquet(tmp_path / "sales")
    assert Reading(tmp_path / "sales").events == SALES


def test_parquet_from_a_warehouse_has_partitions_decimal_codes_and_binary_ids(tmp_path):
    (folder := tmp_path / "store=gin%20za").mkdir()
    (tmp_path / "_SUCCESS").touch()
    row = {"receipt": b"\xff\x01", "sku": 101, "date": date(2026, 3, 1), "time": timedelta(hours=9)}
    pl.DataFrame([row]).cast({"sku": pl.Decimal(38, 9)}).write_parquet(folder / "part-0.parquet")
    (sale,) = Reading(tmp_path).events
    assert (sale.id, sale.store, sale.lines[0].item) == ("ff01", "gin za", "101")
    assert sale.time.isoformat() == "2026-03-01T09:00:00+00:00"


@pytest.mark.parametrize("times", [("500", "43000", "101500"), ("5", "430", "1015")])
@pytest.mark.parametrize("day", ["20260301", "46082"])
def test_a_date_and_a_time_of_day_may_both_be_numbers(tmp_path, day, times):
    rows = "".join(f"{n},a,{day},{clock}\n" for n, clock in enumerate(times))
    (path := tmp_path / "sales.csv").write_text(f"receipt,sku,date,time\n{rows}")
    read = [f"{sale.time:%F %R}" for sale in Reading(path).events]
    assert read == ["2026-03-01 00:05", "2026-03-01 04:30", "2026-03-01 10:15"]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


CELLS = [
    ["Receipt No", "Store", "SKU", "Qty", "Unit Price", "Date", "Time"],
    ["01", "ginza", "007", 1, 59.5, date(2026, 3, 1), time(10, 15)],
    ["01", "ginza", "café", 2, 1219.25, date(2026, 3, 1), time(10, 15)],
    [],
    ["02", "umeda", "007", 3, 0.1, date(2026, 3, 14), time(14, 5)],
]


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    sheets = {"Notes": [["Read me"]], "Blank": [], "March": [[], ["Sales"], *CELLS]}
    reading = Reading(workbook(tmp_path / "sales.xlsx", **sheets))
    assert reading.events == SALES
    assert reading.origins[0].source.endswith("sales.xlsx[March]:4")


def test_of_two_sheets_that_would_do_one_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "sales.xlsx", March=CELLS, April=CELLS[:2])
    with pytest.raises(ValueError, match="--sheet"):
        Reading(path)
    assert Reading(path, sheet="March").events == SALES


def test_globs_folders_and_standard_input(saved, tmp_path, monkeypatch):
    for row in ROWS:
        saved(HEADER + row)
    assert Reading(tmp_path / "*.csv", tmp_path / "0.csv").events == SALES
    saved("These are our sales.\n", "notes.txt")
    folder = Reading(tmp_path)
    assert folder.events == SALES
    assert "notes.txt is passed over" in folder.told
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(SAVED["gzip"])))
    assert Reading("-").events == SALES


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        Reading(path)
    assert Reading(path, encoding=encoding).events == SALES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("receipt,date,total\n1,2026-03-01,5\n", "name the item with `--column item="),
        ("receipt,item,From,To\n1,a,2026-03-01,2026-03-02\n", "no column is clearly the time"),
        (CLEAN.replace("007", "4.00638E+12"), r"0.csv:2: SKU is '4.00638E\+12', a code that a"),
        (CLEAN.replace("59.50", "$5").replace("0.10", "€5"), r"in \$ and €, which cannot be"),
        (SAVED["gzip"][:-9], "gzip file is damaged"),
        (b"PAR1\x15 and no more", "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
        (HEADER.strip() + "," * 20_000, "limit of 10,000 columns"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(ValueError, match=message):
        Reading(saved(content))


@pytest.mark.parametrize("content", ["", "\n\n", HEADER])
def test_a_file_without_rows_has_no_events(saved, content):
    assert Reading(saved(content)).events == []


def test_a_bad_row_is_refused_with_its_line_and_text_and_the_others_are_read(saved):
    bad = [
        "03,ginza,a,one,5,2026-03-02",
        "04,ginza,,1,5,2026-03-02",
        "05,ginza,a,1,5,yesterday",
        "06,ginza,jeans, slim,1,5,2026-03-02",
        f"07,ginza,{'a' * 300},1,5,2026-03-02",
        ",,Total,6,,",
    ]
    reading = Reading(saved(HEADER + "\n" + "\n".join(bad) + "\n" + "".join(ROWS)))
    assert reading.events[len(bad) :] == SALES
    assert [origin.original.decode() for origin in reading.origins[: len(bad)]] == bad
    assert [origin.source[-2:] for origin in reading.origins[:3]] == [":3", ":4", ":5"]
    starts = ["Qty is 'one'", "SKU is empty", "Date is 'yesterday'", "the row has more cells"]
    starts += ["SKU is longer", "Receipt No is empty"]
    assert all(map(str.startswith, reading.reasons, starts))


def test_a_stray_quote_swallows_no_other_row(saved):
    items = ['12" pizza', '"open', "plain", '"a ""b"", c"', '"two\nlines"', 'inch"']
    rows = [f"{at},2026-03-01,{item}\n" for at, item in enumerate(items)]
    sales = Reading(saved("receipt,date,item\n" + "".join(rows))).events
    expected = ['12" pizza', "open", "plain", 'a "b", c', "two lines", 'inch"']
    assert [sale.lines[0].item for sale in sales] == expected


@settings(max_examples=60)
@given(st.lists(st.lists(st.text('a,"\n', max_size=4), min_size=2, max_size=2), max_size=5))
def test_what_the_csv_module_writes_is_read_back_wherever_a_block_ends(rows):
    rows = [["1", "2", *(f"x{cell}" for cell in row), "3", "4", "5", "6"] for row in rows]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    expected = [tuple(row) for row in rows]
    whole = text.getvalue() or "\n"
    for blocks in [whole], whole.splitlines(keepends=True):
        assert pl.concat(delimited.rows(blocks, 0, ",", 8)).drop("line", "extra").rows() == expected


def test_a_file_of_many_blocks_keeps_its_rows_and_their_lines(saved, monkeypatch):
    rows = [f'{at // 2},2026-03-01,"item\n{at % 7}"\n' for at in range(600)]
    path = saved("Sales\nreceipt,date,item\n" + "".join(rows) + "9,never,a\n")
    whole = Reading(path)
    monkeypatch.setattr(sources, "_BLOCK", 2000)
    parted = Reading(path)
    assert (parted.events, parted.origins) == (whole.events, whole.origins)
    assert (len(whole.events), whole.origins[0].source[-5:]) == (301, ":1203")


def test_a_small_file_that_expands_past_a_limit_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_EXPANDED", 1 << 20)
    with ZipFile(workbook(tmp_path / "long.xlsx", March=CELLS), "a", ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet2.xml", " " * (1 << 24))
    with xlsxwriter.Workbook(tmp_path / "wide.xlsx") as book:
        book.add_worksheet().write("A1", "a")
        book.worksheets()[0].write("XFD1048576", "b")
    lines = gzip.compress((HEADER + ROWS[0] * 100_000).encode())
    for path in saved(lines), saved(lines, "a.jsonl.gz"), *tmp_path.glob("*.xlsx"):
        with pytest.raises(ValueError, match="past the limit of"):
            Reading(path)


def test_codes_that_look_alike_are_pointed_out(saved):
    reading = Reading(saved(CLEAN + "03,Ginza,cafe\u0301,1,5,2026-03-20\n"))
    assert "Store: 'Ginza' and 'ginza' look alike" in reading.told
    assert r"SKU: 'cafe\u0301' and 'caf\xe9' look alike" in reading.told
