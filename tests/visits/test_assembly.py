"""Event time, and the whole of assembly against a plain oracle."""

from datetime import UTC, timedelta, timezone
from itertools import cycle
from random import Random
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from basketwatch.events.types import Bad, Ignored, Read, Sale
from basketwatch.visits.records import Watermark
from tests.visits.scenes import Shop, at, in_order, sale, stay, void

SILENCE, LINK = 60, 300
VISITS = {"link": f"{LINK}s", "silence": f"{SILENCE}s", "lateness": "20s"}

stores = st.sampled_from(["ginza", "umeda"])
tags = st.sampled_from(["a#1", "a#2", "b#1", "c#1", "d#1"])
seconds = st.integers(0, 1500)


@st.composite
def stays(draw, zones=("fitting",), strengths=(None,)):
    first = draw(seconds)
    return stay(
        draw(tags),
        first,
        first + draw(st.integers(0, 200)),
        place=draw(st.sampled_from("12")),
        store=draw(stores),
        zone=draw(st.sampled_from(zones)),
        rssi=draw(st.sampled_from(strengths)),
        every=draw(st.sampled_from([7, 20, 60, 61])),
    )


@st.composite
def days(draw):
    """Stays, strays, receipts with and without tags, repeats and voids, all tangled together."""
    events = draw(st.lists(stays(("fitting", "fitting", "shelf"), (None, -50, -70)), max_size=14))
    for id in map(str, range(draw(st.integers(0, 8)))):
        lines = draw(st.lists(tags | st.sampled_from("abcx"), min_size=1, max_size=3))
        store, time = draw(stores), draw(seconds)
        events += [sale(id, time, *lines, store=store)] * draw(st.integers(1, 2))
        if draw(st.integers(0, 3)) == 0:
            events.append(void(id, time + draw(st.integers(-30, 400)), store))
    return in_order(*events)


def oracle_fittings(reads):
    """Each fitting as (store, end, tags), straight from the definition."""
    times, spans, fittings = {}, {}, []
    for read in reads:
        key = read.store, read.place, read.epc
        times.setdefault(key, []).append((read.time - at(0)).total_seconds())
    for (store, room, tag), run in times.items():
        cuts = [n for n in range(1, len(run)) if run[n] - run[n - 1] > SILENCE]
        for low, high in zip([0, *cuts], [*cuts, len(run)], strict=True):
            if high - low >= 3 and run[high - 1] - run[low] >= 15:
                spans.setdefault((store, room), []).append((run[low], run[high - 1], tag))
    for (store, _), of_room in spans.items():
        groups = []
        for first, last, tag in sorted(of_room):
            if groups and first <= groups[-1][1]:
                groups[-1] = store, max(groups[-1][1], last), groups[-1][2] | {tag}
            else:
                groups.append((store, last, {tag}))
        fittings += groups
    return fittings


@given(st.lists(stays(), max_size=14))
def test_fittings_equal_the_definition(groups):
    reads = in_order(*groups)
    shop = Shop(visits=VISITS)
    shop.run(reads)
    found = [(a.store, a.time - at(0).timestamp(), list(a.tried)) for a in shop.net()]
    expected = [(s, end, sorted({t[0] for t in tags})) for s, end, tags in oracle_fittings(reads)]
    assert sorted(found) == sorted(expected)


@given(days())
def test_each_fitting_and_each_receipt_counts_once(events):
    """Without tags on lines or signal strengths, receipts cannot change what the fittings are."""
    reads = [e for e in events if isinstance(e, Read) and e.zone == "fitting" and e.rssi is None]
    others = [e for e in events if not isinstance(e, Read)]
    for event in others:
        for line in getattr(event, "lines", ()):
            line.epc = None
    shop = Shop(visits=VISITS)
    shop.run(in_order(reads, others))
    sold = {e.id for e in others if isinstance(e, Sale)}
    voided = {e.id for e in others if not isinstance(e, Sale)}
    assert {add.id for add in shop.net() if add.items} == sold - voided
    assert sum(len(add.fittings) for add in shop.net()) == len(oracle_fittings(reads))
    assert all(set(a.items) & set(a.tried) for a in shop.net() if a.items and a.tried)


