"""Reading at positions that a tensor gives. A position out of range is an error."""

from __future__ import annotations

import math

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.gathering import gather_axes
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import as_indices, counting, integer

__all__ = ["boolean_mask", "gather", "gather_nd"]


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
            ids += counting(batches)[:, None] * size
        rows = dy.reshape([batches, outer, picks, inner])
        rows = rows.transpose([0, 2, 1, 3]) if outer > 1 else rows
        rows = rows.reshape([batches, picks, outer, inner])
        sums = rows.unsorted_segment_sum(ids, batches * size)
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
    return {"params": lambda: run("ScatterNd", indices, dy, shape=params_spec.shape)}


def boolean_mask(tensor: TensorLike, mask: TensorLike, axis: int | None = None) -> Tensor:
    """The elements or slices where a mask is true. It covers the axes from `axis` on.

    >>> tf.boolean_mask([[1, 2], [3, 4], [5, 6]], [True, False, True]).array()
    [[1.0, 2.0], [5.0, 6.0]]
    """
    x, mask = as_tensor(tensor), as_tensor(mask, "bool")
    first = integer("boolean_mask", "axis", axis or 0)
    first += x.rank if first < 0 else 0
    last = first + mask.rank
    if not mask.rank or first < 0 or x.shape[first:last] != mask.shape:
        raise ValueError(
            f"boolean_mask: mask {list(mask.shape)} must match one or more axes of the tensor "
            f"{list(x.shape)}, from axis {axis or 0} on"
        )
    merged = x.reshape((*x.shape[:first], mask.size, *x.shape[last:]))
    return gather(merged, where(mask.flatten()).flatten(), first)
