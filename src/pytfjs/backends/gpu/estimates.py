"""The ways to tile a contraction, and about how many cycles each takes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from pytfjs.backends.gpu.contraction import Contraction, Operand, Panels, Side
from pytfjs.backends.gpu.reducing import run_length
from pytfjs.backends.gpu.shader import MAX_THREADS, QUAD, WARP, Target
from pytfjs.backends.gpu.tiles import Tiling
from pytfjs.compiler.nest import Nest
from pytfjs.core.shapes import ceil_div

PANELS = [
    Panels(Side(*rows), Side(*columns), depth, lanes)
    for rows, columns, depth, lanes in [
        ((16, 2), (8, 2), 16, 1),
        ((16, 2), (8, 1), 16, 1),
        ((16, 1), (8, 3), 16, 1),
        ((16, 1), (8, 2), 16, 1),
        ((16, 1), (8, 1), 16, 1),
        ((32, 1), (4, 3), 16, 1),
        ((32, 1), (4, 1), 16, 1),
        ((16, 1), (8, 1), 32, 2),
        ((8, 2), (8, 1), 32, 2),
        ((8, 1), (8, 1), 32, 2),
        ((8, 1), (8, 1), 32, 4),
        ((4, 1), (8, 1), 64, 8),
        ((4, 1), (4, 1), 64, 16),
    ]
]


# One processor of an H100.
_REGISTERS, _SHARED_BYTES, _WARPS_PER_CYCLE = 65536, 228_000, 4
# The rest is fitted to the times that benchmarks/gpu_tiles.py takes.
# What a load costs, counted in products, and the cycles that a turn waits for memory.
_THROUGH_PANELS, _DIRECTLY = (18, 590), (10, 470)
# The cycles of a lone thread for an instruction, for a result, and for each doubling of its lanes.
_INSTRUCTION_CYCLES, _ENDING_CYCLES, _COMBINING_CYCLES = 0.83, 30, 155


class _Work(NamedTuple):
    """What a schedule does. Its loop's turns are counted for one thread."""

    groups: int
    threads: int
    registers: int
    shared_bytes: int
    turns: int
    products: int
    loads: int
    sums: int


def candidates(nest: Nest, contraction: Contraction, target: Target) -> Iterator[Tiling | Panels]:
    if contraction.depth >= 8:
        yield from (p for p in PANELS if p.shared_bytes <= target.shared_bytes)
    row, column = contraction.rows.axes[-1], contraction.columns.axes[-1]
    over = contraction.reduction.attr.over
    for height, width, lanes in itertools.product((1, 2, 4, 8), (1, 4), (1, 4, 8, 16, 32)):
        is_narrow = (
            width == 1 and column.extent >= QUAD and not contraction.columns.runs_along_depth
        )
        if height > row.extent or width > column.extent or is_narrow:
            continue
        if lanes == 1 or lanes * run_length(over, lanes) <= contraction.depth:
            sizes = dict.fromkeys(nest.axes, 1) | {row: height, column: width}
            threads = min(max(4 * WARP, 8 * lanes), MAX_THREADS)
            yield Tiling(tuple(sizes.values()), threads, lanes, width == 1 and lanes > 1)


def _loads_per_quad(operand: Operand, contraction: Contraction) -> int:
    along = contraction.reduction.attr.over if operand.runs_along_depth else operand.axes
    return 1 if along[-1].extent % QUAD == 0 else QUAD


def _work_of(nest: Nest, contraction: Contraction, option: Tiling | Panels) -> _Work:
    operands = (contraction.rows, contraction.columns)
    if isinstance(option, Panels):
        steps, sides = option.depth // option.lanes, (option.rows, option.columns)
        loads = sum(
            ceil_div(side.lines * option.depth // QUAD, option.threads)
            * _loads_per_quad(operand, contraction)
            for side, operand in zip(sides, operands, strict=True)
        )
        return _Work(
            groups=contraction.batches * math.prod(option.counts(contraction)),
            threads=option.threads,
            registers=min(48 + 3 * option.sums // 2, 255),
            shared_bytes=option.shared_bytes,
            turns=ceil_div(contraction.depth, option.depth),
            products=option.sums * steps,
            loads=loads,
            sums=option.sums,
        )
    sizes = dict(zip(nest.axes, option.sizes, strict=True))
    sums = math.prod(option.sizes)
    steps = run_length(contraction.reduction.attr.over, option.lanes)
    quads = [ceil_div(sizes[operand.axes[-1]] * steps, QUAD) for operand in operands]
    return _Work(
        groups=ceil_div(math.prod(option.counts(nest)) * option.lanes, option.threads),
        threads=option.threads,
        registers=32 + 2 * sums,
        shared_bytes=4 * option.threads * sums * (option.lanes > 1),
        turns=ceil_div(contraction.depth, steps * option.lanes),
        products=sums * steps,
        loads=sum(
            n * _loads_per_quad(o, contraction) for n, o in zip(quads, operands, strict=True)
        ),
        sums=sums,
    )


def estimate(
    nest: Nest, contraction: Contraction, option: Tiling | Panels, target: Target
) -> float:
    work = _work_of(nest, contraction, option)
    load_cost, latency = _THROUGH_PANELS if isinstance(option, Panels) else _DIRECTLY
    turn = work.products + load_cost * work.loads
    queued = ceil_div(work.groups, target.processors)
    fitting = min(
        _REGISTERS // (work.registers * work.threads), _SHARED_BYTES // (work.shared_bytes + 1024)
    )
    # A processor is bound by its arithmetic when it has many workgroups, and by waiting when few.
    issuing = queued * ceil_div(work.threads, WARP) / _WARPS_PER_CYCLE * work.turns * turn
    ending = _ENDING_CYCLES * work.sums + _COMBINING_CYCLES * math.log2(option.lanes)
    alone = work.turns * (_INSTRUCTION_CYCLES * turn + latency) + ending
    return math.hypot(issuing, max(queued / max(fitting, 1), 1) * alone)
