"""Paths into a message, and conditions on what they find.

"a.b" is a key within a key, "a.0" an array's first element, "a.*.b" that key of every element,
"." the record itself and "=text" a constant. "@key", "@key.a" and "@header:NAME" are keys that the
mapping adds to each record.
"""

from collections.abc import Callable, Iterable
from typing import Any

from basketwatch.events.formats.settings import Conditions, Paths, Table

Getter = Callable[[Any], Any]
"""Gives the value in a record, or None where it is missing, null or blank."""

_UNSET: tuple[object, ...] = (None, False, "false", [], {})


def listed(paths: Paths) -> tuple[str, ...]:
    return (paths,) if isinstance(paths, str) else paths


def in_envelope(path: str) -> bool:
    """Whether a path leads into the Kafka message's key or headers."""
    return path == "@key" or path.startswith(("@key.", "@header:"))


def named(paths: Paths) -> str:
    """For a message to the user."""
    return " or ".join(f"`{path}`" for path in listed(paths))


def getter(paths: Paths) -> Getter:
    getters = [_getter(path) for path in listed(paths)]
    if len(getters) == 1:
        return getters[0]

    def first(record: Any) -> Any:
        for get in getters:
            if (value := get(record)) is not None:
                return value
        return None

    return first


class Condition:
    """That a path holds one of some values, in any letter case; or any value at all; or none."""

    def __init__(self, path: str, wanted: bool | int | str | tuple[int | str, ...]) -> None:
        self._get = _getter(path)
        self.needed_key = path if wanted is not False and path.isidentifier() else None
        """A key that a record must have for this to hold, which is quicker to look for."""
        self._wanted: bool | set[str]
        if isinstance(wanted, bool):
            self._wanted = wanted
            self.met, self.unmet = f"`{path}` is set", f"`{path}` is not set"
            if not wanted:
                self.met, self.unmet = self.unmet, self.met
        else:
            words = list(map(str, wanted if isinstance(wanted, tuple) else [wanted]))
            self._wanted = set(map(str.lower, words))
            self.met = f"`{path}` is {' or '.join(words)}"
            self.unmet = f"`{path}` is not {' or '.join(words)}"

    def holds(self, record: Any) -> bool:
        value = self._get(record)
        if value is None:
            return self._wanted is False
        if isinstance(self._wanted, set):
            if type(value) is list:
                return not self._wanted.isdisjoint(str(one).lower() for one in value)
            return str(value).lower() in self._wanted
        return (value not in _UNSET) == self._wanted


class Choice:
    """Tables of conditions. It is met where all the conditions of any one table hold."""

    def __init__(self, tables: Iterable[Table]) -> None:
        tables = [table for table in tables if table]
        self.paths = [path for table in tables for path in table]
        self._tables = [[Condition(*pair) for pair in table.items()] for table in tables]
        self._needs = [(table[0].needed_key, table) for table in self._tables]

    @classmethod
    def all_of(cls, conditions: Conditions) -> "Choice":
        """A lone table is met where all of its conditions hold."""
        return cls([conditions] if isinstance(conditions, dict) else conditions)

    @classmethod
    def any_of(cls, conditions: Conditions) -> "Choice":
        """A lone table is met where any of its conditions holds."""
        if isinstance(conditions, dict):
            return cls({path: wanted} for path, wanted in conditions.items())
        return cls(conditions)

    def met(self, record: Any) -> str | None:
        """How a record meets it, if it does."""
        for key, table in self._needs:
            if key and type(record) is dict and key not in record:
                continue
            for condition in table:
                if not condition.holds(record):
                    break
            else:
                return " and ".join(condition.met for condition in table)
        return None

    def unmet(self, record: Any) -> str | None:
        """How a record fails the first table, if it meets none."""
        if not self._tables or self.met(record):
            return None
        return next(one.unmet for one in self._tables[0] if not one.holds(record))


def _getter(path: str) -> Getter:
    if path.startswith("="):
        return lambda _: path[1:]
    steps = [path] if in_envelope(path) else [step for step in path.split(".") if step]
    if "*" in steps:
        star = steps.index("*")
        array, element = _getter(".".join(steps[:star])), _getter(".".join(steps[star + 1 :]))

        def every(record: Any) -> Any:
            found = map(element, elements) if type(elements := array(record)) is list else ()
            return [value for value in found if value is not None] or None

        return every

    def look_up(record: Any) -> Any:
        """The usual path, of one key, needs no loop."""
        value = record.get(path) if type(record) is dict else None
        return value if value or value != "" else None

    def walk(value: Any) -> Any:
        for step in steps:
            if type(value) is dict:
                value = value.get(step)
            elif type(value) is list and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            else:
                return None
        return value if value or value != "" else None

    return look_up if steps == [path] and not path.isdecimal() else walk
