"""How much evidence a row needs, when a report makes thousands of comparisons.

Evidence is a *surprise*: -ln of a chance. A report may give up to `FALSE_ROWS` by chance, on
average. That allowance is shared out among its comparisons, whatever their outcomes (a weighted
Bonferroni correction). Those with few occurrences get little of it: they are by far the most
numerous, and have the least money at stake.
"""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
import polars as pl

from basketwatch.alerts.evidence import Comparison

FALSE_ROWS = 0.5
RATIO = 0.75
"""A rate is worth a row if it is at most this share of the one that it is compared with."""
LEAST_EXPECTED = 4
"""With fewer occurrences expected, not even none would be beyond chance."""
LIFT = 1.5
"""Two items go together if they share this many times the visits that chance would give."""
TELLING = -log(0.01)
"""The surprise that one comparison needs when it is the only one."""

_AMPLE, _STEEPNESS = 40, 4
"""A comparison's weight is (expected occurrences / `_AMPLE`) ** `_STEEPNESS`, up to 1."""
_EVENLY = 0.1
"""This part of the allowance is shared equally, so that a glaring case shows however small."""
_RESERVE = 100
"""A weight that goes to no comparison, so that a small report leaves most of its allowance."""
_LENIENCE = 4.5
"""By how much `evidence` can fall short of the surprise that a close look will find."""
_PEERS_WEIGHT = 2


def needed(expected: pl.Expr, interest: pl.Expr | float = 1.0) -> pl.Expr:
    """Give the surprise from which each comparison of a frame makes a row.

    A comparison whose `interest` is below 1 gets so much less of the allowance.
    """
    weight = interest * (expected / _AMPLE).clip(0, 1) ** _STEEPNESS
    share = _EVENLY / pl.len() + (1 - _EVENLY) * weight / (weight.sum() + _RESERVE)
    return (-(FALSE_ROWS * share).log()).clip(TELLING)


def evidence(hits: Any, trials: Any, rate: Any) -> Any:
    """Give the log-likelihood ratio of hits against a known rate, for numbers or for arrays."""
    rate, misses = np.clip(rate, 1e-9, 1 - 1e-9), trials - hits
    of_hits = hits * np.log(np.maximum(hits, 1e-9) / (trials * rate))
    return of_hits + misses * np.log(np.maximum(misses, 1e-9) / (trials * (1 - rate)))


def promising(strength: Any, least_surprise: Any) -> Any:
    """Tell whether so much `evidence` is worth a close look."""
    return strength >= least_surprise - _LENIENCE


def surprise(hits: Any, trials: Any, other_hits: Any, other_trials: Any) -> float:
    """Give the surprise of so low a share of the hits, if both sets of trials are alike.

    This is Fisher's one-sided mid-p, with its tail bounded by a geometric series. The counts may be
    fractions, as they are once a customer's visits have been weighed.

    >>> round(surprise(20, 200, 400, 2000), 1)
    8.8
    """
    if hits * other_trials >= other_hits * trials:
        return 0.0
    step = hits * max(other_trials - other_hits, 0) / ((trials - hits + 1) * (other_hits + 1))
    exactly = Comparison(hits, trials, other_hits, other_trials).surprise
    return max(exactly - log(1 / (1 - step) - 0.5), 0.0)


def far_lower(lower: Sequence[int], higher: Sequence[int], repetition: float) -> float:
    """Give the `surprise` of the lower hits and trials, or 0 unless they pass `RATIO` too.

    Where the same customers come again and again, `repetition` visits count as one.
    """
    if lower[0] * higher[1] > RATIO * higher[0] * lower[1]:
        return 0.0
    return surprise(*(count / repetition for count in (*lower, *higher)))


def shrunk(difference: float, occurrences: float) -> float:
    """Draw a difference from the peers towards 0, as if a few occurrences had agreed with them.

    A small store that stands out has had chance on its side, more often than not.
    """
    return difference * occurrences / (occurrences + _PEERS_WEIGHT)
