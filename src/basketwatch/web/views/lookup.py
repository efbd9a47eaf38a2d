"""The visits that hold a combination of SKUs, styles and categories, by day and by store."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import polars as pl

from basketwatch.web.views.subject import Document, Subject
from basketwatch.web.views.totals import all_visits, each_day


class Term(NamedTuple):
    tried: bool
    level: str
    item: str


Combination = Sequence[Term]


def lookup(subject: Subject) -> Document:
    asked = (False, subject.asked.item), (True, subject.asked.tried)
    terms = [Term(tried, *text.split(":", 1)) for tried, texts in asked for text in texts]
    if not terms:
        raise ValueError("give some products, as in ?item=sku:belt&tried=style:jeans")
    return looked_up(subject, [list(dict.fromkeys(terms))])


def looked_up(subject: Subject, combinations: Sequence[Combination]) -> Document:
    """Count some combinations at one reading."""
    members = pl.DataFrame(
        [
            (number, len(terms), place, term.tried, sku)
            for number, terms in enumerate(combinations)
            for place, term in enumerate(terms)
            for sku in subject.holdings.catalog.members(term.level, term.item)
        ],
        {"number": int, "terms": int, "place": int, "tried": bool, "item": str},
        orient="row",
    )
    entries = subject.entries("sku", among=_candidates(subject, members))
    baskets = entries.group_by("visit").agg(basket=pl.sum("utility"))
    # A SKU that two terms name, such as itself and its style, earns only under the first.
    is_first = pl.struct("number", "visit", "item", "tried").is_first_distinct()
    hits = (
        members.join(entries, ["tried", "item"], maintain_order="left")
        .filter(pl.n_unique("place").over("number", "visit") == pl.col("terms"))
        .with_columns(pl.col("utility") * is_first)
    )
    earned = hits.group_by("number", "place").agg(pl.sum("utility"))
    utilities = {(number, place): amount for number, place, amount in earned.iter_rows()}
    holders = hits.unique(["number", "visit"]).join(baskets, "visit").with_columns(count=1)
    by_number = holders.partition_by("number", as_dict=True)
    sizes = all_visits(subject).group_by("store").agg(pl.sum("visits")).sort("store").rows()
    rows = []
    for number, terms in enumerate(combinations):
        own = by_number.get((number,), holders.clear())
        counts = dict(own.group_by("store").len().iter_rows())
        bought = [place for place, term in enumerate(terms) if not term.tried]
        parts = [utilities.get((number, place), 0) for place in bought]
        stores = [{"name": s, "visits": size, "count": counts.get(s, 0)} for s, size in sizes]
        rows.append(
            {
                "items": [terms[place].item for place in bought],
                "tried": [term.item for term in terms if term.tried],
                "count": len(own),
                "utility": sum(parts),
                "utilities": parts,
                "baskets": own["basket"].sum(),
                "days": each_day(subject, own, "count"),
                "stores": stores,
            }
        )
    visits = sum(size for _, size in sizes)
    return subject.listing(rows) | {"visits": visits, "money": subject.money()}


def _candidates(subject: Subject, members: pl.DataFrame) -> pl.Series | None:
    """List the visits that may hold a lone combination, so that no other has to be read."""
    if members["number"].n_unique() != 1:
        return None
    terms = members.group_by("place", "tried").agg("item").iter_rows()
    holders = (subject.holders(skus, tried=tried) for _, tried, skus in terms)
    return reduce(lambda some, others: some.filter(some.is_in(others.implode())), holders)
