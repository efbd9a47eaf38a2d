"""The engine that `run`, `replay` and `demo` drive: three stages, and what flows between them.

events ─► assembly ─┬─► observations ─► the stores' rules ─► alerts
                    ├─► transactions ─► scopes ─► alerts, snapshot jobs
                    └─► visits, transactions and rejects, to be published
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from math import inf
from operator import attrgetter

from basketwatch.alerts.alert import Alert, Standing
from basketwatch.alerts.guard import Guard
from basketwatch.engine.alerting import Alerting
from basketwatch.engine.configuration import Configuration
from basketwatch.engine.output import Reject, Transaction, rejects_of
from basketwatch.engine.scopes import Scopes
from basketwatch.engine.settings import EngineSettings
from basketwatch.engine.snapshot_job import SnapshotJob
from basketwatch.engine.store_alerts import StoreAlerts
from basketwatch.events.types import Decoded
from basketwatch.ledger import Change, Ledger
from basketwatch.master.data import MasterData
from basketwatch.settings import DAY
from basketwatch.visits.assembly import Assembly, Pieces
from basketwatch.visits.context import Assembled, Context
from basketwatch.visits.observations import Observation
from basketwatch.visits.records import (
    Add,
    Cancelled,
    Occupancy,
    Record,
    Refusal,
    Retract,
    Visit,
    Watermark,
)

Output = Visit | Cancelled | Transaction | Retract | Alert | SnapshotJob | Reject
Forward = Callable[["Engine", Record], None]
"""It is told the engine, since one that resumes may forward records before it has been made."""

_COUNT_REACH = 300 * DAY
"""A window of N transactions reaches back at most this far for a late one."""
_MOST_RECORDS = 4_000
"""The scopes are given at most about so many at once."""


class Engine:
    """It does no I/O and reads no clock, and is not safe to use from two threads at once.

    `stored` is the rows of earlier checkpoints; with None, no changes are kept for later ones.
    `every` is the time between snapshots where the settings give none.
    With `forward`, what the scopes would be given goes there, for `apply` of another engine.
    """

    def __init__(
        self,
        settings: EngineSettings,
        master: MasterData,
        stored: Iterable[Change] | None = None,
        every: float = DAY,
        forward: Forward | None = None,
    ) -> None:
        self._adopt(configuration := Configuration(settings, master))
        self.ledger = Ledger(stored)
        self.notes: list[str] = configuration.warnings
        self._tallies = self.ledger.mutable("tally", "", dict[str, int])
        self.tally = self._tallies[""] = Counter(self._tallies.get("", {}))
        """Events that were used, duplicate, ignored and rejected, and what was left out of them."""
        self.guard = Guard(self.tally)
        self.answers = 0
        """Acknowledgements and snoozes: the only changes to the state that no input causes."""
        self._output: list[Output] = []
        self._raised: list[Alert] = []
        self._records: list[Record] = []
        self._refusals: list[tuple[int, str]] = []
        self._refused_later: list[tuple[str, str, None, str | None]] = []
        self._assembled: list[Assembled] = []
        self._pass_on = partial(forward, self) if forward else self._records.append
        configuration.refuse_a_change_with_the_upgrade(self.ledger)
        self._alerting = Alerting(settings, self.ledger, self.guard)
        shared = self.catalog, self.classifier, self.ledger
        self.scopes = Scopes(settings, *shared, every, self._alerting, self.guard)
        self.assembly = Assembly(self._context(configuration), _reach(settings))
        self.store_alerts = StoreAlerts(self.assembly.stores, self._alerting, self._raised.append)
        if stored is not None:
            self._follow(configuration, at_start=True)

    @property
    def hold_snapshots(self) -> bool:
        """While True, a snapshot that is due waits, and gives way to any later one."""
        return self.scopes.hold_snapshots

    @hold_snapshots.setter
    def hold_snapshots(self, hold: bool) -> None:
        self.scopes.hold_snapshots = hold

    @property
    def settling(self) -> bool:
        """Whether the window is being derived again. Each `feed` and `settle` does a slice."""
        return self.assembly.settling

    def feed(
        self, decoded: Iterable[Decoded], not_after: float = inf, source: Callable[[int], str] = str
    ) -> list[tuple[int, str]]:
        """Take events, and return the position and reason of each one that is refused.

        One that is refused only later is a `Reject` in the output, under its position's `source`.
        """
        self._run(self.assembly.feed(decoded, not_after, source))
        self.settle()
        refusals, self._refusals = sorted(self._refusals), []
        return refusals

    def tick(self, seconds: float) -> None:
        """This much time has passed with the input caught up."""
        self._run(self.assembly.tick(seconds))

    def finish(self) -> None:
        """The input has ended: close every visit, and snapshot the final window."""
        self._run(self.assembly.finish())

    def follow(self, store: str, device: str, time: float) -> None:
        """A store that another engine assembles has had an event at this time."""
        self._run(self.assembly.follow(store, device, time))
        if not device:
            self.store_alerts.follow_tills(store, time)

    def follow_tags(self, store: str, time: float, left: list[str], returned: list[str]) -> None:
        """Such a store has sold these tags or seen them leave, and has taken those back."""
        self.store_alerts.follow_tags(store, min(time, self.assembly.present), left, returned)

    def apply(self, records: Iterable[Record]) -> None:
        """Mine records that another engine assembled."""
        self._output += self.scopes.apply(records)

    def reload(self, configuration: Configuration) -> list[str]:
        """Run under another config and master data, and return what there is to say of them.

        Raises ValueError, and changes nothing, if the window's money could not be added up.
        """
        self._follow(configuration, at_start=False)
        return self.notes

    def settle(self) -> None:
        if self.assembly.settling:
            self._run(self.assembly.settle())

    def take(self) -> list[Output]:
        """Give the output since the last call."""
        output, self._output = self._output, []
        if self._refused_later:
            output += rejects_of(self._refused_later)
            self._refused_later.clear()
        return output

    def occupancy(self) -> list[Occupancy]:
        """Describe each store's fitting rooms, if they have changed since the last call."""
        return self.assembly.stores.occupancy()

    def active_alerts(self) -> list[Standing]:
        """List the alerts that are firing, newest first."""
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

    def _adopt(self, configuration: Configuration) -> None:
        self.settings, self.master = configuration.settings, configuration.master
        self.catalog, self.classifier = configuration.catalog, configuration.classifier

    def _context(self, new: Configuration) -> Context:
        shared = self.ledger, self.tally, self._assembled
        return Context(new.settings, new.catalog, new.classifier, *shared)

    def _follow(self, new: Configuration, *, at_start: bool) -> None:
        """Bring the stages, and what they have stored, into line with a configuration."""
        difference = new.compare(self.ledger)
        context = self.assembly.stores.context if at_start else self._context(new)
        changed = difference.products, difference.transactions
        pieces = list(self.assembly.reconfigure(context, _reach(new.settings), *changed))
        if not at_start:
            self._adopt(new)
            self._alerting.settings = new.settings
            self.store_alerts.reconfigure()
            self.scopes.reconfigure(new.settings, new.catalog, new.classifier)
        self.notes = difference.notes + new.warnings
        new.store(self.ledger)
        self._run(iter(pieces))

    def _run(self, pieces: Pieces) -> None:
        """Pass each record that assembly gives to the stage, or the output, that it is for."""
        output, observe, mine = self._output, self.store_alerts.observe, self._pass_on
        for piece in pieces:
            for record in piece:
                if type(record) is Visit:
                    output.append(record)
                elif type(record) is Add:
                    if not record.amends:
                        output.append(Transaction.of(record))
                    mine(record)
                elif isinstance(record, Observation):
                    observe(record)
                elif isinstance(record, Visit | Cancelled):
                    output.append(record)
                elif isinstance(record, Refusal):
                    self._refuse(record)
                else:
                    if isinstance(record, Watermark):
                        self._reach(record)
                    elif isinstance(record, Retract):
                        output.append(record)
                    mine(record)
        self._mine()

    def _refuse(self, refusal: Refusal) -> None:
        if refusal.position is None:
            self._refused_later.append((refusal.source, refusal.reason, None, refusal.store))
        else:
            self._refusals.append((refusal.position, refusal.reason))

    def _reach(self, watermark: Watermark) -> None:
        if watermark.final:
            self.store_alerts.finish()
        else:
            self.store_alerts.advance()
        extent = self.settings.mining.extent
        is_counted = isinstance(extent, int)
        if is_counted or len(self._records) > _MOST_RECORDS:
            self._mine()
        if is_counted:
            horizon = min((scope.horizon for scope in self.scopes.values()), default=-inf)
        else:
            horizon = self.assembly.now - extent
        if self.assembly.forget(horizon, keep=self.store_alerts):
            self.store_alerts.drop_forgotten()

    def _mine(self) -> None:
        """Give the scopes their records, and put out both stages' alerts in the order of time."""
        alerts, jobs = self._raised, []
        for result in self.scopes.apply(self._records) if self._records else ():
            if isinstance(result, Alert):
                alerts.append(result)
            else:
                jobs.append(result)
        self._records.clear()
        if alerts or jobs:
            self._output += [*sorted(alerts, key=attrgetter("time")), *jobs]
            alerts.clear()


def _reach(settings: EngineSettings) -> float:
    extent = settings.mining.extent
    return _COUNT_REACH if isinstance(extent, int) else extent + 2 * DAY
