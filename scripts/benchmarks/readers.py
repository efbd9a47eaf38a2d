"""The file readers at two sizes, and the commands that use them. The real replays are checked."""

import gc
import json
import subprocess
import sys
from collections import deque
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from basketwatch.commands.replay import replay
from basketwatch.config import Config
from basketwatch.events.formats.native import encode
from basketwatch.files import baskets, master
from basketwatch.files.events import EventFiles, find
from basketwatch.files.settings import FileSettings, MasterSettings
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData
from basketwatch.simulator.chain import Chain
from benchmarks import recount
from benchmarks.harness import Case

MAX_BYTES = 2 * 10**9
MAX_MINING_BYTES = 15 * 10**8
PART = 100_000

gc.set_threshold(100_000)  # As the commands do.


def quiet(_):
    pass


def made_up(rows, first=0):
    """Receipts of five lines, each at its own time, with many distinct items and amounts."""
    row = pl.int_range(first, first + rows)
    return pl.select(
        receipt=row // 5,
        store=row // 5 % 50,
        time=(1_700_000_000 + row // 5 * 7).mul(1000).cast(pl.Datetime("ms")),
        sku=pl.format("S{}", row.hash() % 20_000),
        quantity=1 + row % 3,
        amount=(row.hash(1) % 30_000 / 100).round(2),
    )


def write(kind, rows, path):
    frame = made_up(rows)
    lines = frame.group_by("receipt").agg(pl.col("sku").str.slice(1).str.join(" "))["sku"]
    match kind:
        case "CSV" | "CSV for mine":
            frame.write_csv(path)
        case "European CSV":
            frame.write_csv(path, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %T")
        case "CSV with stray quotes":
            frame.with_columns(pl.col("sku") + '"').write_csv(path, quote_style="never")
        case "Parquet":
            frame.write_parquet(path)
        case "xlsx":
            frame.write_excel(path)
        case "reads":
            frame.select("time", "store", epc="sku", zone=pl.lit("shelf")).write_csv(path)
        case "JSON lines":
            time = pl.col("time").dt.to_string("%FT%TZ")
            fields = {"type": pl.lit("read"), "zone": pl.lit("shelf"), "epc": "sku"}
            frame.select(pl.col("store").cast(str), time, **fields).write_ndjson(path)
        case "FIMI":
            path.write_text("\n".join(lines))
        case "SPMF":
            path.write_text("\n".join(lines + ":15:1 2 3 4 5"))
        case "attributes":
            frame.select("quantity", "sku", verdict="store").write_csv(path)
        case "catalog":
            frame.select(sku=pl.row_index(), name="sku", cost="amount").write_csv(path)


def reading(kind, rows, stopwatch):
    def read():
        if kind == "catalog":
            return master.load(MasterSettings(catalog=path))
        if kind in ("FIMI", "SPMF", "attributes", "CSV for mine"):
            format, classes = ("attributes", ["verdict"]) if kind == "attributes" else (None, [])
            return baskets.load(sources, FileSettings(), format, classes, quiet)
        classifier = Classifier(Config().classes, MasterData())
        return deque(EventFiles(sources, FileSettings(), (), classifier, quiet), maxlen=0)

    with TemporaryDirectory() as folder:
        write(kind, rows, path := Path(folder, "input.xlsx" if kind == "xlsx" else "input"))
        with find([path]) as sources:
            stopwatch.best(read)
    stopwatch.note = f"{1e6 * stopwatch.cpu_seconds / rows:.2f} µs of CPU a row"


def command(*arguments):
    line = [sys.executable, "-m", "basketwatch", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


def starting(arguments, stopwatch):
    command(*arguments)
    stopwatch.best(lambda: command(*arguments))
    stopwatch.cpu_seconds = 0


def mining(rows, stopwatch):
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "sales.csv")).open("wb") as file:
            for first in range(0, rows, PART):  # In parts, so that the peak is the command's.
                made_up(PART, first).write_csv(file, include_header=not first)
        with stopwatch:
            command("mine", path)
    stopwatch.cpu_seconds = 0
    if stopwatch.peak_bytes > MAX_MINING_BYTES:
        raise AssertionError(f"it took {stopwatch.peak_bytes:,} bytes")


def native_replay(days, stopwatch):
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "events.jsonl")).open("wb") as file:
            file.writelines(encode(event) + b"\n" for event in Chain().events(days))
        with find([path]) as sources:
            run = partial(replay, sources, Path(folder, "out"), Config(), quiet, quiet)
            run()
            events = stopwatch.best(run).tally["used"]
    stopwatch.note = f"{events:,} events, {events / stopwatch.seconds:,.0f} a second"


def real_replay(folder, class_, lines, stopwatch):
    with TemporaryDirectory() as out:
        with stopwatch:
            command("replay", folder, "--class", class_, "--out", out)
        stopwatch.cpu_seconds = 0
        transactions = Path(out, "transactions.jsonl").read_bytes().count(b"\n")
        with Path(out, "patterns.jsonl").open("rb") as snapshots:
            final = json.loads(deque(snapshots, maxlen=1)[0])
    paths = sorted(folder.iterdir())
    expected = recount.expected(lines(paths), final["min_count"], final["min_support"])
    if recount.published(transactions, final) != expected:
        raise AssertionError("the final snapshot differs from an independent count")
    if stopwatch.peak_bytes > MAX_BYTES:
        raise AssertionError(f"it took {stopwatch.peak_bytes:,} bytes")
    stopwatch.note = f"{len(final['patterns']):,} final patterns, equal to an independent count"


def cases(options):
    data = options.data
    yield Case("start: --help", partial(starting, ["--help"]))
    for name in ("groceries.csv", "online-retail/2011-01-04.csv"):
        yield Case(f"start: mine {name}", partial(starting, ["mine", data / name]))
    yield Case("replay of native events", partial(native_replay, 1 if options.quick else 3))
    kinds = ["CSV", "European CSV", "CSV with stray quotes", "Parquet", "xlsx", "reads"]
    kinds += ["JSON lines", "CSV for mine", "FIMI", "SPMF", "attributes", "catalog"]
    for kind in kinds:
        small = 10_000 if options.quick or kind == "xlsx" else 100_000
        for rows in (small, 10 * small):
            yield Case(f"read {kind}, {rows:,} rows", partial(reading, kind, rows))
    for rows in (PART,) if options.quick else (10**6, 10**7):
        yield Case(f"mine {rows:,} rows", partial(mining, rows))
    if not options.quick:
        for name, class_, lines in (
            ("online-retail", "country", recount.online_retail),
            ("complete-journey", "store", recount.complete_journey),
        ):
            yield Case(f"replay of {name}", partial(real_replay, data / name, class_, lines))
