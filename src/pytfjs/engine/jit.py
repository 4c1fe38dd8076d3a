"""`tf.jit`: trace a function once for each kind of arguments, and run the compiled trace."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable, Hashable, Sequence
from types import MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from pytfjs.core.backend import Backend, KernelTime
from pytfjs.core.cache import BoundedCache
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, DType
from pytfjs.core.locks import Lock
from pytfjs.core.shapes import Shape
from pytfjs.engine.convert import as_tensor
from pytfjs.engine.dispatch import compiled_functions
from pytfjs.engine.gradients import pull_back
from pytfjs.engine.staging import Frame, Region, Shapes, Staged, shortcut_for
from pytfjs.engine.state import backend, per_thread, selection
from pytfjs.engine.tape import Thunk
from pytfjs.engine.tensor import Tensor, data_of
from pytfjs.engine.tracer import Trace, Tracer, replay
from pytfjs.engine.trees import flatten, unflatten
from pytfjs.engine.variable import store_together

P = ParamSpec("P")
R = TypeVar("R")

MAX_SIGNATURES = 32
MAX_HELD_BYTES = 2**29
# For one signature: the outcomes of data-dependent shapes that stay compiled.
MAX_VARIANTS = 128


class _Variant:
    """A compiled trace, and the outline of the function's result."""

    def __init__(self, staged: Staged, outline: Hashable) -> None:
        self.staged, self.outline, self.trace = staged, outline, staged.trace
        self.backward = Jitted(functools.partial(_trace_gradients, self.trace))
        self.shortcut = shortcut_for(staged)


