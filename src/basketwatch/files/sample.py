"""The first rows of some tables, and the questions that the choice of columns asks of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from basketwatch.files import cells, checks, times
from basketwatch.files.columns import Roles
from basketwatch.files.tables import Table

SAMPLED_FILES = 8


@dataclass
class Choice:
    """Some tables that have the same header, and the roles of its columns."""

    tables: list[Table]
    sample: pl.DataFrame
    roles: Roles

    @property
    def free(self) -> list[str]:
        return [c.name for c in self.sample if c.name not in self.roles.values() and c.count()]

    @property
    def found(self) -> list[tuple[Table, Roles]]:
        return [(table, self.roles) for table in self.tables]

    def fill(self, role: str, names: Sequence[str]) -> None:
        """With the first of these columns, if there is one."""
        self.roles.update(zip([role], names, strict=False))

    def filling(self, *roles: str) -> list[str]:
        return [name for role, name in self.roles.items() if role.split()[0] in roles]

    def distinct(self, *names: str) -> int:
        return self.sample.n_unique(list(dict.fromkeys(names)))

    def runs(self, *names: str) -> int:
        return int(self.sample.select(checks.begins_run(*names).sum()).item())

    def share(self, name: str, pattern: str) -> float:
        return cells.share(self.sample[name], pattern)

    @cached_property
    def moments(self) -> pl.Series:
        """Each row's time, to compare with the others'."""
        dated = {role: pl.col(n) for role, n in self.roles.items() if role in ("date", "time")}
        none = pl.repeat(None, pl.len(), dtype=pl.String)
        return times.roughly(times.parted(self.sample.select(**dated or {"date": none})), None)

    @property
    def has_clocks(self) -> bool:
        return bool((self.moments % (24 * times.HOUR) > 0).any())

    def scattered(self, *key: str, longest: int) -> bool:
        """Whether rows of one key disagree in time. Numbers may begin again each day."""
        parts = [self.sample[name] for name in (*key, *self.filling("store", "till"))]
        parts.append(self.moments // (24 * times.HOUR))
        frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
        moments = self.moments.set(parts[0].is_null(), None)
        return checks.scattered(checks.numbered(frame), moments, longest)

    def counts_lines(self, name: str) -> bool:
        """Whether it goes 1, 2, 3 or 10, 20, 30 down each receipt."""
        receipt = pl.col(self.roles["basket"]).forward_fill().rle_id()
        number = pl.col(name).cast(pl.Int64, strict=False)
        first = (number / pl.max_horizontal(number.min(), 1) - pl.row_index()).over(receipt)
        return bool(self.sample.select(first.is_between(0, 1).fill_null(False).mean() > 0.9).item())


def grouped(tables: Sequence[Table]) -> Iterator[Choice]:
    """Files with one header are read alike, though a column may be empty in one of them."""
    groups: dict[tuple[str, ...], list[Table]] = {}
    for table in tables:
        groups.setdefault(tuple(table.header), []).append(table)
    for group in groups.values():
        some = group[:: -(-len(group) // SAMPLED_FILES)]
        sample = pl.concat([table.sample() for table in some])
        yield Choice(group, sample.select(cells.unfilled(pl.all())), {})
