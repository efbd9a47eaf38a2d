"""The rules that need one store's own events: `unsold_exit`, `silence`, `clock` and the rooms'."""

from bisect import bisect_left
from math import inf
from operator import itemgetter
from typing import NamedTuple

from basketwatch.alerts.activity import SLOT
from basketwatch.alerts.chain_silence import ChainSilence
from basketwatch.alerts.clocks import Clocks, Report
from basketwatch.alerts.exits import Exits
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.opening_hours import OpeningHours
from basketwatch.alerts.settings import AlertSettings
from basketwatch.alerts.shop_floor import ShopFloor
from basketwatch.alerts.silence import ANTENNAS, TILLS, Feed, Silence
from basketwatch.alerts.sold import ChainSales
from basketwatch.ledger import Section
from basketwatch.settings import DAY
from basketwatch.visits import observations as observed
from basketwatch.visits.context import Context
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import Device, Offsets
from basketwatch.visits.stays import Sighting
from basketwatch.visits.store import Store

_place = itemgetter(3)


class Shared(NamedTuple):
    """What the rules of all the stores have in common."""

    settings: AlertSettings
    sales: ChainSales
    lulls: ChainSilence
    guard: Guard


class StoreRules:
    """Everything is judged at the event time at which it falls due, however events are batched.

    A rule that fails when it falls due is tried again one slot later.
    """

    def __init__(self, store: Store, context: Context, shared: Shared, alerts: Lifecycle) -> None:
        self.store, self.context = store, context
        name, settings = store.name, shared.settings
        section = self.section = Section(context.ledger, name)
        self._alerts, self._sales, self._run = alerts, shared.sales, shared.guard.run
        self._guard = shared.guard
        self._tag, self._watch_exit = context.catalog.tag, settings.unsold_exit.enabled
        sources, hours = section.mutable("source", Feed), OpeningHours.of(name, context.classifier)
        self._silence = Silence(hours, settings.silence, sources, alerts, shared.lulls)
        doors = Offsets(section.table("door device", Device), self._report_door, store.offsets)
        report_tills = self._silence.report_tills
        self._exits = Exits(
            store, settings.unsold_exit, context, section, doors, shared.sales, alerts, report_tills
        )
        self._clocks = Clocks(
            name, settings.clock.enabled, section.mutable("clock", Report), alerts
        )
        self._floor = ShopFloor(name, settings, context, section, alerts)
        self._rules: dict[str, Exits | Silence | Clocks]
        self._rules = {"unsold_exit": self._exits, "silence": self._silence, "clock": self._clocks}
        self._retry = dict.fromkeys(self._rules, -inf)
        self._slot = max((source.activity.last for source in sources.values()), default=0)
        self._heard: set[str] = set()
        """The sources that are already marked in that slot."""
        self.due = inf
        """When `advance` next has something to do."""
        self._plan()

    @property
    def is_idle(self) -> bool:
        return self.due == inf and not self._alerts.firing

    def observe(self, event: observed.Observation) -> None:
        if isinstance(event, observed.Reads):
            self._read(event.reads, event.notable, event.now)
        elif isinstance(event, observed.Paid):
            self._sell(event.receipt, event.now)
        elif isinstance(event, observed.Fitted):
            self._floor.learn(event.seconds)
        elif isinstance(event, observed.ClockOffset):
            self._report_clock(event.device, event.witness, event.offset, event.now)
        elif isinstance(event, observed.Lingering):
            self._run("fitting rooms", self._floor.linger, event)
        elif isinstance(event, observed.Removed):
            self._run("fitting rooms", self._floor.remove, event)
        elif isinstance(event, observed.Voided):
            self.advance(event.now)
            self._run("unsold_exit", self._exits.void, event.receipt)
        elif isinstance(event, observed.Excuse):
            self._run("unsold_exit", self._exits.payments.add_redated, event.id, event.receipt)

    def advance(self, now: float) -> None:
        self._plan()
        while (time := self.due) <= now:
            for name, rule in self._rules.items():
                if self._retry[name] <= time and not self._run(name, rule.advance, time):
                    self._retry[name] = now + SLOT
            self._plan()

    def finish(self) -> None:
        """No event will come again."""
        self._run("unsold_exit", self._exits.finish)
        self._run("clock", self._clocks.finish)
        self._plan()

    def follow_tags(self, left: list[str], returned: list[str], time: float) -> None:
        """Take word of a store that another process assembles: these left it, or came back."""
        self._run("unsold_exit", self._exits.left, left, returned, time)

    def close(self) -> None:
        del self._sales[self.store.name]
        self.section.drop()
        for kind in ("store alert", "store rest"):
            self.context.ledger.drop(kind, self.store.name)

    def _read(self, reads: list[Sighting], notable: list[Sighting], now: float) -> None:
        start = done = 0
        while start < len(reads):
            time = max(reads[start][0], now)
            slot_end = (time // SLOT + 1) * SLOT
            end = len(reads) if reads[-1][0] < slot_end else bisect_left(reads, (slot_end,))
            part = reads if end - start == len(reads) else reads[start:end]
            places = set(map(_place, part))
            if "" in places:
                places = {read[3] or read[2] for read in part}
            places.add(ANTENNAS)
            if time >= self.due:
                self.advance(time)
            if time >= (self._slot + 1) * SLOT or not places <= self._heard:
                self._hear(places, time)
            if done < len(notable) and self._watch_exit:
                until = bisect_left(notable, (slot_end,))
                self._follow(notable[done:until], now)
                done = until
            start = end

    def _sell(self, receipt: Receipt, now: float) -> None:
        if now >= self.due:
            self.advance(now)
        if now >= (self._slot + 1) * SLOT or TILLS not in self._heard or self._alerts.firing:
            self._heard.discard(TILLS)
            self._hear({TILLS}, now)
        if self._watch_exit:
            has_passages = bool(self._exits.passages.all)
            self._run("unsold_exit", self._exits.sell, receipt, now)
            if has_passages:
                self._plan()

    def _report_door(self, device: str, offset: float | None) -> None:
        self._report_clock(device, "walks", offset, self.store.state.rooms.now)

    def _report_clock(
        self, device: str, witness: observed.Witness, offset: float | None, now: float
    ) -> None:
        if offset is not None or self._clocks.has_reports:
            self._run("clock", self._clocks.report, device, witness, offset, now)
            self.due = min(self.due, self._clocks.due)

    def _hear(self, sources: set[str], time: float) -> None:
        if (slot := int(time // SLOT)) > self._slot:
            if time // DAY > self._slot * SLOT // DAY:
                self._run("unsold_exit", self._exits.forget, time)
            self._slot, self._heard = slot, set()
        new = sources - self._heard
        self._run("silence", self._silence.hear, sorted(new), self._slot, time)
        self._heard |= sources
        self.due = min(self.due, max(self._silence.due, self._retry["silence"]))

    def _follow(self, reads: list[Sighting], now: float) -> None:
        exits, passages, is_wrong = self._exits, self._exits.passages, self._clocks.is_wrong
        for time, epc, zone, place, rssi, item in reads:
            if zone != "exit" and not passages.all:
                continue
            if time >= self.due:
                self.advance(time)
            tag, place, due = self._tag(epc), place or zone, passages.due
            try:
                if zone != "exit":
                    if tag in passages.all:
                        exits.read_inside(tag, place, time, now)
                elif not is_wrong(place):
                    exits.read_at_exit(tag, item, place, time, rssi, now)
            except Exception as error:
                self._guard.record("unsold_exit", error)
            if passages.due != due:
                self._plan()

    def _plan(self) -> None:
        self.due = min([max(rule.due, self._retry[name]) for name, rule in self._rules.items()])