class Jitted(Generic[P, R]):
    """A function that `jit` has wrapped."""

    def __init__(self, function: Callable[P, R]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._variants: BoundedCache[Hashable, list[_Variant]] = BoundedCache(MAX_SIGNATURES)
        self._regions = weakref.WeakValueDictionary[Hashable, Region]()
        self._methods: dict[int, Jitted[..., R]] = {}
        self._lock = Lock()
        compiled_functions.add(self)

    def clear(self) -> None:
        """Forget every trace."""
        self._variants.clear()
        self._regions.clear()

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        # Traces hold on to an object's weights, so each object's go when it does.
        if id(instance) not in self._methods:
            self._methods.setdefault(id(instance), jit_method(MethodType(self.function, instance)))
            weakref.finalize(instance, self._methods.pop, id(instance), None)
        compiled = self._methods[id(instance)]
        return MethodType(lambda _, *args, **kwargs: compiled(*args, **kwargs), instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        is_decorator = getattr(sys.modules.get(self.__module__), name, None) is self
        return name if is_decorator else (Jitted, (self.function,))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        state = per_thread.state
        leaves: list[Any] = []
        # Leaving out what is usually empty makes the outline quicker to build and to hash.
        outline = flatten({"args": args, "kwargs": kwargs} if kwargs else args, leaves, True)
        if state.tracer is not None or state.observers:
            return self._call_python(outline, leaves)
        chosen = selection.backend or backend()
        key: Any = [chosen, outline]
        for position, leaf in enumerate(leaves):
            key.append(leaf.spec if type(leaf) is Tensor else _spec_of(leaves, position))
        key = tuple(key)
        try:
            variants = self._variants.get(key)
        except TypeError as error:
            raise TypeError(
                f"jit: an argument that is no tensor must be hashable: {error}"
            ) from None
        if variants and (shortcut := variants[0].shortcut) and state.is_plain:
            result: R = unflatten(variants[0].outline, iter(shortcut.run(leaves, chosen)))
            return result
        return self._call_in_stages(key, chosen, outline, [as_tensor(leaf) for leaf in leaves])

    def trace(self, *args: P.args, **kwargs: P.kwargs) -> tuple[Trace, Hashable]:
        """The graph of kernels for these arguments, and the outline of the result."""
        leaves: list[Any] = []
        outline = flatten({"args": args, "kwargs": kwargs}, leaves, keep_variables=True)
        return self._trace(outline, [as_tensor(leaf) for leaf in leaves], {})

    def _call_python(self, outline: Hashable, leaves: Sequence[Any]) -> R:
        call = unflatten(outline, map(as_tensor, leaves))
        if isinstance(call, dict):
            return self.function(*call["args"], **call["kwargs"])
        return self.function(*call)  # type: ignore[call-arg]

    def _trace(
        self, outline: Hashable, tensors: Sequence[Tensor], frame: Frame
    ) -> tuple[Trace, Hashable]:
        """Trace for these tensors, leaving in the frame what had to be computed on the way."""
        tracer = Tracer()
        leaves: list[Any] = []
        with per_thread.state.changed(tracer=tracer, tapes=()):
            result = self._call_python(outline, [tracer.argument(tensor) for tensor in tensors])
            result_outline = flatten(result, leaves)
            trace = tracer.finish([as_tensor(leaf) for leaf in leaves])
        frame.clear()
        frame.update({value.number: tensor for value, tensor in tracer.actual.items()})
        return trace, result_outline

    def _call_in_stages(
        self, key: Hashable, chosen: Backend, outline: Hashable, tensors: list[Tensor]
    ) -> R:
        tapes = per_thread.state.tapes
        frame = dict(enumerate(tensors))
        shapes: Shapes | None = ()
        while shapes is not None:
            variant = self._find(key, shapes)
            if variant is None:
                with self._lock:
                    variant = self._find(key, shapes)
                    if variant is None:
                        trace, result_outline = self._trace(outline, tensors, frame)
                        variant = _Variant(Staged(trace, chosen, self._regions), result_outline)
                        self._keep(key, variant)
            if tapes and not _can_replay(variant.trace):
                return self._call_python(outline, tensors)
            shapes = variant.staged.run(frame)
        assert variant is not None
        trace = variant.trace
        results = [Tensor(value.spec, frame[value.number].storage) for value in trace.results]
        store_together([(v, data_of(frame[value.number])) for v, value in trace.updates.items()])
        if tapes:
            _record(
                variant, [*tensors, *(frame[value.number] for value in trace.supplied)], results
            )
        result: R = unflatten(variant.outline, iter(results))
        return result

    def _keep(self, key: Hashable, variant: _Variant) -> None:
        known = self._variants.get(key)
        if known is None and variant.trace.has_new_variable:
            # It may make its variables on first use only, which the next call's trace will show.
            self._variants.remember(key, [])
        else:
            self._variants.remember(key, [*(known or [])[1 - MAX_VARIANTS :], variant])
        self._trim()

    def _trim(self) -> None:
        """Forget the oldest signatures, where each holds its own copy of large weights."""
        while len(self._variants) > 2:
            stages = {
                s for group in [*self._variants.values()] for v in group for s in v.staged.stages
            }
            if sum(s.held_bytes for s in stages if isinstance(s, Region)) <= MAX_HELD_BYTES:
                return
            del self._variants[next(iter(self._variants))]

    def _find(self, key: Hashable, shapes: Shapes) -> _Variant | None:
        matches = (
            v for v in self._variants.get(key, ()) if v.staged.shapes[: len(shapes)] == shapes
        )
        return next(matches, None)


def jit(function: Callable[P, R]) -> Jitted[P, R]:
    """Compile a function of tensors, fusing its ops into native code.

    Arguments and results may nest in tuples, lists and dicts. The Python runs once for each
    combination of the tensors' shapes and dtypes and of the other arguments' values; tensors that
    it takes from elsewhere, even from an argument's attributes, are constants. Variables are read
    and assigned at each call, and random ops without a seed draw new numbers.

    >>> norm = tf.jit(lambda x: tf.sqrt(tf.sum(x * x)))
    >>> norm(tf.tensor([3, 4])).array()
    5.0
    """
    return Jitted(function)


def jit_method(method: Callable[..., R]) -> Jitted[..., R]:
    """Like `jit`, but the method's owner may hold the result and still be freed at once."""
    return Jitted(_Unowned(method))


class _Unowned:
    def __init__(self, method: Callable[..., Any]) -> None:
        self._method: Callable[[], Any] = weakref.WeakMethod(method)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method()(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unowned, (self._method(),)


def time_kernels(function: Callable[[], object]) -> list[KernelTime]:
    """Call a function, and time each fused kernel of the compiled code that it runs.

    >>> double = tf.jit(lambda x: x + x)
    >>> [kernel.name for kernel in tf.time_kernels(lambda: double(tf.ones([8])))]
    ['Add [8]']
    """
    times: list[KernelTime] = []
    with per_thread.state.changed(kernel_times=times):
        function()
    return times


def _spec_of(leaves: list[Any], position: int) -> tuple[Shape, DType]:
    """A leaf's spec, after converting it if native code could not read it as it is."""
    leaf = leaves[position]
    dtype = DTYPE_OF_NUMPY.get(leaf.dtype) if type(leaf) is np.ndarray else None
    if (
        dtype is not None
        and dtype != "string"
        and (flags := leaf.flags).c_contiguous
        and flags.aligned
    ):
        return leaf.shape, dtype
    leaves[position] = tensor = as_tensor(leaf)
    return tensor.spec


def _can_replay(trace: Trace) -> bool:
    """Whether the graph alone tells the gradient. If not, the function runs op by op."""
    captures = any(not tape.tracked.isdisjoint(trace.touched) for tape in per_thread.state.tapes)
    return not (captures or trace.has_custom_gradient or trace.observed or trace.updates)


def _record(variant: _Variant, tensors: list[Tensor], results: list[Tensor]) -> None:
    inputs = [*tensors, *(variable.read() for variable in variant.trace.variables.values())]
    for tape in per_thread.state.tapes:
        wanted = tuple(i for i, tensor in enumerate(inputs) if tensor.id in tape.tracked)

        def backward(dys: list[Tensor | None], wanted: tuple[int, ...] = wanted) -> list[Thunk]:
            slopes = dict(zip(wanted, variant.backward(inputs, dys, wanted), strict=True))
            return [functools.partial(slopes.get, position) for position in range(len(inputs))]

        tape.record(inputs, results, backward)


def _trace_gradients(
    trace: Trace, inputs: list[Tensor], dys: list[Tensor | None], wanted: tuple[int, ...]
) -> list[Tensor]:
    values = [*trace.arguments, *trace.supplied, *trace.variables]

    def forward(*varied: Tensor) -> list[Tensor]:
        tensors = trace.constants | dict(zip(values, inputs, strict=True))
        tensors.update(zip((values[position] for position in wanted), varied, strict=True))
        computed = replay(trace.nodes, tensors)
        return [computed[value] for value in trace.results]

    results, backward = pull_back(forward, [inputs[position] for position in wanted])
    return backward(zip(results, dys, strict=True))
