"""Makes ops Tensor's methods too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from pytfjs.engine.tensor_methods import TensorMethods

F = TypeVar("F", bound=Callable[..., Any])


def method(op: F) -> F:
    """Let `op(x, ...)` be called as `x.op(...)`."""
    setattr(TensorMethods, op.__name__, op)
    return op
