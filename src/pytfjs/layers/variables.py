"""A layer's weight: a variable that knows how it starts and what training must do to it."""

from __future__ import annotations

from contextvars import ContextVar
from typing import Any

from pytfjs.core.shapes import Spec, check_size
from pytfjs.engine.convert import TensorLike
from pytfjs.engine.state import eagerly
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.variable import Variable
from pytfjs.layers.constraints import Constraint
from pytfjs.layers.initializers import InitializerLike, initial_value
from pytfjs.layers.regularizers import Regularizer

# While a file is read, weights start without values: the file has them, and a config alone must
# not be able to claim memory.
values_follow: ContextVar[bool] = ContextVar("values_follow", default=False)


class LayerVariable(Variable):
    """One weight of a layer. `Layer.add_weight` makes it."""

    __slots__ = ("constraint", "initializer", "key", "learns", "regularizer")

    def __init__(
        self,
        key: str,
        spec: Spec,
        initializer: InitializerLike,
        regularizer: Regularizer | None = None,
        constraint: Constraint | None = None,
        learns: bool = True,
    ) -> None:
        check_size(spec.shape)
        Tensor.__init__(self, spec, ())  # type: ignore[arg-type]
        # `key` is its name within the layer; `name` gains the layer's in front.
        self.key = self.name = key
        # A statistic never learns, whereas `trainable` follows the layer's freezing.
        self.learns = self.trainable = learns
        self.initializer, self.regularizer, self.constraint = initializer, regularizer, constraint
        self.dispose()
        if not values_follow.get():
            self.initialize()

    def initialize(self) -> None:
        """Take new values from the initializer."""
        with eagerly():
            self.assign(initial_value(self.initializer, self.shape, self.dtype))

    def write(self, new_value: TensorLike) -> None:
        """Assign, and apply the constraint."""
        self.assign(new_value)
        if self.constraint is not None:
            self.assign(self.constraint.apply(self.read()))

    def __reduce__(self) -> tuple[Any, ...]:
        # An initializer may be a function that does not pickle, and its work is done.
        slots = {name: getattr(self, name) for name in (*self.__slots__, "name", "trainable")}
        return _holding, (self.value,), (None, slots | {"initializer": "zeros"})


def _holding(value: Tensor) -> LayerVariable:
    variable = LayerVariable.__new__(LayerVariable)
    Variable.__init__(variable, value)
    return variable
