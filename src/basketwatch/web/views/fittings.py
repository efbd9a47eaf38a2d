"""What was tried and then bought, in which size, and what the fittings were like."""

from datetime import date
from functools import partial

import polars as pl

from basketwatch.engine.fitting_summary import ATTRIBUTES, summarize_sample
from basketwatch.mining.compiled import Floats
from basketwatch.web.views.patterns import of_window
from basketwatch.web.views.subject import MOST_ROWS, Document, Subject
from basketwatch.web.views.totals import bought_tries


def tried_and_bought(subject: Subject) -> pl.DataFrame:
    """Count the visits that tried each `item`, as `tries`, and those of them that `bought` it."""

    def count(first: date, last: date) -> pl.DataFrame:
        visits = subject.visits(subject.level, first, last)
        tried = ~visits.is_bought
        tries = visits.table.select("day")[visits.owners[tried]].with_columns(
            item=visits.codes[tried] - len(visits.items), bought=bought_tries(visits)[tried]
        )
        counts = tries.group_by("day", "item").agg(tries=pl.len(), bought=pl.sum("bought"))
        return counts.with_columns(item=pl.Series(visits.items, dtype=pl.String)[counts["item"]])

    days = subject.by_day(("tries", subject.level), count)
    return days.group_by("item").agg(pl.sum("tries", "bought").cast(pl.Int64))


def size_changes(subject: Subject) -> pl.DataFrame:
    """Count the visits that `tried` a SKU and `bought` another size of its style, but not that."""
    products = subject.holdings.history.table("products").filter(~pl.col("excluded"))
    sized = products.select("sku", "style", "size").drop_nulls()
    # Products are counted by their rows in `sized`, since numbers join far faster than texts.
    styles, sizes = (pl.lit(sized[name].rank("dense").cast(pl.Int64)) for name in ("style", "size"))
    row = pl.col("sku").cast(pl.Enum(sized["sku"]), strict=False).to_physical().cast(pl.Int64)

    def garments(rows: pl.LazyFrame, name: str) -> pl.LazyFrame:
        own = rows.select("day", "visit", row.alias(name)).drop_nulls()
        return own.with_columns(style=styles.gather(name), size=sizes.gather(name))

    def count(first: date, last: date) -> pl.DataFrame:
        lines = subject.scan("lines", first, last).filter(pl.col("quantity") > 0)
        bought = garments(lines, "bought").drop("day")
        pairs = garments(subject.scan("tries", first, last), "tried").join(
            bought, ["visit", "style"]
        )
        is_same = pl.col("size") == pl.col("size_right")
        changes = pairs.filter(~is_same.any().over("visit", "tried")).unique(
            ["visit", "tried", "bought"]
        )
        counts = changes.group_by("day", "tried", "bought").len("count").collect()
        left, taken = sized[counts["tried"]], sized[counts["bought"]]
        return counts.with_columns(
            left["style"],
            tried=left["sku"],
            bought=taken["sku"],
            tried_size=left["size"],
            bought_size=taken["size"],
        )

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
