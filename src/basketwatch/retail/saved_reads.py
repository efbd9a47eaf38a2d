"""Keeps a busy store's waiting reads in rows of their own, so a checkpoint writes only the new.

At 20,000 reads a second, the allowed lateness holds megabytes, and an alert waits for a checkpoint.
"""

from bisect import bisect_left

from basketwatch.ledger import Table
from basketwatch.retail.stays import Sighting

_MANY = 256
_SPAN = 0.25
"""The seconds of reads in one row."""


def save(rows: Table[list[Sighting]], reads: list[Sighting], in_order: int) -> list[Sighting]:
    """Bring the rows up to date with the first reads, if they are many. Return the rest."""
    saved = in_order if in_order >= _MANY else 0
    stale, start = set(rows), 0
    while start < saved:
        number = reads[start][0] // _SPAN
        end = bisect_left(reads, ((number + 1) * _SPAN,), start, saved)
        stale.discard(key := f"{number:.0f}")
        if rows.get(key) != (part := reads[start:end]):
            rows[key] = part
        start = end
    for key in stale:
        del rows[key]
    return reads[saved:]


def restore(rows: Table[list[Sighting]], rest: list[Sighting]) -> list[Sighting]:
    return [read for key in sorted(rows, key=float) for read in rows[key]] + rest
