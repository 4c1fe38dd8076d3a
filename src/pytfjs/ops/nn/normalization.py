"""Batch normalisation, softmax and dropout, and their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from pytfjs.core.shapes import Spec, broadcast_shapes
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tape import Gradients, gradient
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic import clone, exp, rsqrt, where
from pytfjs.ops.basic.ranked import of_rank
from pytfjs.ops.binding import method
from pytfjs.ops.operands import alike, as_type, frozen, real_number, sum_to_shape
from pytfjs.ops.special.random import random_uniform
from pytfjs.ops.special.seeding import Seed

__all__ = [
    "batch_norm",
    "batch_norm2d",
    "batch_norm3d",
    "batch_norm4d",
    "dropout",
    "log_softmax",
    "softmax",
]


@method
def batch_norm(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None = None,
    scale: TensorLike | None = None,
    variance_epsilon: float | None = 0.001,
) -> Tensor:
    """`(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, broadcast to `x`.

    >>> tf.batch_norm([[1, 6]], [1, 2], [1, 4], variance_epsilon=0).array()
    [[0.0, 2.0]]
    """
    shift, factor = 0.0 if offset is None else offset, 1.0 if scale is None else scale
    epsilon = 0.001 if variance_epsilon is None else variance_epsilon
    epsilon = real_number("batch_norm", "variance_epsilon", epsilon)
    return run(
        "FusedBatchNorm", *alike([x, mean, variance, shift, factor]), variance_epsilon=epsilon
    )


batch_norm2d = of_rank(2, batch_norm)
batch_norm3d = of_rank(3, batch_norm)
batch_norm4d = of_rank(4, batch_norm)


@gradient("FusedBatchNorm")
def batch_norm_gradient(
    dy: Tensor,
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    offset_spec: Spec,
    scale: Tensor,
    variance_epsilon: float,
) -> Gradients:
    reciprocal = rsqrt(variance + variance_epsilon)
    factor = scale * reciprocal
    # Summing first leaves only small tensors to scale.
    statistics = broadcast_shapes(mean.shape, factor.shape)

    @cache
    def total() -> Tensor:
        return sum_to_shape(dy, statistics)

    @cache
    def moment() -> Tensor:
        return sum_to_shape(dy * (x - mean), statistics) * reciprocal

    return {
        "x": lambda: dy * factor,
        "mean": lambda: sum_to_shape(-factor * total(), mean.shape),
        "variance": lambda: sum_to_shape(-0.5 * factor * reciprocal * moment(), variance.shape),
        "offset": lambda: sum_to_shape(dy, offset_spec.shape),
        "scale": lambda: sum_to_shape(moment(), scale.shape),
    }


def _along_last_axis(op: str, name: str, logits: TensorLike, axis: int) -> Tensor:
    logits = as_tensor(logits)
    if not logits.rank or axis not in (-1, logits.rank - 1):
        raise ValueError(
            f"{op}: {name} must be the last axis of logits {list(logits.shape)}, got {axis}"
        )
    return logits


@method
def softmax(logits: TensorLike, dim: int = -1) -> Tensor:
    """Probabilities in proportion to `exp(logits)`. As in TF.js, `dim` must be the last axis.

    >>> tf.softmax([1000, 1000, -1000]).array()
    [0.5, 0.5, 0.0]
    """
    return run("Softmax", _along_last_axis("softmax", "dim", logits, dim), dim=-1)


@gradient("Softmax")
def softmax_gradient(dy: Tensor, result: Tensor, dim: int) -> Gradients:
    return {"logits": lambda: result * (dy - (dy * result).sum(dim, keep_dims=True))}


@method
def log_softmax(logits: TensorLike, axis: int = -1) -> Tensor:
    """`log(softmax(logits))`, which stays finite where the probability is too small for float32.

    >>> tf.log_softmax([0, 1000]).array()
    [-1000.0, 0.0]
    """
    logits = _along_last_axis("log_softmax", "axis", logits, axis)
    return run(
        "LogSoftmax", as_type(logits, "float32") if logits.dtype == "int32" else logits, axis=-1
    )


@gradient("LogSoftmax")
def log_softmax_gradient(dy: Tensor, result: Tensor, axis: int) -> Gradients:
    return {"logits": lambda: dy - exp(result) * dy.sum(axis, keep_dims=True)}


def dropout(
    x: TensorLike, rate: float, noise_shape: Sequence[int | None] | None = None, seed: Seed = None
) -> Tensor:
    """Set a random share `rate` of the values to zero, and scale the rest to keep the mean.

    One choice is made for each element of `noise_shape`, which is broadcast to `x`. A size of
    `None` in it is that of `x`.

    >>> sorted(set(tf.dropout(tf.ones([100]), 0.75, seed=1).array()))
    [0.0, 4.0]
    """
    x, rate = as_tensor(x), real_number("dropout", "rate", rate)
    if x.dtype != "float32":
        raise TypeError(f"dropout: x must be float32, got {x.dtype}")
    if not 0 <= rate < 1:
        raise ValueError(f"dropout: rate must be in [0, 1), got {rate}")
    if rate == 0:
        return clone(x)
    sizes = x.shape if noise_shape is None else frozen(noise_shape)
    pairs = list(zip(sizes[::-1], x.shape[::-1], strict=False))[::-1]
    if len(sizes) > x.rank or any(size not in (None, 1, full) for size, full in pairs):
        raise ValueError(f"dropout: noise_shape {list(sizes)} must broadcast to x {list(x.shape)}")
    noise = random_uniform([full if size is None else size for size, full in pairs], seed=seed)
    return x * where(noise >= rate, 1 / (1 - rate), 0.0)
