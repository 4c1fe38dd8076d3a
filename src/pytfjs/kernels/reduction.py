"""Kernels that combine the elements along some axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    as_scalar,
    cast,
    compute,
    elementwise,
    is_nan,
    reduce_over,
    select,
)
from pytfjs.compiler.scalar import ReduceKind, identity_of
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Shape, Spec, normalize_axes, normalize_axis
from pytfjs.kernels.checks import require_dtype, require_real
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.unary import as_float

Axes = int | tuple[int, ...] | None

_LONG_ROW, _WORK_OF_ONE_THREAD = 2**11, 2**20


def reduced(kind: ReduceKind, x: Array, axis: Axes, keep_dims: bool = False) -> Array:
    axes = normalize_axes(axis, x.rank)
    shown = [a for a in range(x.rank) if keep_dims or a not in axes]

    def element(*index: Index) -> Scalar:
        def term(*steps: Index) -> Scalar:
            position = dict(zip(shown, index, strict=True)) | dict(zip(axes, steps, strict=True))
            return x[[position[a] for a in range(x.rank)]]

        return reduce_over(kind, [x.shape[a] for a in axes], term)

    return compute([1 if a in axes else x.shape[a] for a in shown], element)


def reduced_count(shape: Shape, axis: Axes) -> int:
    """How many elements each result combines."""
    return math.prod(shape[a] for a in normalize_axes(axis, len(shape)))


def _in_numpy(ufunc: np.ufunc, kind: ReduceKind | None = None) -> Callable[..., Any]:
    """`kind` gives the result of reducing nothing, where NumPy has none."""

    def reduce(
        x: HostArray, axis: Axes = None, keep_dims: bool = False, reduction_indices: Axes = None
    ) -> Any:
        axes = reduction_indices if axis is None else axis
        keep_dims = bool(keep_dims)  # NumPy refuses its own bool here
        if type(axes) is tuple and len(axes) > 1:
            axes = normalize_axes(axes, x.ndim)
        if kind is None or x.size:
            return ufunc.reduce(x, axes, keepdims=keep_dims)
        nothing = identity_of(kind, DTYPE_OF_NUMPY[x.dtype]).attr[0]
        return ufunc.reduce(x, axes, keepdims=keep_dims, initial=nothing)

    return reduce


_sum_in_numpy = _in_numpy(np.add)


@kernel("Sum", _sum_in_numpy)
def sum_of(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    require_dtype("x", x, "float32", "int32", "bool", "complex64")
    return reduced("sum", x, axis, keep_dims)


def _mean_in_numpy(x: HostArray, axis: Axes = None, keep_dims: bool = False) -> Any:
    total = _sum_in_numpy(x, axis, keep_dims)
    return total / (x.size // max(total.size, 1))


@kernel("Mean", _mean_in_numpy)
def mean(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    values = x if x.dtype in ("float32", "complex64") else elementwise(as_float, x)
    count = float(reduced_count(x.shape, axis))
    totals = reduced("sum", values, axis, keep_dims)
    return elementwise(lambda total: cast(total / count, values.dtype), totals)


@kernel("Prod", _in_numpy(np.multiply))
def product(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    require_real("x", x)
    return reduced("prod", x, axis, keep_dims)


@kernel("Max", _in_numpy(np.maximum, "max"))
def max_of(x: Array, *, reduction_indices: Axes = None, keep_dims: bool = False) -> Array:
    require_real("x", x)
    return reduced("max", x, reduction_indices, keep_dims)


@kernel("Min", _in_numpy(np.minimum, "min"))
def min_of(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    require_real("x", x)
    return reduced("min", x, axis, keep_dims)


@kernel("All", _in_numpy(np.logical_and))
def all_of(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    require_dtype("x", x, "bool")
    return reduced("min", x, axis, keep_dims)


@kernel("Any", _in_numpy(np.logical_or))
def any_of(x: Array, *, axis: Axes = None, keep_dims: bool = False) -> Array:
    require_dtype("x", x, "bool")
    return reduced("max", x, axis, keep_dims)


def _position_of(kind: ReduceKind, x: Array, axis: int) -> Array:
    """Where the first least or greatest element is. NaN loses to every other value."""
    require_real("x", x)
    axis = normalize_axis(axis, x.rank)
    size, worst = x.shape[axis], identity_of(kind, x.dtype)
    if not size:
        raise ValueError(f"axis {axis} of shape {list(x.shape)} is empty")

    def ranked(value: Scalar) -> Scalar:
        return select(is_nan(value), worst, value) if x.dtype == "float32" else value

    best = reduced(kind, elementwise(ranked, x), axis, keep_dims=True)
    steps = compute((size, *[1] * (x.rank - axis - 1)), lambda step, *_: as_scalar(step))
    found = elementwise(lambda v, top, step: select(ranked(v) == top, step, size), x, best, steps)
    return reduced("min", found, axis)


def _position_in_numpy(find: Callable[..., Any], without_nan: Callable[..., Any]) -> Any:
    def position(x: HostArray, axis: int = 0) -> Any:
        if x.size >= _LONG_ROW:
            # NumPy picks a NaN if there is one, so one look at what it found can save a copy.
            found = find(x, axis, keepdims=True)
            if not np.isnan(np.take_along_axis(x, found, axis)).any():
                return found.squeeze(axis)
        return find(without_nan(x), axis)

    return position


_argmax_in_numpy = _position_in_numpy(np.ndarray.argmax, lambda x: np.fmax(x, -np.inf))
_argmin_in_numpy = _position_in_numpy(np.ndarray.argmin, lambda x: np.fmin(x, np.inf))


def _has_long_rows(inputs: Sequence[Spec], _outputs: Sequence[Spec], attrs: Attrs) -> bool:
    """NumPy takes one pass over those and the definition two, which only threads make up for."""
    shape, axis = inputs[0].shape, attrs.get("axis", 0)
    is_contiguous = math.prod(shape[axis:]) == shape[axis]
    return is_contiguous and shape[axis] >= _LONG_ROW and inputs[0].size <= _WORK_OF_ONE_THREAD


@kernel("ArgMax", _argmax_in_numpy, prefers_numpy=_has_long_rows)
def argmax(x: Array, *, axis: int = 0) -> Array:
    return _position_of("max", x, axis)


@kernel("ArgMin", _argmin_in_numpy, prefers_numpy=_has_long_rows)
def argmin(x: Array, *, axis: int = 0) -> Array:
    return _position_of("min", x, axis)
