"""The update rules. They, their defaults and their slots' names are those of TF.js."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.train.arguments import look_up
from pytfjs.train.optimizer import EPSILON, LearningRate, Optimizer, Slots, Step

__all__ = ["adadelta", "adagrad", "adam", "adamax", "adamw", "momentum", "rmsprop", "sgd"]


def _averaged(old: Tensor, new: Tensor, keep: float) -> Tensor:
    return keep * old + (1 - keep) * new


def _filled_share(keep: float, step: Step) -> Tensor:
    """`1 - keep ** number`: the share of an average that no longer stems from its first zeros."""
    return -tf.expm1(step.number * (math.log(keep) if keep else -math.inf))


@dataclass(eq=False)
class SGDOptimizer(Optimizer):
    """Plain gradient descent."""

    class_name = "SGD"

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        return (weight - step.rate * gradient,)


@dataclass(eq=False)
class MomentumOptimizer(SGDOptimizer):
    """Descent along a sum of gradients that fades by the factor `momentum` each step."""

    momentum: float
    use_nesterov: bool = False

    class_name = "Momentum"

    def slots(self) -> dict[str, float]:
        return {"momentum": 0}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        velocity = self.momentum * slots[0] + gradient
        direction = self.momentum * velocity + gradient if self.use_nesterov else velocity
        return weight - step.rate * direction, velocity

    def set_momentum(self, momentum: float) -> None:
        self.momentum = momentum


@dataclass(eq=False)
class AdagradOptimizer(Optimizer):
    """Divides each gradient by the root of the sum of its squares so far."""

    initial_accumulator_value: float = 0.1

    class_name = "Adagrad"

    def slots(self) -> dict[str, float]:
        return {"accumulator": self.initial_accumulator_value}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        squares = slots[0] + tf.square(gradient)
        return weight - step.rate * gradient / tf.sqrt(squares + EPSILON), squares


@dataclass(eq=False)
class AdadeltaOptimizer(Optimizer):
    """Scales each gradient by the ratio of its recent updates to its recent gradients."""

    learning_rate: LearningRate = 0.001
    rho: float = 0.95
    epsilon: float = EPSILON

    class_name = "Adadelta"
    fractions = ("rho",)

    def slots(self) -> dict[str, float]:
        return {"accum_grad": 0, "accum_var": 0}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        squares, changes = slots
        # Unlike the paper, TF.js divides by the average from before this gradient.
        change = gradient * tf.sqrt((changes + self.epsilon) / (squares + self.epsilon))
        return (
            weight - step.rate * change,
            _averaged(squares, tf.square(gradient), self.rho),
            _averaged(changes, tf.square(change), self.rho),
        )


@dataclass(eq=False)
class RMSPropOptimizer(Optimizer):
    """Divides each gradient by its recent root mean square or, if `centered`, its deviation."""

    decay: float = 0.9
    momentum: float = 0.0
    epsilon: float = EPSILON
    centered: bool = False

    class_name = "RMSProp"
    fractions = ("decay",)

    def slots(self) -> dict[str, float]:
        return {"rms": 0, "momentum": 0} | ({"mg": 0} if self.centered else {})

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        squares = _averaged(slots[0], tf.square(gradient), self.decay)
        means = [_averaged(mean, gradient, self.decay) for mean in slots[2:]]
        if self.centered:
            # TF.js subtracts epsilon here. Without the floor, a zero gradient would give NaN.
            spread = tf.maximum(squares - tf.square(means[0]) - self.epsilon, self.epsilon)
        else:
            spread = squares + self.epsilon
        velocity = self.momentum * slots[1] + step.rate * gradient / tf.sqrt(spread)
        return weight - velocity, squares, velocity, *means


@dataclass(eq=False)
class AdamOptimizer(Optimizer):
    """Steps by each gradient's recent mean over its recent root mean square.

    >>> w = tf.variable([1.0, -1.0])
    >>> tf.train.adam(0.5).minimize(lambda: tf.sum(w * w))
    >>> w.numpy().round(3).tolist()
    [0.5, -0.5]
    """

    learning_rate: LearningRate = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = EPSILON

    class_name = "Adam"
    fractions = ("beta1", "beta2")

    def slots(self) -> dict[str, float]:
        return {"m": 0, "v": 0}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        mean = _averaged(slots[0], gradient, self.beta1)
        squares = _averaged(slots[1], tf.square(gradient), self.beta2)
        # With both corrections in the scalars, an element costs one root and one division.
        root = tf.sqrt(_filled_share(self.beta2, step))
        rate = step.rate * root / _filled_share(self.beta1, step)
        return weight - rate * mean / (tf.sqrt(squares) + self.epsilon * root), mean, squares


@dataclass(eq=False)
class AdamWOptimizer(AdamOptimizer):
    """Adam, after shrinking every weight by the share `learning_rate * weight_decay`."""

    weight_decay: float = 0.004

    class_name = "AdamW"

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        return super().update(weight * (1 - step.rate * self.weight_decay), gradient, slots, step)


@dataclass(eq=False)
class AdamaxOptimizer(Optimizer):
    """Adam with a fading maximum for the root mean square. The rate falls with `decay`."""

    learning_rate: LearningRate = 0.002
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = EPSILON
    decay: float = 0.0

    class_name = "Adamax"
    fractions = ("beta1", "beta2")

    def slots(self) -> dict[str, float]:
        return {"m": 0, "v": 0}

    def update(self, weight: Tensor, gradient: Tensor, slots: Slots, step: Step) -> Slots:
        mean = _averaged(slots[0], gradient, self.beta1)
        peak = tf.maximum(self.beta2 * slots[1], tf.abs(gradient))
        rate = step.rate / (1 + self.decay * (step.number - 1)) / _filled_share(self.beta1, step)
        return weight - rate * mean / (peak + self.epsilon), mean, peak


sgd, momentum, rmsprop = SGDOptimizer, MomentumOptimizer, RMSPropOptimizer
adagrad, adadelta = AdagradOptimizer, AdadeltaOptimizer
adam, adamw, adamax = AdamOptimizer, AdamWOptimizer, AdamaxOptimizer

BUILT_IN: dict[str, type[Optimizer]] = {
    cls.class_name: cls for cls in (sgd, momentum, rmsprop, adagrad, adadelta, adam, adamw, adamax)
}
# What `compile` makes of a name.
_BY_NAME: dict[str, Callable[[], Optimizer]] = {
    "sgd": partial(sgd, 0.01),
    "rmsprop": partial(rmsprop, 0.001),
    "adagrad": partial(adagrad, 0.01),
    "adadelta": partial(adadelta, 1.0),
    "adam": adam,
    "adamw": adamw,
    "adamax": adamax,
}


def optimizer_for(given: Optimizer | str) -> Optimizer:
    return given if isinstance(given, Optimizer) else look_up("optimizer", given, _BY_NAME)()
