"""`mine`, from Python lists to a result, beside pyfim and rusket.

An answer is the number of patterns and a checksum of their items and counts. Each peer is timed
with both of its algorithms, and the faster counts. On sparse data rusket's Eclat takes many times
as long as its FP-growth, so it runs only on dense data.
"""

import math
import time
from functools import partial
from importlib import import_module
from itertools import chain, pairwise
from zlib import crc32

import numpy as np

from benchmarks.harness import Case

ALGORITHMS = "fpgrowth", "eclat"
DENSE = "mushroom", "chess"
ONE_CLASS = [("retail", 10), ("T10I4D100K", 20), ("mushroom", 600), ("chess", 1_900)]
OTHER_SIZES = [
    ("retail", 4),
    ("retail", 200),
    ("T10I4D100K", 5),
    ("T10I4D100K", 500),
    ("mushroom", 2_000),
    ("chess", 1_500),
    ("groceries", 5),
    ("product_id", 10),
    ("product_category", 200),
]
SHORT = [
    ("groceries 200 times", 1_000, "closed"),
    ("2 million short baskets", 200, "closed"),
    ("2 million short baskets", 200, "all"),
]
FRAMES = [("groceries 200 times", 1_000, "polars")] + [
    ("1.5 million short baskets", 150, library) for library in ("polars", "pandas")
]
BY_STORE = [
    ("product_id", 0.001, 5),
    ("product_id", 0.01, 3),
    ("product_type", 0.01, 20),
    ("product_type", 0.002, 30),
    ("product_category", 0.02, 100),
    ("product_category", 0.005, 100),
]


def read(data, name):
    """The baskets, and their stores if they have any."""
    if name == "groceries 200 times":
        return [list(basket) for basket in read(data, "groceries")[0] * 200], None
    if name.endswith("million short baskets"):
        chance, weights = np.random.default_rng(0), 1 / (np.arange(60) + 3)
        ends = np.cumsum(chance.geometric(0.4, int(1e6 * float(name.split()[0])))).tolist()
        items = chance.choice(60, ends[-1], p=weights / weights.sum()).tolist()
        return [list(set(items[low:high])) for low, high in pairwise([0, *ends])], None
    if name == "groceries":
        lines = (data / "groceries.csv").read_text().splitlines()
        return [line.split(",") for line in lines], None
    if not name.startswith("product"):
        lines = (data / "fimi" / f"{name}.dat").read_text().splitlines()
        return [list(map(int, line.split())) for line in lines], None
    import polars as pl

    lines = pl.read_parquet(data / "complete-journey" / "2017-h1.parquet")
    items = pl.col(name).drop_nulls().unique(maintain_order=True)
    baskets = lines.group_by("basket_id", "store_id", maintain_order=True).agg(items)
    return baskets[name].to_list(), baskets["store_id"].to_list()


def answer(pairs, baskets):
    """Leaves out what every basket holds, as pyfim does."""
    names = set(chain.from_iterable(baskets))
    keys = {name: crc32(str(name).encode()) ** 2 for name in names}
    keys |= {str(name): key for name, key in keys.items()}  # rusket gives names as strings.
    sums = [
        hash((sum(map(keys.__getitem__, items)), count))
        for items, count in pairs
        if count < len(baskets)
    ]
    return len(sums), sum(sums)


def ours(data, name, by_store, min_support, min_count, target, objects, stopwatch):
    from basketwatch import mine

    baskets, stores = read(data, name)
    finish = list if objects else lambda patterns: patterns
    arguments = stores if by_store else None, min_support, min_count, target
    list(mine([[0]], min_count=1))  # Loads the kernels.
    patterns = stopwatch.best(lambda: finish(mine(baskets, *arguments)))
    stopwatch.note = f"{len(patterns):,} patterns"
    return answer(((one.items, one.count) for one in patterns), baskets)


def from_frame(data, name, min_count, library, stopwatch):
    from basketwatch import mine

    baskets, _ = read(data, name)
    receipts = np.arange(len(baskets)).repeat(list(map(len, baskets)))
    columns = {"receipt": receipts, "sku": list(chain.from_iterable(baskets))}
    work = partial(mine, min_support=None, min_count=min_count, basket="receipt", item="sku")
    frame = import_module(library).DataFrame(columns)
    work(frame.head(9))  # Loads the kernels.
    patterns = stopwatch.best(lambda: work(frame))
    return answer(((one.items, one.count) for one in patterns), baskets)


def by_faster_algorithm(work, stopwatch, algorithms=ALGORITHMS):
    """Time each algorithm once, and the faster one again for about a second. Give its result."""
    seconds = {}
    for algorithm in algorithms:
        result, started = None, time.perf_counter()
        with stopwatch:
            result = work(algorithm)
        seconds[algorithm] = time.perf_counter() - started
    del result
    stopwatch.note = min(seconds, key=seconds.get)
    stopwatch.rounds = min(stopwatch.rounds, math.ceil(1 / stopwatch.seconds))
    return stopwatch.best(partial(work, stopwatch.note))


