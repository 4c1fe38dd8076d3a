"""Activations as layers."""

import pytfjs as tf
from pytfjs.core.shapes import normalize_axes
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.activations import ActivationLike, activate
from pytfjs.layers.base import SameShape
from pytfjs.layers.catalog.linear import as_float, declared_weight
from pytfjs.layers.constraints import ConstraintLike
from pytfjs.layers.initializers import InitializerLike
from pytfjs.layers.options import Axes
from pytfjs.layers.regularizers import RegularizerLike
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape

# Keras's score for what a mask forbids. Unlike minus infinity, it makes no NaN of a whole such row.
_EXCLUDED = -1e9


@built_in
class Activation(SameShape):
    """Applies an activation, given by its name or as a function."""

    activation: ActivationLike

    def call(self, x: Tensor) -> Tensor:
        return activate(self.activation, as_float(x))


@built_in
class ReLU(SameShape):
    """`x` from `threshold` up to `max_value`, and a line of `negative_slope` below."""

    max_value: float | None = None
    negative_slope: float = 0.0
    threshold: float = 0.0

    def call(self, x: Tensor) -> Tensor:
        x = as_float(x)
        if self.negative_slope or self.threshold:
            top = x if self.max_value is None else tf.minimum(x, self.max_value)
            return tf.where(x > self.threshold, top, (x - self.threshold) * self.negative_slope)
        if self.max_value == 6:
            return tf.relu6(x)
        return tf.relu(x) if self.max_value is None else tf.minimum(tf.relu(x), self.max_value)


@built_in
class LeakyReLU(SameShape):
    """`x` above zero, and `alpha * x` below."""

    alpha: float = 0.3

    def call(self, x: Tensor) -> Tensor:
        return tf.leaky_relu(as_float(x), self.alpha)


@built_in
class PReLU(SameShape):
    """A ReLU that learns its slope below zero: one per unit, or one along each shared axis."""

    shared_axes: Axes | None = None
    alpha_initializer: InitializerLike = "zeros"
    alpha_regularizer: RegularizerLike = None
    alpha_constraint: ConstraintLike = None

    def build(self, input_shape: FreeShape) -> None:
        shared = normalize_axes(self.shared_axes or (), len(input_shape))
        sizes = tuple(1 if axis in shared else size for axis, size in enumerate(input_shape))
        self.alpha = declared_weight(self, "alpha", sizes[1:])

    def call(self, x: Tensor) -> Tensor:
        return tf.prelu(as_float(x), self.alpha)


@built_in
class ELU(SameShape):
    """`x` above zero, and `alpha * (exp(x) - 1)` below."""

    alpha: float = 1.0

    def call(self, x: Tensor) -> Tensor:
        y = tf.elu(as_float(x))
        return y if self.alpha == 1 else tf.leaky_relu(y, self.alpha)


@built_in
class ThresholdedReLU(SameShape):
    """`x` above `theta`, and zero elsewhere."""

    theta: float = 1.0

    def call(self, x: Tensor) -> Tensor:
        return x * as_float(x > self.theta)


def softmax_over(scores: Tensor, axes: Axes, allowed: Tensor | None = None) -> Tensor:
    """Softmax over one or several axes, among the entries that are allowed."""
    if allowed is not None:
        scores = scores + (1 - as_float(allowed)) * _EXCLUDED
    chosen = normalize_axes(axes, scores.rank)
    if chosen == (scores.rank - 1,):
        return tf.softmax(scores)
    weights = tf.exp(scores - tf.stop_gradient(tf.max(scores, chosen, True)))
    return weights / tf.sum(weights, chosen, True)


@built_in
class Softmax(SameShape):
    """Turns the scores along `axis` into probabilities. Masked entries get none."""

    axis: Axes = -1

    def call(self, x: Tensor, mask: Tensor | None) -> Tensor:
        if mask is not None:
            mask = tf.reshape(mask, [*mask.shape, *[1] * (x.rank - mask.rank)])
        return softmax_over(as_float(x), self.axis, mask)
