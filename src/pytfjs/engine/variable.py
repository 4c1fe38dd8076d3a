"""Variables: named cells that hold one immutable tensor after another."""

from __future__ import annotations

import itertools
from typing import Any

from pytfjs.engine.convert import TensorLike, as_tensor
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor, data_of

_versions = itertools.count(1)
_unnamed = itertools.count()


class Variable(Tensor):
    """A tensor that can be given new values of the same shape and dtype.

    >>> v = tf.variable([1, 2])
    >>> v.assign(v + 1)
    >>> v.array()
    [2.0, 3.0]
    """

    __slots__ = ("name", "trainable", "value", "version")

    # The newest version of any variable. While it stands, nothing prepared from one is stale.
    latest_version = 0

    def __init__(
        self, initial_value: TensorLike, trainable: bool = True, name: str | None = None
    ) -> None:
        first = as_tensor(initial_value)
        tracer = per_thread.state.tracer
        if tracer is not None:
            first = tracer.concrete(first)
        super().__init__(first.spec, ())  # type: ignore[arg-type]
        self.name = f"variable_{next(_unnamed)}" if name is None else name
        self.trainable = trainable
        self.store(first)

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
        # A tensor of its own keeps the variable's gradient and lifetime apart from the source's.
        self.value = Tensor(value.spec, data_of(value))
        Variable.latest_version = self.version = next(_versions)

    @property
    def is_disposed(self) -> bool:
        return self.value.is_disposed

    def dispose(self) -> None:
        self.value = Tensor(self.spec, None)
        Variable.latest_version = self.version = next(_versions)

    def __reduce__(self) -> tuple[Any, ...]:
        return Variable, (self.value, self.trainable, self.name)
