"""Layers that move, repeat, pad or cut values."""

import math
from typing import Any, Literal

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import Layer, SameShape
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.spatial import DataFormat, Spatial, channels_to_back, per_axis
from pytfjs.layers.options import Amount, Count, Counts
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec, Size


def _product(sizes: FreeShape) -> Size:
    return None if None in sizes else math.prod(size or 0 for size in sizes)


@built_in
class Identity(SameShape):
    """Its input, unchanged. It can carry an `activity_regularizer`."""

    def call(self, x: Tensor) -> Tensor:
        return x


@built_in
class Flatten(Layer):
    """Each item as a vector. With `channels_first`, the channels are moved to the end first."""

    data_format: DataFormat = "channels_last"

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return input_shape[0], _product(input_shape[1:])

    def call(self, x: Tensor) -> Tensor:
        ordered = channels_to_back(x, self.data_format) if x.rank > 2 else x
        return tf.reshape(ordered, [len(x), math.prod(x.shape[1:])])


@built_in
class Reshape(Layer):
    """Each item in `target_shape`, of which one size may be None or -1."""

    target_shape: tuple[int | None, ...]

    def compute_output_shape(self, input_shape: FreeShape) -> Any:
        target = tuple(None if size is None or size < 0 else size for size in self.target_shape)
        total, fixed = _product(input_shape[1:]), math.prod(n for n in target if n is not None)
        rest = None if total is None or not fixed else total // fixed
        sizes = tuple(rest if size is None else size for size in target)
        if target.count(None) > 1 or total not in (None, _product(sizes)):
            raise ValueError(f"{list(input_shape[1:])} cannot become {list(self.target_shape)}")
        return (input_shape[0], *sizes)

    def call(self, x: Tensor) -> Tensor:
        return tf.reshape(x, self.compute_output_shape(x.shape))


@built_in
class Permute(Layer):
    """Reorders the axes after the batch, which `dims` counts from 1."""

    dims: tuple[Count, ...]

    def __post_init__(self) -> None:
        if sorted(self.dims) != list(range(1, len(self.dims) + 1)):
            raise ValueError(f"Permute: dims must hold each axis from 1 up once, got {self.dims}")
        self.input_spec = InputSpec(ndim=len(self.dims) + 1)

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return tuple(input_shape[axis] for axis in (0, *self.dims))

    def call(self, x: Tensor) -> Tensor:
        return tf.transpose(x, [0, *self.dims])


@built_in
class RepeatVector(Layer):
    """Each vector as a sequence of `n` copies."""

    n: Count

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(ndim=2)

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return input_shape[0], self.n, input_shape[1]

    def call(self, x: Tensor) -> Tensor:
        return tf.tile(tf.expand_dims(x, 1), [1, self.n, 1])


# One amount for all edges, one for each axis, or a pair for each axis.
_Edges = Amount | tuple[Amount | tuple[Amount, Amount], ...]


def _pairs(layer: Spatial, edges: Any) -> tuple[tuple[int, int], ...]:
    if isinstance(edges, int):
        edges = (edges,) * layer.rank
    elif layer.rank == 1 and len(edges) == 2 and all(isinstance(edge, int) for edge in edges):
        edges = (edges,)
    if len(edges) != layer.rank:
        raise ValueError(f"{layer.class_name} needs amounts for {layer.rank} axes, got {edges}")
    return tuple((edge, edge) if isinstance(edge, int) else edge for edge in edges)


class ZeroPadding(Spatial):
    padding: _Edges = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.padding = self.edges = _pairs(self, self.padding)

    def output_size(self, axis: int, size: Size) -> Size:
        return None if size is None else size + sum(self.edges[axis])

    def transform(self, x: Tensor) -> Tensor:
        return tf.pad(x, [(0, 0), *self.edges, (0, 0)])


class Cropping(Spatial):
    cropping: _Edges

    def __post_init__(self) -> None:
        super().__post_init__()
        self.cropping = self.edges = _pairs(self, self.cropping)

    def output_size(self, axis: int, size: Size) -> Size:
        if size is not None and size < sum(self.edges[axis]):
            raise ValueError(f"{self.edges[axis]} cannot be cut from a size of {size}")
        return None if size is None else size - sum(self.edges[axis])

    def transform(self, x: Tensor) -> Tensor:
        sizes = [self.output_size(axis, size) or 0 for axis, size in enumerate(x.shape[1:-1])]
        return tf.slice(x, [0, *(before for before, _ in self.edges), 0], [-1, *sizes, -1])


class UpSampling(Spatial):
    size: Counts = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._factors = per_axis(self, "size", self.rank)

    def output_size(self, axis: int, size: Size) -> Size:
        return None if size is None else size * self._factors[axis]

    def transform(self, x: Tensor) -> Tensor:
        for axis, factor in enumerate(self._factors, 1):
            copies = [factor if i == axis + 1 else 1 for i in range(x.rank + 1)]
            shape = [size * factor if i == axis else size for i, size in enumerate(x.shape)]
            x = tf.reshape(tf.tile(tf.expand_dims(x, axis + 1), copies), shape)
        return x


@built_in
class UpSampling2D(UpSampling):
    """Enlarges an image by whole factors."""

    interpolation: Literal["nearest", "bilinear"] = "nearest"
    # Keras takes bilinear samples at pixels' centres, and TF.js at their corners.
    as_in_keras: bool = False

    rank = 2

    def transform(self, x: Tensor) -> Tensor:
        size = [n * factor for n, factor in zip(x.shape[1:3], self._factors, strict=True)]
        if self.interpolation == "nearest":
            return tf.image.resize_nearest_neighbor(x, size)
        return tf.image.resize_bilinear(as_float(x), size, False, self.as_in_keras)


@built_in
class UpSampling1D(UpSampling):
    """Enlarges a sequence by repeating its values."""

    rank = 1


@built_in
class UpSampling3D(UpSampling):
    """Enlarges a volume by repeating its values."""

    rank = 3


@built_in
class ZeroPadding1D(ZeroPadding):
    """Surrounds a sequence with zeros."""

    rank = 1


@built_in
class ZeroPadding2D(ZeroPadding):
    """Surrounds an image with zeros."""

    rank = 2


@built_in
class ZeroPadding3D(ZeroPadding):
    """Surrounds a volume with zeros."""

    rank = 3


@built_in
class Cropping1D(Cropping):
    """Cuts the edges off a sequence."""

    rank = 1


@built_in
class Cropping2D(Cropping):
    """Cuts the edges off an image."""

    rank = 2


@built_in
class Cropping3D(Cropping):
    """Cuts the edges off a volume."""

    rank = 3
