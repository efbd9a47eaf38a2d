"""Fits the bitmaps and the counters to the window as it is now. They change only the speed."""

from math import inf
from typing import NamedTuple

import numpy as np

from basketwatch.mining.compiled import Floats, Int64s
from basketwatch.mining.table import counters, index
from basketwatch.mining.table.state import Counters, State

NO_COUNTERS, FEWEST_COUNTERS, _MOST_COUNTERS = 1, 2**16, 2**25
_BITMAP_BYTES, _MOST_BITMAP_BYTES = 2**24, 2**27
_WIDE = 2**12
"""Bitmaps of more words are slow to fill, and are kept for as long as they nearly fit."""

_HOLDERS_PER_PAIR, _HOLDERS_PER_ROW, _HOLDERS_PER_WALK = 20, 130, 300
"""What the counters cost, as a number of holders that could be read in that time. Each row that a
transaction changes adds to it, since the counters settle few roots where there are many rows."""
_PAIR_MARGIN, _TRIPLE_MARGIN = 4, 16
"""The floor should be this many times a counter's average. Triples need the wider margin, since
one that is wrongly allowed has its root's holders read."""
_LEAST_TRIPLED = 128
"""An item with fewer holders is left out of the triples, as its holders are quickly read."""
_TRIPLES_EACH = 128
"""A transaction may have this many triples to count, on average."""
_SAMPLE = 2**17


class _Sizes(NamedTuple):
    """The sizes of some of the window's transactions, each of which stands for `weight` of them."""

    sample: Floats
    weight: int

    def subsets(self, size: int, most: float = inf) -> float:
        """Count the subsets of this size, in the transactions of at most `most` items."""
        sizes = self.sample[self.sample <= most]
        ways = np.prod([(sizes - taken) / (taken + 1) for taken in range(size)], axis=0)
        return self.weight * float(ways.sum() if size else len(sizes))


def reviewed(state: State) -> State:
    counts = state.index.items["count"]
    order = np.flatnonzero(counts > 4)
    order = order[np.argsort(-counts[order])]
    marks = state.scratch.marks
    if len(marks) > len(state.window.slots):  # A large transaction has needed several words each.
        marks = np.zeros(len(state.window.slots), "u8")
    state = _with_bitmaps(state._replace(scratch=state.scratch._replace(marks=marks)), order)
    stride = 1 + len(state.window.slots) // _SAMPLE
    sample = state.window.slots[::stride]
    sizes = _Sizes(sample["size"][sample["indexed"]].astype(float), stride)
    if _counting_pays(state, order, sizes):
        return _with_counters(state, order, sizes)
    return _uncounted(state)


def _counting_pays(state: State, order: Int64s, sizes: _Sizes) -> bool:
    """Weigh the counters against the holders that the window's walks would read without them."""
    counts = state.index.items["count"][order].astype(float)
    cost = _HOLDERS_PER_PAIR * sizes.subsets(2) + _HOLDERS_PER_WALK * sizes.subsets(0)
    cost += _HOLDERS_PER_ROW * state.rows.records["count"].sum()
    margin = 0.7 if state.control["counting"][0] else 1.0  # Changing over is slow.
    return bool((counts * counts).sum() > margin * cost)


def _uncounted(state: State) -> State:
    if not state.control["counting"][0]:
        return state
    state.control[["counting", "triples"]] = 0
    state.index.items[["unpaired", "untripled", "tripled"]] = 0
    pairs, triples = np.zeros((2, NO_COUNTERS), "u2")
    return state._replace(index=state.index._replace(pairs=pairs, triples=triples))


def power_of_two(least: int) -> int:
    return 1 << (int(least) - 1).bit_length()


def _with_bitmaps(state: State, order: Int64s) -> State:
    items, width = state.index.items, len(state.window.slots) // 64 + 1
    common = order[: min(max(256, _BITMAP_BYTES // (8 * width)), _MOST_BITMAP_BYTES // (8 * width))]
    common = common[items["count"][common] > width // 8]
    lacking = items["count"][common][items["bitmap"][common] == 0].sum()
    if (
        width == state.index.bitmaps.shape[1] > _WIDE
        and 20 * lacking < items["count"][common].sum()
    ):
        return state
    items["bitmap"] = 0
    items["bitmap"][common] = np.arange(1, len(common) + 1)
    renewed = state.index._replace(bitmaps=np.zeros((len(common) + 1, width), "u8"))
    index.fill_bitmaps(renewed)
    return state._replace(index=renewed)


def _with_counters(state: State, order: Int64s, sizes: _Sizes) -> State:
    """Counting the window again is slow, so counters are kept for as long as they nearly fit."""
    control, (items, *_, pairs, triples) = state.control[0], state.index
    control["counting"] = True
    wanted = _wanted(sizes.subsets(2, counters.MOST_PAIRED), _PAIR_MARGIN, control["floor"])
    if new_pairs := not _fits(pairs, wanted):
        pairs, items["unpaired"] = np.zeros(power_of_two(wanted), "u2"), 0

    common, expected = _worth_tripling(state, order, sizes)
    weights = items["count"][common]
    moved = 5 * weights[~items["tripled"][common]].sum() > weights.sum()
    wanted = _wanted(expected, _TRIPLE_MARGIN, control["floor"])
    crowded = control["triples"] > 8 * expected + FEWEST_COUNTERS
    if new_triples := moved or crowded or not _fits(triples, wanted):
        triples, control["triples"] = np.zeros(power_of_two(wanted), "u2"), 0
        items["tripled"] = items["untripled"] = 0
        items["tripled"][common] = True

    state = state._replace(index=state.index._replace(pairs=pairs, triples=triples))
    if new_pairs or new_triples:
        counters.fill(state, new_pairs, bool(new_triples))
    return state


def _worth_tripling(state: State, order: Int64s, sizes: _Sizes) -> tuple[Int64s, int]:
    """Choose the most common items, and say how many triples they make if mixed at random."""
    counts = state.index.items["count"][order]
    shares = counts[counts >= _LEAST_TRIPLED].cumsum() / max(sizes.subsets(1), 1)
    expected = shares**3 * sizes.subsets(3)
    size = expected.searchsorted(_TRIPLES_EACH * sizes.subsets(0), "right")
    return order[:size], int(expected[:size].max(initial=0))


def _wanted(total: float, margin: int, floor: int) -> int:
    return min(max(margin * int(total) // int(floor), FEWEST_COUNTERS), _MOST_COUNTERS)


def _fits(array: Counters, wanted: int) -> bool:
    return wanted <= len(array) <= 8 * wanted
