"""What an item's conversion and returns are held against.

Over several stores, an item's peers are the other items of its category. In one store, they are
the same item in the other stores.
"""

import polars as pl

from basketwatch.reports.outcomes import COUNTS
from basketwatch.reports.period import Period

NOT_BOUGHT, RETURNED = "not bought", "returned"
AT_OTHER_STORES = "at other stores"
PROBLEMS = {
    NOT_BOUGHT: (pl.col("bought") - pl.col("brought_back"), pl.col("tried")),
    RETURNED: (pl.min_horizontal("returned", "sold"), pl.col("sold")),
}
"""The hits and the trials of each."""

_ENOUGH_IN_CATEGORY = 100
"""With fewer trials of its category's other items, an item's peers are all other items."""
_ENOUGH_TRIALS = 20
_ENOUGH_FOR_MIDDLE = 5


def compared(period: Period, outcomes: pl.DataFrame, problem: str) -> pl.DataFrame:
    """Give each item's `hits` and `trials` and its `peers`', over the asked stores and in each.

    A row over several stores has no `store`. Of an item's rows, the one that sums it up is first.
    """
    hits, trials = PROBLEMS[problem]
    table = outcomes.with_columns(hits=hits, trials=trials).filter(pl.col("trials") > 0)
    asked = pl.col("store").is_in(period.stores) | (not period.stores)
    enough = _others("trials", "item") >= _ENOUGH_TRIALS
    if period.question.anonymous_peers:
        enough &= pl.col("store").filter(~asked).len().over("item") != 1
    in_each = table.with_columns(
        peer_hits=_others("hits", "item"),
        peer_trials=_others("trials", "item"),
        peers=pl.lit(AT_OTHER_STORES),
    ).filter(asked & enough)
    own = table.filter(asked)
    if own["store"].n_unique() > 1:
        only = pl.when(pl.len() == 1).then(pl.first("store"))
        counts = only.alias("store"), pl.sum(*COUNTS, "hits", "trials")
        pooled = own.group_by("item").agg(
            *counts, pl.first("style", "category", "price", "doubtful")
        )
        parts = [_against_category(pooled), in_each]
    else:
        parts = [in_each, _against_category(own)]
    return pl.concat(parts, how="diagonal").select(
        *("store", "item", "style", "price", "doubtful", "peers", "middle", *COUNTS),
        *("hits", "trials", "peer_hits", "peer_trials"),
        peer_rate=pl.col("peer_hits") / pl.col("peer_trials"),
        problem=pl.lit(problem),
    )


def by_store(compared: pl.DataFrame) -> pl.DataFrame:
    """Sum the items of each store into one comparison, which has no `item`.

    The peers' rate is what they would make of the store's own mix of items.
    """
    expected = pl.col("peer_rate") * pl.col("trials")
    return (
        compared.group_by("store", "problem", "peers")
        .agg(
            pl.sum(*COUNTS, "hits", "trials", "peer_trials"),
            peer_rate=expected.sum() / pl.sum("trials"),
            price=((pl.col("price") * expected).sum() / expected.sum()).fill_nan(0),
        )
        .with_columns(peer_hits=pl.col("peer_rate") * pl.col("peer_trials"), level=pl.lit("store"))
        .with_columns(item=None, middle=pl.lit(None, pl.Float64), doubtful=False)
    )


def _others(column: str, group: str | None) -> pl.Expr:
    """Sum a column over the other rows of a group, or of the whole frame."""
    counts = pl.col(column) * ~pl.col("doubtful")
    return (counts.sum().over(group) if group else counts.sum()) - counts


def _against_category(table: pl.DataFrame) -> pl.DataFrame:
    """Add the peers' counts, and the rate of the `middle` one among them."""
    enough = _others("trials", "category") >= _ENOUGH_IN_CATEGORY
    in_category = pl.when(enough & pl.col("category").is_not_null())
    peers = {
        f"peer_{name}": in_category.then(_others(name, "category")).otherwise(_others(name, None))
        for name in ("hits", "trials")
    }
    rates = (pl.col("hits") / pl.col("trials")).filter(pl.col("trials") >= _ENOUGH_TRIALS)
    middle = pl.when(rates.len() >= _ENOUGH_FOR_MIDDLE).then(rates.median())
    return table.with_columns(
        **peers,
        peers="for other " + in_category.then("category").otherwise(pl.lit("items")),
        middle=in_category.then(middle.over("category")).otherwise(middle),
    )
