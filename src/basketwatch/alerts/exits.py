"""`unsold_exit`: a tag leaves by the exit with no sale.

The grace is doubled if no paid tag has followed to show that door and tills agree. It is three to
twelve times as long if no receipt has, if other tags are waiting, or if they stood at the door.

While the tills are at work, a coat that was paid for leaves, and then a polo that was not:

>>> from basketwatch.simulator.scenes import play, reads, sales
>>> paid = sales("coat", "600m") + reads("coat", "exit", "601m")
>>> play(sales("tea", "9h", times=12), paid, reads("polo", "exit", "605m"))
unsold_exit, firing: polo left ginza at 10:05 UTC on 2 Mar with no sale (1 tag).
"""

import itertools
from collections.abc import Callable
from math import inf
from operator import attrgetter

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.passages import MAX_PASSAGES, TOGETHER, Passage, Passages
from basketwatch.alerts.payments import Payments
from basketwatch.alerts.settings import ExitSettings
from basketwatch.alerts.sold import ChainSales, SoldTags
from basketwatch.alerts.till_faults import TillFaults
from basketwatch.ledger import Section
from basketwatch.settings import DAY, HOUR
from basketwatch.visits.context import Context
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import BY_ITEM, BY_TAG, FAR, MAX_SKEW, PRECISION, TO_DOOR, Gap, Offsets
from basketwatch.visits.store import Store

_ALERT_KEPT = DAY
_PATIENCE = 3
"""Unless all else is in order, the grace is this many times as long."""
_TROLLEY = 10
"""So many tags at once are more often stock on the move than a theft."""


