"""Layers that combine a list of inputs."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import pytfjs as tf
from pytfjs.core.shapes import normalize_axis
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.linear import as_float
from pytfjs.layers.catalog.normalization import unit_length
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, Size, leaves_of


class Merge(Layer):
    # A step counts if it does in all inputs that have a mask. Keras 3 asks for any input.
    counts_if: Literal["all", "any"] = "all"

    supports_masking = True
    takes_list = True

    def build(self, input_shape: Any) -> None:
        if not isinstance(input_shape, list):
            raise ValueError(f"layer {self.name!r} needs a list of inputs, got a single one")

    def gives_mask(self, masked: list[bool]) -> bool:
        return self.supports_masking and (any(masked) if self.counts_if == "all" else all(masked))

    def compute_mask(self, inputs: list[Tensor], mask: Any) -> Tensor | None:
        masks: list[Tensor | None] = list(leaves_of(mask))
        if not self.gives_mask([mask is not None for mask in masks]):
            return None
        combine = tf.logical_and if self.counts_if == "all" else tf.logical_or
        return functools.reduce(combine, [mask for mask in masks if mask is not None])


def _common_size(sizes: Sequence[Size], shapes: object, ignored: Size = None) -> Size:
    known = set(sizes) - {None, ignored}
    if len(known) > 1:
        raise ValueError(f"inputs of shapes {shapes} cannot be combined")
    if known:
        return known.pop()
    return None if None in sizes else ignored


def _padded_to(rank: int, shape: Sequence[Any]) -> tuple[Any, ...]:
    """Unlike NumPy's broadcasting, this keeps the batch axes together."""
    return (*shape[:1], *[1] * (rank - len(shape)), *shape[1:])


class Elementwise(Merge):
    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        raise NotImplementedError

    def compute_output_shape(self, input_shape: list[FreeShape]) -> FreeShape:
        rank = max(map(len, input_shape))
        columns = zip(*(_padded_to(rank, shape) for shape in input_shape), strict=True)
        return tuple(_common_size(sizes, input_shape, ignored=1) for sizes in columns)

    def call(self, inputs: list[Tensor]) -> Tensor:
        rank = max(x.rank for x in inputs)
        aligned = (
            x if x.rank == rank else tf.reshape(x, _padded_to(rank, x.shape)) for x in inputs
        )
        return functools.reduce(self.combine, map(as_float, aligned))


@built_in
class Add(Elementwise):
    """The sum of its inputs.

    >>> tf.layers.add()([tf.tensor([[1, 2]]), tf.tensor([[10, 20]])]).array()
    [[11.0, 22.0]]
    """

    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b


@built_in
class Average(Add):
    """The mean of its inputs."""

    def call(self, inputs: list[Tensor]) -> Tensor:
        return super().call(inputs) / len(inputs)


@built_in
class Subtract(Elementwise):
    """The first input minus the second."""

    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a - b


@built_in
class Multiply(Elementwise):
    """The product of its inputs."""

    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b

    def call(self, inputs: list[Tensor], mask: Any = None) -> Tensor:
        if mask is None or self.counts_if == "all":
            return super().call(inputs)
        # Keras 3 leaves padding out of the product, and zeroes the steps that are all padding.
        pairs = zip(inputs, mask, strict=True)
        y = super().call([x if m is None else tf.where(m[..., None], x, 1.0) for x, m in pairs])
        counts = self.compute_mask(inputs, mask)
        return y if counts is None else y * as_float(counts[..., None])


@built_in
class Maximum(Elementwise):
    """The largest of its inputs, element by element."""

    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        return tf.maximum(a, b)


@built_in
class Minimum(Elementwise):
    """The smallest of its inputs, element by element."""

    def combine(self, a: Tensor, b: Tensor) -> Tensor:
        return tf.minimum(a, b)


@built_in
class Concatenate(Merge):
    """Its inputs, joined along `axis`."""

    axis: int = -1

    def compute_output_shape(self, input_shape: list[FreeShape]) -> FreeShape:
        if len(set(map(len, input_shape))) > 1:
            raise ValueError(f"inputs of shapes {input_shape} cannot be combined")
        joined = normalize_axis(self.axis, len(input_shape[0]))
        columns = list(zip(*input_shape, strict=True))
        total = None if None in columns[joined] else sum(columns[joined])
        return tuple(
            total if axis == joined else _common_size(sizes, input_shape)
            for axis, sizes in enumerate(columns)
        )

    def compute_mask(self, inputs: list[Tensor], mask: Any) -> Tensor | None:
        masks = list(leaves_of(mask))
        axis = normalize_axis(self.axis, inputs[0].rank)
        rank = max((mask.rank for mask in masks if mask is not None), default=0)
        if axis >= rank:
            return super().compute_mask(inputs, mask)
        pairs = zip(inputs, masks, strict=True)
        return tf.concat(
            [tf.ones(x.shape[:rank], "bool") if m is None else m for x, m in pairs], axis
        )

    def call(self, inputs: list[Tensor]) -> Tensor:
        return tf.concat([as_float(x) for x in inputs], self.axis)


@built_in
class Dot(Merge):
    """For each item, the products of two inputs along `axes`; with `normalize`, their cosines."""

    axes: int | tuple[int, int]
    normalize: bool = False

    supports_masking = False

    def call(self, inputs: list[Tensor]) -> Tensor:
        if len(inputs) != 2:
            raise ValueError(f"layer {self.name!r} needs two inputs, got {len(inputs)}")
        axes = self.axes if isinstance(self.axes, tuple) else (self.axes,) * 2
        a, b = (self._summed_axis_last(x, axis) for x, axis in zip(inputs, axes, strict=True))
        left, right = (tf.reshape(x, [len(x), -1, x.shape[-1]]) for x in (a, b))
        products = tf.matmul(left, right, False, True)
        return tf.reshape(products, [len(a), *([*a.shape[1:-1], *b.shape[1:-1]] or [1])])

    def _summed_axis_last(self, x: Tensor, axis: int) -> Tensor:
        axis = normalize_axis(axis, x.rank)
        if axis == 0:
            raise ValueError(f"layer {self.name!r} cannot sum over the batch")
        x = tf.transpose(as_float(x), [*(i for i in range(x.rank) if i != axis), axis])
        return unit_length(x, -1) if self.normalize else x
