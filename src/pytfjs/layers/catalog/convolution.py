"""Convolutions: plain, depthwise, separable and transposed."""

from typing import Literal

import pytfjs as tf
from pytfjs.core.shapes import Shape
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.activations import activate
from pytfjs.layers.catalog.linear import Biased, KernelOptions, as_float, declared_weight
from pytfjs.layers.catalog.spatial import Spatial, per_axis, window_count
from pytfjs.layers.constraints import ConstraintLike
from pytfjs.layers.initializers import InitializerLike
from pytfjs.layers.options import Amount, Count, Counts
from pytfjs.layers.regularizers import RegularizerLike
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec, Size


def convolve(x: Tensor, kernel: Tensor, strides: Shape, pad: str, dilations: Shape) -> Tensor:
    if x.rank == 3:
        return tf.conv1d(x, kernel, strides[0], pad, "NWC", dilations[0])
    if x.rank == 4:
        return tf.conv2d(x, kernel, strides, pad, "NHWC", dilations)
    return tf.conv3d(x, kernel, strides, pad, "NDHWC", dilations)


def _depthwise(x: Tensor, kernel: Tensor, strides: Shape, pad: str, dilations: Shape) -> Tensor:
    if x.rank == 4:
        return tf.depthwise_conv2d(x, kernel, strides, pad, "NHWC", dilations)
    as_image = tf.expand_dims(x, 1), tf.expand_dims(kernel, 0)
    return tf.squeeze(_depthwise(*as_image, (1, *strides), pad, (1, *dilations)), [1])


class _Convolution(Biased, Spatial):
    kernel_size: Counts
    strides: Counts = 1
    padding: Literal["valid", "same", "causal"] = "valid"
    dilation_rate: Counts = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._window = per_axis(self, "kernel_size", self.rank)
        self._strides = per_axis(self, "strides", self.rank)
        self._dilations = per_axis(self, "dilation_rate", self.rank)
        self.is_dilated = max(self._dilations) > 1
        if self.padding == "causal" and self.rank != 1:
            raise ValueError(f"{self.class_name}: only 1-D convolutions have causal padding")

    def build(self, input_shape: FreeShape) -> None:
        channels = input_shape[self.channel_axis]
        if channels is None:
            raise ValueError("the number of input channels cannot be free")
        self.add_kernels(channels)
        self.add_bias(self.output_channels(channels))
        self.input_spec = InputSpec(ndim=self.rank + 2, axes={self.channel_axis: channels})

    def add_kernels(self, channels: int) -> None:
        raise NotImplementedError

    def filtered(self, x: Tensor, pad: str) -> Tensor:
        raise NotImplementedError

    def output_size(self, axis: int, size: Size) -> Size:
        window, stride = self._window[axis], self._strides[axis]
        return window_count(size, window, stride, self.padding, self._dilations[axis])

    def transform(self, x: Tensor) -> Tensor:
        if self.padding == "causal":
            x = tf.pad(x, [(0, 0), ((self._window[0] - 1) * self._dilations[0], 0), (0, 0)])
        y = self.filtered(as_float(x), "same" if self.padding == "same" else "valid")
        return y if self.bias is None else y + self.bias

    def call(self, x: Tensor) -> Tensor:
        return activate(self.activation, super().call(x))


