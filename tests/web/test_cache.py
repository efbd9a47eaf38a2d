import threading
from datetime import date

import polars as pl
import pytest

from basketwatch.web.cache import Cache, NotReadyError, patiently
from basketwatch.web.daily import DailyCounts
from tests.daemon.broker import wait_until


def get(cache, *question):
    return patiently(lambda: cache.get(*question))


def test_a_first_count_keeps_no_asker_waiting_and_is_made_once():
    cache, finish, counts = Cache(100, len), threading.Event(), []

    def slow():
        counts.append(finish.wait())
        return "slow"

    try:
        for _ in range(50):
            with pytest.raises(NotReadyError):
                cache.get("wide", 1, slow, is_wide=True)
        assert get(cache, "other", 1, lambda: "quick")[0] == "quick"
    finally:
        finish.set()
    assert (get(cache, "wide", 1, slow)[0], len(counts)) == ("slow", 1)


def test_nobody_waits_for_a_slow_recount_and_its_age_is_told():
    cache, finish = Cache(100, len), threading.Event()
    assert get(cache, "key", 1, lambda: "old")[0] == "old"
    assert cache.get("key", 1, lambda: pytest.fail("counted again"))[0] == "old"

    def slow():
        finish.wait()
        return "new"

    try:
        value, age = cache.get("key", 2, slow)
    finally:
        finish.set()
    assert value == "old"
    assert age > 0.3
    wait_until(lambda: cache.get("key", 2, slow)[0] == "new", "the recount")


def test_a_recount_that_fails_is_not_hidden_behind_the_old_answer():
    cache = Cache(100, len)
    get(cache, "key", 1, lambda: "old")
    with pytest.raises(ZeroDivisionError):
        wait_until(lambda: get(cache, "key", 2, lambda: 1 / 0)[0] != "old", "the failure")


def test_the_answers_asked_longest_ago_make_room():
    cache, counts = Cache(4, len), []
    for key in "abacab":
        get(cache, key, 1, lambda key=key: counts.append(key) or "xx")
    assert counts == list("abcb")


def test_only_the_days_that_have_changed_are_counted_again():
    daily, days, runs = DailyCounts(), [date(2026, 3, day) for day in range(1, 6)], []

    def count(first, last):
        runs.append((first.day, last.day))
        return pl.DataFrame({"day": [d for d in days[1:] if first <= d <= last], "run": len(runs)})

    versions = dict.fromkeys(days, 1)
    daily.get("name", versions, count, 3)
    assert daily.get("name", versions | {days[2]: 2}, count, 3)["run"].to_list() == [1, 3, 2, 2]
    assert runs == [(1, 3), (4, 5), (3, 3)]
