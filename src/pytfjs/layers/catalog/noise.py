"""Layers that disturb their input during training, and do nothing otherwise."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import SameShape
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.spatial import DataFormat
from pytfjs.layers.options import Configurable, Count, Rate
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import InputSpec
from pytfjs.ops.special.seeding import numpy_generator

# Where SELU levels off.
_SELU_FLOOR = -1.7580993408473766


class Seeded(Configurable):
    """A seed fixes the whole series of draws. Each call still gets new numbers."""

    seed: int | None = None

    @cached_property
    def stream(self) -> "np.random.Generator | None":
        return None if self.seed is None else numpy_generator(self.seed)

    def uniform(self, shape: Sequence[int], low: float = 0, high: float = 1) -> Tensor:
        return tf.random_uniform(shape, low, high, "float32", self.stream)

    def normal(self, shape: Sequence[int], mean: float, stddev: float) -> Tensor:
        return tf.random_normal(shape, mean, stddev, "float32", self.stream)

    def dropout_factors(self, shape: Sequence[int], rate: float) -> Tensor:
        """Zero at the given rate, and elsewhere what keeps the mean at one."""
        return as_float(self.uniform(shape) >= rate) * (1 / (1 - rate) if rate < 1 else 0)


class Noise(Seeded, SameShape):
    def disturbed(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, x: Tensor, training: bool) -> Tensor:
        return self.disturbed(as_float(x)) if training else x


@built_in
class Dropout(Noise):
    """Zeroes the share `rate` of its input. An axis of size 1 in `noise_shape` is dropped whole.

    >>> tf.layers.dropout(rate=1)(tf.ones([1, 2]), training=True).array()
    [[0.0, 0.0]]
    """

    rate: Rate
    noise_shape: tuple[Count | None, ...] | None = None

    def drawn_shape(self, x: Tensor) -> list[int]:
        sizes = self.noise_shape or x.shape
        return [size or x.shape[axis] for axis, size in enumerate(sizes, -len(sizes))]

    def disturbed(self, x: Tensor) -> Tensor:
        return x * self.dropout_factors(self.drawn_shape(x), self.rate) if self.rate else x


class SpatialDropout(Dropout):
    data_format: DataFormat = "channels_last"

    rank: ClassVar[int]

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(ndim=self.rank + 2)
        shared = (1,) * self.rank
        is_last = self.data_format == "channels_last"
        self.noise_shape = (None, *shared, None) if is_last else (None, None, *shared)


@built_in
class SpatialDropout1D(SpatialDropout):
    """Drops whole channels of a sequence."""

    rank = 1


@built_in
class SpatialDropout2D(SpatialDropout):
    """Drops whole channels of an image."""

    rank = 2


@built_in
class SpatialDropout3D(SpatialDropout):
    """Drops whole channels of a volume."""

    rank = 3


@built_in
class AlphaDropout(Dropout):
    """Dropout for SELU networks, which keeps both the mean and the variance."""

    def disturbed(self, x: Tensor) -> Tensor:
        if not 0 < self.rate < 1:
            return x
        kept = as_float(self.uniform(self.drawn_shape(x)) >= self.rate)
        scale = 1 / math.sqrt((1 - self.rate) * (1 + self.rate * _SELU_FLOOR**2))
        return scale * (x * kept + _SELU_FLOOR * (1 - kept - self.rate))


@built_in
class GaussianDropout(Noise):
    """Multiplies by normal noise with the mean and the variance of dropout at `rate`."""

    rate: Rate

    def disturbed(self, x: Tensor) -> Tensor:
        if not 0 < self.rate < 1:
            return x
        return x * self.normal(x.shape, 1, math.sqrt(self.rate / (1 - self.rate)))


@built_in
class GaussianNoise(Noise):
    """Adds normal noise."""

    stddev: float

    def disturbed(self, x: Tensor) -> Tensor:
        return x + self.normal(x.shape, 0, self.stddev)
