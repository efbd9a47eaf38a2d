"""A change in what sells together is no news if the retailer's own promotion has caused it."""

from datetime import date, timedelta

from msgspec import structs

from basketwatch.alerts.alert import Alert
from basketwatch.master.classes import Classifier

_NEW_FOR = timedelta(days=14)
"""A promotion that has run for longer is the baseline, and explains no further rise."""
_LINGERS = 4
"""A combination can be found to have faded for this many recent periods after it stopped."""


def explained(classifier: Classifier, alert: Alert) -> Alert:
    """Add the promotion that explains a pattern alert, if there is one, to its text and figures.

    A promotion of one of the items explains a rise while it is new, and a fall once it has ended.
    An alert about several stores needs one in at least half as many.
    """
    if not alert.kind.startswith("pattern_"):
        return alert
    now = alert.time.astimezone(classifier.timezone(alert.store or ""))
    is_rise = alert.kind == "pattern_emerged"
    recent = timedelta(seconds=float(alert.figures["recent_seconds"]))
    since = now - recent * (1 if is_rise else _LINGERS)
    found = [
        one
        for one in classifier.calendar.promotions(
            alert.store, [*alert.items, *alert.tried], since.date(), now.date()
        )
        if (now.date() - one.first <= _NEW_FOR if is_rise else one.last < now.date())
    ]
    stores = {store for one in found for store in one.stores}
    in_enough = 2 * len(stores) >= int(alert.figures["stores"])
    if not found or not (alert.store or in_enough or any(not one.stores for one in found)):
        return alert
    cause = max(found, key=lambda one: (bool(one.items), one.first, one.name))
    days = " to ".join(map(_day, dict.fromkeys((cause.first, cause.last))))
    name = f'promotion "{cause.name}"' if cause.name else "promotion"
    subject = f"The {name}" if is_rise else f"The end of the {name}"
    return structs.replace(
        alert,
        message=f"{alert.message} {subject} ({days}) explains this.",
        figures=alert.figures | {"promotion": cause.name or days},
    )


def _day(day: date) -> str:
    return f"{day.day} {day:%b}"
