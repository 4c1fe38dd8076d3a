"""What the engine asks of a backend."""

from __future__ import annotations

import timeit
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from pytfjs.core.dtypes import NUMPY_DTYPES, HostArray
from pytfjs.core.graph import Graph, single_node_graph
from pytfjs.core.registry import Attrs, Kernel
from pytfjs.core.shapes import Spec


class DeviceArray(ABC):
    """Values in memory that a backend owns, freed with this object."""

    __slots__ = ()

    @abstractmethod
    def numpy(self) -> HostArray:
        """The values on the host, contiguous and in their shape. Callers never write to them."""


# A tensor's values. A host array is C-contiguous, aligned, and never written to.
Data: TypeAlias = HostArray | DeviceArray
# Takes the inputs' data by position. It may be called from several threads at once.
Runner: TypeAlias = Callable[..., Sequence[Data]]


class KernelTime(NamedTuple):
    """A piece of a compiled graph that runs as one, and how long it takes."""

    name: str  # the kernels that were fused into it, and the shapes of their results
    seconds: float


class Executable(ABC):
    # The memory that a bound runner keeps, such as packed weights.
    held_bytes = 0

    @abstractmethod
    def bind(self, parameters: Sequence[Data]) -> Runner:
        """Do the work that depends on the graph's parameters alone, and return the rest."""

    def time_kernels(self, parameters: Sequence[Data], inputs: Sequence[Data]) -> list[KernelTime]:
        """Where a call's time goes, as finely as the backend can tell."""
        run = self.bind(parameters)
        seconds = min(timeit.repeat(lambda: list(map(to_host, run(*inputs))), number=1))
        return [KernelTime("compiled graph", seconds)]


class TensorAccess(NamedTuple):
    """What the engine lends to backends whose own methods take and give users' tensors."""

    convert: Callable[[Any], Any]
    wrap: Callable[[HostArray], Any]
    is_differentiated: Callable[[Any], bool]


class Backend(ABC):
    tensors: ClassVar[TensorAccess]
    name: str
    # Data of exactly this type needs no `adopt`.
    data_type: type

    @property
    def description(self) -> str:
        """What it runs on, for people."""
        return self.name

    @abstractmethod
    def adopt(self, data: Data) -> Data:
        """The same values where this backend wants them. They may come from any backend."""

    @abstractmethod
    def compile(self, graph: Graph) -> Executable:
        """Compile a graph that has no host kernels."""

    def gains_from_batches(self, widest: int, weights: int) -> bool:
        """Whether a model runs faster on a batch, given one item's largest tensor and its weights.

        If not, running item by item needs less memory, and one compilation for all batch sizes.
        """
        return True

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the work that is queued, if the backend has a queue."""

    def runs_natively(self, kernel: Kernel, specs: Sequence[Spec]) -> bool:
        """Whether a call with these inputs and results wants its inputs adopted."""
        return not kernel.needs_host(specs)

    def prepare_kernel(
        self, kernel: Kernel, inputs: Sequence[Spec], attrs: Attrs, outputs: Sequence[Spec] | None
    ) -> Runner:
        """One eager call, which the engine caches. `outputs` is None if only running it tells."""
        if outputs is None or kernel.needs_host([*inputs, *outputs]):
            return host_runner(kernel, attrs, outputs)
        return self.compile(single_node_graph(kernel, inputs, attrs, outputs)).bind(())


def to_host(data: Data) -> HostArray:
    return data if isinstance(data, np.ndarray) else data.numpy()


def host_runner(kernel: Kernel, attrs: Attrs, outputs: Sequence[Spec] | None) -> Runner:
    """Run a kernel's NumPy form."""
    function = kernel.numpy
    if function is None:
        raise TypeError("string and complex64 tensors are not supported")

    def run(*inputs: Data) -> list[HostArray]:
        with np.errstate(all="ignore"):
            result = function(*map(to_host, inputs), **attrs)
            arrays = result if isinstance(result, list | tuple) else [result]
            if outputs is None:
                return [np.asarray(array, order="C") for array in arrays]
            pairs = zip(arrays, outputs, strict=True)
            return [np.asarray(array, NUMPY_DTYPES[spec.dtype], "C") for array, spec in pairs]

    return run
