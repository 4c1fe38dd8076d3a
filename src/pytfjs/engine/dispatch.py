"""Running a kernel: on the backend, or into a trace, and onto any tapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, cast
from weakref import WeakSet

import pytfjs.kernels  # noqa: F401  (registers the kernels)
from pytfjs.compiler.lowering import infer_outputs
from pytfjs.core.backend import Backend, Data, Runner, to_host
from pytfjs.core.cache import BoundedCache
from pytfjs.core.registry import BACKEND_KERNELS, Attrs, Kernel, attrs_key, find_kernel
from pytfjs.core.shapes import Spec
from pytfjs.engine.state import backend, per_thread, selection
from pytfjs.engine.tensor import Tensor, data_of, from_host


class _Prepared(NamedTuple):
    run: Runner
    outputs: tuple[Spec, ...] | None
    # Whether the inputs belong in the backend's memory; host kernels take them from anywhere.
    adopts: bool


_prepared: BoundedCache[tuple[Any, ...], _Prepared] = BoundedCache(2048)
_inferred: BoundedCache[tuple[Any, ...], tuple[tuple[Spec, ...] | None]] = BoundedCache(4096)
# What else holds on to kernels.
compiled_functions: WeakSet[Any] = WeakSet()


def run(name: str, *inputs: Tensor, **attrs: Any) -> Tensor:
    """Run a kernel that has one result. The inputs come from `as_tensor`."""
    if per_thread.state.is_plain:
        return execute(name, inputs, attrs)[0]
    return dispatch(kernel_named(name), inputs, attrs)[0]


def run_many(name: str, *inputs: Tensor, **attrs: Any) -> list[Tensor]:
    """Run a kernel that has any number of results."""
    return dispatch(kernel_named(name), inputs, attrs)


def kernel_named(name: str) -> Kernel:
    return BACKEND_KERNELS.get((name, backend().name)) or find_kernel(name)


def dispatch(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs) -> list[Tensor]:
    state = per_thread.state
    if state.tracer is not None:
        outputs = state.tracer.apply(kernel, inputs, attrs)
    else:
        call: Any = execute
        for observer in state.observers:
            call = partial(observer, call)
        with state.timing():
            outputs = call(kernel, inputs, attrs)
    for tape in state.tapes:
        tape.record_kernel(kernel, inputs, attrs, outputs)
    return outputs


def execute(kernel: Kernel | str, inputs: Sequence[Tensor], attrs: Attrs) -> list[Tensor]:
    """Run a kernel now, unrecorded. Every eager op pays for each line here."""
    chosen = selection.backend or backend()
    key: list[Any] = [kernel, chosen]
    data = []
    is_at_home = True
    for tensor in inputs:
        key.append(tensor.spec)
        data.append(tensor.storage)
        if type(tensor.storage) is not chosen.data_type:
            is_at_home = False
    if attrs:
        key += attrs_key(attrs)
    prepared = _prepared.get(tuple(key))
    if prepared is None:
        found = kernel_named(kernel) if isinstance(kernel, str) else kernel
        if found.on_tensors is not None:
            return list(found.on_tensors(*inputs, **attrs))
        prepared = _prepared.remember(tuple(key), _prepare(found, inputs, attrs, chosen))
    if not is_at_home:
        data = [adopted(t, chosen) if prepared.adopts else data_of(t) for t in inputs]
    try:
        results = prepared.run(*data)
    except (ValueError, TypeError, IndexError) as error:
        raise _named(error, kernel) from None
    specs = prepared.outputs
    if specs is None:
        return [from_host(to_host(result)) for result in results]
    if len(specs) == 1:
        return [Tensor(specs[0], results[0])]
    return list(map(Tensor, specs, results))


def _prepare(kernel: Kernel, inputs: Sequence[Tensor], attrs: Attrs, on: Backend) -> _Prepared:
    specs = tuple(tensor.spec for tensor in inputs)
    outputs = infer(kernel, specs, attrs)
    with _naming(kernel):
        runner = on.prepare_kernel(kernel, specs, attrs, outputs)
    adopts = on.runs_natively(kernel, [*specs, *(outputs or ())])
    return _Prepared(runner, outputs, adopts)


def infer(kernel: Kernel, inputs: tuple[Spec, ...], attrs: Attrs) -> tuple[Spec, ...] | None:
    """Check a call and give its results' specs, or None if only running it tells."""
    key = (kernel, inputs, attrs_key(attrs))
    known = _inferred.get(key)
    if known is None:
        with _naming(kernel):
            known = _inferred.remember(key, (infer_outputs(kernel, inputs, attrs),))
    return known[0]


def forget_kernels() -> None:
    """Drop what was prepared, after the registry has changed."""
    _prepared.clear()
    _inferred.clear()
    for cache in list(compiled_functions):
        cache.clear()


def adopted(tensor: Tensor, on: Backend) -> Data:
    """A tensor's data in a backend's memory, where it then stays."""
    if type(tensor.storage) is not on.data_type:
        tensor.storage = on.adopt(data_of(tensor))
    return cast(Data, tensor.storage)


@contextmanager
def _naming(kernel: Kernel) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, IndexError) as error:
        raise _named(error, kernel) from None


def _named(error: Exception, kernel: Kernel | str) -> Exception:
    """The error with the kernel's name in front, so that no kernel has to repeat its own."""
    name = kernel if isinstance(kernel, str) else kernel.name
    if str(error).startswith(f"{name}: "):
        return error
    kind = next(k for k in (IndexError, TypeError, ValueError) if isinstance(error, k))
    return kind(f"{name}: {error}").with_traceback(error.__traceback__)
