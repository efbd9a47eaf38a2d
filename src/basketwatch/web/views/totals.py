"""How many visits there were and what they bought: over the period, and on its last day."""

from collections import Counter
from datetime import date, datetime, timedelta

import polars as pl

from basketwatch.reports.period import days_before
from basketwatch.web.views.subject import Document, Subject

_FIGURES = ("visits", "receipts", "worth", "tried", "tried_and_bought")
_LATEST = 4
_USUAL_WEEKS = 4


def with_outcomes(entries: pl.DataFrame) -> pl.DataFrame:
    """Mark each try that its visit `bought`. An item has at most one entry of either sort."""
    twice = pl.struct("visit", "item").is_duplicated()
    return entries.with_columns(bought=pl.col("tried") & twice)


def _figures(entries: pl.DataFrame, *by: str) -> pl.DataFrame:
    figures = {
        "visits": pl.n_unique("visit"),
        "receipts": pl.col("visit").filter(~pl.col("tried")).n_unique(),
        "worth": pl.sum("utility"),
        "tried": pl.sum("tried"),
        "tried_and_bought": pl.sum("bought"),
    }
    counted = with_outcomes(entries).group_by(by).agg(**figures)
    return counted.with_columns(pl.col(_FIGURES).cast(pl.Int64))


def all_visits(subject: Subject) -> pl.DataFrame:
    """Give the figures of each `day` and `store`, whatever the filter by product."""
    return subject.by_day(
        "totals", lambda *days: _figures(subject.entries("sku", *days), "day", "store")
    )


def each_day(subject: Subject, counts: pl.DataFrame, column: str) -> list[Document]:
    """List a count for each day of the period that the history reaches, 0 where it has none."""
    selection, holdings = subject.selection, subject.holdings
    first = max(selection.first, holdings.first or date.max)
    last = min(selection.last, holdings.last or date.min)
    known = dict(counts.group_by("day").agg(pl.sum(column)).iter_rows())
    days = (first + timedelta(after) for after in range((last - first).days + 1))
    return [{"day": day, column: known.get(day, 0)} for day in days]


def totals(subject: Subject) -> Document:
    own = every = all_visits(subject)
    if subject.skus is not None:
        own = subject.by_day(
            ("totals", tuple(subject.skus)),
            lambda *days: _figures(subject.product_entries(*days), "day", "store"),
        )
    latest = _latest(subject, own["day"].unique().sort().tail(2).to_list())
    return own.select(pl.sum(*_FIGURES)).row(0, named=True) | {
        "all_visits": every["visits"].sum(),
        "days": each_day(subject, own, "visits"),
        "money": subject.money(),
        "latest": latest,
        "names": subject.names(latest),
    }


def _latest(subject: Subject, days: list[date]) -> list[Document]:
    if not days:
        return []
    span = days[0], days[-1]
    visits = subject.scan("visits", *span).select("visit", "time")
    if subject.skus is not None:
        visits = visits.filter(
            pl.col("visit").is_in(subject.holders(subject.skus, *span).implode())
        )
    # A refund, or a receipt of excluded products, is a visit with nothing to show.
    newest = visits.top_k(10 * _LATEST, by="time").collect()
    item, tried = pl.col("item").sort(), pl.col("tried").sort_by("item")
    return (
        subject.entries("sku", *span, among=newest["visit"])
        .join(newest, "visit")
        .group_by("visit", "store", "time")
        .agg(items=item.filter(~tried), tried=item.filter(tried))
        .sort("time", "visit", descending=True)
        .head(_LATEST)
        .drop("visit")
        .to_dicts()
    )


def today(subject: Subject) -> Document:
    """Hold a store's day against the same weekday of earlier weeks, up to the same time of day."""
    holdings = subject.holdings
    zone = holdings.classifier.timezone(subject.only_store())
    now = (holdings.newest or datetime.now(zone)).astimezone(zone)
    day = min(subject.asked.last or date.max, now.date())
    span = days_before(day, 7 * _USUAL_WEEKS), day
    times = subject.scan("visits", *span).select("visit", "day", "time").collect()
    earlier = times.filter(pl.col("day") < day)["day"].unique().sort().to_list()
    alike = [other for other in earlier if other.weekday() == day.weekday()]
    usual_days = alike or earlier[-7:]

    local = pl.col("time").dt.convert_time_zone(zone.key)
    times = times.filter(pl.col("day").is_in([day, *usual_days]))
    clocks = times.select("visit", hour=local.dt.hour(), clock=local.dt.time())
    entries = subject.product_entries(*span).join(clocks, "visit")
    entries = entries.with_columns(own=pl.col("day") == day)
    so_far = entries.filter(pl.col("clock") <= now.time()) if day == now.date() else entries
    sums = _figures(so_far, "own")
    own, usual = pl.col("own"), ~pl.col("own")
    share = 1 / max(len(usual_days), 1)
    average = sums.filter(usual).select(pl.sum(*_FIGURES) * share).row(0, named=True)
    return {
        "first": day,
        "last": day,
        "until": now if day == now.date() else None,
        "day": sums.filter(own).select(pl.sum(*_FIGURES)).row(0, named=True),
        "usual": average if usual_days else None,
        "usual_days": len(usual_days),
        "same_weekday": bool(alike),
        "hours": _hours(entries, share),
        "money": subject.money(),
    }


def _hours(entries: pl.DataFrame, share: float) -> list[Document]:
    """List each hour from the first to the last with a visit. A usual day has `share` of each."""
    counts = Counter(entries.unique("visit").select("hour", "own").iter_rows())
    hours = [hour for hour, _ in counts]
    return [
        {"hour": hour, "visits": counts[hour, True], "usual": counts[hour, False] * share}
        for hour in range(min(hours, default=1), max(hours, default=0) + 1)
    ]
