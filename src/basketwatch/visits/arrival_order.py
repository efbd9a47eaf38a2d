"""Notices a reader whose reads keep arriving together with receipts of quite another time.

This needs no shoppers to link the two, so it covers shelves and tills that send no tags. It cannot
tell a wrong clock from a steady delay, so it only reports: it corrects nothing.
"""

from math import inf

from msgspec import Struct

from basketwatch.settings import MINUTE
from basketwatch.visits.skew import MAX_DEVICES, MAX_SKEW

_EVERY = MINUTE
_JITTER = 30.0
_STEADY, _STEADY_FOR = 4, 20 * MINUTE


class Bounds(Struct, array_like=True, gc=False):
    """What several comparisons in a row have allowed one device's offset to be."""

    low: float
    high: float
    since: float
    count: int = 0
    last: float = -inf


class ArrivalOrder(Struct, array_like=True):
    """A read that arrives between two receipts was made between their times."""

    receipt: float = -inf
    reads: dict[str, float] = {}
    """The time of each device's last read to arrive since that receipt."""
    bounds: dict[str, Bounds] = {}
    read: float = -inf
    """The usual time of the reads that came just before the last receipt."""

    def compare(self, receipt: float) -> list[tuple[str, float | None]]:
        """A receipt of this time has arrived. List each steady offset, or None if it is small."""
        previous, steady = self.receipt, list[tuple[str, float | None]]()
        if self.reads:
            self.read = sorted(self.reads.values())[len(self.reads) // 2]
        if abs(receipt - previous) < _EVERY:
            return steady
        for device, read in sorted(self.reads.items()) if -inf < previous < receipt else ():
            low, high = read - receipt - _JITTER, read - previous + _JITTER
            known = self.bounds.get(device)
            if known is None or low > known.high or high < known.low:
                known = Bounds(low, high, receipt)
                if device in self.bounds or len(self.bounds) < MAX_DEVICES:
                    self.bounds[device] = known
            known.low, known.high = max(known.low, low), min(known.high, high)
            # A device that uploads only now and then is behind each time, whatever its clock says.
            known.count += receipt - known.last <= MAX_SKEW
            known.last = receipt
            if known.count >= _STEADY and receipt - known.since >= _STEADY_FOR:
                is_beyond = known.low > MAX_SKEW or known.high < -MAX_SKEW
                steady.append((device, (known.low + known.high) / 2 if is_beyond else None))
        self.receipt = receipt
        self.reads.clear()
        return steady
