"""How well alerts find what was planted, and how seldom they fire when nothing changes.

    python scripts/quality/alerts.py [--seed N] [--data FOLDER] [PART...]

The parts are journey, chain, shuffled, real and stores. Together they take about 15 minutes.
"""

import argparse
import os
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from pathlib import Path
from random import Random
from statistics import median

import polars as pl

from basketwatch.alerts.alert import Alert
from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings, MiningSettings
from basketwatch.events.types import Line, Sale
from basketwatch.ledger import Change
from basketwatch.master.data import MasterData
from basketwatch.simulator.chain import START, Chain
from basketwatch.simulator.planted import Combination, DeadAntenna, TillOutage

DAY = timedelta(days=1)
OCCURRENCES = 20
NO_TABLE = MiningSettings(min_count=10**9)
"""Pattern alerts do not read the closed table, and an empty one makes these runs quick."""
MOVING_FLOOR = MiningSettings(max_rows=1_000)


def alerts_of(events, master=None, mining=NO_TABLE, restart_after=None, floors=None):
    """The alerts that fire. The engine may be made again from its ledger after some events.

    The list `floors` is given the closed table's floor after each batch.
    """
    master, settings = master or MasterData(), EngineSettings(mining=mining)
    engine = Engine(settings, master, [] if restart_after else None)
    events, fired, fed = iter(events), [], 0
    while batch := list(islice(events, 1000)):
        if fed == restart_after:
            rows = {change[:3]: change.value for change in engine.ledger.changes()}
            engine = Engine(settings, master, [Change(*k, v) for k, v in rows.items() if v])
        engine.hold_snapshots = True
        engine.feed(batch)
        fed += len(batch)
        if floors is not None:
            floors += [scope.miner.floor for scope in engine.scopes.values()]
        fired += [a for a in engine.take() if isinstance(a, Alert) and a.state == "firing"]
    engine.finish()
    return fired + [a for a in engine.take() if isinstance(a, Alert) and a.state == "firing"]


def of_patterns(alerts):
    return [alert for alert in alerts if alert.kind.startswith("pattern")]


def sales_of(frame, basket, store, time, item, customer=None):
    baskets = (
        frame.drop_nulls(item)
        .group_by(basket, maintain_order=True)
        .agg(
            pl.col(store).first().cast(str).alias("s"),
            pl.col(time).first().alias("t"),
            pl.col(item).cast(str).unique(maintain_order=True).alias("i"),
            (pl.col(customer).first().cast(str) if customer else pl.lit(None)).alias("c"),
        )
        .sort("t", basket)
    )
    return [
        Sale(str(id), store, time.replace(tzinfo=UTC), list(map(Line, items)), customer=who)
        for id, store, time, items, who in baskets.iter_rows()
    ]


def journey(data, level):
    frame = pl.read_parquet(data / "complete-journey" / "2017-h1.parquet")
    return sales_of(frame, "basket_id", "store_id", "transaction_timestamp", level)


def online_retail(data):
    files = sorted((data / "online-retail").glob("*.csv"))
    frame = pl.concat(pl.read_csv(file, infer_schema=False) for file in files)
    frame = frame.filter(pl.col("Quantity").cast(float) > 0).with_columns(
        pl.col("InvoiceDate").str.to_datetime(), pl.col("Description").str.strip_chars()
    )
    return sales_of(frame, "InvoiceNo", "Country", "InvoiceDate", "Description", "CustomerID")


def real_baskets(data):
    yield "Complete Journey, products", journey(data, "product_id")
    yield "Complete Journey, product types", journey(data, "product_type")
    yield "Online Retail", online_retail(data)


