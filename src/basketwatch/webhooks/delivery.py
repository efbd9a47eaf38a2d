"""The posts of one process, or of one task of a group, as part of its checkpoints."""

import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Self

from msgspec import DecodeError, json, msgpack

from basketwatch.alerts.alert import Alert
from basketwatch.ledger import Change, Ledger
from basketwatch.settings import MINUTE
from basketwatch.webhooks.backlog import Backlog
from basketwatch.webhooks.endpoint import Endpoint
from basketwatch.webhooks.settings import WebhookSettings

_KIND = "webhook"
_WITHHELD = "withheld alert"
_CLOSING = 5.0
_RECENT = 15 * MINUTE
"""An alert that is no older than this is about the present, however much input waits."""


class Webhooks:
    """The endpoints of a process."""

    def __init__(self, settings: Sequence[WebhookSettings]) -> None:
        self.endpoints = [Endpoint(each, number) for number, each in enumerate(settings)]

    def tally(self) -> Counter[str]:
        """Count the alerts "delivered", "held" back for a summary, or "failed" for good."""
        total: Counter[str] = Counter()
        for endpoint in self.endpoints:
            total.update(endpoint.tally)
        return total


class Delivery:
    """A context manager, which posts what `ledger` holds and what checkpoints add.

    For each checkpoint, call `checkpoint`, store what it returns, and then call `committed`. To
    stop, make a `last` checkpoint, call `drain`, and make one more if there is `news`.
    """

    def __init__(self, webhooks: Webhooks, ledger: Ledger) -> None:
        self._ledger = ledger
        self._backlogs: dict[str, Backlog] = {}
        self._withheld = dict(ledger.table(_WITHHELD, "", Alert))
        """By id, the alerts of the past that have not ended yet."""
        self._was_behind = False
        """The checkpoint in which the present is reached may hold the past's last alerts."""
        seen: Counter[str] = Counter()
        for endpoint in webhooks.endpoints:
            # Posts belong to an address, wherever it stands in the config, and go to no other.
            seen[address := _address(endpoint)] += 1
            owner = f"{address}-{seen[address]}"
            self._backlogs[owner] = Backlog(endpoint, ledger.table(_KIND, owner, bytes))

    def __enter__(self) -> Self:
        for backlog in self._backlogs.values():
            backlog.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for backlog in self._backlogs.values():
            backlog.close(abandon=True)

    @property
    def news(self) -> bool:
        """Whether a checkpoint should come at once: a post has gone out, or a summary is due."""
        return any(backlog.news for backlog in self._backlogs.values())

    @property
    def withholding(self) -> bool:
        """Whether alerts wait for a checkpoint that is not `behind`."""
        return bool(self._withheld)

    def checkpoint(
        self, records: Iterable[object], *, last: bool = False, behind: bool = False
    ) -> list[Change]:
        """Queue the alerts among these records, and return the changes to store with them.

        While the input is `behind`, an old alert is withheld. It is posted only if it is still
        firing at the present. The end of an alert that has been posted is always posted.
        """
        before, withheld, alerts = self._withheld.copy(), self._withheld, []
        for alert in (one for one in records if self._backlogs and isinstance(one, Alert)):
            if alert.state == "resolved":
                alerts += [] if withheld.pop(alert.id, None) else [alert]
            elif (behind or self._was_behind) and alert.time.timestamp() < time.time() - _RECENT:
                withheld[alert.id] = alert
            else:
                alerts.append(alert)
        if not behind:
            alerts, withheld = [*withheld.values(), *alerts], {}
        self._withheld, self._was_behind = withheld, behind
        changes = [Change(_WITHHELD, "", id, None) for id in before.keys() - withheld.keys()]
        changes += [
            Change(_WITHHELD, "", id, msgpack.encode(withheld[id]))
            for id in withheld.keys() - before.keys()
        ]
        for owner, backlog in self._backlogs.items():
            backlog.offer(alerts)
            changes += [Change(_KIND, owner, *row) for row in backlog.changes(last=last).items()]
        return changes

    def committed(self) -> None:
        for backlog in self._backlogs.values():
            backlog.committed()

    def drain(self) -> None:
        """Give what is waiting a few seconds to go out. The rest stays for the next start."""
        deadline = time.monotonic() + _CLOSING
        for backlog in self._backlogs.values():
            backlog.close()
        for backlog in self._backlogs.values():
            backlog.thread.join(max(deadline - time.monotonic(), 0))

    def inherit(self, spool: Path, interrupted: Sequence[object]) -> None:
        """Take over, once, from version 0.1.0, which queued posts in files after each commit.

        `interrupted` is the alerts of a commit that it may not have got as far as queueing.
        """
        inherited = self._ledger.table("inherited", _KIND, bool)
        if inherited:
            shutil.rmtree(spool, ignore_errors=True)
            return
        inherited[""] = True
        for backlog in self._backlogs.values():
            endpoint = backlog.endpoint
            waiting = _spooled(spool / f"{endpoint.number}-{_address(endpoint)}")
            backlog.restore(waiting)
            backlog.offer(a for a in interrupted if isinstance(a, Alert) and a not in waiting)


def _address(endpoint: Endpoint) -> str:
    return blake2b(endpoint.settings.url.value.encode(), digest_size=8).hexdigest()


def _spooled(folder: Path) -> list[Alert]:
    found = []
    for file in folder.glob("*"):
        with suppress(DecodeError):  # a crash cut it short, so its commit was interrupted
            found.append(json.decode(file.read_bytes(), type=tuple[int, Alert]))
    return [alert for _, alert in sorted(found, key=lambda entry: entry[0])]
