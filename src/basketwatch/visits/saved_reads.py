"""Keeps a busy store's waiting reads in rows of their own, so a checkpoint writes only the new.

At 20,000 reads a second, the allowed lateness holds megabytes, and an alert waits for a checkpoint.
"""

from bisect import bisect_left

from basketwatch.ledger import Table
from basketwatch.visits.stays import Sighting

_MANY, _RUN = 64, 32
_SPAN = 0.5
"""A row holds so many seconds of the reads that are in order, or a run of those after them."""


def save(rows: Table[list[Sighting]], reads: list[Sighting], in_order: int) -> list[Sighting]:
    """Bring the rows up to date, if the reads are many. Return those that they do not hold."""
    stale, start, count = set(rows), 0, len(reads) if len(reads) >= _MANY else 0
    while start < count:
        if start < in_order:
            number = reads[start][0] // _SPAN
            key, end = (
                f"a{number:014.0f}",
                bisect_left(reads, ((number + 1) * _SPAN,), start, in_order),
            )
        else:
            key, end = f"b{start - in_order:014}", start + _RUN
        stale.discard(key)
        if rows.get(key) != (part := reads[start:end]):
            rows[key] = part
        start = end
    for key in stale:
        del rows[key]
    return reads[count:]


def restore(rows: Table[list[Sighting]], rest: list[Sighting]) -> list[Sighting]:
    return [read for key in sorted(rows) for read in rows[key]] + rest
