"""Norms, moments and other summaries that are built from reductions."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.gradients import stop_gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.logic import where
from pytfjs.ops.binding import method
from pytfjs.ops.operands import Integers, as_type, integer_list

__all__ = ["euclidean_norm", "logsumexp", "moments", "moving_average", "norm"]


class Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


def _floats_and_axes(
    op: str, x: TensorLike, axis: Integers | None
) -> tuple[Tensor, tuple[int, ...]]:
    """The axes stay in their order."""
    x = as_tensor(x)
    if x.dtype == "string":
        raise TypeError(f"{op}: x must hold numbers, got strings")
    axes = range(x.rank) if axis is None else integer_list(op, "axis", axis)
    if not all(-x.rank <= a < x.rank for a in axes):
        raise ValueError(f"{op}: axis must be in [{-x.rank}, {x.rank}), got {axis}")
    return x if x.dtype == "complex64" else as_type(x, "float32"), tuple([a % x.rank for a in axes])


def _dropped(x: Tensor, axes: tuple[int, ...], keep_dims: bool) -> Tensor:
    return x if keep_dims or not axes else x.squeeze(axes)


def moments(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Moments:
    """The mean and the variance along some axes, or all.

    >>> mean, variance = tf.moments([1, 3])
    >>> mean.array(), variance.array()
    (2.0, 1.0)
    """
    x, axes = _floats_and_axes("moments", x, axis)
    mean = x.mean(axes, keep_dims=True)
    return Moments(
        _dropped(mean, axes, keep_dims), x.squared_difference(mean).mean(axes, keep_dims)
    )


@method
def logsumexp(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """`log(sum(exp(x)))` along some axes, or all, without overflow.

    >>> tf.logsumexp([1000, -np.inf]).array()
    1000.0
    """
    x, axes = _floats_and_axes("logsumexp", x, axis)
    peak = stop_gradient(x).max(axes, keep_dims=True)
    shift = where(peak.is_finite(), peak, 0)
    return _dropped((x - shift).exp().sum(axes, keep_dims=True).log() + shift, axes, keep_dims)


@method
def norm(
    x: TensorLike,
    ord: float | Literal["euclidean", "fro"] = "euclidean",
    axis: Integers | None = None,
    keep_dims: bool = False,
) -> Tensor:
    """The norm of all elements, of vectors along one axis, or of matrices along a pair of axes.

    For vectors, `ord` is 1, 2 or "euclidean", or plus or minus infinity. For matrices, it is
    "fro" or "euclidean", 1 (the greatest column sum), or plus or minus infinity (the greatest or
    least row sum).

    >>> tf.norm([3, -4]).array(), tf.norm([3, -4], 1).array()
    (5.0, 7.0)
    """
    x, axes = _floats_and_axes("norm", x, axis)
    is_matrix = axis is not None and len(axes) == 2
    allowed = ["euclidean", "fro" if is_matrix else 2, 1, math.inf, -math.inf]
    if axis is not None and (len(axes) not in (1, 2) or len(set(axes)) < len(axes)):
        raise ValueError(f"norm: axis must be one axis or two different ones, got {axis}")
    if ord not in allowed and x.rank:
        raise ValueError(f"norm: ord must be one of {allowed}, got {ord!r}")
    if not axes:
        return x.abs()
    if ord in allowed[:2]:
        sizes = x.abs() if x.dtype == "complex64" else x
        return sizes.square().sum(axes, keep_dims).sqrt()
    if is_matrix:
        sums = x.abs().sum(axes[0 if ord == 1 else 1], keep_dims=True)
        return (sums.min if ord == -math.inf else sums.max)(axes, keep_dims)
    sizes = x.abs()
    return {1: sizes.sum, math.inf: sizes.max, -math.inf: sizes.min}[float(ord)](axes, keep_dims)


@method
def euclidean_norm(x: TensorLike, axis: Integers | None = None, keep_dims: bool = False) -> Tensor:
    """The square root of the sum of squares, along one or two axes, or all.

    >>> tf.euclidean_norm([[3, 4], [0, 2]], 1).array()
    [5.0, 2.0]
    """
    return norm(x, "euclidean", axis, keep_dims)


def moving_average(
    v: TensorLike,
    x: TensorLike,
    decay: TensorLike,
    step: TensorLike | None = None,
    zero_debias: bool = True,
) -> Tensor:
    """The average `v`, moved towards `x` by `1 - decay` of the way.

    `zero_debias` makes up for having started from zero, and needs the `step`, counted from 1.

    >>> tf.moving_average([2], [4], 0.75, zero_debias=False).array()
    [2.5]
    """
    v, x, decay = as_tensor(v), as_tensor(x), as_tensor(decay)
    if v.shape != x.shape:
        raise ValueError(
            f"moving_average: v and x need one shape, got {list(v.shape)} and {list(x.shape)}"
        )
    change = (x - v) * (1 - decay)
    if not zero_debias:
        return v + change
    if step is None:
        raise ValueError("moving_average: zero_debias needs a step")
    return v + change / (1 - decay**step)
