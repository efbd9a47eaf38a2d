"""Tells a till that is not reporting from theft, by how much is leaving unpaid."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from math import inf

from basketwatch.alerts import wording
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.alerts.passages import MAX_PASSAGES, Passage, Passages
from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.receipt_book import ReceiptBook
from basketwatch.visits.skew import PRECISION, TO_DOOR

_WITHOUT_RECEIPT, _IN_AN_HOUR = 3, 6
"""So many unpaid departures, between two receipts or within an hour, point to a fault."""
_LEFT_OVER = 2
"""A fault is made good once two thirds of it are paid, and an hour each way has no more unpaid."""
_SHORTEST_OUTAGE = 10 * MINUTE
_MARGIN = 10 * MINUTE
_MANY = cause_of("unsold_exit")


class TillFaults:
    def __init__(
        self,
        store: str,
        passages: Passages,
        receipts: ReceiptBook,
        zone: tzinfo,
        alerts: Lifecycle,
        tills_down: Callable[[float, Finding], bool],
    ) -> None:
        self._store, self._passages, self._door = store, passages, passages.door
        self._receipts = receipts
        self._zone, self._alerts, self._tills_down = zone, alerts, tills_down

    @property
    def due(self) -> float:
        return self._door.excused if _MANY in self._alerts.firing else inf

    def calm(self, time: float) -> None:
        message = f"Unpaid tags have stopped leaving {self._store} in numbers."
        self._alerts.resolve(_MANY, time, message)

    def receipt_follows(self, passage: Passage) -> bool:
        return self._pause_around(passage)[1] < inf

    def others_unpaid(self, passage: Passage, time: float) -> int:
        """How many other departures are waiting for their receipts too, up to two."""
        others = (p for p in self._unpaid(time) if p.departure != passage.departure)
        return _departures((p for p in others if p.state == "waiting"), most=2)

    def is_outage(self, passage: Passage, time: float) -> bool:
        """Whether several departures fell in one unusual pause of the receipts. Says so, once."""
        since, until = pause = self._pause_around(passage)
        # The last customers of an outage reach the door after the first receipt that follows it.
        just_before, _ = self._receipts.pause_at(self._passages.left_at(passage) - TO_DOOR.longest)
        if self._door.outage in (since, just_before):
            return True
        usual = self._receipts.usual_pause(since)
        if min(until, time) - since < min(max(3 * (usual or 0), _SHORTEST_OUTAGE), 1.5 * HOUR):
            return False
        near = (p for p in self._unpaid(time) if abs(p.departure - passage.departure) < 4 * HOUR)
        times = {p.departure for p in near if self._pause_around(p) == pause}
        enough = _IN_AN_HOUR if usual is None and since > -inf else _WITHOUT_RECEIPT
        if len(times) < enough or max(times) - min(times) < PRECISION:
            return False
        if not self._tills_down(time, self._outage(since, len(times))):
            return False
        self._door.outage = since
        return True

    def is_flood(self, passage: Passage, time: float) -> bool:
        """Whether so much leaves unpaid that one till of several must be down. Says so, once."""
        door = self._door
        recent = (p for p in self._unpaid(time) if p.heard > min(passage.heard - 1, time - HOUR))
        recent = (p for p in recent if self._pause_around(p)[0] != door.outage)
        enough = _IN_AN_HOUR // 2 if _MANY in self._alerts.firing else _IN_AN_HOUR
        if _departures(recent, most=enough) == enough:
            door.excused = time + HOUR
            message = (
                f"Unpaid tags left {self._store} {enough} times or more within an hour. A till "
                f"that is not reporting is likelier than theft, so this alert stands for them all."
            )
            self._alerts.fire(_MANY, time, Finding(message, {"departures": enough}, self._store))
        return passage.heard <= door.excused

    def repay(self, passage: Passage, recheck: float) -> None:
        """A doubted passage has been paid for, so the others may be thefts after all."""
        door = self._door
        if passage.departure not in door.repaid[-8:]:
            door.repaid.append(passage.departure)
            del door.repaid[:-MAX_PASSAGES]
        door.recheck = recheck

    def made_good(self) -> list[str]:
        """A tag of each doubted departure around which nearly all others have been paid for."""
        door, passages = self._door, sorted(self._passages.all.items(), reverse=True)
        doubted = {p.departure: tag for tag, p in passages if p.state == "doubted"}
        paid, unpaid = sorted(set(door.repaid)), sorted(doubted)
        door.recheck, door.repaid = inf, paid[-256:] if doubted else []

        def count(times: list[float], around: float, reach: float) -> int:
            return bisect(times, around + reach) - bisect(times, around - reach)

        return [
            doubted[time]
            for time in unpaid
            if count(paid, time, _MARGIN)
            and count(unpaid, time, HOUR) <= min(count(paid, time, HOUR) / 2, _LEFT_OVER)
        ]

    def _unpaid(self, now: float) -> Iterator[Passage]:
        """The tags that have left, and whose receipts should have come by now."""
        passages = self._passages
        for passage in passages.open.values():
            is_overdue = not passage.likely and passages.left_at(passage) <= now - PRECISION
            if is_overdue and passages.may_have_left(passage):
                yield passage

    def _pause_around(self, passage: Passage) -> tuple[float, float]:
        time = self._passages.left_at(passage)
        return self._receipts.pause_at(time + PRECISION / 2 * (time != passage.departure))

    def _outage(self, since: float, departures: int) -> Finding:
        start = f" since {wording.clock(since, self._zone)}" if since > -inf else ""
        message = (
            f"The tills at {self._store} have sent no receipt{start}, while tags left "
            f"{wording.counted(departures, 'time')}. They may be down, so those exits raise no "
            f"alerts of their own."
        )
        return Finding(message, {"source": "tills", "departures": departures}, self._store)


def _departures(passages: Iterable[Passage], most: int) -> int:
    """Count the departures of these tags, and stop at the most that matter."""
    found: set[float] = set()
    for passage in passages:
        found.add(passage.departure)
        if len(found) >= most:
            break
    return len(found)
