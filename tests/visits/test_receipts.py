from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from basketwatch.events.types import Line
from basketwatch.master.data import MasterData, Product, StoreFacts
from basketwatch.visits import cashier
from tests.visits.scenes import Shop, sale


def line(item, amount=None, quantity=None):
    return Line(item, quantity and Decimal(quantity), amount and Decimal(amount))


def worth(*lines, shop=None, **fields):
    shop = shop or Shop()
    shop.run([sale("r", 0, *lines, **fields)])
    return {i: u for add in shop.net() for i, u in zip(add.items, add.utilities, strict=True)}


def test_a_repeated_item_counts_once_and_money_is_exact():
    assert worth(line("a", "0.10"), line("a", "0.20"), line("b", "1.15")) == {"a": 30, "b": 115}


def test_refunds_and_coupons_are_not_purchases_but_a_discount_lowers_its_item():
    lines = [line("a", "10"), line("a", "-2", "1"), line("coupon", "-5", "1"), line("b", "-7")]
    assert worth(*lines, line("c", "-3", "-1"), line("d", "0", "0")) == {"a": 800}


def test_a_receipt_of_refunds_alone_is_no_transaction():
    assert Shop().run([sale("r", 0, line("a", "-3", "-1"))]) == []


def test_excluded_items_and_bulk_orders_are_left_out_and_counted():
    shop = Shop(items={"exclude": ["bag"], "bulk": 2})
    assert shop.run([sale("r", 0, "a", "b", "bag"), sale("s", 1, "a", "b", "c")]) == [("a b", "")]
    assert (shop.tally["excluded items"], shop.tally["bulk orders"]) == (1, 1)


def test_utility_by_margin_and_by_quantity():
    products = {"a": Product("a", cost=Decimal(7)), "b": Product("b", margin=Decimal("0.25"))}
    lines = line("a", "10", "2"), line("b", "10", "3")
    by_margin = Shop(MasterData(products), items={"utility": "margin"})
    assert worth(*lines, shop=by_margin) == {"a": -400, "b": 250}
    assert worth(*lines, shop=Shop(items={"utility": "quantity"})) == {"a": 2, "b": 3}


def test_every_barcode_of_a_product_is_one_item():
    lines = line("614141007349"), line("0614141007349"), Line(epc="3034257BF400B7800004CB2F")
    assert worth(*lines, line("007")) == {"00614141007349": 0, "007": 0}


@pytest.mark.parametrize("amount", ["NaN", "sNaN", "Infinity", "1e999999", "-1e30", "1e11"])
def test_an_amount_past_the_limit_is_refused(amount):
    (reason,) = Shop().feed([sale("r", 0, line("a", amount))])
    assert "1,000,000,000,000" in reason


def test_two_currencies_are_never_added_together():
    shop = Shop().open()
    shop.feed([sale(f"r{n}", 0, "a", currency="JPY") for n in range(30)])
    shop.restart()
    (reason,) = shop.feed([sale("s", 1, "a", currency="usd")])
    assert "money.rates.USD" in reason


def test_a_rate_converts_the_currency_of_a_store():
    master = MasterData(stores={"ginza": StoreFacts(currency="USD")})
    shop = Shop(master, money={"currency": "EUR", "rates": {"USD": "0.9"}})
    assert worth("a", shop=shop) == {"a": 900}


def test_each_scope_has_its_own_currency():
    sales = [sale("r", 0, "a", currency="JPY"), sale("s", 1, "a", store="soho", currency="USD")]
    assert len(Shop(classes={"scope": "store"}).run(sales)) == 2


@pytest.mark.parametrize(
    ("items", "lacking"),
    [({"strict": True}, "an assortment"), ({"level": "style"}, "style column")],
)
def test_a_setting_that_the_master_data_cannot_serve_is_refused(items, lacking):
    with pytest.raises(ValueError, match=lacking):
        Shop(MasterData({"a": Product("a")}), items=items)


def test_strict_mode_refuses_what_a_store_does_not_carry():
    shop = Shop(MasterData(assortment={"a": frozenset({"umeda"})}), items={"strict": True})
    sales = [sale("r", 0, "a"), sale("s", 0, "a", store="umeda"), sale("t", 0, "unlisted")]
    assert shop.feed(sales) == ["'a' is not in the assortment of 'ginza'"]


def test_a_customer_is_kept_only_as_a_hash_and_unused_attributes_not_at_all():
    shop = Shop()
    shop.feed([sale("r", 0, "a", customer="card-4711", attributes={"address": "1 Elm Street"})])
    shop.restart()
    shop.run([sale("s", 1, "a", customer="card-4711"), sale("t", 2, "a", customer="card-1")])
    first, again, other = (add.customer for add in shop.net())
    assert 0 != first == again != other
    assert not any(b"4711" in row or b"Elm" in row for row in shop.disk.values())


def test_a_class_is_in_the_time_zone_of_its_store():
    master = MasterData(
        stores={"a/b": StoreFacts(ZoneInfo("Asia/Tokyo"), None, {"region": "east"})}
    )
    by = ["store", "region", "daypart", "weekday", "month", "season", "channel"]
    shop = Shop(master, classes={"by": by})
    shop.run(
        [sale("r", 6 * 3600, "a", store="a/b", attributes={"channel": "till"}), sale("s", 0, "a")]
    )
    assert [add.class_ for add in shop.net()] == [
        "ginza/unknown/morning/Monday/03/spring/unknown",
        "a%2Fb/east/night/Tuesday/03/spring/till",
    ]


def test_a_class_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cashier, "MAX_CLASSES", 2)
    sales = [sale(str(n), n, "a", attributes={"till": n % 3}) for n in range(5)]
    (reason,) = Shop(classes={"by": ["till"]}).feed(sales)
    assert "limit of 2" in reason
