import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from epcpy.epc_schemes import SGTIN

from basketwatch.events.types import Read, Sale, Void
from basketwatch.simulator.chain import START, Chain
from basketwatch.simulator.planted import Combination, DeadAntenna, TillOutage

NOON = START + timedelta(hours=12)


@pytest.fixture(scope="module")
def chain():
    return Chain(seed=3, stores=4)


@pytest.fixture(scope="module")
def day(chain):
    return list(chain.events(1))


def test_events_come_in_time_order_and_receipts_in_opening_hours(day):
    times = [event.time for event in day]
    assert times == sorted(times)
    assert {e.time.hour for e in day if isinstance(e, Sale)} - {21} == set(range(9, 21))


def test_a_seed_always_gives_the_same_events_and_another_seed_others(chain, day):
    assert list(chain.events(1)) == day
    assert list(islice(Chain(seed=3, stores=4).events(math.inf), 5000)) == day[:5000]
    assert list(islice(Chain(seed=4, stores=4).events(1), 5000)) != day[:5000]


def test_without_reads_the_receipts_are_the_same(day):
    receipts = [event for event in day if not isinstance(event, Read)]
    assert list(Chain(seed=3, stores=4, reads=False).events(1)) == receipts


def test_nothing_happens_before_a_start_in_the_middle_of_an_hour():
    start = NOON + timedelta(minutes=20)
    first = next(Chain(stores=2, start=start).events(1))
    assert start <= first.time < start + timedelta(minutes=5)


def test_each_tag_is_an_sgtin_of_its_product(chain, day):
    for read in [event for event in day if isinstance(event, Read)][::200]:
        assert chain.master.products[SGTIN.from_hex(read.epc).gtin()].sku == read.item


def test_a_day_holds_the_faults_of_real_devices(day):
    sales = [event for event in day if isinstance(event, Sale)]
    reads = [event for event in day if isinstance(event, Read)]
    assert max(Counter((sale.store, sale.id) for sale in sales).values()) == 2
    assert any(line.quantity < 0 for sale in sales for line in sale.lines)
    assert any(isinstance(event, Void) for event in day)
    assert max(Counter((read.time, read.epc, read.place) for read in reads).values()) == 2

    rooms = defaultdict(dict)
    for read in reads:
        if read.zone == "fitting" and read.rssi > rooms[read.epc].get(read.place, -100):
            rooms[read.epc][read.place] = read.rssi
    assert any(max(heard.values()) - min(heard.values()) > 12 for heard in rooms.values())


def test_only_thefts_and_the_display_leave_unsold(chain, day):
    visits = list(chain.visits(1))
    bought = {piece.epc for visit in visits if visit.bought for piece in visit.taken}
    stolen = {piece.epc for visit in visits if visit.cause == "theft" for piece in visit.taken}
    exits = Counter(e.epc for e in day if isinstance(e, Read) and e.zone == "exit")
    assert stolen
    assert {epc for epc, reads in exits.items() if reads < 100} - bought == stolen
    assert sum(reads > 100 for reads in exits.values()) == 2 * len(chain.stores)


def test_outfits_are_tried_only_in_the_stores_that_carry_them(chain):
    stores = defaultdict(set)
    for visit in chain.visits(1):
        for sku in visit.tried:
            stores[chain.master.products[sku].style].add(visit.store)
    assert {outfit.reach for outfit in chain.planted.outfits} == {"chain", "region", "local"}
    assert all(stores[outfit.styles[0]] == outfit.stores for outfit in chain.planted.outfits)


@pytest.mark.parametrize(
    ("month", "sold", "not_sold"), [(1, "winter", "summer"), (7, "summer", "winter")]
)
def test_the_range_follows_the_season(month, sold, not_sold):
    chain = Chain(stores=1, start=datetime(2026, month, 5, tzinfo=UTC))
    categories = {piece.product.category for visit in chain.visits(1) for piece in visit.taken}
    assert sold in categories
    assert not_sold not in categories


def test_a_combination_is_bought_only_in_its_store_and_time():
    chain = Chain(stores=2, shoppers=50, reads=False)
    items = (chain.core[0], chain.core[20], chain.core[40])
    end = NOON + timedelta(hours=5)
    chain.plant(Combination(store="harbour", start=NOON, end=end, items=items, per_day=100))
    sales = [
        event
        for event in chain.events(2)
        if isinstance(event, Sale) and {line.item for line in event.lines} == set(items)
    ]
    assert 30 < len(sales) < 70
    assert all(sale.store == "harbour" and NOON <= sale.time < end for sale in sales)


def test_a_till_outage_and_a_dead_antenna_lose_their_events_and_no_others(day):
    chain = Chain(seed=3, stores=4)
    end = NOON + timedelta(hours=1)
    chain.plant(
        TillOutage(store="harbour", start=NOON, end=end),
        DeadAntenna(store="airport", start=NOON, place="room-2"),
    )
    no_tills = [
        e for e in day if isinstance(e, Read) or e.store != "harbour" or not NOON <= e.time < end
    ]
    expected = [
        e
        for e in no_tills
        if (e.store, getattr(e, "place", "")) != ("airport", "room-2") or e.time < NOON
    ]
    assert len(day) > len(no_tills) > len(expected)
    assert list(chain.events(1)) == expected


def test_an_incident_must_name_a_store_and_products_of_the_chain(chain):
    with pytest.raises(ValueError, match="no store 'ginza'"):
        chain.plant(TillOutage(store="ginza"))
    with pytest.raises(ValueError, match="no product 'hat'"):
        chain.plant(Combination(store="harbour", items=("hat",)))
