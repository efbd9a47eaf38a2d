"""From Python objects to codes and back, by kernels that use `cpython`.

Written with `map` and NumPy, these loops take longer than the mining between them.
The kernels hold the GIL, and their callers keep the objects alive. A plain value is an `int` or a
`str`, and not of a subclass, so that no Python code runs when it is hashed or compared.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.mining import cpython
from basketwatch.mining.compiled import Int32s, Int64s, object_kernel, step
from basketwatch.mining.vocabulary import Name, Vocabulary

_RECENT_BITS = 18
_TYPES = np.array([id(kind) for kind in (int, str, list, tuple, set, frozenset)], np.intp)
_INT, _STR, _LIST, _TUPLE, _SET, _FROZENSET = range(6)
_FAILED = -2
_NOT_PLAIN = -1.0
_LONGEST_PLAIN = 128
"""`read_plain` finds a repeated item by comparing every pair."""


def starts_of(rows: list[Any]) -> Int64s | None:
    """Where each row would start if they were joined. None unless all are lists, tuples or sets."""
    starts = np.empty(len(rows) + 1, np.int64)
    return starts if _measure(id(rows), _TYPES, starts) else None


def codes_of(rows: list[Collection[Any]], starts: Int64s, vocabulary: Vocabulary) -> Int32s:
    """Give `vocabulary[name]` for each name of each row. Row `r` starts at `starts[r]`."""
    codes = np.empty(starts[-1], np.int32)
    recent = np.zeros((1 << min(_RECENT_BITS, (len(codes) // 4).bit_length()), 2), np.int64)
    _look_up(id(rows), starts, (id(vocabulary), id(vocabulary.names)), _TYPES, recent, codes)
    return codes


def integers_of(rows: list[Collection[Any]], starts: Int64s) -> Int64s | None:
    """Join the rows' values. Give None unless they are lists of plain integers of 64 bits."""
    values = np.empty(starts[-1], np.int64)
    return values if _read_integers(id(rows), starts, _TYPES, values) else None


def read_plain(
    items: list[Any],
    class_: Any,
    utilities: list[Any] | None,
    vocabulary: Vocabulary,
    codes: Int32s,
    values: Int64s,
) -> float | None:
    """Write one basket's codes and utilities, and return the sum of its absolute utilities.

    It gives None if the basket is long, or has anything to convert, merge or refuse.
    """
    names, given = (id(vocabulary), id(vocabulary.names)), 0 if utilities is None else id(utilities)
    total = _read_plain(id(items), id(class_), given, names, _TYPES, codes, values)
    return None if total == _NOT_PLAIN else total


def frozensets(starts: Int64s, codes: Int32s, names: Sequence[Name]) -> list[frozenset[Name]]:
    """The names of `codes[starts[i]:starts[i + 1]]`, for each `i`."""
    sets: list[frozenset[Name]] = []
    listed = names if type(names) is list else list(names)
    _freeze(starts, codes, id(listed), id(sets))
    return sets


@object_kernel
def _measure(rows: int, types: NDArray[np.intp], starts: Int64s) -> bool:
    starts[0] = 0
    for index in range(len(starts) - 1):
        row = cpython.list_item(rows, index)
        cpython.raise_if(row == 0)
        if cpython.type_of(row) == types[_LIST]:
            starts[index + 1] = starts[index] + cpython.list_size(row)
        elif cpython.type_of(row) in (types[_TUPLE], types[_SET], types[_FROZENSET]):
            starts[index + 1] = starts[index] + cpython.length(row)
        else:
            return False
    return True


@object_kernel
def _look_up(
    rows: int,
    starts: Int64s,
    vocabulary: tuple[int, int],
    types: NDArray[np.intp],
    recent: Int64s,
    codes: Int32s,
) -> None:
    for index in range(len(starts) - 1):
        cpython.raise_if(index & 0xFFF == 0 and cpython.run_signal_handlers() < 0)
        cpython.prefetch_rows(rows, index, types[_LIST])
        row = cpython.list_item(rows, index)
        cpython.raise_if(row == 0)
        listed = cpython.type_of(row) == types[_LIST]
        if listed:
            cpython.retain(row)
        else:
            row = cpython.as_tuple(row)
            cpython.raise_if(row == 0)
        code, start = 0, starts[index]
        for at in range(starts[index + 1] - start):
            name = cpython.list_item(row, at) if listed else cpython.tuple_item(row, at)
            if name == 0:
                code = _FAILED
            elif cpython.type_of(name) == types[_INT]:
                code = _integer_code(vocabulary, name, recent)
            elif cpython.type_of(name) == types[_STR]:
                code = _string_code(vocabulary, name, recent)
            else:
                cpython.retain(name)  # Its own `__hash__` may take it out of the row.
                code = _code(vocabulary, name, False)
                cpython.release(name)
            if code == _FAILED:
                break
            codes[np.uint64(start + at)] = code
        cpython.release(row)
        cpython.raise_if(code == _FAILED)


