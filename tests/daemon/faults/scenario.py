"""One stream of events for every fault, and its comparison with an undisturbed run."""

import json
import os
from collections import Counter
from functools import cache
from itertools import pairwise

import pytest

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Read
from basketwatch.simulator.chain import Chain
from basketwatch.simulator.planted import Combination

FULL = os.environ.get("FAULTS") == "full"
only_in_full = pytest.mark.skipif(not FULL, reason="it is slow: see scripts/faults")
"""`scripts/faults` runs these tests in full. Otherwise they take their short form."""

CHAIN = Chain(seed=3, stores=4 if FULL else 2, shoppers=300 if FULL else 40)
PLANTED = tuple(CHAIN.core[:2])
CHAIN.plant(Combination(store=CHAIN.stores[0], items=PLANTED, per_day=250 if FULL else 50))
WATCHED = range(1, 150 if FULL else 30, 2)
"""Counts of the planted combination at which an alert is due, so that most commits hold one."""

SETTINGS = """
[mining]
min_count = 3
[visits]
lateness = "15m"  # longer than a test, so that its pauses do not make events late
customer_key = "the same in both runs"
""" + "".join(
    f'[[alerts.watch]]\nname = "at {count}"\nitems = {json.dumps(PLANTED)}\ncount = {count}\n'
    for count in WATCHED
)


@cache
def events():
    return list(CHAIN.events(1))


def instalments(count):
    """A simulated day in parts, with bad messages among it and every receipt delivered twice."""
    stream = []
    for number, event in enumerate(events()):
        stream += [(event, encode(event))] * (1 if isinstance(event, Read) else 2)
        if number % 100 == 0:
            stream.append((event, b'{"type": "sale", "id": "broken-%d"}' % number))
    return [stream[a:b] for a, b in pairwise(len(stream) * n // count for n in range(count + 1))]


def assert_same_as_undisturbed(disturbed, deploy):
    """Read the same topics under another name, with nothing going wrong."""
    calm = deploy(SETTINGS, inputs=disturbed.inputs)
    for command in [site.start("run", "--until-end") for site in (disturbed, calm)]:
        command.wait()

    assert disturbed.window() == calm.window()
    assert len(calm.window()["all"][0]) == len(calm.transactions())
    assert disturbed.history() == calm.history()
    assert disturbed.last_snapshot() == calm.last_snapshot()
    assert calm.last_snapshot()["patterns"]
    assert rejects(disturbed) == rejects(calm) != []
    alerts = disturbed.published("alerts")
    assert set(Counter((alert["id"], alert["state"]) for alert in alerts).values()) == {1}
    assert fired(alerts, "watch") == fired(calm.published("alerts"), "watch")
    assert len(fired(alerts, "watch")) == len(WATCHED)
    assert fired(alerts, "unsold_exit") == fired(calm.published("alerts"), "unsold_exit")
    print(f"{len(calm.history())} transactions, {len(rejects(calm))} rejects, {len(alerts)} alerts")


def rejects(site):
    return sorted(site.published("rejects"), key=lambda reject: reject["source"])


def fired(alerts, kind):
    return {alert["id"] for alert in alerts if (alert["kind"], alert["state"]) == (kind, "firing")}
