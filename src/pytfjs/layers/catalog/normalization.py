"""Layers that bring values to a standard mean and spread."""

import math
from collections.abc import Sequence

import pytfjs as tf
from pytfjs.core.shapes import normalize_axes
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.base import SameShape
from pytfjs.layers.catalog.linear import as_float, declared_weight
from pytfjs.layers.constraints import ConstraintLike
from pytfjs.layers.initializers import InitializerLike
from pytfjs.layers.options import Axes, Rate
from pytfjs.layers.regularizers import RegularizerLike
from pytfjs.layers.serialization import built_in
from pytfjs.layers.symbolic import FreeShape, InputSpec


class _AlongAxes(SameShape):
    """A layer with weights of the sizes that its input has on `axis`."""

    axis: Axes | None = -1

    def build(self, input_shape: FreeShape) -> None:
        rank = len(input_shape)
        self._axes = () if self.axis is None else normalize_axes(self.axis, rank)
        self._other_axes = tuple(axis for axis in range(rank) if axis not in self._axes)
        self._sizes = tuple(input_shape[axis] for axis in self._axes)
        self.input_spec = InputSpec(ndim=rank, axes=dict(zip(self._axes, self._sizes, strict=True)))

    def aligned(self, weight: Tensor, x: Tensor) -> Tensor:
        """The weight in a shape that broadcasts against the input."""
        axes = range(min(self._axes, default=x.rank), x.rank)
        shape = tuple(x.shape[axis] if axis in self._axes else 1 for axis in axes)
        return weight if weight.shape == shape else tf.reshape(weight, shape)