class Exits:
    """One store's exits. A tag waits out the grace; then its whole departure is judged."""

    def __init__(
        self,
        store: Store,
        settings: ExitSettings,
        context: Context,
        section: Section,
        doors: Offsets,
        chain: ChainSales,
        alerts: Lifecycle,
        tills_down: Callable[[float, Finding], bool],
    ) -> None:
        name, receipts = store.name, store.join.receipts
        self._store, self._settings, self._join = name, settings, store.join
        self._alerts, self._chain, self._offsets = alerts, chain, doors
        self._catalog, self._tally = context.catalog, context.tally
        self._words = wording.Wording(context.settings, context.catalog)
        self._zone = context.classifier.timezone(name)
        self._grace = max(settings.grace, TOGETHER)
        self._sold = chain[name] = SoldTags(section.table("sold", bytearray))
        self.passages = Passages(section, doors)
        self.payments = Payments(section, receipts, doors, context.settings.visits.link)
        self._faults = TillFaults(name, self.passages, receipts, self._zone, alerts, tills_down)

    @property
    def due(self) -> float:
        return min(self.passages.due, self.passages.door.recheck, self._faults.due)

    def read_at_exit(
        self, tag: str, code: str, place: str, time: float, rssi: float, now: float
    ) -> None:
        passages = self.passages
        passage, now = passages.all.get(tag), now if now > time else time
        if passage is None:
            if tag in self._sold:
                self._leave_paid(tag, place, time, rssi, now)
            elif not passages.is_repeat(tag, time, now):
                self._arrive(tag, code, place, time, rssi, now)
        elif passages.is_new_trip(passage, time, rssi):
            self._end(tag, now, "read inside the store again")
            self._arrive(tag, code, place, time, rssi, now)
        elif time >= passage.first - TOGETHER:
            is_later = time > max(passage.last, passage.first + TOGETHER)
            if passages.read(tag, time, rssi):
                self._clear(tag, now, "still near the door")
                passages.display(tag, passage, now)
            elif is_later and passage.state == "waiting":
                passage.heard = now
                passages.wait([tag], max(passage.due, now + self._grace))

    def read_inside(self, tag: str, place: str, time: float, now: float) -> None:
        """A tag that still waits is judged when it is due: more is known of the clocks by then."""
        passage = self.passages.all[tag]
        self.passages.read_inside(tag, place, time)
        if passage.state in ("gone", "doubted") and self.passages.is_back(passage):
            self._clear(tag, max(now, time), "read inside the store again")

    def sell(self, receipt: Receipt, now: float) -> None:
        passages, lines = self.passages, receipt.lines()
        tagged = [line for line in lines if line.tag]
        returned = receipt.returned() if tagged else []
        for tag in returned:
            self._chain.take_back(tag, self._store)
            passages.close(tag, receipt.time + self._offsets.of_doors() + PRECISION)
        if sold := [line.tag for line in tagged if line.tag and line.item]:
            self._sold.add(sold, now)
        for tag in sold:
            if (seen := passages.seen(tag)) and abs(seen[1] - receipt.time) < FAR:
                self._observe(*seen, receipt.time)
            if tag in passages.all:
                self._pay(tag, now)
        if passages.all:
            skus = {line.sku for line in lines if not line.tag}
            skus.update(passages.all[tag].sku for tag in returned if tag in passages.all)
            own = passages.of_skus(skus)
            near = [t for t in own if abs(passages.left_at(passages.all[t]) - receipt.time) < HOUR]
            for tag in near:
                passages.all[tag].checked = False
            if any(passages.all[tag].state != "waiting" for tag in near):
                self._match(near, now)

    def left(self, tags: list[str], returned: list[str], time: float) -> None:
        for tag in returned:
            self._chain.take_back(tag, self._store)
        self._sold.add(tags, time)

    def void(self, receipt: Receipt) -> None:
        """A tag stays sold if it was rung up again on another receipt."""
        for tag in filter(None, (purchase.tag for purchase in receipt.purchases())):
            others = self._join.receipts.naming([tag], receipt.time - HOUR, inf, receipt.time)
            if not any(p.tag == tag for _, other in others for p in other.purchases()):
                self._sold.discard(tag)
        self._sold.add(receipt.returned(), receipt.time)

    def advance(self, now: float) -> None:
        passages = self.passages
        while (time := self.due) <= now:
            if time == self._faults.due:
                self._faults.calm(time)
            elif time == passages.door.recheck:
                self._recheck(time)
            else:
                tag, passage = passages.next()
                if passage.state == "waiting":
                    self._judge(tag, time)
                elif passage.state != "display" or not passages.keep_display(tag, time):
                    self._clear(tag, time, "neither paid for nor seen again in a day")

    def forget(self, now: float) -> None:
        self.passages.forget(now)
        self.payments.forget(now - 2 * DAY)

    def finish(self) -> None:
        """No receipt will come: judge the tags that wait for one."""
        passages = self.passages
        while waiting := sorted(
            (p.due, t) for t, p in passages.open.items() if p.state == "waiting"
        ):
            for time, tag in waiting:
                passage = passages.open.get(tag)
                if passage and (passage.state, passage.due) == ("waiting", time):
                    self._judge(tag, time)
        if passages.door.recheck < inf:
            self._recheck(passages.door.recheck)

    def _leave_paid(self, tag: str, place: str, time: float, rssi: float, now: float) -> None:
        self.passages.hear_paid(rssi, now)
        door = self.passages.door
        if abs(time - door.sampled[0]) <= TOGETHER:
            return
        before, door.sampled = door.sampled[1], (time, door.sampled[1])
        left, naming = time - self._offsets.of(place, time), self._join.receipts.naming
        sales = itertools.chain.from_iterable(
            naming([tag], left - by, left + by, left) for by in (HOUR, FAR)
        )
        _, sale = next(sales, ("", None))
        if sale and sale.time != before and any(p.tag == tag for p in sale.purchases()):
            door.sampled = time, sale.time
            self._observe(place, time, sale.time)

    def _observe(self, place: str, left: float, sold: float) -> None:
        """A tag that leaves long after its sale has more likely come back than met a bad clock."""
        weight = BY_TAG if abs(left - sold) < HOUR + MAX_SKEW else BY_ITEM
        self._offsets.observe(place, TO_DOOR, Gap(left, left - sold, weight))

    def _arrive(
        self, tag: str, code: str, place: str, time: float, rssi: float, now: float
    ) -> None:
        catalog = self._catalog
        sku = catalog.sku(code) if code else catalog.sku_of_tag(tag)
        if sku is None or not catalog.item(sku) or not (code or catalog.may_stock(sku)):
            return
        if len(self.passages.all) >= MAX_PASSAGES:
            self._tally["exit reads past the limit"] += 1
        else:
            heard = max(now, time - self._offsets.of(place, time))
            # Until a paid tag has left, nothing shows that the door's clock is not slow.
            due = heard + self._grace * (1 if self.passages.door.paid > -inf else 2)
            self.passages.begin(tag, Passage(sku, time, time, time, heard, due, rssi, place=place))

    def _match(self, tags: list[str], now: float) -> None:
        """Clear those of these passages that lines without tags explain."""
        passages = self.passages
        for match in self.payments.match(passages, tags, now - _PATIENCE * self._grace):
            if match.is_refund:
                self._clear(match.tag, now, "brought back for a refund")
                continue
            self._sold.add([match.tag], now)
            self._pay(match.tag, now)

    def _pay(self, tag: str, now: float) -> None:
        passages, passage = self.passages, self.passages.all[tag]
        if passage.state != "display":
            passages.hear_paid(passage.rssi and passage.rssi - passages.door.spread, passage.heard)
        self._end(tag, now, "paid for, on a receipt that came late")
        if passage.state == "doubted":
            self._faults.repay(passage, now + self._grace)

    def _clear(self, tag: str, time: float, outcome: str) -> None:
        """End the passage of a tag that is still unsold, whose reads may be sent again."""
        self.passages.close(tag, self.passages.all[tag].last)
        self._end(tag, time, outcome)

    def _end(self, tag: str, time: float, outcome: str) -> None:
        """End a passage. Its alert resolves with the last of its tags."""
        passage, alerts = self.passages.end(tag), self._alerts
        cause = passage.cause
        if cause in alerts.firing and all(p.cause != cause for p in self.passages.open.values()):
            names = self._words.names(alerts.firing[cause].alert.items)
            message = f"The unpaid exit of {names} at {self._store} is closed: {outcome}."
            alerts.resolve(cause, time, message, {"outcome": outcome})

    def _is_suspect(self, tag: str, passage: Passage) -> bool:
        """Whether the tag was clearly read, and is neither stock, nor back inside, nor sold."""
        passages = self.passages
        if passage.reads < self._settings.min_reads or not passages.may_have_left(passage):
            return False
        tries = self._join.tries(tag, passage.last - 2 * MAX_SKEW)
        return not (any(passages.is_after(passage, *one) for one in tries) or self._chain.sold(tag))

    def _judge(self, tag: str, time: float) -> None:
        passages, faults = self.passages, self._faults
        skus = {other.sku for other in passages.with_departure(passages.all[tag]).values()}
        unmatched = (t for t, p in passages.open.items() if not p.checked or p.sku in skus)
        self._match([t for t in unmatched if passages.all[t].state == "waiting"], time)
        if (passage := passages.open.get(tag)) is None:
            return
        if time < (due := passages.left_at(passage) + self._grace):
            passages.wait([tag], due)  # Its door has turned out to be slow.
            return
        together = passages.with_departure(passage).items()
        group = {tag: other for tag, other in together if other.due <= time + TOGETHER}
        is_near = 2 * sum(passages.is_faint(other.rssi) for other in group.values()) > len(group)
        suspects = []
        for tag, other in group.items():
            if other.likely:
                passages.wait([tag], time + self._grace)
            elif is_near or not self._is_suspect(tag, other):
                self._clear(tag, time, "")
            else:
                suspects.append(tag)
        if not suspects:
            return
        passage = min((group[tag] for tag in suspects), key=attrgetter("heard"))
        until = passage.heard + self._patience(passage, len(suspects), time) * self._grace
        is_overdue = time >= min(until, passage.heard + _PATIENCE * self._grace)
        if faults.is_outage(passage, time) or (is_overdue and faults.is_flood(passage, time)):
            self._tally["unpaid exits put down to a fault"] += len(suspects)
            passages.judge(suspects, "doubted", time + _ALERT_KEPT)
        elif time < until:
            passages.wait(suspects, min(time + self._grace, until))
        else:
            self._fire(suspects, time)

    def _patience(self, passage: Passage, tags: int, time: float) -> int:
        """How many times the grace a departure waits: the less in order things are, the longer."""
        others = self._faults.others_unpaid(passage, time)
        if not self._faults.receipt_follows(passage):
            return 4 * _PATIENCE if others else _PATIENCE
        if passage.stood:
            return 4 * _PATIENCE
        if others > 1:
            return 2 * _PATIENCE
        if others or tags >= _TROLLEY:
            return _PATIENCE
        return 1 if self.passages.door.paid > passage.heard else 2

    def _recheck(self, time: float) -> None:
        for tag in self._faults.made_good():
            self._fire(list(self.passages.with_departure(self.passages.all[tag])), time)

    def _fire(self, tags: list[str], time: float) -> None:
        passages = [self.passages.all[tag] for tag in tags]
        cause, skus = cause_of("unsold_exit", tags[0]), [passage.sku for passage in passages]
        for passage in passages:
            passage.cause = cause
        self.passages.judge(tags, "gone", time + _ALERT_KEPT)
        figures: Figures = {"tags": len(tags), "epcs": " ".join(tags[:20])}
        detail = wording.counted(len(tags), "tag")
        if value := sum(self._catalog.price(sku) or 0 for sku in skus):
            figures["value"] = value
            detail += f" worth {self._words.money(value)}"
        message = (
            f"{self._words.names(sorted(set(skus)))} left {self._store} at "
            f"{wording.clock(self.passages.left_at(passages[0]), self._zone)} with no sale "
            f"({detail})."
        )
        items = sorted({self._catalog.item(sku) or sku for sku in skus})
        self._alerts.fire(cause, time, Finding(message, figures, self._store, items))
