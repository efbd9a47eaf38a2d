"""From Python objects to codes and back, by kernels that call CPython's stable API.

Written with `map` and NumPy, these loops take longer than the mining between them. Even a call for
each item doubles their time, so they read a list's items and a small integer's value in place.
An object is passed as its `id`. The kernels hold the GIL, and their callers keep it alive.
"""

from collections.abc import Collection, Sequence
from ctypes import c_ssize_t
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from basketwatch.mining.compiled import Int32s, Int64s, object_kernel, prefetch_address, step
from basketwatch.mining.vocabulary import Name, Vocabulary

_RECENT_BITS = 18
_WORD = np.dtype(np.intp).itemsize
_TYPE, _SIZE, _CONTENT = (object.__basicsize__ + words * _WORD for words in (-1, 0, 1))
"""Where an object has its type. A list goes on with its length and the address of its items, and
an integer with its sign and length and its first digit of 30 bits."""
_ONE_DIGIT = c_ssize_t.from_address(id(1000) + _SIZE).value
_TYPES = np.array([id(kind) for kind in (int, str, list, tuple, set, frozenset)], np.intp)
_INT, _STR, _LIST, _TUPLE, _SET, _FROZENSET = range(6)
_FAILED = -2
_AHEAD = 4
NOT_PLAIN, _LONGEST_PLAIN = -1.0, 128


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
    items: Any, class_: Any, utilities: Any, vocabulary: Vocabulary, codes: Int32s, values: Int64s
) -> float:
    """Write one basket's codes and utilities, and return the sum of the utilities' sizes.

    It gives `NOT_PLAIN` if the basket is long, or has anything to convert, merge or refuse.
    """
    if type(items) is tuple or type(utilities) is tuple:
        items, utilities = (list(one) if type(one) is tuple else one for one in (items, utilities))
    names, given = (id(vocabulary), id(vocabulary.names)), 0 if utilities is None else id(utilities)
    return _read_plain(id(items), id(class_), given, names, _TYPES, codes, values)


def frozensets(starts: Int64s, codes: Int32s, names: Sequence[Name]) -> list[frozenset[Name]]:
    """The names of `codes[starts[i]:starts[i + 1]]`, for each `i`."""
    sets: list[frozenset[Name]] = []
    listed = names if type(names) is list else list(names)
    _freeze(starts, codes, id(listed), id(sets))
    return sets


def _api(name: str, result: Any, arguments: int) -> Any:
    return numba.types.ExternalFunction(name, result(*[numba.intp] * arguments))


# These give a reference that must be released,
_as_tuple = _api("PySequence_Tuple", numba.intp, 1)
_subscript = _api("PyObject_GetItem", numba.intp, 2)
_new_frozenset = _api("PyFrozenSet_New", numba.intp, 1)
_new_integer = _api("PyLong_FromSsize_t", numba.intp, 1)
# and these do not.
_set_item = _api("PyDict_SetItem", numba.int32, 3)
_checked_list_item = _api("PyList_GetItem", numba.intp, 2)
_tuple_item = _api("PyTuple_GetItem", numba.intp, 2)
_dict_item = _api("PyDict_GetItemWithError", numba.intp, 2)
_hash = _api("PyObject_Hash", numba.intp, 1)
_compare = _api("PyUnicode_Compare", numba.int32, 2)
_length = _api("PyObject_Size", numba.intp, 1)
_any_integer = _api("PyLong_AsLongLong", numba.int64, 1)
_add = _api("PySet_Add", numba.int32, 2)
_append = _api("PyList_Append", numba.int32, 2)
_untrack = _api("PyObject_GC_UnTrack", numba.void, 1)
_retain = _api("Py_IncRef", numba.void, 1)
_release = _api("Py_DecRef", numba.void, 1)
_run_signal_handlers = _api("PyErr_CheckSignals", numba.int32, 0)
_error_occurred = _api("PyErr_Occurred", numba.intp, 0)
_clear_error = _api("PyErr_Clear", numba.void, 0)


