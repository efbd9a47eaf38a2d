"""From the reads of one store to its fittings.

A fitting is closed when the store's clock says that its room has fallen silent. If the room's
reader is slow, or uploads late, a read may still continue one of its stays. That stay then goes on
where it was, and the longer fitting that it gives replaces the first.
"""

from bisect import bisect_right
from collections.abc import Iterable
from heapq import heapify, heappop, heappush, heapreplace
from math import inf
from operator import attrgetter

from msgspec import Struct

from basketwatch.ledger import Section
from basketwatch.settings import MINUTE
from basketwatch.visits.context import Context
from basketwatch.visits.departures import TOGETHER, Departures
from basketwatch.visits.observations import Lingering, Removed
from basketwatch.visits.records import Room
from basketwatch.visits.stays import Fitting, Garment, Sighting, Stay, grouped
from basketwatch.visits.stock import Stock
from basketwatch.visits.unknown_tries import UnknownTries

MAX_STAYS = 10_000
"""A stay counts until its silence has passed, so 5,000 tags that change need twice the room."""

_LINGERING = 8 * MINUTE
"""The rules are told of a stay once it has lasted this long."""
_FIRST = attrgetter("first")


class OpenRooms(Struct, array_like=True):
    """The state of a store's fitting rooms: stays by room and tag, and the rest by room."""

    now: float = -inf
    stays: dict[str, dict[str, Stay]] = {}
    garments: dict[str, list[Garment]] = {}
    departures: dict[str, Departures] = {}


def _is_open(stay: Stay) -> bool:
    return stay.reads > 0 and not stay.abandoned


