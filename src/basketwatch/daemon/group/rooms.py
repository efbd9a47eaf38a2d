"""Who is in which fitting room, on its way from an assembler to the dashboards."""

import time
from math import inf

from msgspec import msgpack, structs

from basketwatch.kafka.publisher import Addressed
from basketwatch.visits.records import Occupancy

_REPEAT_EVERY = 10.0
"""Occupied rooms are sent again this often, for a dashboard that has just started."""


class RoomNews:
    """It travels in an assembler's partition of the history's topic, and is never stored."""

    def __init__(self, topic: str, partition: int) -> None:
        self._address = topic, partition
        self._occupied: dict[str, Occupancy] = {}
        self._repeated = -inf

    def envelopes(self, changed: list[Occupancy], now: float) -> list[Addressed]:
        news = {one.store: one for one in changed}
        self._occupied = {store: one for store, one in (self._occupied | news).items() if one.rooms}
        if time.monotonic() - self._repeated > _REPEAT_EVERY:
            self._repeated = time.monotonic()
            for store, one in self._occupied.items():
                news[store] = structs.replace(one, time=max(one.time, now))
        sent = list(news.values())
        return [Addressed(*self._address, None, msgpack.encode(sent))] if sent else []
