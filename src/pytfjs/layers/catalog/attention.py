"""Attention, and the general product that transformers use beside it."""

import functools
import math
import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np

import pytfjs as tf
from pytfjs.core.shapes import normalize_axes
from pytfjs.engine.tensor import Tensor
from pytfjs.layers import context
from pytfjs.layers.base import Layer
from pytfjs.layers.catalog.linear import (
    Biased,
    BiasOptions,
    KernelOptions,
    as_float,
    declared_weight,
    project,
)
from pytfjs.layers.catalog.noise import Seeded
from pytfjs.layers.catalog.nonlinear import softmax_over
from pytfjs.layers.options import Axes, Count, Counts, Rate
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec, leaves_of, symbols_in
from pytfjs.layers.variables import LayerVariable


@built_in
class EinsumDense(KernelOptions, Biased):
    """A dense layer whose product is an `equation`, such as `"abc,cd->abd"`.

    `output_size` leaves out the batch and any `...`, and `bias_axes` names the axes with a bias.
    """

    equation: str
    output_size: Count | tuple[Count | None, ...]
    bias_axes: str | None = None

    def build(self, input_shape: FreeShape) -> None:
        parts = re.fullmatch(r"([a-z.]+),([a-z]+)->([a-z.]+)", self.equation)
        if parts is None:
            raise ValueError(f"the equation must be like 'ab,bc->ac', got {self.equation!r}")
        elided = ascii_uppercase[: len(input_shape) - len(parts[1].replace("...", ""))]
        given, weight, result = (part.replace("...", elided) for part in parts.groups())
        self._equation = f"{given},{weight}->{result}"
        # The stated sizes are those of the last axes that the result names.
        named, stated = parts[3].strip("."), list(leaves_of(self.output_size))
        sizes = dict(zip(reversed(named), reversed(stated), strict=False))
        sizes.update(zip(given, input_shape, strict=True))
        self.kernel = declared_weight(self, "kernel", tuple(sizes.get(axis) for axis in weight))
        biased = self.bias_axes or ""
        self.use_bias = bool(biased)
        # To broadcast, the bias reaches from its first axis to the end.
        spanned = result[min(map(result.index, biased), default=0) :]
        self.add_bias(*(sizes.get(axis) if axis in biased else 1 for axis in spanned))

    def call(self, x: Tensor) -> Tensor:
        return self.finish(tf.einsum(self._equation, as_float(x), self.kernel))


class _Projection(KernelOptions, Biased):
    """A dense layer from the last `axes` axes to `sizes`."""

    axes: int
    sizes: tuple[int, ...]

    def build(self, input_shape: FreeShape) -> None:
        self.kernel = declared_weight(self, "kernel", (*input_shape[-self.axes :], *self.sizes))
        self.add_bias(*self.sizes)

    def call(self, x: Tensor) -> Tensor:
        outer, width = x.shape[: -self.axes], math.prod(x.shape[-self.axes :])
        matrix = tf.reshape(self.kernel, [-1, math.prod(self.sizes)])
        y = project(tf.reshape(x, [*outer, width]), matrix)
        return self.finish(tf.reshape(y, [*outer, *self.sizes]))


class _Attending(Seeded, Layer):
    dropout: Rate = 0.0

    def gives_mask(self, masked: list[bool]) -> bool:
        return masked[0]

    def compute_mask(self, inputs: Any, mask: Any) -> Any:
        return next(leaves_of(mask))

    def attend(self, scores: Tensor, values: Tensor, masks: list[Tensor]) -> list[Tensor]:
        """The weighted values and the weights. A pair counts only if all the masks allow it."""
        allowed = functools.reduce(tf.mul, map(as_float, masks)) if masks else None
        weights = kept = softmax_over(scores, -1, allowed)
        if self.dropout and context.is_training.get():
            kept = weights * self.dropout_factors(weights.shape, self.dropout)
        return [tf.matmul(kept, values), weights]


def _causal_mask(scores: Tensor) -> Tensor:
    queries, keys = (tf.tensor(np.arange(size)) for size in scores.shape[-2:])
    return keys <= tf.expand_dims(queries, 1)


