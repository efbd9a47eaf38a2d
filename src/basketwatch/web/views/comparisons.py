"""The reports that compare: gaps, changes and poor fits."""

from collections.abc import Callable
from typing import Any

from msgspec import structs

from basketwatch.alerts.wording import sentence
from basketwatch.reports import NoVisitsError
from basketwatch.web.products import LEVELS
from basketwatch.web.views.subject import Document, Subject


def gaps(subject: Subject) -> Document:
    return _report(subject, "gaps", lambda row: {"items": [row.anchor, row.add_on], "tried": []})


def changes(subject: Subject) -> Document:
    return _report(subject, "changes", lambda row: {})


def poor_fits(subject: Subject) -> Document:
    return _report(
        subject, "conversion", lambda row: {"items": [], "tried": [row.item] if row.item else []}
    )


def _report(subject: Subject, kind: str, named: Callable[[Any], Document]) -> Document:
    """`named` gives a row the `items` and `tried` by which all views filter and name theirs."""
    money = {"money": subject.money("revenue")}
    try:
        report = subject.report(kind)
    except NoVisitsError as error:
        return subject.listing([]) | money | {"note": sentence(str(error)), "level": None}
    rows: list[Document] = [
        structs.asdict(row) | named(row) | {"peer_rates": None} for row in report.rows
    ]
    is_wanted = subject.wanted(*LEVELS)
    return (
        subject.listing([row for row in rows if is_wanted([*row["items"], *row["tried"]])])
        | money
        | {"note": report.note, "first": report.first, "last": report.last}
        | {"level": subject.asked.level if kind == "conversion" else report.level}
        | {"before": report.first_before and (report.first_before, report.last_before)}
    )
