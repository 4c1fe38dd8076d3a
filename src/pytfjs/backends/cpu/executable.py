"""A graph compiled for the processor."""

from __future__ import annotations

import pickle
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from pytfjs.backends.cpu.allocator import aligned_bytes, allocator_for
from pytfjs.backends.cpu.machine_code import compiler_identity
from pytfjs.backends.cpu.table import NOT_FINITE, Compiled
from pytfjs.backends.cpu.target import host_target
from pytfjs.compiler.disk_cache import cached_bytes, graph_identity
from pytfjs.core.backend import Executable, KernelTime, Runner
from pytfjs.core.dtypes import HostArray
from pytfjs.core.graph import Graph
from pytfjs.core.processors import thread_count


class _Block(np.ndarray):
    # Keeps the ids in its key from being given to other arrays.
    sources: list[HostArray]


_prepared: WeakValueDictionary[Hashable, _Block] = WeakValueDictionary()


def _compiled(graph: Graph, winograd: bool) -> Compiled:
    """Whole tables are cached too, which spares a new process all the planning."""

    def build() -> Compiled:
        from pytfjs.backends.cpu.compilation import compile_graph

        return compile_graph(graph, host_target(), thread_count(), winograd)

    identity = graph_identity(graph, Path(__file__).parent)
    if identity is None:
        return build()
    key = f"{compiler_identity()} {thread_count()} {winograd} {identity}"
    # The cache is private and holds machine code anyway, so a pickle adds no risk.
    compiled: Compiled = pickle.loads(cached_bytes(key, lambda: pickle.dumps(build())))
    return compiled


class CpuExecutable(Executable):
    def __init__(self, graph: Graph, winograd: bool = True) -> None:
        self._graph = graph
        self._preparation, self._call, self.held_bytes = _compiled(graph, winograd)
        self._allocators = [allocator_for(value.spec) for value in graph.outputs]

    def _prepare(self, parameters: Sequence[Any]) -> list[HostArray]:
        table = self._preparation
        if not self.held_bytes:
            return list(parameters)
        # Graphs that differ only in their inputs' sizes often prepare the very same block.
        used = [parameters[position] for position in table.constants if position >= 0]
        key = (table.words.tobytes(), *(code for code, _ in table.functions), *map(id, used))
        block = _prepared.get(key)
        if block is None:
            block = aligned_bytes(self.held_bytes).view(_Block)
            table.run_once([*parameters, block])
            block.sources, _prepared[key] = used, block
        return [*parameters, block]

    def time_kernels(self, parameters: Sequence[Any], inputs: Sequence[Any]) -> list[KernelTime]:
        outputs = [allocate() for allocate in self._allocators]
        return self._call.time_phases(self._prepare(parameters), (*inputs, *outputs))

    def bind(self, parameters: Sequence[Any]) -> Runner:
        call, allocators = self._call.bind(self._prepare(parameters)), self._allocators
        direct = cache(lambda: CpuExecutable(self._graph, winograd=False).bind(parameters))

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