class Rooms:
    """Takes reads in time order, and puts each fitting in `closed` when it is complete."""

    def __init__(
        self, store: str, state: OpenRooms, stock: Stock, section: Section, context: Context
    ) -> None:
        self.closed: list[Fitting] = []
        self.unknown = UnknownTries(section)
        self._store, self._state, self._stock, self._output = store, state, stock, context.output
        settings = context.settings.visits
        self._silence, self._min_reads = float(settings.silence), settings.min_reads
        self._min_dwell, self._max_dwell = float(settings.min_dwell), float(settings.max_dwell)
        self._lingering = min(_LINGERING, self._max_dwell)
        self._catalog = context.catalog
        self._tally, self._barcodes = context.tally, context.barcodes
        for name, garments in state.garments.items():  # The catalog may have changed.
            garments[:] = [garment.reread(context.catalog) for garment in garments]
            for garment in [garment for garment in garments if not garment.item]:
                garments.remove(garment)
                self.unknown.add(name, garment)
        stays = [stay for room in state.stays.values() for stay in room.values()]
        self._deadlines = [(stay.due, stay.room, stay.tag, stay) for stay in stays]
        heapify(self._deadlines)
        self.due = self._deadlines[0][0] if stays else inf
        """When `expire` next has something to do."""
        self._held_open: dict[str, tuple[Stay, float, float]] = {}
        """By room: a stay that may join its first group, the group's start, and its last moment."""
        self._by_tag: dict[str, list[Stay]] = {}
        for stay in stays:
            self._by_tag.setdefault(stay.tag, []).append(stay)

    def __len__(self) -> int:
        return len(self._deadlines)

    def read(self, sightings: Iterable[Sighting]) -> list[Sighting]:
        """Take reads, and hand back all but those that only continue a stay.

        This is the hottest loop of the product: a repeated read only updates its stay.
        """
        notable = []
        identity, stays_of = self._catalog.tag, self._by_tag.get
        now, due, silence = self._state.now, self.due, self._silence
        for sighting in sightings:
            time, epc, zone, place, rssi, item = sighting
            if time > now:
                now = time
                if now > due:
                    self.expire(now)
                    due = self.due
            own, room = None, place if zone == "fitting" else None
            for stay in stays_of(tag := identity(epc), ()):
                if stay.room == room:
                    own = stay
                elif rssi > stay.rssi and rssi and stay.rssi:
                    self._outread(stay, rssi, now)
            if own is None:
                notable.append(sighting)
                if room is None:
                    continue
                own = self._begin(tag, room, now)
                due = self.due
            own.heard, own.rssi = now, rssi
            if now <= own.rival_until and rssi < own.rival_rssi:
                continue
            if own.reads and 0.0 <= time - own.last <= silence:
                own.last = time
            else:
                self._place_out_of_run(own, time)
            own.reads += 1
            if rssi:
                own.rssi_sum += rssi
                own.rssi_reads += 1
            own.counted = now
            if item:
                own.item = item
        self._state.now = now
        return notable

    @property
    def full(self) -> bool:
        return len(self._deadlines) >= MAX_STAYS

    def admits(self, read: Sighting) -> bool:
        """Whether a read stays within the limit, or comes when a stay has ended."""
        time, epc, zone = read[:3]
        if not self.full or zone != "fitting":
            return True
        return self._catalog.tag(epc) in self._by_tag or time > self.due

    def expire(self, now: float) -> None:
        """End the stays that have been silent, or there too long, by `now`."""
        deadlines, silence = self._deadlines, self._silence
        while self.due < now:
            due, room, tag, stay = deadlines[0]
            if stay.reads and stay.last - stay.first > self._lingering:
                stay.abandoned |= stay.last - stay.first > self._max_dwell
                self._report(stay, due)
            if stay.reads and stay.counted + silence <= due:
                self._end(stay)
                if stay.sold:
                    self._leave_behind(room, tag, inf)
            if stay.heard + silence <= due:
                heappop(deadlines)
                self._forget(stay)
                if stay.lingers:
                    self._output.append(Removed(self._store, room, tag, due))
            else:
                stay.due = (stay.counted if stay.reads else stay.heard) + silence
                heapreplace(deadlines, (stay.due, room, tag, stay))
            self.due = deadlines[0][0] if deadlines else inf
            if (stay.abandoned or not stay.reads) and room in self._state.garments:
                self._settle(room)

    def occupied(self) -> tuple[Room, ...]:
        """List the rooms in which garments are being tried now."""
        rooms = []
        for name in sorted(self._state.stays):
            stays = [stay for stay in self._open_stays(name) if self._counts(stay)]
            products = [self._catalog.read(stay.item, stay.tag) for stay in stays]
            if skus := sorted(sku for sku, item in products if item):
                rooms.append(Room(name, min(stay.first for stay in stays), tuple(skus)))
        return tuple(rooms)

    def sell(self, tag: str, time: float) -> None:
        """Close the fitting that this tag was in, as soon as the room has stopped reading it."""
        for stay in self._by_tag.get(tag, ()):
            stay.sold = True
        self._stock.sell(tag)
        for room in list(self._state.garments):
            self._leave_behind(room, tag, time)

    def _leave_behind(self, room: str, tag: str, time: float) -> None:
        """The customer has gone with this tag. What keeps their fitting open was left behind."""
        while any(g.tag == tag and g.first <= time for g in self._state.garments.get(room, ())):
            if oldest := min(self._open_stays(room), key=attrgetter("first", "tag"), default=None):
                self._end(oldest, abandon=True)
            self._settle(room)

    def _report(self, stay: Stay, now: float) -> None:
        if (known := self._state.departures.get(stay.room)) and known.count > stay.departures:
            stay.alone_since = known.latest(stay.first, stay.departures) or stay.alone_since
            stay.departures = known.count
        sku, item = self._catalog.read(stay.item, stay.tag)
        if item and now - stay.counted < self._silence and not self._is_stock(stay):
            stay.lingers, facts = True, (stay.first, stay.alone_since, stay.abandoned, now)
            self._output.append(Lingering(self._store, stay.room, stay.tag, sku, *facts))

    def _begin(self, tag: str, room: str, now: float) -> Stay:
        stay = Stay(tag, room, now + self._silence, departures=self._departures(room))
        self._state.stays.setdefault(room, {})[tag] = stay
        self._by_tag.setdefault(tag, []).append(stay)
        heappush(self._deadlines, (stay.due, room, tag, stay))
        self.due = self._deadlines[0][0]
        return stay

    def _forget(self, stay: Stay) -> None:
        room, stays = self._state.stays[stay.room], self._by_tag[stay.tag]
        del room[stay.tag]
        stays.remove(stay)
        if not room:
            del self._state.stays[stay.room]
            self._state.departures.pop(stay.room, None)
        if not stays:
            del self._by_tag[stay.tag]

    def _outread(self, stay: Stay, rssi: float, now: float) -> None:
        """Another place reads the tag more strongly: weaker reads here stop counting."""
        if self._stock.is_inside(stay.room, stay.rssi):
            return  # The other place's clock is off: the tag was there before, or is later.
        stay.rival_rssi, stay.rival_until = rssi, now + self._silence
        if stay.reads and not self._counts(stay):
            stay.reads = 0

    def _place_out_of_run(self, stay: Stay, time: float) -> None:
        """Place a read that starts a stay, or that came late."""
        silence = self._silence
        if stay.reads and stay.first - silence <= time <= stay.last:
            stay.first = min(stay.first, time)
            return
        self._end(stay)
        before = self._stock.latest(stay.room, stay.tag)
        if before and before.first - silence <= time <= before.last + silence:
            stay.first, stay.last = min(before.first, time), max(before.last, time)
            stay.reads, stay.sold = before.reads, before.sold
            stay.rssi_sum, stay.rssi_reads = before.rssi_sum, before.rssi_reads
            stay.abandoned |= before.abandoned
        else:
            stay.first = stay.last = time
            stay.rssi_sum, stay.rssi_reads, stay.alone_since = 0.0, 0, inf
            stay.departures = self._departures(stay.room)

    def _departures(self, room: str) -> int:
        return known.count if (known := self._state.departures.get(room)) else 0

    def _counts(self, stay: Stay) -> bool:
        return stay.reads >= self._min_reads and stay.last - stay.first >= self._min_dwell

    def _open_stays(self, room: str) -> Iterable[Stay]:
        stays = self._state.stays.get(room, {}).values()
        return (stay for stay in stays if _is_open(stay) and not self._is_stock(stay))

    def _is_stock(self, stay: Stay) -> bool:
        return self._stock.is_stock(stay.room, stay.tag, stay.first, stay.last, stay.strength)

    def _end(self, stay: Stay, *, abandon: bool = False) -> None:
        if not stay.reads:
            return
        dwell = stay.last - stay.first
        is_try = self._counts(stay) and not stay.abandoned and dwell <= self._max_dwell
        stay.abandoned |= abandon
        is_first = self._stock.remember(stay)
        if is_try:
            self._keep(stay, is_first=is_first)
        stay.reads = 0

    def _keep(self, stay: Stay, *, is_first: bool) -> None:
        """Keep the garment of a stay that was long enough for a try."""
        room, first, last = stay.room, stay.first, stay.last
        sku, item = self._catalog.read(stay.item, stay.tag)
        interval = (last - first) / max(stay.reads - 1, 1)
        garment = Garment(first, last, stay.tag, sku, item, interval, stay.strength, stay.item)
        if not item:
            self._tally["excluded items" if sku else "unknown tags"] += 1
            if not self._is_stock(stay):
                self.unknown.add(room, garment)
            return
        self._barcodes.notice(sku)
        if is_first:
            self._stock.learn(room, garment)
        if self._stock.is_stock(room, stay.tag, first, last, garment.strength):
            self._tally["stays of stock near a room"] += 1
            return
        self._state.garments.setdefault(room, []).append(garment)
        if room in self._held_open and first < self._held_open[room][1]:
            del self._held_open[room]
        if (departures := self._state.departures.get(room)) is None:
            departures = self._state.departures[room] = Departures()
        kept_for = self._lingering + TOGETHER + 2 * self._silence
        departures.add(first, last, stay.counted, kept_for)

    def _settle(self, room: str) -> None:
        """Close each group of the room's garments that no open stay can still join.

        This is O(1) for as long as the stay that last held the first group open still does.
        """
        stay, _, until = self._held_open.get(room, (None, inf, inf))
        if stay and stay.first <= until and _is_open(stay) and not self._is_stock(stay):
            return
        self._held_open.pop(room, None)
        stays = sorted(self._open_stays(room), key=_FIRST)
        for fitting in grouped(room, self._state.garments.pop(room, ()), self._max_dwell):
            until = min(fitting.end, fitting.start + self._max_dwell)
            if joining := bisect_right(stays, until, key=_FIRST):
                self._state.garments.setdefault(room, []).extend(fitting.garments)
                self._held_open.setdefault(room, (stays[joining - 1], fitting.start, until))
            else:
                self.closed.append(fitting)
