"""Output that Kafka has already, though the state does not show that it was published."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from datetime import timedelta
from hashlib import blake2b
from itertools import dropwhile
from math import inf

from msgspec import DecodeError, json, structs

from basketwatch.alerts.alert import Alert
from basketwatch.engine.output import Transaction
from basketwatch.engine.snapshot import Snapshot
from basketwatch.kafka.bookmark import Bookmark
from basketwatch.kafka.cluster import Cluster
from basketwatch.kafka.messages import Record, message
from basketwatch.ledger import Ledger
from basketwatch.visits.records import Retract

_TAIL, _WITHHELD = 20_000, 1000
_MAY_RECUR = timedelta(days=1)
"""An alert's id holds its day, so after this long the same alert cannot fire again."""
_ABANDONED = "No longer followed: this alert did not fire again after the state was rebuilt."


class Repeats:
    """A rebuild is silent up to the input that was last committed, which is not quite enough.

    The daemon before it also published what idle time caused, and that time will pass again. So
    the ends of the output topics are read back, and what they hold is not published twice.

    Nor is a snapshot that says the same as the last one, until that is `renew` seconds old.
    `firing` lists the alerts that the engine has firing.
    """

    def __init__(
        self, ledger: Ledger, firing: Callable[[], list[Alert]] = list, renew: float = inf
    ) -> None:
        self._firing, self._renew = firing, renew
        self._withheld: deque[Transaction | Retract] = deque(maxlen=_WITHHELD)
        self._resolved: list[Alert] = []
        self._snapshot_times = ledger.table("published", "snapshot times", float)
        self._snapshots = ledger.table("published", "snapshots", str)
        self._alerts = ledger.table("published", "alerts", bool)
        self._transactions = ledger.table("published", "transactions", bytes)
        self._unresolved = ledger.table("published", "unresolved alerts", Alert)
        """By id, this daemon's own alerts that were read back as firing."""

    def read_back(self, cluster: Cluster) -> None:
        settings, topics = cluster.settings, cluster.settings.outputs
        alerts, transactions = (cluster.tail(topics[o], _TAIL) for o in ("alerts", "transactions"))
        for table in (self._snapshots, self._alerts, self._transactions, self._unresolved):
            for key in list(table):
                del table[key]
        for record in alerts:
            try:
                alert = json.decode(record.value or b"", type=Alert)
            except DecodeError:
                continue
            self._alerts[_alert_key(alert)] = True
            # A topic that the config names may hold the alerts of other daemons too.
            bookmark = Bookmark.on(record)
            own = bookmark.name == settings.name if bookmark else not settings.topics.alerts
            if own and alert.state == "firing":
                self._unresolved[alert.id] = alert
            elif alert.id in self._unresolved:
                del self._unresolved[alert.id]
        for record in transactions:
            self._transactions[(record.key or b"").hex()] = _digest(record.value)

    def withhold(self, output: Iterable[object]) -> None:
        """Note what a silent rebuild has caused."""
        for record in output:
            if isinstance(record, Transaction | Retract):
                self._withheld.append(record)
            elif isinstance(record, Alert) and record.state == "resolved":
                self._resolved += [record] if f"firing {record.id}" in self._alerts else []

    def missed(self, *, whole: bool) -> list[Record]:
        """What the rebuild has caused that Kafka lacks, and that still matters.

        That is the alerts that now fire or have ended. If the input was `whole`, it is also the
        last transactions, back to the oldest that Kafka is seen to hold.
        """
        caused = *self._resolved, *self._firing()
        alerts = [one for one in caused if _alert_key(one) not in self._alerts]
        last = {message(record).key.hex(): record for record in self._withheld if whole}
        keys = dropwhile(lambda key: key not in self._transactions, last)
        absent = [last[key] for key in keys if key not in self._transactions]
        return [*(one for one in absent if isinstance(one, Transaction)), *alerts]

    def abandoned(self, output: Iterable[object]) -> list[Alert]:
        """Resolve the alerts that Kafka shows as firing, and that the engine never will resolve.

        A rebuild from less input, or under other rules, leaves such alerts. Idle time may still
        cause one again, so it stands until a transaction in `output` shows that its day is over.
        """
        if not self._unresolved:
            return []
        now = max((one.time for one in output if isinstance(one, Transaction)), default=None)
        over = [one for one in self._unresolved.values() if now and now - one.time > _MAY_RECUR]
        firing = {one.id for one in self._firing()} if over else set()
        for alert in over:
            del self._unresolved[alert.id]
        return [
            structs.replace(alert, state="resolved", time=now, message=_ABANDONED)
            for alert in over
            if alert.id not in firing
        ]

    def is_new(self, record: Record) -> bool:
        """Call once for each record, in order."""
        if isinstance(record, Alert) and record.id in self._unresolved:
            del self._unresolved[record.id]
        match record:
            case Snapshot():
                return self._is_new_snapshot(record)
            case Alert() if (key := _alert_key(record)) in self._alerts:
                del self._alerts[key]
                return False
            case Transaction() | Retract() if self._transactions:
                encoded = message(record)
                if published := self._transactions.get(key := encoded.key.hex()):
                    del self._transactions[key]
                    return published != _digest(encoded.value)
        return True

    def _is_new_snapshot(self, snapshot: Snapshot) -> bool:
        """An id ends in a digest of all but the time. A final snapshot's time counts too."""
        scope, now = snapshot.scope, time.time()
        same = snapshot.id if snapshot.final else snapshot.id.rpartition("/")[2]
        fresh = now - self._snapshot_times.get(scope, now) < self._renew
        if fresh and self._snapshots.get(scope, "").endswith(same):
            return False
        self._snapshots[scope], self._snapshot_times[scope] = snapshot.id, now
        return True


def _alert_key(alert: Alert) -> str:
    return f"{alert.state} {alert.id}"


def _digest(value: bytes | None) -> bytes:
    return blake2b(value or b"", digest_size=8).digest()
