"""Penalties on weights or outputs, which training adds to the loss."""

from typing import Annotated, Any, TypeAlias

import pytfjs as tf
from pytfjs.engine.tensor import Tensor
from pytfjs.layers.options import Configurable
from pytfjs.layers.serialization import built_in, from_spec
from pytfjs.layers.spelling import hinting


class Regularizer(Configurable):
    """The base class of regularizers. A subclass defines `apply`, which gives a scalar."""

    def apply(self, x: Tensor) -> Tensor:
        raise NotImplementedError


def known_regularizer(spec: Any) -> Regularizer | None:
    return None if spec is None else from_spec(Regularizer, spec)


RegularizerLike: TypeAlias = Annotated[Regularizer | str | None, known_regularizer]


@built_in
class L1L2(Regularizer):
    """`l1 * sum(abs(x)) + l2 * sum(x ** 2)`.

    >>> tf.regularizers.l1l2(l1=1, l2=10).apply(tf.tensor([1, -2])).array()
    53.0
    """

    l1: float = 0.01
    l2: float = 0.01

    def apply(self, x: Tensor) -> Tensor:
        penalty = self.l2 * tf.sum(tf.square(x))
        return penalty + self.l1 * tf.sum(tf.abs(x)) if self.l1 else penalty


@built_in
class L1(L1L2):
    """`l1 * sum(abs(x))`."""

    class_name = "L1L2"
    l2 = 0.0


@built_in
class L2(L1L2):
    """`l2 * sum(x ** 2)`."""

    class_name = "L1L2"
    l1 = 0.0


l1, l2, l1l2 = L1, L2, L1L2

__getattr__ = hinting(globals())