def with_pyfim(data, name, min_count, target, stopwatch):
    import fim

    baskets, _ = read(data, name)

    def work(algorithm):
        return getattr(fim, algorithm)(baskets, target[0], -min_count)

    return answer(by_faster_algorithm(work, stopwatch), baskets)


def with_rusket(data, name, min_count, objects, stopwatch):
    import rusket

    baskets, _ = read(data, name)

    def work(algorithm, baskets=baskets):
        share = (min_count - 0.5) / len(baskets)  # It rounds the count up, in floating point.
        found = getattr(rusket, algorithm)(rusket.from_transactions(baskets), share)
        return found, found["itemsets"].tolist() if objects else None

    work("eclat", [[0]] * min_count)  # It imports pandas and SciPy on first use.
    algorithms = ALGORITHMS if name in DENSE and not objects else ALGORITHMS[:1]
    found, _ = by_faster_algorithm(work, stopwatch, algorithms)
    if len(found) > 500_000:
        return None  # Reading them would take most of the suite's time.
    counts = (found["support"] * len(baskets)).round().astype(int).tolist()
    return answer(zip(found["itemsets"].tolist(), counts, strict=True), baskets)


def with_pyfim_and_filter(data, name, min_support, min_count, stopwatch):
    import fim

    baskets, stores = read(data, name)

    def work(algorithm):
        closed = getattr(fim, algorithm)(baskets, "c", -min_count)
        return characteristic_among(closed, baskets, stores, min_support)

    return answer(by_faster_algorithm(work, stopwatch), baskets)


def characteristic_among(frequent, baskets, stores, min_support):
    """Intersects the items' stores as bitsets, and adds up the stores' sizes a byte at a time."""
    codes = {item: code for code, item in enumerate(set(chain.from_iterable(baskets)))}

    def coded(lists):
        flat = np.fromiter(map(codes.__getitem__, chain.from_iterable(lists)), np.int32)
        return flat, np.fromiter(map(len, lists), np.int64, len(lists))

    _, store_codes, sizes = np.unique(stores, return_inverse=True, return_counts=True)
    items, lengths = coded(baskets)
    seen = np.zeros((len(codes), 64 * math.ceil(len(sizes) / 64)), np.bool_)
    seen[items, store_codes.repeat(lengths)] = True
    bits = np.packbits(seen, axis=1).view(np.uint64)

    items, lengths = coded([items for items, _ in frequent])
    counts = np.fromiter((count for _, count in frequent), np.int64, len(frequent))
    shared = np.bitwise_and.reduceat(bits[items], lengths.cumsum() - lengths).view(np.uint8)
    flags = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    by_byte = np.pad(sizes, (0, seen.shape[1] - len(sizes))).reshape(-1, 8) @ flags.T
    totals = sum(table[column] for table, column in zip(by_byte, shared.T, strict=True))
    kept = np.flatnonzero(counts * round(1 / min_support) >= totals)
    return [frequent[index] for index in kept.tolist()]


def one_class(data, name, min_count, target, objects, group):
    peers = {"pyfim": partial(with_pyfim, data, name, min_count, target)}
    if target == "all":  # rusket mines no other target.
        peers["rusket"] = partial(with_rusket, data, name, min_count, objects)
    side = partial(ours, data, name, False, None, min_count, target, objects)
    title = f"{name} at {min_count:,}, {target}" + (", as objects" if objects else "")
    return Case(title, side, peers, group, limit=20)


def cases(options):
    data, first = options.data, slice(1 if options.quick else None)
    for target in ("all", "closed"):
        for name, min_count in ONE_CLASS[first]:
            yield one_class(data, name, min_count, target, False, "One class")
            yield one_class(data, name, min_count, target, True, "One class, as objects")
        for name, min_count in [] if options.quick else OTHER_SIZES:
            yield one_class(data, name, min_count, target, False, "One class, other sizes")
    for shape in [] if options.quick else SHORT:
        yield one_class(data, *shape, False, "Short baskets")
    for name, min_count, library in [] if options.quick else FRAMES:
        peers = {"pyfim": partial(with_pyfim, data, name, min_count, "closed")}
        side = partial(from_frame, data, name, min_count, library)
        yield Case(f"{name}, from {library}", side, peers, "Short baskets, from a frame")
    for name, *thresholds in BY_STORE[first]:
        yield Case(
            f"{name} by store, at {thresholds[0]} and {thresholds[1]}",
            partial(ours, data, name, True, *thresholds, "closed", False),
            {"pyfim": partial(with_pyfim_and_filter, data, name, *thresholds)},
            "By store",
        )
