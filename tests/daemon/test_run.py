"""`run` and `send` on a real broker."""

import json
import time
from datetime import datetime

import msgspec

from basketwatch.simulator.chain import Chain
from tests.daemon.acls import grant, listed
from tests.daemon.broker import wait_until
from tests.daemon.deployment import NOON, at, fitting, sale
from tests.daemon.faults.scenario import FULL


def test_a_day_gives_the_same_transactions_live_as_a_backlog_and_replayed(deploy):
    settings = "[mining]\nmin_count = 3\nmin_support = 0.03\n[visits]\ncustomer_key = 'one'"
    settings += "\nlateness = '5m'"  # No pause of the sender makes its events late.
    live = deploy(settings)
    day = live.folder / "day.jsonl"
    chain = (
        Chain(seed=5, stores=12, shoppers=600) if FULL else Chain(seed=5, stores=4, shoppers=100)
    )
    day.write_bytes(msgspec.json.Encoder().encode_lines(chain.events(1)))

    daemon = live.start("run").wait_for("started")
    live.start("send", day, "--speed", "20000").wait()
    live.wait_until_committed(daemon)
    daemon.stop()
    live.run_to_end()
    backlog = deploy(settings, inputs=live.inputs)
    backlog.run_to_end()

    transactions, snapshot, _ = live.replay(day)
    assert any(record["tried"] and record["items"] for record in transactions.values())
    assert backlog.transactions() == transactions
    assert live.transactions() == transactions
    assert backlog.last_snapshot() == snapshot
    assert live.last_snapshot()["patterns"] == snapshot["patterns"]

    style_of = {product.sku: product.style for product in chain.master.products.values()}
    rare = [p for p in snapshot["patterns"] if p["count"] < 0.03 * snapshot["transactions"]]
    tried = [{style_of[sku] for sku in pattern["tried"]} for pattern in rare]
    outfits = [set(one.styles[:-1]) for one in chain.planted.outfits if one.reach != "chain"]
    found = [outfit for outfit in outfits if outfit in tried]
    print(f"{len(transactions):,} transactions; {len(found)} of {len(outfits)} outfits")
    assert len(found) >= 3


def test_a_second_send_sorts_after_the_first_and_keys_by_store(deploy):
    site = deploy(partitions=0)
    first, second = site.folder / "first.jsonl", site.folder / "second.jsonl"
    first.write_text("\n".join(json.dumps(sale(f"r-{n}", 2 * n, "a")) for n in range(6_000)))
    second.write_text("\n".join(map(json.dumps, fitting(50_000, "a", store="umeda"))))
    site.start("send", first).wait()
    site.start("send", second).wait()

    receipts, reads = site.records(site.receipts), site.records(site.reads)
    assert [{record.key for record in records} for records in (receipts, reads)] == [
        {b"ginza"},
        {b"umeda"},
    ]
    timestamps = [record.timestamp for record in receipts + reads]
    assert timestamps == sorted(set(timestamps))
    assert abs(timestamps[0] / 1000 - time.time()) < 600


def test_sigterm_keeps_open_visits_and_changed_settings_apply(deploy):
    site = deploy("[visits]\nlateness = '100ms'")
    site.produce([sale("r-1", 0, "ab"), sale("r-2", 1, "ab"), *fitting(10, "jeans")])
    daemon = site.start("run")
    (first,) = wait_until(lambda: daemon.entries("snapshot"), "a first snapshot", 300)
    daemon.stop()
    assert (first["transactions"], first["patterns"]) == (2, 0)
    assert site.transactions().keys() == {"ginza/r-1", "ginza/r-2"}

    site.configure("[classes]\nby = ['weekday']\n[mining]\nmin_count = 2\nwindow = '7d'")
    site.produce([sale("r-1", 0, "ab"), sale("r-3", 200, ["jeans"])])
    daemon = site.run_to_end()
    assert daemon.entries("`mining.window` changed")
    assert daemon.entries("stopped")[0]["events"]["duplicate"] == 1
    assert site.transactions()["ginza/r-3"]["tried"] == ["jeans"]
    assert {one["class"] for one in site.transactions().values()} == {f"{NOON:%A}"}
    assert [(p["items"], p["count"]) for p in site.last_snapshot()["patterns"]] == [(["a", "b"], 2)]


def test_a_backlog_with_an_idle_partition_a_fast_clock_and_a_late_till(deploy):
    site, start = deploy("[mining]\nwindow = '6h'", partitions=8), int(time.time() - 6 * 3600)
    with site.producer(linger_ms=1000) as producer:
        for minute in range(0, 300, 5):
            for store, fast in [("ginza", 0), ("umeda", 0), ("sakae", 0), ("tenjin", 3000)]:
                seconds = minute * 60 + fast
                receipt = sale(f"r-{minute}", seconds + 120, ["jeans"], store)
                for topic, event in [
                    *((site.reads, read) for read in fitting(seconds, "jeans", store)),
                    (site.receipts, receipt),
                ]:
                    elapsed = (datetime.fromisoformat(event["time"]) - NOON).total_seconds()
                    timestamp = int(start + elapsed - fast) * 1000
                    value = json.dumps([event] * 40 if topic == site.reads else event).encode()
                    producer.send(topic, value, store.encode(), timestamp_ms=timestamp)
    site.produce([sale("uploaded late", 60, ["belt"])])

    site.run_to_end()
    transactions = site.transactions()
    assert transactions.pop("ginza/uploaded late")["items"] == ["belt"]
    assert [(t["items"], t["tried"]) for t in transactions.values()] == [(["jeans"],) * 2] * 240
    assert site.last_snapshot()["transactions"] == 241


