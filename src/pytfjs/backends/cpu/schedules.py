"""Choose how a nest is vectorised and tiled: the way with the lowest estimate of cycles.

Maps, reductions, windows and contractions differ only in which loads a tile can share, so one
search covers them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from pytfjs.backends.cpu.costs import ReductionLoop, Work, packing_cycles, statement_cycles, work_of
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.tiles import Tiling
from pytfjs.compiler.index import Index
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.reductions import outermost_reductions, steps_of
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.statements import For, If, Store, statements_in, terms_in, varying_variables
from pytfjs.compiler.terms import Term, replaced, walk
from pytfjs.core.shapes import ceil_div

# Longer tiles gain little and cost compile time.
_MAX_MAP_OPERATIONS, _MAX_TILE_OPERATIONS = 160, 640
_MAX_ROWS = 14
_MAX_SLIDING_TAPS = 7
# More results than this have enough independent work, and would overflow the registers.
_FEW_STORES = 2
# An epilogue this long waits on its own results more than on its loads.
_LONG_EPILOGUE = 40
_PROGRAM_LANES = 32


class Choice(NamedTuple):
    cycles: float
    tiling: Tiling
    # The operand of a contraction to copy into panels first.
    packed: Scalar | None = None


def choose(nest: Nest, steady_slots: Collection[int], target: Target) -> Choice:
    """Steady slots hold what seldom changes, and so is free to pack."""
    if not nest.is_pure:
        return _for_loop_program(nest, target)
    return _Search(nest, steady_slots, target).best()


class _Search:
    def __init__(self, nest: Nest, steady_slots: Collection[int], target: Target) -> None:
        self._nest, self._steady_slots, self._target = nest, steady_slots, target
        stores = [statement for statement in nest.body if isinstance(statement, Store)]
        self._has_few_stores = len(stores) <= _FEW_STORES
        self._reductions = outermost_reductions(terms_in(stores))
        holes: dict[Term, Term] = {r: Scalar("const", (), (0,), r.dtype) for r in self._reductions}
        without_reductions = replaced(holes)
        self._outer = work_of([without_reductions(store.value) for store in stores], stores)
        # The axes that can be tiled, from the one along which results lie closest in memory.
        self._axes = sorted(
            (axis for axis in nest.axes if axis.extent > 1),
            key=lambda axis: abs(stores[-1].position[0].stride(axis) or math.inf),
        )

    def best(self) -> Choice:
        # Only the longest reduction shapes the tile; any other is tiled along with it.
        reduction = max(self._reductions, key=steps_of, default=None)
        choices = self._map_choices() if reduction is None else self._reduction_choices(reduction)
        best = min(choices, key=lambda choice: choice.cycles)
        if reduction is None:
            return best._replace(tiling=self._widened(best.tiling, (4, 2)))
        if reduction.attr.kind != "dot" and self._outer.operations >= _LONG_EPILOGUE:
            return best._replace(tiling=self._widened(best.tiling, (2,)))
        return best

    def _widened(self, tiling: Tiling, factors: tuple[int, ...]) -> Tiling:
        """LLVM splits one wide vector into interleaved ones, whose latencies then overlap."""
        axis = tiling.vector_axis
        if axis is None or axis not in set(self._axes) or not self._has_few_stores:
            return tiling
        fitting = (n for n in factors if tiling.size(axis) % (n * tiling.lanes) == 0)
        return replace(tiling, lanes=next(fitting, 1) * tiling.lanes)

    def _tiles(self, tiling: Tiling) -> int:
        return math.prod(ceil_div(axis.extent, tiling.size(axis)) for axis in self._axes)

    def _lanes_for(self, axis: Index) -> int:
        # Three, as in a pixel, fit a register of four with cheap loads and stores.
        power_of_two = 1 << (axis.extent.bit_length() - 1)
        return axis.extent if axis.extent < 4 else min(self._target.lanes, power_of_two)

    def _vectors_along(self, axis: Index, most: int) -> Iterator[Tiling]:
        lanes = self._lanes_for(axis)
        affordable = max(
            _MAX_MAP_OPERATIONS // (self._outer.operations or 1), 1 + self._has_few_stores
        )
        for vectors in range(1, int(min(most, affordable, ceil_div(axis.extent, lanes))) + 1):
            yield Tiling(axis, lanes, {axis: min(vectors * lanes, axis.extent)})

    def _map_choices(self) -> Iterator[Choice]:
        vectorised = (self._vectors_along(axis, 4) for axis in self._axes[:3])
        for tiling in itertools.chain([Tiling()], *vectorised):
            copies = ceil_div(math.prod(tiling.sizes.values()), tiling.lanes)
            yield Choice(self._tiles(tiling) * self._outer.cycles(tiling, copies), tiling)

    def _reduction_choices(self, reduction: Scalar) -> Iterator[Choice]:
        yield from self._with_rows(reduction, Tiling(), None, None)
        for axis in self._axes[:2]:
            others: list[Index | None] = [other for other in self._axes if other is not axis]
            packed = self._operand_to_pack(reduction, axis)
            for tiling in self._vectors_along(axis, 8):
                for rows_axis in others[:2] or [None]:
                    yield from self._with_rows(reduction, tiling, rows_axis, packed)
        rows_axis = self._axes[1] if len(self._axes) > 1 else None
        for tiling in self._vectors_along_counter(reduction):
            yield from self._with_rows(reduction, tiling, rows_axis, None)

    def _vectors_along_counter(self, reduction: Scalar) -> Iterator[Tiling]:
        counter = reduction.attr.over[-1]
        if counter.extent < 4 or len(self._reductions) > 1 or outermost_reductions(reduction.args):
            return
        lanes, first = self._lanes_for(counter), self._axes[:1]
        most_columns = min(first[0].extent, 4) if first else 1
        for chains, columns in itertools.product((1, 2, 4), range(1, most_columns + 1)):
            if chains * lanes <= counter.extent:
                yield Tiling(
                    counter, lanes, {counter: chains * lanes} | dict.fromkeys(first, columns)
                )

    def _is_steady(self, operand: Scalar) -> bool:
        return all(t.attr.number in self._steady_slots for t in walk([operand]) if t.op == "load")

    def _operand_to_pack(self, reduction: Scalar, axis: Index) -> Scalar | None:
        along: list[Scalar] = [arg for arg in reduction.args if axis in arg.variables]
        if reduction.attr.kind != "dot" or len(self._reductions) > 1 or len(along) != 1:
            return None
        (operand,) = along
        size = math.prod(counter.extent for counter in operand.variables)
        # Packing overlapping windows would multiply their memory.
        if size > 4 * sum(access.address.extent for access in work_of(along).accesses):
            return None
        reuse = self._nest.size * steps_of(reduction) // size
        is_contiguous = operand.op == "load" and operand.args[1].stride(axis) == 1
        is_worthwhile = self._is_steady(operand) or reuse >= (48 if is_contiguous else 6)
        return operand if is_worthwhile else None

    def _with_rows(
        self, reduction: Scalar, base: Tiling, rows_axis: Index | None, packed: Scalar | None
    ) -> Iterator[Choice]:
        """The tiling with each number of rows whose sums fit in registers."""
        inner = work_of([arg for arg in reduction.args if arg is not packed])
        base = _with_unrolling(base, reduction, rows_axis, inner)
        loop = ReductionLoop(reduction, inner, base, rows_axis, packed)
        packing = 0 if packed is None or self._is_steady(packed) else packing_cycles(packed, base)
        # Shuffled and gathered loads take LLVM far longer to compile than plain ones.
        shuffles = sum(2 * cost for access in inner.accesses if (cost := access.cost(base)) >= 4)
        steps = math.prod(counter.extent for counter in base.unrolled)
        operations = self._outer.operations + (inner.operations + shuffles) * steps
        for rows in range(1, (1 if rows_axis is None else min(rows_axis.extent, _MAX_ROWS)) + 1):
            sums = rows * loop.sums_in_a_row
            fits = loop.registers(rows) <= self._target.registers
            if sums > 1 and (not fits or sums * operations > _MAX_TILE_OPERATIONS):
                return
            tiling = (
                base if rows_axis is None else replace(base, sizes=base.sizes | {rows_axis: rows})
            )
            each = loop.cycles(rows) + self._outer.cycles(base, sums)
            yield Choice(self._tiles(tiling) * each + packing, tiling, packed)


def _with_unrolling(
    tiling: Tiling, reduction: Scalar, rows_axis: Index | None, work: Work
) -> Tiling:
    kind, over = reduction.attr
    counter = over[-1]
    if counter is tiling.vector_axis:
        return tiling
    slides = (access.slide(rows_axis, counter) for access in work.accesses)
    slide = max(slides, default=0) if counter.extent <= _MAX_SLIDING_TAPS else 0
    if steps_of(reduction) * (1 + work.operations) <= (9 if kind == "dot" else 70):
        unrolled = frozenset(over)
    else:
        unrolled = frozenset([counter] if slide or counter.extent <= 4 else [])
    return replace(tiling, unrolled=unrolled, slide=slide)


def _for_loop_program(nest: Nest, target: Target) -> Choice:
    """Vectors along the last axis, if all lanes take the same branches and store side by side."""
    cycles = nest.size * statement_cycles(nest.body)
    if not nest.axes or nest.axes[-1].extent == 1:
        return Choice(cycles, Tiling())
    axis = nest.axes[-1]
    varying = varying_variables(nest.body, axis)
    for statement in statements_in(nest.body):
        if isinstance(statement, For | If):
            header = terms_in([statement._replace(body=())])
            if any(not varying.isdisjoint(term.variables) for term in header):
                return Choice(cycles, Tiling())
        elif isinstance(statement, Store) and (
            statement.atomic_add or statement.position[0].stride(axis) != 1
        ):
            return Choice(cycles, Tiling())
    # Lanes that divide the axis need no mask, and wide ones use whole cache lines.
    lanes = max(n for n in range(1, _PROGRAM_LANES + 1) if axis.extent % n == 0)
    if lanes < min(target.lanes, axis.extent):
        lanes = 2 * target.lanes
    return Choice(cycles / min(lanes, target.lanes), Tiling(axis, lanes, {axis: lanes}))
