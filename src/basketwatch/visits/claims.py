"""Which fittings go to which receipts.

Every receipt makes its best kind of claim before any makes its next best:

    10:00  jeans#1 leaves room 1         10:04  a receipt for jeans       takes the room 2 fitting,
    10:02  jeans#2 leaves room 2         10:05  a receipt for jeans#1     since a tag claims first
"""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import MAX_SKEW, PRECISION, TO_TILL
from basketwatch.visits.stays import Fitting
from basketwatch.visits.unclaimed import Unclaimed, clue, clues

EARLY = MAX_SKEW + PRECISION
"""How long before a fitting's end its sale may seem to be."""


class _Claim(NamedTuple):
    """A line's claim on a fitting that ended, as far as is known, so long before its receipt."""

    by_tag: bool
    shortest: float
    longest: float


_CLAIMS = (
    _Claim(True, 0, inf),
    _Claim(True, -EARLY, 0),  # A tag is proof, whatever the clocks say.
    _Claim(False, TO_TILL.shortest, TO_TILL.longest),
    _Claim(False, -PRECISION, TO_TILL.shortest),
    _Claim(False, TO_TILL.longest, inf),
    _Claim(False, -EARLY, -PRECISION),  # A room that seems slow may only be far from the tills.
)
"""The best first."""


def claims(
    receipts: Mapping[str, Receipt], unclaimed: Unclaimed, link: float
) -> Iterator[tuple[Receipt, Fitting]]:
    """Give each claim of receipts that are in time order. The caller takes the fitting away."""
    wants = [(one, unclaimed.known(map(clue, one.purchases()))) for one in receipts.values()]
    for claim in _CLAIMS:
        if not (wants := [want for want in wants if want[1]]):
            return
        for receipt, unmet in wants:
            time = receipt.time
            start, end = time - min(claim.longest, link), time - claim.shortest
            for wanted in sorted([c for c in unmet if c[0] is claim.by_tag], reverse=True):
                fittings = unclaimed.between(wanted, start, end) if wanted in unmet else []
                if claim is _CLAIMS[-1]:
                    fittings = [fitting for fitting in fittings if fitting.end <= time]
                if fittings:
                    fitting = fittings[0 if claim.shortest < 0 else -1]
                    unmet.difference_update(clues(fitting))
                    yield receipt, fitting
