"""Small integer codes for items and classes."""

from collections import deque
from itertools import repeat
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Name = str | int

MISSING = -1


def is_gap(value: object) -> bool:
    """None, or one of pandas' marks for no value."""
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_name(value: object, what: str) -> Name | None:
    """A plain string or integer, or None for the ways in which tables say "no value".

    7.0 is the name 7: that is how pandas keeps a column of integers that has a gap.
    """
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | Integral):
        return int(value)
    if is_gap(value):
        return None
    if isinstance(value, Real):
        number = float(value)
        if number != number:
            return None
        if number.is_integer():
            return int(number)
    raise ValueError(f"{what} must be strings or integers, not {value!r}")


class Vocabulary(dict[Name, int]):
    """Maps a name to its code, giving a new code to a name that it has not seen.

    None, NaN and pandas.NA map to `MISSING`. The codes of forgotten names are given out again,
    so codes stay dense. No name is in `names` twice.
    """

    def __init__(self, what: str) -> None:
        self.names: list[Name] = []
        self.reused: set[int] = set()
        """The codes that have gone to another name since a reader last emptied this."""
        self._what = what
        self._released: dict[Name, int] = {}

    def __missing__(self, value: object) -> int:
        name = value if type(value) is str or type(value) is int else as_name(value, self._what)
        if name is None:
            return MISSING
        if self._released:
            code = (
                self._released.pop(name) if name in self._released else self._released.popitem()[1]
            )
            self.names[code] = name
            self.reused.add(code)
        else:
            code = len(self.names)
            self.names.append(name)
        self[name] = code
        return code

    def keep(self, counts: NDArray[Any]) -> None:
        """Forget each name whose code has a count of 0."""
        codes = np.flatnonzero(counts[: len(self.names)] == 0).tolist()
        names = list(map(self.names.__getitem__, codes))
        deque(map(self.pop, names, repeat(None)), maxlen=0)
        self._released.update(zip(names, codes, strict=True))

    def repair(self) -> None:
        """Give every name its code again, if an exception has left one half added or forgotten."""
        if len(self) + len(self._released) != len(self.names):
            self._released = {}
            self.update(zip(self.names, range(len(self.names)), strict=True))

    def forget_after(self, known: int) -> None:
        """Forget the names that have been added since there were only so many."""
        while len(self) > known:
            self._released.update([self.popitem()])
