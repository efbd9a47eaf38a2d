"""From Python objects to codes and back, by kernels that call CPython's stable API.

Written with `map` and NumPy, these loops take longer than the mining between them.
An object is passed as its `id`. The kernels hold the GIL, and their callers keep it alive.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from basketwatch.mining.compiled import Int32s, Int64s, object_kernel, step
from basketwatch.mining.vocabulary import Name, Vocabulary

_RECENT_BITS = 18
_TYPE_OFFSET = object.__basicsize__ - np.dtype(np.intp).itemsize
"""The last field that all objects have is their type."""
_TYPES = np.array([id(kind) for kind in (int, str, list, tuple, set, frozenset)], np.intp)
_INT, _STR, _LIST = range(3)
_FAILED = -2


def starts_of(rows: list[Any]) -> Int64s | None:
    """Where each row would start if they were joined. None unless all are lists, tuples or sets."""
    starts = np.empty(len(rows) + 1, np.int64)
    return starts if _measure(id(rows), _TYPES[_LIST:], starts) else None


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


def frozensets(starts: Int64s, codes: Int32s, names: Sequence[Name]) -> list[frozenset[Name]]:
    """The names of `codes[starts[i]:starts[i + 1]]`, for each `i`."""
    sets: list[frozenset[Name]] = []
    _freeze(starts, codes, id(names), id(sets))
    return sets


def _api(name: str, result: Any, arguments: int) -> Any:
    return numba.types.ExternalFunction(name, result(*[numba.intp] * arguments))


# These give a reference that must be released,
_as_tuple = _api("PySequence_Tuple", numba.intp, 1)
_subscript = _api("PyObject_GetItem", numba.intp, 2)
_sequence_item = _api("PySequence_GetItem", numba.intp, 2)
_new_frozenset = _api("PyFrozenSet_New", numba.intp, 1)
_new_integer = _api("PyLong_FromSsize_t", numba.intp, 1)
# and these do not.
_set_item = _api("PyDict_SetItem", numba.int32, 3)
_list_item = _api("PyList_GetItem", numba.intp, 2)
_tuple_item = _api("PyTuple_GetItem", numba.intp, 2)
_dict_item = _api("PyDict_GetItemWithError", numba.intp, 2)
_hash = _api("PyObject_Hash", numba.intp, 1)
_compare = _api("PyUnicode_Compare", numba.int32, 2)
_length = _api("PyObject_Size", numba.intp, 1)
_as_integer = _api("PyLong_AsLongLong", numba.int64, 1)
_add = _api("PySet_Add", numba.int32, 2)
_append = _api("PyList_Append", numba.int32, 2)
_untrack = _api("PyObject_GC_UnTrack", numba.void, 1)
_retain = _api("Py_IncRef", numba.void, 1)
_release = _api("Py_DecRef", numba.void, 1)
_run_signal_handlers = _api("PyErr_CheckSignals", numba.int32, 0)
_error_occurred = _api("PyErr_Occurred", numba.intp, 0)
_clear_error = _api("PyErr_Clear", numba.void, 0)


@intrinsic  # type: ignore[untyped-decorator]
def _type_of(_typing: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        field = builder.add(args[0], cgutils.intp_t(_TYPE_OFFSET))
        return builder.load(builder.inttoptr(field, cgutils.intp_t.as_pointer()))

    return numba.intp(numba.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def _raise_if(_typing: Any, failed: Any) -> Any:
    """Pass on the exception that CPython has set."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        with builder.if_then(args[0], likely=False):
            context.call_conv.return_exc(builder)

    return numba.void(numba.boolean), generate


@object_kernel
def _measure(rows: int, plain_types: NDArray[np.intp], starts: Int64s) -> bool:
    starts[0] = 0
    for index in range(len(starts) - 1):
        row = _list_item(rows, index)
        _raise_if(row == 0)
        plain = False
        for plain_type in plain_types:
            plain |= _type_of(row) == plain_type
        if not plain:
            return False
        starts[index + 1] = starts[index] + _length(row)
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
        row = _list_item(rows, index)
        _raise_if(row == 0)
        if _type_of(row) != types[_LIST]:
            return False
        for at in range(starts[index + 1] - starts[index]):
            value = _list_item(row, at)
            _raise_if(value == 0)
            if _type_of(value) != types[_INT]:
                return False
            values[starts[index] + at] = _as_integer(value)
            if values[starts[index] + at] == -1 and _error_occurred():
                _clear_error()
                return False
    return True


@object_kernel
def _freeze(starts: Int64s, codes: Int32s, names: int, sets: int) -> None:
    for index in range(len(starts) - 1):
        frozen = _new_frozenset(0)
        _raise_if(frozen == 0)
        # Names form no cycle, and the collector would otherwise go through every set many times.
        _untrack(frozen)
        failed = False
        for code in codes[starts[index] : starts[index + 1]]:
            name = _sequence_item(names, code)
            failed = name == 0 or _add(frozen, name) < 0
            _release(name)
            if failed:
                break
        failed = failed or _append(sets, frozen) < 0
        _release(frozen)
        _raise_if(failed)
