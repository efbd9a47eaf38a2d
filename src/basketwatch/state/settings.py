"""The config of checkpoints."""

from pathlib import Path

from basketwatch.settings import Section


class StateSettings(Section):
    directory: Path | None = None
    """By default beside the config file, and named after the daemon: "basketwatch-state"."""
