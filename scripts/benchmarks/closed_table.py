"""`Miner`, exact after every transaction, beside CICLAD; and its queries.

CICLAD is run as `BINARY FILE ITEMS WINDOW`, and the time is the one it prints, which leaves out
reading the file. Ours starts from Python lists. The answer is the number of rows at the end.
"""

import random
import re
import subprocess
import tempfile
from functools import partial

import numpy as np

from benchmarks.harness import AbsentError, Case, Stopwatch

STREAMS = [
    ("retail", 30_000, 1_000),
    ("retail", 30_000, 10_000),
    ("mushroom", 2_500, 1_000),
    ("T10I4D100K", 20_000, 5_000),
    ("product_id", 20_000, 1_000),
    ("product_id", 30_000, 10_000),
    ("product_type", 10_000, 1_000),
]


def journey(data, level="product_id", times=1):
    """Baskets, stores and cents. To make it longer, every basket is repeated, in random order."""
    import polars as pl

    lines = pl.read_parquet(data / "complete-journey" / "2017-h1.parquet").drop_nulls(level)
    cents = (pl.col("sales_value") * 100).round().cast(pl.Int64).sum().alias("cents")
    lines = lines.group_by("basket_id", "store_id", level, maintain_order=True).agg(cents)
    baskets = lines.group_by("basket_id", "store_id", maintain_order=True).agg(level, "cents")
    if times > 1:
        baskets = pl.concat([baskets] * times).sample(fraction=1, shuffle=True, seed=0)
    return baskets[level].to_list(), baskets["store_id"].to_list(), baskets["cents"].to_list()


def stream(data, name, length):
    if name.startswith("product"):
        return journey(data, name)[0][:length]
    lines = (data / "fimi" / f"{name}.dat").read_text().splitlines()[:length]
    return [list(map(int, line.split())) for line in lines]


def filled(window, floor, *columns):
    from basketwatch import Miner

    miner = Miner(window, floor)
    miner.extend(*columns)
    return miner


def warm():
    miner = filled(2, 1, [[1, 2], [2, 3], [1, 2]])
    miner.lookup([1]), miner.high_utility(1).to_polars(), miner.closed().to_polars()


def ours(data, name, length, window, watch):
    baskets = stream(data, name, length)
    warm()
    miner = watch.best(lambda: filled(window, 1, baskets))
    watch.note = f"{len(miner.closed()):,} rows"
    return len(miner.closed()), miner.floor


def ciclad(binary, data, name, length, window, watch):
    if binary is None:
        raise AbsentError("give --ciclad")
    codes = {}
    lines = [
        " ".join(map(str, sorted({codes.setdefault(item, len(codes)) for item in basket})))
        for basket in stream(data, name, length)
    ]
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines))
        file.flush()
        command = [binary, file.name, str(len(codes)), str(window)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    watch.seconds = float(re.search(r"in ([\d.]+) ms", output)[1]) / 1000
    return int(re.search(r"number of ci : (\d+)", output)[1]), 1


def product_types(data, window, watch):
    _stream_with_utilities(journey(data, "product_type"), window, 10, watch)


def _stream_with_utilities(columns, window, floor, watch):
    warm()
    miner = watch.best(lambda: filled(window, floor, *columns))
    watch.note = f"{len(columns[0]) / watch.seconds:,.0f} a second; {miner!r}"
    return miner


def one_at_a_time(data, watch):
    columns = journey(data)
    warm()

    def add_each():
        miner = filled(50_000, 10, [])
        for basket, store, cents in zip(*columns, strict=True):
            miner.add(basket, store, cents)

    watch.best(add_each)
    watch.note = f"{1e6 * watch.seconds / len(columns[0]):.1f} µs a call"


def with_queries(data, times, watch):
    """Time the stream with utilities, and then each query on the table that it leaves."""
    columns = journey(data, times=times)
    miner = _stream_with_utilities(columns, 50_000 * times, 10 * times, watch)
    pairs = [basket[:2] for basket in random.Random(0).sample(columns[0], 1000)]
    queries = {
        "1,000 lookups": lambda: [miner.lookup(pair) for pair in pairs],
        "high_utility": lambda: miner.high_utility(2_000 * times),
        "closed().to_polars()": lambda: miner.closed().to_polars(),
        "copy for a snapshot": miner.baskets,
    }
    for name, query in queries.items():
        own = Stopwatch(watch.rounds)
        results = len(own.best(query))
        watch.note += f"\n    {name}: {1e3 * own.seconds:.1f} ms, {results:,} results"


def chain_of_stores(watch):
    """Ten items a basket, as unevenly popular as in Complete Journey."""
    chance, miner = np.random.default_rng(0), filled(1_000_000, 50, [])
    weights = 1 / (np.arange(100_000) + 20)
    warm()
    with watch:
        for _ in range(24):
            ends = np.cumsum(chance.geometric(0.1, 50_000))
            items = chance.choice(100_000, ends[-1], p=weights / weights.sum())
            baskets = [basket.tolist() for basket in np.split(items, ends[:-1])]
            miner.extend(baskets, chance.integers(500, size=50_000).tolist(), baskets)
    watch.note = repr(miner)


def cases(options):
    data = options.data
    for name, length, window in STREAMS:
        if not options.quick or window == 1_000:
            shape = data, name, length, window
            peers = {"CICLAD": partial(ciclad, options.ciclad, *shape)}
            yield Case(f"{name}, window {window:,}", partial(ours, *shape), peers, "Closed table")
    for times in [1] if options.quick else [1, 10]:
        name = f"products with utilities, window {50_000 * times:,}, floor {10 * times}"
        yield Case(name, partial(with_queries, data, times))
    yield Case("the first of those, one add at a time", partial(one_at_a_time, data))
    if not options.quick:
        for window in (12_000, 50_000):
            types = partial(product_types, data, window)
            yield Case(f"product types with utilities, window {window:,}, floor 10", types)
        yield Case("1.2 million baskets, 100,000 products, 500 stores, floor 50", chain_of_stores)
