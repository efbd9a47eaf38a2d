from basketwatch.events.types import Read
from basketwatch.visits import fittings
from basketwatch.visits.records import Shelf
from tests.visits.scenes import Shop, at, in_order, sale, stay


def tried(*groups, **sections):
    return [items for _, items in Shop(**sections).run(in_order(*groups))]


def test_tags_that_overlap_in_one_room_are_one_fitting():
    assert tried(stay("a#1", 0, 100), stay("b#1", 90, 200), stay("c#1", 190, 300)) == ["a b c"]


def test_silence_ends_a_fitting():
    assert tried(stay("a#1", 0, 100), stay("a#1", 161, 261)) == ["a", "a"]
    assert tried(stay("a#1", 0, 100), stay("a#1", 160, 260)) == ["a"]


def test_a_complete_change_of_tags_ends_a_fitting():
    assert tried(stay("a#1", 0, 100), stay("b#1", 0, 100), stay("c#1", 102, 200)) == ["a b", "c"]


def test_rooms_and_stores_are_apart():
    other_room, other_store = stay("b#1", 0, 105, place="2"), stay("c#1", 0, 110, store="umeda")
    assert tried(stay("a#1", 0, 100), other_room, other_store) == ["a", "b", "c"]


def test_a_tag_needs_enough_reads_and_dwell():
    too_few, too_brief = stay("b#1", 0, 50, every=50), stay("c#1", 0, 10, every=1)
    assert tried(stay("a#1", 0, 100), too_few, too_brief) == ["a"]


def test_a_stray_that_does_not_count_joins_no_two_fittings():
    assert tried(stay("a#1", 0, 100), stay("x#1", 90, 120, every=30), stay("b#1", 110, 200)) == [
        "a",
        "b",
    ]


def test_a_tag_that_a_shelf_reads_more_strongly_is_not_tried():
    shelf = stay("b#1", 1, 300, place="rail", zone="shelf", rssi=-45, every=45)
    assert tried(stay("a#1", 0, 300, rssi=-50), stay("b#1", 0, 300, rssi=-70), shelf) == ["a"]


def test_a_weaker_read_elsewhere_changes_nothing():
    next_door = stay("a#1", 1, 100, place="2", rssi=-70)
    shop = Shop()
    assert shop.run(in_order(stay("a#1", 0, 100, rssi=-50), next_door)) == [("", "a")]
    assert shop.net()[0].id.startswith("fitting:room:")


def test_a_tag_taken_from_a_strong_shelf_read_is_tried():
    shelf = stay("a#1", 0, 20, zone="shelf", rssi=-40)
    assert tried(shelf, stay("a#1", 30, 60, rssi=-60)) == ["a"]


def test_a_garment_left_in_the_room_for_hours_joins_no_visits():
    visits = stay("a#1", 100, 200), stay("b#1", 1000, 1100), stay("c#1", 5000, 5100)
    assert tried(stay("left#1", 0, 8000), *visits) == ["a", "b", "c"]


def test_a_tag_that_names_no_item_is_counted_as_unknown():
    shop = Shop()
    assert shop.run([Read("ginza", at(t), "E2801160", "fitting") for t in range(0, 50, 5)]) == []
    assert shop.tally["unknown tags"] == 1


def test_a_tag_gives_its_own_item():
    reads = [Read("ginza", at(t), "3034257BF400B7800004CB2F", "fitting") for t in range(0, 50, 5)]
    assert tried(reads) == ["00614141007349"]


def test_reads_that_are_uploaded_hours_late_still_join_their_receipt():
    shop = Shop()
    shop.feed([sale("r1", 300, "a#1"), sale("r2", 9000, "z")])
    late = in_order(stay("a#1", 0, 100), stay("b#1", 0, 100), stay("a#2", 500, 600))
    assert shop.run(late) == [("a", "a b"), ("", "a"), ("z", "")]


def test_shelf_reads_are_reported_once_a_day():
    shop = Shop()
    shop.run(stay("a#1", 0, 86_400, zone="shelf", every=600))
    shelves = [record for record in shop.records if isinstance(record, Shelf)]
    assert [(shelf.item, shelf.range) for shelf in shelves] == [("a", "ginza/*")] * 2


def test_five_thousand_tags_can_take_the_place_of_as_many_whose_stays_have_not_ended():
    shop = Shop().open()
    for second in (0, 20):
        reads = in_order(*[stay(f"a#{second}-{n}", second, second) for n in range(5_000)])
        assert shop.feed(reads) == []
        shop.idle(10)


def test_new_tags_past_the_limit_are_refused_until_stays_end(monkeypatch):
    monkeypatch.setattr(fittings, "MAX_STAYS", 3)
    shop = Shop().open()
    shop.feed(in_order(*[stay(f"a#{n}", 0, 30) for n in range(3)]))
    shop.idle(0)
    assert "in fitting rooms" in shop.feed(stay("b#1", 31, 31))[0]
    assert shop.feed(stay("a#1", 32, 32)) == []
    assert shop.feed(stay("b#1", 200, 200)) == []
