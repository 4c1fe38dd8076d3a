"""Two steps as one shader, where the second reads only within the rows that the first wrote.

A workgroup takes whole rows, so what lies between the steps never leaves shared memory.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from pytfjs.backends.gpu.accesses import accesses_in, relocated
from pytfjs.backends.gpu.reducing import with_loops
from pytfjs.backends.gpu.shader import MAX_THREADS, QUAD, WARP, Grid, Shader, when
from pytfjs.backends.gpu.tiles import tile_at
from pytfjs.compiler.index import Index
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Nest, Step
from pytfjs.compiler.reductions import outermost_reductions, steps_of
from pytfjs.compiler.statements import Barrier, Block, Slot, Statement, terms_in
from pytfjs.core.shapes import ceil_div, round_up

# Longer reductions are better off with a schedule of their own.
_MAX_STEPS = 32
_MAX_SHARED_BUFFERS = 3


class Chain(NamedTuple):
    shader: Shader
    buffers: list[Buffer]  # one for each slot


def chain(first: Step, second: Step, private: Collection[Buffer]) -> Chain | None:
    """`private` holds the temporary buffers that no other step touches."""
    between = first.buffers(written=True)
    shape = [axis.extent for axis in first.nest.axes]
    if len(shape) != 2 or len(between) > _MAX_SHARED_BUFFERS or not set(between) <= set(private):
        return None
    rows, length = shape
    width = QUAD if length % QUAD == 0 else 1
    across = length // width
    if across > MAX_THREADS or not all(_fits(step, shape, between) for step in (first, second)):
        return None
    written = second.buffers(written=True)
    if any(binding.buffer in written for binding in first.bindings):
        return None  # other workgroups may not have read it yet
    height = max(range(1, MAX_THREADS // across + 1), key=lambda n: (_warp_use(n * across), n))
    grid = Grid.of(ceil_div(rows, height), height * across)
    tile = (grid.group * height + grid.thread // across, grid.thread % across)

    touched = dict.fromkeys(buffer for buffer, _ in first.bindings + second.bindings)
    buffers = [buffer for buffer in touched if buffer not in between]

    def stage(step: Step) -> Block:
        def move(slot: Slot, address: Index) -> tuple[Slot, Index]:
            buffer, offset = step.bindings[slot.number]
            if buffer not in between:
                return Slot(buffers.index(buffer), slot.dtype, buffer in written), address + offset
            number = len(buffers) + between.index(buffer)
            shared = Slot(number, slot.dtype, True, shared_size=height * length)
            return shared, address + offset - grid.group * (height * length)

        moved = Nest(step.nest.axes, relocated(step.nest.body, move), ())
        return when(tile[0] < rows, with_loops(tile_at(moved, (1, width), tile)))

    body: tuple[Statement, ...] = (*stage(first), Barrier(), *stage(second))
    return Chain(Shader(grid, body), buffers)


def _warp_use(threads: int) -> float:
    return threads / round_up(threads, WARP)


def _fits(step: Step, shape: list[int], between: Collection[Buffer]) -> bool:
    nest = step.nest
    if [axis.extent for axis in nest.axes] != shape or not nest.is_pure:
        return False
    if any(steps_of(term) > _MAX_STEPS for term in outermost_reductions(terms_in(nest.body))):
        return False
    # An access that is in bounds for the first row and for the last one stays within its row.
    row = nest.axes[0]
    return all(
        buffer.size == nest.size and address.stride(row) == shape[1] and row not in guard.variables
        for slot, address, guard in accesses_in(nest.body)
        if (buffer := step.bindings[slot.number].buffer) in between
    )