class _Affine(_AlongAxes):
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    beta_initializer: InitializerLike = "zeros"
    gamma_initializer: InitializerLike = "ones"
    beta_regularizer: RegularizerLike = None
    gamma_regularizer: RegularizerLike = None
    beta_constraint: ConstraintLike = None
    gamma_constraint: ConstraintLike = None

    def build(self, input_shape: FreeShape) -> None:
        super().build(input_shape)
        self.gamma = declared_weight(self, "gamma", self._sizes) if self.scale else None
        self.beta = declared_weight(self, "beta", self._sizes) if self.center else None

    def normalized(self, x: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
        beta, gamma = (None if w is None else self.aligned(w, x) for w in (self.beta, self.gamma))
        return tf.batch_norm(as_float(x), mean, variance, beta, gamma, self.epsilon)


@built_in
class BatchNormalization(_Affine):
    """Standardises by the batch's statistics in training, and by their moving averages after it.

    A frozen layer always uses the averages, and leaves them alone.
    """

    momentum: Rate = 0.99
    moving_mean_initializer: InitializerLike = "zeros"
    moving_variance_initializer: InitializerLike = "ones"

    def build(self, input_shape: FreeShape) -> None:
        super().build(input_shape)
        self.moving_mean = self.add_weight(
            "moving_mean", self._sizes, self.moving_mean_initializer, trainable=False
        )
        self.moving_variance = self.add_weight(
            "moving_variance", self._sizes, self.moving_variance_initializer, trainable=False
        )

    def call(self, x: Tensor, training: bool) -> Tensor:
        averages = self.moving_mean, self.moving_variance
        statistics: Sequence[Tensor] = averages
        if training and self.trainable:
            statistics = self._moments(as_float(x))
            for average, seen in zip(averages, statistics, strict=True):
                average.assign(average + (tf.stop_gradient(seen) - average) * (1 - self.momentum))
        return self.normalized(x, *(self.aligned(statistic, x) for statistic in statistics))

    def _moments(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # The formula holds for any constant centre, so its derivatives are those of `tf.moments`,
        # less two passes over the batch for terms that add up to zero.
        mean = tf.mean(x, self._other_axes)
        centre = tf.stop_gradient(mean)
        spread = tf.mean(tf.square(x - self.aligned(centre, x)), self._other_axes)
        return mean, spread - tf.square(mean - centre)


@built_in
class LayerNormalization(_Affine):
    """Standardises each item by its own statistics over `axis`."""

    def call(self, x: Tensor) -> Tensor:
        return self.normalized(x, *tf.moments(as_float(x), self._axes, True))


@built_in
class GroupNormalization(_Affine):
    """Standardises each item over its positions and each of `groups` groups of channels.

    With `groups=-1`, every channel is a group.
    """

    groups: int = 32

    def build(self, input_shape: FreeShape) -> None:
        super().build(input_shape)
        if len(self._axes) != 1 or self.groups == 0 or (self._sizes[0] or 0) % self.groups:
            raise ValueError(f"{self.groups} groups must divide the size of one axis")

    def call(self, x: Tensor) -> Tensor:
        (axis,) = self._axes
        groups = x.shape[axis] if self.groups < 0 else self.groups
        split = [*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :]]
        grouped = tf.reshape(as_float(x), split)
        within = [i for i in range(1, grouped.rank) if i != axis]
        mean, variance = tf.moments(grouped, within, True)
        y = tf.reshape((grouped - mean) * tf.rsqrt(variance + self.epsilon), x.shape)
        y = y if self.gamma is None else y * self.aligned(self.gamma, x)
        return y if self.beta is None else y + self.aligned(self.beta, x)


@built_in
class RMSNormalization(_AlongAxes):
    """Divides each item by its root mean square over `axis`, and scales it."""

    epsilon: float = 1e-6

    def build(self, input_shape: FreeShape) -> None:
        super().build(input_shape)
        self.scale = self.add_weight("scale", self._sizes, "ones")

    def call(self, x: Tensor) -> Tensor:
        energy = tf.mean(tf.square(as_float(x)), self._axes, True)
        return x * tf.rsqrt(energy + self.epsilon) * self.aligned(self.scale, x)


def unit_length(x: Tensor, axis: Axes | None, epsilon: float = 1e-12) -> Tensor:
    return x * tf.rsqrt(tf.maximum(tf.sum(tf.square(x), axis, True), epsilon))


@built_in
class UnitNormalization(SameShape):
    """Scales the vectors along `axis` to length one."""

    axis: Axes = -1

    def call(self, x: Tensor) -> Tensor:
        return unit_length(as_float(x), self.axis)


@built_in
class Normalization(_AlongAxes):
    """Standardises features by a fixed `mean` and `variance`, or by those that `adapt` finds.

    >>> layer = tf.layers.normalization()
    >>> layer.adapt([[1], [5]])
    >>> layer(tf.tensor([[7]])).array()
    [[2.0]]
    """

    mean: TensorLike | None = None
    variance: TensorLike | None = None
    invert: bool = False

    def build(self, input_shape: FreeShape) -> None:
        super().build(input_shape)
        if (self.mean is None) != (self.variance is None):
            raise ValueError("give both mean and variance, or neither")
        if self.mean is None:
            self._adapted = [
                self.add_weight("mean", self._sizes, "zeros", trainable=False),
                self.add_weight("variance", self._sizes, "ones", trainable=False),
                self.add_weight("count", (), "zeros", trainable=False, dtype="int32"),
            ]

    def adapt(self, data: TensorLike) -> None:
        """Take the mean and the variance from a batch of inputs."""
        x = as_float(as_tensor(data))
        self.build_once(x)
        if self.mean is not None:
            raise ValueError(f"layer {self.name!r} was given its mean, so it cannot adapt")
        count = math.prod(x.shape[axis] for axis in self._other_axes)
        self.set_weights([*tf.moments(x, self._other_axes), count])

    def mean_and_deviation(self) -> tuple[Tensor, Tensor]:
        if self.mean is None or self.variance is None:
            mean, variance = (weight.read() for weight in self._adapted[:2])
        else:
            sizes = [size or 1 for size in self._sizes]
            given = (as_tensor(values, "float32") for values in (self.mean, self.variance))
            mean, variance = (
                tf.reshape(t, sizes) if t.size > 1 else tf.broadcast_to(tf.reshape(t, []), sizes)
                for t in given
            )
        return mean, tf.maximum(tf.sqrt(variance), 1e-7)

    def call(self, x: Tensor) -> Tensor:
        mean, deviation = (self.aligned(statistic, x) for statistic in self.mean_and_deviation())
        return x * deviation + mean if self.invert else (x - mean) / deviation
