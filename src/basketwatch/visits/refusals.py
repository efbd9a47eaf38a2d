"""Why an event's date is refused, in words."""

from datetime import UTC, datetime, timedelta

from basketwatch.settings import DAY
from basketwatch.visits.arrival import Arrival

UNSET = 366 * DAY
"""A device that has no time yet counts from 1970."""
EPOCH = datetime.fromtimestamp(0, UTC)


def wrong_date(arrival: Arrival, present: float, *, is_future: bool) -> str:
    if arrival.time < UNSET:
        fault = "which no working clock gives"
    elif is_future:
        fault = "more than an hour in the future"
    elif arrival.time > present:
        fault = f"while the other events had come to {_utc(present)}"
    else:
        fault = f"which has left the window: the other events have come to {_utc(present)}"
    device = f"reader {arrival.device!r}" if arrival.device else "the till"
    return f"dated {_utc(arrival.time)}, {fault}; check the clock of {device} at {arrival.store!r}"


def _utc(time: float) -> str:
    """A time within a day of the calendar's ends is shown as that end."""
    moment = EPOCH + timedelta(seconds=min(max(time, -62_135_596_800), 253_402_300_799))
    return f"{moment.isoformat(' ', 'minutes')[:16]} UTC"
