"""Patterns: a snapshot of any past period and stores, mined as the engine mines its window."""

from collections import defaultdict
from datetime import datetime, time
from functools import cache, reduce
from operator import or_

import numpy as np
import polars as pl
from msgspec import json, structs

from basketwatch.alerts.wording import counted, percent, sentence
from basketwatch.engine.snapshot import Pattern
from basketwatch.engine.snapshot_patterns import snapshot_of
from basketwatch.history.reader import History
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import WHOLE_CHAIN, Classifier
from basketwatch.mining.baskets import Baskets
from basketwatch.mining.vocabulary import Name
from basketwatch.reports.period import Period, Question
from basketwatch.reports.rows import Report, WordedPattern
from basketwatch.reports.visits import Visits
from basketwatch.reports.wording import Words
from basketwatch.visits.records import BOUGHT, TRIED, mined_items

_Bits = defaultdict[tuple[str, str], int]
"""The classes in which each store has visits that can buy, or that can try, as a bit mask."""


def patterns(history: History, question: Question) -> Report:
    period = Period(history, question)
    if period.level == "size":
        raise ValueError("patterns are of SKUs, styles or categories, and not of sizes")
    about, master = period.about, history.master()
    catalog = Catalog(structs.replace(about.items, level=period.level), about.money, master)
    mined, bits = _classed(period, Classifier(about.classes, master))
    end = datetime.combine(period.last, time(23, 59, 59), about.classes.timezone).timestamp()
    snapshot = snapshot_of(
        WHOLE_CHAIN, end, mined, _widened(catalog, bits), about.mining, catalog, []
    )
    found = [one for one in snapshot.patterns if period.is_wanted(one.items + one.tried)]
    items = (item for one in snapshot.patterns for item in one.items + one.tried)
    priced = about.items.utility != "quantity" and any(one.utility for one in snapshot.patterns)
    words = Words(period, items, priced=priced)
    rows = [WordedPattern(**structs.asdict(one), sentence=_in_words(one, words)) for one in found]
    if_empty = f"Nothing is in {counted(snapshot.min_count, 'visit')} or more: try a longer period."
    return words.report("patterns", period.level, rows, if_empty, snapshot=snapshot)


def entries(period: Period) -> pl.DataFrame:
    """Give a row for each `item` that a `visit` bought or `tried`, as patterns count them."""
    visits = _read(period)
    items = pl.Series("item", visits.items * 2, pl.String).gather(visits.codes)
    return (
        visits.table.select("visit", "store", "day")[visits.owners]
        .cast({"store": pl.String})
        .with_columns(items, tried=~visits.is_bought, utility=visits.worth)
    )


def baskets(period: Period) -> Baskets:
    """Give the period's visits as the miner takes them."""
    return _classed(period, Classifier(period.about.classes, period.history.master()))[0]


def _classed(period: Period, classifier: Classifier) -> tuple[Baskets, _Bits]:
    visits = _read(period)
    sizes = np.bincount(visits.owners, minlength=len(visits.table))
    table = visits.table.filter(sizes > 0)
    # Every time zone is a whole number of quarter hours from UTC.
    moment = pl.col("time").dt.truncate("15m").dt.epoch("s") if classifier.dated else pl.lit(0)
    parts = table.select("store", moment.alias("time"), "fitted", "attributes")
    kinds = parts.unique(maintain_order=True)
    names = [
        classifier.class_of(store, seconds, fitted, json.decode(attributes or "{}"))
        for store, seconds, fitted, attributes in kinds.iter_rows()
    ]
    classes = pl.Enum(sorted(set(names)))
    kinds = kinds.with_columns(pl.Series("class", names, classes).to_physical())
    codes = parts.join(kinds, parts.columns, "left", nulls_equal=True, maintain_order="left")
    bits: _Bits = defaultdict(int)
    for store, fitted, code in kinds.select("store", "fitted", "class").unique().iter_rows():
        bits[BOUGHT, store] |= 1 << code
        bits[TRIED, store] |= fitted << code
    mined = Baskets(
        starts=np.append(0, sizes[sizes > 0].cumsum()),
        items=visits.codes.astype(np.int32),
        classes=codes["class"].to_numpy().astype(np.int32),
        item_names=mined_items(visits.items, visits.items),
        class_names=list(classes.categories),
        utilities=visits.worth,
        times=table["time"].dt.epoch("ms").to_numpy() / 1000,
        sources=table["customer"].fill_null(0).to_numpy(),
    )
    return mined, bits


def _widened(catalog: Catalog, bits: _Bits) -> dict[Name, int]:
    """Give the classes in which the assortment offers each item, to be bought or tried."""
    masks: defaultdict[Name, int] = defaultdict(int)
    within = cache(lambda kind, stores: reduce(or_, (bits[kind, store] for store in stores), 0))
    for sku, stores in catalog.assortment.items():
        if item := catalog.item(sku):
            for kind in (BOUGHT, TRIED):
                masks[kind + item] |= within(kind, stores)
    return masks


def _read(period: Period) -> Visits:
    columns, utility = ("time", "fitted", "attributes"), period.about.items.utility
    skus = Visits.read(period, period.first, period.stores or None, utility=utility, more=columns)
    return skus.at_level(period, period.level)


def _in_words(pattern: Pattern, words: Words) -> str:
    text = (
        f"{counted(pattern.count, 'visit')} {words.visits_that(pattern.items, pattern.tried)}: "
        f"{percent(pattern.support)} of those that could"
    )
    if len(pattern.items) + len(pattern.tried) > 1:
        text += f", and {pattern.lift:,.1f} times what chance would give"
    return sentence(text + (words.worth(pattern.utility) if pattern.items else ""))
