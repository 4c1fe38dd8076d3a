"""Projections that training applies to a weight after each update."""

from typing import Annotated, Any, TypeAlias

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.options import Axes, Configurable, Rate
from pytfjs.layers.serialization import built_in, from_spec
from pytfjs.layers.spelling import hinting

_EPSILON = 1e-7


class Constraint(Configurable):
    """The base class of constraints. A subclass defines `apply`, which gives the new values."""

    def apply(self, weight: Tensor) -> Tensor:
        raise NotImplementedError


def known_constraint(spec: Any) -> Constraint | None:
    return None if spec is None else from_spec(Constraint, spec)


ConstraintLike: TypeAlias = Annotated[Constraint | str | None, known_constraint]


@built_in
class NonNeg(Constraint):
    """Sets negative values to zero."""

    def apply(self, weight: Tensor) -> Tensor:
        return tf.relu(weight)


class _NormConstraint(Constraint):
    axis: Axes = 0

    def allowed(self, norms: Tensor) -> Tensor:
        raise NotImplementedError

    def apply(self, weight: Tensor) -> Tensor:
        norms = tf.sqrt(tf.sum(tf.square(weight), self.axis, True))
        return weight * (self.allowed(norms) / (norms + _EPSILON))


@built_in
class UnitNorm(_NormConstraint):
    """Scales the vectors along `axis` to length one."""

    def allowed(self, norms: Tensor) -> Tensor:
        return tf.ones_like(norms)


@built_in
class MaxNorm(_NormConstraint):
    """Shortens the vectors along `axis` that are longer than `max_value`.

    >>> tf.constraints.max_norm(max_value=5).apply(tf.tensor([6, 8])).array()
    [3.0, 4.0]
    """

    max_value: float = 2.0

    def allowed(self, norms: Tensor) -> Tensor:
        return tf.minimum(norms, self.max_value)


@built_in
class MinMaxNorm(_NormConstraint):
    """Moves the lengths of the vectors along `axis` into a range, by the share `rate` at a time."""

    min_value: float = 0.0
    max_value: float = 1.0
    rate: Rate = 1.0

    def allowed(self, norms: Tensor) -> Tensor:
        return norms + self.rate * (tf.clip_by_value(norms, self.min_value, self.max_value) - norms)


max_norm, min_max_norm, non_neg, unit_norm = MaxNorm, MinMaxNorm, NonNeg, UnitNorm

__getattr__ = hinting(globals())
