"""Convolutions. Inputs are channels-last, and a filter is [*taps, input channels, outputs]."""

from __future__ import annotations

from typing import NamedTuple

from pytfjs.compiler.language import Array, Index, Scalar, compute, dot_over, reshaped
from pytfjs.core.shapes import Shape
from pytfjs.kernels.checks import require_dtype, require_rank, require_shape, whole_sizes
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.windows import Covers, Layout, Padding, PerAxis, Rounding, Window, slide


class Names(NamedTuple):
    """A convolution's kernel, and those of its gradients for the input and for the filter."""

    forward: str
    to_input: str
    to_filter: str


CONV2D = Names("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
CONV3D = Names("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
DEPTHWISE = Names(
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
)


def _correlation(
    x: Array, dy: Array, window: Window, tap: tuple[Index, ...], channel: Index, output: Index
) -> Scalar:
    """The gradient of the weight that joins an input channel to an output channel at a tap."""

    def factors(batch: Index, *place: Index) -> tuple[Scalar, Scalar]:
        return x.get(batch, *window.source(place, tap), channel), dy[(batch, *place, output)]

    return dot_over(dy.shape[:-1], factors)


class _Dense:
    """Each output channel reads every input channel."""

    @staticmethod
    def outputs(filter_shape: Shape) -> int:
        return filter_shape[-1]

    @staticmethod
    def forward(x: Array, filter: Array, window: Window) -> Array:
        def element(batch: Index, *index: Index) -> Scalar:
            *place, output = index

            def factors(*steps: Index) -> tuple[Scalar, Scalar]:
                *tap, channel = steps
                return x.get(batch, *window.source(place, tap), channel), filter[(*steps, output)]

            return dot_over(filter.shape[:-1], factors)

        return compute((x.shape[0], *window.output, filter.shape[-1]), element)

    @staticmethod
    def to_input(dy: Array, filter: Array, window: Window, shape: Shape) -> Array:
        def element(batch: Index, covers: Covers, channel: Index) -> Scalar:
            def factors(*steps: Index) -> tuple[Scalar, Scalar]:
                (place, tap, is_hit), output = covers.at(steps[:-1]), steps[-1]
                slope = dy.get(batch, *place, output, where=is_hit)
                return slope, filter.get(*tap, channel, output)

            return dot_over([*covers.steps, filter.shape[-1]], factors)

        return window.spread(shape, element)

    @staticmethod
    def to_filter(x: Array, dy: Array, window: Window, shape: Shape) -> Array:
        # The innermost loop runs over pixels, so a guard on padding would be tested at every step.
        x, window = window.with_stored_padding(x)
        return compute(
            shape, lambda *index: _correlation(x, dy, window, index[:-2], index[-2], index[-1])
        )


class _Depthwise:
    """Each input channel has outputs of its own, as many as the filter's last axis is long."""

    @staticmethod
    def outputs(filter_shape: Shape) -> int:
        return filter_shape[-2] * filter_shape[-1]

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

    @staticmethod
    def to_input(dy: Array, filter: Array, window: Window, shape: Shape) -> Array:
        multiplier = filter.shape[-1]

        def element(batch: Index, covers: Covers, channel: Index) -> Scalar:
            def factors(copy: Index, *steps: Index) -> tuple[Scalar, Scalar]:
                place, tap, is_hit = covers.at(steps)
                slope = dy.get(batch, *place, channel * multiplier + copy, where=is_hit)
                return slope, filter.get(*tap, channel, copy)

            return dot_over([multiplier, *covers.steps], factors)

        return window.spread(shape, element)

    @staticmethod
    def to_filter(x: Array, dy: Array, window: Window, shape: Shape) -> Array:
        def element(*index: Index) -> Scalar:
            return _correlation(
                x, dy, window, index[:-1], index[-1] // max(shape[-1], 1), index[-1]
            )

        return reshaped(compute((*window.size, dy.shape[-1]), element), shape)


def _define(names: Names, kind: type[_Dense | _Depthwise], rank: int) -> None:
    def geometry(
        x_shape: Shape,
        filter_shape: Shape,
        layout: Layout,
        strides: PerAxis,
        pad: Padding,
        dilations: PerAxis,
        rounding: Rounding,
    ) -> tuple[Window, Shape]:
        """The window, and the shape of the convolution's result."""
        batch, *image, channels = layout.ordered(x_shape)
        if channels != filter_shape[-2]:
            raise ValueError(f"x has {channels} channels, but filter takes {filter_shape[-2]}")
        taps, pad = filter_shape[:-2], layout.ordered(pad)
        window = slide(tuple(image), taps, strides, pad, dilations, rounding)
        return window, layout.restored((batch, *window.output, kind.outputs(filter_shape)))

    def layout_of(data_format: str | None, **inputs: Array) -> Layout:
        for name, array in inputs.items():
            require_rank(name, array, rank + 2)
            require_dtype(name, array, "float32")
        return Layout.named(data_format, rank)

    @kernel(names.forward)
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
        layout = layout_of(data_format, x=x, filter=filter)
        options = (strides, pad, dilations, dim_rounding_mode)
        window, _ = geometry(x.shape, filter.shape, layout, *options)
        return layout.from_channels_last(kind.forward(layout.to_channels_last(x), filter, window))

    @kernel(names.to_input)
    def to_input(
        dy: Array,
        filter: Array,
        *,
        input_shape: Shape,
        strides: PerAxis,
        pad: Padding,
        data_format: str | None = None,
        dilations: PerAxis = 1,
        dim_rounding_mode: Rounding = None,
    ) -> Array:
        layout = layout_of(data_format, dy=dy, filter=filter)
        shape = whole_sizes("input_shape", input_shape, rank + 2)
        options = (strides, pad, dilations, dim_rounding_mode)
        window, result_shape = geometry(shape, filter.shape, layout, *options)
        require_shape(f"for a result of {list(shape)}, the input", dy, result_shape)
        dx = kind.to_input(layout.to_channels_last(dy), filter, window, layout.ordered(shape))
        return layout.from_channels_last(dx)

    @kernel(names.to_filter)
    def to_filter(
        x: Array,
        dy: Array,
        *,
        filter_shape: Shape,
        strides: PerAxis,
        pad: Padding,
        data_format: str | None = None,
        dilations: PerAxis = 1,
        dim_rounding_mode: Rounding = None,
    ) -> Array:
        layout = layout_of(data_format, x=x, dy=dy)
        shape = whole_sizes("filter_shape", filter_shape, rank + 2)
        options = (strides, pad, dilations, dim_rounding_mode)
        window, result_shape = geometry(x.shape, shape, layout, *options)
        require_shape("dy", dy, result_shape)
        x, dy = layout.to_channels_last(x), layout.to_channels_last(dy)
        return kind.to_filter(x, dy, window, shape)


_define(CONV2D, _Dense, 2)
_define(CONV3D, _Dense, 3)
_define(DEPTHWISE, _Depthwise, 2)
