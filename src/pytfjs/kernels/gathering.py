"""Kernels that read at positions that a tensor gives."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, clamped_index, compute
from pytfjs.compiler.scalar import checked
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape, normalize_axis
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.slicing import gives_little


def _range_message(name: str, size: int) -> str:
    return f"{name} must be in [0, {size})"


def at_position(
    kernel_name: str, indices: Sequence[Scalar], sizes: Shape, value_at: Callable[..., Scalar]
) -> Scalar:
    """`value_at(*indices)`, or an IndexError if one of them is not below its size."""
    pairs = list(zip(indices, sizes, strict=True))
    value = value_at(*(clamped_index(index, 0, size - 1) for index, size in pairs))
    # The value carries the checks, since an address may turn out not to depend on an index.
    for index, size in pairs:
        message = f"{kernel_name}: {_range_message('indices', size)}"
        value = checked((index < 0) | (index >= size), value, message)
    return value


def check_in_numpy(indices: HostArray, size: int, name: str = "indices") -> None:
    is_outside = indices.view(np.uint32) >= size
    if is_outside.any():
        raise IndexError(f"{_range_message(name, size)}, got {indices[is_outside][0]}")


def gather_axes(x: Shape, indices: Shape, axis: int, batch_dims: int) -> tuple[int, int]:
    """GatherV2's `axis` and `batch_dims`, checked and counted from the front."""
    axis = normalize_axis(axis, len(x))
    batch = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    if not 0 <= batch <= min(axis, len(indices)) or x[:batch] != indices[:batch]:
        raise ValueError(
            f"batch_dims must count leading axes, before axis {axis}, that x {list(x)} and "
            f"indices {list(indices)} share, got {batch_dims}"
        )
    return axis, batch


def _gather_in_numpy(
    x: HostArray, indices: HostArray, axis: int = 0, batch_dims: int = 0
) -> HostArray:
    check_in_numpy(indices, x.shape[axis])
    if not batch_dims:
        return x.take(indices, axis)
    axis, batch = gather_axes(x.shape, indices.shape, axis, batch_dims)
    picks = indices.shape[batch:]
    before, after = (1,) * (axis - batch), (1,) * (x.ndim - axis - 1)
    rows = indices.reshape(*x.shape[:batch], *before, math.prod(picks), *after)
    return np.take_along_axis(x, rows, axis).reshape(x.shape[:axis] + picks + x.shape[axis + 1 :])


@kernel("GatherV2", _gather_in_numpy, prefers_numpy=gives_little)
def gather(x: Array, indices: Array, *, axis: int = 0, batch_dims: int = 0) -> Array:
    require_dtype("indices", indices, "int32")
    axis, batch = gather_axes(x.shape, indices.shape, axis, batch_dims)
    after = axis + indices.rank - batch
    _require_somewhere(indices, x.shape[axis])

    def element(*index: Index) -> Scalar:
        def value_at(row: Index) -> Scalar:
            return x[(*index[:axis], row, *index[after:])]

        row = indices[index[:batch] + index[axis:after]]
        return at_position("GatherV2", [row], (x.shape[axis],), value_at)

    return compute(x.shape[:axis] + indices.shape[batch:] + x.shape[axis + 1 :], element)


def _require_somewhere(indices: Array, size: int) -> None:
    """An empty array is never read or written, so no check at run time would catch this."""
    if indices.size and not size:
        raise IndexError(_range_message("indices", size))


def indexed_axes(indices: Array, shape: Shape) -> Shape:
    """The sizes of the leading axes that each last-axis row of `indices` points into."""
    require_dtype("indices", indices, "int32")
    if not indices.rank or not shape or indices.shape[-1] > len(shape):
        raise ValueError(
            f"the last axis of indices must hold positions in shape {list(shape)}, "
            f"got indices of shape {list(indices.shape)}"
        )
    sizes = shape[: indices.shape[-1]]
    _require_somewhere(indices, math.prod(sizes))
    return sizes


def flat_positions_in_numpy(indices: HostArray, shape: Shape) -> HostArray:
    flat = np.zeros(indices.shape[:-1], np.int32)
    for axis in range(indices.shape[-1]):
        check_in_numpy(indices[..., axis], shape[axis])
        flat = flat * shape[axis] + indices[..., axis]
    return flat


def rows_in_numpy(x: HostArray, axes: int) -> HostArray:
    return x.reshape(math.prod(x.shape[:axes]), *x.shape[axes:])


def _gather_nd_in_numpy(params: HostArray, indices: HostArray) -> HostArray:
    flat = flat_positions_in_numpy(indices, params.shape)
    return rows_in_numpy(params, indices.shape[-1]).take(flat, 0)


@kernel("GatherNd", _gather_nd_in_numpy, prefers_numpy=gives_little)
def gather_nd(params: Array, indices: Array) -> Array:
    sizes, outer = indexed_axes(indices, params.shape), indices.rank - 1

    def element(*index: Index) -> Scalar:
        entries = [indices[(*index[:outer], axis)] for axis in range(len(sizes))]
        return at_position("GatherNd", entries, sizes, lambda *at: params[(*at, *index[outer:])])

    return compute(indices.shape[:-1] + params.shape[len(sizes) :], element)
