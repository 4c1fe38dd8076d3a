"""The passes that take a graph to tables, in their order."""

from __future__ import annotations

import math
from functools import partial

from pytfjs.backends.cpu.allocator import ALIGNMENT
from pytfjs.backends.cpu.phases import Launches, flattened, make_phases, schedule_plan
from pytfjs.backends.cpu.scheduler import Scheduler
from pytfjs.backends.cpu.table import Compiled
from pytfjs.backends.cpu.table_builder import build_table
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.winograd import use_winograd
from pytfjs.compiler.arrays import Array
from pytfjs.compiler.folding import fold_scale_into_weights, put_depth_last
from pytfjs.compiler.memory import plan_arena
from pytfjs.compiler.plan import make_plan
from pytfjs.compiler.reductions import runs_along_memory, split_long_reductions, steps_of
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.terms import walk
from pytfjs.compiler.windows import pad_before_sliding
from pytfjs.core.graph import Graph


def _block_size(reduction: Scalar, lanes: int) -> int:
    if reduction.attr.kind == "dot":
        counter = reduction.attr.over[-1]
        loads = [term for term in walk(reduction.args) if term.op == "load" and term.attr.rank]
        down_rows = [term.attr for term in loads if counter not in term.args[-1].variables]
        if len(down_rows) == len(loads):
            return 512  # as for a weight's gradient: both operands have to stay in cache
        products = steps_of(reduction) * math.prod(axis.extent for axis in reduction.variables)
        if any(not a.is_constant and a.size > max(products // 8, 2**18) for a in down_rows):
            return 16  # a matrix that is hardly reused is best read a few whole rows at a time
        return 4096
    # Along memory, vectors spread a block over many sums, each of which stays short.
    return 128 * lanes if runs_along_memory(reduction) else 128


def schedule_graph(
    graph: Graph, target: Target, winograd: bool = True
) -> tuple[Launches, Launches]:
    """The launches of the preparation, and those of each call."""

    def refine(array: Array) -> None:
        fold_scale_into_weights(array)
        if winograd:
            use_winograd(array, target.lanes)
        pad_before_sliding(array)
        put_depth_last(array, target.lanes)
        split_long_reductions(array, partial(_block_size, lanes=target.lanes))

    preparation, call = schedule_plan(make_plan(graph, refine), Scheduler(target))
    kept = {binding.buffer for launch in flattened(call) for binding in launch.bindings}
    for launch in flattened(preparation):
        for buffer in set(launch.buffers(written=True)) - kept:
            buffer.role = "temporary"
    return preparation, call


def compile_graph(graph: Graph, target: Target, threads: int, winograd: bool) -> Compiled:
    parts = schedule_graph(graph, target, winograd)
    buffers = (bound.buffer for launch in flattened(parts[1]) for bound in launch.bindings)
    # In one block and in the order of use, so that a prefetch runs on into the next kernel's.
    prepared, size = plan_arena([[b for b in buffers if b.role == "prepared"]], ALIGNMENT)
    preparation, call = (
        build_table(
            make_phases(part, threads, target.cache_bytes), len(graph.inputs), prepared, threads
        )
        for part in parts
    )
    return Compiled(preparation, call, size)
