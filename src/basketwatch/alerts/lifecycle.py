"""The alerts that are firing for one store or one scope."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from math import inf
from typing import Literal, NamedTuple

from msgspec import structs

from basketwatch.alerts.alert import Alert, Figures, Kind, Standing
from basketwatch.ledger import Ledger
from basketwatch.settings import DAY

_SEPARATOR = "\x1f"


class Finding(NamedTuple):
    """What a rule has to say when it fires."""

    message: str
    figures: Figures
    store: str | None = None
    items: Sequence[str] = ()
    tried: Sequence[str] = ()


def cause_of(kind: Kind, *subject: str) -> str:
    """Names what an alert is about. A cause has at most one alert at a time."""
    return _SEPARATOR.join((kind, *subject))


class Lifecycle:
    """Fires each cause once, resolves it once, and then lets it rest.

    An id is a digest of the owner, the cause, the day and how often the cause has fired on that
    day. So it does not depend on which of two nearly simultaneous events came first.
    """

    def __init__(
        self,
        ledger: Ledger,
        side: Literal["store", "scope"],
        owner: str,
        scope: str,
        rest: float,
        emit: Callable[[Alert], None],
        store: str | None = None,
    ) -> None:
        """`store` is the one store of a scope that has no other."""
        self._store = store
        self.explain: Callable[[Alert], Alert] = lambda alert: alert
        """Adds what else is known of an alert's cause, as it fires."""
        self.firing = ledger.table(f"{side} alert", owner, Standing)
        """By cause."""
        self._rests = ledger.table(f"{side} rest", owner, tuple[float, float, int])
        """By cause: when it may fire again, the day on which it last did, and how often then."""
        self._owner, self._scope, self._rest, self._emit = owner, scope, rest, emit

    def of_kind(self, kind: Kind) -> list[tuple[str, Alert]]:
        return sorted((c, s.alert) for c, s in self.firing.items() if s.alert.kind == kind)

    def rests_until(self, cause: str) -> float:
        return self._rests[cause][0] if cause in self._rests else -inf

    def may_fire(self, cause: str, time: float) -> bool:
        return cause not in self.firing and time >= self.rests_until(cause)

    def fire(self, cause: str, time: float, finding: Finding) -> None:
        """Does nothing if the cause is firing, resting or snoozed."""
        if not self.may_fire(cause, time):
            return
        day = time // DAY
        _, last_day, times = self._rests.get(cause, (-inf, day, 0))
        times = times + 1 if day == last_day else 1
        self._rests[cause] = time, day, times
        name = _SEPARATOR.join((self._owner, cause, f"{day:.0f}", str(times)))
        alert = Alert(
            id=blake2b(name.encode(), digest_size=10).hexdigest(),
            kind=cause.partition(_SEPARATOR)[0],
            state="firing",
            time=datetime.fromtimestamp(time, UTC),
            scope=self._scope,
            store=finding.store or self._store,
            items=list(finding.items),
            tried=list(finding.tried),
            message=finding.message,
            figures=finding.figures,
        )
        alert = self.explain(alert)
        self.firing[cause] = Standing(alert)
        self._emit(alert)

    def resolve(
        self, cause: str, time: float, message: str, figures: Figures | None = None
    ) -> None:
        """Does nothing unless the cause is firing. `figures` replace those of the same name."""
        if (standing := self.firing.get(cause)) is None:
            return
        del self.firing[cause]
        alert, snoozed = standing.alert, standing.snoozed_until
        time = max(time, alert.time.timestamp())
        until = max(time + self._rest, snoozed.timestamp() if snoozed else -inf)
        self._rests[cause] = until, *self._rests[cause][1:]
        moment, figures = datetime.fromtimestamp(time, UTC), alert.figures | (figures or {})
        self._emit(
            structs.replace(alert, state="resolved", time=moment, message=message, figures=figures)
        )
        self._forget(time - 2 * DAY)

    def amend(self, id: str, **changes: object) -> bool:
        """Change the standing of an alert. False if it is not firing here."""
        for cause, standing in self.firing.items():
            if standing.alert.id == id:
                self.firing[cause] = structs.replace(standing, **changes)
                return True
        return False

    def _forget(self, before: float) -> None:
        for cause in [c for c, rest in self._rests.items() if rest[0] < before]:
            if cause not in self.firing:
                del self._rests[cause]
