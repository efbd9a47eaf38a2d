"""The filters and the index against plain counting."""

from collections import Counter
from datetime import timedelta
from itertools import chain, combinations
from math import log
from random import Random
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from basketwatch.mining.drift.kernels import ALL
from basketwatch.mining.drift.pairs import Pair, Pairs, Periods
from basketwatch.mining.miner import Miner
from basketwatch.mining.window.state import PUT
from basketwatch.mining.window.window import digest

SPAN, LEAST, RATIO, CHANCE = 50.0, 3, 2, 0.02
RUNGS = {*range(17), *range(16, 33, 2), *range(32, 65, 4), *range(64, 129, 8)}


def put(miner, key, basket, time, group):
    head = time, digest(key), 0, len(basket), 0, miner.classes["all"], group, 1, PUT
    return miner.change(head, [miner.items[item] for item in basket], 0)[-1]


def plainly_counted(window, group, items, periods):
    times = [t for g, basket, t in window.values() if group in (g, ALL) and set(items) <= basket]
    recent = sum(periods.since < time <= periods.until for time in times)
    return recent, sum(periods.start <= time < periods.cutoff for time in times)


def is_surge(recent, baseline, periods):
    share, total = SPAN / (SPAN + periods.cutoff - periods.start), recent + baseline
    nats = sum(n * log(n / total / p) for n, p in ((recent, share), (baseline, 1 - share)) if n)
    high = recent * (1 - share) >= RATIO * baseline * share
    return recent >= LEAST and recent in RUNGS and high and nats >= -log(CHANCE)


@patch("basketwatch.mining.drift.pairs._SKETCHED_AT_ONCE", 5)
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([6, 15, 60]))
def test_exactly_the_pairs_that_surge_are_found(seed, groups, items):
    random, miner = Random(seed), Miner(timedelta(seconds=6 * SPAN), 10**6)
    pairs, window, found = Pairs(miner, LEAST, RATIO, CHANCE), {}, Counter()
    for time in map(float, range(600)):
        epoch, key, group = time // SPAN * SPAN, str(time), random.randint(1, groups)
        basket = set(random.sample(range(items), random.randint(1, 4)))
        if random.random() < 0.5:
            basket |= {100 + int(time // 70), int(time // 70)}
        miner.advance(time)
        window = {key: one for key, one in window.items() if one[2] > time - 6 * SPAN}
        slot = put(miner, key, sorted(basket), time, group)
        window[key] = group, basket, time
        pairs.forget(epoch - SPAN)
        periods = Periods(epoch - 4 * SPAN, epoch - SPAN, time - SPAN)
        if time < 3 * SPAN:
            pairs.skip()
            continue
        expected = {
            Pair(within, pair, *counts)
            for within in (group, ALL)
            for pair in combinations(sorted(basket), 2)
            if is_surge(*(counts := plainly_counted(window, within, pair, periods)), periods)
        }
        surges = set(pairs.surges(slot, periods, SPAN))
        assert surges <= expected
        # A pair that has surged may pass its rungs again unseen, on its way down.
        assert all(found[pair[:2]] >= pair.recent for pair in expected - surges)
        found |= Counter({pair[:2]: pair.recent for pair in surges})
        if random.random() < 0.05:
            miner.retract(key)
            del window[key]
    assert found

    for within in range(groups + 1):
        for pair in combinations(range(5), 2):
            (counted,) = next(pairs.counted([Pair(within, pair)], periods)) or [Pair(within, pair)]
            assert counted[2:] == plainly_counted(window, within, pair, periods)
            everything = plainly_counted(window, within, pair, Periods(0, 0, -1))[0]
            assert len(pairs.holders(pair, within)) == everything


def test_regular_pairs_are_frequent_and_go_together():
    miner = Miner(None, 10**6)
    pairs = Pairs(miner, LEAST, RATIO, CHANCE)
    for number in range(200):
        basket = [f"a{number % 4}", f"b{number % 5}"] if number % 20 else ["hat", "map"]
        put(miner, str(number), basket, float(number), 1 + number % 2)
    found = {(pair.group, *sorted(pair.items)) for pair in chain(*pairs.regulars(0, 200, 8))}
    assert found == {(ALL, "hat", "map"), (1, "hat", "map")}
    assert list(chain(*pairs.regulars(0, 100, 8))) == []
