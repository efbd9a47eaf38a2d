"""The site map: from a reader and its antenna to a store, zone and place."""

import logging
from collections.abc import Iterable

from basketwatch.events.formats.settings import Site
from basketwatch.events.types import MAX_TEXT, Ignored

MAX_NAMED = 100
"""Unmapped antennas beyond this many share one reason."""

_CACHED = 1 << 16
_log = logging.getLogger("basketwatch.sites")


class SiteMap(dict[tuple[str | None, int | None], Site | Ignored]):
    """`site_map[reader, antenna]` is its site, or else why its reads are ignored.

    The dictionary holds the answers so far, so that the usual look-up runs no Python.
    """

    def __init__(self, sites: Iterable[Site]) -> None:
        self._sites = {(site.reader and site.reader.lower(), site.antenna): site for site in sites}
        self._reported: set[str] = set()

    def find(self, reader: str | None, antenna: int | None = None) -> Site | None:
        """The site that is listed most exactly. A reader's name may be in any case."""
        reader = reader and reader.lower()
        keys = (reader, antenna), (reader, None), (None, antenna), (None, None)
        return next(filter(None, map(self._sites.get, keys)), None)

    def __missing__(self, key: tuple[str | None, int | None]) -> Site | Ignored:
        if len(key[0] or "") > MAX_TEXT:
            raise ValueError(f"a reader's name is longer than the limit of {MAX_TEXT} characters")
        if len(self) >= _CACHED:
            self.clear()
        self[key] = site = self.find(*key) or self._report(*key)
        return site

    def _report(self, reader: str | None, antenna: int | None) -> Ignored:
        reason = f"reader {reader!r}" if reader else "an unnamed reader"
        reason = "unmapped: " + (reason if antenna is None else f"antenna {antenna} of {reason}")
        if reason not in self._reported and len(self._reported) >= MAX_NAMED:
            reason = "unmapped: further antennas"
        if reason not in self._reported:
            self._reported.add(reason)
            _log.warning("%s; its reads are ignored until it is in the input's `sites`", reason)
        return Ignored(reason)
