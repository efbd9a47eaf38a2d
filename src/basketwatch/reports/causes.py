"""One row for each cause, out of the many shifts that a cause brings about.

When a best-seller doubles, so does each pair that holds it, in the chain and in each store. When
three items begin to sell together in one store, so do their pairs, and each item rises. The cause
has the strongest evidence, so shifts are taken strongest first, and one is left out if

- it is a part of an earlier row, and has moved no more than the rest of that row; or
- most of it lies in the visits of earlier rows, and its other visits have not moved.
"""

from collections import defaultdict
from math import exp, log, sqrt

import numpy as np

from basketwatch.reports import chance
from basketwatch.reports.shifts import Shift, Shifts
from basketwatch.reports.visits import Integers

_MOST = 0.75
"""A combination gains an item if that keeps this share of its shift."""


def distinct(shifts: Shifts) -> list[Shift]:
    """Give the shifts that are beyond chance and that no stronger one explains."""
    candidates = list(shifts.candidates())
    partners: defaultdict[tuple[int | None, int], dict[int, float]] = defaultdict(dict)
    for shift, _ in candidates:
        if len(shift.codes) == 2:
            for code, other in (shift.codes, shift.codes[::-1]):
                partners[shift.store, code][other] = shift.excess
    rows = _Rows(shifts)
    for shift, needed in candidates:
        if rows.cover(shift, needed):
            continue
        holders = shifts.holders(shift.store, shift.codes)
        shift = shifts.measure(shift.store, shift.codes, holders)
        if not shift.visits_before * shift.visits_after or shifts.surprise(shift, holders) < needed:
            continue
        company = partners[shift.store, shift.codes[0]]
        related = {other for code in shift.codes for other in partners[shift.store, code]}
        if not rows.overlap(shift, holders, related):
            rows.add(*_grown(shifts, shift, holders, company))
    return [row for row in rows.all if not rows.repeat(row)]


def _grown(
    shifts: Shifts, shift: Shift, holders: Integers, company: dict[int, float]
) -> tuple[Shift, Integers]:
    """Add the items that are in most of the visits which make the shift."""
    whole = shift.excess
    for code, excess in sorted(company.items(), key=lambda one: (-one[1] / whole, one[0])):
        if excess / whole < _MOST:
            break
        codes = tuple(sorted({*shift.codes, code}))
        fewer = shifts.holders(shift.store, codes)
        longer = shifts.measure(shift.store, codes, fewer)
        if longer.visits_before * longer.visits_after and longer.excess / whole >= _MOST:
            lost = np.setdiff1d(holders, fewer, True)
            if not _moves(shifts, shift, lost):
                shift, holders = longer, fewer
    return shift, holders


def _moves(shifts: Shifts, shift: Shift, some: Integers) -> bool:
    """Tell whether some of a shift's visits have moved the same way by themselves."""
    part = shifts.measure(shift.store, shift.codes, some)
    return part.rose == shift.rose and shifts.surprise(part, some) >= chance.TELLING


def _includes(whole: Shift, part: Shift) -> bool:
    return whole.store in (None, part.store) and set(whole.codes) <= set(part.codes)


class _Rows:
    """The shifts that have a row so far."""

    def __init__(self, shifts: Shifts) -> None:
        self.all: list[Shift] = []
        self._shifts, self._items = shifts, len(shifts.visits.items)
        self._by_item: defaultdict[int, dict[Shift, Integers]] = defaultdict(dict)

    def add(self, shift: Shift, holders: Integers) -> None:
        self.all.append(shift)
        for code in shift.codes:
            self._by_item[code % self._items][shift] = holders

    def cover(self, shift: Shift, needed: float) -> bool:
        """Tell whether rows that include all of a shift's visits account for it."""
        trend, variance, covered = 0.0, 0.0, False
        for row in self._alike(shift, set(shift.codes)):
            if _includes(row, shift):
                before = max(row.before - shift.before, 0) + 0.5
                after = max(row.after - shift.after, 0) + 0.5
                if before + after < shift.before + shift.after and row.store == shift.store:
                    return True
                trend += log(after * row.visits_before / (before * row.visits_after))
                variance += 1 / before + 1 / after
                covered = True
        if not covered:
            return False
        trend += sqrt(variance) if shift.rose else -sqrt(variance)
        later = shift.visits_after * exp(trend)
        rates = shift.before / shift.visits_before, shift.after / later
        if rates[not shift.rose] > chance.RATIO * rates[shift.rose]:
            return True
        odds = later / (shift.visits_before + later)
        return bool(chance.evidence(shift.after, shift.before + shift.after, odds) < needed)

    def overlap(self, shift: Shift, holders: Integers, related: set[int]) -> bool:
        """Tell whether a shift is mostly that of the visits which it shares with earlier rows."""
        shared = [
            rows
            for row, rows in self._alike(shift, related.union(shift.codes)).items()
            if not _includes(row, shift) and (self._is_bought(row) or not self._is_bought(shift))
        ]
        if not shared:
            return False
        rest = holders[~np.isin(holders, np.concatenate(shared), kind="table")]
        share = self._shifts.measure(shift.store, shift.codes, rest).excess / shift.excess
        return share < 0.5 and not _moves(self._shifts, shift, rest)

    def repeat(self, shift: Shift) -> bool:
        """Tell whether a shift says only that items are tried more, or less, as they are bought."""
        return not self._is_bought(shift) and any(
            self._is_bought(row)
            and row.store in (None, shift.store)
            and self._named(shift) <= self._named(row)
            for row in self._alike(shift, set(shift.codes))
        )

    def _is_bought(self, shift: Shift) -> bool:
        return shift.codes[0] < self._items

    def _alike(self, shift: Shift, codes: set[int]) -> dict[Shift, Integers]:
        """Find the rows with any of these items that moved the same way, in the same stores."""
        return {
            row: rows
            for code in codes
            for row, rows in self._by_item.get(code % self._items, {}).items()
            if (None in (row.store, shift.store) or row.store == shift.store)
            and row.rose == shift.rose
        }

    def _named(self, shift: Shift) -> set[int]:
        return {code % self._items for code in shift.codes}
