"""What the layers for sequences, images and volumes share."""

from typing import ClassVar, Literal, TypeAlias

import pytfjs as tf
from pytfjs.core.shapes import Shape
from pytfjs.engine.tensor import Tensor
from pytfjs.kernels.windows import slide
from pytfjs.layers.base import Layer
from pytfjs.layers.symbolic import FreeShape, InputSpec, Size

DataFormat: TypeAlias = Literal["channels_last", "channels_first"]


def channels_to_back(x: Tensor, data_format: DataFormat) -> Tensor:
    return tf.transpose(x, [0, *range(2, x.rank), 1]) if data_format == "channels_first" else x


def channels_restored(x: Tensor, data_format: DataFormat) -> Tensor:
    order = [0, x.rank - 1, *range(1, x.rank - 1)]
    return tf.transpose(x, order) if data_format == "channels_first" else x


def window_count(size: Size, window: int, stride: int, padding: str, dilation: int = 1) -> Size:
    """How many places a window takes along one axis."""
    pad = "valid" if padding == "valid" else "same"
    return None if size is None else slide((size,), window, stride, pad, dilation).output[0]


def per_axis(layer: Layer, option: str, rank: int) -> Shape:
    """An option of one size or of one for each axis, which from now on has the second form."""
    value = getattr(layer, option)
    sizes: Shape = value if isinstance(value, tuple) else (value,) * rank
    if len(sizes) != rank:
        raise ValueError(f"{layer.class_name}: {option} needs {rank} sizes, got {value}")
    setattr(layer, option, sizes)
    return sizes


class Spatial(Layer):
    """A subclass sees the channels last, whatever the `data_format`."""

    data_format: DataFormat = "channels_last"

    # The number of axes between the batch and the channels.
    rank: ClassVar[int]

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def transform(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def output_size(self, axis: int, size: Size) -> Size:
        raise NotImplementedError

    def output_channels(self, channels: Size) -> Size:
        return channels

    @property
    def channel_axis(self) -> int:
        return 1 if self.data_format == "channels_first" else -1

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        is_first = self.data_format == "channels_first"
        channels = self.output_channels(input_shape[self.channel_axis])
        given = input_shape[2:] if is_first else input_shape[1:-1]
        sizes = [self.output_size(axis, size) for axis, size in enumerate(given)]
        return (input_shape[0], *([channels, *sizes] if is_first else [*sizes, channels]))

    def call(self, x: Tensor) -> Tensor:
        y = self.transform(channels_to_back(x, self.data_format))
        return channels_restored(y, self.data_format)
