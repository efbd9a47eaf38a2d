"""Do the reports find what was planted, and keep quiet where there is nothing?

    python scripts/quality/reports.py --journey DIR [--seed N] [--start DAY] [PART...]

DIR holds Complete Journey's transactions.parquet and products.parquet, with its households. The
parts are planted, dealt, holding and speed. It exits with 1 if a target is missed.
"""

import argparse
import sys
import time
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from histories import journey, simulated
from targets import exit_status

from basketwatch.history.reader import History
from basketwatch.reports import KINDS, Question, answer
from basketwatch.simulator.chain import START, Chain

QUARTER, MONTH = 91, 28
LEAST_EXPECTED, FOUND, MONEY_ERROR = 40, 0.95, 0.25
FACTORS = (0.5, 0.25)
"""What is left of a planted rate."""
PLANTS, ROUNDS = 10, 3
HOLDING, STILL_LOWER = 0.8, 0.8
"""So many gaps must hold, and one holds if its rate stays at most this share of its peers'."""

journey = cache(journey)
scratch = cache(lambda level: TemporaryDirectory())
"""A folder for the simulator, which is by style, and one for Complete Journey, by category."""


class Plant(NamedTuple):
    store: str | None
    given: str
    item: str
    expected: float


def ask(kind, sales, first, days):
    question = Question(level=sales.level, first=first, last=first + timedelta(days=days - 1))
    return answer(kind, sales.written(Path(scratch(sales.level).name)), question).rows


def bought(sales):
    entries = sales.lines.filter(pl.col("quantity") > 0).select("visit", "item").unique()
    return entries.join(sales.visits.select("visit", "store"), "visit")


def attach_rates(sales):
    """For each store and pair: the visits with `given`, those with `item` too, and the peers'."""
    entries, pair = bought(sales), ["given", "item"]
    singles = entries.group_by("store", "item").len()
    given = entries.rename({"item": "given"})
    both = given.join(entries.drop("store"), "visit").filter(pl.col("given") != pl.col("item"))
    both = both.group_by("store", *pair).agg(hits=pl.len().cast(int))
    share = entries.group_by("item").agg(share=pl.len() / entries["visit"].n_unique())
    rates = (
        both.group_by(pair)
        .agg(pl.sum("hits"))
        .filter(pl.col("hits") >= 10)
        .select(pair)
        .join(singles.select("store", given="item", visits=pl.col("len").cast(int)), "given")
        .join(singles, ["store", "item"], "semi")
        .join(both, ["store", *pair], "left")
        .fill_null(0)
    )
    hits, visits = (pl.sum(name).over(pair) - pl.col(name) for name in ("hits", "visits"))
    rates = rates.with_columns(peer_rate=hits / visits).drop_nans().join(share, "item")
    return rates.with_columns(expected=pl.col("peer_rate") * pl.col("visits"))


def chosen(random, eligible):
    """Up to `PLANTS` rows that expect enough occurrences, no two with an item in common."""
    rows = eligible.filter(pl.col("expected") >= LEAST_EXPECTED).select(Plant._fields)
    rows, plants, used = rows.sort(Plant._fields).rows(), [], set()
    for plant in map(Plant._make, random.sample(rows, len(rows))):
        if len(plants) < PLANTS and used.isdisjoint(plant[1:3]):
            plants.append(plant)
            used.update(plant[1:3])
    return plants


def thinned(random, sales, visits, items, factor):
    """Take the items out of all but a share `factor` of these visits. Give the money taken too."""
    struck = [visit for visit in sorted(visits) if random.random() >= factor]
    taken = pl.col("visit").is_in(struck) & pl.col("item").is_in(items)
    money = sales.lines.filter(taken)["amount"].sum()
    return replace(sales, lines=sales.lines.filter(~taken)), money


def holders(entries, plant):
    own = entries.filter(pl.col("store") == plant.store) if plant.store else entries
    given, item = (set(own.filter(pl.col("item") == one)["visit"]) for one in plant[1:3])
    return given & item


def gap_trial(sales, first, days):
    """The add-on leaves some of the anchor's baskets in one store."""
    sales = sales.between(first, days)
    entries = bought(sales)
    eligible = attach_rates(sales).filter(pl.col("peer_rate") >= 1.5 * pl.col("share"))

    def trial(random, factor):
        altered, truths = sales, {}
        for plant in chosen(random, eligible):
            visits = holders(entries, plant)
            altered, truths[plant] = thinned(random, altered, visits, [plant.item], factor)
        rows = {(r.store, r.anchor, r.add_on): r.missed for r in ask("gaps", altered, first, days)}
        return [(plant, rows.get(plant[:3]), truth) for plant, truth in truths.items()]

    return trial


