"""The `cpu` backend. Its data is NumPy arrays, and LLVM is loaded only once code is needed."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytfjs.core.backend import Backend, Data, Executable, Runner, to_host
from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.graph import Graph
from pytfjs.core.processors import thread_count
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec

# Up to here NumPy is about as fast as compiled code, and its sums are short enough to be precise.
SMALL_ELEMENTS = 2048


class _Quiet(threading.local):
    """A context in which NumPy does not warn of NaN. Entering it costs far less than `errstate`."""

    def __init__(self) -> None:
        context = contextvars.Context()
        context.run(np.seterr, all="ignore")
        self.run = context.run


_quiet = _Quiet()


class CpuBackend(Backend):
    name = "cpu"
    data_type = np.ndarray

    @property
    def description(self) -> str:
        from pytfjs.backends.cpu.target import host_target

        return f"{host_target().cpu} with {host_target().vector_name}, {thread_count()} threads"

    def gains_from_batches(self, widest: int, weights: int) -> bool:
        # A large image keeps a few threads busy, and reading the weights takes little of its time.
        return widest < 2**18 * thread_count() or weights > 24 * widest

    def adopt(self, data: Data) -> Data:
        return to_host(data)

    def compile(self, graph: Graph) -> Executable:
        from pytfjs.backends.cpu.executable import CpuExecutable

        return CpuExecutable(graph)

    def prepare_kernel(
        self, kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
    ) -> Runner:
        if kernel.numpy is not None and outputs is not None:
            specs = [*inputs, *outputs]
            is_small = all(spec.size <= SMALL_ELEMENTS for spec in specs)
            test = kernel.prefers_numpy
            is_faster = is_small or (test(inputs, outputs, attrs) if callable(test) else test)
            if is_faster and not kernel.needs_host(specs):
                function = partial(kernel.numpy, **attrs) if attrs else kernel.numpy
                return _numpy_runner(function, outputs)
        return super().prepare_kernel(kernel, inputs, attrs, outputs)


def _numpy_runner(function: Callable[..., Any], outputs: Sequence[Spec]) -> Runner:
    dtypes, as_array = [NUMPY_DTYPES[output.dtype] for output in outputs], np.asarray

    def run(*inputs: HostArray) -> Sequence[HostArray]:
        result = _quiet.run(function, *inputs)
        if isinstance(result, (list, tuple)):
            return [as_array(part, dtype, "C") for part, dtype in zip(result, dtypes, strict=True)]
        return (as_array(result, dtypes[0], "C"),)

    return run
