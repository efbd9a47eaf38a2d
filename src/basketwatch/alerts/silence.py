"""`silence`: a store's tills, or an antenna, stop when they are normally busy."""

from collections.abc import Iterable
from datetime import tzinfo
from math import ceil, inf

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from basketwatch.alerts import wording
from basketwatch.alerts.activity import HISTORY, SLOT, SLOTS_A_DAY, Activity, day_of
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.settings import SilenceSettings
from basketwatch.ledger import Table

TILLS, ANTENNAS = "\x00tills", "\x00antennas"
"""Two sources besides each antenna: all of the tills, and all of the antennas."""

MAX_SOURCES = 500

_ENOUGH = 16.0
"""The surprise at which a silence fires: a chance of about one in nine million."""
_GIVE_UP = 7 * SLOTS_A_DAY
_WEEK = 7
_MOST_SPARE = 32


class Source(Struct, array_like=True, gc=False):
    activity: Activity
    day_end: int = 0
    carried: float = 0
    """The surprise that the present silence had gathered before this day."""
    due: float = inf
    """The first slot at whose start it could fire or give up. Infinite if it is not busy."""
    spare: int = 0
    """In how many more slots a source that is not busy can be heard without a look at its day."""


class Silence:
    """One store's sources. Each is looked at only when it could first have been silent too long.

    So that one fault is one alert, an antenna's silence counts only while another antenna is
    heard, and that of all the antennas only while the tills are.
    """

    def __init__(
        self,
        store: str,
        settings: SilenceSettings,
        zone: tzinfo,
        sources: Table[Source],
        alerts: Lifecycle,
    ) -> None:
        self._store, self._zone, self._sources, self._alerts = store, zone, sources, alerts
        self._enabled = settings.enabled
        self._least = max(ceil(settings.after / SLOT), 1)
        self._totals: dict[str, NDArray[np.float64]] = {}
        """For each busy source, the day's running total of surprise."""
        self.due = SLOT * min((source.due for source in sources.values()), default=inf)

    def hear(self, names: Iterable[str], slot: int, time: float) -> None:
        for name in names:
            source = self._sources.get(name) or self._admit(name, slot)
            if source is None or slot < source.activity.last:
                continue
            if self._alerts.firing and _cause(name) in self._alerts.firing:
                self._resolve(name, source, slot, time)
            elif slot == source.activity.last and source.day_end:
                continue
            source.activity.mark(slot)
            source.carried = 0.0
            if source.spare > 0 and slot < source.day_end + SLOTS_A_DAY:
                source.spare -= 1
            elif slot >= source.day_end:
                self._begin_day(name, source, slot)
            self._sources.touch(name)

    def advance(self, now: float) -> None:
        while self.due <= now:
            slot = int(self.due // SLOT)
            for name in sorted(n for n, source in self._sources.items() if source.due <= slot):
                self._review(name, self._sources[name], slot)
            self.due = SLOT * min(source.due for source in self._sources.values())

    def report_tills(self, time: float, finding: Finding) -> None:
        """The exit has shown that the tills are down, sooner than their silence could."""
        self._alerts.fire(_cause(TILLS), time, finding)

    def _admit(self, name: str, slot: int) -> Source | None:
        stale = slot - HISTORY * SLOTS_A_DAY
        if len(self._sources) >= MAX_SOURCES:
            oldest = next(n for n in self._sources if n not in (TILLS, ANTENNAS))
            if self._sources[oldest].activity.last < stale:
                del self._sources[oldest]
            elif name not in (TILLS, ANTENNAS):
                return None
        self._sources[name] = Source(Activity(slot, slot))
        return self._sources[name]

    def _begin_day(self, name: str, source: Source, slot: int) -> None:
        day = day_of(slot, self._zone)
        source.day_end = day.end
        source.activity.trim(day)
        self._totals.pop(name, None)
        watched = (self._enabled and source.activity.is_busy(day)) or _cause(
            name
        ) in self._alerts.firing
        source.due = slot + 1 if watched else inf
        source.spare = 0 if watched else min(source.activity.shortfall(day) - 1, _MOST_SPARE)
        self.due = min(self.due, source.due * SLOT)

    def _review(self, name: str, source: Source, slot: int) -> None:
        """Judge the slots before this one, and work out when to look again."""
        self._sources.touch(name)
        cause, time, silent = _cause(name), slot * SLOT, slot - source.activity.last - 1
        surprise = 0.0
        if cause not in self._alerts.firing:
            surprise = self._surprise(name, source, slot)
            if surprise >= _ENOUGH and self._least <= silent < _GIVE_UP:
                self._alerts.fire(cause, time, self._finding(name, source, slot))
        elif silent >= _GIVE_UP:
            message = f"{self._subject(name)} stayed silent for a week: no more is expected"
            self._alerts.resolve(cause, time, wording.sentence(message))
        if slot >= source.day_end:
            source.carried = surprise
            self._begin_day(name, source, slot)
        elif cause in self._alerts.firing or silent >= _GIVE_UP:
            source.due = source.day_end
        else:
            totals = self._total(name, source)
            start = source.day_end - len(totals) + 1
            enough = start + int(totals.searchsorted(totals[slot - start] + _ENOUGH - surprise))
            source.due = min(max(enough, slot + 1), source.day_end)

    def _total(self, name: str, source: Source) -> NDArray[np.float64]:
        if name not in self._totals:
            day = day_of(source.day_end - 1, self._zone)
            busy = self._enabled and source.activity.is_busy(day)
            surprise = source.activity.surprise(day) if busy else np.zeros(day.end - day.start)
            self._totals[name] = np.concatenate(([0.0], surprise.cumsum()))
        return self._totals[name]

    def _surprise(self, name: str, source: Source, slot: int) -> float:
        """How unlikely the present silence is, up to this slot."""
        totals, activity = self._total(name, source), source.activity
        start = source.day_end - len(totals) + 1
        since = max(activity.last + 1, start)
        if since >= slot:
            return source.carried
        if activity.last < start and activity.days(day_of(start, self._zone)) < _WEEK:
            return 0.0  # The store may well be closed on this day of the week.
        surprise = source.carried + float(totals[slot - start] - totals[since - start])
        witness = self._sources.get(TILLS if name == ANTENNAS else ANTENNAS)
        if name == TILLS or witness is None or (surprise < _ENOUGH and slot < source.day_end):
            return surprise
        each = np.diff(totals[since - start : slot - start + 1])
        return source.carried + float(each @ witness.activity.heard(since, slot))

    def _finding(self, name: str, source: Source, slot: int) -> Finding:
        last = source.activity.last
        silent = (slot - last - 1) * SLOT
        what = "receipt" if name == TILLS else "read"
        message = (
            f"{self._subject(name)} sent no {what} for {wording.span(silent)} from "
            f"{wording.clock((last + 1) * SLOT, self._zone)}, at a time that is normally busy"
        )
        antennas = self._sources.get(ANTENNAS)
        if name == TILLS and antennas and antennas.activity.last <= last + 1:
            message += ". Its antennas are silent too, so the store may be closed or offline"
        figures: Figures = {"source": name.lstrip("\x00"), "silent_seconds": silent}
        return Finding(wording.sentence(message), figures, self._store)

    def _resolve(self, name: str, source: Source, slot: int, time: float) -> None:
        message = f"{self._subject(name)} came back at {wording.clock(time, self._zone)}"
        silent = max(slot - source.activity.last - 1, 0) * SLOT
        if silent:
            message += f", after {wording.span(silent)} of silence"
        self._alerts.resolve(
            _cause(name), time, wording.sentence(message), {"silent_seconds": silent}
        )
        if source.due < inf:
            source.due = min(source.due, slot + 1)
            self.due = min(self.due, source.due * SLOT)

    def _subject(self, name: str) -> str:
        subject = {TILLS: "the tills", ANTENNAS: "the antennas"}.get(name, f"antenna {name}")
        return f"{subject} at {self._store}"


def _cause(name: str) -> str:
    return cause_of("silence", name)