def change_trial(sales, first, days):
    """A pair sells less than in the period before, in one store or in all."""
    earlier = attach_rates(sales.between(first - timedelta(days=days), days))
    earlier = earlier.filter(pl.col("peer_rate") >= 1.5 * pl.col("share"))
    local = earlier.with_columns(expected=pl.col("hits"))
    shared = earlier.filter((pl.col("hits") > 0).sum().over("given", "item") > 1)
    chain = shared.group_by("given", "item").agg(store=None, expected=pl.sum("hits"))
    entries = bought(sales.between(first, days))
    sales = sales.between(first - timedelta(days=days), 2 * days)
    eligible = pl.concat([local.select(Plant._fields), chain], how="diagonal_relaxed")

    def trial(random, factor):
        altered, truths = sales, {}
        for plant in chosen(random, eligible):
            visits = holders(entries, plant)
            altered, truths[plant] = thinned(random, altered, visits, plant[1:3], factor)
        rows = [row for row in ask("changes", altered, first, days) if row.worth < 0]
        found = {(row.store, frozenset(row.items)): -row.worth for row in rows[::-1]}
        return [(p, found.get((p.store, frozenset(p[1:3]))), truth) for p, truth in truths.items()]

    return trial


def fit_trial(sales, first, days):
    """A style that is tried is bought less, in one store or in all."""
    sales = sales.between(first, days)
    entries = bought(sales).join(sales.tries, ["visit", "item"], "semi")
    local = entries.group_by("store", "item").agg(expected=pl.len())
    chain = local.filter(pl.len().over("item") > 1).group_by("item").agg(pl.sum("expected"))
    eligible = pl.concat([local, chain], how="diagonal")

    def trial(random, factor):
        altered, truths = sales, {}
        for plant in chosen(random, eligible.with_columns(given="item")):
            visits = holders(entries, plant)
            altered, truths[plant] = thinned(random, altered, visits, [plant.item], factor)
        rows = {(r.store, r.item): r.missed for r in ask("conversion", altered, first, days)}
        return [(p, rows.get((p.store, p.item)), truth) for p, truth in truths.items()]

    return trial


def to_stores(random, sales):
    homes = sales.visits.group_by("customer").agg(pl.col("store").mode().min()).sort("customer")
    homes = homes.with_columns(pl.col("store").gather(random.permutation(len(homes))))
    return replace(sales, visits=sales.visits.drop("store").join(homes, "customer"))


def to_weeks(random, sales):
    """Each household's weeks are dealt afresh."""
    week = (pl.col("day") - sales.visits["day"].min()).dt.total_days() // 7
    weeks = sales.visits.select(week.max()).item() + 1
    orders = random.random((sales.visits["customer"].max() + 1, weeks)).argsort(axis=1)
    customers, old = sales.visits.select("customer", week).to_numpy().T
    moved = pl.duration(weeks=pl.Series(orders[customers, old] - old))
    return replace(sales, visits=sales.visits.with_columns(pl.col("day", "time") + moved))


