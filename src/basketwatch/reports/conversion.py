"""Conversion: what is tried and not bought, or bought and returned, more than its peers are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from basketwatch.alerts.wording import counted, percent, sentence
from basketwatch.history.reader import History
from basketwatch.reports import chance, peers
from basketwatch.reports.outcomes import Outcomes
from basketwatch.reports.peers import AT_OTHER_STORES, NOT_BOUGHT, PROBLEMS, RETURNED
from basketwatch.reports.period import Period, Question
from basketwatch.reports.rows import PoorFit, Report
from basketwatch.reports.wording import Words

Finding = dict[str, Any]

_FEW = 3
"""So many poor styles are not yet the fault of their store, however few it has."""


class ChainOutcomes:
    """All stores' outcomes, by level. To count them is most of the work of any store's report."""

    def __init__(self, period: Period) -> None:
        asked, outcomes = period.question.level, Outcomes(period)
        levels = [asked] if asked else filter(period.has_level, ("style", "sku"))
        self.tables = {level: outcomes.at_level(level) for level in levels}
        self.priced, self.stores = outcomes.priced, outcomes.stores

    def report(self, period: Period) -> Report:
        return _report(period, self)


def conversion(history: History, question: Question) -> Report:
    """Give the worst first. With no level, a row is of a style, or of just one of its sizes."""
    period = Period(history, question)
    return ChainOutcomes(period).report(period)


def _report(period: Period, outcomes: ChainOutcomes) -> Report:
    tables, levels = outcomes.tables, list(outcomes.tables)
    compared = pl.concat(
        peers.compared(period, table, problem).with_columns(level=pl.lit(level))
        for level, table in tables.items()
        for problem in PROBLEMS
    )
    if len(levels) > 1:  # A product that has no style of its own is at both levels.
        level = pl.col("level")
        compared = compared.filter((level == "sku") | (level == "style").all().over("item"))
    found, stores = list(_judged(compared)), []
    if period.question.item is None:
        stores = list(_whole_stores(compared.filter(level=levels[-1]), found))
    found = [one for one in found if not any(_explains(store, one) for store in stores)]
    found = [one for one in _distinct(found) if period.is_wanted([one["item"]])]
    words = Words(period, (one["item"] for one in found), priced=outcomes.priced)
    found += stores
    found.sort(key=lambda f: (-f["missed"], -f["lost"], f["store"] or "", f["item"] or ""))
    if not tables[levels[0]].select(pl.sum("tried") + pl.sum("returned")).item():
        if_empty = "Nothing was tried in a fitting room or returned in this period."
    else:
        if_empty = "No item is left unbought or returned more than its peers, beyond chance."
    rows = [_row(one, outcomes.stores, words) for one in found]
    return words.report("conversion", " and ".join(levels), rows, if_empty)


def conversion_table(history: History, question: Question) -> pl.DataFrame:
    """List every item that the asked stores' visits tried, the most tried first.

    `returned` is of those `bought`, and `rate` is the share of tries that were bought and kept.
    """
    period = Period(history, question)
    compared = peers.compared(period, Outcomes(period).at_level(period.level), NOT_BOUGHT)
    whole = compared.unique("item", keep="first")
    items = [item for item in whole["item"] if period.is_wanted([item])]
    return (
        whole.filter(pl.col("item").is_in(items))
        .select(
            "item",
            pl.col("item").replace(period.names(items)).alias("name"),
            "tried",
            "bought",
            returned="brought_back",
            sold="sold",
            rate=pl.col("hits") / pl.col("trials"),
            peer_rate=pl.col("peer_rate").fill_nan(None),
        )
        .sort(-pl.col("tried"), "item")
    )


def _judged(compared: pl.DataFrame) -> Iterator[Finding]:
    """Yield the comparisons that are beyond chance."""
    rate, returns = pl.col("peer_rate"), pl.col("problem") == RETURNED
    # Returns are so rare that those which happened, and not those expected, tell what is at stake.
    at_stake = pl.when(returns).then("hits").otherwise(rate * pl.col("trials"))
    tested = compared.filter(at_stake >= chance.LEAST_EXPECTED, pl.col("peer_trials") > 0)
    tested = tested.filter(~pl.col("doubtful")).with_columns(needed=chance.needed(at_stake))
    # Items differ by nature, so one must also be far below the middle item, not just the average.
    ordinary = pl.col("hits") > chance.RATIO * pl.col("middle") * pl.col("trials")
    tested = tested.filter(returns | ordinary.ne_missing(True))
    figures = (tested[name].to_numpy() for name in ("hits", "trials", "peer_rate"))
    promising = chance.promising(chance.evidence(*figures), tested["needed"].to_numpy())
    for one in tested.filter(promising).iter_rows(named=True):
        one["surprise"] = _surprise(one, one["hits"], one["trials"])
        if one["surprise"] >= one["needed"]:
            expected = one["peer_rate"] * one["trials"]
            one["lost"] = chance.shrunk(abs(expected - one["hits"]), max(expected, one["hits"]))
            refund = one["problem"] == RETURNED and one["refunded"] / one["returned"]
            one["missed"] = round(one["lost"] * (refund or one["price"]))
            yield one


def _whole_stores(compared: pl.DataFrame, found: list[Finding]) -> Iterator[Finding]:
    """Yield the stores that do badly in general, and not through a few items that have rows."""
    items = compared.filter(~pl.col("doubtful"), peers=AT_OTHER_STORES)
    poor: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for one in found:
        poor[one["store"], one["problem"]].append(one["item"])
    for store in _judged(peers.by_store(items)):
        own = items.filter(store=store["store"], problem=store["problem"])
        named = poor[store["store"], store["problem"]]
        has_row = pl.col("item").is_in(named) | pl.col("style").is_in(named)
        most = own.filter(has_row)["style"].n_unique() > max(own["style"].n_unique() / 2, _FEW)
        rest = peers.by_store(own.filter(~has_row)).iter_rows(named=True)
        if most or any(_surprise(r, r["hits"], r["trials"]) >= store["needed"] for r in rest):
            yield store


def _explains(store: Finding, one: Finding) -> bool:
    """Tell whether an item does no worse in a store than the rest of that store would suggest."""
    where = one["store"], one["problem"], one["peers"]
    if where != (store["store"], store["problem"], AT_OTHER_STORES):
        return False
    factor = store["hits"] / max(store["peer_rate"] * store["trials"], 1)
    alike = one | {"peer_hits": min(one["peer_hits"] * factor, one["peer_trials"])}
    return bool(_surprise(alike, one["hits"], one["trials"]) < one["needed"])


def _surprise(one: Finding, hits: int, trials: int) -> float:
    """Give the surprise of so bad a rate, or 0 if it is not much worse than the peers'."""
    lower, higher, repetition = (hits, trials), (one["peer_hits"], one["peer_trials"]), 1.0
    if one["problem"] == RETURNED:
        lower, higher = higher, lower
        repetition = one["repeats"] / one["returned"] if one["returned"] else 1
    return chance.far_lower(lower, higher, repetition)


