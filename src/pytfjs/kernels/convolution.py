"""Convolutions. Inputs are channels-last, and a filter is [*taps, input channels, outputs]."""

from __future__ import annotations

from pytfjs.compiler.language import Array, Index, Scalar, compute, dot_over
from pytfjs.kernels.registration import kernel, require_rank
from pytfjs.kernels.windows import Padding, PerAxis, Rounding, Window, slide


def convolve(x: Array, filter: Array, window: Window) -> Array:
    """For any number of spatial axes."""

    def element(batch: Index, *index: Index) -> Scalar:
        *place, output = index

        def factors(*steps: Index) -> tuple[Scalar, Scalar]:
            *tap, channel = steps
            return x.get(batch, *window.source(place, tap), channel), filter[(*steps, output)]

        return dot_over(filter.shape[:-1], factors)

    return compute((x.shape[0], *window.output, filter.shape[-1]), element)


def _window_of(
    x: Array, filter: Array, strides: PerAxis, pad: Padding, dilations: PerAxis, rounding: Rounding
) -> Window:
    require_rank("x", x, 4)
    require_rank("filter", filter, 4)
    if x.shape[-1] != filter.shape[-2]:
        raise ValueError(f"x has {x.shape[-1]} channels, but the filter takes {filter.shape[-2]}")
    return slide(x.shape[1:-1], filter.shape[:-2], strides, pad, dilations, rounding)


@kernel("Conv2D")
def conv2d(
    x: Array,
    filter: Array,
    *,
    strides: PerAxis,
    pad: Padding,
    dilations: PerAxis = 1,
    dim_rounding_mode: Rounding = None,
) -> Array:
    return convolve(x, filter, _window_of(x, filter, strides, pad, dilations, dim_rounding_mode))


@kernel("DepthwiseConv2dNative")
def depthwise_conv2d(
    x: Array,
    filter: Array,
    *,
    strides: PerAxis,
    pad: Padding,
    dilations: PerAxis = 1,
    dim_rounding_mode: Rounding = None,
) -> Array:
    window = _window_of(x, filter, strides, pad, dilations, dim_rounding_mode)
    channels, multiplier = filter.shape[2:]

    def element(batch: Index, row: Index, column: Index, output: Index) -> Scalar:
        channel, copy = output // multiplier, output % multiplier

        def factors(*tap: Index) -> tuple[Scalar, Scalar]:
            pixel = x.get(batch, *window.source((row, column), tap), channel)
            return pixel, filter[(*tap, channel, copy)]

        return dot_over(window.size, factors)

    return compute((x.shape[0], *window.output, channels * multiplier), element)
