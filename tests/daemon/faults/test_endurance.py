"""Months of events, and a restart on a large window."""

import os
import re
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Line, Read, Sale
from basketwatch.settings import DAY
from basketwatch.simulator.chain import Chain
from tests.daemon.faults.scenario import only_in_full

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
ROUNDS, DAYS = 10, 100


def visit(number, seconds, random):
    """49 reads of tags that are never seen again, and a receipt. Each visit brings a new item."""
    store, room = f"store-{number % 20}", f"room-{number // 20 % 4}"
    newest = int((seconds - START) / DAY * 30)
    items = [*(f"style-{newest + random.randrange(100)}" for _ in range(2)), f"novelty-{number}"]
    tags = [f"{number:022X}{n:02}" for n in range(3)]
    moments = [datetime.fromtimestamp(seconds + 2 * n, UTC) for n in range(18)]
    reads = [Read(store, moments[0], tags[2], "shelf", "shelf-1", items[2])]
    for moment in moments[1:16]:
        reads += [
            Read(store, moment, t, "fitting", room, i) for t, i in zip(tags, items, strict=True)
        ]
    reads += [Read(store, moments[17], tag, "exit", "door") for tag in tags]
    lines = [Line(item, amount=10, epc=tag) for tag, item in zip(tags, items, strict=True)]
    sale = Sale(f"r-{number}", store, moments[16], lines, customer=f"customer-{number}")
    return [(reads[0], encode(reads)), (sale, encode(sale))]


def resident_bytes(command):
    status = Path(f"/proc/{command.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) << 10


def cpu_seconds(command):
    user, system = Path(f"/proc/{command.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def state_bytes(site, daemon):
    """Measure a copy, since the daemon holds the original."""
    shutil.rmtree(copy := site.folder / "copy", ignore_errors=True)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
    shutil.copytree(site.state, copy)
    daemon.process.send_signal(signal.SIGCONT)
    with closing(sqlite3.connect(copy / "state.sqlite")) as db:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return db.execute(query).fetchone()[0]


@only_in_full
def test_memory_and_state_are_flat_while_the_catalog_keeps_changing(deploy):
    site, random = (
        deploy("[mining]\nwindow = '5d'\nremember = '10d'\nevery = '1d'", partitions=1),
        Random(4),
    )
    visits = 400_000
    daemon, memory, state = site.start("run", fresh=True).wait_for("started"), [], []
    for first in range(0, visits, visits // ROUNDS):
        site.send(
            message
            for number in range(first, first + visits // ROUNDS)
            for message in visit(number, START + number * DAYS * DAY / visits, random)
        )
        site.wait_until_committed(daemon)
        memory.append(resident_bytes(daemon))
        state.append(state_bytes(site, daemon))
        events = (first + visits // ROUNDS) * 50
        print(
            f"{events:,} events: memory {memory[-1] / 1e6:.0f} MB, state {state[-1] / 1e6:.1f} MB"
        )

    print(f"{cpu_seconds(daemon):.0f} s CPU")
    (stopped,) = daemon.stop().entries("stopped")
    assert stopped["events"]["used"] + stopped["undecided"] == visits * 50
    assert max(state[6:]) < 1.1 * max(state[3:6])
    assert max(memory[6:]) < 1.1 * max(memory[3:6])


@only_in_full
def test_a_restart_takes_up_a_large_window(deploy):
    size = 1_000_000
    site = deploy(f"[mining]\nwindow = {size}\nevery = '28d'", partitions=1)
    daemon = site.start("run")
    events = islice(Chain(stores=500, reads=False).events(28), size * 21 // 20 + 200)
    site.send((run[0], encode(run)) for run in iter(lambda: list(islice(events, 100)), []))
    site.wait_until_committed(daemon)
    window = daemon.stop().entries("stopped")[0]["window"]
    assert 0.999 * size <= window <= size  # A void leaves a gap.

    began = time.monotonic()
    daemon = site.start("run", fresh=True).wait_for("started")
    seconds, cpu, memory = time.monotonic() - began, cpu_seconds(daemon), resident_bytes(daemon)
    print(f"restart: {seconds:.1f} s, {cpu:.1f} s CPU, {memory / 1e6:,.0f} MB")
    assert daemon.entries("started")[0]["window"] == window
    assert cpu < 15
