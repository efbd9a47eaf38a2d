"""The config of files."""

from pathlib import Path
from typing import Literal

from msgspec import field

from basketwatch.events.formats.settings import Site
from basketwatch.events.types import Text
from basketwatch.settings import Section

DateOrder = Literal["dmy", "mdy", "ymd"]


class Spelling(Section):
    """How a table was saved. What is not given is worked out, unless the file leaves it open."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: DateOrder | None = None

    def __post_init__(self) -> None:
        try:
            b"a".decode(self.encoding, "replace")
        except LookupError:
            raise ValueError(
                f'{self.encoding!r} is not an encoding; use a name like "cp1252" or "utf-16"'
            ) from None
        mark = self.delimiter
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise ValueError('`separator` must be one ASCII character, or "tab"')

    @property
    def delimiter(self) -> str | None:
        return "\t" if self.separator in ("tab", "\\t") else self.separator


class FileSettings(Spelling):
    """Tables of line items and of reads."""

    columns: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    """The column for a role, or several for `basket`. "" leaves a role unfilled."""
    sheet: str | None = None
    store: Text = "main"
    """The store of rows that name none."""
    sites: tuple[Site, ...] = ()
    """Where each antenna is, for tables of reads that have no zones."""


class MasterSettings(Spelling):
    catalog: Path | None = None
    assortment: Path | None = None
    stores: Path | None = None
    tags: Path | None = None
    calendar: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The column for each role, in whichever of the files has a column of that name."""

    @property
    def paths(self) -> list[Path]:
        named = self.catalog, self.assortment, self.stores, self.tags, self.calendar
        return [path for path in named if path]
