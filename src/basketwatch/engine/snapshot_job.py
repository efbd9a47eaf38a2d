"""From a copy of the window to a snapshot, on any thread.

The same window gives the same snapshot, whatever the order in which it was filled. No step holds
the GIL for long: long lists are made and encoded a run at a time.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from hashlib import blake2b
from itertools import chain, pairwise
from typing import Any

import numpy as np
from msgspec import json, structs
from numpy.typing import NDArray

from basketwatch.alerts.guard import Guard
from basketwatch.engine.fitting_summary import summarize_fittings
from basketwatch.engine.item_classes import Ranges
from basketwatch.engine.rules import rules_of
from basketwatch.engine.settings import MiningSettings
from basketwatch.engine.snapshot import DETAILED, Pattern, Row, Snapshot, Theme
from basketwatch.master.catalog import Catalog
from basketwatch.mining import growth, ranking
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.growth.database import count_codes
from basketwatch.mining.summary import find_themes
from basketwatch.mining.vocabulary import Name
from basketwatch.mining.window.window import Frozen
from basketwatch.visits.records import BOUGHT, TRIED, bought_and_tried

_RUN = 200
_MANY_CATEGORIES = 40


@dataclass(frozen=True)
class SnapshotJob:
    """Shares nothing with the engine that the engine changes."""

    scope: str
    time: float
    final: bool
    settings: MiningSettings
    catalog: Catalog
    window: Frozen
    ranges: Ranges
    floor: int
    high_utility: list[Row]
    decimals: int = 2
    """Those of the currency in which the fittings' prices are minor units."""
    guard: Guard = field(default_factory=lambda: Guard(Counter()))

    @cached_property
    def baskets(self) -> Baskets:
        return self.window.baskets()

    def attempt(self) -> list[Snapshot]:
        """Mine the snapshot. If that fails there is none, and the failure is logged and counted."""
        mined: list[Snapshot] = []
        self.guard.run("snapshots", lambda: mined.append(self.mine()))
        return mined

    def mine(self) -> Snapshot:
        baskets, min_count = self.baskets, self.settings.min_count
        threshold = self.settings.threshold
        widened = self.ranges.widen(baskets)
        found = growth.within_budget(baskets, threshold, min_count, widened, baskets.class_names)
        ranked = ranking.best_first(
            baskets,
            found,
            family=lambda name: self.catalog.style(str(name)[1:]),
            confined=lambda name: str(name).startswith(TRIED),
        )
        patterns = list(_published(ranked))
        self._add_detail(patterns, ranked.patterns.take(np.arange(min(DETAILED, len(patterns)))))
        sizes = zip(
            map(str, baskets.class_names), np.bincount(baskets.classes).tolist(), strict=False
        )
        snapshot = Snapshot(
            id="",
            scope=self.scope,
            time=datetime.fromtimestamp(self.time, UTC),
            final=self.final,
            transactions=len(baskets),
            class_counts={name: size for name, size in sorted(sizes) if size},
            min_count=found.min_count,
            min_support=float(found.min_support or 0),
            raised=found.raised,
            floor=self.floor,
            patterns=patterns,
            high_utility=self.high_utility,
            names=self._names(chain(patterns, self.high_utility)),
            themes=self._themes(patterns[:DETAILED], ranked.findings),
            fittings=summarize_fittings(self.window, min_count, self.decimals),
        )
        snapshot.id = f"{self.scope}/{snapshot.time:%Y-%m-%dT%H:%M:%SZ}/{_digest(snapshot)}"
        return snapshot

    def _add_detail(self, patterns: list[Pattern], first: growth.Patterns) -> None:
        counted = ranking.tally(self.baskets, first, by_class=True)
        names = list(map(str, self.baskets.class_names))
        rules = rules_of(first, counted, self.catalog)
        ranges = pairwise([0, *counted.classes.cumsum().tolist()])
        zeros = cache(lambda classes: dict.fromkeys(sorted(map(str, classes)), 0))
        for pattern, found, own, (low, high) in zip(patterns, first, rules, ranges, strict=False):
            classes, counts = counted.by_class[low:high].T.tolist()
            pattern.rules = own
            pattern.class_counts = zeros(found.classes).copy()
            pattern.class_counts.update(zip(map(names.__getitem__, classes), counts, strict=True))

    def _names(self, parts: Iterable[Pattern | Row]) -> dict[str, str]:
        items = sorted({item for part in parts for item in chain(part.items, part.tried)})
        return {item: name for item in items if (name := self.catalog.name(item)) != item}

    def _kinds(self, patterns: list[Pattern]) -> dict[str, str]:
        """Each item's style, or its category where those are as fine as "yogurt"."""
        items = {item for pattern in patterns for item in pattern.items + pattern.tried}
        categories = {item: self.catalog.product(item).category for item in items}
        fine = len(set(categories.values())) >= _MANY_CATEGORIES
        return {item: (fine and categories[item]) or self.catalog.style(item) for item in items}

    def _shares(self, kinds: dict[str, str]) -> dict[Name, float]:
        """Estimate the share of the transactions that buy each kind, from those of its items."""
        baskets, sold = self.baskets, Counter[Name]()
        counts = count_codes(baskets.items, len(baskets.item_names)).tolist()
        for name, count in zip(map(str, baskets.item_names), counts, strict=True):
            if count and name[0] == BOUGHT and name[1:] in kinds:
                sold[kinds[name[1:]]] += count
        return {kind: count / len(baskets) for kind, count in sold.items()}

    def _themes(self, patterns: list[Pattern], findings: int) -> list[Theme]:
        """Of the findings, if any. An outfit is one theme in all its sizes, tried or bought."""
        kinds, grouped = self._kinds(patterns), patterns[: findings or None]
        itemsets = [{kinds[item] for item in one.items + one.tried} for one in grouped]
        found = find_themes(itemsets, [one.support for one in grouped], shares=self._shares(kinds))
        themes = []
        for representative, places in found:
            members = [patterns[place] for place in places]
            supports = [member.support for member in members]
            themes.append(
                Theme(
                    representative=representative,
                    members=places,
                    support=(min(supports), max(supports)),
                    items=_most_common(member.items for member in members),
                    tried=_most_common(member.tried for member in members),
                )
            )
        return themes


def _published(ranked: ranking.Ranked) -> Iterator[Pattern]:
    found = ranked.patterns
    columns: list[NDArray[Any]] = [found.counts, found.totals, ranked.lifts, ranked.utilities]
    columns += [ranked.scores, ranked.missed, ranked.sources]
    for start in range(0, len(found), _RUN):
        run = [column[start : start + _RUN].tolist() for column in columns]
        for names, count, total, lift, utility, score, missed, sources in zip(
            found.itemsets.named(start, start + _RUN), *run, strict=True
        ):
            items, tried = bought_and_tried(names)
            yield Pattern(
                items=tuple(items),
                tried=tuple(tried),
                count=count,
                total=total,
                support=count / total,
                lift=lift,
                utility=utility,
                score=round(score, 3),
                missed_by_plain_support=missed,
                customers=sources or None,
            )


def _most_common(lists: Iterable[tuple[str, ...]]) -> list[str]:
    return [item for item, _ in Counter(chain.from_iterable(lists)).most_common()]


def _digest(snapshot: Snapshot) -> str:
    """Of all but the time, so that it stays the same for as long as the window does."""
    digest = blake2b(json.encode(structs.replace(snapshot, time=None, patterns=[])), digest_size=8)
    for start in range(0, len(snapshot.patterns), _RUN):
        digest.update(json.encode(snapshot.patterns[start : start + _RUN]))
    return digest.hexdigest()
