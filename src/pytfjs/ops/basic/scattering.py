"""Writing at positions that a tensor gives. A position out of range is an error."""

from __future__ import annotations

import math

from pytfjs.core.shapes import Shape, Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.scattering import listed_shape
from pytfjs.ops.basic.creation import zeros
from pytfjs.ops.basic.gathering import gather, gather_nd
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, as_indices, counting, integer, integer_list, sum_to_shape

__all__ = [
    "bincount",
    "dense_bincount",
    "scatter_nd",
    "sparse_to_dense",
    "tensor_scatter_update",
    "unsorted_segment_sum",
]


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
    if not dy.size:
        return {}
    is_kept = (segment_ids >= 0).reshape(segment_ids.shape + (1,) * (dy.rank - 1))
    return {"x": lambda: where(is_kept, gather(dy, segment_ids.maximum(0)), 0)}


def tensor_scatter_update(tensor: TensorLike, indices: TensorLike, updates: TensorLike) -> Tensor:
    """A copy with new elements or slices at some positions. Of duplicates, the last stays.

    >>> tf.tensor_scatter_update([[1, 2], [3, 4]], [[1, 0]], [9]).array()
    [[1.0, 2.0], [9.0, 4.0]]
    """
    x = as_tensor(tensor)
    values = as_tensor(updates, x.dtype)
    return run("TensorScatterUpdate", x, _positions(indices, values, x.shape), values)


def _gradient_of_updates(dy: Tensor, indices: Tensor) -> Tensor:
    """An update that a later one overwrites has no effect."""
    listed = indices.shape[:-1]
    numbers = counting(math.prod(listed)).reshape(listed)
    blank = zeros(dy.shape[: indices.shape[-1]], "int32")
    stayed = gather_nd(run("TensorScatterUpdate", blank, indices, numbers), indices) == numbers
    slopes = gather_nd(dy, indices)
    return where(stayed.reshape(listed + (1,) * (slopes.rank - len(listed))), slopes, 0)


def _without_updates(dy: Tensor, indices: Tensor, updates: Shape) -> Tensor:
    return run("TensorScatterUpdate", dy, indices, zeros(updates, dy.dtype))


@gradient("TensorScatterUpdate")
def tensor_scatter_update_gradient(dy: Tensor, indices: Tensor, updates_spec: Spec) -> Gradients:
    return {
        "tensor": lambda: _without_updates(dy, indices, updates_spec.shape),
        "updates": lambda: _gradient_of_updates(dy, indices),
    }


def sparse_to_dense(
    sparse_indices: TensorLike,
    sparse_values: TensorLike,
    output_shape: Integers,
    default_value: TensorLike = 0,
) -> Tensor:
    """A tensor of `default_value`, with the given values, or one for all, at the given positions.

    >>> tf.sparse_to_dense([[0, 1], [1, 0]], [5, 6], [2, 2]).array()
    [[0.0, 5.0], [6.0, 0.0]]
    """
    values = as_tensor(sparse_values)
    shape = integer_list("sparse_to_dense", "output_shape", output_shape)
    if values.dtype == "string" and isinstance(default_value, int):
        default_value = ""
    default = as_tensor(default_value, values.dtype)
    return run("SparseToDense", as_indices(sparse_indices), values, default, output_shape=shape)


@gradient("SparseToDense")
def sparse_to_dense_gradient(
    dy: Tensor, sparse_indices: Tensor, sparse_values_spec: Spec
) -> Gradients:
    listed = sparse_indices.reshape(listed_shape(sparse_indices.shape))
    return {
        "sparse_values": lambda: sum_to_shape(
            _gradient_of_updates(dy, listed), sparse_values_spec.shape
        ),
        "default_value": lambda: _without_updates(dy, listed, listed.shape[:1]).sum(),
    }


def bincount(x: TensorLike, weights: TensorLike, size: int) -> Tensor:
    """How often each integer below `size` occurs, or the sum of its weights if there are any.

    >>> tf.bincount([1, 1, 2, 9], [], 3).array()
    [0.0, 2.0, 1.0]
    """
    values, amounts = as_indices(x), as_tensor(weights)
    if amounts.shape == values.shape:
        amounts = amounts.flatten()
    return run("Bincount", values.flatten(), amounts, size=integer("bincount", "size", size))


def dense_bincount(
    x: TensorLike, weights: TensorLike, size: int, binary_output: bool = False
) -> Tensor:
    """`bincount` for a vector or each row of a matrix. `binary_output` gives 1 for what occurs.

    >>> tf.dense_bincount([[1, 1], [0, 2]], [], 3).array()
    [[0.0, 2.0, 0.0], [1.0, 0.0, 1.0]]
    """
    size = integer("dense_bincount", "size", size)
    return run(
        "DenseBincount", as_indices(x), as_tensor(weights), size=size, binary_output=binary_output
    )


@gradient("Bincount")
def bincount_gradient(dy: Tensor, x: Tensor, weights_spec: Spec, size: int) -> Gradients:
    if not weights_spec.size or not size:
        return {}
    last = x.rank - 1
    return {"weights": lambda: where(x < size, gather(dy, x.minimum(size - 1), last, last), 0)}


@gradient("DenseBincount")
def dense_bincount_gradient(
    dy: Tensor, x: Tensor, weights_spec: Spec, size: int, binary_output: bool
) -> Gradients:
    return {} if binary_output else bincount_gradient(dy, x, weights_spec, size)
