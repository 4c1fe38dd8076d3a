"""The maximum or the mean of each window, or of all positions."""

from typing import ClassVar, Literal

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.spatial import Spatial, channels_to_back, per_axis, window_count
from pytfjs.layers.options import Counts
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, Size


class Pooling(Spatial):
    pool_size: Counts = 2
    strides: Counts | None = None
    padding: Literal["valid", "same"] = "valid"

    takes_maximum: ClassVar[bool]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._window = per_axis(self, "pool_size", self.rank)
        self.strides = self.strides or self._window
        self._strides = per_axis(self, "strides", self.rank)

    def output_size(self, axis: int, size: Size) -> Size:
        return window_count(size, self._window[axis], self._strides[axis], self.padding)

    def transform(self, x: Tensor) -> Tensor:
        if self.rank == 3:
            pool3d = tf.max_pool3d if self.takes_maximum else tf.avg_pool3d
            return pool3d(as_float(x), self._window, self._strides, self.padding)
        pool = tf.max_pool if self.takes_maximum else tf.avg_pool
        if self.rank == 2:
            return pool(as_float(x), self._window, self._strides, self.padding)
        image = tf.expand_dims(as_float(x), 1)
        return tf.squeeze(pool(image, (1, *self._window), (1, *self._strides), self.padding), [1])


class GlobalPooling(Spatial):
    keepdims: bool = False

    takes_maximum: ClassVar[bool]

    def output_size(self, axis: int, size: Size) -> Size:
        return 1

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        if self.keepdims:
            return super().compute_output_shape(input_shape)
        return input_shape[0], input_shape[self.channel_axis]

    def transform(self, x: Tensor) -> Tensor:
        reduce = tf.max if self.takes_maximum else tf.mean
        return reduce(as_float(x), tuple(range(1, self.rank + 1)), self.keepdims)

    def call(self, x: Tensor) -> Tensor:
        if self.keepdims:
            return super().call(x)
        return self.transform(channels_to_back(x, self.data_format))


@built_in
class MaxPooling1D(Pooling):
    """The maximum of each window of a sequence."""

    rank, takes_maximum = 1, True


@built_in
class MaxPooling2D(Pooling):
    """The maximum of each window of an image."""

    rank, takes_maximum = 2, True


@built_in
class MaxPooling3D(Pooling):
    """The maximum of each window of a volume."""

    rank, takes_maximum = 3, True


@built_in
class AveragePooling1D(Pooling):
    """The mean of each window of a sequence."""

    rank, takes_maximum = 1, False


@built_in
class AveragePooling2D(Pooling):
    """The mean of each window of an image."""

    rank, takes_maximum = 2, False


@built_in
class AveragePooling3D(Pooling):
    """The mean of each window of a volume."""

    rank, takes_maximum = 3, False


@built_in
class GlobalMaxPooling1D(GlobalPooling):
    """The maximum of each channel over all of a sequence."""

    rank, takes_maximum = 1, True


@built_in
class GlobalMaxPooling2D(GlobalPooling):
    """The maximum of each channel over all of an image."""

    rank, takes_maximum = 2, True


@built_in
class GlobalMaxPooling3D(GlobalPooling):
    """The maximum of each channel over all of a volume."""

    rank, takes_maximum = 3, True


@built_in
class GlobalAveragePooling1D(GlobalPooling):
    """The mean of each channel over all of a sequence, without its padding if `as_in_keras`."""

    as_in_keras: bool = False

    rank, takes_maximum = 1, False

    def call(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None or not self.as_in_keras:
            return super().call(x)
        counted = tf.expand_dims(as_float(mask), self.channel_axis)
        return super().call(x * counted) / super().call(counted)


@built_in
class GlobalAveragePooling2D(GlobalPooling):
    """The mean of each channel over all of an image."""

    rank, takes_maximum = 2, False


@built_in
class GlobalAveragePooling3D(GlobalPooling):
    """The mean of each channel over all of a volume."""

    rank, takes_maximum = 3, False
