"""One `silence` alert in place of many, when every store is quiet: a holiday, or a dead feed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from weakref import WeakValueDictionary

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from basketwatch.alerts import wording
from basketwatch.alerts.activity import (
    ENOUGH,
    GIVE_UP,
    HISTORY,
    SLOT,
    SLOTS_A_DAY,
    Activity,
    day_of,
)
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.opening_hours import OpeningHours
from basketwatch.alerts.settings import SilenceSettings
from basketwatch.ledger import Ledger

_CAUSE = cause_of("silence", "\x00chain")
_OVERDUE = ENOUGH / 4
"""The other stores should have been heard too if their silence has a chance under one in fifty."""


class Lull(Struct, array_like=True, frozen=True):
    """The slots in which no store sent a receipt, and for which there has been an alert."""

    start: int
    reported: int
    end: float = inf


@dataclass
class Tills:
    """One store, as the chain sees it."""

    hours: OpeningHours
    activity: Callable[[], Activity | None]
    surprises: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    """By the first slot of each day that was last asked about."""

    def surprise(self, activity: Activity, start: int, end: int) -> float:
        """Measure how unlikely it is that the store sent no receipt in these slots."""
        total, known, self.surprises = 0.0, self.surprises, {}
        while start < end:
            day = day_of(start, self.hours.zone)
            if activity.is_busy(day) and not activity.may_be_closed(day):
                if (each := known.get(day.start)) is None:
                    each = activity.surprise(day) * self.hours.open_slots(day.start, day.end)
                self.surprises[day.start] = each
                total += float(each[start - day.start : end - day.start].sum())
            start = day.end
        return total


class ChainSilence:
    """A store asks here before it reports its tills. From then on, a lull counts for no store.

    If the first store to ask is the only one that should be trading yet, its alert is the one.
    In a group, every assembler hears of all the stores' receipts and finds the same lulls. Only one
    of them `reports`, and it calls `review`, since the stores that would ask may not be its own.
    """

    def __init__(self, settings: SilenceSettings, ledger: Ledger, alerts: Lifecycle) -> None:
        self.reports = True
        self.stores = WeakValueDictionary[str, Tills]()
        """Each store's `Silence` enters its own."""
        self.settings, self._alerts = settings, alerts
        self._lulls = ledger.table("lull", "", Lull)
        self._elsewhere = ledger.table("tills elsewhere", "", Activity)
        self._reviewed = ledger.table("lulls reviewed", "", int)

    def counted_slots(self, start: int, end: int) -> NDArray[np.bool_]:
        """Tell for each slot of a range whether it is outside every lull."""
        counted = np.ones(end - start, np.bool_)
        for lull in self._lulls.values():
            counted[max(lull.start - start, 0) : max(int(min(lull.end, end)) - start, 0)] = False
        return counted

    def hear(self, slot: int, time: float) -> None:
        """Take note that some store has sent a receipt."""
        for key, lull in list(self._lulls.items()):
            if lull.end == inf and slot >= lull.reported:
                self._lulls[key] = structs.replace(lull, end=slot)
                silent = (slot - lull.start) * SLOT
                message = f"Receipts are coming again, after {wording.span(silent)} of silence."
                self._alerts.resolve(_CAUSE, time, message, {"silent_seconds": silent})
            elif lull.end < slot - HISTORY * SLOTS_A_DAY:
                del self._lulls[key]

    def hear_elsewhere(self, hours: OpeningHours, time: float) -> None:
        """Take note of a receipt of a store that another process assembles."""
        slot = int(time // SLOT)
        activity = self._elsewhere.get(hours.store)
        if activity is None or slot > activity.last:
            activity = activity or Activity(slot, slot)
            activity.trim(day_of(slot, hours.zone))
            activity.mark(slot)
            self._elsewhere[hours.store] = activity
            self.hear(slot, time)

    def take_over(self, store: str, slot: int) -> bool | None:
        """Judge a store whose tills have been silent too long, up to this slot.

        Give True if the chain's alert stands for it, and False if its own is to stand for the
        chain. Give None if other stores are heard.
        """
        start, surprises = self._present_lull(slot)
        if len(surprises) < 2 or surprises.pop(store, 0.0) < ENOUGH / 2:
            return None
        is_general = sum(surprises.values()) >= _OVERDUE
        self._begin(Lull(start, slot), store, fire=is_general)
        return is_general

    def review(self, now: float) -> None:
        """Look for a lull in each slot up to this time, without being asked by a store."""
        last = int(now // SLOT)
        if last <= (reviewed := self._reviewed.get("", last - 1)) or not self.settings.enabled:
            return
        self._reviewed[""] = last
        for slot in range(max(reviewed, last - GIVE_UP) + 1, last + 1):
            if self.counted_slots(slot - 1, slot)[0]:
                start, surprises = self._present_lull(slot)
                store = max(surprises, key=surprises.__getitem__, default="")
                if surprises.pop(store, 0.0) >= ENOUGH and sum(surprises.values()) >= _OVERDUE:
                    self._begin(Lull(start, slot), store, fire=True)

    def _activities(self) -> dict[str, Activity]:
        found = ((s, self._elsewhere.get(s) or t.activity()) for s, t in self.stores.items())
        return {store: activity for store, activity in found if activity}

    def _present_lull(self, slot: int) -> tuple[int, dict[str, float]]:
        """Find since when no store has been heard, and each store's surprise since then."""
        lasts = {store: (a, a.last_before(slot)) for store, a in self._activities().items()}
        start = 1 + max((last for _, last in lasts.values()), default=slot)
        if not self.settings.after <= (slot - start) * SLOT < GIVE_UP * SLOT:
            return start, {}
        return start, {
            store: self.stores[store].surprise(activity, start, slot)
            for store, (activity, last) in lasts.items()
            if slot - last < GIVE_UP
        }

    def _begin(self, lull: Lull, store: str, *, fire: bool) -> None:
        self._lulls[str(lull.start)] = lull
        silent, zone = (lull.reported - lull.start) * SLOT, self.stores[store].hours.zone
        message = (
            f"No store has sent a receipt for {wording.span(silent)} from "
            f"{wording.clock(lull.start * SLOT, zone)}, at a time that is normally busy. Either "
            "they are all closed, which the calendar can say, or the feed of receipts is down."
        )
        if fire and self.reports:
            figures: Figures = {"source": "tills", "silent_seconds": silent}
            self._alerts.fire(_CAUSE, lull.reported * SLOT, Finding(message, figures))
        # In a backlog, other stores may have got past the lull already.
        later = [a for a in self._activities().values() if a.last >= lull.reported]
        if firsts := [a.heard(lull.reported, a.last + 1).argmax() for a in later]:
            end = lull.reported + int(min(firsts))
            self.hear(end, end * SLOT)
