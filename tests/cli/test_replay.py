import json
import shutil

import polars as pl
import pytest

from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.formats.native import encode
from basketwatch.events.types import Read
from basketwatch.history.reader import History
from basketwatch.simulator.chain import Chain
from scripts.benchmarks import recount
from tests.cli.commands import Replayed, basketwatch
from tests.visits.scenes import in_order, sale, stay, void

RESULTS = [
    "alerts.jsonl",
    "dashboard.html",
    "history",
    "patterns.jsonl",
    "rejects.jsonl",
    "transactions.jsonl",
]


def written(path, events):
    path.write_bytes(b"".join((e if type(e) is bytes else encode(e)) + b"\n" for e in events))
    return path


def test_transactions_are_net_of_voids_revisions_and_late_receipts(tmp_path):
    events = in_order(
        sale("kept", 0, "cap"),
        sale("voided", 10, "cap"),
        sale("revised", 20, "cap"),
        stay("jeans#1", 100, 160),
        void("voided", 600),
        sale("later", 9000, "cap"),
        sale("last", 9900, "cap"),
    )
    events += [sale("kept", 0, "cap"), sale("revised", 20, "belt"), sale("late", 300, "jeans#1")]
    replayed = Replayed(tmp_path / "out", written(tmp_path / "events.jsonl", events))
    assert sorted((t["id"], t["items"], t["tried"]) for t in replayed.transactions) == [
        ("kept", ["cap"], []),
        ("last", ["cap"], []),
        ("late", ["jeans"], ["jeans"]),
        ("later", ["cap"], []),
        ("revised", ["belt"], []),
    ]
    assert replayed.snapshots[-1]["transactions"] == 5
    assert "gave 5 transactions" in replayed.outcome.out
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == RESULTS


def test_the_options_set_the_window_the_thresholds_and_the_snapshots(tmp_path):
    events = [sale(str(hour), 3600 * hour, "cap", *["belt"] * (hour > 4)) for hour in range(8)]
    options = "--window", 4, "--min-count", 2, "--min-support", "80%", "--every", "2h"
    replayed = Replayed(tmp_path / "out", written(tmp_path / "events.jsonl", events), *options)
    assert [s["time"][11:16] for s in replayed.snapshots] == ["12:00", "14:00", "16:00", "17:00"]
    assert {items: p["count"] for items, p in replayed.patterns.items()} == {"cap": 4}


@pytest.mark.page
def test_a_class_that_no_sale_has_and_an_empty_result_are_explained(tmp_path):
    path = written(tmp_path / "events.jsonl", [sale("1", 0, "cap")])
    _, shown, told = Replayed(tmp_path / "out", path, "--class", "chanel").outcome
    assert "0 patterns in 1 transaction, at count 10\n" in shown
    assert "has the attribute 'chanel'" in told
    assert "lower `--min-count`" in told


@pytest.mark.page
def test_a_bad_message_is_one_reject_with_its_place_and_on_request_its_bytes(tmp_path, monkeypatch):
    future = encode(sale("1", 10**10, "cap"))
    events = [b"\xff", sale("2", 0, "cap"), b"[1, 2]", future]
    monkeypatch.setenv("BASKETWATCH_REJECTS__ORIGINALS", "true")
    replayed = Replayed(tmp_path / "out", written(tmp_path / "events.jsonl", events))
    assert [reject["source"][-2:] for reject in replayed.rejects] == [":1", ":3", ":4"]
    assert replayed.rejects[0]["original_base64"] == "/w=="
    assert replayed.rejects[1]["reason"].endswith("(and 1 more of this message's events)")
    assert replayed.rejects[2]["original"] == future.decode()
    assert len(replayed.transactions) == 1
    assert "The first reject is" in replayed.outcome.err


def test_it_fails_if_no_event_could_be_used(tmp_path):
    outcome = basketwatch("replay", written(tmp_path / "e.jsonl", [b"{}"]), "--out", tmp_path / "o")
    assert outcome.status == 1
    assert "no event could be used" in outcome.err


def test_reads_and_receipts_in_two_files_give_what_one_file_does(tmp_path):
    day = sorted(Chain(seed=1, stores=2, shoppers=120).events(1), key=lambda event: event.time)
    reads = written(tmp_path / "reads.jsonl", [e for e in day if type(e) is Read])
    sales = written(tmp_path / "sales.jsonl", [e for e in day if type(e) is not Read])
    apart = Replayed(tmp_path / "apart", sales, reads)
    together = Replayed(tmp_path / "together", written(tmp_path / "day.jsonl", day))
    assert any(t["items"] and t["tried"] for t in apart.transactions)
    assert sorted(map(json.dumps, apart.transactions)) == sorted(
        map(json.dumps, together.transactions)
    )
    assert apart.snapshots[-1] == together.snapshots[-1]


