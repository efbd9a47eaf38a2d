"""The engine on event time: its window, what it remembers, and its restarts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import msgpack, structs

from basketwatch.engine.engine import Engine
from basketwatch.engine.output import Transaction
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Read
from basketwatch.master.classes import WHOLE_CHAIN
from basketwatch.settings import DAY, HOUR, MINUTE
from tests.visits.scenes import NO_MASTER, Disk, at, configured, in_order, sale, stay, void


def engine_with(stored=None, *, mining=None, **sections):
    mining = {"min_count": 1, "min_support": 0} | (mining or {})
    return Engine(configured(mining=mining, **sections), NO_MASTER, stored)


def jobs(engine):
    return [record for record in engine.take() if isinstance(record, SnapshotJob)]


def final(engine, events=()):
    assert engine.feed(events) == []
    engine.finish()
    return jobs(engine)[-1].mine()


def figures(snapshot):
    return {one.items: (one.count, one.total) for one in snapshot.patterns if not one.tried}


def test_a_window_of_time_ends_at_the_latest_event():
    events = [sale("1", 0, "a"), sale("2", 1, "b"), sale("3", DAY, "c")]
    snapshot = final(engine_with(mining={"window": "1d"}), events)
    assert (snapshot.time, figures(snapshot)) == (at(DAY), {("b",): (1, 2), ("c",): (1, 2)})


def test_a_window_by_count_keeps_the_same_of_equal_times_whatever_their_arrival():
    events = [sale(str(n), 0, f"item-{n}", store="ab"[n % 2]) for n in range(9)]
    one, other = (final(engine_with(mining={"window": 4}), e) for e in (events, events[::-1]))
    assert one == other
    assert one.transactions == 4


def test_a_void_does_not_bring_back_what_has_expired():
    events = [sale("1", 0, "a"), sale("2", 60, "b"), sale("3", 120, "c"), void("3", 180)]
    assert set(figures(final(engine_with(mining={"window": 2}), events))) == {("b",)}


def test_a_till_that_uploads_hours_late_still_counts():
    events = [sale(str(n), n * MINUTE, "a") for n in range(600)] + [sale("late", 30, "b")]
    assert figures(final(engine_with(), events))["b",] == (1, 601)


def test_one_fast_clock_does_not_empty_the_window():
    engine = engine_with(mining={"window": "30m"})
    for n in range(20):
        ahead = sale(str(n), n * MINUTE + 50 * MINUTE, "x", store="fast")
        engine.feed(
            [sale(str(n), n * MINUTE, "a"), sale(str(n), n * MINUTE, "a", store="b"), ahead]
        )
    engine.tick(0)
    engine.tick(10)
    assert engine.scopes[WHOLE_CHAIN].miner.lookup(["+a"]).count == 40


@pytest.mark.parametrize(("remember", "total"), [("180d", 5), ("2d", 2)])
def test_an_item_can_occur_where_it_was_seen_until_that_is_forgotten(remember, total):
    events = [sale("old", 0, "boots", store="north")]
    events += [sale(str(n), 5 * DAY + n, "hat", store="north") for n in range(3)]
    events += [sale(str(n), 5 * DAY + n, "boots") for n in range(2)]
    snapshot = final(engine_with(mining={"window": "1d", "remember": remember}), events)
    assert figures(snapshot)["boots",] == (2, total)


def test_an_item_on_the_shelf_counts_that_store_in_its_denominator():
    shelf = Read("north", at(0), "boots#1", "shelf", "wall", "boots", None)
    events = [shelf, sale("1", 1, "hat", store="north"), sale("1", 2, "boots")]
    assert figures(final(engine_with(), events))["boots",] == (1, 2)


def test_what_was_tried_is_measured_against_fittings_only():
    events = in_order(stay("jeans#1", 0, 60), [sale(str(n), 100 + n, "hat") for n in range(9)])
    tried = [one for one in final(engine_with(), events).patterns if one.tried]
    assert [(one.tried, one.count, one.total) for one in tried] == [(("jeans",), 1, 1)]


def test_snapshots_come_at_round_times_and_at_the_end():
    engine = engine_with(mining={"every": "1h"})
    engine.feed([sale(str(n), n * MINUTE + 1, "a") for n in range(150)])
    engine.finish()
    assert [(job.time - at(0).timestamp(), job.final) for job in jobs(engine)] == [
        (HOUR, False),
        (2 * HOUR, False),
        (149 * MINUTE + 1, True),
    ]


def test_each_scope_has_a_window_of_its_own():
    engine = engine_with(mining={"window": 2}, classes={"scope": "store"})
    engine.feed([sale(str(n), n, "a") for n in range(5)] + [sale("1", 0, "b", store="umeda")])
    engine.finish()
    assert {job.scope: len(job.baskets) for job in jobs(engine)} == {"ginza": 2, "umeda": 1}


visit = st.tuples(
    st.integers(0, 400), st.sampled_from("ab"), st.sets(st.sampled_from("wxyz"), min_size=1)
)


@settings(max_examples=25)
@given(st.lists(visit, min_size=5, max_size=25), st.sampled_from([6, "2h"]), st.data())
def test_restarts_at_any_points_change_nothing(visits, window, data):
    events = []
    for n, (minute, store, items) in enumerate(visits):
        tags, start = [f"{item}#{n}" for item in sorted(items)], minute * 60
        events += stay(tags[0], start, start + 30, f"room {n}", store, every=10) * (n % 2)
        events += [sale(str(n), start + 200, *tags, store=store)] * (n % 3)
        events += [void(str(n), start + 900, store)] * (n % 7 == 5)
    disk, engine = Disk(), engine_with([], mining={"window": window})
    for event in in_order(events):
        engine.feed([event])
        if data.draw(st.integers(0, 5)) == 0:
            disk.store(engine.ledger)
            engine = engine_with(disk.rows(), mining={"window": window})
    assert final(engine) == final(engine_with(mining={"window": window}), in_order(events))


def stored(**sections):
    disk, engine = Disk(), engine_with([], **sections)
    final(engine, [sale(str(n), n * HOUR, "a", "bc"[n % 3 > 0]) for n in range(9)])
    disk.store(engine.ledger)
    return disk.rows()


def test_changed_thresholds_apply_to_the_stored_window():
    engine = engine_with(stored(mining={"min_count": 5}), mining={"min_count": 2, "window": 6})
    snapshot = final(engine)
    assert figures(snapshot) == {("a",): (6, 6), ("a", "c"): (4, 6), ("a", "b"): (2, 6)}
    assert len(snapshot.high_utility) == 3
    assert engine.notes == [
        "`mining.window` changed from 28d to 6: what has already expired does not come back"
    ]


def test_a_shorter_window_of_time_lets_go_of_the_stored_transactions_that_it_passes():
    scope = engine_with(stored(), mining={"window": "3h"}).scopes[WHOLE_CHAIN]
    assert len(scope) == len(scope.miner) == 3


def test_a_checkpoint_holds_only_what_changed():
    engine = engine_with([])
    engine.feed([sale(str(n), n, "a") for n in range(2000)])
    assert len(engine.ledger.changes()) > 2000
    engine.feed([structs.replace(sale("0", 2100, "a"), id="new")])
    assert len(engine.ledger.changes()) < 40


def test_a_checkpoint_holds_only_the_waiting_reads_that_are_new():
    def reads(first, last):
        times = [at(n / 1000) for n in range(first, last)]
        return [
            Read("ginza", time, f"a#{n % 9}", "fitting", item="a") for n, time in enumerate(times)
        ]

    engine, disk = engine_with([]), Disk()
    engine.feed(reads(0, 1000))
    engine.tick(1)
    for first in range(1000, 20_000, 1000):
        engine.feed(reads(first, first + 1000) + reads(first - 900, first - 899))
        engine.tick(0)
        disk.store(engine.ledger)
    engine.feed(reads(20_000, 20_100))
    engine.tick(0)
    before, waiting = disk.copy(), engine.assembly.stores["ginza"].state.reads
    disk.store(engine.ledger)
    written = sum(len(value) for key, value in disk.items() if before.get(key) != value)
    assert written < len(msgpack.encode(waiting)) / 8
    assert engine_with(disk.rows()).assembly.stores["ginza"].state.reads == waiting


def test_a_quiet_store_s_last_receipt_is_published_although_the_others_leap_ahead():
    engine, later = engine_with(), 150 * DAY
    engine.feed([sale("1", 0, "a", store="quiet"), sale("2", later, "a")])
    engine.feed([sale("3", later + 1, "a", store="umeda"), sale("4", later + 120, "a")])
    engine.finish()
    assert sorted(one.id for one in engine.take() if isinstance(one, Transaction)) == list("1234")


def test_a_snapshot_is_of_its_own_window_however_late_it_is_mined():
    def one_by_one(first, count):
        return [sale(str(n), n, f"item-{n % 7}", f"only-{n}") for n in range(first, first + count)]

    prompt, late = (engine_with(mining={"window": 20}) for _ in range(2))
    late.feed(one_by_one(0, 30))
    late.finish()
    job = jobs(late)[-1]
    expected = final(prompt, one_by_one(0, 30))
    for first in (30, 3_030):
        assert final(late, one_by_one(first, 3_000)).transactions == 20
    assert job.mine() == expected
    assert final(late, one_by_one(6_030, 10)) != expected
    assert job.mine() == expected
