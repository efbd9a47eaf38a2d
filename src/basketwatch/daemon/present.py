"""Whether a loop has come to the present, or is still working off the past."""

import time

from basketwatch.kafka.reader import Batch

_BEHIND = 60.0
"""Input that has waited this long is a backlog."""
_IDLE, _LONGEST = 2.0, 60.0
"""A backlog's last events are held for a second of idle time. The present begins after them."""


class Present:
    def __init__(self) -> None:
        self.reached = False
        self._backlog = False
        self._idle, self._behind = 0.0, time.monotonic()

    def note(self, batch: Batch, clear: float) -> None:
        """Take a batch before its output. All that Kafka had by the wall time `clear` is read."""
        self._backlog |= bool(batch.records) and not self.reached
        if time.time() - clear > _BEHIND:
            self.reached, self._idle, self._behind = False, 0.0, time.monotonic()
            return
        self._idle += batch.idle
        if not self._backlog or self._idle > _IDLE or time.monotonic() - self._behind > _LONGEST:
            self.reached, self._backlog = True, False