class Conv(KernelOptions, _Convolution):
    filters: Count
    groups: Count = 1

    def add_kernels(self, channels: int) -> None:
        if channels % self.groups or self.filters % self.groups:
            raise ValueError(f"{self.groups} groups must divide both the channels and the filters")
        shape = (*self._window, channels // self.groups, self.filters)
        self.kernel = declared_weight(self, "kernel", shape)

    def output_channels(self, channels: Size) -> Size:
        return self.filters

    def filtered(self, x: Tensor, pad: str) -> Tensor:
        geometry = self._strides, pad, self._dilations
        if self.groups == 1:
            return convolve(x, self.kernel, *geometry)
        if self.groups == x.shape[-1] and self.rank < 3:
            kernel = tf.reshape(self.kernel, [*self._window, self.groups, -1])
            return _depthwise(x, kernel, *geometry)
        parts = zip(*(tf.split(t, self.groups, -1) for t in (x, self.kernel)), strict=True)
        return tf.concat([convolve(part, kernel, *geometry) for part, kernel in parts], -1)


@built_in
class Conv1D(Conv):
    """Slides `filters` kernels along a sequence."""

    rank = 1


@built_in
class Conv2D(Conv):
    """Slides `filters` kernels over an image.

    >>> tf.layers.conv2d(filters=8, kernel_size=3, strides=2)(tf.ones([1, 9, 9, 3])).shape
    (1, 4, 4, 8)
    """

    rank = 2


@built_in
class Conv3D(Conv):
    """Slides `filters` kernels through a volume."""

    rank = 3


class DepthwiseConv(_Convolution):
    depth_multiplier: Count = 1
    depthwise_initializer: InitializerLike = "glorot_normal"
    depthwise_regularizer: RegularizerLike = None
    depthwise_constraint: ConstraintLike = None

    def add_kernels(self, channels: int) -> None:
        shape = (*self._window, channels, self.depth_multiplier)
        self.depthwise_kernel = declared_weight(self, "depthwise_kernel", shape, "depthwise")

    def output_channels(self, channels: Size) -> Size:
        return channels and channels * self.depth_multiplier

    def filtered(self, x: Tensor, pad: str) -> Tensor:
        return _depthwise(x, self.depthwise_kernel, self._strides, pad, self._dilations)


@built_in
class DepthwiseConv1D(DepthwiseConv):
    """Convolves each channel of a sequence with `depth_multiplier` kernels of its own."""

    rank = 1


@built_in
class DepthwiseConv2D(DepthwiseConv):
    """Convolves each channel of an image with `depth_multiplier` kernels of its own."""

    rank = 2


class SeparableConv(DepthwiseConv):
    filters: Count
    pointwise_initializer: InitializerLike = "glorot_uniform"
    pointwise_regularizer: RegularizerLike = None
    pointwise_constraint: ConstraintLike = None

    depthwise_initializer = "glorot_uniform"

    def add_kernels(self, channels: int) -> None:
        super().add_kernels(channels)
        shape = (*[1] * self.rank, channels * self.depth_multiplier, self.filters)
        self.pointwise_kernel = declared_weight(self, "pointwise_kernel", shape, "pointwise")

    def output_channels(self, channels: Size) -> Size:
        return self.filters

    def filtered(self, x: Tensor, pad: str) -> Tensor:
        ones = (1,) * self.rank
        return convolve(super().filtered(x, pad), self.pointwise_kernel, ones, "valid", ones)


@built_in
class SeparableConv1D(SeparableConv):
    """A depthwise convolution of a sequence, then one of width 1 that mixes the channels."""

    rank = 1


@built_in
class SeparableConv2D(SeparableConv):
    """A depthwise convolution of an image, then a 1x1 convolution that mixes the channels."""

    rank = 2


class ConvTranspose(KernelOptions, _Convolution):
    filters: Count
    output_padding: Amount | tuple[Amount, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._extra = (
            None if self.output_padding is None else per_axis(self, "output_padding", self.rank)
        )
        if self.padding == "causal":
            raise ValueError(f"{self.class_name}: padding must be 'valid' or 'same'")

    def add_kernels(self, channels: int) -> None:
        self.kernel = declared_weight(self, "kernel", (*self._window, self.filters, channels))

    def output_channels(self, channels: Size) -> Size:
        return self.filters

    def output_size(self, axis: int, size: Size) -> Size:
        if size is None:
            return None
        stride, span = self._strides[axis], (self._window[axis] - 1) * self._dilations[axis] + 1
        if self._extra is None:
            return size * stride + (0 if self.padding == "same" else max(span - stride, 0))
        last_window = span % 2 if self.padding == "same" else span
        return (size - 1) * stride + last_window + self._extra[axis]

    def filtered(self, x: Tensor, pad: str) -> Tensor:
        sizes = [self.output_size(axis, size) or 0 for axis, size in enumerate(x.shape[1:-1])]
        shape, kernel = [len(x), *sizes, self.filters], _spread(self.kernel, self._dilations)
        if self.rank == 3:
            return tf.conv3d_transpose(x, kernel, shape, self._strides, pad)
        if self.rank == 2:
            return tf.conv2d_transpose(x, kernel, shape, self._strides, pad)
        as_image = tf.expand_dims(x, 1), tf.expand_dims(kernel, 0), [len(x), 1, *shape[1:]]
        return tf.squeeze(tf.conv2d_transpose(*as_image, (1, *self._strides), pad), [1])


def _spread(kernel: Tensor, dilations: Shape) -> Tensor:
    """The kernel with zeros between its taps, for the ops that take no dilation."""
    for axis, dilation in enumerate(dilations):
        if dilation > 1:
            gaps = [(0, dilation - 1 if i == axis + 1 else 0) for i in range(kernel.rank + 1)]
            shape = [-1 if i == axis else size for i, size in enumerate(kernel.shape)]
            spread = tf.reshape(tf.pad(tf.expand_dims(kernel, axis + 1), gaps), shape)
            kernel = spread[(*[slice(None)] * axis, slice(1 - dilation))]
    return kernel


@built_in
class Conv1DTranspose(ConvTranspose):
    """Lengthens a sequence: the gradient of a convolution with the same options."""

    rank = 1


@built_in
class Conv2DTranspose(ConvTranspose):
    """Enlarges an image: the gradient of a convolution with the same options."""

    rank = 2


@built_in
class Conv3DTranspose(ConvTranspose):
    """Enlarges a volume: the gradient of a convolution with the same options."""

    rank = 3
