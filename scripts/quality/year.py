"""A simulated year of 20 stores through the engine, its state and its history, against the truth.

    python scripts/quality/year.py [--days N] [--shoppers N] [--seed N]

Each week a thirteenth of the styles is replaced, and the catalog learns of it two days late. There
are holidays, promotions and changes of the config, and every seventh week the process is dropped
with entries unwritten, as in a kill. The parts are those of `run`, without Kafka. There are few
shoppers, so that the year takes minutes: a file's fixed size then weighs on the bytes of a visit.
"""

import argparse
import gc
import logging
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from basketwatch.config import load
from basketwatch.daemon.history import StateSink, recording
from basketwatch.daemon.reloading import Reloader
from basketwatch.daemon.watchdog import Watchdog
from basketwatch.engine.engine import Engine
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Read, Sale
from basketwatch.history.entries import entries_of
from basketwatch.history.reader import History
from basketwatch.retail.barcodes import with_check_digit
from basketwatch.simulator.chain import START, Chain
from basketwatch.simulator.planted import Combination
from basketwatch.state.store import StateStore

SEASON, CATALOG_LAG, KILL_EVERY = 13, 2, 49
HOLIDAYS = {32, 35, 60, 84, 298, 299, 305}
PROMOTIONS = range(45, 365, 60)
"""These and the holidays are days from the start. A promotion lasts a week."""


class KilledError(Exception):
    pass


