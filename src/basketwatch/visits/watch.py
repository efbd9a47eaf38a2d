"""How a layer above follows the events of one store."""

from collections.abc import Callable
from math import inf
from typing import Literal

from basketwatch.visits.context import Context
from basketwatch.visits.join import Visits
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.stays import Sighting

Witness = Literal["dates", "arrival", "walks"]
"""What shows a clock to be wrong: refused dates, the order of arrival, or shoppers' walks."""


class Watch:
    """Is told of each event as it is assembled. This one does nothing with them.

    `now` is how far the store has been assembled: it is ahead of an event that comes late.
    """

    due = inf
    """When `advance` next has something to do."""

    @property
    def idle(self) -> bool:
        """Whether nothing would be lost if the store were forgotten."""
        return True

    def read(self, reads: list[Sighting], notable: list[Sighting], now: float) -> None:
        """Reads in time order. `notable` are those of them that are no repeat in a fitting room."""

    def sell(self, receipt: Receipt, now: float) -> None: ...

    def void(self, receipt: Receipt, now: float) -> None: ...

    def excuse(self, id: str, receipt: Receipt) -> None:
        """These goods may leave at about this time, though it is not their receipt's own.

        Either its date is far from the reads that came with it, or they are collected later.
        """

    def clock(self, device: str, witness: Witness, offset: float | None, now: float) -> None:
        """A device's clock is this far ahead, or (None) is right. "" stands for the tills."""

    def left(self, tags: list[str], returned: list[str], time: float) -> None:
        """Word of a store that another process assembles: these tags left it, or came back."""

    def advance(self, now: float) -> None: ...

    def finish(self) -> None:
        """No event will come again."""

    def close(self) -> None: ...


Watcher = Callable[[str, Context, Visits], Watch]
"""Makes the watch of the store with this name."""
