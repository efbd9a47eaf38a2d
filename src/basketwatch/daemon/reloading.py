"""Notices a changed config or master file, and loads it beside the loop."""

import gc
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import json, structs

from basketwatch.config import Config, load
from basketwatch.daemon import logs
from basketwatch.engine.configuration import Configuration
from basketwatch.engine.settings import EngineSettings
from basketwatch.files import master
from basketwatch.master.data import MasterData
from basketwatch.settings import Secret

_EVERY = 1.0
_LIVE = {*EngineSettings.__struct_fields__, "master"}
"""The sections of the config that apply without a restart."""
_SMALL, _SHRUNK = 4096, 0.6
_TEXT = {".csv", ".tsv", ".txt", ".toml"}


class Setup(Configuration):
    """The engine's configuration, with the whole config that it is of."""

    def __init__(self, config: Config, master: MasterData) -> None:
        super().__init__(config, master)
        self.config = config


class _Version(NamedTuple):
    """What tells one saving of a file from the next."""

    identity: tuple[int, int]
    size: int
    mid_line: bool
    """Whether it is text whose last line has no end."""
    short_row: bool
    """Whether it is a table whose last line has fewer separators than the line before."""


Versions = dict[Path, _Version | None]


class Reloader:
    """`latest` is the last setup that was whole and sound. Any thread may read it.

    `check` raises ValueError for a config that this process could not change to.
    """

    def __init__(
        self, path: Path, config: Config, check: Callable[[Config], object] = lambda _: None
    ) -> None:
        self._path, self._check, self._wanted = path, check, config
        self._loaded = self._versions()
        self._seen = self._tried = self._loaded | {path: None}  # It was read some seconds ago.
        self._doubted: dict[Path, _Version] = {}
        self.latest = Setup(config, master.load(config.master, logs.info))

    @contextmanager
    def watching(self) -> Iterator[None]:
        def watch() -> None:
            while not done.wait(_EVERY):
                self.poll()

        done = threading.Event()
        threading.Thread(target=watch, name="reloader", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def timezone(self, store: str) -> ZoneInfo:
        return self.latest.classifier.timezone(store)

    def follower(self, applied: Setup, *steps: Callable[[Setup], None]) -> Callable[[], None]:
        """Make a function for a loop to call, which gives each new setup to the steps, once."""

        def follow() -> None:
            nonlocal applied
            if (latest := self.latest) is not applied:
                applied = latest
                with _reported(ValueError):
                    for step in steps:
                        step(latest)
                    logs.info("reloaded")

        return follow

    def poll(self) -> None:
        """Load the files if they have changed, and have then stayed as they are for one poll."""
        before, self._seen = self._seen, self._versions()
        if self._seen != before or self._seen == self._tried:
            return
        config_changed, self._tried = before[self._path] != self._tried[self._path], before
        if config_changed:
            with _reported():
                self._refuse_cut_off(self._path, before[self._path])
                self._wanted = _applicable(self.latest.config, load(self._path))
                self._loaded[self._path] = before[self._path]
        config, data = self._wanted, None
        versions = {path: _version(path) for path in config.master.paths}
        self._tried = versions | {self._path: before[self._path]}
        same_files = config.master == self.latest.config.master
        if not same_files or not versions.items() <= self._loaded.items():
            with _reported():
                for path, version in versions.items():
                    self._refuse_cut_off(path, version)
                data = master.load(config.master, logs.info)
            if any(_version(path) != version for path, version in versions.items()):
                self._tried = {self._path: before[self._path]}  # It is still being written.
                return
        if data is None and not same_files:
            return
        with _reported():
            self._offer(config, self.latest.master if data is None else data)
            self._loaded |= {} if data is None else versions

    def _offer(self, config: Config, data: MasterData) -> None:
        if config != self.latest.config or data != self.latest.master:
            self._check(config)
            gc.collect()  # An old catalog is in a cycle, and a steady stream starts no collection.
            setup = Setup(config, data)
            assert setup.digests  # They are worked out here, and not in the loop.
            self.latest = setup

    def _versions(self) -> Versions:
        return {path: _version(path) for path in (self._path, *self._wanted.master.paths)}

    def _refuse_cut_off(self, path: Path, new: _Version | None) -> None:
        """Part of a table is a table too. So a file that looks cut off must be saved twice."""
        old = self._loaded.get(path)
        if not old or not new:
            return
        shrunk = new.size == 0 < old.size or (old.size > _SMALL and new.size < _SHRUNK * old.size)
        mid_line = new.mid_line and not old.mid_line and (new.size < old.size or new.short_row)
        if not (shrunk or mid_line):
            return
        doubted = self._doubted.get(path)
        if doubted and doubted.size == new.size and doubted != new:
            return
        self._doubted[path] = new
        raise ValueError(
            f"{path} seems half-written: it had {old.size:,} bytes, and now "
            f"{'has' if shrunk else 'ends within a line after'} {new.size:,}. "
            "If it is whole, save it once more"
        )


def _version(path: Path) -> _Version | None:
    """Give None for what is missing, or is a pipe and so can be read only once."""
    try:
        if not stat.S_ISREG((found := path.stat()).st_mode):
            return None
        with path.open("rb") as file:
            file.seek(max(found.st_size - _SMALL, 0))
            *_, before, last = b"", *file.read().split(b"\n")
    except OSError:
        return None
    mid_line = path.suffix.lower() in _TEXT and bool(last.strip(b"\0"))
    short_row = path.suffix != ".toml" and any(last.count(s) < before.count(s) for s in b",;\t")
    return _Version((found.st_ino, found.st_mtime_ns), found.st_size, mid_line, short_row)


def _applicable(old: Config, new: Config) -> Config:
    """Give the new config with the old value of all that needs a restart, and say what that is."""
    kept = {name: getattr(old, name) for name in Config.__struct_fields__ if name not in _LIVE}
    waiting = [name for name, value in kept.items() if _text(value) != _text(getattr(new, name))]
    if _text(old.visits.customer_key) != _text(new.visits.customer_key):
        waiting.append("visits.customer_key")
    for name in waiting:
        logs.warning(f"`{name}` has changed, which takes effect only at the next start")
    visits = structs.replace(new.visits, customer_key=old.visits.customer_key)
    return structs.replace(new, visits=visits, **kept)


def _text(setting: object) -> bytes:
    return json.encode(
        setting,
        enc_hook=lambda value: value.value if isinstance(value, Secret) else repr(value),
        order="sorted",
    )


@contextmanager
def _reported(kind: type[Exception] = Exception) -> Iterator[None]:
    """Whatever a file holds, the watching must go on."""
    try:
        yield
    except kind as error:
        logs.error(f"not reloaded, so what was loaded before stays in use: {error}")
