"""Finding the greatest elements, positions in sorted rows, and distinct values."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run, run_many
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.logic import where
from pytfjs.ops.basic.scattering import scatter_nd, tensor_scatter_update, unsorted_segment_sum
from pytfjs.ops.binding import method
from pytfjs.ops.operands import alike, as_indices, counting, integer

__all__ = ["in_top_k", "lower_bound", "search_sorted", "setdiff1d", "topk", "unique", "upper_bound"]


class ValuesAndIndices(NamedTuple):
    values: Tensor
    indices: Tensor


@method
def topk(x: TensorLike, k: int = 1, sorted: bool = True) -> ValuesAndIndices:
    """The `k` greatest elements along the last axis, and their positions.

    Unless `sorted` is false, the greatest comes first and equal ones go by position. NaN counts as
    the least.

    >>> values, indices = tf.topk([1, 5, 3], 2)
    >>> values.array(), indices.array()
    ([5.0, 3.0], [1, 2])
    """
    k = integer("topk", "k", k)
    return ValuesAndIndices(*run_many("TopK", as_tensor(x), k=k, sorted=sorted))


@gradient("TopK")
def topk_gradient(dys: list[Tensor], x_spec: Spec, results: list[Tensor], k: int) -> Gradients:
    def for_x() -> Tensor:
        *batch, size = x_spec.shape
        rows = math.prod(batch)
        ids = results[1].reshape([rows, k]) + counting(rows)[:, None] * size
        flat = unsorted_segment_sum(dys[0].reshape([rows, k]), ids, rows * size)
        return flat.reshape(x_spec.shape)

    return {"x": for_x}


def in_top_k(predictions: TensorLike, targets: TensorLike, k: int = 1) -> Tensor:
    """Whether each row's target is among the positions that `topk` gives.

    >>> tf.in_top_k([[1, 5, 3], [1, 5, 3]], [2, 0], 2).array()
    [True, False]
    """
    scores, targets, k = as_tensor(predictions), as_indices(targets), integer("in_top_k", "k", k)
    if scores.rank < 2 or targets.shape != scores.shape[:-1] or not 0 < k <= scores.shape[-1]:
        raise ValueError(
            f"in_top_k: predictions {list(scores.shape)} need a row of at least k scores for each "
            f"of targets {list(targets.shape)}, and k must be positive, got {k}"
        )
    return (topk(scores, k).indices == targets[..., None]).any(-1)


def search_sorted(
    sorted_sequence: TensorLike, values: TensorLike, side: Literal["left", "right"] = "left"
) -> Tensor:
    """Where each value would go in a rising row: to the left or to the right of its equals.

    There is one row for all the values, or one for each of their rows. As in TF.js, the result is
    always a matrix.

    >>> tf.search_sorted([1, 3, 3, 5], [3, 6]).array()
    [[1, 4]]
    """
    places = run("SearchSorted", *alike((sorted_sequence, values)), side=side)
    *rows, count = places.shape or (1,)
    return places if len(rows) == 1 else places.reshape([math.prod(rows), count])


def lower_bound(sorted_sequence: TensorLike, values: TensorLike) -> Tensor:
    """`search_sorted` to the left.

    >>> tf.lower_bound([1, 3, 3, 5], [3]).array()
    [[1]]
    """
    return search_sorted(sorted_sequence, values, "left")


def upper_bound(sorted_sequence: TensorLike, values: TensorLike) -> Tensor:
    """`search_sorted` to the right.

    >>> tf.upper_bound([1, 3, 3, 5], [3]).array()
    [[3]]
    """
    return search_sorted(sorted_sequence, values, "right")


@method
def unique(x: TensorLike, axis: int = 0) -> ValuesAndIndices:
    """The distinct elements or slices along an axis as they first occur, and which each one is.

    >>> values, indices = tf.unique([5, 1, 5])
    >>> values.array(), indices.array()
    ([5.0, 1.0], [0, 1, 0])
    """
    return ValuesAndIndices(*run_many("Unique", as_tensor(x), axis=integer("unique", "axis", axis)))


@gradient("Unique")
def unique_gradient(dys: list[Tensor], results: list[Tensor], axis: int) -> Gradients:
    def for_x() -> Tensor:
        values, groups = results
        positions = counting(groups.size)
        firsts = tensor_scatter_update(counting(values.shape[axis]), groups[::-1], positions[::-1])
        is_first = firsts.gather(groups) == positions
        after = (1,) * (values.rank - 1 - axis % values.rank)
        return where(is_first.reshape((groups.size, *after)), dys[0].gather(groups, axis), 0)

    return {"x": for_x}


def setdiff1d(x: TensorLike, y: TensorLike) -> ValuesAndIndices:
    """The elements of the vector `x` that are not in the vector `y`, and their positions.

    >>> values, indices = tf.setdiff1d([1, 2, 3], [2])
    >>> values.array(), indices.array()
    ([1.0, 3.0], [0, 2])
    """
    x = as_tensor(x)
    y = as_tensor(y, x.dtype)
    if x.dtype != y.dtype or not x.rank == y.rank == 1:
        raise ValueError(
            f"setdiff1d: x and y must be vectors of one dtype, got {x.spec} and {y.spec}"
        )
    return ValuesAndIndices(*run_many("ListDiff", x, y))


@gradient("ListDiff")
def setdiff1d_gradient(dys: list[Tensor], x_spec: Spec, results: list[Tensor]) -> Gradients:
    return {"x": lambda: scatter_nd(results[1], dys[0], x_spec.shape)}
