"""`basketwatch demo`."""

import signal
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Annotated

import typer

from basketwatch.cli.terminal import console, plain, progress, say, table

if TYPE_CHECKING:
    from basketwatch.alerts.alert import Alert
    from basketwatch.engine.snapshot import Pattern
    from basketwatch.web.monitor import Monitor

_THEMES = 6


def demo(
    duration: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="Stop after this long live, not at Ctrl-C."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the dashboard.")] = 8750,
) -> None:
    """Run simulated stores through the whole engine, with the dashboard. Needs no Kafka."""
    from basketwatch.commands.demo import PAST, SPEED, STORES, started

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), started(port) as running:
        monitor, url = running.services.monitor, str(running.services.url)
        if port and not url.endswith(f":{port}/"):
            say(f"Port {port} is not free, so the dashboard is on another.", "yellow")
        _print(f"Dashboard: {url}", "bold")
        with progress(f"Simulating {PAST.days} days in {STORES} stores") as done:
            running.catch_up(done)
        _summarise(monitor)
        _print(f"\nLive at {url}, at {SPEED} times real time. Ctrl-C stops.", "bold")
        for alert in running.play(inf if duration is None else duration):
            _print_alert(alert)
    _print("\nStopped. To see your own data: basketwatch replay FILE --out DIR")


def _summarise(monitor: "Monitor") -> None:
    (last,) = monitor.snapshots.values()
    snapshot = last.snapshot
    _print(
        f"\n{monitor.figures.tally['used']:,} RFID reads and receipts made "
        f"{snapshot.transactions:,} visits, with {last.pattern_count:,} patterns "
        f"in {len(snapshot.themes)} themes.\n"
    )
    rows = []
    for theme in snapshot.themes[:_THEMES]:
        members = [snapshot.patterns[member] for member in theme.members]
        best = max(members, key=_leads_to_another_sale)
        for rule in best.rules[:1]:
            rows.append((rule.sentence, best.count, f"{rule.confidence:.0%}", f"{rule.lift:.0f}x"))
    console().print(table("Top themes", ["Rule", "Visits>", "Confidence>", "Lift>"], rows))
    _print("The newest alert of each kind", "bold")
    newest = {standing.alert.kind: standing.alert for standing in monitor.alerts.active()[::-1]}
    for alert in sorted(newest.values(), key=lambda alert: alert.time):
        _print_alert(alert)


def _leads_to_another_sale(pattern: "Pattern") -> bool:
    return bool(pattern.tried and pattern.items) and set(pattern.tried).isdisjoint(pattern.items)


def _print_alert(alert: "Alert") -> None:
    firing = alert.state == "firing"
    label = plain(alert.kind if firing else "resolved", "yellow" if firing else "green")
    console().print(plain(f"{alert.time:%a %H:%M}", "dim"), label, plain(alert.message))


def _print(message: str, style: str = "") -> None:
    console().print(plain(message, style), soft_wrap=True)
