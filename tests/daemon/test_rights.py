"""Every command and role with just the rights that the manual lists, each as a user of its own."""

import json
import re
from contextlib import closing

import pytest

from basketwatch.config import load
from basketwatch.daemon.needs import Needs
from basketwatch.kafka.access import Right, granted
from basketwatch.kafka.cluster import Cluster
from tests.daemon.acls import grant, listed
from tests.daemon.broker import wait_until
from tests.daemon.deployment import sale
from tests.daemon.group import crew
from tests.daemon.group.test_roles import api
from tests.daemon.issuer import SECRET, issuing

SETTINGS = """
[money]
currency = "EUR"
[visits]
lateness = "100ms"
[[alerts.watch]]
name = "belts"
items = ["belt"]
count = 1
"""


@pytest.fixture
def site(broker, deploy):
    site = deploy(partitions=0)
    with issuing() as issuer:
        kafka = (
            f"shards = 1\nmechanism = 'OAUTHBEARER'\noauth.token_url = '{issuer.url}'\n"
            f"ca_file = '{broker.data}/ca.pem'\nusername = 'nobody'\npassword = '{SECRET}'"
        )
        site.configure(SETTINGS, kafka, address=f"localhost:{broker.secure_port}")
        yield site


def user_with(site, name, rights):
    """The environment of a new user."""
    grant(site, user := f"{site.name}-{name}", rights)
    return {"BASKETWATCH_KAFKA__USERNAME": user}


def test_send_check_and_run(site):
    sender, runner = (user_with(site, who, listed(site, who)) for who in ("send", "run"))
    (file := site.folder / "sales.jsonl").write_text(json.dumps(sale("r-1", 0, ["belt"])))
    site.start("send", file, env=sender).wait()
    assert "has every right" in site.start("check", env=runner).wait().output

    daemon = site.start("run", env=runner).wait_for("started")
    assert "has every right" in site.start("check", env=runner).wait().output
    site.produce([sale("r-2", 1, ["belt"])])
    site.wait_until_committed(daemon)  # So `check` has not fenced it.
    daemon.stop()
    site.start("run", "--until-end", env=runner).wait()
    assert site.transactions().keys() == {"ginza/r-1", "ginza/r-2"}
    assert site.published("alerts")


def test_each_role(site):
    for topic in site.inputs:
        site.create(topic)
    site.produce([sale("r-1", 0, ["belt"])])
    users = {r: user_with(site, r, listed(site, r)) for r in ("assembler", "miner", "dashboard")}
    for check in [site.start("check", "--role", role, env=users[role]) for role in users]:
        assert "has every right" in check.wait().output

    running = [site.start("run", "--role", role, env=users[role]) for role in users]
    (alert,) = wait_until(lambda: api(running[-1], "alerts")["active"], "the alert", 300)
    api(running[-1], "alerts/acknowledge", id=alert["id"])
    crew.wait_until_settled(site)
    for command in running:
        command.stop()
    assert site.transactions().keys() == {"ginza/r-1"}
    assert site.records(f"{site.name}-answers")


def test_check_names_each_right_that_is_missing(site):
    for topic in (*site.inputs, f"{site.name}-rejects"):
        site.create(topic)
    withheld = {
        Right("Read", "topic", site.receipts),
        Right("Write", "topic", f"{site.name}-rejects"),
        Right("Write", "topic", f"{site.name}-alerts"),
        Right("Create", "topic", f"{site.name}-snapshots"),
        Right("DescribeConfigs", "topic", f"{site.name}-transactions"),
        Right("Read", "group", site.name),
        Right("Write", "transactional id", site.name),
    }
    rights = {*listed(site, "run")} - withheld - {Right("Create", "topic", f"{site.name}-rejects")}
    rights |= {Right("Describe", kind, site.name) for kind in ("group", "transactional id")}
    user = user_with(site, "short", rights)

    output = site.start("check", env=user).wait(1).output
    assert set(re.findall(r"missing: (.*)", output)) == set(map(str, withheld))
    assert "`basketwatch check` names each right" in site.start("run", env=user).wait(1).output

    config = load(site.config)
    with closing(Cluster(config.kafka)) as cluster:
        assert not any(granted(cluster, right) for right in Needs(config, "miner").rights())
