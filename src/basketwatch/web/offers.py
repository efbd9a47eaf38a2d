"""What to offer a customer in one store, for what they are buying or trying."""

import time
from collections.abc import Sequence

import polars as pl

from basketwatch.engine.views import Suggestion
from basketwatch.mining.miner import Miner
from basketwatch.settings import HOUR
from basketwatch.visits.records import BOUGHT, TRIED, bought_and_tried, mined_items
from basketwatch.web.cache import Cache, patiently
from basketwatch.web.views.subject import Subject

_MOST_VISITS = 500_000
_SPARE = 100
"""So many more are asked of the miner, since what it suggests trying is no offer."""

_miners = Cache[Miner](_MOST_VISITS, len)
"""A group's dashboard has no engine, so it mines a store's own visits, again once an hour."""


def offers(
    subject: Subject, bought: Sequence[str], tried: Sequence[str], n: int
) -> list[Suggestion]:
    """List what such a visit is most likely to buy as well, best first."""
    store, catalog, fitted = subject.only_store(), subject.holdings.catalog, bool(tried)
    if view := subject.monitor.view:
        return view.suggest(store, bought, tried, n)
    key, hour = (subject.holdings.history, store, subject.level, fitted), time.monotonic() // HOUR
    miner, _ = patiently(lambda: _miners.get(key, hour, lambda: _mined(subject, fitted=fitted)))
    bought, tried = (
        sorted({catalog.item_of(code, subject.level)[1] for code in codes})
        for codes in (bought, tried)
    )
    found = [
        (item, one)
        for one in miner.suggest(mined_items(bought, tried), n=n + _SPARE)
        for item in bought_and_tried([one.item])[0]
        if item not in tried
    ][:n]
    names = catalog.names(item for item, _ in found)
    return [Suggestion(i, names[i], one.count, one.confidence, one.lift) for i, one in found]


def _mined(subject: Subject, *, fitted: bool) -> Miner:
    entries = subject.entries(subject.level)
    if fitted:
        entries = entries.filter(pl.col("tried").any().over("visit"))
    mined = pl.when("tried").then(pl.lit(TRIED)).otherwise(pl.lit(BOUGHT)) + pl.col("item")
    visits = entries.group_by("visit").agg(item=mined)["item"].to_list()
    miner = Miner(window=len(visits) + 1, min_count=subject.about.mining.min_count)
    miner.extend(visits)
    return miner
