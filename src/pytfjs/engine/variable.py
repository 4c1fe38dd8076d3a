"""Variables: named cells that hold one immutable tensor after another."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Self
from weakref import WeakValueDictionary

from pytfjs.core.backend import Data
from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, data_of

_versions = itertools.count(1)
_unnamed = itertools.count()
_variables: WeakValueDictionary[int, Variable] = WeakValueDictionary()


class Variable(Tensor):
    """A tensor that can be given new values of the same shape and dtype.

    >>> v = tf.variable([1, 2])
    >>> v.assign(v + 1)
    >>> v.array()
    [2.0, 3.0]
    """

    __slots__ = ("name", "trainable", "value", "version")

    value: Tensor
    version: int
    # The newest version of any variable. While it stands, nothing prepared from one is stale.
    latest_version = 0

    def __new__(cls, *_: Any, **__: Any) -> Self:
        variable = super().__new__(cls)
        variable.name, _variables[id(variable)] = "", variable
        return variable

    def __init__(
        self, initial_value: TensorLike, trainable: bool = True, name: str | None = None
    ) -> None:
        first = as_tensor(initial_value)
        tracer = per_thread.state.tracer
        super().__init__(first.spec, ())  # type: ignore[arg-type]
        self.name = f"variable_{next(_unnamed)}" if name is None else name
        self.trainable = trainable
        self.store(first if tracer is None else tracer.concrete(first))
        if tracer is not None:
            tracer.create(self, first)

    def read(self) -> Tensor:
        state = per_thread.state
        if state.is_plain:
            return self.value
        value = self.value if state.tracer is None else state.tracer.read(self)
        for tape in state.tapes:
            tape.notice(self, value)
        return value

    def assign(self, new_value: TensorLike) -> None:
        value = as_tensor(new_value, self.dtype)
        if value.spec != self.spec:
            raise ValueError(f"assign: variable {self.name!r} holds {self.spec}, got {value.spec}")
        tracer = per_thread.state.tracer
        if tracer is None:
            self.store(value)
        else:
            tracer.write(self, value)

    def store(self, value: Tensor) -> None:
        """Take new values now, even while tracing."""
        store_together([(self, data_of(value))])

    @property
    def is_disposed(self) -> bool:
        return self.value.is_disposed

    def dispose(self) -> None:
        store_together([(self, None)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Variable, (self.value, self.trainable, self.name)


class VariableName(str):
    """A name that knows its variable, so that two copies of one model stay apart."""

    variable: Variable


def name_of(variable: Variable) -> VariableName:
    name = VariableName(variable.name)
    name.variable = variable
    return name


def variables_named(name: str) -> list[Variable]:
    if isinstance(name, VariableName):
        return [name.variable]
    return [variable for variable in list(_variables.values()) if variable.name == name]


def store_together(updates: Sequence[tuple[Variable, Data | None]]) -> None:
    """Give variables new values. Ctrl-C cannot leave some of them with their old ones."""

    def store() -> None:
        for variable, data in updates:
            # A tensor of its own keeps the variable's gradient and lifetime apart from others'.
            variable.value, variable.version = Tensor(variable.spec, data), version
        Variable.latest_version = version

    if updates:
        version = next(_versions)
        try:
            store()
        except KeyboardInterrupt:
            store()
            raise