def _distinct(found: list[Finding]) -> Iterator[Finding]:
    """Leave out a size whose style has a row, and a style or a chain that one part drags down."""
    found.sort(key=lambda one: (-one["surprise"], -one["lost"], one["store"] or "", one["item"]))
    by_style: dict[str, list[Finding]] = {}
    for one in found:
        rows = by_style.setdefault(one["style"], [])
        if any(_includes(row, one) and row["store"] == one["store"] for row in rows):
            continue
        parts = [row for row in rows if _includes(one, row) and row["problem"] == one["problem"]]
        rest = (max(one[name] - sum(row[name] for row in parts), 0) for name in ("hits", "trials"))
        if not parts or _surprise(one, *rest) >= one["needed"]:
            rows.append(one)
            yield one


def _includes(whole: Finding, part: Finding) -> bool:
    items = whole["item"] in (part["item"], part["style"])
    return items and whole["store"] in (None, part["store"])


def _row(one: Finding, stores: int, words: Words) -> PoorFit:
    if one["item"] is None:
        name = "all items"
    else:
        name = "size " * (one["level"] == "size") + words.names([one["item"]])[0]
    where = words.where(one["store"], stores)
    rate, returns = one["hits"] / one["trials"], one["problem"] == RETURNED
    if returns:
        fact = f"{one['hits']:,} of {counted(one['sold'], 'purchase')} of {name} were returned"
    else:
        kept = " that was not returned" if one["brought_back"] else ""
        fact = f"{one['hits']:,} of {one['tried']:,} tries of {name} led to a sale{kept}"
    return PoorFit(
        store=one["store"],
        item=one["item"],
        level=one["level"],
        problem=one["problem"],
        tried=one["tried"],
        bought=one["sold"] if returns else one["bought"],
        returned=one["returned"] if returns else one["brought_back"],
        sold=one["sold"],
        rate=rate,
        peer_rate=one["peer_rate"],
        missed=one["missed"],
        sentence=sentence(
            f"{where}{fact} ({percent(rate)}), against {percent(one['peer_rate'])} "
            f"{one['peers']}: about {counted(round(one['lost']), 'sale')} "
            f"{'lost' if returns else 'missed'}{words.worth(one['missed'])}"
        ),
    )