@pytest.mark.page
def test_the_names_in_line_items_are_shown_but_not_published(tmp_path):
    lines = "receipt,date,ean,description\n1,2026-03-01,4006381333931,Felt pen\n"
    (tmp_path / "sales.csv").write_text(lines)
    replayed = Replayed(tmp_path / "out", tmp_path / "sales.csv", "--min-count", 1)
    assert "Felt pen" in replayed.outcome.out
    assert "Felt pen" in (tmp_path / "out" / "dashboard.html").read_text("utf-8")
    assert replayed.snapshots[-1]["names"] == {}


def test_an_input_is_never_overwritten_even_under_another_name(tmp_path):
    path = written(tmp_path / "transactions.jsonl", [sale("1", 0, "cap")])
    (tmp_path / "link.jsonl").symlink_to(path)
    before = path.read_bytes()
    for name in (path, tmp_path / "link.jsonl", tmp_path):
        assert "is an input" in basketwatch("replay", name, "--out", tmp_path).err
    assert path.read_bytes() == before


@pytest.mark.parametrize("failure", [OSError("the disk is full"), KeyboardInterrupt()])
def test_a_replay_that_stops_leaves_the_earlier_results(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    out = tmp_path / "out"
    Replayed(out, written(tmp_path / "events.jsonl", [sale("1", 0, "cap")]))
    before = {path: path.is_file() and path.read_bytes() for path in out.rglob("*")}
    monkeypatch.setattr(SnapshotJob, "attempt", fail)
    other = written(tmp_path / "other.jsonl", [sale("2", 0, "belt")])
    assert basketwatch("replay", other, "--out", out).status != 0
    assert {path: path.is_file() and path.read_bytes() for path in out.rglob("*")} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "week"], "'week' is not a duration"),
        (["--min-support", "2"], "`--min-support` is a share"),
        (["--config", "absent.toml"], "absent.toml"),
        (["--column", "time"], "takes ROLE=COL"),
        (["absent*.csv"], "absent*.csv: no such file"),
    ],
)
def test_a_mistake_ends_in_one_message_and_writes_nothing(tmp_path, options, message):
    path = written(tmp_path / "events.jsonl", [sale("1", 0, "cap")])
    outcome = basketwatch("replay", path, "--out", tmp_path / "out", *options)
    assert outcome.status == 1
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def assert_as_recounted(replayed, lines):
    """On a little more than a window. The readers' benchmark checks the whole of both sets."""
    final = replayed.snapshots[-1]
    assert len(final["patterns"]) > 500
    assert len(replayed.transactions) > final["transactions"]
    expected = recount.expected(lines, final["min_count"], final["min_support"])
    assert recount.published(len(replayed.transactions), final) == expected


@pytest.mark.page
def test_online_retail_by_country_equals_an_independent_count(public_data, tmp_path):
    paths = sorted(public_data.glob("online-retail/2011-0[12]-*.csv"))[20:]
    replayed = Replayed(tmp_path, *paths, "--class", "country", "--every", "30d")
    assert_as_recounted(replayed, recount.online_retail(paths))


def test_complete_journey_by_store_equals_an_independent_count(public_data, tmp_path):
    frame = pl.read_parquet(public_data / "complete-journey" / "2017-h1.parquet")
    january = frame.filter(pl.col("transaction_timestamp").dt.month() == 1)
    january.write_parquet(path := tmp_path / "january.parquet")
    replayed = Replayed(tmp_path / "out", path, "--class", "store", "--every", "30d")
    assert_as_recounted(replayed, recount.complete_journey(path))


def test_the_history_is_replaced_whole_and_is_never_read_as_input_or_put_over_a_users_folder(
    tmp_path,
):
    def ids(folder):
        return History(folder).scan("visits").collect()["id"].to_list()

    (inputs := tmp_path / "in").mkdir()
    Replayed(out := tmp_path / "out", written(tmp_path / "old.jsonl", [sale("old", -90_000, "a")]))
    shutil.copytree(out / "history", inputs / "history")
    written(inputs / "new.jsonl", [sale("new", 0, "a")])
    assert len(Replayed(out, inputs).transactions) == 1
    assert ids(out) == ["new"]

    (out / "history" / "about.json").rename(own := out / "history" / "own.json")
    assert "is not a replay's" in Replayed(out, inputs).outcome.err
    assert own.exists()
