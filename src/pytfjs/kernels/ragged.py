"""Kernels on ragged tensors: flat values, and for each ragged axis how they fall into rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.shapes import MAX_ELEMENTS, broadcast_shapes, check_size
from pytfjs.kernels.gathering import check_in_numpy
from pytfjs.kernels.partitions import (
    require_array,
    require_rising,
    require_splits,
    rows_and_columns,
    splits_of,
)
from pytfjs.kernels.registration import host_kernel


@host_kernel("RaggedGather")
def ragged_gather(
    params_dense_values: HostArray,
    indices: HostArray,
    *params_nested_splits: HostArray,
    output_ragged_rank: int = 0,
) -> list[HostArray]:
    """The result's splits, and then its values. The ragged rank follows from the inputs."""
    values, nested = params_dense_values, params_nested_splits
    if not nested or not values.ndim:
        raise ValueError("params_nested_splits cannot be empty, nor params_dense_values a scalar")
    require_array("indices", indices, "int32")
    for splits, count in zip(nested, [*(s.size - 1 for s in nested[1:]), len(values)], strict=True):
        require_rising("params_nested_splits", splits)
        if not splits.size or splits[-1] > count:
            raise ValueError(f"params_nested_splits must hold splits that end within {count} items")
    check_in_numpy(indices, nested[0].size - 1)
    results = [
        splits_of(np.full(math.prod(indices.shape[:axis]), indices.shape[axis]))
        for axis in range(1, indices.ndim)
    ]
    picks = indices.ravel()
    for splits in nested:
        lengths = splits[picks + 1] - splits[picks]
        results.append(splits_of(lengths))
        rows, columns = rows_and_columns(lengths)
        picks = splits[picks][rows] + columns
    check_size((picks.size, *values.shape[1:]))
    return [*results[0 if indices.ndim else 1 :], values.take(picks, 0)]


@host_kernel("RaggedRange")
def ragged_range(starts: HostArray, limits: HostArray, deltas: HostArray) -> list[HostArray]:
    dtype = "int32" if starts.dtype == np.int32 else "float32"
    for name, array in (("starts", starts), ("limits", limits), ("deltas", deltas)):
        require_array(name, array, dtype, 0, 1)
    inputs = (starts, limits, deltas)
    if len({array.size for array in inputs if array.ndim}) > 1:
        raise ValueError("starts, limits and deltas must be scalars or have one length")
    first, limit, step = np.broadcast_arrays(*(x.astype(np.float64).ravel() for x in inputs))
    if not step.all():
        raise ValueError("deltas cannot be 0")
    lengths = np.maximum(np.ceil((limit - first) / step), 0)
    if not (lengths <= MAX_ELEMENTS).all():
        raise ValueError(f"each range must be finite, and at most {MAX_ELEMENTS} elements long")
    rows, columns = rows_and_columns(lengths.astype(np.int64))
    values = first[rows] + columns * step[rows]
    return [splits_of(lengths.astype(np.int64)), values.astype(dtype)]


def _row_lengths(tensors: Sequence[HostArray], types: Sequence[str]) -> list[HostArray]:
    """For each ragged axis, from the outermost, the length of each row."""
    if len(tensors) != len(types):
        raise ValueError(f"got {len(tensors)} row_partition_tensors and {len(types)} types")
    levels: list[HostArray] = []
    count = None  # of the rows that the next partition describes
    for tensor, kind in zip(tensors, types, strict=True):
        if kind == "FIRST_DIM_SIZE" and count is None:
            require_rising(kind, tensor.reshape(-1))
            count = tensor.item()
            continue
        require_rising(kind, tensor)
        if kind == "ROW_SPLITS":
            require_splits(kind, tensor, tensor.max(initial=0))
            lengths = np.diff(tensor)
        elif kind == "VALUE_ROWIDS" and count is not None:
            check_in_numpy(tensor, count, kind)
            lengths = np.bincount(tensor, minlength=count)
        else:
            raise ValueError(
                "row_partition_types must be ROW_SPLITS or VALUE_ROWIDS, of which the latter "
                f"needs FIRST_DIM_SIZE or another before it, got {list(types)}"
            )
        if count not in (None, lengths.size):
            raise ValueError(f"{kind} must describe {count} rows, got {lengths.size}")
        levels.append(lengths)
        count = int(lengths.sum())
    if not levels:
        raise ValueError("row_partition_types must hold ROW_SPLITS or VALUE_ROWIDS")
    return levels


def _dense_shape(shape: HostArray, levels: list[HostArray], values: HostArray) -> tuple[int, ...]:
    require_array("shape", shape, "int32", 0, 1)
    whole = [levels[0].size, *(int(row.max(initial=0)) for row in levels), *values.shape[1:]]
    asked = np.full(len(whole), -1) if not shape.ndim and shape == -1 else shape
    if asked.shape == (len(whole),) and asked.min() >= -1:
        sizes = tuple(np.where(asked < 0, whole, asked).tolist())
        if sizes[len(levels) + 1 :] == values.shape[1:]:
            check_size(sizes)
            return sizes
    raise ValueError(
        f"shape must be {len(levels) + 1} sizes or -1s followed by {list(values.shape[1:])}, "
        f"got {shape.tolist()}"
    )


@host_kernel("RaggedTensorToTensor")
def ragged_tensor_to_tensor(
    shape: HostArray,
    values: HostArray,
    default_value: HostArray,
    *row_partition_tensors: HostArray,
    row_partition_types: tuple[str, ...],
) -> HostArray:
    levels = _row_lengths(row_partition_tensors, row_partition_types)
    if values.shape[:1] != (levels[-1].sum(),):
        raise ValueError(
            f"the partitions describe {levels[-1].sum()} values, got shape {list(values.shape)}"
        )
    require_array("default_value", default_value, DTYPE_OF_NUMPY[values.dtype])
    if broadcast_shapes(default_value.shape, values.shape[1:]) != values.shape[1:]:
        raise ValueError(f"default_value must broadcast to shape {list(values.shape[1:])}")
    dense = np.empty(_dense_shape(shape, levels, values), values.dtype)
    dense[...] = default_value
    position = [np.arange(levels[0].size)]
    for lengths in levels:
        rows, columns = rows_and_columns(lengths)
        position = [*(outer[rows] for outer in position), columns]
    fits = np.all([i < size for i, size in zip(position, dense.shape, strict=False)], 0)
    dense[tuple(i[fits] for i in position)] = values[fits]
    return dense
