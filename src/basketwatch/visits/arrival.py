"""An event in the form in which it may wait to be judged, and be stored meanwhile."""

from msgspec import Struct

from basketwatch.settings import MINUTE
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.stays import Sighting

Mark = tuple[str, str, str, float]


class Arrival(Struct, array_like=True, gc=False):
    """A `read`, a `receipt` with its `id`, or a void, which has the `id` alone.

    With none of these, it is only word of the time at a store that another process assembles.
    """

    number: int
    """Its place among all the events that have come."""
    store: str
    time: float
    device: str = ""
    """A read's place, or else its zone. It is empty for the tills."""
    read: Sighting | None = None
    id: str = ""
    receipt: Receipt | None = None
    currency: str | None = None
    """The receipt's currency, if it is not known to be that of its scope."""
    source: str = ""
    """Where it came from. This is filled in only if it outlasts its batch."""
    fresh: bool = False
    """Whether it is held, and the present has not gone on without it."""
    used: bool = False

    @property
    def is_event(self) -> bool:
        return bool(self.read or self.id)

    @property
    def clock(self) -> str:
        """Names the clock that dated it."""
        return f"{self.store}\x1f{self.device}"

    @property
    def mark(self) -> Mark:
        """What it counts as, in evidence of the time: one receipt, or a minute of one antenna."""
        return self.store, self.device, self.id, self.time // MINUTE
