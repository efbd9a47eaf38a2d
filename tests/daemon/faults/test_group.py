"""Three assemblers and two miners do as one process does, through kills, joins and freezes."""

import signal
import time
from collections import Counter
from random import Random

from tests.daemon.broker import wait_until
from tests.daemon.faults.scenario import FULL
from tests.daemon.group import crew

ROLES = {"assembler": 3, "miner": 2}
TASKS = {"assembler": 2 * crew.SHARDS, "miner": crew.SHARDS}
IN_A_COMMIT = ["after send", "after offsets", "before publish", "after publish"]


class Group:
    """Each fault comes just after some input, while it is on its way through the stages."""

    def __init__(self, site, parts):
        self.site, self.parts, self.random = site, iter(parts), Random(2)
        self.workers = {
            role: [crew.start(site, role) for _ in range(n)] for role, n in ROLES.items()
        }
        self.frozen = []

    def send(self):
        crew.send(self.site, next(self.parts))
        time.sleep(self.random.uniform(0, 2 if FULL else 1))

    def kill(self, role):
        self._take(role).kill()

    def stop(self, role):
        self._take(role).stop()

    def join(self, role):
        self.workers[role].append(crew.start(self.site, role))

    def crash(self, role):
        """A worker joins, and kills itself in the middle of a commit."""
        self.kill(role)
        point = f"{self.random.choice(IN_A_COMMIT)} {self.random.randint(2, 6)}"
        crew.start(self.site, role, crash=point).wait(-signal.SIGKILL)

    def freeze(self, role):
        self.frozen.append((role, worker := self._take(role)))
        worker.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        """Once the others have taken over. It still holds its old state, and tries to commit."""
        self.wait_until_shared()
        for role, worker in self.frozen:
            worker.process.send_signal(signal.SIGCONT)
            worker.wait_for("fenced")
            self.workers[role].append(worker)
        self.frozen.clear()

    def refill(self):
        for role, wanted in ROLES.items():
            while len(self.workers[role]) < wanted:
                self.join(role)
            while len(self.workers[role]) > wanted:
                self.stop(role)

    def wait_until_shared(self):
        """Until each task runs on just one worker, and the work is spread."""

        def shared(role):
            assert all(w.alive for w in self.workers[role]), [w.output for w in self.workers[role]]
            held = list(map(crew.tasks, self.workers[role]))
            spread = sum(map(bool, held)) == min(len(held), crew.SHARDS)
            return spread and sum(map(len, held)) == len(set().union(*held)) == TASKS[role]

        wait_until(lambda: all(map(shared, ROLES)), "the workers to share the tasks", 300)

    def _take(self, role):
        busy = wait_until(
            lambda: list(filter(crew.tasks, self.workers[role])), "a worker with tasks"
        )
        self.workers[role].remove(worker := self.random.choice(busy))
        return worker


def rounds():
    """The faults of each round strike together."""
    if not FULL:
        return [[("kill", "miner"), ("freeze", "assembler"), ("join", "miner")]]
    kinds = {"kill": 2, "crash": 2, "freeze": 3, "join": 2, "stop": 1}
    faults = [[(kind, role)] for kind in Counter(kinds).elements() for role in ROLES]
    return Random(1).sample(faults, len(faults))


def test_a_group_gives_what_one_process_gives_through_kills_joins_and_freezes(deploy, tmp_path):
    settings = crew.settings(tmp_path)
    site = deploy(settings, kafka=crew.KAFKA, partitions=0)
    site.create(site.reads, 4)
    site.create(site.receipts, 2)
    backlog, *parts = crew.instalments(2 * len(rounds()) + 1)
    crew.send(site, backlog)

    group = Group(site, parts)
    for faults in rounds():
        group.wait_until_shared()
        group.send()
        for kind, role in faults:
            getattr(group, kind)(role)
        group.send()
        group.thaw()
        group.refill()
    crew.wait_until_settled(site)
    live = crew.alerts(site)
    for role in ROLES:
        for worker in group.workers[role]:
            worker.terminate()
    for role in ROLES:
        for worker in group.workers[role]:
            worker.wait()
        crew.start(site, role, "--until-end").wait()
    single = deploy(settings, inputs=site.inputs)
    single.run_to_end()

    assert site.history() == single.history() != {}
    assert crew.rejects(site) == crew.rejects(single) != []
    finals = crew.final_snapshots(single)
    assert crew.final_snapshots(site) == finals
    assert len(finals) > 1
    assert all(snapshot["patterns"] for snapshot in finals.values())
    alerts = crew.alerts(site)
    assert set(alerts.values()) == {1}
    assert alerts == crew.alerts(single)
    fired = Counter(what for _, state, what in live if state == "firing")
    assert {what: fired[what] for what in crew.planted_alerts() if fired[what] != 1} == {}
    kinds = dict(Counter(kind for kind, *_ in fired.elements()))
    print(f"{len(crew.messages())} messages, {len(site.history())} transactions, alerts: {kinds}")