def test_every_codec_aborted_transactions_tombstones_and_small_pages(deploy):
    site = deploy("[mining]\nmin_count = 1\nmin_support = 0", partitions=1)
    site.create(f"{site.name}-snapshots", **{"max.message.bytes": "8000"})
    codecs = ["gzip", "lz4", "snappy", "zstd"]
    for codec in codecs:
        with site.producer(compression_type=codec, linger_ms=1000) as producer:
            sales = [sale(f"{codec}-{n}", n, [f"{codec}-{n}"]) for n in range(25)]
            site.produce(sales, producer=producer)
    with site.producer(transactional_id=f"{site.name}-till") as producer:
        producer.init_transactions()
        for id, end in [("kept", producer.commit_transaction), ("no", producer.abort_transaction)]:
            producer.begin_transaction()
            site.produce([sale(id, 30, "a")], producer=producer)
            end()
    site.produce([None], topic=site.reads)

    (stopped,) = site.run_to_end().entries("stopped")
    assert (stopped["events"]["used"], stopped["events"]["ignored"]) == (101, 1)
    assert "ginza/no" not in site.transactions()
    assert site.published("snapshots")[-1]["pages"] > 1
    assert len(site.last_snapshot()["patterns"]) == 101
    site.run_to_end()
    assert len({(page["id"], page["page"]) for page in site.published("snapshots")}) == len(
        site.published("snapshots")
    )


def test_tls_and_scram_work_and_their_mistakes_are_named(broker, deploy):
    site, password = deploy(), (broker.data / "password").read_text()
    site.produce([sale("r-1", 0, "ab")])
    grant(site, "basketwatch", listed(site, "run"))
    secure = f"localhost:{broker.secure_port}"
    site.configure(
        kafka=f"username = 'basketwatch'\nca_file = '{broker.data}/ca.pem'", address=secure
    )

    wrong = site.start("run", env={"BASKETWATCH_KAFKA__PASSWORD": "not-this"}).wait(1)
    assert wrong.entries("Kafka refused user 'basketwatch'")
    right = site.start("run", "--until-end", env={"BASKETWATCH_KAFKA__PASSWORD": password}).wait()
    assert site.transactions().keys() == {"ginza/r-1"}
    assert "not-this" not in wrong.output
    assert password not in right.output


def test_run_and_check_name_a_missing_topic_and_check_shows_what_messages_mean(deploy):
    site = deploy(partitions=0)
    site.create(site.reads)
    site.produce([*fitting(0, "jeans"), b"{"], topic=site.reads)
    run, check = site.start("run"), site.start("check")
    assert run.wait(1).entries(f"Kafka has no topic '{site.receipts}'")
    for text in (
        f"Kafka has no topic '{site.receipts}'",
        "3 usable events in 4 messages",
        "jeans in fitting room-1",
        "JSON is malformed",
    ):
        assert text in check.wait(1).output
    assert not site.admin.describe_topics([f"{site.name}-alerts"])[0]["partitions"]


def test_send_passes_a_readers_file_on_as_it_is_and_says_what_it_cannot_read(deploy):
    site = deploy(partitions=0)
    sites = "sites = [{reader = 'r1', store = 'ginza', zone = 'shelf'}]"
    site.configure(reads=f"format = 'impinj'\nfiles = 'impinj*'\n{sites}")
    tag = {"epcHex": "3034257BF400B7800004CB2F", "antennaPort": 1}
    read = {"timestamp": at(0), "hostname": "r1", "eventType": "tagInventory"}
    message = json.dumps(read | {"tagInventoryEvent": tag})
    files = site.folder / "impinj.jsonl", site.folder / "till.jsonl"
    files[0].write_text(message)
    files[1].write_text(json.dumps(sale("r-1", 0, "a")) + "\nnot JSON\n")

    assert "till.jsonl:2: JSON is malformed" in site.start("send", *files).wait().output
    assert [record.value for record in site.records(site.reads)] == [message.encode()]
    assert [json.loads(record.value)["id"] for record in site.records(site.receipts)] == ["r-1"]


def test_a_snapshot_is_published_only_when_the_window_has_changed(deploy):
    site = deploy("[mining]\nevery = '100ms'\n[visits]\nlateness = '100ms'", partitions=1)
    daemon = site.start("run")
    for count in (1, 2):
        site.produce([sale(f"r-{count}", 100 * count, "ab")])
        wait_until(
            lambda n=count: n in [entry["transactions"] for entry in daemon.entries("snapshot")],
            "a snapshot",
            300,
        )
        time.sleep(1)
    daemon.stop()
    assert [page["transactions"] for page in site.published("snapshots")] in ([1, 2], [0, 1, 2])
