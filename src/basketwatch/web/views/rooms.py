"""Who is in a store's fitting rooms, and what to offer them."""

import time
from collections.abc import Sequence

from basketwatch.web.offers import offers
from basketwatch.web.views.subject import Document, Subject

_OFFERS, _CONSIDERED = 3, 20
_FORGOTTEN = 120.0
"""A group's assemblers repeat which rooms are occupied. One that is no longer named is empty."""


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
            "items": _offers(subject, room.skus),
        }
        for room in sorted(occupancy.rooms, key=lambda room: room.name)
    ]
    return subject.listing(rows)


def _offers(subject: Subject, skus: Sequence[str]) -> list[str]:
    """List what else such a fitting is most likely to buy. It gives no figure of other stores."""
    own = subject.holdings.catalog.items(skus, subject.level).union(skus)
    likely = (one.item for one in offers(subject, (), skus, _CONSIDERED))
    return [item for item in likely if item not in own][:_OFFERS]
