from datetime import timedelta

import pytest

from basketwatch.events.types import Read
from basketwatch.master.calendar import Calendar, Hours, Promotion
from basketwatch.master.data import MasterData
from tests.alerts.test_drift import EMERGED, FADED, LATER, after, daily
from tests.alerts.test_silence import FIRED, RESOLVED, but, reads
from tests.alerts.watching import DAY, HOUR, MINUTE, Watcher, repeats, trade
from tests.visits.scenes import at, in_order

HOLIDAY, STORES = 9 * DAY, ["ginza", "umeda", "sakae"]


def local(seconds):
    return at(seconds).replace(tzinfo=None)


def closed(start, end, *stores):
    hours = Hours(closed=True, start=local(start), end=local(end), stores=frozenset(stores))
    return MasterData(calendar=Calendar([hours]))


def chain(days=11, stores=STORES):
    return in_order(*(trade(days, 100, store) for store in stores))


def without(events, store, start, end):
    return [e for e in events if e.store != store or not at(start) <= e.time < at(end)]


@pytest.mark.parametrize("start", [HOLIDAY, HOLIDAY + 4 * HOUR])
def test_a_closed_store_raises_no_silence_and_an_open_one_does(start):
    events = without(chain(), "umeda", start, HOLIDAY + 12 * HOUR)
    assert Watcher(closed(start, HOLIDAY + 12 * HOUR, "umeda")).feed(events).alerts == []
    (alert,) = Watcher(closed(start, HOLIDAY + 12 * HOUR, "ginza")).feed(events).fired()
    assert alert.store == "umeda"


def test_nor_do_its_antennas_though_one_of_them_still_reads_the_shelves():
    door = but(reads("door", 11), HOLIDAY, HOLIDAY + DAY)
    events = in_order(but(trade(11, 100), HOLIDAY, HOLIDAY + DAY), door, reads("shelf", 11))
    assert len(Watcher().feed(events).fired()) == 2
    assert Watcher(closed(HOLIDAY, HOLIDAY + 12 * HOUR)).feed(events).alerts == []


def test_goods_that_leave_a_closed_store_are_not_put_down_to_its_tills():
    times = [HOLIDAY + 3 * HOUR + n * 20 * MINUTE for n in range(4)]
    taken = [Read("ginza", at(time), f"tag-{time}", "exit", item="coat") for time in times]
    events = in_order(trade(9, 100), taken, trade(1, 100, first_day=10))
    alerts = Watcher(closed(HOLIDAY - HOUR, HOLIDAY + 12 * HOUR)).feed(events).fired()
    assert [alert.kind for alert in alerts] == ["unsold_exit"] * 4


def test_a_store_that_stays_silent_after_its_closure_is_reported():
    watcher = Watcher(closed(HOLIDAY, HOLIDAY + 3 * HOUR)).feed(trade(9, 100))
    assert watcher.idle(17 * HOUR).alerts == []
    assert watcher.idle(HOUR).story() == [FIRED]


def test_a_closure_that_is_taken_back_counts_at_once():
    watcher = Watcher(closed(HOLIDAY, HOLIDAY + DAY)).feed(trade(9, 100)).idle(17 * HOUR)
    watcher.master = MasterData()
    watcher.restart()
    assert watcher.idle(HOUR).story() == [FIRED]


@pytest.mark.parametrize("start", [HOLIDAY, HOLIDAY + 4 * HOUR])
def test_a_day_on_which_all_stores_are_quiet_is_one_alert_live_or_replayed(start):
    events = but(chain(), start, HOLIDAY + DAY)
    live = Watcher().feed(but(events, start, 99 * DAY))
    for _ in range(6 * 24 if start == HOLIDAY else 6 * 8):
        live.idle(10 * MINUTE)
    live.restart()
    assert [standing.alert.store for standing in live.engine.active_alerts()] == [None]
    live.feed(but(events, 0, start))
    replayed = Watcher().feed(events)
    assert live.story() == replayed.story() == [FIRED, RESOLVED]
    assert live.alerts[0].id == replayed.alerts[0].id
    assert replayed.alerts[0].message.startswith("No store has sent a receipt for")


def test_it_is_one_alert_too_if_one_store_opens_hours_before_the_others():
    others = [trade(9, 100, store) for store in STORES[1:]]
    late = [e for one in others for e in one if e.time.hour >= at(4 * HOUR).hour]
    watcher = Watcher().feed(in_order(trade(9, 100), late))
    for _ in range(6 * 24):
        watcher.idle(10 * MINUTE)
    (alert,) = watcher.alerts
    assert alert.store == "ginza"
    assert "No other store is heard either" in alert.message


def test_a_store_that_does_not_come_back_with_the_others_has_its_own_alert():
    events = without(but(chain(15), HOLIDAY, HOLIDAY + DAY), "umeda", HOLIDAY, 99 * DAY)
    alerts = Watcher().feed(events).fired()
    assert [alert.store for alert in alerts] == [None, "umeda"]
    assert at(HOLIDAY + DAY) < alerts[1].time < at(HOLIDAY + DAY + 2 * HOUR)


def promoted(first, last, *items, stores=()):
    days = {"first": at(first * DAY).date(), "last": at(last * DAY).date()}
    one = Promotion(name="Camp", items=frozenset(items), stores=frozenset(stores), **days)
    return MasterData(calendar=Calendar(promotions=[one]))


@pytest.mark.parametrize(
    ("master", "is_news"),
    [
        (promoted(9, 10, "tent"), False),
        (promoted(9, 10, stores=["ginza"]), False),
        (promoted(9, 10, "kettle"), True),
        (promoted(9, 10, "tent", stores=["umeda"]), True),
        (promoted(2, 5, "tent"), True),
        (promoted(-60, 60, "tent"), True),
    ],
)
def test_a_rise_that_a_promotion_explains_says_so_and_is_no_news(master, is_news):
    watcher = after(trade(13), repeats(20, LATER, "hat", "tent"), master=master)
    assert watcher.story() == [(EMERGED, "firing"), (EMERGED, "resolved")]
    assert [alert.is_news for alert in watcher.alerts] == [is_news] * 2
    note = 'The promotion "Camp" (11 Mar to 12 Mar) explains this.'
    assert watcher.alerts[0].message.endswith(note) != is_news


@pytest.mark.parametrize(("last", "is_news"), [(8, False), (30, True)])
def test_nor_is_the_fall_at_its_end_though_a_fall_while_it_runs_is(last, is_news):
    events = trade(12), daily(range(9), "hat", "tent")
    (alert,) = after(*events, master=promoted(0, last, "tent")).fired()
    assert (alert.kind, alert.is_news) == (FADED, is_news)
    assert alert.time - at(9 * DAY) < timedelta(days=2)
