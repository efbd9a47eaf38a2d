"""A pattern's rules, such as "tried Slim jeans and Oxford shirt → bought Leather belt"."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from basketwatch.engine.snapshot import Rule
from basketwatch.master.catalog import Catalog
from basketwatch.mining.growth import Patterns
from basketwatch.mining.ranking import Tally
from basketwatch.visits.records import BOUGHT, bought_and_tried

_MOST_RULES = 3
_MOST_NAMES = 4


def rules_of(patterns: Patterns, counted: Tally, catalog: Catalog) -> Iterator[tuple[Rule, ...]]:
    """Each pattern's best rules. Confidence and lift are within the pattern's classes."""
    sets = patterns.itemsets
    figures = patterns.counts.tolist(), patterns.totals.tolist(), pairwise(sets.starts.tolist())
    for count, total, (low, high) in zip(*figures, strict=True):
        if high - low < 2:
            yield ()
            continue
        names = [str(sets.names[code]) for code in sets.codes[low:high].tolist()]
        sides = zip(counted.part[low:high].tolist(), counted.rest[low:high].tolist(), strict=True)
        yield tuple(_rules(dict(zip(names, sides, strict=True)), count, total, catalog))


def _rules(
    sides: dict[str, tuple[int, int]], count: int, total: int, catalog: Catalog
) -> Iterator[Rule]:
    """Buying never leads to trying. An outcome whose style is not in the rest comes first."""
    styles = Counter(catalog.style(name[1:]) for name in sides)

    def preference(name: str) -> tuple[bool, int, str]:
        return styles[catalog.style(name[1:])] > 1, sides[name][1], name

    purchases = [name for name in sides if name[0] == BOUGHT]
    for outcome in sorted(purchases or sides, key=preference)[:_MOST_RULES]:
        part, rest = sides[outcome]
        given = [name for name in sides if name != outcome]
        yield Rule(
            item=outcome[1:],
            bought=bool(purchases),
            confidence=count / rest,
            lift=count * total / (part * rest),
            sentence=f"{_in_words(given, catalog)} → {_in_words([outcome], catalog)}",
        )


def _in_words(mined: Sequence[str], catalog: Catalog) -> str:
    bought, tried = bought_and_tried(mined)
    clauses = [("tried", tried), ("bought", bought)]
    return ", ".join(f"{verb} {_listed(items, catalog)}" for verb, items in clauses if items)


def _listed(items: list[str], catalog: Catalog) -> str:
    names = [catalog.name(item) for item in items[:_MOST_NAMES]]
    if len(items) > _MOST_NAMES:
        names[-1] = f"{len(items) - _MOST_NAMES + 1} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
