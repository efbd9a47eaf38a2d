from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from basketwatch.events.types import Line, Read, Sale
from tests.alerts.watching import DAY, HOUR, MINUTE, Watcher, trade
from tests.visits.scenes import at, in_order

FIRED, RESOLVED = ("silence", "firing"), ("silence", "resolved")
STOP = 3 * DAY + 2 * HOUR


def busy(days, **more):
    return trade(days, per_day=150, **more)


def reads(place, days):
    times = (day * DAY + n * 4 * MINUTE for day in range(days) for n in range(150))
    return [Read("ginza", at(time), f"tag-{place}", "other", place) for time in times]


def but(events, start, end):
    return [event for event in events if not at(start) <= event.time < at(end)]


def test_a_tick_reports_tills_that_stop_and_the_next_receipt_resolves_it():
    watcher = Watcher().feed(but(busy(4), STOP, 9 * DAY))
    assert watcher.idle(15 * MINUTE).story() == []
    assert watcher.idle(30 * MINUTE).story() == [FIRED]
    assert watcher.alerts[0].message == (
        "The tills at ginza sent no receipt for 30 minutes from 12:00 UTC on 5 Mar, "
        "at a time that is normally busy."
    )
    assert watcher.feed(but(busy(4), 0, STOP + HOUR)).story() == [FIRED, RESOLVED]


def test_a_replay_gives_the_same_alerts_as_ticks_do():
    events = but(busy(4), STOP, STOP + HOUR)
    live = Watcher().feed(but(events, STOP, 9 * DAY)).idle(HOUR).feed(but(events, 0, STOP))
    assert Watcher().feed(events).alerts == live.alerts != []


def test_stores_that_must_wait_their_turn_to_be_judged_get_the_same_alerts(monkeypatch):
    """Three stop together, and the input ends when their silence has just become too long."""
    stopped = [but(busy(4, store=store), STOP, 9 * DAY) for store in "abc"]
    events = in_order(*stopped, but(busy(4, store="d"), STOP + 45 * MINUTE, 9 * DAY))
    at_once = Watcher().feed(events).finish().alerts
    monkeypatch.setattr("basketwatch.engine.store_alerts._FEWEST_JUDGED", 1)
    in_turn = Watcher().feed(events)
    assert len(in_turn.alerts) < len(at_once) == 3
    in_turn.restart()
    assert in_turn.finish().alerts == at_once


def test_nights_and_a_weekly_closing_day_are_normal():
    weeks = [e for first in (0, 7, 14) for e in busy(6, first_day=first)]
    assert Watcher().feed(weeks).alerts == []


def test_a_store_that_does_not_open_on_a_working_day_is_reported():
    assert Watcher().feed(busy(9)).idle(16 * HOUR).story() == [FIRED]


def test_the_change_from_summer_time_moves_the_opening_hours():
    zone = ZoneInfo("Europe/Berlin")
    opens = [datetime(2026, 10, 15, 9, tzinfo=zone) + timedelta(days) for days in range(13)]
    times = [(day + timedelta(minutes=4 * n)).astimezone(UTC) for day in opens for n in range(100)]
    sales = [Sale(str(time), "mitte", time, [Line("a")]) for time in times]
    assert Watcher(classes={"timezone": zone.key}).feed(sales).alerts == []
    assert Watcher().feed(sales).fired("silence")


def test_a_quiet_store_may_pause_for_hours():
    assert Watcher().feed(but(trade(5, per_day=15), STOP, STOP + 3 * HOUR)).alerts == []


def test_one_dead_antenna_is_named():
    events = in_order(busy(4), reads("door", 4), but(reads("room-2", 4), STOP, STOP + 2 * HOUR))
    watcher = Watcher().feed(events)
    assert watcher.story() == [FIRED, RESOLVED]
    assert watcher.alerts[0].figures["source"] == "room-2"


def test_all_antennas_or_a_whole_store_going_quiet_is_one_alert():
    antennas = but(reads("door", 4) + reads("room-2", 4), STOP, STOP + 3 * HOUR)
    (alert,) = Watcher().feed(in_order(busy(4), antennas)).fired()
    assert alert.figures["source"] == "antennas"
    (alert,) = Watcher().feed(in_order(but(busy(4), STOP, STOP + 3 * HOUR), antennas)).fired()
    assert "closed or offline" in alert.message


def test_a_store_that_is_gone_for_good_resolves_and_leaves_nothing_behind():
    watcher = Watcher(mining={"window": "2d"}).feed(but(busy(4), STOP, 9 * DAY))
    for _ in range(40):
        watcher.idle(DAY)
    watcher.restart()
    assert watcher.story() == [FIRED, RESOLVED]
    assert not [key for key in watcher.disk if key[1] == "ginza"]


def test_tills_that_keep_failing_do_not_flap():
    events = busy(4)
    for hour in range(2):
        events = but(events, STOP + hour * HOUR, STOP + hour * HOUR + 50 * MINUTE)
    assert Watcher().feed(events).story() == [FIRED, RESOLVED]
    assert Watcher(rest="0s").feed(events).story() == [FIRED, RESOLVED] * 2


def test_a_snoozed_cause_stays_quiet_and_answers_survive_a_restart():
    events = but(but(busy(5), STOP, STOP + HOUR), STOP + DAY, STOP + DAY + 2 * HOUR)
    assert len(Watcher().feed(events).fired()) == 2
    watcher = Watcher().feed(but(events, STOP, 9 * DAY)).idle(HOUR)
    (alert,) = watcher.alerts
    assert watcher.engine.acknowledge(alert.id)
    assert watcher.engine.snooze(alert.id, 2 * DAY)
    assert not watcher.engine.acknowledge("unknown")
    assert not watcher.engine.snooze("unknown", 1)
    watcher.restart()
    (standing,) = watcher.engine.active_alerts()
    assert (standing.alert, standing.acknowledged) == (alert, True)
    assert standing.snoozed_until > at(STOP + 2 * DAY)
    assert watcher.feed(but(events, 0, STOP)).story() == [FIRED, RESOLVED]
    assert watcher.engine.active_alerts() == []
