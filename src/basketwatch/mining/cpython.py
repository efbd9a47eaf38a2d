"""CPython's objects, as a kernel that holds the GIL sees them. An object is passed as its `id`.

Most steps call the stable API. A call for each item would double the time of reading a basket, so
a list's items and a small integer's value are read in place. An import checks that layout.
"""

from ctypes import c_int32, c_ssize_t
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from basketwatch.mining.compiled import prefetch_address, step

_WORD = np.dtype(np.intp).itemsize
_TYPE, _SIZE, _CONTENT = (object.__basicsize__ + words * _WORD for words in (-1, 0, 1))
"""Where an object has its type. A list goes on with its length and the address of its items, and
an integer with its sign and length and its first digit of 30 bits."""
_SAMPLE = 2**29 + 1
_ONE_DIGIT = c_ssize_t.from_address(id(_SAMPLE) + _SIZE).value
_AHEAD = 4


def check_layout() -> None:
    """Refuse a Python whose lists or integers the steps below would misread."""
    sample = [_SAMPLE] * 3
    size, content = (c_ssize_t.from_address(id(sample) + at).value for at in (_SIZE, _CONTENT))
    if not (
        size == len(sample)
        and c_int32.from_address(id(_SAMPLE) + _CONTENT).value == _SAMPLE
        and c_ssize_t.from_address(content).value == id(_SAMPLE)
    ):
        raise ImportError("basketwatch needs a standard build of CPython, with digits of 30 bits")


check_layout()


def _api(name: str, result: Any, arguments: int) -> Any:
    return numba.types.ExternalFunction(name, result(*[numba.intp] * arguments))


# These give a reference that must be released,
as_tuple = _api("PySequence_Tuple", numba.intp, 1)
subscript = _api("PyObject_GetItem", numba.intp, 2)
new_frozenset = _api("PyFrozenSet_New", numba.intp, 1)
new_integer = _api("PyLong_FromSsize_t", numba.intp, 1)
# and these do not.
set_item = _api("PyDict_SetItem", numba.int32, 3)
_checked_list_item = _api("PyList_GetItem", numba.intp, 2)
tuple_item = _api("PyTuple_GetItem", numba.intp, 2)
dict_item = _api("PyDict_GetItemWithError", numba.intp, 2)
hash_of = _api("PyObject_Hash", numba.intp, 1)
compare = _api("PyUnicode_Compare", numba.int32, 2)
length = _api("PyObject_Size", numba.intp, 1)
_any_integer = _api("PyLong_AsLongLong", numba.int64, 1)
add = _api("PySet_Add", numba.int32, 2)
append = _api("PyList_Append", numba.int32, 2)
untrack = _api("PyObject_GC_UnTrack", numba.void, 1)
retain = _api("Py_IncRef", numba.void, 1)
release = _api("Py_DecRef", numba.void, 1)
run_signal_handlers = _api("PyErr_CheckSignals", numba.int32, 0)
error_occurred = _api("PyErr_Occurred", numba.intp, 0)
clear_error = _api("PyErr_Clear", numba.void, 0)


def _reader(kind: Any) -> Any:
    """Make a step that reads a number of this kind at an address."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda _typing, _address: (kind(numba.intp), generate))


_word_at, _digit_at = _reader(numba.intp), _reader(numba.int32)


@intrinsic  # type: ignore[untyped-decorator]
def raise_if(_typing: Any, failed: Any) -> Any:
    """Pass on the exception that CPython has set."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        with builder.if_then(args[0], likely=False):
            context.call_conv.return_exc(builder)

    return numba.void(numba.boolean), generate


@step
def type_of(value: int) -> int:
    return int(_word_at(value + _TYPE))


@step
def list_size(values: int) -> int:
    return int(_word_at(values + _SIZE))


@step
def list_item(values: int, at: int) -> int:
    """Borrow an item of a list, or set an IndexError and give 0."""
    if 0 <= at < list_size(values):
        return int(_word_at(_word_at(values + _CONTENT) + _WORD * at))
    return int(_checked_list_item(values, at))


@step
def as_integer(integer: int) -> int:
    """Give the value of an `int`, or set an OverflowError and give -1."""
    if _word_at(integer + _SIZE) == _ONE_DIGIT:
        return int(_digit_at(integer + _CONTENT))
    return int(_any_integer(integer))


@step
def prefetch_rows(rows: int, index: int, list_type: int) -> None:
    """Start to load what the next rows need: a far row, a nearer one's array, and the next items.

    Each stage reads only what the stage before it began to load a few rows earlier.
    """
    if index + 3 * _AHEAD < list_size(rows):
        prefetch_address(list_item(rows, index + 3 * _AHEAD))
        later, soon = list_item(rows, index + 2 * _AHEAD), list_item(rows, index + _AHEAD)
        if type_of(later) == type_of(soon) == list_type and list_size(soon):
            prefetch_address(_word_at(later + _CONTENT))
            for eighth in range(8):  # A loop over every item would end at a mispredicted branch.
                at = eighth * list_size(soon) >> 3
                prefetch_address(_word_at(_word_at(soon + _CONTENT) + _WORD * at) + _SIZE)
