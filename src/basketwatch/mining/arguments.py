"""Checks what a `Miner` is given, and puts it in codes. A ValueError says what to give instead."""

from collections.abc import Iterable
from decimal import Decimal
from math import ceil, inf, isfinite, nan
from numbers import Integral, Real
from typing import Any

import numpy as np

from basketwatch.mining.baskets import MAX_TOTAL_UTILITY, encode, listed
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.mining.window.state import HEAD, Changes
from basketwatch.mining.window.window import Window, digest, seconds


def limit(name: str, value: int) -> int:
    """Give a count or a budget as a plain integer."""
    if not isinstance(value, Integral) or not 0 < value <= 10**15:
        raise ValueError(f"{name} must be a whole number above 0, not {value!r}")
    return int(value)


def key(text: str) -> int:
    """Give the digest under which the window files a key."""
    if not text or not isinstance(text, str):
        raise ValueError(f"a key must be text that is not empty, not {text!r}")
    return digest(text)


def time(moment: object, window: Window) -> float:
    """Give a transaction's time in seconds, or NaN if it has none and needs none."""
    if moment is not None:
        return moment if type(moment) is float and isfinite(moment) else seconds(moment)
    if window.span < inf:
        raise ValueError("a window of time needs a time for each transaction")
    return nan


def least_utility(utility: float) -> int:
    """Round a threshold up, and keep it just within what sums can reach."""
    if not isinstance(utility, Real | Decimal) or utility != utility:
        raise ValueError(f"a utility must be a number, not {utility!r}")
    return ceil(max(-MAX_TOTAL_UTILITY - 1, min(utility, MAX_TOTAL_UTILITY + 1)))


def distinct(items: Iterable[Any]) -> list[Any]:
    try:
        return list(dict.fromkeys(listed(items, "items", keys=True)))
    except TypeError as error:
        raise ValueError(f"items must be strings or integers ({error})") from None


def additions(
    baskets: Iterable[Iterable[Any]],
    classes: Iterable[Any] | None,
    utilities: Iterable[Iterable[int]] | None,
    times: Iterable[object] | None,
    vocabularies: tuple[Vocabulary, Vocabulary],
    window: Window,
) -> Changes:
    """Give a change that adds each basket. The vocabularies are those of items and of classes."""
    moments = None if times is None else list(map(seconds, listed(times, "times")))
    encoded = encode(baskets, classes, utilities, *vocabularies)
    heads, amounts = np.zeros(len(encoded), HEAD), encoded.utilities
    if moments is not None and len(moments) != len(heads):
        raise ValueError(f"{len(heads):,} baskets but {len(moments):,} times: give one each")
    if len(heads):
        heads["time"] = time(None, window) if moments is None else moments
        heads["size"], heads["class_"] = encoded.starts[1:] - encoded.starts[:-1], encoded.classes
    if amounts is None:
        amounts = np.zeros(len(encoded.items), np.int64)
    return Changes(heads, encoded.items, amounts)
