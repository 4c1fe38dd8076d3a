"""Layers that vary pictures at random during training, and do nothing otherwise."""

import math
from typing import ClassVar, Literal, TypeAlias

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.catalog.noise import Noise
from pytfjs.layers.catalog.spatial import DataFormat, channels_restored, channels_to_back
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec

# The least and the greatest change, or one number for as much in either direction.
Range: TypeAlias = float | tuple[float, float]


def _bounds(factor: Range) -> tuple[float, float]:
    return (min(factor), max(factor)) if isinstance(factor, tuple) else (-abs(factor), abs(factor))


class Augmentation(Noise):
    data_format: DataFormat = "channels_last"

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(ndim=4)

    def varied(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def disturbed(self, x: Tensor) -> Tensor:
        images = self.varied(channels_to_back(x, self.data_format))
        return channels_restored(images, self.data_format)

    def for_each(self, images: Tensor, factor: Range, rank: int = 4) -> Tensor:
        return self.uniform([len(images), *[1] * (rank - 1)], *_bounds(factor))


@built_in
class RandomFlip(Augmentation):
    """Mirrors half of the pictures."""

    mode: Literal["horizontal", "vertical", "horizontal_and_vertical"] = "horizontal_and_vertical"

    def varied(self, images: Tensor) -> Tensor:
        for axis, direction in ((1, "vertical"), (2, "horizontal")):
            if direction in self.mode:
                images = tf.where(self.for_each(images, 1) < 0, tf.reverse(images, axis), images)
        return images


@built_in
class RandomBrightness(Augmentation):
    """Adds up to `factor` times the `value_range`."""

    factor: Range
    value_range: tuple[float, float] = (0, 255)

    def varied(self, images: Tensor) -> Tensor:
        low, high = self.value_range
        shifts = self.for_each(images, self.factor) * (high - low)
        return tf.clip_by_value(images + shifts, low, high)


@built_in
class RandomContrast(Augmentation):
    """Scales each channel's distance from its mean, by up to `factor` less or more."""

    factor: Range
    value_range: tuple[float, float] = (0, 255)

    def varied(self, images: Tensor) -> Tensor:
        less, more = self.factor if isinstance(self.factor, tuple) else (self.factor,) * 2
        mean = tf.mean(images, [1, 2], True)
        scaled = mean + (images - mean) * (1 + self.for_each(images, (-less, more)))
        return tf.clip_by_value(scaled, *self.value_range)


class _Warp(Augmentation):
    fill_mode: Literal["reflect", "constant", "wrap", "nearest"] = "reflect"
    fill_value: float = 0.0
    interpolation: Literal["bilinear", "nearest"] = "bilinear"

    def warped(self, images: Tensor, *rows: tuple[Tensor | float, ...]) -> Tensor:
        """Two rows `(a, b, c)` give a source's x and y as `a * x + b * y + c`, from the centre."""
        center_y, center_x = ((size - 1) / 2 for size in images.shape[1:3])
        entries = []
        for (a, b, c), center in zip(rows, (center_x, center_y), strict=True):
            entries += [a, b, c + center - a * center_x - b * center_y]
        zeros = tf.zeros([len(images)])
        transforms = tf.stack([zeros + entry for entry in (*entries, 0, 0)], 1)
        return tf.image.transform(
            images, transforms, self.interpolation, self.fill_mode, self.fill_value
        )


@built_in
class RandomRotation(_Warp):
    """Rotates by up to `factor` of a full turn."""

    factor: Range

    def varied(self, images: Tensor) -> Tensor:
        angles = self.for_each(images, self.factor, rank=1) * (2 * math.pi)
        cos, sin = tf.cos(angles), tf.sin(angles)
        return self.warped(images, (cos, -sin, 0), (sin, cos, 0))


@built_in
class RandomTranslation(_Warp):
    """Shifts by up to the given shares of the height and the width."""

    height_factor: Range
    width_factor: Range

    def varied(self, images: Tensor) -> Tensor:
        down = self.for_each(images, self.height_factor, rank=1) * images.shape[1]
        right = self.for_each(images, self.width_factor, rank=1) * images.shape[2]
        return self.warped(images, (1, 0, -right), (0, 1, -down))


@built_in
class RandomZoom(_Warp):
    """Zooms out by a positive share and in by a negative one; evenly, without `width_factor`."""

    height_factor: Range
    width_factor: Range | None = None

    def varied(self, images: Tensor) -> Tensor:
        tall = wide = 1 + self.for_each(images, self.height_factor, rank=1)
        if self.width_factor is not None:
            wide = 1 + self.for_each(images, self.width_factor, rank=1)
        return self.warped(images, (wide, 0, 0), (0, tall, 0))


class _Stretch(Augmentation):
    factor: Range
    interpolation: Literal["bilinear", "nearest"] = "bilinear"

    # 0 for the height, and 1 for the width.
    side: ClassVar[int]

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        stretched = self.side + (1 if self.data_format == "channels_last" else 2)
        return tuple(None if axis == stretched else n for axis, n in enumerate(input_shape))

    def varied(self, images: Tensor) -> Tensor:
        size = list(images.shape[1:3])
        low, high = ((1 + bound) * size[self.side] for bound in _bounds(self.factor))
        # Counting pixels makes the size a data-dependent shape, which `jit` checks at each call.
        pixels = tf.where(tf.range(0, math.ceil(high)) + 0.5 < self.uniform([], low, high))
        size[self.side] = max(len(pixels), 1)
        if self.interpolation == "nearest":
            return tf.image.resize_nearest_neighbor(images, size)
        return tf.image.resize_bilinear(images, size)


@built_in
class RandomHeight(_Stretch):
    """Stretches a whole batch by up to `factor` of its height. Each new size is compiled anew."""

    side = 0


@built_in
class RandomWidth(_Stretch):
    """Stretches a whole batch by up to `factor` of its width. Each new size is compiled anew."""

    side = 1
