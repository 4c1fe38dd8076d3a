"""Choose a nest's schedule. The choice depends on sizes alone, so results are reproducible."""

from __future__ import annotations

import math

from pytfjs.backends.gpu.accesses import addresses_in, loads_in, stores_in
from pytfjs.backends.gpu.contraction import Panels, as_contraction
from pytfjs.backends.gpu.estimates import candidates, estimate
from pytfjs.backends.gpu.reducing import longest_reduction, run_length
from pytfjs.backends.gpu.shader import MAX_THREADS, QUAD, WARP, Target, power_of_two_up_to
from pytfjs.backends.gpu.tiles import Tiling
from pytfjs.compiler.arrays import Array
from pytfjs.compiler.folding import fold_scale_into_weights
from pytfjs.compiler.index import Index
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.plan import Plan, make_plan
from pytfjs.compiler.reductions import (
    runs_along_memory,
    split_long_reductions,
    steps_of,
)
from pytfjs.compiler.scalar import Scalar
from pytfjs.core.graph import Graph

# So much arithmetic takes less time than a load from memory, so `exp` is done again, not stored.
_OPERATIONS_PER_LOAD = 32
# So many threads on each processor hide most of the time that loads take.
_BUSY_THREADS = 512
# Up to here one workgroup sums a contraction alone. Inference seldom has longer ones.
_LONGEST_UNSPLIT = 4608
# A longer one is split until there are about so many partial sums.
_BUSY_SUMS = 2**21
# The steps in a block of a long reduction.
_SHORT_BLOCK, _LONG_BLOCK = 512, 8192
# So many rows keep a device busy with a workgroup on each, so they stay whole up to a length.
_MANY_ROWS, _LONGEST_ROW = 256, 2**17


def plan_for_gpu(graph: Graph) -> Plan:
    return make_plan(graph, _refine, _OPERATIONS_PER_LOAD)


def _refine(array: Array) -> None:
    fold_scale_into_weights(array)
    split_long_reductions(array, _block_size)


def _block_size(reduction: Scalar) -> int:
    """A reduction of over twice so many steps is split."""
    steps, results = steps_of(reduction), math.prod(a.extent for a in reduction.variables)
    if reduction.attr.kind == "dot":
        wanted = min(max(steps * results // _BUSY_SUMS, _SHORT_BLOCK), _LONG_BLOCK)
        return _LONGEST_UNSPLIT if steps <= _LONGEST_UNSPLIT else wanted
    if not runs_along_memory(reduction):
        return _SHORT_BLOCK
    return steps if results >= _MANY_ROWS and steps <= _LONGEST_ROW else _LONG_BLOCK


def choose(nest: Nest, target: Target) -> Tiling | Panels:
    contraction = as_contraction(nest)
    if contraction is not None:
        options = candidates(nest, contraction, target)
        return min(options, key=lambda option: estimate(nest, contraction, option, target))
    busy = target.processors * _BUSY_THREADS
    sizes = dict.fromkeys(nest.axes, 1)
    lanes, are_adjacent = 1, False
    if nest.is_pure:
        reduction = longest_reduction(nest.body)
        are_adjacent = reduction is not None and is_along_memory(reduction)
        if not are_adjacent:
            sizes |= _tile(nest, reduction, busy)
        if reduction is not None:
            tiles = nest.size // math.prod(sizes.values())
            lanes = _lanes(reduction, tiles, busy, are_adjacent)
    total = nest.size // math.prod(sizes.values()) * lanes
    threads = MAX_THREADS if total >= busy or lanes > 1 else 4 * WARP
    if not nest.is_pure and total < target.processors * threads:
        threads = WARP  # a few threads with much to do are spread over all processors
    return Tiling(tuple(sizes.values()), threads, lanes, are_adjacent)


def is_along_memory(reduction: Scalar) -> bool:
    """Whether a long reduction's steps, and not its results, are neighbours in what it reads."""
    largest = max(addresses_in(reduction), key=lambda address: address.extent, default=None)
    if largest is None or steps_of(reduction) < WARP:
        return False
    is_window = any(largest.stride(axis) == 1 and axis.extent > 1 for axis in reduction.variables)
    return largest.stride(reduction.attr.over[-1]) == 1 and not is_window


def _tile(nest: Nest, reduction: Scalar | None, busy: int) -> dict[Index, int]:
    """A quad along the result's memory, and more along the axes on which loads are shared."""
    stored = stores_in(nest.body)[-1].position[0]
    sizes = {a: QUAD for a in nest.axes if stored.stride(a) == 1 and a.extent % QUAD == 0}
    others = [axis for axis in reversed(nest.axes) if axis not in sizes and axis.extent > 1]
    if reduction is None:
        # A transposition turns four quads at a time.
        reads = [address for _, address, _ in loads_in(nest.body) if address.extent >= nest.size]
        turned = [
            a for a in others if a.extent % QUAD == 0 and any(r.stride(a) == 1 for r in reads)
        ]
        return sizes | dict.fromkeys(turned[:1], QUAD)
    # Down the rows first, since neighbouring threads then still read neighbouring memory.
    sliding = [(axis, slide) for axis in reversed(others) if (slide := _slide(reduction, axis))]
    for (axis, slide), longest in zip(sliding, (4, 2), strict=False):
        spare = 4 * nest.size // math.prod(sizes.values()) // busy
        most = min(longest // slide, spare, axis.extent)
        sizes[axis] = power_of_two_up_to(max(most, 1))
    return sizes


def _slide(reduction: Scalar, axis: Index) -> int:
    """By how many taps a step along the axis moves a window; 0 if windows do not overlap."""
    for address in addresses_in(reduction):
        for counter in reduction.attr.over:
            move, tap = address.stride(axis), address.stride(counter)
            if move and tap and move % tap == 0 and abs(move // tap) < counter.extent:
                return abs(move // tap)
    return 0


def _lanes(reduction: Scalar, tiles: int, busy: int, are_adjacent: bool) -> int:
    steps = steps_of(reduction)
    if steps < WARP:
        return 1
    runs = steps // run_length(reduction.attr.over, 2)
    # Either the lanes or the tiles of a workgroup must be enough to read whole cache lines.
    least, most = (WARP, MAX_THREADS) if are_adjacent else (1, MAX_THREADS // min(tiles, 8))
    if steps > 2 * _LONG_BLOCK:
        least = most  # each lane's sum stays short, and so precise
    return power_of_two_up_to(min(max(busy // tiles, least), most, max(runs // 2, 1)))
