"""When a room's garments left, by when they came in. That shows which stay has been left alone."""

from math import inf

from msgspec import Struct

from basketwatch.settings import MINUTE

TOGETHER = 2 * MINUTE
"""Garments whose stays begin within about this time came in with one customer."""
_STEP = 5.0


class Departures(Struct, array_like=True):
    """Each method is O(1), however many tags the room holds.

    >>> room = Departures()
    >>> room.add(came=600, left=900, now=900, kept_for=3600)
    >>> room.latest(came=630, after=0), room.latest(came=630, after=1), room.latest(800, 0)
    (900, None, None)
    """

    count: int = 0
    by_step: dict[int, tuple[int, float, float]] = {}
    """By the step of time in which garments came, their last departure: its number, its time, and
    the time on the store's clock, which is ahead of reads that come late."""

    def add(self, came: float, left: float, now: float, kept_for: float) -> None:
        by_step, step, self.count = self.by_step, int(came // _STEP), self.count + 1
        by_step.pop(step, None)
        by_step[step] = self.count, left, now
        while by_step[oldest := next(iter(by_step))][2] < now - kept_for:
            del by_step[oldest]

    def latest(self, came: float, after: int) -> float | None:
        """Give the last departure, after so many, of a garment that came at about this time."""
        steps = range(int((came - TOGETHER) // _STEP), int((came + TOGETHER) // _STEP) + 1)
        number, left, _ = max(filter(None, map(self.by_step.get, steps)), default=(0, inf, inf))
        return left if number > after else None
