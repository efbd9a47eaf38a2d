import csv
import re
from zipfile import ZipFile

import polars as pl
import pytest

from basketwatch.reports import KINDS
from tests.cli.commands import basketwatch, records
from tests.reports.shops import EARLIER, Shops

STORE, ADD_ON = "=HYPERLINK(1)", "{=007}"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    shops = Shops(tmp_path_factory.mktemp("results") / "history")
    for store, count in {"harbour": 80, "quay": 80, STORE: 10}.items():
        shops.add(store, count, f"007 {ADD_ON}")
        shops.add(store, 200 - count, "007")
        shops.add(store, 50, "tea", day=EARLIER)
    return shops.history().folder.parent


def test_a_table_has_sentences_and_json_has_the_fields(results):
    shown = " ".join(basketwatch("report", "gaps", results).out.split())
    assert "Gaps at all stores, by SKU, 2 Mar to 3 Mar 2026" in shown
    assert f"At {STORE}, 10 of 200 visits that bought 007 also bought {ADD_ON} (5%)" in shown
    (row,) = records(basketwatch("report", "gaps", results, "--json").out)
    fields = "store", "anchor", "add_on", "visits", "with_add_on", "rate", "peer_rate"
    assert [row[field] for field in fields] == [STORE, "007", ADD_ON, 200, 10, 0.05, 0.4]


def test_a_daemons_config_names_its_history(results, tmp_path):
    (config := tmp_path / "c.toml").write_text(f"[state]\ndirectory = '{results}'")
    outcome = basketwatch("report", "gaps", "--config", config, "--store", "quay", "--json")
    assert (outcome.status, outcome.out) == (0, "")
    assert "beyond chance" in outcome.err


def test_spreadsheets_keep_text_as_text(results, tmp_path):
    for name in ("gaps.csv", "gaps.xlsx"):
        assert basketwatch("report", "gaps", results, "--out", tmp_path / name).status == 0
    (row,) = csv.DictReader((tmp_path / "gaps.csv").read_text("utf-8-sig").splitlines())
    assert (row["store"], row["anchor"], row["visits"]) == (f"'{STORE}", "'007", "200")
    assert pl.read_excel(tmp_path / "gaps.xlsx").row(0)[:4] == (STORE, "007", ADD_ON, 200)
    assert b"<f" not in ZipFile(tmp_path / "gaps.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_has_the_rows(results, tmp_path, kind):
    sentences = [
        one["sentence"] for one in records(basketwatch("report", kind, results, "--json").out)
    ]
    for suffix, read in (
        ("csv", pl.read_csv),
        ("xlsx", pl.read_excel),
        ("parquet", pl.read_parquet),
    ):
        assert basketwatch("report", kind, results, "--out", tmp_path / f"r.{suffix}").status == 0
        assert read(tmp_path / f"r.{suffix}")["sentence"].to_list() == sentences


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--store", "Harbor"], "no store 'Harbor' among .*. Did you mean 'harbour'"),
        (["--region", "north"], "no store has a region"),
        (["--level", "style"], "needs a catalog with a style column"),
        (
            ["--from", "2027-01-01"],
            "no visit from 2027-01-01 .* runs from 2026-03-02 to 2026-03-03",
        ),
        (["--to", "0001-01-01"], "there is no visit"),
        (["--from", "2026-03-03", "--to", "2026-03-02"], "before its start"),
        (["--from", "3/2/26"], "a day such as 2026-03-02"),
        (["--out", "gaps.pdf"], "must end in one of"),
        (["--config", "c.toml"], "give either"),
    ],
)
def test_a_mistake_gets_one_clear_message(results, options, message):
    outcome = basketwatch("report", "gaps", results, *options)
    assert outcome.status == 1
    assert re.match(f"error: .*{message}", outcome.err), outcome.err


def test_a_folder_that_is_no_history_is_named(tmp_path):
    assert f"{tmp_path} holds no history" in basketwatch("report", "gaps", tmp_path).err
