"""Compiling an object's own method without making it refer to itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakMethod

from pytfjs.engine.jit import Jitted, jit

R = TypeVar("R")


def jit_method(method: Callable[..., R]) -> Jitted[..., R]:
    """Like `jit`, but the method's owner may hold the result and still be freed at once."""
    return jit(_Unowned(method))


class _Unowned:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method: Callable[[], Any] = WeakMethod(method)

    def __call__(self, *args: Any) -> Any:
        return self._method()(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unowned, (self._method(),)
