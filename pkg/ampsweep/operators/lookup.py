"""Sums over a bit-packed ±1 matrix, by looking each group of bits up in a table of partial sums.

A packed matrix has the shape (blocks, groups, 32): a byte holds eight columns of one of a block's 32 rows,
the lowest bit first, and a set bit is +1. The number of groups is a multiple of four.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic
from numpy.typing import NDArray

from ampsweep.numerics.jit import Array, kernel

Bytes = NDArray[np.uint8]

# Groups are taken in runs whose tables fit the nearest cache, and whose sums of bytes fit 16 bits.
_RUN = 128
# The tables hold 24-bit integers, which this offset makes positive.
_HALF_RANGE = 2**23


@kernel
def by_bytes(packed: Bytes, x: Array, scale: float, rows: int) -> Array:
    """scale · F x, with eight entries in each look-up. It works on any processor and in any precision."""
    blocks, groups, _ = packed.shape
    out, tables = np.zeros((blocks, 32)), np.empty((16, 256))
    for first in range(0, groups, 16):
        count = min(16, groups - first)
        for group in range(count):
            table = tables[group]
            table[0] = 0.0
            for bit in range(8):
                column = 8 * (first + group) + bit
                value = x[column] if column < len(x) else 0.0
                for entry in range(1 << bit):
                    table[entry + (1 << bit)] = table[entry] + value
                    table[entry] -= value
        for block in range(blocks):
            sums = out[block]
            for group in range(0, count, 4):
                a, b, c, d = tables[group], tables[group + 1], tables[group + 2], tables[group + 3]
                bits = packed[block, first + group :]
                for row in range(32):
                    sums[row] += a[bits[0, row]] + b[bits[1, row]] + c[bits[2, row]] + d[bits[3, row]]
    return _scaled(out, scale, np.empty(rows, x.dtype))


@cache
def has_shuffles() -> bool:
    """Whether the code is compiled for a processor with AVX2, which `by_shuffles` needs."""
    return "+avx2" in registry.cpu_target.target_context.codegen().magic_tuple()[2].split(",")


@kernel
def by_shuffles(packed: Bytes, x: Array, scale: float, rows: int) -> Array:
    """scale · F x, with four entries of 32 rows in each look-up (André et al., arXiv:1704.07355).

    Four bits (a nibble) index a table of 16 partial sums, which fits a register. The vector x is rounded so
    that the tables are 24-bit integers, and these are added exactly, a byte at a time.
    """
    blocks, groups, _ = packed.shape
    values, out = np.zeros((2 * groups, 4)), np.zeros((blocks, 32))
    flat, largest, total = values.reshape(-1), 0.0, 0.0
    for i in range(len(x)):
        flat[i] = x[i]
    for nibble in values:
        size = abs(nibble[0]) + abs(nibble[1]) + abs(nibble[2]) + abs(nibble[3])
        largest, total = max(largest, size), total + size
    if not 0 < total < np.inf:
        return _scaled(out, total, np.empty(rows, x.dtype))
    unit = largest / (_HALF_RANGE - 4)
    whole = np.empty(len(flat), np.int32)
    for i in range(len(flat)):
        whole[i] = np.rint(flat[i] / unit)

    tables, sums = np.empty((2 * _RUN, 3, 16), np.uint8), np.empty((3, 2, 16), np.uint16)
    for first in range(0, groups, _RUN):
        count = min(_RUN, groups - first)
        for nibble in range(2 * count):
            _tabulate(whole, 2 * first + nibble, tables, nibble)  # type: ignore[call-arg]
        for block in range(blocks):
            _look_up(packed, block * groups + first, groups, count, tables, sums)  # type: ignore[call-arg]
            for odd in range(2):
                for pair in range(16):
                    value = sums[0, odd, pair] + 256.0 * sums[1, odd, pair] + 65536.0 * sums[2, odd, pair]
                    out[block, 2 * pair + odd] += value - 2 * count * _HALF_RANGE
    return _scaled(out, scale * unit, np.empty(rows, x.dtype))


@kernel
def _scaled(sums: Array, factor: float, out: Array) -> Array:
    flat = sums.reshape(-1)
    for i in range(len(out)):
        out[i] = factor * flat[i]
    return out


def _vector(bits: int, lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), lanes)


def _data(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[ir.Value]:
    """The arguments, with a pointer to its data in place of each array."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _pointer(builder: ir.IRBuilder, data: ir.Value, kind: ir.Type, *offsets: Any) -> ir.Value:
    """A pointer to the sum of `offsets` in `data`, which is read as a flat array of `kind`."""
    pointer = builder.bitcast(data, kind.as_pointer())
    for offset in offsets:
        pointer = builder.gep(pointer, [ir.IntType(64)(offset) if isinstance(offset, int) else offset])
    return pointer