@built_in
class MultiHeadAttention(KernelOptions, BiasOptions, _Attending):
    """Scaled dot-product attention with `num_heads` heads: `layer(query, value, key=value)`.

    >>> x = tf.ones([1, 5, 8])
    >>> tf.layers.multi_head_attention(num_heads=2, key_dim=4)(x, x, use_causal_mask=True).shape
    (1, 5, 8)
    """

    num_heads: Count
    key_dim: Count
    value_dim: Count | None = None
    output_size: Counts | None = None
    attention_axes: Axes | None = None
    # Since Keras 3.8, the inputs have no masks any more for the layers that read them later.
    takes_masks_off: bool = False

    kernel_initializer = "glorot_uniform"

    def __post_init__(self) -> None:
        self.input_spec = InputSpec(min_ndim=3)

    def build(self, input_shape: FreeShape) -> None:
        options = {n: getattr(self, n) for n in (*KernelOptions.fields, *BiasOptions.fields)}
        self.query_dense, self.key_dense, self.value_dense = (
            _Projection(axes=1, sizes=(self.num_heads, size), **options)
            for size in (self.key_dim, self.key_dim, self.value_dim or self.key_dim)
        )
        sizes = tuple(leaves_of(self.output_size or input_shape[-1]))
        self.output_dense = _Projection(axes=2, sizes=sizes, **options)

    def named_weights(self, scope: str) -> Iterator[tuple[str, LayerVariable]]:
        names = ("query", "key", "value", "attention_output")
        for name, (_, layer) in zip(names, self.sublayers(), strict=False):
            yield from layer.named_weights(f"{scope}/{name}")

    def infer_outputs(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().infer_outputs(inputs, *args, **kwargs)
        if self.takes_masks_off:
            for x in symbols_in([inputs, args, kwargs]):
                x.is_masked = False
        return result

    def call(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor | None = None,
        attention_mask: Tensor | None = None,
        use_causal_mask: bool = False,
        return_attention_scores: bool = False,
        query_mask: Tensor | None = None,
        value_mask: Tensor | None = None,
        key_mask: Tensor | None = None,
    ) -> Any:
        key = value if key is None else key
        chosen = range(1, query.rank - 1) if self.attention_axes is None else self.attention_axes
        axes = normalize_axes(chosen, query.rank)
        # After the projections, the heads are where the features were.
        order = [*(i for i in range(query.rank) if i not in axes), *axes, query.rank]
        heads = self.query_dense(query), self.key_dense(key), self.value_dense(value)
        q, k, v = (tf.transpose(x, order) for x in heads)
        outer = q.shape[: -len(axes) - 1]
        queries, keys, values = (tf.reshape(x, [*outer, -1, x.shape[-1]]) for x in (q, k, v))
        scores = tf.matmul(queries * self.key_dim**-0.5, keys, False, True)

        masks = []
        for x, given, axis in (query, query_mask, -1), (value, value_mask, -2), (key, key_mask, -2):
            if (mask := context.mask_of(x) if given is None else given) is not None:
                masks.append(tf.expand_dims(mask, axis))
        if attention_mask is not None:
            masks.append(attention_mask)
        masks = [_beside_heads(mask, scores, len(axes)) for mask in masks]
        if use_causal_mask:
            masks.append(_causal_mask(scores))
        if self.takes_masks_off:
            for x in (query, value, key):
                context.take_mask_off(x)

        mixed, weights = self.attend(scores, values, masks)
        mixed = tf.reshape(mixed, [*q.shape[:-1], v.shape[-1]])
        y = self.output_dense(tf.transpose(mixed, np.argsort(order).tolist()))
        weights = tf.reshape(weights, [*q.shape[:-1], *k.shape[len(outer) : -1]])
        return [y, weights] if return_attention_scores else y


def _beside_heads(mask: Tensor, scores: Tensor, axes: int) -> Tensor:
    """A mask of queries by keys, each over some axes, in a shape that suits the flat scores."""
    outer = mask.shape[: -2 * axes]
    rows, columns = mask.shape[len(outer) : -axes], mask.shape[-axes:]
    ones = [1] * (scores.rank - len(outer) - 2)
    return tf.reshape(mask, [*outer, *ones, math.prod(rows), math.prod(columns)])


@built_in
class Attention(_Attending):
    """Luong's attention, on `[query, value]` or `[query, value, key]`."""

    use_scale: bool = False
    score_mode: Literal["dot", "concat"] = "dot"

    takes_list = True

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", (), "ones") if self.use_scale else 1.0
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight("concat_score_weight", (), "ones")

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        if self.score_mode == "dot":
            return tf.matmul(query, key, False, True) * self.scale
        return self.concat_score_weight * tf.sum(tf.tanh(_pair_sums(query, key) * self.scale), -1)

    def call(
        self,
        inputs: list[Tensor],
        mask: Any,
        use_causal_mask: bool = False,
        return_attention_scores: bool = False,
    ) -> Any:
        if not isinstance(inputs, list) or len(inputs) not in (2, 3):
            raise ValueError(f"layer {self.name!r} needs [query, value] or [query, value, key]")
        query_mask, value_mask = (mask or [None, None])[:2]
        scores = self.scores(inputs[0], inputs[-1])
        masks = [] if value_mask is None else [tf.expand_dims(value_mask, -2)]
        if use_causal_mask:
            masks.append(_causal_mask(scores))
        y, weights = self.attend(scores, inputs[1], masks)
        if query_mask is not None:
            y = y * as_float(tf.expand_dims(query_mask, -1))
        return [y, weights] if return_attention_scores else y


def _pair_sums(query: Tensor, key: Tensor) -> Tensor:
    return tf.expand_dims(query, -2) + tf.expand_dims(key, -3)


@built_in
class AdditiveAttention(Attention):
    """Bahdanau's attention, on `[query, value]` or `[query, value, key]`."""

    use_scale = True

    def build(self, input_shape: Any) -> None:
        features = input_shape[0][-1:]
        self.scale = self.add_weight("scale", features, "glorot_uniform") if self.use_scale else 1.0

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        return tf.sum(tf.tanh(_pair_sums(query, key)) * self.scale, -1)
