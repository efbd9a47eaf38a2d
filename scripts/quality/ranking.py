"""Is the top of a snapshot worth reading? Exits with 1 if a target is missed.

python scripts/quality/ranking.py --data DIR [--seeds 11 12] [--only planted]
"""

import argparse
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from random import Random

import polars as pl
from targets import exit_status

from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings
from basketwatch.master.data import MasterData
from basketwatch.simulator.chain import Chain
from basketwatch.visits.records import Add, Shelf

TOP, WANTED = 20, 18
RECURRENCES = 5
MOST_MARKED = 0.01

DAYS = 28
WINDOW = timedelta(days=DAYS).total_seconds()
STORES, SHOPPERS = 500, 75
ENDS = range(31, 154, 7)
"""The days of Complete Journey on which a window ends. Each leaves 28 more."""


def simulated(chain, engine):
    """The chain's true visits and ranges. Their tag reads would be tens of millions of events."""
    start, catalog, classifier = chain.start.timestamp(), engine.catalog, engine.classifier
    for store in chain.stores:
        for sku in chain.on_offer(store, chain.start.month):
            yield Shelf("all", sku, classifier.range_of(store, start), start)
    customers = defaultdict(lambda: len(customers), {None: 0})
    for visit in chain.visits(DAYS):
        for part, (bought, tried) in enumerate(visit.transactions()):
            class_ = classifier.class_of(visit.store, visit.time, bool(tried), {})
            head = "all", visit.store, f"{visit.id}/{part}", visit.time, class_
            customer = customers[visit.customer if bought else None]
            yield Add(*head, bought, tuple(map(catalog.price, bought)), tried, customer)


def planted(arguments):
    """At least 18 of the top 20 are parts of a planted outfit."""
    for seed in arguments.seeds:
        chain = Chain(seed, STORES, shoppers=SHOPPERS, reads=False)
        engine = Engine(EngineSettings(), chain.master)
        for record in simulated(chain, engine):
            engine.scopes.apply([record])
        snapshot = snapshot_at(engine, chain.start.timestamp() + WINDOW)
        outfits = [
            chain.planted.outfit_of(set(map(engine.catalog.style, one.items + one.tried)))
            for one in snapshot.patterns[:TOP]
        ]
        found = list(filter(None, outfits))
        local = sum(outfit.reach == "local" for outfit in set(found))
        yield (
            len(found) >= WANTED,
            f"seed {seed}, {snapshot.transactions:,} transactions: {len(found)} of {TOP}, "
            f"from {len(set(found))} outfits, {local} of them in one store only",
        )


def journey(folder, column):
    """Complete Journey's baskets in time order, with `column` as the item."""
    lines = pl.read_parquet(folder / "complete-journey" / "2017-h1.parquet")
    baskets = (
        lines.with_columns(item=pl.col(column).cast(str), store=pl.col("store_id").cast(str))
        .filter(pl.col("quantity") > 0, pl.col("item") != "")
        .group_by("basket_id", "store", "transaction_timestamp", "item")
        .agg(cents=(100 * pl.sum("sales_value")).round().cast(int))
        .sort("item")
        .group_by("basket_id", "store", time=pl.col("transaction_timestamp").dt.epoch("s"))
        .agg("item", "cents")
        .sort("time", "basket_id")
    )
    return baskets.rows()


def snapshots(baskets):
    """That of each of `ENDS`, with the baskets of the 28 days after it."""
    engine, first, fed = Engine(EngineSettings(), MasterData()), baskets[0][2], 0
    for day in ENDS:
        end = first + timedelta(days=day).total_seconds()
        while baskets[fed][2] <= end:
            id, store, time, items, cents = baskets[fed]
            class_ = engine.classifier.class_of(store, time, False, {})
            add = Add("all", store, str(id), float(time), class_, tuple(items), tuple(cents))
            engine.scopes.apply([add])
            fed += 1
        later = [set(items) for _, _, time, items, _ in baskets[fed:] if time <= end + WINDOW]
        yield snapshot_at(engine, end), later


def snapshot_at(engine, time):
    scope = engine.scopes["all"]
    scope.advance(time)
    return scope.snapshot(final=True).mine()


def recurring(arguments):
    """At least 18 of the top 20 recur five times in the next 28 days, in every weekly snapshot."""
    for column in ("product_id", "product_type"):
        counts = [
            sum(
                sum(basket.issuperset(pattern.items) for basket in later) >= RECURRENCES
                for pattern in snapshot.patterns[:TOP]
            )
            for snapshot, later in snapshots(journey(arguments.data, column))
        ]
        yield min(counts) >= WANTED, f"{column}: mean {sum(counts) / len(counts):.1f}, {counts}"


def shuffled(arguments):
    """With the stores shuffled, under 1% of patterns are marked as missed by plain support."""
    baskets = journey(arguments.data, "product_id")
    for seed in arguments.seeds:
        stores = Random(seed).sample([store for _, store, *_ in baskets], len(baskets))
        moved = [(id, store, *rest) for store, (id, _, *rest) in zip(stores, baskets, strict=True)]
        worst = max(
            sum(one.missed_by_plain_support for one in snapshot.patterns) / len(snapshot.patterns)
            for snapshot, _ in snapshots(moved)
        )
        yield worst < MOST_MARKED, f"seed {seed}: at most {worst:.2%} of a snapshot"


def main():
    checks = {check.__name__: check for check in (recurring, shuffled, planted)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12])
    parser.add_argument("--only", choices=checks)
    arguments = parser.parse_args()
    return exit_status([checks[arguments.only]] if arguments.only else checks.values(), arguments)


if __name__ == "__main__":
    sys.exit(main())
