"""The rules that need one store's own events: `unsold_exit`, `silence` and `clock`."""

from bisect import bisect_left
from math import inf
from operator import itemgetter

from basketwatch.alerts.activity import SLOT
from basketwatch.alerts.chain_silence import ChainSilence
from basketwatch.alerts.clocks import Clocks, Report
from basketwatch.alerts.exits import Exits
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.lifecycle import Lifecycle
from basketwatch.alerts.opening_hours import OpeningHours
from basketwatch.alerts.settings import AlertSettings
from basketwatch.alerts.silence import ANTENNAS, TILLS, Feed, Silence
from basketwatch.alerts.sold import ChainSales
from basketwatch.settings import DAY
from basketwatch.visits.context import Context
from basketwatch.visits.join import Visits
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.stays import Sighting
from basketwatch.visits.watch import Watch, Witness

_TABLES = ("store alert", "store rest", "source", "clock")
_EXIT_TABLES = ("door", "sold", "paid line", "redated receipt", "passage", "closed passage")
_place = itemgetter(3)


class StoreRules(Watch):
    """Everything is judged at the event time at which it falls due, however events are batched.

    A rule that fails when it falls due is tried again one slot later.
    """

    def __init__(
        self,
        store: str,
        settings: AlertSettings,
        context: Context,
        visits: Visits,
        chain: ChainSales,
        alerts: Lifecycle,
        guard: Guard,
        lulls: ChainSilence,
    ) -> None:
        self._store, self._ledger, self._alerts = store, context.ledger, alerts
        self._tag, self._chain, self._run = context.catalog.tag, chain, guard.run
        self._watch_exit = settings.unsold_exit.enabled
        sources = context.ledger.table("source", store, Feed)
        hours = OpeningHours.of(store, context.classifier)
        self._silence = Silence(hours, settings.silence, sources, alerts, lulls)
        self._exits = Exits(
            store, settings.unsold_exit, context, visits, chain, alerts, self._silence.report_tills
        )
        reports = context.ledger.table("clock", store, Report)
        self._clocks = Clocks(store, settings.clock.enabled, reports, alerts)
        self._rules: dict[str, Exits | Silence | Clocks]
        self._rules = {"unsold_exit": self._exits, "silence": self._silence, "clock": self._clocks}
        self._retry = dict.fromkeys(self._rules, -inf)
        self._slot = max((source.activity.last for source in sources.values()), default=0)
        self._heard: set[str] = set()
        """The sources that are already marked in that slot."""
        self._plan()

    @property
    def idle(self) -> bool:
        return self.due == inf and not self._alerts.firing

    def read(self, reads: list[Sighting], notable: list[Sighting], now: float) -> None:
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
            if done < len(notable):
                until = bisect_left(notable, (slot_end,))
                self._follow(notable[done:until], now)
                done = until
            start = end

    def sell(self, receipt: Receipt, now: float) -> None:
        if now >= self.due:
            self.advance(now)
        if now >= (self._slot + 1) * SLOT or TILLS not in self._heard or self._alerts.firing:
            self._heard.discard(TILLS)
            self._hear({TILLS}, now)
        if self._watch_exit:
            due = self._exits.due
            self._run("unsold_exit", self._exits.sell, receipt, now)
            if self._exits.due != due:
                self._plan()

    def void(self, receipt: Receipt, now: float) -> None:
        self.advance(now)
        self._run("unsold_exit", self._exits.void, receipt)

    def excuse(self, id: str, receipt: Receipt) -> None:
        self._run("unsold_exit", self._exits.payments.add_redated, id, receipt)

    def clock(self, device: str, witness: Witness, offset: float | None, now: float) -> None:
        self._run("clock", self._clocks.report, device, witness, offset, now)
        self.due = min(self.due, self._clocks.due)

    def left(self, tags: list[str], returned: list[str], time: float) -> None:
        self._run("unsold_exit", self._exits.left, tags, returned, time)

    def advance(self, now: float) -> None:
        self._plan()
        while (time := self.due) <= now:
            for name, rule in self._rules.items():
                if self._retry[name] <= time and not self._run(name, rule.advance, time):
                    self._retry[name] = now + SLOT
            self._plan()

    def finish(self) -> None:
        self._run("unsold_exit", self._exits.finish)
        self._run("clock", self._clocks.finish)
        self._plan()

    def close(self) -> None:
        del self._chain[self._store]
        for kind in (*_TABLES, *_EXIT_TABLES):
            self._ledger.drop(kind, self._store)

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
        exits, passages = self._exits, self._exits.passages.all
        for time, epc, zone, place, rssi, item in reads if self._watch_exit else ():
            if time >= self.due:
                self.advance(time)
            if zone != "exit":
                if passages and (tag := self._tag(epc)) in passages:
                    self._run("unsold_exit", exits.read_inside, tag, place or zone, time, now)
                    self._plan()
            elif not self._clocks.is_wrong(place := place or zone):
                tag, due = self._tag(epc), exits.passages.due
                self._run("unsold_exit", exits.read_at_exit, tag, item, place, time, rssi, now)
                if exits.passages.due != due:
                    self._plan()

    def _plan(self) -> None:
        self.due = min([max(rule.due, self._retry[name]) for name, rule in self._rules.items()])
