from datetime import timedelta
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json, structs

from basketwatch.engine.output import Reject, Transaction
from basketwatch.engine.snapshot import DETAILED, Pattern, Snapshot
from basketwatch.visits.records import Retract
from basketwatch.web import history
from tests.visits.scenes import at


def pattern(item, support=0.5):
    return Pattern(items=(item,), tried=(), count=1, total=2, support=support, lift=1, utility=0)


@given(st.lists(st.dictionaries(st.sampled_from("abcd"), st.sampled_from([0.25, 0.5])), max_size=9))
def test_history_gives_each_kept_snapshots_support_or_a_gap(snapshots):
    points = []
    for second, supports in enumerate(snapshots):
        points = history.extended(points, at(second), [pattern(*s) for s in supports.items()], 5)
    kept = [snapshots[(point.time - at(0)).seconds] for point in points]
    expected = [[supports.get(item, np.nan) for supports in kept] for item in "abcd"]
    np.testing.assert_equal(history.supports(points, list(map(pattern, "abcd"))), expected)
    assert len(points) == min(len(snapshots), 5)


def test_a_long_history_stays_spread_from_the_first_snapshot_to_the_last():
    points = []
    for hour in range(1001):
        points = history.extended(points, at(3600 * hour), [], 21)
    times = [point.time for point in points]
    assert (times[0], times[-1], len(times)) == (at(0), at(3600 * 1000), 21)
    assert max(b - a for a, b in pairwise(times)) < timedelta(hours=2 * 50)


def test_what_is_kept_of_a_flood_is_bounded(server):
    alert, monitor = server.shop.raise_alert(), server.services.monitor
    snapshot = next(one for one in reversed(server.shop.published) if isinstance(one, Snapshot))
    many = range(DETAILED + 1000)
    monitor.show([structs.replace(snapshot, patterns=[pattern(str(n)) for n in many])])
    monitor.show([Reject(str(n), "x" * 1000, "y" * 1000) for n in many])
    monitor.show([structs.replace(alert, id=str(n), state="resolved") for n in many])
    monitor.show([Transaction(str(n), "ginza", at(n), "", ("a",) * 999, (), ()) for n in many])
    kept = json.decode(monitor.snapshots["all"].document())
    assert (len(kept["patterns"]), kept["pattern_count"]) == (DETAILED, len(many))
    assert monitor.rejects()["count"] == len(many)
    assert len(monitor.alerts.document()["resolved"]) == 500
    assert len(json.encode([monitor.rejects(), monitor.status()])) < 100_000


def test_a_retracted_visit_leaves_the_latest(server):
    monitor = server.services.monitor
    monitor.show([Transaction("r-1", store, at(0), "", ("a",), (), (1,)) for store in "xy"])
    monitor.show([Retract("all", "x", "r-1")])
    assert [visit.store for visit in monitor.status()["latest"]] == ["y"]
