"""Hash keys for sets of small integers, which do not depend on the order of the members."""

import numpy as np

from basketwatch.mining.compiled import step


@step
def key_of(code: int) -> int:
    """Return 32 well-mixed bits for an item or a slot. A set's key is the sum of its members'."""
    mixed = np.uint64(code + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(32))  # type: ignore[return-value]
