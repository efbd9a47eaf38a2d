"""Conversion: what is tried and not bought, or bought and returned, more than its peers are.

An item over several stores is held against the other items of its category. An item in one store is
held against itself in the other stores, or against its category there if only that store has it.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from basketwatch.alerts.wording import counted, percent, sentence
from basketwatch.history.reader import History
from basketwatch.reports import chance
from basketwatch.reports.outcomes import COUNTS, Outcomes
from basketwatch.reports.period import Period, Question
from basketwatch.reports.rows import PoorFit, Report
from basketwatch.reports.wording import Words, places

NOT_BOUGHT, RETURNED = "not bought", "returned"

_ENOUGH_PEERS = 100
"""A category is the peer group once its other items have this many tries or sales."""
_ENOUGH_TRIALS = 20

_KEPT = pl.col("bought") - pl.col("brought_back")
_PROBLEMS = {
    NOT_BOUGHT: (_KEPT, pl.col("tried")),
    RETURNED: (pl.min_horizontal("returned", "sold"), pl.col("sold")),
}
"""The hits and the trials of each."""

Finding = dict[str, Any]


def conversion(history: History, question: Question) -> Report:
    """Give the worst first. With no level, a row is of a style, or of just one of its sizes."""
    period = Period(history, question)
    levels = (
        [question.level] if question.level else list(filter(period.has_level, ("style", "sku")))
    )
    outcomes = Outcomes(period)
    tables = {level: _described(period, outcomes, level) for level in levels}
    compared = pl.concat(
        _compared(period, table, problem).with_columns(level=pl.lit(level))
        for level, table in tables.items()
        for problem in _PROBLEMS
    )
    compared = compared.unique(["store", "item", "problem"], keep="last", maintain_order=True)
    found = [one for one in _distinct(list(_judged(compared))) if period.is_wanted([one["item"]])]
    found.sort(key=lambda one: (-one["missed"], -one["lost"], one["store"] or "", one["item"]))
    words = Words(period, (one["item"] for one in found), priced=outcomes.priced)
    if not tables[levels[0]].select(pl.sum("tried") + pl.sum("returned")).item():
        if_empty = "Nothing was tried in a fitting room or returned in this period."
    else:
        if_empty = "No item is left unbought or returned more than its peers, beyond chance."
    rows = [_row(one, words) for one in found]
    return words.report("conversion", " and ".join(levels), rows, if_empty)


def conversion_table(history: History, question: Question) -> pl.DataFrame:
    """List every item that the asked stores' visits tried, the most tried first.

    `returned` is of those `bought`, and `rate` is the share of tries that were bought and kept.
    """
    period = Period(history, question)
    table = _described(period, Outcomes(period), period.level)
    compared = _compared(period, table, NOT_BOUGHT, by_store=len(period.stores) == 1)
    whole = compared.filter(pl.col("store").is_null() | (compared["store"].null_count() == 0))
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


def _described(period: Period, outcomes: Outcomes, level: str) -> pl.DataFrame:
    """Add each item's `style`, `category` and usual `price`."""
    products = period.products.group_by(item=pl.col(level)).agg(
        style=pl.min("style") if level in ("sku", "style") else pl.lit(None, pl.String),
        category=pl.min("category") if level in ("sku", "style") else pl.lit(None, pl.String),
        price=pl.mean("price"),
        listed=pl.any("listed"),
    )
    paid = (pl.sum("revenue") / pl.sum("sold")).over("item").fill_nan(None)
    # The tills may well sell under its SKU what the readers see under an unlisted barcode.
    unlisted = pl.col("item").str.contains(r"^\d{14}$") & pl.col("listed").ne_missing(True)
    return (
        outcomes.at_level(level)
        .join(products, "item", "left")
        .with_columns(
            style=pl.coalesce("style", "item"),
            price=pl.coalesce(paid, "price", 0),
            doubtful=unlisted & (pl.sum("sold").over("item") == 0) & products["listed"].any(),
        )
        .drop("listed")
    )


