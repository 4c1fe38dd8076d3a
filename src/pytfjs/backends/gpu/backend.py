"""A backend on any `Device`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from pytfjs.backends.gpu.device import Device
from pytfjs.backends.gpu.executable import GpuExecutable
from pytfjs.backends.gpu.memory import GpuArray, Pool, uploaded
from pytfjs.core.backend import Backend, Data, Executable, Runner, host_runner, to_host
from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HOST_DTYPES
from pytfjs.core.graph import Graph, single_node_graph
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec

# Eager work up to this size, on values that are still on the host, is done there: NumPy has
# finished before a launch would have started.
SMALL_ELEMENTS = 2048

# Their result is their input's memory.
_RESHAPES = frozenset({"ExpandDims", "Identity", "Reshape", "StopGradient"})


class GpuBackend(Backend):
    data_type: type[GpuArray]

    def __init__(self, device: Device) -> None:
        self.pool = Pool(device)

    @property
    def description(self) -> str:
        return self.pool.device.description

    def synchronize(self) -> None:
        """Wait until the device has done all that was asked of it."""
        with self.pool.device:
            self.pool.device.wait()

    def adopt(self, data: Data) -> Data:
        values = to_host(data)
        spec = Spec(values.shape, DTYPE_OF_NUMPY[values.dtype])
        if spec.dtype in HOST_DTYPES:
            return values
        if values.size <= SMALL_ELEMENTS:
            return self.data_type(self.pool, spec, None, values.copy())
        with self.pool.device:
            return self.data_type(self.pool, spec, uploaded(self.pool, values, spec.dtype))

    def compile(self, graph: Graph) -> Executable:
        return GpuExecutable(graph, self.pool, self.data_type)

    def prepare_kernel(
        self, kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
    ) -> Runner:
        if outputs is None or kernel.needs_host([*inputs, *outputs]):
            return host_runner(kernel, attrs, outputs)
        if kernel.name in _RESHAPES:
            return lambda x: [_reshaped(x, outputs[0])]
        graph = single_node_graph(kernel, inputs, attrs, outputs)
        if kernel.numpy is None or any(spec.size > SMALL_ELEMENTS for spec in [*inputs, *outputs]):
            return self.compile(graph).bind(())
        on_host = host_runner(kernel, attrs, outputs)
        on_device = cache(lambda: self.compile(graph).bind(()))

        def run(*arrays: GpuArray) -> Sequence[Data]:
            if any(array.host is None for array in arrays):
                return on_device()(*arrays)
            results = zip(outputs, map(to_host, on_host(*arrays)), strict=True)
            return [self.data_type(self.pool, spec, None, values) for spec, values in results]

        return run


def _reshaped(x: GpuArray, spec: Spec) -> GpuArray:
    return type(x)(x.pool, spec, x.lease, None if x.host is None else x.host.reshape(spec.shape))
