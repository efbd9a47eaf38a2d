"""`silence`: a store's tills, or an antenna, stop when they are normally busy.

Tills that have sent a receipt every five minutes for two days stop at 10:20 on the third:

>>> from basketwatch.simulator.scenes import play, sales
>>> play(sales("tea", "0h", times=700, every="5m"), sales("tea", "3d"))
silence, firing: The tills at ginza sent no receipt for 30 minutes from 10:20 UTC on 4 Mar, at a
  time that is normally busy.
silence, resolved: The tills at ginza came back at 00:00 UTC on 5 Mar, after 14 hours of
  silence.
"""

from collections.abc import Iterable
from math import ceil, inf

import numpy as np
from msgspec import Struct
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
from basketwatch.alerts.chain_silence import ChainSilence, Tills
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.opening_hours import OpeningHours
from basketwatch.alerts.settings import SilenceSettings

TILLS, ANTENNAS = "\x00tills", "\x00antennas"
"""Two sources besides each antenna: all of the tills, and all of the antennas."""

MAX_SOURCES = 500

_MOST_SPARE = 32
_JUST_CLOSED = 24
"""For this many slots after a store closes, the exit may still be judging its last customers."""


class Feed(Struct, array_like=True, gc=False):
    """What is known of one source of events."""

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
    heard, and that of all the antennas only while the tills are. No silence counts while the
    store is closed, and that of the tills does not while the whole chain is quiet.
    """

    def __init__(
        self,
        hours: OpeningHours,
        settings: SilenceSettings,
        sources: dict[str, Feed],
        alerts: Lifecycle,
        chain: ChainSilence,
    ) -> None:
        self._store, self._zone, self._hours = hours.store, hours.zone, hours
        self._sources, self._alerts, self._chain = sources, alerts, chain
        self._tills = chain.stores[hours.store] = Tills(
            hours, lambda: sources[TILLS].activity if TILLS in sources else None
        )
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
            if name == TILLS:
                self._chain.hear(slot, time)
            source.activity.mark(slot)
            source.carried = 0.0
            if source.spare > 0 and slot < source.day_end + SLOTS_A_DAY:
                source.spare -= 1
            elif slot >= source.day_end:
                self._begin_day(name, source, slot)

    def advance(self, now: float) -> None:
        while self.due <= now:
            slot = int(self.due // SLOT)
            for name in sorted(n for n, source in self._sources.items() if source.due <= slot):
                self._review(name, self._sources[name], slot)
            self.due = SLOT * min(source.due for source in self._sources.values())

    def report_tills(self, time: float, finding: Finding) -> bool:
        """The exit has shown that the tills are down, sooner than their silence could.

        Give False if the store is closed, so that its tills cannot be to blame.
        """
        slot = int(time // SLOT)
        if is_open := bool(self._hours.open_slots(slot - _JUST_CLOSED, slot + 1).any()):
            self._alerts.fire(_cause(TILLS), time, finding)
        return is_open

    def _admit(self, name: str, slot: int) -> Feed | None:
        stale = slot - HISTORY * SLOTS_A_DAY
        if len(self._sources) >= MAX_SOURCES:
            oldest = next(n for n in self._sources if n not in (TILLS, ANTENNAS))
            if self._sources[oldest].activity.last < stale:
                del self._sources[oldest]
            elif name not in (TILLS, ANTENNAS):
                return None
        self._sources[name] = Feed(Activity(slot, slot))
        return self._sources[name]

    def _begin_day(self, name: str, source: Feed, slot: int) -> None:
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

    def _review(self, name: str, source: Feed, slot: int) -> None:
        """Judge the slots before this one, and work out when to look again."""
        cause, time, silent = _cause(name), slot * SLOT, slot - source.activity.last - 1
        surprise = 0.0
        if cause not in self._alerts.firing:
            surprise = self._surprise(name, source, slot)
            if surprise >= ENOUGH and self._least <= silent < GIVE_UP:
                surprise = self._fire(name, source, slot, surprise)
        elif silent >= GIVE_UP:
            message = f"{self._subject(name)} stayed silent for a week: no more is expected"
            self._alerts.resolve(cause, time, wording.sentence(message))
        if slot >= source.day_end:
            source.carried = surprise
            self._begin_day(name, source, slot)
        elif cause in self._alerts.firing or silent >= GIVE_UP:
            source.due = source.day_end
        else:
            totals = self._total(name, source)
            start = source.day_end - len(totals) + 1
            enough = start + int(totals.searchsorted(totals[slot - start] + ENOUGH - surprise))
            source.due = min(max(enough, slot + 1), source.day_end)

    def _fire(self, name: str, source: Feed, slot: int, surprise: float) -> float:
        """Raise the alert, unless the chain does. Give the surprise that is left."""
        if not self._hours.open_slots(slot - 1, slot)[0]:
            return surprise
        cause, time, finding = _cause(name), slot * SLOT, self._finding(name, source, slot)
        if name == TILLS and self._alerts.may_fire(cause, time):
            if is_general := self._chain.take_over(self._store, slot):
                source.carried = 0.0
                return 0.0
            if is_general is not None:
                note = "No other store is heard either: while that lasts, this alert is for all."
                finding = finding._replace(message=f"{finding.message} {note}")
        self._alerts.fire(cause, time, finding)
        return surprise

    def _total(self, name: str, source: Feed) -> NDArray[np.float64]:
        if name not in self._totals:
            day = day_of(source.day_end - 1, self._zone)
            busy = self._enabled and source.activity.is_busy(day)
            surprise = source.activity.surprise(day) if busy else np.zeros(day.end - day.start)
            self._totals[name] = np.concatenate(([0.0], surprise.cumsum()))
        return self._totals[name]

    def _surprise(self, name: str, source: Feed, slot: int) -> float:
        """How unlikely the present silence is, up to this slot."""
        totals, activity = self._total(name, source), source.activity
        start = source.day_end - len(totals) + 1
        since = max(activity.last + 1, start)
        if since >= slot:
            return source.carried
        if activity.may_be_closed(day_of(start, self._zone)):
            return 0.0
        surprise = source.carried + float(totals[slot - start] - totals[since - start])
        if surprise < ENOUGH and slot < source.day_end:
            return surprise  # It is too little even with every slot counted.
        counted = self._hours.open_slots(since, slot)
        if name == TILLS:
            counted &= self._chain.counted_slots(since, slot)
        elif witness := self._sources.get(TILLS if name == ANTENNAS else ANTENNAS):
            counted &= witness.activity.heard(since, slot) > 0
        return source.carried + float(np.diff(totals[since - start : slot - start + 1]) @ counted)

    def _finding(self, name: str, source: Feed, slot: int) -> Finding:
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

    def _resolve(self, name: str, source: Feed, slot: int, time: float) -> None:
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