def _compared(
    period: Period, table: pl.DataFrame, problem: str, *, by_store: bool = True
) -> pl.DataFrame:
    """Give each item's `hits` and `trials` and its peers', in each asked store and in them all."""
    hits, trials = _PROBLEMS[problem]
    table = table.with_columns(hits=hits, trials=trials).filter(pl.col("trials") > 0)
    asked = pl.col("store").is_in(period.stores) | (not period.stores)
    several = (len(period.stores) != 1 and table["store"].n_unique() > 1) or not by_store
    pooled = (
        table.filter(asked)
        .group_by("item")
        .agg(pl.sum(*COUNTS, "hits", "trials"), pl.first("style", "category", "price", "doubtful"))
        .with_columns(store=pl.lit(None, pl.String))
    )
    parts = [_against_category(pooled)] if several else []
    if by_store:
        elsewhere = _others("trials", "item") >= _ENOUGH_TRIALS
        if period.question.anonymous_peers:
            elsewhere &= pl.col("store").filter(~asked).len().over("item") != 1
        against_stores = {
            "peer_hits": _others("hits", "item"),
            "peer_trials": _others("trials", "item"),
            "peers": pl.lit("at other stores"),
        }
        local = table.with_columns(**against_stores, elsewhere=elsewhere).filter(asked)
        parts += [local.filter("elsewhere"), _against_category(local).filter(~pl.col("elsewhere"))]
    return pl.concat(parts, how="diagonal").select(
        *("store", "item", "style", "price", "doubtful", "peers", "middle", *COUNTS),
        *("hits", "trials", "peer_hits", "peer_trials"),
        peer_rate=pl.col("peer_hits") / pl.col("peer_trials"),
        problem=pl.lit(problem),
    )


def _others(column: str, *group: str) -> pl.Expr:
    counts = pl.col(column) * ~pl.col("doubtful")
    return counts.sum().over(*group) - counts


def _against_category(table: pl.DataFrame) -> pl.DataFrame:
    kind = "store", "category"
    enough = pl.col("category").is_not_null() & (_others("trials", *kind) >= _ENOUGH_PEERS)
    peers = {
        f"peer_{name}": pl.when(enough).then(_others(name, *kind)).otherwise(_others(name, "store"))
        for name in ("hits", "trials")
    }
    label = pl.when(enough).then("category").otherwise(pl.lit("items"))
    rates = (pl.col("hits") / pl.col("trials")).filter(pl.col("trials") >= _ENOUGH_TRIALS)
    middle = pl.when(enough).then(rates.median().over(kind)).otherwise(rates.median().over("store"))
    several = pl.when(enough).then(rates.len().over(kind)).otherwise(rates.len().over("store")) >= 5
    return table.with_columns(
        **peers, peers="for other " + label, middle=pl.when(several).then(middle)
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
            one["missed"] = round(one["lost"] * one["price"])
            yield one


def _surprise(one: Finding, hits: int, trials: int) -> float:
    """Give the surprise of so bad a rate, or 0 if it is not much worse than the peers'."""
    lower, higher, repetition = (hits, trials), (one["peer_hits"], one["peer_trials"]), 1.0
    if one["problem"] == RETURNED:
        lower, higher, repetition = higher, lower, one["repeats"] / one["returned"]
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


def _row(one: Finding, words: Words) -> PoorFit:
    (name,) = words.names([one["item"]])
    name = f"size {name}" if one["level"] == "size" else name
    where = f"at {places([one['store']])}" if one["store"] else "across stores"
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
            f"{where}, {fact} ({percent(rate)}), against {percent(one['peer_rate'])} "
            f"{one['peers']}: about {counted(round(one['lost']), 'sale')} "
            f"{'lost' if returns else 'missed'}{words.worth(one['missed'])}"
        ),
    )
