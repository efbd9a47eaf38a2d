"""How kernels are compiled, and the array types that they work on.

A cached kernel must not be recursive: it runs once, and crashes when loaded from the cache.

numba does not promise three things that this relies on: the names of its cache files, the option
`_nrt`, and what `compile` returns. So its version is capped, and test_compiled.py tests each one.
"""

import logging
import signal
import threading
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]
Words = NDArray[np.uint64]
Record = Any
Records = NDArray[Any]
"""A structured array. A kernel reads a field as `rows[row].count`, NumPy as `rows["count"]`."""

Function = TypeVar("Function", bound=Callable[..., Any])

_POINTER = ir.IntType(8).as_pointer()


class _Announcement(event.Listener):  # type: ignore[misc]
    """Says once why a first start is slow."""

    made = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self.made and module.startswith("basketwatch."):
            self.made = True
            logging.getLogger("basketwatch.compile").info(
                "Compiling mining kernels, for up to a minute. They are kept for next time."
            )

    def on_end(self, compiling: Any) -> None:
        pass


class _HeldSignals(event.Listener):  # type: ignore[misc]
    """Holds Ctrl-C and SIGTERM back until numba ends a step of compiling or loading a kernel.

    LLVM calls Python for a kernel's machine code. A KeyboardInterrupt there would be lost, and
    would leave a kernel without code, which crashes when it is called.
    """

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Any] = {}
        self._held: list[tuple[int, object]] = []

    def on_start(self, locking: Any) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if not self._depth:
            self._handlers = {
                number: signal.signal(number, self._hold)
                for number in (signal.SIGINT, signal.SIGTERM)
                if callable(signal.getsignal(number))
            }
        self._depth += 1

    def on_end(self, locking: Any) -> None:
        if not self._depth or threading.current_thread() is not threading.main_thread():
            return
        self._depth -= 1
        if not self._depth:
            for number, handler in self._handlers.items():
                if signal.getsignal(number) == self._hold:  # A handler may have put in another.
                    signal.signal(number, handler)
        held, self._held = self._held, []
        for number, frame in held:
            self._handlers[number](number, frame)

    def _hold(self, number: int, frame: object) -> None:
        self._held.append((number, frame))


event.register("numba:compile", _Announcement())
event.register("numba:compiler_lock", _HeldSignals())


@cache
def _digest_of_sources() -> str:
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def _entry_point(function: Function, **options: bool) -> Function:
    """Compile a function under a name that stands for the source of this whole package.

    numba names its cache files after the function. By itself it would miss an upgrade of a step in
    another file, and would fail on a cached signature that names a class which has since gone.
    """
    function.__qualname__ += f"_{_digest_of_sources()}"
    compiler = numba.njit(cache=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(Function, compiler(function))
    except RuntimeError:
        raise OSError(
            "there is nowhere to keep the compiled kernels: set NUMBA_CACHE_DIR to a folder "
            "that this user can write to"
        ) from None


def _part(function: Function, **options: bool) -> Function:
    compiler = register_jitable(error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, compiler(function))


def kernel(function: Function) -> Function:
    """Compile an entry point, which is cached on disk and runs without the GIL."""
    return _entry_point(function, nogil=True)


def in_place_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing, so that it and its steps count no references."""
    return _entry_point(function, nogil=True, _nrt=False)


def object_kernel(function: Function) -> Function:
    """Compile an in-place kernel that keeps the GIL, and so may call CPython."""
    return _entry_point(function, _nrt=False)


def bound_to_types(compiled: Function, *examples: object) -> Function:
    """Return a kernel that takes its arguments' types on trust, which saves microseconds a call."""
    dispatcher: Any = compiled
    return cast(Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


def step(function: Function) -> Function:
    """Compile a part of a kernel, which LLVM inlines and Python never calls."""
    return _part(function, forceinline=True)


def routine(function: Function) -> Function:
    """Compile a large step that is called from several places, and so is not inlined."""
    return _part(function, forceinline=False)


def stage(function: Function) -> Function:
    """Paste a step into its one caller. As a `step`, all that it calls would be optimised twice."""
    return cast(Function, numba.njit(inline="always")(function))


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _cttz(_typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _ctlz(_typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ctlz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


def _start_loading(builder: Any, pointer: Any) -> None:
    read_data_into_all_caches = [ir.IntType(32)(flag) for flag in (0, 3, 1)]
    arguments = [builder.bitcast(pointer, _POINTER), *read_data_into_all_caches]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        _start_loading(builder, builder.gep(data, [args[1]]))

    return numba.void(array, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_address(_typing: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        _start_loading(builder, builder.inttoptr(args[0], _POINTER))

    return numba.void(numba.intp), generate


prefetch = cast(Callable[[Any, int], None], _prefetch)
"""In a kernel: start to load `array[index]` into the cache. Any index is harmless."""

prefetch_address = cast(Callable[[int], None], _prefetch_address)

wide = cast(Callable[[Any], int], np.int64)
"""In a kernel: an integer as 64 bits. A step is compiled again for each width that it is given."""

popcount = cast(Callable[[Any], int], _ctpop)
"""In a kernel: how many bits of a 64-bit word are set."""

leading_zeros = cast(Callable[[Any], int], _ctlz)
"""In a kernel: how many bits of a 64-bit word are above its highest set bit."""

trailing_zeros = cast(Callable[[Any], int], _cttz)
"""In a kernel: the position of a 64-bit word's lowest set bit, or 64 if it has none."""
