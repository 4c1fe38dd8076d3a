"""Kernels that write at positions that a tensor gives."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    Program,
    Scalar,
    as_scalar,
    cast,
    clamped_index,
    compute,
    elementwise,
    filled,
    least,
    ravel,
    reshaped,
    select,
)
from pytfjs.compiler.scalar import checked
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape, ceil_div
from pytfjs.kernels.checks import require_dtype, require_rank
from pytfjs.kernels.gathering import (
    at_position,
    check_in_numpy,
    flat_positions_in_numpy,
    indexed_axes,
    rows_in_numpy,
)
from pytfjs.kernels.movement import broadcast_to
from pytfjs.kernels.reduction import reduced
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.unary import cast_array

# Rows are added up in runs of at least this many, each into sums of its own.
_SHORTEST_RUN = 1024
# Longer runs of narrow rows would leave a GPU idle, so those add atomically.
_LONGEST_NARROW_RUN = 2**15
_NARROW = 8


def summed_rows(rows: Array, ids: Array, count: int) -> Array:
    """Add each row of a matrix to the one of `count` rows that its id names, unless negative."""
    length, width = rows.shape
    if not rows.size or not count:
        return filled((count, width), 0, rows.dtype)
    # Separate sums for each run keep long sums precise and let threads share the work, in no
    # more memory than the rows take.
    run_length = ceil_div(length, max(length // max(count, _SHORTEST_RUN), 1))
    runs = ceil_div(length, run_length)
    is_atomic = run_length > _LONGEST_NARROW_RUN and width < _NARROW
    program = Program((runs, run_length, width) if is_atomic else (runs, width))
    run, column = program.index[0], program.index[-1]
    shape = (runs * count, width)
    sums = program.output(shape, rows.dtype, filled(shape, 0, rows.dtype))
    first = run * run_length + (program.index[1] if is_atomic else 0)
    with program.loop(least(length - first, 1 if is_atomic else run_length)) as step:
        row = first + step
        target = program.local(ids[row])
        with program.when(target >= 0):
            place = (run * count + clamped_index(target, 0, count - 1), column)
            value = rows[row, column]
            program.store(sums, place, value if is_atomic else sums[place] + value, is_atomic)
    program.finish()
    return sums if runs == 1 else reduced("sum", reshaped(sums, (runs, count, width)), 0)


def _segment_sum_in_numpy(x: HostArray, segment_ids: HostArray, num_segments: int) -> HostArray:
    check_in_numpy(np.maximum(segment_ids, 0), max(num_segments, 1), "segment_ids")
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
    message = f"UnsortedSegmentSum: segment_ids must be in [0, {num_segments})"
    ids = elementwise(lambda number: checked(number >= num_segments, number, message), segment_ids)
    sums = summed_rows(rows, reshaped(ids, (ids.size,)), num_segments)
    return reshaped(sums, (num_segments, *row_shape))


def _as_rows(name: str, indices: Array, updates: Array, shape: Shape) -> tuple[Array, Array, int]:
    """The updates as a matrix, the row of the result that each goes to, and the number of those."""
    sizes = indexed_axes(indices, shape)
    count, row_shape = math.prod(indices.shape[:-1]), shape[len(sizes) :]
    if updates.shape != indices.shape[:-1] + row_shape:
        raise ValueError(
            f"updates for indices {list(indices.shape)} into shape {list(shape)} need shape "
            f"{list(indices.shape[:-1] + row_shape)}, got {list(updates.shape)}"
        )
    listed = reshaped(indices, (count, len(sizes)))

    def target(row: Index) -> Scalar:
        entries = [listed[row, axis] for axis in range(len(sizes))]
        return at_position(name, entries, sizes, lambda *at: as_scalar(ravel(at, sizes)))

    rows = reshaped(updates, (count, math.prod(row_shape)))
    return rows, compute([count], target), math.prod(sizes)


def _scatter_nd_in_numpy(indices: HostArray, updates: HostArray, shape: Shape) -> HostArray:
    sums = np.zeros(shape, updates.dtype)
    rows = rows_in_numpy(sums, indices.shape[-1])
    np.add.at(rows, flat_positions_in_numpy(indices, shape), updates)
    return sums


@kernel("ScatterNd", _scatter_nd_in_numpy)
def scatter_nd(indices: Array, updates: Array, *, shape: Shape) -> Array:
    require_dtype("updates", updates, "float32", "int32", "bool", "complex64")
    if updates.dtype == "bool":
        counts = scatter_nd(indices, cast_array(updates, dtype="int32"), shape=shape)
        return cast_array(counts, dtype="bool")
    return reshaped(summed_rows(*_as_rows("ScatterNd", indices, updates, shape)), shape)


def _scatter_update_in_numpy(
    tensor: HostArray, indices: HostArray, updates: HostArray
) -> HostArray:
    result = tensor.copy()
    rows = rows_in_numpy(result, indices.shape[-1])
    targets = flat_positions_in_numpy(indices, tensor.shape).reshape(-1)
    rows[targets] = updates.reshape(len(targets), *rows.shape[1:])
    return result


def _updated(name: str, tensor: Array, indices: Array, updates: Array) -> Array:
    require_dtype("updates", updates, tensor.dtype)
    rows, targets, count = _as_rows(name, indices, updates, tensor.shape)
    if not rows.size:
        return tensor
    length, width = rows.shape
    # The rows go in order, so that the last update of a position is the one that stays.
    program = Program((width,))
    (column,) = program.index
    result = program.output((count, width), tensor.dtype, reshaped(tensor, (count, width)))
    with program.loop(length) as row:
        program.store(
            result, (clamped_index(targets[row], 0, count - 1), column), rows[row, column]
        )
    return reshaped(program.finish()[0], tensor.shape)


@kernel("TensorScatterUpdate", _scatter_update_in_numpy)
def tensor_scatter_update(tensor: Array, indices: Array, updates: Array) -> Array:
    return _updated("TensorScatterUpdate", tensor, indices, updates)


def listed_shape(sparse_indices: Shape) -> tuple[int, int]:
    """Sparse indices as a matrix: a scalar is one position, and a vector holds one-axis ones."""
    count, axes = (*sparse_indices, 1, 1)[:2]
    return count, axes


def _sparse_to_dense_in_numpy(
    sparse_indices: HostArray, sparse_values: HostArray, default: HostArray, output_shape: Shape
) -> HostArray:
    listed = sparse_indices.reshape(listed_shape(sparse_indices.shape))
    values = np.broadcast_to(sparse_values, len(listed))
    return _scatter_update_in_numpy(np.broadcast_to(default, output_shape), listed, values)


@kernel("SparseToDense", _sparse_to_dense_in_numpy)
def sparse_to_dense(
    sparse_indices: Array, sparse_values: Array, default_value: Array, *, output_shape: Shape
) -> Array:
    require_dtype("sparse_indices", sparse_indices, "int32")
    require_rank("sparse_indices", sparse_indices, 0, 1, 2)
    require_dtype("default_value", default_value, sparse_values.dtype)
    require_rank("default_value", default_value, 0)
    count, axes = listed_shape(sparse_indices.shape)
    if axes != len(output_shape) or sparse_values.shape not in ((), (count,)):
        raise ValueError(
            f"sparse_indices {list(sparse_indices.shape)} must hold a position in output_shape "
            f"{list(output_shape)} for each of sparse_values {list(sparse_values.shape)}"
        )
    background = broadcast_to(default_value, shape=output_shape)
    values = broadcast_to(sparse_values, shape=(count,))
    return _updated("SparseToDense", background, reshaped(sparse_indices, (count, axes)), values)


def _bincount_in_numpy(
    x: HostArray, weights: HostArray, size: int, binary_output: bool = False
) -> HostArray:
    if x.size and x.min() < 0:
        raise IndexError(f"x cannot be negative, got {x.min()}")
    rows = len(x) if x.ndim == 2 else 1
    # Values that are too large go to a spare last bin.
    bins = np.minimum(x, size) + (size + 1) * np.arange(rows)[:, None]
    amounts = weights.reshape(-1) if weights.size and not binary_output else 1
    totals = np.zeros(rows * (size + 1), weights.dtype)
    np.add.at(totals, bins.reshape(-1), amounts)
    counts = totals.reshape(*x.shape[:-1], size + 1)[..., :size]
    return counts > 0 if binary_output else counts


def _counted(name: str, x: Array, weights: Array, size: int, binary_output: bool) -> Array:
    require_dtype("x", x, "int32")
    require_dtype("weights", weights, "float32", "int32")
    if size < 0:
        raise ValueError(f"size cannot be negative, got {size}")
    if weights.size and weights.shape != x.shape:
        raise ValueError(
            f"weights must be empty or have the shape of x {list(x.shape)}, "
            f"got {list(weights.shape)}"
        )

    def bin_of(*index: Index) -> Scalar:
        value = checked(x[index] < 0, x[index], f"{name}: x cannot be negative")
        return select(value < size, value + (as_scalar(index[0] * size) if x.rank == 2 else 0), -1)

    shape = (*x.shape[:-1], size)
    amounts = weights if weights.size and not binary_output else filled(x.shape, 1, "int32")
    bins = reshaped(compute(x.shape, bin_of), (x.size,))
    totals = summed_rows(reshaped(amounts, (x.size, 1)), bins, math.prod(shape))
    return elementwise(
        lambda total: cast(total > 0 if binary_output else total, weights.dtype),
        reshaped(totals, shape),
    )


@kernel("Bincount", _bincount_in_numpy)
def bincount(x: Array, weights: Array, *, size: int) -> Array:
    require_rank("x", x, 1)
    return _counted("Bincount", x, weights, size, binary_output=False)


@kernel("DenseBincount", _bincount_in_numpy)
def dense_bincount(x: Array, weights: Array, *, size: int, binary_output: bool = False) -> Array:
    require_rank("x", x, 1, 2)
    return _counted("DenseBincount", x, weights, size, binary_output)
