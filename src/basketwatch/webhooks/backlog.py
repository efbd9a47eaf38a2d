"""What waits for one webhook. It is state, so it is stored by the checkpoint that caused it."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping

from msgspec import Struct, msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.webhooks import payloads
from basketwatch.webhooks.endpoint import Endpoint
from basketwatch.webhooks.payloads import Summary

_HELD = "held"
"""The row of the summary that is still growing. Every other row is a post, under its number."""


class Post(Struct, omit_defaults=True):
    """An alert, or a summary that has stopped growing."""

    alert: Alert | None = None
    summary: Summary | None = None


class Backlog:
    """Posts in order, on its own thread. What passes the limit or is given up goes in a summary.

    A post goes out only after its checkpoint is committed, and leaves the state only after it has
    gone out. So a kill can repeat a post, under the same key, but can neither lose nor change one.
    """

    def __init__(self, endpoint: Endpoint, rows: Mapping[str, bytes]) -> None:
        self.endpoint = endpoint
        self.thread = threading.Thread(
            target=self._work, name=f"webhook-{endpoint.number}", daemon=True
        )
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._changes: dict[str, bytes | None] = {}
        self._held = msgpack.decode(rows[_HELD], type=Summary) if _HELD in rows else Summary()
        numbers = sorted(map(int, rows.keys() - {_HELD}))
        self._waiting = deque(
            (number, msgpack.decode(rows[str(number)], type=Post), self._deadline())
            for number in numbers
        )
        self._next = self._committed = max(numbers, default=-1) + 1
        """Posts are numbered in order. Those below `_committed` may go out."""

    @property
    def news(self) -> bool:
        """Whether a checkpoint would store something."""
        with self._changed:
            return bool(self._changes) or self._summary_ready(time.time())

    def offer(self, alerts: Iterable[Alert]) -> None:
        with self._changed:
            for alert in filter(self.endpoint.wants, alerts):
                if self.endpoint.admit():
                    self._enqueue(Post(alert=alert))
                else:
                    self._hold(Summary.of(alert))
                    self.endpoint.tally["held"] += 1

    def restore(self, alerts: Iterable[Alert]) -> None:
        """Queue alerts that have passed the filters and the limit already."""
        with self._changed:
            for alert in alerts:
                self._enqueue(Post(alert=alert))

    def changes(self, *, last: bool) -> dict[str, bytes | None]:
        """Return the rows to store or, where None, to delete. A `last` summary does not wait."""
        with self._changed:
            if self._summary_ready(self._held.due if last else time.time()):
                self._enqueue(Post(summary=self._held))
                self._held, self._changes[_HELD] = Summary(), None
            elif _HELD in self._changes:
                self._changes[_HELD] = msgpack.encode(self._held)
            changes, self._changes = self._changes, {}
        return changes

    def committed(self) -> None:
        with self._changed:
            self._committed = self._next
            self._changed.notify()

    def close(self, *, abandon: bool = False) -> None:
        """End the thread after one more attempt at each post or, with `abandon`, at none."""
        with self._changed:
            self._closing.set()
            if abandon:
                self._committed = 0
            self._changed.notify()

    def _deadline(self) -> float:
        return time.monotonic() + self.endpoint.settings.retry_for

    def _enqueue(self, post: Post) -> None:
        self._waiting.append((self._next, post, self._deadline()))
        self._changes[str(self._next)] = msgpack.encode(post)
        self._next += 1

    def _hold(self, summary: Summary) -> None:
        if not self._held.count:
            self._held.due = time.time() + self.endpoint.settings.per
        self._held.add(summary)
        self._changes[_HELD] = b""  # encoded once, at the checkpoint

    def _summary_ready(self, now: float) -> bool:
        if not self._held.count or now < self._held.due:
            return False
        return not any(post.summary for _, post, _ in self._waiting)

    def _work(self) -> None:
        endpoint = self.endpoint
        while waiting := self._first():
            number, post, deadline = waiting
            subject = post.alert or post.summary
            assert subject is not None
            payload = payloads.of(subject, endpoint.settings.payload_format)
            taken = endpoint.deliver(payload, deadline, self._closing)
            if not taken and self._closing.is_set():
                return
            with self._changed:
                self._waiting.popleft()
                self._changes[str(number)] = None
                if not taken:
                    self._hold(Summary.of(subject) if isinstance(subject, Alert) else subject)
                if post.alert:
                    endpoint.tally["delivered" if taken else "failed"] += 1

    def _first(self) -> tuple[int, Post, float] | None:
        """Wait for the next post, with its number and the time at which to give it up."""
        with self._changed:
            while not (self._waiting and self._waiting[0][0] < self._committed):
                if self._closing.is_set():
                    return None
                self._changed.wait()
            return self._waiting[0]
