"""Ops on ragged tensors: flat values, and for each ragged axis the splits between its rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops import basic
from pytfjs.ops.operands import alike, as_indices, counting, integer, sum_to_shape

__all__ = ["ragged_gather", "ragged_range", "ragged_tensor_to_tensor"]


class GatheredRagged(NamedTuple):
    output_nested_splits: list[Tensor]
    output_dense_values: Tensor


class RaggedRanges(NamedTuple):
    rt_nested_splits: Tensor
    rt_dense_values: Tensor


def ragged_gather(
    params_nested_splits: Iterable[TensorLike],
    params_dense_values: TensorLike,
    indices: TensorLike,
    output_ragged_rank: int,
) -> GatheredRagged:
    """Pick rows of a ragged tensor. Each axis of `indices` but the first adds a ragged axis.

    >>> (splits,), values = tf.ragged_gather([[0, 1, 3]], [10, 20, 30], [1, 0], 1)
    >>> splits.array(), values.array()
    ([0, 2, 3], [20.0, 30.0, 10.0])
    """
    *splits, values = run_many(
        "RaggedGather",
        as_tensor(params_dense_values),
        as_indices(indices),
        *map(as_indices, params_nested_splits),
        output_ragged_rank=integer("ragged_gather", "output_ragged_rank", output_ragged_rank),
    )
    return GatheredRagged(splits, values)


@gradient("RaggedGather")
def ragged_gather_gradient(
    dys: list[Tensor],
    params_dense_values_spec: Spec,
    indices: Tensor,
    params_nested_splits: Sequence[Tensor],
) -> Gradients:
    count = params_dense_values_spec.shape[0]
    sources = run_many("RaggedGather", counting(count), indices, *params_nested_splits)[-1]
    return {"params_dense_values": lambda: basic.unsorted_segment_sum(dys[-1], sources, count)}


def ragged_range(starts: TensorLike, limits: TensorLike, deltas: TensorLike) -> RaggedRanges:
    """A row for each range. The arguments are vectors of one length, or scalars.

    >>> [t.array() for t in tf.ragged_range([0, 5], [3, 7], 1)]
    [[0, 3, 5], [0.0, 1.0, 2.0, 5.0, 6.0]]
    """
    return RaggedRanges(*run_many("RaggedRange", *alike([starts, limits, deltas])))


@gradient("RaggedRange")
def ragged_range_gradient(
    dys: list[Tensor], results: list[Tensor], starts_spec: Spec, deltas_spec: Spec
) -> Gradients:
    dy, splits = dys[1], results[0]
    positions = counting(len(dy))
    rows = basic.upper_bound(splits, positions).flatten() - 1

    def by_row(terms: Tensor, spec: Spec) -> Tensor:
        return sum_to_shape(basic.unsorted_segment_sum(terms, rows, len(splits) - 1), spec.shape)

    return {
        "starts": lambda: by_row(dy, starts_spec),
        "deltas": lambda: by_row(dy * (positions - basic.gather(splits, rows)), deltas_spec),
    }


def ragged_tensor_to_tensor(
    shape: TensorLike,
    values: TensorLike,
    default_value: TensorLike,
    row_partition_tensors: Iterable[TensorLike],
    row_partition_types: Iterable[str],
) -> Tensor:
    """Pad or cut the rows of a ragged tensor to a shape, in which -1 stands for the longest row.

    Each partition is `"ROW_SPLITS"`, or `"VALUE_ROWIDS"`: the row of each value. Before the first
    of those comes `"FIRST_DIM_SIZE"`, the number of rows.

    >>> tf.ragged_tensor_to_tensor([-1, -1], [1, 2, 3], 0, [[0, 1, 3]], ["ROW_SPLITS"]).array()
    [[1.0, 0.0], [2.0, 3.0]]
    """
    given = as_tensor(values)
    return run(
        "RaggedTensorToTensor",
        as_indices(shape),
        given,
        as_tensor(default_value, given.dtype),
        *map(as_indices, row_partition_tensors),
        row_partition_types=tuple(row_partition_types),
    )


@gradient("RaggedTensorToTensor")
def ragged_tensor_to_tensor_gradient(
    dy: Tensor,
    values_spec: Spec,
    default_value_spec: Spec,
    row_partition_tensors: Sequence[Tensor],
    row_partition_types: tuple[str, ...],
) -> Gradients:
    count, *item = values_spec.shape
    outer = dy.shape[: dy.rank - len(item)]
    sources = ragged_tensor_to_tensor(
        outer, counting(count), -1, row_partition_tensors, row_partition_types
    )
    is_padding = basic.reshape(sources < 0, outer + (1,) * len(item))
    return {
        "values": lambda: basic.unsorted_segment_sum(dy, sources, count),
        "default_value": lambda: sum_to_shape(
            basic.where(is_padding, dy, 0), default_value_spec.shape
        ),
    }
