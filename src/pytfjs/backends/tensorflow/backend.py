"""The `tensorflow` backend. Its data is handles of the eager API; strings stay on the host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytfjs.backends.tensorflow import any_op, eager
from pytfjs.backends.tensorflow.handles import Handle
from pytfjs.backends.tensorflow.library import c, refuse_forked_child
from pytfjs.backends.tensorflow.mixed import compile_graph
from pytfjs.backends.tensorflow.running import as_handle, cpu_runner, native_runner
from pytfjs.backends.tensorflow.translation import is_native
from pytfjs.core.backend import Backend, Data, Executable, Runner, to_host
from pytfjs.core.graph import Graph
from pytfjs.core.processors import thread_count
from pytfjs.core.registry import BACKEND_KERNELS, KERNELS, Attrs, Kernel
from pytfjs.core.shapes import Spec
from pytfjs.kernels.tensorflow_ops_fields import NoTensorFlowOp


class TensorFlowBackend(Backend):
    name = "tensorflow"
    data_type = Handle

    def __init__(self) -> None:
        eager.start()

    @property
    def description(self) -> str:
        return f"TensorFlow {c.TF_Version().decode()}, {thread_count()} threads"

    def native_kernels(self) -> list[str]:
        """The kernels that TensorFlow runs, for the dtypes and attributes that it supports."""
        return sorted(name for name, kernel in KERNELS.items() if is_native(kernel))

    def fallback_kernels(self) -> list[str]:
        """The kernels that always run on the cpu backend."""
        registered = {name for name, backend in BACKEND_KERNELS if backend == self.name}
        return sorted(KERNELS.keys() - {*self.native_kernels(), *registered})

    def execute(self, op_name: str, attrs: Mapping[str, Any] | None, inputs: Sequence[Any]) -> Any:
        """Run any op of TensorFlow's. Gives a tensor, or a list unless the op has one result.

        Attributes that follow from the inputs, such as `T` and `N`, may be left out.
        """
        return any_op.execute(op_name, attrs or {}, inputs)

    def adopt(self, data: Data) -> Data:
        return data if isinstance(data, np.ndarray) and data.dtype == object else as_handle(data)

    def compile(self, graph: Graph) -> Executable:
        refuse_forked_child()
        return compile_graph(graph)

    def runs_natively(self, kernel: Kernel, specs: Sequence[Spec]) -> bool:
        return is_native(kernel) and not _has_strings(specs)

    def prepare_kernel(
        self, kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
    ) -> Runner:
        try:
            run = native_runner(kernel, inputs, attrs, outputs)
        except NoTensorFlowOp:
            return cpu_runner(kernel, inputs, attrs, outputs)
        if _has_strings(inputs):
            return lambda *data: [*map(to_host, run(*map(as_handle, data)))]
        return run


def _has_strings(specs: Sequence[Spec]) -> bool:
    return any(spec.dtype == "string" for spec in specs)
