"""The items that are most likely to join a basket.

Each item of the basket asks its latest holders what else they held, which gives a confidence for
each candidate. A holder counts for more the more it shares with the basket, the smaller and the
newer it is, and if it is of the same place. A candidate's score is the sum of the cubes of its
confidences, so that one strong tie outweighs many weak ones. The larger the basket, the more a
candidate's own popularity is discounted. The work is bounded, whatever the size of the window.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import exp, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import record
from basketwatch.mining.compiled import (
    Int32s,
    Record,
    Records,
    bound_to_types,
    in_place_kernel,
    prefetch,
    step,
)
from basketwatch.mining.table import allocation
from basketwatch.mining.table.queries import count_current
from basketwatch.mining.table.state import State
from basketwatch.mining.table.subsets import set_current
from basketwatch.mining.vocabulary import Name

ANY = -1

_MOST_ASKED, _MOST_MARKED = 200, 40_000
"""The holders that one item asks, and those in all whose likeness to the basket is measured."""
_MOST_READ, _HOLDER_READS = 120_000, 20
"""The entries that may be read in all, and how many of them finding a holder is worth."""
_MOST_CHECKED = 100_000
"""The holders that may be read to learn which candidates occur in the place."""
_RARITY, _RECENCY, _SAME_PLACE, _DOUBT, _DISCOUNT = 0.3, 1.5, 3.0, 15.0, 0.1
"""These were fitted to the first ten weeks of the data of scripts/quality/suggestions.py."""

_CANDIDATE = record(weight="f4", score="f4", best="f4", given="i4")
_FOUND = record(item="i4", given="i4", count="i8", holders="i8", others="i8")


class Suggestion(NamedTuple):
    """The figures are those of the rule "`given` leads to `item`", over the whole window."""

    item: Name
    count: int  # type: ignore[assignment]
    confidence: float
    lift: float
    given: Name | None
    """The item of the basket that speaks most for it. None for a best-seller that fills a gap."""


class Place(NamedTuple):
    """The transactions of one class, of one group, or of any."""

    class_: int = ANY
    group: int = ANY


def suggest(
    state: State,
    names: Sequence[Name],
    basket: Sequence[int],
    place: Place,
    most: int,
    allowed: NDArray[np.bool_] | None = None,
) -> list[Suggestion]:
    """Suggest items for these distinct codes. `allowed` says, by code, which may be suggested."""
    codes = min(len(names), len(state.index.items))
    given = np.array([code for code in basket if code < codes], np.int32)
    open_ = np.ones(codes, np.bool_) if allowed is None else allowed[:codes].copy()
    open_[given] = False
    found, listed = np.zeros(min(most, codes), _FOUND), np.empty((2, codes + 1), np.int32)
    count = _kernel()(state, given, *place, open_, np.zeros(codes, _CANDIDATE), listed, found)
    size = int(state.window.class_counts.sum())
    return [
        Suggestion(names[item], both, both / size, 1.0, None)
        if anchor == ANY
        else Suggestion(
            names[item], both, both / others, both * size / (own * others), names[anchor]
        )
        for item, anchor, both, own, others in found[:count].tolist()
    ]


@cache
def _kernel() -> Callable[..., int]:
    codes, open_, lists = np.zeros(0, np.int32), np.zeros(0, np.bool_), np.zeros((2, 1), np.int32)
    records = np.zeros(0, _CANDIDATE), lists, np.zeros(0, _FOUND)
    return bound_to_types(_suggest, allocation.empty(), codes, 0, 0, open_, *records)


@in_place_kernel
def _suggest(
    state: State,
    given: Int32s,
    class_: int,
    group: int,
    open_: NDArray[np.bool_],
    candidates: Records,
    lists: Int32s,
    found: Records,
) -> int:
    items, scored, count = state.index.items, lists[0], 0
    _mark_likeness(state, given, 1)
    for code in given:
        count = _ask_holders(state, code, len(given), (class_, group), candidates, lists, count)
    _mark_likeness(state, given, 0)
    discount = -_DISCOUNT * log(max(len(given), 1))
    for code in scored[:count]:
        candidates[code].score *= np.float32(items[code].count) ** np.float32(discount)
    chosen = _choose(state, scored[:count], (class_, group), open_, candidates, found, 0)
    if chosen < len(found):
        for code in range(len(candidates)):
            scored[code], candidates[code].given = code, ANY
            candidates[code].score = items[code].count
        everything = scored[: len(candidates)]
        chosen = _choose(state, everything, (class_, group), open_, candidates, found, chosen)
    for one in found[:chosen]:
        one.count = one.holders = items[one.item].count
        if one.given != ANY:
            set_current(state, 0, one.item)
            set_current(state, 1, one.given)
            one.count, one.others = count_current(state, 2), items[one.given].count
    return chosen


@step
def _latest(state: State, code: int, most: int) -> slice:
    """Say where in the postings an item's latest holders are."""
    item = state.index.items[code]
    return slice(item.start + max(item.count - most, 0), item.start + item.count)


