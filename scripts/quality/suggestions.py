"""Does `Miner.suggest` find what a basket lacks? Exits with 1 if a target is missed.

python scripts/quality/suggestions.py --data DIR [--days 98 126 154]

The window is the 28 days before each of `--days`. One item of each of the next week's baskets is
hidden, and five are suggested. The method was fitted to the weeks that end before day 78.
"""

import argparse
import sys
import time
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

from basketwatch import Miner

DAY, SUGGESTED, MARGIN, SLOWEST = 86_400, 5, 1.1, 1e-3
NEIGHBOURS = 20


def baskets_of(lines, basket, moment, place, item):
    """Each basket's time, place and items, in order of time."""
    columns = pl.col(moment).first().dt.epoch("s"), pl.col(place).first().cast(str)
    grouped = lines.drop_nulls(item).group_by(basket).agg(*columns, pl.col(item).unique().sort())
    return grouped.sort(moment, basket).drop(basket).rows()


def data_sets(folder):
    lines = pl.read_parquet(folder / "complete-journey" / "2017-h1.parquet")
    lines = lines.filter(pl.col("quantity") > 0)
    for name, item in {"products": "product_id", "product types": "product_type"}.items():
        columns = "basket_id", "transaction_timestamp", "store_id", item
        yield f"Complete Journey, {name}", baskets_of(lines, *columns)
    files = sorted((folder / "online-retail").glob("*.csv"))
    lines = pl.concat(pl.read_csv(file, infer_schema=False) for file in files)
    lines = lines.filter(pl.col("Quantity").cast(float) > 0)
    lines = lines.with_columns(pl.col("InvoiceDate").str.to_datetime())
    yield "Online Retail", baskets_of(lines, "InvoiceNo", "InvoiceDate", "Country", "StockCode")


def peers(window, trials):
    """Count the trials that best-sellers win, and cosine neighbours by sum, nearest and best."""
    lines = pl.DataFrame({"item": window}).with_row_index("basket").explode("item")
    counts = lines.group_by("item").len()
    pairs = lines.join(lines, on="basket").filter(pl.col("item") != pl.col("item_right"))
    pairs = pairs.group_by("item", "item_right").len("both").join(counts, on="item")
    pairs = pairs.join(counts, left_on="item_right", right_on="item")
    cosine = pl.col("both") / (pl.col("len").cast(float) * pl.col("len_right")).sqrt()
    pairs = pairs.select("item", offer="item_right", cosine=cosine)
    pairs = pairs.sort("item", "cosine", "offer", descending=[False, True, False])
    names = counts.sort("len", "item", descending=[True, False])["item"].to_list()
    code = {name: at for at, name in enumerate(names)}
    near = pairs.with_columns(pl.col("offer").replace_strict(code)).partition_by(
        "item", as_dict=True
    )
    near = {
        item: (one["offer"].to_numpy(), one["cosine"].to_numpy()) for (item,), one in near.items()
    }
    wins = np.zeros(4, int)
    for _, rest, item in trials:
        if item not in code:
            continue
        scores = np.zeros((4, len(names)))
        for offers, cosines in (near[one] for one in rest if one in near):
            scores[1, offers] += cosines
            scores[2, offers[:NEIGHBOURS]] += cosines[:NEIGHBOURS]
            scores[3, offers] = np.maximum(scores[3, offers], cosines)
        scores[:, [code[one] for one in rest if one in code]] = -1
        at = code[item]
        own = scores[:, [at]]
        wins += (scores[:, :at] >= own).sum(1) + (scores[:, at:] > own).sum(1) < SUGGESTED
    return wins


def measure(baskets, days):
    wins, seconds, random = np.zeros(6, int), [], Random(0)
    for day in days:
        end = baskets[0][0] + day * DAY
        window = [basket for basket in baskets if end - 28 * DAY < basket[0] <= end]
        trials = []
        for moment, place, items in baskets:
            if end < moment <= end + 7 * DAY and len(items) > 1:
                rest = items.copy()
                trials.append((place, rest, rest.pop(random.randrange(len(rest)))))
        miner = Miner(None, 10, max_rows=100_000)
        miner.extend([items for *_, items in window], [place for _, place, _ in window])
        miner.suggest([])
        for place, rest, hidden in trials:
            began = time.thread_time()
            wins[0] += hidden in [one.item for one in miner.suggest(rest, n=SUGGESTED)]
            seconds.append(time.thread_time() - began)
            wins[1] += hidden in [one.item for one in miner.suggest(rest, place, SUGGESTED)]
        wins[2:] += peers([items for *_, items in window], trials)
    return wins / len(seconds), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--days", type=int, nargs="+", default=[98, 126, 154])
    arguments, met = parser.parse_args(), True
    for name, baskets in data_sets(arguments.data):
        (ours, in_class, sellers, *cosines), seconds = measure(baskets, arguments.days)
        gain, (median, slow) = ours / max(sellers, *cosines), np.quantile(seconds, [0.5, 0.99])
        met &= gain >= MARGIN and slow < SLOWEST
        print(
            f"{name}, {len(seconds):,} baskets: {ours:.1%} ({in_class:.1%} given the class), "
            f"best-sellers {sellers:.1%}, cosine {' '.join(f'{one:.1%}' for one in cosines)}: "
            f"{gain:.2f} times the best; median {1e3 * median:.2f} ms, 99% in {1e3 * slow:.2f} ms"
        )
    return not met


if __name__ == "__main__":
    sys.exit(main())
