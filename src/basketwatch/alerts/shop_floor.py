"""`long_stay` and `left_behind`: garments have been in a fitting room for unusually long.

Ten fittings show what is usual. Then a customer stays for half an hour:

>>> from basketwatch.simulator.scenes import play, reads, sales
>>> usual = reads("tee", "fitting", "9h", lasting="4m", times=10)
>>> play(usual, reads("jeans", "fitting", "12h", lasting="30m"), sales("tea", "13h"))
long_stay, firing: The fitting room at ginza has been in use for 17 minutes, with jeans. Nine in
  ten fittings there end within 4 minutes.
long_stay, resolved: The fitting room at ginza is free.

Another leaves after four minutes, with the coat and without the scarf:

>>> coat = reads("coat", "fitting", "12h", lasting="4m")
>>> play(usual, coat, reads("scarf", "fitting", "12h", lasting="40m"), sales("tea", "13h"))
left_behind, firing: Scarf was left in the fitting room at ginza, after a fitting that began at
  12:00 UTC on 2 Mar.
left_behind, resolved: The fitting room at ginza has been cleared.
"""

from datetime import tzinfo
from math import inf

from msgspec import Struct

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures, Kind
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.settings import AlertSettings
from basketwatch.ledger import Section
from basketwatch.visits.context import Context
from basketwatch.visits.observations import Lingering, Removed

_FEWEST_FITTINGS, _FITTINGS_KEPT = 10, 100
_USUAL_SHARE = 0.9
_TOGETHER = 90.0
"""A room's garments are reported one by one. This is long enough to have heard of them all."""


class _Room(Struct, array_like=True):
    garments: dict[str, Lingering] = {}
    """By tag, what was last said of each garment that lingers."""
    overdue: dict[str, float] = {}
    """By kind of alert, since when it has been called for."""


class ShopFloor:
    """A stay is long if it lasts some times as long as nine in ten of the store's fittings.

    Its garment was left behind if it outlasts the longest fitting, or the sale of a garment that
    came in with it, or if the stay is long and those garments have gone.
    """

    def __init__(
        self,
        store: str,
        settings: AlertSettings,
        context: Context,
        section: Section,
        alerts: Lifecycle,
    ) -> None:
        self._store, self._alerts, self._catalog = store, alerts, context.catalog
        self._long_stay, self._left_behind = settings.long_stay, settings.left_behind
        self._words = wording.Wording(context.settings, context.catalog)
        self._zone: tzinfo = context.classifier.timezone(store)
        self._rooms = section.mutable("lingering", _Room)
        self._durations = section.mutable("fitting times", list[int]).setdefault("", [])

    def learn(self, seconds: float) -> None:
        self._durations.append(round(seconds))
        del self._durations[:-_FITTINGS_KEPT]

    def linger(self, garment: Lingering) -> None:
        room, now = self._rooms.setdefault(garment.room, _Room()), garment.now
        room.garments[garment.tag] = garment
        if kind := self._kind(garment):
            since = room.overdue.setdefault(kind, now)
            if now - since >= _TOGETHER and self._alerts.may_fire(self._cause(kind, garment), now):
                self._fire(kind, garment, room)

    def remove(self, removed: Removed) -> None:
        if (room := self._rooms.get(removed.room)) is None:
            return
        room.garments.pop(removed.tag, None)
        kinds = {self._kind(garment) for garment in room.garments.values()}
        room.overdue = {kind: since for kind, since in room.overdue.items() if kind in kinds}
        self._resolve(removed.room, room, removed.now)
        if not room.garments:
            del self._rooms[removed.room]

    def _kind(self, garment: Lingering) -> Kind | None:
        seconds, settings = garment.now - garment.since, self._long_stay
        is_long = seconds >= settings.after and seconds >= settings.ratio * self._usual()
        alone_for = garment.now - min(garment.alone_since, garment.now)
        if garment.abandoned and garment.alone_since == inf:
            alone_for = inf
        if alone_for >= self._left_behind.after and (is_long or garment.abandoned):
            return "left_behind" if self._left_behind.enabled else None
        is_in_use = garment.alone_since == inf and not garment.abandoned
        return "long_stay" if is_long and is_in_use and self._long_stay.enabled else None

    def _usual(self) -> float:
        durations = sorted(self._durations)
        is_known = len(durations) >= _FEWEST_FITTINGS
        return durations[int(_USUAL_SHARE * (len(durations) - 1))] if is_known else inf

    def _cause(self, kind: Kind, garment: Lingering) -> str:
        """The next customer's alert is not held back by this one's."""
        prefix = cause_of(kind, garment.room, "")
        firing = (cause for cause in self._alerts.firing if cause.startswith(prefix))
        return next(firing, f"{prefix}{garment.since:.0f}")

    def _fire(self, kind: Kind, garment: Lingering, room: _Room) -> None:
        alike = [one for one in room.garments.values() if self._kind(one) == kind]
        skus, now = sorted({one.sku for one in alike}), garment.now
        names, place = self._words.names(skus), f"{_named(garment.room)} at {self._store}"
        since = min(one.since for one in alike)
        figures: Figures = {"room": garment.room, "garments": len(alike)}
        figures["seconds"] = round(now - since)
        if kind == "long_stay":
            figures["usual_seconds"] = usual = self._usual()
            message = (
                f"{place} has been in use for {wording.span(now - since)}, with {names}. Nine in "
                f"ten fittings there end within {wording.span(usual)}"
            )
        else:
            message = (
                f"{names} {'was' if len(skus) == 1 else 'were'} left in {place}, after a fitting "
                f"that began at {wording.clock(since, self._zone)}"
            )
        items = sorted({self._catalog.item(sku) or sku for sku in skus})
        finding = Finding(wording.sentence(message), figures, self._store, tried=items)
        self._alerts.fire(self._cause(kind, garment), now, finding)
        self._resolve(garment.room, room, now)

    def _resolve(self, name: str, room: _Room, now: float) -> None:
        kinds = {self._kind(garment) for garment in room.garments.values()}
        outcomes: dict[Kind, str] = {"long_stay": "is free", "left_behind": "has been cleared"}
        for kind, outcome in outcomes.items():
            for cause, _ in self._alerts.of_kind(kind) if kind not in kinds else ():
                if cause.startswith(cause_of(kind, name, "")):
                    message = f"{_named(name)} at {self._store} {outcome}"
                    self._alerts.resolve(cause, now, wording.sentence(message))


def _named(room: str) -> str:
    return f"fitting room {room}" if room else "the fitting room"
