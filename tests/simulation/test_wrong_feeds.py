"""One kind of disorder at a time, through `replay` at its default settings."""

from datetime import timedelta
from decimal import Decimal
from itertools import product
from random import Random

import msgspec
import pytest

from basketwatch.alerts.drift import Drift
from basketwatch.alerts.exits import Exits
from basketwatch.alerts.silence import Silence
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Line, Read, Sale
from tests.cli.commands import Replayed
from tests.visits.scenes import at, in_order, sale, stay, void

MINUTE, HOUR, DAY = 60, 3600, 86400
ORDERS = pytest.mark.parametrize("order", [list, in_order], ids=["as they came", "by stamp"])


@pytest.fixture
def replay(tmp_path):
    def run(events, config="", **files):
        for name, text in {"c": config, **files}.items():
            (tmp_path / f"{name}.{'toml' if name == 'c' else 'csv'}").write_text(text)
        (tmp_path / "e.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
        return Replayed(tmp_path / "out", tmp_path / "e.jsonl", "--config", tmp_path / "c.toml")

    return run


def shifted(event, seconds):
    return msgspec.structs.replace(event, time=event.time + timedelta(seconds=seconds))


def trade(days, per_day=30, store="ginza", first=0):
    times = (day * DAY + n * 15 * MINUTE for day in range(days) for n in range(per_day))
    return [sale(f"r{first + t}", first + t, "tea", store=store) for t in times]


def window(result):
    return result.snapshots[-1]["transactions"]


def firing(result, kind=None):
    return [a for a in result.alerts if a["state"] == "firing" and kind in (None, a["kind"])]


def lines_rejected(result):
    return sorted(int(reject["source"].rpartition(":")[2]) - 1 for reject in result.rejects)


@pytest.mark.parametrize("days", [150, 20, -365])
@pytest.mark.parametrize("wrong", [[180], [1], [359], [357, 358, 359], [5, 100, 101, 102, 300]])
def test_a_few_wrong_dates_move_no_clock(replay, wrong, days):
    result = replay([shifted(e, days * DAY) if n in wrong else e for n, e in enumerate(trade(12))])
    assert lines_rejected(result) == wrong
    assert "check the clock of the till at 'ginza'" in result.rejects[0]["reason"]
    assert (window(result), result.alerts) == (360 - len(wrong), [])


def test_a_wrong_date_may_come_first(replay):
    result = replay([sale("wrong", 150 * DAY, "tea"), *trade(30)])
    assert (lines_rejected(result), window(result)) == ([0], 840)


@pytest.mark.parametrize("after", [8, 30, 600])
def test_a_real_pause_of_months_moves_the_clock(replay, after):
    result = replay(trade(20) + trade(20, first=150 * DAY)[:after])
    assert (result.rejects, window(result)) == ([], after)


def test_a_few_receipts_after_a_holiday_count_and_move_no_clock(replay):
    result = replay(trade(28) + trade(1, first=38 * DAY)[:3])
    assert (result.rejects, window(result)) == ([], 843)


@pytest.mark.parametrize("days", [3, 7, 30])
def test_a_shop_that_sells_seldom_loses_nothing(replay, days):
    assert replay([sale(str(n), n * days * DAY, "tea") for n in range(9)]).rejects == []


@pytest.mark.parametrize("disorder", [list.reverse, Random(0).shuffle])
def test_a_file_in_no_order_has_the_same_window(replay, disorder):
    events = trade(27)
    disorder(events)
    result = replay(events)
    assert (result.rejects, window(result)) == ([], 810)


@pytest.mark.parametrize("first", ["ginza", "umeda"])
def test_a_till_that_is_a_year_slow_holds_no_other_store(replay, first):
    pairs = zip(trade(40), trade(40, store="umeda", first=-365 * DAY), strict=True)
    result = replay([e for pair in pairs for e in sorted(pair, key=lambda e: e.store != first)])
    assert window(result) == 840
    assert len(result.snapshots) >= 39
    assert 1199 <= len(result.rejects) <= 1200
    (alert,) = firing(result)
    assert (alert["kind"], alert["store"], alert["figures"]["device"]) == (
        "clock",
        "umeda",
        "tills",
    )
    assert alert["figures"]["offset_seconds"] == pytest.approx(-365 * DAY, abs=DAY)


@pytest.mark.parametrize("days", [7, 150])
def test_a_till_that_jumps_ahead_for_good_takes_no_other_store_along(replay, days):
    umeda = [shifted(e, days * DAY * (n >= 600)) for n, e in enumerate(trade(40, store="umeda"))]
    result = replay([e for pair in zip(trade(40), umeda, strict=True) for e in pair])
    assert (len(result.rejects), window(result)) == (600, 840 + 8 * 30)
    assert [alert["store"] for alert in firing(result, "clock")] == ["umeda"]


@pytest.mark.parametrize("year", [1970, 2000])
def test_a_reader_that_has_lost_the_date_holds_no_other_store(replay, year):
    def read(event):
        return Read("umeda", event.time.replace(year=year), "a#1", "fitting", "room-7", "a")

    result = replay([e for receipt in trade(40) for e in (read(receipt), receipt)])
    assert (len(result.rejects), window(result)) == (1200, 840)
    assert "reader 'room-7' at 'umeda'" in result.rejects[-1]["reason"]
    assert [alert["figures"]["device"] for alert in firing(result)] == ["room-7"]


def shoppers(tagged, number=200, thefts=()):
    """Each tries two garments in one of three rooms. Most buy one, and leave with it.

    An item is tried only every two hours, so that its barcode is enough to tell who bought it.
    """
    random, events, expected = Random(0), [], []
    for n in range(number):
        start, length = n * 100, random.randint(60, 200)
        tags = [f"item-{serial % 151}#{serial}" for serial in (2 * n, 2 * n + 1)]
        for tag in tags:
            events += stay(tag, start, start + length, f"room-{n % 3}", every=10)
        paid, buys = start + length + random.randint(30, 360), n % 5 < 3 and n not in thefts
        items = sorted({tag.partition("#")[0] for tag in tags})
        bought = [tags[0].partition("#")[0]] * buys
        if buys:
            events.append(sale(f"r{n}", paid, tags[0] if tagged else bought[0]))
        if buys or n in thefts:
            events += stay(tags[0], paid + 40, paid + 41, "door", zone="exit", every=1)
        expected.append((bought, items))
    return in_order(events), sorted(expected)


def skewed(events, places, seconds):
    wrong = (isinstance(e, Read) and e.place.startswith(places) for e in events)
    return [
        shifted(e, seconds) if is_wrong else e for e, is_wrong in zip(events, wrong, strict=True)
    ]


@ORDERS
@pytest.mark.parametrize("tagged", [True, False], ids=["tags", "barcodes"])
@pytest.mark.parametrize(
    ("places", "seconds"),
    [*product(["", "room-1", "door"], [-900, 900]), ("", -90), ("", 600), ("door", -180)],
)
def test_skew_of_up_to_15_minutes_changes_nothing(replay, seconds, places, tagged, order):
    events, expected = shoppers(tagged, thefts=[152])
    result = replay(order(skewed(events, places, seconds)))
    assert sorted((one["items"], one["tried"]) for one in result.transactions) == expected
    assert [alert["kind"] for alert in firing(result)] == ["unsold_exit"]


@ORDERS
@pytest.mark.parametrize("place", ["room-1", "door"])
@pytest.mark.parametrize("minutes", [-540, -25, 25, 60])
def test_more_skew_raises_one_alert_that_names_the_reader(replay, minutes, place, order):
    result = replay(order(skewed(shoppers(tagged=True)[0], place, minutes * MINUTE)))
    (alert,) = firing(result, "clock")
    assert (alert["store"], alert["figures"]["device"]) == ("ginza", place)
    assert alert["figures"]["offset_seconds"] == pytest.approx(minutes * MINUTE, abs=3 * MINUTE)
    assert f"reader {place} at ginza" in alert["message"]


def test_an_unsold_fitting_of_a_best_seller_is_no_evidence_of_skew(replay):
    events, sold = [], [n for n in range(200) if n % 4 != 3]
    for n in range(200):
        item = "old" if n % 4 else "new"
        events += stay(f"{item}#{n}", n * 180, n * 180 + 20, f"room-{n % 3}")
        events += [sale(str(n), n * 180 + 120, item)] * (n in sold)
    result = replay(in_order(events))
    joined = [one["id"] for one in result.transactions if one["items"] == one["tried"]]
    assert (sorted(map(int, joined)), len(result.transactions)) == (sold, 200)


def test_a_clock_alert_needs_no_tags_and_resolves_when_the_clock_is_set(replay):
    shelf = stay("a#1", 0, 8 * HOUR, "floor", zone="shelf", every=40)
    events = in_order(shelf, [sale(str(n), n * 200, "tea") for n in range(144)])
    result = replay(skewed(events[:400], "floor", -HOUR) + events[400:])
    assert [(a["kind"], a["state"]) for a in result.alerts] == [
        ("clock", "firing"),
        ("clock", "resolved"),
    ]
    assert result.alerts[0]["figures"]["offset_seconds"] == pytest.approx(-HOUR, abs=2 * MINUTE)


@pytest.mark.parametrize("kind", [Read, Sale])
def test_uploads_once_an_hour_are_no_wrong_clock(replay, kind):
    def arrives(event):
        time = event.time.timestamp()
        return time // HOUR * HOUR + HOUR if isinstance(event, kind) else time

    events, expected = shoppers(tagged=True)
    result = replay(sorted(events, key=arrives))
    assert sorted((one["items"], one["tried"]) for one in result.transactions) == expected
    assert firing(result, "clock") == []


def daily(days):
    return [sale(str(n), day * DAY + n * 900, "tea") for day in range(days) for n in range(25)]


def test_receipt_numbers_may_start_again_each_day(replay):
    events = daily(5)
    events.insert(80, events[52])
    events.insert(65, void("7", 2 * DAY + 14 * 900))
    events.insert(106, void("9", 4 * DAY + 9 * 900 + 60))  # It comes before its receipt.
    times = [one["time"] for one in replay(events).transactions]
    gone = {at(2 * DAY + 7 * 900), at(4 * DAY + 9 * 900)}
    assert times == [f"{e.time:%Y-%m-%dT%H:%M:%SZ}" for e in daily(5) if e.time not in gone]


def test_numbers_that_two_tills_share_or_that_carry_a_revised_time_lose_no_receipt(replay):
    dated = [msgspec.structs.replace(one, revised=one.time) for one in daily(3)]
    other_till = [sale(str(n), n * 900 + 4000, "jam") for n in range(25)]
    assert len(replay(in_order(dated, other_till)).transactions) == 100


def test_a_void_may_come_days_later_where_numbers_are_not_reused(replay):
    assert len(replay([*trade(5), void("r900", 5 * DAY)]).transactions) == 149


@pytest.mark.parametrize(("strays", "good"), [(1, 120), (4, 120), (1, 2)])
def test_a_stray_currency_is_the_odd_one_out_though_it_comes_first(replay, strays, good):
    currencies = ["USD"] * strays + ["EUR"] * good
    result = replay([sale(str(n), n * 60, "tea", currency=c) for n, c in enumerate(currencies)])
    assert (lines_rejected(result), len(result.transactions)) == (list(range(strays)), good)
    assert "in USD and the others in EUR" in result.rejects[0]["reason"]


@pytest.mark.parametrize(
    ("near", "far", "pause"), [(-50, -70, 4 * HOUR), (-50, -70, 900), (None, None, 900)]
)
def test_a_rail_beside_a_room_is_not_tried_and_joins_no_customers(replay, near, far, pause):
    random, (events, expected) = Random(1), shoppers(tagged=True)
    events = [msgspec.structs.replace(e, rssi=near) if isinstance(e, Read) else e for e in events]
    for n in range(40):
        time = random.randrange(pause)
        while time < 20_000:
            events += stay(f"rail-{n}#1", time, time + 30, "room-0", rssi=far, every=10)
            time += random.randint(pause // 4, pause * 2)
    result = replay(in_order(events))
    assert sorted((one["items"], one["tried"]) for one in result.transactions) == expected


def test_garments_are_tried_however_strong_weak_or_popular_some_are(replay):
    random, events = Random(2), []
    for n in range(150):
        rssi = -35 if n in (0, 70) else random.gauss(-50, 4) - 6 * (n > 100)
        events += stay(
            f"dress#{n if n % 2 else n % 8}", n * 600, n * 600 + 120, rssi=rssi, every=10
        )
    events[::3] = [msgspec.structs.replace(read, rssi=None) for read in events[::3]]
    assert [one["tried"] for one in replay(events).transactions] == [["dress"]] * 150


def door(tag, *times):
    return [read for t in times for read in stay(tag, t, t, "door", zone="exit")]


def thefts(replay, *events, days=3):
    busy = [sale(f"b{t}", t, "tea") for t in range(0, days * DAY, 240)]
    alerts = firing(replay(in_order(busy, *events[:-1]) + events[-1]), "unsold_exit")
    return [alert["figures"]["epcs"].split() for alert in alerts]


@pytest.mark.parametrize("pieces", [1, 30])
@pytest.mark.parametrize("stands", [90, 1200])
def test_a_delivered_tag_can_be_stolen_later(replay, pieces, stands):
    tags = [f"coat#{n}" for n in range(pieces)]
    delivery = [door(tag, *range(100, 101 + stands, 10)) for tag in tags]
    shelved = [stay(tag, 1500, 1500, "floor", zone="shelf") for tag in tags]
    assert thefts(replay, *delivery, *shelved, door("coat#0", DAY), []) == [["coat#0"]]


@pytest.mark.parametrize("times", [(500, 590), (500, 800), (500, 1200), range(500, 600, 5)])
def test_a_tag_that_hesitates_at_the_door_and_is_never_read_again_has_left(replay, times):
    assert thefts(replay, door("coat#1", *times), []) == [["coat#1"]]


@pytest.mark.parametrize("quantity", [1, 2])
@pytest.mark.parametrize("apart", [1, 30, 300])
def test_a_line_without_a_tag_excuses_only_its_quantity(replay, quantity, apart):
    coats = [door(f"coat#{n}", 560 + n * apart) for n in range(5)]
    found = thefts(replay, sale("r", 500, Line("coat", Decimal(quantity))), *coats, [])
    assert sorted(tag for tags in found for tag in tags) == [
        f"coat#{n}" for n in range(quantity, 5)
    ]


def test_a_slow_door_and_barcodes_make_no_flood_of_thefts_out_of_a_few(replay):
    events = []
    for n in range(400):
        events += door(f"item-{n}#1", n * 30 + 60 - 14 * MINUTE)
        events += [sale(str(n), n * 30, f"item-{n}")] * (n % 50 != 49)
    alerts = firing(replay(in_order(events)))
    assert [a["figures"].get("epcs") for a in alerts] == [f"item-{n}#1" for n in range(49, 400, 50)]


def test_exit_reads_that_are_sent_again_raise_nothing_again(replay):
    stolen, shelved = door("coat#1", 500, 501), door("hat#1", 4000)
    returned = [sale("r", 8000, "cap#1"), *door("cap#1", 8060)]
    returned.append(sale("s", DAY, Line("cap", Decimal(-1), epc="cap#1")))
    back = stay("hat#1", 4100, 4100, "floor", zone="shelf")
    again = [*stolen, *shelved, returned[1], sale("last", 3 * DAY + HOUR, "tea")]
    assert thefts(replay, stolen, shelved, back, returned, again) == [["coat#1"]]


def test_tills_that_come_back_as_a_faint_tag_and_a_clear_one_leave_are_one_outage(replay):
    def leaves(tag, time, rssi=-50):
        return stay(tag, time, time, "door", zone="exit", rssi=rssi)

    outage = [leaves(f"bag#{n}", 700 + n * 240) for n in range(8)]
    last = leaves("tie#1", 4500, rssi=-75), leaves("vest#1", 4507)
    back = [sale(f"b{n}", 4503 + n * 60, "tea") for n in range(30)]
    result = replay(in_order(sale("r", 0, "cap#1"), leaves("cap#1", 60), *outage, *last, back))
    assert "failures" not in result.outcome.out
    assert [alert["kind"] for alert in firing(result)].count("silence") == 1


@pytest.mark.parametrize(
    ("owner", "method", "what"),
    [
        (Exits, "_judge", "unsold_exit"),
        (Silence, "hear", "silence"),
        (Drift, "judge", "patterns"),
        (SnapshotJob, "mine", "snapshots"),
    ],
)
def test_a_rule_or_a_snapshot_that_fails_is_counted(
    replay, monkeypatch, caplog, owner, method, what
):
    monkeypatch.setattr(owner, method, lambda *_: max([]))
    result = replay(in_order(trade(3), door("coat#1", 500)))
    assert len(result.transactions) == 90
    assert f"failures of {what}" in result.outcome.out
    assert [record.message[: len(what) + 7] for record in caplog.records] == [f"{what} failed"]


def test_an_alert_about_one_store_names_it(replay):
    config = '[classes]\nscope = "store"\n[[alerts.watch]]\nname = "w"\nitems = ["tea"]\ncount = 9'
    result = replay(in_order(trade(1), trade(1, store="umeda")), config)
    assert sorted(alert["store"] for alert in result.alerts) == ["ginza", "umeda"]


def test_a_barcode_that_the_catalog_lacks_is_reported_and_is_no_poor_seller(replay, caplog):
    events = []
    for n in range(60):
        tag = f"urn:epc:id:sgtin:0614141.050000.{n}"
        events += [Read("ginza", at(n * 600 + t), tag, "fitting", "a") for t in (0, 10, 20)]
        events += [sale(f"n{n}", n * 600 + 90, "NEW"), sale(f"o{n}", n * 600 + 400, "OLD")]
        events += stay(f"OLD#{n}", n * 600 + 300, n * 600 + 330, "b")
    result = replay(in_order(events), '[master]\ncatalog = "catalog.csv"', catalog="sku\nOLD\n")
    assert result.alerts == []
    assert "unknown barcode 00614141500000" in caplog.text


@pytest.mark.parametrize(
    ("watch", "cause"),
    [
        ('items = ["TEA"]', "the catalog has no product 'TEA'; did you mean 'tea'?"),
        ('items = ["bag"]', "'bag' is in `items.exclude`"),
        ('items = ["tea"]\nstore = "ginz"', "there is no store 'ginz'; did you mean 'ginza'?"),
    ],
)
def test_a_watch_that_can_never_fire_is_reported(replay, watch, cause):
    config = '[master]\ncatalog = "catalog.csv"\n[items]\nexclude = ["bag"]\n[[alerts.watch]]\n'
    config += f'name = "w"\ncount = 1\n{watch}'
    result = replay(trade(1), config, catalog="sku,category\ntea,drinks\nbag,other\n")
    assert f"the watch 'w' cannot fire: {cause}" in " ".join(result.outcome.err.split())
