"""How long does a reload take with a million visits in the window, and what does an event wait?

    python scripts/quality/reload.py [--stores N]

Times are this thread's CPU. A step is what the loop of `run` does between two batches of events,
and the longest step is the longest that an event can be held up. It exits with 1 on a miss.
"""

import argparse
import gc
import sys
import time
from dataclasses import replace
from itertools import islice

from msgspec import structs
from targets import exit_status

from basketwatch.engine.configuration import Configuration
from basketwatch.engine.engine import Engine
from basketwatch.engine.settings import EngineSettings
from basketwatch.master.data import Product
from basketwatch.master.settings import ItemSettings
from basketwatch.simulator.chain import Chain

DAYS, WHOLE, STEP = 28, 10.0, 0.1


def timed(engine, action, *arguments):
    began = time.thread_time()
    action(*arguments)
    engine.take()
    engine.ledger.changes()
    return time.thread_time() - began


def reloads(arguments):
    """A reload takes under 10 s, and holds no event up for more than 100 ms."""
    chain, settings = Chain(0, arguments.stores, shoppers=75, reads=False), EngineSettings()
    engine, events = Engine(settings, chain.master, []), chain.events(DAYS)
    engine.hold_snapshots = True
    while batch := list(islice(events, 5000)):
        timed(engine, engine.feed, batch)
    gc.freeze()
    master = replace(chain.master, products=chain.master.products | {"new": Product("new")})
    by_style = structs.replace(settings, items=ItemSettings(level="style"))
    for change, new in ("a new product", settings), ("another level", by_style):
        configuration = Configuration(new, master)
        assert configuration.digests  # `run` works these out on another thread.
        steps = [timed(engine, engine.reload, configuration)]
        while engine.settling:
            steps.append(timed(engine, engine.settle))
        yield (
            sum(steps) < WHOLE and max(steps) < STEP,
            f"{change}, {sum(map(len, engine.scopes.values())):,} visits: {sum(steps):.1f} s in "
            f"{len(steps):,} steps, the longest {1000 * max(steps):.0f} ms",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stores", type=int, default=610)
    return exit_status([reloads], parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
