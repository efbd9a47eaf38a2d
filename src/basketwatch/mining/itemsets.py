"""What every mining result has: itemsets in flat arrays, made into objects only when read."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, starmap
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining.arrays import joined, starts_for
from basketwatch.mining.compiled import Int32s, Int64s
from basketwatch.mining.objects import frozensets
from basketwatch.mining.vocabulary import Name

if TYPE_CHECKING:
    import polars as pl

Entry = TypeVar("Entry")

_CHUNK = 4096


@dataclass(frozen=True)
class Itemsets:
    """Itemset `i` is the names of `codes[starts[i]:starts[i + 1]]`."""

    starts: Int64s
    codes: Int32s
    names: Sequence[Name]

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, indices: NDArray[Any]) -> "Itemsets":
        """The itemsets at these positions, in that order."""
        lows = self.starts[:-1][indices]
        sizes = self.starts[1:][indices] - lows
        return Itemsets(starts_for(sizes), joined(self.codes, lows, sizes), self.names)

    def named(self, start: int, stop: int) -> list[list[Name]]:
        """The itemsets from `start` up to `stop`, each in its stored order."""
        bounds = self.starts[start : stop + 1]
        flat = [self.names[code] for code in self.codes[bounds[0] : bounds[-1]].tolist()]
        return [flat[low:high] for low, high in pairwise((bounds - bounds[0]).tolist())]

    def frozen(self, start: int, stop: int) -> list[frozenset[Name]]:
        """The itemsets from `start` up to `stop`, as sets."""
        return frozensets(self.starts[start : stop + 1], self.codes, self.names)

    def to_polars(self, column: str) -> "pl.Series":
        """A list column. Names become strings if no one type can hold them all."""
        import polars as pl

        names = pl.Series(column, self.names, strict=False)
        if names.has_nulls():
            names = pl.Series(column, map(str, self.names))
        flat = names.gather(self.codes)
        owners = np.repeat(np.arange(len(self)), np.diff(self.starts))
        frame = pl.DataFrame([pl.Series("owner", owners).set_sorted(), flat])
        return frame.group_by("owner", maintain_order=True).agg(column)[column]


class Result(Sequence[Entry]):
    """A sequence in a fixed order, whose entries are built from arrays a run at a time."""

    itemsets: Itemsets

    @abstractmethod
    def _entries(self, start: int, stop: int) -> list[Entry]: ...

    @abstractmethod
    def to_polars(self) -> "pl.DataFrame":
        """One row for each entry, one column for each field."""

    def __len__(self) -> int:
        return len(self.itemsets)

    def __iter__(self) -> Iterator[Entry]:
        runs = pairwise([*range(0, len(self), _CHUNK), len(self)])
        return chain.from_iterable(starmap(self._entries, runs))

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self._entries(chosen, chosen + 1)[0]
        if chosen and chosen.step == 1:
            return self._entries(chosen.start, chosen.stop)
        return [self[position] for position in chosen]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,}>"
