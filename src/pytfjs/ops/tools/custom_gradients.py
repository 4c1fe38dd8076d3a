"""Giving a kernel a gradient of one's own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

from pytfjs.core.dtypes import upcast
from pytfjs.core.registry import BACKEND_KERNELS, KERNELS, Kernel
from pytfjs.core.shapes import Spec
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import forget_kernels
from pytfjs.engine.tape import GRADIENTS, Gradients, Rule, Thunk
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.operands import as_type

__all__ = ["get_gradient", "register_gradient", "unregister_gradient"]

F = TypeVar("F", bound=Callable[..., Any])

# For each kernel that has a user's gradient: ours, if there was one.
_replaced: dict[str, Rule | None] = {}


@overload
def register_gradient(kernel_name: str, grad_func: F) -> F: ...
@overload
def register_gradient(kernel_name: str) -> Callable[[F], F]: ...
def register_gradient(
    kernel_name: str, grad_func: Callable[..., Any] | None = None
) -> Callable[..., Any]:
    """Register a function as a kernel's gradient; without `grad_func`, as a decorator.

    It takes `dy` (for several results `dys`), and then by name what it needs: inputs, attributes,
    and `result` or `results`. It returns a dict with a gradient for each input that has one: a
    tensor, or a function that gives it and is only called if that is needed.

    >>> @tf.register_gradient("Round")
    ... def straight_through(dy):
    ...     return {"x": dy}
    >>> tf.grad(tf.round)(0.3).array()
    1.0
    >>> tf.unregister_gradient("Round")
    """
    if grad_func is None:
        return functools.partial(register_gradient, kernel_name)
    kernels = [*KERNELS.values(), *BACKEND_KERNELS.values()]
    kernel = next((kernel for kernel in kernels if kernel.name == kernel_name), None)
    if kernel is None:
        raise ValueError(f"register_gradient: first register a kernel named {kernel_name!r}")
    rule = _checking_rule(kernel, grad_func)
    _replaced.setdefault(kernel_name, GRADIENTS.get(kernel_name))
    GRADIENTS[kernel_name] = rule
    forget_kernels()
    return grad_func


def _checking_rule(kernel: Kernel, function: Callable[..., Any]) -> Rule:
    inputs = [*kernel.input_names, *filter(None, [kernel.rest_name])]
    specs = [f"{name}_spec" for name in inputs]
    offered = [*inputs, *kernel.attr_names, "result", "results", *specs, "attrs", "tracked"]
    needs = list(inspect.signature(function).parameters)
    if not needs or not set(needs[1:]) <= set(offered):
        raise TypeError(
            f"register_gradient: the gradient of {kernel.name} takes dy and then any of "
            f"{', '.join(offered)}; got ({', '.join(needs)})"
        )
    prefix = f"the gradient of {kernel.name}"

    def thunk(name: str, given: Any, spec: Spec) -> Thunk:
        def checked() -> Tensor | None:
            slope = given() if callable(given) else given
            if slope is None:
                return None
            tensor = as_tensor(slope)
            if tensor.shape != spec.shape:
                raise ValueError(f"{prefix} gave {tensor.spec} for its input {name} of {spec}")
            return as_type(tensor, upcast(tensor.dtype, "float32"))

        return checked

    @functools.wraps(function)
    def gradients(dy: Any, **kept: Any) -> Gradients:
        given = function(dy, **{name: kept[name] for name in needs[1:]})
        if not isinstance(given, Mapping) or not set(given) <= set(inputs):
            raise TypeError(f"{prefix} must return a dict with keys among {inputs}, got {given!r}")
        thunks: dict[str, Any] = {}
        for name, value in given.items():
            spec = kept[f"{name}_spec"]
            if name == kernel.rest_name:
                thunks[name] = [thunk(name, *pair) for pair in zip(value, spec, strict=True)]
            else:
                thunks[name] = thunk(name, value, spec)
        return thunks

    return Rule(gradients, (*needs, *specs))


def get_gradient(kernel_name: str) -> Callable[..., Any] | None:
    """The function that is a kernel's gradient, or None.

    >>> tf.get_gradient("Neg")(tf.scalar(2))["x"]().array()
    -2.0
    """
    rule = GRADIENTS.get(kernel_name)
    if rule is None:
        return None
    function: Callable[..., Any] = rule.function
    return vars(function)["__wrapped__"] if kernel_name in _replaced else function


def unregister_gradient(kernel_name: str) -> None:
    """Remove a kernel's gradient. If it replaced one of ours, ours is back.

    >>> _ = tf.register_gradient("Round", lambda dy: {"x": dy})
    >>> tf.unregister_gradient("Round")
    >>> tf.grad(tf.round)(0.3).array()
    0.0
    """
    if GRADIENTS.pop(kernel_name, None) is None:
        raise ValueError(f"unregister_gradient: no gradient is registered for {kernel_name!r}")
    if ours := _replaced.pop(kernel_name, None):
        GRADIENTS[kernel_name] = ours
    forget_kernels()
