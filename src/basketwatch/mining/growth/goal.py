"""What a search looks for, with the support threshold as a ratio of small integers."""

from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Literal, NamedTuple

from basketwatch.mining.compiled import step

Target = Literal["closed", "all", "maximal"]
Share = float | Decimal | Fraction

CLOSED, ALL, MAXIMAL = range(3)
_TARGETS = {"closed": CLOSED, "all": ALL, "maximal": MAXIMAL}

ANY_LENGTH = 2**31 - 1

_NEGLIGIBLE = Decimal("1e-30")
"""Below any support that a pattern can have."""


class Goal(NamedTuple):
    target: int
    min_count: int
    numerator: int
    denominator: int
    max_length: int

    @classmethod
    def of(
        cls,
        min_support: Share | None,
        min_count: int,
        target: str,
        size: int,
        max_length: int | None = None,
    ) -> "Goal":
        """The goal for `size` transactions. Raises ValueError for a bad argument."""
        if not isinstance(target, str) or target not in _TARGETS:
            raise ValueError(f'target must be "closed", "all" or "maximal", not {target!r}')
        count = _positive("min_count", min_count, size + 1)
        length = _positive(
            "max_length", ANY_LENGTH if max_length is None else max_length, ANY_LENGTH
        )
        share = _round_up(_as_typed(min_support), max(size, 1))
        return cls(_TARGETS[target], count, *share.as_integer_ratio(), length)


@step
def absorbs(goal: Goal) -> bool:
    """Whether perfect extensions join a pattern at once.

    If all patterns up to a length are wanted they do not, since most choices of them are too long.
    """
    return goal.target != ALL or goal.max_length == ANY_LENGTH


@step
def reaches(goal: Goal, count: int, total: int) -> bool:
    """Whether `count / total` reaches the support threshold."""
    return count * goal.denominator >= total * goal.numerator


@step
def least_count(goal: Goal, total: int) -> int:
    """The least count that reaches the support threshold among `total` transactions."""
    return (total * goal.numerator + goal.denominator - 1) // goal.denominator


def _positive(name: str, value: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be an integer of 1 or more, not {value!r}")
    return min(int(value), most)


def _as_typed(min_support: Share | None) -> Fraction:
    """0.28 is 28/100, not the float nearest to that."""
    if min_support is None:
        return Fraction(0)
    try:
        exact = min_support if isinstance(min_support, Fraction) else Decimal(str(min_support))
        if 0 <= exact <= 1:
            return Fraction(exact) if exact > _NEGLIGIBLE else Fraction(0)
    except ArithmeticError:
        pass
    raise ValueError(
        f"min_support must be a share from 0 to 1 (0.01 for 1%) or None, not {min_support!r}"
    )


def _round_up(share: Fraction, size: int) -> Fraction:
    """The least fraction at or above `share` whose denominator is at most `size`.

    No support lies between the two, so they choose the same patterns, and this one cannot
    overflow. It is the nearest such fraction, or else that one's successor in the Farey sequence.
    """
    nearest = share.limit_denominator(size)
    if nearest >= share:
        return nearest
    above, below = nearest.as_integer_ratio()
    denominator = size - (size + pow(above, -1, below)) % below
    return Fraction((1 + above * denominator) // below, denominator)
