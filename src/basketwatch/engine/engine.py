"""The engine that `run`, `replay` and `demo` drive."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import inf

from basketwatch.alerts.alert import Alert, Standing
from basketwatch.alerts.guard import Guard
from basketwatch.alerts.watch import hopeless
from basketwatch.engine import compatibility
from basketwatch.engine.alerting import Alerting
from basketwatch.engine.output import Reject, Transaction, rejects_of
from basketwatch.engine.scopes import Scopes
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.events.types import Decoded
from basketwatch.ledger import Change, Ledger
from basketwatch.master.catalog import Catalog
from basketwatch.master.classes import Classifier
from basketwatch.master.data import MasterData
from basketwatch.settings import DAY
from basketwatch.visits.assembly import Assembly
from basketwatch.visits.context import Context
from basketwatch.visits.records import Add, Record, Retract, Watermark

Output = Transaction | Retract | Alert | SnapshotJob | Reject

_COUNT_REACH = 300 * DAY
"""A window of N transactions reaches back at most this far for a late one."""


class Engine:
    """Assembly joined to mining. It is not safe to use from two threads at once.

    `stored` is the rows of earlier checkpoints; with None, no changes are kept for later ones.
    `every` is the time between snapshots where the settings give none.
    With `forward`, assembly's records go there, to be given to `apply` of another engine.
    """

    def __init__(
        self,
        settings: EngineSettings,
        master: MasterData,
        stored: Iterable[Change] | None = None,
        every: float = DAY,
        forward: Callable[[Record], None] | None = None,
    ) -> None:
        self.settings = settings
        self.ledger = Ledger(stored)
        self.notes = compatibility.check(settings, self.ledger)
        self.catalog = Catalog(settings.items, settings.money, master)
        self.classifier = Classifier(settings.classes, master)
        self.notes += hopeless(settings.alerts.watch, self.catalog, master, master.stores)
        self._tallies = self.ledger.table("tally", "", dict[str, int])
        self.tally = Counter(self._tallies.get("", {}))
        """Events that were used, duplicate, ignored and rejected, and what was left out of them."""
        self.ledger.collectors.append(self._collect_tally)
        self.guard = Guard(self.tally)
        self.answers = 0
        """Acknowledgements and snoozes: the only changes to the state that no input causes."""
        self._output: list[Output] = []
        self._forward = forward
        self._alerting = Alerting(settings, self.ledger, self.guard, self._output.append)
        self.lulls = self._alerting.lulls
        shared = self.catalog, self.classifier, self.ledger
        self.scopes = Scopes(settings, *shared, every, self._alerting, self.guard)
        context, extent = (
            Context(settings, *shared, self.tally, self._assembled),
            settings.mining.extent,
        )
        reach = _COUNT_REACH if isinstance(extent, int) else extent + 2 * DAY
        self.assembly = Assembly(context, self._alerting.store, reach)

    @property
    def hold_snapshots(self) -> bool:
        """While True, a snapshot that is due waits, and gives way to any later one."""
        return self.scopes.hold_snapshots

    @hold_snapshots.setter
    def hold_snapshots(self, hold: bool) -> None:
        self.scopes.hold_snapshots = hold

    def feed(
        self, decoded: Iterable[Decoded], not_after: float = inf, source: Callable[[int], str] = str
    ) -> list[tuple[int, str]]:
        """Take events, and return the position and reason of each one that is refused.

        One that is refused only later is a `Reject` in the output, under its position's `source`.
        """
        return self.assembly.feed(decoded, not_after, source)

    def tick(self, seconds: float) -> None:
        """This much time has passed with the input caught up."""
        self.assembly.tick(seconds)

    def finish(self) -> None:
        """The input has ended: close every visit, and snapshot the final window."""
        self.assembly.finish()

    def take(self) -> list[Output]:
        """The output since the last call, in order."""
        output, refused = self._output.copy(), self.assembly.refused
        if refused:
            output += rejects_of((source, reason, None) for source, reason in refused)
        self._output.clear()
        refused.clear()
        return output

    def apply(self, record: Record) -> None:
        """Mine a record that another engine assembled."""
        self._output += self.scopes.apply([record])

    def active_alerts(self) -> list[Standing]:
        """The alerts that are firing, newest first."""
        return self._alerting.active(self._now)

    def acknowledge(self, id: str) -> bool:
        """Mark an alert as seen to. False if it is not firing."""
        self.answers += 1
        return self._alerting.acknowledge(id)

    def snooze(self, id: str, seconds: float) -> bool:
        """Put an alert aside, and keep its cause from firing anew. False if it is not firing."""
        self.answers += 1
        return self._alerting.snooze(id, seconds, self._now)

    @property
    def _now(self) -> float:
        return max(self.scopes.now, self.assembly.now)

    def _assembled(self, record: Record) -> None:
        if isinstance(record, Add):
            self._output.append(Transaction.of(record))
        elif isinstance(record, Retract):
            self._output.append(record)
        if self._forward:
            self._forward(record)
            return
        self._output += self.scopes.apply([record])
        if isinstance(record, Watermark):
            self.assembly.forget(min((s.horizon for s in self.scopes.values()), default=-inf))

    def _collect_tally(self) -> None:
        if self._tallies.get("") != self.tally:
            self._tallies[""] = dict(self.tally)
