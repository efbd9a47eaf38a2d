"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import atexit
import gc
import sys
from io import TextIOWrapper

import typer

from basketwatch.cli import check, demo, init, mine, replay, report, run, send, summarize
from basketwatch.cli.terminal import announce_compiling, say

app = typer.Typer(
    help="Live characteristic patterns and alerts from RFID reads and POS receipts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    run.run,
    replay.replay,
    report.report,
    mine.mine,
    summarize.summarize,
    send.send,
    init.init,
    check.check,
):
    app.command()(command)


def main() -> None:
    """Run a command. A user's mistake ends in one message and status 1, not a traceback."""
    # By default, a quarter of a short run goes on looking for cycles among numba's modules.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    announce_compiling()
    try:
        app()
    except (ValueError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        say(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}", "red")  # type: ignore[union-attr]
        sys.exit(1)
