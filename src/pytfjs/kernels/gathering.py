"""Kernels that read or write at positions that a tensor gives."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    Program,
    Scalar,
    checked_index,
    compute,
    filled,
    reshaped,
)
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape, ceil_div, normalize_axis
from pytfjs.kernels.reduction import reduced
from pytfjs.kernels.registration import kernel, require_dtype

# Rows are added up in runs of at least this many, each into sums of its own.
_SHORTEST_RUN = 1024
# Runs of narrow rows that are longer than this would leave a GPU idle, so they add atomically.
_LONGEST_NARROW_RUN = 2**15


def _range_message(name: str, size: int) -> str:
    return f"{name} must be in [0, {size})"


def _checked(value: Scalar, size: int, kernel_name: str, name: str = "indices") -> Index:
    return checked_index(value, size, f"{kernel_name}: {_range_message(name, size)}")


def _check_in_numpy(indices: HostArray, size: int, name: str = "indices") -> None:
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
    _check_in_numpy(indices, x.shape[axis])
    if not batch_dims:
        return x.take(indices, axis)
    axis, batch = gather_axes(x.shape, indices.shape, axis, batch_dims)
    picks = indices.shape[batch:]
    before, after = (1,) * (axis - batch), (1,) * (x.ndim - axis - 1)
    rows = indices.reshape(*x.shape[:batch], *before, math.prod(picks), *after)
    return np.take_along_axis(x, rows, axis).reshape(x.shape[:axis] + picks + x.shape[axis + 1 :])


@kernel("GatherV2", _gather_in_numpy)
def gather(x: Array, indices: Array, *, axis: int = 0, batch_dims: int = 0) -> Array:
    require_dtype("indices", indices, "int32")
    axis, batch = gather_axes(x.shape, indices.shape, axis, batch_dims)
    after = axis + indices.rank - batch
    _require_somewhere(indices, x.shape[axis])

    def element(*index: Index) -> Scalar:
        row = _checked(indices[index[:batch] + index[axis:after]], x.shape[axis], "GatherV2")
        return x[(*index[:axis], row, *index[after:])]

    return compute(x.shape[:axis] + indices.shape[batch:] + x.shape[axis + 1 :], element)


def _require_somewhere(indices: Array, size: int) -> None:
    """An empty array is never read or written, so no check at run time would catch this."""
    if indices.size and not size:
        raise IndexError(_range_message("indices", size))


def _indexed_axes(indices: Array, shape: Shape) -> Shape:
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


def _flat_positions_in_numpy(indices: HostArray, shape: Shape) -> HostArray:
    flat = np.zeros(indices.shape[:-1], np.int32)
    for axis in range(indices.shape[-1]):
        _check_in_numpy(indices[..., axis], shape[axis])
        flat = flat * shape[axis] + indices[..., axis]
    return flat


def _rows_in_numpy(x: HostArray, axes: int) -> HostArray:
    return x.reshape(math.prod(x.shape[:axes]), *x.shape[axes:])


def _gather_nd_in_numpy(params: HostArray, indices: HostArray) -> HostArray:
    flat = _flat_positions_in_numpy(indices, params.shape)
    return _rows_in_numpy(params, indices.shape[-1]).take(flat, 0)


@kernel("GatherNd", _gather_nd_in_numpy)
def gather_nd(params: Array, indices: Array) -> Array:
    sizes, outer = _indexed_axes(indices, params.shape), indices.rank - 1

    def element(*index: Index) -> Scalar:
        entries = [indices[(*index[:outer], axis)] for axis in range(len(sizes))]
        position = [_checked(i, size, "GatherNd") for i, size in zip(entries, sizes, strict=True)]
        return params[(*position, *index[outer:])]

    return compute(indices.shape[:-1] + params.shape[len(sizes) :], element)


def summed_rows(rows: Array, ids: Array, count: int, message: str) -> Array:
    """Add each row of a matrix to the one of `count` rows that its id names, unless negative."""
    length, width = rows.shape
    if not rows.size:
        return filled((count, width), 0, rows.dtype)
    # Separate sums for each run keep long sums precise and let threads share the work, in no
    # more memory than the rows take.
    run_length = ceil_div(length, max(length // max(count, _SHORTEST_RUN), 1))
    runs = ceil_div(length, run_length)
    is_atomic = run_length > _LONGEST_NARROW_RUN and width < 8
    program = Program((runs, run_length, width) if is_atomic else (runs, width))
    run, column = program.index[0], program.index[-1]
    shape = (runs, max(count, 1), width)
    sums = program.output(shape, rows.dtype, filled(shape, 0, rows.dtype))
    with program.loop(1 if is_atomic else run_length) as step:
        row = run * run_length + (program.index[1] if is_atomic else step)
        target = ids.get(row, outside=-1)
        with program.when(target >= 0):
            place = (run, checked_index(target, count, message), column)
            value = rows[row, column]
            program.store(sums, place, value if is_atomic else sums[place] + value, is_atomic)
    program.finish()
    totals = reduced("sum", sums, 0)
    return totals if count else filled((0, width), 0, rows.dtype)


def _segment_sum_in_numpy(x: HostArray, segment_ids: HostArray, num_segments: int) -> HostArray:
    _check_in_numpy(np.maximum(segment_ids, 0), max(num_segments, 1), "segment_ids")
    # Negative ids go to a spare last row.
    sums = np.zeros((num_segments + 1, *x.shape[segment_ids.ndim :]), x.dtype)
    np.add.at(sums, np.maximum(segment_ids, -1), x)
    return sums[:-1]


@kernel("UnsortedSegmentSum", _segment_sum_in_numpy)
def unsorted_segment_sum(x: Array, segment_ids: Array, *, num_segments: int) -> Array:
    require_dtype("x", x, "float32", "int32", "complex64")
    require_dtype("segment_ids", segment_ids, "int32")
    if x.shape[: segment_ids.rank] != segment_ids.shape or num_segments < 0:
        raise ValueError(
            f"the shape of x {list(x.shape)} must start with that of segment_ids "
            f"{list(segment_ids.shape)}, and num_segments {num_segments} cannot be negative"
        )
    row_shape = x.shape[segment_ids.rank :]
    rows = reshaped(x, (segment_ids.size, math.prod(row_shape)))
    message = f"UnsortedSegmentSum: segment_ids must be below {num_segments}"
    sums = summed_rows(rows, reshaped(segment_ids, (segment_ids.size,)), num_segments, message)
    return reshaped(sums, (num_segments, *row_shape))
