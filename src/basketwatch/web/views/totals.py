"""How many visits there were and what they bought: over the period, and on its last day."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from basketwatch.reports.period import days_before
from basketwatch.reports.visits import Flags, Visits, places_in
from basketwatch.web.views.subject import Document, Subject

_FIGURES = ("visits", "receipts", "worth", "tried", "tried_and_bought")
_LATEST = 4
_USUAL = 28
"""A usual day is the average of the like days among so many earlier ones."""


def bought_tries(visits: Visits) -> Flags:
    """Flag each entry that is a try of an item which its visit bought."""
    width = max(len(visits.items), 1)
    keys, is_bought = visits.owners * width + visits.codes % width, visits.is_bought
    flags = ~is_bought
    flags[~is_bought] = places_in(keys[is_bought], keys[~is_bought])[1]
    return flags


def _each_visit(subject: Subject, skus: Sequence[str] | None, *days: date) -> pl.DataFrame:
    """Give the figures of each `visit`, counting only these SKUs if there are any."""
    among = None if skus is None else subject.holders(skus, *days)
    visits = subject.visits("sku", *days, among=among)
    wanted = np.isin(visits.items, visits.items if skus is None else skus)
    counted = np.tile(wanted, 2)[visits.codes]
    owners, is_bought = visits.owners[counted], visits.is_bought[counted]

    def sums(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(owners, weights, len(visits.table)).astype(np.int64)

    return (
        visits.table.select("visit", "day", "store")
        .with_columns(
            visits=sums().clip(max=1),
            receipts=sums(is_bought).clip(max=1),
            worth=sums(visits.worth[counted]),
            tried=sums(~is_bought),
            tried_and_bought=sums(bought_tries(visits)[counted]),
        )
        .filter(pl.col("visits") > 0)
    )


def all_visits(subject: Subject, skus: Sequence[str] | None = None) -> pl.DataFrame:
    """Give the figures of each `day` and `store`, of these SKUs or else of all products."""

    def count(*days: date) -> pl.DataFrame:
        sums = _each_visit(subject, skus, *days).group_by("day", "store").agg(pl.sum(*_FIGURES))
        return sums.cast({"store": pl.String})

    return subject.by_day(("totals", None if skus is None else tuple(skus)), count)


def each_day(subject: Subject, counts: pl.DataFrame, column: str) -> list[Document]:
    """List a count for each day of the period that the history reaches, 0 where it has none."""
    selection, holdings = subject.selection, subject.holdings
    first = max(selection.first, holdings.first or date.max)
    last = min(selection.last, holdings.last or date.min)
    known = dict(counts.group_by("day").agg(pl.sum(column)).iter_rows())
    days = (first + timedelta(after) for after in range((last - first).days + 1))
    return [{"day": day, column: known.get(day, 0)} for day in days]


def totals(subject: Subject) -> Document:
    own, every = all_visits(subject, subject.skus), all_visits(subject)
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
    holdings, store = subject.holdings, subject.only_store()
    zone = holdings.classifier.timezone(store)
    now = (holdings.newest or datetime.now(zone)).astimezone(zone)
    day = min(subject.asked.last or date.max, now.date())
    earlier = [one for one in holdings.trading_days(store) if days_before(day, _USUAL) <= one < day]
    alike = [other for other in earlier if other.weekday() == day.weekday()]
    usual_days = alike or earlier[-7:]

    def count(*days: date) -> pl.DataFrame:
        times = subject.scan("visits", *days).select("visit", "time").collect()
        return _each_visit(subject, subject.skus, *days).drop("store").join(times, "visit")

    name = "visits", store, None if subject.skus is None else tuple(subject.skus)
    versions = holdings.versions(min(usual_days, default=day), day)
    versions = {one: versions[one] for one in (*usual_days, day) if one in versions}
    local = pl.col("time").dt.convert_time_zone(zone.key)
    visits = holdings.daily.get(name, versions, count, 1).with_columns(
        hour=local.dt.hour(), own=pl.col("day") == day
    )
    sums = visits.filter(local.dt.time() <= now.time()) if day == now.date() else visits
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
        "hours": _hours(visits, share),
        "money": subject.money(),
    }


def _hours(visits: pl.DataFrame, share: float) -> list[Document]:
    """List each hour from the first to the last with a visit. A usual day has `share` of each."""
    counts = Counter(visits.select("hour", "own").iter_rows())
    hours = [hour for hour, _ in counts]
    return [
        {"hour": hour, "visits": counts[hour, True], "usual": counts[hour, False] * share}
        for hour in range(min(hours, default=1), max(hours, default=0) + 1)
    ]
