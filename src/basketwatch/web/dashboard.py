"""Answers the page's questions, for a server and for the one-file report alike."""

import gzip
import threading
import time
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import NamedTuple, Self

from msgspec import json, structs

from basketwatch.engine.views import UnknownError
from basketwatch.history.reader import History
from basketwatch.web.access import CHAIN, Access
from basketwatch.web.cache import Cache, Pace, patiently
from basketwatch.web.holdings import Archive
from basketwatch.web.monitor import Monitor
from basketwatch.web.products import LEVELS
from basketwatch.web.selection import EVERYWHERE, Filter, reachable, select, usual_days
from basketwatch.web.survey import SURVEYS, Survey
from basketwatch.web.views import VIEWS
from basketwatch.web.views.subject import Document, Subject

_MOST_BYTES = 64 << 20
_MOST_CANDIDATES = 30
_MANY_STORES = 20
_AHEAD = (
    *("totals", "patterns", "gaps", "fittings", "poor-fits"),
    *("fitting-kinds", "value", "changes", "matches"),
)
"""The views that are slow to count for a large chain."""
_UNSET: dict[str, Document] = {
    "period": {"days": None, "first": None, "last": None},
    "level": {"level": None},
    "product": {"product": ""},
}


class Answer(NamedTuple):
    compressed: bytes
    tag: str
    """The same for equal answers."""

    @classmethod
    def of(cls, document: Document) -> Self:
        body = json.encode(document)
        return cls(gzip.compress(body, 1), f'"{blake2b(body, digest_size=12).hexdigest()}"')


class Dashboard:
    def __init__(self, monitor: Monitor, history: History) -> None:
        self.monitor, self.archive = monitor, Archive(history)
        pace, self._ahead = Pace(), threading.Lock()
        self._answers = Cache[Answer](_MOST_BYTES, lambda one: len(one.compressed) + 2000, pace)
        self._surveys = Cache[Survey](0, lambda survey: 0, pace)
        """All are kept: each view has one for each date that it is in some store."""
        monitor.progress.recall(self.archive.holdings().newest)

    def subject(self, asked: Filter, access: Access = CHAIN) -> Subject:
        holdings = self.archive.holdings()
        return Subject(select(asked, access, holdings), holdings, self.monitor)

    def view(self, name: str, asked: Filter, access: Access) -> tuple[Answer, float]:
        """Give a view's answer, and for how many seconds it may have been out of date.

        Raises `NotReadyError` while it is being counted for the first time.
        """
        if name not in VIEWS:
            raise UnknownError(f"there is no view {name!r}: the views are {', '.join(VIEWS)}")
        kind = VIEWS[name]
        for part in kind.ignores:
            asked = structs.replace(asked, **_UNSET[part])
        subject = self.subject(asked, access)
        if kind.follows == "nothing":
            return Answer.of(document(name, subject)), 0
        selection, holdings = subject.selection, subject.holdings
        version = hash((selection, int(time.monotonic())))
        age = 0.0
        if kind.follows == "visits":
            days = hash(tuple(holdings.versions(selection.first, selection.last).items()))
            version = hash((selection, days, subject.live and subject.live.received))
            if name in SURVEYS and not (selection.has_period or asked.level):
                age = self._share_survey(name, subject, days)
                version = hash((selection, subject.survey and subject.survey.made))
        # The key has no dates, so that on a new day the last answer stands in until the next.
        key = name, selection.place, selection.stores, selection.is_whole_chain_token, asked
        is_wide = len(selection.stores or holdings.stores) > _MANY_STORES
        is_wide |= name in SURVEYS and subject.survey is None
        answer, own_age = self._answers.get(
            key, version, lambda: Answer.of(document(name, subject)), is_wide
        )
        return answer, age + own_age

    def _share_survey(self, name: str, subject: Subject, version: int) -> float:
        """Give a subject the reading of the chain that all places share, and tell its age."""
        first, last = subject.selection.first, subject.selection.last
        behind = (subject.holdings.last or last) - last
        count = partial(Survey, name, subject.holdings.history, first, last)
        subject.survey, age = self._surveys.get((name, behind), version, count, is_wide=True)
        return age

    def count_ahead(self) -> None:
        """Have a large chain's unfiltered views counted once, before their tabs are opened."""

        def count() -> None:
            for name in _AHEAD:
                with suppress(Exception):  # Whoever opens the view is told.
                    patiently(partial(self.view, name, Filter(), CHAIN))

        is_large = len(self.archive.holdings().stores) > _MANY_STORES
        if is_large and self._ahead.acquire(blocking=False):
            threading.Thread(target=count, name="ahead", daemon=True).start()

    def choices(self, access: Access) -> Document:
        """Say what the filter can be set to."""
        holdings = self.archive.holdings()
        classes = holdings.about.classes
        return {
            "stores": reachable(access, holdings),
            "everywhere": access.name or EVERYWHERE,
            "scoped_by": classes.scope if access == CHAIN else None,
            "timezone": classes.timezone.key,
            "first": holdings.first,
            "last": holdings.last,
            "days": usual_days(holdings),
            "levels": list(filter(holdings.catalog.has_level, LEVELS)),
        }

    def products(self, text: str, access: Access) -> Document:
        """List the SKUs, styles and categories that a text may mean."""
        subject = self.subject(Filter(), access)
        found = subject.holdings.products(subject.selection.stores).candidates(text)
        return {"products": found.head(_MOST_CANDIDATES).to_dicts(), "count": len(found)}


def document(name: str, subject: Subject) -> Document:
    """Count a view, and say what its figures are of."""
    return caption(subject, VIEWS[name].ignores) | VIEWS[name].figures(subject)


def caption(subject: Subject, ignores: tuple[str, ...]) -> Document:
    selection = subject.selection
    return {
        "place": selection.place,
        "first": selection.first,
        "last": selection.last,
        "level": None if "level" in ignores else subject.level,
        "product": subject.asked.product or None,
        "products": None if subject.skus is None else len(subject.skus),
        "ignores": ignores,
    }
