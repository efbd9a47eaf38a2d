"""Real receipts through `send` and `run`, against `replay` and a computation from the files."""

from collections import Counter, defaultdict
from datetime import timedelta
from fractions import Fraction

import polars as pl
import pytest

from tests.daemon.faults.scenario import only_in_full


def online_retail(folder):
    files = sorted((folder / "online-retail").glob("*.csv"))
    lines = pl.concat(pl.read_csv(file, infer_schema=False) for file in files).select(
        basket="InvoiceNo",
        time=pl.col("InvoiceDate").str.to_datetime(),
        class_="Country",
        item="StockCode",
        quantity=pl.col("Quantity").cast(int),
    )
    return files, "country", lines


def complete_journey(folder):
    file = folder / "complete-journey" / "2017-h1.parquet"
    lines = pl.read_parquet(file).select(
        basket="basket_id",
        time="transaction_timestamp",
        class_=pl.col("store_id").cast(str),
        item=pl.col("product_id").cast(str),
        quantity="quantity",
    )
    return [file], "store", lines


def closed_itemsets(holders, min_count):
    """Each with its count. `holders` has an integer for each item, with a bit for each basket."""

    def grow(baskets, candidates, first):
        within = [(n, bits & baskets) for n, bits in candidates]
        within = [(n, bits) for n, bits in within if bits.bit_count() >= min_count]
        closure = [n for n, bits in within if bits == baskets]
        if closure and closure[0] < first:
            return  # it is reached through that earlier item
        yield closure, baskets.bit_count()
        rest = [(n, bits) for n, bits in within if bits != baskets]
        for n, bits in rest:
            if n > first:
                yield from ((closure + more, count) for more, count in grow(bits, rest, n))

    items = sorted(holders, key=lambda item: holders[item].bit_count())
    everyone = (1 << max(map(int.bit_length, holders.values()))) - 1
    for numbers, count in grow(everyone, list(enumerate(map(holders.get, items))), -1):
        if numbers:
            yield sorted(items[n] for n in numbers), count


def expected(lines, min_count, min_support):
    """The class counts of the last 28 days, and their closed characteristic patterns."""
    now = lines["time"].max()
    baskets = lines.group_by("basket").agg(
        pl.col("time").min(),
        pl.col("class_").first(),
        pl.col("item").filter(pl.col("quantity") > 0),
    )
    sizes, classes, holders = Counter(), defaultdict(set), defaultdict(int)
    for _, time, class_, items in baskets.iter_rows():
        for item in items if time > now - timedelta(180) else ():
            classes[item].add(class_)
        if items and time > now - timedelta(28):
            bit = 1 << sizes.total()
            sizes[class_] += 1
            for item in items:
                holders[item] |= bit
    patterns = []
    for items, count in closed_itemsets(holders, min_count):
        total = sum(sizes[class_] for class_ in set.intersection(*map(classes.get, items)))
        if Fraction(count, total) >= Fraction(str(min_support)):
            patterns.append((items, count, total))
    return sizes, sorted(patterns)


@only_in_full
@pytest.mark.parametrize("data", [online_retail, complete_journey])
def test_the_final_snapshot_is_that_of_replay_and_of_the_definition(data, public_data, deploy):
    files, part, lines = data(public_data)
    site = deploy(f"[classes]\nby = ['{part}']", partitions=0)
    site.start("send", *files).wait()
    peak = site.start("run", "--until-end", fresh=True).peak_memory()
    snapshot = site.last_snapshot()
    transactions, replayed, replay_peak = site.replay(*files)
    print(
        f"{len(transactions):,} transactions, {len(snapshot['patterns']):,} patterns, floor "
        f"{snapshot['floor']}; run {peak / 1e6:,.0f} MB, replay {replay_peak / 1e6:,.0f} MB"
    )

    assert max(peak, replay_peak) < 2e9
    assert site.transactions() == transactions
    assert snapshot == replayed
    sizes, patterns = expected(lines, snapshot["min_count"], snapshot["min_support"])
    assert snapshot["class_counts"] == sizes
    assert sorted((p["items"], p["count"], p["total"]) for p in snapshot["patterns"]) == patterns
    assert len(patterns) > 20
