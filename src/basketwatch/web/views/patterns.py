"""The selection's patterns: the engine's own for its window, or else mined from the history."""

from msgspec import structs

from basketwatch.engine.snapshot import Pattern, Snapshot
from basketwatch.reports import NoVisitsError
from basketwatch.web.views.subject import MOST_ROWS, Document, Subject

_MOST_CLASSES = 48
"""With more, the counts by class would be most of the answer. The page then asks for stores'."""


def of_window(subject: Subject, snapshot: Snapshot) -> Document:
    """Say that figures are of the live window, which no whole days add up to."""
    return {"window": str(subject.about.mining.window), "as_of": snapshot.time}


def patterns(subject: Subject) -> Document:
    live = subject.live
    # Only the best of the engine's patterns are kept, so a product's may not all be among them.
    if live and (subject.skus is None or live.pattern_count == len(live.snapshot.patterns)):
        count = live.pattern_count if subject.skus is None else None
        return _described(subject, live.snapshot, count) | of_window(subject, live.snapshot)
    try:
        snapshot = subject.report("patterns").snapshot
    except NoVisitsError:
        least = {"min_count": subject.about.mining.min_count, "min_support": 0}
        return subject.listing([]) | least | {"money": subject.money(), "classes": []}
    assert snapshot, "a report of patterns has their snapshot"
    return _described(subject, snapshot, None)


def _described(subject: Subject, snapshot: Snapshot, count: int | None) -> Document:
    themes = {member: at for at, theme in enumerate(snapshot.themes) for member in theme.members}
    leads = {theme.representative for theme in snapshot.themes}
    classes = snapshot.class_counts if len(snapshot.class_counts) <= _MOST_CLASSES else {}
    is_wanted = subject.wanted(subject.level)
    found = [at for at, one in enumerate(snapshot.patterns) if is_wanted(one.items + one.tried)]

    def row(at: int, pattern: Pattern) -> Document:
        counts = [pattern.class_counts.get(name) for name in classes]
        placed = {"theme": themes.get(at), "leads": at in leads, "class_counts": counts}
        return structs.asdict(pattern) | placed

    rows = [row(at, snapshot.patterns[at]) for at in found[:MOST_ROWS]]
    parts = subject.holdings.classifier.parts
    return subject.listing(rows, count or len(found)) | {
        "min_count": snapshot.min_count,
        "min_support": snapshot.min_support,
        "money": subject.money(),
        "classes": [
            {"name": " · ".join(parts(name).values()) or name, "visits": size}
            for name, size in classes.items()
        ],
    }
