"""A snapshot's patterns, rules and themes, from any baskets: the window's or the history's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, compress, islice
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.engine.rules import rules_of
from basketwatch.engine.settings import MiningSettings
from basketwatch.engine.snapshot import DETAILED, Pattern, Row, Snapshot, Theme
from basketwatch.master.catalog import Catalog
from basketwatch.mining import growth, ranking
from basketwatch.mining.arrays import starts_for
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.growth.database import count_codes
from basketwatch.mining.summary import find_themes
from basketwatch.mining.vocabulary import Name
from basketwatch.visits.records import BOUGHT, TRIED, bought_and_tried

RUN = 200
"""How many patterns are made or encoded at once, so that no step holds the GIL for long."""
_MANY_CATEGORIES = 40


def snapshot_of(
    scope: str,
    time: float,
    baskets: Baskets,
    widened: Mapping[Name, int],
    settings: MiningSettings,
    catalog: Catalog,
    high_utility: list[Row],
) -> Snapshot:
    """Mine a snapshot that has no id and no fittings yet.

    Bit `c` of `widened[item]` says that the item can also occur in `baskets.class_names[c]`.
    """
    thresholds = settings.threshold, settings.min_count
    found = growth.within_budget(baskets, *thresholds, widened, baskets.class_names)
    ranked = ranking.best_first(
        baskets,
        found,
        family=lambda name: catalog.style(str(name)[1:]),
        confined=methodcaller("startswith", TRIED),
    )
    patterns = list(_published(ranked))
    detailed = ranked.patterns.take(np.arange(min(DETAILED, len(patterns))))
    _add_detail(baskets, catalog, patterns, detailed)
    sizes = zip(map(str, baskets.class_names), np.bincount(baskets.classes).tolist(), strict=False)
    return Snapshot(
        id="",
        scope=scope,
        time=datetime.fromtimestamp(time, UTC),
        final=True,
        transactions=len(baskets),
        class_counts={name: size for name, size in sorted(sizes) if size},
        min_count=found.min_count,
        min_support=float(found.min_support or 0),
        raised=found.raised,
        floor=found.min_count,
        patterns=patterns,
        high_utility=high_utility,
        names=_names(catalog, chain(patterns, high_utility)),
        themes=_themes(baskets, catalog, patterns[:DETAILED], ranked.findings),
    )


def _add_detail(
    baskets: Baskets, catalog: Catalog, patterns: list[Pattern], first: growth.Patterns
) -> None:
    counted = ranking.tally(baskets, first, by_class=True)
    details = rules_of(first, counted, catalog), _class_counts(first, counted)
    for pattern, rules, class_counts in zip(patterns, *details, strict=False):
        pattern.rules, pattern.class_counts = rules, class_counts


def _class_counts(found: growth.Patterns, counted: ranking.Tally) -> Iterator[dict[str, int]]:
    """Give each pattern's count in every class where it can occur, in the order of their names."""
    names = np.array(list(map(str, found.class_names)), object)
    order, starts = names.argsort(), starts_for(counted.classes)
    for first in range(0, len(found), RUN):
        octets = found.class_bits(first, first + RUN).astype("<u8").view(np.uint8)
        possible = np.unpackbits(octets, 1, len(names), "little")
        counts, end = np.zeros(possible.shape, np.int64), first + len(possible)
        classes, own = counted.by_class[starts[first] : starts[end]].T
        counts[np.arange(len(counts)).repeat(counted.classes[first:end]), classes] = own
        rows, places = possible[:, order].nonzero()
        entries = zip(names[order[places]], counts[rows, order[places]].tolist(), strict=True)
        yield from (dict(islice(entries, size)) for size in possible.sum(1).tolist())


def _names(catalog: Catalog, parts: Iterable[Pattern | Row]) -> dict[str, str]:
    items = sorted({item for part in parts for item in chain(part.items, part.tried)})
    return {item: name for item in items if (name := catalog.name(item)) != item}


def _kinds(catalog: Catalog, patterns: list[Pattern]) -> dict[str, str]:
    """Each item's style, or its category where those are as fine as "yogurt"."""
    items = {item for pattern in patterns for item in pattern.items + pattern.tried}
    categories = {item: catalog.product(item).category for item in items}
    fine = len(set(categories.values())) >= _MANY_CATEGORIES
    return {item: (fine and categories[item]) or catalog.style(item) for item in items}


def _shares(baskets: Baskets, kinds: dict[str, str]) -> dict[Name, float]:
    """Estimate the share of the transactions that buy each kind, from those of its items."""
    sold, bought = Counter[Name](), {BOUGHT + item: kind for item, kind in kinds.items()}
    counts = count_codes(baskets.items, len(baskets.item_names)).tolist()
    is_wanted = map(bought.__contains__, baskets.item_names)
    for name, count in compress(zip(baskets.item_names, counts, strict=True), is_wanted):
        sold[bought[str(name)]] += count
    return {kind: count / len(baskets) for kind, count in sold.items() if count}


def _themes(
    baskets: Baskets, catalog: Catalog, patterns: list[Pattern], findings: int
) -> list[Theme]:
    """Of the findings, if any. An outfit is one theme in all its sizes, tried or bought."""
    kinds, grouped = _kinds(catalog, patterns), patterns[: findings or None]
    itemsets = [{kinds[item] for item in one.items + one.tried} for one in grouped]
    found = find_themes(itemsets, [one.support for one in grouped], shares=_shares(baskets, kinds))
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
    for start in range(0, len(found), RUN):
        run = [column[start : start + RUN].tolist() for column in columns]
        for names, count, total, lift, utility, score, missed, sources in zip(
            found.itemsets.named(start, start + RUN), *run, strict=True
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