def _reader(kind: Any) -> Any:
    """Make a step that reads a number of this kind at an address."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda _typing, _address: (kind(numba.intp), generate))


_word_at, _digit_at = _reader(numba.intp), _reader(numba.int32)


@intrinsic  # type: ignore[untyped-decorator]
def _raise_if(_typing: Any, failed: Any) -> Any:
    """Pass on the exception that CPython has set."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        with builder.if_then(args[0], likely=False):
            context.call_conv.return_exc(builder)

    return numba.void(numba.boolean), generate


@step
def _type_of(value: int) -> int:
    return int(_word_at(value + _TYPE))


@step
def _list_item(values: int, at: int) -> int:
    """Borrow an item of a list, or set an IndexError and give 0."""
    if 0 <= at < _word_at(values + _SIZE):
        return int(_word_at(_word_at(values + _CONTENT) + _WORD * at))
    return int(_checked_list_item(values, at))


@step
def _as_integer(integer: int) -> int:
    """Give the value of an `int`, or set an OverflowError and give -1."""
    if _word_at(integer + _SIZE) == _ONE_DIGIT:
        return int(_digit_at(integer + _CONTENT))
    return int(_any_integer(integer))


@step
def _prefetch_rows(rows: int, index: int, list_type: int) -> None:
    """Start to load what the next rows need, each step a few rows before the one that reads it."""
    if index + 3 * _AHEAD < _word_at(rows + _SIZE):
        prefetch_address(_list_item(rows, index + 3 * _AHEAD))
        later, soon = _list_item(rows, index + 2 * _AHEAD), _list_item(rows, index + _AHEAD)
        if _type_of(later) == _type_of(soon) == list_type and _word_at(soon + _SIZE):
            prefetch_address(_word_at(later + _CONTENT))
            for eighth in range(8):  # A loop over every item would end at a mispredicted branch.
                at = eighth * _word_at(soon + _SIZE) >> 3
                prefetch_address(_word_at(_word_at(soon + _CONTENT) + _WORD * at) + _SIZE)


@object_kernel
def _measure(rows: int, types: NDArray[np.intp], starts: Int64s) -> bool:
    starts[0] = 0
    for index in range(len(starts) - 1):
        row = _list_item(rows, index)
        _raise_if(row == 0)
        if _type_of(row) == types[_LIST]:
            starts[index + 1] = starts[index] + _word_at(row + _SIZE)
        elif _type_of(row) in (types[_TUPLE], types[_SET], types[_FROZENSET]):
            starts[index + 1] = starts[index] + _length(row)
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
        _raise_if(index & 0xFFF == 0 and _run_signal_handlers() < 0)
        _prefetch_rows(rows, index, types[_LIST])
        row = _list_item(rows, index)
        _raise_if(row == 0)
        listed = _type_of(row) == types[_LIST]
        if listed:
            _retain(row)
        else:
            row = _as_tuple(row)
            _raise_if(row == 0)
        code, start = 0, starts[index]
        for at in range(starts[index + 1] - start):
            name = _list_item(row, at) if listed else _tuple_item(row, at)
            if name == 0:
                code = _FAILED
            elif _type_of(name) == types[_INT]:
                code = _integer_code(vocabulary, name, recent)
            elif _type_of(name) == types[_STR]:
                code = _string_code(vocabulary, name, recent)
            else:
                code = _code(vocabulary, name, False)
            if code == _FAILED:
                break
            codes[np.uint64(start + at)] = code
        _release(row)
        _raise_if(code == _FAILED)


@step
def _integer_code(vocabulary: tuple[int, int], name: int, recent: Int64s) -> int:
    """Equal integers are seldom one object, so a dict is slow to match them. `recent` is not.

    A place there holds a value and its code less `_FAILED`, so that 0 is none.
    """
    value = _as_integer(name)
    if value == -1:  # Or too large.
        _clear_error()
        return _code(vocabulary, name, True)
    slot = np.uint64((value ^ value >> _RECENT_BITS) & len(recent) - 1)
    if recent[slot, 0] != value or not recent[slot, 1]:
        recent[slot, 0], recent[slot, 1] = value, _code(vocabulary, name, True) - _FAILED
    return int(recent[slot, 1] + _FAILED)


