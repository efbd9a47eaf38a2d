from msgspec import json, structs

from basketwatch.engine.output import Transaction
from basketwatch.engine.snapshot import DETAILED, Pattern, Snapshot
from basketwatch.visits.records import Retract
from tests.visits.scenes import at


def pattern(item):
    return Pattern(items=(item,), tried=(), count=1, total=2, support=0.5, lift=1, utility=0)


def test_what_is_kept_of_a_flood_is_bounded(server):
    server.shop.visit("ginza", ["belt"])
    monitor = server.services.monitor
    snapshot = next(one for one in reversed(server.shop.published) if isinstance(one, Snapshot))
    many = range(DETAILED + 1000)
    monitor.show([structs.replace(snapshot, patterns=[pattern(str(n)) for n in many])])
    monitor.show([Transaction(str(n), "ginza", at(n), "", ("a",) * 999, (), ()) for n in many])
    kept = server.ask("/api/snapshot")[1]
    assert (len(kept["patterns"]), kept["pattern_count"]) == (DETAILED, len(many))
    assert len(json.encode(server.ask("/api/status")[1])) < 100_000


def test_a_retracted_visit_leaves_the_latest(server):
    monitor = server.services.monitor
    monitor.show([Transaction("r-1", store, at(0), "", ("a",), (), (1,)) for store in "xy"])
    monitor.show([Retract("all", "x", "r-1")])
    assert [visit.store for visit in monitor.latest()] == ["y"]
