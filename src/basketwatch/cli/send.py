"""`basketwatch send`."""

from datetime import UTC, datetime, timedelta
from math import ceil
from pathlib import Path
from typing import Annotated

import typer

from basketwatch.cli import reading
from basketwatch.cli.patterns import counted
from basketwatch.cli.terminal import console, plain, progress, say


def send(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config, in TOML.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE", help="As for `replay`. With none, simulated stores."),
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(metavar="N", min=0.01, help="Pace events at N times their real speed."),
    ] = None,
    partitions: Annotated[
        int, typer.Option(metavar="N", min=1, help="Those of each topic that has to be created.")
    ] = 6,
    days: Annotated[
        float, typer.Option(metavar="N", min=0.01, max=3650, help="Simulated, up to yesterday.")
    ] = 1,
    stores: Annotated[int, typer.Option(metavar="N", min=1, help="Simulated.")] = 6,
    seed: Annotated[int, typer.Option(metavar="N", help="The simulator's.")] = 0,
    basket: reading.Basket = None,
    item: reading.Item = None,
    columns: reading.Columns = None,
    encoding: reading.Encoding = None,
    separator: reading.Separator = None,
    decimal: reading.DecimalMark = None,
    dates: reading.Dates = None,
    sheet: reading.Sheet = None,
) -> None:
    """Send files of events or line items, or simulated stores, to the config's input topics."""
    from basketwatch.commands.send import Shipment
    from basketwatch.config import load
    from basketwatch.files import master
    from basketwatch.files.events import EventFiles, find
    from basketwatch.master.classes import Classifier
    from basketwatch.simulator.chain import Chain

    spelling = {"encoding": encoding, "separator": separator, "decimal": decimal}
    roles = reading.named(basket, item, columns)
    settings = load(config, reading.overrides(roles, **spelling, dates=dates, sheet=sheet))
    with progress("Sending") as advance:
        shipment = Shipment(settings, advance)
        if files:
            classifier = Classifier(settings.classes, master.load(settings.master, reading.note))
            with find(files) as sources:
                read = EventFiles(
                    sources, settings.files, settings.inputs, classifier, reading.note
                )
                shipment.send(shipment.of_files(read), partitions, speed)
        else:
            today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
            chain = Chain(seed, stores, today - timedelta(ceil(days)))
            shipment.send(shipment.of_simulator(chain, days), partitions, speed)

    if shipment.unreadable:
        left_out = counted(shipment.unreadable, "event")
        say(f"Left out {left_out} that could not be read. {shipment.first_unreadable}", "yellow")
    if not shipment.sent:
        raise ValueError("there was no event to send")
    sent = [f"{counted(count, 'message')} to {topic}" for topic, count in shipment.sent.items()]
    console().print(plain(f"Sent {' and '.join(sent)}."), soft_wrap=True)
