import pytest

from tests.alerts.watching import HOUR, MINUTE, Watcher
from tests.visits.scenes import at, in_order, sale, stay

NOON = 4 * HOUR


def usual(minutes, count=12):
    starts = range(-count * HOUR, 0, HOUR)
    return [stay(f"x#{t}", t, t + minutes * MINUTE, every=20) for t in starts]


def played(*groups, **alerts):
    watcher, events = Watcher(**alerts), in_order(*groups, sale("last", NOON + 3 * HOUR, "x"))
    for start in range(0, len(events), 50):
        watcher.feed(events[start : start + 50]).restart()
    return watcher.finish()


def tried(tag, minutes):
    return stay(tag, NOON, NOON + minutes * MINUTE, place="3", every=20)


def test_a_stay_is_long_by_the_store_s_own_standard():
    long = tried("jeans#1", 30), tried("tee#1", 30)
    watcher = played(*usual(4), *long)
    assert watcher.story() == [("long_stay", "firing"), ("long_stay", "resolved")]
    assert watcher.alerts[0].tried == ["jeans", "tee"]
    assert watcher.alerts[0].message == (
        "Fitting room 3 at ginza has been in use for 17 minutes, with jeans and tee. "
        "Nine in ten fittings there end within 4 minutes."
    )
    assert played(*usual(20), *long).alerts == []
    assert played(*usual(4), *long, long_stay={"enabled": False}).alerts == []


@pytest.mark.parametrize("sold", [True, False])
def test_a_garment_that_outlasts_those_that_came_in_with_it_was_left_behind(sold):
    paid = [sale("r", NOON + 6 * MINUTE, "jeans#1")] * sold
    watcher = played(*usual(4), tried("jeans#1", 4), tried("tee#1", 40), paid)
    assert watcher.story() == [("left_behind", "firing"), ("left_behind", "resolved")]
    fired, resolved = watcher.alerts
    assert (fired.tried, fired.figures["room"]) == (["tee"], "3")
    assert fired.message.startswith("Tee was left in fitting room 3 at ginza, after a fitting")
    assert resolved.message == "Fitting room 3 at ginza has been cleared."


def test_a_garment_is_left_behind_though_its_reader_uploads_half_an_hour_at_once():
    """By then a later customer has come and gone."""
    later = stay("scarf#1", NOON + 15 * MINUTE, NOON + 20 * MINUTE, "3")
    room, back = in_order(tried("jeans#1", 4), tried("tee#1", 40), later), at(NOON + 28 * MINUTE)
    tills = [sale(str(time), time, "tea") for time in range(0, int(NOON + HOUR), 60)]
    watcher = Watcher().feed(in_order(*usual(4), [one for one in tills if one.time <= back]))
    watcher.feed([read for read in room if read.time <= back])
    watcher.feed([event for event in in_order(room, tills) if event.time > back]).finish()
    assert [(alert.kind, alert.tried) for alert in watcher.fired()] == [("left_behind", ["tee"])]


def test_a_lone_garment_is_left_behind_once_it_outlasts_the_longest_fitting():
    story = played(*usual(4), tried("tee#1", 90)).story()
    assert [kind for kind, state in story if state == "firing"] == ["long_stay", "left_behind"]
    assert [state for _, state in story].count("resolved") == 2


def test_a_garment_that_is_cleared_in_minutes_raises_nothing():
    assert played(*usual(4), tried("jeans#1", 4), tried("tee#1", 12)).alerts == []
