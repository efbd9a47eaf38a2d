"""The daemon is killed, and loses and repeats nothing."""

import shutil
import time
from random import Random

from tests.daemon.broker import wait_until
from tests.daemon.faults.scenario import (
    FULL,
    SETTINGS,
    assert_same_as_undisturbed,
    instalments,
    only_in_full,
)

BETWEEN_STEPS = [
    "before store",
    "after store",
    "after send",
    "after offsets",
    "after publish",
    "before empty",
    "after empty",
]


def test_kills_at_random_and_between_the_steps_of_a_commit(deploy):
    site, random = deploy(SETTINGS), Random(1)
    kills = 100 if FULL else 3
    points = BETWEEN_STEPS * 7 if FULL else ["after store", "after offsets", "after publish"]
    points = random.sample(points + [None] * (kills - len(points)), kills)
    parts, start_time = iter(instalments(kills * 10)), 0
    for point in points:
        crash = {"CRASH": f"{point} {random.randint(1, 4)}"} if point else {}
        began = time.monotonic()
        daemon = site.start("run", module="tests.daemon.crashing", env=crash)
        if not point and random.random() < 0.25:
            time.sleep(random.uniform(0, start_time))
            daemon.kill()
        wait_until(lambda d=daemon: "started" in d.output or not d.alive, "a start", 300)
        start_time = max(start_time, min(time.monotonic() - began, 5))
        last_part = random.randrange(10)
        for number in range(10):
            site.send(next(parts))
            time.sleep(random.uniform(0, 0.1) if daemon.alive else 0)
            if not point and number == last_part:
                daemon.kill()
        daemon.wait(-9)
    assert_same_as_undisturbed(site, deploy)


@only_in_full
def test_a_state_that_is_lost_damaged_or_out_of_date_is_rebuilt_in_silence(deploy):
    site = deploy(SETTINGS)
    backup, file = site.folder / "backup", site.state / "state.sqlite"
    mishaps = [
        lambda: shutil.copytree(site.state, backup),
        lambda: shutil.rmtree(site.state),
        lambda: file.write_bytes(file.read_bytes()[:20_000]),
        lambda: shutil.copytree(backup, site.state, dirs_exist_ok=True),
    ]
    logs = []
    for part, mishap in zip(instalments(len(mishaps)), mishaps, strict=True):
        site.send(part)
        daemon = site.start("run").wait_for("started")
        site.wait_until_committed(daemon)
        logs.append(daemon.stop().output)
        mishap()
    assert ["rebuilding" in log for log in logs] == [False, False, True, True]
    assert "is damaged" in logs[3]
    assert_same_as_undisturbed(site, deploy)


def test_a_second_daemon_is_refused_on_the_same_state_and_fences_on_the_same_name(deploy):
    site, parts = deploy(SETTINGS), instalments(3)
    first = site.start("run").wait_for("started")
    assert "another basketwatch is using" in site.start("run").wait(1).output
    site.send(parts[0])
    site.wait_until_committed(first)

    elsewhere = deploy(SETTINGS, inputs=site.inputs, name=site.name)
    second = elsewhere.start("run").wait_for("started")
    site.send(parts[1])
    assert "fenced" in first.wait(1).output
    site.wait_until_committed(second)
    second.stop()

    site.send(parts[2])
    assert_same_as_undisturbed(site, deploy)
