"""The monitor's figures, for Prometheus."""

import time
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from basketwatch.alerts.alert import KINDS
from basketwatch.web.monitor import OUTCOMES, Monitor


def registry(monitor: Monitor) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(_MonitorCollector(monitor))
    ProcessCollector(registry=collectors)
    return collectors


class _MonitorCollector(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        yield from self._input()
        yield from self._windows()
        yield from self._snapshots()
        yield from self._alerts()

    def _alerts(self) -> Iterator[Metric]:
        monitor = self._monitor
        yield _by("kind", "alerts_total", "Alerts fired", _every_kind(monitor.alerts.fired))
        yield _by("kind", "alerts_active", "Alerts not yet resolved", _every_kind(monitor.active))
        yield _by("outcome", "webhooks_total", "Alerts handed to webhooks", monitor.webhooks())

    def _input(self) -> Iterator[Metric]:
        monitor = self._monitor
        yield _one("ready", "1 while events are being read and published", monitor.progress.ready)
        yield _one("lag_messages", "Messages in Kafka that are not yet read", monitor.progress.lag)
        yield _by("stage", "tasks", "Tasks that this worker is running", monitor.tasks)
        outcomes = OUTCOMES if monitor.counts_events else ()
        events = {outcome: monitor.figures.tally.get(outcome, 0) for outcome in outcomes}
        yield _by("outcome", "events_total", "Events read", events)
        yield _one("transactions_total", "Transactions published", monitor.transactions)
        yield _one("rejects_total", "Rejects published", monitor.rejected)

    def _windows(self) -> Iterator[Metric]:
        windows, stores = self._monitor.figures.windows.items(), self._monitor.stores
        sizes = {scope: window.transactions for scope, window in windows}
        yield _by("scope", "window_transactions", "Transactions in the window", sizes)
        times = {scope: window.time for scope, window in windows if window.time}
        yield _by("scope", "window_time_seconds", "The window's event time", times)
        floors = {scope: window.floor for scope, window in windows}
        yield _by("scope", "floor", "The least count that the closed table holds", floors)
        yield _one("min_count", "The configured floor", self._monitor.settings.mining.min_count)
        fittings = {one.store: one.fittings for one in stores}
        yield _by("store", "fittings", "Fittings in the window", fittings)
        matched = {one.store: one.matched for one in stores}
        yield _by("store", "fittings_matched", "Fittings that a receipt claimed", matched)

    def _snapshots(self) -> Iterator[Metric]:
        last = self._monitor.snapshots.copy().items()
        counts = {scope: one.pattern_count for scope, one in last}
        yield _by("scope", "snapshot_patterns", "Patterns in the last snapshot", counts)
        raised = {scope: one.snapshot.raised for scope, one in last}
        yield _by("scope", "snapshot_raised", "1 if it had to raise a threshold", raised)
        ages = {scope: time.monotonic() - one.received for scope, one in last}
        yield _by("scope", "snapshot_age_seconds", "Wall time since it was published", ages)


def _every_kind(counts: Mapping[str, int]) -> dict[str, int]:
    return {kind: counts.get(kind, 0) for kind in KINDS}


def _family(name: str, meaning: str, labels: list[str]) -> CounterMetricFamily | GaugeMetricFamily:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    return kind(f"basketwatch_{name}", meaning, labels=labels)


def _one(name: str, meaning: str, value: float) -> Metric:
    family = _family(name, meaning, [])
    family.add_metric([], value)
    return family


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = _family(name, meaning, [label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
