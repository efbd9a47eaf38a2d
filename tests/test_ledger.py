import pytest

from basketwatch.ledger import Change, Ledger, OnDisk, Section


def test_only_what_changed_is_given_and_only_once():
    ledger = Ledger([])
    table = ledger.table("kind", "owner", tuple[int, ...])
    table["a"], table["b"] = (1,), (2,)
    assert (len(ledger.changes()), ledger.changes()) == (2, [])
    table["a"] += (3,)
    table["passing"] = ()
    del table["b"], table["passing"]
    changed, deleted = ledger.changes()
    assert deleted == Change("kind", "owner", "b", None)
    assert Ledger([changed]).table("kind", "owner", tuple[int, ...]) == {"a": (1, 3)}
    with pytest.raises(TypeError, match="a checkpoint would miss"):
        table.pop("a")


def test_a_change_in_place_is_found_by_comparing():
    ledger = Ledger([])
    table = ledger.mutable("kind", "owner", list[int])
    table.update(a=[1], b=[2], c=[3])
    assert (len(ledger.changes()), ledger.changes()) == (3, [])
    table["a"].append(3)
    table.pop("b")
    changed, deleted = ledger.changes()
    assert deleted == Change("kind", "owner", "b", None)
    assert Ledger([changed]).mutable("kind", "owner", list[int]) == {"a": [1, 3]}


def test_a_page_is_read_from_the_disk_only_once_it_is_surely_there():
    ledger = Ledger(OnDisk([], lambda *row: " ".join(row).encode()))
    pages = ledger.pages("visit", "ginza")
    pages["1"] = pages["2"] = b"new"
    assert len(ledger.changes()) == 2
    assert pages["1"] == b"new"
    pages["2"] = b"newer"
    assert [change.value for change in ledger.changes()] == [b"newer"]
    assert dict(pages) == {"1": b"visit page ginza 1", "2": b"newer"}


def test_a_dropped_section_deletes_its_stored_rows_but_for_those_written_again():
    ledger = Ledger([Change("kind", owner, key, b"old") for owner in "xy" for key in "ab"])
    assert ledger.owners("kind") == ["x", "y"]
    section = Section(ledger, "x")
    section.table("kind", bytes)
    section.drop()
    ledger.table("kind", "x", bytes)["a"] = b"new"
    assert [change[1:] for change in ledger.changes()] == [("x", "a", b"new"), ("x", "b", None)]


def test_a_ledger_with_no_store_keeps_no_changes():
    ledger = Ledger()
    ledger.table("kind", "owner", int)["a"] = ledger.mutable("other", "owner", int)["a"] = 1
    assert ledger.changes() == []
