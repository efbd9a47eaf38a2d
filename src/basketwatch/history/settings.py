"""The config of the history."""

from pathlib import Path

from basketwatch.settings import DAY, Duration, Section

FOLDER = "history"
"""The name of a history within a replay's results or a state directory."""
ABOUT = "about.json"
LOCK = ".lock"
"""The file that a daemon holds in its history."""


class HistorySettings(Section):
    directory: Path | None = None
    """By default "history" in the state directory."""
    keep: Duration = Duration(731 * DAY)