def score(title, planted, alerts):
    """`planted` holds each combination's store, items, and the times of its occurrences."""
    counts, exact, explained = [], 0, set()
    for store, items, times in planted:
        own = [
            alert
            for alert in alerts
            if (alert.kind, alert.store) == ("pattern_emerged", store)
            and len(set(items).intersection(alert.items)) > 1
        ]
        explained.update(alert.id for alert in own)
        if own and times[0] <= own[0].time <= times[OCCURRENCES - 1]:
            counts.append(sum(time <= own[0].time for time in times))
            exact += [alert.items for alert in own] == [sorted(items)]
    others = [alert for alert in of_patterns(alerts) if alert.id not in explained]
    print(
        f"{title}: {len(counts)} of {len(planted)} ({len(counts) / len(planted):.1%}) by their "
        f"20th occurrence, at a median of {median(counts):g}; {exact} as one alert naming exactly "
        f"the planted items; {len(others)} other pattern alerts"
    )


def planted_in_journey(data, seed):
    """Half of the stores are drawn by their baskets, and half evenly, so many of those are tiny.

    Every other occurrence comes inside a real basket.
    """
    for level in "product_id", "product_type":
        random, real, planted = Random(seed), journey(data, level), []
        sales, baskets = real.copy(), {}
        for sale in real:
            baskets.setdefault(sale.store, []).append({line.item for line in sale.lines})
        lines = [line.item for sale in real for line in sale.lines]
        settled = [sale for sale in real if sale.time > real[0].time + 28 * DAY]
        for number in range(200):
            like, items = random.choice(settled), set()
            store = like.store if number % 2 else random.choice(sorted(baskets))
            while len(items) < 2 or any(items <= basket for basket in baskets[store]):
                items = set(random.sample(lines, random.choice((2, 2, 3, 4))))
            times = sorted(like.time + random.random() * DAY for _ in range(OCCURRENCES))
            planted.append((store, items, times))
            for index, time in enumerate(times):
                company = random.choice(real).lines if index % 2 else []
                basket = [*company, *map(Line, sorted(items))]
                sales.append(Sale(f"planted-{number}-{index}", store, time, basket))
        sales.sort(key=lambda sale: sale.time)
        score(f"Complete Journey by {level}", planted, alerts_of(sales))


def planted_in_chain(_, seed):
    """500 stores, and about a million receipts in 28 days. Each combination lasts a day."""
    random, chain = Random(seed), Chain(seed, stores=500, shoppers=98, reads=False)
    styles = {chain.master.products[sku].style: sku for sku in random.sample(chain.core, 120)}
    combinations = []
    for store in random.sample(chain.stores, 200):
        items = tuple(random.sample(sorted(styles.values()), random.choice((2, 2, 3, 4))))
        start = START + random.uniform(7, 27) * DAY
        combinations.append(
            Combination(store=store, items=items, start=start, end=start + DAY, per_day=28)
        )
    chain.plant(*combinations)
    by_store, times, receipts = {c.store: c for c in combinations}, {}, Counter()

    def counted(events):
        for event in events:
            receipts[type(event)] += 1
            planted = by_store.get(event.store)
            during = planted and isinstance(event, Sale) and planted.holds(event.time)
            if during and set(planted.items) <= {line.item for line in event.lines}:
                times.setdefault(event.store, {})[event.id] = event.time
            yield event

    alerts = alerts_of(counted(chain.events(28)), chain.master)
    planted = [(s, by_store[s].items, sorted(t.values())) for s, t in times.items()]
    few = {store for store, _, times in planted if len(times) < OCCURRENCES}
    score(
        f"500 stores, {receipts[Sale]:,} receipts",
        [each for each in planted if each[0] not in few],
        [alert for alert in alerts if alert.store not in few],
    )
    print(f"  silence, with none planted: {sum(alert.kind == 'silence' for alert in alerts)}")


