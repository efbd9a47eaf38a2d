"""One seed makes a whole run: the world, its disorder, the batches, idle time and crashes."""

from collections import Counter
from random import Random

from tests.simulation import driver
from tests.simulation.devices import Devices, catalog
from tests.simulation.disorder import Disorder
from tests.simulation.reference import Reference, found
from tests.simulation.world import DAY, World

FULL = {"stores": 3, "days": 4, "hours": 12}


class Run:
    """By default the days are short, so that many seeds can be run."""

    def __init__(self, seed, stores=2, days=2, hours=None):
        hours = hours or (1.5 if seed % 20 == 0 else 0.25)
        self.world = World(Random(f"{seed} world"), stores, days, hours)
        self.devices = Devices(Random(f"{seed} devices"), self.world)
        self.disorder = Disorder(Random(f"{seed} disorder"), self.world, self.devices.messages)
        self.feed, self._random = self.disorder.feed, Random(f"{seed} delivery")
        self.is_live = not self.disorder.in_files and self._random.random() < 0.5
        self._events, self._steps = driver.decoded(self.feed), list(self._batches())
        self._master = driver.master(catalog(self.world.products))
        self.reference = Reference(self.feed)
        self.output = driver.play(self._master, self._events, self._steps)

    def score(self):
        days = Counter({"store-days": len(self.world.stores) * self.world.days})
        return self.reference.score(self.output) + days

    def check(self):
        """What must hold on every seed, however hard it is."""
        output, feed = self.output, self.feed
        assert not [name for name in output.counts if name.startswith("failures")]
        assert output.counts.total() == len(feed)
        assert output.counts["rejected"] == len(output.rejected)
        wrong = {n for n, m in enumerate(feed) if m.misdated or m.body.get("currency") == "USD"}
        assert set(output.rejected) <= wrong, "a good event was rejected"
        if passed := wrong - set(output.rejected):
            assert max(feed[n].stamp for n in passed) < feed[0].time - 300 * DAY
            assert min(passed) < 10, "a wrong date was believed"
        receipts, unsold = found(output)
        receipts = Counter(visit[:3] for visit in receipts.elements() if visit[1] > self._start)
        assert receipts == Counter(visit[:3] for visit in self.reference.receipts.elements())
        if not passed:
            assert output.window == receipts.total() + unsold.total()
        steps = range(1, len(self._steps))
        crashes = {step: self._random.randint(0, min(step, 5)) for step in self._sample(steps, 2)}
        restarted = driver.play(self._master, self._events, self._steps, crashes)
        assert restarted == output, "a restart changed it"

    @property
    def _start(self):
        return self.world.openings()[0] - DAY

    def _sample(self, population, most):
        return self._random.sample(population, min(most, len(population)))

    def _batches(self):
        """Live, there is idle time between messages. A backlog has a moment's, a file none."""
        feed, end = self.feed, 0
        if not (self.is_live or self.disorder.in_files):
            end = self._random.randrange(len(feed) // 8, len(feed) // 2)
            yield end, feed[0].time + 3000 * DAY, 1
        while end < len(feed):
            if self.is_live:
                until = feed[end].arrives + self._random.uniform(2, 20)
                while end < len(feed) and feed[end].arrives <= until:
                    end += 1
                idle = feed[min(end, len(feed) - 1)].arrives - feed[end - 1].arrives
                yield end, feed[end - 1].arrives, idle
            else:
                end += self._random.choice((1, 20, 300, 1000))
                yield end, feed[0].time + 3000 * DAY, 0
