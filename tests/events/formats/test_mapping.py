import json
from datetime import datetime
from decimal import Decimal

import pytest

from basketwatch import config
from basketwatch.events.types import Ignored, Line, Read, Sale, Void
from scripts.benchmarks.rendering import READ_MAPPING
from tests.conftest import ROOT
from tests.events.formats.reading import TAG, TIME, baskets, reader_of, reason, settings_of

WHEN = datetime.fromisoformat(TIME)
LATER = "2026-03-01T11:00:00+09:00"
MAPPING = {"id": "no", "store": "shop.code", "time": "at", "lines": "rows", "item": "sku"}
RECORD = {"no": 1, "shop": {"code": "ginza"}, "at": TIME, "rows": [{"sku": "a"}]}

shopify = reader_of(config.load(ROOT / "config" / "shopify.toml").inputs[0])
square = reader_of(config.load(ROOT / "config" / "square.toml").inputs[0])


def mapped(**changes):
    return reader_of(format="json", mapping=MAPPING | changes)


@pytest.mark.parametrize(
    ("at", "options"),
    [
        ("2026-03-01 10:15:00", {}),
        (1772327700, {"time_unit": "s"}),
        ("1772327700000", {"time_unit": "ms"}),
        (1772327700 * 10**9, {"time_unit": "ns"}),
        ("01.03.2026 10:15", {"time_format": "%d.%m.%Y %H:%M"}),
    ],
)
def test_times_are_read_in_the_unit_or_layout_that_is_given(at, options):
    assert mapped(**options)(RECORD | {"at": at}) == [Sale("1", "ginza", WHEN, [Line("a")])]


def test_paths_reach_the_key_headers_constants_and_elements():
    read = mapped(id="@key", store="@header:x.shop", currency="=EUR", customer="who.1", item=".")
    [sale] = read(RECORD | {"rows": ["a", 7], "who": ["x", "y"]}, b"k", [("X.Shop", b"kobe")])
    assert sale == Sale("k", "kobe", WHEN, [Line("a"), Line("7")], customer="y", currency="EUR")


@pytest.mark.parametrize(("currency", "amount"), [("USD", "15"), ("jpy", "1500"), ("KWD", "1.5")])
def test_minor_units_follow_the_currency(currency, amount):
    read = mapped(money="minor", currency="in", amount="sum")
    [sale] = read(RECORD | {"in": currency, "rows": [{"sku": "a", "sum": 1500}]})
    assert sale.lines[0].amount == Decimal(amount)


def test_a_receipt_that_comes_a_line_to_a_message_is_put_together():
    read = mapped(lines=[], part="row")
    rows = [RECORD | {"row": n, "sku": sku} for n, sku in [(2, "b"), (0, "a"), (2, "b"), (3, "c")]]
    assert baskets([event for row in rows for event in read(row)]) == {"1": ("a", "b", "c")}
    assert reason(read(RECORD | {"sku": "a"})) == "`row` is missing"


def test_a_stores_code_may_be_given_the_name_that_the_readers_use():
    read = mapped(stores={"77": "kobe"}, void_if={"gone": True})
    records = [RECORD | {"shop": {"code": 77}} | more for more in ({}, {"gone": 1})] + [RECORD]
    assert [event.store for event in read(records)] == ["kobe", "kobe", "ginza"]


def test_json_in_confluents_wire_format_is_read_without_its_schema():
    assert mapped()(b"\0\0\0\0\7" + json.dumps(RECORD).encode()) == mapped()(RECORD)


@pytest.mark.parametrize(("port", "dbm"), [(2, -52.5), ("2", "-52.5"), (2.0, -52.5)])
def test_a_mapped_read_is_placed_by_the_site_map(port, dbm):
    sites = [{"reader": "7", "antenna": 2, "store": "ginza", "zone": "exit"}]
    read = reader_of(format="json", mapping=READ_MAPPING, sites=sites)
    record = {"at": TIME, "tag": TAG, "device": 7, "port": port, "dbm": dbm}
    assert read(record) == [Read("ginza", WHEN, TAG, "exit", rssi=-52.5)]
    assert read(record | {"port": 3}) == [Ignored("unmapped: antenna 3 of reader '7'")]
    assert reason(read(record | {"device": {"a": 1}})) == "`device` must be text or a number"


