"""Estimates of the cycles that a tile takes, from the loads and the arithmetic left in it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytfjs.backends.cpu.access import MAX_SHUFFLED_STRIDE
from pytfjs.backends.cpu.packing import RESIDENT_ELEMENTS
from pytfjs.backends.cpu.tiles import Tiling
from pytfjs.compiler.index import Index, variable
from pytfjs.compiler.reductions import steps_of
from pytfjs.compiler.scalar import Scalar
from pytfjs.compiler.statements import Assign, For, If, Statement, Store
from pytfjs.compiler.terms import Substitution, Term, walk
from pytfjs.core.shapes import ceil_div

# Recent cores of all three kinds start about this much in a cycle.
_ARITHMETIC_PORTS, _LOAD_PORTS, _ISSUE_WIDTH = 2, 1.75, 4
_ADD_LATENCY = 5
_CACHE_WAYS = 8
_OPERATION_COSTS = {"div": 8, "sqrt": 10}
_FREE_OPERATIONS = ("load", "const", "not_negative", "and", "bitcast")


class Access(NamedTuple):
    address: Index
    guard: Scalar
    is_store: bool = False

    def cost(self, tiling: Tiling) -> float:
        """Of one vector, in plain loads."""
        axis, lanes = tiling.vector_axis, tiling.lanes
        stride = 0 if axis is None else self.address.stride(axis)
        is_masked = axis in self.guard.variables
        if stride is None and axis is not None and axis.extent > 8 * lanes:
            # Clamping and mirroring end near the edges, and tiles between have their own code.
            middle = variable(2, start=axis.extent // 2)
            stride = Substitution({axis: middle})(self.address).stride(middle)
        if stride == 0 and not is_masked:
            return 1
        if stride == 1:
            masking = (16 if self.is_store else 2) if is_masked else 0
            return (2 if lanes == 3 else 1) + self.is_store + masking
        if stride and abs(stride) <= MAX_SHUFFLED_STRIDE and not is_masked and not self.is_store:
            return 2 * abs(stride)
        return lanes * (6 if is_masked else 3)

    def slide(self, rows_axis: Index | None, counter: Index) -> int:
        """By how many steps of the counter one row moves the window; 0 if it is no window."""
        row = None if rows_axis is None else self.address.stride(rows_axis)
        step = self.address.stride(counter)
        if not row or not step or row % step or not 0 < row // step < counter.extent:
            return 0
        return row // step


class Work(NamedTuple):
    """What one element does, or one step of its reduction."""

    accesses: list[Access]
    operations: float

    def cycles(self, tiling: Tiling, copies: int) -> float:
        loads = sum(access.cost(tiling) for access in self.accesses)
        return _cycles(self.operations * copies, loads * copies) + 1


def work_of(roots: Sequence[Term], stores: Sequence[Store] = ()) -> Work:
    terms = [term for term in walk(roots) if isinstance(term, Scalar)]
    accesses = [Access(term.args[1], term.args[0]) for term in terms if term.op == "load"]
    accesses += [Access(store.position[0], store.guard, is_store=True) for store in stores]
    costs = (_OPERATION_COSTS.get(t.op, 1) for t in terms if t.op not in _FREE_OPERATIONS)
    return Work(accesses, sum(costs))


def _cycles(operations: float, loads: float) -> float:
    issue = (operations + loads + 2) / _ISSUE_WIDTH
    return max(operations / _ARITHMETIC_PORTS, loads / _LOAD_PORTS, issue)


def packing_cycles(operand: Scalar, tiling: Tiling) -> float:
    each = 2 + sum(access.cost(tiling) for access in work_of([operand]).accesses)
    return each * math.prod(counter.extent for counter in operand.variables) / tiling.lanes


class _Stream(NamedTuple):
    """One operand's loads at one step of a reduction."""

    cost: float
    vectors: int
    differs_by_row: bool
    slide: int


