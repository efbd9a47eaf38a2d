"""The stage that turns events into visits, their transactions, and what the stores' rules observe.

Each method gives its output a piece at a time, and goes on only when the next piece is asked for.
So the rules, which look at a store as well as at its output, see no further than it has come.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timezone, tzinfo
from functools import lru_cache
from math import inf

from basketwatch.events.types import Bad, Decoded, Ignored, Read, Sale
from basketwatch.settings import DAY, HOUR
from basketwatch.visits.arrival import Arrival
from basketwatch.visits.cashier import Cashier
from basketwatch.visits.context import Assembled, Context
from basketwatch.visits.currencies import Currencies, Ruling
from basketwatch.visits.dates import Dates, Verdict
from basketwatch.visits.fittings import MAX_STAYS
from basketwatch.visits.migration import migrate
from basketwatch.visits.observations import ClockOffset
from basketwatch.visits.records import Refusal, Watermark
from basketwatch.visits.rederive import Rederivation
from basketwatch.visits.refusals import EPOCH, UNSET, wrong_date
from basketwatch.visits.skew import FAR
from basketwatch.visits.stores import Stores

_MAX_REASONS = 200
_FORGET_EVERY = 6 * HOUR

Pieces = Iterator[list[Assembled]]


@lru_cache(256)
def _epoch_in(zone: tzinfo | None) -> datetime:
    """Two times with one fixed offset subtract several times as fast as `timestamp` runs."""
    return EPOCH.astimezone(zone) if type(zone) is timezone else EPOCH


class Assembly:
    """Hands each event whose date is believed to its store. Stores are assembled independently.

    `reach` is how far an event may be behind the present, and still matter to the window.
    """

    def __init__(self, context: Context, reach: float = inf) -> None:
        self.stores = Stores(context)
        self._tally, self._output = context.tally, context.output
        self._dates = Dates(context.ledger, self.stores.now, reach)
        self._first = inf
        """The number of the first arrival of the batch that is being fed."""
        self._adopt(context)
        self._rederivation.begin(migrate(self.stores), "history")

    @property
    def now(self) -> float:
        return self.stores.now

    @property
    def present(self) -> float:
        """The latest time that is believed."""
        return self._dates.present

    @property
    def undecided(self) -> int:
        """How many events are held until their date can be judged."""
        return len(self._dates.held)

    @property
    def settling(self) -> bool:
        """Whether some visits are still to be derived again."""
        return bool(self._rederivation)

    def feed(
        self, decoded: Iterable[Decoded], not_after: float, source: Callable[[int], str] = str
    ) -> Pieces:
        """Take events. One that cannot be judged yet may be refused later, under its `source`.

        Most events are reads of a store that needs no attention yet. They take the short way.
        """
        dates = self._dates
        first = self._first = dates.arrivals
        dates.wall = not_after - HOUR
        store_named, index, others, oldest = self.stores.get, -1, 0, dates.oldest
        zone, epoch = EPOCH.tzinfo, EPOCH
        for index, event in enumerate(decoded):
            if type(event) is Read:
                if (moment := event.time).tzinfo is not zone:
                    zone, epoch = moment.tzinfo, _epoch_in(moment.tzinfo)
                time, store = (moment - epoch).total_seconds(), store_named(event.store)
                place, rssi, item = event.place or "", event.rssi or 0.0, event.item or ""
                sighting = time, event.epc, event.zone, place, rssi, item
                if (
                    store is not None
                    and oldest <= time <= (state := store.state).buffer_until
                    and time <= not_after
                    and len(state.reads) < state.buffer_size
                ):
                    state.reads.append(sighting)
                    state.arrivals.reads[place or event.zone] = time
                    continue
                arrival = Arrival(first + index, event.store, time, place or event.zone, sighting)
                yield from self._take(arrival, not_after)
            elif isinstance(event, Bad):
                self._refuse(Arrival(first + index, "", 0.0), event.reason)
            elif isinstance(event, Ignored):
                self._ignore(event.reason)
            elif not isinstance(event, Read):
                arrival = Arrival(first + index, event.store, event.time.timestamp(), id=event.id)
                yield from self._take(arrival, not_after, event if type(event) is Sale else None)
            others, oldest = others + 1, dates.oldest
        self._tally["used"] += index + 1 - others
        dates.count_arrivals(index + 1)
        dates.name_sources(first, source)
        for arrival in self._currencies.in_doubt():
            if arrival.number >= first:
                arrival.source = source(arrival.number - first)
        self._first = inf
        yield self._piece()

    def follow(self, store: str, device: str, time: float) -> Pieces:
        """A store that another process assembles has had an event: it moves the chain's time."""
        yield from self._judged(
            self._dates.take(Arrival(self._dates.arrivals, store, time, device))
        )
        self._dates.count_arrivals(1)

    def tick(self, seconds: float) -> Pieces:
        """This much time has passed with the input caught up."""
        held = self.undecided
        yield from self._judged(self._dates.tick(seconds))
        if self.undecided < held:
            self._sweep(0.0, idle=True)  # What was held came before the idle time.
        self._sweep(seconds, idle=True)
        yield self._piece()

    def finish(self) -> Pieces:
        """No event will come again."""
        yield from self._judged(self._dates.finish())
        self._follow_rulings(self._currencies.finish())
        while self.settling:
            yield from self.settle()
        for name in list(self.stores):
            self.stores.open(name).flush()
            yield self._piece()
        present, until = self._dates.present, self._dates.believed_until
        latest = {name: store.state.latest for name, store in self.stores.items()}
        believed = {n: t if t <= until else present for n, t in latest.items()}
        yield [Watermark({n: t for n, t in believed.items() if t > -inf}, final=True)]

    def reconfigure(
        self, context: Context, reach: float, products: bool, transactions: bool
    ) -> Pieces:
        """Take a new context. If `products` or `transactions` differ, derive the visits again.

        Raises ValueError, before anything has changed, if a scope would mix currencies.
        """
        currencies = Currencies(context).of_scopes() if transactions else None
        if currencies is not None:
            self._follow_rulings(self._currencies.finish())
            self._currencies.settle(currencies)
        is_new, self.stores.context = context is not self.stores.context, context
        self._dates.reach = reach
        self._adopt(context)
        if products or transactions:
            self._dates.revise_held(self._rederivation.parts)
            self._rederivation.begin(self.stores, "transactions" if transactions else "products")
        elif is_new:
            self._rederivation.begin(self.stores, "settings")
        if self.settling:
            yield [*self._piece(), Watermark({}, settling=True)]

    def settle(self) -> Pieces:
        """Derive a further slice of the visits again."""
        self._rederivation.step(self.stores.renewed)
        yield self._piece() if self.settling else [*self._piece(), Watermark({})]

    def forget(self, horizon: float, keep: Container[str] = ()) -> bool:
        """Drop what is from before `horizon`, less a day. An event that old is refused.

        The stores to `keep` are not forgotten even if they then hold nothing. Say whether any may
        have been.
        """
        horizon, before = min(horizon, self.now) - DAY, self._dates.horizon
        if horizon <= before + HOUR:
            return False
        self._dates.horizon = horizon
        if is_due := horizon // _FORGET_EVERY > before // _FORGET_EVERY:
            self._cashier.forget(horizon)
            self._currencies.forget(horizon)
            self.stores.forget(horizon, keep)
        return is_due

    def _adopt(self, context: Context) -> None:
        self._cashier, self._currencies = Cashier(context), Currencies(context)
        self._rederivation = Rederivation(context, self._cashier, self._currencies)

    def _piece(self) -> list[Assembled]:
        piece = self._output.copy()
        self._output.clear()
        return piece

    def _take(self, arrival: Arrival, not_after: float, sale: Sale | None = None) -> Pieces:
        """Refuse at once what can be, and have the date of the rest judged."""
        time = arrival.time
        try:
            store = self.stores.open(arrival.store)
            if sale:
                rate, arrival.currency = self._currencies.rate(sale.store, sale.currency)
                arrival.receipt = self._cashier.receipt(
                    sale, min(max(time, UNSET), not_after), rate
                )
            elif arrival.read and not store.rooms.admits(arrival.read):
                raise ValueError(
                    f"a new tag would pass the limit of {MAX_STAYS:,} in fitting rooms"
                )
        except ValueError as error:
            self._refuse(arrival, str(error))
            return iter(())
        store.inbox.note_order(arrival)
        if UNSET <= time <= not_after:
            return self._judged(self._dates.take(arrival))
        self._refuse_date(arrival, is_future=True)
        return iter(())

    def _judged(self, verdicts: Iterable[Verdict]) -> Pieces:
        for arrival, is_believed in verdicts:
            if not is_believed:
                self._refuse_date(arrival, is_future=False)
            elif arrival.currency:
                self._follow_rulings(self._currencies.take(arrival))
            else:
                self._use(arrival)
            if self._output:
                yield self._piece()

    def _follow_rulings(self, rulings: Iterable[Ruling]) -> None:
        for arrival, reason, was_used in rulings:
            if was_used and arrival.receipt:
                self._tally["used" if arrival.used else "duplicate"] -= 1
                if arrival.store in self.stores:
                    self.stores.open(arrival.store).inbox.erase(arrival.id, arrival.receipt)
            if reason:
                self._refuse(arrival, reason)
            else:
                self._use(arrival)

    def _use(self, arrival: Arrival) -> None:
        try:
            is_new = arrival.used = self.stores.open(arrival.store).take(arrival)
        except ValueError as error:
            self._refuse(arrival, str(error))
            return
        if arrival.is_event:
            self._tally["used" if is_new else "duplicate"] += 1
        if arrival.receipt:
            self._currencies.note(arrival.store, arrival.receipt.currency, arrival.time)
        if self.stores.clock.is_sweep_due and arrival.time <= self._dates.believed_until:
            self._sweep(0.0, idle=False)

    def _sweep(self, seconds: float, *, idle: bool) -> None:
        active = self.stores.sweep(seconds, idle=idle)
        self._output.append(Watermark(active, settling=self.settling))

    def _ignore(self, reason: str) -> None:
        tally, key = self._tally, f"ignored: {reason}"
        tally[key if key in tally or len(tally) < _MAX_REASONS else "ignored: other"] += 1
        tally["ignored"] += 1

    def _refuse(self, arrival: Arrival, reason: str) -> None:
        if arrival.is_event or not arrival.store:
            self._tally["rejected"] += 1
            position = int(arrival.number - self._first) if arrival.number >= self._first else None
            self._output.append(Refusal(position, arrival.source, reason, arrival.store or None))

    def _refuse_date(self, arrival: Arrival, *, is_future: bool) -> None:
        """Refuse an event, and tell its store what that shows: a wrong clock, or an old order."""
        present, order = self._dates.present, arrival.receipt
        self._refuse(arrival, wrong_date(arrival, present, is_future=is_future))
        with suppress(ValueError):
            store, offset = self.stores.open(arrival.store), arrival.time - present
            if order and offset < 0 and abs(order.changed - present) < FAR:
                store.inbox.excuse_later_exits(arrival.id, order, is_known=False)
            elif arrival.is_event and present > -inf:
                self._output.append(
                    ClockOffset(store.name, arrival.device, "dates", offset, present)
                )
