"""Convolutions. Inputs are channels-last, and a filter is [*taps, input channels, outputs]."""

from __future__ import annotations

from pytfjs.compiler.language import Array, Index, Scalar, compute, dot_over
from pytfjs.kernels.registration import kernel, require_dtype, require_rank
from pytfjs.kernels.windows import Layout, Padding, PerAxis, Rounding, Window, slide


class _Dense:
    """Each output channel reads every input channel."""

    @staticmethod
    def forward(x: Array, filter: Array, window: Window) -> Array:
        def element(batch: Index, *index: Index) -> Scalar:
            *place, output = index

            def factors(*steps: Index) -> tuple[Scalar, Scalar]:
                *tap, channel = steps
                return x.get(batch, *window.source(place, tap), channel), filter[(*steps, output)]

            return dot_over(filter.shape[:-1], factors)

        return compute((x.shape[0], *window.output, filter.shape[-1]), element)


class _Depthwise:
    """Each input channel has outputs of its own, as many as the filter's last axis is long."""

    @staticmethod
    def forward(x: Array, filter: Array, window: Window) -> Array:
        channels, multiplier = filter.shape[-2:]

        def element(batch: Index, *index: Index) -> Scalar:
            *place, output = index
            channel, copy = output // max(multiplier, 1), output % max(multiplier, 1)

            def factors(*tap: Index) -> tuple[Scalar, Scalar]:
                pixel = x.get(batch, *window.source(place, tap), channel)
                return pixel, filter[(*tap, channel, copy)]

            return dot_over(window.size, factors)

        return compute((x.shape[0], *window.output, channels * multiplier), element)


def _define(name: str, kind: type[_Dense | _Depthwise], rank: int) -> None:
    @kernel(name)
    def forward(
        x: Array,
        filter: Array,
        *,
        strides: PerAxis,
        pad: Padding,
        data_format: str | None = None,
        dilations: PerAxis = 1,
        dim_rounding_mode: Rounding = None,
    ) -> Array:
        for label, array in (("x", x), ("filter", filter)):
            require_rank(label, array, rank + 2)
            require_dtype(label, array, "float32")
        layout = Layout.named(data_format, rank)
        x, pad = layout.to_channels_last(x), layout.ordered(pad)
        if x.shape[-1] != filter.shape[-2]:
            raise ValueError(f"x has {x.shape[-1]} channels, but filter takes {filter.shape[-2]}")
        window = slide(x.shape[1:-1], filter.shape[:-2], strides, pad, dilations, dim_rounding_mode)
        return layout.from_channels_last(kind.forward(x, filter, window))


_define("Conv2D", _Dense, 2)
_define("DepthwiseConv2dNative", _Depthwise, 2)
