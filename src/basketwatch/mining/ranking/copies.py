"""Hold back near copies: list the findings in rounds, none of which repeats itself.

A family of items is *spent* in a round once the patterns shown there cover half of its
transactions, or after three of them. So one pattern spends the garments of an outfit, while a
staple such as bananas may come with three different partners. A pattern waits for a later round
if half of its families are spent, or if more than half have been shown.
"""

import numpy as np

from basketwatch.mining.compiled import Floats, Int64s, in_place_kernel

ROUNDS = 8

_SPENT = 0.5
_LEAST_COVER = 0.17


def rounds_of(starts: Int64s, families: Int64s, covers: Floats, findings: Int64s) -> Int64s:
    """The round of each of `findings`, which are positions of patterns, best first.

    For each item of each pattern, `covers` is the share of its transactions that hold the pattern.
    """
    count = families.max(initial=0) + 1
    covered, rounds = np.zeros((count, ROUNDS)), np.zeros(len(findings), np.int64)
    scratch = np.empty(np.diff(starts).max(initial=0), np.int64)
    _place(starts, families, covers, findings, covered, np.full(count, -1), scratch, rounds)
    return rounds


@in_place_kernel
def _place(
    starts: Int64s,
    families: Int64s,
    covers: Floats,
    findings: Int64s,
    covered: Floats,
    last_met: Int64s,
    entries: Int64s,
    rounds: Int64s,
) -> None:
    for place in range(len(findings)):
        size = 0
        for entry in range(starts[findings[place]], starts[findings[place] + 1]):
            if last_met[families[entry]] != place:
                last_met[families[entry]], entries[size] = place, entry
                size += 1
        while rounds[place] < ROUNDS:
            shown = spent = 0
            for index in range(size):
                so_far = covered[families[entries[index]], rounds[place]]
                shown += so_far > 0
                spent += so_far >= _SPENT
            if 2 * spent < size and 2 * shown <= size:
                for index in range(size):
                    entry = entries[index]
                    covered[families[entry], rounds[place]] += max(covers[entry], _LEAST_COVER)
                break
            rounds[place] += 1
