"""Arrays that grow."""

import numpy as np

from basketwatch.mining.arrays import at_least


def test_a_large_array_grows_in_place_and_reserves_memory_in_proportion():
    large = at_least(np.arange(3), 2**21, exactly=True)
    assert large.base.nbytes <= 8 * large.nbytes
    larger = at_least(large, 2**23, exactly=True)
    assert larger.base is large.base
    assert larger[:4].tolist() == [0, 1, 2, 0]
