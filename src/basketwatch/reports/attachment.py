"""The close look at one anchor and add-on: what each store would sell if it were like its peers.

Two things make a store look unlike its peers when it is not.

- Its baskets are smaller, so everything goes with everything less often. Each visit is therefore
  held against the peers' visits with as many other items.
- A few regulars make most of its visits. The `n` visits of one customer therefore weigh as much as
  n / (1 + (n - 1) * r) strangers', where `r` is how alike a customer's visits are in taking this
  add-on (Kish's design effect).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.reports.chance import surprise
from basketwatch.reports.visits import Flags, Integers, Visits

Floats = NDArray[np.float64]

_BANDS = np.array([1, 2, 3, 5, 7, 10, 14, 20, 28, 40])
"""The numbers of other items at which a basket moves into the next band of size."""
_USUAL_LIKENESS, _LEAST_LIKENESS, _USUAL_WEIGHT = 0.3, 0.05, 5
"""Where few customers come twice, `r` leans to the usual value, as if that many had shown it."""


class Verdict(NamedTuple):
    """One store against its peers."""

    surprise: float
    hits: int
    visits: int
    customers: int
    expected: float
    """How many independent hits the peers' rate would give the store."""
    peer_rate: float
    peer_rates: Floats
    peer_visits: Floats
    """These two have an entry for each peer."""

    @property
    def rate(self) -> float:
        return self.hits / self.visits


class Anchor:
    """The visits that bought one item. `sizes` are the numbers of items of all visits."""

    def __init__(self, visits: Visits, code: int, sizes: Integers) -> None:
        self.rows = visits.owners[visits.entries_of(code)]
        self.stores, self.sizes = visits.stores[self.rows], sizes[self.rows]
        self.customers = visits.customers(self.rows)
        self.repeats = np.bincount(self.customers)[self.customers]


class Attachment:
    """An add-on in the visits of an anchor. `peers` flags the stores that sell both."""

    def __init__(self, visits: Visits, anchor: Anchor, add_on: int, peers: Flags) -> None:
        entries = visits.entries_of(add_on)
        _, own, theirs = np.intersect1d(anchor.rows, visits.owners[entries], True, True)
        self._anchor, self._peers = anchor, peers
        self._taken = np.zeros(len(anchor.rows))
        self._taken[own] = 1
        self.price = float(visits.worth[entries[theirs]].mean())
        """What a visit that takes the add-on spends on it."""
        self._bands = _BANDS.searchsorted(anchor.sizes - 1 - self._taken, "right")
        self._plain = self._by_store_and_band(np.ones(len(anchor.rows)))
        self.hits = self._plain[0].sum(axis=1).astype(np.int64)
        """By store."""
        likeness = self._likeness(_rates(*self._plain[:, peers].sum(axis=1)))
        self._weighed = self._by_store_and_band(1 / (1 + (anchor.repeats - 1) * likeness))

    def judge(self, store: int) -> Verdict:
        others = self._peers & (np.arange(len(self._peers)) != store)
        hits, trials = self._weighed[:, store]
        peer_hits, peer_trials = self._weighed[:, others].sum(axis=1)
        rates, total = _rates(peer_hits, peer_trials), trials.sum()
        rate = trials @ rates / total
        # What the sizes of the baskets explain is no longer noise, so each visit tells more.
        gain = rate * (1 - rate) * total / (trials @ (rates * (1 - rates))) if 0 < rate < 1 else 1
        counts = np.array([hits.sum(), total, rate * peer_trials.sum(), peer_trials.sum()]) * gain
        hits, visits = self._plain[:, store]
        peer_hits, peer_visits = self._plain[:, others]
        usual = _rates(peer_hits.sum(axis=0), peer_visits.sum(axis=0))
        return Verdict(
            surprise=surprise(*counts.tolist()),
            hits=int(hits.sum()),
            visits=int(visits.sum()),
            customers=len(np.unique(self._anchor.customers[self._anchor.stores == store])),
            expected=float(rate * total),
            peer_rate=float(visits @ usual / visits.sum()),
            peer_rates=peer_hits.sum(axis=1) / peer_visits.sum(axis=1),
            peer_visits=peer_visits.sum(axis=1),
        )

    def _by_store_and_band(self, weights: Floats) -> Floats:
        """Sum the weights of the visits that took the add-on, and then of all visits."""
        shape = len(self._peers), len(_BANDS) + 1
        cells = self._anchor.stores * shape[1] + self._bands
        sums = [
            np.bincount(cells, w, shape[0] * shape[1]) for w in (weights * self._taken, weights)
        ]
        return np.reshape(sums, (2, *shape))

    def _likeness(self, rates: Floats) -> float:
        """Estimate the correlation between two visits of one customer, by the method of moments."""
        again = np.flatnonzero(self._anchor.repeats > 1)
        expected, customers = rates[self._bands[again]], self._anchor.customers[again]
        weights = 1 / (self._anchor.repeats[again] - 1)

        def products(values: Floats) -> float:
            return float(weights * values @ (np.bincount(customers, values)[customers] - values))

        shown = products(self._taken[again] - expected)
        most = products(np.sqrt(expected * (1 - expected)))
        likeness = (shown + _USUAL_WEIGHT * _USUAL_LIKENESS) / (most + _USUAL_WEIGHT)
        return min(max(likeness, _LEAST_LIKENESS), 1)


def _rates(hits: Floats, trials: Floats) -> Floats:
    """Give the rate of each band. One with few visits leans to that of all the bands."""
    rates: Floats = (hits + 2 * hits.sum() / trials.sum()) / (trials + 2)
    return rates
