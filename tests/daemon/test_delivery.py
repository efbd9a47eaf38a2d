"""Posts, answers and probes through real kills, in one process and in a group."""

import json
import os

import pytest

from tests.daemon.broker import free_ports, wait_until
from tests.daemon.deployment import sale
from tests.daemon.group import crew
from tests.daemon.requests import accepted, address, ask
from tests.webhooks.endpoint import receiving

ITEMS = ["belt", "cap", "scarf"]
SETTINGS = '[money]\ncurrency = "EUR"\n[visits]\nlateness = "1s"\n' + "".join(
    f'[[alerts.watch]]\nname = "{item}"\nitems = ["{item}"]\ncount = 1\n' for item in ITEMS
)


def answers(url):
    active = json.loads(accepted(f"{url}api/alerts"))["active"]
    return {one["id"]: (one["acknowledged"], bool(one["snoozed_until"])) for one in active}


def start(site, roles):
    return [site.start("run", *(["--role", role] if role else [])) for role in roles]


@pytest.mark.parametrize(
    "roles", [[None], ["assembler", "dashboard", "miner"]], ids=["single", "group"]
)
def test_posts_a_summary_and_answers_survive_a_kill(deploy, roles):
    with receiving() as receiver:
        receiver.status = 503
        hook = f'[[webhooks]]\nurl = "{receiver.url}"\nlimit = 2\nper = "1h"\n'
        site = deploy(SETTINGS + hook, kafka='shards = 1\ntakeover = "6s"', partitions=1)
        running = start(site, roles)
        url = address(running[len(roles) // 2])
        site.produce([sale("1", 0, ITEMS)])
        seen, snoozed, other = wait_until(
            lambda: len(shown := answers(url)) == 3 and receiver.posts.qsize() and shown,
            "the alerts",
            300,
        )
        accepted(f"{url}api/alerts/acknowledge", id=seen)
        accepted(f"{url}api/alerts/snooze", id=snoozed, seconds=3600)
        for command in running[len(roles) // 2 :]:
            command.kill()

        receiver.status = 200
        dashboard, *_, poster = 2 * start(site, roles[len(roles) // 2 :])
        url, kept = address(dashboard), {seen: (True, False), snoozed: (False, True)}
        wait_until(lambda: answers(url) == kept | {other: (False, False)}, "the answers")
        wait_until(lambda: len({post.body["id"] for post in receiver.taken()}) == 2, "the posts")
        poster.stop()
        *alerts, summary = (post.body for post in receiver.taken())
    assert len({alert["id"] for alert in alerts} & {seen, snoozed, other}) == 2
    assert summary["firing"] == {"watch": 1}


def test_workers_on_one_machine_each_serve_probes_and_leave_the_dashboard_its_port(deploy):
    site, port = deploy(SETTINGS, kafka="shards = 1", partitions=1), free_ports(1)
    env = {"BASKETWATCH_WEB__PORT": str(port), "BASKETWATCH_WEB__WORKER_PORT": str(free_ports(1))}
    roles = ["assembler", "miner", "dashboard"]
    urls = [address(site.start("run", "--role", role, env=env)) for role in roles]
    assert (len(set(urls)), urls[2]) == (3, f"http://127.0.0.1:{port}/")
    site.produce([sale("1", 0, ["tea"])])
    expected = ['events_total{outcome="used"} 1.0', 'window_transactions{scope="all"} 1.0']
    for url, metric in zip(urls, expected, strict=False):
        wait_until(lambda url=url, metric=metric: metric in ask(f"{url}metrics")[1], metric)
        accepted(f"{url}readyz")
        assert [ask(url + path)[0] for path in ("healthz", "api/status")] == [200, 404]
    assert "events_total{" not in ask(f"{urls[1]}metrics")[1]
    assert "window_transactions{" not in ask(f"{urls[0]}metrics")[1]


@pytest.mark.parametrize("role", [[], ["--role", "miner"], ["--role", "dashboard"]], ids=str)
def test_a_start_that_is_stuck_on_loading_is_alive_and_not_ready(deploy, tmp_path, role):
    os.mkfifo(catalog := tmp_path / "catalog.csv")
    site = deploy(f'{SETTINGS}[master]\ncatalog = "{catalog}"', partitions=0)
    url = f"http://127.0.0.1:{(port := free_ports(1))}/"
    key = "WORKER_PORT" if "miner" in role else "PORT"
    daemon = site.start("run", *role, env={f"BASKETWATCH_WEB__{key}": str(port)})
    assert wait_until(lambda: ask(f"{url}healthz")[0] or not daemon.alive, "the probe") == 200
    assert (ask(f"{url}readyz")[0], ask(f"{url}api/status")[0]) == (503, 503)
    assert "basketwatch_ready 0" in ask(f"{url}metrics")[1]


def test_with_the_broker_frozen_one_process_keeps_an_answer_and_a_group_refuses_it(deploy, broker):
    single, group = (deploy(SETTINGS, kafka="shards = 1", partitions=1) for _ in range(2))
    (daemon,) = start(single, [None])
    *_, dashboard = (crew.start(group, role) for role in ("assembler", "miner", "dashboard"))
    urls = address(daemon), address(dashboard)
    for site in single, group:
        site.produce([sale("1", 0, ["belt"])])
    ids = [min(wait_until(lambda url=url: answers(url), "an alert", 300)) for url in urls]
    broker.freeze()
    try:
        assert ask(f"{urls[1]}api/alerts/acknowledge", id=ids[1])[0] == 503
        assert answers(urls[1]) == {ids[1]: (False, False)}
        assert ask(f"{urls[0]}api/alerts/acknowledge", id=ids[0])[0] == 200
        daemon.kill()
    finally:
        broker.thaw()
    url = address(*start(single, [None]))
    wait_until(lambda: answers(url) == {ids[0]: (True, False)}, "the acknowledgement")
