"""Numbers and times, as people write them."""

from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from basketwatch.master.data import MasterData, StoreFacts
from tests.files.reading import Reading


@pytest.fixture
def amounts(saved):
    def read(*texts, separator=";", **settings):
        rows = [("receipt", "item", "date", "amount")]
        rows += [(f"{at:02}", "a", "2026-03-01", f'"{text}"') for at, text in enumerate(texts)]
        reading = Reading(saved("\n".join(map(separator.join, rows))), **settings)
        return reading.reasons or [sale.lines[0].amount for sale in reading.events]

    return read


@pytest.fixture
def times(saved):
    def read(*texts, header="time", **settings):
        rows = [f"{at:02};a;ginza;{text}\n" for at, text in enumerate(texts)]
        reading = Reading(saved(f"receipt;item;store;{header}\n" + "".join(rows)), **settings)
        sales = reading.reasons or sorted(reading.events, key=lambda sale: sale.id)
        return reading.reasons or [f"{sale.time:%Y-%m-%d %H:%M:%S}" for sale in sales]

    return read


@pytest.mark.parametrize(
    "texts",
    [
        ["1234.5", "-12", "0.07"],
        ["1,234.50", "(12.00)", ".07"],
        ["1.234,50 €", "12,00-", "0,07"],
        ["1\xa0234,5", "\N{MINUS SIGN}12", "7%"],
        ["CHF 1'234.50", "-CHF 12", "7e-2"],
        ["$1,234.50", "$-12", "0.07000000000000001"],
    ],
)
def test_numbers_are_read_exactly(amounts, texts):
    assert amounts(*texts) == [Decimal("1234.5"), -12, Decimal("0.07")]


def test_a_doubtful_mark_is_settled_by_other_numbers_or_by_the_user(amounts):
    assert amounts("1.234", "2.50")[0] == Decimal("1.234")
    assert amounts("1.234", "2,50")[0] == 1234
    assert amounts("1.234", decimal=",") == [1234]
    assert amounts("1.234", separator=",") == [Decimal("1.234")]
    assert amounts("1,23,456") == [123456]
    for texts, separator in (["1.234"], ";"), (["1,234"], ","), (["1.234", "2,5", "2.5"], ";"):
        with pytest.raises(ValueError, match=r"csv:2: '1.234' could be .*--decimal"):
            amounts(*texts, separator=separator)


def test_what_is_no_number_is_refused(amounts):
    texts = ["1.2.3", "12,34,5", "inf", "#DIV/0!", "--5", "(5", "1e99", "5 apples", "9" * 5000]
    assert len(amounts(*texts)) == len(texts)
    assert all("expected a number" in reason for reason in amounts(*texts))


def test_every_spelling_of_a_time_gives_that_time(times):
    texts = [
        "2026-03-14T15:05:00Z",
        "2026-03-15 00:05:00+09:00",
        "2026-03-14 09:05:00 -0600",
        "2026-03-14t15:05:00.000000001z",
        "2026-03-14 15:05 UTC",
        "2026/3/14 15:05",
        "14-Mar-2026 03:05 PM EDT",
        "2026年3月14日 15:05",
        "14.03.2026 15:05:00",
        "14-Mar-26 3:05 pm",
        "Saturday, March 14th, 2026 at 3:05 P.M.",
        "Sat, 14 Mar 2026 15:05:00 GMT",
        "20260314150500",
        "20260314T150500Z",
        "1773500700",
        "1773500700000",
        "1773500700000000000",
        "46095.628472222",
    ]
    assert times(*texts) == ["2026-03-14 15:05:00"] * len(texts)


def test_midnight_noon_and_dates_alone(times):
    found = times("3/14/2026 12:30 AM", "3/14/2026 12:30 PM", "3/14/2026 24:00", "20260314")
    assert [time[8:16] for time in found] == ["14 00:30", "14 12:30", "15 00:00", "14 00:00"]


def test_a_date_and_a_time_may_be_two_columns(times):
    found = times("14/03/2026;9:05", "14/03/2026;090500", "14/03/2026;", header="date;time")
    assert found == ["2026-03-14 09:05:00", "2026-03-14 09:05:00", "2026-03-14 00:00:00"]


def test_the_order_of_day_and_month_is_settled_by_other_dates_or_by_the_user(times, saved):
    assert times("01/02/2026", "13/02/2026")[0].startswith("2026-02-01")
    assert times("01/02/2026", "02/13/2026")[0].startswith("2026-01-02")
    assert times("01/02/2026", dates="mdy")[0].startswith("2026-01-02")
    assert times("01.02.26")[0].startswith("2026-02-01")
    assert times("02/02/2026")[0].startswith("2026-02-02")
    days = [saved(f"receipt,item,date\n{day},a,{day}/02/2026\n") for day in (1, 13)]
    assert Reading(*days).events[0].time == datetime(2026, 2, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    "texts",
    [["01/02/2026"], ["13/02/2026", "02/13/2026"], ["14/03/26"], ["01-02-2026", "1.1.2026"]],
)
def test_an_order_that_is_open_or_mixed_is_not_guessed(times, texts):
    with pytest.raises(ValueError, match=r"csv:\d: the date .*`--dates`"):
        times(*texts)


def test_what_is_no_time_is_refused(times):
    texts = ["2026-02-30", "2026-03-14 25:00", "2026-03-14 13:00 PM", "10:15", "7", "1e400"]
    texts += ["2026-03-14 10:15 later", "nan0", "2026-03-14 24:30", "1-1-" + "9" * 30]
    assert len(reasons := times(*texts)) == len(texts)
    assert all("expected a time" in reason for reason in reasons)


def test_a_time_without_an_offset_is_on_its_stores_clock(times):
    master = MasterData(stores={"ginza": StoreFacts(ZoneInfo("Europe/Paris"))})
    texts = {
        "2026-01-10 12:00": "2026-01-10 11:00:00",
        "2026-07-10 12:00": "2026-07-10 10:00:00",
        "2026-07-10 12:00Z": "2026-07-10 12:00:00",
        "2026-03-29 02:30": "2026-03-29 01:30:00",
        "2026-10-25 02:30": "2026-10-25 00:30:00",
        "1773500700": "2026-03-14 15:05:00",
    }
    assert times(*texts, master=master) == list(texts.values())
