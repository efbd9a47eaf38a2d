import pytest

from basketwatch.master.data import MasterData, Product
from tests.alerts.watching import DAY, HOUR, MINUTE, Watcher, repeats, trade
from tests.visits.scenes import at, in_order, sale

EMERGED, FADED = "pattern_emerged", "pattern_faded"
LATER = 9 * DAY


def after(*events, **settings):
    return Watcher(silence={"enabled": False}, **settings).feed(in_order(*events)).finish()


def daily(days, *items, count=25, **fields):
    return [e for day in days for e in repeats(count, day * DAY, *items, **fields)]


def test_a_new_combination_is_one_alert_raised_by_its_eighth_receipt_and_it_resolves():
    names = MasterData({code: Product(code, code.title()) for code in ("hat", "map", "tent")})
    watcher = after(trade(13), repeats(20, LATER, "hat", "map", "tent"), master=names)
    assert watcher.story() == [(EMERGED, "firing"), (EMERGED, "resolved")]
    alert = watcher.alerts[0]
    assert (alert.store, alert.items) == ("ginza", ["hat", "map", "tent"])
    assert alert.message.startswith("Buying Hat, Map and Tent together has become common at ginza")
    assert alert.time == at(LATER + 1 + (alert.figures["count"] - 1) * 20 * MINUTE)
    assert alert.figures["count"] == 8


def test_quiet_stores_do_not_hide_it_though_they_sell_the_pair_every_day():
    others = [
        trade(10, 10, f"s{n}") + daily(range(10), "hat", "map", count=5, store=f"s{n}")
        for n in range(15)
    ]
    (alert,) = after(trade(10), *others, repeats(20, LATER, "hat", "map")).alerts
    assert alert.store == "ginza"


def test_a_change_in_every_store_is_one_alert_for_the_chain():
    stores = [
        trade(10, 20, f"s{n}") + repeats(20, LATER, "hat", "map", store=f"s{n}") for n in range(6)
    ]
    (alert,) = after(*stores).alerts
    assert (alert.store, alert.figures["stores"]) == (None, 6)


def test_a_store_with_no_past_is_judged_by_that_of_the_chain():
    (alert,) = after(trade(10), repeats(20, LATER, "hat", "map", store="new")).fired()
    assert alert.store == "new"
    assert "against none of 480 in all stores" in alert.message


def test_receipts_that_are_days_late_are_no_news():
    assert after(trade(10)).feed(repeats(20, 6 * DAY, "hat", "map")).finish().alerts == []


def test_one_customers_habit_is_no_pattern():
    assert after(trade(10), repeats(20, LATER, "hat", "map", customer="regular")).alerts == []


def test_two_sizes_of_one_style_are_no_combination():
    sizes = MasterData({code: Product(code, style="jeans") for code in ("jeans-s", "jeans-m")})
    assert after(trade(10), repeats(20, LATER, "jeans-s", "jeans-m"), master=sizes).alerts == []


def test_one_item_that_everybody_adds_to_their_basket_is_no_combination():
    events = trade(10, per_day=200)
    for event in events[-200:]:
        event.lines += sale("", 0, "free gift").lines
    assert after(events).alerts == []


@pytest.mark.parametrize(("before", "alerts"), [(["plums", "milk"], 0), (["plums", "hat"], 1)])
def test_a_rising_item_beside_a_staple_is_news_only_if_they_were_apart_before(before, alerts):
    events = trade(10, per_day=200)
    for event in events[::4]:
        event.lines += sale("", 0, "milk").lines
    earlier = daily(range(9), *before, count=1)
    assert len(after(events, earlier, repeats(20, LATER, "plums", "milk")).alerts) == alerts


def test_a_rush_of_ordinary_trade_or_a_new_store_is_no_change():
    rush = trade(1, 1500, first_day=9), trade(2, 300, "new", first_day=8)
    assert after(trade(9), *rush).alerts == []


def test_what_happens_every_week_is_news_only_once():
    assert len(after(trade(26), daily((9, 16, 23), "hat", "map")).fired()) == 1


def test_a_combination_that_stops_fades_and_resolves_when_it_is_back():
    watcher = after(trade(14), daily([*range(9), 12, 13], "hat", "map", "tent"))
    assert watcher.story() == [(FADED, "firing"), (FADED, "resolved")]
    assert watcher.alerts[0].items == ["hat", "map", "tent"]
    assert watcher.alerts[0].time < at(10 * DAY)


def test_nothing_fades_while_the_store_is_shut():
    watcher = after(trade(9), daily(range(9), "hat", "map"))
    assert watcher.idle(DAY).idle(DAY).alerts == []


@pytest.mark.parametrize("window", ["1d", "7d", 300])
def test_a_short_window_has_a_short_recent_period(window):
    day = [sale(f"r{n}", n * 2 * MINUTE, f"a{n % 7}", f"b{n % 11}") for n in range(700)]
    planted = repeats(20, 22 * HOUR, "hat", "map", every=MINUTE)
    (alert,) = after(day, planted, mining={"window": window}).fired()
    assert alert.items == ["hat", "map"]


def test_bulk_orders_are_left_out():
    assert after(trade(10), repeats(12, LATER, *map(str, range(2000)))).alerts == []


def test_switching_the_rule_off_resolves_its_alerts():
    watcher = Watcher().feed(in_order(trade(10), repeats(20, LATER, "hat", "map")))
    watcher.settings = Watcher(patterns={"enabled": False}).settings
    watcher.restart()
    assert watcher.idle(HOUR).story() == [(EMERGED, "firing"), (EMERGED, "resolved")]
