"""Simulated events, for the suites that feed the engine."""

from datetime import timedelta
from itertools import islice
from operator import attrgetter
from random import Random

from msgspec import structs

from basketwatch.events.types import Read
from basketwatch.simulator.chain import Chain

_ROUND, _EACH_SECOND = 10, 3


def pilot(stores):
    """Three times the stores, of which one in six has readers: about 10 events to a transaction."""
    chain = Chain(seed=1, stores=3 * stores)
    equipped = set(chain.stores[::6])
    return (e for e in chain.events(1) if not isinstance(e, Read) or e.store in equipped)


def day(stores):
    """A tag in a fitting room is read every 12 seconds or so: about 50 events to a transaction."""
    return Chain(seed=1, stores=stores).events(1)


def unfiltered(stores):
    """The first hours of that day, from readers that report a tag three times a second."""
    random, events = Random(0), []
    for event in Chain(seed=1, stores=stores).events(0.45):
        if not isinstance(event, Read) or event.zone != "fitting":
            events.append(event)
            continue
        for step in range(_ROUND * _EACH_SECOND):
            later = timedelta(milliseconds=int((step + random.random()) * 1000 / _EACH_SECOND))
            rssi = event.rssi - random.randrange(6) / 2
            events.append(structs.replace(event, time=event.time + later, rssi=rssi))
    return sorted(events, key=attrgetter("time"))


BY_TITLE = {"few readers": pilot, "a day": day, "unfiltered reads": unfiltered}


def crowd(tags, zone, chain=5_000):
    """Each store has so many tags: in its four rooms for 30 reads each, or at its door for good."""
    start, in_room = Chain().start, zone == "fitting"
    for number in range(75 * chain):
        turn, place = divmod(number, chain)
        time, store = start + timedelta(seconds=10 * number / chain), f"store-{place // tags}"
        where, serial = (f"room-{place % 4}", (turn + place) // 30) if in_room else ("door", 0)
        yield Read(store, time, f"tag-{place}-{serial}", zone, where, f"sku-{place}", -50.0)


def receipts(count, stores=500):
    return islice(Chain(seed=7, stores=stores, reads=False).events(float("inf")), count)
