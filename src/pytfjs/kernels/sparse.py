"""Kernels on sparse tensors: a matrix of positions, their values, and a dense shape."""

from __future__ import annotations

import math

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.shapes import MAX_ELEMENTS, check_size
from pytfjs.kernels.gathering import check_in_numpy
from pytfjs.kernels.partitions import require_array, require_rising, splits_of
from pytfjs.kernels.registration import host_kernel


def _sizes(indices: HostArray, shape: HostArray, names: tuple[str, str]) -> list[int]:
    require_array(names[0], indices, "int32", 2)
    require_array(names[1], shape, "int32", 1)
    sizes: list[int] = shape.tolist()
    if indices.shape[1] != len(sizes) or min(sizes, default=0) < 0:
        raise ValueError(
            f"{names[1]} must be {indices.shape[1]} sizes of 0 or more, one for each column of "
            f"{names[0]}, got {sizes}"
        )
    return sizes


@host_kernel("SparseFillEmptyRows")
def sparse_fill_empty_rows(
    indices: HostArray, values: HostArray, dense_shape: HostArray, default_value: HostArray
) -> list[HostArray]:
    sizes = _sizes(indices, dense_shape, ("indices", "dense_shape"))
    require_array("default_value", default_value, DTYPE_OF_NUMPY[values.dtype], 0)
    if not sizes or values.shape != indices.shape[:1]:
        raise ValueError(
            "indices needs at least one column, and a row for each of the values, "
            f"got shapes {list(indices.shape)} and {list(values.shape)}"
        )
    check_in_numpy(indices[:, 0], sizes[0], "the first column of indices")
    check_size((sizes[0], len(sizes)))
    is_empty = np.bincount(indices[:, 0], minlength=sizes[0]) == 0
    added = np.zeros((np.count_nonzero(is_empty), len(sizes)), np.int32)
    added[:, 0] = np.flatnonzero(is_empty)
    positions = np.concatenate([indices, added])
    filled = np.concatenate([values, np.broadcast_to(default_value, len(added))])
    order = np.argsort(positions[:, 0], kind="stable")
    places = np.empty(order.size, np.int32)
    places[order] = np.arange(order.size)
    return [positions[order], filled[order], is_empty, places[: len(values)]]


@host_kernel("SparseReshape")
def sparse_reshape(
    input_indices: HostArray, input_shape: HostArray, new_shape: HostArray
) -> list[HostArray]:
    before = _sizes(input_indices, input_shape, ("input_indices", "input_shape"))
    require_array("new_shape", new_shape, "int32", 1)
    after, size = new_shape.tolist(), math.prod(before)
    if after.count(-1) == 1 and (known := -math.prod(after)) > 0:
        after[after.index(-1)] = size // known
    if math.prod(after) != size or not all(0 <= length <= MAX_ELEMENTS for length in after):
        raise ValueError(f"shape {before} cannot be reshaped to {new_shape.tolist()}")
    if size >= 2**63:
        raise ValueError(f"input_shape {before} is over the limit of 2**63 - 1 elements")
    flat = np.zeros(len(input_indices), np.int64)
    for column, length in zip(input_indices.T, before, strict=True):
        check_in_numpy(column, length, "input_indices")
        flat = flat * length + column
    indices = np.empty((flat.size, len(after)), np.int32)
    for axis in reversed(range(len(after))):
        flat, indices[:, axis] = np.divmod(flat, max(after[axis], 1))
    return [indices, np.array(after, np.int32)]


def _segments(
    data: HostArray, indices: HostArray, segment_ids: HostArray, is_mean: bool
) -> HostArray:
    if not data.ndim or data.dtype not in (np.float32, np.int32):
        raise ValueError("data must be float32 or int32, of rank 1 or more")
    require_array("indices", indices, "int32", 1)
    require_rising("segment_ids", segment_ids)
    if indices.size != segment_ids.size:
        raise ValueError(
            f"indices and segment_ids need one length, got {indices.size} and {segment_ids.size}"
        )
    check_in_numpy(indices, len(data))
    shape = (int(segment_ids.max(initial=-1)) + 1, *data.shape[1:])
    check_size(shape)
    result, lengths = np.zeros(shape, data.dtype), np.bincount(segment_ids)
    starts = splits_of(lengths)
    # Segments of one length make a dense block, which NumPy sums far faster than `reduceat` does.
    for length in set(lengths.tolist()) - {0}:
        chosen = np.flatnonzero(lengths == length)
        rows = data.take(indices[starts[chosen] + np.arange(length)[:, None]], 0)
        sums = rows.sum(0, np.float64 if data.dtype == np.float32 else np.int64)
        result[chosen] = sums / length if is_mean else sums
    return result


@host_kernel("SparseSegmentSum")
def sparse_segment_sum(data: HostArray, indices: HostArray, segment_ids: HostArray) -> HostArray:
    return _segments(data, indices, segment_ids, is_mean=False)


@host_kernel("SparseSegmentMean")
def sparse_segment_mean(data: HostArray, indices: HostArray, segment_ids: HostArray) -> HostArray:
    return _segments(data, indices, segment_ids, is_mean=True)
