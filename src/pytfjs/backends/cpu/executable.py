"""A graph compiled for the processor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

from pytfjs.backends.cpu.allocator import ALIGNMENT, aligned_bytes, allocator_for
from pytfjs.backends.cpu.launch import Scheduler
from pytfjs.backends.cpu.phases import Launches, flattened, make_phases, schedule_plan
from pytfjs.backends.cpu.table import Table
from pytfjs.backends.cpu.target import Target, host_target
from pytfjs.backends.cpu.threads import thread_count
from pytfjs.backends.cpu.winograd import NOT_FINITE, use_winograd
from pytfjs.compiler.arrays import Array
from pytfjs.compiler.folding import fold_scale_into_weights, put_depth_last
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.memory import plan_arena
from pytfjs.compiler.plan import make_plan
from pytfjs.compiler.reductions import runs_along_memory, split_long_reductions
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.terms import forget_terms
from pytfjs.core.backend import Executable, KernelTime, Runner
from pytfjs.core.dtypes import HostArray
from pytfjs.core.graph import Graph


def _block_size(reduction: Scalar) -> int:
    # Along memory, vectors spread a block over dozens of sums, each of which stays short.
    return 4096 if reduction.attr.kind == "dot" or runs_along_memory(reduction) else 128


def schedule_graph(
    graph: Graph, target: Target, winograd: bool = True
) -> tuple[Launches, Launches]:
    """The launches of the preparation, and those of each call."""

    def refine(array: Array) -> None:
        fold_scale_into_weights(array)
        if winograd:
            use_winograd(array, target.lanes)
        put_depth_last(array, target.lanes)
        split_long_reductions(array, _block_size)

    preparation, call = schedule_plan(make_plan(graph, refine), Scheduler(target))
    kept = {binding.buffer for launch in flattened(call) for binding in launch.bindings}
    for launch in flattened(preparation):
        for buffer in set(launch.buffers(written=True)) - kept:
            buffer.role = "temporary"
    return preparation, call


class CpuExecutable(Executable):
    def __init__(self, graph: Graph, winograd: bool = True) -> None:
        self._graph, target = graph, host_target()
        self._preparation, self._call = (
            Table(make_phases(launches, thread_count(), target.cache_bytes), len(graph.inputs))
            for launches in schedule_graph(graph, target, winograd)
        )
        self._allocators = [allocator_for(value.spec) for value in graph.outputs]
        if len(graph.nodes) > 1:
            forget_terms()

    @cached_property
    def _direct(self) -> CpuExecutable:
        return CpuExecutable(self._graph, winograd=False)

    def _prepare(self, parameters: Sequence[Any]) -> dict[Buffer, HostArray]:
        buffers = dict.fromkeys([*self._call.constant_buffers, *self._preparation.constant_buffers])
        # In one block and in the order of use, so that a prefetch runs on into the next kernel's.
        offsets, size = plan_arena([[b for b in buffers if b.role == "prepared"]], ALIGNMENT)
        block = aligned_bytes(size)
        constants = {
            b: block[offsets[b] :] if b in offsets else parameters[b.position] for b in buffers
        }
        if self._preparation.constant_buffers:
            self._preparation.bind(constants)(())
        return constants

    def time_kernels(self, parameters: Sequence[Any], inputs: Sequence[Any]) -> list[KernelTime]:
        outputs = [allocate() for allocate in self._allocators]
        return self._call.time_phases(self._prepare(parameters), (*inputs, *outputs))

    def bind(self, parameters: Sequence[Any]) -> Runner:
        call, allocators = self._call.bind(self._prepare(parameters)), self._allocators
        direct = cache(lambda: self._direct.bind(parameters))

        def run(*inputs: HostArray) -> Sequence[Any]:
            outputs = [allocate() for allocate in allocators]
            try:
                call((*inputs, *outputs))
            except IndexError as error:
                if error.args != (NOT_FINITE,):
                    raise
                return direct()(*inputs)
            return outputs

        return run
