"""Running sums and products."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pytfjs.compiler.language import Array, Index, Program, Scalar, compute, reduce_over, reshaped
from pytfjs.compiler.scalar import ReduceKind, accumulate, cast, identity_of
from pytfjs.core.dtypes import HostArray, upcast
from pytfjs.core.shapes import ceil_div, normalize_axis
from pytfjs.kernels.checks import require_real
from pytfjs.kernels.registration import kernel

# A longer axis is cut into blocks, which keeps sums precise and lets threads share the work.
_LONGEST_WHOLE = 1024
_BLOCK = 64


def _scanned(kind: ReduceKind, x: Array, exclusive: bool, reverse: bool) -> Array:
    """Along the middle one of three axes."""
    outer, size, inner = x.shape
    dtype = upcast(x.dtype, "int32")
    nothing = identity_of(kind, dtype)
    length = size if size <= _LONGEST_WHOLE else _BLOCK
    blocks = ceil_div(size, max(length, 1))

    def position(block: Index, step: Index) -> Index:
        return size - 1 - (block * length + step) if reverse else block * length + step

    def block_total(row: Index, block: Index, column: Index) -> Scalar:
        return reduce_over(kind, length, lambda step: x[row, position(block, step), column])

    program = Program((outer, blocks, inner))
    row, block, column = program.index
    start = nothing
    if blocks > 1:
        # Nothing follows the last block, which alone may be short, so it needs no total.
        totals = _scanned(kind, compute((outer, blocks - 1, inner), block_total), False, False)
        start = totals.get(row, block - 1, column, outside=nothing)
    result = program.output(x.shape, dtype)
    before, within = program.local(start), program.local(nothing)
    with program.loop(length) as step:
        place = (row, position(block, step), column)
        earlier = program.local(within) if exclusive else within
        program.assign(within, accumulate(kind, within, cast(x[place], dtype)))
        program.store(result, place, accumulate(kind, before, earlier) if blocks > 1 else earlier)
    return program.finish()[0]


def _cumulative(kind: ReduceKind, x: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
    require_real("x", x)
    shape = x.shape or (1,)
    axis = normalize_axis(axis, len(shape))
    three_axes = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    return reshaped(_scanned(kind, reshaped(x, three_axes), exclusive, reverse), x.shape)


def _in_numpy(ufunc: np.ufunc) -> Callable[..., HostArray]:
    def scan(
        x: HostArray, axis: int = 0, exclusive: bool = False, reverse: bool = False
    ) -> HostArray:
        values = np.atleast_1d(x).swapaxes(axis, 0)[:: -1 if reverse else 1]
        totals = ufunc.accumulate(values)
        if exclusive:
            totals[1:], totals[:1] = totals[:-1], ufunc.identity
        return totals[:: -1 if reverse else 1].swapaxes(axis, 0).reshape(x.shape)

    return scan


@kernel("Cumsum", _in_numpy(np.add))
def cumsum(x: Array, *, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Array:
    return _cumulative("sum", x, axis, exclusive, reverse)


@kernel("Cumprod", _in_numpy(np.multiply))
def cumprod(x: Array, *, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Array:
    return _cumulative("prod", x, axis, exclusive, reverse)
