"""After a lost state, the past is not published again, and nothing that matters is left out."""

import shutil
import time
from contextlib import closing
from datetime import datetime

import pytest

from basketwatch.config import load
from basketwatch.daemon.needs import Needs
from basketwatch.engine.output import Transaction
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.messages import message
from tests.daemon.broker import settle, wait_until
from tests.daemon.deployment import at, sale

WATCH = "[[alerts.watch]]\nname = '{0}'\nitems = ['{0}']\ncount = 2\n"


def forget_offsets(site):
    """As Kafka does when a daemon has been away for a week."""
    settle(site.broker)
    site.admin.delete_groups([site.name])
    assert not site.admin.list_group_offsets(site.name)[site.name]


@pytest.mark.parametrize("backup", [False, True])
def test_expired_offsets_repeat_nothing_and_skip_nothing(deploy, backup):
    site = deploy(WATCH.format("a"), partitions=1)
    site.produce([sale("r-0", 0, "a", customer="c"), b"{"])
    site.run_to_end()
    saved = shutil.copytree(site.state, site.folder / "backup")
    site.produce([sale("r-1", 1, "a", customer="c"), b"["])
    site.run_to_end()
    # Its record time is long before the last output, yet nobody has read it.
    site.produce([sale("r-2", 2, "a"), b"]"], timestamp_ms=int(time.time() - 3600) * 1000)
    forget_offsets(site)
    shutil.rmtree(site.state)
    if backup:
        saved.rename(site.state)

    assert site.run_to_end().entries("rebuilt")
    assert {key: len(all) for key, all in site.history().items()} == {
        f"ginza/r-{n}": 1 for n in range(3)
    }
    assert [len(site.published(output)) for output in ("alerts", "rejects")] == [1, 3]
    assert site.last_snapshot()["transactions"] == 3


def test_output_without_bookmarks_is_not_repeated_and_the_guess_is_stated(deploy):
    site = deploy(partitions=1)
    site.produce([sale("r-0", 0, "a"), sale("r-1", 100, "a")])
    site.create(transactions := f"{site.name}-transactions")
    sold = datetime.fromisoformat(at(0))
    _, key, value = message(
        Transaction("r-0", "ginza", sold, "ginza/not fitted", ("a",), (), (1000,))
    )
    with closing(site.producer()) as producer:
        published = producer.send(transactions, value, key).get()
    site.produce([sale("r-2", 200, "a")], timestamp_ms=published.timestamp + 1)

    assert site.run_to_end().entries("the state and the group's offsets are lost")
    assert [one["id"] for one in site.published("transactions")] == ["r-0", "r-1", "r-2"]
    assert [one["source"] for one in site.published("rejects")] == [f"{site.receipts}:0:0-1"]
    assert site.last_snapshot()["transactions"] == 3


def test_a_rebuild_publishes_the_alerts_and_last_transactions_that_kafka_lacks(deploy):
    site = deploy(WATCH.format("a") + "[visits]\nlateness = '30m'", partitions=1)
    site.produce([sale(f"r-{n}", seconds, "ab") for n, seconds in enumerate([0, 1, 3000, 3600])])
    daemon = site.start("run")
    site.wait_until_committed(daemon)
    wait_until(lambda: len(site.transactions()) == 2, "the first dates to be believed")
    daemon.stop()
    assert site.transactions().keys() == {"ginza/r-0", "ginza/r-1"}
    shutil.rmtree(site.state)

    site.configure(WATCH.format("a") + WATCH.format("b") + "[visits]\nlateness = '1s'")
    site.run_to_end()
    assert [(a["items"], a["state"]) for a in site.published("alerts")] == [
        (["a"], "firing"),
        (["b"], "firing"),
    ]
    assert [len(versions) for versions in site.history().values()] == [1] * 4


def test_an_alert_that_a_rebuild_does_not_cause_again_is_resolved_unless_it_is_anothers(deploy):
    site = deploy(partitions=1)
    other = deploy(inputs=site.inputs)
    shared = f"topics.alerts = '{site.name}-alerts'"
    site.produce([sale(f"r-{n}", n, "abcd") for n in range(2)])
    site.configure("".join(map(WATCH.format, "abc")), shared)
    other.configure(WATCH.format("d"), shared)
    site.run_to_end()
    other.run_to_end()
    shutil.rmtree(site.state)

    def resolved_after_a_sale_at(hour):
        site.produce([sale(f"at-{hour}", hour * 3600, "c")])
        site.run_to_end()
        alerts = site.published("alerts")
        assert sorted(a["items"][0] for a in alerts if a["state"] == "firing") == list("abcd")
        return sorted(a["items"][0] for a in alerts if a["state"] == "resolved")

    site.configure(WATCH.format("c"), shared)
    assert resolved_after_a_sale_at(23) == []
    assert resolved_after_a_sale_at(25) == ["a", "b"]
    assert resolved_after_a_sale_at(26) == ["a", "b"]


def test_workers_refuse_to_go_on_without_their_state(deploy):
    site = deploy("[money]\ncurrency = 'EUR'", kafka="shards = 1", partitions=1)
    site.produce([sale("r-0", 0, "a")])
    site.start("run", "--role", "assembler", "--until-end").wait()
    site.admin.delete_topics([state := f"{site.name}-router-state"])
    wait_until(lambda: state not in site.admin.list_topics(), "the topic to go")
    config = load(site.config)
    with (
        closing(Cluster(config.kafka)) as cluster,
        pytest.raises(ValueError, match="publish it again"),
    ):
        Needs(config, "assembler").prepare(cluster)

    site.create(state, **{"cleanup.policy": "compact"})
    assert "publish it again" in site.start("run", "--role", "assembler").wait(1).output
    assert [len(versions) for versions in site.history().values()] == [1]
