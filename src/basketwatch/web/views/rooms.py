"""Who is in a store's fitting rooms, and what to offer them."""

import time
from collections.abc import Sequence

import polars as pl

from basketwatch.mining.miner import Miner
from basketwatch.settings import HOUR
from basketwatch.visits.records import BOUGHT, TRIED, bought_and_tried, mined_items
from basketwatch.web.cache import Cache
from basketwatch.web.views.subject import Document, Subject

_OFFERS, _CONSIDERED = 3, 20
_FORGOTTEN = 120.0
"""A group's assemblers repeat which rooms are occupied. One that is no longer named is empty."""
_MOST_FITTINGS = 500_000

_miners = Cache[Miner](_MOST_FITTINGS, len)
"""A group's dashboard has no engine, so it mines a store's own fittings, again once an hour."""


def rooms(subject: Subject) -> Document:
    store, monitor = subject.only_store(), subject.monitor
    occupancy, received = monitor.occupancy.get(store, (None, 0))
    if occupancy is None or (monitor.view is None and time.monotonic() - received > _FORGOTTEN):
        return subject.listing([])
    # A store's clock runs on between its changes: with the wall's, or faster on a backlog.
    newest = monitor.progress.newest
    now = max(occupancy.time + time.monotonic() - received, newest.timestamp() if newest else 0)
    rows = [
        {
            "room": room.name,
            "seconds": max(now - room.since, 0),
            "tried": list(dict.fromkeys(room.skus)),
            "items": _offers(subject, store, room.skus),
        }
        for room in sorted(occupancy.rooms, key=lambda room: room.name)
    ]
    return subject.listing(rows)


def _offers(subject: Subject, store: str, skus: Sequence[str]) -> list[str]:
    """List what else such a fitting is most likely to buy. It gives no figure of other stores."""
    own = subject.holdings.catalog.items(skus, subject.level).union(skus)
    if view := subject.monitor.view:
        likely = [one.item for one in view.suggest(store, (), skus, _CONSIDERED)]
    else:
        key, hour = (subject.holdings.history, store), time.monotonic() // HOUR
        miner, _ = _miners.get(key, hour, lambda: _mined_fittings(subject))
        mined = (one.item for one in miner.suggest(mined_items((), own), n=_CONSIDERED))
        likely = [item for name in mined for item in bought_and_tried([name])[0]]
    return [item for item in likely if item not in own][:_OFFERS]


def _mined_fittings(subject: Subject) -> Miner:
    entries = subject.entries(subject.level).filter(pl.col("tried").any().over("visit"))
    mined = pl.when("tried").then(pl.lit(TRIED)).otherwise(pl.lit(BOUGHT)) + pl.col("item")
    fittings = entries.group_by("visit").agg(item=mined)["item"].to_list()
    miner = Miner(window=len(fittings) + 1, min_count=subject.about.mining.min_count)
    miner.extend(fittings)
    return miner
