"""When a store is open, in the five-minute slots by which its silences are judged."""

from datetime import datetime, timedelta, tzinfo
from math import ceil, floor
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from basketwatch.alerts.activity import SLOT
from basketwatch.master.calendar import Calendar
from basketwatch.master.classes import Classifier


class OpeningHours(NamedTuple):
    """One store's part of the calendar."""

    store: str
    zone: tzinfo
    calendar: Calendar

    @classmethod
    def of(cls, store: str, classifier: Classifier) -> Self:
        return cls(store, classifier.timezone(store), classifier.calendar)

    def open_slots(self, start: int, end: int) -> NDArray[np.bool_]:
        """Tell for each slot of a range whether the store is open all through it."""
        if not self.calendar.has_hours(self.store):
            return np.ones(end - start, np.bool_)
        is_open = np.zeros(end - start, np.bool_)
        first, last = (datetime.fromtimestamp(s * SLOT, self.zone).date() for s in (start, end))
        for days in range(-1, (last - first).days + 1):
            for span in self.calendar.opening_hours(self.store, first + timedelta(days)):
                opens, closes = (t.replace(tzinfo=self.zone).timestamp() / SLOT for t in span)
                is_open[max(ceil(opens) - start, 0) : max(floor(closes) - start, 0)] = True
        return is_open
