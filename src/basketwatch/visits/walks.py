"""The times from fittings to the sales of their goods, which show the rooms' offsets.

A sale that a fitting explains under the present offset says nothing about the other fittings of its
item. Otherwise one unsold fitting would be evidence again at each later sale.
"""

from collections.abc import Iterable, Iterator

from basketwatch.settings import HOUR, MINUTE
from basketwatch.visits.receipts import Receipt
from basketwatch.visits.skew import BY_ITEM, BY_TAG, FAR, MAX_SKEW, TO_TILL, Gap
from basketwatch.visits.stays import Fitting
from basketwatch.visits.unclaimed import Clue, Unclaimed, clue

WIDE = {True: FAR, False: HOUR + 10 * MINUTE}
"""How far a sale may be from a fitting, by tag and by item, and still be evidence of an offset."""
_NEAR = MAX_SKEW + 10 * MINUTE
_AMBIGUOUS = 3
"""An item with so many fittings or receipts in reach is no evidence of an offset."""


def to_receipt(time: float, wanted: set[Clue], unclaimed: Unclaimed) -> Iterator[tuple[str, Gap]]:
    """Give the place and gap of each fitting of the goods that a receipt of this time sold."""
    found: dict[str, tuple[Fitting, bool]] = {}
    for by_tag, code in sorted(wanted):
        fittings = unclaimed.between((by_tag, code), time - FAR, time + FAR)
        fittings = [f for f in fittings if abs(time - f.end) <= WIDE[by_tag]]
        if by_tag:
            fittings = fittings[-1:]
        elif usual := [fitting for fitting in fittings if _explains(fitting, time)]:
            fittings = usual
        elif len(fittings) >= _AMBIGUOUS:
            fittings = [f for f in fittings if abs(time - f.end) <= _NEAR]
        if len(fittings) < _AMBIGUOUS:
            for fitting in fittings:
                found[fitting.id] = fitting, by_tag
    return ((fitting.place, _gap(fitting, time, by_tag)) for fitting, by_tag in found.values())


def from_fitting(fitting: Fitting, own: set[Clue], near: Iterable[Receipt]) -> Iterator[Gap]:
    """Give the gaps to the receipts that came before a fitting, with these clues, had closed."""
    sales = [
        (receipt.time, max(shared)[0])
        for receipt in near
        if receipt.counted and (shared := own & _unexplained(receipt))
    ]
    for time, by_tag in sales:
        if abs(time - fitting.end) <= WIDE[by_tag] and (by_tag or len(sales) < _AMBIGUOUS):
            yield _gap(fitting, time, by_tag)


def _explains(fitting: Fitting, sold: float) -> bool:
    return 0 <= sold - fitting.ended <= TO_TILL.longest


def _unexplained(receipt: Receipt) -> set[Clue]:
    """Give the clues of a receipt's purchases, less the items that its own fittings explain."""
    bought = set(map(clue, receipt.purchases()))
    for fitting in receipt.fittings:
        if _explains(fitting, receipt.time):
            bought -= {(False, garment.item) for garment in fitting.garments}
    return bought


def _gap(fitting: Fitting, sold: float, by_tag: bool) -> Gap:
    return Gap(fitting.end, sold - fitting.end, BY_TAG if by_tag else BY_ITEM)
