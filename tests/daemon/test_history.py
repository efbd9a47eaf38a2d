"""The history, the warm-up from files and the alerts of the past, on a real broker."""

import json
from collections import Counter

import msgspec
import pytest

from basketwatch.events.types import Sale
from basketwatch.history.reader import History
from basketwatch.simulator.chain import Chain
from tests.daemon.broker import wait_until
from tests.daemon.deployment import fitting, sale
from tests.webhooks.endpoint import receiving

DAY = 86_400


def rows(folder, table, *columns):
    return Counter(History(folder).scan(table).select(columns).collect().rows())


def visits(folder):
    """Every row of the three tables, under its visit's id and not its number."""
    history = History(folder)
    heads = history.scan("visits")
    tables = [history.scan(name).join(heads, on="visit", how="left") for name in ("lines", "tries")]
    return [Counter(table.drop("visit").collect().rows()) for table in (heads, *tables)]


def test_a_warm_up_that_overlaps_the_topics_and_is_killed_equals_one_replay(deploy):
    settings = "[mining]\nwindow = '1d'\nmin_count = 2\n[visits]\ncustomer_key = 'one'"
    site, encode = deploy(settings, partitions=1), msgspec.json.encode
    events = list(Chain(seed=3, stores=2, shoppers=15).events(7))
    days = [(event, (event.time - events[0].time).days) for event in events]
    sales = [encode(event) for event in events if isinstance(event, Sale)]
    repeats = len(sales) - len(set(sales))
    parts = {
        "sales": [event for event, day in days if day < 6 and isinstance(event, Sale)],
        "reads": [event for event, day in days if day < 3 and not isinstance(event, Sale)],
        "all": events,
    }
    for name, part in parts.items():
        (site.folder / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(part))
    site.send((event, encode(event)) for event, day in days if day >= 1)
    command = "run", "--until-end", "--history", *(site.folder / f"{n}.jsonl" for n in [*parts][:2])

    site.start(*command, module="tests.daemon.crashing", env={"CRASH": "after store 2"}).wait(-9)
    assert "has not finished" in site.start("run").wait(1).output
    daemon = site.start(*command).wait()
    transactions, snapshot, _ = site.replay(site.folder / "all.jsonl")

    assert daemon.entries("warming up")
    assert site.published("rejects") == []
    assert daemon.entries("stopped")[0]["events"]["used"] == len(events) - repeats
    assert site.transactions() == transactions
    assert site.last_snapshot()["patterns"] == snapshot["patterns"]
    assert visits(site.state) == visits(site.folder / "replay")
    assert len(History(site.state).days("patterns")) >= 5

    (site.folder / "sales.jsonl").unlink()
    site.send((event, encode(event)) for event, day in days if day == 0)
    site.start(*command).wait()
    assert site.published("rejects") == []
    assert site.transactions() == transactions


def test_a_backlogs_alerts_are_recorded_and_only_one_that_still_fires_is_posted(deploy):
    watches = "".join(
        f'[[alerts.watch]]\nname = "{item}"\nitems = ["{item}"]\ncount = 1\n' for item in "ab"
    )
    with receiving() as receiver:
        hook = f'[[webhooks]]\nurl = "{receiver.url}"\n'
        site = deploy(f"[mining]\nwindow = '1h'\n[visits]\nlateness = '100ms'\n{watches}{hook}")
        site.produce([sale("1", 0, "a"), sale("2", 7200, "c"), sale("3", 7300, "b"), b"not JSON"])
        daemon = site.start("run")
        wait_until(receiver.taken, "the post", 300)
        site.produce(
            [{"type": "void", "id": "2", "store": "ginza", "time": sale("", 7400, "")["time"]}]
        )
        ids = {("1",): 1, ("3",): 1}
        wait_until(lambda: rows(site.state, "visits", "id") == ids, "the void to mend its day")
        daemon.stop()
        assert [(post.body["items"], post.body["state"]) for post in receiver.taken()] == [
            (["b"], "firing")
        ]
    assert rows(site.state, "alerts", "state") == {("firing",): 2, ("resolved",): 1}
    assert rows(site.state, "rejects", "source") == {(site.published("rejects")[0]["source"],): 1}
    (file := site.folder / "past.jsonl").write_text(json.dumps(sale("0", -DAY, "a")))
    assert "is for a new daemon" in site.start("run", "--history", file).wait(1).output


@pytest.mark.parametrize(
    "roles", [[None], ["assembler", "miner", "dashboard"]], ids=["single", "group"]
)
def test_a_mended_catalog_and_a_new_watch_apply_at_once_and_a_kill_loses_no_visit(deploy, roles):
    settings = (
        '[master]\ncatalog = "catalog.csv"\n[money]\ncurrency = "EUR"\n[visits]\nlateness = "1s"\n'
    )
    site, barcode = deploy(settings, kafka=(kafka := "shards = 1"), partitions=1), "4006381333931"
    (catalog := site.folder / "catalog.csv").write_text("sku,barcode\njeans,\n")
    site.produce([*fitting(0, "jeans"), sale("1", 100, [barcode]), sale("2", 3000, ["jeans"])])
    running = [site.start("run", *["--role", role] * bool(role)) for role in roles]

    def found():
        return (site.state / "history" / "about.json").exists() and [
            sorted(rows(site.state, table, "sku").elements()) for table in ("lines", "tries")
        ]

    apart = [[(f"0{barcode}",), ("jeans",)], [("jeans",)]]
    wait_until(lambda: found() == apart, "the visits", 300)
    catalog.write_text(f"sku,barcode\njeans,{barcode}\n")
    watch = '[[alerts.watch]]\nname = "jeans"\nitems = ["jeans"]\ncount = 2\n'
    site.configure(settings + watch, kafka)
    joined = {("1", True, True): 1, ("2", True, False): 1}
    wait_until(lambda: rows(site.state, "visits", "id", "sold", "fitted") == joined, "the join")
    wait_until(lambda: rows(site.state, "alerts", "kind") == {("watch",): 1}, "the alert")
    assert found() == [[("jeans",)] * 2, [("jeans",)]]
    assert [(t["items"], t["tried"]) for _, t in sorted(site.transactions().items())] == [
        (["jeans"], ["jeans"]),
        (["jeans"], []),
    ]

    site.produce([sale("3", 3001, ["jeans"])])
    wait_until(lambda: "ginza/3" in site.transactions(), "the third receipt")
    running[-1].kill()
    site.start("run", *["--role", roles[-1]] * bool(roles[-1]))
    wait_until(lambda: found() == [[("jeans",)] * 3, [("jeans",)]], "the third visit", 300)
