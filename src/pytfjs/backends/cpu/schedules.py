"""Choose how a nest is vectorised and tiled, by an estimate of the cycles that each way takes.

Maps, reductions, windows and contractions differ in which loads a tile can share, so one search
covers them: the estimate counts the loads and the arithmetic that remain.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytfjs.backends.cpu.access import MAX_SHUFFLED_STRIDE
from pytfjs.backends.cpu.packing import RESIDENT_ELEMENTS
from pytfjs.backends.cpu.target import Target
from pytfjs.backends.cpu.tiling import Tiling
from pytfjs.compiler.index import Index, variable
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.reductions import outermost_reductions, steps_of
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.statements import (
    Assign,
    For,
    If,
    Store,
    statements_in,
    terms_in,
    varying_variables,
)
from pytfjs.compiler.terms import Rewriter, Substitution, Term, walk
from pytfjs.core.shapes import ceil_div

# Recent cores of all three kinds start about this much in a cycle.
_ARITHMETIC_PORTS, _LOAD_PORTS, _ISSUE_WIDTH = 2, 1.75, 4
_ADD_LATENCY = 5
_SLOW_OPERATIONS = {"div": 8, "sqrt": 10}
# Longer tiles gain little and cost compile time.
_MAX_TILE_OPERATIONS = 160
_MAX_ROWS = 14
# More results than this have enough independent work, and would overflow the registers.
_FEW_STORES = 2
_CACHE_WAYS = 8
_PROGRAM_LANES = 32


class Choice(NamedTuple):
    cycles: float
    tiling: Tiling
    # The operand of a contraction to copy into panels first.
    packed: Scalar | None = None


class _Access(NamedTuple):
    address: Index
    guard: Scalar
    is_store: bool = False


class _Work(NamedTuple):
    """What one element, or one step of its reduction, does."""

    accesses: list[_Access]
    operations: float


def choose(nest: Nest, steady_slots: Collection[int], target: Target) -> Choice:
    """Steady slots hold what seldom changes, and so is free to pack."""
    if not nest.is_pure:
        return _for_loop_program(nest, target)
    search = _Search(nest, steady_slots, target)
    best = min(search.choices(), key=lambda choice: choice.cycles)
    return best._replace(tiling=search.widened(best.tiling))


def _work_of(roots: Sequence[Term]) -> _Work:
    terms = [term for term in walk(roots) if isinstance(term, Scalar)]
    loads = [_Access(term.args[1], term.args[0]) for term in terms if term.op == "load"]
    free = ("load", "const", "not_negative", "and", "bitcast")
    return _Work(loads, sum(_SLOW_OPERATIONS.get(t.op, 1) for t in terms if t.op not in free))


def _lanes_for(extent: int, target: Target) -> int:
    # Three, as in a pixel, fit a register of four with cheap loads and stores.
    return extent if extent < 4 else min(target.lanes, 2 ** (extent.bit_length() - 1))


def _access_cost(access: _Access, axis: Index | None, lanes: int) -> float:
    """In plain loads."""
    stride = 0 if axis is None else access.address.stride(axis)
    is_masked = axis in access.guard.variables
    if stride is None and axis is not None and axis.extent > 8 * lanes:
        # Clamping and mirroring end near the edges, and between them tiles have their own code.
        middle = variable(2, start=axis.extent // 2)
        stride = Substitution({axis: middle})(access.address).stride(middle)
    if stride == 0 and not is_masked:
        return 1
    if stride == 1:
        masking = (16 if access.is_store else 2) if is_masked else 0
        return (2 if lanes == 3 else 1) + access.is_store + masking
    if stride and abs(stride) <= MAX_SHUFFLED_STRIDE and not is_masked and not access.is_store:
        return 2 * abs(stride)
    return lanes * (6 if is_masked else 3)


def _cycles(operations: float, loads: float) -> float:
    issue = (operations + loads + 2) / _ISSUE_WIDTH
    return max(operations / _ARITHMETIC_PORTS, loads / _LOAD_PORTS, issue)


class _Search:
    def __init__(self, nest: Nest, steady_slots: Collection[int], target: Target) -> None:
        self._nest, self._steady_slots, self._target = nest, steady_slots, target
        stores = [statement for statement in nest.body if isinstance(statement, Store)]
        reductions = outermost_reductions(terms_in(stores))
        # Only the longest reduction shapes the tile; any other is tiled along with it.
        self._reduction = max(reductions, key=steps_of, default=None)
        self._is_alone = len(reductions) == 1
        leaves: dict[Term, Term] = {r: Scalar("const", (), (0,), r.dtype) for r in reductions}
        values = [Rewriter(lambda term: term, leaves)(store.value) for store in stores]
        self._outer = _work_of(values)
        self._outer.accesses.extend(_Access(s.position[0], s.guard, True) for s in stores)

    def choices(self) -> Iterator[Choice]:
        axes = [axis for axis in self._nest.axes if axis.extent > 1]
        reduction = self._reduction
        stored = self._outer.accesses[-1].address
        by_stride = sorted(axes, key=lambda axis: abs(stored.stride(axis) or 2**31))
        if reduction is None:
            yield self._map_choice(Tiling())
            for axis in by_stride[:3]:
                yield from map(self._map_choice, self._vector_tilings(axis, 4))
            return
        yield from self._reduction_choices(Tiling(), None, None)
        for axis in by_stride[:2]:
            others: list[Index | None] = [other for other in by_stride if other is not axis]
            packed = self._operand_to_pack(axis)
            for tiling in self._vector_tilings(axis, 8):
                for rows_axis in others[:2] or [None]:
                    yield from self._reduction_choices(tiling, rows_axis, packed)
        counter = reduction.attr.over[-1]
        if counter.extent >= 4 and self._is_alone and not outermost_reductions(reduction.args):
            lanes = _lanes_for(counter.extent, self._target)
            for chains in (1, 2, 4):
                for columns in range(1, min(by_stride[0].extent, 4) + 1) if axes else [1]:
                    sizes = {counter: chains * lanes} | dict.fromkeys(by_stride[:1], columns)
                    if chains * lanes <= counter.extent:
                        rows_axis = by_stride[1] if len(axes) > 1 else None
                        tiling = Tiling(counter, lanes, sizes)
                        yield from self._reduction_choices(tiling, rows_axis, None)

    def _vector_tilings(self, axis: Index, most: int) -> Iterator[Tiling]:
        lanes = _lanes_for(axis.extent, self._target)
        for vectors in range(1, min(most, ceil_div(axis.extent, lanes)) + 1):
            if (
                vectors <= (2 if len(self._nest.body) <= _FEW_STORES else 1)
                or vectors * self._outer.operations <= _MAX_TILE_OPERATIONS
            ):
                yield Tiling(axis, lanes, {axis: min(vectors * lanes, axis.extent)})

    def _tiles(self, tiling: Tiling) -> int:
        return math.prod(ceil_div(axis.extent, tiling.size(axis)) for axis in self._nest.axes)

    def _outer_cycles(self, tiling: Tiling, copies: int) -> float:
        axis = tiling.vector_axis
        loads = sum(_access_cost(access, axis, tiling.lanes) for access in self._outer.accesses)
        return _cycles(self._outer.operations * copies, loads * copies) + 1

    def _map_choice(self, tiling: Tiling) -> Choice:
        copies = ceil_div(math.prod(tiling.sizes.values()), tiling.lanes)
        return Choice(self._tiles(tiling) * self._outer_cycles(tiling, copies), tiling)

    def widened(self, tiling: Tiling) -> Tiling:
        """LLVM splits one wide vector into interleaved ones, whose latencies then overlap."""
        axis, reduction = tiling.vector_axis, self._reduction
        if axis is None or axis not in set(self._nest.axes) or len(self._nest.body) > _FEW_STORES:
            return tiling
        if reduction is not None and (reduction.attr.kind == "dot" or self._outer.operations < 40):
            return tiling
        factors = (
            n
            for n in ((4, 2) if reduction is None else (2,))
            if tiling.size(axis) % (n * tiling.lanes) == 0
        )
        return replace(tiling, lanes=next(factors, 1) * tiling.lanes)

    def _operand_to_pack(self, axis: Index) -> Scalar | None:
        reduction = self._reduction
        if reduction is None or reduction.attr.kind != "dot" or not self._is_alone:
            return None
        along: list[Scalar] = [arg for arg in reduction.args if axis in arg.variables]
        if len(along) != 1:
            return None
        (operand,) = along
        loads = [term for term in walk([operand]) if term.op == "load"]
        size = math.prod(counter.extent for counter in operand.variables)
        # Packing overlapping windows would multiply their memory.
        if size > 4 * sum(term.args[1].extent for term in loads):
            return None
        if all(term.attr.number in self._steady_slots for term in loads):
            return operand
        reuse = self._nest.size * steps_of(reduction) // size
        is_contiguous = operand.op == "load" and operand.args[1].stride(axis) == 1
        return operand if reuse >= (48 if is_contiguous else 6) else None

    def _packing_cycles(self, operand: Scalar, tiling: Tiling) -> float:
        if all(t.attr.number in self._steady_slots for t in walk([operand]) if t.op == "load"):
            return 0
        accesses = _work_of([operand]).accesses
        each = 2 + sum(_access_cost(a, tiling.vector_axis, tiling.lanes) for a in accesses)
        return each * math.prod(counter.extent for counter in operand.variables) / tiling.lanes

    def _reduction_choices(
        self, base: Tiling, rows_axis: Index | None, packed: Scalar | None
    ) -> Iterator[Choice]:
        """The tiling with each number of rows whose sums fit in registers."""
        reduction = self._reduction
        assert reduction is not None
        counter: Index = reduction.attr.over[-1]
        vector_axis, is_across = base.vector_axis, counter is base.vector_axis
        inner = _work_of([arg for arg in reduction.args if arg is not packed])
        base = self._with_unrolling(base, rows_axis, inner)
        steps = counter.extent if counter in base.unrolled else 1
        iterations = steps_of(reduction) // counter.extent
        if is_across:
            whole, rest = divmod(counter.extent, base.size(counter))
            # Masked steps are slow, and so is entering a short loop.
            iterations *= whole + 3 * ceil_div(rest, base.lanes) + (whole > 1)
        else:
            iterations *= counter.extent // steps
        packing = 0 if packed is None else self._packing_cycles(packed, base)
        counts = {axis: len(base.offsets(axis)) for axis in base.sizes}
        columns = math.prod(counts.values())
        costs = [_access_cost(access, vector_axis, base.lanes) for access in inner.accesses]
        # A vector that is not packed is new to the first-level cache about as often as not, and
        # in a long loop that jumps between rows the processor does not see it coming.
        for number, (address, *_) in enumerate(inner.accesses):
            jumps = steps == 1 and not is_across and (address.stride(counter) or 0) > 8 * base.lanes
            costs[number] += (2.5 if jumps else 1) if vector_axis in address.variables else 0
        moving = [access.address.variables for access in inner.accesses]
        if packed is not None:
            is_resident = steps_of(reduction) * columns * base.lanes <= RESIDENT_ELEMENTS
            cost = 1 if is_resident else base.lanes / 3
            costs, moving = [*costs, cost], [*moving, packed.variables]
        widths = [math.prod(n for axis, n in counts.items() if axis in v) for v in moving]
        slides = [self._slide(access, rows_axis, counter) for access in inner.accesses]
        held = sum(w for w, v in zip(widths, moving, strict=True) if rows_axis not in v)
        shares_loads = held > 0 or base.slide
        spare = 1 + ((steps + 1) * columns if base.slide else held) + min(inner.operations, 3)
        for rows in (
            range(1, min(rows_axis.extent, _MAX_ROWS) + 1) if rows_axis is not None else [1]
        ):
            sums = rows * columns
            too_long = (
                sums * (self._outer.operations + inner.operations * steps)
                > 4 * _MAX_TILE_OPERATIONS
            )
            if sums > 1 and (sums + spare > self._target.registers or too_long):
                return
            loads = 0.0
            for cost, width, variables, slide in zip(
                costs, widths, moving, [*slides, 0], strict=False
            ):
                copies = rows * steps if rows_axis in variables else steps
                if base.slide and slide:
                    copies = min(copies, (rows - 1) * slide + steps)
                loads += cost * width * copies
            step = _cycles(sums * steps * (1 + inner.operations), loads)
            # Sums wait for their last step, unless the loop is so short that tiles overlap in time.
            step = max(step, _ADD_LATENCY * steps * min(iterations / 6, 1))
            if not base.slide:
                step *= 1 + 0.01 * max(rows - _CACHE_WAYS, 0)  # so many rows evict each other
            finish = self._outer_cycles(base, sums) + (4 * sums if is_across else 0)
            # Rows that share no load only add streams for the prefetcher to follow.
            finish += 0 if shares_loads else 8 * (rows - 1)
            tiling = replace(
                base, sizes=base.sizes | ({} if rows_axis is None else {rows_axis: rows})
            )
            cycles = self._tiles(tiling) * (iterations * step + finish + 8)
            yield Choice(cycles + packing, tiling, packed)

    @staticmethod
    def _slide(access: _Access, rows_axis: Index | None, counter: Index) -> int:
        """By how many steps of the counter one row moves the window; 0 if it is no window."""
        row = None if rows_axis is None else access.address.stride(rows_axis)
        step = access.address.stride(counter)
        if not row or not step or row % step or not 0 < row // step < counter.extent:
            return 0
        return row // step

    def _with_unrolling(self, tiling: Tiling, rows_axis: Index | None, inner: _Work) -> Tiling:
        assert self._reduction is not None
        over = self._reduction.attr.over
        counter = over[-1]
        if counter is tiling.vector_axis:
            return tiling
        slides = (self._slide(access, rows_axis, counter) for access in inner.accesses)
        slide = max(slides, default=0) if counter.extent <= 7 else 0
        is_contraction = self._reduction.attr.kind == "dot"
        if steps_of(self._reduction) * (1 + inner.operations) <= (9 if is_contraction else 70):
            unrolled = frozenset(over)
        else:
            unrolled = frozenset([counter] if slide or counter.extent <= 4 else [])
        return replace(tiling, unrolled=unrolled, slide=slide)


def _for_loop_program(nest: Nest, target: Target) -> Choice:
    """Vectors along the last axis, if all lanes take the same branches."""
    cycles = float(nest.size * _statement_cycles(nest.body))
    if not nest.axes:
        return Choice(cycles, Tiling())
    axis = nest.axes[-1]
    # Lanes that divide the axis need no mask, and wide ones use whole cache lines.
    even = max(n for n in range(1, _PROGRAM_LANES + 1) if axis.extent % n == 0)
    lanes = even if even >= min(target.lanes, axis.extent) else 2 * target.lanes
    lanes = lanes if lanes <= axis.extent else target.lanes
    varying = varying_variables(nest.body, axis)
    for statement in statements_in(nest.body):
        if isinstance(statement, Store):
            fits = statement.position[0].stride(axis) == 1 and not statement.atomic_add
        elif isinstance(statement, For | If):
            header = terms_in([statement._replace(body=())])
            fits = all(varying.isdisjoint(term.variables) for term in header)
        else:
            fits = True
        if not fits or lanes == 1:
            return Choice(cycles, Tiling())
    return Choice(cycles / min(lanes, target.lanes), Tiling(axis, lanes, {axis: lanes}))


def _statement_cycles(block: Sequence[object]) -> int:
    total = 0
    for statement in block:
        if isinstance(statement, For):
            total += statement.variable.extent * _statement_cycles(statement.body)
        elif isinstance(statement, If):
            total += _statement_cycles(statement.body)
        elif isinstance(statement, Store | Assign):
            total += 2 + sum(map(steps_of, outermost_reductions([statement.value])))
    return total
