"""Steps on a block of an array at a time, which LLVM turns into whatever vectors the processor has.

Transactions and bitmaps are short. A loop over their elements spends its time on entering and
leaving, so these steps take whole blocks, and the arrays leave space for the last one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from basketwatch.mining.compiled import Int32s, Words

ITEMS_PER_BLOCK = 16
WORDS_PER_BLOCK = 8


def _block(context: Any, builder: Any, kind: Any, value: Any, start: Any, length: int) -> Any:
    """Point to the `length` elements of an array that begin at `start`."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(length - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(ir.IntType(kind.dtype.bitwidth), length)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _repeated(builder: Any, value: Any, length: int) -> Any:
    vector = ir.VectorType(value.type, length)
    first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, length)(None))


@intrinsic  # type: ignore[untyped-decorator]
def _copy(_typing: Any, source: Any, start: Any, copy: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        block = builder.load(
            _block(context, builder, source, args[0], args[1], ITEMS_PER_BLOCK), align=4
        )
        builder.store(
            block, _block(context, builder, copy, args[2], args[3], ITEMS_PER_BLOCK), align=4
        )

    return numba.void(source, numba.int64, copy, numba.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _fill(_typing: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        pointer = _block(context, builder, array, args[0], args[1], ITEMS_PER_BLOCK)
        builder.store(_repeated(builder, args[2], ITEMS_PER_BLOCK), pointer, align=4)

    return numba.void(array, numba.int64, numba.int32), generate


def _equal_among(length: int) -> Callable[[Int32s, int, int], int]:
    def typed(_typing: Any, array: Any, start: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            block = builder.load(_block(context, builder, array, args[0], args[1], length), align=4)
            equal = builder.icmp_signed("==", block, _repeated(builder, args[2], length))
            return builder.zext(builder.bitcast(equal, ir.IntType(length)), ir.IntType(64))

        return numba.int64(array, numba.int64, numba.int32), generate

    return cast(Callable[[Int32s, int, int], int], intrinsic(typed))


@intrinsic  # type: ignore[untyped-decorator]
def _transpose(_typing: Any, words: Any, start: Any, shift: Any, at: Any, stride: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        array, start, shift, at, stride = args
        block = builder.load(_block(context, builder, words, array, start, 64), align=8)
        octets = ir.VectorType(ir.IntType(8), 64)
        chosen = builder.trunc(builder.lshr(block, _repeated(builder, shift, 64)), octets)
        for bit in range(8):
            raised = builder.shl(chosen, octets([7 - bit] * 64))
            signs = builder.icmp_signed("<", raised, octets(None))
            target = _block(context, builder, words, array, at, 1)
            builder.store(builder.bitcast(signs, target.type.pointee), target, align=8)
            at = builder.add(at, stride)

    return numba.void(words, *[numba.int64] * 4), generate


def _intersection(length: int, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Count the bits that two bitmaps share, and store them if a place is given."""
    words, left, right, width, *places = args
    word = ir.IntType(64)
    vector = ir.VectorType(word, length)

    def call(name: str, result: Any, block: Any) -> Any:
        kind, name = ir.FunctionType(result, [vector]), f"llvm.{name}.v{length}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [block])

    def block(start: Any) -> Any:
        return _block(context, builder, signature.args[0], words, builder.add(start, at), length)

    sums = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range_slice(builder, word(0), width, word(length)) as (at, _):
        both = builder.and_(builder.load(block(left), align=8), builder.load(block(right), align=8))
        for place in places:
            builder.store(both, block(place), align=8)
        builder.store(builder.add(builder.load(sums), call("ctpop", vector, both)), sums)
    return call("vector.reduce.add", word, builder.load(sums))


def _counter(length: int) -> Callable[[Words, int, int, int], int]:
    def typed(_typing: Any, words: Any, left: Any, right: Any, width: Any) -> Any:
        return numba.int64(words, *[numba.int64] * 3), partial(_intersection, length)

    return cast(Callable[[Words, int, int, int], int], intrinsic(typed))


@intrinsic  # type: ignore[untyped-decorator]
def _intersect(_typing: Any, words: Any, left: Any, right: Any, width: Any, both: Any) -> Any:
    return numba.int64(words, *[numba.int64] * 4), partial(_intersection, WORDS_PER_BLOCK)


equal_among_8, equal_among_32 = _equal_among(8), _equal_among(32)
"""In a kernel: `equal_among_8(array, start, value)` has bit `i` set if `array[start + i]` is it."""

transpose_byte = cast(Callable[[Words, int, int, int, int], None], _transpose)
"""In a kernel: `transpose_byte(words, start, shift, at, stride)`. For `b` below 8 and `i` below 64,
bit `i` of `words[at + b * stride]` becomes bit `shift + b` of `words[start + i]`."""

copy_block = cast(Callable[[Int32s, int, Int32s, int], None], _copy)
"""In a kernel: `copy_block(source, start, copy, at)`."""

fill_block = cast(Callable[[Int32s, int, int], None], _fill)
"""In a kernel: `fill_block(array, at, value)`."""

count_blocks, count_short_blocks = _counter(WORDS_PER_BLOCK), _counter(4)
"""In a kernel: `count_blocks(words, left, right, width)`, the bits set in both of two bitmaps."""

intersect_blocks = cast(Callable[[Words, int, int, int, int], int], _intersect)
"""In a kernel: as `count_blocks`, with a last argument that says where to store those bits."""
