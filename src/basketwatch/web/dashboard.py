"""Answers the page's questions, for a server and for the one-file report alike."""

import gzip
import time
from hashlib import blake2b
from typing import NamedTuple, Self

from msgspec import json, structs

from basketwatch.engine.views import UnknownError
from basketwatch.history.reader import History
from basketwatch.web.access import CHAIN, Access
from basketwatch.web.cache import Cache
from basketwatch.web.holdings import Archive
from basketwatch.web.monitor import Monitor
from basketwatch.web.products import LEVELS
from basketwatch.web.selection import EVERYWHERE, Filter, reachable, select, usual_days
from basketwatch.web.views import VIEWS
from basketwatch.web.views.subject import Document, Subject

_MOST_BYTES = 64 << 20
_MOST_CANDIDATES = 30
_MANY_STORES = 20
_OF_PEERS = ("gaps", "poor-fits")
"""These read the whole chain, even for one store."""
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
        self._answers = Cache[Answer](_MOST_BYTES, lambda answer: len(answer.compressed) + 2000)
        monitor.progress.recall(self.archive.holdings().newest)

    def subject(self, asked: Filter, access: Access = CHAIN) -> Subject:
        holdings = self.archive.holdings()
        return Subject(select(asked, access, holdings), holdings, self.monitor)

    def view(self, name: str, asked: Filter, access: Access) -> tuple[Answer, float]:
        """Give a view's answer, and for how many seconds it may have been out of date."""
        if name not in VIEWS:
            raise UnknownError(f"there is no view {name!r}: the views are {', '.join(VIEWS)}")
        kind = VIEWS[name]
        for part in kind.ignores:
            asked = structs.replace(asked, **_UNSET[part])
        subject = self.subject(asked, access)
        if kind.follows == "nothing":
            return Answer.of(document(name, subject)), 0
        selection, holdings = subject.selection, subject.holdings
        version = int(time.monotonic())
        if kind.follows == "visits":
            days = holdings.versions(selection.first, selection.last)
            version = hash((*days.items(), subject.live and subject.live.received))
        is_wide = len(selection.stores or holdings.stores) > _MANY_STORES or name in _OF_PEERS
        return self._answers.get(
            (name, selection), version, lambda: Answer.of(document(name, subject)), is_wide
        )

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
