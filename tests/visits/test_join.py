from decimal import Decimal

from basketwatch.events.types import Line
from basketwatch.master.data import MasterData, Product
from basketwatch.visits import revisions
from basketwatch.visits.records import Retract
from tests.visits.scenes import Shop, at, in_order, sale, stay, void

OUTFIT = in_order(stay("jeans#1", 0, 100), stay("shirt#1", 0, 100))


def test_the_three_kinds_of_transaction():
    shop = Shop()
    shop.run(
        in_order(OUTFIT, sale("r1", 200, "jeans#1"), stay("hat#1", 300, 400), sale("r2", 500, "x"))
    )
    assert [(a.class_, a.items, a.utilities, a.tried) for a in shop.net()] == [
        ("ginza/fitted", ("jeans",), (1000,), ("jeans", "shirt")),
        ("ginza/fitted", (), (), ("hat",)),
        ("ginza/not fitted", ("x",), (1000,), ()),
    ]


def test_a_line_with_a_tag_joins_only_that_tag():
    assert Shop().run([*OUTFIT, sale("r", 200, "jeans#2")]) == [("", "jeans shirt"), ("jeans", "")]


def test_a_line_without_a_tag_joins_the_latest_unclaimed_fitting():
    later = in_order(stay("jeans#2", 200, 300), stay("cap#1", 200, 300))
    receipts = [sale("r1", 400, "jeans"), sale("r2", 500, "jeans"), sale("r3", 600, "jeans")]
    assert Shop().run(in_order(OUTFIT, later, receipts)) == [
        ("jeans", "cap jeans"),
        ("jeans", "jeans shirt"),
        ("jeans", ""),
    ]


def test_a_line_without_a_tag_joins_a_fitting_that_has_not_fallen_silent_yet():
    assert Shop().run([*OUTFIT, sale("r", 110, "jeans")]) == [("jeans", "jeans shirt")]


def test_a_receipt_joins_several_fittings():
    events = in_order(OUTFIT, stay("hat#1", 200, 300), sale("r", 400, "jeans#1", "hat#1"))
    assert Shop().run(events) == [("hat jeans", "hat jeans shirt")]


def test_the_link_time_is_kept_to():
    assert Shop().run([*OUTFIT, sale("r", 1900, "jeans#1")]) == [("jeans", "jeans shirt")]
    assert Shop().run([*OUTFIT, sale("r", 1901, "jeans#1")]) == [("", "jeans shirt"), ("jeans", "")]


def test_a_receipt_closes_its_fitting_though_a_garment_was_left_in_the_room():
    shop = Shop().open()
    shop.feed(in_order(stay("jeans#1", 0, 100), stay("shirt#1", 0, 170), sale("r", 110, "jeans#1")))
    shop.idle(1)
    assert shop.visits() == [("jeans", "jeans shirt")]
    rest = in_order(stay("shirt#1", 175, 600), stay("hat#1", 300, 400))
    assert shop.run(rest) == [("jeans", "jeans shirt"), ("", "hat")]


def test_a_late_receipt_retracts_the_unsold_fitting():
    shop = Shop()
    shop.feed(OUTFIT)
    shop.idle(4 * 3600)
    assert shop.visits() == [("", "jeans shirt")]
    assert shop.run([sale("r", 200, "jeans#1")]) == [("jeans", "jeans shirt")]


def test_a_void_takes_its_receipt_out_and_frees_its_fitting():
    assert Shop().run([*OUTFIT, sale("r", 200, "jeans#1"), void("r", 260)]) == [("", "jeans shirt")]


def test_a_freed_fitting_goes_to_the_receipt_that_was_rung_again():
    receipts = [sale("r1", 200, "jeans#1", "x"), sale("r2", 230, "jeans#1"), void("r1", 260)]
    assert Shop().run(OUTFIT + receipts) == [("jeans", "jeans shirt")]


def test_a_void_that_comes_first_is_remembered():
    shop = Shop()
    shop.feed([void("r", 260)])
    shop.idle(600)
    shop.restart()
    assert shop.run([sale("r", 200, "x"), sale("s", 200, "y")]) == [("y", "")]


def test_a_receipt_delivered_twice_counts_once():
    shop = Shop()
    assert len(shop.run([sale("r", 0, "x"), sale("s", 900, "y"), sale("r", 0, "x")])) == 2
    assert (shop.tally["used"], shop.tally["duplicate"]) == (2, 1)
    assert not any(isinstance(record, Retract) for record in shop.records)


def test_two_stores_may_use_one_receipt_id():
    assert len(Shop().run([sale("r", 0, "x"), sale("r", 0, "x", store="umeda")])) == 2


def test_a_revision_replaces_the_receipt_unless_it_is_older():
    first = sale("r", 200, "jeans#1", revised=at(200))
    second = sale("r", 200, "jeans#1", "belt", revised=at(900))
    events = [*OUTFIT, first, sale("s", 800, "x"), second, first]
    assert Shop().run(events) == [("belt jeans", "jeans shirt"), ("x", "")]


def test_parts_are_put_together_however_late():
    parts = [sale("r", 1, "a", part="1"), sale("s", 600, "x"), sale("r", 0, "b", part="2")]
    shop = Shop()
    assert shop.run([*parts, parts[0]]) == [("a b", ""), ("x", "")]
    assert shop.net()[0].utilities == (1000, 1000)


def test_parts_that_come_together_are_published_once_and_are_limited(monkeypatch):
    monkeypatch.setattr(revisions, "MAX_PARTS", 3)
    shop = Shop().open()
    (reason,) = shop.feed([sale("r", 0, item, part=item) for item in "abcd"])
    assert "limit of 3 parts" in reason
    assert shop.run([]) == [("a b c", "")]
    assert not any(isinstance(record, Retract) for record in shop.records)


def test_a_fitting_s_measures_are_the_bounds_that_its_reads_allow():
    products = {size: Product(size, style="tee", size=size, price=Decimal(9)) for size in "ML"}
    shop = Shop(MasterData(products), items={"level": "style"})
    assert shop.run([*stay("M#1", 0, 100), sale("r", 200, Line("L"))]) == [("tee", "tee")]
    (add,) = shop.net()
    assert (add.skus, add.tried_skus) == ((("L", 0),), ("M",))
    measures = add.fittings[0]
    assert (measures.seconds, measures.prices) == ((100, 110), (900, 900))
    assert measures.to_till == (95, 100)
