"""Reading and writing at positions that a tensor gives. A position out of range is an error."""

from __future__ import annotations

import math

from pytfjs.core.shapes import Shape, Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.gathering import gather_axes
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, as_indices, integer, integer_list

__all__ = ["gather", "gather_nd", "scatter_nd", "unsorted_segment_sum"]


@method
def gather(x: TensorLike, indices: TensorLike, axis: int = 0, batch_dims: int = 0) -> Tensor:
    """The slices at the given positions along an axis, which the axes of `indices` replace.

    The first `batch_dims` axes are shared: each entry of them has indices of its own.

    >>> tf.gather([[1, 2], [3, 4], [5, 6]], [2, 0]).array()
    [[5.0, 6.0], [1.0, 2.0]]
    """
    axis, batch = integer("gather", "axis", axis), integer("gather", "batch_dims", batch_dims)
    return run("GatherV2", as_tensor(x), as_indices(indices), axis=axis, batch_dims=batch)


@gradient("GatherV2")
def gather_gradient(
    dy: Tensor, x_spec: Spec, indices: Tensor, axis: int, batch_dims: int
) -> Gradients:
    shape = x_spec.shape
    axis, batch = gather_axes(shape, indices.shape, axis, batch_dims)
    batches, outer = math.prod(shape[:batch]), math.prod(shape[batch:axis])
    size, inner = shape[axis], math.prod(shape[axis + 1 :])
    picks = math.prod(indices.shape[batch:])

    def for_x() -> Tensor:
        ids = indices.reshape([batches, picks])
        if batches > 1:
            ids += run("Range", start=0, stop=batches, dtype="int32")[:, None] * size
        rows = dy.reshape([batches, outer, picks, inner])
        rows = rows.transpose([0, 2, 1, 3]) if outer > 1 else rows
        rows = rows.reshape([batches, picks, outer, inner])
        sums = unsorted_segment_sum(rows, ids, batches * size)
        if outer > 1:
            sums = sums.reshape([batches, size, outer, inner]).transpose([0, 2, 1, 3])
        return sums.reshape(shape)

    return {"x": for_x}


def gather_nd(x: TensorLike, indices: TensorLike) -> Tensor:
    """The elements or slices at whole positions, which lie along the last axis of `indices`.

    >>> tf.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]).array()
    [3.0, 2.0]
    """
    return run("GatherNd", as_tensor(x), as_indices(indices))


@gradient("GatherNd")
def gather_nd_gradient(dy: Tensor, params_spec: Spec, indices: Tensor) -> Gradients:
    return {"params": lambda: scatter_nd(indices, dy, params_spec.shape)}


def scatter_nd(indices: TensorLike, updates: TensorLike, shape: Integers) -> Tensor:
    """Zeros, to which each update is added at its position. The reverse of `gather_nd`.

    >>> tf.scatter_nd([[2], [0], [2]], [1, 2, 3], [4]).array()
    [2.0, 0.0, 4.0, 0.0]
    """
    values, sizes = as_tensor(updates), integer_list("scatter_nd", "shape", shape)
    return run("ScatterNd", _positions(indices, values, sizes), values, shape=sizes)


def _positions(indices: TensorLike, updates: Tensor, shape: Shape) -> Tensor:
    """As in TF.js, a flat list may hold a position along the first axis for each update."""
    positions = as_indices(indices)
    is_flat = positions.rank == 1 and updates.shape == positions.shape + shape[1:]
    return positions[:, None] if is_flat else positions


@gradient("ScatterNd")
def scatter_nd_gradient(dy: Tensor, indices: Tensor) -> Gradients:
    return {"updates": lambda: gather_nd(dy, indices)}


@method
def unsorted_segment_sum(x: TensorLike, segment_ids: TensorLike, num_segments: int) -> Tensor:
    """For each segment, the sum of the rows of `x` that have its id. A negative id drops its row.

    >>> tf.unsorted_segment_sum([1, 2, 3, 4], [0, 1, 0, -1], 2).array()
    [4.0, 2.0]
    """
    count = integer("unsorted_segment_sum", "num_segments", num_segments)
    return run("UnsortedSegmentSum", as_tensor(x), as_indices(segment_ids), num_segments=count)


@gradient("UnsortedSegmentSum")
def unsorted_segment_sum_gradient(dy: Tensor, segment_ids: Tensor) -> Gradients:
    is_kept = (segment_ids >= 0).reshape(segment_ids.shape + (1,) * (dy.rank - 1))
    return {"x": lambda: where(is_kept, gather(dy, segment_ids.maximum(0)), 0)}
