"""`watch`, `high_value` and `low_conversion`."""

import pytest

from basketwatch.master.data import MasterData, Product
from tests.alerts.watching import DAY, HOUR, MINUTE, Watcher, repeats
from tests.visits.scenes import at, configured, in_order, sale, stay, void


def watching(mining=None, **rule):
    return Watcher(mining=mining, watch=[{"name": "Camping", "items": ["hat", "map"], **rule}])


def states(watcher):
    return [alert.state for alert in watcher.alerts]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"count": 5}, "has reached 5 visits (5 visits in the window)."),
        ({"utility": "100"}, "has reached 100.00 in sales (100.00 over 5 visits in the window)."),
    ],
)
def test_a_watch_fires_on_the_receipt_that_crosses_it_even_below_the_floor(rule, words):
    (alert,) = watching(**rule).feed(repeats(9, 0, "hat", "map", "tent")).alerts
    assert alert.message == f"Camping: buying hat and map together {words}"
    assert alert.time == at(1 + 4 * 20 * MINUTE)


def test_support_is_exact_and_over_the_classes_that_have_the_items():
    elsewhere = repeats(50, 0, "hat", store="umeda", every=1)
    events = in_order(elsewhere, repeats(18, 0, "map", every=1), repeats(9, 100, "hat", "map"))
    (alert,) = watching({"min_count": 2}, support=0.28).feed(events).alerts
    assert (alert.figures["count"], alert.figures["total"]) == (7, 25)


def test_a_watch_for_one_store_counts_no_other():
    events = in_order(repeats(9, 0, "hat", "map", store="umeda"), repeats(2, 0, "hat", "map"))
    assert watching(count=3, store="ginza").feed(events).finish().alerts == []


def test_a_watch_does_not_flap_at_its_threshold_and_resolves_as_the_window_moves_on():
    events = repeats(10, 0, "hat", "map", every=MINUTE)
    watcher = watching({"window": "1d"}, count=10).feed(events).idle(MINUTE)
    assert states(watcher.feed([void(events[0].id, HOUR)]).idle(HOUR)) == ["firing"]
    watcher.restart()
    assert states(watcher.idle(DAY)) == ["firing", "resolved"]


def test_a_watch_from_below_waits_until_the_threshold_was_once_reached():
    watcher = watching({"window": "1d"}, count=5, below=True).feed(repeats(8, 0, "hat", "map"))
    assert watcher.idle(MINUTE).alerts == []
    watcher.restart()
    assert states(watcher.idle(DAY)) == ["firing"]
    assert states(watcher.feed(repeats(8, 2 * DAY, "hat", "map"))) == ["firing", "resolved"]


@pytest.mark.parametrize(
    "rule",
    [
        {"count": 1},
        {"items": ["a"]},
        {"items": ["a"], "count": 1, "support": 0.1},
        {"items": ["a"], "support": 5},
        {"items": ["a"], "utility": "nan"},
    ],
)
def test_a_watch_that_makes_no_sense_is_refused(rule):
    with pytest.raises(ValueError, match=r"watch needs|share"):
        configured(alerts={"watch": [{"name": "w", **rule}]})


def test_high_value_is_one_alert_for_a_combination_and_its_subsets():
    events = in_order(repeats(30, 0, "hat", "map", "tent"), repeats(3, 0, "hat", "map"))
    mining = {"min_count": 2, "window": "1d"}
    assert Watcher(mining=mining).feed(events).alerts == []
    watcher = Watcher(mining=mining, high_value={"utility": 300}).feed(events[:20])
    watcher.restart()
    (alert,) = watcher.feed(events[20:]).alerts
    assert (alert.items, alert.figures["utility"]) == (["hat", "map", "tent"], 30_000)
    assert "300.00 in sales over 10 visits" in alert.message
    assert states(watcher.idle(2 * DAY)) == ["firing", "resolved"]


def fittings(item, count, sold_in_ten, start=0):
    events = []
    for n in range(count):
        tag, time = f"{item}#{start}-{n}", start + n * 5 * MINUTE
        events += stay(tag, time, time + 20, place=item, every=10)
        events += [sale(tag, time + 100, tag)] if n % 10 < sold_in_ten else []
    return events


def test_a_style_that_is_tried_and_not_bought_is_one_alert_until_it_sells():
    sizes = {code: Product(code, code.title(), "cords") for code in ("cords-s", "cords-m")}
    poor = fittings("cords-s", 80, 1), fittings("cords-m", 80, 0)
    watcher = Watcher(MasterData(sizes), patterns={"enabled": False})
    watcher.feed(in_order(*poor, fittings("jeans", 80, 6), fittings("skirt", 80, 5)))
    (alert,) = watcher.alerts
    assert (alert.kind, alert.tried) == ("low_conversion", ["cords-m", "cords-s"])
    assert alert.message.startswith("Cords-M and Cords-S are often tried and seldom bought")
    watcher.restart()
    assert states(watcher.feed(fittings("cords-m", 150, 10, DAY))) == ["firing", "resolved"]


def test_an_item_is_compared_with_its_own_category():
    kinds = {"gown": "formal", "suit": "formal", "tee": "casual"}
    master = MasterData({code: Product(code, category=kind) for code, kind in kinds.items()})
    events = in_order(
        fittings("suit", 100, 1), fittings("tee", 200, 9, DAY), fittings("gown", 60, 1, 2 * DAY)
    )
    assert ["gown"] in [alert.tried for alert in Watcher().feed(events).fired("low_conversion")]
    assert Watcher(master).feed(events).fired("low_conversion") == []
