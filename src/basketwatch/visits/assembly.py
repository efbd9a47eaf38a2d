"""Events in; add, retract, shelf and watermark records out."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import inf

from basketwatch.events.types import Bad, Decoded, Ignored, Read, Sale
from basketwatch.settings import DAY, HOUR
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.clock import Clock, chain_time
from basketwatch.visits.context import Context
from basketwatch.visits.currencies import Currencies
from basketwatch.visits.dates import Dates
from basketwatch.visits.fittings import MAX_STAYS
from basketwatch.visits.receipts import Cashier
from basketwatch.visits.records import Watermark
from basketwatch.visits.skew import FAR
from basketwatch.visits.store import Store
from basketwatch.visits.watch import Watch, Watcher

MAX_STORES = 10_000

_MAX_REASONS = 200
_UNSET = 366 * DAY
"""A device that has no time yet counts from 1970."""
_EPOCH = datetime.fromtimestamp(0, UTC)


@lru_cache(256)
def _epoch_in(zone: tzinfo | None) -> datetime:
    """Two times with one fixed offset subtract several times as fast as `timestamp` runs."""
    return _EPOCH.astimezone(zone) if type(zone) is timezone else _EPOCH


class Assembly:
    """Hands each event whose date is believed to its store. Stores are assembled independently.

    `reach` is how far an event may be behind the present, and still matter to the window.
    """

    def __init__(
        self, context: Context, watcher: Watcher = lambda *_: Watch(), reach: float = inf
    ) -> None:
        self.stores: dict[str, Store] = {}
        self.refused: list[tuple[str, str]] = []
        """The source and reason of each event refused after its batch. Callers clear this."""
        self._context, self._watcher = context, watcher
        ledger = context.ledger
        self._times = ledger.table("time", "", float)
        self._cashier = Cashier(context)
        self._currencies = Currencies(context, self._use, self._refuse, self._withdraw)
        self._dates = Dates(ledger, self.now, reach, self._believe, self._refuse_date)
        self._clock = Clock(ledger)
        self._refusals: list[tuple[int, str]] = []
        self._first = inf
        """The number of the first arrival of the batch that is being fed."""
        for name in dict.fromkeys(self._clock.names + ledger.owners("store")):
            self._open(name)
        ledger.collectors.append(self._collect)

    @property
    def now(self) -> float:
        return self._times.get("now", -inf)

    @property
    def undecided(self) -> int:
        """How many events are held until their date can be judged."""
        return len(self._dates.held)

    def feed(
        self, decoded: Iterable[Decoded], not_after: float, source: Callable[[int], str] = str
    ) -> list[tuple[int, str]]:
        """Take events, and return the position and reason of each one that is refused.

        One that cannot be judged yet may be `refused` later, under the `source` of its position.
        Most events are reads of a store that needs no attention yet. They take the short way.
        """
        dates = self._dates
        first = self._first = dates.arrivals
        dates.wall, self._refusals = not_after - HOUR, []
        store_named, index, others, oldest = self.stores.get, -1, 0, self._oldest
        zone, epoch = _EPOCH.tzinfo, _EPOCH
        for index, event in enumerate(decoded):
            if type(event) is Read:
                if (moment := event.time).tzinfo is not zone:
                    zone, epoch = moment.tzinfo, _epoch_in(moment.tzinfo)
                time, store = (moment - epoch).total_seconds(), store_named(event.store)
                place, rssi, item = event.place or "", event.rssi or 0.0, event.item or ""
                sighting = time, event.epc, event.zone, place, rssi, item
                if (
                    store
                    and oldest <= time <= (state := store.state).due
                    and time <= not_after
                    and len(state.reads) < state.capacity
                ):
                    state.reads.append(sighting)
                    state.arrivals.reads[place or event.zone] = time
                    continue
                arrival = Arrival(first + index, event.store, time, place or event.zone, sighting)
                self._take(arrival, not_after)
            else:
                self._take_other(event, first + index, not_after)
            others, oldest = others + 1, self._oldest
        self._context.tally["used"] += index + 1 - others
        dates.count_arrivals(index + 1)
        for arrival in (*dates.held_since(first), *self._currencies.in_doubt()):
            if arrival.number >= first and (arrival.id or dates.may_refuse(arrival)):
                arrival.source = source(arrival.number - first)
        self._first = inf
        return sorted(self._refusals)

    def hear(self, name: str, device: str, time: float) -> None:
        """A store that another process assembles has had an event: it moves the chain's time."""
        self._dates.take(Arrival(self._dates.arrivals, name, time, device))
        self._dates.count_arrivals(1)

    def left(self, name: str, time: float, epcs: list[str], returned: list[str]) -> None:
        """Such a store has sold these tags or seen them leave, and has taken those back."""
        with suppress(ValueError):
            tag, now = self._context.catalog.tag, self._dates.present
            self._store(name).watch.left([*map(tag, epcs)], [*map(tag, returned)], min(time, now))

    def tick(self, seconds: float) -> None:
        held = self.undecided
        self._dates.tick(seconds)
        if self.undecided < held:
            self._sweep(0.0)  # What was held came before the idle time.
        self._sweep(seconds)

    def finish(self) -> None:
        self._dates.finish()
        self._currencies.finish()
        for store in self.stores.values():
            store.flush()
        present, until = self._dates.present, self._dates.believed_until
        latest = {name: store.state.latest for name, store in self.stores.items()}
        believed = {n: t if t <= until else present for n, t in latest.items()}
        self._context.emit(Watermark({n: t for n, t in believed.items() if t > -inf}, final=True))

    def forget(self, horizon: float) -> None:
        """Drop what is from before `horizon`, less a day. An event that old is refused."""
        horizon = min(horizon, self.now) - DAY
        if horizon <= self._times.get("horizon", -inf) + HOUR:
            return
        self._times["horizon"] = horizon
        self._cashier.forget(horizon)
        for store in list(self.stores.values()):
            store.forget(horizon)
            if store.empty and store.state.latest < horizon:
                store.close()
                self._clock.remove(self.stores.pop(store.name))

    @property
    def _oldest(self) -> float:
        return max(self._dates.oldest, self._times.get("horizon", _UNSET))

    def _take_other(self, event: Decoded, number: int, not_after: float) -> None:
        tally = self._context.tally
        if isinstance(event, Bad):
            self._refuse(Arrival(number, "", 0.0), event.reason)
        elif isinstance(event, Ignored):
            reason = f"ignored: {event.reason}"
            tally[reason if reason in tally or len(tally) < _MAX_REASONS else "ignored: other"] += 1
            tally["ignored"] += 1
        elif not isinstance(event, Read):
            arrival = Arrival(number, event.store, event.time.timestamp(), id=event.id)
            self._take(arrival, not_after, event if isinstance(event, Sale) else None)

    def _take(self, arrival: Arrival, not_after: float, sale: Sale | None = None) -> None:
        """Refuse at once what can be, and have the date of the rest judged."""
        time = arrival.time
        try:
            store = self._store(arrival.store)
            if sale:
                rate, arrival.currency = self._currencies.rate(sale)
                arrival.receipt = self._cashier.receipt(
                    sale, min(max(time, _UNSET), not_after), rate
                )
            elif arrival.read and not store.rooms.admits(arrival.read):
                raise ValueError(
                    f"a new tag would pass the limit of {MAX_STAYS:,} in fitting rooms"
                )
        except ValueError as error:
            self._refuse(arrival, str(error))
            return
        store.inbox.arrive(arrival)
        if _UNSET <= time <= not_after:
            self._dates.take(arrival)
        else:
            self._refuse_date(arrival, time - self._dates.present, certain=True)

    def _believe(self, arrival: Arrival) -> None:
        if arrival.time < self._times.get("horizon", -inf):
            self._refuse_date(arrival, arrival.time - self._dates.present)
        elif arrival.currency:
            self._currencies.take(arrival)
        else:
            self._use(arrival)

    def _use(self, arrival: Arrival) -> None:
        is_new = needs_release = True
        try:
            store = self._store(arrival.store)
            if arrival.read:
                state = store.state
                needs_release = arrival.time > state.due or len(state.reads) >= state.capacity
                state.reads.append(arrival.read)
            elif arrival.receipt:
                is_new = store.inbox.file(arrival.id, arrival.receipt)
            elif arrival.id:
                is_new = store.inbox.void(arrival.id, arrival.time)
            else:
                store.hear(arrival.time)
        except ValueError as error:
            self._refuse(arrival, str(error))
            return
        if arrival.is_event:
            self._context.tally["used" if is_new else "duplicate"] += 1
        arrival.used = is_new
        if is_new and needs_release:
            store.release()
            if self._clock.hear(store) and arrival.time <= self._dates.believed_until:
                self._sweep(0.0, idle=False)

    def _withdraw(self, arrival: Arrival) -> None:
        self._context.tally["used" if arrival.used else "duplicate"] -= 1
        if arrival.receipt and arrival.store in self.stores:
            self.stores[arrival.store].inbox.erase(arrival.id, arrival.receipt)

    def _refuse(self, arrival: Arrival, reason: str) -> None:
        if arrival.store and not arrival.is_event:
            return
        self._context.tally["rejected"] += 1
        if arrival.number >= self._first:
            self._refusals.append((int(arrival.number - self._first), reason))
        else:
            self.refused.append((arrival.source, reason))

    def _refuse_date(self, arrival: Arrival, offset: float, *, certain: bool = False) -> None:
        present = self._dates.present
        if arrival.time < _UNSET:
            fault = "which no working clock gives"
        elif certain:
            fault = "more than an hour in the future"
        elif offset > 0:
            fault = f"while the other events had come to {_utc(present)}"
        else:
            fault = f"which has left the window: the other events have come to {_utc(present)}"
        device = f"reader {arrival.device!r}" if arrival.device else "the till"
        check = f"check the clock of {device} at {arrival.store!r}"
        self._refuse(arrival, f"dated {_utc(arrival.time)}, {fault}; {check}")
        order = arrival.receipt
        if order and offset < 0 and abs(order.changed - present) < FAR:  # Only the order is old.
            with suppress(ValueError):
                self._store(arrival.store).inbox.excuse_later_exits(
                    arrival.id, order, is_known=False
                )
        elif arrival.is_event and present > -inf:
            with suppress(ValueError):
                self._store(arrival.store).watch.clock(arrival.device, "dates", offset, present)

    def _sweep(self, seconds: float, *, idle: bool = True) -> None:
        watermarks = self._clock.sweep(seconds, self.now, idle=idle)
        if (now := chain_time(watermarks.values())) > self.now:
            self._times["now"] = now
        self._context.emit(Watermark(watermarks))

    def _store(self, name: str) -> Store:
        if name not in self.stores:
            if len(self.stores) >= MAX_STORES:
                raise ValueError(f"a new store would pass the limit of {MAX_STORES:,}")
            if min(name, default="") < " ":
                raise ValueError("a store's name cannot be empty or hold control characters")
            self._open(name)
        return self.stores[name]

    def _open(self, name: str) -> None:
        self.stores[name] = Store(name, self._context, self._watcher)
        self._clock.add(self.stores[name])

    def _collect(self) -> None:
        for store in self.stores.values():
            store.collect()


def _utc(time: float) -> str:
    """A time within a day of the calendar's ends is shown as that end."""
    moment = _EPOCH + timedelta(seconds=min(max(time, -62_135_596_800), 253_402_300_799))
    return f"{moment.isoformat(' ', 'minutes')[:16]} UTC"
