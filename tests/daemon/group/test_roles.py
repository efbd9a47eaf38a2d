"""The three roles side by side, used as an operator would."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec import msgpack

from basketwatch.alerts.alert import Standing
from basketwatch.config import load
from basketwatch.daemon.group.assembling import Reached
from basketwatch.daemon.group.topology import refuse_a_groups_name
from basketwatch.daemon.needs import Needs
from basketwatch.kafka.changelog import Changelog
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.envelopes import Envelope
from basketwatch.kafka.publisher import Outbox, Publisher
from basketwatch.visits.records import Add, Retract, Shelf
from tests.daemon.broker import settle, wait_until
from tests.daemon.deployment import fitting, sale
from tests.daemon.group import crew
from tests.daemon.requests import accepted, address

SETTINGS = """
[classes]
scope = "store"
[mining]
min_count = 2
every = "1s"
[visits]
lateness = "1s"
[[alerts.watch]]
name = "belts"
items = ["belt"]
count = 3
"""
STORES = ["ginza", "soho"]


def api(dashboard, path, **body):
    return json.loads(accepted(f"{address(dashboard)}api/{path}", **body))


def stored(site, kind, of):
    """The rows of one kind in all the miners' state."""
    with closing(Cluster(load(site.config).kafka)) as cluster:
        partitions = cluster.topics([topic := f"{site.name}-miner-state"])[topic].partitions
        rows = [row for partition in partitions for row in Changelog(cluster, partition).load()]
    return [msgpack.decode(row.value, type=of) for row in rows if row.kind == kind]


def test_one_dashboard_shows_every_scope_and_passes_answers_on(deploy):
    site = deploy(SETTINGS, kafka="shards = 2", partitions=1)  # so one router has no partition
    running = [crew.start(site, role) for role in ("assembler", "miner", "dashboard")]
    for store in STORES:
        sales = [sale(f"r-{n}", 100 + n, ["jeans", "belt"], store, customer="c") for n in range(3)]
        site.produce(fitting(0, "jeans", store))
        site.produce(sales)
    site.produce([b"not JSON"])

    def windows():
        return {s["name"]: s["transactions"] for s in api(running[2], "status")["scopes"]}

    # No event follows the receipts: only idle time lets them through.
    wait_until(lambda: windows() == dict.fromkeys(STORES, 3), "a snapshot of each store", 300)
    assert {site.transactions()[f"{store}/r-0"]["tried"][0] for store in STORES} == {"jeans"}
    (reject,) = wait_until(lambda: api(running[2], "rejects")["latest"], "the reject")
    assert reject["source"] == f"{site.receipts}:0:6"
    decode = msgpack.Decoder(Envelope[Add | Retract | Shelf | Reached]).decode
    sent = [
        item for one in site.records(f"{site.name}-records") for item in decode(one.value).items
    ]
    assert len({item.customer for item in sent if type(item) is Add}) == 1

    wait_until(lambda: len(api(running[2], "alerts")["active"]) == 2, "the alerts")
    seen, snoozed = (alert["id"] for alert in api(running[2], "alerts")["active"])
    api(running[2], "alerts/acknowledge", id=seen)
    api(running[2], "alerts/snooze", id=snoozed, seconds=3600)
    running.pop().stop()
    running.append(crew.start(site, "dashboard"))
    expected = {seen: (True, False), snoozed: (False, True)}

    def shown():
        active = api(running[2], "alerts")["active"]
        return {one["id"]: (one["acknowledged"], bool(one["snoozed_until"])) for one in active}

    def kept():
        standings = stored(site, "scope alert", Standing)
        return {one.alert.id: (one.acknowledged, bool(one.snoozed_until)) for one in standings}

    wait_until(lambda: shown() == kept() == expected, "the answers to reach miners and dashboard")
    for command in running:
        command.stop()


def test_a_name_keeps_its_shards_and_its_way_of_running(deploy):
    group, single = deploy(SETTINGS, kafka="shards = 1"), deploy(SETTINGS)
    with closing(Cluster(load(group.config).kafka)) as cluster:
        refuse_a_groups_name(cluster)
        Needs(load(group.config), "miner").prepare(cluster)
        with pytest.raises(ValueError, match="give --role"):
            refuse_a_groups_name(cluster)
        with pytest.raises(ValueError, match=r"`kafka\.shards` and `classes\.scope` cannot change"):
            Needs(load(group.config, {"kafka.shards": 2}), "miner").prepare(cluster)

        single.create(f"{single.name}-router-state", 6)
        with pytest.raises(ValueError, match="from 'delete' to 'compact'"):
            Needs(load(single.config), "miner").prepare(cluster)
        with closing(Publisher(cluster, single.name)) as publisher:
            publisher.publish(Outbox([], {(single.reads, 0): 0}, "a commit id", ""))
        settle(single.broker)
        with pytest.raises(ValueError, match="a single process has run"):
            Needs(load(single.config), "miner").prepare(cluster)


def test_all_the_tasks_of_a_worker_can_ask_about_topics_at_once(deploy):
    site = deploy(partitions=1)
    with closing(Cluster(load(site.config).kafka)) as cluster, ThreadPoolExecutor(32) as tasks:
        answers = list(tasks.map(cluster.topics, [site.inputs] * 200))
    assert {tuple(sorted(answer)) for answer in answers} == {tuple(sorted(site.inputs))}
