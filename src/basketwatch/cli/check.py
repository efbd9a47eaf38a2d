"""`basketwatch check`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from basketwatch.cli.patterns import counted
from basketwatch.cli.terminal import console, plain, table

if TYPE_CHECKING:
    from basketwatch.commands.check import InputCheck


def check(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config, in TOML.")],
    samples: Annotated[int, typer.Option(min=1, help="Events to show of each input.")] = 5,
    role: Annotated[
        Literal["assembler", "miner", "dashboard"] | None,
        typer.Option(help="Check for this role in a group. By default, for one process."),
    ] = None,
) -> None:
    """Check the config, the topics and the rights, and show how sample messages are understood."""
    from basketwatch.commands import check as checking
    from basketwatch.config import load

    settings = load(config)
    logging.getLogger("basketwatch.sites").disabled = True  # the tables name each unmapped antenna
    findings = checking.check(settings, role)
    show = console().print
    show(plain(f"{config} is sound, and Kafka answers at {', '.join(settings.kafka.servers)}.\n"))
    topics = [
        (i.topic, f"input, {i.format}", f"{i.partitions} partitions" if i.partitions else "missing")
        for i in findings.inputs
    ] + [(topic, "output", state) for topic, state in findings.outputs.items()]
    show(table("Topics", ["topic", "use", "state"], topics))
    for found in findings.inputs:
        if found.partitions:
            _show_input(found, samples)
    for shortfall in findings.shortfalls:
        show(plain(f"warning: {shortfall}", "yellow"))
    for right in findings.missing:
        show(plain(f"missing: {right}", "red"))
    problems = [found.problem for found in findings.inputs if found.problem]
    if findings.missing:
        problems.append(f"this user lacks {counted(len(findings.missing), 'right')} in Kafka")
    else:
        show(plain("This user has every right that `run` needs."))
    if problems:
        raise ValueError("; ".join(problems))


def _show_input(found: "InputCheck", samples: int) -> None:
    show = console().print
    usable = counted(len(found.samples), "usable event")
    title = f"{found.topic}: {usable} in {counted(found.messages, 'message')}"
    if found.samples:
        columns = ["message", "event", "store", "time", "understood as"]
        show(table(title, columns, found.samples[-samples:]))
    else:
        show(plain(f"{title}\n", "bold"))
    if found.unused:
        rows = [(count, *why) for why, count in found.unused.most_common()]
        show(table(f"{found.topic}: not used", ["events>", "outcome", "reason"], rows))