def test_a_mapped_read_may_name_its_own_store_and_zone():
    mapping = {"type": "read", "time": "at", "epc": "tag", "store": "=ginza", "zone": "area"}
    read = reader_of(format="json", mapping=mapping)
    assert read({"at": TIME, "tag": TAG, "area": "EXIT"}) == [Read("ginza", WHEN, TAG, "exit")]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"shop": None}, "`shop.code` is missing"),
        ({"at": 1772327700}, "set `time_unit`"),
        ({"no": {"name": "Ann"}}, "`no`: Expected `str`, got `object`"),
        ({"rows": [{"sku": "a"}, {"sku": ""}]}, "line 2: `sku` is missing"),
        ({"rows": [{"sku": "a", "sum": "1,50"}]}, "line 1: `sum` is '1,50'"),
        ({"rows": [{"sku": "a" * 257}]}, "line 1: `sku`: Expected `str` of length <= 256"),
    ],
)
def test_a_reason_names_the_path_and_other_records_are_kept(change, expected):
    bad, good = mapped(amount="sum", root="all")({"all": [RECORD | change, RECORD]})
    assert expected in bad.reason
    assert bad.reason.endswith("at `$.all[0]`")
    assert isinstance(good, Sale)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"lines": []}, "`lines` or `part`"),
        ({"money": "minor"}, "set `currency`"),
        ({"part": "row", "revised": "at"}, "cannot go with"),
        ({"ammount": "sum"}, "ammount"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(change, expected):
    with pytest.raises(ValueError, match=expected):
        settings_of(format="json", mapping=MAPPING | change)


def order(*skus, **fields):
    lines = [{"sku": sku, "quantity": 1, "price": "10.00"} for sku in skus]
    return {"id": 5, "created_at": TIME, "updated_at": TIME, "line_items": lines} | fields


def test_a_shopify_edit_replaces_the_order_and_a_stale_copy_does_not():
    first, edited = order("a", "b"), order("a", "b", "c", updated_at=LATER)
    edited["line_items"][1]["current_quantity"] = 0
    assert baskets(shopify([first, edited, first])) == {"5": ("a", "c")}


def test_a_cancelled_shopify_order_is_taken_back_and_a_test_order_never_counts():
    assert baskets(shopify([order("a"), order("a", cancelled_at=LATER), order("a")])) == {}
    assert shopify(order("a", test=True)) == [Ignored("`test` is set")]


def test_a_shopify_fulfillment_is_no_second_order():
    assert shopify(order("a", id=6, order_id=5)) == [Ignored("`order_id` is set")]


def test_a_shopify_line_is_worth_what_was_paid_for_the_units_that_were_kept():
    discounts = [{"amount": "2.00"}, {"amount": "4.00"}]
    line = {"sku": "", "variant_id": 9, "quantity": 3, "current_quantity": 2, "price": "10.00"}
    [sale] = shopify(order(location_id=77, line_items=[line | {"discount_allocations": discounts}]))
    assert (sale.store, sale.lines) == ("77", [Line("9", Decimal(2), Decimal(16))])


def test_square_orders_count_when_completed_without_tax_and_cancelled_ones_are_void():
    line = {"name": "a", "quantity": "1", "total_money": {"amount": 1648}}
    base = {"id": "q", "location_id": "L", "created_at": TIME, "state": "COMPLETED"}
    [sale] = square(base | {"line_items": [line | {"total_tax_money": {"amount": 136}}]})
    assert sale.lines == [Line("a", Decimal(1), Decimal("15.12"))]
    assert square(base | {"state": "CANCELED"}) == [Void("q", "L", WHEN)]
    assert square(base | {"returns": [{}]}) == [Ignored("no `line_items`")]


def square_order(*lines, **fields):
    hat = {"name": "hat", "quantity": "1", "total_money": {"amount": 300, "currency": "JPY"}}
    order = {"id": "q", "location_id": "L", "created_at": TIME, "state": "COMPLETED"}
    return order | {"line_items": [hat, *lines]} | fields


def test_a_square_order_counts_from_when_it_is_paid_in_full():
    def due(amount):
        return {"state": "OPEN", "net_amount_due_money": {"amount": amount}}

    tenders = [{"created_at": LATER}, {"created_at": TIME}]
    shipped = {"closed_at": "2026-03-06T00:00:00Z"}
    for fields in (due(0), shipped):
        [sale] = square(square_order(tenders=tenders, **fields))
        assert sale.time == datetime.fromisoformat(LATER)
        assert square(square_order(tenders=[{"id": "t"}], **fields))[0].time == WHEN
    for unpaid in (due(100) | {"tenders": tenders}, due(0) | {"tenders": []}, {"state": "DRAFT"}):
        assert square(square_order(**unpaid)) == [Ignored(UNPAID)]


def test_a_square_exchange_buys_its_new_goods_and_no_gift_card_or_custom_amount():
    others = [{"name": "x", "item_type": kind} for kind in ("GIFT_CARD", "CUSTOM_AMOUNT")]
    [sale] = square(square_order(*others, returns=[{"return_line_items": [{"name": "cap"}]}]))
    assert (sale.currency, sale.lines) == ("JPY", [Line("hat", Decimal(1), Decimal(300))])


@pytest.mark.parametrize(
    "line",
    [
        {"sku": "CARD-50", "gift_card": True},
        {"title": "Trinkgeld", "tip": {"payment_method": None}},
        {"title": "Pourboire", "tip_payment_gateway": "shopify_payments"},
        {"title": "Tip", "sku": "", "variant_id": None, "tip_payment_gateway": None},
    ],
)
def test_shopifys_tips_and_gift_cards_are_not_goods(line):
    goods = [{"sku": "a", "gift_card": False}, {"title": "Tip", "variant_id": 9}]
    assert baskets(shopify(order(line_items=[line, *goods]))) == {"5": ("9", "a")}


def test_other_lines_are_left_out_only_where_the_mapping_says_so():
    rows = [{"sku": "a", "gift_card": True}, {"sku": "b", "flags": ["x", "FEE"]}]
    assert baskets(mapped()(RECORD | {"rows": rows})) == {"1": ("a", "b")}
    without_fees = mapped(ignore_line_if={"flags": "fee"})
    assert baskets(without_fees(RECORD | {"rows": rows})) == {"1": ("a",)}


@pytest.mark.parametrize(("included", "amount"), [(True, 100), (False, 119)])
def test_a_shopify_line_is_worth_its_price_without_tax(included, amount):
    line = {"sku": "a", "price": "119.00", "tax_lines": [{"price": "12.00"}, {"price": "7.00"}]}
    assert shopify(order(line_items=[line], taxes_included=included))[0].lines[0].amount == amount


UNPAID = "`state` is not COMPLETED or CANCELED"
IPODS = [(f"IPOD2008{colour}", 1, 199) for colour in ("GREEN", "RED", "BLACK")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shopify-order", ("online", "USD", IPODS)),
        ("shopify-orders", "no `line_items`"),
        ("shopify-refund", "`refund` is set"),
        (
            "square-PayOrderResponse",
            ("P3CCK6HSNDAS7", "USD", [("Item 1", 1, 5), ("Item 2", 2, 15)]),
        ),
        ("square-CreateOrderResponse", UNPAID),
        ("square-RetrieveOrderResponse", UNPAID),
        ("square-BatchRetrieveOrdersResponse", UNPAID),
    ],
)
def test_the_vendors_samples(public_data, name, expected):
    read = square if name.startswith("square") else shopify
    [one] = read((public_data / "pos-api" / f"{name}.json").read_bytes())
    if isinstance(expected, str):
        assert one == Ignored(expected)
    else:
        lines = [(line.item, line.quantity, line.amount) for line in one.lines]
        assert (one.store, one.currency, lines) == expected