@step
def _integer_code(vocabulary: tuple[int, int], name: int, recent: Int64s) -> int:
    """Equal integers are seldom one object, so a dict is slow to match them. `recent` is not.

    A place there holds a value and its code less `_FAILED`, so that 0 is none.
    """
    value = cpython.as_integer(name)
    if value == -1:  # Or too large.
        cpython.clear_error()
        return _code(vocabulary, name, True)
    slot = np.uint64((value ^ value >> _RECENT_BITS) & len(recent) - 1)
    if recent[slot, 0] != value or not recent[slot, 1]:
        recent[slot, 0], recent[slot, 1] = value, _code(vocabulary, name, True) - _FAILED
    return int(recent[slot, 1] + _FAILED)


@step
def _string_code(vocabulary: tuple[int, int], name: int, recent: Int64s) -> int:
    """A string's place in `recent` has the value -1, which no integer there has."""
    slot = np.uint64(cpython.hash_of(name) & len(recent) - 1)
    code = int(recent[slot, 1] + _FAILED)
    if recent[slot, 0] == -1 and code >= 0:
        known = cpython.list_item(vocabulary[1], code)
        if known == name or (known and cpython.compare(known, name) == 0):
            return code
    code = _code(vocabulary, name, True)
    recent[slot, 0], recent[slot, 1] = -1, code - _FAILED
    return code


@step
def _code(vocabulary: tuple[int, int], name: int, plain: bool) -> int:
    """A plain name that is new takes the next code, unless a forgotten name has left one free."""
    codes, names = vocabulary
    found = cpython.dict_item(codes, name)
    if found:
        return int(cpython.as_integer(found))
    if cpython.error_occurred():
        return _FAILED
    code = cpython.length(names)
    if plain and cpython.length(codes) == code:
        found = cpython.new_integer(code)
        if not found or cpython.append(names, name) < 0 or cpython.set_item(codes, name, found) < 0:
            code = _FAILED
    else:
        found = cpython.subscript(codes, name)
        code = cpython.as_integer(found) if found else _FAILED
    cpython.release(found)
    return int(code)


@object_kernel
def _read_integers(rows: int, starts: Int64s, types: NDArray[np.intp], values: Int64s) -> bool:
    for index in range(len(starts) - 1):
        cpython.prefetch_rows(rows, index, types[_LIST])
        row = cpython.list_item(rows, index)
        cpython.raise_if(row == 0)
        if not _copy_integers(row, types, values[starts[index] : starts[index + 1]]):
            return False
    return True


@step
def _copy_integers(row: int, types: NDArray[np.intp], values: Int64s) -> bool:
    """Give False unless the row is a list of just so many plain integers of 64 bits."""
    if cpython.type_of(row) != types[_LIST] or cpython.list_size(row) != len(values):
        return False
    for at in range(len(values)):
        value = cpython.list_item(row, at)
        if cpython.type_of(value) != types[_INT]:
            return False
        values[at] = cpython.as_integer(value)
        if values[at] == -1 and cpython.error_occurred():
            cpython.clear_error()
            return False
    return True


@object_kernel
def _read_plain(
    items: int,
    class_: int,
    utilities: int,
    vocabulary: tuple[int, int],
    types: NDArray[np.intp],
    codes: Int32s,
    values: Int64s,
) -> float:
    """No name is given a code until every argument is known to be good."""
    size = cpython.list_size(items)
    if size > min(len(codes), _LONGEST_PLAIN):
        return _NOT_PLAIN
    for at in range(size + 1):
        name = cpython.list_item(items, at) if at < size else class_
        if cpython.type_of(name) not in (types[_INT], types[_STR]):
            return _NOT_PLAIN
    if utilities and not _copy_integers(utilities, types, values[:size]):
        return _NOT_PLAIN
    total, repeats = 0.0, 0
    for at in range(size):
        name = cpython.list_item(items, at)
        cpython.raise_if(name == 0)
        codes[at], values[at] = _code(vocabulary, name, True), values[at] if utilities else 0
        cpython.raise_if(codes[at] == _FAILED)
        total += abs(float(values[at]))
        for earlier in codes[:at]:
            repeats += earlier == codes[at]
    return _NOT_PLAIN if repeats else total


@object_kernel
def _freeze(starts: Int64s, codes: Int32s, names: int, sets: int) -> None:
    for index in range(len(starts) - 1):
        frozen = cpython.new_frozenset(0)
        cpython.raise_if(frozen == 0)
        # Names form no cycle, and the collector would otherwise go through every set many times.
        cpython.untrack(frozen)
        failed = False
        for code in codes[starts[index] : starts[index + 1]]:
            name = cpython.list_item(names, code)
            failed = name == 0 or cpython.add(frozen, name) < 0
            if failed:
                break
        failed = failed or cpython.append(sets, frozen) < 0
        cpython.release(frozen)
        cpython.raise_if(failed)
