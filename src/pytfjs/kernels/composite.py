"""Kernels that only call other kernels by name, and so get their gradients from those."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar

from pytfjs.compiler.language import Array
from pytfjs.compiler.lowering import define
from pytfjs.core.registry import find_kernel
from pytfjs.kernels.registration import kernel

# An array of the kernel language or a tensor: something with a `shape`, a `rank` and a `dtype`.
Operand: TypeAlias = Any
# `call(kernel_name, *inputs, **attrs)`
Call: TypeAlias = Callable[..., Operand]

F = TypeVar("F", bound=Callable[..., Any])

COMPOSITES: dict[str, Callable[..., Operand]] = {}


def _call_on_arrays(name: str, *inputs: Array, **attrs: Any) -> Array:
    return define(find_kernel(name), inputs, attrs)[0]


def composite_kernel(name: str, optional: Mapping[str, float] | None = None) -> Callable[[F], F]:
    """Define a kernel as a function of `call`, its inputs and its attributes."""

    def register(function: F) -> F:
        COMPOSITES[name] = function
        kernel(name, optional=optional)(partial(function, _call_on_arrays))
        return function

    return register
