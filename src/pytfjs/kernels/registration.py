"""The decorators that define kernels.

Positional parameters are the input tensors and keyword-only ones the attributes, both under
TF.js's names in snake_case. A kernel checks its arguments and raises ValueError or TypeError; the
engine puts the kernel's name in front of the message.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pytfjs.compiler.language import Array, Scalar, elementwise
from pytfjs.core.registry import KERNELS, CallTest, Kernel
from pytfjs.core.shapes import Spec

F = TypeVar("F", bound=Callable[..., Any])


def _register(ours: Kernel) -> None:
    ours.is_built_in = True
    KERNELS[ours.name] = ours


def kernel(
    name: str,
    numpy: Callable[..., Any] | None = None,
    optional: Mapping[str, float] | None = None,
    prefers_numpy: bool | CallTest = False,
) -> Callable[[F], F]:
    """Define a kernel as a function of arrays in the kernel language. See `Kernel` for the rest."""

    def register(function: F) -> F:
        _register(Kernel(name, function, numpy, None, optional or {}, prefers_numpy))
        return function

    return register


def elementwise_kernel(name: str, numpy: Callable[..., Any] | None = None) -> Callable[[F], F]:
    """Define a kernel as a function of scalars, applied to inputs that are broadcast together."""

    def register(function: F) -> F:
        def define(*arrays: Array, **attrs: Any) -> Array:
            def element(*values: Scalar) -> Scalar:
                if any(value.dtype == "string" for value in values):
                    raise TypeError("expected numbers, got a string tensor")
                result: Scalar = function(*values, **attrs)
                return result

            return elementwise(element, *arrays)

        define.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
        _register(Kernel(name, define, numpy))
        return function

    return register


def host_kernel(
    name: str, infer: Callable[..., Spec | Sequence[Spec]] | None = None
) -> Callable[[F], F]:
    """Define a kernel on NumPy arrays. `infer` takes specs in their place and gives the results'.

    Without `infer` the shapes depend on the values, and the function sets the dtypes itself.
    """

    def register(function: F) -> F:
        _register(Kernel(name, None, function, infer))
        return function

    return register
