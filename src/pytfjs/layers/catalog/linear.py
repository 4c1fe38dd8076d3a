"""Layers that multiply by a matrix, or look a row of one up."""

import math
from typing import Any

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.activations import ActivationLike, activate
from pytfjs.layers.base import Layer
from pytfjs.layers.constraints import ConstraintLike
from pytfjs.layers.initializers import InitializerLike
from pytfjs.layers.options import Configurable, Count, Counts
from pytfjs.layers.regularizers import RegularizerLike
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec, Size
from pytfjs.layers.variables import LayerVariable


class KernelOptions(Configurable):
    kernel_initializer: InitializerLike = "glorot_normal"
    kernel_regularizer: RegularizerLike = None
    kernel_constraint: ConstraintLike = None


class BiasOptions(Configurable):
    use_bias: bool = True
    bias_initializer: InitializerLike = "zeros"
    bias_regularizer: RegularizerLike = None
    bias_constraint: ConstraintLike = None


def declared_weight(layer: Layer, name: str, shape: FreeShape, prefix: str = "") -> LayerVariable:
    """Add a weight as the options `name_initializer`, `_regularizer` and `_constraint` say."""
    kinds = ("initializer", "regularizer", "constraint")
    return layer.add_weight(name, shape, *(getattr(layer, f"{prefix or name}_{k}") for k in kinds))


class Biased(BiasOptions, Layer):
    """A layer that ends by adding a bias and applying an activation."""

    activation: ActivationLike = "linear"

    def add_bias(self, *shape: Size) -> None:
        self.bias = declared_weight(self, "bias", shape) if self.use_bias else None

    def finish(self, y: Tensor) -> Tensor:
        return activate(self.activation, y if self.bias is None else y + self.bias)


def project(x: Tensor, matrix: Tensor) -> Tensor:
    """Multiply the vectors along the last axis by a matrix."""
    if x.rank == 2:
        return tf.matmul(as_float(x), matrix)
    rows = tf.reshape(x, [math.prod(x.shape[:-1]), x.shape[-1]])
    return tf.reshape(project(rows, matrix), [*x.shape[:-1], matrix.shape[1]])


def as_float(x: Tensor) -> Tensor:
    return x if x.dtype == "float32" else tf.cast(x, "float32")


@built_in
class Dense(KernelOptions, Biased):
    """`activation(x @ kernel + bias)` along the last axis.

    >>> tf.layers.dense(units=1, kernel_initializer="ones")(tf.tensor([[1, 2, 3]])).array()
    [[6.0]]
    """

    units: Count

    supports_masking = True

    def __init__(self, *positional: Any, input_dim: int | None = None, **options: Any) -> None:
        if input_dim is not None:
            options.setdefault("input_shape", [input_dim])
        super().__init__(*positional, **options)
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: FreeShape) -> None:
        self.kernel = declared_weight(self, "kernel", (input_shape[-1], self.units))
        self.add_bias(self.units)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: input_shape[-1]})

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return (*input_shape[:-1], self.units)

    def call(self, x: Tensor) -> Tensor:
        return self.finish(project(x, self.kernel))


@built_in
class Embedding(Layer):
    """Replaces each index below `input_dim` by a vector. With `mask_zero`, 0 is padding."""

    input_dim: Count
    output_dim: Count
    mask_zero: bool = False
    input_length: Counts | None = None
    embeddings_initializer: InitializerLike = "random_uniform"
    embeddings_regularizer: RegularizerLike = None
    embeddings_constraint: ConstraintLike = None

    def __post_init__(self) -> None:
        length = self.input_length
        if self.batch_input_shape is None:
            self.batch_input_shape = (None, *(length if isinstance(length, tuple) else [length]))

    def build(self, input_shape: FreeShape) -> None:
        self.embeddings = declared_weight(self, "embeddings", (self.input_dim, self.output_dim))

    def compute_output_shape(self, input_shape: FreeShape) -> FreeShape:
        return (*input_shape, self.output_dim)

    def gives_mask(self, masked: list[bool]) -> bool:
        return self.mask_zero

    def compute_mask(self, inputs: Tensor, mask: Any) -> Tensor | None:
        return tf.not_equal(inputs, 0) if self.mask_zero else None

    def call(self, indices: Tensor) -> Tensor:
        return tf.gather(self.embeddings, tf.cast(indices, "int32"))
