"""Several steps as one shader, where each reads only within the rows that earlier ones wrote.

A workgroup takes whole rows, so what lies between the steps stays in shared memory, and an input
that is read again is still in the cache. Softmax, layer norm and LRN's gradient are such chains.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pytfjs.backends.gpu.accesses import accesses_in, relocated, stores_in
from pytfjs.backends.gpu.contraction import as_contraction
from pytfjs.backends.gpu.reducing import Lanes, longest_reduction, with_lanes, with_loops
from pytfjs.backends.gpu.schedules import is_along_memory
from pytfjs.backends.gpu.shader import (
    MAX_THREADS,
    QUAD,
    WARP,
    Grid,
    Shader,
    Target,
    counter_to,
    loop,
    power_of_two_up_to,
    when,
)
from pytfjs.backends.gpu.tiles import tile_at
from pytfjs.compiler.fusion import MAX_SOURCES
from pytfjs.compiler.index import Index
from pytfjs.compiler.layout import Buffer
from pytfjs.compiler.nest import Nest, Step
from pytfjs.compiler.reductions import steps_of
from pytfjs.compiler.scalar import is_const
from pytfjs.compiler.statements import Barrier, Block, Slot, Statement
from pytfjs.core.shapes import ceil_div, round_up

LONGEST_CHAIN = 8
# With fewer steps of a row's reduction, a lane would spend its time on combining the totals.
_STEPS_PER_LANE = 6


class Chain(NamedTuple):
    shader: Shader
    buffers: list[Buffer]  # one for each slot


def chain(steps: Sequence[Step], uses: Counter[Buffer], target: Target) -> Chain | None:
    """`uses` tells how many of the whole plan's steps touch each buffer."""
    nests = [step.nest for step in steps]
    if not all(len(n.axes) in (1, 2) and _rows(n) == _rows(nests[0]) for n in nests):
        return None
    between = _passed_between(steps)
    if not between or not all(_works_by_rows(step, between) for step in steps):
        return None
    if (extents := _workgroup_extents(nests, target)) is None:
        return None
    rows, (height, across) = _rows(nests[0]), extents
    grid = Grid.of(ceil_div(rows, height), height * across)

    own_uses = count_uses(steps)
    private = {b for b in between if b.role == "temporary" and own_uses[b] == uses[b]}
    buffers = [buffer for buffer in own_uses if buffer not in private]
    written = {buffer for step in steps for buffer in step.buffers(written=True)}
    numbers = itertools.count()
    slots = {b: Slot(next(numbers), b.dtype, b in written) for b in buffers}
    shared = {
        b: Slot(next(numbers), b.dtype, True, shared_size=b.size // rows * height) for b in between
    }
    body: list[Statement] = []
    for step in steps:
        nest = step.nest._replace(body=_on_slots(step, slots, shared, grid.group))
        if _shared_steps(step.nest):
            lanes = Lanes.of(grid.thread, across, are_adjacent=True)
            row = grid.group * height + lanes.item
            body += with_lanes(tile_at(nest, (1,), (row,)), row < rows, lanes, numbers)
        else:
            body += _in_turns(nest, grid, height)
        body.append(Barrier())
    shared_bytes = 4 * sum(slot.shared_size for slot in {a.slot for a in accesses_in(tuple(body))})
    if len(buffers) > MAX_SOURCES or shared_bytes > target.shared_bytes:
        return None
    return Chain(Shader(grid, tuple(body[:-1])), buffers)


def count_uses(steps: Sequence[Step]) -> Counter[Buffer]:
    """How many of the steps touch each buffer."""
    return Counter(b for step in steps for b in dict.fromkeys(b for b, _ in step.bindings))


def _rows(nest: Nest) -> int:
    return nest.axes[0].extent


def _length(nest: Nest) -> int:
    return nest.size // _rows(nest)


def _tile_width(nest: Nest) -> int:
    return 1 if _length(nest) % QUAD else QUAD


def _shared_steps(nest: Nest) -> int:
    """Of a reduction of each row that lanes can share; 0 if there is none."""
    reduction = longest_reduction(nest.body)
    if reduction is None or len(nest.axes) > 1 or not is_along_memory(reduction):
        return 0
    return steps_of(reduction)


def _passed_between(steps: Sequence[Step]) -> list[Buffer]:
    """What later steps read of earlier ones' results. Nothing if the steps cannot be a chain."""
    between: list[Buffer] = []
    for position, step in enumerate(steps):
        touched_before = count_uses(steps[:position])
        read_later = {b for later in steps[position + 1 :] for b in later.buffers(written=False)}
        written = step.buffers(written=True)
        passed = [buffer for buffer in written if buffer in read_later]
        # Other workgroups may not have read the old values yet.
        overwrites = any(b in touched_before or b in step.buffers(written=False) for b in written)
        if overwrites or (not passed and step is not steps[-1]):
            return []
        between += passed
    return between


def _works_by_rows(step: Step, between: Collection[Buffer]) -> bool:
    nest, row = step.nest, step.nest.axes[0]
    reduction = longest_reduction(nest.body)
    is_long = reduction is not None and steps_of(reduction) > WARP
    if not nest.is_pure or as_contraction(nest) or (is_long and not _shared_steps(nest)):
        return False
    fills_its_results = all(
        buffer.size == nest.size
        and is_const(store.guard, True)
        and all(map(store.position[0].stride, nest.axes))
        for store in stores_in(nest.body)
        if (buffer := step.bindings[store.target.number].buffer) in between
    )
    # An access that is in bounds for the first row and for the last one stays within its row.
    return fills_its_results and all(
        address.stride(row) == buffer.size // row.extent and row not in guard.variables
        for slot, address, guard in accesses_in(nest.body)
        if (buffer := step.bindings[slot.number].buffer) in between
    )


def _workgroup_extents(nests: Sequence[Nest], target: Target) -> tuple[int, int] | None:
    """A workgroup's rows and the threads on each, unless the steps are better off alone."""
    steps = max(map(_shared_steps, nests))
    across = max(_length(nest) // _tile_width(nest) for nest in nests)
    if across > max(steps, MAX_THREADS) or max(steps, *map(_length, nests)) == 1:
        return None
    if steps:
        # The more lanes a long row has, the fewer rows are under way and compete for the cache.
        lanes = power_of_two_up_to(min(steps // _STEPS_PER_LANE, target.max_threads))
        return ceil_div(MAX_THREADS, lanes), lanes
    heights = range(1, MAX_THREADS // across + 1)
    return max(heights, key=lambda height: (_warp_use(height * across), height)), across


def _warp_use(threads: int) -> float:
    return threads / round_up(threads, WARP)


def _on_slots(
    step: Step, slots: dict[Buffer, Slot], shared: dict[Buffer, Slot], group: Index
) -> Block:
    """A step's body in the chain. A result that is needed within and without is stored twice."""

    def move(slot: Slot, address: Index) -> tuple[Slot, Index]:
        buffer, offset = step.bindings[slot.number]
        if buffer in shared:
            return shared[buffer], address + offset - group * shared[buffer].shared_size
        return slots[buffer], address + offset

    body = relocated(step.nest.body, move)
    copies = []
    for original, moved in zip(stores_in(step.nest.body), stores_in(body), strict=True):
        buffer, offset = step.bindings[original.target.number]
        if buffer in shared and buffer in slots:
            position = (original.position[0] + offset,)
            copies.append(moved._replace(target=slots[buffer], position=position))
    return (*body, *copies)


def _in_turns(nest: Nest, grid: Grid, height: int) -> Block:
    """A workgroup's rows, tile by tile, in as many turns as its threads need."""
    width, rank = _tile_width(nest), len(nest.axes)
    across = _length(nest) // width
    turn = counter_to(ceil_div(height * across, grid.thread.extent))
    number = turn * grid.thread.extent + grid.thread
    row = grid.group * height + number // across
    tile = tile_at(nest, (1, width)[:rank], (row, number % across)[:rank])
    return loop(turn, when((number < height * across) & (row < _rows(nest)), with_loops(tile)))
