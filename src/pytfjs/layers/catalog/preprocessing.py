"""Layers without weights that bring raw inputs into form."""

from typing import Any, Literal

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import Layer, SameShape
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.spatial import Spatial
from pytfjs.layers.options import Count
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec, Size


@built_in
class Rescaling(SameShape):
    """`x * scale + offset`, with one number or one for each channel.

    >>> tf.layers.rescaling(scale=1 / 128, offset=-1)(tf.tensor([[0, 192]])).array()
    [[-1.0, 0.5]]
    """

    scale: float | tuple[float, ...]
    offset: float | tuple[float, ...] = 0.0

    def call(self, x: Tensor) -> Tensor:
        return as_float(x) * self.scale + self.offset


@built_in
class Masking(SameShape):
    """Marks as padding, and zeroes, each step whose features all equal `mask_value`."""

    mask_value: float = 0.0

    def gives_mask(self, masked: list[bool]) -> bool:
        return True

    def compute_mask(self, inputs: Tensor, mask: Any) -> Tensor:
        return tf.any(tf.not_equal(inputs, self.mask_value), -1)

    def call(self, x: Tensor) -> Tensor:
        return x * as_float(tf.expand_dims(self.compute_mask(x, None), -1))


@built_in
class CategoryEncoding(Layer):
    """Indices below `num_tokens` as a vector for each index (`one_hot`) or for each row of them."""

    num_tokens: Count
    output_mode: Literal["multi_hot", "one_hot", "count"] = "multi_hot"

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        is_column = len(input_shape) > 1 and input_shape[-1] == 1
        keeps_axis = self.output_mode == "one_hot" and not is_column
        return (*(input_shape if keeps_axis else input_shape[:-1]), self.num_tokens)

    def call(self, x: Tensor, count_weights: Tensor | None = None) -> Tensor:
        # Looking the indices up makes one that is out of range an error.
        indices = tf.gather(tf.range(0, self.num_tokens, 1, "int32"), tf.cast(x, "int32"))
        hot = tf.one_hot(indices, self.num_tokens, 1, 0, "float32")
        if self.output_mode == "one_hot":
            return tf.reshape(hot, [n or 0 for n in self.compute_output_shape(x.shape)])
        if self.output_mode == "multi_hot":
            return tf.max(hot, -2)
        return tf.sum(hot if count_weights is None else hot * tf.expand_dims(count_weights, -1), -2)


class _ToSize(Spatial):
    height: Count
    width: Count
    # The two sample at different places. Files from Keras set this.
    as_in_keras: bool = False

    rank = 2

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(min_ndim=3, max_ndim=4)

    def output_size(self, axis: int, size: Size) -> Size:
        return (self.height, self.width)[axis]

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        if len(input_shape) == 3:
            return super().compute_output_shape((1, *input_shape))[1:]
        return super().compute_output_shape(input_shape)

    def call(self, x: Tensor) -> Tensor:
        return super().call(as_float(x)) if x.rank == 4 else super().call(as_float(x[None]))[0]

    def with_aspect_ratio(self, images: Tensor) -> Tensor:
        height, width = images.shape[1:3]
        rows, columns = width * self.height // self.width, height * self.width // self.height
        return _center(images, max(min(height, rows), 1), max(min(width, columns), 1))


def _center(images: Tensor, height: int, width: int) -> Tensor:
    top, left = (images.shape[1] - height) // 2, (images.shape[2] - width) // 2
    return images[:, top : top + height, left : left + width]


@built_in
class Resizing(_ToSize):
    """Resizes pictures to `height` by `width`."""

    interpolation: Literal["bilinear", "nearest"] = "bilinear"
    crop_to_aspect_ratio: bool = False

    def transform(self, x: Tensor) -> Tensor:
        is_nearest, size = self.interpolation == "nearest", [self.height, self.width]
        resize = tf.image.resize_nearest_neighbor if is_nearest else tf.image.resize_bilinear
        if self.as_in_keras:
            cropped = self.with_aspect_ratio(x) if self.crop_to_aspect_ratio else x
            return resize(cropped, size, False, True)
        # TF.js never crops: it takes the option to mean that the corners are not aligned.
        return resize(x, size, not self.crop_to_aspect_ratio)


@built_in
class CenterCrop(_ToSize):
    """The middle `height` by `width` of each picture. A smaller picture is enlarged."""

    def transform(self, x: Tensor) -> Tensor:
        (height, width), size = x.shape[1:3], [self.height, self.width]
        fits = height >= self.height and width >= self.width
        if self.as_in_keras and fits:
            return _center(x, *size)
        if self.as_in_keras:
            return tf.image.resize_bilinear(self.with_aspect_ratio(x), size, False, True)
        if not fits:
            return tf.image.resize_bilinear(x, size)
        # TF.js samples a box in relative coordinates, which may repeat or skip a row or column.
        top, spare = (height - self.height) // 2, width - self.width
        left = spare // 2 or spare
        box = [top / height, left / width, (top + size[0]) / height, (left + size[1]) / width]
        which = tf.range(0, len(x), 1, "int32")
        return tf.image.crop_and_resize(x, tf.tile([box], [len(x), 1]), which, size, "nearest")