@step
def _string_code(vocabulary: tuple[int, int], name: int, recent: Int64s) -> int:
    """A string's place in `recent` has the value -1, which no integer there has."""
    slot = np.uint64(_hash(name) & len(recent) - 1)
    code = int(recent[slot, 1] + _FAILED)
    if recent[slot, 0] == -1 and code >= 0:
        known = _list_item(vocabulary[1], code)
        if known == name or (known and _compare(known, name) == 0):
            return code
    code = _code(vocabulary, name, True)
    recent[slot, 0], recent[slot, 1] = -1, code - _FAILED
    return code


@step
def _code(vocabulary: tuple[int, int], name: int, plain: bool) -> int:
    """A plain name that is new takes the next code, unless a forgotten name has left one free."""
    codes, names = vocabulary
    found = _dict_item(codes, name)
    if found:
        return int(_as_integer(found))
    _clear_error()
    code = _length(names)
    if plain and _length(codes) == code:
        found = _new_integer(code)
        if not found or _append(names, name) < 0 or _set_item(codes, name, found) < 0:
            code = _FAILED
    else:
        found = _subscript(codes, name)
        code = _as_integer(found) if found else _FAILED
    _release(found)
    return int(code)


@object_kernel
def _read_integers(rows: int, starts: Int64s, types: NDArray[np.intp], values: Int64s) -> bool:
    for index in range(len(starts) - 1):
        _prefetch_rows(rows, index, types[_LIST])
        row = _list_item(rows, index)
        _raise_if(row == 0)
        if not _copy_integers(row, types, values[starts[index] : starts[index + 1]]):
            return False
    return True


@step
def _copy_integers(row: int, types: NDArray[np.intp], values: Int64s) -> bool:
    """Give False unless the row is a list of just so many plain integers of 64 bits."""
    if _type_of(row) != types[_LIST] or _word_at(row + _SIZE) != len(values):
        return False
    for at in range(len(values)):
        value = _list_item(row, at)
        if _type_of(value) != types[_INT]:
            return False
        values[at] = _as_integer(value)
        if values[at] == -1 and _error_occurred():
            _clear_error()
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
    size = _word_at(items + _SIZE) if _type_of(items) == types[_LIST] else -1
    if not 0 <= size <= min(len(codes), _LONGEST_PLAIN):
        return NOT_PLAIN
    for at in range(-1, size):
        if _type_of(class_ if at < 0 else _list_item(items, at)) not in (types[_INT], types[_STR]):
            return NOT_PLAIN
    if utilities and not _copy_integers(utilities, types, values[:size]):
        return NOT_PLAIN
    total, repeats = 0.0, 0
    for at in range(size):
        name = _list_item(items, at)
        _raise_if(name == 0)
        codes[at], values[at] = _code(vocabulary, name, True), values[at] if utilities else 0
        _raise_if(codes[at] == _FAILED)
        total += abs(float(values[at]))
        for earlier in codes[:at]:
            repeats += earlier == codes[at]
    return NOT_PLAIN if repeats else total


@object_kernel
def _freeze(starts: Int64s, codes: Int32s, names: int, sets: int) -> None:
    for index in range(len(starts) - 1):
        frozen = _new_frozenset(0)
        _raise_if(frozen == 0)
        # Names form no cycle, and the collector would otherwise go through every set many times.
        _untrack(frozen)
        failed = False
        for code in codes[starts[index] : starts[index + 1]]:
            name = _list_item(names, code)
            failed = name == 0 or _add(frozen, name) < 0
            if failed:
                break
        failed = failed or _append(sets, frozen) < 0
        _release(frozen)
        _raise_if(failed)
