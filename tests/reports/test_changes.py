from datetime import timedelta

import pytest

from basketwatch.master.calendar import Calendar, Promotion
from basketwatch.master.data import MasterData
from tests.reports.shops import EARLIER, LATER, PRICE

CHANGE = "store", "items"


@pytest.fixture
def steady(shops):
    for store in "abc":
        for day in (EARLIER, LATER):
            shops.browse(store, 400, day=day)
    return shops


def test_steady_sales_give_an_empty_report_that_says_so(steady):
    report = steady.report("changes")
    assert report.rows == []
    assert report.note.endswith("shows a change beyond chance.")
    assert (report.first_before, report.first) == (EARLIER, LATER)


def test_a_best_seller_that_rises_is_one_row(steady):
    for store in "abc":
        for day, count in ((EARLIER, 100), (LATER, 300)):
            steady.browse(store, count, day=day, also="milk")
            steady.browse(store, 300 - count, day=day, seed=1)
            steady.add(store, count // 5, "milk straws", day=day)
    figures = "before", "after", "visits_before", "visits_after"
    assert steady.rows("changes", *CHANGE, *figures) == [(None, ["milk"], 360, 1080, 2160, 2280)]
    assert steady.rows("changes", "worth") == [((1080 - 380) * PRICE,)]


def test_a_combination_that_emerges_in_one_store_is_one_row_of_that_store(steady):
    steady.add("b", 60, "x1 x2 x3")
    assert steady.rows("changes", *CHANGE) == [("b", ["x1", "x2", "x3"])]
    assert steady.rows("changes", *CHANGE, stores=("b",)) == [("b", ["x1", "x2", "x3"])]
    assert steady.rows("changes", stores=("a", "c")) == []


def test_an_item_that_only_one_store_sells_is_that_stores_row(shops):
    for day, count in ((EARLIER, 100), (LATER, 20)):
        shops.add("a", 500, "tea", day=day)
        shops.add("b", 500, "tea", day=day)
        shops.add("b", count, "kimono", day=day)
    assert shops.rows("changes", *CHANGE) == [("b", ["kimono"])]


def test_a_fall_has_a_negative_worth_and_a_sentence(shops):
    for day, count in ((EARLIER, 100), (LATER, 20)):
        shops.add("a", count, "gin tonic", day=day)
        shops.add("a", 1000 - count, "tea", day=day)
    assert shops.rows("changes", "worth", "sentence") == [
        (
            -160 * PRICE,
            "Visits that bought gin and tonic fell from 10% to 2% of receipts (100 to 20): "
            "about 80 fewer than at the earlier rate, worth 1,600.00.",
        )
    ]


@pytest.mark.parametrize(("customer", "changes"), [(7, 0), (0, 1)])
def test_one_customers_new_habit_is_no_change(steady, customer, changes):
    steady.add("a", 50, "gin tonic", customer=customer)
    assert len(steady.rows("changes")) == changes


def test_wholesale_orders_make_no_combinations(shops):
    goods = [f"g{number}" for number in range(151)]
    shops.add("a", 20, " ".join(goods), day=EARLIER)
    for day in (EARLIER, LATER):
        for item in goods:
            shops.add("a", 30, item, day=day)
    assert shops.rows("changes") == []


def test_a_store_that_opens_with_its_own_range_is_no_change(steady):
    steady.browse("new", 400, also="kimono")
    assert steady.rows("changes") == []


def test_an_item_that_is_tried_more_as_it_is_bought_more_is_one_row(shops):
    for day, count in ((EARLIER, 20), (LATER, 100)):
        shops.add("a", count, "coat", "coat", day=day)
        shops.add("a", 2 * count, "", "coat", day=day)
        shops.add("a", 2000, "hat", "hat", day=day)
    assert shops.rows("changes", "items") == [(["coat"],)]


@pytest.mark.parametrize(
    ("busy", "days", "stores", "marked"),
    [
        (LATER, (LATER, LATER), "", "The promotion"),
        (EARLIER, (EARLIER, EARLIER), "ab", "The end of the promotion"),
        (LATER, (EARLIER, LATER), "", None),
        (EARLIER, (LATER, LATER), "", None),
        (LATER, (LATER, LATER), "c", None),
    ],
)
def test_a_promotion_marks_the_change_that_it_can_explain(shops, busy, days, stores, marked):
    facts = {"stores": frozenset(stores), "items": frozenset(["gin"])}
    promotion = Promotion(name="Gin week", first=days[0], last=days[1], **facts)
    shops.master = MasterData(calendar=Calendar(promotions=[promotion]))
    for store in "abc":
        for day in (EARLIER, LATER):
            shops.add(store, 40 if day == busy else 5, "gin", day=day)
            shops.add(store, 300, "tea", day=day)
    (row,) = shops.report("changes").rows
    assert row.promotion == (marked and "Gin week")
    assert row.sentence.endswith(f'. {marked} "Gin week" may explain this.') == bool(marked)


def test_the_default_is_the_last_28_days_against_the_28_before(shops):
    for days in range(70):
        shops.add("a", 1, "tea", day=EARLIER + timedelta(days=days))
    report = shops.report("changes")
    days = report.first_before, report.last_before, report.first, report.last
    assert [(day - EARLIER).days for day in days] == [14, 41, 42, 69]
    with pytest.raises(ValueError, match="need an earlier period"):
        shops.report("changes", first=EARLIER)


@pytest.mark.parametrize(
    ("day", "days_later", "rows"),
    [(LATER, 0, [(["kimono", "tea"], 100, 20)]), (EARLIER, 1, [])],
    ids=["a fall in what is kept", "the earlier period has had longer for its returns"],
)
def test_a_purchase_that_is_returned_within_its_period_is_no_sale(steady, day, days_later, rows):
    for each in (EARLIER, LATER):
        steady.add("b", 100, "kimono tea", day=each)
        for visit in steady.visits[-80:] if each == day else ():
            steady.bring_back(visit, "kimono", days_later)
    assert steady.rows("changes", "items", "before", "after") == rows
