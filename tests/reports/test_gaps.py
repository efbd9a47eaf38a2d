import pytest

from basketwatch.master.data import MasterData, Product, StoreFacts
from tests.reports.shops import PRICE

GAP = "store", "anchor", "add_on"


def jeans(shops, **belts):
    """Each store has 200 visits with jeans, and so many of them with a belt."""
    for store, count in belts.items():
        shops.add(store, count, "jeans belt")
        shops.add(store, 200 - count, "jeans")
        shops.browse(store, 150)


def test_a_gap_has_its_counts_its_money_and_a_sentence(shops):
    jeans(shops, a=80, b=80, c=80, low=30)
    (gap,) = shops.report("gaps").rows
    assert (gap.store, gap.anchor, gap.add_on) == ("low", "jeans", "belt")
    assert (gap.visits, gap.with_add_on, gap.rate, gap.peer_rates) == (200, 30, 0.15, [0.4] * 3)
    assert gap.missed == pytest.approx(50 * PRICE, rel=0.03)
    assert gap.sentence == (
        "At low, 30 of 200 visits that bought jeans also bought belt (15%), against 40% at "
        "3 comparable stores: about 49 sales missed, worth 487.80."
    )


@pytest.mark.parametrize("stocked", [True, False])
def test_a_store_that_never_sells_the_add_on_is_the_first_gap_if_it_stocks_it(shops, stocked):
    jeans(shops, a=80, b=80, low=30, zero=0)
    stores = frozenset(["a", "b", "low"] + ["zero"] * stocked)
    shops.master = MasterData(assortment={"belt": stores})
    expected = [("zero", 0)] * stocked + [("low", 30)]
    assert shops.rows("gaps", "store", "with_add_on") == expected


def test_a_misspelt_product_is_refused_and_not_reported_as_sound(shops):
    jeans(shops, a=80, b=80, low=30)
    assert shops.rows("gaps", "store", item="belt") == [("low",)]
    with pytest.raises(ValueError, match=r"no product 'blet'.*Did you mean 'belt'"):
        shops.report("gaps", item="blet")


def test_a_stray_sale_outside_the_assortment_makes_no_gap(shops):
    jeans(shops, a=80, b=80, stray=1)
    shops.master = MasterData(assortment={"belt": frozenset("ab")})
    assert shops.rows("gaps") == []


@pytest.mark.parametrize(("customers", "gaps"), [((1, 2, 3), 0), ((0, 0, 0), 1)])
def test_a_few_regulars_are_not_a_gap(shops, customers, gaps):
    jeans(shops, a=80, b=80, c=80, d=80)
    for customer in customers:
        shops.add("d", 70, "jeans", customer=customer)
    assert len(shops.rows("gaps")) == gaps


def test_one_store_that_excels_makes_no_gaps_of_the_rest(shops):
    jeans(shops, a=40, b=40, c=40, star=200)
    assert shops.rows("gaps") == []


def test_small_baskets_are_not_a_gap(shops):
    for store, large in {"a": 300, "b": 300, "kiosk": 50}.items():
        shops.add(store, large // 2, "milk bread eggs tea")
        shops.add(store, large // 2, "milk eggs tea")
        shops.add(store, 400 - large, "milk")
    assert ("kiosk", "milk", "bread") not in shops.rows("gaps", *GAP)


def test_an_add_on_that_is_missing_with_every_anchor_is_one_row(shops):
    for store, belts in {"a": 80, "b": 80, "low": 10}.items():
        for anchor in ("jeans", "chinos"):
            shops.add(store, belts, f"{anchor} belt")
            shops.add(store, 200 - belts, anchor)
    (gap,) = shops.report("gaps").rows
    assert gap.sentence.endswith("The store sells little belt in its other baskets too.")


def test_the_level_is_the_coarsest_and_a_question_narrows_the_rows(shops):
    jeans(shops, a=80, b=80, c=80, low=30, lower=10)
    products = {"jeans": Product("jeans", "Slim", "s1", "bottoms"), "belt": Product("belt", "Belt")}
    shops.master = MasterData(products, stores={"low": StoreFacts(attributes={"region": "north"})})
    assert shops.rows("gaps", *GAP) == [("lower", "bottoms", "belt"), ("low", "bottoms", "belt")]
    assert shops.rows("gaps", *GAP, region="north", level="style") == [("low", "s1", "belt")]
    assert [len(shops.rows("gaps", item=item)) for item in ("Slim", "x1")] == [2, 0]
    own = shops.rows("gaps", "store", "peer_rates", stores=("low",), anonymous_peers=True)
    assert own == [("low", [])]


def test_an_average_of_one_peer_is_not_anonymous(shops):
    jeans(shops, a=80, low=10)
    assert len(shops.rows("gaps", stores=("low",))) == 1
    assert shops.rows("gaps", stores=("low",), anonymous_peers=True) == []


def test_stores_that_are_alike_give_an_empty_report_that_says_so(shops):
    jeans(shops, a=80, b=70, c=90)
    report = shops.report("gaps")
    assert report.rows == []
    assert report.note.endswith("shows a gap beyond chance.")


def test_an_add_on_that_was_returned_is_no_sale(shops):
    jeans(shops, a=80, b=80, c=80, pushy=80)
    for visit in [visit for visit in shops.visits if visit.store == "pushy"][:50]:
        shops.bring_back(visit, "belt", days=1)
    assert shops.rows("gaps", *GAP, "visits", "with_add_on") == [
        ("pushy", "jeans", "belt", 200, 30)
    ]
