"""What one store keeps in a single row of the ledger."""

from math import inf

from msgspec import Struct, field

from basketwatch.visits.arrival_order import ArrivalOrder
from basketwatch.visits.clock import Activity
from basketwatch.visits.fittings import OpenRooms
from basketwatch.visits.stays import Sighting


class StoreState(Struct, array_like=True):
    """All that decides when a store next does what, so that a restart changes nothing."""

    latest: float = -inf
    """The time of the latest event."""
    clock: float = -inf
    """`latest`, moved on by the time for which the store has been idle."""
    reads: list[Sighting] = []
    receipts: list[tuple[float, bool, str]] = []
    """A heap of (time, whether it is a void, the receipt's key or the void's id)."""
    rooms: OpenRooms = field(default_factory=OpenRooms)
    arrivals: ArrivalOrder = field(default_factory=ArrivalOrder)
    sorted_reads: int = 0
    """So many of `reads` are in order."""
    buffer_until: float = -inf
    buffer_size: int = 0
    """Within these two limits, a read may be appended to `reads` with nothing more to do."""
    deadline: float = -inf
    """Nothing is waiting for the clock to pass any earlier time."""
    activity: Activity | None = None
    is_busy: bool = False
    """Whether it has had events since the last sweep."""
    review: float = -inf
    """The earliest time for the next review."""
    unreviewed: float = inf
    """The earliest fitting that it concerns."""
    tidied: float = -inf
    tidy_size: int = 0
    """The last hour at which old visits were due for the archive, and the size that hastens it."""
    is_untidy: bool = False
    """Whether that hour's receipts still wait for the store's turn."""
