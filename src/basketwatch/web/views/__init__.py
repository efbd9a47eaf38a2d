"""The page's views. Each is a function from a `Subject`, the selected visits, to JSON."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from basketwatch.web.views import alerts, comparisons, fittings, health, lookup, patterns, rooms
from basketwatch.web.views.subject import Document, Subject
from basketwatch.web.views.totals import today, totals
from basketwatch.web.views.value import value


class ViewKind(NamedTuple):
    figures: Callable[[Subject], Document]
    ignores: tuple[Literal["period", "level", "product"], ...] = ()
    """The parts of the filter that cannot apply. The page says so beside the figures."""
    follows: Literal["visits", "clock", "nothing"] = "visits"
    """What its answer is counted again for. With "nothing" it is counted for each request."""


VIEWS = {
    "totals": ViewKind(totals, ("level",)),
    "today": ViewKind(today, ("level",)),
    "rooms": ViewKind(rooms.rooms, ("period", "level", "product"), "nothing"),
    "gaps": ViewKind(comparisons.gaps),
    "changes": ViewKind(comparisons.changes),
    "patterns": ViewKind(patterns.patterns),
    "fittings": ViewKind(fittings.fittings),
    "poor-fits": ViewKind(comparisons.poor_fits),
    "fitting-kinds": ViewKind(fittings.fitting_kinds, ("level", "product")),
    "value": ViewKind(value),
    "lookup": ViewKind(lookup.lookup, ("level", "product")),
    "active-alerts": ViewKind(alerts.active, ("period", "level"), "nothing"),
    "resolved-alerts": ViewKind(alerts.resolved, ("level",), "clock"),
    "matches": ViewKind(health.matches, ("level", "product")),
    "rejects": ViewKind(health.rejects, ("level", "product"), "clock"),
}
