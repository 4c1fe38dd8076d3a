"""The schedule of contractions: a workgroup passes panels of both operands through shared memory.

Matrix products, convolutions and their gradients differ only in how an operand is addressed.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytfjs.backends.gpu.accesses import addresses_in
from pytfjs.backends.gpu.reducing import Lanes, Total, combination
from pytfjs.backends.gpu.shader import QUAD, Grid, Shader, counter_to, in_run, loop, when
from pytfjs.backends.gpu.tiles import body_at
from pytfjs.compiler.fusion import guarded
from pytfjs.compiler.index import Index, as_index, least, unravel
from pytfjs.compiler.nest import Nest
from pytfjs.compiler.reductions import outermost_reductions
from pytfjs.compiler.scalar import Scalar, accumulate, load
from pytfjs.compiler.statements import (
    Assign,
    Barrier,
    Slot,
    Statement,
    Store,
    local,
    map_terms,
    terms_in,
)
from pytfjs.compiler.terms import Substitution, replaced
from pytfjs.core.shapes import ceil_div

# Shared memory serves so many quads at once, if their addresses differ modulo this.
_BANKS = 8


def _extents(variables: Sequence[Index]) -> tuple[int, ...]:
    return tuple(variable.extent for variable in variables)


class Operand(NamedTuple):
    value: Scalar
    # The axes that only this operand depends on. Together they number its lines.
    axes: tuple[Index, ...]
    # Whether neighbours in memory are steps of the sum, and not lines.
    runs_along_depth: bool

    @property
    def lines(self) -> int:
        return math.prod(_extents(self.axes))

    def index_at(self, line: Index) -> dict[Index, Index]:
        """Its axes at a line, or at an earlier one if there is no such line."""
        index = unravel(least(line, self.lines - 1), _extents(self.axes))
        return dict(zip(self.axes, index, strict=True))

    def index_in_quad(self, quad: Index, part: int) -> dict[Index, Index]:
        """The same for line `quad * 4 + part`, keeping a quad together where that is possible."""
        if self.axes[-1].extent % QUAD:
            return self.index_at(quad * QUAD + part)
        index = in_run(least(quad, self.lines // QUAD - 1), QUAD, part, _extents(self.axes))
        return dict(zip(self.axes, index, strict=True))


class Contraction(NamedTuple):
    """A nest seen as a batch of matrix products. The columns hold its last axis."""

    reduction: Scalar
    batch: tuple[Index, ...]
    rows: Operand
    columns: Operand

    @property
    def depth(self) -> int:
        return math.prod(_extents(self.reduction.attr.over))

    @property
    def batches(self) -> int:
        return math.prod(_extents(self.batch))


def as_contraction(nest: Nest) -> Contraction | None:
    reductions = outermost_reductions(terms_in(nest.body))
    if len(reductions) != 1 or not nest.is_pure:
        return None
    (reduction,) = reductions
    if reduction.attr.kind != "dot" or outermost_reductions(reduction.args):
        return None
    operands = []
    for value, other in (reduction.args, reduction.args[::-1]):
        own = value.variables - other.variables
        axes = tuple(axis for axis in nest.axes if axis in own and axis.extent > 1)
        if not axes:
            return None
        along_lines = any(address.stride(axes[-1]) == 1 for address in addresses_in(value))
        operands.append(Operand(value, axes, not along_lines))
    order = {axis: position for position, axis in enumerate(nest.axes)}
    rows, columns = sorted(operands, key=lambda operand: order[operand.axes[-1]])
    taken = {*rows.axes, *columns.axes}
    return Contraction(reduction, tuple(a for a in nest.axes if a not in taken), rows, columns)


class Side(NamedTuple):
    """How a workgroup covers the rows, or the columns."""

    threads: int
    quads: int  # of each thread

    @property
    def lines(self) -> int:
        return self.threads * self.quads * QUAD


class Panels(NamedTuple):
    rows: Side
    columns: Side
    # The steps of the sum in one panel.
    depth: int
    # The threads that share those steps. Several keep the device busy when the result is small.
    lanes: int = 1

    @property
    def threads(self) -> int:
        return self.rows.threads * self.columns.threads * self.lanes

    @property
    def sums(self) -> int:
        """Of each thread."""
        return self.rows.quads * self.columns.quads * QUAD * QUAD

    @property
    def shared_bytes(self) -> int:
        panels = (self.rows.lines + self.columns.lines + 2 * _padding(self.depth)) * self.depth
        return 4 * (2 * panels + (self.threads * self.sums if self.lanes > 1 else 0))

    def counts(self, contraction: Contraction) -> tuple[int, int]:
        """The number of workgroups down and across one product."""
        down = ceil_div(contraction.rows.lines, self.rows.lines)
        return down, ceil_div(contraction.columns.lines, self.columns.lines)

    def schedule(self, nest: Nest) -> Shader:
        contraction = as_contraction(nest)
        assert contraction is not None
        return _Product(nest, contraction, self).shader()


def _padding(depth: int) -> int:
    """The quads between a panel's rows that keep the threads which fill it on different banks."""
    return max(_BANKS * QUAD // depth, 1)


class _Panel:
    """One operand's share of shared memory. There are two copies: one fills while one is read.

    Its quads lie as the operand's do, so that neither filling nor reading it has to transpose.
    """

    def __init__(
        self, operand: Operand, side: Side, block: Index, depth: int, copies: int, number: int
    ) -> None:
        self.operand, self._side, self._depth = operand, side, depth
        self._width = side.lines // QUAD
        self._first_quad = block * self._width
        self._pitch = side.lines + (_padding(depth) if operand.runs_along_depth else 0)
        self._size = self._pitch * depth
        self._slot = Slot(number, operand.value.dtype, True, shared_size=copies * self._size)

    def _address(self, copy: Index, quad: Index, line: int, run: Index, step: int) -> Index:
        """Of line `quad * 4 + line` at step `run * 4 + step`."""
        if self.operand.runs_along_depth:
            within = (run * self._pitch + line * self._width + quad) * QUAD + step
        else:
            within = ((run * QUAD + step) * self._width + quad) * QUAD + line
        return copy * self._size + within

    def own_lines(self, thread: Index) -> list[tuple[Index, int]]:
        """A thread's quads are spread out, so that its neighbours' lie next to them."""
        quads = (thread + turn * self._side.threads for turn in range(self._side.quads))
        return list(itertools.product(quads, range(QUAD)))

    def read(self, copy: Index, line: tuple[Index, int], run: Index, step: int) -> Scalar:
        return load(self._slot, (self._address(copy, *line, run, step),))

    def place(self, quad: Index, line: int) -> tuple[dict[Index, Index], Scalar]:
        """The operand's axes at a line of the panel, and whether the operand has that line."""
        quad += self._first_quad
        return self.operand.index_in_quad(quad, line), quad * QUAD + line < self.operand.lines

    def fill(
        self, grid: Grid, turn: Index, over: Sequence[Index], batch: Substitution
    ) -> tuple[list[Statement], list[Statement]]:
        """Statements that fetch a thread's part of a panel, and those that then store it."""
        fetches: list[Statement] = []
        stores: list[Statement] = []
        runs, extents, copy = self._depth // QUAD, _extents(over), turn % 2
        operand, threads = batch(self.operand.value), grid.thread.extent
        for first in range(0, self._width * self._depth, threads):
            number = grid.thread + first
            exists = number < self._width * self._depth
            for part in range(QUAD):
                if self.operand.runs_along_depth:
                    row, run = number // runs, number % runs
                    line = row % self._width * QUAD + row // self._width
                    index = self.operand.index_at(self._first_quad * QUAD + line)
                    position = in_run(turn * runs + run, QUAD, part, extents)
                    step = (turn * runs + run) * QUAD + part
                    address = (run * self._pitch + row) * QUAD + part
                else:
                    index = self.operand.index_in_quad(
                        self._first_quad + number % self._width, part
                    )
                    step = turn * self._depth + number // self._width
                    position = unravel(step, extents)
                    address = number * QUAD + part
                value = Substitution(index | dict(zip(over, position, strict=True)))(operand)
                held = local(value.dtype)
                fetches.append(Assign(held, guarded(value, exists & (step < math.prod(extents)))))
                stores.append(Store(self._slot, (copy * self._size + address,), held, exists))
        return fetches, stores


class _Product:
    def __init__(self, nest: Nest, contraction: Contraction, panels: Panels) -> None:
        self._nest, self._contraction, self._depth = nest, contraction, panels.depth
        shape = (*_extents(contraction.batch), *panels.counts(contraction))
        self._grid = Grid.of(math.prod(shape), panels.threads)
        *batch, down, across = unravel(self._grid.group, shape)
        self._batch = dict(zip(contraction.batch, batch, strict=True))
        self._turns = ceil_div(contraction.depth, panels.depth)
        self._numbers = itertools.count(len(nest.slots))
        depth, copies = panels.depth, min(self._turns, 2)
        self._left = _Panel(contraction.rows, panels.rows, down, depth, copies, next(self._numbers))
        self._right = _Panel(
            contraction.columns, panels.columns, across, depth, copies, next(self._numbers)
        )
        self._lanes = Lanes.of(self._grid.thread, panels.lanes)
        self._rows = self._left.own_lines(self._lanes.item // panels.columns.threads)
        self._columns = self._right.own_lines(self._lanes.item % panels.columns.threads)
        self._totals = [Total.of(contraction.reduction) for _ in range(panels.sums)]

    def shader(self) -> Shader:
        body: list[Statement] = [total.start() for total in self._totals]
        fetches, stores = self._fill(as_index(0))
        body += [*fetches, *stores]
        if self._turns > 1:
            # The next panels are on their way from memory while these are multiplied. With the
            # barrier after them, no compiler can put the fetches off until they are needed.
            turn = counter_to(self._turns - 1)
            fetches, stores = self._fill(turn + 1)
            body += loop(turn, [*fetches, Barrier(), *self._multiply(turn), *stores])
        body += [Barrier(), *self._multiply(as_index(self._turns - 1))]
        body += combination(self._totals, self._lanes, self._numbers)
        body += when(self._lanes.lane < 1, list(self._ending()))
        return Shader(self._grid, tuple(body))

    def _fill(self, turn: Index) -> tuple[list[Statement], list[Statement]]:
        over, batch = self._contraction.reduction.attr.over, Substitution(self._batch)
        left_fetches, left_stores = self._left.fill(self._grid, turn, over, batch)
        right_fetches, right_stores = self._right.fill(self._grid, turn, over, batch)
        return left_fetches + right_fetches, left_stores + right_stores

    def _multiply(self, turn: Index) -> Sequence[Statement]:
        depth = self._depth
        if turn.is_constant:
            depth = min(depth, self._contraction.depth - turn.offset * depth)
        counter = counter_to(ceil_div(depth, QUAD * self._lanes.threads))
        run, copy = counter * self._lanes.threads + self._lanes.lane, turn % 2
        updates = []
        for step in range(QUAD):
            lefts = [self._left.read(copy, line, run, step) for line in self._rows]
            rights = [self._right.read(copy, line, run, step) for line in self._columns]
            pairs = zip(self._totals, itertools.product(lefts, rights), strict=True)
            updates += [
                Assign(total, accumulate("dot", total, *pair)) for (_, total), pair in pairs
            ]
        return loop(counter, updates)

    def _ending(self) -> Iterator[Statement]:
        result = local(self._contraction.reduction.dtype)
        body = map_terms(self._nest.body, replaced({self._contraction.reduction: result}))
        rows = [self._left.place(*line) for line in self._rows]
        columns = [self._right.place(*line) for line in self._columns]
        places = zip(self._totals, itertools.product(rows, columns), strict=True)
        for total, ((row, has_row), (column, has_column)) in places:
            index = self._batch | row | column
            yield from body_at(body, {result: total.local, **index}, has_row & has_column)