class ReductionLoop:
    """The loop of a tile's sums, for any number of rows along `rows_axis`."""

    def __init__(
        self,
        reduction: Scalar,
        work: Work,
        tiling: Tiling,
        rows_axis: Index | None,
        packed: Scalar | None,
    ) -> None:
        counter: Index = reduction.attr.over[-1]
        self._work, self._tiling = work, tiling
        self._is_across = counter is tiling.vector_axis
        # The steps of the innermost counter that are written out in one iteration.
        self.steps = counter.extent if counter in tiling.unrolled else 1
        self._iterations = steps_of(reduction) // self.steps
        if self._is_across:
            whole, rest = divmod(counter.extent, tiling.size(counter))
            # Masked steps are slow, and so is entering a short loop.
            turns = whole + 3 * ceil_div(rest, tiling.lanes) + (whole > 1)
            self._iterations = steps_of(reduction) // counter.extent * turns
        counts = {axis: len(tiling.offsets(axis)) for axis in tiling.sizes}
        self.sums_in_a_row = math.prod(counts.values())

        def stream(cost: float, term: Term, slide: int) -> _Stream:
            vectors = math.prod(n for axis, n in counts.items() if axis in term.variables)
            return _Stream(cost, vectors, rows_axis in term.variables, slide)

        self._streams = [
            stream(self._cost(access, counter), access.address, access.slide(rows_axis, counter))
            for access in work.accesses
        ]
        if packed is not None:
            panel = steps_of(reduction) * self.sums_in_a_row * tiling.lanes
            cost = 1 if panel <= RESIDENT_ELEMENTS else tiling.lanes / 3
            self._streams.append(stream(cost, packed, 0))
        self._held = sum(each.vectors for each in self._streams if not each.differs_by_row)

    def _cost(self, access: Access, counter: Index) -> float:
        # A vector that is not packed is new to the first-level cache about as often as not, and
        # in a long loop that jumps between rows the processor does not see it coming.
        cost = access.cost(self._tiling)
        if self._tiling.vector_axis not in access.address.variables:
            return cost
        is_far = (access.address.stride(counter) or 0) > 8 * self._tiling.lanes
        return cost + (2.5 if is_far and self.steps == 1 and not self._is_across else 1)

    def registers(self, rows: int) -> float:
        window = (self.steps + 1) * self.sums_in_a_row
        operands = window if self._tiling.slide else self._held
        return rows * self.sums_in_a_row + operands + 1 + min(self._work.operations, 3)

    def cycles(self, rows: int) -> float:
        steps, is_sliding, sums = self.steps, self._tiling.slide, rows * self.sums_in_a_row
        loads = 0.0
        for cost, vectors, differs_by_row, slide in self._streams:
            copies = rows * steps if differs_by_row else steps
            if is_sliding and slide:
                copies = min(copies, (rows - 1) * slide + steps)
            loads += cost * vectors * copies
        each = _cycles(sums * steps * (1 + self._work.operations), loads)
        # Sums wait for their last step, unless the loop is so short that tiles overlap in time.
        each = max(each, _ADD_LATENCY * steps * min(self._iterations / 6, 1))
        if not is_sliding:
            each *= 1 + 0.01 * max(rows - _CACHE_WAYS, 0)  # so many rows evict each other
        # Rows that share no load only add streams for the prefetcher to follow.
        scattering = 0 if self._held or is_sliding else 8 * (rows - 1)
        return self._iterations * each + 4 * sums * self._is_across + scattering + 8


def statement_cycles(block: Sequence[Statement]) -> int:
    """A rough count for a loop program, which only decides how it is shared between threads."""
    total = 0
    for statement in block:
        if isinstance(statement, For):
            total += statement.variable.extent * statement_cycles(statement.body)
        elif isinstance(statement, If):
            total += statement_cycles(statement.body)
        elif isinstance(statement, Store | Assign):
            total += 2 + sum(steps_of(t) for t in walk([statement.value]) if t.op == "reduce")
    return total
