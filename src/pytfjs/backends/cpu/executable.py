"""A graph compiled for the processor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from pytfjs.backends.cpu.allocator import aligned_bytes, allocator_for
from pytfjs.backends.cpu.launch import Scheduler
from pytfjs.backends.cpu.phases import make_phases, schedule_plan
from pytfjs.backends.cpu.table import Table
from pytfjs.backends.cpu.target import host_target
from pytfjs.backends.cpu.threads import thread_count
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.plan import make_plan
from pytfjs.compiler.reductions import runs_along_memory, split_long_reductions
from pytfjs.compiler.scalar import Scalar
from pytfjs.core.backend import Runner
from pytfjs.core.dtypes import HostArray
from pytfjs.core.graph import Graph


def _block_size(reduction: Scalar) -> int:
    # Along memory, vectors spread a block over dozens of sums, each of which stays short.
    return 4096 if reduction.attr.kind == "dot" or runs_along_memory(reduction) else 128


refine = partial(split_long_reductions, block_size=_block_size)


class CpuExecutable:
    def __init__(self, graph: Graph) -> None:
        first_positions = {"input": 0, "output": len(graph.inputs)}

        def given(buffer: Buffer) -> int | None:
            first = first_positions.get(buffer.role)
            return None if first is None else first + buffer.position

        launches = schedule_plan(make_plan(graph, refine), Scheduler(host_target()))
        self._preparation, self._call = (
            Table(make_phases(part, thread_count()), given) for part in launches
        )
        self._allocators = [allocator_for(value.spec) for value in graph.outputs]

    def bind(self, parameters: Sequence[Any]) -> Runner:
        constants = {
            buffer: parameters[buffer.position]
            if buffer.role == "parameter"
            else aligned_bytes(buffer.bytes)
            for buffer in {*self._preparation.constant_buffers, *self._call.constant_buffers}
        }
        if self._preparation.constant_buffers:
            self._preparation.bind(constants)(())
        call, allocators = self._call.bind(constants), self._allocators

        def run(*inputs: HostArray) -> list[HostArray]:
            outputs = [allocate() for allocate in allocators]
            call((*inputs, *outputs))
            return outputs

        return run
