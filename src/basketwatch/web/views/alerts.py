"""The alerts of the selection: those that are firing, and how the others began and ended."""

from collections.abc import Iterable
from datetime import date

import polars as pl
from msgspec import json, structs

from basketwatch.reports.period import days_before
from basketwatch.web.products import LEVELS
from basketwatch.web.views.subject import Document, Subject

MOST_SHOWN = 500
_LONGEST_ALERT = 180
"""How many days before the period the beginning of an alert is looked for."""


def active(subject: Subject) -> Document:
    """Alerts that nobody has answered are `waiting`. A list that is cut keeps those first."""
    alerts = _wanted(subject, firing(subject))
    waiting = [not (one["acknowledged"] or one["snoozed_until"]) for one in alerts]
    kept = sorted(range(len(alerts)), key=lambda at: not waiting[at])[:MOST_SHOWN]
    listing = subject.listing([alerts[at] for at in sorted(kept)], len(alerts))
    return listing | {"waiting": sum(waiting)}


def firing(subject: Subject) -> list[Document]:
    """List the selected alerts that are firing, newest first, with people's answers."""
    return [
        structs.asdict(one.alert)
        | {"acknowledged": one.acknowledged, "snoozed_until": one.snoozed_until}
        for one in subject.monitor.alerts.recent()
        if subject.selection.includes(one.alert.store, one.alert.scope)
    ]


def resolved(subject: Subject) -> Document:
    """List the alerts that began or ended in the period, each as it fired, with its end."""
    selection, history = subject.selection, subject.holdings.history
    records = history.scan("alerts", days_before(selection.first, _LONGEST_ALERT))
    is_end = pl.col("state") == "resolved"
    within = pl.col("day").is_between(selection.first, subject.asked.last or date.max)
    ends = records.filter(is_end).select("id", resolved=pl.struct("time", "message"))
    alerts = (
        records.filter(_selected(subject))
        .filter(within.any().over("id"))
        .sort(is_end)
        .unique("id", keep="first")
        .join(ends.unique("id"), "id")
        .drop("day", "state", "figures")
        .sort("time", "id", descending=True)
    )
    rows = _wanted(subject, alerts.collect().iter_rows(named=True))
    return subject.listing(rows[:MOST_SHOWN], len(rows))


def resolutions(subject: Subject) -> list[Document]:
    """List the period's last records of resolution, as they were published."""
    ends = subject.notices("alerts").filter(_selected(subject), pl.col("state") == "resolved")
    rows = ends.sort("time", descending=True).head(MOST_SHOWN).drop("day").collect().to_dicts()
    return [row | {"figures": json.decode(row["figures"])} for row in rows]


def _selected(subject: Subject) -> pl.Expr:
    stores, scope = subject.selection.stores, subject.selection.scope
    if stores is None:
        return pl.lit(True)
    of_scope = pl.col("store").is_null() & (pl.col("scope") == scope) if scope else pl.lit(False)
    return pl.col("store").is_in(stores) | of_scope


def _wanted(subject: Subject, alerts: Iterable[Document]) -> list[Document]:
    kind, is_wanted = subject.asked.kind, subject.wanted(*LEVELS)
    return [
        alert
        for alert in alerts
        if kind in ("", alert["kind"]) and is_wanted([*alert["items"], *alert["tried"]])
    ]
