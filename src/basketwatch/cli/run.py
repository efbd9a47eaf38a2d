"""`basketwatch run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def run(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config, in TOML.")],
    role: Annotated[
        Literal["assembler", "miner", "dashboard"] | None,
        typer.Option(help="Be one worker of a group. By default, one process does everything."),
    ] = None,
    until_end: Annotated[
        bool,
        typer.Option(
            "--until-end", help="Stop at the end of the topics, and flush as `replay` does."
        ),
    ] = False,
    history: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE...",
            help="Warm a new daemon up from any files that `replay` reads. They may overlap the "
            "topics, and are ignored once they have been read.",
        ),
    ] = None,
    more_history: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="FILE")] = None,
) -> None:
    """Run the daemon: events from Kafka in; snapshots, alerts and rejects out."""
    from basketwatch.config import load
    from basketwatch.daemon import logs, probes

    if role == "dashboard" and until_end:
        raise ValueError("the dashboard has no end to stop at: leave out --until-end")
    if more_history and not history:
        raise ValueError(f"put `--history` before {more_history[0]}, or leave it out")
    if history and role:
        raise ValueError("`--history` is for one process: for a group, `send` the files first")
    past = [*(history or ()), *(more_history or ())]
    settings = load(config)
    logs.start()
    try:
        with probes.opened(settings.web, worker=role in ("assembler", "miner")) as server:
            from basketwatch.daemon import run as daemon
            from basketwatch.daemon.group import dashboard, worker

            if role is None:
                daemon.run(settings, config, server, past, until_end=until_end)
            elif role == "dashboard":
                dashboard.run(settings, config, server)
            else:
                worker.run(settings, config, role, server, until_end=until_end)
    except (ValueError, OSError) as error:
        logs.error(str(error))
        raise typer.Exit(1) from None
