from decimal import Decimal

import pytest

from basketwatch.alerts.exits import MAX_PASSAGES
from basketwatch.events.types import Line, Read
from basketwatch.master.data import MasterData, Product
from tests.alerts.watching import DAY, HOUR, MINUTE, Watcher, repeats
from tests.visits.scenes import at, in_order, sale, stay, void

FIRED, RESOLVED = ("unsold_exit", "firing"), ("unsold_exit", "resolved")


def leaves(tag, seconds, rssi=None):
    return stay(tag, seconds, seconds + 1, "door", zone="exit", rssi=rssi, every=1)


def refund(tag, seconds, *others):
    return sale("refund", seconds, Line(tag.split("#")[0], Decimal(-1), epc=tag), *others)


def tills(start=0, minutes=60):
    return repeats(minutes, start, "socks", every=MINUTE)


def paid(seconds, skew=0):
    """A customer who pays for a tag, and leaves with it a minute later."""
    tag = f"cap#{seconds}"
    return [sale(tag, seconds, tag), *leaves(tag, seconds + 60 + skew)]


def after(*events, **settings):
    return Watcher(**settings).feed(in_order(*events)).finish()


def test_tags_that_leave_together_unpaid_are_one_alert_with_names_and_value():
    products = {
        "jeans": Product("jeans", "Slim jeans", price=Decimal(59)),
        "belt": Product("belt", "Leather belt", price=Decimal(19)),
    }
    events = tills(), paid(100), leaves("jeans#1", 300), leaves("belt#1", 302), paid(500)
    (alert,) = after(*events, master=MasterData(products)).alerts
    assert alert.message == (
        "Leather belt and Slim jeans left ginza at 10:05 UTC on 2 Mar with no sale "
        "(2 tags worth 78.00)."
    )
    assert (alert.store, alert.items, alert.time) == ("ginza", ["belt", "jeans"], at(900))


def test_a_tick_raises_it_when_no_event_follows_and_it_resolves_in_a_day():
    watcher = Watcher().feed(leaves("jeans#1", 0))
    assert watcher.idle(9 * MINUTE).story() == []
    assert watcher.idle(HOUR).story() == [FIRED]
    assert watcher.idle(DAY).story() == [FIRED, RESOLVED]
    assert watcher.alerts[0].id == watcher.alerts[1].id


@pytest.mark.parametrize(
    "innocent",
    [
        pytest.param([sale("r", 200, "jeans#1")], id="sold by tag"),
        pytest.param([sale("r", 200, "jeans")], id="sold by barcode"),
        pytest.param([sale("r", -DAY, "jeans#1", store="umeda")], id="sold by another store"),
        pytest.param([refund("jeans#1", 500)], id="brought back, though its sale is unknown"),
        pytest.param([sale("r", 500, Line("jeans", Decimal(-1)))], id="brought back by barcode"),
        pytest.param(
            [sale("r", 50, "jeans#1"), sale("s", 90, "jeans#1"), void("r", 99)], id="rung up again"
        ),
        pytest.param([sale("r", 700, "jeans#1")], id="late receipt"),
        pytest.param([sale("r", 700, "jeans")], id="late receipt by barcode"),
        pytest.param([sale("r", -20 * DAY, "jeans#1")], id="worn back in"),
        pytest.param([sale("r", 50, "jeans#1"), refund("jeans#1", 99, "jeans#1")], id="repriced"),
        pytest.param(
            [sale("r", 50, "jeans#1"), refund("jeans#1", 99), void("refund", 150)], id="kept"
        ),
        pytest.param(leaves("jeans#1", 600) + leaves("jeans#1", 1500), id="display"),
        pytest.param(stay("jeans#1", 400, 400, zone="shelf"), id="back on a shelf"),
        pytest.param(stay("jeans#1", 400, 460), id="on to a fitting room"),
    ],
)
def test_no_alert_for(innocent):
    assert after(tills(), leaves("jeans#1", 300), innocent).alerts == []


@pytest.mark.parametrize(
    "sold",
    [
        pytest.param([sale("r", 100, "jeans#2")], id="another piece"),
        pytest.param([sale("r", 100, "jeans#1"), void("r", 150)], id="voided"),
        pytest.param([sale("r", 100, "jeans#1"), refund("jeans#1", 150)], id="refunded"),
        pytest.param([sale("r", 100, "jeans"), void("r", 150)], id="voided barcode"),
        pytest.param([sale("r", 100, "jeans", store="umeda")], id="another store's barcode"),
    ],
)
def test_these_sales_excuse_nothing(sold):
    assert after(tills(), sold, leaves("jeans#1", 300)).story() == [FIRED]


def test_a_faint_read_is_a_tag_near_the_door():
    sold = [sale("r", 10, "belt#1"), *leaves("belt#1", 60, rssi=-50)]
    events = tills(), sold, leaves("near#1", 300, rssi=-70), leaves("jeans#1", 400, rssi=-54)
    assert [alert.items for alert in after(*events).alerts] == [["jeans"]]


def test_another_retailers_tag_is_ignored_when_there_is_a_catalog():
    foreign = Read("ginza", at(300), "3034257BF400B7800004CB2F", "exit")
    assert after(tills(), foreign).story() == [FIRED]
    assert after(tills(), foreign, master=MasterData({"jeans": Product("jeans")})).story() == []


def test_a_receipt_uploaded_hours_late_resolves_it():
    watcher = Watcher().feed(in_order(tills(minutes=180), leaves("jeans#1", 300))).idle(1)
    watcher.feed([sale("late", 200, "jeans#1")])
    assert watcher.story() == [FIRED, RESOLVED]
    assert "paid for" in watcher.alerts[1].message


def test_a_backlog_of_reads_waits_for_the_backlog_of_receipts():
    watcher = Watcher().feed(tills(minutes=5)).idle(2 * HOUR)
    watcher.feed(leaves("jeans#1", 900)).idle(30).feed([sale("r", 800, "jeans#1")])
    assert watcher.idle(HOUR).alerts == []


def test_a_till_outage_is_one_silence_and_no_theft():
    shoppers = [leaves(f"jeans#{n}", 700 + n * 200) for n in range(33)]
    watcher = after(tills(minutes=10), *shoppers, tills(7050), leaves("belt#1", 9000))
    assert watcher.story() == [("silence", "firing"), ("silence", "resolved"), FIRED]
    assert watcher.alerts[2].items == ["belt"]


def test_one_till_of_several_that_stops_reporting_is_one_alert():
    shoppers = [leaves(f"jeans#{n}", 100 + n * 90) for n in range(60)]
    watcher = after(tills(minutes=240), *shoppers)
    assert watcher.story() == [FIRED, RESOLVED]
    assert "not reporting" in watcher.alerts[0].message


def test_a_flood_of_tags_is_bounded_and_then_forgotten():
    flood = [Read("ginza", at(n / 10), f"t{n}", "exit", item="a") for n in range(2 * MAX_PASSAGES)]
    watcher = Watcher().feed(flood).idle(2 * DAY)
    watcher.restart()
    assert len(watcher.alerts) <= 2
    assert not [key for key in watcher.disk if key[0] == "passage"]


def test_it_can_be_switched_off():
    assert after(leaves("jeans#1", 0), unsold_exit={"enabled": False}).alerts == []
