"""Pooling, and its gradients."""

from __future__ import annotations

from typing import Any

from pytfjs.engine.convert import TensorLike
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.windows import Rounding
from pytfjs.ops.binding import method
from pytfjs.ops.nn.arguments import Pad, Sizes, on_batch, window_attrs

__all__ = ["avg_pool", "max_pool"]


def _pool(op: str, kernel: str, rank: int, x: TensorLike, **given: Any) -> Tensor:
    attrs = window_attrs(op, **given)
    return on_batch(op, x, rank, lambda batch: run(kernel, batch, **attrs))


@method
def max_pool(
    x: TensorLike, filter_size: Sizes, strides: Sizes, pad: Pad, dim_rounding_mode: Rounding = None
) -> Tensor:
    """The largest value in each window of an image or a batch. Padding never wins.

    See `conv2d` for `pad` and `dim_rounding_mode`.

    >>> tf.max_pool([[[1], [4], [3]]], [1, 2], 1, "same").array()
    [[[4.0], [4.0], [3.0]]]
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    return _pool("max_pool", "MaxPool", 4, x, **window, dim_rounding_mode=dim_rounding_mode)


@method
def avg_pool(
    x: TensorLike, filter_size: Sizes, strides: Sizes, pad: Pad, dim_rounding_mode: Rounding = None
) -> Tensor:
    """The mean of each window of an image or a batch. Padding does not count.

    See `conv2d` for `pad` and `dim_rounding_mode`.

    >>> tf.avg_pool([[[1], [4], [3]]], [1, 2], 1, "same").array()
    [[[2.5], [3.5], [3.0]]]
    """
    window = {"filter_size": filter_size, "strides": strides, "pad": pad}
    return _pool("avg_pool", "AvgPool", 4, x, **window, dim_rounding_mode=dim_rounding_mode)
