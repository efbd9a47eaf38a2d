"""The CPU cost of an event: in one process, and with one and two assemblers beside a miner.

Each side starts, is suspended while a backlog is written, and then works it off. So start-up is
left out, and heartbeats and commits are not. It needs Java, Maven and Linux's /proc.
"""

import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from basketwatch.events.formats.native import encode
from basketwatch.events.types import Read
from basketwatch.simulator.chain import Chain
from benchmarks.harness import Case

sys.path.append(str(Path(__file__).parents[2]))

from tests.daemon.broker import Broker, wait_until
from tests.daemon.deployment import Deployment, sale
from tests.daemon.group import crew

SHARDS = 6
IDLE_SECONDS = 10
LATENESS = 1


def messages(stores, per_message):
    """A day of the chain as (last event, bytes, events). A store's reads go in arrays."""
    waiting = defaultdict(list)
    for event in Chain(seed=1, stores=stores).events(1):
        if type(event) is not Read or per_message == 1:
            yield event, encode(event), 1
            continue
        waiting[event.store].append(event)
        if len(waiting[event.store]) == per_message:
            yield event, encode(waiting.pop(event.store)), per_message


def cpu_seconds(command):
    fields = Path(f"/proc/{command.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def deployed(settings):
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(folder))
        try:
            broker.start()
            settings += '\n[money]\ncurrency = "EUR"\n[mining]\nevery = "7d"'
            options = {"partitions": SHARDS, "kafka": f'shards = {SHARDS}\ntakeover = "5m"'}
            with closing(Deployment(broker, Path(folder, "site"), settings, **options)) as site:
                yield site
        finally:
            broker.kill()


def measure(stores, per_message, assemblers, stopwatch):
    """With no assemblers, it is the single process."""
    with deployed("") as site:
        if assemblers:
            crowd = [crew.start(site, "assembler") for _ in range(assemblers)]
            share = 2 * SHARDS // assemblers
            wait_until(lambda: all(len(crew.tasks(one)) == share for one in crowd), "a share each")
            roles = {
                "assemblers": crowd,
                "miner": [crew.start(site, "miner").wait_for("took over")],
            }
            settle = partial(crew.wait_until_settled, site)
        else:
            roles = {"all": [site.start("run").wait_for("started")]}
            settle = partial(site.wait_until_committed, *roles["all"])

        def spent(work):
            before = {role: sum(map(cpu_seconds, own)) for role, own in roles.items()}
            work()
            return {role: sum(map(cpu_seconds, own)) - before[role] for role, own in roles.items()}

        def signal_all(number):
            for command in (command for own in roles.values() for command in own):
                command.process.send_signal(number)

        def work_off():
            with stopwatch:
                signal_all(signal.SIGCONT)
                settle()

        stream = list(messages(stores, per_message))
        warm_up, backlog = stream[: len(stream) // 10], stream[len(stream) // 10 :]
        site.send((event, value) for event, value, _ in warm_up)
        settle()
        time.sleep(IDLE_SECONDS)  # the first snapshot, for which kernels are loaded
        idle = spent(lambda: time.sleep(IDLE_SECONDS))
        signal_all(signal.SIGSTOP)
        site.send((event, value) for event, value, _ in backlog)
        busy, events = spent(work_off), sum(count for *_, count in backlog)

        stopwatch.cpu_seconds = sum(busy.values())
        stopwatch.note = f"{events:,} events; " + "; ".join(
            f"{role} {busy[role] / events * 1e6:.2f} µs each, {idle[role] / IDLE_SECONDS:.0%} idle"
            for role in roles
        )


def delay(probes, stopwatch):
    """From a receipt to the watch that it sets off, through all three stages, at rest."""
    watches = [f"[[alerts.watch]]\nname = '{n}'\nitems = ['{n}']\ncount = 1" for n in range(probes)]
    with deployed("\n".join([f"[visits]\nlateness = '{LATENESS}s'", *watches])) as site:
        for role in ("assembler", "miner"):
            crew.start(site, role).wait_for("took over")
        began = time.monotonic()

        def sell(item):
            site.produce([sale(item, time.monotonic() - began, [item])])

        sell("first")
        crew.wait_until_settled(site)
        time.sleep(IDLE_SECONDS)
        alerts, delays = site._consumer(), []
        with alerts:
            alerts.assign(site._partitions([f"{site.name}-alerts"]))
            for probe in range(probes):
                sent = time.monotonic()
                sell(str(probe))
                wait_until(lambda: alerts.poll(100), "an alert")
                delays.append(time.monotonic() - sent - LATENESS)
                time.sleep(probe / probes)
    stopwatch.seconds, stopwatch.note = median(delays), f"median; at most {max(delays):.1f} s"


def cases(options):
    for per_message, stores in ((1, 12), (100, 48)):
        side = partial(measure, stores // 4 if options.quick else stores, per_message)
        title = "reads in arrays of 100" if per_message > 1 else "one read a message"
        for assemblers, who in enumerate(["one process", "one assembler", "two assemblers"]):
            yield Case(f"{title}, {who}", partial(side, assemblers))
    yield Case("receipt to alert, beyond lateness", partial(delay, 5 if options.quick else 20))
