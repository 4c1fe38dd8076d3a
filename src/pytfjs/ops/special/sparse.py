"""`tf.sparse`: ops on sparse tensors, which are given as positions, values and a dense shape."""

from __future__ import annotations

from typing import NamedTuple

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.namespaces import publish
from pytfjs.ops.operands import as_indices

__all__ = ["sparse_fill_empty_rows", "sparse_reshape", "sparse_segment_mean", "sparse_segment_sum"]
publish(__name__)


class FilledRows(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    empty_row_indicator: Tensor
    reverse_index_map: Tensor


class ReshapedSparse(NamedTuple):
    output_indices: Tensor
    output_shape: Tensor


def sparse_fill_empty_rows(
    indices: TensorLike, values: TensorLike, dense_shape: TensorLike, default_value: TensorLike
) -> FilledRows:
    """Give each row that has no value `default_value` in its first place, and sort by row.

    `reverse_index_map` tells where each of the given values went.

    >>> filled = tf.sparse.sparse_fill_empty_rows([[1, 2]], [5], [2, 3], -1)
    >>> filled.output_indices.array(), filled.output_values.array()
    ([[0, 0], [1, 2]], [-1.0, 5.0])
    """
    given = as_tensor(values)
    default = as_tensor(default_value, given.dtype)
    return FilledRows(
        *run_many(
            "SparseFillEmptyRows", as_indices(indices), given, as_indices(dense_shape), default
        )
    )


@gradient("SparseFillEmptyRows")
def sparse_fill_empty_rows_gradient(dys: list[Tensor], results: list[Tensor]) -> Gradients:
    dy, filled = dys[1], FilledRows(*results)

    def of_default() -> Tensor:
        is_added = basic.gather(filled.empty_row_indicator, filled.output_indices[:, 0])
        return basic.sum(basic.where(is_added, dy, 0))

    return {
        "values": lambda: basic.gather(dy, filled.reverse_index_map),
        "default_value": of_default,
    }


def sparse_reshape(
    input_indices: TensorLike, input_shape: TensorLike, new_shape: TensorLike
) -> ReshapedSparse:
    """The positions of the same values in another dense shape, one size of which may be -1.

    >>> [t.array() for t in tf.sparse.sparse_reshape([[0, 1], [1, 2]], [2, 3], [-1, 2])]
    [[[0, 1], [2, 1]], [3, 2]]
    """
    inputs = map(as_indices, (input_indices, input_shape, new_shape))
    return ReshapedSparse(*run_many("SparseReshape", *inputs))


def sparse_segment_sum(data: TensorLike, indices: TensorLike, segment_ids: TensorLike) -> Tensor:
    """Add up the rows `data[indices]` that share an id. The ids are sorted; a gap gives zeros.

    >>> tf.sparse.sparse_segment_sum([10, 20, 30], [0, 2, 1], [0, 0, 2]).array()
    [40.0, 0.0, 20.0]
    """
    return run("SparseSegmentSum", as_tensor(data), as_indices(indices), as_indices(segment_ids))


@gradient("SparseSegmentSum")
def sparse_segment_sum_gradient(
    dy: Tensor, data_spec: Spec, indices: Tensor, segment_ids: Tensor
) -> Gradients:
    count = data_spec.shape[0]
    return {
        "data": lambda: basic.unsorted_segment_sum(basic.gather(dy, segment_ids), indices, count)
    }


def sparse_segment_mean(data: TensorLike, indices: TensorLike, segment_ids: TensorLike) -> Tensor:
    """Like `sparse_segment_sum`, but the mean of each segment.

    >>> tf.sparse.sparse_segment_mean([10, 20, 30], [0, 2, 1], [0, 0, 2]).array()
    [20.0, 0.0, 20.0]
    """
    return run("SparseSegmentMean", as_tensor(data), as_indices(indices), as_indices(segment_ids))


@gradient("SparseSegmentMean")
def sparse_segment_mean_gradient(
    dy: Tensor, data_spec: Spec, indices: Tensor, segment_ids: Tensor
) -> Gradients:
    ones = basic.ones(segment_ids.shape + (1,) * (dy.rank - 1))
    lengths = basic.maximum(basic.unsorted_segment_sum(ones, segment_ids, len(dy)), 1)
    return sparse_segment_sum_gradient(dy / lengths, data_spec, indices, segment_ids)
