"""An engine whose alerts are kept, and streams of ordinary trade to disturb."""

from random import Random

from basketwatch.alerts.alert import Alert
from basketwatch.engine.engine import Engine
from tests.visits.scenes import NO_MASTER, Disk, configured, sale

MINUTE, HOUR, DAY = 60, 3600, 86400


class Watcher:
    """By default the closed table is empty: only `high_value` reads it."""

    def __init__(self, master=NO_MASTER, mining=None, classes=None, **alerts):
        mining = {"min_count": 10**6} | (mining or {})
        self.settings = configured(alerts=alerts, mining=mining, classes=classes or {})
        self.master, self.disk, self.alerts = master, Disk(), []
        self.idles = True
        self._start()

    def _start(self):
        self.engine = Engine(self.settings, self.master, self.disk.rows())
        self.engine.hold_snapshots = True

    def restart(self):
        self.disk.store(self.engine.ledger)
        self._start()

    def feed(self, events):
        """A second of idle time follows, after which nothing is held to have its date judged."""
        assert self.engine.feed(events) == []
        if self.engine.assembly.undecided and self.idles:
            self.engine.tick(1)
        return self._take()

    def idle(self, seconds):
        self.engine.tick(0)
        self.engine.tick(seconds)
        return self._take()

    def finish(self):
        self.engine.finish()
        return self._take()

    def _take(self):
        self.alerts += [record for record in self.engine.take() if isinstance(record, Alert)]
        return self

    def fired(self, kind=None):
        return [a for a in self.alerts if a.state == "firing" and kind in (None, a.kind)]

    def story(self):
        return [(alert.kind, alert.state) for alert in self.alerts]


def trade(days, per_day=60, store="ginza", first_day=0, seed=0):
    """Baskets of three of 40 items, evenly over the ten hours after each day's start."""
    random = Random(f"{seed} {store} {first_day}")
    return [
        sale(
            f"r-{day}-{number}",
            day * DAY + number * 10 * HOUR / per_day,
            *(f"item-{item}" for item in random.sample(range(40), 3)),
            store=store,
        )
        for day in range(first_day, first_day + days)
        for number in range(per_day)
    ]


def repeats(count, start, *items, store="ginza", every=20 * MINUTE, **fields):
    return [
        sale(f"{items}-{start}-{n}", start + 1 + n * every, *items, store=store, **fields)
        for n in range(count)
    ]
