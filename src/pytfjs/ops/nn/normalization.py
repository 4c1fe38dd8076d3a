"""Batch normalisation and softmax, and their gradients."""

from __future__ import annotations

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.binding import method

__all__ = ["batch_norm", "softmax"]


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
    inputs = (x, mean, variance, 0 if offset is None else offset, 1 if scale is None else scale)
    epsilon = 0.001 if variance_epsilon is None else float(variance_epsilon)
    return run("FusedBatchNorm", *map(as_tensor, inputs), variance_epsilon=epsilon)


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