@step
def _is_in(holder: Record, place: tuple[int, int]) -> bool:
    class_, group = np.int64(holder.class_), np.int64(holder.group)
    return place[0] in (ANY, class_) and place[1] in (ANY, group)


@step
def _mark_likeness(state: State, given: Int32s, keep: int) -> None:
    """Add up in `marks` the rarity of the items that each slot shares, or else clear them."""
    marks, most = state.scratch.marks, _MOST_MARKED // max(len(given), 20) + 1
    for code in given:
        rarity = np.uint64(2**20 * max(state.index.items[code].count, 1) ** -_RARITY)
        for slot in state.index.postings[_latest(state, code, most)]:
            marks[np.uint32(slot)] = (marks[np.uint32(slot)] + rarity) * np.uint64(keep)


@step
def _ask_holders(
    state: State,
    code: int,
    basket_size: int,
    place: tuple[int, int],
    candidates: Records,
    lists: Int32s,
    scored: int,
) -> int:
    """Add one item's confidences to the scores. Return how many candidates `lists[0]` then has."""
    window, met = state.window, lists[1]
    holders = state.index.postings[_latest(state, code, _MOST_ASKED)]
    for slot in holders:
        prefetch(window.slots, slot)
    reads, total, asked, count = _MOST_READ // basket_size + 1, 0.0, 0, 0
    recency, ageing = 1.0, exp(-_RECENCY / max(state.index.items[code].count, 1))
    while asked < len(holders) and reads > 0:
        slot, asked = holders[len(holders) - 1 - asked], asked + 1
        prefetch(window.items, window.slots[holders[max(len(holders) - 8 - asked, 0)]].start)
        holder = window.slots[slot]
        weight = (state.scratch.marks[slot] + 1.0) * recency / holder.size
        weight *= _SAME_PLACE if _is_in(holder, place) else 1.0
        reads, total, recency = (
            reads - holder.size - _HOLDER_READS,
            total + weight,
            recency * ageing,
        )
        for item in window.items[holder.start : holder.start + holder.size]:
            candidate = candidates[np.uint32(item)]
            met[np.uint64(count)], count = item, count + (candidate.weight == 0)
            candidate.weight += np.float32(weight)
    scale = np.float32(asked / (asked + _DOUBT) / max(total, 1e-9))
    for item in met[:count]:
        candidate = candidates[np.uint32(item)]
        confidence, candidate.weight = candidate.weight * scale, 0
        lists[0, scored], scored = item, scored + (candidate.best == 0)
        candidate.score += confidence * confidence * confidence
        candidate.given = code if confidence > candidate.best else candidate.given
        candidate.best = max(candidate.best, confidence)
    return scored


@step
def _choose(
    state: State,
    codes: Int32s,
    place: tuple[int, int],
    open_: NDArray[Any],
    candidates: Records,
    found: Records,
    first: int,
) -> int:
    """Keep the best that occur in the place, in order, in `found[first:]`. Return their end."""
    end, checks = first, _MOST_CHECKED
    for code in codes if first < len(found) else codes[:0]:
        score, at = candidates[code].score, min(end, len(found) - 1)
        if not open_[code] or (end == len(found) and score <= candidates[found[at].item].score):
            continue
        occurs = False
        for slot in state.index.postings[_latest(state, code, max(checks, _MOST_ASKED))]:
            checks, occurs = checks - 1, _is_in(state.window.slots[slot], place)
            if occurs:
                break
        if occurs:
            while at > first and score > candidates[found[at - 1].item].score:
                found[at].item, at = found[at - 1].item, at - 1
            found[at].item, end = code, min(end + 1, len(found))
    for one in found[first:end]:
        one.given, open_[one.item] = candidates[one.item].given, False
    return end
