"""Combining the elements along some axes."""

from __future__ import annotations

from pytfjs.core.shapes import Shape, Spec, normalize_axes
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.reduction import Axes, reduced_count
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, integer, integers, zero_gradient_for

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum"]


@method
def sum(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The sum along some axes, or all. With `keep_dims` they stay, with size 1.

    >>> tf.sum([[1, 2], [3, 4]]).array(), tf.sum([[1, 2], [3, 4]], 1, keep_dims=True).array()
    (10.0, [[3.0], [7.0]])
    """
    return run("Sum", as_tensor(x), axis=integers("sum", "axis", axis), keep_dims=keep_dims)


def with_kept_dims(reduced: Tensor, shape: Shape, axis: Axes) -> Tensor:
    """The result of a reduction, or its gradient, in a shape that broadcasts against the input."""
    axes = normalize_axes(axis, len(shape))
    kept = tuple([1 if a in axes else size for a, size in enumerate(shape)])
    return reduced if reduced.shape == kept else run("Reshape", reduced, shape=kept)


@gradient("Sum")
def sum_gradient(dy: Tensor, x_spec: Spec, axis: Axes) -> Gradients:
    shape = x_spec.shape
    return {"x": lambda: run("BroadcastTo", with_kept_dims(dy, shape, axis), shape=shape)}


@method
def mean(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The average along some axes, or all.

    >>> tf.mean([[1, 2], [3, 4]], 0).array()
    [2.0, 3.0]
    """
    return run("Mean", as_tensor(x), axis=integers("mean", "axis", axis), keep_dims=keep_dims)


@gradient("Mean")
def mean_gradient(dy: Tensor, x_spec: Spec, axis: Axes) -> Gradients:
    return sum_gradient(dy / reduced_count(x_spec.shape, axis), x_spec, axis)


@method
def prod(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The product along some axes, or all.

    >>> tf.prod([[1, 2], [3, 4]], 1).array()
    [2.0, 12.0]
    """
    return run("Prod", as_tensor(x), axis=integers("prod", "axis", axis), keep_dims=keep_dims)


@gradient("Prod")
def prod_gradient(dy: Tensor, x: Tensor, axis: Axes) -> Gradients:
    def for_x() -> Tensor:
        # The product of all before and all after an element holds at zeros, as a quotient does not.
        axes = normalize_axes(axis, x.rank)
        order = [*axes, *(a for a in range(x.rank) if a not in axes)]
        moved = x.transpose(order)
        rows = moved.reshape([reduced_count(x.shape, axis), dy.size])
        others = rows.cumprod(0, exclusive=True) * rows.cumprod(0, exclusive=True, reverse=True)
        slopes = (others * dy.reshape([dy.size])).reshape(moved.shape)
        return slopes.transpose([order.index(a) for a in range(x.rank)])

    return {"x": for_x}


@method
def max(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The greatest element along some axes, or all; NaN if there is one.

    >>> tf.max([[1, 2], [3, 4]], 1).array()
    [2.0, 4.0]
    """
    axes = integers("max", "axis", axis)
    return run("Max", as_tensor(x), reduction_indices=axes, keep_dims=keep_dims)


@method
def min(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The least element along some axes, or all; NaN if there is one.

    >>> tf.min([[1, 2], [3, 4]], 1).array()
    [1.0, 3.0]
    """
    return run("Min", as_tensor(x), axis=integers("min", "axis", axis), keep_dims=keep_dims)


@gradient("Min")
def min_gradient(dy: Tensor, x: Tensor, result: Tensor, axis: Axes) -> Gradients:
    """As in TF.js, each of several equal extremes gets the whole gradient."""
    extreme, slope = (with_kept_dims(part, x.shape, axis) for part in (result, dy))
    return {"x": lambda: where(x == extreme, slope, 0)}


@gradient("Max")
def max_gradient(dy: Tensor, x: Tensor, result: Tensor, reduction_indices: Axes) -> Gradients:
    return min_gradient(dy, x, result, reduction_indices)


@method
def all(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """Whether every element of a bool tensor is true, along some axes or all.

    >>> tf.all([[True, True], [True, False]], 1).array()
    [True, False]
    """
    return run("All", as_tensor(x, "bool"), axis=integers("all", "axis", axis), keep_dims=keep_dims)


@method
def any(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """Whether some element of a bool tensor is true, along some axes or all.

    >>> tf.any([[False, False], [True, False]], 1).array()
    [False, True]
    """
    return run("Any", as_tensor(x, "bool"), axis=integers("any", "axis", axis), keep_dims=keep_dims)


@method
def argmax(x: TensorLike, axis: int = 0) -> Tensor:
    """The position of the first greatest element along an axis. NaN counts as the least.

    >>> tf.argmax([[1, 5, 5], [7, 2, 3]], 1).array()
    [1, 0]
    """
    return run("ArgMax", as_tensor(x), axis=integer("argmax", "axis", axis))


@method
def argmin(x: TensorLike, axis: int = 0) -> Tensor:
    """The position of the first least element along an axis. NaN counts as the greatest.

    >>> tf.argmin([[1, 5, 1], [7, 2, 3]], 1).array()
    [0, 1]
    """
    return run("ArgMin", as_tensor(x), axis=integer("argmin", "axis", axis))


zero_gradient_for("ArgMax", "ArgMin")
