"""Which date to believe when nothing is known yet."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from operator import attrgetter
from statistics import median_high, median_low

from basketwatch.visits.arrival import Arrival
from basketwatch.visits.skew import FAR

FEW = 5
"""So many marks may be wrong together. More are a trend."""
_RECENT = 2 * FEW + 1


def first_present(arrivals: Iterable[Arrival]) -> float:
    """Choose the first present. Each store's tills have a vote, and so have its readers.

    Those that are far behind the majority do not count. Of two equal sides the later wins, since a
    clock that fails falls back to its maker's date, and one in the future is refused anyway.
    Nor does a read count that is far behind what came just before it: one reader that is reset for
    a while could else outvote the rest of its store's.
    """
    voters: defaultdict[tuple[str, bool], list[Arrival]] = defaultdict(list)
    every = sorted({one.mark: one for one in arrivals}.values(), key=attrgetter("number"))

    def recent_time(marks: list[Arrival], before: float = inf) -> float:
        times = [mark.time for mark in marks if mark.number < before]
        return median_low(times[-_RECENT:] or [-inf])

    for at, mark in enumerate(every):
        if not mark.device or mark.time > recent_time(every[max(at - _RECENT, 0) : at]) - FAR:
            voters[mark.store, bool(mark.device)].append(mark)
    least = min(max(map(len, voters.values())), FEW + 1)
    sides = [marks for marks in voters.values() if len(marks) >= least]
    middle = sorted(sides, key=recent_time)[len(sides) // 2]
    starts = []
    for marks in voters.values():
        if recent_time(marks) > recent_time(middle, marks[-1].number) - FAR:
            starts += [median_high(m.time for m in marks[:first]) for first in (_RECENT, 100)]
            if marks[0].time > recent_time(every, marks[0].number) - FAR:
                starts.append(marks[0].time)  # A shop that sells seldom starts long before those.
    return min(starts)
