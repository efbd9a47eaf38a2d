"""`clock`: a reader's or a till's clock is too far off to be made up for.

Each coat leaves a minute after it is sold, by a door whose clock is an hour fast:

>>> from basketwatch.simulator.scenes import play, reads, sales
>>> play(sales("coat", "600m", times=30), reads("coat", "exit", "661m", times=20))
clock, firing: The clock of reader exit at ginza is about 61 minutes ahead of the tills: one of
  the two is set wrong, or sends that late.
"""

from math import inf

from msgspec import Struct

from basketwatch.alerts import wording
from basketwatch.alerts.alert import Figures
from basketwatch.alerts.lifecycle import Finding, Lifecycle, cause_of
from basketwatch.settings import DAY, MINUTE
from basketwatch.visits.observations import Witness
from basketwatch.visits.skew import FAR, MAX_DEVICES

_REFUSED = 6
"""So many refused dates, in different minutes, are a wrong clock. Fewer are slips."""
_GATHER = 10 * MINUTE
"""An alert waits this long, so that it can name the other antennas of the same reader."""
_SAME_FAULT = 10 * MINUTE
_KEPT = DAY


class Report(Struct, array_like=True, gc=False):
    """What one witness has to say of one device."""

    device: str
    witness: Witness
    offset: float
    last: float
    count: int = 0
    due: float = inf
    """When to raise the alert, unless that has been seen to."""


class Clocks:
    """One store's wrong clocks. Devices that are off by the same time are one alert."""

    def __init__(
        self, store: str, enabled: bool, reports: dict[str, Report], alerts: Lifecycle
    ) -> None:
        self._store, self._enabled, self._reports, self._alerts = store, enabled, reports, alerts

    @property
    def due(self) -> float:
        if not self._reports:
            return inf
        return min(min(report.due, report.last + _KEPT) for report in self._reports.values())

    @property
    def has_reports(self) -> bool:
        return bool(self._reports)

    def is_wrong(self, device: str) -> bool:
        """Whether a device's times cannot be set against the tills'."""
        reports = self._reports
        return bool(reports) and f"arrival {device}" in reports and f"walks {device}" not in reports

    def report(self, device: str, witness: Witness, offset: float | None, now: float) -> None:
        key = f"{witness} {device}"
        report = self._reports.get(key)
        if report and report.due <= now:  # The store's own clock may be standing still.
            report.offset = offset or report.offset
            self._fire(report, report.due)
        if offset is None:
            if report:
                self._end(key, now)
            return
        if report is None:
            if len(self._reports) >= MAX_DEVICES:
                return
            report = Report(device, witness, offset, now)
        elif (now + offset) // MINUTE == (report.last + report.offset) // MINUTE:
            return
        report.count = report.count + 1 if _is_same(offset, report.offset) else 1
        report.offset, report.last = offset, max(now, report.last)
        is_sure = witness != "dates" or report.count >= _REFUSED
        if is_sure and report.due == inf and not self._is_told(report):
            report.due = now + _GATHER
        self._reports[key] = report

    def advance(self, now: float) -> None:
        for key, report in sorted(self._reports.items()):
            if report.due <= now:
                self._fire(report, report.due)
            if report.last + _KEPT <= now:
                self._end(key, report.last + _KEPT)

    def finish(self) -> None:
        for _, report in sorted(self._reports.items()):
            if report.due < inf:
                self._fire(report, report.last)

    def _end(self, key: str, now: float) -> None:
        device = self._reports[key].device
        del self._reports[key]
        if all(report.device != device for report in self._reports.values()):
            message = f"{_named([device])} at {self._store} no longer shows a wrong time"
            self._alerts.resolve(cause_of("clock", device), now, wording.sentence(message))

    def _is_told(self, report: Report) -> bool:
        return any(
            alert.figures["device"] == (report.device or "tills")
            or _is_same(float(alert.figures["offset_seconds"]), report.offset)
            for _, alert in self._alerts.of_kind("clock")
        )

    def _fire(self, report: Report, time: float) -> None:
        report.due = inf
        if not self._enabled or self._is_told(report):
            return
        alike = [other for _, other in sorted(self._reports.items())]
        alike = [other for other in alike if _is_same(other.offset, report.offset)]
        devices = sorted({other.device for other in alike})
        # The first is of the most precise witness.
        offset = next(other.offset for other in alike if other.device == report.device)
        way = f"{wording.span(abs(offset))} {'ahead of' if offset > 0 else 'behind'}"
        if report.witness == "dates":
            effect = f"is {way} the other events, so what it sends is rejected"
        else:
            effect = f"is about {way} the tills: one of the two is set wrong, or sends that late"
        message = wording.sentence(f"{_named(devices)} at {self._store} {effect}")
        figures: Figures = {"device": report.device or "tills", "offset_seconds": round(offset)}
        finding = Finding(message, figures, self._store)
        self._alerts.fire(cause_of("clock", report.device), time, finding)


def _is_same(offset: float, other: float) -> bool:
    """Tills that are days behind the chain are as far behind their readers: that is one fault."""
    if abs(offset) > FAR:
        offset, other = abs(offset), abs(other)
    return abs(offset - other) <= max(_SAME_FAULT, abs(offset) / 30)


def _named(devices: list[str]) -> str:
    readers = [device for device in devices if device]
    names = ["the tills"] * ("" in devices)
    if readers:
        names.append(f"reader {wording.listed(readers)}")
    return f"the clock of {' and of '.join(names)}"
