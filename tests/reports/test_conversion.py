import pytest

from basketwatch.master.data import MasterData, Product
from basketwatch.reports import Question, conversion_table
from basketwatch.visits.records import Line, Visit
from tests.reports.shops import LATER, PRICE

ROW = "store", "item", "tried", "bought", "returned"
STYLES = ["coat", "suit", "dress", "shirt", "skirt", "vest"]


def fittings(shops, bought, returned=lambda store, sku: 0):
    """Each size of each style is tried 20 times in each store. The two give numbers of those."""
    sizes = [(style, size) for style in STYLES for size in "SML"]
    shops.master = MasterData(
        {f"{s}-{size}": Product(f"{s}-{size}", None, s, "wear", size) for s, size in sizes}
    )
    for store in "abcd":
        for sku in shops.master.products:
            sold, back = bought(store, sku), returned(store, sku)
            shops.add(store, sold - back, sku, sku)
            shops.add(store, back, sku, sku, returned=True)
            shops.add(store, 20 - sold, "", sku)


def test_a_style_that_fits_badly_in_all_sizes_and_stores_is_one_row(shops):
    fittings(shops, lambda store, sku: 2 if sku.startswith("coat") else 10)
    (row,) = shops.report("conversion").rows
    assert (row.store, row.item, row.tried, row.bought, row.peer_rate) == (
        None,
        "coat",
        240,
        24,
        0.5,
    )
    assert row.missed == pytest.approx(96 * PRICE, rel=0.03)
    assert row.sentence.startswith(
        "Across stores, 24 of 240 tries of coat led to a sale (10%), against 50% for other wear"
    )
    assert shops.rows("conversion", *ROW, stores=("a",)) == [("a", "coat", 60, 6, 0)]
    assert sorted(shops.rows("conversion", "item", level="sku")) == [(f"coat-{s}",) for s in "LMS"]


def test_one_size_that_fits_badly_is_not_put_down_to_its_style(shops):
    fittings(shops, lambda store, sku: 0 if sku == "suit-L" else 10)
    assert shops.rows("conversion", *ROW) == [(None, "suit-L", 80, 0, 0)]


def test_one_store_is_held_against_the_others(shops):
    fittings(shops, lambda store, sku: 0 if store == "c" and sku.startswith("vest") else 10)
    assert shops.rows("conversion", *ROW, "peer_rate") == [("c", "vest", 60, 0, 0, 0.5)]
    assert [len(shops.rows("conversion", stores=(store,))) for store in "ac"] == [0, 1]


def test_an_average_of_one_peer_is_not_anonymous(shops):
    for store, item, sold in (("a", "coat", 10), ("a", "hat", 40), ("b", "coat", 70)):
        shops.add(store, sold, item, item)
        shops.add(store, 100 - sold, "", item)
    for anonymous, peer_rate in ((False, 0.7), (True, 0.4)):
        rows = shops.rows("conversion", "peer_rate", stores=("a",), anonymous_peers=anonymous)
        assert rows == [(pytest.approx(peer_rate),)]


def test_an_item_that_only_one_store_has_is_that_stores_row(shops):
    fittings(shops, lambda *_: 10)
    shops.add("b", 60, "", "kimono")
    assert shops.rows("conversion", *ROW) == [("b", "kimono", 60, 0, 0)]


def test_a_size_can_be_the_item(shops):
    fittings(shops, lambda store, sku: 4 if sku.endswith("S") else 10)
    assert shops.rows("conversion", *ROW, level="size") == [(None, "S", 480, 96, 0)]


def test_bought_and_returned_is_no_success_wherever_and_whenever_it_is_returned(shops):
    fittings(shops, lambda *_: 10, lambda store, sku: 8 * sku.startswith("dress"))
    assert shops.rows("conversion", *ROW, last=LATER) == [(None, "dress", 240, 120, 96)]
    table = conversion_table(shops.history(), Question(("a",), level="style", last=LATER))
    assert len(table) == len(STYLES)
    assert table.row(1) == ("dress", "dress", 60, 30, 24, 30, 0.1, 0.1)


@pytest.mark.parametrize(("customer", "rows"), [(0, [("a", "vase", 0, 130, 30)]), (9, [])])
def test_returns_need_no_fitting_room_and_count_by_customers(shops, customer, rows):
    for item in ("vase", "lamp", "rug"):
        shops.add("a", 98, item)
        shops.add("a", 2, item, returned=item != "vase")
    shops.add("a", 30, "vase", returned=True, customer=customer)
    assert shops.rows("conversion", *ROW) == rows


def test_the_money_lost_to_returns_is_what_was_refunded(shops):
    shops.add("a", 100, "vase")
    shops.add("a", 300, "lamp")
    for number in range(40):
        refund = Line("vase", None, -1, -2.5, "vase")
        shops.visits.append(Visit("a", f"refund {number}", shops.visits[0].time, [refund]))
    assert shops.rows("conversion", "returned", "missed") == [
        (40, pytest.approx(40 * 250, rel=0.05))
    ]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("Manual", 0),
        ("DOTCOM POSTAGE", 0),
        ("Bank Charges", 0),
        ("Manual juicer", 1),
        ("Toffee", 1),
    ],
)
def test_the_refund_of_a_charge_is_no_returned_product(shops, name, rows):
    shops.master = MasterData({"M": Product("M", name)})
    shops.add("a", 300, "lamp")
    shops.add("a", 40, "M", returned=True)
    assert len(shops.rows("conversion")) == rows


def test_receipts_alone_give_an_empty_report_that_says_why(shops):
    shops.browse("a", 20)
    assert shops.report("conversion").note.startswith("Nothing was tried in a fitting room")


def test_a_store_that_converts_poorly_overall_is_one_row(shops):
    fittings(shops, lambda store, sku: 4 if store == "c" else 14)
    (row,) = shops.report("conversion").rows
    assert (row.store, row.item, row.level, row.tried, row.bought) == ("c", None, "store", 360, 72)
    assert row.missed == pytest.approx(180 * PRICE, rel=0.03)
    assert row.sentence.startswith(
        "At c, 72 of 360 tries of all items led to a sale (20%), against 70% at other stores"
    )
    assert shops.rows("conversion", *ROW, stores=("c",)) == [("c", None, 360, 72, 0)]
    assert shops.rows("conversion", *ROW, item="coat") == [("c", "coat", 60, 12, 0)]


def test_an_item_that_is_poor_even_for_its_poor_store_keeps_its_row(shops):
    fittings(shops, lambda store, sku: 18 if store != "c" else 8 * (not sku.startswith("vest")))
    assert shops.rows("conversion", "store", "item") == [("c", None), ("c", "vest")]


def test_two_poor_styles_are_not_put_down_to_their_store(shops):
    fittings(shops, lambda store, sku: 0 if store == "c" and sku[:4] in ("vest", "coat") else 14)
    assert shops.rows("conversion", "store", "item") == [("c", "coat"), ("c", "vest")]
