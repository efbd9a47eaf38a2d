"""The config file: TOML, with environment variables over it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from basketwatch.engine.settings import EngineSettings
from basketwatch.events.formats.settings import InputSettings
from basketwatch.files.settings import FileSettings, MasterSettings
from basketwatch.history.settings import FOLDER, HistorySettings
from basketwatch.kafka.settings import KafkaSettings
from basketwatch.settings import convert_value
from basketwatch.state.settings import StateSettings
from basketwatch.web.settings import WebSettings
from basketwatch.webhooks.settings import WebhookSettings

_OVERRIDE = re.compile(r"BASKETWATCH_(\w+__\w+)")


class Config(EngineSettings):
    inputs: tuple[InputSettings, ...] = (
        InputSettings(topic="rfid-reads"),
        InputSettings(topic="pos-receipts"),
    )
    files: FileSettings = FileSettings()
    master: MasterSettings = MasterSettings()
    kafka: KafkaSettings = KafkaSettings()
    state: StateSettings = StateSettings()
    history: HistorySettings = HistorySettings()
    web: WebSettings = WebSettings()
    webhooks: tuple[WebhookSettings, ...] = ()

    def state_directory(self, folder: Path) -> Path:
        """Give the daemon's state directory. `folder` is the config file's."""
        return self.state.directory or folder / f"{self.kafka.name}-state"

    def history_directory(self, folder: Path) -> Path:
        return self.history.directory or self.state_directory(folder) / FOLDER


def load(path: Path | None, options: Mapping[str, object] | None = None) -> Config:
    """Read a config, then the environment, then `options` (as {"mining.window": "7d"}).

    An option that is None is not given. Paths in the config are relative to its folder.
    """
    folder = path.parent if path else Path()

    def convert(kind: type, value: Any) -> Any:
        converted = convert_value(kind, value)
        return folder / converted.expanduser() if kind is Path else converted

    try:
        tree = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
        for name, value in os.environ.items():
            if match := _OVERRIDE.fullmatch(name):
                _set(tree, match[1].lower().split("__"), value)
        for key, option in (options or {}).items():
            if option is not None:
                _set(tree, key.split("."), option)
        return msgspec.convert(tree, Config, strict=False, dec_hook=convert)
    except ValueError as error:
        problem = str(error).replace("Object contains unknown field", "Unknown key")
        raise ValueError(f"{path or 'settings'}: {problem.replace('`$.', '`')}") from None


def _set(tree: Any, keys: list[str], value: object) -> None:
    try:
        for key in keys[:-1]:
            tree = tree[int(key)] if isinstance(tree, list) else tree.setdefault(key, {})
        tree[keys[-1]] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise ValueError(f"there is no `{'.'.join(keys)}` to override") from None
