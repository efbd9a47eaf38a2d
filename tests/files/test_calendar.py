from datetime import date

import pytest

from basketwatch.files.master import load
from basketwatch.files.settings import MasterSettings

CALENDAR = """store,kind,from,to,days,opens,closes,item,name
,hours,,,Mon-Sat,10:00,20:00,,
umeda,hours,,,Fri,10:00,13:00,,
umeda,hours,,,Fri,18:00,02:00,,
,hours,2026-12-24,,,10:00,14:00,,Christmas Eve
,closed,2026-12-25,2026-12-26,,,,,Christmas
ginza,hours,2026-12-26,,,12:00,16:00,,
sakae,closed,2026-12-01,2027-01-31,,,,,Refit
,promotion,2026-12-14,2026-12-20,,,,jeans,Denim week
,promotion,2026-12-14,2026-12-20,,,,B12,Denim week
"""


@pytest.fixture
def read(saved):
    return lambda text, **more: load(MasterSettings(calendar=saved(text), **more)).calendar


def hours(calendar, store, day):
    spans = calendar.opening_hours(store, date(2026, 12, day))
    return " ".join(f"{opens:%H%M}-{closes:%H%M}" for opens, closes in spans)


@pytest.mark.parametrize(
    ("store", "day", "expected"),
    [
        ("ginza", 18, "1000-2000"),
        ("umeda", 18, "1000-1300 1800-0200"),
        ("umeda", 19, "1000-2000"),
        ("ginza", 20, ""),
        ("umeda", 24, "1000-1400"),
        ("umeda", 25, ""),
        ("umeda", 26, ""),
        ("ginza", 26, "1200-1600"),
        ("sakae", 24, ""),
    ],
)
def test_an_exception_overrides_a_rule_and_a_closure_overrides_the_rest(read, store, day, expected):
    assert hours(read(CALENDAR), store, day) == expected


def test_it_may_be_saved_and_spelled_in_another_way(read):
    other = """Trading calendar

Shop;Type;Start Date;End Date;Weekday;Opening time;Closing time;SKU;Description
All;Opening hours;;;Monday to Saturday;10am;8:00 PM;;
umeda;OPEN;;;Fridays;10;13.00;;
umeda;Open;;;Fr;1899-12-31 18:00:00;2am;;

all stores;Special hours;24.12.2026;24.12.2026;;10:00:00;1400;;Christmas Eve
*;Holiday;25 Dec 2026;2026-12-26 00:00:00;;;;;Christmas
ginza;Holiday;26.12.2026;;;noon;0,6666667;;
sakae;Closure;46357;31.1.27;;;;;Refit
;Promo;14.12.2026;20.12.2026 23:59;;;;jeans;Denim week
;;14.12.2026;20.12.2026;;;;B12;Denim week
"""
    assert read(other) == read(CALENDAR)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Date\n2026-12-25\n", ["0000-0000", "", "0000-0000"]),
        ("Day,Holiday\n25/12/2026,Christmas\n", ["0000-0000", "", "0000-0000"]),
        ("date,closed\n2026-12-24,no\n2026-12-25,yes\n", ["0000-0000", "", "0000-0000"]),
        ('store,Thu,Fri\n"ginza, umeda",9-17,Closed\n', ["0900-1700", "", ""]),
        ("day,from,to\nThu & Sat,9:00,17:30\n", ["0900-1730", "", "0900-1730"]),
        ("day,open,close\nThu,9:00,17:00\nFri,Closed,Closed\n", ["0900-1700", "", ""]),
        ('days,hours\ndaily,"9-12,14-18"\n', ["0900-1200 1400-1800"] * 3),
        ("from,to\n2026-12-24 14:00,2026-12-26 12:00\n", ["0000-1400", "", "1200-0000"]),
        ("kind,from,to\nclosed,2026-12-25,9999-12-31\n", ["0000-0000", "", ""]),
    ],
)
def test_a_plainer_file_needs_only_the_columns_that_it_uses(read, text, expected):
    assert [hours(read(text), "ginza", day) for day in (24, 25, 26)] == expected


def test_a_promotion_touches_its_products_at_every_level(tmp_path):
    catalog, calendar, notes = tmp_path / "catalog.csv", tmp_path / "calendar.csv", []
    catalog.write_text("sku,style,category\nJ-M,slim,Jeans\nB13,,belts\n")
    calendar.write_text(CALENDAR)
    read = load(MasterSettings(catalog=catalog, calendar=calendar), notes.append).calendar
    (promotion,) = read.promotions("ginza", ["slim"], date(2026, 12, 20), date(2026, 12, 31))
    assert (promotion.name, promotion.items) == ("Denim week", {"J-M", "slim", "Jeans", "B12"})
    assert read.promotions(None, ["J-M"], date(2026, 12, 21), date(2026, 12, 31)) == []
    assert notes[-1].endswith("the other master files lack 'B12'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,name\n01/02/2026,Refit\n", ":2: the date '01/02/2026' could be"),
        ("date,name\n25 Dec,Christmas\n", ":2: '25 Dec' is not a date"),
        ("date,kind\n2026-12-25,stocktake\n", ":2: the kind is 'stocktake'"),
        ("date,name\n2026-12-27,Winter sale\n", ":2: is this a promotion?"),
        ("from,to\n2026-12-26,2026-12-24\n", ":2: it ends on '2026-12-24', before"),
        ("days,hours\n1-5,9-17\n", ":2: the days are '1-5'"),
        ("days,opens,closes\nMon,9:00,18:00\nTue,9:00,\n", ":3: the hours are '9:00'"),
        ("days,hours\nMon,9-25\n", ":2: '25' is not a time of day"),
        ("store,date\nginza,2026-12-25\numeda,\n", ":3: the row gives no date"),
        ("store,region\nginza,east\n", "not a calendar"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_config_may_give_the_order_of_a_date(read):
    calendar = read("date,name\n01/02/2026,Refit\n", dates="dmy")
    assert calendar.opening_hours("ginza", date(2026, 2, 1)) == []