def shuffled(data, seed):
    """Each basket keeps its store and takes another's time. The floor moves, and it restarts."""
    for title, sales in real_baskets(data):
        order = Random(seed).sample(sales, len(sales))
        mixed = [
            Sale(sale.id, sale.store, slot.time, sale.lines, customer=sale.customer)
            for sale, slot in zip(order, sales, strict=True)
        ]
        floors, middle = [], len(mixed) // 2000 * 1000
        alerts = alerts_of(mixed, mining=MOVING_FLOOR, restart_after=middle, floors=floors)
        report(f"{title}, shuffled", sales, alerts)
        if not (moves := sum(one != other for one, other in pairwise(floors))):
            raise SystemExit(f"the floor stayed at {floors[0]}: lower `max_rows` of MOVING_FLOOR")
        print(f"  the floor moved {moves} times or more, between {min(floors)} and {max(floors)}")


def unshuffled(data, _):
    for title, sales in real_baskets(data):
        report(title, sales, alerts_of(sales))


def report(title, sales, alerts):
    found = of_patterns(alerts)
    print(
        f"{title}: {len(found)} pattern alerts in {len(sales):,} transactions "
        f"({len(found) / len(sales) * 20_000:.2f} in 20,000), {len(alerts) - len(found)} others"
    )
    for alert in alerts:
        print(f"  {alert.time:%a %d %b} {alert.message}")


def in_stores(_, seed):
    """Eight stores with their reads, for 10 days: thefts, poor fits, faults and fading."""
    random, chain = Random(seed), Chain(seed, stores=8)
    stores, faults = random.sample(chain.stores, 8), []
    for number, store in enumerate(stores):
        start = START + random.randrange(3, 10) * DAY + timedelta(hours=random.uniform(10, 17))
        when = {"store": store, "start": start, "end": start + timedelta(hours=3)}
        place = random.choice(("room-1", "room-2", "door"))
        faults.append(DeadAntenna(**when, place=place) if number % 2 else TillOutage(**when))
    fading = [
        Combination(store=store, items=tuple(random.sample(chain.core, 3)), end=START + 7 * DAY)
        for store in stores[4:]
    ]
    chain.plant(*faults, *fading)
    alerts = alerts_of(chain.events(10), chain.master)
    exits, silences, poor, faded = (
        [alert for alert in alerts if alert.kind == kind]
        for kind in ("unsold_exit", "silence", "low_conversion", "pattern_faded")
    )

    thefts = {v.taken[0].epc: v for v in chain.visits(10) if v.cause == "theft"}
    stolen = {(visit.store, visit.taken[0].product.sku) for visit in thefts.values()}
    true = sum((alert.store, alert.items[0]) in stolen for alert in exits if alert.items)
    hidden = sum(
        any(f.store == v.store and f.holds(datetime.fromtimestamp(v.time, UTC)) for f in faults)
        for v in thefts.values()
    )
    print(
        f"unsold_exit: {true} of {len(thefts)} thefts ({hidden} were during a fault), "
        f"{len(exits) - true} false"
    )
    delays = [
        (type(fault).__name__, round((alert.time - fault.start).total_seconds() / 60))
        for fault in faults
        for alert in silences
        if alert.store == fault.store and fault.holds(alert.time)
    ]
    print(f"silence: {len(silences)} alerts for {len(faults)} faults; minutes: {sorted(delays)}")
    named = sorted(chain.master.products[alert.tried[0]].style for alert in poor)
    print(f"low_conversion: {named}, for {sorted(chain.planted.poor_fits)}")
    found = sum(a.store == c.store and a.items == sorted(c.items) for a in faded for c in fading)
    print(f"pattern_faded: {found} of {len(fading)}; {len(of_patterns(alerts)) - found} others")


PARTS = {
    "journey": planted_in_journey,
    "chain": planted_in_chain,
    "shuffled": shuffled,
    "real": unshuffled,
    "stores": in_stores,
}

if __name__ == "__main__":
    shared = os.environ.get("BASKETWATCH_DATA", Path(__file__).parents[3] / "shared" / "data")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--data", type=Path, default=Path(shared))
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data, arguments.seed)
