"""Thresholds for snapshots: exact for what they state, bounded, and set by content alone."""

import random
from decimal import Decimal

import polars as pl
import pytest

from basketwatch.mining.baskets import encode
from basketwatch.mining.frames import from_frame
from basketwatch.mining.growth import budget, characteristic, within_budget, workers
from basketwatch.mining.vocabulary import Vocabulary
from tests.mining import oracle
from tests.mining.growth.test_search import chain


def encoded(baskets, classes=None, earlier=()):
    """`earlier` names take codes first, as those of expired transactions do."""
    items, class_names = Vocabulary("items"), Vocabulary("classes")
    encode([[name] for name in earlier], earlier, None, items, class_names)
    return encode(baskets, classes, None, items, class_names)


def exact(baskets, min_support, min_count):
    """The snapshot's patterns, after checking them against the thresholds that they state."""
    found = within_budget(baskets, min_support, min_count, {}, [])
    unbounded = characteristic(baskets, found.min_support, found.min_count)
    assert oracle.as_dict(found) == oracle.as_dict(unbounded)
    return found


def test_auto_gives_about_a_thousand_patterns():
    found = exact(encoded(*chain(3, 8_000, 80, 6, 12)), "auto", 5)
    assert 1_000 <= len(found) <= 1_200
    assert (found.min_count, found.raised) == (5, False)


@pytest.mark.parametrize("size", [0, 3, 40])
def test_auto_gives_all_that_a_small_window_has(size):
    baskets, classes = chain(4, size, 10, 2, 5)
    found = exact(encoded(baskets, classes), "auto", 4)
    assert oracle.as_dict(found) == oracle.characteristic(baskets, classes, None, 4)
    assert not found.raised


def test_a_given_threshold_is_honoured_and_item_classes_are_widened():
    baskets, classes = chain(5, 500, 20, 70, 6)
    names = list(range(69, -1, -1))
    widened = {0: 1 << 69 | 1, 1: 2**70 - 1}
    found = within_budget(encoded(baskets, classes), Decimal("0.01"), 3, widened, names)
    declared = {0: [0, 69], 1: names}
    expected = oracle.characteristic(baskets, classes, 0.01, 3, "closed", declared)
    assert oracle.as_dict(found) == expected
    assert (found.min_support, found.min_count, found.raised) == (Decimal("0.01"), 3, False)


@pytest.mark.parametrize("min_support", ["auto", Decimal("0.002")])
@pytest.mark.parametrize(("size", "items", "copies"), [(3_000, 80, 1), (1_000, 40, 5)])
def test_neither_order_nor_codes_nor_threads_change_the_work_or_the_result(
    min_support, size, items, copies, monkeypatch
):
    monkeypatch.setattr(budget, "MAX_WORK", 300_000)
    monkeypatch.setattr(workers, "_WORK_ALONE", 0)
    monkeypatch.setattr(budget, "MAX_WORK_PER_ENTRY", 0)
    rows = list(zip(*chain(6, size, items, 90, 12), strict=True)) * copies
    outcomes, runs, new_run = [], [], workers._Run
    monkeypatch.setattr(workers, "_Run", lambda *given: runs.append(new_run(*given)) or runs[-1])
    for threads in (1, 2, 3):
        monkeypatch.setattr(workers, "available_threads", lambda threads=threads: threads)
        chance = random.Random(threads)
        chance.shuffle(rows)
        baskets = [chance.sample(basket, len(basket)) for basket, _ in rows]
        earlier = chance.sample(range(300), 100 * (threads - 1))
        window = encoded(baskets, [class_ for _, class_ in rows], earlier)
        found = within_budget(window, min_support, 3, {}, [])
        work = [run._work for run in runs if run._work <= budget.MAX_WORK]
        outcomes.append((found.min_support, found.min_count, found.raised, work, list(found)))
        runs.clear()
    assert outcomes[0][2], "the budget must bind"
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize("min_support", ["auto", Decimal("0.01")])
def test_baskets_that_each_lack_another_item_raise_a_threshold(min_support):
    baskets = [set(range(40)) - {missing} for missing in range(40)] * 25
    found = exact(encoded(baskets), min_support, 10)
    assert len(found) == 40 + 780
    assert found.raised == (min_support != "auto")


def test_a_repeated_receipt_of_2000_items_is_one_pattern():
    baskets, classes = chain(7, 500, 80, 3, 6)
    found = exact(encoded(baskets + [range(2_000)] * 10, classes + [0] * 10), Decimal("0.01"), 10)
    assert sum(len(one.items) == 2_000 for one in found) == 1
    assert not found.raised


def test_wholesale_invoices_of_december_2010_still_give_a_snapshot(public_data):
    lines = pl.read_csv(public_data / "online-retail" / "2010-12-*.csv", infer_schema=False)
    found = exact(from_frame(lines, "InvoiceNo", "StockCode", "Country"), "auto", 5)
    assert 1_000 <= len(found) <= 3_000
