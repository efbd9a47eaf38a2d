"""Whether the selected stores' input is understood."""

from datetime import date

import polars as pl

from basketwatch.web.reasons import plain
from basketwatch.web.views.subject import Document, Subject

MOST_REJECTS = 100
_MOST_CHARACTERS = 500


def matches(subject: Subject) -> Document:
    """Count each store's fittings, and those that a receipt claimed."""

    def count(first: date, last: date) -> pl.DataFrame:
        fittings = subject.scan("tries", first, last).select("visit", "fitting").unique()
        visits = subject.scan("visits", first, last).join(fittings, "visit")
        return (
            visits.group_by("day", "store").agg(fittings=pl.len(), matched=pl.sum("sold")).collect()
        )

    stores = subject.by_day("matches", count).group_by("store").agg(pl.sum("fittings", "matched"))
    return {"rows": stores.sort("store").to_dicts()}


def rejects(subject: Subject) -> Document:
    """One whose store is unknown is the whole chain's. None holds its message."""
    rows, stores = subject.notices("rejects").drop("day"), subject.selection.stores
    rows = rows if stores is None else rows.filter(pl.col("store").is_in(stores))
    newest = rows.reverse().sort("time", descending=True, maintain_order=True, nulls_last=True)
    latest, count = pl.collect_all([newest.head(MOST_REJECTS), rows.select(pl.len())])
    return {"rows": list(map(worded, latest.iter_rows(named=True))), "count": count.item()}


def worded(reject: Document) -> Document:
    reason = reject["reason"][:_MOST_CHARACTERS]
    return reject | {"reason": reason, "plain": plain(reason)}
