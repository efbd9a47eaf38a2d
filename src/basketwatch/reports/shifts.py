"""How the shares of items and combinations differ between two periods, and whether by chance."""

from collections.abc import Iterator
from datetime import date
from functools import cache, reduce
from math import log
from typing import NamedTuple

import numpy as np
import polars as pl

from basketwatch.reports import chance
from basketwatch.reports.visits import Flags, Integers, Visits

_LEAST_COUNT = 10
_LESSER_INTEREST = 0.05
"""That of a pair which meets by chance, and of anything tried. They are many, and tell little."""
_ALL = -1
"""In a frame: the store of a row that is over all stores, or the second code of a single item."""


class Shift(NamedTuple):
    """The visits that hold some codes, and the receipts or fittings that they are a share of."""

    store: int | None
    codes: tuple[int, ...]
    before: int
    after: int
    visits_before: int
    visits_after: int

    @property
    def excess(self) -> float:
        """How many more there are than at the earlier rate."""
        return self.after - self.before * self.visits_after / self.visits_before

    @property
    def rose(self) -> bool:
        return self.excess > 0


class Shifts:
    """Compare the visits from `first` on with those before it."""

    def __init__(self, visits: Visits, first: date) -> None:
        self.visits = visits
        self.comparisons = 0
        self._later = (visits.table["day"] >= first).to_numpy()
        self._groups = 2 * visits.stores + self._later
        self._totals = np.array(
            [self._visits_with(e) for e in (visits.is_bought, ~visits.is_bought)]
        )
        """By whether anything is tried, by store, and by period."""
        self._sellers = cache(self._stores_with)

    def candidates(self) -> Iterator[tuple[Shift, float]]:
        """Yield the single items and pairs that stand out, the strongest first.

        Each comes with the surprise that it needs.
        """
        counts = self._counts()
        before, after = pl.col("before"), pl.col("after")
        was, now = before / pl.col("visits_before"), after / pl.col("visits_after")
        expected = (before + after) * pl.min_horizontal("odds", 1 - pl.col("odds"))
        odds = pl.col("visits_after") / (pl.col("visits_before") + pl.col("visits_after"))
        counts = counts.with_columns(odds=odds).filter(expected >= chance.LEAST_EXPECTED)
        self.comparisons = len(counts)
        plain = pl.col("lift") < chance.LIFT
        tried = pl.max_horizontal("a", "b") >= len(self.visits.items)
        interest = pl.when(plain | tried).then(_LESSER_INTEREST).otherwise(1)
        # A share can rise or fall, and each way has half of the allowance.
        needed = chance.needed((before + after) / (1 + chance.RATIO), interest) + log(2)
        counts = counts.with_columns(needed=needed).filter(
            pl.min_horizontal(was, now) <= chance.RATIO * pl.max_horizontal(was, now)
        )
        column = {name: counts[name].to_numpy() for name in counts.columns}
        hits = column["before"] + column["after"]
        share = hits / (column["visits_before"] + column["visits_after"])
        strength = chance.evidence(column["after"], hits, column["odds"]) / (1 - share)
        chosen = (
            counts.with_columns(strength=strength)
            .filter(chance.promising(strength, column["needed"]))
            .sort(-pl.col("strength"), -pl.col("b"), "a", -pl.col("store"))
            .select("store", "a", "b", *Shift._fields[2:], "needed")
        )
        for store, a, b, *figures, least in chosen.iter_rows():
            codes = (a,) if b == _ALL else (a, b)
            yield Shift(None if store == _ALL else store, codes, *figures), least

    def holders(self, store: int | None, codes: tuple[int, ...]) -> Integers:
        """Give the rows of the visits that hold all of the codes, in order."""
        visits = self.visits
        first, *others = sorted(map(visits.entries_of, codes), key=len)
        rows = visits.owners[first]
        if store is not None:
            rows = rows[visits.stores[rows] == store]
        for entries in others:
            rows = rows[np.isin(rows, visits.owners[entries], kind="table")]
        return rows

    def measure(self, store: int | None, codes: tuple[int, ...], rows: Integers) -> Shift:
        """Count some rows, as a share of the visits of the stores that sell all of the codes."""
        totals = self._totals[int(max(codes) >= len(self.visits.items))]
        stores = reduce(np.logical_and, map(self._sellers, codes)) if store is None else [store]
        after = int(self._later[rows].sum())
        return Shift(store, codes, len(rows) - after, after, *totals[stores].sum(axis=0).tolist())

    def surprise(self, shift: Shift, rows: Integers) -> float:
        """Give the surprise of a shift, allowing for customers who come again and again.

        One customer who makes 30 of the visits in one period counts for little more than one visit.
        """
        by_customer = np.bincount(self.visits.customers(rows), 2.0 * self._later[rows] - 1)
        repetition = max(float(by_customer @ by_customer) / max(len(rows), 1), 1.0)
        earlier, later = (shift.before, shift.visits_before), (shift.after, shift.visits_after)
        lower, higher = (earlier, later) if shift.rose else (later, earlier)
        return chance.far_lower(lower, higher, repetition)

    def peak(self, shift: Shift) -> Integers:
        """Give the rows of a shift's visits in the period that has the greater share of them."""
        rows = self.holders(shift.store, shift.codes)
        peak: Integers = rows[self._later[rows] == shift.rose]
        return peak

    def price(self, shift: Shift) -> float:
        """Give what a visit of a shift's `peak` spends on its items."""
        visits, rows, spent = self.visits, self.peak(shift), 0
        for entries in map(visits.entries_of, shift.codes):
            spent += visits.worth[entries[visits.owners[entries].searchsorted(rows)]].sum()
        return float(spent / len(rows))

    def _counts(self) -> pl.DataFrame:
        """Count each item and pair in both periods, in each store and in all together."""
        visits = self.visits
        singles = visits.singles(self._groups).with_columns(b=pl.lit(_ALL, pl.Int64))
        counts = pl.concat(
            scope
            for counted in (singles, visits.ordinary().pairs(self._groups, _LEAST_COUNT))
            for scope in _scopes(counted)
        )
        totals = np.concatenate([self._totals, self._totals.sum(axis=1, keepdims=True)], axis=1)
        tried = counts.select(pl.max_horizontal("a", "b") >= len(visits.items)).to_series()
        before, after = totals[tried.cast(int).to_numpy(), counts["store"].to_numpy()].T
        counts = counts.with_columns(visits_before=before, visits_after=after)
        both = pl.col("before") + pl.col("after")
        alone = counts.filter(pl.col("b") == _ALL).select("store", "a", of_a=both)
        visits_in_all = pl.col("visits_before") + pl.col("visits_after")
        return (
            counts.filter((before > 0) & (after > 0))
            .join(alone, ["store", "a"])
            .join(alone.rename({"a": "b", "of_a": "of_b"}), ["store", "b"], "left")
            .with_columns(lift=both * visits_in_all / (pl.col("of_a") * pl.col("of_b")))
        )

    def _visits_with(self, entries: Flags) -> Integers:
        holds = np.bincount(self.visits.owners[entries], minlength=len(self._groups)) > 0
        cells = 2 * len(self.visits.store_names)
        return np.bincount(self._groups[holds], minlength=cells).reshape(-1, 2)

    def _stores_with(self, code: int) -> Flags:
        stores = self.visits.stores[self.visits.owners[self.visits.entries_of(code)]]
        return np.bincount(stores, minlength=len(self.visits.store_names)) > 0


def _scopes(counted: pl.DataFrame) -> list[pl.DataFrame]:
    """Sum counts that are sorted by items and group: over all stores, and then for each store."""
    a, b, group, count = (counted[name].to_numpy() for name in ("a", "b", "group", "count"))
    is_first = np.diff(a << 32 | b + 1, prepend=-1) != 0
    totals, later = np.append(0, count.cumsum()), np.append(0, (count * (group & 1)).cumsum())
    frames = []
    for by_store in (False, True):
        if by_store:
            is_first |= np.diff(group >> 1, prepend=-1) != 0
        bounds = np.append(np.flatnonzero(is_first), len(a))
        kept = np.flatnonzero(np.diff(totals[bounds]) >= _LEAST_COUNT)
        if not by_store:  # What only one store sells is that store's affair.
            kept = kept[group[bounds[kept]] >> 1 != group[bounds[kept + 1] - 1] >> 1]
        first, end = bounds[kept], bounds[kept + 1]
        after = later[end] - later[first]
        columns = {
            "store": group[first] >> 1 if by_store else np.full(len(first), _ALL),
            "a": a[first],
            "b": b[first],
            "before": totals[end] - totals[first] - after,
            "after": after,
        }
        frames.append(pl.DataFrame(columns))
    return frames
