"""State that outlives the process, and the changes to it since the last checkpoint.

A component asks the ledger for its tables when it is made, and finds in them what was stored.
So starting afresh and resuming are the same code. No component says what it has changed:

    table      values are replaced, never changed in place, and each assignment is noted
    mutable    values may be changed in place, and a checkpoint compares them with the last one
    pages      large values, which stay on the disk until they are read
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from typing import Any, NamedTuple, TypeVar

from msgspec import msgpack

Value = TypeVar("Value")
Read = Callable[[str, str, str], bytes]

PAGE = " page"
"""The kind of a table of pages ends in this."""

_encode = msgpack.Encoder().encode


class Change(NamedTuple):
    """A row to store, or to delete if `value` is None. `owner` is a store or a scope."""

    kind: str
    owner: str
    key: str
    value: bytes | None


class OnDisk:
    """Stored rows in which the pages are empty, and the way to `read` a page when it is needed."""

    def __init__(self, rows: Iterable[Change], read: Read) -> None:
        self._rows, self.read = rows, read

    def __iter__(self) -> Iterator[Change]:
        return iter(self._rows)


class Table(dict[str, Value]):
    """A dict that is changed only by `[]=` and `del`."""

    __slots__ = ()


_Noted = dict[tuple[str, str, str], bool]
"""The kind, owner and key of each row that has changed, and whether it was stored before."""


class _NotingTable(Table[Value]):
    __slots__ = ("_kind", "_noted", "_owner")

    def __init__(self, rows: dict[str, Value], kind: str, owner: str, noted: _Noted) -> None:
        super().__init__(rows)
        self._kind, self._owner, self._noted = kind, owner, noted

    def __setitem__(self, key: str, value: Value) -> None:
        self._noted.setdefault((self._kind, self._owner, key), key in self)
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: str) -> None:
        dict.__delitem__(self, key)
        self._noted.setdefault((self._kind, self._owner, key), True)

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("a checkpoint would miss this change: use `[]=` or `del`")

    pop = popitem = clear = update = setdefault = __ior__ = _refuse


class Pages(MutableMapping[str, bytes]):
    """A table whose values are dropped from memory once they are on the disk."""

    def __init__(self, table: Table[bytes], read: Callable[[str], bytes]) -> None:
        self._table, self._read = table, read

    def __getitem__(self, key: str) -> bytes:
        return self._table[key] or self._read(key)

    def __setitem__(self, key: str, value: bytes) -> None:
        self._table[key] = value

    def __delitem__(self, key: str) -> None:
        del self._table[key]

    def __contains__(self, key: object) -> bool:
        return key in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


class Ledger:
    """All the tables of one engine. With `stored=None`, nothing will be stored or noted."""

    def __init__(self, stored: Iterable[Change] | None = None) -> None:
        self.collectors: list[Callable[[], None]] = []
        """Called before each checkpoint."""
        self.durable = stored is not None
        self._read = stored.read if isinstance(stored, OnDisk) else None
        self._tables: dict[tuple[str, str], Table[Any]] = {}
        self._mutable: dict[tuple[str, str], dict[str, Any]] = {}
        self._always_compared: list[tuple[str, str]] = []
        self._noted: _Noted = {}
        self._saving: list[Change] = []
        self._stored: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
        for kind, owner, key, value in stored or ():
            self._stored[kind, owner][key] = value

    def table(self, kind: str, owner: str, of: type[Value]) -> Table[Value]:
        """Give the table of this kind and owner. Values of type `bytes` are stored as they are."""
        if (kind, owner) not in self._tables:
            rows = self._stored.pop((kind, owner), {})
            if rows and of is not bytes:
                rows = dict(zip(rows, map(msgpack.Decoder(of).decode, rows.values()), strict=True))
            table = _NotingTable(rows, kind, owner, self._noted) if self.durable else Table(rows)
            self._tables[kind, owner] = table
        return self._tables[kind, owner]

    def mutable(
        self, kind: str, owner: str, of: type[Value], *, on_request: bool = False
    ) -> dict[str, Value]:
        """Give a table that every checkpoint encodes whole, so it must be small.

        With `on_request`, that is done only by `compare`.
        """
        if (kind, owner) not in self._mutable:
            rows = self.table(kind, owner, bytes).items()
            self._mutable[kind, owner] = {key: msgpack.decode(raw, type=of) for key, raw in rows}
            if not on_request:
                self._always_compared.append((kind, owner))
        return self._mutable[kind, owner]

    def pages(self, kind: str, owner: str) -> Pages:
        """Give a table of large values, none of which may be empty."""
        kind += PAGE
        read: Any = self._read
        return Pages(self.table(kind, owner, bytes), lambda key: read(kind, owner, key))

    def compare(self, kind: str, owner: str) -> None:
        """Note the rows of a mutable table that differ from those of the last checkpoint."""
        rows, encoded = self._mutable[kind, owner], self._tables[kind, owner]
        for key, value in rows.items():
            if (raw := _encode(value)) != encoded.get(key):
                encoded[key] = raw
        if len(encoded) > len(rows):
            for key in encoded.keys() - rows.keys():
                del encoded[key]

    def drop(self, kind: str, owner: str) -> None:
        """Delete a table, and stop keeping it."""
        table = self._tables.get((kind, owner)) or self.table(kind, owner, bytes)
        for key in list(table):
            del table[key]
        del self._tables[kind, owner]
        self._mutable.pop((kind, owner), None)
        if (kind, owner) in self._always_compared:
            self._always_compared.remove((kind, owner))

    def owners(self, kind: str) -> list[str]:
        """List the owners of stored tables of this kind that nobody has asked for yet."""
        return sorted(owner for stored_kind, owner in self._stored if stored_kind == kind)

    def changes(self) -> list[Change]:
        """Give what has changed since the last call. That call's changes must be stored by now."""
        for collect in self.collectors:
            collect()
        for kind, owner in self._always_compared if self.durable else ():
            self.compare(kind, owner)
        changes, none = [], Table[Any]()
        for (kind, owner, key), was_stored in self._noted.items():
            value = self._tables.get((kind, owner), none).get(key)
            if value is not None or was_stored:
                is_raw = value is None or type(value) is bytes
                changes.append(Change(kind, owner, key, value if is_raw else _encode(value)))
        self._noted.clear()
        if self._read:
            for kind, owner, key, value in self._saving:
                if (table := self._tables.get((kind, owner), none)).get(key) is value:
                    dict.__setitem__(table, key, b"")
            self._saving = [one for one in changes if one.value and one.kind.endswith(PAGE)]
        return changes


class Section:
    """The tables of one stage for one store, which are dropped together."""

    def __init__(self, ledger: Ledger, owner: str) -> None:
        self._ledger, self._owner = ledger, owner
        self._kinds: set[str] = set()
        self._mutable: list[str] = []

    def table(self, kind: str, of: type[Value]) -> Table[Value]:
        self._kinds.add(kind)
        return self._ledger.table(kind, self._owner, of)

    def mutable(self, kind: str, of: type[Value]) -> dict[str, Value]:
        self._kinds.add(kind)
        self._mutable.append(kind)
        return self._ledger.mutable(kind, self._owner, of, on_request=True)

    def pages(self, kind: str) -> Pages:
        self._kinds.add(kind + PAGE)
        return self._ledger.pages(kind, self._owner)

    def compare(self) -> None:
        """Note the changes to the mutable tables. A stage does so for each store that it ran."""
        for kind in self._mutable:
            self._ledger.compare(kind, self._owner)

    def drop(self) -> None:
        for kind in sorted(self._kinds):
            self._ledger.drop(kind, self._owner)