@intrinsic
def _tabulate(_: Any, values: Any, source: Any, tables: Any, target: Any) -> Any:
    """tables[target] = the 16 signed sums of the `source`-th four values, made positive, in three bytes."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        values, source, tables, target = _data(context, builder, signature, arguments)
        wide, narrow = _vector(32, 16), _vector(8, 16)
        four = builder.load(_pointer(builder, values, _vector(32, 4), source), align=1)
        total = wide([_HALF_RANGE] * 16)
        for bit in range(4):
            signs = wide([1 if entry >> bit & 1 else -1 for entry in range(16)])
            total = builder.add(
                total, builder.mul(builder.shuffle_vector(four, four, wide([bit] * 16)), signs)
            )
        for plane in range(3):
            part = builder.trunc(builder.lshr(total, wide([8 * plane] * 16)), narrow)
            builder.store(
                part, _pointer(builder, tables, narrow, builder.mul(target, target.type(3)), plane), align=1
            )

    return types.void(values, types.int64, tables, types.int64), generate


@intrinsic
def _look_up(_: Any, packed: Any, start: Any, stride: Any, count: Any, tables: Any, sums: Any) -> Any:
    """sums[plane, row % 2, row // 2] = the sum of the bytes that a row's nibbles pick in `count` groups."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        packed, start, stride, count, tables, sums = _data(context, builder, signature, arguments)
        octets, pairs, narrow = _vector(8, 32), _vector(16, 16), _vector(8, 16)
        shuffle = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(octets, [octets, octets]), "llvm.x86.avx2.pshuf.b"
        )
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        prefetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [byte, word, word, word]), "llvm.prefetch.p0"
        )
        twice, eight = _vector(32, 32)([*range(16)] * 2), pairs([8] * 16)
        # Two rows share a 16-bit lane. One total takes the lane whole and one its upper byte.
        totals = [[cgutils.alloca_once_value(builder, pairs(None)) for _ in range(2)] for _ in range(3)]
        with cgutils.for_range(builder, count) as loop:
            bits = builder.load(_pointer(builder, packed, octets, start, loop.index), align=1)
            # The same place in the next block. The jump there is one that the processor does not foresee.
            ahead = builder.bitcast(_pointer(builder, packed, octets, start, loop.index, stride), byte)
            builder.call(prefetch, [ahead, word(0), word(3), word(1)])
            first = builder.mul(loop.index, count.type(6))
            nibbles = builder.and_(bits, octets([15] * 32)), builder.lshr(bits, octets([4] * 32))
            for half, nibble in enumerate(nibbles):
                for plane, (both, upper) in enumerate(totals):
                    table = builder.load(_pointer(builder, tables, narrow, first, 3 * half + plane), align=1)
                    found = builder.call(shuffle, [builder.shuffle_vector(table, table, twice), nibble])
                    found = builder.bitcast(found, pairs)
                    builder.store(builder.add(builder.load(both), found), both)
                    builder.store(builder.add(builder.load(upper), builder.lshr(found, eight)), upper)
        for plane, (both, upper) in enumerate(totals):
            odd = builder.load(upper)
            even = builder.sub(builder.load(both), builder.shl(odd, eight))
            builder.store(even, _pointer(builder, sums, pairs, 2 * plane), align=1)
            builder.store(odd, _pointer(builder, sums, pairs, 2 * plane + 1), align=1)

    return types.void(packed, types.int64, types.int64, types.int64, tables, sums), generate
