"""Adding kernels of one's own, or replacing ours."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar, overload

import numpy as np

from pytfjs.compiler.language import Array
from pytfjs.core.registry import BACKEND_KERNELS, KERNELS, Kernel
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import execute, forget_kernels
from pytfjs.engine.state import backend_names, per_thread
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.ops.tools.calling import signature_of

__all__ = ["get_kernel", "get_kernels_for_backend", "register_kernel", "unregister_kernel"]

F = TypeVar("F", bound=Callable[..., Any])

# Our kernels whose place a user's has taken.
_displaced: dict[str, Kernel] = {}
# The registered functions that this thread is within.
_running: ContextVar[tuple[object, ...]] = ContextVar("running_kernels", default=())


@overload
def register_kernel(
    kernel_name: str, kernel_func: F, *, backend_name: str | None = None, numpy: bool = False
) -> F: ...
@overload
def register_kernel(
    kernel_name: str, *, backend_name: str | None = None, numpy: bool = False
) -> Callable[[F], F]: ...
def register_kernel(
    kernel_name: str,
    kernel_func: Callable[..., Any] | None = None,
    *,
    backend_name: str | None = None,
    numpy: bool = False,
) -> Callable[..., Any]:
    """Register a function as a kernel; without `kernel_func`, as a decorator.

    Its positional parameters are the inputs, and its keyword-only ones the attributes. It takes
    and returns arrays of `tf.language`, and is compiled and fused for every backend. With `numpy`
    it works on NumPy arrays instead. Otherwise, with `backend_name`, it works on tensors.

    >>> @tf.register_kernel("Cube")
    ... def cube(x):
    ...     return tf.language.elementwise(lambda v: v * v * v, x)
    >>> tf.run_kernel("Cube", {"x": [2, 3]}).array()
    [8.0, 27.0]
    >>> tf.unregister_kernel("Cube")
    """
    if not isinstance(kernel_name, str):
        raise TypeError(f"register_kernel: kernel_name must be a string, got {kernel_name!r}")
    if kernel_func is None:
        return functools.partial(
            register_kernel, kernel_name, backend_name=backend_name, numpy=numpy
        )
    if backend_name is not None:
        _require_backend("register_kernel", backend_name)
    general = KERNELS.get(kernel_name)
    if backend_name is None and general and not general.is_built_in:
        general = _displaced.get(kernel_name)
    function = _with_signature(kernel_name, kernel_func, general)
    kernel = Kernel(kernel_name, None, optional=general.optional if general else {})
    if numpy or backend_name is not None:
        kernel.on_tensors = _on_tensors(function, numpy, general)
    else:
        kernel.define = _in_language(function)
    registry, key = _place_of(kernel_name, backend_name)
    if key in registry:
        warnings.warn(f"register_kernel: replacing the kernel {kernel_name}", stacklevel=2)
        if registry[key].is_built_in:
            _displaced[key] = registry[key]
    registry[key] = kernel
    forget_kernels()
    return kernel_func


def _require_backend(op: str, name: str) -> None:
    if name not in backend_names():
        listed = ", ".join(backend_names())
        raise ValueError(f"{op}: backend_name must be one of {listed}, got {name!r}")


def _place_of(name: str, backend_name: str | None) -> tuple[dict[Any, Kernel], Any]:
    return (KERNELS, name) if backend_name is None else (BACKEND_KERNELS, (name, backend_name))


def _with_signature(
    name: str, function: Callable[..., Any], replaced: Kernel | None
) -> Callable[..., Any]:
    """Ops and gradients count on the names and defaults of a kernel that is replaced."""
    if not callable(function):
        raise TypeError(f"register_kernel: kernel_func must be a function, got {function!r}")
    if replaced is None:
        return function
    try:
        inspect.signature(function).bind(
            *replaced.input_names, **dict.fromkeys(replaced.attr_names)
        )
    except TypeError as error:
        raise TypeError(
            f"register_kernel: {name} has the inputs {list(replaced.input_names)} and the "
            f"attributes {list(replaced.attr_names)}, which kernel_func must take: {error}"
        ) from None
    with_defaults: Any = functools.partial(function, **replaced.attr_defaults)
    with_defaults.__signature__ = signature_of(replaced)
    return with_defaults  # type: ignore[no-any-return]


def _listed(result: Any) -> Sequence[Any]:
    return result if isinstance(result, list | tuple) else [result]


def _in_language(function: Callable[..., Any]) -> Callable[..., Sequence[Array]]:
    @functools.wraps(function)
    def define(*inputs: Array, **attrs: Any) -> Sequence[Array]:
        results = _listed(function(*inputs, **attrs))
        if not results or not all(isinstance(result, Array) for result in results):
            raise TypeError(f"a kernel must return arrays of tf.language, got {list(results)}")
        return results

    return define


def _on_tensors(
    function: Callable[..., Any], in_numpy: bool, general: Kernel | None
) -> Callable[..., list[Tensor]]:
    @functools.wraps(function)
    def call(*inputs: Tensor, **attrs: Any) -> list[Tensor]:
        if general and function in _running.get():
            return execute(general, inputs, attrs)
        token = _running.set((*_running.get(), function))
        try:
            # To gradients, traces and timers, whatever it does is this one kernel.
            with per_thread.state.changed(tapes=(), tracer=None, observers=(), kernel_seconds=None):
                results = _listed(
                    function(*(map(np.asarray, inputs) if in_numpy else inputs), **attrs)
                )
        finally:
            _running.reset(token)
        if not results or any(result is None for result in results):
            raise TypeError(f"a kernel must return one or more arrays, got {list(results)}")
        # A tape tells a result from an input by its id, so each is a tensor of its own.
        return [Tensor(tensor.spec, data_of(tensor)) for tensor in map(as_tensor, results)]

    return call


def unregister_kernel(kernel_name: str, backend_name: str | None = None) -> None:
    """Remove a kernel that was registered. If it replaced one of ours, ours is back.

    >>> _ = tf.register_kernel("Median", lambda x: np.median(x), numpy=True)
    >>> tf.unregister_kernel("Median")
    >>> tf.get_kernel("Median") is None
    True
    """
    registry, key = _place_of(kernel_name, backend_name)
    if key not in registry or registry[key].is_built_in:
        where = "" if backend_name is None else f" for the backend {backend_name!r}"
        raise ValueError(f"unregister_kernel: you have registered no {kernel_name!r}{where}")
    del registry[key]
    if key in _displaced:
        registry[key] = _displaced.pop(key)
    forget_kernels()


def get_kernel(kernel_name: str, backend_name: str | None = None) -> Kernel | None:
    """The kernel that a backend would run, or that for all of them. None if there is none.

    >>> kernel = tf.get_kernel("LRN")
    >>> kernel.input_names, kernel.attr_names
    (('x',), ('depth_radius', 'bias', 'alpha', 'beta'))
    """
    return BACKEND_KERNELS.get((kernel_name, backend_name or "")) or KERNELS.get(kernel_name)


def get_kernels_for_backend(backend_name: str) -> list[Kernel]:
    """All the kernels that a backend runs, in the order of their names.

    >>> tf.get_kernels_for_backend("cpu")[0].name
    'Abs'
    """
    _require_backend("get_kernels_for_backend", backend_name)
    own = {name: kernel for (name, on), kernel in BACKEND_KERNELS.items() if on == backend_name}
    return sorted((KERNELS | own).values(), key=lambda kernel: kernel.name)
