"""The routes for programs, which are about a whole scope and need the chain's token."""

from datetime import date
from functools import lru_cache

from msgspec import Raw, json, structs

from basketwatch.engine.views import Lookup, Matched, Suggestion, UnknownError
from basketwatch.web.dashboard import Answer, Dashboard
from basketwatch.web.holdings import Archive
from basketwatch.web.last_snapshot import LastSnapshot
from basketwatch.web.offers import offers
from basketwatch.web.selection import Filter
from basketwatch.web.views import fittings, health
from basketwatch.web.views.lookup import Term, looked_up
from basketwatch.web.views.subject import Document, Subject

_MOST_ROWS = 1000
_TREND_DAYS = 90


def status(dashboard: Dashboard) -> Document:
    holdings, latest = dashboard.archive.holdings(), dashboard.monitor.latest()
    about, mentioned = holdings.about, (item for one in latest for item in one.items + one.tried)
    return dashboard.monitor.state() | {
        "latest": latest,
        "names": holdings.catalog.names(mentioned),
        "settings": {
            "window": str(about.mining.window),
            "min_count": about.mining.min_count,
            "timezone": about.classes.timezone.key,
            "utility": about.items.utility,
            "decimals": about.money.decimals,
            "currency": about.money.currency,
        },
    }


@lru_cache(8)
def snapshot(archive: Archive, last: LastSnapshot) -> Answer:
    """Add to a snapshot its classes' parts, and its patterns' supports on earlier days."""
    own, holdings = last.snapshot, archive.holdings()
    days = holdings.history.days("patterns")[-_TREND_DAYS:]
    earlier = (
        holdings.history.scan("patterns", min(days, default=date.max))
        .filter(scope=own.scope)
        .collect()
    )
    rows = earlier.filter(earlier["time"] < own.time.replace(microsecond=0))
    times = rows["time"].unique().sort().to_list()
    known: dict[tuple[object, ...], dict[object, float]] = {}
    for time, items, tried, count, total in rows["time", "items", "tried", "count", "total"].rows():
        known.setdefault((tuple(items), tuple(tried)), {})[time] = count / total
    supports = [
        [*map(known.get((one.items, one.tried), {}).get, times), one.support]
        for one in own.patterns
    ]
    # It is encoded a pattern at a time, since one long call would keep the GIL from ingestion.
    additions = {
        "patterns": [Raw(json.encode(pattern)) for pattern in own.patterns],
        "pattern_count": last.pattern_count,
        "classes": {name: holdings.classifier.parts(name) for name in own.class_counts},
        "history": {
            "times": [*times, own.time],
            "supports": [Raw(json.encode(s)) for s in supports],
        },
    }
    return Answer.of(structs.asdict(own) | additions)


def _of_scope(dashboard: Dashboard, scope: str) -> Subject:
    if scope not in dashboard.monitor.figures.windows:
        raise UnknownError(f"there is no scope {scope!r}: /api/status lists them")
    is_split = dashboard.archive.holdings().about.classes.scope is not None
    return dashboard.subject(Filter(scope=scope if is_split else ""))


def lookup(dashboard: Dashboard, scope: str, bought: list[str], tried: list[str]) -> Lookup:
    """Ask the engine's window or, in a group, the history's days that the window spans."""
    if dashboard.monitor.view:
        return dashboard.monitor.view.lookup(scope, bought, tried)
    subject = _of_scope(dashboard, scope)
    catalog = subject.holdings.catalog
    asked = (False, bought), (True, tried)
    terms = {
        Term(is_tried, *catalog.item_of(code, subject.level))
        for is_tried, codes in asked
        for code in codes
    }
    answer = looked_up(subject, [sorted(terms, key=lambda term: term.item)])
    (row,) = answer["rows"]
    earned = dict(zip(row["items"], row["utilities"], strict=True)) if row["count"] else {}
    figures = answer["visits"], row["count"], row["utility"], row["baskets"]
    return Lookup(row["items"], row["tried"], answer["names"], *figures, earned)


def suggest(
    dashboard: Dashboard, store: str, bought: list[str], tried: list[str], n: int
) -> list[Suggestion]:
    if store not in dashboard.archive.holdings().stores:
        raise UnknownError(f"there is no store {store!r}")
    return offers(dashboard.subject(Filter(store=store)), bought, tried, n)


def conversion(dashboard: Dashboard, scope: str) -> Document:
    subject = _of_scope(dashboard, scope)
    counts = fittings.tried_and_bought(subject).rename({"tries": "tried"})
    items = counts.sort(-counts["tried"], "item").head(_MOST_ROWS).to_dicts()
    names = subject.holdings.catalog.names(row["item"] for row in items)
    changes = fittings.size_changes(subject)
    sizes = changes.select("style", tried="tried_size", bought="bought_size", count="count")
    sizes = sizes.group_by("style", "tried", "bought", maintain_order=True).sum()
    return {
        "tried": counts["tried"].sum(),
        "bought": counts["bought"].sum(),
        "items": [row | {"name": names[row["item"]]} for row in items],
        "sizes": sizes.sort("count", descending=True).head(_MOST_ROWS).to_dicts(),
    }


def stores(dashboard: Dashboard) -> list[Matched]:
    if dashboard.monitor.view:
        return dashboard.monitor.stores
    return [Matched(**row) for row in health.matches(dashboard.subject(Filter()))["rows"]]


def rejects(dashboard: Dashboard) -> Document:
    answer = health.rejects(dashboard.subject(Filter()))
    return {"count": answer["count"], "latest": answer["rows"]}
