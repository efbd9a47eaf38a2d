"""Mined patterns as the rows of a file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from msgspec import Struct, json

from basketwatch.files.writing import write_table
from basketwatch.mining.compiled import Floats, Int64s
from basketwatch.mining.growth import Patterns

if TYPE_CHECKING:
    import polars as pl

_RUN = 4096


class Finding(Struct, gc=False):
    """A pattern with the fields that the engine publishes. In these files nothing is tried."""

    items: list[str]
    tried: tuple[str, ...]
    count: int
    total: int
    support: float
    lift: float
    utility: int
    classes: list[str]


@dataclass(frozen=True)
class Findings:
    """Patterns in the order to show them, with one lift and utility for each."""

    patterns: Patterns
    lifts: Floats
    utilities: Int64s

    def runs(self) -> Iterator[list[Finding]]:
        for low in range(0, len(self.patterns), _RUN):
            run = np.arange(low, min(low + _RUN, len(self.patterns)))
            patterns = list(self.patterns.take(run))
            classes = {one: sorted(map(str, one)) for one in {p.classes for p in patterns}}
            lifts, utilities = self.lifts[run].tolist(), self.utilities[run].tolist()
            yield [
                Finding(
                    sorted(map(str, p.items)),
                    (),
                    p.count,
                    p.total,
                    p.support,
                    lift,
                    utility,
                    classes[p.classes],
                )
                for p, lift, utility in zip(patterns, lifts, utilities, strict=True)
            ]

    def write_json(self, stream: BinaryIO) -> None:
        stream.writelines(map(json.Encoder().encode_lines, self.runs()))

    def write(self, path: Path, names: Mapping[str, str]) -> None:
        """In the format that the suffix names."""
        write_table(path, lambda: self._frame(names), self.runs())

    def _frame(self, names: Mapping[str, str]) -> "pl.DataFrame":
        import polars as pl

        lists = pl.col("items", "classes").cast(pl.List(pl.String)).list.sort()
        frame = self.patterns.to_polars().with_columns(
            lists, lift=pl.Series(self.lifts), utility=pl.Series(self.utilities)
        )
        named = [pl.col("items").list.eval(pl.element().replace(names)).alias("names")]
        figures = "count", "total", "support", "lift", "utility"
        return frame.select("items", *named * bool(names), *figures, "classes")
