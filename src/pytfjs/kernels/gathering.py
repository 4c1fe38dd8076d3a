"""Kernels that read at positions that a tensor gives."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    checked_index,
    compute,
)
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape, normalize_axis
from pytfjs.kernels.registration import kernel, require_dtype
from pytfjs.kernels.slicing import gives_little


def _range_message(name: str, size: int) -> str:
    return f"{name} must be in [0, {size})"


def checked_position(value: Scalar, size: int, kernel_name: str, name: str = "indices") -> Index:
    return checked_index(value, size, f"{kernel_name}: {_range_message(name, size)}")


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


@kernel("GatherV2", _gather_in_numpy, is_view=gives_little)
def gather(x: Array, indices: Array, *, axis: int = 0, batch_dims: int = 0) -> Array:
    require_dtype("indices", indices, "int32")
    axis, batch = gather_axes(x.shape, indices.shape, axis, batch_dims)
    after = axis + indices.rank - batch
    _require_somewhere(indices, x.shape[axis])

    def element(*index: Index) -> Scalar:
        row = checked_position(
            indices[index[:batch] + index[axis:after]], x.shape[axis], "GatherV2"
        )
        return x[(*index[:axis], row, *index[after:])]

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


@kernel("GatherNd", _gather_nd_in_numpy, is_view=gives_little)
def gather_nd(params: Array, indices: Array) -> Array:
    sizes, outer = indexed_axes(indices, params.shape), indices.rank - 1

    def element(*index: Index) -> Scalar:
        entries = [indices[(*index[:outer], axis)] for axis in range(len(sizes))]
        position = [
            checked_position(i, size, "GatherNd") for i, size in zip(entries, sizes, strict=True)
        ]
        return params[(*position, *index[outer:])]

    return compute(indices.shape[:-1] + params.shape[len(sizes) :], element)