class Retailer:
    """The chain, with products that are replaced and tills that send barcodes, and its files."""

    def __init__(self, folder, seed, shoppers):
        self.folder, self.chain = folder, Chain(seed=seed, stores=20, shoppers=shoppers)
        self.products = list(dict.fromkeys(self.chain.master.products.values()))
        self.styles = {style: n for n, style in enumerate({p.style: 0 for p in self.products})}
        calendar = [f",closed,{date(day)},,," for day in sorted(HOLIDAYS)]
        for number, day in enumerate(PROMOTIONS):
            store, items = self.chain.stores[number], tuple(self.chain.core[number::40][:2])
            start, end = START + timedelta(day), START + timedelta(day + 7)
            self.chain.plant(Combination(store=store, items=items, start=start, end=end))
            calendar.append(f"{store},promotion,{date(day)},{date(day + 6)},,Offer {number}")
        self.write("calendar.csv", "store,kind,from,to,item,name", *calendar)
        self.publish(0)

    def on_sale(self, day):
        """By the simulator's SKU: the SKU, the barcode and the rest of the catalog's row."""
        rows = {}
        for number, p in enumerate(self.products):
            season = (day // 7 + self.styles[p.style]) // SEASON
            barcode = with_check_digit(f"0400{season:04}{number:05}")
            rows[p.sku] = f"{p.sku}-{season}", barcode, f"{p.style}-{season}", p.category
        return rows

    def publish(self, day):
        """Save the catalog, which drops a product two weeks after its last sale, and the config."""
        rows = {row for back in (0, 7, 14) for row in self.on_sale(max(day - back, 0)).values()}
        self.write("catalog.csv", "sku,barcode,style,category", *map(",".join, sorted(rows)))
        self.write(
            "config.toml",
            '[master]\ncatalog = "catalog.csv"\ncalendar = "calendar.csv"',
            f'[items]\nlevel = "{"style" if day // 91 % 2 else "sku"}"',
            f"[mining]\nmin_count = {8 + day // 28 % 3}",
        )

    def write(self, name, *lines):
        (self.folder / name).write_text("\n".join(lines) + "\n")

    def days(self, count):
        for day, events in groupby(self.chain.events(count), lambda e: (e.time - START).days):
            if day not in HOLIDAYS:
                barcodes = {sku: row[1] for sku, row in self.on_sale(day).items()}
                yield day, (with_barcodes(event, barcodes) for event in events)

    def truth(self, count):
        """Count the lines of the receipts that stand, and the garments that were tried."""
        lines, tries = Counter(), Counter()
        for day, visits in groupby(self.chain.visits(count), lambda v: days_in(v.begins)):
            skus = {sku: row[0] for sku, row in self.on_sale(day).items()}
            for visit in visits if day not in HOLIDAYS else ():
                for piece in visit.fitting.garments if visit.fitting else ():
                    tries[date(day), visit.store, skus[piece.product.sku]] += 1
                for piece in visit.taken if not visit.voided and visit.cause != "theft" else ():
                    sign, product = -1 if visit.cause == "refund" else 1, piece.product
                    line = skus[product.sku], sign, sign * round(100 * product.price)
                    lines[date(day), visit.store, visit.id, bool(visit.customer), *line] += 1
        return lines, tries


def with_barcodes(event, barcodes):
    for named in event.lines if type(event) is Sale else [event] if type(event) is Read else ():
        named.item = barcodes.get(named.item, named.item)
    return event


def date(day):
    return (START + timedelta(day)).date()


def days_in(seconds):
    return (datetime.fromtimestamp(seconds, UTC) - START).days


class Daemon:
    def __init__(self, folder, stack):
        self.reloader = Reloader(folder / "config.toml", load(folder / "config.toml"))
        setup = self.reloader.latest
        self.store = stack.enter_context(closing(StateStore(folder / "state")))
        self.engine = Engine(setup.config, setup.master, self.store.load())
        watchdog = Watchdog(60, threading.Event())
        self.recorder = stack.enter_context(recording(folder / "history", setup, watchdog))
        self.sink = StateSink(self.recorder, self.engine.ledger)
        self.follow = self.reloader.follower(setup, self.reload)
        self.reloads = 0

    def reload(self, setup):
        self.engine.reload(setup)
        self.recorder.describe(setup.config, setup.master)
        self.reloads += 1

    def feed(self, events):
        for _ in range(2):
            self.reloader.poll()
        self.follow()
        while (
            self.engine.settling
        ):  # `run` has all night for this, and makes no snapshot meanwhile.
            self.engine.settle()
        while batch := list(islice(events, 5000)):
            assert not self.engine.feed(batch)
            self.commit()

    def commit(self):
        output = self.engine.take()
        output += [s for job in output if type(job) is SnapshotJob for s in job.attempt()]
        recorded = self.sink.checkpoint(entries_of(output, datetime.now(UTC)))
        self.store.write(self.engine.ledger.changes() + recorded.changes)
        self.sink.committed()


@contextmanager
def started(folder):
    gc.collect()
    with suppress(KilledError), ExitStack() as stack:
        yield Daemon(folder, stack)


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def run(retailer, count):
    folder, days, reloads, kills = retailer.folder, retailer.days(count), 0, -1
    print("day  resident MB  state MB  history MB")
    while True:
        kills += 1
        with started(folder) as daemon:
            for day, events in days:
                retailer.publish(max(day - CATALOG_LAG, 0))
                daemon.feed(events)
                if day % 28 == 27:
                    state = megabytes([daemon.store.path])
                    files = megabytes((folder / "history").glob("2*/*.parquet"))
                    print(f"{day + 1:3} {resident():12.0f} {state:9.1f} {files:11.1f}", flush=True)
                if day % KILL_EVERY == KILL_EVERY - 1:
                    reloads += daemon.reloads
                    raise KilledError
            retailer.publish(count - 1)
            daemon.feed(iter(()))
            daemon.engine.finish()
            daemon.commit()
            events = daemon.engine.tally["used"]
            print(f"{events:,} events, {reloads + daemon.reloads} reloads, {kills} kills")
            return


def compare(name, true, found):
    missing, extra = true - found, found - true
    print(f"{name}: {true.total():,} true, {missing.total():,} missing, {extra.total():,} extra")
    for label, rows in ("missing", missing), ("extra", extra):
        for row in islice(rows, 2):
            print(f"    {label}: {row}")


def judge(retailer, count):
    history = History(retailer.folder)
    visits, (lines, tries) = history.scan("visits"), retailer.truth(count)
    sold = history.scan("lines").join(visits, on="visit", how="left")
    named = pl.col("customer").is_not_null()
    sold = sold.select("day", "store", "id", named, "sku", "quantity", "amount")
    compare("lines", lines, Counter(sold.collect().rows()))
    stays = history.scan("tries").collect()
    assert not stays.is_duplicated().any(), "a stay was written twice"
    tried = stays.unique(["visit", "tag"]).select("day", "store", "sku")
    compare("tries", tries, Counter(tried.rows()))
    print(f"{len(stays) - len(tried):,} further rows are second stays of a tag in one visit")

    total = visits.collect().height
    for tables in ("visits", "lines", "tries"), ("patterns", "alerts", "rejects"):
        size = megabytes(p for table in tables for p in history.folder.glob(f"2*/{table}-*"))
        print(f"{', '.join(tables)}: {1e6 * size / total:.1f} bytes for each of {total:,} visits")
    fired = history.scan("alerts").filter(state="firing").collect()
    closed = fired.filter(pl.col("day").is_in([date(day) for day in HOLIDAYS]), kind="silence")
    promoted = fired.filter(pl.col("figures").str.contains('"promotion"'))
    print(f"alerts: {dict(Counter(fired['kind']))}")
    print(f"{len(closed)} `silence` on holidays; {len(promoted)} alerts put down to a promotion")
    print(f"{len(history.days('patterns'))} days with patterns")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--shoppers", type=float, default=10, help="a store and day")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as folder:
        retailer = Retailer(Path(folder), options.seed, options.shoppers)
        run(retailer, options.days)
        judge(retailer, options.days)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
