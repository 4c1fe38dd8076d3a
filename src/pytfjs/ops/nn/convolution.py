"""Convolutions, their transposes, and their gradients."""

from __future__ import annotations

from typing import Any

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.windows import Rounding
from pytfjs.ops.binding import method
from pytfjs.ops.nn.arguments import Pad, Sizes, on_batch, window_attrs

__all__ = ["conv2d", "depthwise_conv2d"]


def _convolve(
    op: str, kernel: str, rank: int, x: TensorLike, filter: TensorLike, **given: Any
) -> Tensor:
    attrs = window_attrs(op, **given)
    return on_batch(op, x, rank, lambda batch: run(kernel, batch, as_tensor(filter), **attrs))


@method
def conv2d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    data_format: str = "NHWC",
    dilations: Sizes = 1,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """Slide a filter of [height, width, inputs, outputs] over an image or a batch of images.

    `pad` is "same", "valid", one size for every edge, or a (before, after) pair for each of the
    four axes. With numbers, `dim_rounding_mode` ("floor", "round" or "ceil") rounds the output's
    size. `data_format` is "NHWC" or "NCHW".

    >>> tf.conv2d([[[1], [2], [3]]], tf.ones([1, 2, 1, 1]), 1, "valid").array()
    [[[3.0], [5.0]]]
    """
    return _convolve(
        "conv2d",
        "Conv2D",
        4,
        x,
        filter,
        strides=strides,
        pad=pad,
        data_format=data_format,
        dilations=dilations,
        dim_rounding_mode=dim_rounding_mode,
    )


@method
def depthwise_conv2d(
    x: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    pad: Pad,
    data_format: str = "NHWC",
    dilations: Sizes = 1,
    dim_rounding_mode: Rounding = None,
) -> Tensor:
    """Convolve each channel by itself, with a filter of [height, width, channels, multiplier].

    Channel `c` gives the `multiplier` outputs from `c * multiplier` on. See `conv2d` for the rest.

    >>> tf.depthwise_conv2d([[[1, 10], [2, 20]]], tf.ones([1, 2, 2, 1]), 1, "valid").array()
    [[[3.0, 30.0]]]
    """
    return _convolve(
        "depthwise_conv2d",
        "DepthwiseConv2dNative",
        4,
        x,
        filter,
        strides=strides,
        pad=pad,
        data_format=data_format,
        dilations=dilations,
        dim_rounding_mode=dim_rounding_mode,
    )
