"""Tells a till that is not reporting from theft, by how much is leaving unpaid."""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from math import inf

from basketwatch.alerts import wording
from basketwatch.alerts.board import Board, Finding, cause_of
from basketwatch.alerts.passages import Passage, Passages
from basketwatch.retail.skew import PRECISION
from basketwatch.retail.visits import Visits
from basketwatch.settings import HOUR, MINUTE

_WITHOUT_RECEIPT, _IN_AN_HOUR = 3, 6
"""So many unpaid departures, between two receipts or within an hour, point to a fault."""
_MADE_GOOD = 2
"""A fault is made good once its paid departures are this many times its unpaid ones."""
_MARGIN = 10 * MINUTE
_MANY = cause_of("unsold_exit")


class TillFaults:
    def __init__(
        self,
        store: str,
        passages: Passages,
        visits: Visits,
        zone: tzinfo,
        board: Board,
        tills_down: Callable[[float, Finding], None],
    ) -> None:
        self._store, self._passages, self._door = store, passages, passages.door
        self._receipts = visits.receipts
        self._zone, self._board, self._tills_down = zone, board, tills_down

    @property
    def due(self) -> float:
        return self._door.excused if _MANY in self._board.firing else inf

    def calm(self, time: float) -> None:
        message = f"Unpaid tags have stopped leaving {self._store} in numbers."
        self._board.resolve(_MANY, time, message)

    def receipt_follows(self, passage: Passage) -> bool:
        return self._pause_around(passage)[1] < inf

    def others_unpaid(self, passage: Passage, time: float) -> int:
        """How many other departures are waiting for their receipts too."""
        waiting = {p.departure for p in self._unpaid(time) if p.state == "waiting"}
        return len(waiting - {passage.departure})

    def is_outage(self, passage: Passage, time: float) -> bool:
        """Whether several departures fell between the same two receipts. Says so, once."""
        since, until = pause = self._pause_around(passage)
        near = (p for p in self._unpaid(time) if abs(p.departure - passage.departure) < 4 * HOUR)
        departures = {p.departure for p in near if self._pause_around(p) == pause}
        if len(departures) < _WITHOUT_RECEIPT and since != self._door.outage:
            return False
        self._door.outage = since
        self._passages.touch()
        if until == inf:
            self._tills_down(time, self._outage(since, len(departures)))
        return True

    def is_flood(self, passage: Passage, time: float) -> bool:
        """Whether so much leaves unpaid that one till of several must be down. Says so, once."""
        door = self._door
        recent = (p for p in self._unpaid(time) if p.heard > min(passage.heard - 1, time - HOUR))
        departures = {p.departure for p in recent if self._pause_around(p)[0] != door.outage}
        if len(departures) >= _IN_AN_HOUR:
            door.excused = time + HOUR
            self._passages.touch()
            message = (
                f"Unpaid tags left {self._store} {len(departures)} times within an hour. A till "
                f"that is not reporting is likelier than theft, so this alert stands for them all."
            )
            finding = Finding(message, {"departures": len(departures)}, self._store)
            self._board.fire(_MANY, time, finding)
        return passage.heard <= door.excused

    def repay(self, passage: Passage) -> list[str]:
        """Note that a doubted passage was paid for. Return the tags of the doubted around it."""
        door = self._door
        if passage.departure not in door.repaid:
            door.repaid = [*door.repaid[-255:], passage.departure]
            self._passages.touch()
        return [
            tag
            for tag, other in sorted(self._passages.unpaid.items())
            if other.state == "doubted" and abs(other.departure - passage.departure) <= _MARGIN
        ]

    def is_made_good(self, passage: Passage) -> bool:
        """Whether most of what was doubted around a departure has been paid for since."""
        doubted = {p.departure for p in self._unpaid(inf) if p.state == "doubted"}
        paid, unpaid = (
            sum(abs(time - passage.departure) <= HOUR for time in times)
            for times in (self._door.repaid, doubted)
        )
        return paid >= _MADE_GOOD * unpaid

    def _unpaid(self, now: float) -> Iterator[Passage]:
        """The tags that have left, and whose receipts should have come by now."""
        passages = self._passages
        for passage in passages.unpaid.values():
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