@settings(max_examples=300)
@given(days(), st.integers())
def test_disorder_ticks_and_restarts_change_no_transaction(events, seed):
    replayed = Shop(visits=VISITS)
    replayed.run(events)
    live, random = Shop(visits=VISITS), Random(seed)
    arrivals = [(e.time.timestamp() + random.uniform(0, 10), n) for n, e in enumerate(events)]
    clock = None
    for arrival, position in sorted(arrivals):
        if clock and random.random() < 0.5:
            live.idle(arrival - clock)
        if random.random() < 0.1:
            live.restart()
        live.feed([events[position]])
        clock = arrival
    live.finish()
    assert live.net() == replayed.net()


def trade(store, first, last, offset=0):
    return [sale(f"r{t}", t + offset, "x", store=store) for t in range(first, last, 30)]


def interleaved(*streams):
    return [event for events in zip(*streams, strict=True) for event in events]


def test_a_store_whose_clock_is_fast_closes_no_other_stores_fitting():
    shop = Shop()
    reads = stay("a#1", 0, 870, every=30)
    shop.feed(interleaved(reads, trade("fast", 0, 900, offset=3000)))
    assert shop.assembly.now <= at(900).timestamp()
    assert ("a", "a") in shop.run([sale("r", 900, "a#1")])
    assert sum(len(add.fittings) for add in shop.net()) == 1


def test_a_till_whose_clock_is_fast_loses_no_fitting():
    shop = Shop()
    shop.feed([sale("first", 600, "x")])
    for read in stay("a#1", 0, 100):
        shop.feed([read])
        shop.idle(5)
    assert shop.run([sale("r", 720, "a#1")]) == [("x", ""), ("a", "a")]


def test_one_event_far_ahead_does_not_move_now():
    shop = Shop()
    shop.feed(interleaved(trade("a", 0, 600), trade("b", 0, 600)))
    shop.feed([sale("wrong", 86_400 * 300, "x", store="b")])
    shop.idle(1)
    assert shop.assembly.now <= at(600).timestamp()


def test_a_quiet_store_holds_nobody_back_and_is_not_left_behind():
    shop = Shop().open()
    shop.feed([sale("r", 0, "quiet", store="quiet"), *trade("busy", 0, 7200)])
    assert shop.assembly.now > at(7000).timestamp()
    assert ("quiet", "") in shop.visits()


def test_ticks_advance_by_idle_time_and_not_to_today():
    shop = Shop()
    shop.feed([sale("r", 0, "x")])
    shop.idle(4)
    assert shop.visits() == []
    shop.idle(2)
    assert shop.visits() == [("x", "")]
    assert shop.records[-1] == Watermark({"ginza": at(1).timestamp()})


def test_every_event_is_accounted_for():
    shop = Shop().open()
    events = [*stay("a#1", 0, 45), sale("r", 50, "x"), sale("r", 50, "x"), Ignored("heartbeat")]
    refused = shop.feed(
        [*events, Bad("torn"), *stay("a#1", 4000, 4000), sale("s", 0, "x", store="a\nb")],
        not_after=at(3600).timestamp(),
    )
    assert [reason[:5] for reason in refused] == ["torn", "dated", "a sto"]
    counts = [shop.tally[outcome] for outcome in ("used", "duplicate", "ignored", "rejected")]
    assert counts == [11, 1, 1, 3]


def test_what_has_left_the_window_is_forgotten():
    shop = Shop()
    shop.feed(in_order(stay("a#1", 0, 100, store="closed"), sale("r", 0, "x", store="closed")))
    shop.feed([sale(f"r{hour}", hour * 3600, "x") for hour in range(1, 100)])
    shop.idle(1)
    shop.assembly.forget(at(99 * 3600).timestamp())
    shop.restart()
    assert list(shop.assembly.stores) == ["ginza"]
    assert not any(owner == "closed" for _, owner, _ in shop.disk)
    assert 24 <= sum(kind == "visit" for kind, _, _ in shop.disk) <= 26
    assert "left the window" in shop.feed([sale("r1", 3600, "x")])[0]


def test_a_read_is_at_the_same_moment_in_any_time_zone():
    zones = [UTC, timezone(timedelta(hours=9)), ZoneInfo("America/New_York"), timezone.min]
    events = in_order(stay("a#1", 0, 200), sale("1", 300, "a#1"))
    plain, mixed = Shop(), Shop()
    plain.run(events)
    zoned = zip(events, cycle(zones))
    mixed.run([structs.replace(e, time=e.time.astimezone(zone)) for e, zone in zoned])
    assert mixed.visits() == [("a", "a")]
    assert mixed.net() == plain.net()
