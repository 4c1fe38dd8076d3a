"""Pooling of channels-last inputs. Padding never counts, in a maximum or in an average."""

from __future__ import annotations

import math

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    as_index,
    cast,
    compute,
    greatest,
    least,
    reduce_over,
    select,
)
from pytfjs.compiler.scalar import ReduceKind, identity_of
from pytfjs.kernels.registration import kernel, require_dtype, require_rank
from pytfjs.kernels.windows import Padding, PerAxis, Rounding, Window, slide


def _over_window(kind: ReduceKind, x: Array, window: Window, index: tuple[Index, ...]) -> Scalar:
    batch, *place, channel = index
    nothing = identity_of(kind, x.dtype)

    def term(*tap: Index) -> Scalar:
        value = x.get(batch, *window.source(place, tap), channel, outside=nothing)
        # As in TF.js, a maximum passes over NaN.
        return select(value > nothing, value, nothing) if kind == "max" else value

    return reduce_over(kind, window.size, term)


def _taps_inside(x: Array, window: Window, place: tuple[Index, ...]) -> Index:
    firsts = window.source(place, [as_index(0)] * len(place))
    axes = zip(firsts, window.size, x.shape[1:-1], strict=True)
    counts = (least(first + size, extent) - greatest(first, 0) for first, size, extent in axes)
    return math.prod(counts, start=as_index(1))


@kernel("MaxPool")
def max_pool(
    x: Array,
    *,
    filter_size: PerAxis,
    strides: PerAxis,
    pad: Padding,
    dim_rounding_mode: Rounding = None,
) -> Array:
    require_rank("x", x, 4)
    require_dtype("x", x, "float32", "int32")
    window = slide(x.shape[1:-1], filter_size, strides, pad, 1, dim_rounding_mode)
    shape = (x.shape[0], *window.output, x.shape[-1])
    return compute(shape, lambda *index: _over_window("max", x, window, index))


@kernel("AvgPool")
def avg_pool(
    x: Array,
    *,
    filter_size: PerAxis,
    strides: PerAxis,
    pad: Padding,
    dim_rounding_mode: Rounding = None,
) -> Array:
    require_rank("x", x, 4)
    require_dtype("x", x, "float32")
    window = slide(x.shape[1:-1], filter_size, strides, pad, 1, dim_rounding_mode)

    def element(*index: Index) -> Scalar:
        count = cast(_taps_inside(x, window, index[1:-1]), "float32")
        return _over_window("sum", x, window, index) / count

    return compute((x.shape[0], *window.output, x.shape[-1]), element)