def to_periods(random, sales):
    """Each household comes in only one of the two periods."""
    days = (sales.visits["day"].max() - sales.visits["day"].min()).days + 1
    later = random.random(sales.visits["customer"].max() + 1) < 0.5
    old = (sales.visits["day"] - sales.visits["day"].min()).dt.total_days().to_numpy()
    new = old % (days // 2) + days // 2 * later[sales.visits["customer"].to_numpy()]
    moved = pl.duration(days=pl.Series(new - old))
    return replace(sales, visits=sales.visits.with_columns(pl.col("day", "time") + moved))


def planted(arguments):
    """95% of what is planted is found unasked, with its money within 25%."""
    real = journey(arguments.journey), arguments.start + timedelta(days=QUARTER), QUARTER
    # With its weeks dealt, the half-year has no seasons, whose money would be taken for an error.
    half = real[0].between(arguments.start, 2 * QUARTER)
    steady = to_weeks(np.random.default_rng(arguments.seed), half), *real[1:]
    start = START.replace(month=5)  # No season begins in the next eight weeks.
    chain = Chain(arguments.seed, 12, start, shoppers=500, reads=False)
    made = simulated(chain, 2 * MONTH), start.date() + timedelta(days=MONTH), MONTH
    for name, prepare, data in (
        ("gaps, simulator", gap_trial, made),
        ("changes, simulator", change_trial, made),
        ("poor fits, simulator", fit_trial, made),
        ("gaps, Complete Journey", gap_trial, real),
        ("changes, Complete Journey", change_trial, steady),
    ):
        trial, random = prepare(*data), Random(arguments.seed)
        for factor in FACTORS:
            plants = [one for _ in range(ROUNDS) for one in trial(random, factor)]
            errors = [abs(money / truth - 1) for _, money, truth in plants if money and truth]
            ample = [money is not None for plant, money, _ in plants if plant.expected >= 100]
            close = sum(error <= MONEY_ERROR for error in errors)
            yield (
                close >= FOUND * len(plants),
                f"{name}, rate x {factor}: {len(errors)} of {len(plants)} found "
                f"({sum(ample)} of {len(ample)} that expect 100); {close} with the money within "
                f"25%, median error {median(errors or [1]):.0%}",
            )


def dealt(arguments):
    """With households dealt to stores, or weeks, at random, a report has under 1 row on average."""
    year, random = journey(arguments.journey), np.random.default_rng(arguments.seed)

    for kind, deal in (("gaps", to_stores), ("changes", to_weeks), ("changes", to_periods)):
        for days in (MONTH, QUARTER):
            before = days if kind == "changes" else 0
            sales = year.between(arguments.start, before + days)
            first = arguments.start + timedelta(days=before)
            rows = [
                len(ask(kind, deal(random, sales), first, days)) for _ in range(arguments.deals)
            ]
            yield mean(rows) < 1, f"{kind}, {deal.__name__}, {days} days: {mean(rows):.2f} {rows}"


def holding(arguments):
    """80% of the gaps of one quarter hold in the next."""
    year, first = journey(arguments.journey), arguments.start
    later = attach_rates(year.between(first + timedelta(days=QUARTER), QUARTER))
    ratio = pl.col("hits") / pl.col("expected")
    ratios = {row[:3]: row[3] for row in later.select("store", "given", "item", ratio).rows()}
    named = year.between(first, QUARTER)
    anonymous = replace(named, visits=named.visits.with_columns(customer=None))
    for name, sales in (("with households", named), ("without them", anonymous)):
        rows = ask("gaps", sales, first, QUARTER)
        # A store that sells none of the add-on in the next quarter has no rate there.
        next_ = [ratios.get((row.store, row.anchor, row.add_on)) for row in rows]
        held = sum(one is not None and one <= STILL_LOWER for one in next_)
        below = sum(one is not None and one < 1 for one in next_)
        yield (
            held >= HOLDING * len(rows) > 0,
            f"{name}: {held} of {len(rows)} stay a fifth below their peers, and {below} below them",
        )


def speed(arguments):
    """A report on 28 days of 500 stores takes under 1 s for one store, and 5 s for all."""
    with TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        if not (folder / "about.json").exists():
            chain = Chain(arguments.seed, 500, shoppers=75, reads=False)
            replace(simulated(chain, 2 * MONTH), level="sku").written(folder)
        history = History(folder)
        for kind in KINDS:
            for stores, limit in ((("harbour",), 1), ((), 5)):
                timings = []
                for _ in range(2):
                    wall, cpu = time.perf_counter(), time.process_time()
                    rows = answer(kind, history, Question(stores)).rows
                    timings.append((time.perf_counter() - wall, time.process_time() - cpu))
                wall, cpu = min(timings)
                where = "one store" if stores else "all"
                yield (
                    wall < limit,
                    f"{kind}, {where}: {wall:.2f} s, {cpu:.2f} s of CPU, {len(rows)} rows",
                )


def main():
    checks = {check.__name__: check for check in (planted, dealt, holding, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(checks))
    parser.add_argument("--journey", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--start", type=date.fromisoformat, default=date(2017, 7, 2), metavar="DAY")
    parser.add_argument("--deals", type=int, default=10, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the history of 500 stores")
    arguments = parser.parse_args()
    return exit_status([checks[name] for name in arguments.parts], arguments)


if __name__ == "__main__":
    sys.exit(main())
