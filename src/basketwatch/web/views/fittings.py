"""What was tried and then bought, in which size, and what the fittings were like."""

from datetime import date
from functools import partial

import polars as pl

from basketwatch.engine.fitting_summary import ATTRIBUTES, summarize_sample
from basketwatch.mining.compiled import Floats
from basketwatch.web.views.patterns import of_window
from basketwatch.web.views.subject import MOST_ROWS, Document, Subject
from basketwatch.web.views.totals import with_outcomes


def tried_and_bought(subject: Subject) -> pl.DataFrame:
    """Count the visits that tried each `item`, as `tries`, and those of them that `bought` it."""

    def count(first: date, last: date) -> pl.DataFrame:
        tries = with_outcomes(subject.entries(subject.level, first, last)).filter("tried")
        return tries.group_by("day", "item").agg(tries=pl.len(), bought=pl.sum("bought"))

    days = subject.by_day(("tries", subject.level), count)
    return days.group_by("item").agg(pl.sum("tries", "bought").cast(pl.Int64))


def size_changes(subject: Subject) -> pl.DataFrame:
    """Count the visits that `tried` a SKU and `bought` another size of its style, but not that."""
    products = subject.holdings.history.table("products").filter(~pl.col("excluded"))
    sized = products.select("sku", "style", "size").drop_nulls().lazy()

    def count(first: date, last: date) -> pl.DataFrame:
        def garments(rows: pl.LazyFrame) -> pl.LazyFrame:
            return rows.select("day", "visit", "sku").join(sized, "sku")

        bought = garments(subject.scan("lines", first, last).filter(pl.col("quantity") > 0))
        tried = garments(subject.scan("tries", first, last))
        left = tried.join(bought, ["visit", "style", "size"], "anti")
        pairs = left.join(bought, ["day", "visit", "style"], suffix="_bought")
        names = {"sku": "tried", "sku_bought": "bought"}
        names |= {"size": "tried_size", "size_bought": "bought_size"}
        groups = pairs.rename(names).group_by("day", "style", *names.values())
        return groups.agg(count=pl.n_unique("visit")).collect()

    days = subject.by_day("sizes", count).drop("day")
    summed = days.group_by(pl.exclude("count")).agg(pl.sum("count"))
    return summed.sort("count", "tried", "bought", descending=[True, False, False])


def fittings(subject: Subject) -> Document:
    """A product is `poor` if it is bought three standard errors less often than the average."""
    counts = tried_and_bought(subject)
    average = counts.select(pl.sum("bought") / pl.sum("tries")).fill_nan(0).item()
    missed = pl.col("tries") * average - pl.col("bought")
    error = (pl.col("tries") * average * (1 - average)).sqrt()
    counts = counts.with_columns(poor=missed > 3 * error).sort(-missed, "item")
    is_wanted = subject.wanted(subject.level)
    rows = [
        {"items": [], "tried": [item], "tries": tries, "bought": bought, "poor": poor}
        for item, tries, bought, poor in counts.iter_rows()
        if is_wanted([item])
    ]
    changes = size_changes(subject).select("tried", "bought", "count")
    sizes = [
        {"items": [bought], "tried": [tried], "count": count}
        for tried, bought, count in changes.iter_rows()
        if is_wanted([tried, bought])
    ]
    listing = subject.listing(rows)
    listing["names"] |= subject.names(sizes[:MOST_ROWS])
    return listing | {"average": average, "sizes": sizes[:MOST_ROWS], "size_count": len(sizes)}


def fitting_kinds(subject: Subject) -> Document:
    if live := subject.live:
        return {"fittings": live.snapshot.fittings} | of_window(subject, live.snapshot)
    visits = subject.scan("visits").select("visit", "time", "sold")
    fittings = subject.scan("tries").select("visit", "fitting").unique().join(visits, "visit")
    sold, count = fittings.select(pl.sum("sold"), pl.len()).collect().row(0)
    sample, least = partial(_bounds, subject), subject.about.mining.min_count
    return {"fittings": summarize_sample(sample, sold, count - sold, least)}


def _bounds(subject: Subject, one_in: int) -> Floats:
    """Measure the fittings of one in so many visits. Each attribute has a low and a high bound."""
    prices = subject.holdings.history.table("products").select("sku", "price").lazy()
    price = pl.col("price") / 10**subject.about.money.decimals
    start, paid = (pl.col(name).dt.epoch("ms") / 1000 for name in ("start", "time"))
    seconds, garments = pl.col("end") - pl.col("start"), pl.col("garments")
    to_till = pl.when("sold").then((paid - pl.col("end")).clip(0))
    sides = seconds, seconds, garments, garments, pl.col("low"), pl.col("high"), to_till, to_till
    bounds = (
        subject.scan("tries")
        .filter(pl.col("visit").hash() % one_in == 0)
        .join(prices, "sku", "left")
        .group_by("visit", "fitting")
        .agg(
            start=start.min(),
            end=(start + pl.col("seconds")).max(),
            garments=pl.n_unique("tag"),
            low=price.min(),
            high=price.max(),
        )
        .join(subject.scan("visits").select("visit", "time", "sold"), "visit")
        .sort("visit", "fitting")
        .select(side.cast(pl.Float64).alias(str(at)) for at, side in enumerate(sides))
    )
    return bounds.collect().to_numpy(order="c").reshape(-1, len(ATTRIBUTES), 2)
