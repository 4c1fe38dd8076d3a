"""Learning rates that follow the number of steps taken. They are part of the compiled step."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import pytfjs as tf
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.tensor import Tensor
from pytfjs.train.arguments import amount, count

__all__ = [
    "Schedule",
    "cosine_decay",
    "exponential_decay",
    "piecewise_constant",
    "polynomial_decay",
]


class Schedule(ABC):
    """The base class of schedules. A subclass defines `rate`."""

    @abstractmethod
    def rate(self, step: Tensor) -> Tensor:
        """The learning rate after `step` updates, a float32 scalar."""

    def __call__(self, step: TensorLike) -> Tensor:
        return self.rate(tf.cast(step, "float32"))


@dataclass(frozen=True)
class _Decay(Schedule):
    initial_learning_rate: float
    decay_steps: int

    def __post_init__(self) -> None:
        count("decay_steps", self.decay_steps)
        for name, value in vars(self).items():
            if name != "staircase":
                amount(name, value)


@dataclass(frozen=True)
class ExponentialDecay(_Decay):
    """Falls by the factor `decay_rate` every `decay_steps`: smoothly, or as a `staircase`.

    >>> tf.train.exponential_decay(1.0, decay_steps=10, decay_rate=0.5)(20).array()
    0.25
    """

    decay_rate: float
    staircase: bool = False

    def rate(self, step: Tensor) -> Tensor:
        periods = step / self.decay_steps
        exponent = tf.floor(periods) if self.staircase else periods
        return self.initial_learning_rate * tf.pow(float(self.decay_rate), exponent)


@dataclass(frozen=True)
class PolynomialDecay(_Decay):
    """Falls to `end_learning_rate` in `decay_steps`, in a straight line if `power` is 1.

    >>> tf.train.polynomial_decay(1.0, decay_steps=4, end_learning_rate=0)(1).array()
    0.75
    """

    end_learning_rate: float = 1e-4
    power: float = 1.0

    def rate(self, step: Tensor) -> Tensor:
        left = tf.relu(1 - step / self.decay_steps) ** self.power
        return self.end_learning_rate + left * (self.initial_learning_rate - self.end_learning_rate)


@dataclass(frozen=True)
class CosineDecay(_Decay):
    """Rises in `warmup_steps`, then falls along half a cosine to the share `alpha` of its peak.

    >>> schedule = tf.train.cosine_decay(1.0, decay_steps=10, warmup_steps=2)
    >>> [round(schedule(step).array(), 3) for step in (0, 2, 7, 12)]
    [0.5, 1.0, 0.5, 0.0]
    """

    alpha: float = 0.0
    warmup_steps: int = 0

    def rate(self, step: Tensor) -> Tensor:
        risen = tf.minimum((step + 1) / max(self.warmup_steps, 1), 1)
        fallen = tf.clip_by_value((step - self.warmup_steps) / self.decay_steps, 0, 1)
        wave = (1 + tf.cos(math.pi * fallen)) / 2
        return self.initial_learning_rate * risen * (self.alpha + (1 - self.alpha) * wave)


@dataclass(frozen=True)
class PiecewiseConstant(Schedule):
    """The first value, and the next one from each of the boundaries on.

    >>> tf.train.piecewise_constant([100, 200], [1.0, 0.5, 0.25])(100).array()
    0.5
    """

    boundaries: Sequence[int]
    values: Sequence[float]

    def __post_init__(self) -> None:
        boundaries = [count("a boundary", step, least=0) for step in self.boundaries]
        values = [amount("a learning rate", value) for value in self.values]
        if len(values) != len(boundaries) + 1 or boundaries != sorted(boundaries):
            raise ValueError("piecewise_constant needs rising boundaries, and one value more")
        vars(self).update(boundaries=tuple(boundaries), values=tuple(values))

    def rate(self, step: Tensor) -> Tensor:
        rate = tf.fill(step.shape, self.values[0], "float32")
        for boundary, value in zip(self.boundaries, self.values[1:], strict=True):
            rate = tf.where(step >= boundary, value, rate)
        return rate


exponential_decay, polynomial_decay = ExponentialDecay, PolynomialDecay
cosine_decay, piecewise_constant = CosineDecay, PiecewiseConstant

BUILT_IN: dict[str, type[Schedule]] = {
    cls.__name__: cls for cls in (ExponentialDecay, PolynomialDecay, CosineDecay, PiecewiseConstant)
}
